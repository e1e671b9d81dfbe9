"""Named parameters: the entries tied to them, how far each can move, and the network at each value."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from operator import truediv
from typing import Any, NamedTuple

import numpy as np

from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.inference.engine import Engine
from bayesnet.language.expressions.arithmetic import Dual, SlopeLostError
from bayesnet.language.numbers import exact as exact_number
from bayesnet.language.parameters import read_parameters
from bayesnet.language.rebuilding import (
    is_reshaped,
    parameter_name,
    reread,
    users,
    with_followers,
    with_parameters,
)
from bayesnet.language.tables import Written
from bayesnet.model.chains import Chain
from bayesnet.model.conditionals import Array, Conditional, rescaled
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

_HALVINGS, _FEW_HALVINGS = 64, 16
_MANY_DECLARATIONS, _MANY_ENTRIES = 50, 200_000
_HAIR = Fraction(1, 10**15)


class _Moving(NamedTuple):
    """A declaration that uses the parameter: its variables, its numbers, and the entries that move."""

    positions: list[int]
    written: Written
    duals: dict[int, Dual]


def _moving_tables(
    model: Model, values: Mapping[str, Any], moving: set[str], among: Iterable[int] | None
) -> Iterator[_Moving]:
    """The declarations that use the `moving` parameters, read again with these `values`."""
    for positions, variable in reread(model, values, moving, among):
        own = variable.conditional
        if not _same_links(own, model.variables[positions[0]].conditional):
            raise SlopeLostError
        written = (
            Written(own.rows, own.rows)
            if own.written is None
            else Written(own.written, own.written.astype(float))
        )
        cells = enumerate(written.numbers.ravel().tolist())
        yield _Moving(positions, written, {entry: cell for entry, cell in cells if isinstance(cell, Dual)})


class UnstackableError(Exception):
    """A table has other links at another value, so that its versions cannot share a run."""


class Dial:
    """One parameter of a network, with its present `value`. Those written in terms of it move with it.

    It `reshapes` the network if it may change which variables and states there are. It `has_slopes` if
    reading the tables gives their derivatives, and `is_straight` if they are all linear in it too.
    """

    def __init__(self, engine: Engine, name: object) -> None:
        model, self.engine = engine.model, engine
        self.name = parameter_name(model, name)
        self.value = Fraction(model.parameters[self.name])
        self._moving = with_followers(model, self.name)
        groups = users(model, self._moving)
        self.positions = [position for group in groups for position in group]
        self.reshapes = is_reshaped(model, self._moving)
        self._tables, self._range = self._read(self.positions), None
        self.has_slopes = self._tables is not None
        if self._tables is not None and not _may_overflow(model, self.positions):
            followers = [Dual.of(self._duals[name]) for name in self._moving]
            self._range = _straight_range(self._tables, followers, self.value)
        self.is_straight = self._range is not None
        entries = sum(model.variables[group[0]].conditional.entries for group in groups)
        # Whether each value takes so long to read that a sweep should try fewer.
        self.is_costly = not self.is_straight and (
            len(groups) > _MANY_DECLARATIONS or entries > _MANY_ENTRIES
        )

    @cached_property
    def _duals(self) -> dict[str, Any]:
        model = self.engine.model
        return read_parameters(
            model.written_parameters, {self.name: Dual(model.parameters[self.name], Fraction(1))}
        )

    def _read(self, positions: Collection[int]) -> list[_Moving] | None:
        """These variables' tables with their slopes; None if one of them cannot carry a slope."""
        model = self.engine.model
        declarations = (model.variables[position].declaration for position in positions)
        if any(own and not self._moving.isdisjoint(own.shaping) for own in declarations):
            return None
        with suppress(SlopeLostError):
            return [*_moving_tables(model, self._duals, self._moving, positions)]
        return None

    @cached_property
    def is_whole(self) -> bool:
        """Whether only its whole values count: those between are invalid, or all give the same tables."""
        if self.has_slopes or self.value.denominator > 1:
            return False
        for sign in (1, -1):
            # Odd fractions, so that no multiple of the parameter that a file is likely to use is whole.
            near, far = (self.model_at(self.value + sign * Fraction(part, 97)) for part in (1, 96))
            if (near or far) and not (near and far and same_tables(near, far)):
                return False
        return True

    def row_derivatives(self, among: Collection[int] | None = None) -> dict[int, Array] | None:
        """d `rows` / d parameter in Fractions, by position; None if a table `among` these cannot tell."""
        tables = self._tables if self.has_slopes or among is None else self._read(among)
        if tables is None:
            return None
        derivatives: dict[int, Array] = {}
        for positions, (numbers, _), duals in tables:
            slopes = np.full(numbers.shape, Fraction(0), dtype=object)
            for place in {entry // numbers.shape[1] for entry in duals}:
                row = [*map(Dual.of, numbers[place].tolist())]
                total = sum(row[1:], row[0])
                steady = total.value == 1 and not total.slope
                slopes[place] = [(dual if steady else dual / total).slope for dual in row]
            derivatives.update(dict.fromkeys(positions, slopes))
        return derivatives

    def rows_at(
        self, values: Sequence[Fraction], among: Collection[int], exact: bool
    ) -> tuple[list[Fraction], dict[int, Array]]:
        """Those of the rising `values` that leave the tables valid, and the rows `among` these at each.

        Raises UnstackableError, and BayesNetError if `exact` rows do not exist.
        """
        if self._range and self._range[0] <= values[0] and values[-1] <= self._range[1]:
            _check_stackable(self.engine, self.engine.model, among, exact)
            with suppress(FloatingPointError):
                stacks = self._straight_rows(values, exact)
                return [*values], {position: stacks[position] for position in among}
        valid, versions = [], {position: list[Array]() for position in among}
        for value in values:
            with suppress(InvalidNetworkError):
                model = with_parameters(self.engine.model, {self.name: value})
                _check_stackable(self.engine, model, among, exact)
                valid.append(value)
                for position, stack in versions.items():
                    own = model.variables[position].conditional
                    stack.append(own.exact_rows() if exact else own.rows)
        return valid, {position: np.array(stack) for position, stack in versions.items()}

    def _straight_rows(self, values: Sequence[Fraction], exact: bool) -> dict[int, Array]:
        """The rows at each value, where every entry is linear in the parameter. It reads no table again."""
        ratios = [value.as_integer_ratio() for value in values]

        @cache
        def line(dual: Dual) -> list[Any]:
            # In whole numbers, since floats would lose 1 - p for a p near 1.
            a, b = dual.slope.as_integer_ratio()
            c, d = (dual.value - dual.slope * self.value).as_integer_ratio()
            tops = [a * d * top + c * b * bottom for top, bottom in ratios]
            bottoms = [b * d * bottom for _, bottom in ratios]
            if (floats := [*map(truediv, tops, bottoms, strict=True)]).count(0) > tops.count(0):
                raise FloatingPointError  # too small for a float, which reading the table will refuse
            return [*map(Fraction, tops, bottoms, strict=True)] if exact else floats

        stacks: dict[int, Array] = {}
        for positions, (numbers, floats), duals in self._tables or ():
            rows = np.frompyfunc(exact_number, 1, 1)(numbers) if exact else floats
            stack = rows[None].repeat(len(values), 0)
            for entry, dual in duals.items():
                stack.reshape(len(values), -1)[:, entry] = line(dual)
            stack = stack / stack.sum(2, keepdims=True) if exact else rescaled(stack)
            stacks.update(dict.fromkeys(positions, stack))
        return stacks

    def engine_at(self, value: Fraction) -> Engine:
        """Raises InvalidNetworkError if the value leaves a table invalid."""
        return self.engine.with_model(with_parameters(self.engine.model, {self.name: value}))

    def model_at(self, value: Fraction) -> Model | None:
        """None if the network is invalid at this value, or an expression of the question is."""
        with suppress(BayesNetError):
            return with_parameters(self.engine.model, {self.name: value})
        return None

    def allows(self, value: Fraction) -> bool:
        """Whether the tables are valid at this value, with no row further from summing to 1 than now."""
        model, changed = self.engine.model, self.model_at(value)
        if changed is None:
            return False
        # The copies that `repeat` makes share their rows.
        pairs = {
            id(new.rows): (old, new)
            for old in map(model.variables.__getitem__, self.positions)
            if old.conditional.estimated and (position := changed.labels.positions.get(old.name)) is not None
            if (new := changed.variables[position]) is not old and new.rows.shape == old.rows.shape
        }
        return all(
            new.conditional.inexact or not (gap := _gap(new)) or gap <= _gap(old)
            for old, new in pairs.values()
        )

    def towards(self, goal: Fraction) -> Fraction:
        """`goal`, or else the last value on the way to it at which the tables are still valid."""
        if self._range:
            low, high = self._range
            return Fraction(min(max(goal, low), high))
        if self.allows(goal):
            return goal
        if self.is_whole:
            valid, invalid = self.value, goal
            while abs(invalid - valid) > 1:
                middle = Fraction((valid + invalid) // 2)
                valid, invalid = (middle, invalid) if self.allows(middle) else (valid, middle)
            return valid
        # Most parameters are probabilities, and stop at 0 or 1.
        edge = Fraction(goal > self.value)
        if min(self.value, goal) <= edge <= max(self.value, goal):
            beyond = edge + (goal - self.value) * _HAIR
            if self.allows(edge) and not self.allows(beyond):
                return edge
        valid, invalid = self.value, goal
        for _ in range(_HALVINGS if self.has_slopes and not self.is_costly else _FEW_HALVINGS):
            middle = (valid + invalid) / 2
            valid, invalid = (middle, invalid) if self.allows(middle) else (valid, middle)
        simple = simplest_between(valid, invalid)
        return simple if self.allows(simple) else valid

    def ends(self, reach: Fraction) -> list[Fraction]:
        """The values so far below and above the present one, or as near to those as is valid."""
        return [self.towards(self.value + sign * reach) for sign in (-1, 1)]

    def is_fixed(self) -> bool:
        """Whether any change, up or down, leaves a table invalid."""
        return not (self.allows(self.value + _HAIR) or self.allows(self.value - _HAIR))

    def smaller_side(self, slopes: Mapping[int, Array]) -> Fraction:
        """The distance to the nearest limit: 0, a value that leaves a table invalid, or 1 for a probability.

        `slopes` are its `row_derivatives`. A value up to 1 counts as a probability, unless it is a factor
        like `risk` in `rate * risk`. It is one if each table has an entry that grows in proportion to it.
        """
        value, variables = self.value, self.engine.model.variables

        def scales(position: int) -> bool:
            rows = variables[position].conditional.exact_rows()
            return bool(((rows > 0) & (value * slopes[position] >= rows)).any())

        side = abs(value)
        if value <= 1 < 2 * value and not all(map(scales, slopes)):
            side = 1 - value
        for sign in (1, -1):
            side = abs(self.towards(value + sign * side) - value)
        return side


def same_tables(first: Model, second: Model, names: Iterable[str] | None = None) -> bool:
    """Whether the variables with these names, or else all, have the same states, parents and numbers."""
    for name in {*first.labels.names, *second.labels.names} if names is None else names:
        if name not in first.labels.positions or name not in second.labels.positions:
            return False
        a, b = (model.variables[model.labels.positions[name]] for model in (first, second))
        if (a.states, a.parents) != (b.states, b.parents) or not _same_links(a.conditional, b.conditional):
            return False
        if a.rows is not b.rows and not np.array_equal(a.rows, b.rows):
            return False
    return True


def _same_links(first: Conditional, second: Conditional) -> bool:
    """Whether they differ at most in the numbers in their `rows`."""
    if not isinstance(first, Chain) or not isinstance(second, Chain):
        return first.rows.shape == second.rows.shape and first.helper_sizes() == second.helper_sizes()
    return first is second or (
        (first.inputs, first.rows.shape, len(first.links))
        == (second.inputs, second.rows.shape, len(second.links))
        and all(
            (a.inputs, a.outputs) == (b.inputs, b.outputs) and np.array_equal(a.table.rows, b.table.rows)
            for a, b in zip(first.links, second.links, strict=True)
        )
    )


def _check_stackable(engine: Engine, model: Model, positions: Iterable[int], exact: bool) -> None:
    for position in positions:
        own = model.variables[position].conditional
        if isinstance(own, Chain) or not _same_links(own, engine.model.variables[position].conditional):
            raise UnstackableError
        if exact and own.inexact:
            engine.with_model(model).factors.exact(position)  # refuses it by name


def _may_overflow(model: Model, positions: Iterable[int]) -> bool:
    """Whether these tables bear on how much of some variable falls outside its states or bins."""
    doubtful = [v for v, own in enumerate(model.variables) if own.declaration and own.declaration.overflow]
    return not model.ancestors(doubtful).isdisjoint(positions)


def _straight_range(
    tables: Sequence[_Moving], parameters: Iterable[Dual], present: Fraction
) -> tuple[Fraction | float, Fraction | float] | None:
    """The values at which no entry is negative, if all are straight lines and keep their rows' sums."""
    drift: defaultdict[tuple[int, int], Fraction] = defaultdict(Fraction)
    for number, (_, written, duals) in enumerate(tables):
        for entry, dual in duals.items():
            drift[number, entry // written.floats.shape[1]] += dual.slope
    entries = [dual for table in tables for dual in table.duals.values()]
    if any(drift.values()) or any(dual.degree > 1 for dual in (*entries, *parameters)):
        return None
    roots = [(dual.slope > 0, present - dual.value / dual.slope) for dual in entries if dual.slope]
    low = max((root for rises, root in roots if rises), default=-math.inf)
    return low, min((root for rises, root in roots if not rises), default=math.inf)


def tied_entries(model: Model) -> dict[int, list[int]]:
    """For each variable that uses a parameter, which entries are written in terms of one, `rest` included."""
    # Arithmetic on a Dual gives a Dual, so it marks each entry that a parameter reaches.
    marked = {name: Dual.of(value) for name, value in model.parameters.items()}
    written = [v for v in range(model.own) if model.variables[v].conditional.estimated]
    tables = _moving_tables(model, marked, {*marked}, written) if marked else ()
    return {position: [*table.duals] for table in tables for position in table.positions}


def _gap(variable: Variable) -> Fraction:
    """How far the worst row, as written, is from summing to 1."""
    rows = variable.rows if variable.conditional.written is None else variable.conditional.written
    return Fraction(max(abs(sum(map(exact_number, row)) - 1) for row in rows.tolist()))


def simplest_between(first: Fraction, second: Fraction) -> Fraction:
    """The fraction with the smallest denominator from one to the other, by continued fractions.

    >>> simplest_between(Fraction("0.8499"), Fraction("0.8501"))
    Fraction(17, 20)
    """
    low, high = sorted((first, second))
    top, bottom, last_top, last_bottom = 1, 0, 0, 1
    while (whole := math.ceil(low)) > high:
        whole -= 1
        low, high = 1 / (high - whole), 1 / (low - whole)
        top, bottom, last_top, last_bottom = whole * top + last_top, whole * bottom + last_bottom, top, bottom
    return Fraction(whole * top + last_top, whole * bottom + last_bottom)
