"""A model and its evidence as factors: a scope and an array each.

A table is one factor. A noisy-OR is a chain of small ones, joined by auxiliary variables that say
whether the leak or any cause so far has fired, so its size is linear in its causes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import repeat
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from bayesnet.inference.arithmetic import WHOLE, Arithmetic
from bayesnet.model.conditionals import Array, NoisyOr
from bayesnet.model.evidence import Evidence
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

Scope = tuple[int, ...]
_Converted = tuple[Variable | None, list[Array], Any]  # a variable, its arrays, and what stands for 1 in them

_UNKNOWN: _Converted = (None, [], 1)
_YES, _NO = 0, 1
_ALL = repeat(slice(None))


class Setting(NamedTuple):
    """Evidence as it enters the factors."""

    fixed: dict[int, int]  # sliced out of every factor: observed or forced
    weights: dict[int, tuple[Fraction, ...]]  # multiplied into the variable's own factor
    cut: Mapping[int, object]  # these lose their tables, and one that is not fixed has its weights instead


def setting_of(model: Model, evidence: Evidence) -> Setting:
    """Sort the evidence into states to slice at and weights to multiply by."""
    given, likelihood, do = evidence
    if not likelihood and not do and tuple not in map(type, given.values()):
        return Setting(given, {}, do)  # type: ignore[arg-type]
    fixed, weights = {}, dict(likelihood)
    for variable, forced in do.items():
        if isinstance(forced, int):
            fixed[variable] = forced
        else:
            weights[variable] = tuple(map(mul, forced, weights[variable])) if variable in weights else forced
    for variable, allowed in given.items():
        if isinstance(allowed, int) and variable not in fixed:
            fixed[variable] = allowed
        else:
            kept = {allowed} if isinstance(allowed, int) else set(allowed)
            before = weights.get(variable, (Fraction(1),) * model.sizes[variable])
            weights[variable] = tuple(weight * (state in kept) for state, weight in enumerate(before))
    return Setting(fixed, weights, do)


class Factors:
    """The factors of each variable. No scope holds a one-state variable, so few axes are ever needed."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.sizes = list(model.sizes)  # the auxiliary variables follow the model's own
        self.scopes: list[list[Scope]] = [[(*parents, v)] for v, parents in enumerate(model.parents)]
        self.auxiliaries: dict[int, range] = {}
        for position, variable in enumerate(model.variables):
            if isinstance(variable.conditional, NoisyOr):
                self._chain(position)
        if 1 in model.sizes:
            self.scopes = [[self.axes(scope) for scope in own] for own in self.scopes]
        self._arrays: dict[Arithmetic, dict[int, _Converted]] = {}

    def share_with(self, other: Factors) -> bool:
        """If only the numbers differ, say so, and reuse the arrays of the variables that both have."""
        same = (self.sizes, self.scopes, self.model.parents) == (
            other.sizes,
            other.scopes,
            other.model.parents,
        )
        if same:
            self._arrays = other._arrays
        return same

    def _chain(self, gate: int) -> None:
        causes = sorted(self.model.parents[gate])  # one order for all gates keeps shared causes cheap
        self.auxiliaries[gate] = range(len(self.sizes), len(self.sizes) + len(causes))
        self.sizes += [2] * len(causes)
        links = [*self.auxiliaries[gate], gate]
        self.scopes[gate] = [(links[0],), *zip(links, causes, links[1:], strict=False)]

    def axes(self, variables: Iterable[int]) -> Scope:
        """The variables that have an axis."""
        return tuple(variable for variable in variables if self.sizes[variable] > 1)

    def implied(self, setting: Setting) -> Setting:
        """Where a gate is seen not to fire, none of its links did, and its chain falls apart."""
        silent = [g for g in self.auxiliaries if setting.fixed.get(g) == _NO and g not in setting.cut]
        links = {link: _NO for gate in silent for link in self.auxiliaries[gate]}
        return setting._replace(fixed=setting.fixed | links) if links else setting

    def scopes_of(self, owners: Iterable[int], setting: Setting) -> Iterator[Scope]:
        """The scope of each factor of `owners`, less the fixed variables."""
        fixed, weights, cut = setting
        free = fixed.keys().isdisjoint
        for owner in owners:
            if owner not in cut:
                for scope in self.scopes[owner]:
                    yield scope if free(scope) else tuple([v for v in scope if v not in fixed])
            elif owner in weights:
                yield () if owner in fixed else (owner,)

    def arrays_of(
        self, owners: Iterable[int], setting: Setting, arithmetic: Arithmetic
    ) -> tuple[list[Array], Any]:
        """The arrays that go with `scopes_of`, and the number that stands for 1 in their product."""
        fixed, weights, cut = setting
        free = fixed.keys().isdisjoint
        known, variables = self._arrays.setdefault(arithmetic, {}), self.model.variables
        arrays, unit = [], arithmetic.one
        for owner in owners:
            if owner in cut:
                if owner not in weights:
                    continue
                scopes = [self.axes([owner])]
                own, scale = [np.full(self._shape(scopes[0]), arithmetic.one, arithmetic.dtype)], 1
            else:
                scopes = self.scopes[owner]
                source, own, scale = known.get(owner, _UNKNOWN)
                if source is not variables[owner]:
                    _, own, scale = known[owner] = variables[owner], *self._convert(owner, arithmetic)
            if owner in weights:
                vector, denominator = arithmetic.weights(weights[owner])
                own = [*own[:-1], arithmetic.times(own[-1], vector).reshape(own[-1].shape)]
                scale *= denominator
            if arithmetic is WHOLE:
                unit *= scale
            if len(own) == 1:
                arrays.append(own[0] if free(scopes[0]) else own[0][_index(scopes[0], fixed)])
            else:
                arrays += [array[_index(scope, fixed)] for scope, array in zip(scopes, own, strict=True)]
        return arrays, unit

    def _shape(self, scope: Scope) -> list[int]:
        return [self.sizes[variable] for variable in scope]

    def _cause_rows(self, gate: int) -> list[slice]:
        by_cause = dict(
            zip(self.model.parents[gate], self.model.variables[gate].conditional.blocks()[1:], strict=True)
        )
        return [by_cause[cause] for cause in sorted(by_cause)]

    def _convert(self, owner: int, arithmetic: Arithmetic) -> tuple[list[Array], Any]:
        rows, one = arithmetic.rows(self.model.variables[owner])
        scopes = self.scopes[owner]
        if owner not in self.auxiliaries:
            return [rows.reshape([*map(self.sizes.__getitem__, scopes[0])])], one
        arrays = [rows[0]]
        for scope, cause in zip(scopes[1:], self._cause_rows(owner), strict=True):
            link = np.empty((2, *rows[cause].shape), arithmetic.dtype)
            link[_YES], link[_NO] = (one, arithmetic.zero), rows[cause]
            arrays.append(link.reshape(self._shape(scope)))
        return arrays, one ** len(arrays)

    def by_rows(
        self, owner: int, gradients: Iterator[Array], setting: Setting, arithmetic: Arithmetic
    ) -> Array | None:
        """The way back: take the gradients of the owner's arrays, and give that of its rows, unless cut."""
        if owner in setting.cut:
            if owner in setting.weights:
                next(gradients)
            return None
        whole = []
        for scope, gradient in zip(self.scopes[owner], gradients, strict=False):
            whole.append(np.full(self._shape(scope), arithmetic.zero, arithmetic.dtype))
            whole[-1][_index(scope, setting.fixed)] = gradient
        if owner in setting.weights:
            whole[-1] = arithmetic.times(whole[-1], arithmetic.weights(setting.weights[owner])[0])
        variable = self.model.variables[owner]
        rows: Array = whole[0].reshape(-1, len(variable.states))
        if owner in self.auxiliaries:
            rows = np.resize(rows, variable.rows.shape)
            for link, cause in zip(whole[1:], self._cause_rows(owner), strict=True):
                rows[cause] = link[_NO]
        return rows * arithmetic.rows(variable)[1] if arithmetic is WHOLE else rows


def _index(scope: Scope, fixed: Mapping[int, int]) -> tuple[Any, ...]:
    # The ellipsis keeps a fully sliced factor an array.
    return (*map(fixed.get, scope, _ALL), ...)
