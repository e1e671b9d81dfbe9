"""Many cases at once, by a circuit or a case plan, on every core.

`columns` are variables, and `codes` has a row for each: the state in each case, or -1 for a blank.
Batches too small to repay loading Numba, and cases too large for the kernels, are answered one by one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from bayesnet.inference import queries
from bayesnet.inference.certainty import settle_cases
from bayesnet.inference.derivatives import differentiate
from bayesnet.inference.engine import Engine
from bayesnet.inference.limits import cores
from bayesnet.inference.planning.planner import Goal
from bayesnet.model.conditionals import Array, logs
from bayesnet.model.evidence import NO_EVIDENCE, Evidence

_TASK_SECONDS = 0.05  # Ctrl-C is heard between tasks
_MOST_BYTES = 1 << 30  # in all threads
_FEW = 20_000  # cases; more are not worth sorting to count the distinct ones


def case_posteriors(
    engine: Engine, columns: Sequence[int], codes: Array, targets: Sequence[int]
) -> tuple[Array, Array]:
    """The targets' posteriors (a row per state, NaN for impossible cases) and each case's log probability."""
    sizes, asked = engine.model.sizes, tuple(targets)
    shares, log_probability, _ = _run(engine, Goal(marginals=asked), columns, codes, None)
    for cases, evidence in _left_over(columns, codes, log_probability):
        values, starts, chance = queries.solve(engine, evidence, asked)
        if chance.log > -math.inf and asked:
            shares[:, cases] = [[values[starts[v] + state]] for v in asked for state in range(sizes[v])]
        log_probability[cases] = chance.log
    shares[:, log_probability == -math.inf] = math.nan
    settle_cases(log_probability, columns, codes, partial(queries.possible_states, engine, NO_EVIDENCE))
    return shares, log_probability


@np.errstate(under="ignore")
def expected_counts(
    engine: Engine, columns: Sequence[int], codes: Array, weights: Array
) -> tuple[dict[int, Array], Array]:
    """The expected weight of the cases in each entry of each table or gate, and each case's log chance."""
    model, factors = engine.model, engine.factors
    _, log_probability, flat = _run(engine, Goal(gradients=True), columns, codes, np.asarray(weights, float))
    sizes = [table[0].size for own in factors.floats for _, table in own]
    masses = iter(np.split(flat if np.ndim(flat) else np.zeros(sum(sizes)), [*accumulate(sizes)]))
    counts = {}
    for v, variable in enumerate(model.variables):
        parts = [next(masses) for _ in factors.floats[v]]
        if variable.conditional.estimated or v not in factors.helpers:
            counts[v] = variable.conditional.uses(model.parents[v], parts)
    for cases, evidence in _left_over(columns, codes, log_probability):
        chance, gradients = differentiate(engine, evidence, range(len(model.sizes)), by_logs=True)
        log_probability[cases] = chance.log
        for v, own in counts.items():
            own += weights[cases].sum() * gradients[v]
    return counts, log_probability


def _left_over(columns: Sequence[int], codes: Array, logs: Array) -> Iterator[tuple[list[int], Evidence]]:
    """Each distinct case that has no answer yet, as evidence, with the positions that have it."""
    left = np.flatnonzero(np.isnan(logs))
    positions: dict[tuple[int, ...], list[int]] = {}
    for position, case in zip(left.tolist(), codes[:, left].T.tolist(), strict=True):
        positions.setdefault(tuple(case), []).append(position)
    for case, own in positions.items():
        yield own, Evidence({v: state for v, state in zip(columns, case, strict=True) if state >= 0}, {}, {})


def _run(
    engine: Engine, goal: Goal, columns: Sequence[int], codes: Array, weights: Array | None
) -> tuple[Array, Array, Any]:
    """The posteriors, the log probabilities (NaN for cases left over) and, with `weights`, flat counts."""
    cases = distinct = codes.shape[1]
    if 1 < cases <= _FEW and len(columns) < 12:
        distinct = np.unique(codes, axis=1).shape[1] if columns else 1
    shares = np.empty((sum([engine.model.sizes[v] for v in goal.marginals]), cases))
    log_probability = np.full(cases, math.nan)
    found = engine.programs.prepare_batch(goal, columns, codes, distinct) if cases else None
    if not found:
        return shares, log_probability, 0

    make_worker, seconds, least_bytes, block = found
    room = min(engine.limits.memory, _MOST_BYTES)
    threads = max(1, min(cores(), int(room // (8 * least_bytes))))
    # Tasks have fixed bounds and their counts are added in order, so that sums repeat across runs.
    at_once = block * max(1, min(1 << 14, int(_TASK_SECONDS / seconds), cases // 8) // block)
    idle: list[Any] = []

    def task(start: int) -> Any:
        own = slice(start, start + at_once)
        own_codes = np.ascontiguousarray(codes[:, own], np.int32)
        out = np.empty((len(shares) + 2, own_codes.shape[1]))
        try:
            worker = idle.pop()
        except IndexError:
            worker = make_worker(room / threads)
        counts = worker(own_codes, out, None if weights is None else np.array(weights[own]))
        idle.append(worker)
        shares[:, own] = out[:-2]
        log_probability[own] = np.minimum(logs(out[-2]) + out[-1] * math.log(2), 0.0)
        return 0 if counts is None else counts

    if cases * seconds < _TASK_SECONDS / 50:  # starting threads would take longer
        return shares, log_probability, sum(map(task, range(0, cases, at_once)))
    pool = ThreadPoolExecutor(threads)
    try:
        return shares, log_probability, sum(pool.map(task, range(0, cases, at_once)))
    finally:
        pool.shutdown(cancel_futures=True)
