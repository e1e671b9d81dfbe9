"""The kinds of number that a plan runs on, and all that is decided about underflow.

Every table in a run carries a lower bound on its positive entries, and a power of two that it has been
divided by. Two tables are multiplied as plain floats while the product of their bounds is SAFE. Otherwise
they are scaled up and their bounds measured, which is all that unlikely evidence mostly needs.

A table's own entries may lie too far apart even for that. A small step then gives each entry its own
exponent: the table is *wide*. That is slow on a large table, and its tiniest entries seldom matter, so a
large step lets them underflow: the table is *lossy*. If an answer made from one is too small to be TRUSTED,
the run is repeated with wide tables throughout.
"""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import Probability, log_of
from bayesnet.model.conditionals import Array, least_entry, logs

# No product of floats may fall below this, which is just above where they start to lose digits.
SAFE = 1e-300
# A float this large is right in all its digits, even if some of its terms were raised to SAFE.
TRUSTED = 1e-280
# A smaller posterior is given as this, so that 0 always means impossible.
TINIEST = 1e-316
BELOW_ONE = math.nextafter(1, 0)

# The entries, a bound below the positive ones, and an exponent: the table is the entries × 2**exponent.
# The bound of a wide table is 0, and of a lossy one NaN. A named tuple would slow a small step by a tenth.
Scaled = tuple[Array, float, int]

_WIDE = np.dtype([("mantissa", np.float64), ("exponent", np.int64)])
_ZERO_EXPONENT = np.int64(-(2**40))
_NEGLIGIBLE = -1000  # a term this many powers of two below another is less than SAFE beside it
_LARGE_ENOUGH = 1e-50  # a table with no smaller entry is left unscaled
_TERMS_AT_ONCE = 1 << 16
_SMALL_STEP = 2000  # multiply-adds


class Chance(NamedTuple):
    """A probability and its natural log, which stays right where a float `value` underflows."""

    value: Probability
    log: float

    @staticmethod
    def of(mantissa: float, exponent: int) -> Chance:
        value = min(math.ldexp(mantissa, exponent), 1.0)
        return Chance(value, math.log(value) if value > SAFE else log_of(mantissa) + exponent * math.log(2))

    def given(self, whole: Chance) -> Chance:
        """This chance divided by that of a wider event."""
        if isinstance(self.value, Fraction) or self.value > SAFE:
            value = min(self.value / whole.value, type(self.value)(1))
            return Chance(value, log_of(value))
        log = min(self.log - whole.log, 0.0)
        return Chance(math.exp(log), log)

    def as_fraction(self) -> Fraction:
        """The probability, however small."""
        if isinstance(self.value, Fraction) or self.value > SAFE or self.log == -math.inf:
            return Fraction(self.value)
        twos, rest = divmod(self.log, math.log(2))
        return Fraction(math.exp(rest)) * Fraction(2) ** int(twos)


