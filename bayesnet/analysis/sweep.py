"""A posterior as one parameter varies, and the values at which the best conclusion flips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesnet.analysis.hypothesis import weight_of
from bayesnet.analysis.parameters import Dial, simplest_between
from bayesnet.analysis.report import Block, Report, Table
from bayesnet.analysis.wording import chance, figure, for_json, fraction_text, with_evidence
from bayesnet.display import Probability, quoted, short_fraction
from bayesnet.errors import BayesNetError, ImpossibleEvidenceError, InvalidNetworkError
from bayesnet.inference import queries
from bayesnet.inference.engine import Engine
from bayesnet.inference.results import Distribution
from bayesnet.model.evidence import Evidence
from bayesnet.model.numbers import to_fraction

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

_STEPS = 100
_TIE = 1e-13
_MOST_HALVINGS = 200
_MOST_ROWS = 11
_MOST_STATES = 6


class Flip(NamedTuple):
    """At `value` the most probable state changes from `before` to `after`."""

    value: Probability
    before: str
    after: str


@dataclass(frozen=True, repr=False)
class Sweep(Report):
    """The target's posterior at each of the `values`; None where the evidence would be impossible.

    With `exact=True` a flip is a Fraction if it is rational, and otherwise a float.
    """

    parameter: str
    target: str
    values: list[Probability]
    posteriors: list[Distribution | None]
    flips: list[Flip]
    present: Probability
    _subject: str = field(compare=False)

    def blocks(self) -> Iterator[Block]:
        yield f"How {self.parameter}, now {figure(self.present)}, affects {self._subject}"
        curves = self._curves()
        every = max(1, -(-(len(self.values) - 1) // (_MOST_ROWS - 1)))
        rows = [[self.parameter, *curves]]
        for place in dict.fromkeys([*range(0, len(self.values), every), len(self.values) - 1]):
            cells = ("impossible" if (p := curve[place]) is None else chance(p) for curve in curves.values())
            rows.append([figure(self.values[place]), *cells])
        yield Table(rows, ">" * len(rows[0]))
        for value, before, after in self.flips:
            fraction = f" ({value})" if short_fraction(value) not in ("", figure(value)) else ""
            yield (
                f"The best conclusion flips at {self.parameter} = {figure(value)}{fraction}: "
                f"{before} below, {after} above."
            )
        if not self.flips:
            yield "The best conclusion does not flip in this range."

    def chart(self) -> Chart:
        """A curve per state, with the flips marked. Needs the extra `plots`."""
        from bayesnet.render.charts import curves

        marks = [(flip.value, f"flips at {figure(flip.value)}") for flip in self.flips]
        now = self.present, f"now {figure(self.present)}"
        return curves(self._subject, self.parameter, self.values, self._curves(), marks, now)

    def to_dict(self) -> dict[str, Any]:
        return {
            "parameter": self.parameter,
            "target": self.target,
            "points": list(map(_point_json, self.values, self.posteriors)),
            "flips": [{**flip._asdict(), **for_json(value=flip.value)} for flip in self.flips],
        }

    def _curves(self) -> dict[str, list[Probability | None]]:
        """The states that rise highest, in the order declared."""
        known = [posterior for posterior in self.posteriors if posterior]
        highest = sorted(known[0], key=lambda state: -max(posterior[state] for posterior in known))
        states = [state for state in known[0] if state in highest[:_MOST_STATES]]
        return {state: [each[state] if each else None for each in self.posteriors] for state in states}


def _point_json(value: Probability, posterior: Distribution | None) -> dict[str, Any]:
    data = {**for_json(value=value), "posterior": posterior and {s: float(p) for s, p in posterior.items()}}
    if posterior and "fractions" in data:
        data["fractions"]["posterior"] = {s: fraction_text(Fraction(p)) for s, p in posterior.items()}
    return data


class _Point(NamedTuple):
    value: Fraction
    posterior: list[Probability]
    weight: Fraction  # of the evidence
    leaders: frozenset[int]  # the most probable states, several in a tie


class _Curve:
    """The target's posterior at any value of the parameter."""

    def __init__(self, dial: Dial, target: int, evidence: Evidence, exact: bool) -> None:
        self._dial, self._target, self._evidence, self._exact = dial, target, evidence, exact

    def at(self, value: Fraction) -> _Point | None:
        """None where the evidence is impossible. Raises InvalidNetworkError."""
        engine = self._dial.engine_at(value)
        try:
            values, total = queries.posteriors(engine, self._evidence, [self._target], self._exact)
        except ImpossibleEvidenceError:
            return None
        start, end = engine.model.offsets[self._target : self._target + 2]
        posterior = values[start:end].tolist()
        top = max(posterior) if self._exact else max(posterior) * (1 - _TIE)
        leaders = frozenset(state for state, share in enumerate(posterior) if share >= top)
        return _Point(value, posterior, weight_of(*total), leaders)

    def probe(self, value: Fraction) -> _Point | None:
        """As `at`, for a value that nobody asked for and that may be invalid."""
        try:
            return self.at(value)
        except InvalidNetworkError:
            return None

    def flips(self, points: Sequence[_Point]) -> Iterator[tuple[Probability, int, int]]:
        """Each change of the best state along `points`. Touching a tie is no change."""
        leaders = points[0].leaders
        for low, high in pairwise(points):
            while not leaders & high.leaders:
                value, low = self._crossing(leaders, low, high)
                after = (low.leaders - leaders) & high.leaders or low.leaders - leaders
                yield value, min(leaders), min(after)
                leaders = after
            leaders &= high.leaders

    def _crossing(self, leaders: frozenset[int], low: _Point, high: _Point) -> tuple[Probability, _Point]:
        """Where `leaders` lose the lead, and a point there or just beyond at which another state has it."""

        def is_tie(point: _Point | None) -> bool:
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
    """Without the last digits, which are rounding."""
    return float(f"{float(value):.12g}")


