"""The mean, sd and quantiles of a distribution. A bin's probability is spread evenly over its interval."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple

from bayesnet.display import Probability, figure, listed, quoted, short_fraction
from bayesnet.errors import BayesNetError
from bayesnet.model.domains import Domain
from bayesnet.model.labels import loose
from bayesnet.model.values import amount, meaning, whole
from bayesnet.model.variable import Variable

Number = int | float | Fraction

_QUANTILES = {"5%": "5% quantile", "50%": "median", "95%": "95% quantile"}
_SMOOTH_BINS = 20  # with this many, neighbouring bins show the slope of a curve
_ROUNDING = 1e-12  # floats that differ by less than this share count as equal
_LARGEST = 10**300


class NoFigureError(BayesNetError, AttributeError):
    """The distribution has no such figure. It is an AttributeError too, so that `hasattr` works."""


class Span(NamedTuple):
    """A possible state, and the numbers that it covers. A numeric state covers one."""

    low: Any  # an int or a Fraction; a float is an infinite end
    high: Any
    probability: Any
    state: str


def _tilt(before: Span, own: Span, after: Span) -> float:
    """A bin's first moment about its middle, if it lies on a slope between two bins of its own width."""
    width = own.high - own.low
    rises = float(own.probability - before.probability), float(after.probability - own.probability)
    if rises[0] * rises[1] <= 0 or not own.low - before.low == width == after.high - own.high:
        return 0.0
    # Beside a step, the gentler side limits the slope.
    return (
        math.copysign(min(abs(sum(rises)) / 2, *(2 * abs(rise) for rise in rises)), rises[0])
        * float(width)
        / 12
    )


def is_numeric(domain: Domain) -> bool:
    """Whether the states are bins, or numbers that a float can hold."""
    return bool(domain.bins or (domain.numbers and all(-_LARGEST < n < _LARGEST for n in domain.numbers)))


