"""The questions. Variables are positions in the model; answers come back normalised and checked."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bayesnet.display import log_of
from bayesnet.errors import TooLargeError
from bayesnet.inference import certainty, passes
from bayesnet.inference.arithmetic import LOGS, WHOLE, normalise
from bayesnet.inference.conflict import impossible as impossible
from bayesnet.inference.engine import Engine
from bayesnet.inference.executor import descend
from bayesnet.inference.factors import Scope, Setting, setting_of
from bayesnet.inference.passes import Chance as Chance
from bayesnet.inference.relevance import relevant
from bayesnet.inference.results import Assignment, Distribution, Joint, Marginals
from bayesnet.inference.routes import Goal
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import NO_EVIDENCE, Allowed, Evidence, timing_note

# Probabilities, where each variable's start among them, and the chance of the evidence.
_Found = tuple[Sequence[Any], Sequence[int] | Mapping[int, int], Chance]
_Result = TypeVar("_Result", Distribution, Joint, Marginals)


class Posteriors(NamedTuple):
    values: Array  # every state's, laid out by the model's offsets; 0 for variables not asked for
    chance: Chance  # of the evidence


def query(engine: Engine, variable: int, evidence: Evidence, exact: bool = False) -> Distribution:
    """The posterior of one variable."""
    values, starts, _ = _possible(engine, evidence, (variable,), exact, any_scale=True)
    result = Distribution(engine.model.variables[variable], values, starts[variable])
    return _noted(result, engine, evidence) if evidence.do else result


def marginals(
    engine: Engine, evidence: Evidence, variables: Sequence[int] | None = None, exact: bool = False
) -> Marginals:
    """The posteriors of some variables, or of all."""
    model = engine.model
    values, starts, found = _possible(
        engine, evidence, None if variables is None else tuple(variables), exact
    )
    if found.log >= certainty.NEAR_CERTAIN and (evidence.given or evidence.likelihood):
        found = settled(engine, found, evidence, evidence.only([]))
    if variables is None:
        by_name = engine.starts
    else:
        by_name = {model.variables[v].name: (model.variables[v], starts[v]) for v in variables}
    result = Marginals(model, by_name, values, *found)
    return _noted(result, engine, evidence) if evidence.do else result


def posteriors(
    engine: Engine, evidence: Evidence, variables: Sequence[int] | None = None, exact: bool = False
) -> Posteriors:
    """As `marginals`, in one flat array."""
    offsets, dtype = engine.model.offsets, object if exact else float
    values, starts, found = _possible(
        engine, evidence, None if variables is None else tuple(variables), exact
    )
    if variables is None:
        return Posteriors(np.array(values, dtype), found)
    flat = np.zeros(offsets[-1], dtype)
    for v in variables:
        flat[offsets[v] : offsets[v + 1]] = values[starts[v] : starts[v] + engine.model.sizes[v]]
    return Posteriors(flat, found)


def total(engine: Engine, evidence: Evidence, exact: bool = False) -> Chance:
    """The probability of the evidence, which may be 0."""
    return solve(engine, evidence, (), exact)[2]


def chance(engine: Engine, event: Mapping[int, Allowed], evidence: Evidence, exact: bool = False) -> Chance:
    """The probability of an event, given the evidence."""
    found = _ratio(total(engine, evidence.also(event), exact), _possible(engine, evidence, (), exact)[2])
    if found.log < certainty.NEAR_CERTAIN:
        return found
    return settled(engine, found, NO_EVIDENCE.also(event), evidence)


def settled(engine: Engine, found: Chance, event: Evidence, evidence: Evidence) -> Chance:
    """`found`, the chance of the findings in `event` given `evidence`, as 1 only if they are certain."""
    return certainty.settled(found, event, partial(possible_states, engine, evidence))


def possible_states(engine: Engine, evidence: Evidence, variables: Sequence[int]) -> dict[int, list[int]]:
    """The states that the evidence leaves to each of the variables."""
    values, starts, _ = _possible(engine, evidence, tuple(variables), False, any_scale=True)
    sizes = engine.model.sizes
    return {v: [state for state in range(sizes[v]) if values[starts[v] + state]] for v in variables}


def joint(engine: Engine, variables: Sequence[int], evidence: Evidence, exact: bool = False) -> Joint:
    """The posterior of each combination of the variables' states."""
    model, asked = engine.model, tuple(variables)
    shape = [model.sizes[v] for v in engine.factors.axes(asked)]
    if 8 * math.prod(shape) > engine.limits.memory:
        entries = min(math.prod(shape), 10**300)
        raise engine.limits.refusal(8.0 * entries, float(entries))
    goal = Goal("joint", asked)
    setting = relevant(model, _setting(engine, evidence), asked)
    (route,) = engine.routes(setting, goal, exact)
    weighed = passes.weigh(passes.joint, engine.factors, route, setting, exact)
    _check(engine, evidence, weighed.chance)
    free = route.plan.scopes[-1]
    shares = weighed.shares(weighed.tables[free[0]]) if free else np.array(Fraction(1) if exact else 1.0)
    if not exact and np.count_nonzero(shares) > 1:
        np.minimum(shares, certainty.BELOW_ONE, out=shares)
    values = np.full(shape, Fraction(0) if exact else 0.0)
    index = [setting.fixed.get(v, slice(None)) for v in engine.factors.axes(asked)]
    values[(*index, ...)] = shares.transpose([free.index(v) for v in asked if v in free])
    return _noted(Joint([model.variables[v] for v in asked], values.ravel()), engine, evidence)


