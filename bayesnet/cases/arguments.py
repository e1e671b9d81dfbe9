"""Checking the arguments of score, sample and fit."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from bayesnet.data.options import LAYOUT, Options
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels


def whole_number(value: Any, name: str, least: int = 0) -> int:
    """An argument that must be a count. A float such as 1e6 is one."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or int(value) < least:
        raise BayesNetError(f"{name} is {quoted(value)}. Give a whole number, {least} or more.")
    return int(value)


def amount(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1e100:
        raise BayesNetError(f"{name} is {quoted(value)}. Give a finite number, 0 or more.")
    return float(value)


def reading_options(model: Model, layout: Mapping[str, Any], by: Any = None) -> Options:
    """How to read a file of cases for this model."""
    # A blank row is a step, unless a column should say of which sequence.
    usual = None if not model.time else "skip" if by else "keep"
    variables, states = model.first_step().labels, [own.domain for own in model.variables[: model.own]]
    return layout_options(layout)._replace(variables=variables, states=states, usual_empty_rows=usual)


def layout_options(layout: Mapping[str, Any]) -> Options:
    given = {name: value for name, value in layout.items() if value is not None}
    for name in layout.keys() - LAYOUT:
        raise Labels(LAYOUT).unknown(name, "an argument for reading a file")
    least = 1
    for name in ("header_row", "first_row", "last_row"):
        if name in given:
            least = given[name] = whole_number(given[name], name, least)
    for name, choices in {"empty_rows": ("keep", "skip"), "quotes": (True, False)}.items():
        if given.get(name, choices[0]) not in choices:
            raise BayesNetError(f"{name} is {quoted(given[name])}. Give {choices[0]!r} or {choices[1]!r}.")
    return Options(**given)
