"""Bins for a column of numbers, which hold about as many cases each and end at round numbers."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from bayesnet.model.bins import Bins
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import Domain, domain_of

_MOST_USUAL = 6
_ENOUGH = 20_000  # cases for a median
_LEEWAY = 0.05  # of a bin's cases: so far may an edge move to be a rounder number


def usual_count(cases: float) -> int:
    """More cases can fill more bins: 4 for 200, and 6 from 2,000."""
    return min(max(2, round(math.log2(max(cases, 1)) / 2)), _MOST_USUAL)


def binned(numbers: Array, weights: Array | None, count: int) -> Domain:
    """At most `count` bins. The outer two have no end, so that any later number finds one."""
    used = np.isfinite(numbers) if weights is None else np.isfinite(numbers) & (weights > 0)
    cases: Array
    if weights is None:
        values, cases = np.unique(numbers[used], return_counts=True)
    else:
        values, which = np.unique(numbers[used], return_inverse=True)
        cases = np.bincount(which, weights[used])
    below = np.append(0, cases.cumsum())  # the cases below each value
    edges, start = list[Fraction](), 0
    for left in range(min(count, len(values)), 1, -1):
        # Each bin takes its share of what is left, so that one common value does not use up the edges.
        share = (below[-1] - below[start]) / left
        after = int(below.searchsorted(wanted := below[start] + share))
        nearest = after - int(wanted - below[after - 1] < below[after] - wanted)
        cut = min(max(nearest, start + 1), len(values) - left + 1)
        low = max(int(below.searchsorted(below[cut] - _LEEWAY * share)), start + 1)
        high = min(int(below.searchsorted(below[cut] + _LEEWAY * share, "right")) - 1, len(values) - left + 1)
        edges.append(_roundest(Fraction(str(values[low - 1])), Fraction(str(values[high]))))
        start = int(np.clip(values.searchsorted(values.dtype.type(edges[-1])), low, high))
    return with_edges([-math.inf, *edges, math.inf])


def medians(numbers: Array, codes: Array, weights: Array | None, count: int) -> list[float]:
    """A number that each bin did hold, with half of its cases on either side. Nothing if one is empty."""
    usable, found = np.isfinite(numbers) & (True if weights is None else weights > 0), []
    for state in range(count):
        if not len(rows := np.flatnonzero((codes == state) & usable)):
            return []
        rows = rows[:: 1 + len(rows) // _ENOUGH]
        rows = rows[numbers[rows].argsort()]
        middle = (
            (len(rows) - 1) // 2
            if weights is None
            else (up := weights[rows].cumsum()).searchsorted(up[-1] / 2)
        )
        found.append(float(str(numbers[rows[middle]])))
    return found


def with_edges(edges: list[Fraction | float]) -> Domain:
    bins = Bins.between(edges)
    return domain_of(bins.labels(), False, bins)


def _roundest(low: Fraction, high: Fraction) -> Fraction:
    """The number with the fewest digits that is above `low` and at most `high`, nearest their middle."""
    unit = Fraction(10) ** (len(str(math.ceil(max(abs(low), abs(high))))))
    while True:
        for step in unit, unit / 2:
            first, last = low // step + 1, high // step
            if first <= last:
                return min(max(round((low + high) / 2 / step), first), last) * step
        unit /= 10
