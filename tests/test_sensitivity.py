"""Derivatives and ranges against enumeration of the changed network."""

import json
import math
import pickle
from fractions import Fraction as F

import pytest

import bayesnet as bn
from tests.executors import Executor
from tests.oracle import RandomNetwork, shared
from tests.test_explain import BLUE, SAYS_BLUE, random_event, witnesses

TINY = F(1, 10**40)


def smaller_side(item):
    return min(item.value, 1 - item.value)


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
    hypothesis, swing, relative = random_event(oracle), F(1 + seed % 4, 4), seed % 3 == 0
    exact, rough = (
        oracle.net.sensitivity(hypothesis, swing=swing, relative=relative, exact=exact, **evidence)
        for exact in (True, False)
    )
    known, floats = entries(oracle), {item.name: item for item in rough}
    assert sorted(item.name for item in exact) == sorted(known) == sorted(floats)
    now = oracle.total(hypothesis, **evidence) / oracle.total(**evidence)
    assert exact.posterior == now
    sizes = [abs(item.derivative) * (smaller_side(item) if relative else 1) for item in exact]
    assert sizes == sorted(sizes, reverse=True)

    for item in exact[:12] + oracle.random.sample(exact, min(12, len(exact))):

        def at(value, item=item):
            return posterior_with(oracle, known[item.name], value, hypothesis, evidence)

        step = TINY if item.value < 1 else -TINY
        assert abs(item.derivative - (at(item.value + step) - now) / step) < 1e-30
        reach = swing * smaller_side(item) if relative else swing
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


def either(a, b, **parameters):
    variables = {"A": a, "B": b, "Top": {"equals": "A or B"}}
    return bn.Network.from_dict({"parameters": parameters, "variables": variables})


def shown(found):
    """The names in the text, and in the tornado."""
    text = {
        item.name for item in found for line in str(found).splitlines() if line.endswith(f"  {item.name}")
    }
    assert text == {label.get_text() for label in found.chart().figure.axes[0].get_yticklabels()}
    return text


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("rate", [F(1, 1000), F(1, 10**20)])
@pytest.mark.parametrize("states", [["yes", "no"], ["no", "yes"]])
def test_a_relative_swing_moves_the_smaller_side_of_a_row(states, rate, exact):
    b = {"prior": {state: rate if state == "yes" else "rest" for state in states}}
    found = either({"probability": rate / 10}, b).sensitivity({"Top": "yes"}, relative=True, exact=exact)
    assert [item.name for item in found] == ["P(B=yes)", "P(B=no)", "P(A=yes)", "P(A=no)"]
    ends = [float(1 - (1 - rate / 10) * (1 - rate * F(tenths, 10))) for tenths in (9, 11)]
    for item in found[:2]:
        assert [item.low, item.high] == pytest.approx(ends, rel=1e-12, abs=0)
    assert shown(found) == {"P(B=yes)", "P(A=yes)"}


def test_a_relative_swing_keeps_rare_states_and_weak_causes_rare():
    part = {"prior": {"ok": "rest", "worn": 0.002, "broken": 0.001}}
    gate = {"noisy_or": {"causes": {"Part": {"worn": 0.01, "broken": 0.999}}, "leak": 1e-5}}
    net = bn.Network.from_dict({"variables": {"Part": part, "Top": gate}})
    found = net.sensitivity({"Top": "yes"}, relative=True, exact=True)
    assert all(0.9 < item.low / found.posterior <= item.high / found.posterior < 1.1 for item in found)
    ends = {item.name: (item.low_at, item.high_at) for item in found}
    assert ends["P(Part=ok)"] == (F("0.9973"), F("0.9967"))
    assert ends["P(Top=yes | Part=broken alone)"] == (F("0.9989"), F("0.9991"))


