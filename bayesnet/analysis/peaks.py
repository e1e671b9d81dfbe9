"""Closing in on a peak of a curve that is known only where it is probed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from bayesnet.display import Probability

# Float heights that differ by less than this share differ by rounding alone.
_NOISE = 1e-13


class Peak(NamedTuple):
    """The highest point so far, and the `drop` from it to the lower of its two neighbours."""

    value: Fraction
    height: Probability
    drop: Probability


def close_in(
    height_at: Callable[[Fraction], Probability | None], around: Sequence[tuple[Fraction, Probability]]
) -> Iterator[Peak]:
    """Ever closer estimates of a peak. `around` has three (value, height) pairs in order, the middle highest.

    Each costs two probes, halfway to either neighbour. They end when the curve is flat or a probe gives None.
    """
    left, top, right = around
    while True:
        drop = top[1] - min(left[1], right[1])
        yield Peak(*top, drop)
        if drop <= (_NOISE * abs(float(top[1])) if isinstance(drop, float) else 0):
            return
        before, after = (left[0] + top[0]) / 2, (top[0] + right[0]) / 2
        first, second = height_at(before), height_at(after)
        if first is None or second is None:
            return
        points = [left, (before, first), top, (after, second), right]
        best = max((2, 1, 3), key=lambda place: points[place][1])
        left, top, right = points[best - 1 : best + 2]
