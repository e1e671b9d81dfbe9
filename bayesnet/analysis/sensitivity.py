"""Which numbers matter most: a posterior's derivative and range for every parameter and table entry."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, islice
from typing import Any

import numpy as np

from bayesnet.analysis.entries import Entries, flat_entries
from bayesnet.analysis.formatting import plain, with_evidence
from bayesnet.analysis.hypothesis import Possibility, opposite, read_hypothesis, weigh
from bayesnet.analysis.indicators import YES, Extension
from bayesnet.analysis.parameters import Dial, tied_entries
from bayesnet.analysis.peaks import close_in
from bayesnet.analysis.sensitivity_report import Columns, Sensitivities, Swing
from bayesnet.display import Probability, quoted
from bayesnet.errors import BayesNetError, ImpossibleEvidenceError, InvalidNetworkError, TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.derivatives import log_gradients
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import SAFE
from bayesnet.inference.problem import upstream
from bayesnet.language.evidence import ByName
from bayesnet.language.numbers import to_fraction
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence, timing_note

MOST_ENTRIES = 5_000_000
_PROBES_EACH_SIDE = 4
_PEAK_HALVINGS = 24
_JUST_INSIDE = Fraction(1, 10**15)


@np.errstate(under="ignore")
def sensitivity(
    engine: Engine, hypothesis: ByName, evidence: Evidence, swing: object, relative: bool, exact: bool
) -> Sensitivities:
    """Costs two backward passes for all entries, and about ten queries for each parameter's range."""
    model = engine.model
    claim, reach = read_hypothesis(model, hypothesis), _read_swing(swing, relative)
    # A rule is a definition: its entries are not estimates that could be off.
    tables = {position for position, variable in enumerate(model.variables) if variable.conditional.estimated}
    entries = sum(model.variables[position].rows.size for position in tables)
    if entries > MOST_ENTRIES:
        raise TooLargeError(
            f"Sensitivity lists every table entry, up to {MOST_ENTRIES:,}, and this network has {entries:,}. "
            "Sweep one parameter instead.",
            entries,
            MOST_ENTRIES,
        )
    # Only the tables upstream of the hypothesis or the evidence can matter.
    active = [v for v in upstream(model, evidence, claim.events[0]) if v in tables and v not in evidence.do]
    idle = sorted(tables.difference(active))
    try:
        question = _Question(engine, claim, evidence, reach, exact)
        numbers = question.columns(active, idle)
    except OverflowError:
        # The gradient at an entry of 0 can be too large for a float, so work in Fractions and round after.
        question = _Question(engine, claim, evidence, reach, True)
        numbers = question.columns(active, idle)
        numbers = [np.array([plain(Fraction(number), False) for number in column]) for column in numbers]
    columns = Columns(model, active + idle, tied_entries(model), reach, numbers)
    fixed = [name for name in columns.unmoved_parameters() if Dial(engine, name).is_fixed()]
    subject, note = with_evidence(claim.name, model, evidence), timing_note(model, evidence)
    return Sensitivities(columns, plain(question.posterior, exact), subject, fixed, note)


def _read_swing(written: object, relative: bool) -> Swing:
    try:
        size = to_fraction(written)
    except InvalidNetworkError as error:
        raise BayesNetError(f"swing: {error}") from None
    if not 0 < size <= 1:
        raise BayesNetError(f'swing is {quoted(written)}. Give more than 0 and at most 1, such as "10%".')
    return Swing(size, relative)


