"""Improving a costly plan by annealing its tree of contractions.

A move swaps a node with its uncle, turning (a·b)·c into (a·c)·b. That changes one table alone, so it is
priced in a microsecond (Kalachev, Panteleev and Yung, "Multi-tensor contraction for XEB verification
of quantum circuits"). A few thousand moves often save more than any number of fresh orders.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from heapq import nlargest

from bayesnet.inference.planning.plan import Plan, rebuilt
from bayesnet.inference.timing import ENTRIES_PER_MOVE

_FEWEST_MOVES, _MOST_MOVES = 2000, 1_000_000
_MOVES_TO_REBUILD = 10  # per step
_MOVES_PER_NODE = 100
_MOST_NODES = 1000  # beyond this the masks grow long, and every move slow
_BITS_PER_DOUBLING = 5
_HOPELESS = 1e14


def refined(plan: Plan, sizes: Sequence[int], work_share: float, uses: float) -> Plan:
    """A plan that costs no more, where an entry counts 1 and a multiply-add `work_share`."""
    cost = sum(plan.entries) + work_share * plan.work
    overhead = _MOVES_TO_REBUILD * len(plan.steps)

    def budget(cost: float) -> float:
        # Many uses justify up to 200,000 moves. A longer search must repay itself in a single run.
        most = min(_MOST_MOVES, 200_000 + cost / ENTRIES_PER_MOVE)
        return min(cost * uses / ENTRIES_PER_MOVE - overhead, most)

    if budget(cost) < _FEWEST_MOVES or cost > _HOPELESS or len(plan.phases) > 1:
        return plan
    tree = _Tree(plan, sizes, work_share, min(int(budget(cost) / _MOVES_PER_NODE), _MOST_NODES))
    best, pairs, spent, moves = 0.0, None, 0, max(_FEWEST_MOVES, int(budget(cost) / 15))
    while spent + moves / 2 < budget(cost + best):
        tree.anneal(moves)
        if tree.change < best:
            best, pairs = tree.change, tree.pairs()
        spent, moves = spent + moves, 2 * moves
    better = rebuilt(plan, sizes, pairs) if pairs else plan
    return better if sum(better.entries) + work_share * better.work < cost else plan


class _Tree:
    """The costliest steps, with each scope as a mask in which a variable's bits count its log size."""

    def __init__(self, plan: Plan, sizes: Sequence[int], work_share: float, most: int) -> None:
        steps = dict(enumerate(plan.steps, plan.inputs))
        self.children = {node: [step.left.node, step.right.node] for node, step in steps.items()}
        heavy = set(nlargest(most, steps, lambda node: plan.entries[node] + work_share * steps[node].work))
        self.parents = {
            child: node for node in sorted(heavy) for child in self.children[node] if child in heavy
        }
        self.masks: dict[int, int] = {}
        bits, width = {}, 0
        for node in sorted(heavy.union(*map(self.children.__getitem__, heavy))):
            for variable in plan.scopes[node]:
                if variable not in bits:
                    count = round(_BITS_PER_DOUBLING * math.log2(sizes[variable]))
                    bits[variable], width = ((1 << count) - 1) << width, width + count
            self.masks[node] = sum(map(bits.__getitem__, plan.scopes[node]))
        self.entries = [2 ** min(count / _BITS_PER_DOUBLING, 900) for count in range(width + 1)]
        self.work = [work_share * entries for entries in self.entries]
        self.root, self.change, self.random = len(plan.scopes) - 1, 0.0, random.Random(0).random

    def anneal(self, moves: int) -> None:
        """Cool from warm to cold. A move is judged by its ratio, so small tables improve beside large."""
        children, parents, masks = self.children, self.parents, self.masks
        entries, work = self.entries, self.work
        sweeps, chance = max(1, moves // (len(parents) + 1)), self.random
        for sweep in range(1, sweeps + 1):
            heat = 1 / (2.5 + 14 * sweep / sweeps)
            for node, parent in parents.items():
                above, below = children[parent], children[node]
                uncle, moved = above[0] == node, chance() < 0.5
                a, b, c, own = masks[below[not moved]], masks[below[moved]], masks[above[uncle]], masks[node]
                made = (a | c) & (b | masks[parent])
                old = entries[own.bit_count()] + work[(a | b).bit_count()] + work[(own | c).bit_count()]
                new = entries[made.bit_count()] + work[(a | c).bit_count()] + work[(made | b).bit_count()]
                if new <= old or new * chance() ** heat < old:
                    above[uncle], below[moved] = below[moved], above[uncle]
                    masks[node] = made
                    self.change += new - old
                    if above[uncle] in parents:
                        parents[above[uncle]] = parent
                    if below[moved] in parents:
                        parents[below[moved]] = node

    def pairs(self) -> list[tuple[int, int, int]]:
        """Each step's node and operands, after the steps that make those."""
        found, waiting = [], [self.root]
        while waiting:
            if (node := waiting.pop()) in self.children:
                left, right = self.children[node]
                found.append((node, left, right))
                waiting += (left, right)
        return found[::-1]
