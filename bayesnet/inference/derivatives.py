"""How the probability of the evidence depends on every entry of the tables, from one backward pass."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from fractions import Fraction

import numpy as np

from bayesnet.inference.conflict import impossible
from bayesnet.inference.engine import Engine
from bayesnet.inference.execution.passes import run
from bayesnet.inference.numbers import Chance, Scaled
from bayesnet.inference.planning.planner import Goal
from bayesnet.inference.problem import index_of, pose
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence


def log_gradients(engine: Engine, evidence: Evidence, exact: bool = False) -> dict[int, Array]:
    """The derivative of log P(evidence) by each entry of the rows of the evidence's ancestors."""
    found, gradients = differentiate(engine, evidence, (), exact)
    if found.log == -math.inf:
        raise impossible(engine, evidence)
    return gradients


def gradients_over(engine: Engine, evidence: Evidence, whole: Chance, exact: bool) -> dict[int, Array]:
    """The derivatives of P(evidence), divided by a larger chance. The evidence may be impossible."""
    return differentiate(engine, evidence, (), exact, over=whole.as_fraction())[1]


def differentiate(
    engine: Engine,
    evidence: Evidence,
    also: Collection[int],
    exact: bool = False,
    by_logs: bool = False,
    over: Fraction | None = None,
) -> tuple[Chance, dict[int, Array]]:
    """P(evidence) and `log_gradients`, for the ancestors of `also` too. They are 0 if it is impossible.

    With `by_logs` they are by the log of each entry of a table, which gives its posterior probability.
    They are divided by `over`, if that is given, in place of P(evidence).
    """
    model, factors, arithmetic = engine.model, engine.factors, engine.arithmetic(exact)
    problem = pose(factors, evidence, also, arithmetic, fold=False)
    total, _, by_factor = run(problem, engine.schedule(problem, Goal(gradients=True)))[:3]
    divisor = total
    if over is not None:
        (array, least, _), one = arithmetic.weights([over * problem.unit if exact else over])
        divisor = (array * Fraction(1, one) if exact else array).reshape(()), least, 0
    in_order: Iterator[Scaled] = map(by_factor.__getitem__, range(len(by_factor)))
    in_order, gradients = (
        map(arithmetic.times, in_order, problem.tables, strict=False) if by_logs else in_order,
        {},
    )
    for owner in problem.owners:
        if owner not in evidence.do:
            whole = [
                np.full([factors.sizes[v] for v in scope], arithmetic.zero) for scope in factors.scopes[owner]
            ]
            for array, scope in zip(whole, factors.scopes[owner], strict=True):
                array[index_of(scope, problem.fixed)] = arithmetic.shares(next(in_order), divisor)
            conditional = model.variables[owner].conditional
            rows = (conditional.uses if by_logs else conditional.gradient)(model.parents[owner], whole)
            gradients[owner] = rows * factors.exact(owner)[1] if exact else rows
    return arithmetic.chance(total, problem.unit), gradients
