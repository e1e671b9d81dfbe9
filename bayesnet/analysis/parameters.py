"""Named parameters: the entries tied to them, how far each can move, and the network at each value."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from bayesnet.errors import InvalidNetworkError
from bayesnet.inference.engine import Engine
from bayesnet.language.builder import parameter_name, reread, with_parameters
from bayesnet.language.parameters import Dual, exact
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

_HALVINGS = 64
_HAIR = Fraction(1, 10**15)


class Dial:
    """One parameter of a network, with its present `value`."""

    def __init__(self, engine: Engine, name: object) -> None:
        self.name = parameter_name(engine.model, name)
        self.value = engine.model.parameters[self.name]
        self._engine = engine

    def engine_at(self, value: Fraction) -> Engine:
        """Raises InvalidNetworkError if the value leaves a table invalid."""
        return self._engine.with_model(with_parameters(self._engine.model, {self.name: value}))

    def allows(self, value: Fraction) -> bool:
        """Whether the tables hold at this value, with no row further from summing to 1 than now."""
        model = self._engine.model
        try:
            changed = with_parameters(model, {self.name: value})
        except InvalidNetworkError:
            return False
        # The copies that `repeat` makes share their rows.
        pairs = {
            id(new.rows): (old, new) for old, new in zip(model.variables, changed.variables, strict=True)
        }
        return all(new is old or not (gap := _gap(new)) or gap <= _gap(old) for old, new in pairs.values())

    def towards(self, goal: Fraction) -> Fraction:
        """As far from the present value towards `goal` as the tables stay valid."""
        if self.allows(goal):
            return goal
        # Most parameters are probabilities, and stop at 0 or 1.
        edge = Fraction(goal > self.value)
        if min(self.value, goal) <= edge <= max(self.value, goal):
            beyond = edge + (goal - self.value) * _HAIR
            if self.allows(edge) and not self.allows(beyond):
                return edge
        valid, invalid = self.value, goal
        for _ in range(_HALVINGS):
            middle = (valid + invalid) / 2
            valid, invalid = (middle, invalid) if self.allows(middle) else (valid, middle)
        simple = simplest_between(valid, invalid)
        return simple if self.allows(simple) else valid

    def is_fixed(self) -> bool:
        """Whether any change, up or down, leaves a table invalid."""
        return not (self.allows(self.value + _HAIR) or self.allows(self.value - _HAIR))

    def smaller_side(self, slopes: Mapping[int, Array]) -> Fraction:
        """The distance to the nearest of 0, a value that a table cannot take, and for a probability 1.

        `slopes` are its `row_derivatives`. A value up to 1 counts as a probability, unless it is a
        factor like `risk` in `rate * risk`: each table that uses it has an entry that grows in proportion.
        """
        value, variables = self.value, self._engine.model.variables

        def scales(position: int) -> bool:
            rows = variables[position].conditional.exact_rows()
            return bool(((rows > 0) & (value * slopes[position] >= rows)).any())

        side = abs(value)
        if value <= 1 < 2 * value and not all(map(scales, slopes)):
            side = 1 - value
        for sign in (1, -1):
            side = abs(self.towards(value + sign * side) - value)
        return side


def tied_entries(model: Model) -> dict[int, Array]:
    """For each variable that uses a parameter, which entries are written in terms of one, `rest` included."""
    # Arithmetic on a Dual gives a Dual, so it marks each entry that a parameter reaches.
    marked = {name: Dual.of(value) for name, value in model.parameters.items()}
    tied: dict[int, Array] = {}
    for positions, written in reread(model, marked, set(marked)) if marked else ():
        marks = np.array([isinstance(number, Dual) for number in written.numbers.flat])
        tied.update(dict.fromkeys(positions, marks))
    return tied


def _gap(variable: Variable) -> Fraction:
    """How far the worst row, as written, is from summing to 1."""
    rows = variable.rows if variable.conditional.written is None else variable.conditional.written
    return Fraction(max(abs(sum(map(exact, row)) - 1) for row in rows.tolist()))


def simplest_between(first: Fraction, second: Fraction) -> Fraction:
    """The fraction with the smallest denominator from one to the other, by continued fractions.

    >>> simplest_between(Fraction("0.8499"), Fraction("0.8501"))
    Fraction(17, 20)
    """
    low, high = sorted((first, second))
    whole = low // 1
    if whole == low:
        return low
    if whole + 1 <= high:
        return Fraction(whole + 1)
    return whole + 1 / simplest_between(1 / (high - whole), 1 / (low - whole))
