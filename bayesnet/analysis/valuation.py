"""What to observe next before deciding: the candidates by their value of information."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from bayesnet.analysis.formatting import decimal, with_evidence
from bayesnet.analysis.information import MOST_SHOWN, next_observations
from bayesnet.analysis.report import Block, Report, Table
from bayesnet.decisions.solving import solve
from bayesnet.decisions.value import gain, knower, knowers, last_causes, open_decision_named
from bayesnet.display import bar, quantity
from bayesnet.inference.engine import Engine
from bayesnet.model.evidence import Evidence
from bayesnet.tabular import Columns, columns_of


class ValuedObservation(NamedTuple):
    """A variable, and the `value` of knowing it `before` a decision. `bits` are about any target variable."""

    variable: str
    value: float
    before: str
    bits: float | None


class ValuedObservations(Report, list[ValuedObservation]):
    """A list of the candidates, best first. `expected_utility` is that without any of them."""

    note = ""

    def __init__(self, found: Iterable[ValuedObservation], now: float, target: str, subject: str) -> None:
        super().__init__(sorted(found, key=lambda observation: -float(f"{observation.value:.11g}")))
        self.expected_utility, self._target, self._subject = now, target, subject

    def blocks(self, most: int | None = None) -> Iterator[Block]:
        most = most or MOST_SHOWN
        yield f"What to observe next {self._subject}"
        now = quantity(self.expected_utility)
        yield f"Expected utility now: {now}. A finding is worth its price only if it adds more."
        if not self:
            yield "Nothing is left to observe."
            return
        rows = [["observe", "before", "adds", "", f"bits about {self._target}" * (self[0].bits is not None)]]
        for variable, value, before, bits in self[:most]:
            drawn = bar(value / self[0].value) if value else ""
            rows.append([variable, before, quantity(value), drawn, "" if bits is None else decimal(bits, 3)])
        yield Table(rows, "<<><>")
        if len(self) > most:
            yield f"… and {len(self) - most:,} more."

    def _frame_columns(self) -> Columns:
        return columns_of((own._asdict() for own in self), ValuedObservation._fields)

    def to_dict(self, most: int | None = None) -> dict[str, Any]:
        observations = [observation._asdict() for observation in self[:most]]
        return {"expected_utility": self.expected_utility, "observations": observations}


def valued_observations(
    engine: Engine, target: str | None, evidence: Evidence, among: Sequence[int] | None, recall: bool
) -> ValuedObservations:
    """Solves once per candidate. Each is known at the decision `target`, or else as early as it can be."""
    model, names = engine.model, engine.model.labels.names
    solution = solve(engine, evidence, False, recall)
    evidence, position = solution.evidence, None if target is None else model.position(target)
    decision = open_decision_named(model, evidence, target if position in model.decisions else None)
    before = decision if position == decision else None
    if among is None:
        known = {position, *model.decisions, *evidence.applied(model.sizes)[0]}
        causes, knows = last_causes(model, evidence), {v: {*solution.knows(v)} for v in solution.policies}
        times = {}
        for v in sorted({*range(model.own)} - known):
            unaware = (own for own in knowers(solution, causes[v], before) if v not in knows[own])
            if (first := next(unaware, None)) is not None:
                times[v] = first
    else:
        times = {v: knower(solution, [v], before) for v in among}

    # Bits need no policy only where nothing depends on an open decision.
    bits: dict[str, float] = {}
    if position is not None and not solution.policies.keys() & model.ancestors(
        [position, *times], evidence.do
    ):
        bits = dict(next_observations(engine, position, evidence, [*times]))
    found = (
        ValuedObservation(names[v], float(gain(solution, [v], own)), names[own], bits.get(names[v]))
        for v, own in times.items()
    )
    subject = with_evidence(
        "before deciding" + ("" if before is None else f" on {names[before]}"), model, evidence
    )
    return ValuedObservations(
        found, solution.worth.value, "" if position is None else names[position], subject
    )
