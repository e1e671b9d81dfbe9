"""What a question would cost, for people, and whether it is cheap in Fractions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bayesnet.display import encodable, html_table, listed, text_table
from bayesnet.errors import TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.limits import byte_size
from bayesnet.inference.planning.ordering import BEYOND_REACH
from bayesnet.inference.planning.planner import Goal
from bayesnet.inference.problem import pose, upstream
from bayesnet.model.evidence import Evidence
from bayesnet.tabular import Record

# Fractions cost about a thousand times what floats do, and their digits grow with each variable.
_EXACT_WORK = 20_000
# They must never be what takes a question past a low limit.
_EXACT_HEADROOM = 10_000


@dataclass(frozen=True, repr=False)
class Cost(Record):
    """The price of a question in floats; if it cannot fit the limits, that of doing it in one piece."""

    order: tuple[str, ...]  # of elimination
    work: float  # multiply-adds
    largest_table: float  # entries
    memory: float  # bytes
    sliced: tuple[str, ...]  # the plan runs once for each combination of these variables' states
    fits: bool

    def _rows(self) -> list[tuple[str, str]]:
        def count(number: float) -> str:
            return f"{number:,.0f}" if number < 1e12 else f"{number:.2g}"

        if self.work == math.inf:
            return [("work", f"more than {BEYOND_REACH:.0e} multiply-adds: the question would be refused")]
        return [
            ("order", listed(self.order) or "nothing to eliminate"),
            ("work", f"{count(self.work)} multiply-adds"),
            ("largest table", f"{count(self.largest_table)} entries"),
            ("memory", byte_size(self.memory)),
            *([("sliced over", listed(self.sliced))] if self.sliced else []),
            *([] if self.fits else [("limits", "passed: the question would be refused")]),
        ]

    def __repr__(self) -> str:
        return encodable(text_table(self._rows(), "<<"))

    def _repr_html_(self) -> str:
        return html_table(self._rows(), "<<")


def cost(engine: Engine, evidence: Evidence, variables: Sequence[int] | None = None) -> Cost:
    """The cost of the marginals of `variables`, or of all. It plans, and runs no plan."""
    names = engine.model.labels.names
    asked = range(engine.model.own) if variables is None else tuple(variables)
    goal, problem = Goal.posteriors(asked), pose(engine.factors, evidence, asked, engine.floats)
    try:
        schedules, fits = [schedule for _, schedule in engine.jobs(problem, goal, evidence)], True
    except TooLargeError:
        try:
            schedules, fits = [engine.planner.unsliced(problem.scopes, goal)], False
        except TooLargeError:
            return Cost((), math.inf, math.inf, math.inf, (), False)
    # A slice over a helper shows as one over its owner.
    owners = {helper: owner for owner, own in engine.factors.helpers.items() for helper in own}
    order = [*problem.summed, *(v for own in schedules for step in own.plan.steps for v in step.summed)]
    return Cost(
        tuple(dict.fromkeys(names[v] for v in order if v < engine.model.own)),
        round(sum(schedule.work for schedule in schedules) + sum(problem.summed.values())),
        max([*problem.summed.values(), *(max(schedule.plan.entries) for schedule in schedules)]),
        max(schedule.memory for schedule in schedules),
        tuple(dict.fromkeys(names[owners.get(v, v)] for schedule in schedules for v in schedule.sliced)),
        fits,
    )


def exact_is_cheap(engine: Engine, evidence: Evidence, asked: Sequence[int], most_variables: int) -> bool:
    """Whether to answer in Fractions when nobody has said, if no more than so many variables take part."""
    involved = upstream(engine.model, evidence, asked)
    budget = min(_EXACT_WORK, min(engine.limits) / _EXACT_HEADROOM)
    if len(involved) > most_variables:
        return False
    conditionals = [engine.model.variables[v].conditional for v in involved]
    if any(own.inexact for own in conditionals) or sum(own.entries for own in conditionals) > budget:
        return False
    return cost(engine, evidence, asked).work <= budget
