"""Derivatives, ranges and sweeps against enumeration of the changed network."""

import json
import math
import pickle
from fractions import Fraction as F

import pytest

import bayesnet as bn
from bayesnet.inference import queries
from tests.oracle import RandomNetwork, shared
from tests.test_explain import BLUE, SAYS_BLUE, random_event, witnesses

TINY = F(1, 10**40)


def gate_rows(oracle, name):
    """A gate's leak and each cause state's chance, by the condition that names it."""
    gate = oracle.data["variables"][name]["noisy_or"]
    chances = {"leak": gate["leak"]}
    for parent, active in gate["causes"].items():
        chances |= {f"{parent}={state} alone": active.get(state, F(0)) for state in oracle.states[parent]}
    return {condition: {"yes": chance, "no": 1 - chance} for condition, chance in chances.items()}


def entries(oracle):
    """Each entry's name, with its variable, its rows, and its own row and state."""
    found = {}
    for name, parents in oracle.parents.items():
        gate = "noisy_or" in oracle.data["variables"][name]
        rows = gate_rows(oracle, name) if gate else oracle.rows[name]
        for key, row in rows.items():
            condition = key if gate else ", ".join(map("=".join, zip(parents, key, strict=True)))
            for state in row:
                found[f"P({name}={state}{' | ' if condition else ''}{condition})"] = name, rows, key, state
    return found


def posterior_with(oracle, entry, value, hypothesis, evidence):
    """By enumeration, with one entry set and the rest of its row in proportion. None if impossible."""
    name, rows, key, state = entry
    row, kept = rows[key], oracle.rows[name]
    if len(row) > 1:
        rest = 1 - row[state]
        moved = {s: (1 - value) * (p / rest if rest else F(1, len(row) - 1)) for s, p in row.items()}
        rows = {**rows, key: {**moved, state: value}}
    if "leak" in rows:
        gate, rows = rows, {}
        for combination in kept:
            causes = (f"{p}={s} alone" for p, s in zip(oracle.parents[name], combination, strict=True))
            silent = math.prod(gate[cause]["no"] for cause in ("leak", *causes))
            rows[combination] = {"yes": 1 - silent, "no": silent}
    oracle.rows[name] = rows
    total, true = oracle.total(**evidence), oracle.total(hypothesis, **evidence)
    oracle.rows[name] = kept
    return true / total if total else None


@pytest.mark.parametrize("seed", range(60))
def test_entries_match_finite_differences_and_the_ends_of_the_swing(seed):
    oracle = RandomNetwork(seed, most=4)
    while not oracle.total(**(evidence := oracle.evidence())):
        with pytest.raises(bn.ImpossibleEvidenceError):
            oracle.net.sensitivity(random_event(oracle), **evidence)
    hypothesis, swing, relative = random_event(oracle), F(1 + seed % 4, 4), seed % 5 == 0
    exact, rough = (
        oracle.net.sensitivity(hypothesis, swing=swing, relative=relative, exact=exact, **evidence)
        for exact in (True, False)
    )
    known, floats = entries(oracle), {item.name: item for item in rough}
    assert sorted(item.name for item in exact) == sorted(known) == sorted(floats)
    now = oracle.total(hypothesis, **evidence) / oracle.total(**evidence)
    assert exact.posterior == now
    sizes = [abs(item.derivative) * (item.value if relative else 1) for item in exact]
    assert sizes == sorted(sizes, reverse=True)

    for item in exact[:12] + oracle.random.sample(exact, min(12, len(exact))):

        def at(value, item=item):
            return posterior_with(oracle, known[item.name], value, hypothesis, evidence)

        step = TINY if item.value < 1 else -TINY
        assert abs(item.derivative - (at(item.value + step) - now) / step) < 1e-30
        reach = swing * item.value if relative else swing
        ends = [at(max(item.value - reach, F(0))), at(min(item.value + reach, F(1)))]
        assert [item.low, item.high] == sorted(now if end is None else end for end in ends)
        assert (at(item.low_at), at(item.high_at)) == (item.low, item.high)
    for item in exact:
        for field in ("value", "derivative", "low", "high"):
            assert isinstance(getattr(item, field), F) and type(getattr(floats[item.name], field)) is float
            assert getattr(floats[item.name], field) == pytest.approx(float(getattr(item, field)), abs=1e-11)
        assert (floats[item.name].derivative == 0) == (item.derivative == 0)


def test_cells_tied_to_a_parameter_move_together():
    found = bn.example("taxi").sensitivity(BLUE, given=SAYS_BLUE, exact=True)
    accuracy = found.parameters["accuracy"]
    assert isinstance(found, list) and accuracy in found
    assert (accuracy.value, accuracy.derivative) == (F(4, 5), F(85 * 15, 71**2))
    assert (accuracy.low, accuracy.high) == (F(119, 128), F(51, 52))
    json.dumps(found.to_dict(), allow_nan=False)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


