import math
import random
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bayesnet as bn
from tests.oracle import RandomNetwork, shared
from tests.samples import LAZY_ERROR

CHILD = {"states": ["y", "n"], "parents": ["A"], "table": {"y": [0.9, 0.1], "n": [0.2, 0.8]}}
TWINS = bn.Network.from_dict({"variables": {"A": {"prior": {"y": 0.3, "n": 0.7}}, "B": CHILD, "C": CHILD}})
COPY = {"states": ["y", "n"], "parents": ["A"], "table": {"y": "y", "n": "n"}}
COPIES = bn.Network.from_dict({"variables": {"A": {"prior": {"y": 0.3, "n": 0.7}}, "B": COPY, "D": COPY}})
BLANKS = {"B": ["y", None, "n"], "C": ["y", "y", None]}
ANSWERS = pytest.approx([243 / 271, 27 / 41, 3 / 59])

MAKERS = {
    "polars": pl.DataFrame,
    "polars categorical": lambda data: pl.DataFrame(data).cast({pl.String: pl.Categorical}),
    "pandas": pd.DataFrame,
    "pandas object": lambda data: pd.DataFrame(data, dtype=object),
    "pandas category": lambda data: pd.DataFrame(data, dtype="category"),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "arrow dictionary": lambda data: pa.table({k: pa.array(v).dictionary_encode() for k, v in data.items()}),
}
every_frame = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def column(frame, name):
    return frame[name].to_pylist() if hasattr(frame, "column_names") else frame[name].to_list()


def lone(states, name="X"):
    """One variable whose first state has probability 1/4."""
    return bn.Network.from_dict({"variables": {name: {"states": states, "prior": [0.25, 0.75]}}})


def chances(scored):
    return pytest.approx(np.exp(column(scored, "log_probability")).tolist())


@every_frame
def test_a_blank_is_unobserved_and_the_kind_of_frame_is_kept(make):
    frame = make({"id": ["007", "x", "z"], **BLANKS})
    scored = TWINS.score(frame, targets=["A"])
    assert type(scored) is type(frame)
    assert column(scored, "A=y") == ANSWERS
    assert column(scored, "id") == ["007", "x", "z"]
    assert chances(scored) == [0.271, 0.41, 0.59]
    assert frame.shape == (3, 3)


def test_pandas_keeps_its_index_order_types_and_odd_column_names():
    frame = pd.DataFrame({**BLANKS, 5: np.float32([1, 2, 3]), ("a", 1): pd.Categorical(list("uvu"))})
    frame.index = pd.Index([7, 3, 7], name="patient")
    frame.attrs["source"] = "ward"
    scored = TWINS.score(frame, "A")
    assert list(scored.columns) == ["B", "C", 5, ("a", 1), "A=y", "A=n", "log_probability"]
    assert scored["A=y"].tolist() == ANSWERS
    pd.testing.assert_frame_equal(scored.iloc[:, :4], frame)
    assert scored.attrs == {"source": "ward"}


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT, "", "  "])
def test_every_kind_of_blank_in_an_object_column(blank):
    frame = pd.DataFrame({"B": ["y", blank, "n"], "C": ["y", "y", blank]}, dtype=object)
    assert TWINS.score(frame, "A")["A=y"].tolist() == ANSWERS


@every_frame
@pytest.mark.parametrize(
    ("states", "cells"),
    [
        (["TRUE", "FALSE"], [True, False, None]),
        (["yes", "no"], [True, False, None]),
        (["1", "0"], [1, 0, None]),
        (["1", "0"], [1.0, 0.0, math.nan]),
        (["1", "0"], ["1.0", "0.0", ""]),
        (["None", "NA"], ["None", "NA", None]),
        (["très haut", "low"], [" TRE\u0300S HAUT", "Low ", None]),
        (["a", "A"], ["a", "A", None]),
    ],
)
def test_cells_match_states_by_label(make, states, cells):
    assert chances(lone(states).score(make({" x ": cells}))) == [0.25, 0.75, 1]


