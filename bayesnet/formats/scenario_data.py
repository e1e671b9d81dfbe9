"""A model in the shape of a scenario file, for the YAML and JSON writers."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.formats.writing import has_plain_bins, row_lists, spells_bins
from bayesnet.language.builder import FORMAT_VERSION
from bayesnet.language.declarations import FIRST_KEYS, GATES, UTILITIES
from bayesnet.language.ranges import is_short
from bayesnet.model.conditionals import ROW_TOLERANCE, Array, Table
from bayesnet.model.domains import YES_NO
from bayesnet.model.gates import NoisyMax, NoisyOr
from bayesnet.model.graph import Model
from bayesnet.model.utilities import Utility
from bayesnet.model.values import number_text, numeral
from bayesnet.model.variable import Variable

_MOST_NAMED_ENTRIES = 4  # a longer row is a list
_MOST_LEVELS = 30  # a deeper table is a flat list of rows
_NUMERIC_KEYS = ("parameters", "prior", "probability", "table", *GATES, *UTILITIES, "counts")
_LONGEST_KEY = 1000  # YAML's own limit is 1,024


@dataclass(slots=True)
class Section:
    """A mapping with a line for each key. It is made as it is written, so a large table is not held twice."""

    pairs: Iterable[tuple[str, Any]]


def scenario_data(model: Model) -> Section:
    """The scenario's keys. A variable from a scenario stays as written; others become tables and gates."""
    fields = {
        "bayesnet": FORMAT_VERSION,
        "title": model.title,
        "description": model.description,
        "source": model.source,
        "parameters": model.written_parameters and Section(model.written_parameters.items()),
        "variables": Section(_declarations(model)),
        "learnt": model.recipe and (recipe := model.recipe.written()) and _fields(recipe),
        "questions": [_fields(each) if isinstance(each, dict) else each for each in model.questions],
    }
    return Section((key, value) for key, value in fields.items() if value)


def scenario_dict(model: Model) -> dict[str, Any]:
    """The same as dicts, lists, text and numbers that share nothing with the model."""

    # A file's numbers are kept as text, as are states that look like numbers.
    names = {state for own in model.variables for state in own.states}

    def plain(value: Any, is_number: bool = False) -> Any:
        if isinstance(value, Section | Mapping):
            pairs = value.pairs if isinstance(value, Section) else value.items()
            return {key: plain(part, is_number) for key, part in pairs}
        if is_nested(value):
            return [part if type(part) is float else plain(part, is_number) for part in as_list(value)]
        if is_number and type(value) is str and (number := _number(value)) is not None:
            return number if value not in names or text_of(number) == value else value
        return value if value is None or type(value) in (str, float, int, bool) else text_of(value)

    def keyed(fields: Section) -> dict[str, Any]:
        return {key: plain(part, key in _NUMERIC_KEYS) for key, part in fields.pairs}

    data = dict(scenario_data(model).pairs)
    variables = {name: keyed(body) for name, body in data["variables"].pairs}
    return keyed(Section((data | {"variables": None}).items())) | {"variables": variables}


def _number(text: str) -> float | None:
    """The int or float that stands for just what this decimal does."""
    if (exact := numeral(text)) is None or not -1e15 < exact < 1e15:
        return None
    number = int(exact) if text.lstrip("-").isdigit() else float(exact)
    return number if numeral(repr(number)) == exact else None


def _fields(fields: Mapping[str, Any]) -> Section:
    return Section([(key, value) for key, value in fields.items() if value is not None])


def _declarations(model: Model) -> Iterator[tuple[str, Section]]:
    written, time = set(), model.time
    is_marked = bool(time and (time.earlier or time.constants or time.first or time.first_utilities))
    nodes: list[Variable | Utility] = [*model.variables[: model.own], *model.utilities]
    for own in nodes:
        name = own.declaration.name if own.declaration else own.name
        if name not in written:  # the copies of a `repeat` share one declaration
            written.add(name)
            body = _written(own, model)
            if time and (own.name in time.constants or not is_marked):
                body, is_marked = {**body, "constant": "yes" if own.name in time.constants else "no"}, True
            if time and (first := time.first.get(own.name) or time.first_utilities.get(own.name)):
                keys = {
                    key: value for key, value in _written(first, model).items() if key in FIRST_KEYS.names
                }
                if first.declaration or not (isinstance(first, Variable) and first.is_decision):
                    body = {**body, "first": _fields(keys)}
            yield name, _fields(body)


def _written(own: Variable | Utility, model: Model) -> Mapping[str, Any]:
    if own.declaration:
        return own.declaration.body
    if isinstance(own, Utility):
        return _amounts(own, model)
    parents = [model.variables[model.labels.positions[parent]] for parent in own.parents]
    return _body(own, parents) | {"counts": _counts(own, parents)}


def _counts(variable: Variable, parents: list[Variable]) -> Any:
    if variable.counts is None:
        return None
    counts = (int(own) if own.is_integer() and own < 2**53 else own for own in variable.counts.tolist())
    if parents and isinstance(variable.conditional, NoisyMax):
        return {
            "leak": next(counts),
            "causes": {p.name: dict(zip(p.states, counts, strict=False)) for p in parents},
        }
    return _levels(parents, counts) if len(parents) <= _MOST_LEVELS else [*counts]


def _amounts(utility: Utility, model: Model) -> dict[str, Any]:
    notes = {"title": utility.title, "description": utility.description, "unit": utility.unit}
    parents, amounts = [model.variables[v] for v in model.positions(utility.parents)], utility.table.tolist()
    table = _levels(parents, iter(amounts)) if len(parents) <= _MOST_LEVELS else amounts
    return {key: text or None for key, text in notes.items()} | {
        "parents": [*utility.parents] or None,
        "utility": table,
    }


