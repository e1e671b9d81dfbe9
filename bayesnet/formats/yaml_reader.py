"""YAML and JSON as dicts, lists and text, built from libyaml's events.

Every scalar stays text, so `no` and `010` are names like any other. Building without recursion lets
the limits on nesting and aliases apply before the stack or the memory runs out.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import yaml
from yaml.events import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.formats.yaml_typing import MISTYPED, QUOTE_THE_RULE, check_state_lists
from bayesnet.language.declarations import FORMULAS, UTILITIES
from bayesnet.language.fields import MAX_NESTING, as_key, too_deep
from bayesnet.model.labels import loose

MAX_ALIASED_VALUES = 10_000_000

_TEXT_TAGS = ("!", *(f"tag:yaml.org,2002:{tag}" for tag in ("str", "int", "float", "bool", "map", "seq")))
_MERGE = object()


class _MistypedError(Exception):
    """A bare value has a word processor's quotation marks or spaces."""


def parse(text: str) -> Any:
    """The data in the text. Raises InvalidNetworkError, with the line.

    >>> parse("states: [yes, no, 010]")
    {'states': ['yes', 'no', '010']}
    """
    check_state_lists(text)
    return _read(text, False).document()


def line_of(text: str, path: Sequence[str | int]) -> int:
    """The line of the deepest key along `path` that the text has. It reads the text again."""
    tree = _with_lines(text)
    node, line = tree.document(), 1
    for step in path:
        if isinstance(node, dict) and step not in node:
            step = next((key for key in node if as_key(key) == as_key(str(step))), step)
        if (id(node), step) not in tree.lines:
            break
        line = tree.lines[id(node), step]
        node = node[step]
    return line


@lru_cache(maxsize=1)
def _with_lines(text: str) -> _Tree:
    """Cached, because each unmet expectation in a file asks for its line."""
    return _read(text, True)


def _read(text: str, with_lines: bool) -> _Tree:
    """Parse the text as it is or, failing that, as `retyped` repairs it. All the repairs must agree."""
    text = text.lstrip("\ufeff")
    try:
        return _Tree(text, with_lines, not text.isascii())
    except yaml.YAMLError, UnicodeError, _MistypedError:
        from bayesnet.formats.yaml_repairs import retyped, syntax_error
    trees, errors = [], []
    for reading in retyped(text):
        try:
            trees.append(_Tree(reading, with_lines, False))
        except (yaml.YAMLError, UnicodeError) as error:
            errors.append(syntax_error(error, reading))
        except InvalidNetworkError as error:
            errors.append(error)
    if not trees:
        raise max(errors, key=lambda error: error.line or 0)
    if any(tree.documents != trees[0].documents for tree in trees):
        raise InvalidNetworkError(
            "tabs and spaces are mixed, so the meaning depends on the width of a tab",
            "Indent with spaces only.",
            value="\t",
            line=text.count("\n", 0, text.index("\t")) + 1,
        )
    return trees[0]


def _refusal(event: Any, problem: str, remedy: str, value: object = None) -> InvalidNetworkError:
    return InvalidNetworkError(problem, remedy, value=value, line=event.start_mark.line + 1)


