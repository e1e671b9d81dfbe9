"""Which numbers matter most: a posterior's derivative and range for every parameter and table entry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from bayesnet.analysis.entries import Entries, Response, flat_entries
from bayesnet.analysis.hypothesis import Event, Possibility, opposite, read_hypothesis, weigh
from bayesnet.analysis.indicators import YES, Extension
from bayesnet.analysis.parameters import Dial
from bayesnet.analysis.sensitivities import Columns, Sensitivities, Swing
from bayesnet.analysis.wording import plain, with_evidence
from bayesnet.display import Probability, quoted
from bayesnet.errors import BayesNetError, ImpossibleEvidenceError, InvalidNetworkError, TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.engine import Engine
from bayesnet.model.builder import row_derivatives
from bayesnet.model.evidence import ByName, Evidence
from bayesnet.model.numbers import to_fraction
from bayesnet.model.variable import Array

MOST_ENTRIES = 5_000_000
_PROBES_EACH_SIDE = 4
_PEAK_HALVINGS = 24
_NOISE = 1e-11  # a peak that stands out by less than this share is rounding
_JUST_INSIDE = Fraction(1, 10**15)

Point = tuple[Probability, Fraction]  # a posterior, and the parameter value that gives it


def sensitivity(
    engine: Engine, hypothesis: ByName, evidence: Evidence, swing: object, relative: bool, exact: bool
) -> Sensitivities:
    """Costs two backward passes for all entries, and about ten queries for each parameter's range."""
    model = engine.model
    claim, reach = read_hypothesis(model, hypothesis), _read_swing(swing, relative)
    entries = sum(variable.rows.size for variable in model.variables)
    if entries > MOST_ENTRIES:
        raise TooLargeError(
            f"Sensitivity lists every table entry, up to {MOST_ENTRIES:,}, and this network has {entries:,}. "
            "Sweep one parameter instead.",
            entries,
            MOST_ENTRIES,
        )
    # Only the tables upstream of the hypothesis or the evidence can matter.
    upstream = model.ancestors([*claim.events[0], *evidence.given, *evidence.likelihood], evidence.do)
    active = sorted(upstream - evidence.do.keys())
    order = active + sorted(set(range(len(model.variables))).difference(active))
    try:
        posterior, columns = _measure(engine, claim, evidence, reach, active, order, exact)
    except OverflowError:
        # An entry of 0 can hold back evidence that is stronger than any float.
        posterior, columns = _measure(engine, claim, evidence, reach, active, order, True)
        columns = [np.array([plain(Fraction(number), False) for number in column]) for column in columns]
    subject = with_evidence(claim.name, model, evidence)
    return Sensitivities(Columns(model, order, *columns), plain(posterior, exact), reach, subject)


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
        # A slope times the rest of its row is the gradient less the row's mean gradient, which is all
        # that a change summing to zero can feel.
        ends = list(accumulate(model.variables[position].rows.size for position in active))
        pulls = dict(zip(active, np.split(response.derivatives * entries.remainders, ends), strict=False))
    idle = flat_entries([model.variables[position] for position in order[len(active) :]], exact)
    unmoved = np.full(len(idle), present)
    parts.append([idle, np.full(len(idle), 0 * present), unmoved, unmoved, idle, idle])

    rows = [
        _parameter_row(engine, name, claim.events[0], evidence, swing, pulls, present, exact)
        for name in model.parameters
    ]
    parameters = np.array(rows, dtype=object if exact else float).reshape(-1, 6).T
    return posterior, [np.concatenate(column) for column in zip(parameters, *parts, strict=True)]


def _response(
    engine: Engine, claim: Possibility, evidence: Evidence, entries: Entries, posterior: Fraction, exact: bool
) -> Response:
    if len(claim.events[0]) > 1:
        extension = Extension(engine.model)
        claim = Possibility(claim.name, [{extension.indicator(claim.events[0]): YES}])
        engine = Engine(extension.model(), engine.limits)

    def gradients(events: list[Event]) -> dict[int, Array]:
        found = queries.log_gradients(engine, evidence.also(events[0]), exact)
        if not exact and not all(gradient.max() < 1e300 for gradient in found.values()):
            raise OverflowError
        return found

    true = gradients(claim.events) if posterior > 0 else None
    false = gradients(opposite(engine.model, claim).events) if posterior < 1 else None
    return entries.response(posterior, true, false, {} if 0 < posterior < 1 else gradients([{}]))


def _entry_columns(
    entries: Entries, response: Response, swing: Swing, present: Any, exact: bool
) -> list[Array]:
    values, moves = entries.values, response.derivatives != 0
    step = np.where(moves, swing.step(values, exact), 0)
    zero = 0 * present
    down, up = np.maximum(values - step, zero), np.minimum(values + step, zero + 1)
    rising = response.derivatives > 0
    low_at, high_at = np.where(rising, down, up), np.where(rising, up, down)
    low = np.minimum(response.posteriors(low_at, present), present)
    high = np.maximum(response.posteriors(high_at, present), present)
    return [values, response.derivatives, low, high, low_at, high_at]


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
    changes = row_derivatives(engine.model, name)
    derivative = 0 * present
    if changes.keys().isdisjoint(pulls):
        return [dial.value, derivative, present, present, dial.value, dial.value]
    for position in changes.keys() & pulls.keys():
        derivative += changes[position].ravel().astype(pulls[position].dtype) @ pulls[position]

    def posterior_at(value: Fraction) -> Probability:
        return queries.chance(dial.engine_at(value), event, evidence, exact).value

    points = {dial.value: present}
    step = swing.step(dial.value, True)
    for end in (dial.towards(dial.value - step), dial.towards(dial.value + step)):
        for probe in range(1, _PROBES_EACH_SIDE + 1):
            points.update(_probe(posterior_at, dial.value, (end - dial.value) * probe / _PROBES_EACH_SIDE))
    (low, low_at), (high, high_at) = (_extreme(posterior_at, points, dial.value, sign) for sign in (-1, 1))
    return [dial.value, derivative, low, high, low_at, high_at]


def _probe(
    posterior_at: Callable[[Fraction], Probability], start: Fraction, step: Fraction
) -> Iterator[tuple[Fraction, Probability]]:
    """The posterior a step away, or just short of it if the evidence is impossible there."""
    for value in (start + step, start + step * (1 - _JUST_INSIDE)):
        with suppress(ImpossibleEvidenceError, InvalidNetworkError):
            yield value, posterior_at(value)
            return


def _extreme(
    posterior_at: Callable[[Fraction], Probability],
    points: dict[Fraction, Probability],
    present: Fraction,
    sign: int,
) -> Point:
    """The highest (or, by `sign`, lowest) posterior. A parameter used twice may peak inside its swing."""
    points = dict(points)
    for _ in range(_PEAK_HALVINGS):
        values = sorted(points)
        best = max(values, key=lambda value: (sign * points[value], -abs(value - present)))
        place = values.index(best)
        neighbours = values[max(place - 1, 0) : place + 2]
        noise = _NOISE * points[best] if isinstance(points[best], float) else 0
        heights = [points[value] for value in neighbours]
        if len(neighbours) < 3 or max(heights) - min(heights) <= noise:
            break
        for neighbour in neighbours[::2]:
            points.update(_probe(posterior_at, best, (neighbour - best) / 2))
    return points[best], best
