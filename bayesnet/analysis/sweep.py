"""A posterior as one parameter varies, and the values at which the most probable state flips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesnet.analysis.flips import Curve, Point, grid
from bayesnet.analysis.formatting import chance, for_json, fraction_text, told_apart, with_evidence
from bayesnet.analysis.parameters import Dial
from bayesnet.analysis.report import Block, Report, Table
from bayesnet.display import Probability, listed, quoted, short_fraction
from bayesnet.errors import BayesNetError
from bayesnet.inference.conflict import impossible
from bayesnet.inference.engine import Engine
from bayesnet.inference.results import Distribution
from bayesnet.language.numbers import to_fraction
from bayesnet.model.evidence import Evidence, timing_note

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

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
    note: str
    _subject: str = field(compare=False)
    _states: tuple[str, ...] = field(compare=False)
    _tried: list[Point] = field(compare=False)  # by the search for flips

    def blocks(self) -> Iterator[Block]:
        texts = self._texts()
        yield f"How {self.parameter}, now {texts[self.present]}, affects {self._subject}"
        states = self._shown().values()
        every = max(1, -(-(len(self.values) - 1) // (_MOST_ROWS - 1)))
        places = dict.fromkeys([*range(0, len(self.values), every), len(self.values) - 1])
        labels = told_apart(self.values[place] for place in places)
        rows = [[self.parameter, *states]]
        for place in places:
            posterior = self.posteriors[place]
            cells = (chance(posterior[state]) if posterior else "impossible" for state in states)
            rows.append([labels[self.values[place]], *cells])
        yield Table(rows, ">" * len(rows[0]))
        for value, before, after in self.flips:
            fraction = f" ({value})" if short_fraction(value) not in ("", texts[value]) else ""
            yield (
                f"The most probable state flips at {self.parameter} = {texts[value]}{fraction}: "
                f"{before} below, {after} above."
            )
        if not self.flips:
            leaders = frozenset.intersection(*(point.leaders for point in self._tried))
            names = listed([self._states[state] for state in sorted(leaders)])
            names += " (tied)" if len(leaders) > 1 else ""
            low, *high = told_apart([min(self.values), max(self.values)]).values()
            where = f"all {len(self._tried):,} values tried from {low} to {high[0]}" if high else low
            yield f"No flip was found: the most probable state is {names} at {where}."

    def chart(self) -> Chart:
        """A curve per state, with the flips marked. Needs the extra `plots`."""
        from bayesnet.render.charts import curves

        texts = self._texts()
        marks = [(flip.value, f"flips at {texts[flip.value]}") for flip in self.flips]
        now = self.present, f"now {texts[self.present]}"
        lines = {
            name: {point.value: point.posterior[state] for point in self._tried}
            for state, name in self._shown().items()
        }
        return curves(self._subject, self.parameter, self.values, lines, marks, now)

    def to_dict(self) -> dict[str, Any]:
        return {
            "parameter": self.parameter,
            "target": self.target,
            "points": list(map(_point_json, self.values, self.posteriors)),
            "flips": [{**flip._asdict(), **for_json(value=flip.value)} for flip in self.flips],
            **self._note_json(),
        }

    def _texts(self) -> dict[Probability, str]:
        return told_apart([self.present, *(flip.value for flip in self.flips)])

    def _shown(self) -> dict[int, str]:
        """The states that take part in a flip and then those that rise highest, in the order declared."""
        flipping = {state for flip in self.flips for state in (flip.before, flip.after)}
        highest = map(max, zip(*(point.posterior for point in self._tried), strict=True))
        ranks = [(name not in flipping, -top) for name, top in zip(self._states, highest, strict=True)]
        chosen = sorted(range(len(ranks)), key=ranks.__getitem__)[:_MOST_STATES]
        return {state: self._states[state] for state in sorted(chosen)}


def _point_json(value: Probability, posterior: Distribution | None) -> dict[str, Any]:
    data = {**for_json(value=value), "posterior": posterior and {s: float(p) for s, p in posterior.items()}}
    if posterior and "fractions" in data:
        data["fractions"]["posterior"] = {s: fraction_text(Fraction(p)) for s, p in posterior.items()}
    return data


def sweep(
    engine: Engine,
    parameter: str,
    target: int,
    evidence: Evidence,
    values: Iterable[Any] | None,
    exact: bool,
) -> Sweep:
    """One run serves all the values, and a few more find each flip. Raises ImpossibleEvidenceError."""
    dial = Dial(engine, parameter)
    asked = grid(*_span(dial)) if values is None else _read_values(values)
    curve = Curve(dial, target, evidence, exact)
    tried, flips = curve.search(asked)
    points = curve.points(asked)
    for value, point in zip(asked, points, strict=True) if values is not None else ():
        if point is None:
            dial.engine_at(value)  # refuses a value that leaves a table invalid
    if not any(points):
        raise impossible(dial.engine_at(asked[0]), evidence)

    variable = engine.model.variables[target]
    number = Fraction if exact else float
    return Sweep(
        dial.name,
        variable.name,
        [number(value) for value in asked],
        [point and Distribution(variable, point.posterior) for point in points],
        [Flip(value, variable.states[before], variable.states[after]) for value, before, after in flips],
        number(dial.value),
        timing_note(engine.model, evidence),
        with_evidence(variable.name, engine.model, evidence),
        variable.states,
        tried,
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


def _read_values(values: Iterable[Any]) -> list[Fraction]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise BayesNetError(f'values is {quoted(values)}. Give a list, such as ["50%", "75%", "100%"].')
    numbers = list(map(to_fraction, values))
    if not numbers:
        raise BayesNetError("values is empty. Give at least one, or leave it out to sweep the whole range.")
    return numbers
