"""From counts to tables: at once if the cases are complete, and otherwise by EM."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesnet.cases.arguments import amount, whole_number
from bayesnet.cases.em import Climb, Counts, climb, evaluate
from bayesnet.model.conditionals import Array
from bayesnet.progress import Progress

# The random share of EM's starting tables. Without it, hidden states stay alike and zeros stay zero.
_JITTER = 0.1


class Settings(NamedTuple):
    pseudocount: float | None = None  # None: each row gets one count per state, split as its present numbers
    prior_weight: float = 0.0
    seed: int = 0
    max_iterations: int = 500
    tolerance: float = 1e-7
    updates: bool = False  # each row starts from the `counts` that it has


def read_settings(
    pseudocount: float | None, prior_weight: float, seed: int, max_iterations: int, tolerance: float
) -> Settings:
    """The arguments of `fit`, checked."""
    weight = amount(prior_weight, "prior_weight")
    return Settings(
        (0.0 if weight else None) if pseudocount is None else amount(pseudocount, "pseudocount"),
        weight,
        whole_number(seed, "seed"),
        whole_number(max_iterations, "max_iterations", least=1),
        amount(tolerance, "tolerance"),
    )


@np.errstate(under="ignore")
def estimate(counter: Counts, settings: Settings, weight: float, progress: Progress) -> Climb:
    """The best entries for cases of this total `weight`."""
    flat, prior, enough = counter.flat, _prior(counter, settings), settings.tolerance * weight
    present = flat.present()
    if not counter.needs_inference:
        top = evaluate(counter, prior, flat.normalised(counter.direct + prior, present))
        return Climb(top, (top.objective,), True)

    noise = flat.normalised(np.random.default_rng(settings.seed).exponential(size=len(present)), present)
    # The jittered present row weighs as one case, so it only matters in rows that few cases show directly.
    known = counter.visible + prior * settings.updates
    start = flat.normalised(known + (1 - _JITTER) * present + _JITTER * noise, present)
    result = climb(counter, prior, evaluate(counter, prior, start), settings.max_iterations, enough, progress)
    declared = evaluate(counter, prior, present)
    if declared.objective > result.top.objective:
        # The random start ended below the declared tables' objective, so start again from those.
        return climb(counter, prior, declared, settings.max_iterations, enough, progress)

    # A row that no case affects would keep its random start, so it gets its present numbers back.
    top = result.top
    unmoved = flat.row_totals(np.abs(top.entries - start)) < 1e-9
    idle = (flat.row_totals(counter.visible + prior) == 0) & (unmoved | (top.support < 1e-9))
    return result._replace(top=top._replace(entries=np.where(idle, present, top.entries)))


def _prior(counter: Counts, settings: Settings) -> Array:
    """The counts that each entry starts with."""
    flat = counter.flat
    if settings.updates:
        variables = {v: flat.model.variables[v] for v in flat.tables}
        return flat.joined(
            {v: own.rows * own.counts[:, None] for v, own in variables.items() if own.counts is not None}
        )
    prior = (
        flat.present() / flat.uniform()
        if settings.pseudocount is None
        else np.full(flat.size, settings.pseudocount)
    )
    return prior + counter.imagined(settings.prior_weight) if settings.prior_weight else prior
