"""A utility: an amount that depends on some variables. It has no states, and nothing depends on it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from bayesnet.display import quantity, quoted
from bayesnet.errors import TooLargeError
from bayesnet.model.conditionals import MAX_TABLE_ENTRIES, Array, Conditional, flat_positions, least_entry
from bayesnet.model.grids import Grid, Printed, amounts_of
from bayesnet.model.variable import Declaration

MAX_UTILITY = 1e150  # sums and squares of such amounts still fit in a float


class Amounts:
    """A column of numbers. `written` and `inexact` are as in a `Conditional`.

    The engine multiplies only numbers that are not negative, so `parts` has the gains and then the losses,
    each with its smallest entry above 0. A part that is all 0 is None.
    """

    __slots__ = ("inexact", "parts", "values", "written")

    def __init__(self, values: Array, written: Array | None = None, inexact: bool = False) -> None:
        self.values, self.written, self.inexact = values + 0.0, written, inexact
        self.values.setflags(write=False)
        sides = (np.maximum(side, 0.0) + 0.0 for side in (values, -values))
        self.parts = tuple([(side, least_entry(side)[0]) if side.any() else None for side in sides])

    def __reduce__(self) -> tuple[Any, ...]:
        return Amounts, (self.values, self.written, self.inexact)

    def exactly(self) -> Array:
        """The numbers as Fractions."""
        exact = cache(lambda number: Fraction(repr(number) if isinstance(number, float) else number))
        return np.asarray(np.frompyfunc(exact, 1, 1)(self.values if self.written is None else self.written))


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    """An amount for each combination of the parents' states, the last parent changing fastest.

    Where that table would be large, a `chain` gives one of few states from the parents, and each of those has
    an amount. A term that was not written as a table has its `formula`, as an expression's tree.
    """

    parents: tuple[str, ...]
    amounts: Amounts
    chain: Conditional | None = None
    formula: Any = None


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Utility(Printed):
    """The sum of its `terms`, each of which reads some of its `parents`.

    The terms are what it adds to the total. Times its `sign`, which is -1 for a cost, they are as declared.
    """

    name: str
    parents: tuple[str, ...]
    parent_sizes: tuple[int, ...]
    terms: Sequence[Term]
    title: str = ""
    description: str = ""
    declaration: Declaration | None = None
    unit: str = ""
    sign: int = 1
    parent_states: tuple[tuple[str, ...], ...] = field(default=(), init=False)  # see `Model.labelled`

    _number = staticmethod(quantity)

    @property
    def table(self) -> Array:
        """An amount per combination of parent states, the last changing fastest. Raises TooLargeError."""
        count = math.prod(self.parent_sizes)
        if count > MAX_TABLE_ENTRIES // max(len(self.parents), 1):
            raise TooLargeError(
                f"The {len(self.parents)} parents of {quoted(self.name)} make too large a table. "
                "Keep it as a formula, which scenario YAML can hold.",
                count,
                MAX_TABLE_ENTRIES,
            )
        rows, total, states = np.arange(count), np.zeros(count), {}
        sizes = dict(zip(self.parents, self.parent_sizes, strict=True))
        for name in reversed(self.parents):
            rows, states[name] = np.divmod(rows, sizes[name])
        for term in self.terms:
            values = term.chain.table() @ term.amounts.values if term.chain else term.amounts.values
            columns = [states[name] for name in term.parents]
            total += values[flat_positions(columns, [sizes[name] for name in term.parents], count)]
        return total

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": "utility",
            "parents": [*self.parents],
            "rows": self._grid().records(),
        }

    def _grid(self, is_whole: bool = False) -> Grid:
        return amounts_of(self, is_whole)
