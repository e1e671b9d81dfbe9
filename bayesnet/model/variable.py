"""A variable and its conditional probabilities."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError, TooLargeError
from bayesnet.model.labels import Labels, shared_labels

Array = NDArray[Any]

MAX_TABLE_ENTRIES = 50_000_000
# The slack lets 0.333333 three times over pass, whichever way its sum rounds.
ROW_TOLERANCE = 1e-6 + 1e-12


class Declaration(NamedTuple):
    """A variable as its scenario wrote it. The copies made by `repeat` share one."""

    name: str
    body: Mapping[str, Any]
    parameters: frozenset[str]  # the parameters that `body` names


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    """One node of a network.

    `rows` is a read-only float array with a column per state, and each row sums to 1. In a `table`
    or `rule` there is a row per combination of parent states, the last parent changing fastest. In a
    `noisy_or` the first row is the leak; then comes a row for each state of each parent in turn,
    with the chance that it alone produces the effect.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    parent_sizes: tuple[int, ...] = field(repr=False)
    rows: Array = field(repr=False)
    # The numbers before rescaling, shaped like `rows`: Fractions, or floats that stand for their decimals.
    written: Array | None = field(default=None, repr=False)
    kind: Literal["table", "rule", "noisy_or"] = "table"
    title: str = field(default="", repr=False)
    description: str = field(default="", repr=False)
    declaration: Declaration | None = field(default=None, repr=False)
    labels: Labels = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", shared_labels(self.states))
        self.rows.setflags(write=False)
        if self.written is not None:
            self.written.setflags(write=False)
        if len(self.labels.positions) < len(self.states):
            twice = next(s for i, s in enumerate(self.states) if self.labels.positions[s] != i)
            raise InvalidNetworkError(
                f"{quoted(self.name)} has the state {quoted(twice)} twice",
                "Give each state its own name.",
                value=twice,
                path=("variables", self.name, "states"),
            )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, which makes the arrays read-only again.
        return Variable, tuple(getattr(self, own.name) for own in fields(self) if own.init)

    def state(self, value: object) -> int:
        """The position of the state that `value` names. Raises UnknownNameError."""
        position = self.labels.find(value)
        if position is None:
            raise self.labels.unknown(value, f"a state of {quoted(self.name)}")
        return position

    def exact_rows(self) -> Array:
        """`rows` as Fractions, each row summing to exactly 1."""
        written = (self.rows if self.written is None else self.written).ravel().tolist()
        exact = {n: Fraction(repr(n)) if isinstance(n, float) else Fraction(n) for n in set(written)}
        rows = np.array([exact[number] for number in written], dtype=object).reshape(self.rows.shape)
        totals = rows.sum(axis=1, keepdims=True)
        return rows if (totals == 1).all() else rows / totals

    def cause_rows(self) -> list[slice]:
        """Where each parent's rows lie in a `noisy_or`."""
        ends = np.cumsum((1, *self.parent_sizes)).tolist()
        return [slice(end - size, end) for end, size in zip(ends[1:], self.parent_sizes, strict=True)]

    @property
    def table(self) -> Array:
        """A row per combination of parent states, for any kind. A wide `noisy_or` raises TooLargeError."""
        if self.kind != "noisy_or":
            return self.rows
        entries = 2 * math.prod(self.parent_sizes)
        if entries > MAX_TABLE_ENTRIES:
            raise TooLargeError(
                f"The {len(self.parents)} causes of {quoted(self.name)} make a table of more than "
                f"{MAX_TABLE_ENTRIES:,} entries. Keep it as a noisy_or, which scenario YAML can hold.",
                entries,
                MAX_TABLE_ENTRIES,
            )
        present, absent = self.rows[0, :1], self.rows[0, 1:]
        for cause in self.cause_rows():
            # Adding up the ways to fire keeps small chances precise, as 1 - absent would not.
            present = (present[:, None] + np.outer(absent, self.rows[cause, 0])).ravel()
            absent = np.outer(absent, self.rows[cause, 1]).ravel()
        return np.stack([present, absent], axis=1)


def rescaled(rows: Array) -> Array:
    """Rows divided by their sums. One that is off by rounding alone keeps its floats, so files round-trip."""
    totals = rows.sum(axis=1, keepdims=True)
    off = np.abs(totals - 1) > 4e-16 * rows.shape[1]
    return rows / np.where(off, totals, 1.0) if off.any() else rows
