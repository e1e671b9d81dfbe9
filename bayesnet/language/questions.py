"""A scenario's questions, checked against its model."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from bayesnet.display import Probability, quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.language.builder import parameter_name, with_parameters
from bayesnet.language.evidence import ByName, read_event, read_evidence
from bayesnet.language.fields import (
    any_nested,
    at,
    find_variable,
    known_keys,
    mapping,
    name_list,
    text,
    twice,
    wrong_shape,
)
from bayesnet.language.gates import read_chance
from bayesnet.language.parameters import NumberReader, exact
from bayesnet.language.rows import by_state
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.model.variable import Variable

_EVENT_KEYS = ("given", "likelihood", "do", "hypothesis", "versus")
_ROUNDED = re.compile(
    r"\+?(?P<digits>(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?)\s*(?P<percent>%?)", re.ASCII | re.IGNORECASE
)
# How far floating point may stray from the exact answer, relative to it.
_FLOAT_SLACK = Fraction(1, 10**11)


class Expectation(NamedTuple):
    """One probability that a question expects. `tolerance` is half a unit in the last digit written."""

    variable: str
    state: str
    written: str
    value: Fraction
    tolerance: Fraction

    def is_met_by(self, probability: Probability) -> bool:
        slack = 0 if isinstance(probability, Fraction) else self.value * _FLOAT_SLACK
        return abs(Fraction(probability) - self.value) <= self.tolerance + slack


@dataclass(frozen=True)
class Question:
    """What to `ask`, under which evidence and parameter values, and what to `expect` and `show`."""

    title: str = ""
    description: str = ""
    ask: tuple[str, ...] = ()
    given: ByName = field(default_factory=dict)
    likelihood: ByName = field(default_factory=dict)
    do: ByName = field(default_factory=dict)
    set: ByName = field(default_factory=dict)
    expect: tuple[Expectation, ...] = ()
    show: tuple[str, ...] = ()
    hypothesis: ByName = field(default_factory=dict)
    versus: ByName = field(default_factory=dict)

    @property
    def evidence(self) -> dict[str, Any]:
        """`given`, `likelihood` and `do`, as keyword arguments for any query."""
        return {"given": self.given, "likelihood": self.likelihood, "do": self.do}


QUESTION_KEYS = Labels(Question.__annotations__)


def read_question(model: Model, written: Any) -> Question:
    """Raises InvalidNetworkError. Without `ask`, it asks for what is expected, or else for everything."""
    if not isinstance(written, dict):
        raise wrong_shape(written, "a question", "Write it like {ask: Taxi, given: {Witness: blue}}")
    fields = known_keys(written, QUESTION_KEYS, "a question")
    settings, parameters = _settings(model, fields.get("set"))
    with at("expect"):
        expect = tuple(_expectations(model, fields.get("expect"), NumberReader(parameters)))
    with at("ask"):
        asked = [_variable(model, name).name for name in name_list(fields.get("ask"), "variable")]
    with at("show"):
        show = name_list(fields.get("show"), "section")
    events = {key: _evidence(model, fields, key) for key in _EVENT_KEYS}
    ask = tuple(dict.fromkeys(asked or [each.variable for each in expect] or events["hypothesis"]))
    if show and not events["hypothesis"]:
        events["hypothesis"] = _default_hypothesis(model, ask, expect)
    title, description = text(fields, "title"), text(fields, "description")
    ask = ask or model.labels.names
    return Question(title, description, ask, set=settings, expect=expect, show=show, **events)


def _variable(model: Model, name: str, *path: str) -> Variable:
    return model.variables[find_variable(model.labels, name, *path)]


def _settings(model: Model, written: Any) -> tuple[dict[str, Any], Mapping[str, Fraction]]:
    """The mapping under `set`, and the value of every parameter with it applied."""
    with at("set"):
        settings = mapping(written, "a value for each parameter", "{accuracy: 70%}")
        for name in settings:
            with at(name):
                parameter_name(model, name)
    try:
        return settings, (with_parameters(model, settings) if settings else model).parameters
    except BayesNetError as fault:
        # The fault is found in a table, but `set` caused it, so the error points at `set`.
        raise InvalidNetworkError(str(fault).removesuffix("."), value=settings, path=("set",)) from None


def _evidence(model: Model, fields: Mapping[str, Any], key: str) -> dict[str, Any]:
    """The mapping under `key`, by the variables' own names. Each is checked alone, so a fault has a line."""
    example = "{Test: {positive: 0.8, negative: 0.2}}" if key == "likelihood" else "{Witness: blue}"
    checked: dict[str, Any] = {}
    with at(key):
        for name, value in mapping(fields.get(key), "an entry for each variable", example).items():
            variable = _variable(model, name, name)
            if variable.name in checked:
                raise twice(variable.name, "variable", name)
            with at(name):
                if isinstance(value, list) and any_nested(value):
                    raise wrong_shape(value, "states or numbers", f"Write it like {example}")
                if key in ("likelihood", "do"):
                    read_evidence(model, **{key: {variable.name: value}})
                else:  # in a file, a blank is a state that was forgotten
                    read_event(model, {variable.name: value})
            checked[variable.name] = value
    return checked


def _expectations(model: Model, written: Any, reader: NumberReader) -> list[Expectation]:
    found = []
    for name, row in mapping(written, "probabilities for each variable", "{Taxi: {blue: 68/71}}").items():
        variable = _variable(model, name, name)
        with at(name):
            if isinstance(row, list) and len(row) == len(variable.states):
                row = dict(zip(variable.states, row, strict=True))
            if not isinstance(row, dict) or not row:
                example = f"{{{quoted(variable.states[0])[1:-1]}: 25%}}"
                raise wrong_shape(row, "a probability for one or more states", f"Write it like {example}")
            for position, key in by_state(row, variable.name, variable.domain).items():
                with at(key):
                    value = exact(read_chance(row[key], reader)[0])
                cell, state = str(row[key]).strip(), variable.states[position]
                found.append(Expectation(variable.name, state, cell, value, _tolerance(cell)))
    return found


def _tolerance(written: str) -> Fraction:
    """Half of the last digit of a decimal or percentage. Anything else, a bare 0 or 1 too, is exact."""
    match = _ROUNDED.fullmatch(written)
    if not match or written.isdigit():
        return Fraction(0)
    exponent = int(Decimal(match["digits"].replace(",", ".")).as_tuple().exponent)
    return Fraction(10) ** exponent / (200 if match["percent"] else 2)


def _default_hypothesis(
    model: Model, ask: tuple[str, ...], expect: tuple[Expectation, ...]
) -> dict[str, Any]:
    """The first variable asked, in the first state that is expected of it, or else its own first."""
    if not ask:
        remedy = "Add ask, or hypothesis: {Name: state}."
        raise InvalidNetworkError("show has nothing to explain", remedy, path=("show",))
    states = [each.state for each in expect if each.variable == ask[0]]
    return {ask[0]: (states or model.variables[model.position(ask[0])].states)[0]}
