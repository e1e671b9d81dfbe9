"""The loops that pass a message along the steps of sequences, as plain Python. `kernels.py` compiles them.

A step is a short list of *moves*. Each multiplies the message by one table and sums out what is done with:
(rows, summed, inner) by (summed, new) gives (rows, new, inner). Each row looks up which part of the table it
takes. A move with nothing `summed` only reorders the entries.

- `spine` has the moves, their lookups, the number of moves at step 1, the message's size, and where the
  messages start in `values`. Before them lie the nodes that the moves read and write within one step.
- `tables` has all entries, the same with summed and new swapped, extra exponents, and for each table its
  start, its least positive entry and the log of what it was divided by; and the further zeros after each 0,
  if they are worth counting.
- `picks` has the table that each move takes at each step, and `firsts` marks where a sequence starts.

A step runs in floats if the least entries show that nothing can underflow, and otherwise in wide numbers. In
a table or a message, an entry below 2 ** -CLAMP is stored as that, with the rest of its exponent as an extra.
Going back, a step hands each entry's share of the posterior down to the entries that it was made from.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.inference.compiled.loops import add_product, narrowed, power, split

if TYPE_CHECKING:
    from bayesnet.model.conditionals import Array

# With a few states, a call would cost more than the work that it does.
NUMBA_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "forceinline": True,
    "_nrt": False,
}

CLAMP = 600
_CLAMPED = 2.0 ** (1 - CLAMP)
PLAIN = 1e-120  # so large an entry can be divided into a share, and multiplied by one
WHOLE_SHARE = 2.0**500  # the shares add up to this, so that the tiniest is still a normal float
_VECTOR = 8  # a shorter inner loop is not worth vectorising
_ROWS, _SUMMED, _NEW, _INNER, _LOOKUP, _SOURCE, _TARGET, _SIDE = range(8)
_UNSIGNED: list[Any] = [*map(np.uint64, range(5))]  # a signed index would be checked for wrapping round
_ZERO, _ONE, _TWO, _THREE, _FOUR = _UNSIGNED


def _term(total: float, a: float, b: float, by_logs: bool) -> float:
    return max(total, a + b) if by_logs else total + a * b


def _move(values: Array, target: Any, source: Any, shape: Any, parts: Any, by_logs: bool) -> None:
    """`parts` has the entries, the start of this table, the lookups and where this move's start."""
    (rows, summed, new, inner), (entries, start, lookups, lookup) = shape, parts
    nothing = -math.inf if by_logs else 0.0
    for row in range(rows):
        out, a = target + row * new * inner, source + row * summed * inner
        b = start + lookups[lookup + row] * summed * new
        if inner >= _VECTOR:
            for n in range(new):
                _add_rows(
                    values, out + n * inner, inner, (values, a, inner), (entries, b + n, new), summed, by_logs
                )
        elif new >= _VECTOR and inner == 1:
            _add_rows(values, out, new, (entries, b, new), (values, a, _ONE), summed, by_logs)
        else:
            for n in range(new):
                for m in range(inner):
                    total = nothing
                    for k in range(summed):
                        total = _term(total, values[a + k * inner + m], entries[b + k * new + n], by_logs)
                    values[out + n * inner + m] = total


def _add_rows(
    values: Array, out: Any, length: Any, rows: Any, weights: Any, count: Any, by_logs: bool
) -> None:
    """The weighted sum of `count` rows. Each of `rows` and `weights` is an array, a start and a stride."""
    (row, a, stride), (weight, b, step) = rows, weights
    w = weight[b]
    for j in range(length):
        values[out + j] = row[a + j] + w if by_logs else row[a + j] * w
    k = _ONE
    while k + _FOUR <= count:  # four at once spare loads and stores of the sums
        at, first = a + k * stride, b + k * step
        w, x = weight[first], weight[first + step]
        y, z = weight[first + _TWO * step], weight[first + _THREE * step]
        for j in range(length):
            total = _term(values[out + j], row[at + j], w, by_logs)
            total = _term(total, row[at + stride + j], x, by_logs)
            total = _term(total, row[at + _TWO * stride + j], y, by_logs)
            values[out + j] = _term(total, row[at + _THREE * stride + j], z, by_logs)
        k += _FOUR
    while k < count:
        at, w = a + k * stride, weight[b + k * step]
        for j in range(length):
            values[out + j] = _term(values[out + j], row[at + j], w, by_logs)
        k += _ONE


def _bounds(spine: Any, is_first: bool) -> tuple[Any, Any]:
    """The moves of a step."""
    return (_ZERO, spine[2]) if is_first else (spine[2], np.uint64(len(spine[0])))


