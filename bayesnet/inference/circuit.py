"""A circuit: a plan, forward and backward, as a flat list of products over one array of slots.

Evidence enters only as a weight on each state, so one circuit serves any values. Entries that are zero
or unused under all evidence get no slot and no product. Large dense steps stay matrix products.

The slots, in order: weights, constants, what dense steps write, what products add to, results, total.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesnet.inference.arithmetic import FLOATS, Arithmetic
from bayesnet.inference.factors import Factors, Scope, Setting
from bayesnet.inference.limits import Limits
from bayesnet.inference.ordering import elimination_order
from bayesnet.inference.plan import Builder, Operand, Plan, Step, plan_elimination
from bayesnet.inference.refining import refined
from bayesnet.model.conditionals import Array

_MOST_BYTES = 1 << 35  # whatever the limits, slots are numbered in 32 bits


class Request(NamedTuple):
    """What a circuit is for."""

    owners: Scope  # the variables whose factors take part
    cut: frozenset[int]
    observed: Scope  # the variables that may have evidence
    asked: Scope
    counts: bool = False  # the results are P(entry and evidence) for each table entry, not for states
    most_products: int | None = None  # if given, every step becomes products, up to this many


class Outline(NamedTuple):
    request: Request
    plan: Plan
    weighted: dict[int, int]  # the input that takes each variable's weights


class Dense(NamedTuple):
    """A step left to matmul. It runs once the products before `after` have."""

    after: int
    step: Step
    result: Operand | None  # how the next step lays out this one's result
    left: int  # the first slot of each table
    right: int
    out: int  # of the result or, going backward, of its gradient
    gradients: tuple[int | None, int | None] | None  # going backward, where those of the operands go


class Circuit(NamedTuple):
    request: Request
    size: int
    weights: dict[int, int]  # each variable's first weight slot
    first_constant: int
    sources: Array  # where each constant lies in `flat_tables`
    zeros: Array  # the entries of `flat_tables` that were dropped for being zero
    first_sum: int  # from here on, slots start at zero
    products: Array  # rows (out, a, b): add slot a times slot b to slot out
    dense: list[Dense]
    bounds: list[int]  # where each asked variable's results start, and the last ends; the total follows
    seconds: float

    @property
    def bytes(self) -> int:
        return self.products.nbytes + self.sources.nbytes + 8 * self.size + 100_000


def tables_of(factors: Factors, request: Request, arithmetic: Arithmetic) -> list[Array]:
    return factors.arrays_of(request.owners, Setting({}, {}, dict.fromkeys(request.cut, 0)), arithmetic)[0]


def flat_tables(factors: Factors, request: Request) -> Array:
    """The entries of all the request's factors, end to end, and then a 1."""
    return np.concatenate([*tables_of(factors, request, FLOATS), 1.0], axis=None)


def plan_circuit(factors: Factors, request: Request, limits: Limits, uses: float) -> Outline:
    """A plan with an input for each variable's weights, which joins at the smallest node that holds it.

    More `uses` justify more care. Raises TooLargeError.
    """
    scopes = list(factors.scopes_of(request.owners, Setting({}, {}, dict.fromkeys(request.cut, 0))))
    tables, sizes = len(scopes), factors.sizes
    # A forced variable has no table, so its weights stand in for one.
    forced = [variable for variable in request.owners if variable in request.cut]
    scopes += [factors.axes([variable]) for variable in forced]
    plain = plan_elimination(scopes, sizes, elimination_order(scopes, sizes, limits, (), uses))
    plain = refined(plain, sizes, 0.2 if request.most_products is None else 1.0, uses)

    builder = Builder(scopes[:tables], sizes)
    units = [builder.add_unit(scope) for scope in plain.scopes[tables : plain.inputs]]
    weighted = {plain.scopes[node][0]: node for node in units if plain.scopes[node]}
    weighted |= dict(zip(forced, units, strict=False))
    rest = [v for v in dict.fromkeys([*request.observed, *request.asked]) if v not in weighted]
    holders = plain.smallest_holders(rest)
    joining: dict[int, list[int]] = {}
    for variable in rest:
        weighted[variable] = builder.add_unit(factors.axes([variable]))
        joining.setdefault(holders.get(variable, len(plain.scopes) - 1), []).append(weighted[variable])

    made: list[int] = []
    for node in range(len(plain.scopes)):
        if node < plain.inputs:
            current = node
        else:
            step = plain.steps[node - plain.inputs]
            current = builder.merge(made[step.left.node], made[step.right.node])
        made.append(builder.merge_all([current, *joining.get(node, [])]))
    memory, work = 24.0 * sum(builder.entries), 3.0 * builder.work
    if memory > min(limits.memory, _MOST_BYTES) or work > limits.work:
        raise limits.refusal(memory, work)
    return Outline(request, builder.plan(), weighted)
