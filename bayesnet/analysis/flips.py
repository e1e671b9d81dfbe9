"""The search for the values of a parameter at which the most probable state changes.

The posterior is probed in even steps, by ratio towards each end, and at the present value. A state can
take the lead and lose it between two probes, so the search also follows each peak of a runner-up.
Wherever two neighbouring probes have different leaders, bisection finds the crossing.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from bayesnet.analysis.parameters import Dial, simplest_between
from bayesnet.analysis.peaks import close_in
from bayesnet.display import Probability, log_of
from bayesnet.errors import ImpossibleEvidenceError, InvalidNetworkError
from bayesnet.inference import queries
from bayesnet.model.evidence import Evidence

_STEPS = 100
_DECADES = 15
_TIE = 1e-13
_MOST_HALVINGS = 200
_PEAK_HALVINGS = 64
# Steps of about a third, through one power of ten.
_FINE_STEPS = [Fraction(step, 100) for step in (13, 17, 22, 30, 40, 55, 75)]

Crossing = tuple[Probability, int, int]  # a value, and the most probable state below and above it


class Point(NamedTuple):
    value: Fraction
    posterior: list[Probability]
    weight: Fraction  # of the evidence
    leaders: frozenset[int]  # the most probable states, several in a tie


class Curve:
    """The target's posterior at any value of the parameter. It keeps the points that it has worked out."""

    def __init__(self, dial: Dial, target: int, evidence: Evidence, exact: bool) -> None:
        self._dial, self._target, self._evidence, self._exact = dial, target, evidence, exact
        self._known: dict[Fraction, Point | None] = {}

    def at(self, value: Fraction) -> Point | None:
        """None where the evidence is impossible. Raises InvalidNetworkError."""
        if value not in self._known:
            self._known[value] = self._query(value)
        return self._known[value]

    def probe(self, value: Fraction) -> Point | None:
        """As `at`, for a value that nobody asked for and that may be invalid."""
        try:
            return self.at(value)
        except InvalidNetworkError:
            return None

    def _query(self, value: Fraction) -> Point | None:
        engine = self._dial.engine_at(value)
        try:
            values, total = queries.posteriors(engine, self._evidence, [self._target], self._exact)
        except ImpossibleEvidenceError:
            return None
        posterior = list(values[self._target])
        top = max(posterior) if self._exact else max(posterior) * (1 - _TIE)
        leaders = frozenset(state for state, share in enumerate(posterior) if share >= top)
        return Point(value, posterior, total.as_fraction(), leaders)

    def search(self, asked: Sequence[Fraction]) -> tuple[list[Point], list[Crossing]]:
        """The possible points tried across the range of `asked`, in order, and the crossings between them."""
        low, high = min(asked), max(asked)
        present = [self._dial.value] if low <= self._dial.value <= high else []
        values = {*asked, *grid(low, high), *present}
        # Rare events flip near 0, and reliable parts near the other end, on scales far below one step.
        ends = [(low, high - low), (high, low - high)] if low < high else []
        if low < 0 < high:
            ends += [(Fraction(0), low), (Fraction(0), high)]
        for end, span in ends:
            depth = max(_DECADES, *(_decades(gap, span) + 3 for gap in (end, *(v - end for v in present))))
            values.update(end + span / 10**power for power in range(3, depth + 1))
        points, crossings = self._scan(values)
        # A flip within the first step shows the scale that matters, which deserves finer steps.
        finer = {
            end + span * step / 10 ** (depth + shift)
            for end, span in ends
            for value, _, _ in crossings
            if (depth := _decades(Fraction(value) - end, span)) >= 2
            for shift in (-1, 0, 1)
            for step in _FINE_STEPS
        }
        return self._scan(values | finer) if finer else (points, crossings)

    def _scan(self, values: set[Fraction]) -> tuple[list[Point], list[Crossing]]:
        points = list(filter(None, map(self.probe, sorted(values))))
        found = {point.value: point for point in (*points, *self._hidden_leads(points))}
        points = [found[value] for value in sorted(found)]
        return points, list(self._crossings(points))

    def _hidden_leads(self, points: Sequence[Point]) -> Iterator[Point]:
        """Further points with another leader, sought wherever a state gains on the leader and falls back."""
        table = np.array([point.posterior for point in points])
        for place in range(1, len(points) - 1):
            # At a tie, the leader is the state that led before it.
            leader = min(points[place - 1].leaders & points[place].leaders or points[place].leaders)
            rows = table[place - 1 : place + 2]
            totals = rows + rows[:, [leader]]
            before, middle, after = rows / np.where(totals, totals, 1)
            peaks = (middle >= before) & (middle >= after) & (2 * middle > before + after)
            for rival in np.flatnonzero(peaks).tolist():
                yield from self._follow(rival, leader, points[place - 1 : place + 2])

    def _follow(self, rival: int, leader: int, around: Sequence[Point]) -> Iterator[Point]:
        """A point near the rival's peak at which it has overtaken the leader, if there is one."""

        def share_at(value: Fraction) -> Probability | None:
            point = self.probe(value)
            both = point.posterior[rival] + point.posterior[leader] if point else 0
            return point.posterior[rival] / both if point and both else None

        heights = [(point.value, share_at(point.value) or 0) for point in around]
        for last, peak in pairwise(islice(close_in(share_at, heights), _PEAK_HALVINGS)):
            if (point := self.probe(peak.value)) and leader not in point.leaders:
                yield point
                return
            # A peak that is flattening out has little left to climb.
            if 2 * peak.drop < last.drop and 2 * (peak.height + 10 * peak.drop) < 1:
                return

    def _crossings(self, points: Sequence[Point]) -> Iterator[Crossing]:
        """Each change of the most probable state along `points`. Touching a tie is no change."""
        leaders = points[0].leaders
        for low, high in pairwise(points):
            while not leaders & high.leaders:
                value, low = self._crossing(leaders, low, high)
                after = (low.leaders - leaders) & high.leaders or low.leaders - leaders
                yield value, min(leaders), min(after)
                leaders = after
            leaders &= high.leaders

    def _crossing(self, leaders: frozenset[int], low: Point, high: Point) -> tuple[Probability, Point]:
        """Where `leaders` lose the lead, and a point there or just beyond at which another state has it."""

        def is_tie(point: Point | None) -> bool:
            return point is not None and bool(point.leaders & leaders and point.leaders & high.leaders)

        # Before normalising, the lead is a straight line in a parameter that one table uses.
        first, second = min(leaders), min(high.leaders)
        lead, lag = (p.weight * abs(Fraction(p.posterior[first] - p.posterior[second])) for p in (low, high))
        guess = low.value + (high.value - low.value) * lead / (lead + lag)
        if (tie := self.probe(guess)) and is_tie(tie):
            return self._number(guess), tie

        below = low.value
        precision = Fraction(1, 2 ** (_MOST_HALVINGS if self._exact else 52))
        for _ in range(_MOST_HALVINGS):
            middle = (below + high.value) / 2
            if high.value - below <= abs(middle) * precision:
                break
            point = self.probe(middle)
            if point and not point.leaders & leaders:
                high = point
            else:
                below = middle
        simple = simplest_between(below, high.value)
        rational = is_tie(self.probe(simple)) or simple.denominator**3 * (high.value - below) < 1
        return self._number(simple) if rational else _tidy(simple), high

    def _number(self, value: Fraction) -> Probability:
        return value if self._exact else _tidy(value)


def _tidy(value: Fraction) -> float:
    """Without the last digits, which are rounding. Near 1, four digits follow the leading nines."""
    return float(f"{float(value):.{max(12, _decades(1 - value, Fraction(1)) + 4)}g}")


def _decades(gap: Fraction, span: Fraction) -> int:
    """By how many whole powers of ten the gap is smaller than the span; 0 if there is no gap."""
    return int(-log_of(min(abs(gap / span), Fraction(1))) / math.log(10) - 1e-9) if gap else 0


def grid(low: Fraction, high: Fraction) -> list[Fraction]:
    """Even steps from one value to the other."""
    return list(dict.fromkeys(low + (high - low) * step / _STEPS for step in range(_STEPS + 1)))