def _places(spine: Any, move: Any, t: Any) -> tuple[Any, Any]:
    """Where a move reads and writes. The first and the last of a step use the messages themselves."""
    moves, _, later, size, messages = spine
    source, target = moves[move, _SOURCE], moves[move, _TARGET]
    is_last = move + _ONE == later or move + _ONE == len(moves)
    return messages + t * size if move == later else source, messages + (
        t + _ONE
    ) * size if is_last else target


def _run(spine: Any, tables: Any, picks: Array, values: Array, t: Any, moves_run: Any, by_logs: bool) -> None:
    moves, lookups = spine[0], spine[1]
    for move in range(moves_run[0], moves_run[1]):
        (source, target), lookup = _places(spine, move, t), moves[move, _LOOKUP]
        shape = moves[move, _ROWS], moves[move, _SUMMED], moves[move, _NEW], moves[move, _INNER]
        if shape[1]:
            start = tables[3][picks[moves[move, _SIDE], t]]
            _move(values, target, source, shape, (tables[0], start, lookups, lookup), by_logs)
        else:
            for at in range(shape[0]):
                values[target + at] = values[source + lookups[lookup + at]]


# Wide numbers. `wide` has a mantissa and an exponent for each node, and a spare; and the messages' extras.


def _widened(value: float, extras: Array, at: Any) -> tuple[float, int]:
    return split(value, extras[at] if 0 < value < _CLAMPED else 0)


def _next_entry(tables: Any, row: Any, n: Any, length: Any) -> Any:
    """The first place in a row, from `n` on, whose entry is not 0; past its end if there is none."""
    while n < length and not tables[0][row + n]:
        n += _ONE + tables[6][row + n]
    return n


def _run_wide(
    spine: Any, tables: Any, picks: Array, values: Array, wide: Any, t: Any, is_first: bool
) -> None:
    (moves, lookups, _, size, messages), (mantissas, exponents, extras) = spine, wide
    spare, (first, end) = np.uint64(len(mantissas) - 1), _bounds(spine, is_first)
    mantissas[size], exponents[size] = 1.0, 0
    for at in range(_ZERO if is_first else size):
        mantissas[at], exponents[at] = _widened(values[messages + t * size + at], extras, t * size + at)
    for move in range(first, end):
        rows, summed, new, inner, lookup, source, target, side = moves[move]
        for at in range(rows * new * inner):
            if summed:
                mantissas[target + at], exponents[target + at] = split(0.0, 0)
            else:
                old = source + lookups[lookup + at]
                mantissas[target + at], exponents[target + at] = mantissas[old], exponents[old]
        for row in range(rows if summed else _ZERO):
            start = tables[3][picks[side, t]] + lookups[lookup + row] * summed * new
            for k in range(summed):
                n = _next_entry(tables, start + k * new, _ZERO, new)
                while n < new:
                    entry = tables[0][start + k * new + n]
                    mantissas[spare], exponents[spare] = _widened(entry, tables[2], start + k * new + n)
                    out, a = target + (row * new + n) * inner, source + (row * summed + k) * inner
                    for m in range(inner):
                        add_product(mantissas, exponents, out + m, a + m, spare)
                    n = _next_entry(tables, start + k * new, n + _ONE, new)


def _store_wide(spine: Any, values: Array, wide: Any, t: Any) -> tuple[float, int]:
    """Keep the step's result as the next message, and give its total."""
    (_, _, _, size, messages), (mantissas, exponents, extras) = spine, wide
    result, peak, total = size + _ONE, exponents[size + _ONE], 0.0
    for at in range(size):
        peak = max(peak, exponents[result + at])
    for at in range(size):
        total += mantissas[result + at] * power(exponents[result + at] - peak)
    for at in range(size if total else _ZERO):
        mantissa, exponent = split(mantissas[result + at] / total, exponents[result + at] - peak)
        values[messages + (t + _ONE) * size + at] = mantissa * power(max(exponent, -CLAMP))
        if mantissa and exponent <= -CLAMP:
            extras[(t + _ONE) * size + at] = exponent + CLAMP
    return total, peak


# Sums.


def _least(values: Array, start: Any, size: Any) -> float:
    least = 1.0
    for at in range(size):
        least = min(least, values[start + at] or 1.0)
    return least


def _as_shares(spine: Any, values: Array, extras: Array, t: Any, shares: Array, floor: float) -> None:
    """The message after step `t`, as the shares of that step's result."""
    _, _, _, size, messages = spine
    for at in range(size):
        value = values[messages + (t + _ONE) * size + at]
        if 0 < value < _CLAMPED:
            value = narrowed(value * WHOLE_SHARE, extras[(t + _ONE) * size + at], floor)
        else:
            value *= WHOLE_SHARE
        shares[size + _ONE + at] = value


