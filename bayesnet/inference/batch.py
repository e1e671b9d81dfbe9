"""Many cases at once: a circuit runs on blocks of them, on every core.

`columns` are variables, and `codes` has a row for each: the state in each case, or -1 for a blank.
Batches too small to repay loading Numba, and networks too dense for a circuit, go case by case.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bayesnet.inference import queries
from bayesnet.inference.arithmetic import logs
from bayesnet.inference.certainty import settle_cases
from bayesnet.inference.circuit import Request
from bayesnet.inference.engine import Engine
from bayesnet.inference.program import Program
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import NO_EVIDENCE, Evidence

_MOST_PRODUCTS = 20_000_000
_SMALL = 30_000  # slots; past this, fewer lanes keep a block in the processor's cache
_TASK_SECONDS = 0.05  # Ctrl-C is heard between tasks
_FEW = 20_000


def case_posteriors(
    engine: Engine, columns: Sequence[int], codes: Array, targets: Sequence[int]
) -> tuple[Array, Array]:
    """The targets' posteriors (a row per state, NaN for impossible cases) and each case's log probability."""
    sizes, asked = engine.model.sizes, tuple(targets)
    program = _program(engine, columns, codes, asked, counts=False)
    if program:
        out = _run(engine, program, columns, codes, None)[0]
    else:
        out = np.empty((codes.shape[1], sum(sizes[v] for v in asked) + 1))
        for rows, evidence in _distinct(columns, codes):
            values, starts, chance = queries.solve(engine, evidence, asked)
            if chance.log > -math.inf:
                out[rows, :-1] = [values[starts[v] + state] for v in asked for state in range(sizes[v])]
            out[rows, -1] = chance.log
    out[out[:, -1] == -math.inf, :-1] = math.nan
    log_probability = out[:, -1].copy()
    settle_cases(log_probability, columns, codes, partial(queries.possible_states, engine, NO_EVIDENCE))
    return np.ascontiguousarray(out[:, :-1].T), log_probability


def expected_counts(
    engine: Engine, columns: Sequence[int], codes: Array, weights: Array
) -> tuple[dict[int, Array], Array]:
    """The expected weight of the cases in each table entry, and each case's log probability."""
    model, factors = engine.model, engine.factors
    tables = [v for v in range(len(model.sizes)) if v not in factors.auxiliaries]
    program = _program(engine, columns, codes, (), counts=True)
    if program:
        out, by_slot = _run(engine, program, columns, codes, np.asarray(weights, float))
        flat = np.zeros(len(program.circuit.zeros))
        flat[program.circuit.sources[: len(by_slot)]] = by_slot
        entries = [sum(math.prod(factors.sizes[v] for v in scope) for scope in own) for own in factors.scopes]
        parts = np.split(flat, np.cumsum(entries))
        return {v: parts[v].reshape(model.variables[v].rows.shape) for v in tables}, out[:, -1]

    counts = {v: np.zeros(model.variables[v].rows.shape) for v in tables}
    log_probability = np.empty(codes.shape[1])
    for rows, evidence in _distinct(columns, codes):
        chance, gradients = queries.differentiate(engine, evidence, None)
        log_probability[rows] = chance.log
        for v in tables if gradients else ():
            entries_here = model.variables[v].rows
            counts[v] += weights[rows].sum() * entries_here * np.where(entries_here > 0, gradients[v], 0)
    return counts, log_probability


def _program(
    engine: Engine, columns: Sequence[int], codes: Array, asked: tuple[int, ...], counts: bool
) -> Program | None:
    model, cases = engine.model, codes.shape[1]
    owners = range(len(model.sizes)) if counts else sorted(model.ancestors([*columns, *asked]))
    if 0 < cases <= _FEW and len(columns) < 12:
        cases = np.unique(codes, axis=1).shape[1] if columns else 1
    request = Request(tuple(owners), frozenset(), tuple(columns), asked, counts, _MOST_PRODUCTS)
    return engine.switch.for_batch(request, cases)


def _distinct(columns: Sequence[int], codes: Array) -> Iterator[tuple[list[int], Evidence]]:
    """Each distinct case as evidence, with the rows that have it."""
    rows: dict[tuple[int, ...], list[int]] = {}
    for row, case in enumerate(codes.T.tolist()):
        rows.setdefault(tuple(case), []).append(row)
    for states, own in rows.items():
        yield (
            own,
            Evidence({v: state for v, state in zip(columns, states, strict=True) if state >= 0}, {}, {}),
        )


def _run(
    engine: Engine, program: Program, columns: Sequence[int], codes: Array, weights: Array | None
) -> tuple[Array, Array]:
    """A row per case of posteriors and log probability; with `weights`, also the counts by slot."""
    results = program.circuit.bounds[-1] - program.circuit.bounds[0]
    out = np.empty((codes.shape[1], 1 + (results if weights is None else 0)))
    counts = np.zeros(0 if weights is None else results)
    variables = np.array(columns, np.int64)

    room = max(1, int(min(engine.limits.memory, 1 << 29) // (8 * program.size)))  # lanes in all threads
    lanes = min(64 if program.size < _SMALL else 32, room // 16 * 8) or 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    at_once = lanes * max(1, min(256, int(_TASK_SECONDS / (program.seconds * lanes))))
    idle: dict[bool, list[Array]] = {False: [], True: []}

    def run(cases: slice | Array, in_logs: bool, own_counts: Array) -> Array:
        own_codes = np.ascontiguousarray(codes[:, cases], np.int32)
        part = np.empty((own_codes.shape[1], out.shape[1]))
        try:
            slots = idle[in_logs].pop()
        except IndexError:
            slots = program.slots(lanes, in_logs)
        own_weights = np.zeros(0) if weights is None else np.array(weights[cases])
        program.run_cases(slots, in_logs, variables, own_codes, part, own_weights, own_counts)
        idle[in_logs].append(slots)
        return part

    def task(start: int) -> Array:
        own_counts = np.zeros_like(counts)
        part = run(slice(start, start + at_once), False, own_counts)
        part[:, -1] = logs(part[:, -1])
        doubtful = np.flatnonzero(np.isnan(part[:, -1]))
        if len(doubtful):
            part[doubtful] = run(start + doubtful, True, own_counts)
        np.minimum(part[:, -1], 0.0, out=part[:, -1])
        out[start : start + at_once] = part
        return own_counts

    pool = ThreadPoolExecutor(max(1, min(cores, room // lanes)))
    try:
        for own_counts in pool.map(task, range(0, len(out), at_once)):
            counts += own_counts  # in order, so that sums repeat across runs
    finally:
        pool.shutdown(cancel_futures=True)
    return out, counts
