"""Checking the arguments of score, sample and fit."""

from __future__ import annotations

from numbers import Integral, Real

from bayesnet.data.options import Options
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.graph import Model


def whole_number(value: object, name: str, least: int = 0) -> int:
    """An argument that must be a count. A float such as 1e6 is one."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    number = int(value) if whole and not isinstance(value, bool) else None  # type: ignore[call-overload]
    if number is None or number < least:
        raise BayesNetError(f"{name} is {quoted(value)}. Give a whole number, {least} or more.")
    return int(number)


def amount(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1e100:
        raise BayesNetError(f"{name} is {quoted(value)}. Give a finite number, 0 or more.")
    return float(value)


def reading_options(
    model: Model, sheet: str | None, header_row: int | None, last_row: int | None, encoding: str | None
) -> Options:
    """How to read a file of cases for this model."""
    if header_row is not None:
        header_row = whole_number(header_row, "header_row", least=1)
    if last_row is not None:
        last_row = whole_number(last_row, "last_row", least=header_row or 1)
    states = [variable.labels for variable in model.variables]
    return Options(model.labels, states, sheet, header_row, last_row, encoding)
