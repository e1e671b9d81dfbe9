"""Which factors one step of a temporal network needs, and which variables its message holds.

The message is the joint of the variables that the next step depends on (Murphy's interface algorithm, 2002).
A variable that is observed at every step is `fixed`: it only selects among a table's entries, so the message
need not hold it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bayesnet.display import listed
from bayesnet.errors import TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.factors import Factors
from bayesnet.inference.limits import byte_size
from bayesnet.inference.numbers import Scaled
from bayesnet.model.conditionals import Scope
from bayesnet.model.graph import Model

_BYTES_PER_ENTRY = 128  # of the message, with the nodes of a step, their shares and their wide forms
MOST_ENTRIES = 1 << 31


class Input(NamedTuple):
    """A table whose first axes are selected by `columns`: observed variables, by their codes at each step."""

    scope: Scope
    columns: Scope
    table: Scaled  # over the columns and then the scope
    owner: tuple[int, int] | None = None  # a variable that can be learnt, and which of its factors this is
    axes: Sequence[int] = ()  # the transposition that made it from that factor


class Slice(NamedTuple):
    """One step: its inputs, and the variables of the messages that come in and go out."""

    inputs: list[Input]
    sizes: list[int]
    before: Scope
    after: Scope
    summed: frozenset[int]  # the helpers that must be summed out before any maximum is taken


def relevant(model: Model, variables: Iterable[int]) -> set[int]:
    """`variables` and all that they depend on, at any step. A decision depends on nothing: it is recorded."""
    assert model.time is not None
    earlier = {stand_in: v for v, stand_in in model.stand_ins.items()}
    found = set(waiting := list(variables))
    for v in waiting:
        first = model.time.first.get(model.labels.names[v])
        above = [*model.parents[v], *model.positions(first.parents if first else ())]
        for parent in [earlier[v]] if v in earlier else () if v in model.decisions else above:
            if parent not in found:
                found.add(parent)
                waiting.append(parent)
    return found


class Slices:
    """Step 1 and the later steps, for some `observed` variables. The message also holds those `asked` about.

    With `maximise`, every variable takes part.
    """

    def __init__(
        self,
        engine: Engine,
        observed: Collection[int],
        fixed: Collection[int],
        asked: Collection[int] = (),
        maximise: bool = False,
    ) -> None:
        model, self.limits = engine.model, engine.limits
        assert model.time is not None
        self.model, self.maximise = model, maximise
        self.needed = relevant(model, range(model.own) if maximise else [*observed, *asked])
        self.constants = {v for v in self.needed if model.labels.names[v] in model.time.constants}
        stand_ins = {v: own for v, own in model.stand_ins.items() if own in self.needed}
        self.blanked = sorted(set(observed).difference(fixed))
        self.lagged = {own: v for v, own in stand_ins.items() if v in fixed}
        self.fixed = {*fixed, *self.lagged}
        used = {parent for v in self.needed - self.constants for parent in model.parents[v]}
        held = {*stand_ins, *asked, *self.constants.intersection([*used, *observed])} - self.fixed
        self.held = tuple(sorted(held, key=lambda v: (v not in self.constants, v)))
        self.size = math.prod(model.sizes[v] for v in self.held)
        if self.size > min(MOST_ENTRIES, self.limits.memory / _BYTES_PER_ENTRY):
            raise self.refusal(self.size * _BYTES_PER_ENTRY)
        self._stand_ins = stand_ins

    def refusal(self, memory: float) -> TooLargeError:
        """The error for a message, or a step, that needs this many bytes."""
        names = listed([self.model.labels.names[v] for v in self.held]) or "nothing"
        count = f"{self.size:,}" if self.size < 1e15 else f"about 1e{math.log10(self.size):.0f}"
        memory = min(memory, 1e300)
        return TooLargeError(
            f"Each step carries the joint of {names} to the next, which has {count} states. "
            "With its tables, that needs about "
            f"{byte_size(memory)}, and the memory limit is {byte_size(self.limits.memory)}. Carry fewer "
            "variables or states, unroll a few steps, or raise the limit with "
            "with_limits(memory=...) or --memory-limit.",
            memory,
            self.limits.memory,
        )

    def of(self, model: Model) -> tuple[Slice, Slice]:
        """Step 1 and a later step, with the numbers of `model`."""
        first = self._slice(model.first_step(), [v for v in sorted(self.needed) if v < model.own])
        later = self._slice(model, [v for v in sorted(self.needed - self.constants) if v < model.own])
        before = []
        for v in later.after:
            if v in self.constants or v in self._stand_ins:
                before.append(self._stand_ins.get(v, v))
            else:  # it was held only to be read, and is summed out
                before.append(len(later.sizes))
                later.sizes.append(model.sizes[v])
        return first, later._replace(before=tuple(before))

    def _slice(self, model: Model, owners: list[int]) -> Slice:
        factors = Factors(model)
        # At step 1 there are no stand-ins, and helpers have their positions.
        inputs, fixed = [], {v for v in self.fixed if v < len(model.variables)}
        for v in owners:
            for number, (scope, (array, least, exponent)) in enumerate(factors.floats[v]):
                columns = tuple(own for own in scope if own in fixed)
                free = tuple(own for own in scope if own not in fixed)
                axes = [*map(scope.index, columns + free)]
                owner = (v, number) if model.variables[v].conditional.estimated else None
                inputs.append(Input(free, columns, (array.transpose(axes), least, exponent), owner, axes))
        for v in self.blanked:
            # A decision that is blank has no effect, so it may as well be taken by lot.
            size, is_lot = model.sizes[v], v in model.decisions and v not in self.constants
            blank = 1 / size if is_lot else 1.0
            weights = np.vstack([np.full(size, blank), np.eye(size)])
            inputs.append(Input(factors.axes([v]), (v,), (weights if size > 1 else weights[:, 0], blank, 0)))
        chancy = (
            own for v, own in factors.helpers.items() if not model.variables[v].conditional.is_determined
        )
        summed = frozenset(chain.from_iterable(chancy) if self.maximise else ())
        return Slice(inputs, factors.sizes.copy(), (), factors.axes(self.held), summed)
