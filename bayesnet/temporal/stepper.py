"""A planned step with its tables, and the passes of the kernels over one block of steps."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from bayesnet.inference.compiled import sequence_loops
from bayesnet.inference.compiled.choosing import loops_for
from bayesnet.inference.numbers import TINIEST, by_row, log_entries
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
_NO_MASSES, _NO_AXES, _NO_OUT = np.empty(0), np.empty((0, 2), np.uint64), np.empty((0, 0))


Prepared = tuple[Any, Array, dict[Side, Tables]]


class Message(NamedTuple):
    """Probabilities with the extra exponents of the tiniest; or logs, for the best path."""

    values: Array
    extras: Array


class Stepper:
    """For so many `steps` in all, of which `firsts` start a sequence. It never changes, so threads share it.

    `goal` is `filter`, `smooth`, `count` or `path`. Raises TooLargeError.
    """

    def __init__(self, slices: Slices, timing: Timing, goal: str, steps: float, firsts: float) -> None:
        model, limits, self.slices, self.goal = slices.model, slices.limits, slices, goal
        self.radices = {v: model.sizes[v] + (v not in slices.fixed) for v in [*slices.fixed, *slices.blanked]}
        self._steps = slices.of(model)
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
        self._total_work = total + 30 * steps
        self._axes: dict[Sequence[int], tuple[Array, int]] = {}
        self._list_tables()

    @property
    def loops(self) -> Any:
        return loops_for(sequence_loops, self._total_work)

    def with_model(self, model: Model) -> Stepper:
        """The same plan with the numbers of `model`."""
        new = copy.copy(self)
        new._steps = self.slices.of(model)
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
        self._starts = dict(
            zip(self.listed, accumulate((s.patterns for s in self.listed), initial=0), strict=False)
        )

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
        return entries.ravel(), turned.ravel(), extras.ravel(), sizes, leasts, logs

    def prepared(self, codes: Mapping[int, Array], firsts: Array) -> Prepared:
        """The kernels' tables and picks for some steps, and the tables of each side."""
        starts, is_taped = np.flatnonzero(firsts), self.goal in ("count", "path")
        picks = np.empty((max(map(len, self.sides)), len(firsts)), np.uint32)
        found, packed, count = dict[Side, Tables](), [], 0
        places: list[tuple[int, Any, Any]] = []
        among: list[Any] = [starts, slice(None)]
        for step, sides, rows in zip(self._steps, self.sides, among, strict=True):
            for number, side in enumerate(sides):
                own = {v: codes[v][rows].astype(np.int32) for v in side.columns}
                if side.is_listed:
                    found[side], patterns = self.listed[side], side.picks(own)
                elif len(patterns := np.arange(len(firsts[rows]))):
                    found[side] = side.tables(step, own, is_taped)
                else:
                    continue
                packed.append(self._packed.get(side) or self._pack(found[side]))
                places.append((number, rows, patterns + count))
                count += len(packed[-1][3])
        for number, rows, patterns in reversed(places):  # step 1 comes last, and overwrites
            picks[number, rows] = patterns
        return self._joined or _joined(packed), picks, found

    def prepared_step(self, findings: Mapping[int, int], firsts: Array) -> Prepared:
        """The same for one step, if no variable is fixed."""
        codes = {v: findings.get(v, -1) + 1 for v in self.slices.blanked}
        if not self._joined:
            return self.prepared({v: np.array([code]) for v, code in codes.items()}, firsts)
        picks = [[self._starts[side] + side.picks(codes)] for side in self.sides[not firsts[0]]]
        return self._joined, np.array(picks, np.uint32), self.listed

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


def _joined(packed: Sequence[tuple[Array, ...]]) -> tuple[Array, ...]:
    entries, turned, extras, sizes, leasts, logs = map(np.concatenate, zip(*packed, strict=True))
    return entries, turned, extras, sizes.cumsum() - sizes, leasts, logs


