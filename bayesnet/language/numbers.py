"""Exact numbers as people write them: `0.85`, `85%`, `1/3`, `1 in 1000`, `(1 - accuracy) / 2`."""

from __future__ import annotations

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError

MAX_NUMBER_LENGTH = 2_000
MAX_NUMBER_NESTING = 50
MAX_EXPONENT = 1_000
MAX_BITS = 14_000  # of a numerator or denominator: just under the 4,300 digits that Python will print

NAME = re.compile(r"[^\W\d]\w*")
DECIMAL = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE](?P<exponent>[+-]?\d+))?", re.ASCII)

_TOKEN = re.compile(
    r"(?:[0-9]+(?:[.,_'’ ][0-9]+)*\.?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|" + NAME.pattern + r"|\*\*|\S"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,_'’ ])\d{3}(\1\d{3})*")
# Numerals that parse as decimals but are more likely whole numbers with a misplaced thousands separator.
# The first pattern applies anywhere and the second to a divisor. 1,0000 passes: spreadsheets write it for 1.
_MISPLACED = (r"[1-9]\d{3,},\d{3}|(?!1,)[1-9]\d*,\d*000", r"[1-9]\d*(,\d{3,}|,\d*0|\.\d*000)")
_SIGNS = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "⁄": "/", "％": "%"})
_PARTS = {"%": 100, "‰": 1000}
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_FORMS = "Write it like 0.85, 85%, 1/3 or 1 in 1000."


class Formula(NamedTuple):
    """Arithmetic that names parameters. `steps` is in postfix order: numbers, names and operators."""

    text: str
    steps: tuple[Any, ...]
    names: tuple[str, ...]

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The result, given a value for each of `names`: Fractions, or numbers that act like them."""
        stack: list[Any] = []
        try:
            for step in self.steps:
                if callable(step):
                    right = stack.pop()
                    stack[-1] = calculate(step, stack[-1], right)
                else:
                    stack.append(values[step] if isinstance(step, str) else step)
        except ZeroDivisionError:
            raise _refusal(self.text, "divides by zero", "Change the divisor.") from None
        except OverflowError:
            raise _refusal(self.text, "needs more than 4,000 digits", "Use a rounder number.") from None
        return in_range(stack[0], self.text)


def calculate(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """One step of exact arithmetic. Raises OverflowError if the result has more than MAX_BITS bits."""
    if operation is operator.pow and (_bits(left) - 1) * abs(right) > MAX_BITS:
        raise OverflowError
    result = operation(left, right)
    if _bits(result) > MAX_BITS:
        raise OverflowError
    return result


def _bits(number: Any) -> int:
    return int(max(number.numerator.bit_length(), number.denominator.bit_length()))


def in_range(number: Any, written: object) -> Any:
    """The number, unless a float would turn it into 0 or infinity."""
    try:
        if float(number) or not number:
            return number
    except OverflowError:
        pass
    raise _out_of_range(written)


def _out_of_range(written: object) -> InvalidNetworkError:
    subject = quoted(written) if isinstance(written, str) else "this number"
    return InvalidNetworkError(
        f"{subject} is outside the range of floating point",
        "Use 0, or a number between 1e-308 and 1e308.",
        value=written,
    )


def _refusal(value: object, problem: str, remedy: str = _FORMS) -> InvalidNetworkError:
    return InvalidNetworkError(f"{described(value)} {problem}", remedy, value=value)


def described(value: object) -> str:
    """A value in an error message. A list or mapping may be vast, so only its kind is named."""
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple | np.ndarray):
        return "a list"
    return "an empty value" if value is None or value == "" else quoted(value)


def read_number(value: object) -> float | Fraction | Formula:
    """A Formula if it names parameters, a float if that prints as the exact value, or else a Fraction."""
    if isinstance(value, str):
        return _read_text(value)
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value) + 0.0  # adding drops the sign of -0.0
    elif isinstance(value, Fraction | int | np.integer) and not isinstance(value, bool):
        exact: Fraction = in_range(value if isinstance(value, Fraction) else Fraction(int(value)), value)
        return exact
    elif isinstance(value, Decimal | np.floating):
        return _read_text(str(value))
    elif isinstance(value, np.ndarray) and value.ndim == 0:
        return read_number(value[()])
    raise _refusal(value, "is not a number")


def to_fraction(value: object) -> Fraction:
    """The exact value of a number or its text; a float counts as its decimal. Raises InvalidNetworkError.

    >>> [str(to_fraction(number)) for number in (0.1, "85 %", "1 in 1,000", "(1 - 0.8) / 2")]
    ['1/10', '17/20', '1/1000', '1/10']
    """
    number = read_number(value)
    if isinstance(number, Formula):
        raise _refusal(value, "is not a number")
    return decimal_fraction(number) if isinstance(number, float) else number


@lru_cache(maxsize=4096)
def decimal_fraction(number: float) -> Fraction:
    """The value of a float's shortest decimal."""
    return Fraction(*Decimal(repr(number)).as_integer_ratio())


