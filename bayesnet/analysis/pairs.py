"""The joint posterior of one target with each of many other variables.

A query per state of the target gives them all. On a small network that time goes on Python and not on
arithmetic, so the states are first tried together: with the target added to a factor of each variable,
some node of the plan holds both, and one backward pass gives every such node's joint.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from bayesnet.errors import TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.arithmetic import FLOATS, TRUSTED
from bayesnet.inference.engine import Engine
from bayesnet.inference.executor import backward, forward
from bayesnet.inference.factors import Scope, setting_of
from bayesnet.inference.limits import Limits
from bayesnet.inference.ordering import elimination_order
from bayesnet.inference.plan import Plan, plan_elimination
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence

# Past these, arithmetic outweighs Python, and queries by state have pruning and slicing on their side.
_MOST_FACTORS = 250
_MOST_ENTRIES = 2_000_000


class _Read(NamedTuple):
    """How a node's joint is summed down to the target and one variable."""

    variable: int
    shape: tuple[int, ...]  # five axes: the pair, and all that lie before, between and after them
    target_first: bool


class _Layout(NamedTuple):
    hanging: list[int]  # the factors that need no plan, parents first
    inputs: list[tuple[int, bool]]  # the other factors, and whether each gains the target as its first axis
    plan: Plan
    reads: dict[int, list[_Read]]
    visited: set[int]
    entries: int


def pair_joints(engine: Engine, target: int, others: Sequence[int], evidence: Evidence) -> Array:
    """A row per state of the target; a column per state of each of `others` in turn, then one for the sum.

    Raises ImpossibleEvidenceError.
    """
    with suppress(TooLargeError, FloatingPointError), np.errstate(under="raise"):
        if (joints := _together(engine, target, others, evidence)) is not None:
            return joints
    return _by_state(engine, target, others, evidence)


def _by_state(engine: Engine, target: int, others: Sequence[int], evidence: Evidence) -> Array:
    offsets = engine.model.offsets
    belief = queries.posteriors(engine, evidence, [target], False).values[
        slice(*offsets[target : target + 2])
    ]
    states = [state for variable in others for state in range(*offsets[variable : variable + 2])]
    joints = np.zeros((len(belief), len(states) + 1))
    joints[:, -1] = 1
    for state in np.flatnonzero(belief).tolist() if others else ():
        joints[state, :-1] = queries.posteriors(engine, evidence.also({target: state}), others, False).values[
            states
        ]
    with np.errstate(under="ignore"):
        joints *= belief[:, None]
    return joints


def _together(engine: Engine, target: int, others: Sequence[int], evidence: Evidence) -> Array | None:
    """None where one pass does not serve."""
    model, factors = engine.model, engine.factors
    setting = factors.implied(setting_of(model, evidence))
    asked = (target, *others)
    if not others or target in others or any(v in setting.fixed for v in asked) or model.sizes[target] == 1:
        return None
    owners = sorted(model.ancestors([*asked, *evidence.given, *evidence.likelihood], evidence.do))
    scopes = tuple(factors.scopes_of(owners, setting))
    if len(scopes) > _MOST_FACTORS:
        return None
    layout = _lay_out(scopes, tuple(factors.sizes), target, factors.axes(others), frozenset(setting.weights))
    if (
        layout.entries > min(_MOST_ENTRIES, engine.limits.memory / 40)
        or 3 * layout.plan.work > engine.limits.work
    ):
        return None

    arrays, _ = factors.arrays_of(owners, setting, FLOATS)
    states = model.sizes[target]
    inputs = [
        arrays[node][None].repeat(states, axis=0) if wider else arrays[node] for node, wider in layout.inputs
    ]
    total, tape = forward(layout.plan, [np.ones(states), *inputs], FLOATS, layout.visited)
    if not total.item() > TRUSTED:
        return None
    tables = {}
    for operand, value, gradient in backward(layout.plan, tape, FLOATS, layout.visited):
        if operand.node == 0:
            belief = gradient.reshape(states, 1)
        elif operand.node in layout.reads:
            joint = value * gradient
            for variable, shape, target_first in layout.reads[operand.node]:
                table = np.einsum("aibjc->ij", joint.reshape(shape))
                tables[variable] = table if target_first else table.T
    for node in layout.hanging:
        (*parents, variable), rows = scopes[node], arrays[node]
        if len(parents) == 2:
            place = parents.index(target)
            tables[variable] = (tables[parents[1 - place]][:, None] @ rows.swapaxes(0, place))[:, 0]
        else:
            tables[variable] = belief * rows if parents in ([], [target]) else tables[parents[0]] @ rows
    joints: Array = np.concatenate([*(tables.get(v, belief) for v in others), belief], axis=1) / belief.sum()
    return joints


