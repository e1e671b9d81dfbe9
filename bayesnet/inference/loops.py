"""The loops that run circuits, as plain Python. `kernels.py` compiles every function here with Numba.

Numba renews its cached machine code only when this file changes. So all that the loops use, constants and
compiler options too, is defined here and never imported from the rest of the package.

Slots are rows of a two-dimensional array, with a column, or lane, for each case computed at once.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bayesnet.model.conditionals import Array

NUMBA_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}

# No intermediate exceeds 1, so what underflow takes from a sum this large cannot show in its digits.
TRUSTED = 1e-280
# No product of positive numbers is let fall to zero, so a zero is always to be believed.
_FLOOR = 1e-300


def normalise(values: Any, start: int, end: int, in_logs: bool) -> None:
    """Turn a stretch of weights into probabilities that are 0 or 1 only where that is certain."""
    if in_logs:
        peak = -math.inf
        for at in range(start, end):
            peak = max(peak, values[at])
        for at in range(start, end):
            values[at] = max(math.exp(values[at] - peak), 1e-316) if values[at] > -math.inf else 0.0
    total, possible = 0.0, 0
    for at in range(start, end):
        total += values[at]
        possible += values[at] > 0
    for at in range(start, end):
        share = values[at] / total
        values[at] = 1 - 2.0**-53 if share == 1 and possible > 1 else share


def load(
    slots: Array, layout: Array, spans: Array, columns: Array, codes: Array, row: int, in_logs: bool
) -> None:
    """Clear the sums, and weight the states that the rows of `codes` from `row` on allow."""
    zero, one = (-math.inf, 0.0) if in_logs else (0.0, 1.0)
    lanes, flat = slots.shape[1], slots.reshape(-1)
    for at in range(np.uint64(layout[0] * lanes)):
        flat[at] = one
    for at in range(np.uint64(layout[1] * lanes), np.uint64(len(flat))):
        flat[at] = zero
    for column, variable in enumerate(columns):
        own = codes[column, row : row + lanes]
        for state in range(spans[variable, 1]):
            weights = slots[spans[variable, 0] + state]
            for lane in range(len(own)):
                weights[lane] = one if own[lane] < 0 or own[lane] == state else zero


def _times(a: float, b: float) -> float:
    return max(a * b, min(a, b, _FLOOR))


def multiply(slots: Array, products: Array, in_logs: bool) -> None:
    """For each row (out, a, b) in turn, add slot a times slot b to slot out."""
    lanes, flat = np.uint64(slots.shape[1]), slots.reshape(-1)
    if in_logs:
        for k in range(len(products)):
            out, a, b = products[k, 0] * lanes, products[k, 1] * lanes, products[k, 2] * lanes
            for lane in range(lanes):
                term, so_far = flat[a + lane] + flat[b + lane], flat[out + lane]
                if term > -math.inf:
                    flat[out + lane] = np.logaddexp(so_far, term) if so_far > -math.inf else term
    elif lanes == 1:
        for k in range(len(products)):
            flat[products[k, 0]] += _times(flat[products[k, 1]], flat[products[k, 2]])
    else:
        for k in range(len(products)):
            out, a, b = products[k, 0] * lanes, products[k, 1] * lanes, products[k, 2] * lanes
            for lane in range(lanes):
                flat[out + lane] += _times(flat[a + lane], flat[b + lane])


def finish(slots: Array, bounds: Array, out: Array, row: int, in_logs: bool) -> None:
    """Put each lane's posteriors in a row of `out`, then its total: NaN if only logs can tell."""
    first, count = bounds[0], bounds[-1] - bounds[0]
    for lane in range(min(slots.shape[1], len(out) - row)):
        values, total = out[row + lane], slots[-1, lane]
        doubtful = 0 < total <= TRUSTED
        for at in range(count):
            values[at] = slots[first + at, lane]
            doubtful |= (values[at] > 0) & (values[at] <= TRUSTED)
        for variable in range(len(bounds) - 1):
            normalise(values, bounds[variable] - first, bounds[variable + 1] - first, in_logs)
        values[count] = math.nan if doubtful and not in_logs else total


def _count(results: Array, totals: Array, case_weights: Array, in_logs: bool, counts: Array) -> None:
    """Add each lane's results, as shares of its total. Impossible and doubtful cases add nothing."""
    scales = np.zeros(min(results.shape[1], len(totals)))
    for lane in range(len(scales)):
        if totals[lane] > (-math.inf if in_logs else 0):
            scales[lane] = case_weights[lane] if in_logs else case_weights[lane] / totals[lane]
    for at in range(len(counts)):
        added = 0.0
        for lane in range(len(scales)):
            if not in_logs:
                added += scales[lane] * results[at, lane]
            elif scales[lane]:
                added += scales[lane] * math.exp(results[at, lane] - totals[lane])
        counts[at] += added


def run_cases(
    slots: Array,
    layout: Array,
    spans: Array,
    columns: Array,
    codes: Array,
    products: Array,
    bounds: Array,
    out: Array,
    in_logs: bool,
    case_weights: Array,
    counts: Array,
) -> None:
    """Run every case, a block of lanes at a time. Add each one's results to `counts`, if there are any."""
    for row in range(0, len(out), slots.shape[1]):
        load(slots, layout, spans, columns, codes, row, in_logs)
        multiply(slots, products, in_logs)
        finish(slots, bounds, out, row, in_logs)
        if len(counts):
            _count(slots[-1 - len(counts) : -1], out[row:, -1], case_weights[row:], in_logs, counts)
