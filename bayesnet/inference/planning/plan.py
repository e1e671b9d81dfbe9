"""Variable elimination as a list of pairwise contractions, worked out from scopes alone.

The inputs are the first nodes, and each step makes the next node from two earlier ones. A step lays
its operands out as (batch, rows, summed) and (batch, summed, columns), so that it is one matmul.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heapreplace
from itertools import chain
from typing import NamedTuple

from bayesnet.model.conditionals import Scope

# Makes a named tuple in half the time of its constructor, which shows in a first query.
_record = tuple.__new__


class Phase(NamedTuple):
    """Variables that are eliminated together: summed out, or else maximised over."""

    variables: Collection[int]
    maximise: bool = False


class Operand(NamedTuple):
    """A node, as the step that consumes it lays it out."""

    node: int
    scope: Scope
    axes: list[int] | None  # the transposition from the node's own scope, if one is needed
    shape: tuple[int, int, int]


class Step(NamedTuple):
    left: Operand
    right: Operand
    summed: Scope
    shape: list[int]  # of the result
    maximise: bool  # take the largest term in place of the sum

    @property
    def work(self) -> int:
        """The number of multiply-adds."""
        return math.prod(self.left.shape) * self.right.shape[2]


class Plan(NamedTuple):
    scopes: list[Scope]  # of each node; the last is the result
    entries: list[int]  # in each node
    units: list[tuple[int, ...]]  # the shapes of the tables of ones that follow the given inputs
    steps: list[Step]
    work: int  # multiply-adds, going forward
    phases: list[tuple[int, Phase]]  # each with the number of its first step; none if all are sums

    @property
    def inputs(self) -> int:
        return len(self.scopes) - len(self.steps)

    def pairs(self) -> list[tuple[int, int, int]]:
        """Each step's node and its two operands."""
        return [(node, step.left.node, step.right.node) for node, step in enumerate(self.steps, self.inputs)]

    def smallest_holders(self, variables: Iterable[int]) -> dict[int, int]:
        """The smallest node that holds each variable, and those kept: the cheapest place to read it."""
        holders: dict[int, int] = {}
        kept = set(self.scopes[-1])
        for node in sorted(range(len(self.scopes) - 1), key=self.entries.__getitem__, reverse=True):
            for variable in self.scopes[node] if not kept or kept.issubset(self.scopes[node]) else ():
                holders[variable] = node
        return {variable: holders[variable] for variable in variables if variable in holders}

    def paths_to(self, nodes: Iterable[int]) -> set[int]:
        """These nodes and all that are made from them: where a backward pass must go."""
        found = set(nodes)
        for node, step in enumerate(self.steps if found else (), self.inputs):
            if step.left.node in found or step.right.node in found:
                found.add(node)
        return found