def most_probable(
    engine: Engine, evidence: Evidence, over: Sequence[int] | None = None, exact: bool = False
) -> Assignment:
    """The best assignment to `over`, or to every unobserved variable, with all others summed out."""
    model, factors, setting = engine.model, engine.factors, _setting(engine, evidence)
    try:
        (route,) = engine.routes(setting, Goal("best", None if over is None else tuple(over)), exact)
    except TooLargeError as error:
        if over is None:
            error.args = (f"{error} Name the variables that matter with over=.",)
        raise
    whole = _possible(engine, evidence, (), exact)[2]
    arithmetic, best, states = WHOLE if exact else LOGS, None, {}
    with np.errstate(under="ignore"):
        for run in passes.runs(factors, route, setting, arithmetic, maximise=True):
            if best is None or run.result.item() > best.total:
                best = passes.Weighed(arithmetic, run.result.item(), run.unit, {})
                states = run.fixed | descend(route.plan, run.tape, factors.sizes, arithmetic, _first_best)
    assert best is not None
    asked = [v for v in range(len(model.sizes)) if v not in setting.fixed] if over is None else over
    chosen: dict[int, Allowed] = {v: states.get(v, 0) for v in asked}
    named = {model.variables[v].name: model.variables[v].states[states.get(v, 0)] for v in asked}
    found = settled(engine, _ratio(best.chance, whole), Evidence(chosen, {}, {}), evidence)
    return Assignment(named, *found, timing_note(model, evidence))


def log_gradients(engine: Engine, evidence: Evidence, exact: bool = False) -> dict[int, Array]:
    """The derivative of log P(evidence) by each entry of the rows of the evidence's ancestors."""
    found, gradients = differentiate(engine, evidence, (), exact)
    _check(engine, evidence, found)
    return gradients


def differentiate(
    engine: Engine, evidence: Evidence, also: Scope | None, exact: bool = False
) -> tuple[Chance, dict[int, Array]]:
    """P(evidence) and, unless it is 0, `log_gradients` for the ancestors of `also` too. None is all."""
    setting = _setting(engine, evidence)
    (route,) = engine.routes(setting, Goal("gradients", also), exact)
    weighed = passes.weigh(passes.gradients, engine.factors, route, setting, exact)
    tables = weighed.tables if weighed.chance.log > -math.inf else {}
    return weighed.chance, {variable: weighed.shares(table) for variable, table in tables.items()}


