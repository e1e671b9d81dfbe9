"""A model with what has been worked out for it: its factors, its plans and its compiled programs."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from bayesnet.inference.arithmetic import WHOLE
from bayesnet.inference.cache import Cache
from bayesnet.inference.factors import Factors, Setting
from bayesnet.inference.limits import Limits
from bayesnet.inference.routes import Goal, Planner, Price, Route
from bayesnet.inference.switching import Switch
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

_CACHED_STEPS = 100_000  # about 80 MB
_DEFAULT_LIMITS = Limits()


class Engine:
    """Its caches only ever change how fast an answer comes, so threads can share it."""

    def __init__(self, model: Model, limits: Limits = _DEFAULT_LIMITS, like: Engine | None = None) -> None:
        self.model = model
        self.limits = limits
        self.factors = Factors(model)
        self._routes: Cache[list[Route]] = like._routes if like else Cache(_CACHED_STEPS)
        self.switch: Switch = Switch(self.factors, limits, like.switch if like else None)

    def with_model(self, model: Model) -> Engine:
        """An engine for another model. It shares this one's plans if only the numbers differ."""
        engine = Engine(model, self.limits, self)
        return engine if engine.factors.share_with(self.factors) else Engine(model, self.limits)

    def with_limits(self, limits: Limits) -> Engine:
        """An engine with nothing planned yet, and compiled afresh if this one is."""
        return _made(self.model, limits, self.switch.prepared)

    def compiled(self) -> Engine:
        """An engine whose program for any evidence is ready, if that is within the limits."""
        if self.switch.prepared:
            return self
        engine = Engine(self.model, self.limits, self)
        engine.switch.prepare()
        return engine

    @cached_property
    def starts(self) -> dict[str, tuple[Variable, int]]:
        """Each variable by name, with where its states start among all states."""
        return {
            v.name: (v, start) for v, start in zip(self.model.variables, self.model.offsets, strict=False)
        }

    def planner(self, setting: Setting, goal: Goal, exact: bool = False) -> Planner:
        planner = Planner(self.factors, setting, self.limits)
        if not exact:
            return planner
        # Exact numbers grow with every table multiplied in.
        owners = planner.owners(range(len(self.model.sizes)) if goal.variables is None else goal.variables)
        bits = 1 << self.factors.arrays_of(owners, setting, WHOLE)[1].bit_length().bit_length()
        return planner._replace(price=Price(40 + bits // 24, 200 + bits // 8))

    def routes(self, setting: Setting, goal: Goal, exact: bool = False) -> list[Route]:
        """The routes to a goal, reused while the same variables are observed. Raises TooLargeError."""
        planner = self.planner(setting, goal, exact)
        key = (
            goal,
            frozenset(setting.fixed),
            frozenset(setting.weights),
            frozenset(setting.cut),
            planner.price,
        )
        routes = self._routes.get(key)
        if routes is None:
            routes = planner.routes(goal)
            self._routes.put(key, routes, sum([len(route.plan.steps) + len(key[1]) + 10 for route in routes]))
        return routes

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (self.model, self.limits, self.switch.prepared)


def _made(model: Model, limits: Limits, compiled: bool) -> Engine:
    engine = Engine(model, limits)
    return engine.compiled() if compiled else engine
