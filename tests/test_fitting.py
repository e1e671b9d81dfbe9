import itertools
import math
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bayesnet as bn
from benchmarks.generated import blanked
from tests.oracle import RandomNetwork, shared


def pair(prior=(0.5, 0.5), table="uniform", **more):
    """A → B, with the states 0 and 1."""
    child = {"states": [0, 1], "parents": ["A"], "table": table}
    return bn.Network.from_dict(
        {"variables": {"A": {"states": [0, 1], "prior": list(prior)}, "B": child, **more}}
    )


def cases(*rows, columns="AB"):
    return pl.DataFrame(list(rows), schema=list(columns), orient="row")


def rows(net, name):
    return pytest.approx(net.variables[name].rows, abs=1e-6)


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_counts_follow_the_declared_order_of_states(make):
    net = bn.Network.from_dict({"variables": {"X": {"states": ["low", "mid", "high"], "prior": "uniform"}}})
    fitted = net.fit(make({"X": ["low", "low", "high"], "id": [1, 2, 3]}))
    assert list(fitted.query("X").values()) == pytest.approx([1 / 2, 1 / 6, 1 / 3])
    assert fitted.query("X", exact=True)["low"] == pytest.approx(1 / 2)
    assert net.query("X")["low"] == pytest.approx(1 / 3)
    report = fitted.fit_report
    assert (report.method, report.rows, report.converged, report.unused_columns) == (
        "counting",
        3,
        True,
        ("id",),
    )
    assert report.log_likelihood == pytest.approx(math.log(1 / 12))


def test_incomplete_cases_count():
    fitted = pair().fit(cases((0, 0), (0, 1), (1, 1), (1, None)), pseudocount=0)
    assert rows(fitted, "A") == np.array([[0.5, 0.5]])
    assert rows(fitted, "B") == np.array([[0.5, 0.5], [0, 1]])
    assert fitted.fit_report.method == "EM"


def test_blank_parents_reach_the_closed_form():
    # B is always seen, so the best joint is P(B) from all rows times P(A | B) from the complete ones.
    frame = cases(*[(0, 0)] * 3, (1, 0), (0, 1), (1, 1), *[(None, 0)] * 2, *[(None, 1)] * 12)
    joint = pair().fit(frame, pseudocount=0).joint(["A", "B"])
    assert list(joint.values()) == pytest.approx([0.3 * 0.75, 0.35, 0.3 * 0.25, 0.35], abs=1e-6)


@pytest.mark.parametrize("more", [[], [(0, None)], [(1, None)]])
def test_a_row_without_data_or_pseudocount_keeps_its_values(more):
    net = pair(table={0: [0.1, 0.9], 1: [0.7, 0.3]})
    assert rows(net.fit(cases((0, 0), *more), pseudocount=0), "B") == np.array([[1, 0], [0.7, 0.3]])
    assert rows(net.fit(cases((0, 0), *more)), "B") == np.array([[1.2 / 3, 1.8 / 3], [0.7, 0.3]])
    assert rows(net.fit(cases((0, 0), *more), pseudocount=1), "B") == np.array([[2 / 3, 1 / 3], [0.5, 0.5]])


