"""The Numba loops that run circuits. Importing this module is what costs most of a second.

Slots are rows of a two-dimensional array, with a column, or lane, for each case computed at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from bayesnet.inference import arithmetic
from bayesnet.inference.arithmetic import TRUSTED
from bayesnet.model.variable import Array

Function = TypeVar("Function", bound=Callable[..., Any])

# No product of two numbers above this underflows.
_SAFE = 1e-150


def _kernel(function: Function) -> Function:
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"})
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # Nowhere to write, not even the user's cache folder: compile in each process.
    return compiled  # type: ignore[no-any-return]


_normalise = _kernel(arithmetic.normalise)


@_kernel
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


@_kernel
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
            flat[products[k, 0]] += flat[products[k, 1]] * flat[products[k, 2]]
    else:
        for k in range(len(products)):
            out, a, b = products[k, 0] * lanes, products[k, 1] * lanes, products[k, 2] * lanes
            for lane in range(lanes):
                flat[out + lane] += flat[a + lane] * flat[b + lane]


@_kernel
def _nothing_underflowed(slots: Array) -> bool:
    flat, small = slots.reshape(-1), 0
    for at in range(len(flat)):
        small += (flat[at] > 0) & (flat[at] < _SAFE)
    return small == 0


@_kernel
def finish(slots: Array, bounds: Array, weights: Array, out: Array, row: int, in_logs: bool) -> None:
    """Put each lane's posteriors in a row of `out`, then its total: NaN if only logs can tell."""
    first, count, checked, clean = bounds[0], bounds[-1] - bounds[0], False, False
    for lane in range(min(slots.shape[1], len(out) - row)):
        values, total = out[row + lane], slots[-1, lane]
        doubtful = total <= TRUSTED
        for at in range(count):
            values[at] = slots[first + at, lane]
            doubtful |= (values[at] <= TRUSTED) & (slots[weights[at], lane] > 0)
        if doubtful and not in_logs:
            if not checked:
                checked, clean = True, _nothing_underflowed(slots)
            total = total if clean else math.nan
        for variable in range(len(bounds) - 1):
            _normalise(values, bounds[variable] - first, bounds[variable + 1] - first, in_logs)
        values[count] = total


@_kernel
def run_cases(
    slots: Array,
    layout: Array,
    spans: Array,
    columns: Array,
    codes: Array,
    products: Array,
    bounds: Array,
    weights: Array,
    out: Array,
    in_logs: bool,
    case_weights: Array,
    counts: Array,
) -> None:
    """Run every case, a block of lanes at a time. Add each one's results to `counts`, if there are any."""
    for row in range(0, len(out), slots.shape[1]):
        load(slots, layout, spans, columns, codes, row, in_logs)
        multiply(slots, products, in_logs)
        finish(slots, bounds, weights, out, row, in_logs)
        if len(counts):
            totals, first = out[row : row + slots.shape[1], -1], len(slots) - 1 - len(counts)
            for lane, total in enumerate(totals):
                if in_logs and total > -math.inf:
                    for at in range(len(counts)):
                        counts[at] += case_weights[row + lane] * math.exp(slots[first + at, lane] - total)
                elif not in_logs and total > 0:
                    scale = case_weights[row + lane] / total
                    for at in range(len(counts)):
                        counts[at] += scale * slots[first + at, lane]