class Arithmetic:
    """Floats. A test may raise `safe`, to make small tables scale or go wide as those of a long run do."""

    dtype: Any = np.float64
    zero: Any = 0.0
    one: Any = 1.0

    def __init__(self, safe: float = SAFE, most_wide: float = _SMALL_STEP) -> None:
        self.safe, self._half_safe, self._most_wide = safe, math.sqrt(safe), most_wide

    @cached_property
    def lossless(self) -> Arithmetic:
        """The same arithmetic, in which a step of any size goes wide rather than lossy."""
        other = copy.copy(self)
        other._most_wide = math.inf
        return other

    def converted(self, rows: Array) -> tuple[Array, float, Any]:
        """Rows in these numbers, the bound on them, and the number that stands for probability 1 in them."""
        return rows, least_entry(rows)[0], self.one

    def weights(self, weights: Sequence[Fraction]) -> tuple[Scaled, Any]:
        """The weights of a finding, and the number that stands for 1 in them."""
        floats = np.array(weights, float)
        least = min([own for own, weight in zip(floats.tolist(), weights, strict=True) if weight], default=1)
        if least > SAFE:
            return (floats, least, 0), self.one
        powers = [weight.numerator.bit_length() - weight.denominator.bit_length() for weight in weights]
        mantissas = [weight / Fraction(2) ** power for weight, power in zip(weights, powers, strict=True)]
        return (_wide(np.array(mantissas, float), np.array(powers)), 0.0, 0), self.one

    def price(self, unit: Any) -> tuple[int, int]:
        """What one number costs in bytes and in multiply-adds of floats, where `unit` stands for 1."""
        return 8, 1

    def matmul(self, left: Array, right: Array) -> Array:
        """A stack of matrix products: (batch, rows, summed) by (batch, summed, columns).

        The result of a batch of one may lack that axis.
        """
        product: Array
        if len(left) == 1 and left.size < 2000:  # half the overhead of the others
            product = left[0].dot(right[0])
        elif left.shape[2] > 1:
            product = left @ right
        elif left.size < 2000 or not 1 < right.shape[2] <= 4:
            product = left * right
        else:  # NumPy is slow where its innermost loop is short
            product = np.empty((*left.shape[:2], right.shape[2]), left.dtype)
            for column in range(right.shape[2]):
                np.multiply(left[:, :, 0], right[:, :, column], out=product[:, :, column])
        return product

    def plainly(self, multiply: Any, left: Scaled, right: Scaled) -> Scaled | None:
        """Two tables multiplied by this NumPy function; None if that cannot be done in plain floats."""
        if left[1] * right[1] < self.safe:
            left, right = _rescaled(left), _rescaled(right)
        if not (least := left[1] * right[1]) >= self.safe:
            return None
        product = multiply(left[0], right[0])
        if type(product) is not np.ndarray:  # NumPy unwraps a result without axes
            product = np.array(product, self.dtype)
        return product, least, left[2] + right[2]

    def contract(self, left: Scaled, right: Scaled, maximise: bool = False) -> Scaled:
        """As `matmul`, on tables. With `maximise`, the largest term takes the place of the sum."""
        multiply = _max_product if maximise else self.matmul
        if (least := left[1] * right[1]) >= self._half_safe:
            return multiply(left[0], right[0]), least, left[2] + right[2]
        if found := self.plainly(multiply, left, right):
            return _rescaled(found)  # measuring it now spares doing so at each of its uses
        if math.isnan(least) or left[0].size * right[0].shape[2] > self._most_wide:
            return _lossy(multiply, left, right)
        return _contract_wide(np.maximum if maximise else np.add, left[0], right[0]), 0.0, left[2] + right[2]

    def times(self, left: Scaled, right: Scaled) -> Scaled:
        """The product entry by entry."""
        if found := self.plainly(np.multiply, left, right):
            return found
        if math.isnan(left[1] * right[1]):
            return _lossy(np.multiply, left, right)
        (a, a_exponents), (b, b_exponents) = _parts(left[0]), _parts(right[0])
        return _wide(a * b, a_exponents + b_exponents), 0.0, left[2] + right[2]

    def chance(self, total: Scaled, unit: Any) -> Chance:
        """A table of one entry as a probability."""
        array, least, exponent = total
        mantissa, own = (array.item(), 0) if least else array.item()
        return Chance.of(mantissa, exponent + own if mantissa else 0)

    def shares(self, table: Scaled, total: Scaled) -> Array:
        """A table divided by a total, which broadcasts. Where that is 0, so is the result."""
        (a, a_least, a_exponent), (b, b_least, b_exponent) = table, total
        if a_least and b_least and a_exponent == b_exponent:
            return np.asarray(a / np.maximum(b, b_least))
        (a, a_exponents), (b, b_exponents) = _parts(a), _parts(b)
        powers = np.clip(a_exponents - b_exponents + (a_exponent - b_exponent), -2000, 2000)
        with np.errstate(over="ignore", under="ignore"):
            return np.where(a * b > 0, np.maximum(np.ldexp(a / np.maximum(b, 0.5), powers), TINIEST), 0.0)

    def in_floats(self, table: Scaled) -> Array:
        """Plain numbers in the table's proportions, which are 0 only where it is."""
        return table[0] if table[1] else self.shares(table, summed(table))

    def posterior(self, table: Scaled) -> list[Any]:
        """A vector divided by its sum, and 1 only where that is certain."""
        values: list[float] = self.in_floats(table).tolist()
        total = sum(values)
        shares = [value / total for value in values]
        if 1.0 in shares and shares.count(0.0) < len(shares) - 1:
            shares[shares.index(1.0)] = BELOW_ONE
        return shares


