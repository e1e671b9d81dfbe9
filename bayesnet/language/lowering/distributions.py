"""The tables that `distribution` and `ranked` describe."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bayesnet.display import quoted
from bayesnet.language.expressions.arithmetic import MAX_BITS, bits, calculate, settled
from bayesnet.language.expressions.syntax import Expression, Node, constant
from bayesnet.language.families import FAMILIES, Family
from bayesnet.language.lowering.formulas import Numbers, refuse_points
from bayesnet.language.lowering.links import Lowering
from bayesnet.language.lowering.outside import inside, overflow
from bayesnet.language.lowering.reduction import reduced
from bayesnet.language.lowering.spreading import blurred
from bayesnet.language.ranges import MAX_RANGE_STATES
from bayesnet.language.tables import Axis, Built
from bayesnet.model.bins import OUTSIDE, Bins
from bayesnet.model.conditionals import Array, DistributionTable
from bayesnet.model.domains import Domain, domain_of

_TAIL = 1e-15  # a count without states of its own gets those that leave no more than this out
_SMALLEST = 1e-300  # a smaller entry has lost digits, and counts as 0


@np.errstate(all="ignore")
def distributed(call: Expression, name: str, domain: Domain | None, parents: Sequence[Axis]) -> Built:
    family, lowering = FAMILIES[call.tree.value], Lowering(call, parents)
    if not (domain.bins or domain.numbers if domain else family.mass):
        problem = f"gives a number, but {quoted(name)} has neither bins nor numbers for states"
        raise call.refusal(problem, "Give it some, as in bins: 0..100 by 5.")
    trees = reduced(lowering, [lowering.marked(tree, True) for tree in call.tree.parts])
    mesh = lowering.mesh(lowering.inputs, trees, width=len(domain.names) if domain else 100)
    arguments = [Numbers.of(mesh.value(tree, precise=False)) for tree in trees]
    for argument in arguments:
        refuse_points(lowering, mesh, ~np.isfinite(argument.floats), argument.fault)
        for value in argument.grid.values if argument.grid else ():
            settled(value)  # no slope is carried through a distribution
    named = {key: own.floats for key, own in zip(family.arguments, arguments, strict=True)}
    valid = np.asarray(np.isfinite([*named.values()]).all(axis=0))
    is_even = call.tree.value == "uniform" and domain is not None and not domain.bins
    for key, wanted, test in family.needs:
        holds = test(named) | (is_even and named["low"] == named["high"])
        refuse_points(lowering, mesh, valid & ~holds, partial(_bad_argument, key, wanted, named[key]))
        valid &= holds
    # A point that is still faulty cannot occur, so any other may stand in for it.
    points = np.where(valid, np.arange(len(valid)), valid.argmax())
    columns = [own[points, None] for own in named.values()]

    is_whole = domain is not None or call.tree.value == "binomial"
    domain = domain or _counts(call, family, columns)
    lowering.check_size(len(points), len(domain.names))
    numbers = mesh.averaged(_shares(call.tree.value, domain, columns))
    numbers[numbers < _SMALLEST] = 0
    exactly = None
    if is_whole and not mesh.is_divided and all(argument.is_exact for argument in arguments):
        exactly = _exactly(
            call.tree.value, domain, [argument.exactly()[points, None] for argument in arguments]
        )
    rows = inside(numbers, domain)
    table = lowering.conditional(lambda sizes: DistributionTable(rows, sizes, exactly))
    return Built(domain, table, overflow(lowering, numbers), blurred(name, domain, (), bool(family.mass)))


def _bad_argument(key: str, wanted: str, values: Array, point: int) -> tuple[str, str]:
    return f"has {key} = {values[point]:.10g}", f"Make {key} {wanted}."


def _counts(call: Expression, family: Family, columns: Sequence[Array]) -> Domain:
    """The whole numbers that a count can be, as far as its tail is worth keeping."""
    low, high = 0, MAX_RANGE_STATES + 1
    if call.tree.value == "binomial":
        low = high = int(min(columns[0].max(), high))
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if family.above(middle + 1, *columns).max() <= _TAIL else (middle + 1, high)
    if high > MAX_RANGE_STATES:
        raise call.refusal(f"has more than {MAX_RANGE_STATES:,} states", "Give it bins.")
    return domain_of(tuple(map(str, range(call.tree.value == "geometric", high + 1))))


def _shares(name: str, domain: Domain, columns: Sequence[Array]) -> Array:
    """A column for each state, and then the shares below and above them; in Fractions if `columns` are."""
    family, kind = FAMILIES[name], columns[0].dtype
    bins = domain.bins or _nearest(domain.numbers or ())
    if family.mass and domain.numbers:
        counts = [number if number >= 0 and number.denominator == 1 else None for number in domain.numbers]
        mass: Any = family.mass
        if family.exact_mass and kind.kind == "O":
            mass = np.frompyfunc(family.exact_mass, 1 + len(columns), 1)
        rows = mass(np.array([k or 0 for k in counts], kind), *columns) * [k is not None for k in counts]
        floats, rest = [own.astype(float) for own in columns], 1 - rows.sum(axis=1, keepdims=True)
        below = family.below(float(math.ceil(min(domain.numbers))), *floats)
        return np.concatenate([rows, below, np.maximum(rest - below, 0)], axis=1)
    edges = np.array(_whole_edges(bins) if family.mass else bins.edges, kind)
    if name == "uniform" and domain.numbers:  # on states, the numbers in its range are all alike
        (low, high), numbers = columns, np.array(domain.numbers, kind)
        beyond = [np.maximum(edges[0] - low, 0), np.maximum(high - edges[-1], 0)]
        beyond = [np.minimum(own / np.where(high > low, high - low, 1), 1) for own in beyond]
        held = ((low <= numbers) & (numbers <= high)).astype(int).astype(kind)
        found = held.sum(axis=1, keepdims=True)
        is_high = low + high > edges[0] + edges[-1]
        beyond = [
            np.where(found == 0, 1 * side, own) for side, own in zip((~is_high, is_high), beyond, strict=True)
        ]
        return np.concatenate([held * (1 - beyond[0] - beyond[1]) / np.maximum(found, 1), *beyond], axis=1)
    below, above = family.below(edges, *columns), family.above(edges, *columns)
    rows = np.maximum(np.where(2 * below[:, 1:] <= 1, np.diff(below), -np.diff(above)), 0)
    return np.concatenate([rows[:, np.argsort(bins.states)], below[:, :1], above[:, -1:]], axis=1)


def _nearest(numbers: Sequence[int | Fraction]) -> Bins:
    """Bins that give each state the numbers nearest to it, up to half a step beyond the ends."""
    ordered, states = zip(
        *sorted((Fraction(number), state) for state, number in enumerate(numbers)), strict=True
    )
    steps = [b - a for a, b in pairwise(ordered)] or [Fraction(1)]
    padded = [ordered[0] - steps[0], *ordered, ordered[-1] + steps[-1]]
    return Bins(tuple((a + b) / 2 for a, b in pairwise(padded)), states, (*states, states[-1]))


def _whole_edges(bins: Bins) -> list[float]:
    """For each edge, the least whole number that lies on its upper side."""
    edges = [min(max(edge, -1), 2**53) for edge in bins.edges]
    sides = zip(edges, bins.at_edges, (*bins.states, OUTSIDE), strict=True)
    return [math.ceil(edge) if holder == upper else math.floor(edge) + 1 for edge, holder, upper in sides]


def _exactly(name: str, domain: Domain, columns: Sequence[Array]) -> Any:
    """A function that gives the rows in Fractions, if they are rational and short enough."""
    family = FAMILIES[name]
    if family.exact_mass and domain.numbers:
        trials = columns[0].max() if name == "binomial" else max(domain.numbers)
        if trials * (max(map(bits, set(columns[-1].ravel().tolist()))) - 1) > MAX_BITS:
            return None
    elif not family.is_rational:
        return None
    return partial(_exact_rows, name, domain, columns)


@np.errstate(all="ignore")
def _exact_rows(name: str, domain: Domain, columns: Sequence[Array]) -> Array:
    fractions = np.frompyfunc(lambda number: Fraction(settled(number)), 1, 1)
    return inside(_shares(name, domain, [*map(fractions, columns)]), domain)


def ranked(weights: Sequence[Any], spread: Any, own: Axis, parents: Sequence[Axis]) -> Built:
    """A normal around the weighted mean of the parents' places on their scales, cut off at 0 and 1."""
    terms, total = [], 0
    for slot, (weight, (_, domain)) in enumerate(zip(weights, parents, strict=True)):
        size, share = len(domain.names), calculate("abs", weight)
        ranks = domain.ranks or ()
        places = [
            Fraction(2 * (rank if float(weight) > 0 else size - 1 - rank) + 1, 2 * size) for rank in ranks
        ]
        terms.append(
            Node("lookup", [Node("variable", (), slot)], tuple(calculate("*", share, p) for p in places))
        )
        total = calculate("+", total, share)
    mean = Node("*", [Node("+", [*terms, constant(0)]), constant(calculate("inv", total))])
    size, order = (
        len(own.domain.names),
        np.argsort(own.domain.ranks or range(len(own.domain.names))).tolist(),
    )
    parts = Bins(tuple(Fraction(part, size) for part in range(size + 1)), tuple(order), (*order, order[-1]))
    call = Expression("ranked", Node("call", [mean, constant(spread)], "normal"), False)
    built = distributed(call, own.name, Domain(own.domain.names, bins=parts), parents)
    return Built(own.domain, built.conditional)
