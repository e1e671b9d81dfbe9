"""Writing a scenario as a person would: a row a line, and quotes only where they are needed.

PyYAML's emitter would quote `yes`, `no` and every numeral, which scenarios read as text anyway.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from bayesnet.formats.scenario_data import (
    Section,
    as_list,
    checked_key,
    double_quoted,
    is_nested,
    scenario_data,
    text_of,
)
from bayesnet.model.graph import Model

_WIDTH = 100
_PLAIN_START = re.compile(r"[\w(.+]|[-<=]=?[\w.]")
_NOT_PLAIN = re.compile(r": | #|[: ]$")
_NOT_PLAIN_IN_BRACKETS = re.compile(r"[,\[\]{}:?]")


def write(model: Model) -> Iterator[str]:
    for key, value in scenario_data(model).pairs:
        if is_nested(value):
            yield ""
        if key == "variables":
            yield "variables:"
            for number, variable in enumerate(value.pairs):
                if number:
                    yield ""
                yield from _mapping([variable], "  ")
        else:
            yield from _mapping([(key, value)], "")


def _mapping(pairs: Iterable[tuple[str, Any]], indent: str) -> Iterator[str]:
    for key, value in pairs:
        yield from _entry(f"{indent}{_key(key)}:", value, indent + "  ")


def _entry(head: str, value: Any, indent: str) -> Iterator[str]:
    """The lines of a value after `head`, which is a key or a dash."""
    if not is_nested(value):
        yield from _text(head, text_of(value), indent)
        return
    if not isinstance(value, Section | dict):
        value = as_list(value)
    if line := _one_line(value):
        yield f"{head} {line}"
    elif isinstance(value, list):
        yield head
        for item in value:
            yield from _entry(f"{indent}-", item, indent + "  ")
    else:
        lines = _mapping(value.pairs if isinstance(value, Section) else value.items(), indent)
        # A mapping in a list starts on the line of its dash.
        yield head if head.endswith(":") else f"{head} {next(lines, '{}').lstrip()}"
        yield from lines


def _one_line(value: Section | dict[str, Any] | list[Any]) -> str:
    """A list or short mapping of names and numbers in brackets; otherwise nothing."""
    if isinstance(value, Section):
        return ""
    items = value.values() if isinstance(value, dict) else value
    if set(map(type, items)) == {float}:
        texts = list(map(text_of, items))
    elif any(map(is_nested, items)):
        return ""
    else:
        texts = [_scalar(text_of(item), True) for item in items]
    if isinstance(value, list):
        return f"[{', '.join(texts)}]"
    line = ", ".join([f"{_key(key)}: {text}" for key, text in zip(value, texts, strict=True)])
    return f"{{{line}}}" if len(line) <= 1.5 * _WIDTH else ""


def _text(head: str, text: str, indent: str) -> Iterator[str]:
    """A scalar; prose that is long, or has several lines, becomes a block."""
    body = text.removesuffix("\n")
    lines, ending = body.split("\n"), "-" if body == text else ""
    if len(text) > _WIDTH or len(lines) > 1:
        tidy = body == body.strip() and all(line.isprintable() and line == line.rstrip() for line in lines)
        if tidy and len(lines) > 1:
            yield f"{head} |{ending}"
            yield from (line and indent + line for line in lines)
            return
        if tidy and " " in body and "  " not in body:
            yield f"{head} >{ending}"
            wrapped = textwrap.wrap(body, _WIDTH, break_long_words=False, break_on_hyphens=False)
            yield from (indent + line for line in wrapped)
            return
    yield f"{head} {_scalar(text, False)}"


@lru_cache(maxsize=4096)
def _key(text: str) -> str:
    return checked_key(_scalar(text, True))


def _scalar(text: str, in_brackets: bool) -> str:
    plain = _PLAIN_START.match(text) and text.isprintable() and not _NOT_PLAIN.search(text)
    needs_quotes = not plain or (in_brackets and _NOT_PLAIN_IN_BRACKETS.search(text))
    return double_quoted(text) if needs_quotes else text
