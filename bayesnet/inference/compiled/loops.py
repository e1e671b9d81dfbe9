"""The loops that run lists of products, as plain Python. `kernels.py` compiles every function here.

Numba renews its cached machine code only when this file changes. So the loops import nothing from the rest
of the package, and take the `thresholds` of `numbers.py` as an argument: SAFE, TRUSTED and TINIEST.

Slots are rows of a two-dimensional array, with a column, or lane, for each case computed at once. `out` has
a column per case: the posteriors, then the mantissa and exponent of the total.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bayesnet.model.conditionals import Array

    Thresholds = tuple[float, float, float]

NUMBA_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}

_ZERO_EXPONENT = -(2**40)
_LIFT = 100  # a number times 2 to this power is never a denormal float, which is slow and lacks digits
_RESCALE_BELOW = 1e-30


# Wide numbers: a mantissa from 1 to 2, and an exponent. Unlike ldexp and frexp, these steps vectorise.


def power(exponent: int) -> float:
    """2 to this power, and 0 below the normal floats."""
    return np.int64(max(exponent + 1023, 0) << 52).view(np.float64)


def split(value: float, exponent: int) -> tuple[float, int]:
    own: Any = (np.float64(value).view(np.int64) >> 52) - 1023
    return value * power(-own), exponent + own if value else _ZERO_EXPONENT


def add_product(mantissas: Array, exponents: Array, out: Any, a: Any, b: Any) -> None:
    exponent = exponents[a] + exponents[b]
    peak = max(exponent, exponents[out])
    term = mantissas[a] * mantissas[b] * power(exponent - peak)
    mantissas[out], exponents[out] = split(term + mantissas[out] * power(exponents[out] - peak), peak)


def narrowed(mantissa: float, exponent: int, tiniest: float) -> float:
    """A float that is positive if the mantissa is."""
    return max(mantissa * power(exponent + _LIFT) * 2.0**-_LIFT, tiniest) if mantissa else 0.0


def widen(values: Array, mantissas: Array, exponents: Array) -> None:
    for at in range(len(values)):
        mantissas[at], exponents[at] = split(values[at] * 2.0**_LIFT, -_LIFT)


# Circuits.


def load(slots: Array, first_sum: int, spans: Array, evidence: Any, case: int) -> None:
    """Clear the sums, and weight the states that the codes from `case` on allow; -1 allows all."""
    weights, columns, codes = evidence
    lanes, flat = slots.shape[1], slots.reshape(-1)
    for slot in range(len(weights)):
        for lane in range(lanes):
            slots[slot, lane] = weights[slot]
    for at in range(np.uint64(first_sum * lanes), np.uint64(len(flat))):
        flat[at] = 0.0
    for column, variable in enumerate(columns):
        own = codes[column, case : case + lanes]
        for state in range(spans[variable, 1]):
            row = slots[spans[variable, 0] + state]
            for lane in range(len(own)):
                row[lane] = row[lane] if own[lane] < 0 or own[lane] == state else 0.0


def _times(a: float, b: float, safe: float) -> float:
    """No product of positive numbers falls to zero, so a zero is always to be believed."""
    return max(a * b, min(a, b, safe))


def least_positive(values: Array) -> float:
    """Floats that are not negative sort as their bits do, and taking 1 from those sends 0 to the end."""
    bits, least = values.view(np.uint64), np.float64(1).view(np.uint64)
    for at in range(len(bits)):
        least = min(least, bits[at] - np.uint64(1))
    return np.uint64(least).view(np.float64)


def _multiply(flat: Array, lanes: Any, products: Array, safe: float) -> None:
    if lanes == 1:
        for k in range(len(products)):
            flat[products[k, 0]] += _times(flat[products[k, 1]], flat[products[k, 2]], safe)
    else:
        for k in range(len(products)):
            out, a, b = products[k, 0] * lanes, products[k, 1] * lanes, products[k, 2] * lanes
            for lane in range(lanes):
                flat[out + lane] += _times(flat[a + lane], flat[b + lane], safe)


def _has_large(flat: Array, first: int, end: int) -> bool:
    """A quick test for one lane, which mostly ends at the first entry."""
    while first < end and flat[first] < _RESCALE_BELOW:
        first += 1
    return first < end


def _add_up(table: Array, sums: Array) -> None:
    sums[:] = 0.0
    for row in range(len(table)):
        for lane in range(len(sums)):
            sums[lane] += table[row, lane]


def run_stages(slots: Array, products: Array, stages: Array, scales: Array, thresholds: Thresholds) -> bool:
    """Run products in floats, scaling up the tables that have grown small. False if digits were lost.

    `scales` gains the exponent by which each lane's total is then to be multiplied.
    """
    lanes, flat = np.uint64(slots.shape[1]), slots.reshape(-1)
    for stage in range(len(stages)):
        start, stop, first, end, forward = stages[stage]
        _multiply(flat, lanes, products[start:stop], thresholds[0])
        if first == end or (lanes == 1 and _has_large(flat, first, end)):
            continue
        sums = np.empty(len(scales))
        _add_up(slots[first:end], sums)
        if least_positive(sums) < _RESCALE_BELOW:
            if least_positive(slots[first:end].reshape(-1)) < thresholds[1]:
                return False
            for lane in range(len(sums)):
                exponent = min(split(sums[lane], 1)[1], 0) if sums[lane] else 0
                sums[lane] = power(-exponent)
                scales[lane] += exponent * forward  # a gradient's scale cancels out of every posterior
            for slot in range(first, end):
                for lane in range(len(sums)):
                    slots[slot, lane] *= sums[lane]
    return True


def _run_wide(memory: Array, products: Array, bounds: Array, scales: Array, tiniest: float) -> None:
    """Run products with an exponent for each slot, and leave the results as floats, as `run_stages` does."""
    slots, mantissas, exponents = memory[0], memory[1], memory[2].view(np.int64)
    lanes, flat_mantissas, flat_exponents = np.uint64(len(scales)), mantissas.ravel(), exponents.ravel()
    widen(slots.ravel(), flat_mantissas, flat_exponents)
    for k in range(len(products)):
        out, a, b = products[k, 0] * lanes, products[k, 1] * lanes, products[k, 2] * lanes
        if lanes == 1:
            add_product(flat_mantissas, flat_exponents, out, a, b)
        else:
            for lane in range(lanes):
                add_product(flat_mantissas, flat_exponents, out + lane, a + lane, b + lane)
    for table in range(len(bounds) - 1):
        scales[:] = _ZERO_EXPONENT
        for slot in range(bounds[table], bounds[table + 1]):
            for lane in range(len(scales)):
                scales[lane] = max(scales[lane], exponents[slot, lane])
        for slot in range(bounds[table], bounds[table + 1]):
            for lane in range(len(scales)):
                slots[slot, lane] = narrowed(
                    mantissas[slot, lane], exponents[slot, lane] - scales[lane], tiniest
                )
    for lane in range(len(scales)):
        slots[-1, lane], scales[lane] = mantissas[-1, lane], exponents[-1, lane] if mantissas[-1, lane] else 0


def _normalise(slots: Array, lane: int, bounds: Array, out: Array, case: int) -> None:
    """Each table of one lane as probabilities that are 1 only where that is certain; 0 if it is empty."""
    first = bounds[0]
    for table in range(len(bounds) - 1):
        total, possible = 0.0, 0
        for slot in range(bounds[table], bounds[table + 1]):
            total += slots[slot, lane]
            possible += slots[slot, lane] > 0
        for slot in range(bounds[table], bounds[table + 1]):
            share = slots[slot, lane] / total if possible else 0.0
            out[slot - first, case] = 1 - 2.0**-53 if share == 1 and possible > 1 else share


def is_trusted(slots: Array, bounds: Array, thresholds: Thresholds) -> bool:
    """Whether the results and the total have all their digits."""
    results = slots[bounds[0] : bounds[-1]].reshape(-1)
    return min(least_positive(results), least_positive(slots[-1])) >= thresholds[1]


def finish(slots: Array, bounds: Array, scales: Array, out: Array) -> None:
    for lane in range(min(len(scales), out.shape[1])):
        _normalise(slots, lane, bounds, out, lane)
        out[-2, lane], out[-1, lane] = slots[-1, lane], scales[lane]


def _count(slots: Array, bounds: Array, case_weights: Array, counts: Array) -> None:
    """Add to `counts` each lane's results, as shares of their table, times the weight of its case."""
    scales = np.empty(min(slots.shape[1], len(case_weights)))
    for table in range(len(bounds) - 1):
        _add_up(slots[bounds[table] : bounds[table + 1]], scales)
        for lane in range(len(scales)):
            scales[lane] = case_weights[lane] / scales[lane] if scales[lane] else 0.0
        for slot in range(bounds[table], bounds[table + 1]):
            added = 0.0
            for lane in range(len(scales)):
                added += scales[lane] * slots[slot, lane]
            counts[slot - bounds[0]] += added


