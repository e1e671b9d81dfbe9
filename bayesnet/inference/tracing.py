"""Turning a plan into a circuit: finding the live entries, giving them slots, and listing their products."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from bayesnet.inference.arithmetic import SUPPORT
from bayesnet.inference.circuit import Circuit, Dense, Outline, flat_tables, tables_of
from bayesnet.inference.executor import backward, forward, restored
from bayesnet.inference.factors import Factors
from bayesnet.inference.limits import Limits
from bayesnet.inference.routes import ENTRY_SECONDS, STEP_SECONDS, WORK_SECONDS
from bayesnet.model.conditionals import Array

_PRODUCT_SECONDS = 0.9e-9
_MOST_PRODUCTS_IN_A_STEP = 4_000_000


def trace(factors: Factors, outline: Outline, limits: Limits) -> Circuit:
    """The circuit of an outline. Raises TooLargeError if it has more products than were allowed."""
    return _Tracer(factors, outline).circuit(limits)


class _Tracer:
    def __init__(self, factors: Factors, outline: Outline) -> None:
        request, plan, weighted = outline
        self.factors, self.request, self.plan, self.weighted = factors, request, plan, weighted
        self.root, self.tables = len(plan.scopes) - 1, plan.inputs - len(plan.units)
        self.steps = dict(enumerate(plan.steps, plan.inputs))
        self.operands = {operand.node: operand for step in plan.steps for operand in step[:2]}
        self.read = range(self.tables) if request.counts else [weighted[v] for v in request.asked]
        self.visited = plan.paths_to(self.read)

        everything = range(len(plan.scopes))
        _, tape = forward(plan, tables_of(factors, request, SUPPORT), SUPPORT, everything)
        # An entry is live if some possible world passes through it. Masks are laid out as operands.
        self.live = {
            operand.node: np.logical_and(value, gradient)
            for operand, value, gradient in backward(plan, tape, SUPPORT, everything)
        }
        self.live[self.root] = np.ones(1, bool)
        self.values: dict[int, int] = {}  # each node's first slot
        self.gradients: dict[int, int] = {}
        self.whole: set[int] = set(weighted.values())  # the nodes that have a slot for every entry
        self.size = 0

    def circuit(self, limits: Limits) -> Circuit:
        dense, seconds = self._dense_steps(limits)
        self.whole.update(n for node in dense for n in (node, *(o.node for o in self.steps[node][:2])))
        by_dense = {operand.node for node in dense for operand in self.steps[node][:2]} & self.visited
        variables = sorted(self.weighted)
        self._allot(self.values, [self.weighted[variable] for variable in variables])
        first_constant = self.size
        constants = [node for node in range(self.plan.inputs) if node not in self.values]
        self._allot(self.values, constants)
        self._allot(self.gradients, [self.root])  # the last constant: 1
        self._allot(self.values, sorted(dense - {self.root}))
        self._allot(self.gradients, sorted(by_dense))
        first_sum = self.size
        self._allot(self.values, [node for node in self.steps if node not in dense and node != self.root])
        self._allot(self.gradients, sorted(self.visited - by_dense - {self.root}))
        bounds = list(accumulate(map(self._slots, self.read), initial=self.size))
        self.values[self.root] = bounds[-1]

        products, left_to_matmul = self._products(dense, bounds)
        flat = flat_tables(self.factors, self.request)
        return Circuit(
            self.request,
            bounds[-1] + 1,
            {variable: self.values[self.weighted[variable]] for variable in variables},
            first_constant,
            self._sources(constants, len(flat) - 1),
            flat == 0,
            first_sum,
            products,
            left_to_matmul,
            bounds,
            seconds,
        )

    def _dense_steps(self, limits: Limits) -> tuple[set[int], float]:
        """The steps that matmul does faster, and the modelled time of the whole circuit."""
        dense, seconds, products = set(), 0.0, 0.0
        most = self.request.most_products
        for node, step in self.steps.items():
            left, right = step.left.node, step.right.node
            passes = 1 + (left in self.visited) + (right in self.visited)
            count = int(np.vdot(self.live[left].sum(axis=1), self.live[right].sum(axis=2)))
            entries = self.plan.entries[left] + self.plan.entries[right] + self.plan.entries[node]
            by_matmul = STEP_SECONDS + entries * ENTRY_SECONDS / 2 + step.work * WORK_SECONDS
            crowded = count > _MOST_PRODUCTS_IN_A_STEP or 48 * (products + passes * count) > limits.memory
            if most is None and (crowded or by_matmul < count * _PRODUCT_SECONDS):
                dense.add(node)
                seconds += passes * by_matmul
            else:
                products += passes * count
        if most is not None and products > most:
            raise Limits(math.inf, most).refusal(0, products)
        return dense, seconds + products * _PRODUCT_SECONDS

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
        left, right, _, shape = step = self.steps[node]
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
        used = out >= 0
        return out[used], self._places(step.left.node)[a[used]], self._places(step.right.node)[b[used]]

    def _products(self, dense: set[int], bounds: list[int]) -> tuple[Array, list[Dense]]:
        values, gradients = self.values, self.gradients
        joins = {node: self._join(node) for node in self.steps if node not in dense}
        parts: list[Array] = []
        left_to_matmul: list[Dense] = []
        count = 0

        def add(*columns: tuple[int, Array]) -> None:
            nonlocal count
            parts.append(np.empty((len(columns[0][1]), 3), np.uint32))
            for position, (first, places) in enumerate(columns):
                np.add(places, first, out=parts[-1][:, position], casting="unsafe", dtype=np.int64)
            count += len(parts[-1])

        def by_matmul(node: int, out: int, targets: tuple[int | None, int | None] | None) -> None:
            step = self.steps[node]
            firsts = values[step.left.node], values[step.right.node]
            left_to_matmul.append(Dense(count, step, self.operands.get(node), *firsts, out, targets))

        for node, (left, right, _, _) in self.steps.items():
            if node in dense:
                by_matmul(node, values[node], None)
            else:
                out, a, b = joins[node]
                add((values[node], out), (values[left.node], a), (values[right.node], b))
        for node, (left, right, _, _) in reversed(self.steps.items()):
            if node in dense and node in self.visited:
                by_matmul(node, gradients[node], (gradients.get(left.node), gradients.get(right.node)))
            elif node in self.visited:
                out, a, b = joins.pop(node)
                if left.node in self.visited:
                    add((gradients[left.node], a), (gradients[node], out), (values[right.node], b))
                if right.node in self.visited:
                    add((gradients[right.node], b), (gradients[node], out), (values[left.node], a))
        for node, first in zip(self.read, bounds, strict=False):
            places = np.arange(self._slots(node))
            add((first, places), (values[node], places), (gradients[node], places))
        return np.concatenate([np.empty((0, 3), np.uint32), *parts]), left_to_matmul
