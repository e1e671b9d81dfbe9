"""Evidence in a table is used, or the caller hears why not."""

import datetime
import io
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main
from tests.samples import CLINIC, DISEASE, LAZY_ERROR

NET = bn.Network.from_dict({"variables": CLINIC})
every_frame = pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame, pa.table])


def ill(scored):
    return pytest.approx(np.asarray(scored["Disease=yes"]).tolist())


@every_frame
@pytest.mark.parametrize("name", ["Fevr", "Fevers", "Fveer", "Fevor", "fever?", "has_fever", "Fever (y/n)"])
def test_a_misspelt_column_is_refused_unless_it_is_ignored(make, name):
    frame = make({name: ["yes", "no", None, "NA"], "Cough": ["yes"] * 4})
    for call in (NET.score, NET.fit):
        with pytest.raises(bn.UnknownNameError, match=r"Did you mean 'Fever'.*ignore=") as caught:
            call(frame)
        assert caught.value.suggestions == ("Fever",)
    with warnings.catch_warnings(action="error"):
        assert ill(NET.score(frame, "Disease", ignore=name)) == [DISEASE[None, "yes"]] * 4
        assert NET.fit(frame, ignore=[name]).fit_report.kept == ("Fever",)


def test_a_name_one_slip_away_needs_little_more():
    with pytest.raises(bn.UnknownNameError, match="Did you mean 'Fever'"):
        NET.score(pd.DataFrame({"Fevr": ["yes", "unsure", "warm"], "Cough": "no"}))
    with pytest.warns(bn.BayesNetWarning, match="not used: Fevr"):
        NET.score(pd.DataFrame({"Fevr": ["Y", "N"], "Cough": "no"}))


def test_columns_that_are_only_copied_are_never_decoded():
    odd = {"amount": pa.array([1], pa.decimal256(50)), "day": pa.array([10**7], pa.date32())}
    assert ill(NET.score(pa.table({"Cough": ["no"], **odd}), "Disease")) == [DISEASE[None, "no"]]


@pytest.mark.filterwarnings("ignore:Some columns look like evidence")
def test_a_misspelt_column_is_found_however_late_it_is_filled():
    frame = pl.DataFrame({"Fevr": [None] * 500 + ["yes"], "Cough": "no"})
    for table in (frame, frame.lazy()):
        with pytest.raises(LAZY_ERROR, match="Did you mean 'Fever'"):
            NET.score(table).lazy().collect()


@every_frame
@pytest.mark.parametrize(
    "others",
    [
        {"Fever_date": ["May", "June"]},
        {"Fever": ["yes", "no"], "Fevers": ["no", "no"]},
        {"Diseas": ["yes", "no"], "Fever": ["yes", "no"]},
        {"id": [0, 1], "tags": [["yes"], []]},
    ],
)
def test_other_columns_pass_quietly(make, others):
    with warnings.catch_warnings(action="error"):
        scored = NET.score(make({"Cough": ["yes", "yes"], **others}), "Disease")
    assert ill(scored) == [DISEASE[fever, "yes"] for fever in others.get("Fever", [None, None])]


@every_frame
def test_a_column_of_states_under_another_name_gets_a_warning(make):
    with pytest.warns(bn.BayesNetWarning, match="not used: Pyrexia") as caught:
        NET.score(make({"Pyrexia": ["yes", "no"], "Cough": ["no", "no"]}), "Disease")
    assert [warning.filename for warning in caught] == [__file__]


@every_frame
def test_a_variable_can_be_ignored_and_any_value_can_mean_blank(make):
    frame = make({"Fever": ["?", "yes", "NA"], "Cough": [1, -99, 0]})
    scored = NET.score(frame, "Disease", blank=["?", "na", -99])
    assert ill(scored) == [DISEASE[None, "yes"], DISEASE["yes", None], DISEASE[None, "no"]]
    assert ill(NET.score(frame, "Disease", blank=-99, ignore="fever")) == [
        DISEASE[None, "yes"],
        0.1,
        DISEASE[None, "no"],
    ]
    assert NET.fit(frame, blank=["?", "NA", -99]).fit_report.rows == 3


