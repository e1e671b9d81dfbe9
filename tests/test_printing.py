"""Results as they are printed, and as other libraries read them."""

import copy
import io
import json
import math
import pickle
import sys
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesnet as bn
from bayesnet.analysis.formatting import decimal
from bayesnet.display import percent
from tests.test_page import browser  # noqa: F401

TAXI = bn.example("taxi")
TIES = {
    "0.3515": "35.2%",
    "0.6485": "64.8%",
    "0.01015": "1.02%",
    "0.01025": "1.02%",
    "0.99975": "99.98%",
    "0.00032": "1 in 3,120",
    "1.15e-10": "1.2e-10",
    "1.25e-10": "1.2e-10",
    "9.96e-10": "1.0e-09",
}


@pytest.mark.parametrize(("written", "shown"), TIES.items())
def test_the_exact_value_is_rounded(written, shown):
    near = [float(written), *np.nextafter(float(written), [0, 1])]
    assert {percent(p) for p in [F(written), *near, *map(F, near)]} == {shown}


def test_every_tie_goes_to_the_even_digit_so_that_a_pair_sums_to_100():
    for count in range(1005, 9000, 10):
        expected = f"{Decimal(count).scaleb(-2).quantize(Decimal('0.1')).normalize():f}%"
        assert percent(F(count, 10_000)) == percent(1 - (10_000 - count) / 10_000) == expected
    assert percent(F("0.3515") - F(1, 10**30)) == "35.1%"


def test_the_page_rounds_as_python_does(browser):  # noqa: F811
    chances = [*map(float, TIES), *(n / 100_000 for n in range(5, 100_000, 15)), 1e-200, 1 - 1e-7]
    logs = [-2000.0, -700.5, np.log(0.3515)]
    tab = browser.new_page()
    tab.add_script_tag(path=Path(bn.__file__).parent / "render/assets/wording.js")
    assert tab.evaluate("all => all.map(percent)", chances) == list(map(percent, chances))
    assert tab.evaluate("all => all.map(fromLog)", logs) == [percent(math.exp(log), log) for log in logs]


def printed(result, encoding, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", stream)
    print(result, [result], flush=True)
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_results_print_in_any_encoding(encoding, monkeypatch):
    net = bn.Network.from_dict({"variables": {"患者": {"prior": {"très": 0.33, "b": 0.67}}}})
    for result in (net.query("患者"), net.marginals(), net.joint(["患者"]), net.most_probable()):
        assert "67%" in printed(result, encoding, monkeypatch)


def test_only_what_cannot_be_encoded_is_replaced(monkeypatch):
    result = bn.Network.from_dict({"variables": {"très": {"probability": 0.5}}}).query("très")
    assert printed(result, "cp1252", monkeypatch).startswith("très\n  yes  50%  ##########\n")
    assert "██████████" in printed(result, "utf-8", monkeypatch)
    monkeypatch.setattr(sys, "stdout", None)
    assert "██████████" in repr(result)


def test_pandas_lines_distributions_up_by_state():
    net = bn.Network.from_dict(
        {"variables": {"A": {"probability": 0.3}, "B": {"prior": {"no": 0.5, "maybe": 0.1, "yes": 0.4}}}}
    )
    frame = pd.DataFrame(dict(net.marginals()))
    assert frame.loc["yes"].tolist() == pytest.approx([0.3, 0.4])
    assert frame.loc["maybe"].isna().tolist() == [True, False]
    assert pd.Series(net.query("B")).to_dict() == pytest.approx({"no": 0.5, "maybe": 0.1, "yes": 0.4})
    assert pd.Series(net.joint(["A", "B"]))["yes", "maybe"] == pytest.approx(0.03)
    assert pl.DataFrame(net.query("A")).row(0) == pytest.approx((0.3, 0.7))
    with pytest.raises(bn.BayesNetError, match=r"dict\(marginals\)"):
        pd.DataFrame(net.marginals())


def test_numpy_gets_the_numbers_in_order():
    assert np.array(TAXI.query("Taxi")) == pytest.approx([0.85, 0.15])
    assert np.array(TAXI.query("Taxi", exact=True)).tolist() == [F(17, 20), F(3, 20)]
    assert np.asarray(TAXI.query("Taxi", exact=True), float).tolist() == [0.85, 0.15]
    joint = TAXI.joint(["Taxi", "Witness"])
    assert np.array(joint) == pytest.approx([0.68, 0.17, 0.03, 0.12])
    assert not np.asarray(joint).flags.writeable


def test_a_distribution_is_a_read_only_mapping():
    found = TAXI.query("Taxi", exact=True)
    assert isinstance(found, Mapping)
    assert (found["BLUE"], found.get(" green"), found.get("red"), "Blue" in found) == (
        F(17, 20),
        F(3, 20),
        None,
        True,
    )
    with pytest.raises(TypeError):
        found["blue"] = 1
    for same in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert (same, same.best, same.variable.name) == (found, "blue", "Taxi")
    assert json.loads(json.dumps(dict(TAXI.query("Taxi")))) == pytest.approx({"blue": 0.85, "green": 0.15})


def test_analyses_and_answers_print_under_cp1252(monkeypatch):
    net = bn.Network.from_dict({"variables": {"患者": {"probability": 0.3}, "B": {"equals": "患者"}}})
    asked, seen = {"Taxi": "blue"}, {"Witness": "blue"}
    explanation, answers = TAXI.explain(asked, seen), bn.load_scenario("taxi").run()
    results = [explanation, explanation.text(), *explanation.steps, answers, *answers[0].checks]
    results += [TAXI.sensitivity(asked, seen), TAXI.sweep("accuracy", "Taxi", seen)]
    results += [net, net.plan(), net.next_observations("B"), net.draw(), *net.sensitivity({"B": "yes"})]
    assert all(printed(result, "cp1252", monkeypatch) for result in results)


def test_other_figures_round_the_exact_value():
    assert [decimal(p, 3) for p in (F("0.3515"), 0.3515, -0.6485)] == ["0.352", "0.352", "-0.648"]
    assert "blue 0.352 : green 0.648" in repr(
        TAXI.explain({"Taxi": "blue"}, likelihood={"Witness": [0.3515, 0.6485]})
    )
