"""Cutting an expression into links, so that no table ranges over all its variables.

A part that has fewer results than rows becomes a helper variable, whose states are those results. A long
`and`, `or`, product, `min` or `max` gets a helper for every few terms: the result so far.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bayesnet.errors import TooLargeError
from bayesnet.inference.limits import Limits
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.inference.timing import Timing
from bayesnet.language.expressions.names import OWN
from bayesnet.language.expressions.syntax import ORDERINGS, Node
from bayesnet.language.lowering import aggregates, spreading
from bayesnet.language.lowering.links import Lowering, TooWideError
from bayesnet.language.lowering.mesh import source_of
from bayesnet.language.lowering.spreading import is_continuous
from bayesnet.model.conditionals import MAX_TABLE_ENTRIES

_SMALL = 1300  # rows, as of four dice; a table of no more is left whole
_SMALL_ACROSS_BINS = 40_000  # a helper with bins blurs the result, so it has to save more
_SMALL_IF_SHARED = 20_000
_MOST_SPREAD = 2  # variables spread over their bins in one table; with more, the cells are too coarse
_MOST_SPREAD_IF_SHARED = 4  # separate links would place a variable in its bin independently
_LARGEST_REWRITTEN = 100_000  # nodes
_LINK_ROWS = 16
_ASSOCIATIVE = ("+", "*", "and", "or", "min", "max")


def reduced(lowering: Lowering, trees: Sequence[Node]) -> Sequence[Node]:
    """The trees over the slots of the last table, which become `lowering.inputs`."""
    reducer, parents = _Reducer(lowering), lowering.inputs
    is_large = math.prod(map(lowering.size, parents)) > _SMALL
    trees = [*map(_without_extremes, trees)] if is_large or lowering.has_bins else trees
    whole, spread = lowering.points(parents, trees), reducer.spread(trees)
    if not is_large and reducer.is_small(trees, _SMALL):
        return trees
    can_stay = whole <= MAX_TABLE_ENTRIES // 2 and spread <= _MOST_SPREAD_IF_SHARED
    try:
        merged = [*map(reducer.merged, _with_shared_cuts(lowering, trees))]
        parts = [*map(reducer.reduced, merged)]
        parts = reducer.narrowed(parts) if len(parts) > 1 else parts
        lowering.inputs = [*{slot: None for part in parts for slot in part.slots if slot != OWN}]
        is_smaller = spread > _MOST_SPREAD or lowering.points(lowering.inputs, parts) < whole
        if lowering.links and is_smaller and not (can_stay and _is_tangled(lowering, whole)):
            return parts
    except TooWideError:
        if not can_stay:
            raise
    lowering.undo()
    return trees


def _is_tangled(lowering: Lowering, whole: int) -> bool:
    """Whether links that read the same variables cost more to sum over than a table of `whole` points."""
    if not lowering.has_shared_slots():
        return False
    scopes = [lowering.with_axes(lowering.inputs), *(link.inputs + link.outputs for link in lowering.links)]
    planner = Planner([*map(lowering.size, range(max(lowering.sources) + 1))], Limits(), Timing())
    try:
        return whole <= _SMALL_IF_SHARED or planner.unsliced(scopes, Goal()).work > 10 * whole
    except TooLargeError:
        return True


def _without_extremes(node: Node) -> Node:
    """The tree with `any(X > 3)` for `max(X) > 3`, and so on, which needs no helper for the maximum."""
    if len(node.slots) < 2:
        return node
    parts = [*map(_without_extremes, node.parts)] if node.size < _LARGEST_REWRITTEN else node.parts
    if node.op in (*ORDERINGS, "in") and len(parts) == 2:
        for place, (own, limit) in enumerate([parts, parts[::-1]]):
            if own.op in ("min", "max") and limit.op == "constant":
                signs = ["<=", ">="] if node.op == "in" else [node.op]
                tests = [
                    [Node(sign, [term, limit][:: 1 - 2 * place]) for term in own.parts] for sign in signs
                ]
                joins = [
                    "or" if (">" in sign) ^ bool(place) == (own.op == "max") else "and" for sign in signs
                ]
                found = [*map(Node, joins, tests, strict=True)]
                return Node("and", found) if len(found) > 1 else found[0]
    return Node(node.op, parts, node.value)


def _with_shared_cuts(lowering: Lowering, trees: Sequence[Node]) -> Sequence[Node]:
    """Thresholds that cut one bin must agree on where in it the variable lies, so they get one helper."""
    helpers = {}
    for slot, cuts in spreading.cuts_and_spread(trees)[0].items():
        bins = (domain := lowering.sources[slot].domain) and domain.bins
        if (
            bins
            and slot != OWN
            and len(cuts) > 1
            and (found := spreading.finer(lowering.names[slot], bins, cuts))
        ):
            helpers[slot] = lowering.helper(source_of(found[0]))
            lowering.link([slot], [helpers[slot]], (found[1], None))

    def moved(node: Node) -> Node:
        if node.op == "amount":
            return Node("amount", (), helpers.get(node.value, node.value))
        return (
            node
            if helpers.keys().isdisjoint(node.slots)
            else Node(node.op, map(moved, node.parts), node.value)
        )

    return [*map(moved, trees)]


class _Reducer:
    def __init__(self, lowering: Lowering) -> None:
        self.lowering, self.rows = lowering, lowering.rows
        self.uses: Counter[Node] = Counter()
        self._merged: dict[Any, Node] = {}
        self._reductions: dict[Node, Node] = {}

    def merged(self, node: Node) -> Node:
        """The tree with one node for all its parts that are alike, so that they get one helper."""
        if node not in self._merged:
            parts = tuple(map(self.merged, node.parts))
            key = node.op, type(node.value), node.value, parts
            self._merged[node] = self._merged.setdefault(
                key, Node(node.op, parts, node.value) if parts else node
            )
        self.uses[self._merged[node]] += 1
        return self._merged[node]

    def spread(self, nodes: Sequence[Node]) -> int:
        return len(spreading.cuts_and_spread(nodes)[1]) if self.lowering.has_bins else 0

    def is_small(self, nodes: Sequence[Node], rows: int) -> bool:
        if self.rows(*nodes) > rows:
            return False
        slots = {slot for node in nodes for slot in node.slots}
        return self.spread(nodes) <= _MOST_SPREAD and self.lowering.points(slots, nodes) <= 8 * rows

    def reduced(self, node: Node, threshold: Node | None = None) -> Node:
        """The node over few slots. A `threshold` is a constant that the node is compared with."""
        if not node.parts or node.op == "lookup" or self.is_small([node], _SMALL):
            return node
        if node not in self._reductions:
            self._reductions[node] = self._reduced(node, threshold if self.uses[node] == 1 else None)
        return self._reductions[node]

    def narrowed(self, parts: Sequence[Node]) -> list[Node]:
        """The parts of one operation, as helpers where that makes its table smaller."""
        parts = [part if is_continuous(part) else self.lowering.sealed(part) for part in parts]
        if self.rows(*parts) <= _SMALL_ACROSS_BINS and self.spread(parts) <= _MOST_SPREAD + 1:
            return parts
        return [self.lowering.sealed(part) if len(part.slots) > 1 else part for part in parts]

    def _reduced(self, node: Node, threshold: Node | None) -> Node:
        op, constants = node.op, [part for part in node.parts if part.op == "constant"]
        limit = constants[0] if op in (*ORDERINGS, "in") and len(node.parts) == 2 and constants else None
        parts = [self.reduced(part, limit if part.op == "+" else None) for part in node.parts]
        most = _SMALL_ACROSS_BINS if op in _ASSOCIATIVE and any(map(is_continuous, parts)) else 0
        is_one_table = any(len(part.slots) == len(Node(op, parts).slots) for part in parts[:2] + parts[-1:])
        if is_one_table or self.is_small(parts, most or _SMALL):
            return Node(op, parts)
        if op not in _ASSOCIATIVE:
            return Node(op, self.narrowed(parts))
        if op not in ("and", "or"):  # whose order says which faults are reached
            parts.sort(key=lambda part: OWN in part.slots)
        terms, found = [part for part in parts if OWN not in part.slots], None
        if op == "+":
            found = aggregates.added(self.lowering, terms, threshold if len(terms) == len(parts) else None)
        elif op in ("min", "max") and len(terms) > 1:
            found = aggregates.extreme(self.lowering, op, terms)
        if found:
            return found if len(terms) == len(parts) else Node(op, [found, *parts[len(terms) :]])
        return self._folded(op, parts, most or _LINK_ROWS)

    def _folded(self, op: str, parts: Sequence[Node], most: int) -> Node:
        group, seal = [parts[0]], self.lowering.sealed
        for part in parts[1:]:
            if not self.is_small([*group, part], most):
                part = seal(part) if len(part.slots) > 1 or not is_continuous(part) else part
                if not self.is_small([*group, part], most):
                    group = [seal(Node(op, group) if len(group) > 1 else group[0])]
                    self.lowering.check_size(self.rows(*group, part), 1)
            group.append(part)
        return Node(op, group)
