"""A circuit: a plan, forward and backward, as a flat list of products over one array of slots.

Evidence enters only as a weight on each state, so one circuit serves any values. Entries that are zero
or unused under all evidence get no slot and no product. Large dense steps stay matrix products.

The slots, in order: weights, constants, what dense steps write, what products add to, results, total.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from bayesnet.inference.factors import Factors
from bayesnet.inference.planning.plan import Builder, Operand, Plan, Step
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.inference.problem import upstream
from bayesnet.model.conditionals import Array, Scope
from bayesnet.model.evidence import Evidence

_MOST_BYTES = 1 << 35  # whatever the limits, slots are numbered in 32 bits


class CircuitKey(NamedTuple):
    """The questions that one circuit answers. A goal of `gradients` gives P(entry and evidence) instead."""

    goal: Goal
    observed: Collection[int]  # the variables that may have evidence
    forced: frozenset[int]
    most_products: int | None = None  # if given, every step becomes products, up to this many

    def variables(self, factors: Factors) -> Sequence[int]:
        """Those that take part."""
        goal, model = self.goal, factors.model
        asked = range(len(model.sizes)) if goal.gradients else {*goal.kept, *goal.marginals, *self.observed}
        return upstream(model, Evidence({}, {}, dict.fromkeys(self.forced, 0)), asked)


class Dense(NamedTuple):
    """A step left to matmul. It runs once the stages before `after` have."""

    after: int
    step: Step
    result: Operand | None  # how the next step lays out this one's result
    left: int  # the first slot of each table
    right: int
    out: int  # of the result or, going backward, of its gradient
    gradients: tuple[int | None, int | None] | None  # going backward, where those of the operands go


class Circuit(NamedTuple):
    goal: Goal
    owners: list[int]  # the variables whose factors are its constants
    size: int
    weights: Array  # a row for each variable: the first slot of its weights, their number, and their node
    first_constant: int
    sources: Array  # where each constant lies in `flat_tables`
    zeros: Array  # the entries of `flat_tables` that were dropped for being zero
    first_sum: int  # from here on, slots start at zero
    products: Array  # rows (out, a, b): add slot a times slot b to slot out
    # Rows (start, stop, first, end, forward): run these products, then rescale the table in these slots.
    stages: Array
    steps: Array  # a row (start, stop, left node, right node) for the forward products of each step
    dense: list[Dense]
    bounds: Array  # where each table of results starts, and the last ends; the total follows
    kept: Scope  # the axes of the result, if it is a joint
    seconds: float

    @property
    def bytes(self) -> int:
        return self.products.nbytes + self.sources.nbytes + 8 * self.size + 100_000


def flat_tables(factors: Factors, owners: Sequence[int]) -> Array:
    """The entries of the owners' factors, end to end, and then a 1."""
    return np.concatenate([*(table[0] for _, table in factors.of(owners)), 1.0], axis=None)


def plan_circuit(
    planner: Planner, factors: Factors, key: CircuitKey, uses: float
) -> tuple[Plan, list[int], dict[Scope, int]]:
    """A plan, the owners of its tables, and its inputs for each variable's weights and for a joint.

    Weights join at the smallest node that holds their variable. Raises TooLargeError.
    """
    owners = [v for v in key.variables(factors) if v not in key.forced]
    scopes = [scope for scope, _ in factors.of(owners)]
    # A forced variable has no table, so its weights stand in for one. A joint is read off a table of ones.
    early = [(v,) for v in sorted(key.forced)] + [key.goal.kept] * (len(key.goal.kept) > 1)
    share = 0.2 if key.most_products is None else 1.0
    plain = planner.plan([*scopes, *map(factors.axes, early)], Goal(), uses, share)

    builder = Builder(scopes, factors.sizes)
    units = [builder.add_unit(scope) for scope in plain.scopes[len(scopes) : plain.inputs]]
    inputs = {plain.scopes[node]: node for node in units[len(early) :] if plain.scopes[node]}
    inputs |= dict(zip(early, units, strict=False))
    weighted = [*key.observed, *key.goal.marginals, *(key.goal.kept if len(key.goal.kept) == 1 else ())]
    rest = [v for v in sorted(set(weighted)) if (v,) not in inputs]
    holders = plain.smallest_holders(rest)
    joining: dict[int, list[int]] = {}
    for variable in rest:
        inputs[variable,] = builder.add_unit(factors.axes([variable]))
        joining.setdefault(holders.get(variable, len(plain.scopes) - 1), []).append(inputs[variable,])

    made: list[int] = []
    for node in range(len(plain.scopes)):
        if node < plain.inputs:
            current = node
        else:
            step = plain.steps[node - plain.inputs]
            current = builder.merge(made[step.left.node], made[step.right.node])
        made.append(builder.merge_all([current, *joining.get(node, [])]))
    memory, work, limits = 24.0 * sum(builder.entries), 3.0 * builder.work, planner.limits
    if memory > min(limits.memory, _MOST_BYTES) or work > limits.work:
        raise limits.refusal(memory, work)
    return builder.plan(), owners, inputs