def _read(shares: Array, start: Any, size: Any, axes: Array, out: Array, t: Any) -> None:
    """The posterior of each of the message's variables that is wanted, from shares that this uses up.

    `axes` has its number of states and its first row in `out`, which is past the end if it is not wanted.
    """
    for axis in range(len(axes)):
        states, first = axes[axis, 0], axes[axis, 1]
        size = size // states if axis + 1 < len(axes) or size != states else _ONE
        if first < len(out):
            total, possible = 0.0, 0
            for state in range(states):
                part = 0.0
                for at in range(size):
                    part += shares[start + state * size + at]
                out[first + state, t] = part
                total += part
                possible += part > 0
            for state in range(states):
                share = out[first + state, t] / total
                out[first + state, t] = 1 - 2.0**-53 if share == 1 and possible > 1 else share
        for state in range(_ONE, states if axis + 1 < len(axes) else _ONE):
            for at in range(size):
                shares[start + at] += shares[start + state * size + at]


def forward(spine: Any, tables: Any, steps: Any, values: Array, wide: Any, totals: Array) -> Any:
    """Fill in the messages after the first. Gives the first step that is impossible, or else -1.

    `totals` gains each step's total, which is negative if it ran wide, and the log of a factor of that.
    """
    (moves, _, _, size, messages), (picks, firsts) = spine, steps
    values[size], least = 1.0, _least(values, messages, size)
    for t in range(np.uint64(len(firsts))):
        first, end = _bounds(spine, firsts[t])
        least, log = 1.0 if firsts[t] else least, 0.0
        for move in range(first, end):
            if moves[move, _SUMMED]:
                least *= tables[4][picks[moves[move, _SIDE], t]]
                log += tables[5][picks[moves[move, _SIDE], t]]
        result = messages + (t + _ONE) * size
        if least >= PLAIN:
            _run(spine, tables, picks, values, t, (first, end), False)
            total = 0.0
            for at in range(size):
                total += values[result + at]
            scale = 1 / total if total else 0.0
            for at in range(size):
                values[result + at] *= scale
            totals[0, t], totals[1, t] = total, log
            # The bound is measured only once it has sunk too far, which spares most steps that.
            least = least * scale if least * scale > 1e-40 else _least(values, result, size)
        else:
            _run_wide(spine, tables, picks, values, wide, t, firsts[t])
            total, exponent = _store_wide(spine, values, wide, t)
            totals[0, t], totals[1, t] = -total, log + exponent * math.log(2)
            least = _least(values, result, size)
        if not total:
            return np.int64(t)
    return -1


def read_messages(spine: Any, values: Array, extras: Array, shares: Array, reading: Any) -> None:
    """The posteriors at each step, given the steps up to it."""
    axes, out, tiniest = reading
    for t in range(np.uint64(out.shape[1])):
        _as_shares(spine, values, extras, t, shares, tiniest * WHOLE_SHARE)
        _read(shares, spine[3] + _ONE, spine[3], axes, out, t)


def _hand_down(spine: Any, tables: Any, picks: Array, values: Array, t: Any, move: Any, state: Any) -> None:
    """One move backward, in floats. The result of a step is stored divided by its `total`."""
    (shares, masses, total, floor), lookups = state, spine[1]
    rows, summed, new, inner, lookup, below, above, side = spine[0][move]
    (source, target), start = _places(spine, move, t), tables[3][picks[side, t]]
    total = 1.0 if target == above else total
    for at in range(rows * new * inner):
        shares[above + at] /= values[target + at] * total or 1.0
    for row in range(rows if len(masses) else _ZERO):
        for k in range(summed):
            a, b = source + (row * summed + k) * inner, start + (lookups[lookup + row] * summed + k) * new
            if inner == 1:
                value = values[a]
                for n in range(new):
                    masses[b + n] += value * tables[0][b + n] * shares[above + row * new + n]
            else:
                for n in range(new):
                    part = 0.0
                    for m in range(inner):
                        part += values[a + m] * shares[above + (row * new + n) * inner + m]
                    masses[b + n] += part * tables[0][b + n]
    _move(shares, below, above, (rows, new, summed, inner), (tables[1], start, lookups, lookup), False)
    for at in range(rows * summed * inner):
        share, value = shares[below + at], values[source + at]
        shares[below + at] = max(share * value, floor) if min(share, value) > 0 else 0.0


def _hand_down_wide(spine: Any, tables: Any, picks: Array, wide: Any, t: Any, move: Any, state: Any) -> None:
    (shares, masses, _, floor), lookups, (mantissas, exponents, _) = state, spine[1], wide
    rows, summed, new, inner, lookup, below, above, side = spine[0][move]
    for at in range(rows * summed * inner):
        shares[below + at] = 0.0
    for row in range(rows):
        start = tables[3][picks[side, t]] + lookups[lookup + row] * summed * new
        for k in range(summed):
            n = _next_entry(tables, start + k * new, _ZERO, new)
            while n < new:
                entry = tables[0][start + k * new + n]
                mantissa, exponent = _widened(entry, tables[2], start + k * new + n)
                for m in range(inner):
                    out, a = above + (row * new + n) * inner + m, below + (row * summed + k) * inner + m
                    share = mantissas[a] * mantissa * shares[out] / max(mantissas[out], 1.0)
                    share = narrowed(share, exponents[a] + exponent - exponents[out], floor)
                    shares[a] += share
                    if len(masses):
                        masses[start + k * new + n] += share
                n = _next_entry(tables, start + k * new, n + _ONE, new)