@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize("command", ["score net.yaml in.csv -o out.csv", "fit net.yaml in.csv -o out.yaml"])
def test_the_commands_take_the_same_options(command, tmp_path):
    NET.save("net.yaml")
    (tmp_path / "in.csv").write_bytes("Fevr,Cough,à\nyes,?,x\nFooter,x,y\n".encode("cp1252"))
    options = "--encoding cp1252 --header-row 1 --last-row 2 --blank ?"
    assert "--ignore 'Fevr'" in CliRunner().invoke(main, f"{command} {options}".split()).output
    result = CliRunner().invoke(main, f"{command} {options} --ignore Fevr".split())
    assert result.exit_code == 0 and "Skipped 1 row outside" in result.output


@pytest.mark.parametrize("index", [["Fever"], ["id", "Fever"], ["Cough", "Fever"]])
def test_a_pandas_index_is_evidence(index):
    frame = pd.DataFrame({"id": [1, 2], "Fever": ["yes", "no"], "Cough": ["yes", None]}).set_index(index)
    scored = NET.score(frame, "Disease")
    assert ill(scored) == [7 / 9, DISEASE["no", None]]
    assert scored.index.equals(frame.index) and list(scored.columns[:-3]) == list(frame.columns)
    assert NET.fit(frame).fit_report.hidden == ("Disease",)


def test_an_index_that_is_also_a_column_and_the_index_of_a_dask_frame():
    frame = pd.DataFrame({"Fever": ["no", "yes"], "Cough": "yes"})
    wanted = [DISEASE["no", "yes"], 7 / 9]
    assert ill(NET.score(frame.set_index("Fever", drop=False), "Disease")) == wanted
    lazy = dd.from_pandas(frame.set_index("Fever"), npartitions=2)
    assert ill(NET.score(lazy, "Disease").compute(scheduler="sync")) == wanted


@pytest.mark.parametrize(
    ("state", "cell", "other"), [("None", "None", "mild"), ("NA", "NA", "mild"), ("none", "None", "Mild")]
)
def test_a_state_that_pandas_turned_into_a_blank_is_refused(state, cell, other):
    net = bn.Network.from_dict({"variables": {"Pain": {"prior": {state: 0.75, "mild": 0.25}}}})
    text = f"id,Pain\n1,{cell}\n2,{other}\n"
    frame = pd.read_csv(io.StringIO(text))
    for call in (net.score, net.fit):
        with pytest.raises(
            bn.BayesNetError, match=f"never the state '{state}'.*keep_default_na=False.*blank="
        ):
            call(frame)
    with pytest.raises(bn.BayesNetError, match="never the state"):
        net.score(frame.astype({"Pain": pd.CategoricalDtype([cell, other])}))
    kept = pd.read_csv(io.StringIO(text), keep_default_na=False)
    assert np.exp(net.score(kept)["log_probability"]).tolist() == pytest.approx([0.75, 0.25])
    assert np.exp(net.score(frame, blank="")["log_probability"]).tolist() == pytest.approx([1, 0.25])
    assert net.fit(frame, blank="").fit_report.rows == 2


def test_string_views_are_text():
    cells = pa.array(["yes", None, "no"], pa.string_view())
    for frame in (pa.table({"Fever": cells}), pd.DataFrame({"Fever": pd.arrays.ArrowExtensionArray(cells)})):
        assert ill(NET.score(frame, "Disease")) == [DISEASE["yes", None], 0.1, DISEASE["no", None]]


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(
    "cells",
    [
        np.float32([0.1, 0.7]),
        np.array(["2026-01-01", "2026-03-01"], "datetime64[ns]"),
        np.array(["2026-01-01T08:30", "2026-03-01T09:00"], "datetime64[us]"),
        [datetime.date(2026, 1, 1), datetime.date(2026, 3, 1)],
    ],
)
def test_a_column_matches_its_own_distinct_values(make, cells):
    frame = make({"X": cells})
    net = bn.Network.from_dict({"variables": {"X": {"states": frame["X"].unique(), "prior": "uniform"}}})
    assert np.exp(np.asarray(net.score(frame)["log_probability"])).tolist() == pytest.approx([0.5, 0.5])


@every_frame
def test_one_and_zero_are_yes_and_no(make):
    assert ill(NET.score(make({"Fever": [1, 0], "Cough": [1.0, 1.0]}), "Disease")) == [
        7 / 9,
        DISEASE["no", "yes"],
    ]
    bit = bn.Network.from_dict({"variables": {"X": {"prior": {0: 0.25, 1: 0.75}}}})
    for cells in (["yes", "no"], [True, False]):
        assert np.exp(np.asarray(bit.score(make({"X": cells}))["log_probability"])).tolist() == pytest.approx(
            [0.75, 0.25]
        )
