"""A variable's conditional probabilities as a small grid of text."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from bayesnet.display import percent, printable
from bayesnet.model.graph import Model
from bayesnet.render.view import share

MAX_TABLE_ROWS = 36
MAX_TABLE_COLUMNS = 14


class Table(NamedTuple):
    """`rows` opens with a header, and has `conditions` columns ahead of the numbers. It may be empty."""

    heading: str
    rows: list[list[str]]
    conditions: int


def table(model: Model, position: int) -> Table:
    """The table as it was declared, or a note of its size if that is too large to read."""
    variable = model.variables[position]
    parents = [model.variables[parent] for parent in model.parents[position]]
    if variable.kind == "noisy_or":
        causes = ["leak", *(f"{parent.name} = {state}" for parent in parents for state in parent.states)]
        rows = [
            [cause, percent(share(row, [0]))]
            for cause, row in zip(causes, variable.rows.tolist(), strict=True)
            if row[0]
        ]
        return _fitted("noisy-OR", ["cause alone", variable.states[0]], rows, len(rows), 1)
    combinations = itertools.product(*(parent.states for parent in parents))
    rows = [
        [*combination, *(percent(share(row, [state])) for state in range(len(row)))]
        for combination, row in zip(combinations, variable.rows[:MAX_TABLE_ROWS].tolist(), strict=False)
    ]
    header = [*variable.parents, *variable.states]
    heading = f"P({variable.name}{' | ' * bool(parents)}{', '.join(variable.parents)})"
    return _fitted(heading if len(heading) <= 44 else "table", header, rows, len(variable.rows), len(parents))


def _fitted(heading: str, header: list[str], rows: list[list[str]], count: int, conditions: int) -> Table:
    if count > MAX_TABLE_ROWS or len(header) > MAX_TABLE_COLUMNS:
        return Table(f"table of {count:,} × {len(header) - conditions:,}: too large to show", [], 0)
    return Table(heading, [[printable(cell) for cell in row] for row in (header, *rows)], conditions)
