"""A plan laid out for a kernel that slices it anew for each case.

A circuit does the same products whatever is observed. Where most variables are, as in a table of cases with
some blanks, nearly all those products are zero. A case plan lists only the products over each case's blank
variables, so a step over ten variables of which three are blank costs as one over three.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import accumulate

import numpy as np

from bayesnet.inference.compiled.circuit import CircuitKey, flat_tables
from bayesnet.inference.compiled.kernels import KERNELS
from bayesnet.inference.compiled.program import NO_COUNTS, Worker
from bayesnet.inference.factors import Factors
from bayesnet.inference.numbers import TINIEST
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.model.conditionals import Array

_BYTES_PER_PRODUCT = 36


class CasePlan:
    """It holds no probabilities. The variables in `always` are observed in every case, and not planned for.

    Raises TooLargeError if no order of elimination is within reach.
    """

    def __init__(
        self, planner: Planner, factors: Factors, key: CircuitKey, always: Collection[int], cases: int
    ) -> None:
        self._timing, self._sizes, sizes = planner.timing, np.array(factors.sizes), factors.sizes
        self._owners = key.variables(factors)
        tables = [scope for scope, _ in factors.of(self._owners)]
        # Each posterior is read off an input of ones.
        scopes = tables + [factors.axes([v]) for v in key.goal.marginals]
        free = [tuple([v for v in scope if v not in always]) for scope in scopes]
        plan = planner.plan(free, Goal(), uses=min(cases / 100, 30), work_share=1)
        scopes += plan.scopes[len(scopes) : plan.inputs]

        # Each axis of each node has a cell for its stride. Cell 0 stands for an axis that a node lacks.
        cells: list[dict[int, int]] = []
        strides, members, entries = [0], [], []
        for node, scope in enumerate(scopes):
            cells.append({})
            entries.append(1)
            for variable in reversed(scope):
                cells[node][variable] = len(strides)
                members.append((node, variable, entries[node]))
                strides.append(entries[node])
                entries[node] *= sizes[variable]
        steps, axes = [], list[tuple[int, ...]]()
        for node, (left, right, summed, _, _) in enumerate(plan.steps, plan.inputs):
            cells.append({v: cell for cell, v in enumerate(plan.scopes[node], len(strides))})
            strides += [0] * len(cells[node])
            own, a, b = cells[node].get, cells[left.node].get, cells[right.node].get
            first = len(axes)
            axes += [(v, sizes[v], own(v, 0), a(v, 0), b(v, 0)) for v in (*cells[node], *summed)]
            steps.append((left.node, right.node, first, len(axes)))

        starts = np.array([*accumulate(entries, initial=0)])
        self._entries, self._table_entries = int(starts[-1]), int(starts[len(tables)])
        read = range(len(tables)) if key.goal.gradients else range(len(tables), len(free))
        taped = sorted(
            (node - plan.inputs for node in plan.paths_to(read) if node >= plan.inputs), reverse=True
        )
        self._steps, self._axes = np.array(steps), np.array(axes, np.int64).reshape(-1, 5)
        self._passes = 1 + len(taped) / len(steps)
        self._layout = (
            starts[:-1],
            np.array(members, np.int64).reshape(-1, 3),
            self._steps,
            self._axes,
            np.array(strides),
            np.array(taped, np.int64),
            starts[len(tables) : len(free) + 1],
        )
        # A case with more products than this is quicker with a plan of its own.
        most = self._timing.unplanned(len(self._owners)) / self._timing.case_product
        self._most_products = int(min(plan.work, most)) + 2 * len(steps)
        self.bytes = sum(array.nbytes for array in self._layout)
        self.case_bytes = 24 * self._entries + _BYTES_PER_PRODUCT * self._most_products

    def seconds(self, columns: Sequence[int], codes: Array) -> float:
        """The modelled time of one case, judged by the blanks in about a hundred of them."""
        blanks = (codes[:, :: 1 + codes.shape[1] // 100] < 0).mean(axis=1)
        states = self._sizes.astype(float)
        states[list(columns)] = 1 + blanks * (states[list(columns)] - 1)
        running = np.cumsum([0, *np.log(states)[self._axes[:, 0]]])
        products = np.exp(running[self._steps[:, 3]] - running[self._steps[:, 2]]).sum()
        return (
            float(len(self._steps) * self._timing.case_step + products * self._timing.case_product)
            * self._passes
        )

    def worker(self, factors: Factors, columns: Array, _room: float) -> Worker:
        """A function for one thread that runs cases with these factors' numbers."""
        memory = np.empty((3, self._entries + self._most_products))
        memory[0, : self._entries], memory[2, : self._entries] = 1, 0
        memory[0, : self._table_entries] = flat_tables(factors, self._owners)[:-1]
        KERNELS.widen(memory[0, : self._entries], memory[0], memory[1].view(np.int64))
        products, states = np.empty((self._most_products, 3), np.uint32), np.full(len(self._sizes), -1)

        def run(codes: Array, out: Array, case_weights: Array | None) -> Array | None:
            counting = NO_COUNTS if case_weights is None else (case_weights, np.zeros(self._table_entries))
            evidence = states, columns, codes
            KERNELS.run_case_plan(memory, products, self._layout, TINIEST, evidence, out, counting)
            return None if case_weights is None else counting[1]

        return run
