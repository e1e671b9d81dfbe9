"""One node of a network."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bayesnet.display import quoted
from bayesnet.errors import TooLargeError
from bayesnet.model.conditionals import MAX_TABLE_ENTRIES, Array, Conditional
from bayesnet.model.decisions import Choice, open_decision
from bayesnet.model.domains import Domain
from bayesnet.model.grids import Grid, Printed, grid_of


class Declaration(NamedTuple):
    """A variable as its scenario wrote it. The copies made by `repeat` share one."""

    name: str
    body: Mapping[str, Any]
    parameters: frozenset[str]  # the parameters that `body` names
    shaping: frozenset[str] = frozenset()  # those of them that its copies or states depend on
    overflow: Conditional | None = None  # whether it falls outside its states or bins, if that is a risk


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Variable(Printed):
    """A name, the `domain` of its states, and its `conditional` probabilities given its `parents`."""

    name: str
    domain: Domain
    parents: tuple[str, ...]
    conditional: Conditional
    title: str = ""
    description: str = ""
    declaration: Declaration | None = None
    unit: str = ""  # of its numbers or bins, for people
    counts: Array | None = (
        None  # if it was fitted, the cases behind each of its `rows`, prior counts included
    )
    parent_states: tuple[tuple[str, ...], ...] = field(default=(), init=False)  # see `Model.labelled`

    @property
    def states(self) -> tuple[str, ...]:
        return self.domain.names

    @property
    def kind(self) -> str:
        """`table`, `rule`, `formula`, `noisy_or`, `noisy_max` or `decision`."""
        return self.conditional.kind

    @property
    def is_decision(self) -> bool:
        return type(self.conditional) is Choice

    @property
    def rows(self) -> Array:
        """The conditional's own numbers, a column per state."""
        return self.conditional.rows

    @property
    def table(self) -> Array:
        """A row per combination of parent states, for any kind. A very large one raises TooLargeError."""
        if self.is_decision:
            raise open_decision(self)
        entries = len(self.states) * math.prod(self.conditional.parent_sizes)
        if entries > MAX_TABLE_ENTRIES:
            raise TooLargeError(
                f"The {len(self.parents)} parents of {quoted(self.name)} make a table of more than "
                f"{MAX_TABLE_ENTRIES:,} entries. Keep it as a {self.kind}, which scenario YAML can hold.",
                entries,
                MAX_TABLE_ENTRIES,
            )
        return self.conditional.table()

    def state(self, value: object) -> int:
        """The position of the state that `value` names. Raises UnknownNameError."""
        position = self.domain.find(value)
        if position is None:
            raise self.domain.unknown(value, f"a state of {quoted(self.name)}")
        return position

    def with_conditional(self, conditional: Conditional, declaration: Declaration | None = None) -> Variable:
        """The variable with other numbers, which `declaration` describes if there is one."""
        notes = self.title, self.description
        return Variable(self.name, self.domain, self.parents, conditional, *notes, declaration, self.unit)

    def renamed(self, name: str) -> Variable:
        notes = self.title, self.description, self.declaration, self.unit, self.counts
        return Variable(name, self.domain, self.parents, self.conditional, *notes)

    def to_dict(self) -> dict[str, Any]:
        """What `show --json` prints. A gate has its own rows, and a rule too large to list has none."""
        about = {"name": self.name, "kind": self.kind, "states": [*self.states], "parents": [*self.parents]}
        return about | {"rows": self._grid().records()}

    def _grid(self, is_whole: bool = False) -> Grid:
        return grid_of(self, is_whole)
