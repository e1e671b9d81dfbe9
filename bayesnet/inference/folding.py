"""Folding vectors into the small tables beside them, before anything is planned.

Priors, weights and most observed leaves are vectors. If only one other table holds a vector's variable, the
variable is summed out there and then, which may leave another vector. No order of elimination could do
better, and it takes a fifth of the time that planning and running a step would.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable

import numpy as np

from bayesnet.inference.factors import Factor
from bayesnet.inference.numbers import Arithmetic, Scaled
from bayesnet.model.conditionals import Scope

_LARGEST = 1000  # entries; for a larger table, the plan may find a cheaper place to multiply


def folded(
    factors: Iterable[Factor], kept: Container[int], arithmetic: Arithmetic
) -> tuple[list[Factor], dict[int, int]]:
    """Fewer factors with the same product, once summed over some variables that are not `kept`.

    Also gives each of those variables, in order, with the size of the table that it was summed out of.
    """
    tables: list[Factor | None] = []
    holders: defaultdict[int, set[int]] = defaultdict(set)  # positions in `tables`
    vectors: dict[Scope, Scaled] = {}  # and the one scalar
    waiting: list[int] = []
    summed: dict[int, int] = {}

    def add(factor: Factor) -> None:
        scope, table = factor
        if len(scope) < 2:
            waiting.extend(scope)
            other = vectors.get(scope)
            if product := table if other is None else arithmetic.plainly(np.multiply, other, table):
                vectors[scope] = product
                return
            factor, vectors[scope] = (scope, vectors[scope]), table  # their product would underflow
        for variable in scope:
            holders[variable].add(len(tables))
        tables.append(factor)

    def product_with_vector(multiply: object, variable: int) -> Factor | None:
        """The variable's first table times its vector, which is used up. None if that is not worth it."""
        scope, (array, least, exponent) = tables[min(holders[variable])]  # type: ignore[misc]
        if scope[-1] != variable:
            axis = scope.index(variable)
            array = array.swapaxes(axis, -1)
            scope = (*scope[:axis], scope[-1], *scope[axis + 1 : -1], variable)
        table = array, least, exponent
        if array.size > _LARGEST or not (product := arithmetic.plainly(multiply, table, vectors[variable,])):
            return None
        del vectors[variable,]
        if product[0].ndim < len(scope):
            summed[variable] = array.size
        return scope[: product[0].ndim], product

    for factor in factors:
        add(factor)
    for variable in waiting:
        alone = len(holders[variable]) == 1 and variable not in kept and variable not in summed
        if alone and (found := product_with_vector(np.ndarray.dot, variable)):
            (number,) = holders[variable]
            tables[number] = found if len(found[0]) > 1 else None
            if not tables[number]:
                for other in found[0]:
                    holders[other].remove(number)
                add(found)
    for scope in [*filter(None, vectors)]:
        if holders[scope[0]] and (found := product_with_vector(np.multiply, scope[0])):
            tables[min(holders[scope[0]])] = found
    return [*filter(None, tables), *vectors.items()], summed
