"""The value of part of a rule, for every combination of states at once.

A `Grid` holds its few distinct values and an array of positions among them. An operator is worked
out exactly, in Python, once per pair of distinct values, and NumPy spreads the results over the table.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.numbers import calculate
from bayesnet.language.rule_syntax import TRUTHS
from bayesnet.model.conditionals import Array
from bayesnet.model.labels import loose

MAX_RULE_PAIRS = 1_000_000

_NUMERAL = re.compile(
    r"[+-]?(\d{1,99}/[1-9]\d{0,99}|(\d{1,99}(\.\d{0,99})?|\.\d{1,99})(e[+-]?\d{1,3})?)", re.ASCII
)
_FEW_PAIRS = 256
# What NumPy does exactly as Python does, on small whole numbers.
_ON_WHOLE_NUMBERS: dict[Any, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.floordiv: np.floor_divide,
    operator.mod: np.mod,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    min: np.minimum,
    max: np.maximum,
}


class Fault(NamedTuple):
    """A value that could not be worked out. It is an error only if it reaches the rule's result."""

    problem: str
    remedy: str


# A str is the name of a state.
Value = str | bool | int | Fraction | Fault


class Grid(NamedTuple):
    values: list[Any]
    codes: Array  # broadcasts over the axes of the variables that it does not depend on

    def where(self, test: Callable[[Any], bool]) -> Array:
        found: Array = np.array([test(value) for value in self.values])[self.codes]
        return found

    def labels(self) -> list[str]:
        return [label_of(value) for value in self.values if not isinstance(value, Fault)]


def grid_of(values: Iterable[Value], codes: Array) -> Grid:
    """A grid with equal values merged. True and 1 stay apart, because they name different states."""
    distinct: dict[tuple[bool, Value], int] = {}
    merged = [distinct.setdefault((isinstance(value, bool), value), len(distinct)) for value in values]
    return Grid([value for _, value in distinct], np.array(merged, dtype=np.int32)[codes])


def constant(value: Value) -> Grid:
    return Grid([value], np.zeros((), dtype=np.int32))


@lru_cache(maxsize=65_536)
def numeral(label: str) -> int | Fraction | None:
    """The number that a state's label spells, if it spells one."""
    return whole(Fraction(loose(label))) if _NUMERAL.fullmatch(loose(label)) else None


def whole(number: Any) -> Any:
    return number.numerator if isinstance(number, Fraction) and number.denominator == 1 else number


def label_of(value: Value) -> str:
    """A result as the name of a state."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Fraction):
        decimal = Context(prec=28).divide(Decimal(value.numerator), Decimal(value.denominator))
        if Fraction(decimal) == value:
            return f"{decimal:f}"
    return str(value)


def as_number(value: Value) -> Value:
    if not isinstance(value, str):
        return int(value) if isinstance(value, bool) else value
    if (number := numeral(value)) is not None:
        return number
    return Fault(
        f"uses {quoted(value)} as a number",
        f"Compare such a state with == or in. To count it, write (Name == {quoted(value)}).",
    )


def as_truth(value: Value) -> Value:
    if isinstance(value, bool | Fault):
        return value
    if isinstance(value, str) and loose(value) in TRUTHS:
        return TRUTHS[loose(value)]
    if (number := as_number(value)) in (0, 1):
        return bool(number)
    return Fault(
        f"uses {quoted(label_of(value))} as true or false",
        "Write out each comparison, as in Name == 'a' or Name == 'b'.",
    )


def mapped(function: Callable[[Any], Value], grid: Grid) -> Grid:
    return grid_of((v if isinstance(v, Fault) else function(v) for v in grid.values), grid.codes)


def arithmetic(operation: Callable[[Any, Any], Any], left: Grid, right: Grid) -> Grid:
    """An operation on numbers, or an ordering of them."""
    left, right = mapped(as_number, left), mapped(as_number, right)
    count = len(left.values) * len(right.values)
    if count <= _FEW_PAIRS:
        results = [_calculated(operation, a, b) for a in left.values for b in right.values]
        return grid_of(results, left.codes * len(right.values) + right.codes)
    small = all(type(value) is int and abs(value) < 2**31 for value in left.values + right.values)
    by_zero = operation in (operator.floordiv, operator.mod) and 0 in right.values
    if small and operation in _ON_WHOLE_NUMBERS and not by_zero:
        numbers = (np.array(side.values, dtype=np.int64)[side.codes] for side in (left, right))
        return Grid(*_distinct(_ON_WHOLE_NUMBERS[operation](*numbers)))
    pairs, codes = _distinct(left.codes.astype(np.int64) * len(right.values) + right.codes)
    sides = (divmod(pair, len(right.values)) for pair in pairs)
    return grid_of((_calculated(operation, left.values[a], right.values[b]) for a, b in sides), codes)


def _distinct(numbers: Array) -> tuple[list[Any], Array]:
    lowest = int(numbers.min())
    if numbers.dtype == bool:
        return [False, True], numbers.astype(np.int32)
    if int(numbers.max()) - lowest <= numbers.size:
        # Counting is linear, where sorting is not.
        occurs = np.bincount((numbers - lowest).ravel()) > 0
        distinct, codes = np.flatnonzero(occurs) + lowest, (np.cumsum(occurs) - 1)[numbers - lowest]
    else:
        distinct, codes = np.unique(numbers, return_inverse=True)
    if len(distinct) > MAX_RULE_PAIRS:
        raise InvalidNetworkError(
            f"one step of the rule has more than {MAX_RULE_PAIRS:,} different cases",
            "Split it between variables with fewer states.",
        )
    return distinct.tolist(), codes.astype(np.int32)


def _calculated(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, Fault) or isinstance(right, Fault):
        return left if isinstance(left, Fault) else right
    if operation is operator.pow and not isinstance(right, int):
        return Fault("has no exact value", "Use a whole number as the exponent.")
    if operation in (operator.truediv, operator.pow):
        left = Fraction(left)
    try:
        return whole(calculate(operation, left, right))
    except ZeroDivisionError:
        return Fault("divides by zero", "Guard the division, as in A / B if B != 0 else 0.")
    except OverflowError:
        return Fault("needs more than 4,000 digits", "Use smaller numbers.")


def choice(test: Grid, chosen: Grid, other: Grid) -> Grid:
    """`chosen if test else other`. A fault in the branch that is not taken does no harm."""
    test = mapped(as_truth, test)
    count = len(chosen.values)
    codes = np.where(test.where(lambda value: value is True), chosen.codes, other.codes + count)
    return _with_faults([*chosen.values, *other.values], codes, test)


def equality(left: Grid, right: Grid, key: Callable[[Any], object]) -> Grid:
    """Where both sides have the same `key`."""
    ids: dict[object, int] = {}
    a, b = (
        np.array([ids.setdefault(key(value), len(ids)) for value in side.values], np.int32)[side.codes]
        for side in (left, right)
    )
    return _with_faults([False, True], (a == b).astype(np.int32), right, left)


def _with_faults(values: list[Value], codes: Array, *sources: Grid) -> Grid:
    for source in sources:
        if any(isinstance(value, Fault) for value in source.values):
            faulty = source.where(lambda value: isinstance(value, Fault))
            codes = np.where(faulty, source.codes + len(values), codes)
            values = values + [value if isinstance(value, Fault) else values[0] for value in source.values]
    return grid_of(values, codes)