def _body(variable: Variable, parents: list[Variable]) -> dict[str, Any]:
    body: dict[str, Any] = {"title": variable.title or None, "description": variable.description or None}
    body |= _domain(variable)
    states, conditional = variable.states, variable.conditional
    if variable.is_decision:
        return body | {"states": None, "decision": list(states), "knowing": list(variable.parents) or None}
    # A plain list of states goes without saying where a prior names them, or they are a gate's default.
    implied = {"states": None} if "bins" not in body else {}
    if isinstance(conditional, NoisyOr):
        gate = {"causes": Section(_causes(variable, parents)), "leak": float(variable.rows[0, 0])}
        if states == YES_NO:
            return body | implied | {"noisy_or": gate}
        return body | {"noisy_or": {"effect": states[0]} | gate}
    if isinstance(conditional, NoisyMax) and parents:
        return body | {"noisy_max": _noisy_max(variable, conditional, parents)}
    numbers = _numbers(variable) if isinstance(conditional, Table) else variable.table
    if not parents:
        return body | implied | {"prior": dict(zip(states, numbers[0].tolist(), strict=True))}
    nested = len(parents) <= _MOST_LEVELS
    table = _levels(parents, _rows(states, numbers)) if nested else numbers.tolist()
    return body | {"parents": list(variable.parents), "table": table}


def _domain(variable: Variable) -> dict[str, Any]:
    """The keys for its states and what they stand for."""
    domain, plain = variable.domain, has_plain_bins(variable)
    keys: dict[str, Any] = {}
    if domain.ordered or not plain:
        keys["scale" if domain.ordered else "states"] = list(domain.names)
    if domain.bins and (plain or not spells_bins(variable)):
        edges = [str(edge) if isinstance(edge, float) else number_text(edge) for edge in domain.bins.edges]
        keys["bins"] = edges[::-1] if domain.bins.states[0] else edges
    return keys | {"unit": variable.unit or None}


def _noisy_max(variable: Variable, gate: NoisyMax, parents: list[Variable]) -> Section:
    states, absent = variable.states, variable.states[gate.absent]
    # The absent state is listed too, because what the others leave would be off by their rounding.
    rows = [
        {state: chance for state, chance in zip(states, row, strict=True) if chance or state == absent}
        for row in row_lists(_numbers(variable))
    ]
    causes = []
    for parent, block in zip(parents, gate.blocks()[1:], strict=True):
        own = list(zip(parent.states, rows[block], strict=True))
        causes.append((parent.name, Section([(s, row) for s, row in own if len(row) > 1] or own[:1])))
    return _fields({"absent": absent if gate.absent else None, "causes": Section(causes), "leak": rows[0]})


def _causes(variable: Variable, parents: list[Variable]) -> Iterator[tuple[str, dict[str, float]]]:
    for parent, rows in zip(parents, variable.conditional.blocks()[1:], strict=True):
        chances = dict(zip(parent.states, variable.rows[rows, 0].tolist(), strict=True))
        yield parent.name, {state: chance for state, chance in chances.items() if chance} or chances


def _numbers(variable: Variable) -> Array:
    """The rows as their file wrote them, or rescaled if a scenario would refuse their sums."""
    written = variable.conditional.written
    if written is None or np.abs(written.astype(float).sum(axis=1) - 1).max() > ROW_TOLERANCE:
        return variable.rows
    return written


def _rows(states: Sequence[str], numbers: Array) -> Iterator[Any]:
    # A bare numeral would look like a probability.
    named = all(state[:1].isalpha() for state in states)
    if named and not is_short(states) and np.count_nonzero(numbers) == len(numbers):
        return (states[state] for state in numbers.argmax(axis=1).tolist())
    # Dots among the states would be read as a range, unless the rows name them.
    if len(states) <= _MOST_NAMED_ENTRIES or is_short(states):
        return (dict(zip(states, row, strict=True)) for row in row_lists(numbers))
    if np.count_nonzero(numbers, axis=1).max() <= _MOST_NAMED_ENTRIES:
        return ({s: n for s, n in zip(states, row, strict=True) if n} for row in row_lists(numbers))
    return row_lists(numbers)


def _levels(parents: Sequence[Variable], rows: Iterator[Any]) -> Any:
    if not parents:
        return next(rows)
    return Section((state, _levels(parents[1:], rows)) for state in parents[0].states)


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | Section | np.ndarray | set | frozenset | tuple)


def as_list(value: Any) -> list[Any]:
    """The items of an array, set or sequence that was given to `Network.from_dict`."""
    if isinstance(value, np.ndarray):
        # A narrow float stands for the decimal that it prints as.
        return list(value) if value.itemsize < 8 else value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def text_of(value: Any) -> str:
    """A name or number as the text that reads back as it."""
    return repr(value).removesuffix(".0") if type(value) is float and value in (0, 1) else str(value)


@lru_cache(maxsize=4096)
def double_quoted(text: str) -> str:
    """A string that JSON and YAML read alike, with everything invisible spelt out."""
    string = json.dumps(text, ensure_ascii=False)
    if string.isprintable():
        return string
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InvalidNetworkError(f"{quoted(text)} is not valid Unicode", "Rename it.", value=text)
    return "".join(c if c.isprintable() or c > "\uffff" else f"\\u{ord(c):04x}" for c in string)


def checked_key(written: str) -> str:
    if len(written) > _LONGEST_KEY:
        name = quoted(written)
        problem = f"a scenario file cannot hold the name {name}: it has over {_LONGEST_KEY:,} characters"
        raise InvalidNetworkError(problem, "Shorten it.", value=written)
    return written