@lru_cache(maxsize=16)
def _lay_out(
    scopes: tuple[Scope, ...], sizes: tuple[int, ...], target: int, others: Scope, weighted: frozenset[int]
) -> _Layout:
    """The plan's first input is a factor of ones over the target, whose gradient is the target's weight."""
    hanging = _hanging(scopes, target, others, weighted)
    kept = {node: scope for node, scope in enumerate(scopes) if not scope or scope[-1] not in hanging}
    wanted = [variable for variable in others if variable not in hanging]
    apart = set(wanted).difference(*(scope for scope in kept.values() if target in scope))
    inputs = []
    planned: list[Scope] = [(target,)]
    for node, scope in kept.items():
        wider = bool(scope) and scope[-1] in apart
        inputs.append((node, wider))
        planned.append((target, *scope) if wider else scope)
        apart.difference_update(planned[-1] if wider else ())
    plan = plan_elimination(planned, sizes, elimination_order(planned, sizes, Limits()))
    reads = _reads(plan, sizes, target, wanted)
    return _Layout(
        [*reversed(hanging.values())], inputs, plan, reads, plan.paths_to([0, *reads]), sum(plan.entries)
    )


def _hanging(scopes: Sequence[Scope], target: int, others: Scope, weighted: frozenset[int]) -> dict[int, int]:
    """The variables whose joint follows from one parent's, with their factors; children come first.

    Nothing is observed at or below them, and beside the target each has at most one free parent.
    """
    holders = Counter(chain.from_iterable(scopes))
    # A variable that only one factor holds is that factor's own, and so its last.
    own = {scope[-1]: node for node, scope in enumerate(scopes) if scope}
    known, hanging = set(others), {}
    waiting = [variable for variable in others if holders[variable] == 1]
    for variable in waiting:
        parents = [parent for parent in scopes[own[variable]][:-1] if parent != target]
        if variable not in weighted and len(parents) <= 1 and known.issuperset(parents):
            hanging[variable] = own[variable]
            for parent in parents:
                holders[parent] -= 1
                waiting += [parent] * (holders[parent] == 1)
    return hanging


def _reads(plan: Plan, sizes: Sequence[int], target: int, variables: list[int]) -> dict[int, list[_Read]]:
    """Each variable is read at the smallest node that holds it and the target."""
    operands = [
        operand for step in plan.steps for operand in (step.left, step.right) if target in operand.scope
    ]
    operands.sort(key=lambda operand: -plan.entries[operand.node])
    smallest = {variable: operand for operand in operands for variable in operand.scope}
    reads: dict[int, list[_Read]] = {}
    for variable in variables:
        node, scope, _, _ = smallest[variable]
        first, second = sorted(map(scope.index, (target, variable)))
        before, between = (
            math.prod([sizes[v] for v in run]) for run in (scope[:first], scope[first + 1 : second])
        )
        shape = before, sizes[scope[first]], between, sizes[scope[second]], -1
        reads.setdefault(node, []).append(_Read(variable, shape, scope[first] == target))
    return reads
