"""Variable elimination as a list of pairwise contractions, worked out from scopes alone.

The inputs are the first nodes, and each step makes the next node from two earlier ones. A step lays
its operands out as (batch, rows, summed) and (batch, summed, columns), so that it is one matmul.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from heapq import heappop, heapreplace
from typing import NamedTuple

from bayesnet.inference.factors import Scope

# Makes a named tuple in half the time of its constructor, which shows in a first query.
_record = tuple.__new__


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
    last: Collection[int]  # the variables that outlive the first `sums` steps
    sums: int  # in a search for the best assignment, the steps after these maximise

    @property
    def inputs(self) -> int:
        return len(self.scopes) - len(self.steps)

    def pairs(self) -> list[tuple[int, int, int]]:
        """Each step's node and its two operands."""
        return [(node, step.left.node, step.right.node) for node, step in enumerate(self.steps, self.inputs)]

    def smallest_holders(self, variables: Iterable[int]) -> dict[int, int]:
        """The smallest node that holds each variable: the cheapest place to read or weight it."""
        holders: dict[int, int] = {}
        for node in sorted(range(len(self.scopes)), key=self.entries.__getitem__, reverse=True):
            for variable in self.scopes[node]:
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
    """Lays out steps one by one. A variable is summed out as soon as its last two holders meet."""

    def __init__(self, scopes: Iterable[Scope], sizes: Sequence[int], kept: Collection[int] = ()) -> None:
        self.sizes, self.kept = sizes, kept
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
            elif holders[variable] > 2 or variable in self.kept:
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
        self.steps.append(_record(Step, (a, c, summed, [*map(sizes.__getitem__, result)])))
        self.work += b * m * k * n
        scopes.append(result)
        entries.append(b * m * n)
        return len(scopes) - 1

    def merge_all(self, nodes: Sequence[int]) -> int:
        """Contract several nodes, the two smallest first. Equal ones pair off in a balanced tree."""
        if len(nodes) == 2:
            return self.merge(nodes[0], nodes[1])
        entries = self.entries
        heap = sorted(zip(map(entries.__getitem__, nodes), nodes, strict=True))
        while len(heap) > 1:
            node = self.merge(heappop(heap)[1], heap[0][1])
            heapreplace(heap, (entries[node], node))
        return heap[0][1]

    def plan(self, last: Collection[int] = (), sums: int = 0) -> Plan:
        return Plan(self.scopes, self.entries, self.units, self.steps, self.work, last, sums)


def plan_elimination(
    scopes: Iterable[Scope],
    sizes: Sequence[int],
    order: Sequence[int],
    last: Collection[int] = (),
    keep_last: bool = False,
) -> Plan:
    """Eliminate in `order`, which ends with `last`. Those outlive every other variable, or stay for good."""
    builder = Builder(scopes, sizes, last)
    for variable, count in list(builder.holders.items()):
        # Summing takes two holders, and the first phase may merge all that a variable in `last` has.
        if not keep_last if variable in last else count == 1:
            builder.add_unit((variable,))
    while len(builder.scopes) < 2:
        builder.add_unit(())

    end = len(order) - len(last) if keep_last else len(order)
    rank = (dict(zip(order, range(end), strict=False)) | dict.fromkeys(order[end:], end)).__getitem__
    buckets: list[list[int]] = [[] for _ in range(end + 1)]
    for node, scope in enumerate(builder.scopes):
        buckets[min(map(rank, scope)) if scope else end].append(node)
    sums, second_phase = 0, len(order) - len(last)
    for position, bucket in enumerate(buckets[:end]):
        if position == second_phase:
            builder.kept, sums = (), len(builder.steps)
        if bucket:
            node = builder.merge_all(bucket)
            scope = builder.scopes[node]
            buckets[min(map(rank, scope)) if scope else end].append(node)
    builder.merge_all(buckets[end])
    return builder.plan(last, len(builder.steps) if keep_last else sums)


def rebuilt(
    plan: Plan, sizes: Sequence[int], pairs: Iterable[tuple[int, int, int]], without: int | None = None
) -> Plan:
    """A plan over the same inputs that contracts these `pairs`, if need be with one variable sliced out."""
    scopes = [tuple([v for v in scope if v != without]) for scope in plan.scopes[: plan.inputs]]
    tables = plan.inputs - len(plan.units)
    builder = Builder(scopes[:tables], sizes, plan.last)
    for scope in scopes[tables:]:
        builder.add_unit(scope)
    made = list(range(len(plan.scopes)))
    for number, (node, left, right) in enumerate(pairs):
        if number == plan.sums:
            builder.kept = ()
        made[node] = builder.merge(made[left], made[right])
    return builder.plan(plan.last, plan.sums)
