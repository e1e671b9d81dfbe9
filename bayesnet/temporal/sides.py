"""The tables that the message meets, worked out by the engine for many steps at once.

One more variable, the *pattern*, has a state for each combination of codes that a side's columns can have.
If those are too many, it has a state for each step.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.inference.execution.executor import Tape, backward, descend, forward, restored
from bayesnet.inference.numbers import FLOATS, Scaled, divided
from bayesnet.inference.planning.plan import Phase, Plan, rebuilt
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.model.conditionals import Array, Scope
from bayesnet.temporal.slices import Input, Slice
from bayesnet.temporal.spine import Move, is_listed

_LOSSLESS = FLOATS.lossless
_ONE: Scaled = np.ones(()), 1.0, 0
_PLANNED_PATTERNS = 64


class Tables(NamedTuple):
    """A side's table for each of some patterns, with what it takes to look inside them."""

    table: Scaled  # by pattern, shared, summed and new
    codes: Mapping[int, Array]  # of each column, in each pattern
    plan: Plan
    tape: Tape


class Side:
    """A code here is never negative: in a column that has blanks, they are 0 and the states follow."""

    def __init__(
        self,
        planner: Planner,
        step: Slice,
        move: Move,
        radices: Mapping[int, int],
        uses: float,
        maximise: bool,
    ) -> None:
        self._numbers, self._pattern, self._move = move.inputs, len(step.sizes), move
        inputs = [step.inputs[number] for number in move.inputs]
        self.columns = {v: radices[v] for own in inputs for v in own.columns}
        self._patterned = (self._pattern,) * bool(self.columns)
        self._kept = (*self._patterned, *move.shared, *move.summed, *move.new)
        self.shape = [math.prod(step.sizes[v] for v in part) for part in (move.shared, move.summed, move.new)]
        self.entries, self.patterns = math.prod(self.shape), math.prod(self.columns.values())
        scopes = [(self._pattern,) * bool(own.columns) + own.scope for own in inputs]
        self._ones = sorted(set(self._kept).difference(*scopes))
        self.variables = set().union(*scopes) - {self._pattern}
        self._sizes = [*step.sizes, min(self.patterns, _PLANNED_PATTERNS)]
        inside = self.variables.difference(self._kept, step.summed)
        goal = Goal(self._kept, (Phase(inside, True),) if maximise and inside else ())
        self._plan = planner._replace(sizes=self._sizes).plan([*scopes, *zip(self._ones)], goal, 10, 0.1)
        pairs = [*zip(self._plan.scopes, self._plan.entries, strict=True)]
        # The entries of all its nodes: those needed once, and those needed for each pattern.
        self.once = sum(entries for scope, entries in pairs if self._pattern not in scope)
        self.each = (sum(self._plan.entries) - self.once) // self._sizes[-1]
        self.is_listed = is_listed(self.patterns, self.each // 4, uses)
        self.work = self._plan.work / self._sizes[-1]

    def picks(self, codes: Mapping[int, Any]) -> Any:
        """The pattern of each step, if all are listed."""
        found: Any = None
        for v, radix in self.columns.items():  # codes may be bytes, whose products would overflow
            found = (
                codes[v]
                if found is None
                else found * (radix if type(found) is int else np.int32(radix)) + codes[v]
            )
        return 0 if found is None else found

    def tables(self, step: Slice, codes: Mapping[int, Array] | None, is_taped: bool) -> Tables:
        """The tables for steps with these codes, or else for every pattern."""
        if codes is None:
            codes = self._states(np.arange(self.patterns), [*self.columns], self.columns)
        # A plan drops an axis that has one entry, so a lone step is doubled.
        codes = {v: own.repeat(2) if len(own) == 1 else own for v, own in codes.items()}
        count = len(next(iter(codes.values()))) if self.columns else 1
        sizes = [*self._sizes[:-1], count]
        plan = self._plan if count == self._sizes[-1] else rebuilt(self._plan, sizes, self._plan.pairs())
        inputs = [(_selected(own.table[0], own, codes), *own.table[1:]) for own in self._inputs(step)]
        inputs += [(np.ones(sizes[v]), 1.0, 0) for v in self._ones]
        (array, least, exponent), tape = forward(plan, inputs, _LOSSLESS, range(len(plan.scopes) * is_taped))
        array = array.transpose([*map(plan.scopes[-1].index, self._kept)]).reshape(count, *self.shape)
        return Tables((array, least, exponent), codes, plan, tape)

    def counts(self, step: Slice, tables: Tables, masses: Array) -> Iterator[tuple[tuple[int, int], Array]]:
        """From the posterior mass of each entry of the tables, that of each entry of each owner's factor."""
        plan, inputs, sizes = tables.plan, self._inputs(step), [*self._sizes[:-1], len(tables.table[0])]
        array, least, exponent = divided(masses.reshape(tables.table[0].shape), tables.table)
        array = array.reshape([sizes[v] for v in self._kept]).transpose(
            [*map(self._kept.index, plan.scopes[-1])]
        )
        taped = plan.paths_to(node for node, own in enumerate(inputs) if own.owner is not None)
        tape = {node: operands for node, operands in tables.tape.items() if node in taped}
        for operand, value, gradient in backward(
            plan, tape, _LOSSLESS, taped, None, (array, least, exponent)
        ):
            if operand.node < len(inputs) and (own := inputs[operand.node]).owner is not None:
                product = _LOSSLESS.times(value, (gradient[0].reshape(value[0].shape), *gradient[1:]))
                mass = _LOSSLESS.shares(product, _ONE)
                mass = restored(operand, mass, [sizes[v] for v in plan.scopes[operand.node]])
                shape = np.take(own.table[0].shape, np.argsort(own.axes)) if own.axes else ()
                places = _selected(
                    np.arange(own.table[0].size).reshape(shape).transpose(own.axes), own, tables.codes
                )
                yield own.owner, np.bincount(places.ravel(), mass.ravel(), own.table[0].size)

    def best_states(self, tables: Tables, entries: Array) -> dict[int, Array]:
        """The best states of its variables, at entries that are counted with summed and new swapped."""
        move, sizes = self._move, [*self._sizes[:-1], len(tables.table[0])]
        kept = self._states(entries, (*self._patterned, *move.shared, *move.new, *move.summed), sizes)
        states = descend(
            tables.plan, tables.tape, sizes, _LOSSLESS, lambda terms: terms.argmax(axis=-1), kept
        )
        return {v: np.broadcast_to(states[v], entries.shape) for v in self.variables}

    def _inputs(self, step: Slice) -> list[Input]:
        return [step.inputs[number] for number in self._numbers]

    @staticmethod
    def _states(positions: Array, scope: Scope | Sequence[int], sizes: Any) -> dict[int, Array]:
        found = np.unravel_index(positions, [sizes[v] for v in scope]) if scope else ()
        return dict(zip(scope, found, strict=True))


def _selected(array: Array, own: Input, codes: Mapping[int, Array]) -> Array:
    """An array that is shaped like the input's table, with an axis of patterns for those of its columns."""
    return array[tuple(codes[v] for v in own.columns)] if own.columns else array
