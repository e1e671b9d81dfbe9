"""Which numbers matter most: a posterior's derivative and range for every parameter and table entry."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, islice
from typing import Any

import numpy as np

from bayesnet.analysis.entries import Entries, Response, flat_entries
from bayesnet.analysis.formatting import plain, with_evidence
from bayesnet.analysis.hypothesis import Event, Possibility, opposite, read_hypothesis, weigh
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

Point = tuple[Probability, Fraction]  # a posterior, and the parameter value that gives it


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
    order = active + sorted(tables.difference(active))
    try:
        posterior, columns = _measure(engine, claim, evidence, reach, active, order, exact)
    except OverflowError:
        # An entry of 0 can hold back evidence that is stronger than any float.
        posterior, columns = _measure(engine, claim, evidence, reach, active, order, True)
        columns = [np.array([plain(Fraction(number), False) for number in column]) for column in columns]
    subject = with_evidence(claim.name, model, evidence)
    found = Columns(model, order, tied_entries(model), *columns)
    fixed = [name for name in found.unmoved_parameters() if Dial(engine, name).is_fixed()]
    return Sensitivities(found, plain(posterior, exact), reach, subject, fixed, timing_note(model, evidence))


def _read_swing(written: object, relative: bool) -> Swing:
    try:
        size = to_fraction(written)
    except InvalidNetworkError as error:
        raise BayesNetError(f"swing: {error}") from None
    if not 0 < size <= 1:
        raise BayesNetError(f'swing is {quoted(written)}. Give more than 0 and at most 1, such as "10%".')
    return Swing(size, relative)


def _measure(
    engine: Engine,
    claim: Possibility,
    evidence: Evidence,
    swing: Swing,
    active: list[int],
    order: list[int],
    exact: bool,
) -> tuple[Fraction, list[Array]]:
    """The posterior, and the columns of the result: the parameters, then the entries in `order`."""
    model = engine.model
    true, false = weigh(engine, [claim, opposite(model, claim)], evidence, exact)
    posterior = true / (true + false)
    present = plain(posterior, exact)
    parts = []
    pulls: dict[int, Array] = {}
    if active:
        entries = Entries(model, active, exact)
        response = _response(engine, claim, evidence, entries, posterior, exact)
        parts.append(_entry_columns(entries, response, swing, present, exact))
        # The chain rule for a parameter needs each entry's gradient. Derivative × remainder is that gradient
        # minus a constant for the row, and the constant cancels because a row's changes sum to 0.
        ends = list(accumulate(model.variables[position].rows.size for position in active))
        pulls = dict(zip(active, np.split(response.derivatives * entries.remainders, ends), strict=False))
    idle = flat_entries([model.variables[position] for position in order[len(active) :]], exact)
    unmoved = np.full(len(idle), present)
    parts.append([idle, np.full(len(idle), 0 * present), unmoved, unmoved, idle, idle, idle])

    rows = [
        _parameter_row(engine, name, claim.events[0], evidence, swing, pulls, present, exact)
        for name in model.parameters
    ]
    parameters = np.array(rows, dtype=object if exact else float).reshape(-1, 7).T
    return posterior, [np.concatenate(column) for column in zip(parameters, *parts, strict=True)]


def _response(
    engine: Engine, claim: Possibility, evidence: Evidence, entries: Entries, posterior: Fraction, exact: bool
) -> Response:
    if len(claim.events[0]) > 1:
        extension = Extension(engine.model)
        claim = Possibility(claim.name, [{extension.indicator(claim.events[0]): YES}])
        engine = Engine(extension.model(), engine.limits)

    def gradients(events: list[Event]) -> dict[int, Array]:
        found = log_gradients(engine, evidence.also(events[0]), exact)
        if not exact and not all(gradient.max() < 1 / SAFE for gradient in found.values()):
            raise OverflowError
        return found

    true = gradients(claim.events) if posterior > 0 else None
    false = gradients(opposite(engine.model, claim).events) if posterior < 1 else None
    return entries.response(posterior, true, false, {} if 0 < posterior < 1 else gradients([{}]))


def _entry_columns(
    entries: Entries, response: Response, swing: Swing, present: Any, exact: bool
) -> list[Array]:
    values, remainders, derivatives = entries.values, entries.remainders, response.derivatives
    sides = np.minimum(values, remainders)
    size: Any = swing.size if exact else float(swing.size)
    step = np.where(derivatives != 0, size * sides if swing.relative else size, 0)
    down, up = -np.minimum(step, values), np.minimum(step, remainders)

    def moved(change: Array) -> tuple[Array, Array]:
        left = remainders - change
        at = np.where(left == 0, 0 * present + 1, values + change)
        return np.where(change == 0, present, response.posteriors(at, left, present)), at

    low, low_at = moved(np.where(derivatives > 0, down, up))
    high, high_at = moved(np.where(derivatives > 0, up, down))
    return [values, derivatives, np.minimum(low, present), np.maximum(high, present), low_at, high_at, sides]


def _parameter_row(
    engine: Engine,
    name: str,
    event: Event,
    evidence: Evidence,
    swing: Swing,
    pulls: dict[int, Array],
    present: Probability,
    exact: bool,
) -> list[Any]:
    dial = Dial(engine, name)
    changes = dial.row_derivatives()
    derivative = 0 * present
    if changes.keys().isdisjoint(pulls):
        return [dial.value, derivative, present, present, dial.value, dial.value, dial.value]
    for position in changes.keys() & pulls.keys():
        derivative += changes[position].ravel().astype(pulls[position].dtype) @ pulls[position]

    def posterior_at(value: Fraction) -> Probability | None:
        with suppress(ImpossibleEvidenceError, InvalidNetworkError):
            return queries.chance(dial.engine_at(value), event, evidence, exact).value
        return None

    side = dial.smaller_side(changes) if swing.relative else Fraction(1)
    points = {dial.value: present}
    for end in (dial.towards(dial.value + sign * swing.size * side) for sign in (-1, 1)):
        for probe in range(1, _PROBES_EACH_SIDE + 1):
            step = (end - dial.value) * probe / _PROBES_EACH_SIDE
            # Where the evidence is impossible, a value just short of it gives the limit.
            for value in (dial.value + step, dial.value + step * (1 - _JUST_INSIDE)) if step else ():
                if (posterior := posterior_at(value)) is not None:
                    points[value] = posterior
                    break
    (low, low_at), (high, high_at) = (_extreme(posterior_at, points, dial.value, sign) for sign in (-1, 1))
    return [dial.value, derivative, low, high, low_at, high_at, side]


def _extreme(
    posterior_at: Callable[[Fraction], Probability | None],
    points: dict[Fraction, Probability],
    present: Fraction,
    sign: int,
) -> Point:
    """The highest (or, by `sign`, lowest) posterior. A parameter used twice may peak inside its swing."""

    def height_at(value: Fraction) -> Probability | None:
        return None if (posterior := posterior_at(value)) is None else sign * posterior

    heights = [(value, sign * points[value]) for value in sorted(points)]
    best = max(heights, key=lambda point: (point[1], -abs(point[0] - present)))
    place = heights.index(best)
    if 0 < place < len(heights) - 1:
        *_, peak = islice(close_in(height_at, heights[place - 1 : place + 2]), _PEAK_HALVINGS)
        return sign * peak.height, peak.value
    return points[best[0]], best[0]
