import math
import sys
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bayesnet as bn
from tests.oracle import RandomNetwork

NET = RandomNetwork(5).net


@pytest.mark.parametrize("seed", range(60))
def test_frequencies_follow_the_enumerated_joint(seed):
    case, n = RandomNetwork(seed, most=5), 4000
    evidence = case.evidence() if seed % 3 else {}
    if not case.total(**evidence):
        with pytest.raises(bn.ImpossibleEvidenceError):
            case.net.sample(n, seed, **evidence)
        return
    frame = case.net.sample(n, seed, **evidence)
    seen = Counter(frame.rows())
    for states, chance in case.joint(frame.columns, **evidence).items():
        allowed = 5 * math.sqrt(n * chance * (1 - chance)) + 3 * (0 < chance < 1)
        assert abs(seen[states] - n * chance) <= allowed


def test_a_seed_gives_the_same_cases_in_every_library():
    frame = NET.sample(50, seed=0)
    assert frame.columns == list(NET.variables)
    assert frame.equals(NET.sample(50, seed=0))
    assert not frame.equals(NET.sample(50, seed=1))
    as_pandas, as_arrow = NET.sample(50, 0, backend="pandas"), NET.sample(50, 0, backend="pyarrow")
    assert isinstance(as_pandas, pd.DataFrame) and isinstance(as_arrow, pa.Table)
    assert as_pandas.to_dict("records") == as_arrow.to_pylist() == frame.to_dicts()


def test_cells_blanked_with_the_same_seed_are_a_fair_pick():
    frame = bn.Network.from_dict({"variables": {"Coin": {"probability": 0.5}}}).sample(4000, seed=0)
    picked = frame.filter(np.random.default_rng(0).random(4000) < 0.5)
    assert (picked["Coin"] == "yes").mean() == pytest.approx(0.5, abs=0.05)


def test_columns_keep_the_order_of_states():
    net = bn.Network.from_dict({"variables": {"X": {"prior": {"low": 0, "mid": 1, "high": 0}}}})
    assert net.sample(0).schema["X"] == pl.Enum(["low", "mid", "high"])
    assert net.sample(70_000)["X"].value_counts().rows() == [("mid", 70_000)]


def test_evidence_too_rare_for_rejection():
    test = {
        "states": ["hit", "miss"],
        "parents": ["A"],
        "table": {"yes": ["3e-30", "rest"], "no": ["1e-30", "rest"]},
    }
    net = bn.Network.from_dict({"variables": {"A": {"probability": 0.5}, "T": test}})
    frame = net.sample(40_000, seed=0, given={"T": "hit"})
    assert (frame["T"] == "hit").all()
    assert (frame["A"] == "yes").mean() == pytest.approx(0.75, abs=0.01)


def test_a_wide_gate_is_never_expanded():
    causes = {f"Cause_{i + 1}": 0.05 for i in range(200)}
    variables = {"Cause": {"probability": 0.1, "repeat": 200}, "Effect": {"noisy_or": {"causes": causes}}}
    frame = bn.Network.from_dict({"variables": variables}).sample(20_000, seed=0)
    assert (frame["Effect"] == "no").mean() == pytest.approx(0.995**200, abs=0.015)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": -1}, "n is -1"),
        ({"n": 2.5}, "n is 2.5"),
        ({"n": "ten"}, "n is 'ten'"),
        ({"n": 1, "seed": -1}, "seed is -1"),
        ({"n": 1, "backend": "excel"}, "backend is 'excel'"),
        ({"n": 10**15}, "bayesnet sample"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(bn.BayesNetError, match=message):
        NET.sample(**arguments)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(bn.BayesNetError, match=r"pip install.*\[data\]"):
        NET.sample(1)
