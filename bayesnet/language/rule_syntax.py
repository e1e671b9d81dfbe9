"""A rule's text as a syntax tree. The tree is only ever walked, never run."""

from __future__ import annotations

import ast
import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.numbers import to_fraction

MAX_RULE_LENGTH = 10_000
MAX_RULE_NESTING = 200
FUNCTIONS = ("min", "max", "abs")
TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
GRAMMAR = (
    "A rule may use its parents, numbers, 'quoted states', == != < <= > >= in, and, or, not, "
    "+ - * / // % **, x if c else y, min, max and abs."
)

_PIECE = re.compile(
    r"""(?P<text>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[‘‚’][^‘’]*[’‘]|[“„”][^“”]*[”“])"""
    r"|`(?P<spaced>[^`]+)`"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<word>[^\W\d]\w*)(?P<call>(?=\s*\())?"
    r"|(?P<sign>[=!<>]=|\*\*|//|\S)"
)
_KEYWORDS = ("and", "or", "not", "in", "if", "else")
_SIGNS = {"≠": "!=", "≤": "<=", "≥": ">=", "−": "-", "–": "-", "×": "*", "÷": "/"}
_ALLOWED = frozenset("== != < <= > >= + - * / // % ** ( ) [ ] { } ,".split())  # noqa: SIM905
_HINTS = {
    "=": "Write == to compare.",
    "&": "Write and.",
    "|": "Write or.",
    "!": "Write not.",
    "^": "Write ** for a power.",
    "'": "Close the quotation mark.",
    '"': "Close the quotation mark.",
}
_WORD_HINTS = {
    "then": "Put the result first, as in 'high' if Score > 5 else 'low'.",
    "is": "Write == to compare, and != for is not.",
}


class Word(NamedTuple):
    """A name without quotes, which should be a variable's."""

    text: str


class Rule(NamedTuple):
    """In the `tree`, the name `_3` stands for `leaves[3]`: a Word, a quoted state or a number."""

    text: str
    tree: ast.expr
    leaves: tuple[Word | str | Fraction, ...]

    def words(self) -> list[str]:
        return list(dict.fromkeys(leaf.text for leaf in self.leaves if isinstance(leaf, Word)))


def refusal(text: str, problem: str, remedy: str = GRAMMAR) -> InvalidNetworkError:
    return InvalidNetworkError(f"the rule {quoted(text)} {problem}", remedy, value=text)


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Rule:
    """Raises InvalidNetworkError. Python's parser sees only signs, keywords and placeholders."""
    if len(text) > MAX_RULE_LENGTH:
        raise refusal(text, f"is longer than {MAX_RULE_LENGTH:,} characters", "Split it between variables.")
    leaves: list[Word | str | Fraction] = []
    skeleton = []
    for piece in _PIECE.finditer(unicodedata.normalize("NFC", text)):
        word = (piece["word"] or "").lower()
        if sign := _SIGNS.get(piece["sign"], piece["sign"]):
            if sign not in _ALLOWED:
                raise refusal(text, f"cannot use {quoted(sign)}", _HINTS.get(sign, GRAMMAR))
            skeleton.append(sign)
        elif word in _KEYWORDS or (word in FUNCTIONS and piece["call"] is not None):
            skeleton.append(word)
        elif piece["call"] is not None:
            raise refusal(text, f"cannot call {quoted(piece['word'])}")
        else:
            skeleton.append(f"_{len(leaves)}")
            leaves.append(_leaf(piece))
    too_deep = refusal(text, f"nests over {MAX_RULE_NESTING} deep", "Split it between variables.")
    try:
        tree = ast.parse(" ".join(skeleton), mode="eval").body
    except SyntaxError:
        remedy = f"Put a variable's name in `backticks` if it has spaces or signs. {GRAMMAR}"
        words = {leaf.text.lower() for leaf in leaves if isinstance(leaf, Word)}
        remedy = next((hint for word, hint in _WORD_HINTS.items() if word in words), remedy)
        raise refusal(text, "cannot be read", remedy) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_RULE_NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return Rule(text, tree, tuple(leaves))


def _leaf(piece: re.Match[str]) -> Word | str | Fraction:
    if piece["text"]:
        return re.sub(r"""\\(['"\\])""", r"\1", piece["text"][1:-1])
    return to_fraction(piece["number"]) if piece["number"] else Word(piece["spaced"] or piece["word"])
