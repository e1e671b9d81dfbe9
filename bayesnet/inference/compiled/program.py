"""A circuit with one model's numbers in it, ready to answer a question or a batch of cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesnet.inference.compiled.circuit import Circuit, Dense
from bayesnet.inference.compiled.kernels import KERNELS
from bayesnet.inference.execution.executor import restored
from bayesnet.inference.numbers import FLOATS, SAFE, TINIEST, TRUSTED, Chance, floored_matmul
from bayesnet.inference.timing import Timing
from bayesnet.model.conditionals import Array, logs

Weights = Mapping[int, Sequence[Fraction]]
Loaded = tuple[Array, Array, Array]  # a weight for each state, the observed variables, and their codes

_THRESHOLDS = SAFE, TRUSTED, TINIEST
NO_COUNTS = np.empty(0), np.empty(0)
_SMALL = 30_000  # slots; past this, fewer lanes keep a block in the processor's cache


class Program:
    """Each method takes memory of its own from an idle list, so that threads can share a program."""

    def __init__(self, circuit: Circuit, constants: Array, timing: Timing) -> None:
        self.circuit, self.constants, self.seconds = circuit, constants, circuit.seconds
        self.case_seconds, self.case_bytes = len(circuit.products) * timing.lane_product, 24 * circuit.size
        self._ones = np.ones(circuit.first_constant)
        self._loops = circuit.first_sum, circuit.weights, circuit.products, circuit.stages, circuit.bounds
        self._forward_stages = circuit.stages[circuit.stages[:, -1] > 0]
        asked, starts = (*circuit.goal.kept, *circuit.goal.marginals), circuit.bounds - circuit.bounds[0]
        self.starts = dict(zip(asked, starts.tolist(), strict=False))  # of each posterior among the results
        self._results = int(circuit.bounds[-1] - circuit.bounds[0])
        self._idle: list[tuple[Array, list[Callable[[], None]]]] = []
        self._idle_logs: list[Array] = []

    def evidence(self, fixed: Mapping[int, int], weights: Weights) -> Loaded | None:
        """One case as the kernels take it. None if some weight is too small for them."""
        codes = np.fromiter(fixed.values(), np.int32, len(fixed))[:, None]
        return self._weighted(np.fromiter(fixed, np.int64, len(fixed)), codes, weights)

    def cases(
        self, columns: Sequence[int], cases: Sequence[Sequence[int]], weights: Weights
    ) -> Loaded | None:
        """The same for several cases, each a state for every one of `columns`."""
        return self._weighted(np.array(columns, np.int64), np.array(cases, np.int32).T.copy(), weights)

    def _weighted(self, columns: Array, codes: Array, weights: Weights) -> Loaded | None:
        flat = self._ones.copy() if weights else self._ones
        for variable, own in weights.items():
            (array, least, _), _ = FLOATS.weights(own)
            if not least:
                return None
            first = self.circuit.weights[variable, 0]
            flat[first : first + len(own)] = array
        return flat, columns, codes

    def run(self, evidence: Loaded | None, only: range | None = None) -> Array | None:
        """A column for each of a few cases: its results, then the mantissa and exponent of its total.

        `only` keeps just these tables of results. If it is empty, there is no backward pass.
        None if the cases need wide numbers, which the steps left to matmul cannot take.
        """
        if evidence is None:
            return None
        try:
            memory, dense = workspace = self._idle.pop()
        except IndexError:
            memory = self._memory(1, self.constants)
            leasts: dict[int, tuple[float, float]] = {}
            dense = [_dense_stage(own, memory[0].ravel(), leasts) for own in self.circuit.dense]
            workspace = memory, dense
        circuit, results = self._loops, self._results
        if only is not None:
            stages = self.circuit.stages if only else self._forward_stages
            bounds = self.circuit.bounds[only.start : only.stop + 1]
            circuit, results = (*circuit[:3], stages, bounds), bounds[-1] - bounds[0]
        out: Array | None = np.empty((results + 2, evidence[2].shape[1]))
        if not dense:
            KERNELS.run_circuit(memory, circuit, _THRESHOLDS, evidence, out, NO_COUNTS)
        elif not self._run_with_matmul(memory[0], dense, circuit, evidence, out):
            out = None
        self._idle.append(workspace)
        return out

    def _run_with_matmul(
        self, slots: Array, dense: list[Callable[[], None]], circuit: Any, evidence: Any, out: Any
    ) -> bool:
        first_sum, spans, products, stages, bounds = circuit
        for case in range(out.shape[1]):
            KERNELS.load(slots, first_sum, spans, evidence, case)
            done, scales = 0, np.zeros(1, np.int64)
            run_stages = partial(KERNELS.run_stages, slots, products)
            for own, by_matmul in zip(self.circuit.dense, dense, strict=True):
                if own.after <= len(stages):
                    if not run_stages(stages[done : own.after], scales, _THRESHOLDS):
                        return False
                    by_matmul()
                    done = own.after
            if not run_stages(stages[done:], scales, _THRESHOLDS) or not KERNELS.is_trusted(
                slots, bounds, _THRESHOLDS
            ):
                return False
            KERNELS.finish(slots, bounds, scales, out[:, case:])
        return True

    def best(self, evidence: Loaded) -> tuple[list[int], Chance]:
        """Each variable's state in the best assignment, and its probability. No sums may come first."""
        try:
            slots = self._idle_logs.pop()
        except IndexError:
            slots = self._memory(1, logs(self.constants))[0]
        states = np.empty(len(self.circuit.weights), np.int64)
        log = min(KERNELS.best_states(slots, self._maximising, evidence, states), 0.0)
        self._idle_logs.append(slots)
        return states.tolist(), Chance(math.exp(log), log)

    @cached_property
    def _maximising(self) -> tuple[Any, ...]:
        """The circuit for `best_states`. A dense step lists the slots of its result in place of products."""
        circuit, places, count = self.circuit, [np.empty(0, np.uint32)], 0
        steps = np.pad(circuit.steps, [(0, 0), (0, 5)])
        rows = {left: row for row, left in enumerate(steps[:, 2].tolist())}
        for _, (left, right, _, shape, _), result, a, b, out, gradients in circuit.dense:
            if not gradients:
                slots = np.arange(out, out + math.prod(shape), dtype=np.uint32)
                places.append((restored(result, slots, shape) if result else slots).ravel())
                own = count, count + len(slots), left.node, right.node
                count += len(slots)
                steps[rows[left.node]] = *own, a, b, *left.shape[1:], right.shape[2]
        return circuit.first_sum, circuit.weights, circuit.products, steps, np.concatenate(places)

    def worker(self, columns: Array, room: float) -> Worker:
        """A function for one thread that runs many cases at once, in `room` bytes. There is no matmul."""
        lanes = min(64 if self.circuit.size < _SMALL else 32, int(room // self.case_bytes) // 8 * 8) or 1
        memory, sources = self._memory(lanes, self.constants), self.circuit.sources

        def run(codes: Array, out: Array, case_weights: Array | None) -> Array | None:
            counting = NO_COUNTS if case_weights is None else (case_weights, np.zeros(self._results))
            KERNELS.run_circuit(memory, self._loops, _THRESHOLDS, (self._ones, columns, codes), out, counting)
            if case_weights is None:
                return None
            return np.bincount(sources[: self._results], counting[1], len(self.circuit.zeros))

        return run

    def _memory(self, lanes: int, constants: Array) -> Array:
        """Slots with the constants in place, and room for mantissas and exponents, touched only if needed."""
        count, first = 3 * self.circuit.size * lanes, self.circuit.first_constant
        flat = np.zeros(count + 8)
        start = -flat.ctypes.data % 64 // 8  # vectors that straddle cache lines are a fifth slower
        memory = flat[start : start + count].reshape(3, -1, lanes)
        memory[0, first : first + len(constants)] = constants[:, None]
        return memory


# Takes the codes of some cases and fills `out` as `Program.run` does. With case weights it fills only the
# totals, and gives the expected counts, laid out as `flat_tables` is.
Worker = Callable[[Array, Array, Array | None], Array | None]


def _dense_stage(dense: Dense, flat: Array, leasts: dict[int, tuple[float, float]]) -> Callable[[], None]:
    """A function that does the step by matmul. `leasts` keeps the operands' bounds for the way back."""

    def view(first: int, shape: Sequence[int]) -> Array:
        return flat[first : first + math.prod(shape)].reshape(shape)

    (left, right, _, shape, _), least = dense.step, KERNELS.least_positive
    a, b, slots = view(dense.left, left.shape), view(dense.right, right.shape), view(dense.out, shape)
    out = restored(dense.result, slots, shape) if dense.result else slots
    to_left, to_right = dense.gradients or (None, None)
    left_gradient = None if to_left is None else view(to_left, left.shape)
    right_gradient = None if to_right is None else view(to_right, right.shape)

    def forward() -> None:
        leasts[left.node] = own = least(a.ravel()), least(b.ravel())
        out[...] = floored_matmul(a, b, own[0] * own[1]).reshape(shape)

    def backward() -> None:
        above, own = out.reshape(*left.shape[:2], right.shape[2]), least(slots.ravel())
        a_least, b_least = leasts[left.node]
        if left_gradient is not None:
            left_gradient[...] = floored_matmul(above, b.mT, own * b_least)
        if right_gradient is not None:
            right_gradient[...] = floored_matmul(a.mT, above, own * a_least)

    return backward if dense.gradients else forward
