"""A variable's probabilities given its parents. Each way to give them is a type.

A type says how its numbers become factors, a full table and draws. Inference, sampling, fitting and
sensitivity use only the methods of `Conditional`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Scope = tuple[int, ...]  # variables by position, one for each axis of an array
# Takes a column of states for each parent and a column of uniform numbers, and gives a column of states.
Sampler = Callable[[Sequence[Array], Array], Array]

MAX_TABLE_ENTRIES = 50_000_000
# The slack lets 0.333333 three times over pass, whichever way its sum rounds.
ROW_TOLERANCE = 1e-6 + 1e-12


class Conditional(ABC):
    """`rows` is a read-only float array with a column per state, and each row sums to 1.

    `written` has the same numbers before rescaling, as Fractions or as floats that stand for their decimals.
    It is None where the rows say it all. If it is `inexact`, even those are rounded.
    """

    __slots__ = ("has_zeros", "inexact", "least", "parent_sizes", "rows", "written")

    kind: ClassVar[str]  # its name for users
    estimated: ClassVar[bool] = True  # its numbers could be off, so `fit` and sensitivity vary them
    counted: ClassVar[bool] = False  # `fit` learns it by counting cases
    is_determined = False  # its parents' states fix those of its helpers

    def __init__(
        self,
        rows: Array,
        parent_sizes: tuple[int, ...] = (),
        written: Array | None = None,
        inexact: bool = False,
    ) -> None:
        self.rows, self.parent_sizes, self.written, self.inexact = rows, parent_sizes, written, inexact
        self.least, self.has_zeros = least_entry(rows)
        rows.setflags(write=False)
        if written is not None:
            written.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, which makes the arrays read-only again.
        return type(self), (self.rows, self.parent_sizes, self.written, self.inexact)

    def with_rows(self, rows: Array, written: Array | None = None, inexact: bool = False) -> Conditional:
        return type(self)(rows, self.parent_sizes, written, inexact)

    @property
    def entries(self) -> int:
        """How many numbers it holds."""
        return self.rows.size

    def exact_rows(self) -> Array:
        """`rows` as Fractions, each row summing to exactly 1."""
        written = (self.rows if self.written is None else self.written).ravel().tolist()
        exact = {n: Fraction(repr(n)) if isinstance(n, float) else Fraction(n) for n in set(written)}
        # Whole numbers add up many times faster than Fractions, and a large table has few distinct entries.
        common = math.lcm(*{number.denominator for number in exact.values()})
        tops = {n: number.numerator * (common // number.denominator) for n, number in exact.items()}
        rows = np.array([tops[number] for number in written], dtype=object).reshape(self.rows.shape)
        return np.asarray(np.frompyfunc(cache(Fraction), 2, 1)(rows, rows.sum(axis=1, keepdims=True)))

    @abstractmethod
    def table(self) -> Array:
        """A row per combination of parent states, the last parent changing fastest."""

    @abstractmethod
    def log_chances(self, parent_states: Sequence[Array], states: Array) -> Array:
        """The log of the probability of each case's state, given its parents' states."""

    @abstractmethod
    def sampler(self) -> Sampler:
        """A function that draws a state for each of many cases."""

    # Fitting and sensitivity use the next three, if it is `estimated`.

    def free_rows(self) -> Array | slice:
        """The rows that `fit` learns."""
        return slice(None)

    def blocks(self) -> list[slice]:
        """The rows, in groups of which at most one row applies to any case."""
        return [slice(0, len(self.rows))]

    def condition(self, row: int, parents: Sequence[Any]) -> str:
        """When a row applies, in words, given the parents' variables."""
        return ", ".join(f"{name}={state}" for name, state in combination(parents, row))

    # The rest lowers it to factors. By default the rows are the one factor.

    def helper_sizes(self) -> Sequence[int]:
        """The state counts of the helper variables that join its factors."""
        return ()

    def scopes(self, parents: Scope, own: int, helpers: Sequence[int]) -> Sequence[Scope]:
        return ((*parents, own),)

    def factors(self, parents: Scope, rows: Array, one: Any) -> Sequence[Array]:
        """The entries for each of `scopes`, from `rows` in any arithmetic. Leading axes of `rows` stay."""
        return (rows,)

    def unit(self, one: int) -> int:
        """What stands for 1 in the product of its `factors`, in whole numbers."""
        return int(one ** (1 + len(self.helper_sizes())))

    def gradient(self, parents: Scope, gradients: Sequence[Array]) -> Array:
        """The gradient by `rows`, from the gradient by each of `factors`."""
        return gradients[0].reshape(self.rows.shape)

    def uses(self, parents: Scope, masses: Sequence[Array]) -> Array:
        """How often each entry of `rows` is used, from the same for each of `factors`."""
        return self.gradient(parents, masses)

    def implied(self, state: int) -> int | None:
        """The state that all its helpers must have if its variable has this one, if there is such a state."""
        return None


