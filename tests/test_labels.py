"""Values from data as states: how they are named, and what finds them again."""

import datetime as dt
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bayesnet as bn
from bayesnet.model.domains import Domain


def uniform(states, **others):
    return bn.Network.from_dict({"variables": {"X": {"states": states, "prior": "uniform"}, **others}})


def columns(array):
    """The distinct values of an array, as each library hands them out."""
    return {
        "numpy": np.unique(array),
        "numpy scalars": list(array),
        "pandas": pd.Series(array).unique(),
        "pandas list": pd.Series(array).tolist(),
        "pandas category": pd.Series(array).astype("category").unique(),
        "polars": pl.Series(array).unique(maintain_order=True),
        "polars list": pl.Series(array).to_list(),
        "pyarrow": pa.array(array).unique(),
        "pyarrow scalars": list(pa.array(array)),
        "pyarrow chunks": pa.chunked_array([array]),
        "text": array.astype(str).tolist(),
    }


ARRAYS = {
    "float32": np.array([1e-7, 0.1, 1 / 3, 2, 19.99, 123456792, 1e20], np.float32),
    "float64": np.array([0, 0.1, float(np.float32(0.1)), 1]),
    "dates": np.array(["2024-01-31", "2024-02-29"], "M8[D]"),
    "midnights": np.array(["2024-01-31", "2024-02-29"], "M8[ns]"),
    "moments": np.array(["2024-01-31", "2024-01-31T08:30", "2024-01-31T08:30:00.25"], "M8[us]"),
    "durations": np.array([30, 1440, 3000], "m8[m]").astype("m8[ns]"),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_a_state_made_from_a_value_is_found_by_it_in_any_type(kind):
    forms = columns(ARRAYS[kind])
    if kind == "durations":
        forms["text"] = ["0 days 00:30:00", "1 day, 0:00:00", "2 days 02:00:00"]
    for maker, states in forms.items():
        labels = uniform(states).variables["X"].domain
        for seeker, values in forms.items():
            assert list(map(labels.find, values)) == list(range(len(values))), (maker, seeker)


@pytest.mark.parametrize("maker", ["numpy", "pandas", "polars", "pyarrow"])
def test_a_float32_state_is_named_as_it_prints(maker):
    states = columns(np.array([0.1, 0.7], np.float32))[maker]
    assert uniform(states).variables["X"].states == ("0.1", "0.7")


@pytest.mark.parametrize("kind", ARRAYS)
@pytest.mark.parametrize("extension", ["yaml", "json"])
def test_states_made_from_values_keep_their_names_when_saved(kind, extension, tmp_path):
    for states in columns(ARRAYS[kind]).values():
        net = uniform(states)
        net.save(tmp_path / f"a.{extension}")
        assert bn.load(tmp_path / f"a.{extension}").variables["X"].states == net.variables["X"].states


def test_values_that_differ_stay_apart():
    assert Domain(["0.1", "123456790"]).find(0.1000001) is None
    assert Domain(["0.1", "123456790"]).find(123456792.0) is None
    days = Domain(["2024-01-31", "2024-01-31 00:00:00.000000001", "2024-01-31 12:00:00+00:00"])
    assert days.find(np.datetime64("2024-01-31T00:00:00.000000001")) == 1
    assert (
        days.find(pd.Timestamp("2024-01-31 13:00", tz="Europe/Paris")) == days.find("2024-01-31T12:00Z") == 2
    )
    assert [days.find(v) for v in (dt.datetime(2024, 1, 31, 12), "2024-02-31", "31/01/2024")] == [None] * 3


@pytest.mark.parametrize(
    ("states", "name"),
    [
        (pd.Series([1.0, None]).unique(), "nan"),
        (pd.Series(["a", np.nan]).unique(), "nan"),
        (pd.Series(["a", None], dtype="string").unique(), "<NA>"),
        (pd.Series([1, None], dtype="Int64").unique(), "<NA>"),
        (pd.Series(["a", None], dtype="category").unique(), "nan"),
        (pd.to_datetime(["2024-01-31", None]).unique(), "NaT"),
        (np.array(["2024-01-31", "NaT"], "M8[ns]"), "NaT"),
        (np.array([1, np.nan], np.float32), "nan"),
        (pl.Series(["a", None]), "None"),
        (pa.array(["a", None]).unique(), "None"),
        (pa.array([1.0, float("nan")]), "nan"),
        (["a", None], "None"),
        ([1, Decimal("NaN")], "NaN"),
    ],
)
def test_a_missing_value_is_refused_as_a_state(states, name):
    with pytest.raises(bn.InvalidNetworkError, match=f"X.states: {name} is a missing value.*dropna"):
        uniform(states)


def test_a_missing_value_is_refused_as_the_key_of_a_prior():
    shares = pd.Series(["a", "b", np.nan]).value_counts(normalize=True, dropna=False)
    with pytest.raises(bn.InvalidNetworkError, match="prior: nan is a missing value"):
        bn.Network.from_dict({"variables": {"X": {"prior": shares}}})


def test_text_that_looks_missing_is_a_state():
    assert uniform(["None", "nan", "<NA>", "NaT"]).query("X")["nan"] == 0.25


@pytest.mark.parametrize(
    "pair", [("yes", "no"), ("TRUE", "FALSE"), ("Yes", "No"), ("1", "0"), ("1.0", "0.0")], ids=str
)
def test_one_and_zero_match_yes_and_no_by_meaning(pair):
    for names in (pair, pair[::-1]):
        find = Domain(names).find
        assert {names[find(v)] for v in (1, 1.0, "1", np.int8(1), True, np.True_, "YES", "true")} == {pair[0]}
        assert {names[find(v)] for v in (0, 0.0, "0", np.float32(0), False, "no", " False")} == {pair[1]}
        assert {find(v) for v in (2, -1, 0.5, "", "maybe", None, np.nan, pd.NA)} == {None}


@pytest.mark.parametrize(
    ("names", "value"),
    [
        ("123456", True),
        ("012", "yes"),
        ("12", True),
        ("1", True),
        ("ab", 0),
        (["yes", "no", "maybe"], 1),
        (["yes", "true"], 1),
        (["yes", "0"], 1),
        (["1", "1.0"], True),
    ],
)
def test_other_states_are_not_yes_or_no(names, value):
    assert Domain(names).find(value) is None


def test_variables_named_0_and_1_are_not_no_and_yes():
    net = bn.Network.from_dict(
        {"variables": {"0": {"probability": 0.3}, "1": {"parents": "0", "equals": "`0` == yes"}}}
    )
    assert net.query("1", {"0": 0}, exact=True)["no"] == F(1)
    with pytest.raises(bn.UnknownNameError):
        net.query("yes")


def test_a_bare_1_is_no_row_of_a_yes_or_no_variable():
    with pytest.raises(bn.InvalidNetworkError, match="expected a row"):
        bn.Network.from_dict({"variables": {"X": {"states": ["no", "yes"], "prior": 1}}})
