"""What falls outside a variable's states or bins: rescaled away if it is little, and otherwise refused."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from bayesnet.display import percent, quoted
from bayesnet.errors import InvalidNetworkError, TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.engine import Engine
from bayesnet.language.lowering.links import Lowering
from bayesnet.model.conditionals import Array, Conditional, Table
from bayesnet.model.domains import YES_NO, Domain, domain_of
from bayesnet.model.evidence import NO_EVIDENCE
from bayesnet.model.graph import Model
from bayesnet.model.policies import by_lot
from bayesnet.model.variable import Variable

MOST_OUTSIDE = 0.001 + 1e-12
_STEPS = 1000  # of a temporal network
_MOST_CHOICES = 100_000  # combinations; over more, the mean has to do


def inside(numbers: Array, domain: Domain) -> Array:
    """Rows that sum to 1, from rows with two more columns: the shares below and above the states.

    A row that lies wholly outside goes to the nearer end.
    """
    rows = numbers[:, :-2].copy()
    order = np.argsort(domain.ranks or range(len(domain.names)))
    lost = np.flatnonzero(rows.sum(axis=1) == 0)
    rows[lost, np.where(numbers[lost, -1] > numbers[lost, -2], order[-1], order[0])] = 1
    # In an array of objects, two whole numbers would divide into a float.
    return rows if rows.dtype == object else np.asarray(rows / rows.sum(axis=1, keepdims=True))


def overflow(lowering: Lowering, numbers: Array) -> Conditional | None:
    """The chance of falling outside, as a yes or no given the same parents. None if it is always small."""
    chances = np.clip(numbers[:, -2:].sum(axis=1), 0, 1)
    if chances.max() <= MOST_OUTSIDE:
        return None
    return lowering.conditional(lambda sizes: Table(np.stack([chances, 1 - chances], axis=1), sizes))


def check_outside(model: Model, doubtful: Iterable[Variable]) -> None:
    """Raises InvalidNetworkError if too much of the prior of one of these variables falls outside."""
    prefix, yes_no = model.spare_prefix, domain_of(YES_NO)
    owners = [(variable, variable.declaration) for variable in doubtful if variable.declaration]
    tests = [
        Variable(prefix + own.name, yes_no, v.parents, own.overflow) for v, own in owners if own.overflow
    ]
    engine = Engine(_with_tests(model, tests))
    for position, (variable, own) in enumerate(owners, model.own):
        key = next(key for key in ("bins", "states", "scale") if key in own.body)
        try:
            share = _peak_share(engine, position) if model.time else _worst_share(engine, position, model)
            problem = f"{percent(share)} of the prior of {quoted(own.name)} falls outside its {key}"
            problem += f" at one of the first {_STEPS:,} steps" if model.time else ""
        except TooLargeError:
            share, problem = (
                1,
                f"some of {quoted(own.name)} falls outside its {key}: how much is too costly to tell",
            )
        if share > MOST_OUTSIDE:
            remedy = "Widen them, or write truncated: yes to rescale what is inside."
            raise InvalidNetworkError(problem, remedy, value=variable.name, path=("variables", own.name, key))


def _with_tests(model: Model, tests: list[Variable]) -> Model:
    """The tests follow the model's own variables, and decisions are taken by lot."""
    variables, time = by_lot(model).variables, model.time
    if time:  # step 1 is checked on its own
        never = Table(np.array([[0.0, 1.0]]))
        first = {name: own for name, own in time.first.items() if not own.is_decision}
        time = time._replace(first=first | {t.name: Variable(t.name, t.domain, (), never) for t in tests})
    return Model((*variables[: model.own], *tests, *variables[model.own :]), time=time)


def _peak_share(engine: Engine, test: int) -> float:
    from bayesnet.temporal.sequences import peak_chance

    return peak_chance(engine, test, _STEPS)


def _worst_share(engine: Engine, test: int, model: Model) -> float:
    """The chance of yes under the choices that make it highest."""
    decisions = sorted(model.ancestors(engine.model.parents[test]).intersection(model.decisions))
    decisions = decisions if math.prod([engine.model.sizes[v] for v in decisions]) <= _MOST_CHOICES else []
    rows = np.array(queries.joint(engine, [*decisions, test], NO_EVIDENCE)).reshape(-1, 2)
    return float((rows[:, 0] / rows.sum(axis=1)).max())