def test_narrow_floats_match_as_they_were_typed():
    for make in (pl.DataFrame, pd.DataFrame, pa.table):
        assert chances(lone(["0.1", "0.2"]).score(make({"X": np.float32([0.1, 0.2])}))) == [0.25, 0.75]


def test_true_and_one_are_different_labels():
    frame = pd.DataFrame({"X": [True, 1, "1", None]}, dtype=object)
    assert chances(lone(["true", "1"]).score(frame)) == [0.25, 0.75, 0.75, 1]


def test_categories_match_by_label_and_unused_ones_do_no_harm():
    for frame in (
        pd.DataFrame({"X": pd.Categorical(["a", "b"], ["z", "b", "a"])}),
        pl.DataFrame({"X": pl.Series(["a", "b"], dtype=pl.Enum(["z", "b", "a"]))}),
        pl.DataFrame({"X": pl.Series(["A", "b"], dtype=pl.Enum(["z", "b", "A"]))}),
    ):
        assert chances(lone(["a", "b"]).score(frame)) == [0.25, 0.75]


def test_a_variable_may_have_many_states_and_any_name():
    states = [str(number) for number in range(300)]
    prior = {state: f"{number + 1}/45150" for number, state in enumerate(states)}
    net = bn.Network.from_dict({"variables": {"^a.*$": {"prior": prior}, "*": {"prior": {"x": 1}}}})
    for make in (pl.DataFrame, pd.DataFrame):
        scored = net.score(make({"^a.*$": ["299", "128"], "*": ["x", "x"]}))
        assert chances(scored) == [300 / 45150, 129 / 45150]


@every_frame
def test_an_unknown_value_names_its_row_column_and_nearest_state(make):
    with pytest.raises(bn.UnknownNameError, match=r"row 2 .*column 'x'.*'gren'.*Did you mean 'green'"):
        lone(["blue", "green"]).score(make({"x": ["blue", None, "gren", "gren"]}))


def test_pandas_rows_are_named_by_their_index():
    with pytest.raises(bn.UnknownNameError, match=r"row 'bob' \(by index\).*empty the cell"):
        TWINS.score(pd.DataFrame({"B": ["y", "n/a"]}, index=["ann", "bob"]))


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame, pa.table])
def test_cells_that_are_lists_are_refused(make):
    with pytest.raises(bn.BayesNetError, match="'B'"):
        TWINS.score(make({"B": [["y"], ["n"]]}))


@every_frame
def test_a_targets_own_column_is_no_evidence(make):
    scored = TWINS.score(make({"A": ["n", "n", "?"], **BLANKS}), "A")
    assert column(scored, "A=y") == ANSWERS
    assert column(scored, "A") == ["n", "n", "?"]
    assert column(TWINS.score(make({"A": ["n", "y"]}), "A"), "A=y") == pytest.approx([0.3, 0.3])


@every_frame
def test_impossible_rows_get_nulls_and_one_warning(make):
    with pytest.warns(bn.BayesNetWarning, match="2 of 3 rows.*row 0") as caught:
        scored = COPIES.score(make({"B": ["y", "y", "n"], "D": ["n", "y", "y"]}), "A")
    assert [warning.filename for warning in caught] == [__file__]
    assert column(scored, "log_probability") == pytest.approx([-math.inf, math.log(0.3), -math.inf])
    if isinstance(scored, pd.DataFrame):
        assert scored["A=y"].isna().tolist() == [True, False, True]
    else:
        assert column(scored, "A=y") == [None, 1, None]


@every_frame
def test_an_empty_frame_gets_the_same_columns(make):
    assert TWINS.score(make(BLANKS)[:0], "A").shape == (0, 5)


@every_frame
def test_columns_named_like_results_are_kept(make):
    with pytest.warns(bn.BayesNetWarning, match="A=y to A=y_previous_previous"):
        scored = TWINS.score(make({**BLANKS, "A=y": [1, 2, 3], "A=y_previous": [4, 5, 6]}), "A")
    assert column(scored, "A=y") == ANSWERS
    assert column(scored, "A=y_previous") == [4, 5, 6]
    assert column(scored, "A=y_previous_previous") == [1, 2, 3]


