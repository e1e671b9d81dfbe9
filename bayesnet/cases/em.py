"""Expectation-maximisation (Dempster, Laird and Rubin, 1977).

The objective is the log-likelihood plus the sum of prior count × log(entry), which each step raises.
Steps get short near the top, so every two are followed by a leap along their path, as in Varadhan and
Roland's SQUAREM (2008). A leap is kept only if it raises the objective further.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from bayesnet.cases.counting import weighted_logs
from bayesnet.cases.flat_tables import FlatTables
from bayesnet.model.conditionals import Array
from bayesnet.progress import Progress


class Counts(Protocol):
    """What cases, or steps, say about the `flat` tables. `Counter` describes the rest."""

    flat: FlatTables
    direct: Array
    visible: Array

    @property
    def needs_inference(self) -> bool: ...

    def expected(self, entries: Array) -> tuple[Array, float]: ...

    def imagined(self, weight: float) -> Array: ...


class Point(NamedTuple):
    """The `entries` of all tables, how well they fit, and the entries `following` one EM step."""

    entries: Array
    log_likelihood: float
    objective: float
    support: Array  # for each entry, the cases behind its row, prior counts included
    following: Array

    @property
    def shift(self) -> float:
        """The largest change that the next step makes to an entry, times the cases behind its row."""
        return float((np.abs(self.following - self.entries) * self.support).max(initial=0))


class Climb(NamedTuple):
    """Where EM ended, and the objective at its start and after each iteration."""

    top: Point
    objectives: tuple[float, ...]
    converged: bool


def evaluate(counter: Counts, prior: Array, entries: Array) -> Point:
    """One pass over the cases."""
    counts, log_likelihood = counter.expected(entries)
    counts = counts + prior
    objective = log_likelihood + weighted_logs(prior, entries)
    support, following = counter.flat.row_totals(counts), counter.flat.normalised(counts, entries)
    return Point(entries, log_likelihood, objective, support, following)


def climb(counter: Counts, prior: Array, start: Point, most: int, enough: float, progress: Progress) -> Climb:
    """Iterate from `start` until a step would shift at most `enough` cases, or `most` times."""
    objectives, point = [start.objective], start
    for point in _iterations(counter, prior, start):
        objectives.append(point.objective)
        progress((len(objectives) - 1) / most)
        if point.shift <= enough or len(objectives) > most:
            return Climb(point, tuple(objectives), point.shift <= enough)
    return Climb(point, tuple(objectives), True)


def _iterations(counter: Counts, prior: Array, point: Point) -> Iterator[Point]:
    """The best point after each pass. Ends if a step lowers the objective, which only rounding can do."""
    longest = 4.0
    while True:
        for _ in range(2):
            before, point = point, evaluate(counter, prior, point.following)
            if point.objective < before.objective:
                return
            yield point
        first = point.entries - before.entries
        bend = point.following - point.entries - first
        speed, turn = (float((point.support * change**2).sum()) ** 0.5 for change in (first, bend))
        length = longest if speed >= longest * turn else max(1.0, speed / turn)
        # EM can never raise an entry from 0, so a leap keeps a tenth of what a plain step would.
        guess = np.maximum(before.entries + 2 * length * first + length**2 * bend, point.following / 10)
        leap = evaluate(counter, prior, counter.flat.normalised(guess, point.following))
        if leap.objective < point.objective:
            # A straight leap can overshoot a curved path, and one plain step from there often recovers.
            yield point
            leap = evaluate(counter, prior, leap.following)
        if leap.objective >= point.objective:
            point, longest = leap, longest * 4 if length == longest else longest
        else:
            longest = max(2.0, length / 4)
        yield point
