"""How one question gets answered: which factors it needs, the plan over them, and what that costs.

Only ancestors of the question take part. A plan that needs too much memory is sliced: run once for
each combination of a few variables' states, and the results added up.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Container
from typing import Literal, NamedTuple

from bayesnet.errors import TooLargeError
from bayesnet.inference.factors import Factors, Scope, Setting
from bayesnet.inference.limits import Limits
from bayesnet.inference.ordering import elimination_order
from bayesnet.inference.plan import Plan, plan_elimination, rebuilt
from bayesnet.inference.refining import refined

# Rough prices in seconds. They only choose between ways to get the same answer.
PLANNING_SECONDS = 25e-6  # per variable
STEP_SECONDS, ENTRY_SECONDS, WORK_SECONDS = 4e-6, 2e-9, 5e-11
# Running a step once more counts as this many multiply-adds, so that slicing cannot go on for ever.
_STEP_WORK = 20_000


class Goal(NamedTuple):
    kind: Literal["marginals", "gradients", "joint", "best", "draws"]
    variables: Scope | None = ()  # None is all of them

    @staticmethod
    def posteriors(variables: Scope | None) -> Goal:
        """One variable is simply kept to the end, which spares the backward pass."""
        return Goal("joint" if variables and len(variables) == 1 else "marginals", variables)


class Price(NamedTuple):
    """What one number costs, in bytes and in multiply-adds of floats."""

    bytes: int = 8
    effort: int = 1


class Route(NamedTuple):
    owners: list[int]  # the variables whose factors take part
    asked: Collection[int]
    sliced: Scope
    plan: Plan
    reads: dict[int, list[int]]  # the variables whose marginals each node gives
    visited: Container[int]  # the nodes that are needed after the forward pass
    memory: float
    work: float
    seconds: float


class Planner(NamedTuple):
    """Finds the routes for one pattern of evidence. It never looks at a probability or an observed state."""

    factors: Factors
    setting: Setting
    limits: Limits
    price: Price = Price()

    def routes(self, goal: Goal) -> list[Route]:
        """One route, or for marginals several that are cheaper together. Raises TooLargeError."""
        asked = range(len(self.factors.model.sizes)) if goal.variables is None else goal.variables
        try:
            whole = self.fitted(goal, self.route(goal, asked))
        except TooLargeError:
            parts = self._by_sink(goal, asked, self.limits.work * 1e-9)
            if parts:
                return parts
            raise
        return (whole.seconds > 0.02 and self._by_sink(goal, asked, whole.seconds / 2)) or [whole]

    def owners(self, asked: Collection[int]) -> list[int]:
        """The variables that are not barren."""
        model, (fixed, weights, cut) = self.factors.model, self.setting
        if len(asked) == len(model.sizes):
            return list(range(len(asked)))
        return sorted(model.ancestors([*asked, *weights, *(v for v in fixed if v < len(model.sizes))], cut))

    def route(self, goal: Goal, asked: Collection[int]) -> Route:
        """The route in one piece, whatever it costs."""
        owners, sizes = self.owners(asked), self.factors.sizes
        scopes = list(self.factors.scopes_of(owners, self.setting))
        last: set[int] = set()
        if goal.kind in ("joint", "best"):
            last = set(self.factors.axes(asked)).difference(self.setting.fixed)
        only_sums = goal.kind == "best" and not last
        if goal.kind == "best" and all(map(last.issuperset, scopes)):
            last = set()
        # Only floats have a matmul that makes a multiply-add much cheaper than an entry.
        work_share = 1.0 if goal.kind == "best" or self.price.effort > 1 else WORK_SECONDS / ENTRY_SECONDS
        uses = self.price.effort * (1 if goal.kind == "joint" else 3)
        order = elimination_order(scopes, sizes, self.limits, last, uses)
        plan = refined(
            plan_elimination(scopes, sizes, order, last, goal.kind == "joint"), sizes, work_share, uses
        )
        return self._priced(
            goal, owners, asked, plan._replace(sums=len(plan.steps)) if only_sums else plan, ()
        )

    def fitted(self, goal: Goal, route: Route) -> Route:
        """The route, sliced until it is within the limits. Raises TooLargeError."""
        whole, sizes = route, self.factors.sizes
        while route.memory > self.limits.memory and route.work <= self.limits.work:
            relief: dict[int, float] = {}
            for scope, entries in zip(route.plan.scopes, route.plan.entries, strict=True):
                for variable in scope:
                    relief[variable] = relief.get(variable, 0) + entries
            # Slices of a joint are not added up, and a maximum must stay outside the sums.
            free = relief.keys() - route.asked if goal.kind == "joint" else relief.keys()
            free = relief.keys() & route.asked if goal.kind == "best" else free
            if not free:
                break
            chosen = max(free, key=lambda v: (relief[v] * (1 - 1 / sizes[v]) / math.log(sizes[v]), -v))
            plan = rebuilt(route.plan, sizes, route.plan.pairs(), without=chosen)
            route = self._priced(goal, route.owners, route.asked, plan, (*route.sliced, chosen))
        if route.memory > self.limits.memory or route.work > self.limits.work:
            raise self.limits.refusal(whole.memory, whole.work)
        return route

    def _priced(
        self, goal: Goal, owners: list[int], asked: Collection[int], plan: Plan, sliced: Scope
    ) -> Route:
        reads: dict[int, list[int]] = {}
        visited: Collection[int] = ()
        if goal.kind == "marginals":
            for variable, node in plan.smallest_holders(asked).items():
                reads.setdefault(node, []).append(variable)
            visited = plan.paths_to(reads)
        elif goal.kind == "gradients":
            visited = plan.paths_to(range(plan.inputs - len(plan.units)))
        elif goal.kind != "joint":
            visited = range(plan.inputs + plan.sums, len(plan.scopes))

        passes = 1 + 2 * len(visited) / len(plan.scopes)
        slices = math.prod([self.factors.sizes[variable] for variable in sliced])
        steps, entries = len(plan.steps), sum(plan.entries)
        work = plan.work * passes * slices * self.price.effort
        seconds = (steps * STEP_SECONDS + entries * ENTRY_SECONDS) * passes * slices + work * WORK_SECONDS
        memory = self.price.bytes * (4 * entries if entries < 10_000 else _most_entries(plan, visited))
        work += (slices - 1) * steps * _STEP_WORK
        return Route(owners, asked, sliced, plan, reads, visited, memory, work, seconds)

    def _by_sink(self, goal: Goal, asked: Collection[int], most_seconds: float) -> list[Route] | None:
        """Unobserved children tie their parents together, but only when several are asked for at once."""
        if goal.kind != "marginals":
            return None
        model, observed = self.factors.model, self.owners(())
        left = set(asked).difference(observed)
        upstream = model.ancestors([p for v in left for p in model.parents[v]], self.setting.cut)
        sinks = [
            variable for variable in reversed(model.order) if variable in left and variable not in upstream
        ]
        if len(sinks) < 2 or len(sinks) * len(observed) * 2 * PLANNING_SECONDS > most_seconds:
            return None
        left, routes = set(asked), []
        for sink in sinks:
            owners = self.owners([sink])
            try:
                routes.append(self.fitted(goal, self.route(goal, sorted(left.intersection(owners)))))
            except TooLargeError:
                return None
            left.difference_update(owners)
            most_seconds -= routes[-1].seconds + len(owners) * PLANNING_SECONDS
            if most_seconds < 0:
                return None
        return routes


def _most_entries(plan: Plan, visited: Container[int]) -> int:
    """The most entries in memory at once, with room for the copies and gradients of the largest step."""
    entries, inputs = plan.entries, plan.inputs
    held = most = 0
    for node, (left, right, _, _) in enumerate(plan.steps, inputs):
        a, b = entries[left.node], entries[right.node]
        most = max(most, held + 3 * (a + b) + 2 * entries[node])
        held += entries[node] - a * (left.node >= inputs) - b * (right.node >= inputs)
        if node in visited:
            held += a + b
    return most
