"""Numbers and evidence in words for people, and as plain values for programs."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

from bayesnet.display import Probability, listed, log_of, percent, printable, short_fraction, significant
from bayesnet.model.evidence import (
    Allowed,
    Evidence,
    describe_forced,
    describe_states,
    states_of,
    timing_note,
)
from bayesnet.model.graph import Model
from bayesnet.tabular import nearest_float

# Floats that agree this closely, relative to their size, differ by rounding alone.
ROUNDING = 1e-11
_MOST_LISTED = 6
_LARGEST_FLOAT = Fraction(sys.float_info.max)


def plain(value: Fraction, exact: bool) -> Probability:
    """The Fraction, or the nearest float that is not rounded to 0, up to 1 or to infinity."""
    if exact:
        return value
    size = max(nearest_float(min(abs(value), _LARGEST_FLOAT)), math.ulp(0)) if value else 0.0
    return -size if value < 0 else size


def for_json(**numbers: Probability) -> dict[str, Any]:
    """Floats, or words where JSON has no such number. Exact ones are also under `fractions`, as text."""
    data: dict[str, Any] = {name: _float_or_word(number) for name, number in numbers.items()}
    fractions = {name: fraction_text(n) for name, n in numbers.items() if isinstance(n, Fraction)}
    return {**data, "fractions": fractions} if fractions else data


def _float_or_word(number: Probability) -> float | str:
    if isinstance(number, Fraction):
        return float(plain(number, False))
    if math.isinf(number):
        return "infinite" if number > 0 else "-infinite"
    return "undefined" if math.isnan(number) else number


def fraction_text(value: Fraction) -> str:
    """The fraction as `str` writes it, but also with thousands of digits, which `str` refuses."""
    return f"{Decimal(value.numerator):f}/{Decimal(value.denominator):f}".removesuffix("/1")


def _simple(value: Fraction) -> Fraction | None:
    """The ratio of small whole numbers that `value` is, up to rounding."""
    larger = max(value, 1 / value)
    if larger > 1e9:
        return None
    near = larger.limit_denominator(1000)
    if abs(near - larger) > ROUNDING * larger or (near.denominator > 1 and near.numerator > 9999):
        return None
    return near if value >= 1 else 1 / near


def _rounded(value: Fraction, digits: int) -> Decimal:
    context = Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX)
    # Only the leading bits matter, and a huge integer is slow to turn into decimals.
    shift = value.numerator.bit_length() - value.denominator.bit_length()
    if abs(shift) < 1000 and digits >= 12:  # `significant` is only right to 12 digits
        return context.divide(value.numerator, value.denominator).normalize(context)
    if abs(shift) < 1000:
        return context.create_decimal(repr(significant(value, digits))).normalize(context)
    exponent = math.floor(shift * math.log10(2))
    return _rounded(value / Fraction(10) ** exponent, digits).scaleb(exponent, context)


def decimal(value: Probability, digits: int = 4) -> str:
    """Significant digits of a number of any size.

    >>> [decimal(v) for v in (0.85, -2 / 3, 12000.0, 1e-9, Fraction(1, 3 * 10**500))]
    ['0.85', '-0.6667', '12,000', '1e-9', '3.333e-501']
    """
    rounded = _rounded(Fraction(value or 0), digits)
    return f"{rounded:,f}" if -7 < rounded.adjusted() < 10 else f"{rounded:e}".replace("+", "")


def _is_short(value: Fraction) -> bool:
    return decimal(value, 6) == decimal(value, 11)


def figure(value: Probability, fractions: bool = True) -> str:
    """A number as one would write it in a sum: a short decimal, else a simple fraction, else rounded.

    >>> [figure(v) for v in (0.85, 1 / 3, 0.0009801, 0.12345678, 0.999999)]
    ['0.85', '1/3', '0.0009801', '0.1235', '0.999999']
    """
    value = Fraction(value)
    if _is_short(value):
        return decimal(value, 6)
    simple = _simple(value) if fractions and value > 0 else None
    if simple:
        return str(simple)
    return next((text for digits in (4, 8, 12) if (text := decimal(value, digits)) != "1"), "about 1")


def told_apart(
    values: Iterable[Probability], write: Callable[[Probability], str] = figure
) -> dict[Probability, str]:
    """The text of each value, with more digits than `write` gives if two would look the same.

    >>> list(told_apart([0.5, 0.99981234, 0.99984321]).values())
    ['0.5', '0.99981', '0.99984']
    """
    texts = {value: write(value) for value in values}
    for digits in range(5, 17):
        if len(set(texts.values())) == len(texts):
            break
        texts = {value: decimal(value, digits) for value in texts}
    return texts


def equals(values: Iterable[Fraction]) -> str:
    """The sign for a sum that shows these numbers: `≈` if `figure` rounds any."""
    return "=" if all(_is_short(value) or _simple(value) for value in values) else "≈"


def chance(value: Probability, exact: bool = False) -> str:
    """A percentage. If `exact`, a short fraction follows unless one decimal of a percent is exact."""
    text = percent(value, log_of(value))
    if exact and short_fraction(value) and (1000 * value) % 1:
        return f"{text} ({value})"
    return text


class Ratio(NamedTuple):
    """A quotient kept in two parts, so that it may be infinite or undefined."""

    top: Fraction
    bottom: Fraction

    def number(self, exact: bool) -> Probability:
        if not self.bottom:
            return math.inf if self.top else math.nan
        return plain(self.top / self.bottom, exact)

    @property
    def log(self) -> float:
        smaller, larger = sorted(self)
        if not larger:
            return math.nan
        return math.copysign(log_of(smaller / larger), -1 if self.top < self.bottom else 1)

    def factor(self) -> str:
        """As a multiplier: `4`, `1/2`, `0.0123`, or a word."""
        if not self.bottom:
            return "infinite" if self.top else "undefined"
        value = self.top / self.bottom
        simple = value and _simple(value)
        if not simple:
            return figure(value, fractions=False)
        return f"{simple.numerator:,}" + (f"/{simple.denominator:,}" if simple.denominator > 1 else "")

    def odds(self) -> str:
        """As odds: `17:3`, `1:10.09`, or `1:0` for certainty."""
        if not self.top or not self.bottom:
            return "1:0" if self.top else "0:1" if self.bottom else "undefined"
        value = self.top / self.bottom
        if simple := _simple(value):
            return f"{simple.numerator:,}:{simple.denominator:,}"
        return f"{decimal(value)}:1" if value > 1 else f"1:{decimal(1 / value)}"

    @property
    def rounded(self) -> bool:
        """Whether `factor` and `odds` leave digits out."""
        return bool(self.top and self.bottom) and not _simple(self.top / self.bottom)


def event_text(model: Model, event: Mapping[int, Allowed]) -> str:
    """`Car = A or C`, or `Car = A and Pick = A`."""
    parts = []
    for position, allowed in event.items():
        text = describe_states(model, position, states_of(allowed))
        parts.append(f"({text})" if " or " in text and len(event) > 1 else text)
    return printable(" and ".join(parts))


def evidence_text(model: Model, evidence: Evidence) -> str:
    """The findings and interventions, cut short after a few; nothing if there are none."""
    given, likelihood, do = evidence
    # Only those that are shown need describing; the others are just counted.
    first = Evidence(
        dict(islice(given.items(), _MOST_LISTED)), dict(islice(likelihood.items(), _MOST_LISTED)), {}
    )
    described = [finding.describe(model) for finding in first.findings(model)]
    findings = listed(described + [""] * (len(given) + len(likelihood) - len(described)), _MOST_LISTED)
    forced = listed([describe_forced(model.variables[v], to) for v, to in do.items()], _MOST_LISTED)
    if timing_note(model, evidence):
        return f"forcing {forced}, given {findings} after the intervention"
    return ", ".join(filter(None, [findings and f"given {findings}", forced and f"forcing {forced}"]))


def with_evidence(subject: str, model: Model, evidence: Evidence) -> str:
    return ", ".join(filter(None, [subject, evidence_text(model, evidence)]))
