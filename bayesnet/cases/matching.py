"""From a table's column names to variables, and from its cells to states.

The result is `codes`: an integer array with a row per column and an entry per case, holding the
position of a state or BLANK. Each distinct value is matched once, however often it occurs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, UnknownNameError
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels, loose
from bayesnet.model.variable import Array, Variable

BLANK = -1
# Written before text in a CSV file that a spreadsheet would otherwise run as a formula.
TEXT_MARK = "'"
_MEANS_MISSING = {"na", "n/a", "nan", "none", "null", "missing", "unknown", "?", "-", "."}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]?")

Place = Callable[[int], str]  # how a message names the row at this position


class Columns(NamedTuple):
    """Which columns are variables: a position in the table for each position in the model."""

    of: dict[int, int]
    unused: tuple[str, ...]


def find_label(labels: Labels, value: object) -> int | None:
    """The label that a cell or a column's name spells, with or without TEXT_MARK."""
    position = labels.find(value)
    if position is None and isinstance(value, str) and value.startswith(TEXT_MARK):
        return labels.find(value[1:])
    return position


def match_columns(model: Model, names: Sequence[object], table: str = "The table") -> Columns:
    """Pair columns with variables. Raises unless there is a pair, or if a variable has two columns."""
    of: dict[int, int] = {}
    unused: list[str] = []
    spellings = set(map(loose, model.labels.names))
    for column, name in enumerate(names):
        variable = find_label(model.labels, name)
        if variable in of:
            raise BayesNetError(
                f"{table} has two columns for the variable {quoted(model.labels.names[variable])}: "
                f"{quoted(names[of[variable]])} and {quoted(name)}. Rename or remove one."
            )
        if variable is not None:
            of[variable] = column
        elif loose(str(name)) in spellings:
            raise model.labels.unknown(name, "the exact name of a variable, and as a column fits several")
        elif name != "":
            unused.append(str(name))
    if not of:
        near = tuple({s: None for name in unused[:12] for s in model.labels.unknown(name, "").suggestions})
        shown = listed([name[:60] for name in unused]) or "none"
        hint = f"Did you mean {' or '.join(map(quoted, near))}? " if near else ""
        raise UnknownNameError(
            f"{table} has no column that is a variable. Its columns: {shown}",
            f"{hint}Name them after the variables: {listed(model.labels.names)}",
            suggestions=near,
        )
    return Columns(of, tuple(unused))


def code_type(model: Model) -> np.dtype[Any]:
    """The smallest integer type that holds BLANK and the position of any state."""
    return np.min_scalar_type(-max(model.sizes))


def cell_code(variable: Variable, value: object, blanks: Collection[str] = ()) -> int | None:
    """The state that a cell names, BLANK, or None. A state wins over a word in `blanks`."""
    state = find_label(variable.labels, value)
    if state is None and isinstance(value, str) and loose(value) in ("", *map(loose, blanks)):
        return BLANK
    return BLANK if isinstance(value, float | np.floating) and np.isnan(value) else state


def unknown_cell(variable: Variable, value: object, place: str, column: object) -> UnknownNameError:
    """The error for a cell that names no state."""
    error = variable.labels.unknown(value, f"a state of {quoted(variable.name)}")
    remedy = error.remedy
    if loose(str(value)) in _MEANS_MISSING or _SPREADSHEET_ERROR.fullmatch(str(value)):
        remedy += f". If it means unobserved, empty the cell, or give the command --blank {quoted(value)}."
    return UnknownNameError(
        f"{place}, column {quoted(column)}: {error.problem}", remedy, suggestions=error.suggestions
    )


def distinct_codes(
    variable: Variable,
    values: Sequence[object] | Array,
    first_place: Place,
    column: object,
    blanks: Collection[str] = (),
) -> list[int]:
    """The code of each of a column's distinct values. `first_place` names the row where one first occurs."""
    codes = []
    for number, value in enumerate(values):
        code = cell_code(variable, value, blanks)
        if code is None:
            shown = value.item() if isinstance(value, np.generic) else value
            raise unknown_cell(variable, shown, first_place(number), column)
        codes.append(code)
    return codes
