"""A question's evidence applied to just the factors that it needs. All pruning is here."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import filterfalse, repeat
from typing import Any, NamedTuple

from bayesnet.inference.factors import Factor, Factors
from bayesnet.inference.folding import folded
from bayesnet.inference.numbers import WHOLE, Arithmetic, Scaled
from bayesnet.model.conditionals import Scope
from bayesnet.model.evidence import Evidence
from bayesnet.model.graph import Model

_ALL = repeat(slice(None))


class Problem(NamedTuple):
    """Factors to multiply and sum. The planner sees only `sizes` and `scopes`."""

    sizes: Sequence[int]
    scopes: tuple[Scope, ...]
    tables: tuple[Scaled, ...]
    arithmetic: Arithmetic
    unit: Any  # what stands for probability 1 in the product of the tables
    fixed: Mapping[int, int]  # the variables that were sliced out, and their states
    owners: Sequence[int]  # the variables that take part
    summed: Mapping[int, int]  # those that folding has summed out, and the work that each took
    # For each sum whose expectation is wanted: its terms, each under the position of a table of ones.
    addends: Sequence[Mapping[int, Scaled]] = ()


def upstream(model: Model, evidence: Evidence, asked: Collection[int]) -> Sequence[int]:
    """The ancestors of the question and the evidence. The tables of all other variables sum to 1."""
    if len(asked) == len(model.sizes):
        return range(len(asked))
    return sorted(model.ancestors([*asked, *evidence.named()], evidence.do))


def pose(
    factors: Factors,
    evidence: Evidence,
    asked: Collection[int],
    arithmetic: Arithmetic,
    *,
    any_scale: bool = False,
    fold: bool = True,
    owners: Sequence[int] | None = None,
) -> Problem:
    """The factors whose product, summed over the other variables, is P(asked and evidence).

    With `any_scale` it may be a positive multiple of that, so evidence that cannot matter is left out.
    Without `fold`, the tables are the owners' own factors, in order, and then the weights.
    Given the `owners`, it has the tables and weights of just those.
    """
    model, cut = factors.model, evidence.do
    fixed, weights = evidence.applied(model.sizes)
    if owners is not None:
        weights = weights and {v: weights[v] for v in owners if v in weights}
    elif any_scale:
        owners, weights = _relevant(factors, fixed, weights, cut, asked)
    else:
        owners = upstream(model, evidence, asked)
    if factors.helpers:
        fixed = fixed | _implied(factors, fixed, cut)

    uncut = [owner for owner in owners if owner not in cut] if cut else owners
    if arithmetic is WHOLE:
        exact = [*map(factors.exact, uncut)]
        found = [factor for own, _ in exact for factor in own]
        unit = math.prod(
            [model.variables[v].conditional.unit(one) for v, (_, one) in zip(uncut, exact, strict=True)]
        )
    else:
        found, unit = factors.of(uncut), arithmetic.one
    for variable, own_weights in weights.items():
        (array, least, _), one = arithmetic.weights(own_weights)
        scope, unit = factors.axes([variable]), unit * one
        found.append((scope, (array if scope else array[0, ...], least, 0)))
    found, summed = sliced(found, fixed), dict[int, int]()
    if fold:
        found, summed = folded(found, {*asked, *factors.kept}, arithmetic)
    scopes, tables = zip(*found, strict=True) if found else ((), ())
    return Problem(factors.sizes, scopes, tables, arithmetic, unit, fixed, owners, summed)


def widened(problem: Problem, variable: int) -> Problem:
    """The same product, with `variable` in every factor. One run then serves each of its states apart."""
    scopes, tables = [*problem.scopes], [*problem.tables]
    for number, (array, least, exponent) in enumerate(tables):
        if variable not in scopes[number]:
            scopes[number] = (variable, *scopes[number])
            tables[number] = array[None].repeat(problem.sizes[variable], axis=0), least, exponent
    return problem._replace(scopes=tuple(scopes), tables=tuple(tables))


def sliced(factors: Iterable[Factor], fixed: Mapping[int, int]) -> list[Factor]:
    """The factors, with the `fixed` variables at their states."""
    found, is_free = [], fixed.keys().isdisjoint
    for factor in factors:
        if not is_free(factor[0]):
            scope, (array, least, exponent) = factor
            free = tuple(filterfalse(fixed.__contains__, scope))
            factor = free, (array[index_of(scope, fixed)], least, exponent)
        found.append(factor)
    return found


def index_of(scope: Scope, fixed: Mapping[int, int]) -> tuple[Any, ...]:
    # The ellipsis keeps a fully sliced factor an array.
    return (*map(fixed.get, scope, _ALL, strict=False), ...)


def _implied(factors: Factors, fixed: Mapping[int, int], cut: Collection[int]) -> dict[int, int]:
    """The states that observations force on helpers: if a noisy-OR is absent, none of its causes fired."""
    implied: dict[int, int] = {}
    for owner in (fixed.keys() & factors.helpers.keys()).difference(cut):
        if (state := factors.model.variables[owner].conditional.implied(fixed[owner])) is not None:
            implied |= dict.fromkeys(factors.helpers[owner], state)
    return implied


def _relevant(
    factors: Factors,
    fixed: Mapping[int, int],
    weights: dict[int, tuple[Fraction, ...]],
    cut: Collection[int],
    asked: Collection[int],
) -> tuple[Sequence[int], dict[int, tuple[Fraction, ...]]]:
    """The variables upstream that can change the posterior of `asked`, and their weights.

    Tables that no free variable joins to the question only scale its answer. They can go if none of
    them holds a zero. Otherwise they must be summed, as the evidence might be impossible.
    """
    parents = factors.model.parents
    # Walk upstream from the question, then from each finding. Walks that meet belong to one part.
    # A fixed variable stops a walk, and its own table goes with the walk from its parents.
    walks = [[*asked], *[[] if v in cut else [*parents[v]] for v in fixed], *[[v] for v in weights]]
    part_of, joined_to = dict.fromkeys(fixed, -1), [*range(len(walks))]

    def leader(part: int) -> int:
        while joined_to[part] != part:
            joined_to[part] = joined_to[joined_to[part]]
            part = joined_to[part]
        return part

    for part, walk in enumerate(walks):
        for variable in walk:
            if variable not in part_of:
                part_of[variable] = part
                if variable not in cut:
                    walk += parents[variable]
            elif part != (met := part_of[variable]) >= 0 and joined_to[met] != joined_to[part]:
                ours, theirs = leader(part), leader(met)
                joined_to[max(ours, theirs)] = min(ours, theirs)
    if not any(leaders := [*map(leader, joined_to)] if any(joined_to) else ()):
        return sorted(part_of), weights

    part_of.update(zip(fixed, range(1, len(walks)), strict=False))
    doubtful = [v for v in part_of if factors.has_zeros[v] and v not in cut]
    doubtful += [v for v, own in weights.items() if not (own[fixed[v]] if v in fixed else any(own))]
    needed = {0, *[leaders[part_of[v]] for v in doubtful]}
    owners = [v for v in sorted(part_of) if leaders[part_of[v]] in needed]
    return owners, {v: own for v, own in weights.items() if leaders[part_of[v]] in needed}