def test_tables_that_cannot_be_matched_are_refused():
    with pytest.raises(bn.BayesNetError, match="two columns for the variable 'B'"):
        TWINS.score(pl.DataFrame({"B": ["y"], "b ": ["n"]}))
    with pytest.raises(bn.BayesNetError, match="two columns"):
        TWINS.score(pd.DataFrame([["y", "n"]], columns=["B", "B"]))
    with pytest.raises(bn.UnknownNameError, match=r"no column that is a variable.*Did you mean 'Witness'"):
        lone(["a", "b"], "Witness").score(pl.DataFrame({"Witnes": ["a"]}))
    with pytest.raises(bn.BayesNetError, match="pandas, polars or pyarrow"):
        TWINS.score("cases.csv")
    alike = bn.Network.from_dict({"variables": {name: {"probability": 0.5} for name in ("Ab", "aB", "C")}})
    with pytest.raises(bn.UnknownNameError, match="fits several"):
        alike.score(pl.DataFrame({"ab": ["yes"], "C": ["yes"]}))


def test_a_lazy_frame_stays_lazy():
    scored = TWINS.score(pl.LazyFrame(BLANKS), "A")
    assert isinstance(scored, pl.LazyFrame)
    assert scored.collect()["A=y"].to_list() == ANSWERS
    assert scored.filter(pl.col("A=y") < 0.8).select("B").collect()["B"].to_list() == [None, "n"]
    assert scored.head(1).collect().shape == (1, 5)
    assert scored.select(pl.len()).collect().item() == 3
    wrong = TWINS.score(pl.LazyFrame({"B": ["y", "maybe"]}))
    with pytest.raises(LAZY_ERROR, match="row 1"):
        wrong.collect()


def test_underflow_is_handled_row_by_row():
    child = {"states": ["y", "n"], "parents": ["C"], "table": {"y": [0.9, 0.1], "n": [0.1, 0.9]}}
    net = bn.Network.from_dict(
        {"variables": {"C": {"prior": {"y": 0.3, "n": 0.7}}, "T": {**child, "repeat": 2000}}}
    )
    cells = {f"T_{i + 1}": ["y" if i < 1000 else "n", "y" if i == 0 else None] for i in range(2000)}
    scored = net.score(pl.DataFrame(cells), "C")
    assert scored["C=y"].to_list() == pytest.approx([0.3, 27 / 34])
    assert scored["log_probability"].to_list() == pytest.approx([1000 * math.log(0.09), math.log(0.34)])


@pytest.mark.parametrize("seed", range(40))
def test_rows_agree_with_enumeration(seed):
    case = RandomNetwork(seed, most=6)
    targets = case.random.sample(list(case.states), case.random.randint(0, 2))
    rows = [
        {name: case.random.choice([None, *states]) for name, states in case.states.items()} for _ in range(8)
    ]
    with warnings.catch_warnings(action="ignore", category=bn.BayesNetWarning):
        scored = case.net.score(pl.DataFrame(rows), targets)
    for row, answer in zip(rows, scored.to_dicts(), strict=True):
        given = {name: state for name, state in row.items() if state and name not in targets}
        total = case.total(given=given)
        assert math.exp(answer["log_probability"]) == pytest.approx(float(total), rel=1e-9, abs=0)
        for target in targets:
            expected = case.marginal(target, given=given) if total else dict.fromkeys(case.states[target])
            assert {state: answer[f"{target}={state}"] for state in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_rows_agree_with_single_queries_on_real_networks(name):
    net, chooser = bn.load(shared(f"networks/{name}.bif.gz")), random.Random(1)
    target = chooser.choice(list(net.variables))
    rows = [
        {name: state if chooser.random() < 0.5 and name != target else None for name, state in row.items()}
        for row in net.sample(10, seed=1).to_dicts()
    ]
    for row, answer in zip(rows, net.score(pd.DataFrame(rows), target).to_dict("records"), strict=True):
        given = {name: state for name, state in row.items() if state}
        assert answer["log_probability"] == pytest.approx(net.log_probability(given))
        for state, chance in net.query(target, given).items():
            assert answer[f"{target}={state}"] == pytest.approx(chance)
