"""Finding arrows: the graph with the best BIC that a search reaches, or the best tree."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesnet.errors import BayesNetError
from bayesnet.learning.filling import Parents
from bayesnet.learning.scores import LOOPS, Scores
from bayesnet.learning.search_loops import AT, COUNT, FORBIDDEN, MOST_CELLS, PARENTS, REQUIRED
from bayesnet.model.conditionals import Array
from bayesnet.progress import Progress, part_of

MOST_PARENTS = 20  # more would pass the limit on a family's cells
_MOST_EXHAUSTED = 9  # variables


class Limits(NamedTuple):
    required: Parents
    forbidden: Parents
    most: int | None  # parents


class Effort(NamedTuple):
    likely: int  # how many parents a variable considers as it slides
    loss: float  # it stops sliding once it has lost this many times the square root of the cases
    shakes: float  # for each variable


EFFORTS = {"greedy": Effort(16, 4, 0), "thorough": Effort(14, 2, 4)}
_PART = 2_000_000  # cells
_SAMPLE = 1 << 17  # rows
_THROWS, _ROUNDS = 4, 10


def searched(scores: Scores, limits: Limits, method: str, seed: int, progress: Progress) -> Parents:
    count, effort, random = len(limits.required), EFFORTS[method], np.random.default_rng(seed)
    arrows = np.zeros((count, count), np.int8)  # from each row to each column
    for v, (required, forbidden) in enumerate(zip(limits.required, limits.forbidden, strict=True)):
        arrows[required, v], arrows[forbidden, v] = REQUIRED, FORBIDDEN
        if len(required) > MOST_PARENTS or scores.with_each(v, required, [-1])[0] == -math.inf:
            problem = f"The required parents of one variable make a table of over {MOST_CELLS:,} entries"
            raise BayesNetError(
                f"{problem}, which is too large to search around. Require fewer, or give all the arrows."
            )
    most = MOST_PARENTS if limits.most is None else min(limits.most, MOST_PARENTS)
    if method == "thorough" and count <= _MOST_EXHAUSTED:
        return _exhaustive(scores, arrows, most)
    start = limits.required
    if scores.rows > 2 * _SAMPLE:  # a sample finds most arrows, and all the rows then need only a climb
        start = searched(scores.of_sample(_SAMPLE, random), limits, method, seed, part_of(progress, 0, 0.3))
        effort, progress = effort._replace(shakes=0), part_of(progress, 0.3, 1)
    pairs = np.where((arrows.T == FORBIDDEN) | np.eye(count, dtype=bool), -math.inf, scores.gains())
    likely, by_pairs = np.empty((count, min(effort.likely, count)), np.int32), _ranks(pairs)
    rules = arrows, likely, most, 1e-10 * scores.weight
    graph, found, gains = _graph(start, most), np.zeros(count), np.empty((count, count))
    state = scores.data, scores.cache, rules, graph, found
    everyone, floor = np.arange(count, dtype=np.int32), -effort.loss * math.sqrt(scores.weight)

    # Ctrl-C is heard between parts. How many passes will be needed is unknown, so the bar slows as it goes.
    parts, done = min(count, 1 + count * scores.rows // _PART), itertools.count(1)

    def report() -> None:
        progress(1 - 0.5 ** (next(done) / (parts * (2 + effort.shakes))))

    def climb(waiting: Array) -> None:
        """Arrows and places improve in turn, until neither can."""
        while True:
            LOOPS.climb(*state, gains, waiting)
            # A parent is likely if it is good alone, or beside the present ones.
            likely[:] = np.minimum(by_pairs, _ranks(gains)).argsort(kind="stable")[:, : effort.likely]
            if not waiting.any():
                return
            while waiting.any():
                for turns in np.array_split(random.permutation(everyone), parts):
                    LOOPS.settle(*state, waiting, turns, floor)
                    report()

    climb(np.ones(count, bool))
    if shakes := int(effort.shakes * count):
        for draws in np.array_split(random.random((shakes, 1 + 2 * _THROWS)), _ROUNDS):
            report()
            LOOPS.shake(*state, draws, random.permutation(everyone), floor)
            climb(np.zeros(count, bool))
    return [sorted(row[PARENTS : PARENTS + row[COUNT]]) for row in graph.tolist()]


def _ranks(gains: Array) -> Array:
    return np.asarray((-gains).argsort(kind="stable").argsort())


def _graph(parents: Parents, most: int) -> Array:
    """As the loops take it. Their climb puts it in order."""
    count = len(parents)
    graph = np.zeros((count, PARENTS + most + 1), np.int32)
    graph[:, AT] = range(count)
    for v, own in enumerate(parents):
        graph[v, COUNT], graph[v, PARENTS : PARENTS + len(own)] = len(own), own
    return graph


def _spanning(gains: Array, root: int, without: Sequence[int] = ()) -> dict[int, int]:
    """Each variable's parent in the tree of the greatest gain (Prim's), from the root on, which has -1."""
    found, is_free = {root: -1}, np.ones(len(gains), bool)
    is_free[[root, *without]] = False
    best, sources = gains[root].copy(), np.full(len(gains), root)
    while len(free := np.flatnonzero(is_free)):
        v = int(free[best[free].argmax()])
        found[v], is_free[v] = int(sources[v]), False
        sources[gains[v] > best], best = v, np.maximum(best, gains[v])
    return found


def tree(scores: Scores, target: int | None) -> Parents:
    """Chow and Liu's tree (1968). A target is a parent of all the others too (Friedman and others, 1997)."""
    given, count = [] if target is None else [target], len(scores.sizes) - 1
    others = [v for v in range(count) if v != target]
    links = _spanning(scores.gains(given), others[0], given) if others else {}
    return [[*given, *[links[v]] * (links[v] >= 0)] if v in links else [] for v in range(count)]


