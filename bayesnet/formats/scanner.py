"""The tokenizer of the brace-and-semicolon formats: BIF, Hugin NET and Netica DNE.

One pass drops the comments and swaps each string for a numbered token, keeping every line break. After
that, punctuation is always punctuation, and a table of any length can be cut out and handed to NumPy whole.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError

MAX_DEPTH = 100
MAX_PARTS = 10_000_000

C_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
# The part of a URL from :// on. It is matched and kept, so that its // is not taken for a comment.
URL_TAIL = r'://[^\s;"]*+'
_ESCAPED_STRING = r'"(?:[^"\\]++|\\(?s:.))*+"?'

# Text never holds a NUL, so it can mark the tokens that stand for strings.
_TOKEN = re.compile(r"\0(\d+)\0")
_PUNCTUATION = re.compile(r"[{};]")
_SPACE = re.compile(r"\s*+")
_ESCAPE = re.compile(r"\\(\n[ \t]*|.)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
# These fields decide the probabilities, so a block may have each only once. Tools do repeat the others.
_ONCE = {"states", "parents", "data", "probs", "functable", "levels", "kind"}


def unescaped(text: str) -> str:
    """A string's content without its backslash escapes and continued lines."""
    return _ESCAPE.sub(
        lambda escape: "" if escape[1][0] == "\n" else _ESCAPES.get(escape[1], escape[0]), text
    )


def check_parts(count: int, parts: str) -> None:
    """Refuse too many blocks or elements, since each takes far more memory than its text does."""
    if count > MAX_PARTS:
        raise InvalidNetworkError(f"the file has more than {MAX_PARTS:,} {parts}", "Split the network.")


class Field(NamedTuple):
    """The value in `name = value;`, and where it starts."""

    text: str
    at: int


@dataclass(slots=True)
class Block:
    """`header { fields and blocks }`. Field names are in lower case."""

    scanner: Scanner
    header: str
    at: int
    fields: dict[str, Field] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)

    def value(self, name: str) -> str:
        """A field as text; empty if the block lacks it."""
        return self.scanner.string(self.fields[name].text) if name in self.fields else ""

    def items(self, name: str) -> list[str]:
        """A field that is a list; empty if the block lacks it."""
        if name not in self.fields:
            return []
        text, at = self.fields[name]
        if "=" in text:
            raise self.scanner.error(f"`{name}` runs into the next field", "End it with a semicolon.", at)
        return self.scanner.words(text)

    def entries(self, name: str) -> list[str]:
        """As `items`, for a list with commas: an entry that is left empty keeps its place."""
        items = self.items(name)
        parts = self.fields[name].text.split(",") if name in self.fields else []
        if len(parts) < 2 or "" not in [part.strip("() \t\n\xa0") for part in parts]:
            return items
        return [word for part in parts for word in self.scanner.words(part) or [""]]


class Scanner:
    """A file's `text` without comments and strings. A place is an offset into it.

    `comment` and `string` are the format's patterns for them, and every comment contains `sign`.
    With no `string`, a string may have backslash escapes.
    """

    def __init__(self, text: str, sign: str, comment: str, string: str = "") -> None:
        self._strings: list[str] = []
        tokens: dict[str, str] = {}

        def unclosed(what: str, closer: str, at: int) -> InvalidNetworkError:
            line = text.count("\n", 0, at) + 1
            return InvalidNetworkError(f"this {what} is never closed", f"End it with {closer}.", line=line)

        def replacement(match: re.Match[str]) -> str:
            found = match[0]
            if found.startswith("://"):
                return found
            if found[0] != '"':
                if found.startswith("/*") and not found.endswith("*/"):
                    raise unclosed("comment", "*/", match.start())
                return " " + "\n" * found.count("\n")
            if found not in tokens:
                if len(found) == 1 or found[-1] != '"':
                    raise unclosed("string", '"', match.start())
                tokens[found] = f" \0{len(self._strings)}\0 " + "\n" * found.count("\n")
                self._strings.append(found[1:-1] if string else unescaped(found[1:-1]))
            return tokens[found]

        plain = '"' not in text and sign not in text
        self.text = text if plain else re.sub(f"{string or _ESCAPED_STRING}|{comment}", replacement, text)
        check_parts(self.text.count("{"), "blocks")

    def line_at(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

    def error(self, problem: str, remedy: str, at: int) -> InvalidNetworkError:
        return InvalidNetworkError(problem, remedy, line=self.line_at(at))

    def unexpected(self, expected: str, at: int) -> InvalidNetworkError:
        """The error for whatever comes next after `at`."""
        start = self._skip_space(at)
        if start == len(self.text):
            problem = f"the file ends where {expected} should be"
            return self.error(problem, "It may have been cut short.", len(self.text.rstrip()))
        found = self.string(self.text[start : start + 200].partition("\n")[0])
        return self.error(f"{quoted(found)} is not understood", f"Write {expected} here.", start)

    def string(self, text: str) -> str:
        """A piece of `text` with its strings put back, unquoted."""
        text = text.strip()
        return _TOKEN.sub(lambda token: self._strings[int(token[1])], text) if "\0" in text else text

    def words(self, text: str) -> list[str]:
        """The names and strings between spaces, commas and parentheses."""
        words = text.replace(",", " ").replace("(", " ").replace(")", " ").split()
        return [self.string(word) for word in words] if "\0" in text else words

    def outline(self) -> Block:
        """The whole file as nested blocks of `name = value;` fields."""
        open_blocks, start = [Block(self, "", 0)], 0
        for mark in _PUNCTUATION.finditer(self.text):
            at, start = self._skip_space(start), mark.end()
            if mark[0] == "{":
                if len(open_blocks) > MAX_DEPTH:
                    raise self.error(f"braces nest more than {MAX_DEPTH} deep", "Close each { with a }.", at)
                block = Block(self, self.text[at : mark.start()], at)
                open_blocks[-1].blocks.append(block)
                open_blocks.append(block)
                continue
            if at < mark.start():
                self._add_field(open_blocks[-1], at, mark.start())
            if mark[0] == "}":
                if len(open_blocks) == 1:
                    raise self.error("this } closes nothing", "Remove it.", mark.start())
                open_blocks.pop()
        if len(open_blocks) > 1:
            at = open_blocks[-1].at
            raise self.error("this block is never closed", "The file may have been cut short.", at)
        if self._skip_space(start) < len(self.text):
            raise self.unexpected("a block in braces", start)
        return open_blocks[0]

    def _add_field(self, block: Block, start: int, end: int) -> None:
        name, equals, value = self.text[start:end].partition("=")
        if not equals:
            raise self.unexpected("`name = value;`", start)
        name, value = name.rstrip().lower(), value.lstrip()
        if name in _ONCE and name in block.fields:
            raise self.error(f"{quoted(name)} is given twice", "Remove one.", start)
        block.fields[name] = Field(value, end - len(value))

    def _skip_space(self, at: int) -> int:
        space = _SPACE.match(self.text, at)
        return space.end() if space else at