class Builder:
    """Lays out steps one by one. A variable is eliminated as soon as its last two holders meet.

    Those that are `waiting` are not: they are kept for the result, or their phase has not begun.
    """

    def __init__(self, scopes: Iterable[Scope], sizes: Sequence[int], waiting: Iterable[int] = ()) -> None:
        self.sizes, self.waiting, self.maximise = sizes, set(waiting), False
        self.phases: list[tuple[int, Phase]] = []
        self.scopes = list(scopes)
        self.entries: list[int] = []
        self.units: list[tuple[int, ...]] = []
        self.steps: list[Step] = []
        self.work = 0
        self.holders: dict[int, int] = {}
        holders = self.holders
        for scope in self.scopes:
            entries = 1
            for variable in scope:
                holders[variable] = holders.get(variable, 0) + 1
                entries *= sizes[variable]
            self.entries.append(entries)

    def add_unit(self, scope: Scope) -> int:
        """One more input, of ones, over one variable or none. All units precede the first step."""
        self.units.append(tuple([self.sizes[variable] for variable in scope]))
        self.scopes.append(scope)
        self.entries.append(math.prod(self.units[-1]))
        for variable in scope:
            self.holders[variable] = self.holders.get(variable, 0) + 1
        return len(self.scopes) - 1

    def begin(self, phase: Phase) -> None:
        self.phases.append((len(self.steps), phase))
        self.waiting.difference_update(phase.variables)
        self.maximise = phase.maximise

    def merge(self, left: int, right: int) -> int:
        """Add the step that contracts two nodes, and return the node that it makes."""
        sizes, holders, scopes, entries = self.sizes, self.holders, self.scopes, self.entries
        if entries[left] < entries[right]:
            left, right = right, left  # the larger operand keeps the order of its axes
        ours, theirs = scopes[left], scopes[right]
        batch: Scope = ()
        rows: Scope = ()
        summed: Scope = ()
        b = k = 1
        for variable in ours:
            if variable not in theirs:
                rows += (variable,)
            elif holders[variable] > 2 or variable in self.waiting:
                holders[variable] -= 1
                batch += (variable,)
                b *= sizes[variable]
            else:
                summed += (variable,)
                k *= sizes[variable]
        m, n = entries[left] // (b * k), entries[right] // (b * k)
        result, second = batch + rows, batch + summed
        first = result + summed
        if n > 1:
            columns = tuple([variable for variable in theirs if variable not in ours])
            result += columns
            second += columns
        ours_axes = None if first == ours else [*map(ours.index, first)]
        theirs_axes = None if second == theirs else [*map(theirs.index, second)]
        a = _record(Operand, (left, first, ours_axes, (b, m, k)))
        c = _record(Operand, (right, second, theirs_axes, (b, k, n)))
        self.steps.append(_record(Step, (a, c, summed, [*map(sizes.__getitem__, result)], self.maximise)))
        self.work += b * m * k * n
        scopes.append(result)
        entries.append(b * m * n)
        return len(scopes) - 1

    def merge_all(self, nodes: Sequence[int]) -> int:
        """Contract several nodes, the two smallest first. Equal ones pair off in a balanced tree."""
        entries = self.entries
        heap = sorted(zip(map(entries.__getitem__, nodes), nodes, strict=True))
        while len(heap) > 1:
            node = self.merge(heappop(heap)[1], heap[0][1])
            heapreplace(heap, (entries[node], node))
        return heap[0][1]

    def plan(self) -> Plan:
        return Plan(self.scopes, self.entries, self.units, self.steps, self.work, self.phases)


def plan_elimination(
    scopes: Iterable[Scope],
    sizes: Sequence[int],
    order: Sequence[int],
    phases: Sequence[Phase] = (),
    kept: Collection[int] = (),
) -> Plan:
    """Eliminate the variables in `order`, which goes through the `phases` in turn and lacks those `kept`."""
    later = {variable for phase in phases[1:] for variable in phase.variables}
    builder = Builder(scopes, sizes, [*later, *kept])
    for variable, count in list(builder.holders.items()):
        # Eliminating takes two holders, and an earlier phase may merge all that a variable has.
        if (count == 1 and variable not in kept) or variable in later:
            builder.add_unit((variable,))
    while len(builder.scopes) < 2:
        builder.add_unit(())

    end = len(order)
    rank = (dict(zip(order, range(end), strict=True)) | dict.fromkeys(kept, end)).__getitem__
    buckets: list[list[int]] = [[] for _ in range(end + 1)]
    for node, scope in enumerate(builder.scopes):
        buckets[min(map(rank, scope)) if scope else end].append(node)
    starts = {min(map(rank, phase.variables)): phase for phase in phases}
    for position, bucket in enumerate(buckets[:end]):
        if position in starts:
            builder.begin(starts[position])
        if bucket:
            node = builder.merge(*bucket) if len(bucket) == 2 else builder.merge_all(bucket)
            scope = builder.scopes[node]
            buckets[min(map(rank, scope)) if scope else end].append(node)
    builder.merge_all(buckets[end])
    return builder.plan()


def rebuilt(
    plan: Plan, sizes: Sequence[int], pairs: Iterable[tuple[int, int, int]], without: int | None = None
) -> Plan:
    """A plan over the same inputs that contracts these `pairs`, if need be with one variable sliced out."""
    scopes = [tuple([v for v in scope if v != without]) for scope in plan.scopes[: plan.inputs]]
    tables, starts = plan.inputs - len(plan.units), dict(plan.phases)
    builder = Builder(scopes[:tables], sizes, chain(plan.scopes[-1], *(p.variables for p in starts.values())))
    for scope in scopes[tables:]:
        builder.add_unit(scope)
    made = list(range(len(plan.scopes)))
    for number, (node, left, right) in enumerate(pairs):
        if number in starts:
            builder.begin(starts[number])
        made[node] = builder.merge(made[left], made[right])
    return builder.plan()