class _Question:
    """A hypothesis under some evidence, and how its `posterior` changes as each number swings."""

    def __init__(
        self, engine: Engine, claim: Possibility, evidence: Evidence, swing: Swing, exact: bool
    ) -> None:
        self._engine, self._claim, self._evidence = engine, claim, evidence
        self._swing, self._exact = swing, exact
        true, false = weigh(engine, [claim, opposite(engine.model, claim)], evidence, exact)
        self.posterior = true / (true + false)
        self._present: Any = plain(self.posterior, exact)

    def columns(self, active: list[int], idle: list[int]) -> list[Array]:
        """The numbers for `Columns`: the parameters, the entries of `active` tables, then those of `idle`."""
        model, present, parts = self._engine.model, self._present, []
        gradients: dict[int, Array] = {}
        if active:
            entries = self._entries(active)
            parts.append(self._entry_columns(entries))
            # A parameter's chain rule needs each entry's gradient. Derivative × remainder is that gradient
            # minus a constant for the row, and the constant cancels because a row's changes sum to 0.
            ends = list(accumulate(model.variables[position].rows.size for position in active))
            pieces = np.split(entries.derivatives * entries.remainders, ends[:-1])
            gradients = dict(zip(active, pieces, strict=True))
        values = flat_entries([model.variables[position] for position in idle], self._exact)
        unmoved = np.full(len(values), present)
        parts.append([values, np.full(len(values), 0 * present), unmoved, unmoved, values, values, values])

        rows = [self._parameter_row(Dial(self._engine, name), gradients) for name in model.parameters]
        parameters = np.array(rows, dtype=object if self._exact else float).reshape(-1, 7).T
        return [np.concatenate(column) for column in zip(parameters, *parts, strict=True)]

    def _entries(self, active: list[int]) -> Entries:
        engine, claim = self._engine, self._claim
        if len(claim.events[0]) > 1:
            extension = Extension(engine.model)
            claim = Possibility(claim.name, [{extension.indicator(claim.events[0]): YES}])
            engine = Engine(extension.model(), engine.limits)

        def gradients(side: bool | None) -> dict[int, Array]:
            event = {} if side is None else (claim if side else opposite(engine.model, claim)).events[0]
            found = log_gradients(engine, self._evidence.also(event), self._exact)
            if not self._exact and not all(gradient.max() < 1 / SAFE for gradient in found.values()):
                raise OverflowError
            return found

        return Entries(engine.model, active, self.posterior, gradients, self._exact)

    def _entry_columns(self, entries: Entries) -> list[Array]:
        values, derivatives, present = entries.values, entries.derivatives, self._present
        sides = np.minimum(values, entries.remainders)
        size: Any = self._swing.size if self._exact else float(self._swing.size)
        step = np.where(derivatives != 0, size * sides if self._swing.relative else size, 0)
        down, up = -np.minimum(step, values), np.minimum(step, entries.remainders)
        low, low_at = entries.moved(np.where(derivatives > 0, down, up), present)
        high, high_at = entries.moved(np.where(derivatives > 0, up, down), present)
        low, high = np.minimum(low, present), np.maximum(high, present)
        return [values, derivatives, low, high, low_at, high_at, sides]

    def _parameter_row(self, dial: Dial, gradients: dict[int, Array]) -> list[Any]:
        changes, present = dial.row_derivatives(), self._present
        derivative = 0 * present
        if changes.keys().isdisjoint(gradients):
            return [dial.value, derivative, present, present, dial.value, dial.value, dial.value]
        for position in changes.keys() & gradients.keys():
            derivative += changes[position].ravel().astype(gradients[position].dtype) @ gradients[position]

        def posterior_at(value: Fraction) -> Probability | None:
            with suppress(ImpossibleEvidenceError, InvalidNetworkError):
                engine = dial.engine_at(value)
                return queries.chance(engine, self._claim.events[0], self._evidence, self._exact).value
            return None

        side = dial.smaller_side(changes) if self._swing.relative else Fraction(1)
        points = {dial.value: present}
        for end in (dial.towards(dial.value + sign * self._swing.size * side) for sign in (-1, 1)):
            for probe in range(1, _PROBES_EACH_SIDE + 1):
                step = (end - dial.value) * probe / _PROBES_EACH_SIDE
                # Where the evidence is impossible, a value just short of it gives the limit.
                for value in (dial.value + step, dial.value + step * (1 - _JUST_INSIDE)) if step else ():
                    if (posterior := posterior_at(value)) is not None:
                        points[value] = posterior
                        break
        low, low_at = _extreme(posterior_at, points, dial.value, -1)
        high, high_at = _extreme(posterior_at, points, dial.value, 1)
        return [dial.value, derivative, low, high, low_at, high_at, side]


def _extreme(
    posterior_at: Callable[[Fraction], Probability | None],
    points: dict[Fraction, Probability],
    present: Fraction,
    sign: int,
) -> tuple[Probability, Fraction]:
    """The highest posterior, or the lowest if `sign` is -1, and the parameter's value there."""

    def height_at(value: Fraction) -> Probability | None:
        return None if (posterior := posterior_at(value)) is None else sign * posterior

    heights = [(value, sign * points[value]) for value in sorted(points)]
    best = max(heights, key=lambda point: (point[1], -abs(point[0] - present)))
    place = heights.index(best)
    if 0 < place < len(heights) - 1:  # a parameter that is used twice can peak between two probes
        *_, peak = islice(close_in(height_at, heights[place - 1 : place + 2]), _PEAK_HALVINGS)
        return sign * peak.height, peak.value
    return points[best[0]], best[0]