@pytest.mark.parametrize(
    ("value", "written", "step"),
    [
        ("0.001", "p", "0.0001"),
        ("0.999", "1 - p", "0.0001"),
        ("0.999", "p", "0.0001"),
        ("0.999", "(1 - p) ** 2", "0.0001"),
        ("0.999", "0.01 * p + 0.5 * (1 - p)", "0.0001"),
        ("99.9", "1 - p / 100", "0.01"),
        ("0.499", "1 - 2 * p", "0.0001"),
        ("0.9", "0.001 * p", "0.09"),
        ("1", "0.001 * p", "0.1"),
        ("3", "0.001 * p", "0.3"),
        ("-2", "0.01 + 0.001 * p", "0.2"),
        ("1", "1 - p", "0"),
    ],
)
def test_a_relative_swing_moves_a_parameter_by_its_distance_from_the_nearer_limit(value, written, step):
    net = either({"probability": 1e-4}, {"probability": written}, p=value)
    found = net.sensitivity({"Top": "yes"}, relative=True, exact=True)
    item = found.parameters["p"]
    assert sorted([item.low_at, item.high_at]) == [F(value) - F(step), F(value) + F(step)]
    assert "cannot change" not in str(found)


def test_a_reliability_ranks_by_its_chance_of_failure():
    net = either({"probability": "1 - reliability"}, {"probability": 0.01}, reliability=0.999)
    assert net.sensitivity({"Top": "yes"}, relative=True)[0].name == "P(B=yes)"


@pytest.mark.parametrize("relative", [False, True])
def test_a_rule_is_a_definition_and_is_left_out(relative):
    found = either({"probability": 1e-4}, {"probability": 1e-3}).sensitivity(
        {"Top": "yes"}, relative=relative
    )
    assert {item.variable for item in found} == {"A", "B"}
    found = bn.example("monty_hall").sensitivity({"Win": "yes"}, given={"Host": "B"}, relative=relative)
    assert {item.variable for item in found} == {"Car", "Pick", "Strategy"}


@pytest.mark.parametrize(
    ("value", "row", "plain"),
    [
        (0.2, ["p", 0.3, "rest"], "b"),
        (0.2, ["half", "30%", "rest"], "b"),
        (0.5, ["p * (1 - p)", 0, "rest"], "b"),
        (0.2, ["p", "0.5 - p", "rest"], ""),
        (0.2, ["p", 0.3, 0.5], "bc"),
        (0, ["p", 0.3, "rest"], "b"),
    ],
)
def test_an_entry_tied_to_a_parameter_is_not_listed_twice(value, row, plain):
    table = {"yes": row, "no": [0.1, 0.2, "rest"]}
    x = {"repeat": 2, "states": list("abc"), "parents": ["C"], "table": table}
    data = {"parameters": {"p": value, "half": "p / 2"}, "variables": {"C": {"probability": 0.4}, "X": x}}
    found = bn.Network.from_dict(data).sensitivity({"X_1": "c"})
    expected = {"p", "half", "P(C=yes)", "P(C=no)"}
    for parent, states in ("yes", plain), ("no", "abc"):
        expected |= {f"P(X_{copy}={state} | C={parent})" for copy in (1, 2) for state in states}
    assert sorted(item.name for item in found) == sorted(expected)


def test_a_gate_lists_only_its_plain_numbers():
    gate = {"noisy_or": {"causes": {"A": "p"}, "leak": 0.01}}
    data = {"parameters": {"p": 0.8}, "variables": {"A": {"probability": "p / 2"}, "E": gate}}
    found = bn.Network.from_dict(data).sensitivity({"E": "yes"}, relative=True)
    assert shown(found) == {"p", "P(E=yes | leak)"}


def test_a_model_of_parameters_alone_is_not_said_to_be_insensitive():
    found = bn.example("rare_disease").sensitivity({"Disease": "yes"}, given={"Test_1": "positive"})
    assert len(found) == 3 and "No table entry" not in str(found)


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


def test_all_entries_of_a_real_network_cost_two_backward_passes():
    executor = Executor()
    net = executor.network(bn.load(shared("networks/hepar2.bif.gz")))
    found = net.sensitivity({"PBC": "present"}, given={"ama": "present", "itching": "absent"})
    assert len(found) == sum(variable.rows.size for variable in net.variables.values())
    assert executor.seen["planned"] == 3  # the first is for the posterior
    assert len(str(found).splitlines()) < 20


@pytest.mark.parametrize("swing", [0, "-5%", 10, "a lot"])
def test_a_senseless_swing_is_refused(swing):
    with pytest.raises(bn.BayesNetError, match="swing"):
        bn.example("taxi").sensitivity(BLUE, swing=swing)
