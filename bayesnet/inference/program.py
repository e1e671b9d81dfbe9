"""A circuit with one model's numbers in it, ready to answer a question or a batch of cases."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesnet.inference.arithmetic import FLOATS, LOGS, Arithmetic, logs, underflows
from bayesnet.inference.circuit import Circuit, Dense, Request, flat_tables, plan_circuit
from bayesnet.inference.executor import restored
from bayesnet.inference.factors import Factors, Setting
from bayesnet.inference.tracing import trace
from bayesnet.model.conditionals import Array

if TYPE_CHECKING:
    from bayesnet.inference.engine import Engine

_NOTHING = np.empty(0)


class _Workspace(NamedTuple):
    """The memory of one run. Each thread takes its own."""

    slots: Array
    stages: list[Callable[[], None]]
    out: Array


class Program:
    def __init__(self, circuit: Circuit, constants: Array, sizes: Sequence[int]) -> None:
        self.circuit, self.constants = circuit, constants
        self.size, self.products, self.seconds = circuit.size, circuit.products, circuit.seconds
        self._sizes = sizes
        self._idle: dict[Arithmetic, list[_Workspace]] = {FLOATS: [], LOGS: []}

    @cached_property
    def _setup(self) -> tuple[Any, Array, Array, Array, Mapping[int, int]]:
        from bayesnet.inference import kernels

        circuit, sizes = self.circuit, self._sizes
        asked, firsts = circuit.request.asked, circuit.weights
        spans = np.zeros((len(sizes), 2), np.int64)
        spans[list(firsts)] = np.array([(first, sizes[v]) for v, first in firsts.items()]).reshape(-1, 2)
        bounds = np.array(circuit.bounds[: len(asked) + 1])
        starts = dict(zip(asked, (bounds - bounds[0]).tolist(), strict=False))
        return kernels, np.array([circuit.first_constant, circuit.first_sum]), spans, bounds, starts

    def answer(self, setting: Setting) -> tuple[list[float], Mapping[int, int], float, float]:
        """The posteriors end to end, where each variable's start, and P(evidence) with its log."""
        starts = self._setup[-1]
        if self.circuit.dense or setting.weights:  # NumPy's products, unlike the kernel's, can underflow to 0
            with underflows() as found:
                values = self._run(setting, FLOATS)
            doubtful = bool(found) and not all(values)
        else:
            values, doubtful = self._run(setting, FLOATS), False
        total = values.pop()
        if total >= 0 and not doubtful:
            total = min(total, 1.0)
            return values, starts, total, math.log(total) if total else -math.inf
        with underflows():
            values = self._run(setting, LOGS)
        log = min(values.pop(), 0.0)
        return values, starts, math.exp(log), log

    def _run(self, setting: Setting, arithmetic: Arithmetic) -> list[float]:
        kernels, layout, spans, bounds, _ = self._setup
        idle, in_logs, fixed = self._idle[arithmetic], arithmetic is LOGS, setting.fixed
        try:
            workspace = idle.pop()
        except IndexError:
            workspace = self._workspace(arithmetic)
        slots, stages, out = workspace
        columns = np.fromiter(fixed, np.int64, len(fixed))
        codes = np.fromiter(fixed.values(), np.int32, len(fixed))[:, None]
        kernels.load(slots, layout, spans, columns, codes, 0, in_logs)
        for variable, own in setting.weights.items():
            first = self.circuit.weights[variable]
            target = slots[first : first + len(own), 0]
            arithmetic.times(target, arithmetic.weights(own)[0], out=target)
        for stage in stages:
            stage()
        kernels.finish(slots, bounds, out, 0, in_logs)
        values: list[float] = out[0].tolist()
        idle.append(workspace)
        return values

    def slots(self, lanes: int, in_logs: bool) -> Array:
        """Fresh slots with the constants in place."""
        memory, first = np.zeros(self.size * lanes + 8), self.circuit.first_constant
        start = -memory.ctypes.data % 64 // 8  # vectors that straddle cache lines are a fifth slower
        slots = memory[start : start + self.size * lanes].reshape(self.size, lanes)
        slots[first : first + len(self.constants)] = (logs(self.constants) if in_logs else self.constants)[
            :, None
        ]
        return slots

    def run_cases(
        self,
        slots: Array,
        in_logs: bool,
        columns: Array,
        codes: Array,
        out: Array,
        case_weights: Array = _NOTHING,
        counts: Array = _NOTHING,
    ) -> None:
        """Fill a row of `out` with each case's posteriors and total. The circuit has no dense steps."""
        kernels, layout, spans, bounds, _ = self._setup
        kernels.run_cases(
            slots,
            layout,
            spans,
            columns,
            codes,
            self.products,
            bounds,
            out,
            in_logs,
            case_weights,
            counts,
        )

    def _workspace(self, arithmetic: Arithmetic) -> _Workspace:
        kernels, _, _, bounds, _ = self._setup
        slots, done = self.slots(1, arithmetic is LOGS), 0
        stages: list[Callable[[], None]] = []
        for dense in [*self.circuit.dense, None]:
            stop = dense.after if dense else len(self.products)
            if stop > done:
                stages.append(partial(kernels.multiply, slots, self.products[done:stop], arithmetic is LOGS))
            if dense:
                stages.append(_dense_stage(dense, slots.ravel(), arithmetic))
            done = stop
        return _Workspace(slots, stages, np.empty((1, bounds[-1] - bounds[0] + 1)))


def _dense_stage(dense: Dense, flat: Array, arithmetic: Arithmetic) -> Callable[[], None]:
    def view(first: int, shape: Sequence[int]) -> Array:
        return flat[first : first + math.prod(shape)].reshape(shape)

    left, right, _, shape = dense.step
    a, b, out = view(dense.left, left.shape), view(dense.right, right.shape), view(dense.out, shape)
    if dense.result:
        out = restored(dense.result, out, shape)
    stacked, contract = (*left.shape[:2], right.shape[2]), arithmetic.contract
    to_left, to_right = dense.gradients or (None, None)
    left_gradient = None if to_left is None else view(to_left, left.shape)
    right_gradient = None if to_right is None else view(to_right, right.shape)

    def forward() -> None:
        out[...] = contract(a, b).reshape(shape)

    def backward() -> None:
        above = out.reshape(stacked)
        if left_gradient is not None:
            left_gradient[...] = contract(above, b.mT)
        if right_gradient is not None:
            right_gradient[...] = contract(a.mT, above)

    return backward if dense.gradients else forward


def bind(circuit: Circuit, factors: Factors) -> Program | None:
    """The circuit with these tables; None if they use an entry that it dropped as zero."""
    flat = flat_tables(factors, circuit.request)
    return None if flat[circuit.zeros].any() else Program(circuit, flat[circuit.sources], factors.model.sizes)


def whole_program(engine: Engine, do: Collection[int], most_products: int) -> Program:
    """Products alone that give every marginal under any evidence. Raises TooLargeError past the limit."""
    everything = tuple(range(len(engine.model.sizes)))
    request = Request(everything, frozenset(do), everything, everything, most_products=most_products)
    circuit = trace(
        engine.factors, plan_circuit(engine.factors, request, engine.limits, uses=300), engine.limits
    )
    return Program(circuit, flat_tables(engine.factors, request)[circuit.sources], engine.model.sizes)
