"""Tables as they really come, and learnt networks that are edited afterwards."""

import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.sklearn import BayesNetClassifier

pytestmark = pytest.mark.filterwarnings("error::bayesnet.BayesNetWarning")


def table(rows=200, seed=0, **more):
    random = np.random.default_rng(seed)
    a = random.choice(["p", "q", "r"], rows, p=[0.7, 0.2, 0.1])
    return pd.DataFrame({"A": a, "B": np.where((a == "p") ^ (random.random(rows) < 0.2), "x", "y"), **more})


def test_counts_follow_their_rows_when_states_are_reordered():
    first, second = table(), table(seed=1)
    net = bn.learn(first, [("A", "B")]).with_variables({"A": {"states": ["r", "p", "q"]}})
    expected = bn.learn(pd.concat([first, second]), [("A", "B")])
    for state in "pqr":
        found = net.update(second).query("B", {"A": state})["x"]
        assert found == pytest.approx(expected.query("B", {"A": state})["x"])


def test_a_gate_s_counts_follow_its_causes(tmp_path):
    gate = {"noisy_or": {"causes": {"A": 0.8, "B": 0.3}, "leak": 0.1}}
    net = bn.Network.from_dict(
        {"variables": {"A": {"probability": 0.7}, "B": {"probability": 0.2}, "C": gate}}
    )
    fitted, more = net.fit(net.sample(300, seed=0)), net.sample(300, seed=1)
    fitted.with_variables({"C": {"parents": ["B", "A"]}}).renamed({"A": "Z"}).save(tmp_path / "gate.yaml")
    found = (
        bn.load(tmp_path / "gate.yaml").update(more.rename({"A": "Z"})).query("C", {"Z": "yes", "B": "no"})
    )
    assert found["yes"] == pytest.approx(fitted.update(more).query("C", {"A": "yes", "B": "no"})["yes"], 1e-4)


@pytest.mark.parametrize(
    "counts", [{"yes": 3}, {"yes": -1, "no": 2}, [1, 2, 3], "many", {"yes": "A", "no": 1}]
)
def test_bad_counts_are_refused(counts):
    child = {"parents": ["A"], "probability": {"yes": 0.3, "no": 0.6}, "counts": counts}
    with pytest.raises(bn.InvalidNetworkError, match="counts"):
        bn.Network.from_dict({"variables": {"A": {"probability": 0.5}, "B": child}})


def test_folds_relearn_the_arrows_until_they_are_edited():
    frame = table(C=np.arange(200) % 2)
    net = bn.learn(frame)
    for same in net, net.with_variables({"B": {"title": "The outcome"}}), net.without("C"):
        assert same.evaluate(frame, "B", folds=3).to_dict()["relearnt"] == ["arrows", "tables"]
    edited = net.with_variables({"C": {"prior": {"0": 0.5, "1": 0.5}}})
    assert "The arrows stayed" in str(edited.evaluate(frame, "B", folds=3))
    assert "learnt" not in edited.to_dict()


def test_the_report_says_when_rows_are_split_among_folds():
    frame = table(w=50)
    net = bn.learn(frame, weights="w")
    assert "survey" in str(net.evaluate(frame, "B", folds=3, weights="w"))
    assert "survey" not in str(net.evaluate(frame, "B", folds=3, ignore="w"))


def test_imputed_numbers_are_ones_that_the_bin_held(tmp_path):
    random = np.random.default_rng(0)
    claims = np.where(random.random(40) < 0.8, 0, random.integers(200, 9000, 40)) + 0.0
    frame = table(40, Year=random.uniform(1995, 2020, 40).round(1), Claim=claims)
    bn.learn(frame, bins={"Year": 2, "Claim": 2}).renamed({"A": "Z"}).save(tmp_path / "n.yaml")
    net, blank = bn.load(tmp_path / "n.yaml"), pd.DataFrame({"Year": [np.nan], "Claim": [np.nan]})
    year, claim = net.impute(blank).iloc[0]
    assert year in set(frame["Year"]) and claim == 0
    data = net.to_dict()
    del data["learnt"]
    assert 1995 < bn.Network.from_dict(data).impute(blank)["Year"][0] < 2020


def test_intervals_stay_intervals():
    frame = table(Age=pd.cut(np.arange(200) % 70 + 1, [0, 18, 65, 120]))
    net, holed = bn.learn(frame), frame.assign(Age=frame["Age"].mask(frame.index < 5))
    filled = net.impute(holed)["Age"]
    assert filled.dtype == frame["Age"].dtype and filled[0] == pd.Interval(18, 65)
    assert net.predict(frame, "Age")["Age_predicted"][0] == pd.Interval(18, 65)
    assert (
        BayesNetClassifier().fit(frame[["A", "Age"]], frame["B"]).score(frame[["A", "Age"]], frame["B"]) > 0.7
    )


