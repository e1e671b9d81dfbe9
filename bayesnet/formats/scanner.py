"""The tokenizer of the brace-and-semicolon formats: BIF, Hugin NET and Netica DNE.

One pass drops the comments and swaps each string for a numbered token, keeping every line break. After
that, punctuation is always punctuation, and a table of any length can be cut out and handed to NumPy whole.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError

MAX_DEPTH = 100
MAX_PARTS = 10_000_000

C_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
# Matched where a comment could be, and kept, so that the slashes of an address start no comment.
URL_TAIL = r'://[^\s;"]*+'
ESCAPED_STRING = r'"(?:[^"\\]++|\\(?s:.))*+"?'

# Text never holds a NUL, so it can mark the tokens that stand for strings.
_TOKEN = re.compile(r"\0(\d+)\0")
_PUNCTUATION = re.compile(r"[{};]")
_SPACE = re.compile(r"\s*+")
_ESCAPE = re.compile(r"\\(\n[ \t]*|.)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
# A repeat of one of these would leave the numbers in doubt. Tools do repeat cosmetic fields.
_ONCE = {"states", "parents", "data", "probs", "functable", "levels", "kind"}


def unescaped(text: str) -> str:
    """A string's content without its backslash escapes and continued lines."""
    return _ESCAPE.sub(
        lambda escape: "" if escape[1][0] == "\n" else _ESCAPES.get(escape[1], escape[0]), text
    )


def check_parts(count: int, parts: str) -> None:
    """Each block or element costs far more memory than the few characters that open it."""
    if count > MAX_PARTS:
        raise InvalidNetworkError(f"the file has more than {MAX_PARTS:,} {parts}", "Split the network.")


class Syntax(NamedTuple):
    """How a format writes comments and strings, as patterns."""

    comment_start: str
    comment: str
    string: str
    unescape: Callable[[str], str]


class Field(NamedTuple):
    """The value in `name = value;`, and where it starts."""

    text: str
    at: int


@dataclass(slots=True)
class Block:
    """`header { fields and blocks }`. Field names are in lower case."""

    header: str
    at: int
    fields: dict[str, Field] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)


class Scanner:
    """A file's `text` without comments and strings. A place is an offset into it."""

    def __init__(self, text: str, syntax: Syntax) -> None:
        self._strings: list[str] = []
        tokens: dict[str, str] = {}

        def replacement(match: re.Match[str]) -> str:
            found = match[0]
            if found.startswith("://"):
                return found
            if found[0] != '"':
                if found.startswith("/*") and not found.endswith("*/"):
                    raise _unclosed("comment", "*/", match)
                return " " + "\n" * found.count("\n")
            if found not in tokens:
                if len(found) == 1 or found[-1] != '"':
                    raise _unclosed("string", '"', match)
                tokens[found] = f" \0{len(self._strings)}\0 " + "\n" * found.count("\n")
                self._strings.append(syntax.unescape(found[1:-1]))
            return tokens[found]

        plain = '"' not in text and syntax.comment_start not in text
        self.text = text if plain else re.sub(f"{syntax.string}|{syntax.comment}", replacement, text)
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

    def value(self, block: Block, name: str) -> str:
        """A field as text; empty if the block lacks it."""
        return self.string(block.fields[name].text) if name in block.fields else ""

    def items(self, block: Block, name: str) -> list[str]:
        """A field that is a list; empty if the block lacks it."""
        if name not in block.fields:
            return []
        text, at = block.fields[name]
        if "=" in text:
            raise self.error(f"`{name}` runs into the next field", "End it with a semicolon.", at)
        return self.words(text)

    def entries(self, block: Block, name: str) -> list[str]:
        """As `items`, for a list with commas: an entry that is left empty keeps its place."""
        items = self.items(block, name)
        parts = block.fields[name].text.split(",") if name in block.fields else []
        if len(parts) < 2 or "" not in [part.strip("() \t\n\xa0") for part in parts]:
            return items
        return [word for part in parts for word in self.words(part) or [""]]

    def outline(self) -> Block:
        """The whole file as nested blocks of `name = value;` fields."""
        open_blocks, start = [Block("", 0)], 0
        for mark in _PUNCTUATION.finditer(self.text):
            at, start = self._skip_space(start), mark.end()
            if mark[0] == "{":
                if len(open_blocks) > MAX_DEPTH:
                    raise self.error(f"braces nest more than {MAX_DEPTH} deep", "Close each { with a }.", at)
                block = Block(self.text[at : mark.start()], at)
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
            raise self.error(
                "this block is never closed", "The file may have been cut short.", open_blocks[-1].at
            )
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


def _unclosed(what: str, closer: str, match: re.Match[str]) -> InvalidNetworkError:
    line = match.string.count("\n", 0, match.start()) + 1
    return InvalidNetworkError(f"this {what} is never closed", f"End it with {closer}.", line=line)
