"""What a question would cost, for people."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bayesnet.display import encodable, html_table, listed, text_table
from bayesnet.errors import TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.factors import setting_of
from bayesnet.inference.limits import byte_size
from bayesnet.inference.ordering import BEYOND_REACH
from bayesnet.inference.routes import Goal
from bayesnet.model.evidence import Evidence


@dataclass(frozen=True, repr=False)
class Cost:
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
    """The cost of the marginals of `variables`, or of all. It plans, and computes nothing."""
    names = engine.model.labels.names
    setting = engine.factors.implied(setting_of(engine.model, evidence))
    goal = Goal.posteriors(None if variables is None else tuple(variables))
    try:
        routes, fits = engine.routes(setting, goal), True
    except TooLargeError:
        asked = range(len(names)) if variables is None else variables
        try:
            routes, fits = [engine.planner(setting, goal).route(goal, asked)], False
        except TooLargeError:
            return Cost((), math.inf, math.inf, math.inf, (), False)
    # A slice over a link of a noisy-OR shows as one over its gate.
    gates = {link: gate for gate, links in engine.factors.auxiliaries.items() for link in links}
    return Cost(
        tuple(
            dict.fromkeys(
                names[v]
                for route in routes
                for step in route.plan.steps
                for v in step.summed
                if v not in gates
            )
        ),
        round(sum(route.work for route in routes)),
        max(max(route.plan.entries) for route in routes),
        max(route.memory for route in routes),
        tuple(dict.fromkeys(names[gates.get(v, v)] for route in routes for v in route.sliced)),
        fits,
    )
