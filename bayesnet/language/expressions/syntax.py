"""An expression's text as a tree, by precedence climbing. The tree is only ever walked, never run.

Numbers, rules and events share one grammar. A number differs only in how it reads a doubtful sign: a comma
in round brackets may be part of a numeral, and `p% - 1` starts with a percentage.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.expressions.numerals import FORMS, read_numeral, refusal
from bayesnet.model.time import ONE_STEP_BACK, PREVIOUS, previous, within_previous

MAX_LENGTH = 200_000
MAX_NESTING = 200

NAME = re.compile(r"[^\W\d]\w*")
AGGREGATES = ("sum", "count", "any", "all", "min", "max")
FUNCTIONS = {"abs": 1, "exp": 1, "log": 1, "sqrt": 1, "floor": 1, "ceil": 1, "choose": 2}
ORDERINGS = ("<", "<=", ">", ">=")
GRAMMAR = (
    "An expression may use variables, parameters, numbers, 'quoted states', == != < <= > >= in, and, or, "
    f"not, + - * / // % **, x if c else y, and the functions {', '.join([*AGGREGATES, *FUNCTIONS])}."
)

_TOKEN = (
    r"(?P<number>(?:[0-9]+(?:[._'’\s{}][0-9]+)*\.?|\.[0-9]+)(?:[eE][+−–-]?[0-9]+)?)"
    r"|(?P<word>[^\W\d]\w*)"
    r"""|(?P<text>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[‘‚’][^‘’]*[’‘]|[“„”][^“”]*[”“])"""
    r"|(?P<spaced>`[^`]+`)|(?P<sign>[=!<>]=|\*\*|//|\S)"
)
_CALLED = re.compile(r"\s*(\(|=(?!=))")
_SIGNS = str.maketrans(dict(zip("−–×·÷⁄％≠≤≥", [*"--**//%", "!=", "<=", ">="], strict=True)))
_PARTS = {"%": Fraction(1, 100), "‰": Fraction(1, 1000)}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _RATIO, _SIGN, _POWER = range(10)
_LEVELS = {
    "if": _CHOICE,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(["==", "!=", *ORDERINGS, "in", "not"], _COMPARISON),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys(["*", "/", "//", "%"], _PRODUCT),
    **dict.fromkeys(["**", "^"], _POWER),
}
KEYWORDS = ("if", "else", "or", "and", "not", "in")
_HINTS = {
    "=": "Write == to compare.",
    "&": "Write and.",
    "|": "Write or.",
    "!": "Write not.",
    "'": "Close the quotation mark.",
    '"': "Close the quotation mark.",
    "then": "Put the result first, as in 'high' if Score > 5 else 'low'.",
    "is": "Write == to compare, and != for is not.",
}
_SPELL_OUT = "Write out each comparison, as in Name == 'a' or Name == 'b'."


class Node:
    """An operation on `parts`, or a leaf with a `value`: a constant, a word, or a variable's slot.

    Sums, products, `and` and `or` are flat however long, with `neg` and `inv` for - and /. The parts of `if`
    are in the order written. `slots` has the variables at or below a node, in order of appearance.
    """

    __slots__ = ("depth", "op", "parts", "size", "slots", "value")

    def __init__(self, op: str, parts: Iterable[Node] = (), value: Any = None) -> None:
        self.op, self.parts, self.value = op, tuple(parts), value
        depth, size = 0, 1
        slots = [value] if op in ("variable", "amount") else []
        for part in self.parts:
            depth = part.depth if part.depth > depth else depth
            size += part.size
            slots += part.slots
        self.depth: int = depth + 1
        self.size: int = size
        self.slots: tuple[int, ...] = tuple(dict.fromkeys(slots) if len(slots) > 1 else slots)


def constant(value: Any) -> Node:
    return Node("constant", (), value)


class Expression:
    """A tree with its text. It is a rule, or else a number."""

    __slots__ = ("is_rule", "text", "tree")

    def __init__(self, text: str, tree: Node, is_rule: bool) -> None:
        self.text, self.tree, self.is_rule = text, tree, is_rule

    def refusal(self, problem: str, remedy: str = GRAMMAR) -> InvalidNetworkError:
        subject = f"{'the rule ' * self.is_rule}{quoted(self.text)}"
        return InvalidNetworkError(f"{subject} {problem}", remedy, value=self.text)


class _Token(NamedTuple):
    kind: str
    text: str
    key: str  # what the grammar knows it by: a sign, a word in lower case, or nothing


_END = _Token("end", "", "")


@lru_cache(maxsize=4096)
def parse(text: str, is_rule: bool = False) -> Expression:
    """Raises InvalidNetworkError."""
    parser = _Parser(text, is_rule)
    return Expression(text, parser.ended(parser.expression(_CHOICE)), is_rule)


@lru_cache(maxsize=1024)
def parse_call(text: str) -> Expression | None:
    """`name(a, key=b)` as a `call` of that name, with a part `named` for each key. None if it is no call."""
    parser = _Parser(text, False)
    if parser.tokens[0].kind != "word" or parser.tokens[1].key != "(":
        return None
    parser.position = 2
    call = Node("call", parser.items(")", may_name=True), parser.tokens[0].key)
    return Expression(text, parser.ended(call), False)


@cache
def _token(in_list: bool) -> re.Pattern[str]:
    return re.compile(_TOKEN.format("" if in_list else ","))


def pieces(text: str) -> list[tuple[str, str | None]]:
    """The whole text in pieces, each with the name that it is, if any. A function or a key is no name."""
    found: list[tuple[str, str | None]] = []
    position = 0
    while token := _token(True).search(text, position):
        earlier = PREVIOUS.match(text, token.start())
        is_name = token["spaced"] or (token["word"] and not _CALLED.match(text, token.end()))
        name = previous(earlier[1]) if earlier else token[0].strip("`") if is_name else None
        found += [(text[position : token.start()], None), ((earlier or token)[0], name)]
        position = (earlier or token).end()
    return [*found, (text[position:], None)]


def with_words(text: str, written: Callable[[str], str | None]) -> str:
    """The text with each name as `written` gives it, if it does."""
    return "".join((name and written(name)) or own for own, name in pieces(text))


def has_comma_in_numeral(text: str) -> bool:
    """Whether it does as a number. A rule might read that comma otherwise."""
    return any(token.kind == "number" and "," in token.text for token in _tokens(text, False))


def _tokens(text: str, is_rule: bool) -> list[_Token]:
    tokens: list[_Token] = []
    listing = [False]  # for each open bracket, whether a comma in it separates items
    position, last, before_last = 0, _END, _END
    while match := _token(listing[-1]).search(text, position):
        kind, own, position = match.lastgroup or "", match[0], match.end()
        if kind == "sign" and (own := own.translate(_SIGNS)) in _CLOSING:
            # After a word, round brackets hold arguments or a list, except in a ratio like 1 in (2,5).
            is_ratio = last.key == "in" and (before_last.kind == "number" or "else" not in text.lower())
            follows_word = last.kind == "word" and not is_ratio
            listing.append(is_rule or own != "(" or follows_word or listing[-1])
        elif own in _CLOSING.values() and len(listing) > 1:
            listing.pop()
        elif own == "%" and last.kind == "number" and text[match.start() - 1].isdigit():
            kind = "percent"
        elif kind == "number" and not own.isascii():
            own = " ".join(own.translate(_SIGNS).split())
        elif (
            not is_rule
            and (before_last.kind, last.key, kind) == ("number", ",", "number")
            and re.match(r"0\d", own)
        ):
            raise refusal(text, "has a comma inside a number", "In brackets, write 1000 for 1,000.")
        before_last, last = (
            last,
            _Token(kind, own, own.lower() if kind in ("word", "sign", "percent") else ""),
        )
        tokens.append(last)
    return [*tokens, _END, _END]


class _Parser:
    def __init__(self, text: str, is_rule: bool) -> None:
        self.refusal, self.is_rule = Expression(text, constant(0), is_rule).refusal, is_rule
        if len(text) > MAX_LENGTH:
            raise self.refusal(f"is longer than {MAX_LENGTH:,} characters", "Split it into parts.")
        self.tokens = _tokens(unicodedata.normalize("NFC", text), is_rule)
        self.position = self.depth = 0

    def ended(self, tree: Node) -> Node:
        if self.tokens[self.position] is not _END:
            raise self._unreadable()
        if tree.depth > MAX_NESTING:
            raise self._too_deep()
        return tree

    def expression(self, lowest: int) -> Node:
        """The longest expression from here whose operators bind at least as tightly as `lowest`."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self._too_deep()
        if self.tokens[self.position].key == "not" and self._starts_operand(1, signs=self.is_rule):
            self.position += 1
            left = Node("not", [self._condition(self.expression(_NOT))])
        elif sign := self._take("+", "-"):
            operand = self.expression(_SIGN)
            left = Node("neg", [operand]) if sign == "-" else Node("+", [constant(0), operand])
        else:
            left = self._with_part(self._atom())
        while (level := self._level()) >= lowest:
            left = self._comparison(left) if level == _COMPARISON else self._operation(left, level)
        self.depth -= 1
        return left

    def items(self, closing: str, may_name: bool = False) -> list[Node]:
        items = []
        while not self._take(closing):
            name, sign = self.tokens[self.position : self.position + 2]
            is_named = may_name and name.kind == "word" and sign.key == "="
            self.position += 2 * is_named
            item = self.expression(_CHOICE)
            items.append(Node("named", [item], name.key) if is_named else item)
            if not self._take(",") and self.tokens[self.position].key != closing:
                raise self._unreadable(closing)
        return items

    def _take(self, *wanted: str) -> str:
        key = self.tokens[self.position].key
        if key not in wanted:
            return ""
        self.position += 1
        return key

    def _starts_operand(self, ahead: int, signs: bool) -> bool:
        kind, _, key = self.tokens[self.position + ahead]
        if kind == "sign":
            return key == "(" or (signs and key in "+-")
        return kind != "end" and (key == "not" or key not in KEYWORDS)

    def _level(self) -> int:
        key = self.tokens[self.position].key
        return _RATIO if key == "in" and not self._list_follows() else _LEVELS.get(key, -1)

    def _list_follows(self) -> bool:
        depth = 0
        for ahead in range(self.position + 1, len(self.tokens)):
            key = self.tokens[ahead].key
            if (depth == 0 and key in ("[", "{")) or (depth == 1 and key == ","):
                return True
            if (depth := depth + (key in _CLOSING) - (key in _CLOSING.values())) <= 0:
                break
        return False

    def _operation(self, left: Node, level: int) -> Node:
        sign = self.tokens[self.position].key
        if level in (_OR, _AND, _SUM) or sign in ("*", "/"):
            signs = ("+", "-") if level == _SUM else ("*", "/") if level == _PRODUCT else (sign,)
            parts = [left]
            while own := self._take(*signs):
                part = self.expression(level + 1)
                parts.append(Node("neg" if own == "-" else "inv", [part]) if own in ("-", "/") else part)
            return Node(signs[0], parts if level >= _SUM else map(self._condition, parts))
        self.position += 1
        if level == _CHOICE:
            test = self._condition(self.expression(_OR))
            if not self._take("else"):
                raise self._unreadable()
            return Node("if", [left, test, self.expression(_CHOICE)])
        right = self.expression(min(level + 1, _SIGN))
        return Node("ratio" if level == _RATIO else sign, [left, right])

    def _comparison(self, left: Node) -> Node:
        """`a < b <= c` holds if each of its comparisons does."""
        tests: list[Node] = []
        while self._level() == _COMPARISON:
            if tests and left.size > 1000:  # it appears twice, which nesting would multiply
                raise self._too_deep()
            negated, sign = self._take("not"), self._take("==", "!=", *ORDERINGS, "in")
            if negated and sign != "in":
                raise self._unreadable()
            right = self.expression(_SUM)
            if sign == "in" and not (right.op == "list" and right.parts):
                raise self.refusal("has no list after in", "Write it like Name in ['a', 'b'].")
            test = Node(
                sign if sign in ORDERINGS else "in", [left, *(right.parts if sign == "in" else [right])]
            )
            tests.append(Node("not", [test]) if negated or sign == "!=" else test)
            left = right
        return tests[0] if len(tests) == 1 else Node("and", tests)

    def _condition(self, node: Node) -> Node:
        if node.op == "constant":
            raise self.refusal(f"uses {quoted(str(node.value))} as true or false", _SPELL_OUT)
        return node

    def _atom(self) -> Node:
        kind, text, key = self.tokens[self.position]
        if kind == "end" or (kind == "sign" and key not in _CLOSING) or key == "in":
            raise self._unreadable()
        before, following = self.tokens[self.position - 1].key, self.tokens[self.position + 1].key
        self.position += 1
        if kind == "number":
            after = "" if self.is_rule and before == "/" else before
            return constant(read_numeral(text, after, following in _PARTS))
        if kind == "text":
            return constant(re.sub(r"""\\(['"\\])""", r"\1", text[1:-1]))
        if kind == "sign":
            items = self.items(_CLOSING[key])
            is_group = key == "(" and len(items) == 1 and self.tokens[self.position - 2].key != ","
            return items[0] if is_group else Node("list", items)
        if kind == "spaced" or not self._take("("):
            return Node("word", (), text.strip("`"))
        if key == "previous":
            return self._previous()
        key = "log" if key == "ln" else key
        if key not in FUNCTIONS and key not in AGGREGATES:
            raise self.refusal(f"cannot call {quoted(text)}")
        items = self.items(")")
        if key in AGGREGATES and len(items) == 1 and items[0].op == "list":
            items = [*items[0].parts]
        if not items or len(items) != FUNCTIONS.get(key, len(items)):
            wanted = FUNCTIONS.get(key, "1 or more")
            raise self.refusal(f"gives {key} {len(items)} arguments", f"Give it {wanted}.")
        return Node(key, items)

    def _previous(self) -> Node:
        """A variable at the step before is one word."""
        items = self.items(")")
        if len(items) != 1 or items[0].op != "word" or within_previous(items[0].value):
            raise self.refusal("gives previous something other than one variable's name", ONE_STEP_BACK)
        return Node("word", (), previous(items[0].value))

    def _with_part(self, atom: Node) -> Node:
        """The atom with any % or ‰ that follows. Before another operand, % gives the remainder."""
        kind, _, sign = self.tokens[self.position]
        if sign not in _PARTS or (
            sign == "%" and self._starts_operand(1, signs=self.is_rule and kind != "percent")
        ):
            return atom
        before = [token.text for token in self.tokens[max(self.position - 3, 0) : self.position]]
        if before[1:2] == ["/"] and before[0].isdigit() and before[-1].isdigit():
            raise self.refusal("can be read two ways", "Add brackets: (1/2)% or 1/(2%).")
        self.position += 1
        if atom.op == "constant" and not isinstance(atom.value, str):
            return constant(atom.value * _PARTS[sign])
        return Node("*", [atom, constant(_PARTS[sign])])

    def _too_deep(self) -> InvalidNetworkError:
        return self.refusal(f"nests over {MAX_NESTING} deep", "Split it into parts.")

    def _unreadable(self, closing: str = "") -> InvalidNetworkError:
        kind, text, key = self.tokens[self.position]
        if closing and kind == "end":
            return self.refusal("has a bracket that is not closed", f"Add the missing {closing}.")
        hint = _HINTS.get(key) or (_HINTS["then"] if any(t.key == "then" for t in self.tokens) else "")
        if not self.is_rule:
            return self.refusal("is not a number", hint or FORMS)
        if kind == "sign" and key not in _LEVELS and key not in "()[]{},":
            return self.refusal(f"cannot use {quoted(text)}", hint or GRAMMAR)
        spaces = "Put a variable's name in `backticks` if it has spaces or signs."
        return self.refusal("cannot be read", hint or f"{spaces} {GRAMMAR}")
