"""The passes of the kernels over one block of steps."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.inference.compiled import sequence_loops, square_loops
from bayesnet.inference.compiled.choosing import loops_for
from bayesnet.inference.compiled.sequence_loops import PLAIN, WHOLE_SHARE
from bayesnet.inference.numbers import TINIEST
from bayesnet.model.conditionals import Array
from bayesnet.temporal.sides import Side, Tables
from bayesnet.temporal.stepper import Prepared, Stepper

_NO_MASSES, _NO_AXES, _NO_OUT = np.empty(0), np.empty((0, 2), np.uint64), np.empty((0, 0))


class Message(NamedTuple):
    """Probabilities with the extra exponents of the tiniest; or logs, for the best path."""

    values: Array
    extras: Array


class Block:
    """Some steps after the forward pass, which starts from `message` unless a sequence starts there.

    `impossible` is the first step that is, or else -1.
    """

    def __init__(self, stepper: Stepper, prepared: Prepared, firsts: Array, message: Message | None) -> None:
        count, size, nodes, (tables, picks, self._found) = len(firsts), stepper.size, stepper.nodes, prepared
        self._stepper, self._firsts, self._totals = stepper, firsts, np.empty((2, count))
        values, self._extras = np.empty(nodes + (count + 1) * size), np.empty((count + 1) * size, np.int64)
        self._messages = values[nodes:]
        self._messages[:size], self._extras[:size] = message or (0, 0)
        self._is_square, self.impossible = stepper.is_square, -1
        if self._is_square:
            self._run: tuple[Any, ...] = (0,) * size, tables, (picks[0], firsts), self._messages
            if stepper.goal != "path":
                self.impossible = self._loops.forward(*self._run, self._totals, PLAIN)
                self._is_square = self.impossible != square_loops.NEEDS_WIDE
        if not self._is_square:
            self._run = stepper.spine, tables, (picks, firsts), values
            self._wide = np.empty(nodes + 1), np.empty(nodes + 1, np.int64), self._extras
            if stepper.goal != "path":
                self.impossible = self._loops.forward(*self._run, self._wide, self._totals)
        if stepper.goal == "path":
            self._loops.forward_best(*self._run)
            messages = self._messages[size:].reshape(count, size)
            if messages[np.flatnonzero(firsts[1:])].max(axis=1).min(initial=messages[-1].max()) == -math.inf:
                self.impossible = int((messages.max(axis=1) == -math.inf).argmax())

    @property
    def _loops(self) -> Any:
        return loops_for(square_loops if self._is_square else sequence_loops, self._stepper.total_work)

    def message(self) -> Message:
        """The one after its last step."""
        size = self._stepper.size
        return Message(self._messages[-size:].copy(), self._extras[-size:].copy())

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
        if self._is_square:
            out = np.empty((count, len(self._firsts)))
            self._loops.read_messages(self._run[0], self._messages, out)
            return out
        out, shares = np.empty((count, len(self._firsts))), np.empty(2 * stepper.size + 1)
        self._loops.read_messages(stepper.spine, self._run[3], self._extras, shares, (axes, out, TINIEST))
        return out

    def smoothed(self, targets: Sequence[int], shares: Array | None) -> tuple[Array, Array]:
        """As `filtered`, given all steps. It takes the shares of its last message and gives its first's."""
        axes, count = self._stepper.axes(targets)
        out = np.empty((count, len(self._firsts)))
        return out, self._backward(shares, _NO_MASSES, axes, out)

    def counted(self, shares: Array | None) -> tuple[list[tuple[bool, tuple[int, int], Array]], Array]:
        """The expected counts of each factor that has an owner, with whether they are from step 1."""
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
        stepper, firsts, last = self._stepper, self._firsts, -1 if last is None else last
        if self._is_square:
            path = np.empty(len(firsts), np.int8)
            first = int(self._loops.backward_best(*self._run, last, path))
            if all(len(side.variables) <= 1 + number for number, (side,) in enumerate(stepper.sides)):
                return {stepper.slices.held[0]: path}, first
            size, starts = np.uint32(stepper.size), self._run[1][3][self._run[2][0]]
            chosen = (
                starts.astype(np.intp) + np.where(firsts, path, path * size + np.append(first, path[:-1]))
            )[None]
        else:
            chosen = np.zeros(self._run[2][0].shape, np.uint32)
            first = int(self._loops.backward_best(*self._run, last, chosen))
        return self._states(chosen.astype(np.intp)), first

    def _states(self, chosen: Array) -> dict[int, Array]:
        """From the entry that the path takes of each side's tables."""
        stepper, model, starts = self._stepper, self._stepper.slices.model, np.flatnonzero(self._firsts)
        states, first_entries = dict[int, Array](), chosen[0, starts]
        for side, tables, start, end in reversed([*self._spans()]):  # step 1 comes last, and overwrites
            if is_first := side in stepper.sides[0]:
                entries = first_entries - start
            else:
                entries = chosen[stepper.sides[1].index(side)] - start
                entries[starts] = 0
            is_lookup = end - start < len(entries)
            for v, own in side.best_states(tables, np.arange(end - start) if is_lookup else entries).items():
                if v < model.own:
                    kind = np.min_scalar_type(-model.sizes[v])
                    own = own.astype(kind).take(entries) if is_lookup else own.astype(kind)
                    if is_first:
                        states.setdefault(v, np.zeros(len(self._firsts), kind))[starts] = own
                    else:
                        states[v] = own
        return states

    def _spans(self) -> Iterator[tuple[Side, Tables, int, int]]:
        start = 0
        for side, tables in self._found.items():
            yield side, tables, start, (start := start + tables.table[0].size)

    def _backward(self, after: Array | None, masses: Array, axes: Array, out: Array) -> Array:
        stepper, shares = self._stepper, np.zeros(self._stepper.nodes)
        shares[: stepper.size] = 0.0 if after is None else after
        back = shares, masses, after is not None
        if self._is_square:
            self._loops.backward(*self._run, self._totals, back, (out, WHOLE_SHARE, TINIEST * WHOLE_SHARE))
        else:
            self._loops.backward(*self._run, self._wide, self._totals, back, (axes, out, TINIEST))
        return shares[: stepper.size].copy()
