"""Only what is certain has probability 1, and a log of 0."""

import json
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from bayesnet.cli import main
from tests.executors import BATCH_TIMINGS, Executor
from tests.oracle import RandomNetwork
from tests.test_diagram import network, noisy_copy

NO = {"Fault": "no"}


def rare(chance):
    sure = {"parents": ["Die"], "states": ["yes", "no"], "table": {"otherwise": "yes"}}
    die = {"states": list("abcdefghij"), "prior": "uniform"}  # ten tenths do not add up to 1
    return network(Fault={"probability": chance}, Sign=noisy_copy("Fault"), Die=die, Sure=sure)


@pytest.mark.parametrize("chance", [1e-17, 1e-200])
@pytest.mark.parametrize("compiled", [False, True])
def test_what_is_nearly_certain_stays_below_1(chance, compiled):
    net = rare(chance).compile() if compiled else rare(chance)
    for given in ({}, {"Sign": "yes"}):
        best, why = net.most_probable(given, over="Fault"), net.explain(NO, given)
        found = [net.probability(NO, given), best.probability, why.prior, why.posterior]
        found += [
            net.joint(["Fault", "Sure"], given)["no", "yes"],
            net.probability(NO | {"Sure": "yes"}, given),
        ]
        assert all(1 - 1e-15 < p < 1 for p in found)
        assert -1e-15 < net.log_probability(NO, given) < 0
        assert -1e-15 < best.log_probability < 0
    for evidence in ({"given": NO}, {"likelihood": {"Fault": [0.5, 1]}}):
        why = net.explain({"Die": "a"}, **evidence)
        assert why.likelihood < 1
        for result in (net.marginals(**evidence), why):
            assert result.probability < 1
            assert result.log_probability < 0


def test_an_exact_answer_stays_below_1_as_a_log_and_in_json(tmp_path):
    net = rare(1e-17)
    assert net.probability(NO, exact=True) == 1 - Fraction(1, 10**17)
    assert net.log_probability(NO, exact=True) == pytest.approx(-1e-17, abs=0, rel=1e-12)
    assert net.explain(NO, exact=True).to_dict()["posterior"] < 1
    net.save(tmp_path / "rare.yaml")
    flags = ["Fault", "--exact", "--json", "--joint", "--most-probable"]
    data = json.loads(CliRunner().invoke(main, ["query", str(tmp_path / "rare.yaml"), *flags]).stdout)
    assert data["marginals"]["Fault"]["no"] < 1
    assert data["joint"][1]["probability"] < 1
    assert data["most_probable"]["probability"] < 1


@pytest.mark.parametrize("compiled", [False, True])
def test_a_scored_row_has_a_log_of_0_only_if_it_is_certain(compiled):
    executor = Executor()
    executor.timing = BATCH_TIMINGS["circuit" if compiled else "one by one"]
    net = executor.network(rare(1e-17))
    frame = pl.DataFrame({"Fault": ["no", None, None, "no"], "Sure": [None, None, "yes", "yes"]})
    if compiled:  # a batch this large is worth a program
        frame = pl.concat([frame] * 6000)
    logs = net.score(frame, "Sign")["log_probability"].to_numpy()
    assert (np.sign(logs).reshape(-1, 4) == [-1, 0, 0, -1]).all()
    assert (executor.seen["planned"] < 4) == compiled  # one by one, each distinct row is planned
    assert net.score(frame, "Fault")["Fault=no"].max() < 1


def test_what_is_certain_is_exactly_1():
    certain = 0
    for seed in range(150):
        oracle = RandomNetwork(seed)
        name = list(oracle.states)[-1]
        event = {name: [state for state, p in oracle.marginal(name).items() if p]}
        assert (oracle.net.probability(event), oracle.net.log_probability(event)) == (1, 0)
        assert oracle.net.marginals(given=event).probability == 1
        assert oracle.net.explain({"V0": oracle.states["V0"][0]}, event).probability == 1
        if len(event[name]) == 1:
            certain += 1
            assert oracle.net.most_probable(over=name).probability == 1
    assert certain > 10
