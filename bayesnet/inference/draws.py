"""Exact draws from a posterior, made by going back through the elimination."""

from __future__ import annotations

import math

import numpy as np

from bayesnet.inference import passes, queries
from bayesnet.inference.arithmetic import FLOATS, LOGS, TRUSTED
from bayesnet.inference.engine import Engine
from bayesnet.inference.executor import descend
from bayesnet.inference.factors import setting_of
from bayesnet.inference.routes import Goal
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence

_TERMS_AT_ONCE = 1 << 20


def draw_upstream(engine: Engine, evidence: Evidence, n: int, rng: np.random.Generator) -> dict[int, Array]:
    """`n` joint draws of the states of the evidence's variables and their ancestors."""
    factors, model = engine.factors, engine.model
    setting = factors.implied(setting_of(model, evidence))
    (route,) = engine.routes(setting, Goal("draws"))
    whole = queries.total(engine, evidence)
    if whole.log == -math.inf:
        raise queries.impossible(engine, evidence)
    arithmetic = FLOATS if whole.value > TRUSTED else LOGS

    def chances(terms: Array) -> Array:
        return np.exp(terms - terms.max(axis=-1, keepdims=True)) if arithmetic is LOGS else terms

    drawn = {v: np.zeros(n, np.min_scalar_type(-model.sizes[v])) for v in route.owners}
    at_once = max(1, _TERMS_AT_ONCE // max(step.left.shape[2] for step in route.plan.steps))
    with np.errstate(under="ignore"):
        slices = np.zeros(n, np.int8)
        if route.sliced:
            totals = [run.result.item() for run in passes.runs(factors, route, setting, arithmetic)]
            slices = _pick(chances(np.array(totals)), n, rng)
        for number, run in enumerate(passes.runs(factors, route, setting, arithmetic)):
            rows = np.flatnonzero(slices == number)
            for start in range(0, len(rows), at_once):
                part = rows[start : start + at_once]

                def choose(terms: Array, count: int = len(part)) -> Array:
                    return _pick(chances(terms), count, rng)

                states = run.fixed | descend(route.plan, run.tape, factors.sizes, arithmetic, choose)
                for variable, column in drawn.items():
                    column[part] = states.get(variable, 0)
    return drawn


def _pick(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """A position for each of `count` draws, in proportion to its row of weights or to the one row."""
    running = weights.cumsum(axis=-1)
    # A threshold above 0 and no more than the total never lands on a weight of 0.
    thresholds = np.maximum((1 - rng.random(count)) * running[..., -1], 5e-324)
    if running.ndim == 1:
        return np.asarray(running.searchsorted(thresholds))
    picked: Array = (running < thresholds[:, None]).sum(axis=1)
    return picked