class _Tree:
    def __init__(self, text: str, with_lines: bool, check_typing: bool) -> None:
        self.documents: list[Any] = []
        self.lines: dict[tuple[int, str | int], int] = {}  # by the id of a container and a key or index
        self.anchors: dict[str, tuple[Any, int]] = {}  # each value, and how many values it holds
        self.aliased = 0
        self._build(yaml.CBaseLoader(text).get_event, with_lines, check_typing)

    def document(self) -> Any:
        if not any(self.documents):
            remedy = "A scenario needs the key variables; `bayesnet new` writes an example."
            raise InvalidNetworkError("the file is empty", remedy, line=1)
        return next(filter(None, self.documents))

    def _build(self, next_event: Any, with_lines: bool, check_typing: bool) -> None:
        # This loop runs once per value of a large file, so its state is kept in local names.
        node: Any = self.documents
        opening: Any = None  # the event that began `node`
        key: Any = None  # in a mapping, the key that awaits its value
        key_event: Any = None
        outer: list[tuple[Any, Any, Any, Any, int]] = []
        count = 0
        while event := next_event():
            kind = type(event)
            if kind is ScalarEvent:
                value = event.value
                count += 1
                if event.anchor or event.tag:
                    self._mark(event, value, 1)
                if check_typing and not event.style and MISTYPED.search(value):
                    raise _MistypedError
                if not value and key is not None and opening.flow_style and not event.style:
                    raise _no_value(key_event, node)
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                if len(outer) >= MAX_NESTING:
                    raise too_deep(event.start_mark.line + 1)
                outer.append((node, opening, key, key_event, count))
                node, opening, key = {} if kind is MappingStartEvent else [], event, None
                continue
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                value, event = node, opening
                if kind is MappingEndEvent and _MERGE in value:
                    _merge(event, value)
                node, opening, key, key_event, before = outer.pop()
                count += 1
                if event.anchor or event.tag:
                    self._mark(event, value, count - before)
            elif kind is AliasEvent:
                value, size = self._alias(event)
                count += size
            else:
                continue

            if type(node) is list:
                if with_lines:
                    self.lines[id(node), len(node)] = event.start_mark.line + 1
                if opening is None and value and any(node):
                    raise _refusal(event, "a second document starts here", "Remove the --- line above it.")
                node.append(value)
            elif key is not None:
                if key in node:
                    raise _duplicate(key_event, key)
                node[key] = value
                key = None
            elif type(value) is str:
                key = _MERGE if value == "<<" and kind is ScalarEvent and not event.style else value
                key_event = event
                if with_lines:
                    self.lines[id(node), value] = event.start_mark.line + 1
            else:
                remedy = "A table nests one level per parent. Put a name in quotes if it has brackets."
                raise _refusal(event, "a key must be one name, not a list or mapping", remedy)

    def _mark(self, event: Any, value: Any, size: int) -> None:
        if event.tag and event.tag not in _TEXT_TAGS:
            remedy = "Put text that starts with ! in quotes."
            raise _refusal(event, f"the YAML tag {quoted(event.tag)} has no meaning here", remedy, event.tag)
        if event.anchor:
            self.anchors[event.anchor] = value, size

    def _alias(self, event: Any) -> tuple[Any, int]:
        if event.anchor not in self.anchors:
            problem = f"the alias {quoted('*' + event.anchor)} names nothing that is complete before it"
            raise _refusal(event, problem, "Put text that starts with * in quotes.", event.anchor)
        self.aliased += self.anchors[event.anchor][1]
        if self.aliased > MAX_ALIASED_VALUES:
            problem = f"the aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise _refusal(event, problem, "Use otherwise or repeat to say the same briefly.", event.anchor)
        return self.anchors[event.anchor]


def _merge(event: Any, node: dict[Any, Any]) -> None:
    """Replace the key `<<` by the keys of the mappings that it names, where `node` lacks them."""
    own = dict(node)
    node.clear()
    for key, value in own.items():
        if key is not _MERGE:
            node[key] = value
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise _refusal(event, "<< needs a mapping to merge", "Put a name that is << in quotes.")
            for name, inherited in source.items():
                node.setdefault(name, inherited)


def _duplicate(event: Any, key: object) -> InvalidNetworkError:
    name = "<<" if key is _MERGE else key
    remedy = "Keep one, or check the indentation: each item of a list starts with a dash."
    return _refusal(event, f"the key {quoted(name)} appears twice", remedy, name)


def _no_value(key_event: Any, node: dict[str, Any]) -> InvalidNetworkError:
    """The error for a key without a value in braces. Usually a comma has cut a rule or number in two."""
    key, before = getattr(key_event, "value", ""), next(reversed(node.values()), "")
    if loose(str(next(reversed(node), ""))) in (*FORMULAS, *UTILITIES, "probability", "ask", "given") and str(
        before
    ).count("(") > str(before).count(")"):
        problem = f"inside braces a comma ends a value, so the rule is cut off after {quoted(before)}"
        return _refusal(key_event, problem, QUOTE_THE_RULE, before)
    if isinstance(before, str) and before[-1:].isdigit() and key[:1].isdigit():
        number = f"{before},{key}"
        whole, decimal = quoted(before + key), quoted(f"{before}.{key}")
        mended = whole if " in " in before or "/" in before else decimal
        if (
            mended != whole
            and re.search(r"(?<![\d.])[1-9]\d{0,2}$", before)
            and re.match(r"\d{3}(?!\d)", key)
        ):
            mended = f"{whole} if it separates thousands, or {decimal} if it is a decimal mark"
        problem = f"inside braces a comma ends a value, so {quoted(number)} is cut in two"
        return _refusal(key_event, problem, f"Write it without the comma: {mended}.", number)
    remedy = "Inside { } write name: value, and put text that has a comma in quotes. A list goes in [ ]."
    if ":" in key or "=" in key:
        remedy = "Write name: value, with a space after the colon."
    return _refusal(key_event, f"{quoted(key)} has no value", remedy, key)
