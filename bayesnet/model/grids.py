"""A variable's numbers with their labels, for printing."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from bayesnet.display import encodable, html_table, html_text, percent, printable, text_table
from bayesnet.model.gates import NoisyMax, NoisyOr
from bayesnet.tabular import Columns, Tabular, columns_of, spare

MOST_ROWS = 60
_MOST_COLUMNS = 24
_FORMULA_KEYS = ("uniform_where", "equals", "weight", "distribution", "probability", "utility", "cost")
_MOST_EXPANDED = 1 << 20  # entries; a longer rule is shown as it was written


class Grid(NamedTuple):
    """Each of the `height` rows has labels under `conditions`, and then numbers under `columns`."""

    heading: str
    conditions: Sequence[str]
    columns: Sequence[str]
    height: int
    rows: Iterator[tuple[Sequence[str], Sequence[float]]]

    def records(self) -> list[dict[str, Any]]:
        return [
            {
                "given": dict(zip(self.conditions, labels, strict=True)),
                "values": dict(zip(self.columns, numbers, strict=True)),
            }
            for labels, numbers in self.rows
        ]

    def by_column(self) -> dict[str, list[Any]]:
        names = [*self.conditions]
        for column in self.columns:
            names.append(spare(column, names) if column in self.conditions else column)
        return columns_of(
            (dict(zip(names, (*labels, *numbers), strict=True)) for labels, numbers in self.rows), names
        )

    def _cells(self, most: int | None, written: Any) -> tuple[list[list[str]], str, str]:
        """The header and rows as text, their alignment, and what is left out."""
        width = len(self.columns) if most is None else _MOST_COLUMNS
        rows = [[*labels, *map(written, numbers[:width])] for labels, numbers in islice(self.rows, most)]
        lacking = {"rows": self.height - len(rows), "states": len(self.columns) - width}
        left = " and ".join(f"{count:,} more {what}" for what, count in lacking.items() if count > 0)
        header = [*self.conditions, *self.columns[:width]]
        return (
            [header, *rows],
            "<" * len(self.conditions) + ">" * len(self.columns[:width]),
            left and f"… {left}",
        )

    def text(self, most: int | None, written: Any) -> str:
        rows, align, left = self._cells(most, written)
        lines = text_table(rows, align).split("\n") if align else []
        return "\n  ".join([printable(self.heading), *lines, *filter(None, [left])])

    def html(self, written: Any) -> str:
        rows, align, left = self._cells(MOST_ROWS, written)
        return html_table(rows, align, self.heading, header=True) + f"<p>{html_text(left)}</p>" * bool(left)


def parent_states(own: Any) -> Sequence[Sequence[str]]:
    """Of a variable or utility. Outside a network it knows only how many there are."""
    sizes = getattr(own, "conditional", own).parent_sizes
    return own.parent_states or [[f"#{n + 1}" for n in range(size)] for size in sizes]


def grid_of(variable: Any, is_whole: bool = False) -> Grid:
    """A gate has its own rows, unless the `is_whole` table is wanted. That may raise TooLargeError."""
    conditional, given = variable.conditional, ", ".join(variable.parents)
    if variable.is_decision:
        heading = (
            f"{variable.name} is a decision among "
            f"{', '.join(variable.states)}{', knowing ' * bool(given)}{given}"
        )
        return Grid(heading, (), (), 0, iter(()))
    heading = f"P({variable.name}{' | ' * bool(given)}{given})"
    if isinstance(conditional, NoisyMax) and not is_whole:
        parents = zip(variable.parents, parent_states(variable), strict=True)
        causes = ["leak", *(f"{name} = {state}" for name, states in parents for state in states)]
        rows = [((causes[row],), conditional.rows[row].tolist()) for row in conditional.free_rows()]
        kind = "noisy-OR" if isinstance(conditional, NoisyOr) else "noisy-MAX"
        return Grid(f"{heading}, a {kind}", ["cause alone"], variable.states, len(rows), iter(rows))
    height = math.prod(conditional.parent_sizes)
    if conditional.helper_sizes() and height * len(variable.states) > _MOST_EXPANDED and not is_whole:
        return Grid(f"{heading} is too large to list. {formula_of(variable)}".rstrip(), (), (), 0, iter(()))
    numbers = (row.tolist() for row in variable.table)
    return Grid(
        heading,
        variable.parents,
        variable.states,
        height,
        zip(product(*parent_states(variable)), numbers, strict=True),
    )


def amounts_of(utility: Any, is_whole: bool = False) -> Grid:
    """As `grid_of`, for a utility."""
    height, heading = math.prod(utility.parent_sizes), f"{utility.name}, a utility"
    if height > _MOST_EXPANDED and not is_whole:
        return Grid(f"{heading}, is too large to list. {formula_of(utility)}".rstrip(), (), (), 0, iter(()))
    rows = zip(product(*parent_states(utility)), zip(utility.table.tolist()), strict=True)
    return Grid(heading, utility.parents, ["utility"], height, rows)


def formula_of(own: Any) -> str:
    """The rule or formula that defines a variable or utility, if one does."""
    body = own.declaration.body if own.declaration else {}
    written = (
        f"{key}: {' '.join(body[key].split())}" for key in _FORMULA_KEYS if isinstance(body.get(key), str)
    )
    return next(written, "")


class Printed(Tabular):
    """A variable or utility, which prints as its table. `to_frame` gives the whole of that."""

    __slots__ = ()
    _number: Any = staticmethod(percent)

    def _grid(self, is_whole: bool = False) -> Grid:
        raise NotImplementedError

    def text(self, is_whole: bool = False) -> str:
        """Its table with labels. A long one is cut short, unless it `is_whole`."""
        return encodable(self._grid().text(None if is_whole else MOST_ROWS, self._number))

    def _frame_columns(self) -> Columns:
        return self._grid(True).by_column()

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self._grid().html(self._number)
