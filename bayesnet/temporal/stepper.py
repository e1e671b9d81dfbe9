"""A planned step, with its tables as the kernels take them."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from bayesnet.inference.compiled import sequence_loops, square_loops
from bayesnet.inference.numbers import by_row, log_entries
from bayesnet.inference.planning.planner import Planner
from bayesnet.inference.timing import Timing
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.temporal.sides import Side, Tables
from bayesnet.temporal.slices import MOST_ENTRIES, Slices
from bayesnet.temporal.spine import laid_out, node_entries, plan_moves, work

_BLOCK_BYTES = 1 << 26
_MOST_BLOCK_STEPS = 1 << 20
_BLOCK_WORK = 5e8  # Ctrl-C is heard between blocks


Prepared = tuple[Any, Array, dict[Side, Tables]]


class Stepper:
    """For so many `steps` in all, of which `firsts` start a sequence. It never changes, so threads share it.

    `goal` is `filter`, `smooth`, `count` or `path`. Raises TooLargeError.
    """

    def __init__(self, slices: Slices, timing: Timing, goal: str, steps: float, firsts: float) -> None:
        model, limits, self.slices, self.goal = slices.model, slices.limits, slices, goal
        self.radices = {v: model.sizes[v] + (v not in slices.fixed) for v in [*slices.fixed, *slices.blanked]}
        self.model, self._steps = model, slices.of(model)
        self.sides: list[list[Side]] = []
        all_moves, nodes, works = [], 0, []
        for step, uses in zip(self._steps, (max(firsts, 1), max(steps - firsts, 1)), strict=True):
            planner = Planner(step.sizes, limits, timing)
            all_moves.append(moves := plan_moves(planner, step, self.radices, uses))
            self.sides.append([Side(planner, step, own, self.radices, uses, goal == "path") for own in moves])
            nodes += node_entries(step, moves)
            works.append(work(step, moves) + sum(s.work for s in self.sides[-1] if not s.is_listed))
        sides = [side for own in self.sides for side in own]
        held = sum(s.once + s.each * (s.patterns if s.is_listed else 1) for s in sides)
        if (memory := 32 * (nodes + held)) > limits.memory or nodes > MOST_ENTRIES:
            raise slices.refusal(memory)
        total = works[1] * steps + works[0] * firsts
        if limits.work < (total if steps < math.inf else works[1]):
            raise limits.refusal(memory, total if steps < math.inf else works[1])
        moves_array, lookups, *numbers = laid_out(self._steps, all_moves)
        self.spine = moves_array, lookups, *map(np.uint64, numbers)
        self.size, self.nodes, self.step_work = numbers[1], numbers[2], works[1] + 30

        room = min(_BLOCK_BYTES, limits.memory / 8)
        first, later = (32 * sum(s.each for s in own if not s.is_listed) for own in self.sides)
        later += 16 * self.size + 16 * len(sides) + 8 * sum(model.sizes[v] for v in slices.held) + 32
        self.block_steps = int(max(1, min(room // later, _MOST_BLOCK_STEPS, _BLOCK_WORK // self.step_work)))
        self.block_firsts = int(max(1, room // max(first, 1)))
        self.bytes = memory + min(steps, self.block_steps) * later  # that one thread takes
        self.total_work = total + 30 * steps
        self._axes: dict[Sequence[int], tuple[Array, int]] = {}
        # Whether `square_loops.py` can run it: the message is one variable, which one table moves on.
        shape = self.sides[1][0].shape
        self.is_square = (
            len(moves_array) == 2 and len(slices.held) == 1 and shape == [1, self.size, self.size]
        )
        self.is_square &= 1 < self.size <= square_loops.MOST_STATES
        self._list_tables()

    def with_model(self, model: Model) -> Stepper:
        """The same plan with the numbers of `model`."""
        new = copy.copy(self)
        new.model, new._steps = model, self.slices.of(model)
        new._list_tables()
        return new

    def _list_tables(self) -> None:
        self.listed = {
            side: side.tables(step, None, self.goal in ("count", "path"))
            for step, own in zip(self._steps, self.sides, strict=True)
            for side in own
            if side.is_listed
        }
        self._packed = {side: self._pack(tables) for side, tables in self.listed.items()}
        is_whole = len(self.listed) == sum(map(len, self.sides))
        self._joined = _joined([*self._packed.values()]) if is_whole else None
        self._later: Any = None

    def _pack(self, tables: Tables) -> tuple[Array, ...]:
        """The `tables` of `sequence_loops.py`, with each table's size in place of its start."""
        array, least, exponent = tables.table
        flat = array.reshape(len(array), -1), least, exponent
        if self.goal == "path":
            entries, extras, logs, leasts = log_entries(flat), np.empty(0, np.int64), np.empty(0), np.empty(0)
        else:
            entries, extras, logs = by_row(flat, sequence_loops.CLAMP)
            leasts = entries.min(axis=1, where=entries > 0, initial=1.0)
        turned = entries[:0] if self.goal == "filter" else entries.reshape(array.shape).mT
        sizes = np.full(len(array), flat[0].shape[1], np.uint64)
        return (
            entries.ravel(),
            turned.ravel(),
            extras.ravel(),
            sizes,
            leasts,
            logs,
            _zeros_after(entries.ravel(), self.goal != "path"),
        )

    def prepared(self, codes: Mapping[int, Array], firsts: Array) -> Prepared:
        """The kernels' tables and picks for some steps, and the tables of each side."""
        starts, is_taped = np.flatnonzero(firsts), self.goal in ("count", "path")
        picks = np.empty((max(map(len, self.sides)), len(firsts)), np.uint32)
        found, packed, count, first_picks = dict[Side, Tables](), [], 0, np.empty(len(starts), np.uint32)
        for is_later, (step, sides) in enumerate(zip(self._steps, self.sides, strict=True)):
            for number, side in enumerate(sides):
                own = {v: codes[v] if is_later else codes[v][starts] for v in side.columns}
                out = picks[number] if is_later else first_picks
                if side.is_listed:
                    found[side] = self.listed[side]
                    out[:] = side.picks(own)
                    out += np.uint32(count)
                elif len(out):
                    found[side], out[:] = side.tables(step, own, is_taped), np.arange(count, count + len(out))
                else:
                    continue
                packed.append(self._packed.get(side) or self._pack(found[side]))
                count += len(packed[-1][3])
        picks[0, starts] = first_picks  # step 1 has one side
        return self._joined or _joined(packed), picks, found

    def prepared_step(self, findings: Mapping[int, int], firsts: Array) -> Prepared:
        """The same for one step, if no variable is fixed."""
        codes = {v: findings.get(v, -1) + 1 for v in self.slices.blanked}
        sides = self.sides[1]
        if firsts[0] or not (self._later or all(side.is_listed for side in sides)):
            return self.prepared({v: np.array([code]) for v, code in codes.items()}, firsts)
        if not self._later:
            starts = accumulate((side.patterns for side in sides), initial=0)
            self._later = _joined([self._packed[side] for side in sides]), [*zip(sides, starts, strict=False)]
        tables, placed = self._later
        return (
            tables,
            np.array([[start + side.picks(codes)] for side, start in placed], np.uint32),
            self.listed,
        )

    def slice_of(self, side: Side) -> Any:
        return self._steps[side not in self.sides[0]]

    def axes(self, targets: Sequence[int]) -> tuple[Array, int]:
        """How the kernels read these of the message's variables, and the number of their states."""
        if targets not in self._axes:
            sizes = self.slices.model.sizes
            *starts, count = accumulate((sizes[v] for v in targets), initial=0)
            rows = dict(zip(targets, starts, strict=True))
            axes = [(sizes[v], rows.get(v, count)) for v in self.slices.held if targets]
            self._axes[targets] = np.array(axes, np.uint64).reshape(-1, 2), count
        return self._axes[targets]


def _zeros_after(entries: Array, are_used: bool) -> Array:
    """How many zeros follow each entry, if most are 0; otherwise it says none."""
    found = np.zeros(len(entries) * are_used, np.uint32)
    if are_used and 4 * np.count_nonzero(entries) < len(entries):
        places = np.arange(len(entries), dtype=np.uint32)
        following = np.minimum.accumulate(np.where(entries > 0, places, np.uint32(len(entries)))[::-1])[::-1]
        np.subtract(following[1:], places[1:], out=found[:-1])
    return found


def _joined(packed: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    entries, turned, extras, sizes, leasts, logs, zeros = map(np.concatenate, zip(*packed, strict=True))
    return entries, turned, extras, sizes.cumsum() - sizes, leasts, logs, zeros