ARITHMETIC = {
    "parameters": {"rate": "1/20", "risk": 3, "strength": "95%", "half": "strength / 2", "unused": 7},
    "variables": {
        "Smoker": {"probability": "rate * 2"},
        "Ill": {
            "states": ["no", "mild", "bad"],
            "parents": ["Smoker"],
            "table": {"yes": ["rest", "rate * risk", "rate * risk * risk"], "no": ["rest", "rate", 0]},
        },
        "Cough": {"noisy_or": {"causes": {"Ill": {"mild": "half", "bad": "strength"}}, "leak": "rate / 10"}},
    },
}


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("hypothesis", [{"Smoker": "yes"}, {"Ill": ["mild", "bad"], "Smoker": "no"}])
def test_parameters_in_arithmetic_rest_and_gates_match_finite_differences(hypothesis, exact):
    net, given = bn.Network.from_dict(ARITHMETIC), {"Cough": "yes"}
    found = net.sensitivity(hypothesis, given=given, exact=exact)
    assert sorted(found.parameters) == sorted(net.parameters)
    for name, item in found.parameters.items():

        def at(value, name=name):
            return net.with_parameters({name: value}).probability(hypothesis, given=given, exact=True)

        value = net.parameters[name]
        assert item.derivative == pytest.approx(float((at(value + TINY) - at(value)) / TINY), abs=1e-12)
        assert (item.low, item.high) == pytest.approx((at(item.low_at), at(item.high_at)), abs=1e-9)
    # The rows stop `rate` at 1/12, and `strength` is a probability.
    assert max(found.parameters["rate"].low_at, found.parameters["rate"].high_at) == pytest.approx(
        1 / 12, abs=1e-15
    )
    assert max(found.parameters["strength"].low_at, found.parameters["strength"].high_at) == 1


def test_a_parameter_that_cannot_move_alone_is_said_to_be_so():
    data = {"parameters": {"p": 0.3, "q": 0.7}, "variables": {"X": {"prior": {"a": "p", "b": "q"}}}}
    net = bn.Network.from_dict(data)
    found = net.sensitivity({"X": "a"})
    assert (found.parameters["p"].low, found.parameters["p"].high) == pytest.approx((0.3, 0.3), abs=1e-15)
    assert "p cannot change alone" in " ".join(str(found).split())
    with pytest.raises(bn.BayesNetError, match="Write rest"):
        net.sweep("p", "X")


def coins(bias, **more):
    coin = {"repeat": 2, "prior": {"heads": "bias", "tails": "rest"}}
    return bn.Network.from_dict({"parameters": {"bias": bias}, "variables": {"Coin": coin, **more}})


def test_a_range_includes_a_peak_inside_the_swing():
    item = coins("0.47").sensitivity({"Coin_1": "heads", "Coin_2": "tails"}).parameters["bias"]
    assert (item.low, item.high) == pytest.approx((0.37 * 0.63, 0.25), abs=1e-12)


def test_an_end_at_which_the_evidence_is_impossible_gives_the_limit():
    any_head = {"parents": ["Coin_1", "Coin_2"], "equals": "Coin_1 == 'heads' or Coin_2 == 'heads'"}
    item = coins("5%", Any=any_head).sensitivity({"Coin_1": "heads"}, given={"Any": "yes"}).parameters["bias"]
    assert (item.low, item.high) == pytest.approx((1 / 2, 1 / 1.85))


def test_a_tiny_leak_decides_the_range_when_a_cause_is_switched_off():
    gate = {"noisy_or": {"causes": {"Cause": "1/20"}, "leak": "1e-20"}}
    net = bn.Network.from_dict({"variables": {"Cause": {"probability": 0.3}, "Effect": gate}})
    found = {item.name: item for item in net.sensitivity({"Cause": "yes"}, given={"Effect": "yes"})}
    assert found["P(Effect=yes | Cause=yes alone)"].low == pytest.approx(0.3)


def test_findings_that_underflow_leave_the_derivative_right():
    given = {f"W_{number}": "y" if number <= 400 else "n" for number in range(1, 801)}
    found = {item.name: item for item in witnesses(800).sensitivity({"C": "yes"}, given=given)}
    prior = found["P(C=yes)"]
    assert (prior.derivative, prior.low, prior.high) == pytest.approx((1, 0.2, 0.4))
    assert found["P(W_1=y | C=yes)"].derivative == pytest.approx(0.21 / 0.9)