@lru_cache(maxsize=65_536)
def _read_text(text: str) -> float | Fraction | Formula:
    if len(text) > MAX_NUMBER_LENGTH:
        raise _refusal(text, f"is longer than {MAX_NUMBER_LENGTH:,} characters", "Use parameters for parts.")
    if DECIMAL.fullmatch(text):
        number = float(text)
        # Every decimal of up to 15 digits survives the trip through a float.
        if 1e-300 < number < 1e300 and (len(text) <= 15 or repr(number) == text):
            return number
        if not text.strip("0."):
            return 0.0
    formula = _Parser(text).formula()
    return formula if formula.names else formula.evaluate({})


def _numeral(token: str, after: str, is_part: bool) -> Fraction:
    """The value of digits that may have a decimal comma or a separator between thousands.

    They come `after` some other token, and `is_part` says that a % or ‰ follows.
    """
    grouped = _GROUPED.fullmatch(token)
    if grouped and grouped[1] in ".," and not grouped[2]:
        # One point or comma before three digits marks decimals in some countries and thousands in others.
        if grouped[1] == "." and after != "in" and not (after == "/" and token.endswith("0")):
            grouped = None
        elif grouped[1] == "." or after != "in":
            whole, decimal = token.replace(grouped[1], ""), float(token.replace(",", "."))
            remedy = f"Write {whole} or {decimal:.4f}, whichever you mean."
            raise _refusal(token, "could have a thousands separator or a decimal mark", remedy)
    elif not grouped and not is_part and re.fullmatch(_MISPLACED[after in ("in", "/")], token):
        whole, short = re.sub("[.,]", "", token), token.replace(",", ".").rstrip("0").rstrip(".")
        remedy = f"Write {whole} without it, or {short} if it is a decimal mark."
        raise _refusal(token, "has a thousands separator in the wrong place", remedy)
    digits = token.replace(grouped[1], "") if grouped else token.replace(",", ".")
    match = DECIMAL.fullmatch(digits)
    if not match:
        raise _refusal(token, "is not a number")
    if abs(int(match["exponent"] or 0)) > MAX_EXPONENT:
        raise _out_of_range(token)
    return Fraction(Decimal(digits))


class _Parser:
    """Recursive descent from text to postfix steps."""

    def __init__(self, text: str) -> None:
        self.text = text
        tidy = " ".join(unicodedata.normalize("NFC", text).translate(_SIGNS).split())
        self.tokens = ["", *("in" if t.lower() == "in" else t for t in _TOKEN.findall(tidy)), ""]
        self.position = 1
        self.steps: list[Any] = []

    def formula(self) -> Formula:
        self._sum(0)
        if self.tokens[self.position]:
            raise _refusal(self.text, "is not a number")
        names = dict.fromkeys(step for step in self.steps if isinstance(step, str))
        return Formula(self.text, tuple(self.steps), tuple(names))

    def _take(self, *wanted: str) -> str:
        token = self.tokens[self.position]
        if token not in wanted:
            return ""
        self.position += 1
        return token

    def _sum(self, depth: int) -> None:
        self._product(depth)
        while sign := self._take("+", "-"):
            self._product(depth)
            self.steps.append(_OPERATORS[sign])

    def _product(self, depth: int) -> None:
        self._ratio(depth)
        while sign := self._take("*", "/"):
            self._ratio(depth)
            self.steps.append(_OPERATORS[sign])

    def _ratio(self, depth: int) -> None:
        self._power(depth)
        if self._take("in"):
            self._power(depth)
            self.steps.append(operator.truediv)

    def _power(self, depth: int) -> None:
        if depth > MAX_NUMBER_NESTING:
            raise _refusal(self.text, f"nests over {MAX_NUMBER_NESTING} deep", "Use parameters for parts.")
        if sign := self._take("+", "-"):
            self.steps.append(Fraction(0))
            self._power(depth + 1)
            self.steps.append(_OPERATORS[sign])
            return
        self._atom(depth)
        if self._take("**", "^"):
            start = len(self.steps)
            self._power(depth + 1)
            steps = tuple(self.steps[start:])
            named = any(isinstance(step, str) for step in steps)
            exponent = None if named else Formula(self.text, steps, ()).evaluate({})
            if exponent is None or exponent.denominator != 1:
                raise _refusal(self.text, "has no exact value", "Write the exponent as a whole number.")
            self.steps[start:] = [int(exponent), operator.pow]

    def _atom(self, depth: int) -> None:
        before, token = self.tokens[self.position - 1 : self.position + 1]
        self.position += 1
        if token == "(":
            self._sum(depth + 1)
            if not self._take(")"):
                raise _refusal(self.text, "has a bracket that is not closed", "Add the missing ).")
        elif NAME.fullmatch(token) and token != "in":
            self.steps.append(token)
        elif token.lstrip(".")[:1].isdigit():
            self.steps.append(_numeral(token, before, self.tokens[self.position] in _PARTS))
        else:
            raise _refusal(self.text, "is not a number")
        if part := self._take(*_PARTS):
            if before == "/" and token.isdigit() and self.tokens[self.position - 4].isdigit():
                raise _refusal(self.text, "can be read two ways", "Add brackets: (1/2)% or 1/(2%).")
            self.steps += [Fraction(_PARTS[part]), operator.truediv]
