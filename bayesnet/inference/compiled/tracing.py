"""Turning a plan into a circuit: finding the live entries, giving them slots, and listing their products."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from bayesnet.inference.compiled.circuit import Circuit, CircuitKey, Dense, flat_tables, plan_circuit
from bayesnet.inference.execution.executor import backward, forward, restored
from bayesnet.inference.factors import Factors
from bayesnet.inference.limits import Limits
from bayesnet.inference.numbers import SUPPORT
from bayesnet.inference.planning.planner import Planner
from bayesnet.model.conditionals import Array

_MOST_PRODUCTS_IN_A_STEP = 4_000_000
_STREAMS = 8
# A table is rescaled once so many variables' weights have gone into it; a large table less often.
_FEWEST_WEIGHTS, _MOST_WEIGHTS = 32, 64


class Tracer:
    """Making one plans the circuit, which shows what `trace` will cost. Both may raise TooLargeError."""

    def __init__(self, planner: Planner, factors: Factors, key: CircuitKey, uses: float) -> None:
        self.planner, self.factors, self.key = planner, factors, key
        self.plan, self.owners, inputs = plan_circuit(planner, factors, key, uses)
        plan, goal = self.plan, key.goal
        self.weighted = {scope[0]: node for scope, node in sorted(inputs.items()) if len(scope) == 1}
        self.root, self.tables = len(plan.scopes) - 1, plan.inputs - len(plan.units)
        self.steps = dict(enumerate(plan.steps, plan.inputs))
        self.operands = {operand.node: operand for step in plan.steps for operand in step[:2]}
        asked = [inputs[goal.kept]] if goal.kept else [self.weighted[v] for v in goal.marginals]
        self.read = range(self.tables) if goal.gradients else asked
        self.taped = plan.paths_to(self.read)
        self.whole = {*inputs.values()}  # the nodes that have a slot for every entry
        self.live: dict[int, Array] = {self.root: np.ones(1, bool)}
        self.values: dict[int, int] = {}  # each node's first slot
        self.gradients: dict[int, int] = {}
        self.size = 0

    def trace(self) -> Circuit:
        self._find_live_entries()
        dense, seconds = self._dense_steps()
        self.whole.update(n for node in dense for n in (node, *(o.node for o in self.steps[node][:2])))
        by_dense = {operand.node for node in dense for operand in self.steps[node][:2]} & self.taped
        self._allot(self.values, self.weighted.values())
        first_constant = self.size
        constants = [node for node in range(self.plan.inputs) if node not in self.values]
        self._allot(self.values, constants)
        self._allot(self.gradients, [self.root])  # the last constant: 1
        self._allot(self.values, sorted(dense - {self.root}))
        self._allot(self.gradients, sorted(by_dense))
        first_sum = self.size
        self._allot(self.values, [node for node in self.steps if node not in dense and node != self.root])
        self._allot(self.gradients, sorted(self.taped - by_dense - {self.root}))
        bounds = list(accumulate(map(self._slots, self.read), initial=self.size))
        self.values[self.root] = bounds[-1]

        weights = np.zeros((len(self.factors.model.sizes), 3), np.int64)
        for variable, node in self.weighted.items():
            weights[variable] = self.values[node], self._slots(node), node
        flat = flat_tables(self.factors, self.owners)
        return Circuit(
            self.key.goal,
            self.owners,
            bounds[-1] + 1,
            weights,
            first_constant,
            self._sources(constants, len(flat) - 1),
            flat == 0,
            first_sum,
            *self._products(dense, bounds),
            np.array(bounds),
            self.operands[self.read[0]].scope if self.key.goal.kept else (),
            seconds,
        )

    def _find_live_entries(self) -> None:
        """An entry is live if some possible world passes through it. Masks are laid out as operands."""
        everything, factors = range(len(self.plan.scopes)), self.factors.of(self.owners)
        possible = [(np.asarray(table[0] > 0, SUPPORT.dtype), 1.0, 0) for _, table in factors]
        _, tape = forward(self.plan, possible, SUPPORT, everything)
        for operand, value, gradient in backward(self.plan, tape, SUPPORT, everything):
            self.live[operand.node] = np.logical_and(value[0], gradient[0])

    def _dense_steps(self) -> tuple[set[int], float]:
        """The steps that matmul does faster, and the modelled time of the whole circuit."""
        dense, seconds, products = set(), 0.0, 0.0
        most, timing, memory = self.key.most_products, self.planner.timing, self.planner.limits.memory
        for node, step in self.steps.items():
            left, right = step.left.node, step.right.node
            passes = 1 + (left in self.taped) + (right in self.taped)
            count = int(np.vdot(self.live[left].sum(axis=1), self.live[right].sum(axis=2)))
            entries = self.plan.entries[left] + self.plan.entries[right] + self.plan.entries[node]
            by_matmul = timing.with_numpy(1, entries / 2, step.work)  # the tables need no new memory
            crowded = count > _MOST_PRODUCTS_IN_A_STEP or 48 * (products + passes * count) > memory
            if most is None and (crowded or by_matmul < count * timing.product):
                dense.add(node)
                seconds += passes * by_matmul
            else:
                products += passes * count
        if most is not None and products > most:
            raise Limits(math.inf, most).refusal(0, products)
        return dense, seconds + products * timing.product

    def _slots(self, node: int) -> int:
        return self.live[node].size if node in self.whole else int(np.count_nonzero(self.live[node]))

    def _allot(self, firsts: dict[int, int], nodes: Iterable[int]) -> None:
        for node in nodes:
            firsts[node] = self.size
            self.size += self._slots(node)

    def _sources(self, constants: list[int], one: int) -> Array:
        starts = list(accumulate(self.plan.entries[: self.tables], initial=0))
        sources = []
        for node in constants:
            shape = [self.factors.sizes[variable] for variable in self.plan.scopes[node]]
            own = np.arange(starts[node], starts[node + 1]) if node < self.tables else np.full(shape, one)
            own = own.reshape(shape).transpose(self.operands[node].axes or range(len(shape))).ravel()
            sources.append(own if node in self.whole else own[self.live[node].ravel()])
        return np.concatenate([*sources, [one]])

    def _places(self, node: int) -> Array:
        """Each entry's slot, counted from the node's first; -1 if it is not live."""
        live = self.live[node].ravel()
        places = (
            np.arange(live.size, dtype=np.int32) if node in self.whole else live.cumsum(dtype=np.int32) - 1
        )
        return np.where(live, places, -1)

    def _join(self, node: int) -> tuple[Array, Array, Array]:
        """The places of the result and of both operands, for each live product of a step."""
        left, right, _, shape, _ = step = self.steps[node]
        (_, rows, summed), columns = left.shape, right.shape[2]
        ours, theirs = np.flatnonzero(self.live[left.node]), np.flatnonzero(self.live[right.node])
        partners = self.live[right.node].sum(axis=2).ravel()
        keys = ours // (rows * summed) * summed + ours % summed
        counts = partners[keys]
        ends = counts.cumsum()
        a = ours.repeat(counts)
        b = theirs[np.arange(ends[-1]) + (partners.cumsum()[keys] - ends).repeat(counts)]
        out = self._places(node)
        if node != self.root:
            out = restored(self.operands[node], out, shape).ravel()
        out = out[a // summed * columns + b % columns]
        used = np.flatnonzero(out >= 0)
        if len(used) >= 2 * _STREAMS and self.key.most_products is None:
            # A product must wait for the one before if both add to one slot, so several parts of the list
            # take turns. Lanes hide that wait, and a page packs its list best in order.
            even = len(used) // _STREAMS * _STREAMS
            used[:even] = used[:even].reshape(_STREAMS, -1).T.ravel()
        return out[used], self._places(step.left.node)[a[used]], self._places(step.right.node)[b[used]]

    def _products(self, dense: set[int], bounds: list[int]) -> tuple[Array, Array, Array, list[Dense]]:
        """The circuit's `products`, `stages`, `steps` and `dense`."""
        values, gradients, taped = self.values, self.gradients, self.taped
        joins = {node: self._join(node) for node in self.steps if node not in dense}
        parts: list[Array] = []
        stages, steps = [(0, 0, 0, 0, True)], []
        left_to_matmul: list[Dense] = []
        count = 0

        def add(*columns: tuple[int, Array]) -> None:
            nonlocal count
            parts.append(np.empty((len(columns[0][1]), 3), np.uint32))
            for position, (first, places) in enumerate(columns):
                np.add(places, first, out=parts[-1][:, position], casting="unsafe", dtype=np.int64)
            count += len(parts[-1])

        def end_stage(forward: bool, first: int = 0, slots: int = 0) -> None:
            stages.append((stages[-1][1], count, first, first + slots, forward))

        def by_matmul(node: int, out: int, targets: tuple[int | None, int | None] | None) -> None:
            step = self.steps[node]
            end_stage(targets is None)
            firsts = values[step.left.node], values[step.right.node]
            left_to_matmul.append(Dense(len(stages), step, self.operands.get(node), *firsts, out, targets))

        def unscaled(node: int, weights: int, forward: bool) -> int:
            """How many weights the node's table holds since it was last rescaled, which may be now."""
            if weights < _FEWEST_WEIGHTS or weights < min(self._slots(node) // 16, _MOST_WEIGHTS):
                return weights
            end_stage(forward, (values if forward else gradients)[node], self._slots(node))
            return 0

        in_value, in_gradient = Counter(self.weighted.values()), Counter[int]()
        for node, (left, right, _, _, _) in self.steps.items():
            start = count
            if node in dense:
                by_matmul(node, values[node], None)
            else:
                out, a, b = joins[node]
                add((values[node], out), (values[left.node], a), (values[right.node], b))
            steps.append((start, count, left.node, right.node))
            if node != self.root:
                in_value[node] = unscaled(node, in_value[left.node] + in_value[right.node], True)
        end_stage(True)
        for node, (left, right, _, _, _) in reversed(self.steps.items()):
            if node in dense and node in taped:
                by_matmul(node, gradients[node], (gradients.get(left.node), gradients.get(right.node)))
            elif node in taped:
                out, a, b = joins.pop(node)
                if left.node in taped:
                    add((gradients[left.node], a), (gradients[node], out), (values[right.node], b))
                if right.node in taped:
                    add((gradients[right.node], b), (gradients[node], out), (values[left.node], a))
            for own, other in (left.node, right.node), (right.node, left.node):
                if own in taped and own in self.steps:
                    in_gradient[own] = unscaled(own, in_gradient[node] + in_value[other], False)
        for node, first in zip(self.read, bounds, strict=False):
            places = np.arange(self._slots(node))
            add((first, places), (values[node], places), (gradients[node], places))
        end_stage(False)
        products = np.concatenate([np.empty((0, 3), np.uint32), *parts])
        return products, np.array(stages), np.array(steps), left_to_matmul
