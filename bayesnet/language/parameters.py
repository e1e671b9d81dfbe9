"""Named numbers, which may be written in terms of each other, and their derivatives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any

from bayesnet.display import listed, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.fields import at
from bayesnet.language.numbers import NAME, Formula, decimal_fraction, read_number
from bayesnet.model.labels import Labels, loose

_RESERVED = ("rest", "in")
_ZERO = Fraction(0)


@dataclass(frozen=True, slots=True)
class Dual:
    """A value with its derivative. Arithmetic on these applies the chain rule, exactly."""

    value: Fraction
    slope: Fraction
    degree: int = 1  # 0 if it is constant in the parameter, 1 if it is linear, and more otherwise

    @staticmethod
    def of(number: Any) -> Dual:
        return number if isinstance(number, Dual) else Dual(exact(number), _ZERO, 0)

    @property
    def numerator(self) -> int:
        return self.value.numerator

    @property
    def denominator(self) -> int:
        return self.value.denominator

    def __float__(self) -> float:
        return float(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __add__(self, other: Any) -> Dual:
        other = Dual.of(other)
        return Dual(self.value + other.value, self.slope + other.slope, max(self.degree, other.degree))

    def __mul__(self, other: Any) -> Dual:
        other = Dual.of(other)
        slope = self.slope * other.value + self.value * other.slope
        return Dual(self.value * other.value, slope, self.degree + other.degree)

    def __pow__(self, power: int) -> Dual:
        slope = power * self.value ** (power - 1) * self.slope if power else _ZERO
        return Dual(self.value**power, slope, self.degree * (power if power >= 0 else 2))

    def __sub__(self, other: Any) -> Dual:
        other = Dual.of(other)
        return Dual(self.value - other.value, self.slope - other.slope, max(self.degree, other.degree))

    def __rsub__(self, other: Any) -> Dual:
        return Dual.of(other) - self

    def __truediv__(self, other: Any) -> Dual:
        return self * Dual.of(other) ** -1

    def __rtruediv__(self, other: Any) -> Dual:
        return Dual.of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__


def exact(number: Any) -> Any:
    """A number that `NumberReader.read` gave, ready for exact arithmetic."""
    return decimal_fraction(number) if isinstance(number, float) else number


class NumberReader:
    """Reads numbers under one setting of the parameters, and notes in `used` the ones they name."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.labels = Labels(values)
        self.used: set[str] = set()

    def read(self, written: object) -> Any:
        """A float that stands for its decimal, a Fraction, or a Dual where a parameter is one."""
        number = read_number(written)
        if not isinstance(number, Formula):
            return number
        names = self.parameters_in(number)
        self.used.update(names.values())
        return number.evaluate({spelt: self.values[name] for spelt, name in names.items()})

    def parameters_in(self, formula: Formula) -> dict[str, str]:
        """The parameter that each name in the formula stands for."""
        names = {}
        for spelt in formula.names:
            position = self.labels.find(spelt)
            if position is None:
                remedy = "Write a number such as 0.85 or 85%, or declare the name under parameters."
                if loose(spelt) == "rest":
                    remedy = "rest stands alone, for one entry of a row."
                elif (error := self.labels.unknown(spelt, "a parameter")).suggestions:
                    remedy = error.remedy
                problem = f"{quoted(spelt)} is neither a number nor a parameter"
                raise InvalidNetworkError(problem, remedy, value=formula.text)
            names[spelt] = self.labels.names[position]
        return names

    def context(self, cells: Iterable[object]) -> str:
        """`, with accuracy = 80`: the parameters behind a faulty number, for its message."""
        own = NumberReader(self.values)
        for cell in cells:
            if not (isinstance(cell, str) and loose(cell) == "rest"):
                own.read(cell)
        values = [f"{name} = {float(self.values[name]):.10g}" for name in sorted(own.used)]
        return f", with {listed(values)}" if values else ""


def read_parameters(written: Mapping[str, Any], varied: Mapping[str, Dual] | None = None) -> dict[str, Any]:
    """The value of each parameter. Those in `varied` take that value, and the rest follow from it."""
    values: dict[str, Any] = dict.fromkeys(written)
    reader = NumberReader(values)
    needs: dict[str, list[str]] = {}
    for name, value in written.items():
        with at("parameters", name):
            if not NAME.fullmatch(name) or name.lower() in _RESERVED:
                remedy = "Use letters, digits and underscores, as in base_rate, and neither rest nor in."
                raise InvalidNetworkError(f"{quoted(name)} cannot be a parameter's name", remedy, value=name)
            number = varied[name] if varied and name in varied else read_number(value)
            if isinstance(number, Formula):
                needs[name] = list(reader.parameters_in(number).values())
            else:
                values[name] = exact(number)
    try:
        for name in TopologicalSorter(needs).static_order() if needs else ():
            if name in needs:
                with at("parameters", name):
                    values[name] = reader.read(written[name])
    except CycleError as error:
        cycle = error.args[1]
        raise InvalidNetworkError(
            f"these parameters depend on themselves: {listed(cycle[:-1])}",
            "Give one of them a plain number.",
            value=tuple(cycle),
            path=("parameters", cycle[0]),
        ) from None
    return values
