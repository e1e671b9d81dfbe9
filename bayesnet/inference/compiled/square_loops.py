"""The passes of `sequence_loops.py` for the commonest step: one small square table, in plain floats.

With so few states, loops of unknown length cost several times their work. So the size is given as the length
of a tuple, `states`, and Numba compiles a version for each. The other arguments mean what they do there,
except that `values` starts with the first message, and `picks` has just one row.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bayesnet.model.conditionals import Array

NUMBA_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}

MOST_STATES = 32
NEEDS_WIDE = -2


def _sum_rows(states: Any, out: Any, weights: Any, table: Any) -> None:
    """The weighted sum of a table's rows. Each argument is an array and a start. See `vectors.py`."""
    out[0][out[1] :][: len(states)] = np.multiply(*_operands(len(states), weights, table)).sum(axis=0)


def _best_rows(states: Any, out: Any, weights: Any, table: Any) -> None:
    """The same for logs, with the largest term in place of the sum."""
    out[0][out[1] :][: len(states)] = np.add(*_operands(len(states), weights, table)).max(axis=0)


def _operands(size: int, weights: Any, table: Any) -> tuple[Array, Array]:
    return weights[0][weights[1] :][:size, None], table[0][table[1] :][: size * size].reshape(size, size)


def forward(states: Any, tables: Any, steps: Any, values: Array, totals: Array, plain: float) -> Any:
    """It gives up with NEEDS_WIDE at a step whose entries could fall below `plain`."""
    (entries, _, _, starts, leasts, logs, _), (picks, firsts) = tables, steps
    size, least = np.uint64(len(states)), 0.0
    for t in range(np.uint64(len(firsts))):
        old, new, pick, total = t * size, t * size + size, picks[t], 0.0
        if firsts[t] or least * leasts[pick] < plain:
            least = 1.0
            for k in range(np.uint64(0) if firsts[t] else size):
                least = min(least, values[old + k] or 1.0)
            if least * leasts[pick] < plain:
                return NEEDS_WIDE
        if firsts[t]:
            for n in range(size):
                values[new + n] = entries[starts[pick] + n]
        else:
            _sum_rows(states, (values, new), (values, old), (entries, starts[pick]))
        for n in range(size):
            total += values[new + n]
        if not total:
            return np.int64(t)
        scale = 1 / total
        for n in range(size):
            values[new + n] *= scale
        totals[0, t], totals[1, t], least = total, logs[pick], least * leasts[pick] * scale
    return -1


def read_messages(states: Any, values: Array, out: Array) -> None:
    size = np.uint64(len(states))
    for t in range(np.uint64(out.shape[1] if len(out) else 0)):
        possible = 0
        for n in range(size):
            possible += values[t * size + size + n] > 0
        for n in range(size):
            share = values[t * size + size + n]
            out[n, t] = min(share, 1 - 2.0**-53) if possible > 1 else share > 0


def backward(
    states: Any, tables: Any, steps: Any, values: Array, totals: Array, back: Any, reading: Any
) -> None:
    """It passes back each share divided by its entry of the message, which spares dividing at every step."""
    (entries, turned, _, starts, _, _, _), (picks, firsts), (shares, masses, goes_on) = tables, steps, back
    (out, whole, floor), size, count = reading, np.uint64(len(states)), np.uint64(len(firsts))
    ratios, scaled, scale, zero = np.empty(size), np.empty(size), 1.0, np.uint64(0)
    for n in range(size):
        ratios[n] = shares[n] / (values[count * size + n] or 1.0)
    for done in range(count):
        t = count - np.uint64(1) - done
        old, new, start = t * size, t * size + size, starts[picks[t]]
        for n in range(size):
            ratio = ratios[n] * scale if goes_on else whole
            scaled[n] = max(ratio, floor) if min(ratio, values[new + n]) > 0 else 0.0
        if len(out):
            total, possible = 0.0, 0
            for n in range(size):
                total += values[new + n] * scaled[n]
                possible += scaled[n] > 0
            most, part = 1 - 2.0**-53, 1 / total
            for n in range(size):
                share = max(values[new + n] * scaled[n], floor if scaled[n] else 0.0)
                out[n, t] = min(share * part, most) if possible > 1 else share > 0
        goes_on, scale = not firsts[t], 1 / totals[0, t]
        if goes_on:
            _sum_rows(states, (ratios, zero), (scaled, zero), (turned, start))
        for k in range(zero if not len(masses) else size if goes_on else np.uint64(1)):
            value = (values[old + k] if goes_on else 1.0) * scale
            for n in range(size):
                masses[start + k * size + n] += value * scaled[n]
    for k in range(size if goes_on else zero):
        shares[k] = max(ratios[k] * scale * values[k], floor) if min(ratios[k], values[k]) > 0 else 0.0
    for at in range(len(masses)):
        masses[at] *= entries[at] / whole


def forward_best(states: Any, tables: Any, steps: Any, values: Array) -> None:
    (entries, _, _, starts, _, _, _), (picks, firsts), size = tables, steps, np.uint64(len(states))
    for t in range(np.uint64(len(firsts))):
        old, new, start = t * size, t * size + size, starts[picks[t]]
        if firsts[t]:
            for n in range(size):
                values[new + n] = entries[start + n]
        else:
            _best_rows(states, (values, new), (values, old), (entries, start))
        if t % np.uint64(256) == 255:
            peak = -math.inf
            for n in range(size):
                peak = max(peak, values[new + n])
            for n in range(size if peak > -math.inf else np.uint64(0)):
                values[new + n] -= peak


def backward_best(states: Any, tables: Any, steps: Any, values: Array, last: int, path: Array) -> Any:
    """It fills in the path's entry of each step's message, and not those of the tables."""
    (_, turned, _, starts, _, _, _), (picks, firsts), size = tables, steps, np.uint64(len(states))
    entry, goes_on, count = np.uint64(max(last, 0)), last >= 0, np.uint64(len(firsts))
    for done in range(count):
        t = count - np.uint64(1) - done
        if not goes_on:
            peak = -math.inf
            for n in range(size):
                term = values[t * size + size + n]
                entry, peak = np.uint64(n) if term > peak else entry, max(peak, term)
        path[t], goes_on = entry, not firsts[t]
        if goes_on:
            column, peak = starts[picks[t]] + entry * size, -math.inf
            for k in range(size):
                term = values[t * size + k] + turned[column + k]
                entry, peak = np.uint64(k) if term > peak else entry, max(peak, term)
    return np.int64(entry)
