"""Mutual information and independence against enumeration."""

import itertools
import math
import random
from fractions import Fraction as F

import networkx
import pytest

import bayesnet as bn
from bayesnet.inference.engine import Engine
from bayesnet.inference.timing import Timing
from bayesnet.network import engine_of
from benchmarks.generated import banded
from tests.executors import Executor
from tests.oracle import RandomNetwork
from tests.test_explain import OPENS_B, witnesses


def mutual_information(oracle, a, b, evidence):
    """In bits, and exactly 0 for variables that are independent."""
    first, second = oracle.marginal(a, **evidence), oracle.marginal(b, **evidence)
    joint = oracle.joint([a, b], **evidence)
    return sum(p * math.log2(p / (first[x] * second[y])) for (x, y), p in joint.items() if p)


@pytest.mark.parametrize("seed", range(160))
def test_the_ranking_matches_enumeration(seed):
    oracle = RandomNetwork(seed, most=6, zeros=seed % 2)
    evidence, target = oracle.evidence(), oracle.random.choice(list(oracle.states))
    if not oracle.total(**evidence):
        with pytest.raises(bn.ImpossibleEvidenceError):
            oracle.net.next_observations(target, **evidence)
        return
    # With steps for free, a run per state always looks the cheaper.
    timing = Timing(step=0) if seed % 3 == 0 else Timing()
    ranking = bn.Network(Engine(engine_of(oracle.net).model, timing=timing)).next_observations(
        target, **evidence
    )
    known = {target, *evidence["do"], *(v for v, seen in evidence["given"].items() if isinstance(seen, str))}
    expected = {
        name: mutual_information(oracle, target, name, evidence) for name in oracle.states.keys() - known
    }
    assert dict(ranking) == pytest.approx(expected, rel=1e-7, abs=0)
    assert [found.bits for found in ranking] == sorted(dict(ranking).values(), reverse=True)
    assert ranking.entropy == pytest.approx(mutual_information(oracle, target, target, evidence))
    assert target in str(ranking)


def test_one_run_serves_any_number_of_candidates():
    executor = Executor()
    ranking = executor.network(witnesses(300, "1/2")).next_observations("C")
    assert isinstance(ranking, list) and len(ranking) == 300 and executor.seen["planned"] == 1
    assert ranking[0] == ("W_1", pytest.approx(1 + 0.9 * math.log2(0.9) + 0.1 * math.log2(0.1)))


def test_findings_that_underflow_leave_the_ranking_right():
    net = witnesses(9, "1/2", right=1 - F(1, 10**100))
    ranking = net.next_observations("C", given={f"W_{number}": "yn"[number % 2] for number in range(1, 9)})
    assert ranking == [("W_9", pytest.approx(1))]


def test_candidates_can_be_named():
    ranking = witnesses(3).next_observations("C", given={"W_1": "y"}, among=["W_1", "W_3"])
    assert [found.variable for found in ranking] == ["W_3", "W_1"] and ranking[1].bits == 0


def test_a_nearly_certain_target_is_still_ranked():
    ranking = witnesses(1, F(1, 10**30)).next_observations("C")
    assert ranking[0].bits == pytest.approx(1e-30 * 0.8 * math.log2(9), rel=1e-9, abs=0)
    assert ranking.entropy == pytest.approx(1e-30 * math.log2(math.e * 1e30), rel=1e-9, abs=0)


def test_independence_in_the_arrows_holds_in_the_numbers():
    verdicts = []
    for seed in range(80):
        oracle = RandomNetwork(seed, most=5, zeros=False)
        evidence = oracle.evidence()
        for a, b in itertools.combinations(oracle.states, 2) if oracle.total(**evidence) else ():
            verdicts.append(oracle.net.independent(a, b, **evidence))
            assert not verdicts[-1] or mutual_information(oracle, a, b, evidence) == 0
    assert verdicts.count(True) > 50 and verdicts.count(False) > 50


@pytest.mark.parametrize(
    ("a", "b", "evidence", "expected"),
    [
        ("Car", "Pick", {}, True),
        ("Car", "Pick", {"given": "Host"}, False),
        ("Car", "Pick", {"given": ["Win"]}, False),
        ("Car", "Pick", {"given": {"Host": ["A", "B"]}}, False),
        ("Car", "Pick", {"likelihood": {"Host": [1, 2, 3]}}, False),
        ("Car", "Pick", {"do": {"Host": "B"}}, True),
        ("Car", "Pick", {"do": "Host", "given": "Host"}, True),
        ("Car", "Host", {"given": OPENS_B}, True),
        ("Car", "Car", {}, False),
        (["Car", "Pick"], "Strategy", {}, True),
        (["Car", "Pick"], ["Strategy", "Host"], {}, False),
        ("Host", "Win", {"given": ["Car", "Final"]}, True),
        ("Host", "Win", {"given": {"Car": ["A", "B"], "Final": "A"}}, False),
        ("Host", "Win", {"given": "Final", "likelihood": "Car"}, False),
        ("Host", "Win", {"given": "Final", "do": "Car"}, True),
    ],
)
def test_each_kind_of_evidence_opens_and_blocks_the_right_paths(a, b, evidence, expected):
    assert bn.example("monty_hall").independent(a, b, **evidence) is expected


def test_a_markov_blanket_is_the_smallest_set_that_shields_its_variable():
    for seed in range(20):
        net = RandomNetwork(seed).net
        for name in net.variables:
            others = set(net.variables) - {name}
            needed = [v for v in net.variables if v != name and not net.independent(name, v, others - {v})]
            assert net.markov_blanket(name) == tuple(needed)


def test_independence_needs_two_real_sides():
    with pytest.raises(bn.BayesNetError, match="at least one variable"):
        bn.example("taxi").independent([], "Taxi")
    with pytest.raises(bn.UnknownNameError, match="Did you mean 'Witness'"):
        bn.example("taxi").independent("Taxi", "Taxi", given=["Witnes"])


def test_independence_agrees_with_networkx_and_scales_to_long_networks():
    net, generator = banded(30), random.Random(0)
    graph, verdicts = net.to_networkx(), []
    for _ in range(300):
        a, b, *given = generator.sample(list(net.variables), generator.randint(2, 16))
        verdicts.append(net.independent(a, b, given))
        assert verdicts[-1] == networkx.is_d_separator(graph, {a}, {b}, set(given))
    assert 20 < sum(verdicts) < 280
    assert banded(3000).independent("V0", "V2999", [f"V{i}" for i in range(1500, 1508)])
