"""The plan of one step, as moves for the kernels.

In any plan, the message goes through a chain of contractions: the *spine*. What it meets at each of them, a
*side*, does not depend on the steps before, so the engine works that out for all steps at once.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesnet.inference.planning.plan import Phase
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.model.conditionals import Array, Scope
from bayesnet.temporal.slices import Slice

# Costs in multiply-adds of a kernel: of any move, of an entry of a side, and of an input to one at one step.
_MOVE, _ENTRY, _INPUT = 60, 20, 200
_CACHED_ENTRIES = 1 << 16
MOST_LISTED_ENTRIES = 1 << 21
_FEW_TABLES, _FEW_ENTRIES = 8, 256
_VECTOR = 8


class Move(NamedTuple):
    """The message, over `outer`, `summed` and `inner`, becomes one over `outer`, `new` and `inner`.

    Its table is the product of some `inputs`, over `shared`, `summed` and `new`. `shared` is part of `outer`.
    """

    inputs: list[int]
    outer: Scope
    summed: Scope
    new: Scope
    inner: Scope
    shared: Scope


def plan_moves(planner: Planner, step: Slice, radices: Mapping[int, int], uses: float) -> list[Move]:
    """The moves of a step that is run `uses` times. A column has one of `radices` codes."""
    if step.before:
        groups = _merged(step, [part for side in _sides(planner, step, uses) for part in side], radices, uses)
    else:
        groups = [[*range(len(step.inputs))]]
    moves, order, last = [], step.before, _last_uses(step, groups)
    for number, group in enumerate(groups):
        own = _variables(step, group) | {v for v in order if v not in last}
        summed = tuple(v for v in order if v in own and last.get(v, 0) <= number)
        new = [v for v in own if v not in order and last[v] > number]
        new.sort(key=lambda v: (step.after.index(v) if v in step.after else len(step.after), v))
        # The kernels want the summed variables together, and none of the table's after them.
        end = max([place + 1 for place, v in enumerate(order) if v in own], default=len(order))
        inner = order[end:]
        if _size(step, inner) < _VECTOR <= max(_size(step, new), _size(step, summed)):
            inner = ()
        outer = tuple(v for v in order if v not in summed and v not in inner)
        moves.append(Move(group, outer, summed, tuple(new), inner, tuple(v for v in outer if v in own)))
        order = (*outer, *new, *inner)
    return moves


def _sides(planner: Planner, step: Slice, uses: float) -> list[list[list[int]]]:
    """The inputs that the message meets, in turn. Each side is cut into parts that share no sum."""
    scopes = [*(own.scope for own in step.inputs), step.before]
    later = set().union(*scopes) - step.summed
    plan = planner.plan(
        scopes, Goal(step.after, (Phase(later, True),) if step.summed else ()), min(uses, 1000), 1.0
    )
    operands = {node: (left, right) for node, left, right in plan.pairs()}
    sides, spine = [], len(step.inputs)
    for node, pair in operands.items():
        if spine in pair:
            side = sum(pair) - spine
            below = [side]
            for own in below:
                below += operands.get(own, ())
            parts = _parts(step, sorted(own for own in below if own < len(step.inputs)), plan.scopes[side])
            # A part that only brings new variables would make the message larger for the others.
            met = set(plan.scopes[spine])
            sides.append(sorted(parts, key=lambda part, met=met: met.isdisjoint(_variables(step, part))))  # type: ignore[misc]
            spine = node
    return sides


def _parts(step: Slice, inputs: list[int], outside: Collection[int]) -> list[list[int]]:
    holders: dict[int, list[int]] = {}
    for number in inputs:
        for v in step.inputs[number].scope:
            if v not in outside:
                holders.setdefault(v, []).append(number)
    parts, seen = [], set()
    for start in inputs:
        if start not in seen:
            parts.append(part := [start])
            seen.add(start)
            for number in part:
                linked = {own for v in step.inputs[number].scope for own in holders.pop(v, ())} - seen
                part += sorted(linked)
                seen |= linked
    return parts


def _merged(step: Slice, parts: list[list[int]], radices: Mapping[int, int], uses: float) -> list[list[int]]:
    """The parts, with neighbours merged wherever one move is cheaper than two."""
    last = _last_uses(step, parts)

    def priced(message: set[int], group: list[int], end: int) -> tuple[float, set[int]]:
        own = {v for v in _variables(step, group) if v in message or last[v] > end}
        after, entries = {v for v in message | own if last.get(v, 0) > end}, _size(step, own)
        tables = math.prod(radices[v] for v in {v for number in group for v in step.inputs[number].columns})
        making: float = _ENTRY * entries + _INPUT * len(group)
        if is_listed(tables, entries, uses):
            making = making * tables / uses + entries * (tables * entries > _CACHED_ENTRIES)
        return _MOVE + _size(step, message | own) + 2 * _size(step, after) + making, after

    groups, before = parts[:1] or [[]], set(step.before)
    cost, after = priced(before, groups[0], 0)
    for number, part in enumerate(parts[1:], 1):
        alone, together = priced(after, part, number), priced(before, groups[-1] + part, number)
        if together[0] <= cost + alone[0]:
            groups[-1], (cost, after) = groups[-1] + part, together
        else:
            groups.append(part)
            before, (cost, after) = after, alone
    return groups


def is_listed(tables: int, entries: int, uses: float) -> bool:
    """Whether a side gets a table for every combination of its columns' codes, and not one for every step."""
    return tables <= min(uses, _FEW_TABLES) or (
        tables <= max(uses, _FEW_ENTRIES / max(entries, 1)) and tables * entries <= MOST_LISTED_ENTRIES
    )


