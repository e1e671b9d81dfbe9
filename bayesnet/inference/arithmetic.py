"""The kinds of number that one plan can run on: floats, logs, whole numbers and "possible or not"."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from bayesnet.display import log_of
from bayesnet.inference.loops import TRUSTED as TRUSTED
from bayesnet.inference.loops import normalise as normalise
from bayesnet.model.conditionals import Array
from bayesnet.model.variable import Variable

SMALLEST = 5e-324

_CHUNK = 1 << 16


class Arithmetic:
    """Plain floats. The subclasses change what a number is, and how two are added and multiplied."""

    plus: np.ufunc = np.add
    times: np.ufunc = np.multiply
    zero: Any = 0.0
    one: Any = 1.0
    dtype: Any = np.float64

    def rows(self, variable: Variable) -> tuple[Array, Any]:
        """The variable's rows, and the number that stands for probability 1 in them."""
        return variable.rows, self.one

    def weights(self, weights: Sequence[Fraction]) -> tuple[Array, Any]:
        """The weights of a finding, and the number that stands for 1 in them."""
        return np.array([max(float(weight), SMALLEST) if weight else 0.0 for weight in weights]), self.one

    def contract(self, left: Array, right: Array) -> Array:
        """A stack of matrix products: (batch, rows, summed) by (batch, summed, columns)."""
        product: Array
        if left.shape[2] > 1:
            product = left @ right
        elif left.size < 2000 or not 1 < right.shape[2] <= 4:
            product = left * right
        else:  # NumPy is slow where its innermost loop is short
            product = np.empty((*left.shape[:2], right.shape[2]), left.dtype)
            for column in range(right.shape[2]):
                np.multiply(left[:, :, 0], right[:, :, column], out=product[:, :, column])
        return product

    def maximise(self, left: Array, right: Array) -> Array:
        """As `contract`, with the largest term in place of the sum."""
        return self._reduce(np.maximum, left, right)

    def _reduce(self, plus: np.ufunc, left: Array, right: Array) -> Array:
        """A contraction without matmul, a few terms at a time so that their product stays small."""
        batch, rows, summed = left.shape
        width = max(1, _CHUNK // (batch * rows * right.shape[2]))

        def part(start: int) -> Array:
            terms = self.times(left[:, :, start : start + width, None], right[:, None, start : start + width])
            reduced: Array = terms[:, :, 0] if terms.shape[2] == 1 else plus.reduce(terms, axis=2)
            return reduced

        result = part(0)
        for start in range(width, summed, width):
            plus(result, part(start), out=result)
        return result


class _Logs(Arithmetic):
    """Natural logs, for evidence so unlikely that floats underflow."""

    plus = np.logaddexp
    times = np.add
    zero = -math.inf
    one = 0.0

    def rows(self, variable: Variable) -> tuple[Array, Any]:
        return logs(variable.rows), self.one

    def weights(self, weights: Sequence[Fraction]) -> tuple[Array, Any]:
        return np.array([log_of(weight) for weight in weights]), self.one

    def contract(self, left: Array, right: Array) -> Array:
        if left.shape[2] > 1 and left.size * right.shape[2] > 2000:
            left_peak, left_ratios, left_least = _from_peak(left, 2)
            right_peak, right_ratios, right_least = _from_peak(right, 1)
            if left_least + right_least > -700:  # no term can underflow, so matmul is safe
                shifted: Array = logs(np.exp(left_ratios) @ np.exp(right_ratios)) + left_peak + right_peak
                return shifted
        return self._reduce(self.plus, left, right)


class _Whole(Arithmetic):
    """Exact answers: each table over a common denominator, which spares a gcd on every operation."""

    zero = 0
    one = 1
    dtype = object

    def rows(self, variable: Variable) -> tuple[Array, Any]:
        numerators, denominator = self.weights(variable.conditional.exact_rows().ravel().tolist())
        return numerators.reshape(variable.rows.shape), denominator

    def weights(self, weights: Sequence[Fraction]) -> tuple[Array, Any]:
        common = math.lcm(*{weight.denominator for weight in weights})
        return np.array([w.numerator * (common // w.denominator) for w in weights], dtype=object), common


class _Support(Arithmetic):
    """1 for whatever is possible and 0 for the rest, which no rounding can confuse."""

    plus = np.maximum
    dtype = np.float32

    def rows(self, variable: Variable) -> tuple[Array, Any]:
        return (variable.rows > 0).astype(self.dtype), self.one

    def weights(self, weights: Sequence[Fraction]) -> tuple[Array, Any]:
        return np.array([weight > 0 for weight in weights], dtype=self.dtype), self.one

    def contract(self, left: Array, right: Array) -> Array:
        counts = super().contract(left, right)
        return np.minimum(counts, 1, out=counts)


FLOATS, LOGS, WHOLE, SUPPORT = Arithmetic(), _Logs(), _Whole(), _Support()


def logs(values: Array) -> Array:
    """Natural logs, with -inf for 0."""
    with np.errstate(divide="ignore"):
        result: Array = np.log(values)
    return result


@contextmanager
def underflows() -> Iterator[list[str]]:
    """A list that notes each underflow in NumPy, whatever the caller has told NumPy to do about them."""
    found: list[str] = []
    with np.errstate(under="call", call=lambda kind, _: found.append(kind)):
        yield found


def _from_peak(values: Array, axis: int) -> tuple[Array, Array, float]:
    """The largest log along `axis`, the logs relative to it, and the least of those that is finite."""
    peak = np.maximum(values.max(axis=axis, keepdims=True), -1e300)
    ratios = values - peak
    return peak, ratios, float(ratios.min(initial=0.0, where=ratios > -math.inf))
