"""A blank in `given` is unobserved, as it is in a table of cases."""

import io
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from tests.test_diagram import chain, network

MISSING = [None, math.nan, np.float32("nan"), Decimal("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")]
each_blank = pytest.mark.parametrize("blank", [*MISSING, "", " "], ids=repr)


@each_blank
def test_a_blank_is_unobserved(blank):
    net, seen = chain(3), {"V2": "yes"}
    case = {"V1": blank, **seen}
    assert net.query("V0", case) == net.query("V0", seen)
    assert net.most_probable(case) == net.most_probable(seen)
    assert net.draw(given=case).dot == net.draw(given=seen).dot
    assert not net.independent("V0", "V2", {"V1": blank})


def test_a_row_of_a_frame_gives_what_score_gives():
    net, frame = chain(3), pd.read_csv(io.StringIO("V1,V2\nyes,no\n,yes\nno,\n"))
    for cases in (frame, frame.convert_dtypes()):
        scored = list(net.score(cases, "V0")["V0=yes"])
        for rows in ([row for _, row in cases.iterrows()], cases.to_dict("records")):
            assert [net.query("V0", row)["yes"] for row in rows] == pytest.approx(scored)
    assert [net.independent("V0", "V2", row[["V1"]]) for _, row in frame.iterrows()] == [True, False, True]


@pytest.mark.parametrize("state", ["None", "nan", "NA"])
@pytest.mark.parametrize("blank", MISSING, ids=repr)
def test_a_blank_that_could_be_a_state_is_refused(state, blank):
    net = network(Pain={"prior": {state: 0.3, "mild": 0.7}})
    with pytest.raises(bn.BayesNetError, match=f"unobserved or its state '{state}'"):
        net.query("Pain", {"Pain": blank})
    assert net.query("Pain", {"Pain": state})[state] == 1
    assert net.query("Pain", {"Pain": ""})[state] == pytest.approx(0.3)


def test_a_state_none_in_small_letters_is_in_doubt_only_for_none():
    net = bn.example("simpsons_paradox")
    assert net.query("Recovery", {"Treatment": math.nan}) == net.query("Recovery")
    with pytest.raises(bn.BayesNetError, match="its state 'none'"):
        net.query("Recovery", {"Treatment": None})


@each_blank
def test_a_blank_anywhere_else_is_refused(blank):
    net, case = chain(2), {"V0": blank}
    for ask in (
        lambda: net.probability(case),
        lambda: net.explain(case),
        lambda: net.explain({"V0": "yes"}, versus=case),
        lambda: net.query("V1", do=case),
        lambda: net.query("V1", {"V0": ["yes", blank]}),
    ):
        with pytest.raises(bn.BayesNetError, match="has a blank"):
            ask()
    with pytest.raises(bn.UnknownNameError):
        net.query("V1", {"Misspelt": blank})


@pytest.mark.parametrize("key", ["given", "hypothesis"])
def test_a_state_left_out_of_a_question_is_refused(key, tmp_path):
    (tmp_path / "a.yaml").write_text(
        f"variables: {{A: {{probability: 0.5}}}}\nquestions:\n- {key}:\n    A:\n"
    )
    with pytest.raises(bn.InvalidNetworkError, match=r"line 4.*has a blank"):
        bn.load_scenario(tmp_path / "a.yaml")
