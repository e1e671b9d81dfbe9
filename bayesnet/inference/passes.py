"""Following a route: the passes that each kind of goal needs, over all of its slices."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import Probability, log_of
from bayesnet.inference.arithmetic import FLOATS, LOGS, TRUSTED, WHOLE, Arithmetic, underflows
from bayesnet.inference.executor import Tape, Tick, backward, forward, restored
from bayesnet.inference.factors import Factors, Setting
from bayesnet.inference.routes import Route
from bayesnet.model.conditionals import Array
from bayesnet.progress import progress_bar

LONG_SECONDS = 2.0


class Chance(NamedTuple):
    """A probability and its natural log, which stays right where a float `value` underflows."""

    value: Probability
    log: float


class Run(NamedTuple):
    """The forward pass over one slice."""

    fixed: dict[int, int]
    result: Array
    tape: Tape
    unit: Any  # what stands for probability 1
    tick: Tick


class Weighed(NamedTuple):
    """The weight of the evidence and of some tables, not yet normalised."""

    arithmetic: Arithmetic
    total: Any
    unit: Any
    tables: dict[int, Array]

    @property
    def chance(self) -> Chance:
        if self.arithmetic is LOGS:
            return Chance(math.exp(min(self.total, 0.0)), min(self.total, 0.0))
        value = Fraction(self.total, self.unit) if self.arithmetic is WHOLE else min(self.total, 1.0)
        return Chance(value, log_of(value))

    def shares(self, table: Array) -> Array:
        """A table divided by the total."""
        if self.arithmetic is WHOLE:
            return np.asarray(table * Fraction(1, self.total), dtype=object)
        if self.arithmetic is FLOATS:
            return np.asarray(table / self.total)
        with np.errstate(over="ignore", under="ignore"):
            return np.where(table > -math.inf, np.maximum(np.exp(table - self.total), 1e-316), 0.0)


Job = Callable[[Factors, Route, Setting, Arithmetic], Weighed]


def weigh(job: Job, factors: Factors, route: Route, setting: Setting, exact: bool) -> Weighed:
    """Do the job in floats, and again in logs wherever underflow could have changed its answer."""
    if exact:
        return job(factors, route, setting, WHOLE)
    with underflows() as found:
        weighed = job(factors, route, setting, FLOATS)
        tables = weighed.tables.values() if found else ()
        if weighed.total > TRUSTED and all(table.min() > TRUSTED for table in tables):
            return weighed
        return job(factors, route, setting, LOGS)


def runs(
    factors: Factors, route: Route, setting: Setting, arithmetic: Arithmetic, maximise: bool = False
) -> Iterator[Run]:
    """The forward pass over each slice in turn; over the whole, if the route is not sliced."""
    plan, sizes = route.plan, [factors.sizes[variable] for variable in route.sliced]
    watch: Any = nullcontext()
    if route.seconds > LONG_SECONDS:
        taped = [step for node, step in enumerate(plan.steps, plan.inputs) if node in route.visited]
        operands = [
            plan.entries[step.left.node] + plan.entries[step.right.node] for step in plan.steps + taped
        ]
        watch, whole = progress_bar("Eliminating variables"), math.prod(sizes) * sum(operands)
    with watch as progress:
        done = 0

        def advance(amount: int) -> None:
            nonlocal done
            progress((done := done + amount) / whole)

        tick = progress and advance
        for states in itertools.product(*map(range, sizes)):
            if states:
                setting = setting._replace(fixed=setting.fixed | dict(zip(route.sliced, states, strict=True)))
            inputs, unit = factors.arrays_of(route.owners, setting, arithmetic)
            result, tape = forward(plan, inputs, arithmetic, route.visited, maximise, tick)
            yield Run(setting.fixed, result, tape, unit, tick)
            tape.clear()


def _add(tables: dict[int, Array], key: int, table: Array, arithmetic: Arithmetic) -> None:
    tables[key] = arithmetic.plus(tables[key], table) if key in tables else table


def _sum(total: Any, part: Any, arithmetic: Arithmetic) -> Any:
    return float(np.logaddexp(total, part)) if arithmetic is LOGS else total + part


def marginals(factors: Factors, route: Route, setting: Setting, arithmetic: Arithmetic) -> Weighed:
    """The weight of each state of each free variable that was asked for."""
    sizes, reads, total = factors.sizes, route.reads, arithmetic.zero
    tables: dict[int, Array] = {}
    for run in runs(factors, route, setting, arithmetic):
        total = _sum(total, run.result.item(), arithmetic)
        for variable in route.sliced:
            if variable in route.asked:
                table = np.full(sizes[variable], arithmetic.zero, arithmetic.dtype)
                table[run.fixed[variable]] = run.result.item()
                _add(tables, variable, table, arithmetic)
        for (node, scope, _, _), value, gradient in backward(
            route.plan, run.tape, arithmetic, route.visited, run.tick
        ):
            if node in reads:
                joint = arithmetic.times(value, gradient)
                for variable in reads[node]:
                    if len(scope) == 1:
                        table = joint.ravel()
                    else:
                        before = math.prod([sizes[other] for other in scope[: scope.index(variable)]])
                        table = arithmetic.plus.reduce(joint.reshape(before, sizes[variable], -1), (0, 2))
                    _add(tables, variable, table, arithmetic)
    return Weighed(arithmetic, total, run.unit, tables)


def joint(factors: Factors, route: Route, setting: Setting, arithmetic: Arithmetic) -> Weighed:
    """The weight of each combination of the free variables' states, in a table keyed by the first of them."""
    total, free = arithmetic.zero, route.plan.scopes[-1]
    tables: dict[int, Array] = {}
    for run in runs(factors, route, setting, arithmetic):
        total = _sum(total, arithmetic.plus.reduce(run.result.ravel(), keepdims=True).item(), arithmetic)
        if free:
            _add(tables, free[0], run.result, arithmetic)
    return Weighed(arithmetic, total, run.unit, tables)


def gradients(factors: Factors, route: Route, setting: Setting, arithmetic: Arithmetic) -> Weighed:
    """The derivative of the evidence's weight by each entry of each owner's rows."""
    plan, total = route.plan, arithmetic.zero
    tables: dict[int, Array] = {}
    for run in runs(factors, route, setting, arithmetic):
        total = _sum(total, run.result.item(), arithmetic)
        found = {
            operand.node: restored(operand, gradient, [factors.sizes[v] for v in plan.scopes[operand.node]])
            for operand, _, gradient in backward(plan, run.tape, arithmetic, route.visited, run.tick)
            if operand.node < plan.inputs
        }
        in_order = map(found.__getitem__, itertools.count())
        for owner in route.owners:
            rows = factors.by_rows(owner, in_order, setting._replace(fixed=run.fixed), arithmetic)
            if rows is not None:
                _add(tables, owner, rows, arithmetic)
    return Weighed(arithmetic, total, run.unit, tables)
