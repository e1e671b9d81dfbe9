"""Small networks on which other engines have gone wrong, and published answers on large ones."""

import json
import math
from fractions import Fraction

import pytest

import bayesnet as bn
from tests.oracle import RandomNetwork, shared


def network(**variables):
    """States y and n. A variable is P(y), or its parents and P(y) for each of their combinations."""

    def rows(chances):
        if len(chances) == 1:
            return [chances[0], "rest"]
        return {"y": rows(chances[: len(chances) // 2]), "n": rows(chances[len(chances) // 2 :])}

    def declared(own):
        if isinstance(own, tuple):
            return {"states": ["y", "n"], "parents": own[0].split(), "table": rows(own[1:])}
        return {"states": ["y", "n"], "prior": rows([own])}

    return bn.Network.from_dict({"variables": {name: declared(own) for name, own in variables.items()}})


PAIR = {"A": 0.3, "B": ("A", 0.9, 0.2)}
TRI = {"Z": 0.4, "X": ("Z", 0.8, 0.1), "Y": ("X Z", 0.9, 0.5, 0.6, 0.1), "W": ("Y", 0.8, 0.2)}
WEAK = {"y": 0.8, "n": 0.2}


@pytest.fixture(params=["plain", "compiled"])
def prepare(request):
    return bn.Network.compile if request.param == "compiled" else lambda net: net


@pytest.mark.parametrize(
    ("variables", "ask", "evidence", "answer"),
    [
        (PAIR | {"C": PAIR["B"]}, "A", {"given": {"B": "y", "C": "y"}}, "243/271"),
        (TRI, "Y", {}, "21/50"),
        (PAIR | {"C": 0.5}, "A", {"given": {"B": "y", "C": "y"}}, "27/41"),
        (PAIR, "A", {"likelihood": {"B": WEAK}}, "111/223"),
        (PAIR, "A", {"likelihood": {"B": {"y": 400, "n": 100}}}, "111/223"),
        (TRI, "Y", {"do": {"X": "y"}, "given": {"W": "y"}}, "132/149"),
        (TRI, "Y", {"do": {"X": "y"}, "likelihood": {"Y": WEAK}}, "132/149"),
        (TRI, "Z", {"do": {"X": "y"}}, "2/5"),
    ],
)
def test_small_networks(variables, ask, evidence, answer, prepare):
    net = prepare(network(**variables))
    before = net.query(ask)["y"]
    assert net.query(ask, **evidence, exact=True)["y"] == Fraction(answer)
    assert net.query(ask, **evidence)["y"] == pytest.approx(float(Fraction(answer)), abs=1e-15)
    assert net.query(ask)["y"] == before


@pytest.mark.parametrize("ask", ["A", "T"])
def test_impossible_evidence_is_refused_even_far_from_the_question(ask, prepare):
    net = prepare(network(A=0.3, B=("A", 1, 0), D=("A", 1, 0), E=("A", 0.5, 0.4), T=0.5))
    with pytest.raises(bn.ImpossibleEvidenceError, match="B = y, D = n cannot happen together") as caught:
        net.query(ask, given={"B": "y", "E": "y", "D": "n"})
    assert caught.value.findings == ("B", "D")
    assert net.probability({"B": "y", "D": "n"}) == 0


def children(count, *chances):
    return network(C=0.3, **{f"F{i}": ("C", *chances) for i in range(count)})


def test_evidence_too_unlikely_for_a_float(prepare):
    net, given = prepare(children(2000, 0.5, 0.5005)), {f"F{i}": "y" for i in range(2000)}
    assert net.query("C", given)["y"] == pytest.approx(0.05487296676594799, rel=1e-11)
    log = 2000 * math.log(0.5) + math.log(0.3 + 0.7 * 1.001**2000)
    assert net.log_probability(given) == pytest.approx(log, rel=1e-13)
    assert net.most_probable(given).probability == pytest.approx(1 - 0.05487296676594799)


def test_underflow_that_reverses(prepare):
    net, given = prepare(children(2000, 0.9, 0.1)), {f"F{i}": "yn"[i >= 1000] for i in range(2000)}
    assert net.query("C", given)["y"] == pytest.approx(0.3, rel=1e-11)
    assert net.joint(["C", "F0"], given)["y", "y"] == pytest.approx(0.3, rel=1e-11)


@pytest.mark.parametrize("kind", ["given", "likelihood"])
def test_only_what_is_certain_gets_0_or_1(kind, prepare):
    finding = "y" if kind == "given" else {"y": 1, "n": 1e-200}
    net = prepare(children(4, 0.9, 1e-120))
    posterior = net.marginals(**{kind: {f"F{i}": finding for i in range(4)}})["C"]
    assert 0 < posterior["n"] < 1e-300
    assert 1 - 1e-15 < posterior["y"] < 1


def test_many_children_need_no_joint():
    found = network(A=0.3, **{f"B{i}": PAIR["B"] for i in range(30)}).with_limits(memory="1 MB")
    found = found.marginals(given={"B0": "y"}, exact=True)
    assert [found[name]["y"] for name in ("A", "B0", "B29")] == [Fraction(27, 41), 1, Fraction(271, 410)]


def test_more_one_state_parents_than_numpy_has_axes(prepare):
    parents, table = {f"P{i}": {"prior": {"only": 1}} for i in range(70)}, {"y": 0.3, "n": 0.7}
    for _ in parents:
        table = {"only": table}
    child = {"states": ["y", "n"], "parents": list(parents), "table": table}
    net = prepare(bn.Network.from_dict({"variables": parents | {"B": child}}))
    assert net.query("B")["y"] == pytest.approx(0.3)
    assert net.joint(net.variables, exact=True)[("only",) * 70 + ("y",)] == Fraction(3, 10)


def test_the_best_assignment_is_not_the_best_of_each():
    net = network(A=0.4, B=("A", 0.9, 0.45))
    whole, part = net.most_probable(exact=True), net.most_probable(over="A", exact=True)
    assert (whole.states, whole.probability) == ({"A": "y", "B": "y"}, Fraction(9, 25))
    assert (part.states, part.probability) == ({"A": "n"}, Fraction(3, 5))


@pytest.mark.parametrize(("states", "value"), [(["TRUE", "FALSE"], True), (["1", "0"], 1), (["1", "0"], 1.0)])
def test_states_are_matched_by_label(states, value):
    net = bn.Network.from_dict({"variables": {"A": {"states": states, "prior": [0.3, 0.7]}}})
    assert net.probability({"A": value}, exact=True) == Fraction(3, 10)


def test_a_noisy_or_with_200_causes(prepare):
    causes = {f"C{i}": {"probability": "1%"} for i in range(200)}
    gate = {"noisy_or": {"causes": dict.fromkeys(causes, 0.5), "leak": 0.1}}
    net = prepare(bn.Network.from_dict({"variables": causes | {"E": gate}}))
    fires = 1 - 0.9 * 0.995**200
    found = net.marginals(given={"E": "yes"})
    assert list(found) == [*causes, "E"]
    assert set(net.plan(given={"E": "yes"}).order) == set(causes)
    assert found.probability == pytest.approx(fires)
    assert found["C7"]["yes"] == pytest.approx(0.01 * (1 - 0.45 * 0.995**199) / fires)
    assert set(net.most_probable({"E": "no"}).states.values()) == {"no"}
    with pytest.raises(bn.TooLargeError, match="over="):
        net.most_probable({"E": "yes"})
    assert net.most_probable({"E": "yes"}, over=["C0", "C7"]).states == {"C0": "no", "C7": "no"}


@pytest.mark.filterwarnings("ignore")
def test_random_networks_agree_with_pgmpy():
    inference = pytest.importorskip("pgmpy.inference")
    for seed in range(30):
        oracle = RandomNetwork(seed)
        given = oracle.evidence(plain=True)["given"]
        if oracle.total(given=given):
            peer, found = (
                inference.VariableElimination(oracle.net.to_pgmpy()),
                oracle.net.marginals(given=given),
            )
            for name in oracle.states.keys() - given.keys():
                expected = peer.query([name], given, show_progress=False).values
                assert list(found[name].values()) == pytest.approx(list(expected), abs=1e-12)


SMALLER = ["asia", "child", "insurance", "alarm", "hepar2", "andes", "pathfinder", "pigs", "water"]


@pytest.mark.parametrize("name", [*SMALLER, "barley", "diabetes", "link", "munin1", "munin2", "munin4"])
def test_reference_networks(name):
    net = bn.load(shared(f"networks/{name}.bif.gz"))
    compiled = net.compile()
    for case in json.loads(shared(f"networks/{name}.json").read_text()):
        for found in (net.marginals(given=case["given"]), compiled.marginals(given=case["given"])):
            assert found.log_probability == pytest.approx(case["log_probability"], abs=1e-9)
            for variable, expected in case["marginals"].items():
                assert dict(found[variable]) == pytest.approx(expected, abs=1e-9)
        assert dict(net.query(variable, case["given"])) == pytest.approx(expected, abs=1e-9)
        best = net.most_probable(case["given"])
        assert best.log_probability == pytest.approx(case["most_probable_log_probability"], abs=1e-9)
        assert net.log_probability(best.states, case["given"]) == pytest.approx(
            best.log_probability, abs=1e-9
        )


@pytest.mark.parametrize(
    "name", ["Pedigree_11", "Pedigree_13", *(f"Promedus_{number}" for number in (11, 14, 17, 24, 30))]
)
def test_competition_instances(name):
    case = json.loads(shared(f"networks/uai2014/{name}.json").read_text())
    found = bn.load(shared(f"networks/uai2014/{name}.uai")).marginals(given=case["given"])
    assert found.log_probability / math.log(10) == pytest.approx(case["log10_probability"], abs=1e-4)
    for variable, expected in case["marginals"].items():
        assert list(found[variable].values()) == pytest.approx(expected, abs=2e-6)