def backward(
    spine: Any, tables: Any, steps: Any, values: Array, wide: Any, totals: Array, back: Any, reading: Any
) -> None:
    """The posteriors given whole sequences, and in `masses`, if it has room, how often each entry is used.

    The first of the `shares` are those of the last message, if its sequence `goes_on`. They end as those of
    the first message.
    """
    (moves, lookups, _, size, _), (picks, firsts), (shares, masses, goes_on) = spine, steps, back
    (axes, out, tiniest), result = reading, size + _ONE
    for step in range(len(firsts) - 1, -1, -1):
        t, state = np.uint64(step), (shares, masses, totals[0, step], tiniest * WHOLE_SHARE)
        if not goes_on:
            _as_shares(spine, values, wide[2], t, shares, state[3])
        for at in range(size):
            shares[result + at] = shares[at] = shares[at] if goes_on else shares[result + at]
        _read(shares, _ZERO, size, axes, out, t)
        (first, end), goes_on = _bounds(spine, firsts[t]), not firsts[t]
        if state[2] > 0:
            _run(spine, tables, picks, values, t, (first, end - _ONE), False)
        else:
            _run_wide(spine, tables, picks, values, wide, t, firsts[t])
        for done in range(end - first):
            move = end - _ONE - done
            if not moves[move, _SUMMED]:
                source, target, lookup = moves[move, _SOURCE], moves[move, _TARGET], moves[move, _LOOKUP]
                for at in range(moves[move, _ROWS]):
                    shares[source + lookups[lookup + at]] = shares[target + at]
            elif state[2] > 0:
                _hand_down(spine, tables, picks, values, t, move, state)
            else:
                _hand_down_wide(spine, tables, picks, wide, t, move, state)
    for at in range(len(masses)):
        masses[at] /= WHOLE_SHARE


# The best path. The entries are logs, which cannot underflow, and sums become maxima.


def _largest(values: Array, start: Any, size: Any) -> Any:
    best = _ZERO
    for at in range(size):
        best = at if values[start + at] > values[start + best] else best
    return best


def forward_best(spine: Any, tables: Any, steps: Any, values: Array) -> None:
    """Fill in the messages after the first. From an impossible step on, they hold only -inf."""
    (_, _, _, size, messages), (picks, firsts) = spine, steps
    values[size] = 0.0
    for t in range(np.uint64(len(firsts))):
        _run(spine, tables, picks, values, t, _bounds(spine, firsts[t]), True)
        if t % np.uint64(256) == 255:  # logs that grew without end would lose their last digits
            result = messages + (t + _ONE) * size
            peak = values[result + _largest(values, result, size)]
            for at in range(size if peak > -math.inf else _ZERO):
                values[result + at] -= peak


def backward_best(spine: Any, tables: Any, steps: Any, values: Array, last: int, chosen: Array) -> Any:
    """Fill in the entry of each table that the best path takes. Gives its entry of the first message.

    `last` is its entry of the last message, or -1 if the sequence ends there.
    """
    (moves, lookups, _, size, messages), (picks, firsts) = spine, steps
    entry, goes_on = np.uint64(max(last, 0)), last >= 0
    for step in range(len(firsts) - 1, -1, -1):
        t = np.uint64(step)
        entry = entry if goes_on else _largest(values, messages + (t + _ONE) * size, size)
        (first, end), goes_on = _bounds(spine, firsts[t]), not firsts[t]
        _run(spine, tables, picks, values, t, (first, end - _ONE), True)
        for done in range(end - first):
            rows, summed, new, inner, lookup, _, _, side = moves[end - _ONE - done]
            if not summed:
                entry = np.uint64(lookups[lookup + entry])
                continue
            row, n, m = _ZERO, entry, _ZERO
            if rows > 1 or inner > 1:
                row, n, m = entry // (new * inner), entry // inner % new, entry % inner
            a = _places(spine, end - _ONE - done, t)[0] + row * summed * inner + m
            b = tables[3][picks[side, t]] + (lookups[lookup + row] * new + n) * summed
            best, peak = _ZERO, -math.inf
            for k in range(summed):
                term = values[a + k * inner] + tables[1][b + k]
                best, peak = k if term > peak else best, max(peak, term)
            chosen[side, t], entry = b + best, (row * summed + best) * inner + m
    return np.int64(entry)
