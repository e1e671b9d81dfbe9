"""A question's names and evidence, any of which may be an expression, as an engine and positions.

Expressions need `events.py` and all that it imports, so a question without any never loads them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.inference.engine import Engine
from bayesnet.language.evidence import ByName, Event, read_evidence
from bayesnet.model.evidence import Evidence
from bayesnet.model.graph import Model
from bayesnet.model.time import needs_steps


def posed(
    engine: Engine,
    given: Event | None = None,
    likelihood: ByName | None = None,
    do: ByName | None = None,
    names: Sequence[Any] | None = None,
) -> tuple[Engine, Evidence]:
    """The evidence, and an engine that has a variable for each expression in it or among `names`."""
    if (model := engine.model).time:
        raise needs_steps()
    try:
        evidence = read_evidence(model, given, likelihood, do)  # type: ignore[arg-type]
        for name in names or ():
            model.position(name)
        return engine, evidence
    except BayesNetError:
        from bayesnet.language.events import extended_engine
    findings = None if given is None else as_findings(engine, given, "given")
    read_evidence(model, do=do)  # an expression cannot be forced
    engine = extended_engine(engine, [*(names or ()), *keys_of(findings), *keys_of(likelihood)])
    return engine, read_evidence(engine.model, findings, likelihood, do)


def posed_for_draws(
    engine: Engine, given: Event | None, likelihood: ByName | None, do: ByName | None
) -> tuple[Engine, Evidence]:
    """As `posed`, except that a temporal network takes interventions, which hold at every step."""
    if not engine.model.time:
        return posed(engine, given, likelihood, do)
    if given or likelihood:
        raise BayesNetError(
            "A sequence is drawn under do alone, which holds at every step. To draw it given findings, "
            "unroll the network first: net.unroll(10), or --unroll 10."
        )
    return engine, read_evidence(engine.model.first_step(), do=do)


def keys_of(event: Any) -> list[Any]:
    return [name for name, _ in event.items()] if hasattr(event, "items") else []


def as_mapping(model: Model, event: Event, argument: str) -> ByName:
    """An event as `{expression: "yes"}` if it is text. The parts of a list hold together."""
    if isinstance(event, str) and event.strip():
        from bayesnet.language.events import check_event

        check_event(model, event, argument)
        return {event: "yes"}
    if not isinstance(event, list | tuple) or not all(isinstance(part, str | Mapping) for part in event):
        return event  # type: ignore[return-value]
    merged: dict[str, Any] = {}
    for part in event:
        for name, value in as_mapping(model, part or {}, argument).items():
            if merged.setdefault(name, value) != value:
                raise BayesNetError(f"{argument} names {quoted(name)} twice. Keep one.")
    return merged


def as_findings(engine: Engine, event: Event, argument: str) -> ByName:
    """As `as_mapping`, with states of the network's variables for each expression that says no more."""
    event = as_mapping(engine.model, event, argument)
    if all(engine.model.labels.find(name) is not None for name in keys_of(event)):
        return event
    from bayesnet.language.events import simplified

    return simplified(engine, event)
