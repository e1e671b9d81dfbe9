"""A hypothesis, its opposite, and the weight of each: its joint probability with the evidence.

Every weight becomes a Fraction, also where the engine worked in floats. Sums and ratios of
weights then neither underflow nor round, and one arithmetic serves exact and inexact answers.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from bayesnet.analysis.formatting import event_text
from bayesnet.display import printable
from bayesnet.errors import BayesNetError
from bayesnet.inference import queries
from bayesnet.inference.conflict import impossible
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import SAFE
from bayesnet.language.evidence import ByName, read_event
from bayesnet.model.evidence import Allowed, Evidence, states_of
from bayesnet.model.graph import Model

Event = dict[int, Allowed]

_MOST_NAMED_ALTERNATIVES = 4


class Possibility(NamedTuple):
    """A named statement, which is true if any of its `events` is. The events exclude each other."""

    name: str
    events: list[Event]


def read_hypothesis(model: Model, hypothesis: ByName, argument: str = "hypothesis") -> Possibility:
    event = read_event(model, hypothesis, argument)
    if not event:
        raise BayesNetError(f"{argument} is empty. Name a variable and its state: {{variable: state}}.")
    return Possibility(event_text(model, event), [event])


def other_states(model: Model, variable: int, allowed: Allowed) -> tuple[int, ...]:
    return tuple(sorted(set(range(model.sizes[variable])) - set(states_of(allowed))))


def opposite(model: Model, hypothesis: Possibility) -> Possibility:
    """The negation of the hypothesis. That of `A and B` has the events `not A`, and `A and not B`."""
    events: list[Event] = []
    fitting: Event = {}
    for variable, allowed in hypothesis.events[0].items():
        if others := other_states(model, variable, allowed):
            events.append({**fitting, variable: others})
        fitting[variable] = allowed
    if len(fitting) == 1 and 0 < len(others) <= 2:
        return Possibility(event_text(model, events[0]), events)
    if len(fitting) == 1 and isinstance(allowed, int):
        own = model.variables[variable]
        return Possibility(printable(f"{own.name} ≠ {own.states[allowed]}"), events)
    return Possibility(f"not ({hypothesis.name})", events)


def alternatives(model: Model, hypothesis: Possibility) -> list[Possibility]:
    """The opposite, split into the other states where a single variable has only a few."""
    (variable, allowed), *more = hypothesis.events[0].items()
    others = other_states(model, variable, allowed)
    if more or len(others) > _MOST_NAMED_ALTERNATIVES:
        return [opposite(model, hypothesis)]
    return [Possibility(event_text(model, {variable: state}), [{variable: state}]) for state in others]


def weigh(
    engine: Engine, possibilities: Sequence[Possibility], evidence: Evidence, exact: bool
) -> list[Fraction]:
    """P(possibility and evidence) for each. Raises ImpossibleEvidenceError."""
    events = [event for possibility in possibilities for event in possibility.events]
    weights = iter(_event_weights(engine, events, evidence, exact))
    return [sum((next(weights) for _ in each.events), Fraction(0)) for each in possibilities]


def _event_weights(engine: Engine, events: list[Event], evidence: Evidence, exact: bool) -> list[Fraction]:
    variable, *more = {variable for event in events for variable in event}
    if not more:
        # One posterior serves all events on a single variable, unless a share is too small for a float.
        found, total = queries.posteriors(engine, evidence, [variable], exact)
        shares, scale = found[variable], total.as_fraction()
        if exact or not any(0 < share < SAFE for share in shares):
            return [scale * sum(Fraction(shares[s]) for s in states_of(event[variable])) for event in events]
    weights = [queries.total(engine, evidence.also(event), exact).as_fraction() for event in events]
    if not any(weights):
        raise impossible(engine, evidence)
    return weights