@pytest.mark.parametrize("prior", [0, "3/10"])
def test_evidence_stronger_than_any_float_leaves_the_range_right(prior):
    net = witnesses(3, prior, right=1 - F(1, 10**120))
    given = dict.fromkeys(["W_1", "W_2", "W_3"], "y")
    found = {item.name: item for item in net.sensitivity({"C": "no"}, given=given, swing="100%")}
    assert (found["P(C=yes)"].low, found["P(C=yes)"].high) == pytest.approx((0, 1))
    assert all(math.isfinite(item.derivative) for item in found.values())


def test_all_entries_of_a_real_network_cost_two_backward_passes(monkeypatch):
    net = bn.load(shared("networks/hepar2.bif.gz"))
    calls, gradients = [], queries.log_gradients
    monkeypatch.setattr(queries, "log_gradients", lambda *arguments: calls.append(1) or gradients(*arguments))
    found = net.sensitivity({"PBC": "present"}, given={"ama": "present", "itching": "absent"})
    assert len(found) == sum(variable.rows.size for variable in net.variables.values())
    assert len(calls) == 2 and len(str(found).splitlines()) < 20


@pytest.mark.parametrize("swing", [0, "-5%", 10, "a lot"])
def test_a_senseless_swing_is_refused(swing):
    with pytest.raises(bn.BayesNetError, match="swing"):
        bn.example("taxi").sensitivity(BLUE, swing=swing)


@pytest.mark.parametrize("values", [None, ["100%", "1/3"]])
def test_the_witness_must_be_right_more_than_85_percent_of_the_time(values):
    taxi, given = bn.example("taxi"), {"Witness": "green"}
    exact = taxi.sweep("accuracy", "Taxi", given=given, values=values, exact=True)
    assert exact.flips == [(F(17, 20), "blue", "green")] and isinstance(exact.flips[0].value, F)
    assert taxi.sweep("accuracy", "Taxi", given=given, values=values).flips == [(0.85, "blue", "green")]
    for accuracy, posterior in zip(exact.values, exact.posteriors, strict=True):
        assert posterior["green"] == 3 * accuracy / (3 * accuracy + 17 * (1 - accuracy))
    assert "flips at accuracy = 0.85 (17/20): blue below, green above" in str(exact)


@pytest.mark.parametrize(
    ("row", "flips"),
    [
        (["p * p", "rest"], [(math.sqrt(0.5), "b", "a")]),
        (["p * p * 49 / 50", "rest"], [(F(5, 7), "b", "a")]),
        (["2 * p * (1 - p)", "rest"], []),
        (["9 / 4 * p * (1 - p)", "rest"], [(F(1, 3), "b", "a"), (F(2, 3), "a", "b")]),
        (["0.666 * (1 - p)", "0.334", "0.666 * p"], [(F(166, 333), "a", "b"), (F(167, 333), "b", "c")]),
        (
            ["0.6666 * (1 - p)", "0.3334", "0.6666 * p"],
            [(F(1666, 3333), "a", "b"), (F(1667, 3333), "b", "c")],
        ),
        (["p / (p + 1e-9)", "rest"], [(F(1, 10**9), "b", "a")]),
    ],
)
def test_flips_are_found_exactly_where_they_are_rational(row, flips):
    prior = dict(zip("abc", row, strict=False))
    net = bn.Network.from_dict({"parameters": {"p": 0.1}, "variables": {"X": {"prior": prior}}})
    for exact in (True, False):
        found = net.sweep("p", "X", exact=exact).flips
        assert [flip[1:] for flip in found] == [flip[1:] for flip in flips]
        for (value, *_), (expected, *_) in zip(found, flips, strict=True):
            if exact and isinstance(expected, F):
                assert value == expected
            else:
                assert isinstance(value, float) and value == pytest.approx(float(expected), rel=1e-9)


def test_a_sweep_stays_where_the_tables_are_valid():
    sweep = bn.Network.from_dict(ARITHMETIC).sweep("rate", "Smoker", given={"Cough": "yes"}, exact=True)
    assert (sweep.values[0], sweep.values[-1]) == (0, F(1, 12))
    assert sweep.posteriors[0] is None and "impossible" in str(sweep)
    json.dumps(sweep.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("parameter", "arguments", "error", "message"),
    [
        ("acuracy", {}, bn.UnknownNameError, "Did you mean 'accuracy'"),
        ("accuracy", {"values": []}, bn.BayesNetError, "values is empty"),
        ("accuracy", {"values": "50%"}, bn.BayesNetError, "Give a list"),
        ("accuracy", {"values": [1.5]}, bn.InvalidNetworkError, "Witness"),
        ("accuracy", {"given": BLUE, "do": {"Taxi": "green"}}, bn.ImpossibleEvidenceError, "Taxi"),
    ],
)
def test_a_bad_sweep_is_refused(parameter, arguments, error, message):
    with pytest.raises(error, match=message):
        bn.example("taxi").sweep(parameter, "Taxi", **arguments)