def solve(
    engine: Engine, evidence: Evidence, asked: Scope | None, exact: bool = False, any_scale: bool = False
) -> _Found:
    """Posteriors by the quickest way to hand; none if the evidence is impossible.

    `any_scale` says that the probability of the evidence matters only if it is 0.
    """
    setting, switch = setting_of(engine.model, evidence), engine.switch
    program, decided = (None, False) if exact else switch.program(setting, asked)
    if program is None or not decided:
        goal, sliced = Goal.posteriors(asked), engine.factors.implied(setting)
        if any_scale and asked:
            sliced = relevant(engine.model, sliced, asked)
        routes = engine.routes(sliced, goal, exact)
        seconds = sum([route.seconds for route in routes])
        if program is None or seconds < program.seconds:
            tables: dict[int, Sequence[Any]] = {}
            job = passes.joint if goal.kind == "joint" else passes.marginals
            for route in routes:
                weighed = passes.weigh(job, engine.factors, route, sliced, exact)
                found = weighed.chance
                if found.log == -math.inf:
                    return (), (), found
                tables |= {v: _normalised(weighed, table) for v, table in weighed.tables.items()}
            if not exact:
                switch.charge(setting, asked, len(routes[0].owners), seconds)
            return *_flattened(engine, setting, asked, tables, exact), _certain(evidence, found)
    values, starts, value, log = program.answer(setting)
    return values, starts, _certain(evidence, Chance(value, log))


def _possible(
    engine: Engine, evidence: Evidence, asked: Scope | None, exact: bool, any_scale: bool = False
) -> _Found:
    found = solve(engine, evidence, asked, exact, any_scale)
    _check(engine, evidence, found[2])
    return found


def _noted(result: _Result, engine: Engine, evidence: Evidence) -> _Result:
    if evidence.do and (evidence.given or evidence.likelihood):
        result._note = partial(timing_note, engine.model, evidence)
    return result


def _check(engine: Engine, evidence: Evidence, found: Chance) -> None:
    if found.log == -math.inf:
        raise impossible(engine, evidence)


def _setting(engine: Engine, evidence: Evidence) -> Setting:
    return engine.factors.implied(setting_of(engine.model, evidence))


def _certain(evidence: Evidence, found: Chance) -> Chance:
    """No findings at all have probability 1, however the sums round."""
    return found if evidence.given or evidence.likelihood else Chance(type(found.value)(1), 0.0)


def _normalised(weighed: passes.Weighed, table: Array) -> list[Any]:
    values: list[Any] = table.tolist()
    if weighed.arithmetic is WHOLE:
        return [Fraction(value, weighed.total) for value in values]
    normalise(values, 0, len(values), weighed.arithmetic is LOGS)
    return values


def _flattened(
    engine: Engine, setting: Setting, asked: Scope | None, tables: Mapping[int, Sequence[Any]], exact: bool
) -> tuple[list[Any], dict[int, int]]:
    """One list for all that was asked. A variable with no table is certain: fixed, or with one state."""
    sizes = engine.model.sizes
    zero, one = (Fraction(0), Fraction(1)) if exact else (0.0, 1.0)
    values: list[Any] = []
    starts = {}
    for variable in range(len(sizes)) if asked is None else asked:
        starts[variable] = len(values)
        if variable in tables:
            values += tables[variable]
        else:
            values += [zero] * sizes[variable]
            values[starts[variable] + setting.fixed.get(variable, 0)] = one
    return values, starts


def _ratio(part: Chance, whole: Chance) -> Chance:
    if isinstance(part.value, Fraction) or part.value > 1e-300:
        value = min(part.value / whole.value, type(part.value)(1))
        return Chance(value, log_of(value))
    log = min(part.log - whole.log, 0.0)
    return Chance(math.exp(log), log)


def _first_best(terms: Array) -> int:
    return int(terms.argmax())