def _exhaustive(scores: Scores, arrows: Array, most: int) -> Parents:
    """The best of all graphs, by dynamic programming over subsets (Silander and Myllymäki, 2006)."""
    count = len(arrows)
    sets, bits, slack = np.arange(1 << count), 1 << np.arange(count), 1e-10 * scores.weight
    # For each variable and set: its best score with parents from that set, and which those are.
    best, chosen = np.full((count, len(sets)), -math.inf), np.tile(sets, (count, 1))
    for v in range(count):
        required, barred = (int(bits[arrows[:, v] == mark].sum()) for mark in (REQUIRED, FORBIDDEN))
        free = [own for own in range(count) if own != v and not (required | barred) >> own & 1]
        families = [(required, np.flatnonzero(bits & required).tolist(), free)]
        best[v, required] = alone = scores.with_each(v, families[0][1], [-1])[0]
        for members, parents, rest in families:
            # Once the penalty alone is worse than having no more parents, so is any larger family.
            penalty = scores.data[-1] * (scores.sizes[v] - 1) * scores.sizes[parents].prod()
            if rest and len(parents) < most and -penalty > alone:
                best[v, members | bits[rest]] = scores.with_each(v, parents, rest) - slack * (
                    len(parents) + 1
                )
                families += [
                    (members | 1 << own, [*parents, own], rest[n + 1 :]) for n, own in enumerate(rest)
                ]
        for bit in bits:
            is_better = best[v, sets & ~bit] > best[v]
            best[v, is_better], chosen[v, is_better] = (
                best[v, sets & ~bit][is_better],
                chosen[v, sets & ~bit][is_better],
            )
    totals, last = np.zeros(len(sets)), np.zeros(len(sets), int)
    for members in range(1, len(sets)):
        among = np.flatnonzero(bits & members)[::-1]  # in a tie, arrows follow the order of the columns
        options = totals[members ^ bits[among]] + best[among, members ^ bits[among]]
        totals[members], last[members] = (
            options.max(),
            among[(options >= options.max() - slack / 10).argmax()],
        )
    found: Parents = [[] for _ in range(count)]
    left = len(sets) - 1
    while left:
        left ^= 1 << (v := int(last[left]))
        found[v] = np.flatnonzero(bits & chosen[v, left]).tolist()
    return found