class _Whole(Arithmetic):
    """Exact answers: each table over a common denominator, which spares a gcd on every operation."""

    dtype, zero, one = object, Fraction(0), 1

    @cached_property
    def lossless(self) -> Arithmetic:
        return self

    def converted(self, rows: Array) -> tuple[Array, float, Any]:
        (numerators, _, _), denominator = self.weights(rows.ravel().tolist())
        return numerators.reshape(rows.shape), 1.0, denominator

    def weights(self, weights: Sequence[Fraction]) -> tuple[Scaled, Any]:
        common = math.lcm(*{weight.denominator for weight in weights})
        return (np.array([w.numerator * (common // w.denominator) for w in weights], object), 1.0, 0), common

    def price(self, unit: Any) -> tuple[int, int]:
        bits = 1 << unit.bit_length().bit_length()  # rounded up, so that like questions share a plan
        return 40 + bits // 24, 200 + bits // 8

    def chance(self, total: Scaled, unit: Any) -> Chance:
        value = Fraction(total[0].item(), unit)
        return Chance(value, log_of(value))

    def shares(self, table: Scaled, total: Scaled) -> Array:
        fraction = np.frompyfunc(lambda part, whole: Fraction(part, whole) if whole else self.zero, 2, 1)
        return np.asarray(fraction(table[0], total[0]), object)

    def posterior(self, table: Scaled) -> list[Any]:
        total = sum(values := table[0].tolist())
        return [Fraction(value, total) for value in values]


class _Support(Arithmetic):
    """1 for whatever is possible and 0 for the rest. Circuits use it to find the entries that they need."""

    dtype = np.float32

    def matmul(self, left: Array, right: Array) -> Array:
        counts = super().matmul(left, right)
        return np.minimum(counts, 1, out=counts)


FLOATS, WHOLE, SUPPORT = Arithmetic(), _Whole(), _Support()


def trusted(table: Scaled) -> Scaled:
    """The table, as part of an answer. Raises FloatingPointError if underflow may have changed it."""
    if not math.isnan(table[1]):
        return table
    if table[0].min() < TRUSTED:
        raise FloatingPointError
    return table[0], TRUSTED, table[2]


def floored_matmul(left: Array, right: Array, least: float) -> Array:
    """A matmul as circuits multiply: no positive result is below SAFE. `least` bounds the terms."""
    if least > SAFE:
        return FLOATS.matmul(left, right)
    with np.errstate(under="ignore"):
        floors = SAFE * np.sign(FLOATS.matmul(np.sign(left), np.sign(right)))
        return np.asarray(np.maximum(FLOATS.matmul(left, right), floors))


def measured(values: Array, exponents: Array | None = None) -> Scaled:
    """Floats as a table, each times 2 to the power of its exponent if they have any."""
    if exponents is not None and np.count_nonzero(exponents):
        return _wide(values, exponents.astype(np.int64)), 0.0, 0
    return values, least_entry(values)[0], 0


def summed(table: Scaled, axes: tuple[int, ...] | None = None) -> Scaled:
    """The sums over some axes, or over all. The axes stay, with one entry each."""
    array, least, exponent = table
    if least:
        return np.asarray(np.add.reduce(array, axes, keepdims=True), array.dtype), least, exponent
    return _reduce_wide(np.add, *_parts(array), axes), 0.0, exponent


def combined(plus: np.ufunc, first: Scaled, second: Scaled) -> Scaled:
    """The sum or the maximum of two tables, entry by entry."""
    (a, a_least, a_exponent), (b, b_least, b_exponent) = first, second
    if a_least and b_least and a_exponent == b_exponent:
        return np.asarray(plus(a, b, dtype=a.dtype), a.dtype), min(a_least, b_least), a_exponent
    (a, a_exponents), (b, b_exponents) = _parts(a), _parts(b)
    exponents = np.stack([a_exponents + a_exponent, b_exponents + b_exponent])
    return _reduce_wide(plus, np.stack([a, b]), exponents, 0)[0, ...], 0.0, 0


def in_proportion(table: Scaled) -> Array:
    """Plain numbers that have the table's ratios along its last axis: enough to choose among its entries."""
    return table[0] if table[1] else _aligned(*_parts(table[0]), -1)[0]


def by_row(table: Scaled, clamp: int) -> tuple[Array, Array, Array]:
    """Each row in units of its largest entry, extra exponents below 2 ** -clamp, and the units' logs."""
    array, least, exponent = table
    if least and least > 2.0 ** (1 - clamp) * array.max():
        peaks = np.maximum(array.max(axis=1), least)
        return array / peaks[:, None], np.zeros(array.shape, np.int64), np.log(peaks) + exponent * math.log(2)
    mantissas, exponents = _parts(array)
    peaks = np.where(mantissas.any(axis=1), exponents.max(axis=1), 0)
    exponents = np.where(mantissas, exponents - peaks[:, None], 0)
    kept = np.maximum(exponents, 1 - clamp)  # a mantissa is below 1
    return np.ldexp(mantissas, kept), exponents - kept, (peaks + exponent) * math.log(2)


def divided(values: Array, table: Scaled) -> Scaled:
    """Floats divided by a table, however small its entries. Where one is 0, so is the result."""
    if table[1] > _LARGE_ENOUGH:
        found = values / np.maximum(table[0], table[1])
        return found, least_entry(found)[0], -table[2]
    mantissas, exponents = _parts(table[0])
    quotients = np.divide(values, mantissas, out=np.zeros(mantissas.shape), where=mantissas > 0)
    return _rescaled((_wide(quotients, np.where(mantissas, -exponents, 0)), 0.0, -table[2]))


def log_entries(table: Scaled) -> Array:
    mantissas, exponents = _parts(table[0])
    return np.asarray(logs(mantissas) + (exponents + table[2]) * math.log(2))


def _rescaled(table: Scaled) -> Scaled:
    """The same table in plain floats with a measured bound, if its entries lie close enough together.

    A table that is scaled up sums to at most 1, so that no product made from it can overflow.
    """
    array, least, exponent = table
    if not least:
        array, peak = map(np.asarray, _aligned(*_parts(array), None))
        if (least := least_entry(array)[0]) < TRUSTED:
            return table
        exponent += int(peak.item()) * bool(array.any())
    elif (least := least_entry(array)[0]) > _LARGE_ENOUGH:
        return array, least, exponent
    shift = max(math.frexp(array.sum())[1], _NEGLIGIBLE)
    if shift > 0 and table[1]:
        return array, least, exponent
    return np.asarray(array * 2.0**-shift), least * 2.0**-shift, exponent + shift


def _lossy(multiply: Any, *tables: Scaled) -> Scaled:
    """A product that may underflow. It is never scaled up, so no entry is off by much more than SAFE."""
    arrays, exponent = [], 0
    for array, least, own in tables:
        if not least:
            mantissas, exponents = _parts(array)
            shift = min(int(exponents.max()) + array.size.bit_length(), 0) * bool(mantissas.any())
            array, own = np.ldexp(mantissas, np.maximum(exponents - shift, _NEGLIGIBLE)), own + shift
        arrays.append(array)
        exponent += own
    with np.errstate(under="ignore"):
        return np.asarray(multiply(*arrays)), math.nan, exponent


def _wide(values: Array, exponents: Array) -> Array:
    wide = np.empty(np.shape(values), _WIDE)
    wide["mantissa"], own = np.frexp(values)
    wide["exponent"] = own + exponents
    return wide


def _parts(array: Array) -> tuple[Array, Array]:
    """The mantissas and exponents of a plain or wide array. A 0 gets an exponent below all others."""
    mantissas, exponents = (array["mantissa"], array["exponent"]) if array.dtype == _WIDE else np.frexp(array)
    return mantissas, np.where(mantissas, exponents, _ZERO_EXPONENT)


def _aligned(mantissas: Array, exponents: Array, axes: Any) -> tuple[Array, Array]:
    """Plain floats in units of the largest exponent along some axes, and those exponents."""
    peaks = np.maximum.reduce(exponents, axes, keepdims=True)
    return np.ldexp(mantissas, np.maximum(exponents - peaks, _NEGLIGIBLE)), peaks


def _reduce_wide(plus: np.ufunc, mantissas: Array, exponents: Array, axes: Any) -> Array:
    values, peaks = _aligned(mantissas, exponents, axes)
    return _wide(plus.reduce(values, axes, keepdims=True), peaks)


def _by_terms(reduce: Callable[[Array, Array], Array], left: Array, right: Array, dtype: Any) -> Array:
    """A contraction without matmul, a few rows at a time so that their terms take little memory.

    `reduce` takes two views whose product is (summed, batch, rows, columns).
    """
    (batch, rows, _), each = left.shape, right[0].size
    a, b = left.transpose(2, 0, 1)[..., None], right.transpose(1, 0, 2)[:, :, None]
    if batch * rows * each <= _TERMS_AT_ONCE:
        return reduce(a, b)
    result = np.empty((batch, rows, right.shape[2]), dtype)
    height, depth = max(1, _TERMS_AT_ONCE // each), max(1, _TERMS_AT_ONCE // (each * rows))
    for first, top in itertools.product(range(0, batch, depth), range(0, rows, height)):
        some, own = slice(first, first + depth), slice(top, top + height)
        result[some, own] = reduce(a[:, some, own], b[:, some])
    return result


def _max_product(left: Array, right: Array) -> Array:
    if left.shape[2] == 1:
        return FLOATS.matmul(left, right)
    return _by_terms(lambda a, b: np.maximum.reduce(np.multiply(a, b, order="C")), left, right, left.dtype)


def _contract_wide(plus: np.ufunc, left: Array, right: Array) -> Array:
    if plus is np.add and left.shape[2] > 4 and left.size * right.shape[2] > _SMALL_STEP:
        # One exponent for each row and each column often suffices, and that allows matmul.
        (rows, row_peaks), (columns, column_peaks) = _aligned(*_parts(left), 2), _aligned(*_parts(right), 1)
        if least_entry(rows)[0] * least_entry(columns)[0] > SAFE:
            return _wide(rows @ columns, row_peaks + column_peaks)

    def reduce(*views: Array) -> Array:
        (a, a_exponents), (b, b_exponents) = map(_parts, views)
        terms = np.multiply(a, b, order="C"), np.add(a_exponents, b_exponents, order="C")
        return _reduce_wide(plus, *terms, 0)[0, ...]

    return _by_terms(reduce, left, right, _WIDE)
