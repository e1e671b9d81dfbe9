"""Writing a scenario as JSON, with a row on each line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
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

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
# A loaded scenario holds numbers as text. Under these keys, text such as 1 is a name and keeps its quotes.
_TEXT_KEYS = {"title", "description", "source", "states", "scale", "parents", "effect"}
_TEXT_KEYS |= {"ask", "given", "do", "had", "target", "require", "forbid", "unoriented"}


def write(model: Model) -> Iterator[str]:
    return _lines("", scenario_data(model), "", False)


def _lines(head: str, value: Any, indent: str, is_text: bool) -> Iterator[str]:
    if not is_nested(value):
        yield f"{indent}{head}{_scalar(value, is_text)}"
        return
    entries: Iterable[tuple[str, Any, bool]]
    if isinstance(value, Section | dict):
        pairs = value.pairs if isinstance(value, Section) else value.items()
        entries = ((f"{checked_key(double_quoted(k))}: ", v, is_text or k in _TEXT_KEYS) for k, v in pairs)
        opening, closing = "{}"
    else:
        value = as_list(value)
        entries = (("", item, is_text) for item in value)
        opening, closing = "[]"
    items = value.values() if isinstance(value, dict) else value
    if not isinstance(items, Section) and not any(map(is_nested, items)):
        inside = ", ".join([key + _scalar(item, text) for key, item, text in entries])
        yield f"{indent}{head}{opening}{inside}{closing}"
        return
    # Each line is held back until it is known whether a comma follows.
    held, comma = f"{indent}{head}{opening}", ""
    for key, item, text in entries:
        held += comma
        for line in _lines(key, item, indent + "  ", text):
            yield held
            held = line
        comma = ","
    yield held
    yield indent + closing


def _scalar(value: Any, is_text: bool) -> str:
    text = text_of(value)
    return text if not is_text and (type(value) is float or _NUMBER.fullmatch(text)) else double_quoted(text)
