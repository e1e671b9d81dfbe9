"""A declaration's body with other names for the variables that it uses."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from bayesnet.language.declarations import FORMULAS, GATES, KINDS, RULES, UTILITIES
from bayesnet.language.expressions.names import copies_of
from bayesnet.language.expressions.syntax import AGGREGATES, KEYWORDS, NAME, pieces
from bayesnet.language.fields import as_key, name_list
from bayesnet.language.rows import is_keyword
from bayesnet.model.domains import Domain
from bayesnet.model.labels import Labels, loose
from bayesnet.model.time import previous, within_previous

_NAMED_PART = re.compile(r"""(?P<start>(?:^\(?|,)[ '"]*)(?P<name>[^,=]*[^,= ])(?= *=)""")


class RenamedBody(Mapping[str, Any]):
    """A body that uses these `parameters`, under new `names`. It is worked out only if it is read.

    A repeated variable that is not among the names itself is spelt out as its copies.
    """

    def __init__(
        self,
        body: Mapping[str, Any],
        parameters: frozenset[str],
        domain: Domain | None,
        names: Mapping[str, str],
        labels: Labels | None = None,
    ) -> None:
        self._old, self._parameters, self._domain, self._names = body, parameters, domain, names
        self._known_labels = labels

    def __getitem__(self, key: str) -> Any:
        return self._body[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._body)

    def __len__(self) -> int:
        return len(self._body)

    @cached_property
    def _labels(self) -> Labels:
        return self._known_labels or Labels(self._names)

    @cached_property
    def _body(self) -> dict[str, Any]:
        body, is_gate = dict(self._old), any(key in self._old for key in GATES)
        for key, value in body.items():
            if key in ("parents", "knowing"):
                body[key] = [new for name in name_list(value, "parent") for new in self._meant(name)]
            elif key in (*GATES, "ranked") or (key == "counts" and is_gate and isinstance(value, dict)):
                body[key] = {
                    part: {new: own[name] for name in own for new in self._meant(name)}
                    if as_key(part) in ("causes", "weights")
                    else own
                    for part, own in value.items()
                }
            elif key in FORMULAS:
                body[key] = self._text(value, key in RULES) if isinstance(value, str) else value
            elif key in KINDS and key != "decision" and len(self._names) > 1:
                body[key] = _with_cells(value, partial(self._cell, key=key), self._flat_key)
        return body

    def _meant(self, written: str) -> list[str]:
        """The new name of a variable, or those of its copies; none for any other word."""
        inner, labels = within_previous(written), self._labels
        written = previous(inner) if inner and written not in labels.positions else written
        found = labels.find(written)
        old = copies_of(labels, written) if found is None else [labels.names[found]]
        return [self._names[name] for name in old]

    def _flat_key(self, key: str) -> str:
        """A key such as `Rain=yes, Hose=no` names the parents."""

        def renamed(part: re.Match[str]) -> str:
            found = self._meant(part["name"])
            return part["start"] + found[0] if len(found) == 1 else part[0]

        return _NAMED_PART.sub(renamed, key) if "=" in key else key

    def _cell(self, cell: str, key: str) -> str:
        is_state = key not in ("probability", *UTILITIES) and self._domain and cell in self._domain.positions
        is_word = is_keyword(cell, "rest") or is_keyword(cell, "uniform")
        return cell if is_state or is_word else self._text(cell, False)

    def _text(self, text: str, is_rule: bool) -> str:
        parameters = Labels(self._parameters)

        def meant(word: str) -> list[str]:
            is_spelt = word in self._names
            wins = word in parameters.positions and not (is_rule and is_spelt)
            loses = not is_spelt and not is_rule and parameters.find(word) is not None
            return [] if wins or loses or (loose(word) in KEYWORDS and not is_spelt) else self._meant(word)

        return renamed_words(text, meant)


def renamed_words(text: str, meant: Callable[[str], list[str]]) -> str:
    """An expression in which each word gives way to what is `meant` by it, if anything is."""
    return _Rewriter(pieces(text), meant).text()


def _with_cells(table: Any, change: Callable[[str], str], rekey: Callable[[str], str]) -> Any:
    if isinstance(table, dict):
        return {rekey(key): _with_cells(part, change, rekey) for key, part in table.items()}
    if isinstance(table, list):
        return [_with_cells(part, change, rekey) for part in table]
    return change(table) if isinstance(table, str) else table


class _Rewriter:
    """Renames the words of an expression. In an aggregate, a term is written out for each copy."""

    def __init__(self, parts: Sequence[tuple[str, str | None]], meant: Callable[[str], list[str]]) -> None:
        self._parts, self._meant = iter(parts), meant

    def text(self) -> str:
        return ",".join(own[0] for own in self._items())

    def _items(self) -> list[list[str]]:
        """What stands between the commas, up to the closing bracket: one text, or one for each copy."""
        items, before = [[""]], ""
        for text, word in self._parts:
            if text in (")", "]", "}"):
                break
            if text == ",":
                items.append([""])
                continue
            names = [_as_word(name) if name != word else text for name in self._meant(word)] if word else []
            new = self._bracket(text, before) if text in ("(", "[", "{") else names or [text]
            items[-1] = _side_by_side([items[-1], new], "")
            before = text.lower() if text.strip() else before
        return items

    def _bracket(self, opening: str, called: str) -> list[str]:
        items = self._items()
        is_aggregate = called in AGGREGATES and not (called in ("min", "max") and len(items) > 1)
        if is_aggregate or (opening == "[" and called == "("):
            items = [[term] for item in items for term in item]
        closing = {"(": ")", "[": "]", "{": "}"}[opening]
        return [opening + inside + closing for inside in _side_by_side(items, ",")]


def _side_by_side(parts: Sequence[list[str]], separator: str) -> list[str]:
    """For each copy, its parts joined. A part that is the same for all copies is given once."""
    return [separator.join(own[copy % len(own)] for own in parts) for copy in range(max(map(len, parts)))]


def _as_word(name: str) -> str:
    if inner := within_previous(name):
        return previous(_as_word(inner))
    return name if NAME.fullmatch(name) and loose(name) not in KEYWORDS else f"`{name}`"
