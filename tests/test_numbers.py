"""Numbers are exact, however they are written, or else refused."""

from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.language.numbers import to_fraction


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        (
            F(17, 20),
            ["0.85", ".85", "85%", "85 %", "85\xa0%", "8.5e-1", "17/20", "17 in 20", "0,85", "0,850"],
        ),
        (F(17, 20), [0.85, np.float32(0.85), np.float64(0.85), np.array(0.85), Decimal("0.85"), F(17, 20)]),
        (F(17, 20), ["1 - 15%", "1 − 0.15", "(2 - 0.3) / 2", "5 × 17%", "850‰", "+0.85", " 0.85 "]),
        (
            F(1, 1000),
            ["1 in 1000", "1 IN 1,000", "1 in 1 000", "1 in 1_000", "1 in 1'000", "10 ** -3", "0,1%"],
        ),
        (F(1, 10**6), ["1 in 1,000,000", "1 in 1.000.000", "1/1,000,000", "1 in 10^6", "1 in 1e6"]),
        (F(999, 1000), ["1 - 1 in 1000"]),
        (F(2, 5), ["1 in 2,5", "1 in 2.5", "1/2.50", "40,0000%", "0,4000"]),
        (F(1), ["1,0000", "1,00", "100,00 %", "1/1.0"]),
        (F(-4), ["-2**2"]),
        (F(512), ["2^3^2"]),
        (F(10), ["010", 10, np.int8(10)]),
        (F(0), ["0", "-0", "0.0", "0%", -0.0]),
        (F(1234567890123456789, 10**19), ["0.1234567890123456789"]),
        (F(1, 10**50), ["1e-50", 1e-50]),
    ],
)
def test_every_spelling_gives_the_exact_value(expected, spellings):
    assert [to_fraction(spelling) for spelling in spellings] == [expected] * len(spellings)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        *((bad, "not a number") for bad in ["", "abc", "nan", "1.2.3", "1 1/2", "4:1", "1 +", "0x10", "٣"]),
        *((bad, "not a number") for bad in [float("nan"), float("inf"), None, True, [1], Decimal("NaN"), 1j]),
        *((bad, "thousands separator") for bad in ["1 in 1.000", "1/1.000", "1,000", "12,500%"]),
        *((f"1 in {bad}", "wrong place") for bad in ["10,0000", "1,0000", "1000,000", "10,00", "1,2345"]),
        *((bad, "wrong place") for bad in ["1/10,0000", "1 in 10.0000", "1 in 1000.000", "1 in (10,0000)"]),
        *((bad, "wrong place") for bad in ["10,0000", "2500,125", "20,0000 in 1,000,000"]),
        *(
            (f"1 in {bad}", "not a number")
            for bad in ["1,00,000", "1,000,00", "10 0000", "1,000.000", "1'00"]
        ),
        *((bad, "outside the range") for bad in ["1e-400", "1e400", "1e999999999", "1e-200 * 1e-200"]),
        pytest.param(F(1, 10**400), "outside the range", id="tiny fraction"),
        ("9**9**9", "digits"),
        ("2 ** 0.5", "no exact value"),
        ("1/0", "divides by zero"),
        ("1/2%", "two ways"),
        ("(1 + 2", "not closed"),
        pytest.param("(" * 500 + "1" + ")" * 500, "nests", id="deep"),
        pytest.param("1" * 5000, "longer than", id="long"),
    ],
)
def test_anything_else_is_refused(written, message):
    with pytest.raises(bn.InvalidNetworkError, match=message):
        to_fraction(written)
