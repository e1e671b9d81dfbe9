"""Which numbers matter most to the expected utility. For a range, the policy is chosen anew at each value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesnet.analysis.formatting import decimal, figure, for_json, plain, with_evidence
from bayesnet.analysis.parameters import Dial
from bayesnet.analysis.peaks import extreme, probes
from bayesnet.analysis.report import Block, Report
from bayesnet.analysis.sensitivity_report import (
    MOST_SHOWN,
    Swing,
    bar_of,
    check_bars,
    item_columns,
    item_json,
    item_tables,
    read_swing,
)
from bayesnet.analysis.slopes import IN_STEPS, NoSlopeError, slope, too_long
from bayesnet.analysis.utility_entries import Entry, amounts, probabilities
from bayesnet.analysis.wording import Wording
from bayesnet.decisions.solving import Solution, solve
from bayesnet.display import Probability, encodable, quantity
from bayesnet.errors import BayesNetError, ImpossibleEvidenceError, TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.language.numbers import to_fraction
from bayesnet.model.evidence import Evidence
from bayesnet.tabular import Columns

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

MOST_ENTRIES = 200_000


class _Course(NamedTuple):
    """How one number moves: the problem at any value of it, and the two ends of its swing."""

    posed_at: Callable[[Fraction], tuple[Engine, Evidence] | None]  # None where the network is invalid
    ends: Sequence[Fraction]
    in_steps: bool = False


class UtilitySensitivity:
    """A parameter or table entry, with the same fields as a `Sensitivity`. Its range is found when read."""

    def __init__(
        self,
        solution: Solution,
        name: str,
        variable: str | None,
        value: Any,
        derivative: Any,
        course: _Course,
    ) -> None:
        """If the `derivative` is None, it is found from nearby solutions."""
        self.name, self.variable, self.value, self.derivative = name, variable, value, derivative
        self.no_derivative, self._solution, self._course = "", solution, course
        if derivative is None:
            try:
                self.derivative = self._slope()
            except NoSlopeError as error:
                self.no_derivative = f"No derivative exists for {name}: {error}."

    low = property(lambda self: self._extremes[0][0])
    high = property(lambda self: self._extremes[1][0])
    low_at = property(lambda self: type(self.value)(self._extremes[0][1]))
    high_at = property(lambda self: type(self.value)(self._extremes[1][1]))

    @property
    def weight(self) -> float:
        """About how far it moves the expected utility over its swing."""
        if self.variable is None or self.derivative is None:
            return float(self.high - self.low)
        return float(abs(self.derivative) * (self._course.ends[1] - self._course.ends[0]))

    def _utility_at(self, value: Fraction) -> Probability | None:
        found: Probability | None = None
        if value == to_fraction(self.value):
            found = self._solution.worth.value
        elif posed := self._course.posed_at(value):
            with suppress(ImpossibleEvidenceError):
                found = solve(*posed, self._solution.exact, self._solution.recall).worth.value
        return found

    def _slope(self) -> Probability:
        def as_fraction(value: Fraction) -> Fraction | None:
            return None if (found := self._utility_at(value)) is None else Fraction(found)

        if self._course.in_steps:
            raise NoSlopeError(IN_STEPS)
        exact, error = self._solution.exact, Fraction(self._solution.worth.slack)
        if (found := slope(as_fraction, to_fraction(self.value), exact, error)) is None:
            raise too_long(self.name)
        return plain(found, exact)

    @cached_property
    def _extremes(self) -> list[tuple[Probability, Fraction]]:
        (_, ends, in_steps), present, utility_at = self._course, to_fraction(self.value), self._utility_at
        points = {present: self._solution.worth.value}
        if in_steps:
            points |= {end: found for end in ends if (found := utility_at(end)) is not None}
        else:
            points |= probes(present, ends, utility_at)
        return [extreme(points.get if in_steps else utility_at, points, present, sign) for sign in (-1, 1)]

    def to_dict(self) -> dict[str, Any]:
        return item_json(self)

    def row(self) -> list[str]:
        change = "none" if self.derivative is None else decimal(self.derivative, 4)
        return [change, quantity(self.low, 6), quantity(self.high, 6), figure(self.value), self.name]

    def __repr__(self) -> str:
        change, low, high, value, name = self.row()
        return encodable(f"<{name!r} = {value}: derivative {change}, {low} to {high}>")


class UtilitySensitivities(Report, list[UtilitySensitivity]):
    """A list of the parameters and table entries, by how far they move the `expected_utility`.

    `parameters` holds the parameters' items by name.
    """

    note = ""

    def __init__(
        self, solution: Solution, swing: Swing, items: list[UtilitySensitivity], mirrors: set[str]
    ) -> None:
        super().__init__(sorted(items, key=lambda item: -float(f"{item.weight:.11g}")))
        self.parameters = {item.name: item for item in self if item.variable is None}
        self.expected_utility: Probability = solution.worth.value
        self._solution, self._swing, self._mirrors = solution, swing, mirrors
        self._subject = with_evidence("the expected utility", solution.engine.model, solution.evidence)

    def blocks(self, most: int | None = None) -> Iterator[Block]:
        most, solution = most or MOST_SHOWN, self._solution
        yield f"What the answer depends on: {self._subject}"
        yield (
            f"It is {solution.worth.text()}. A derivative is how fast it changes with a number. Lowest and "
            f"highest are its range, under the best policy for each value, as {self._moves}."
        )
        parameters = [*self.parameters.values()]
        yield from item_tables(parameters, self._entries(most + 1), most, UtilitySensitivity.row)
        yield from (item.no_derivative for item in parameters[:most] if item.no_derivative)
        if any((own.best[solution.reached[v]].sum(axis=1) > 1).any() for v, own in solution.policies.items()):
            yield "Some choices tie. The derivatives by table entries are those if the first is taken."

    def chart(self, most: int | None = None) -> Chart:
        """A tornado: the `most` widest ranges, one bar each. Needs the extra `plots`."""
        from bayesnet.render.charts import tornado

        most = check_bars(most)
        items = [*self.parameters.values(), *self._entries(most)]
        bars = [bar_of(item, item.name) for item in sorted(items, key=lambda own: own.low - own.high)[:most]]
        title = self._subject[0].upper() + self._subject[1:]
        return tornado(title, self._moves, self.expected_utility, bars, self._solution.worth.text())

    def _frame_columns(self) -> Columns:
        return item_columns(self)

    def to_dict(self, most: int | None = None) -> dict[str, Any]:
        return {
            **for_json(expected_utility=self.expected_utility),
            "swing": float(self._swing.size),
            "relative": self._swing.relative,
            "items": [item.to_dict() for item in self[:most]],
        }

    @property
    def _moves(self) -> str:
        share = figure(100 * self._swing.size)
        return f"a probability moves by {self._swing} and an amount by {share}% of itself"

    def _entries(self, most: int) -> list[UtilitySensitivity]:
        """The leading entries that have an effect. Of a two-state row, only one is needed."""
        return [own for own in self if own.variable and own.weight and own.name not in self._mirrors][:most]


def utility_sensitivity(
    engine: Engine, wording: Wording, swing: object, relative: bool, exact: bool, recall: bool
) -> UtilitySensitivities:
    """Costs two backward passes per term, and ten or more solutions per parameter and per range read."""
    reach, solution = read_swing(swing, relative), solve(*wording.posed(engine, []), exact, recall)
    model = solution.engine.model
    count = sum(own.rows.size for own in model.variables if own.conditional.estimated)
    count += sum(len(term.amounts.values) for term in model.terms if not term.formula)
    if count > MOST_ENTRIES:
        raise TooLargeError(
            f"Sensitivity of the expected utility lists every table entry, up to {MOST_ENTRIES:,}, and this "
            f"network has {count:,}. Sweep one parameter instead.",
            count,
            MOST_ENTRIES,
        )
    entries = [*probabilities(solution), *amounts(solution)]
    items = [
        _of_parameter(solution, Dial(solution.engine, name), wording, reach) for name in model.parameters
    ]
    items += [_of_entry(solution, entry, wording, reach) for entry in entries]
    return UtilitySensitivities(solution, reach, items, {entry.name for entry in entries if entry.is_mirror})


def _of_entry(solution: Solution, entry: Entry, wording: Wording, swing: Swing) -> UtilitySensitivity:
    value = to_fraction(entry.value)
    if entry.is_probability:
        reach = swing.size * (min(value, 1 - value) if swing.relative else 1)
        ends = [max(value - reach, Fraction(0)), min(value + reach, Fraction(1))]
    else:
        ends = [value + sign * swing.size * abs(value) for sign in (-1, 1)]
    course = _Course(partial(_with_entry, solution, entry, wording), ends)
    return UtilitySensitivity(solution, entry.name, entry.variable, entry.value, entry.derivative, course)


def _with_entry(
    solution: Solution, entry: Entry, wording: Wording, value: Fraction
) -> tuple[Engine, Evidence] | None:
    if entry.is_probability and not 0 <= value <= 1:
        return None
    model = entry.model_at(value)
    if entry.is_probability or not model.added:
        return solution.engine.with_model(model), solution.evidence
    with suppress(BayesNetError):  # the evidence may name the utility whose amount has moved
        return wording.posed(solution.engine.with_model(model.without_expressions()), [])
    return None


def _of_parameter(solution: Solution, dial: Dial, wording: Wording, swing: Swing) -> UtilitySensitivity:
    value, posed_at = dial.value, partial(_with_parameter, dial, wording)
    if dial.is_whole:
        course = _Course(posed_at, [value - 1, value + 1], True)
    elif dial.positions and 0 <= value <= 1:
        side = dial.smaller_side(dial.row_derivatives() or {}) if swing.relative else 1
        course = _Course(posed_at, dial.ends(swing.size * side))
    else:
        course = _Course(posed_at, dial.ends(swing.size * (abs(value) or 1)))
    return UtilitySensitivity(
        solution, dial.name, None, value if solution.exact else float(value), None, course
    )


def _with_parameter(dial: Dial, wording: Wording, value: Fraction) -> tuple[Engine, Evidence] | None:
    with suppress(BayesNetError):
        return wording.posed(dial.engine_at(value), [])
    return None