def run_circuit(
    memory: Array, circuit: Any, thresholds: Thresholds, evidence: Any, out: Array, counting: Any
) -> None:
    """Run every case, a block of lanes at a time. With case weights, add up the results and keep none."""
    first_sum, spans, products, stages, bounds = circuit
    (case_weights, counts), slots = counting, memory[0]
    scales, wide = np.empty(slots.shape[1], np.int64), False
    for case in range(0, out.shape[1], slots.shape[1]):
        load(slots, first_sum, spans, evidence, case)
        scales[:] = 0
        # Cases tend to be alike, so once a block has needed wide numbers the rest start with them.
        if not wide and not (
            run_stages(slots, products, stages, scales, thresholds) and is_trusted(slots, bounds, thresholds)
        ):
            load(slots, first_sum, spans, evidence, case)
            wide = True
        if wide:
            _run_wide(memory, products[: stages[-1, 1]], bounds, scales, thresholds[2])
        if len(counts):
            _count(slots, bounds, case_weights[case:], counts)
        finish(slots, bounds[:1] if len(counts) else bounds, scales, out[:, case:])


# The best assignment. Products become sums of logs, which cannot underflow, and sums become maxima.


def _maximise_dense(logs: Array, places: Array, shape: Array) -> None:
    left, right, rows, summed, columns = shape
    best = np.empty(columns)
    for row in range(len(places) // columns):
        best[:] = -math.inf
        for term in range(summed):
            a, first = logs[left + row * summed + term], right + (row // rows * summed + term) * columns
            if a > -math.inf:
                for column in range(columns):
                    best[column] = max(best[column], a + logs[np.uint64(first + column)])
        for column in range(columns):
            logs[places[row * columns + column]] = best[column]


def _best_dense_term(logs: Array, places: Array, shape: Array, out: int) -> tuple[int, int]:
    left, right, rows, summed, columns = shape
    row, column = divmod(np.argmax(places == out), columns)
    a, b = left + row * summed, right + row // rows * summed * columns + column
    term = np.argmax(logs[a : a + summed] + logs[b : b + summed * columns : columns])
    return a + term, b + term * columns


def best_states(slots: Array, circuit: Any, evidence: Any, states: Array) -> float:
    """Fill in each variable's state in the best assignment, and give its log probability."""
    first_sum, spans, products, steps, places = circuit
    load(slots, len(slots), spans, evidence, 0)
    logs = slots.reshape(-1)
    for slot in range(len(evidence[0])):
        logs[slot] = 0.0 if logs[slot] == 1 else math.log(logs[slot]) if logs[slot] else -math.inf
    logs[first_sum:] = -math.inf
    for step in range(len(steps)):
        start, stop = steps[step, 0], steps[step, 1]
        if steps[step, -1]:
            _maximise_dense(logs, places[start:stop], steps[step, 4:])
        else:
            for k in range(np.uint64(start), np.uint64(stop)):
                logs[products[k, 0]] = max(logs[products[k, 0]], logs[products[k, 1]] + logs[products[k, 2]])
    # Going down, each step finds the first term that gave its chosen entry, and so its operands' entries.
    chosen = np.full(2 * len(steps) + 1, len(logs) - 1)
    for step in range(len(steps) - 1, -1, -1):
        (start, stop, left, right), out = steps[step, :4], chosen[len(steps) + 1 + step]
        if steps[step, -1]:
            chosen[left], chosen[right] = _best_dense_term(logs, places[start:stop], steps[step, 4:], out)
        else:
            for k in range(np.uint64(start), np.uint64(stop)):
                a, b = products[k, 1], products[k, 2]
                if products[k, 0] == out and logs[a] + logs[b] == logs[out] and a < chosen[left]:
                    chosen[left], chosen[right] = a, b
    for variable in range(len(states)):
        states[variable] = chosen[spans[variable, 2]] - spans[variable, 0]
    return float(logs[-1])


# Case plans: each case lists and runs just the products that its evidence leaves.


def _forward_case(
    memory: Array, products: Array, plan: Any, states: Array, firsts: Array, ends: Array
) -> int:
    """The slot of the case's total, or -1 if its products do not fit. `firsts` has each node's first slot."""
    steps, axes, strides = plan
    mantissas, exponents, shares = memory[0], memory[1].view(np.int64), memory[2]
    free, inputs = len(shares) - len(products), len(steps) + 1
    for step in range(len(steps)):
        start, count, entries = ends[step], 1, 1
        products[start, 0] = firsts[inputs + step] = free
        products[start, 1], products[start, 2] = firsts[steps[step, 0]], firsts[steps[step, 1]]
        for axis in range(steps[step, 2], steps[step, 3]):
            if states[axes[axis, 0]] < 0:
                size, own = axes[axis, 1], axes[axis, 2]
                if start + count * size + len(steps) > len(products):
                    return -1
                out = strides[own] = entries if own else 0
                a, b = strides[axes[axis, 3]], strides[axes[axis, 4]]
                for k in range(np.uint64(start), np.uint64(start + count * (size - 1))):
                    new = k + np.uint64(count)
                    products[new, 0] = products[k, 0] + out
                    products[new, 1], products[new, 2] = products[k, 1] + a, products[k, 2] + b
                count, entries = count * size, entries * size if own else entries
        for slot in range(np.uint64(free), np.uint64(free + entries)):
            mantissas[slot], exponents[slot], shares[slot] = 0.0, _ZERO_EXPONENT, 0.0
        free, ends[step + 1] = free + entries, start + count
        for k in range(np.uint64(start), np.uint64(start + count)):
            add_product(mantissas, exponents, products[k, 0], products[k, 1], products[k, 2])
    return free - 1


def _backward_case(memory: Array, products: Array, taped: Array, ends: Array, tiniest: float) -> None:
    """Hand each entry's share of the posterior down to the entries that it was made from."""
    mantissas, exponents, shares = memory[0], memory[1].view(np.int64), memory[2]
    for step in taped:
        for k in range(np.uint64(ends[step]), np.uint64(ends[step + 1])):
            out, a, b = products[k, 0], products[k, 1], products[k, 2]
            term = mantissas[a] * mantissas[b] * shares[out] / max(mantissas[out], 1.0)
            term = narrowed(term, exponents[a] + exponents[b] - exponents[out], tiniest)
            shares[a] += term
            shares[b] += term


def run_case_plan(
    memory: Array, products: Array, layout: Any, tiniest: float, evidence: Any, out: Array, counting: Any
) -> None:
    """Run each case in wide numbers. One whose products do not fit gets NaN for its total."""
    (starts, members, steps, axes, strides, taped, bounds), (states, columns, codes) = layout, evidence
    (case_weights, counts), shares = counting, memory[2]
    firsts, ends = np.empty(2 * len(steps) + 1, np.int64), np.zeros(len(steps) + 1, np.int64)
    plan = steps, axes, strides.copy()
    shares[: len(counts)] = 0.0
    for case in range(out.shape[1]):
        for column in range(len(columns)):
            states[columns[column]] = codes[column, case]
        for node in range(len(starts)):
            firsts[node] = starts[node]
        for member in range(len(members)):
            firsts[members[member, 0]] += max(states[members[member, 1]], 0) * members[member, 2]
        total = _forward_case(memory, products, plan, states, firsts, ends)
        out[-2, case], out[-1, case] = math.nan if total < 0 else memory[0, total], 0
        shares[bounds[0] : bounds[-1]] = 0.0
        if out[-2, case] > 0:
            out[-1, case] = memory[1].view(np.int64)[total]
            shares[total] = 2.0**_LIFT * (case_weights[case] if len(counts) else 1.0)
            _backward_case(memory, products, taped, ends, tiniest * 2.0**_LIFT)
        _normalise(shares.reshape(-1, 1), 0, bounds, out, case)
    for entry in range(len(counts)):
        counts[entry] = shares[entry] * 2.0**-_LIFT