@pytest.mark.parametrize("n", [100, 100_000])
def test_what_the_cases_cannot_tell_apart_stays_as_declared(n):
    sign = {
        "states": ["y", "n"],
        "parents": ["H"],
        "table": {"a": [0.05, 0.95], "b": [0.3, 0.7], "c": [0.9, 0.1]},
    }
    net = bn.Network.from_dict({"variables": {"H": {"prior": {"a": 0.5, "b": 0.25, "c": 0.25}}, "S": sign}})
    frame = pl.DataFrame({"S": (["y"] * 13 + ["n"] * 27) * (n // 40)})  # just as the network expects
    fitted = net.fit(frame)
    assert fitted.variables["S"].rows[:, 0] == pytest.approx([0.05, 0.3, 0.9], abs=1e-3)
    assert fitted.variables["H"].rows[0] == pytest.approx([0.5, 0.25, 0.25], abs=1e-3)


def test_uniform_tables_get_one_pseudocount_by_default():
    frame = cases((0, 0), (0, 1), (0, 1), (1, None), (None, 1))
    for name in "AB":
        assert rows(pair().fit(frame), name) == pair().fit(frame, pseudocount=1).variables[name].rows


def test_tables_that_the_cases_cannot_inform_are_kept():
    net = pair(table={0: [0.1, 0.9], 1: [0.7, 0.3]})
    for frame in (pl.DataFrame({"A": [0]}), cases((0, None))):
        fitted = net.fit(frame)
        assert rows(fitted, "A") == np.array([[2 / 3, 1 / 3]])
        assert rows(fitted, "B") == net.variables["B"].rows
        assert fitted.fit_report.kept == ("B",)
    assert net.fit(cases()).fit_report.kept == ("A", "B")


def test_prior_weight_makes_updating_equal_to_learning_at_once():
    old, new = cases((0, 0), (0, 1), (0, 1), (0, 1), (1, 0)), cases((1, 1), (0, 0), (1, 1))
    updated = pair().fit(old, pseudocount=0).fit(new, prior_weight=len(old))
    assert rows(updated, "A") == np.array([[5 / 8, 3 / 8]])
    assert rows(updated, "B") == np.array([[2 / 5, 3 / 5], [1 / 3, 2 / 3]])


def test_cases_that_the_present_tables_call_impossible_still_teach():
    net = pair(prior=(1, 0), table={0: [1, 0], 1: [1, 0]})
    with warnings.catch_warnings(action="error"):
        fitted = net.fit(cases((0, 0), (None, 1), (1, None), (None, 1)), pseudocount=0)
    assert fitted.query("B")["1"] > 0.5
    assert fitted.fit_report.impossible_rows == 0


def test_rules_and_kept_gates_stay_and_cases_that_break_them_are_reported():
    gate = {"noisy_or": {"causes": {"A": {1: 0.5}}}}
    net = pair(Same={"parents": ["A", "B"], "equals": "A == B"}, Gate=gate)
    good = [(0, 0, "yes", "no"), (1, 0, "no", "yes"), (1, None, "no", "no")]
    bad = [(0, 0, "no", "no"), (0, 0, "yes", "yes"), (0, None, None, "yes")]
    with pytest.warns(bn.BayesNetWarning, match="3 of 6 rows.*row 3"):
        fitted = net.fit(cases(*good, *bad, columns=["A", "B", "Same", "Gate"]), 0, only=["A", "B"])
    assert rows(fitted, "A") == np.array([[1 / 3, 2 / 3]])
    assert rows(fitted, "B") == np.array([[1, 0], [1, 0]])
    assert fitted.variables["Same"] is net.variables["Same"]
    assert fitted.variables["Gate"] is net.variables["Gate"]
    assert fitted.fit_report.log_likelihood == pytest.approx(math.log(1 / 27))


def test_a_wide_gate_is_never_expanded():
    causes = {f"Cause_{i + 1}": 0.3 for i in range(60)}
    variables = {"Cause": {"probability": 0.05, "repeat": 60}, "Effect": {"noisy_or": {"causes": causes}}}
    net = bn.Network.from_dict({"variables": variables})
    frame = net.sample(2000, seed=0)
    for table in (frame, blanked(frame, 0.1)):
        assert net.fit(table).query("Cause_7")["yes"] == pytest.approx(0.05, abs=0.02)


def latent(table):
    sign = {"states": ["y", "n"], "parents": ["H"], "table": table, "repeat": 4}
    return bn.Network.from_dict({"variables": {"H": {"states": ["a", "b"], "prior": "uniform"}, "S": sign}})


def test_a_hidden_variable_is_found_from_a_uniform_start():
    frame = latent({"a": [0.9, 0.1], "b": [0.2, 0.8]}).sample(5000, seed=0).drop("H")
    fitted = latent("uniform").fit(frame)
    assert sorted(fitted.variables["S_1"].rows[:, 0]) == pytest.approx([0.2, 0.9], abs=0.03)
    assert fitted.fit_report.hidden == ("H",) and fitted.fit_report.converged
    assert fitted.fit_report == latent("uniform").fit(frame).fit_report
    assert fitted.fit_report != latent("uniform").fit(frame, seed=1).fit_report


def test_hidden_states_keep_their_meaning():
    net = latent({"a": [0.7, 0.3], "b": [0.4, 0.6]})
    frame = latent({"a": [0.9, 0.1], "b": [0.2, 0.8]}).sample(5000, seed=0).drop("H")
    for seed in range(5):
        assert net.fit(frame, seed=seed).variables["S_1"].rows[:, 0] == pytest.approx([0.9, 0.2], abs=0.03)


def test_running_out_of_iterations_is_reported():
    frame = latent({"a": [0.9, 0.1], "b": [0.2, 0.8]}).sample(500, seed=0).drop("H")
    with pytest.warns(bn.BayesNetWarning, match="not converged after 2 iterations"):
        report = latent("uniform").fit(frame, max_iterations=2).fit_report
    assert not report.converged and "had not converged" in str(report)


def adopt(case, net):
    """Make the oracle enumerate with the tables of `net`."""
    for name, table in case.rows.items():
        for combination, row in zip(table, net.variables[name].table.tolist(), strict=True):
            table[combination] = dict(zip(case.states[name], row, strict=True))


@pytest.mark.filterwarnings("ignore:EM had not converged")
@pytest.mark.parametrize("one_column", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_em_climbs_to_a_fixed_point_of_enumerated_em(seed, one_column):
    case, pseudocount = RandomNetwork(seed, most=4), [0, 0.5, 1][seed % 3]
    frame = case.net.sample(30, seed)
    columns = [case.random.choice(frame.columns)] if one_column else frame.columns
    frame = frame.with_columns(blanked(frame.select(columns), 0.3, seed))
    frame = frame.drop("V0") if seed % 4 == 0 else frame
    observations = [{name: state for name, state in row.items() if state} for row in frame.to_dicts()]

    objectives, tables = [], [name for name, own in case.net.variables.items() if own.kind == "table"]
    for most in (1, 2, 3, 6, 2000):
        fitted = case.net.fit(frame, pseudocount, only=tables, max_iterations=most, tolerance=1e-9)
        report = fitted.fit_report
        learnt = [name for name in case.states if name not in report.kept]
        adopt(case, fitted)
        log_likelihood = sum(math.log(case.total(given=given)) for given in observations)
        assert report.log_likelihood == pytest.approx(log_likelihood, abs=1e-7)
        prior = sum(np.log(fitted.variables[name].rows).sum() for name in learnt) if pseudocount else 0
        objectives.append(log_likelihood + pseudocount * prior)
        assert report.objectives[-1] == pytest.approx(objectives[-1], abs=1e-7)
        assert list(report.objectives) == sorted(report.objectives)
    assert all(later >= earlier - 1e-7 for earlier, later in itertools.pairwise(objectives))

    counts = defaultdict(float)
    for given in observations:
        total = case.total(given=given)
        for world, weight in case.worlds(given):
            for name in learnt:
                counts[name, tuple(world[parent] for parent in case.parents[name]), world[name]] += (
                    weight / total
                )
    for name in learnt:
        for combination, row in case.rows[name].items():
            own = {state: counts[name, combination, state] + pseudocount for state in row}
            assert {s: chance * sum(own.values()) for s, chance in row.items()} == pytest.approx(
                own, abs=1e-4
            )


@pytest.mark.parametrize(("n", "blank"), [(200_000, 0), (10_000, 0.15)])
def test_sampling_then_fitting_recovers_alarm(n, blank):
    alarm = bn.load(shared("networks/alarm.bif.gz"))
    flat = alarm.fit(alarm.sample(1, seed=0), pseudocount=1e9)
    fitted = flat.fit(blanked(alarm.sample(n, seed=1), blank), pseudocount=0.1)
    assert fitted.fit_report.converged
    for name, variable in alarm.variables.items():
        support = n * np.array(list(alarm.joint(variable.parents).values()) if variable.parents else [1])
        errors = np.abs(fitted.variables[name].rows - variable.rows).max(axis=1)
        assert (errors * np.sqrt(support)).max() < 3.5


def test_saving_writes_the_learnt_numbers(tmp_path):
    net = bn.example("rare_disease")
    fitted = net.fit(pl.DataFrame({"Disease": ["yes", "no"], "Test_1": ["positive", "positive"]}), 1)
    fitted.save(tmp_path / "learnt.yaml")
    again = bn.load(tmp_path / "learnt.yaml")
    assert again.query("Test_1")["positive"] == pytest.approx(2 / 3)
    assert rows(again, "Test_2") == net.variables["Test_2"].rows
    assert "expect" not in (tmp_path / "learnt.yaml").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        {"pseudocount": -1},
        {"pseudocount": math.nan},
        {"prior_weight": math.inf},
        {"prior_weight": "many"},
        {"max_iterations": 0},
        {"tolerance": -1},
        {"seed": 0.5},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(bn.BayesNetError, match=f"{next(iter(arguments))} is"):
        pair().fit(cases((0, 0)), **arguments)