class Table(Conditional):
    """A row per combination of parent states, the last parent changing fastest."""

    __slots__ = ()
    kind, counted = "table", True

    def table(self) -> Array:
        return self.rows

    def log_chances(self, parent_states: Sequence[Array], states: Array) -> Array:
        return logs(self.rows[flat_positions(parent_states, self.parent_sizes, len(states)), states])

    def sampler(self) -> Sampler:
        """Many binary searches at once, in each row's running totals padded to a power of two."""
        totals = self.rows.cumsum(axis=1)
        width = 1 << (totals.shape[1] - 1).bit_length()
        padded = np.ones((len(totals), width))
        # Dividing makes the last possible state end at exactly 1, so that rounding never picks one after it.
        padded[:, : totals.shape[1]] = totals / totals[:, -1:]

        def draw(parent_states: Sequence[Array], uniforms: Array) -> Array:
            positions: Array = flat_positions(parent_states, self.parent_sizes, len(uniforms)) * width
            step = width
            while step := step // 2:
                positions += (padded.ravel()[step - 1 :].take(positions) <= uniforms) * step
            positions &= width - 1
            return positions

        return draw


class RuleTable(Table):
    """The table that a rule describes. It is a definition, so nothing varies or learns its numbers."""

    __slots__ = ()
    kind, estimated, counted = "rule", False, False


class FormulaTable(RuleTable):
    """The table that a formula gives. Its numbers change only with the parameters that the formula names."""

    __slots__ = ()
    kind = "formula"


class DistributionTable(FormulaTable):
    """Its Fractions may run to hundreds of digits, so `exactly` works them out only if they are needed."""

    __slots__ = ("exactly",)

    def __init__(
        self, rows: Array, parent_sizes: tuple[int, ...], exactly: Callable[[], Array] | None
    ) -> None:
        super().__init__(rows, parent_sizes, inexact=exactly is None)
        self.exactly = exactly

    def __reduce__(self) -> tuple[Any, ...]:
        return DistributionTable, (self.rows, self.parent_sizes, self.exactly)

    def exact_rows(self) -> Array:
        return FormulaTable(self.rows, self.parent_sizes, self.exactly and self.exactly()).exact_rows()


def combination(parents: Sequence[Any], row: int) -> list[tuple[str, str]]:
    """The name and state of each parent in a row of a table. A parent has a `name` and a `domain`."""
    pairs = []
    for parent in reversed(parents):
        row, state = divmod(row, len(parent.domain.names))
        pairs.append((parent.name, parent.domain.names[state]))
    return pairs[::-1]


def least_entry(array: Array) -> tuple[float, bool]:
    """The smallest entry above 0, or 1 if there is none; and whether any entry is 0."""
    if least := array.item(array.argmin()):  # on a small array, argmin is several times quicker than min
        return least, False
    # Floats that are not negative sort as their bits do, and taking 1 from those sends 0 to the end.
    return array.item(np.subtract(array.view(np.uint64), 1).argmin()) or 1.0, True


def logs(values: Array) -> Array:
    """Natural logs, with -inf for 0."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


def flat_positions(states: Iterable[Array], sizes: Iterable[int], cases: int) -> Array:
    """Each case's position among all combinations of the states, the last changing fastest."""
    positions = np.zeros(cases, np.intp)
    for own, size in zip(states, sizes, strict=True):
        positions *= size
        positions += own
    return positions


def rescaled(rows: Array) -> Array:
    """Rows divided by their sums. One that is off by rounding alone keeps its floats, so files round-trip."""
    totals = rows.sum(axis=-1, keepdims=True)
    off = np.abs(totals - 1) > 4e-16 * rows.shape[-1]
    return rows / np.where(off, totals, 1.0) if off.any() else rows