def _last_uses(step: Slice, groups: Sequence[list[int]]) -> dict[int, int]:
    last = {v: number for number, group in enumerate(groups) for v in _variables(step, group)}
    return last | dict.fromkeys(step.after, len(groups))


def _variables(step: Slice, inputs: list[int]) -> set[int]:
    return {v for number in inputs for v in step.inputs[number].scope}


def _size(step: Slice, variables: Collection[int]) -> int:
    return math.prod(map(step.sizes.__getitem__, variables))


def node_entries(step: Slice, moves: Sequence[Move]) -> int:
    """How many entries the moves of a step read and write, at most."""
    return sum(
        _size(step, (*m.outer, *m.inner)) * (_size(step, m.summed) + _size(step, m.new)) for m in moves
    )


def work(step: Slice, moves: Sequence[Move]) -> int:
    return sum(_size(step, (*m.outer, *m.summed, *m.new, *m.inner)) for m in moves)


def laid_out(steps: Sequence[Slice], moves: Sequence[Sequence[Move]]) -> tuple[Array, Array, int, int, int]:
    """The `spine` of `sequence_loops.py`, from step 1 and a later step. The sides are numbered in each."""
    size = _size(steps[0], steps[0].after)
    # The nodes start with the message that comes in, a 1 that stands for it at step 1, and the result.
    rows: list[list[int]] = []
    lookups: list[Array] = []
    free, counts = 2 * size + 1, []

    def add(step: Slice, shape: Sequence[int], old: Scope, new: Scope, side: int) -> None:
        """A move whose rows, over `new`, look up their place among the combinations of `old`."""
        nonlocal free
        strides = {v: _size(step, old[place + 1 :]) for place, v in enumerate(old)}
        places = np.zeros(1, np.uint32)
        for v in new:
            places = np.add.outer(
                places, np.arange(step.sizes[v], dtype=np.uint32) * strides.get(v, 0)
            ).ravel()
        rows.append([len(places), *shape, sum(map(len, lookups)), rows[-1][6] if rows else 0, free, side])
        lookups.append(places)
        free += len(places) * shape[1] * shape[2]

    for step, own, source in zip(steps, moves, (size, 0), strict=True):
        first, order = len(rows), step.before
        for side, move in enumerate(own):
            if order != (wanted := move.outer + move.summed + move.inner):
                add(step, (0, 1, 1), order, wanted, 0)
            add(step, [_size(step, part) for part in move[2:5]], move.shared, move.outer, side)
            order = move.outer + move.new + move.inner
        if order != step.after:
            add(step, (0, 1, 1), order, step.after, 0)
        free, rows[first][5], rows[-1][6] = rows[-1][6], source, size + 1
        counts.append(len(rows))
    return np.array(rows, np.uint64), np.concatenate(lookups), counts[0], size, free