class Summary:
    """The figures of a numeric, binned or yes/no variable. Any other raises NoFigureError.

    >>> import bayesnet as bn
    >>> die = bn.Network.from_dict({"variables": {"Die": {"states": "1..6", "prior": "uniform"}}})
    >>> Summary(die.variables["Die"], [1 / 6] * 6).lines()
    ['mean 3.5, sd 1.71', '5% quantile 1, median 3, 95% quantile 6']
    """

    def __init__(self, variable: Variable, probabilities: Iterable[Probability]) -> None:
        self._variable = variable
        spans = zip(_limits(variable), probabilities, variable.states, strict=True)
        self._spans = sorted(Span(*limits, p, state) for limits, p, state in spans if p)
        self._exact = isinstance(self._spans[0].probability, Fraction)

    def mean(self) -> float | Fraction:
        origin, offsets = self._offsets("mean")
        terms = [span.probability * offset for span, offset in zip(self._spans, offsets, strict=True)]
        return origin + sum(terms) if self._exact else math.fsum([origin, *terms])

    def sd(self) -> float:
        pairs = list(zip(self._spans, map(float, self._offsets("sd")[1]), strict=True))
        mean = math.fsum(span.probability * offset for span, offset in pairs)
        # An even spread over an interval adds width² / 12 to the variance.
        even = math.hypot(
            *(math.sqrt(s.probability) * math.hypot(x - mean, (s.high - s.low) / 12**0.5) for s, x in pairs)
        )
        if not self._variable.domain.bins or len(self._variable.states) < _SMOOTH_BINS or not even:
            return even
        # A curve's mass lies nearer its peak than even spreads put it (Sheppard's correction).
        moments = map(_tilt, self._spans, self._spans[1:], self._spans[2:], strict=False)
        change = sum(
            2 * (x - mean) / even * moment / even for (_, x), moment in zip(pairs[1:], moments, strict=False)
        )
        return even * math.sqrt(1 + change)

    def quantile(self, q: object) -> Number:
        level = _level(q)
        # Counting from the nearer end keeps a tiny tail from being lost beside 1.
        upper = level > 0.5
        spans, wanted = (self._spans[::-1], 1 - level) if upper else (self._spans, level)
        totals = list(accumulate(span.probability for span in spans))
        slack = 0 if self._exact else _ROUNDING * wanted
        found = bisect_right(totals, wanted + slack) if upper else bisect_left(totals, wanted - slack)
        low, high, probability, state = spans[found]
        inside = wanted - (totals[found - 1] if found else 0)
        above = inside if upper else probability - inside
        if above <= slack and math.isfinite(high):
            value = high
        elif math.isinf(high - low):
            raise self._endless(f"{q} quantile", state, "would hold it")
        else:
            value = high - (high - low) * Fraction(min(1, above / probability))
        number: Number = whole(value) if self._exact or value.denominator == 1 else float(value)
        return number

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A figure that does not exist is None."""
        mean = _or_none(self.mean)
        return {
            "mean": mean,
            **({"mean_fraction": str(mean)} if isinstance(mean, Fraction) else {}),
            "sd": _or_none(self.sd),
            "quantiles": {q: _or_none(self.quantile, q) for q in _QUANTILES},
            "unit": self._variable.unit,
            "binned": bool(self._variable.domain.bins),
        }

    def lines(self) -> list[str]:
        """The figures that exist, for people; nothing if one state is certain. The unit is not escaped."""
        if len(self._spans) == 1:
            return []
        found, lines = self.to_dict(), []
        mean, sd, binned = found["mean"], found["sd"], found["binned"]
        unit = f" {self._variable.unit}".rstrip()
        if mean is not None:
            lines.append(f"mean {self.mean_text()}, sd {self._text(sd, sd)}{unit}")
        names = {span.low: span.state for span in self._spans}
        narrowest = min(span.high - span.low for span in self._spans)
        quantiles = [
            f"{_QUANTILES[q]} {self._text(x, sd or narrowest) if binned else _name(names, x)}{unit}"
            for q, x in found["quantiles"].items()
            if x is not None
        ]
        lines += [", ".join(quantiles)] if quantiles else []
        return [*lines, "These figures are only as fine as the bins."] if binned and lines else lines

    def mean_text(self) -> str:
        """The mean with its unit, and as a fraction too if that says more. The unit is not escaped."""
        mean = self.mean()
        # Where the two sides cancel, what floats leave over is rounding error.
        size = sum(span.probability * abs(span.low) for span in self._spans)
        if isinstance(mean, float) and abs(mean) < _ROUNDING * size:
            mean = 0
        text, fraction = self._text(mean, self.sd()), short_fraction(mean)
        more = (
            f" ({fraction})" if fraction and amount(text) != mean and not self._variable.domain.bins else ""
        )
        return f"{text}{more} {self._variable.unit}".rstrip()

    def _text(self, number: Number, spread: Number) -> str:
        if self._variable.domain.numbers and all(span.state.endswith("%") for span in self._spans):
            return figure(100 * number, 100 * spread) + "%"
        return figure(number, spread)

    def _offsets(self, wanted: str) -> tuple[Any, list[Any]]:
        """The middle of the likeliest state, and each middle less that: exact, so that no digits cancel."""
        for span in (self._spans[0], self._spans[-1]):
            if math.isinf(span.high - span.low):
                raise self._endless(wanted, span.state, "holds some of the probability")
        middles = [s.low if s.low == s.high else Fraction(s.low + s.high, 2) for s in self._spans]
        origin = middles[max(range(len(middles)), key=lambda n: self._spans[n].probability)]
        return origin, [middle - origin for middle in middles]

    def _endless(self, wanted: str, state: str, why: str) -> NoFigureError:
        return NoFigureError(
            f"{quoted(self._variable.name)} has no {wanted}: the bin {quoted(state)} {why}, and is infinite. "
            "Give that bin a finite end, or ask for a quantile that lies in another."
        )


def _limits(variable: Variable) -> list[tuple[Any, Any]]:
    """The lowest and highest number of each state."""
    domain = variable.domain
    if domain.bins:
        return domain.bins.spans()
    if domain.numbers and is_numeric(domain):
        return [(number, number) for number in domain.numbers]
    words = [meaning(loose(state)) for state in variable.states]
    if words in (["yes", "no"], ["no", "yes"]):
        return [(1, 1) if word == "yes" else (0, 0) for word in words]
    why = "are too large for floats" if domain.numbers else "are not distinct numbers or bins"
    raise NoFigureError(
        f"{quoted(variable.name)} has no mean, sd or quantiles, since its states {why}: "
        f"{listed(variable.states)}. Use `best` for the likeliest state, or add a variable whose "
        "`equals` gives each state a number."
    )


def _level(q: object) -> Fraction:
    number = amount(str(q).strip())
    if number is None or not 0 <= number <= 1:
        raise BayesNetError(f'The quantile is {quoted(q)}. Give a number from 0 to 1, or text such as "90%".')
    # The float 5 / 6 stands for five sixths, though it is a little more.
    simple = Fraction(number).limit_denominator()
    return simple if isinstance(q, float) and float(simple) == q else Fraction(number)


def _name(names: dict[Any, str], number: Number) -> str:
    """The state that a quantile stands for, though it may have been rounded to a float."""
    return names.get(number) or next(name for own, name in names.items() if float(own) == number)


def _or_none(compute: Callable[..., Number], *arguments: object) -> Number | None:
    with suppress(NoFigureError):
        return compute(*arguments)
    return None