def test_shares_are_not_taken_for_cases():
    frame = table(w=1 / 200)
    with pytest.raises(bn.BayesNetError, match="look like shares"):
        bn.learn(frame, weights="w")
    net = bn.learn(table())
    with pytest.warns(bn.BayesNetWarning, match="look like shares"):
        net.fit(frame, weights="w")
    boosted = BayesNetClassifier().fit(frame[["A"]], frame["B"], frame["w"]).predict_proba(frame[["A"]])
    np.testing.assert_allclose(
        boosted, BayesNetClassifier().fit(frame[["A"]], frame["B"]).predict_proba(frame[["A"]])
    )


def test_codes_that_look_alike_as_floats():
    assert len(bn.learn(table(C=2**60 + np.arange(200) % 3)).variables["C"].states) == 3
    versions = table(C=["1.1", "1.10"] * 100)
    with pytest.warns(bn.BayesNetWarning, match=r"became one state.*C=0"):
        bn.learn(versions)
    net = bn.learn(versions, bins={"C": 0})
    assert dict(net.query("C")) == pytest.approx({"1.1": 0.5, "1.10": 0.5})
    codes = table(C=[str(400 + n % 30) for n in range(199)] + ["V57"])
    with pytest.raises(bn.BayesNetError, match=r"V57.*C=0"):
        bn.learn(codes)
    assert len(bn.learn(codes, bins={"C": 0}).variables["C"].states) == 31


def test_a_second_header_row_is_no_case(tmp_path):
    header, *rows = table().to_csv(index=False).splitlines()
    (path := tmp_path / "survey.csv").write_text("\n".join([header, "Which one?,And why?", *rows]))
    with pytest.raises(bn.BayesNetError, match=r"second row of the header.*first-row"):
        bn.learn(path)
    assert bn.learn(path, first_row=3).variables["A"].states == ("p", "q", "r")


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"Day": pd.date_range("2024-01-01", periods=50).repeat(4)}, "50 different dates"),
        ({"Account": np.arange(200) * 3 + np.arange(200) % 2}, "numbers its rows"),
        ({"Unnamed: 0": np.random.default_rng(0).permutation(900)[:200]}, "under such a name"),
    ],
)
def test_dates_and_ids_are_refused(column, message):
    with pytest.raises(bn.BayesNetError, match=f"{message}.*ignore"):
        bn.learn(table(**column))


def test_unused_categories_do_not_make_an_id():
    frame = table(60, C=pd.Categorical(["c1", "c2"] * 30, [f"c{n}" for n in range(50)]))
    assert len(bn.learn(frame).variables["C"].states) == 50


def test_a_number_that_was_not_seen_names_the_remedy():
    net = bn.learn(table(Children=np.arange(200) % 4))
    with pytest.raises(bn.BayesNetError, match="--bins Children=4"):
        net.predict(pd.DataFrame({"Children": [7]}), "B")


def test_the_classifier_keeps_small_codes_apart():
    codes = np.arange(200)[:, None] % 8
    assert BayesNetClassifier().fit(codes, codes[:, 0] % 2).score(codes, codes[:, 0] % 2) == 1
    with pytest.raises(bn.BayesNetError, match="greedy"):
        BayesNetClassifier("gredy").fit(codes, codes[:, 0] % 2)


def test_the_index_of_a_grouped_table_holds_its_cases():
    frame = table()
    grouped = bn.learn(frame.groupby(["A", "B"]).size().to_frame("n"), weights="n")
    assert grouped.fit_report.score == pytest.approx(bn.learn(frame).fit_report.score)
    assert bn.learn(frame.rename_axis("id")).fit_report.unused_columns == ("id",)


def test_a_level_of_a_grouped_table_can_be_ignored():
    frame = table(C=pd.Categorical(["low", "high"] * 100, ["low", "high"], ordered=True))
    net = bn.learn(frame.groupby(["A", "C", "B"]).size().to_frame("n"), weights="n", ignore="A")
    assert {name: own.states for name, own in net.variables.items()} == {
        "C": ("low", "high"),
        "B": ("x", "y"),
    }


def test_a_new_table_keeps_the_title_and_a_file_s_numbers_are_numbers(tmp_path):
    (path := tmp_path / "own.yaml").write_text(
        "variables:\n  A: {title: Its name, prior: {'1.50': 0.10, b: 0.9}}\n  B: {probability: 1/3}"
    )
    net = bn.load(path)
    bodies = net.to_dict()["variables"]
    assert (bodies["A"]["prior"], bodies["B"]) == ({"1.50": 0.1, "b": 0.9}, {"probability": "1/3"})
    assert net.with_variables({"A": {"prior": [0.5, 0.5]}}).variables["A"].title == "Its name"
