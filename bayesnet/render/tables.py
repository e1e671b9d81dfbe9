"""A variable's conditional probabilities as a small grid of text."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import NamedTuple

from bayesnet.display import percent, printable, quantity
from bayesnet.model import grids
from bayesnet.model.gates import NoisyMax
from bayesnet.model.graph import Model
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable
from bayesnet.render.theme import wrap
from bayesnet.render.view import share

MAX_TABLE_ROWS = 36
MAX_TABLE_COLUMNS = 14


class Table(NamedTuple):
    """`rows` opens with a header, and has `conditions` columns ahead of the numbers. It may be empty."""

    heading: str
    rows: list[list[str]]
    conditions: int


def table_of(model: Model, position: int) -> Table:
    """The table as it was declared, or if that is too large to read, its formula or its size."""
    variable = model.labelled(model.variables[position])
    gate, shown = variable.conditional, [*range(len(variable.states))]
    if isinstance(gate, NoisyMax):
        shown.remove(gate.absent)
        note = _size_note(len(gate.free_rows()), len(shown), 1)
    elif note := _size_note(math.prod(gate.parent_sizes), len(shown), len(variable.parents)):
        note = _formula(variable) or note
    if note:
        return note
    grid = grids.grid_of(variable)
    rows = [
        [*labels, *(percent(share(row, [state])) for state in shown)]
        for labels, row in grid.rows
        if any(row[state] for state in shown)
    ]
    heading = grid.heading.rpartition(" ")[2] if isinstance(gate, NoisyMax) else grid.heading
    return _grid(
        heading,
        [[*grid.conditions, *(variable.states[state] for state in shown)], *rows],
        len(grid.conditions),
    )


def amounts_of(model: Model, utility: Utility) -> Table:
    """As `table_of`, for a utility."""
    if note := _size_note(math.prod(utility.parent_sizes), 1, len(utility.parents)):
        return _formula(utility) or note
    rows = [
        [*labels, quantity(amount)] for labels, (amount,) in grids.amounts_of(model.labelled(utility)).rows
    ]
    return _grid("amounts", [[*utility.parents, "utility"], *rows], len(utility.parents))


def _formula(variable: Variable | Utility) -> Table | None:
    return Table(wrap(written, 80, 1)[0], [], 0) if (written := grids.formula_of(variable)) else None


def _size_note(height: int, width: int, conditions: int) -> Table | None:
    if height <= MAX_TABLE_ROWS and conditions + width <= MAX_TABLE_COLUMNS:
        return None
    count = f"{height:,}" if height < 10**12 else f"{Decimal(height):.1e}"
    return Table(f"table of {count} × {width:,}: too large to show", [], 0)


def _grid(heading: str, rows: list[list[str]], conditions: int) -> Table:
    cells = [[printable(cell) for cell in row] for row in rows]
    return Table(heading if len(heading) <= 44 else "table", cells, conditions)