class Block:
    """Some steps after the forward pass, which starts from `message` unless a sequence starts there."""

    def __init__(self, stepper: Stepper, prepared: Prepared, firsts: Array, message: Message | None) -> None:
        self._stepper, count, size, nodes = stepper, len(firsts), stepper.size, stepper.nodes
        tables, picks, self._found = prepared
        self._values, extras = np.empty(nodes + (count + 1) * size), np.empty((count + 1) * size, np.int64)
        self._values[nodes : nodes + size], extras[:size] = message or (0, 0)
        self._wide = np.empty(nodes + 1), np.empty(nodes + 1, np.int64), extras
        self._firsts, self._run = firsts, (stepper.spine, tables, (picks, firsts), self._values)
        self.impossible: int  # the first step that is, or else -1
        if stepper.goal == "path":
            stepper.loops.forward_best(*self._run)
            messages = self._values[nodes + size :].reshape(count, size)
            ends = np.append(np.flatnonzero(firsts[1:]), count - 1)
            is_lost = (messages[ends].max(axis=1) == -math.inf).any()
            self.impossible = int((messages.max(axis=1) == -math.inf).argmax()) if is_lost else -1
        else:
            self._totals = np.empty((2, count))
            self.impossible = int(stepper.loops.forward(*self._run, self._wide, self._totals))

    def message(self) -> Message:
        """The one after its last step."""
        size = self._stepper.size
        return Message(self._values[-size:].copy(), self._wide[2][-size:].copy())

    def logs(self) -> Array:
        """The log probability of each step, given those before it."""
        found: Array = np.abs(self._totals[0])
        np.log(found, out=found)
        found += self._totals[1]
        np.minimum(found, 0.0, out=found)
        return found

    def filtered(self, targets: Sequence[int]) -> Array:
        """A row for each state of the targets, and a column for each step."""
        stepper, (axes, count) = self._stepper, self._stepper.axes(targets)
        out, shares = np.empty((count, len(self._firsts))), np.empty(2 * stepper.size + 1)
        stepper.loops.read_messages(stepper.spine, self._values, self._wide[2], shares, (axes, out, TINIEST))
        return out

    def smoothed(self, targets: Sequence[int], shares: Array | None) -> tuple[Array, Array]:
        """As `filtered`, given all steps. It takes the shares of its last message and gives its first's."""
        axes, count = self._stepper.axes(targets)
        out = np.empty((count, len(self._firsts)))
        return out, self._backward(shares, _NO_MASSES, axes, out)

    def counted(self, shares: Array | None) -> tuple[list[tuple[bool, int, Array]], Array]:
        """The expected counts of each plain table, with whether they are from step 1 and whose they are."""
        stepper, masses = self._stepper, np.zeros(len(self._run[1][0]))
        shares = self._backward(shares, masses, _NO_AXES, _NO_OUT)
        return [
            (side in stepper.sides[0], *counts)
            for side, tables, start, end in self._spans()
            for counts in side.counts(stepper.slice_of(side), tables, masses[start:end])
        ], shares

    def best(self, last: int | None) -> tuple[dict[int, Array], int]:
        """Each variable's best state at each step. It takes its last message's entry and gives its first's.

        A constant has one only where a sequence starts.
        """
        stepper, firsts, model = self._stepper, self._firsts, self._stepper.slices.model
        chosen = np.zeros(self._run[2][0].shape, np.uint32)
        first = stepper.loops.backward_best(*self._run, -1 if last is None else last, chosen)
        states: dict[int, Array] = {}
        starts = np.flatnonzero(firsts)
        for side, tables, start, end in reversed([*self._spans()]):  # step 1 comes last, and overwrites
            is_first = side in stepper.sides[0]
            entries = chosen[stepper.sides[not is_first].index(side)]
            entries = entries[starts] if is_first else entries.copy()
            if not is_first:
                entries[starts] = start
            entries -= start
            is_lookup = end - start < len(entries)
            for v, own in side.best_states(tables, np.arange(end - start) if is_lookup else entries).items():
                if v < model.own:
                    kind = np.min_scalar_type(-model.sizes[v])
                    own = own.astype(kind).take(entries) if is_lookup else own.astype(kind)
                    if is_first:
                        states.setdefault(v, np.zeros(len(firsts), kind))[starts] = own
                    else:
                        states[v] = own
        return states, int(first)

    def _spans(self) -> Iterator[tuple[Side, Tables, int, int]]:
        start = 0
        for side, tables in self._found.items():
            yield side, tables, start, (start := start + tables.table[0].size)

    def _backward(self, after: Array | None, masses: Array, axes: Array, out: Array) -> Array:
        stepper, shares = self._stepper, np.zeros(self._stepper.nodes)
        shares[: stepper.size] = 0.0 if after is None else after
        back = shares, masses, after is not None
        stepper.loops.backward(*self._run, self._wide, self._totals, back, (axes, out, TINIEST))
        return shares[: stepper.size].copy()