def sweep(
    engine: Engine,
    parameter: str,
    target: int,
    evidence: Evidence,
    values: Iterable[Any] | None,
    exact: bool,
) -> Sweep:
    """Costs a query per value, and about a hundred to search for flips. Raises ImpossibleEvidenceError."""
    dial = Dial(engine, parameter)
    asked = grid(*_span(dial)) if values is None else _read_values(values)
    curve = _Curve(dial, target, evidence, exact)
    points = {value: curve.at(value) if values is not None else curve.probe(value) for value in asked}
    if not any(points.values()):
        raise queries.impossible(dial.engine_at(asked[0]), evidence)

    # The search does not depend on how coarse the values are. It closes in on both ends, where rare
    # things flip and where the evidence tends to become impossible.
    low, high = min(asked), max(asked)
    gaps = [(high - low) / 10**power for power in (3, 4, 5, 6, 9, 12, 15)]
    searched = {*grid(low, high), *(low + gap for gap in gaps), *(high - gap for gap in gaps)}
    points |= {value: curve.probe(value) for value in searched - points.keys()}
    flips = curve.flips([point for value in sorted(points) if (point := points[value])])

    variable = engine.model.variables[target]
    number = Fraction if exact else float
    return Sweep(
        dial.name,
        variable.name,
        [number(value) for value in asked],
        [Distribution(variable, point.posterior) if (point := points[value]) else None for value in asked],
        [Flip(value, variable.states[before], variable.states[after]) for value, before, after in flips],
        number(dial.value),
        with_evidence(variable.name, engine.model, evidence),
    )


def _span(dial: Dial) -> tuple[Fraction, Fraction]:
    """From 0 to 1, or to twice a value outside that, as far as the tables stay valid."""
    far = Fraction(1) if 0 <= dial.value <= 1 else 2 * dial.value
    low, high = sorted((dial.towards(Fraction(0)), dial.towards(far)))
    if low == high:
        raise BayesNetError(
            f"{quoted(dial.name)} cannot change alone, as a row would no longer sum to 1. "
            "Write rest for another entry of each row that uses it."
        )
    return low, high


def grid(low: Fraction, high: Fraction) -> list[Fraction]:
    """Even steps from one value to the other."""
    return list(dict.fromkeys(low + (high - low) * step / _STEPS for step in range(_STEPS + 1)))


def _read_values(values: Iterable[Any]) -> list[Fraction]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise BayesNetError(f'values is {quoted(values)}. Give a list, such as ["50%", "75%", "100%"].')
    numbers = list(map(to_fraction, values))
    if not numbers:
        raise BayesNetError("values is empty. Give at least one, or leave it out to sweep the whole range.")
    return numbers
