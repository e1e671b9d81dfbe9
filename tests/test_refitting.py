"""`fit` with weights, `only` and gates, by partition, and `update`."""

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main

NET = bn.example("burglar_alarm")


def assert_same_tables(found, expected, within=1e-12):
    for name, own in expected.variables.items():
        np.testing.assert_allclose(found.variables[name].table, own.table, atol=within)


def cases(count, blanks=0.0, seed=0):
    random = np.random.default_rng(seed)
    columns = [pl.Series(name, random.choice(own.states, count)) for name, own in NET.variables.items()]
    return pl.DataFrame(own.scatter(np.flatnonzero(random.random(count) < blanks), None) for own in columns)


@pytest.mark.parametrize("blanks", [0, 0.2])
def test_weights_and_partitions_change_nothing(blanks):
    frame = cases(900, blanks)
    merged, expected = frame.group_by(frame.columns, maintain_order=True).len("n"), NET.fit(frame)
    quarters = pl.concat([merged.with_columns(pl.col("n") / 4)] * 4)
    for found in (
        NET.fit(merged, weights="n"),
        NET.fit(merged.drop("n"), weights=merged["n"].to_list()),
        NET.fit(quarters.lazy(), weights="n"),
        NET.fit(dd.from_pandas(quarters.to_pandas(), 7), weights="n"),
    ):
        assert_same_tables(found, expected, 1e-6 if blanks else 1e-12)
        assert found.fit_report.log_likelihood == pytest.approx(expected.fit_report.log_likelihood)
        assert (found.fit_report.weight, found.fit_report.unused_columns) == (900, ())


def test_only_the_tables_named_are_learnt():
    found = NET.fit(frame := NET.sample(200, 0), only="Alarm")
    np.testing.assert_allclose(found.variables["Alarm"].table, NET.fit(frame).variables["Alarm"].table)
    assert all(found.variables[name] is own for name, own in NET.variables.items() if name != "Alarm")
    with pytest.raises(bn.BayesNetError, match="is a rule"):
        bn.example("monty_hall").fit(pl.DataFrame({"Car": ["A"]}), only=["Host"])


@pytest.mark.parametrize("options", [{}, {"pseudocount": 0}, {"prior_weight": 30}, {"only": ["Alarm"]}])
@pytest.mark.filterwarnings("ignore:.*rows break a rule")
@pytest.mark.parametrize("saved", ["a.yaml", "a.json"])
def test_updates_equal_one_fit_also_after_saving(options, saved, tmp_path):
    frame = cases(60)
    NET.fit(frame[:3], **options).save(tmp_path / saved)
    found = bn.load(tmp_path / saved).update(frame[3:20])
    found = bn.Network.from_dict(found.to_dict()).update(frame[20:])
    assert_same_tables(found, NET.fit(frame, **options))


def test_update_needs_counts_and_is_a_flag_of_the_command(tmp_path):
    with pytest.raises(bn.BayesNetError, match="no counts"):
        NET.update(cases(5))
    NET.fit(frame := cases(40)).save(tmp_path / "a.yaml")
    frame.write_csv(tmp_path / "a.csv")
    CliRunner().invoke(main, f"fit {tmp_path}/a.yaml {tmp_path}/a.csv --update -o {tmp_path}/b.yaml".split())
    assert_same_tables(bn.load(tmp_path / "b.yaml"), NET.fit(pl.concat([frame, frame])))


def test_a_temporal_network_is_updated_by_whole_sequences():
    net = bn.example("umbrella")
    a, b = (net.sample(30, seed).with_columns(unit=seed) for seed in (0, 1))
    found = bn.Network.from_dict(net.fit(a).to_dict()).update(b).unroll(2)
    assert_same_tables(found, net.fit(pl.concat([a, b]), by="unit").unroll(2))


def gated(a, b, leak, **more):
    causes = {"A": {"yes": {"mild": a, "severe": b}}, "B": {"high": {"mild": b, "severe": a}}}
    variables = {
        "A": {"probability": 0.4},
        "B": {"prior": {"low": 0.5, "high": 0.5}},
        "Or": {"noisy_or": {"causes": {"A": a, "B": {"high": b}}, "leak": leak}},
        "Max": {"scale": ["none", "mild", "severe"], "noisy_max": {"causes": causes, "leak": {"mild": leak}}},
    }
    return bn.Network.from_dict({"variables": variables | more})


@pytest.mark.parametrize("kind", ["complete", "blanks", "in time"])
def test_gates_reach_the_highest_likelihood_and_stay_gates(kind):
    more = (
        {"A": {"probability": "0.2 + previous(A) / 2", "first": {"probability": 0.5}}}
        if kind == "in time"
        else {}
    )
    truth = gated(0.6, 0.3, 0.1, **more)
    frame = truth.sample(6000, 0)
    if kind == "blanks":
        frame = frame.with_columns(pl.when(pl.int_range(6000) % 3 > 0).then(pl.col("A", "Max")))
    found = gated(0.2, 0.2, 0.3, **more).fit(frame, 0)
    for name in "Or", "Max":
        own = found.variables[name]
        assert own.kind == truth.variables[name].kind
        np.testing.assert_allclose(own.rows, truth.variables[name].rows, atol=0.04)
        assert own.rows[2, own.conditional.absent] == 1  # a cause that is off still does nothing

    def log_likelihood(net):
        return (net.filter(frame) if more else net.score(frame))["log_probability"].sum()

    assert log_likelihood(found) == pytest.approx(found.fit_report.log_likelihood)
    for change in -1e-3, 1e-3:
        gate = found.to_dict()["variables"]["Or"]
        gate["noisy_or"]["causes"]["A"]["yes"] += change
        assert log_likelihood(found.with_variables({"Or": gate})) < log_likelihood(found)
