"""The bridges to pgmpy and networkx, and other engines reading what we write."""

import numpy as np
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main
from tests.oracle import RandomNetwork
from tests.samples import BIF, content

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture
def pgmpy():
    return pytest.importorskip("pgmpy")


@pytest.fixture
def garden(tmp_path):
    (tmp_path / "garden.bif").write_text(BIF)
    return bn.load(tmp_path / "garden.bif")


def described(seed):
    oracle = RandomNetwork(seed, gates=False)
    prose = {"title": "The probability of a variable", "description": 'Two lines;\n{of} "text" // 50%'}
    variables = {name: body | prose for name, body in oracle.data["variables"].items()}
    variables["Rare"] = {"probability": 1e-9}
    return oracle, bn.Network.from_dict({"variables": variables, **prose})


def assert_pgmpy_answers(model, oracle):
    from pgmpy.inference import VariableElimination

    assert model.check_model()
    for name in oracle.states:
        found = VariableElimination(model).query([name], show_progress=False)
        assert dict(zip(found.state_names[name], found.values, strict=True)) == pytest.approx(
            oracle.marginal(name), abs=1e-12
        )


@pytest.mark.parametrize("seed", range(8))
def test_to_pgmpy_and_back(pgmpy, seed):
    oracle = RandomNetwork(seed)
    model = oracle.net.to_pgmpy()
    assert_pgmpy_answers(model, oracle)
    assert content(bn.from_pgmpy(model)) == content(oracle.net)


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "xdsl"])
def test_pgmpy_reads_what_we_write(pgmpy, tmp_path, extension):
    from pgmpy import readwrite

    oracle, net = described(0)
    net.save(tmp_path / f"a.{extension}")
    reader = getattr(readwrite, f"{extension.upper()}Reader")
    assert max(map(len, oracle.parents.values())) > 1
    assert_pgmpy_answers(reader(str(tmp_path / f"a.{extension}")).get_model(), oracle)


@pytest.mark.parametrize("extension", ["bif", "xmlbif", "xdsl", "net"])
def test_we_read_what_pgmpy_writes(pgmpy, garden, tmp_path, extension):
    from pgmpy import readwrite

    getattr(readwrite, f"{extension.upper()}Writer")(garden.to_pgmpy()).write(
        str(tmp_path / f"a.{extension}")
    )
    assert content(bn.load(tmp_path / f"a.{extension}")) == content(garden)


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net"])
def test_pyagrum_reads_what_we_write(tmp_path, extension):
    gum = pytest.importorskip("pyagrum")
    # pyAgrum has no variables of one state.
    networks = [pair for pair in map(described, range(20)) if min(map(len, pair[0].states.values())) > 1]
    assert networks
    for oracle, net in networks:
        net.save(tmp_path / f"a.{extension}")
        engine = gum.LazyPropagation(gum.loadBN(str(tmp_path / f"a.{extension}")))
        for name in oracle.states:
            assert engine.posterior(name).tolist() == pytest.approx(
                list(oracle.marginal(name).values()), abs=1e-6
            )


@pytest.mark.filterwarnings("ignore::bayesnet.BayesNetWarning")
@pytest.mark.parametrize("extension", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_we_read_what_pyagrum_means(garden, tmp_path, extension):
    gum = pytest.importorskip("pyagrum")
    if extension == "xdsl" and tuple(map(int, gum.__version__.split(".")[:3])) > (3, 3, 1):
        pytest.skip("this version's order of rows is not known")
    gum.saveBN(gum.loadBN(str(tmp_path / "garden.bif")), str(tmp_path / f"a.{extension}"))
    net = bn.load(tmp_path / f"a.{extension}")
    lawn = net.variables["2" if extension == "uai" else "Lawn"]
    assert lawn.table == pytest.approx(garden.variables["Lawn"].table, abs=1e-6)


def pgmpy_pair(states_in_child, values=((0.9, 0.2), (0.1, 0.8))):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork([(1, "B")])
    model.add_cpds(
        TabularCPD(1, 2, [[0.3], [0.7]], state_names={1: [True, False]}),
        TabularCPD("B", 2, values, [1], [2], state_names={1: states_in_child, "B": ["y", "n"]}),
    )
    return model


def test_from_pgmpy_matches_a_parents_states_by_name(pgmpy):
    for states, expected in [([True, False], 0.9), ([False, True], 0.2)]:
        assert bn.from_pgmpy(pgmpy_pair(states)).query("B", given={"1": True})["y"] == pytest.approx(expected)


@pytest.mark.parametrize("named", [(), ("A",), ("B",)])
def test_from_pgmpy_takes_unnamed_states_in_order(pgmpy, named):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    states = {"A": ["on", "off"], "B": ["y", "n"]}
    names = {name: states[name] for name in named}
    model = DiscreteBayesianNetwork([("A", "B")])
    model.add_cpds(
        TabularCPD("A", 2, [[0.3], [0.7]], state_names={"A": states["A"]}),
        TabularCPD("B", 2, [[0.9, 0.2], [0.1, 0.8]], ["A"], [2], state_names=names),
    )
    net = bn.from_pgmpy(model)
    assert net.variables["B"].states == (("y", "n") if "B" in named else ("0", "1"))
    assert list(net.query("B", given={"A": "on"}).values()) == pytest.approx([0.9, 0.1])

    model.add_cpds(TabularCPD("B", 2, [[0.9, 0.2, 0], [0.1, 0.8, 1]], ["A"], [3], state_names=names))
    with pytest.raises(bn.InvalidNetworkError, match="gives 'A' 3 states, but its own table has 2"):
        bn.from_pgmpy(model)


def test_we_read_the_intervals_and_addresses_that_pgmpy_writes_in_bif(pgmpy, tmp_path):
    from pgmpy.readwrite import BIFWriter

    text = BIF.replace("off", '"(0, 40]"').replace("low", '"(40, inf)"').replace("yes", '"1,5 mm"')
    (tmp_path / "a.bif").write_text(text)
    net = bn.load(tmp_path / "a.bif")
    model = net.to_pgmpy()
    model.nodes["Rain"]["description"] = "https://example.org/rain"
    BIFWriter(model).write(str(tmp_path / "b.bif"))
    again = bn.load(tmp_path / "b.bif")
    assert content(again) == content(net)
    assert again.variables["Rain"].description == "https://example.org/rain"


def test_from_pgmpy_refuses_what_is_not_a_whole_network(pgmpy):
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork

    extra_arrow = pgmpy_pair([True, False])
    extra_arrow.remove_edge(1, "B")
    for model, message in [
        (DiscreteMarkovNetwork([("A", "B")]), "not a pgmpy DiscreteBayesianNetwork"),
        (DiscreteBayesianNetwork([("A", "B")]), "'A' has no TabularCPD"),
        (pgmpy_pair(["on", "off"]), "same state_names"),
        (pgmpy_pair([True, False], [[0.9, 0.2], [0.3, 0.8]]), "1=True sums to 1.2"),
        (extra_arrow, "arrows"),
    ]:
        with pytest.raises(bn.InvalidNetworkError, match=message):
            bn.from_pgmpy(model)


def test_check_against_pgmpy_covers_every_kind_of_evidence(pgmpy, garden, tmp_path):
    garden.save(tmp_path / "a.yaml")
    with open(tmp_path / "a.yaml", "a") as file:
        file.write("""questions:
  - {ask: [Rain, Lawn], given: {Lawn: wet, Hose: [off, low]}}
  - {ask: [Rain, Hose], do: {Hose: low}, likelihood: {Lawn: {wet: 4, dry: 1}}}
""")
    files = [str(tmp_path / "a.yaml"), str(tmp_path / "garden.bif")]
    result = CliRunner().invoke(main, ["check", *files, "--against", "pgmpy"])
    assert (result.exit_code, result.stdout.count("agrees with pgmpy")) == (0, 4)


@pytest.mark.parametrize("wrong", [0.5, np.nan])
def test_check_against_pgmpy_reports_a_difference(pgmpy, monkeypatch, wrong):
    monkeypatch.setattr("bayesnet.cli.against._eliminate", lambda *_: np.array([wrong, wrong]))
    result = CliRunner().invoke(main, ["check", "taxi", "--against", "pgmpy"])
    assert result.exit_code == 1 and "DIFFERS from pgmpy: Taxi = blue is 0.957746" in result.stdout


def test_to_networkx_has_arrows_states_and_tables(garden):
    graph = garden.to_networkx()
    assert (graph.name, list(graph.edges)) == ("Garden", [("Rain", "Lawn"), ("Hose", "Lawn")])
    found = {name: (n["states"], n["parents"], n["table"].tolist()) for name, n in graph.nodes.items()}
    assert found == content(garden)


def test_to_networkx_does_not_expand_a_wide_gate():
    gate = {"causes": {f"C_{i}": 0.1 for i in range(1, 201)}}
    net = bn.Network.from_dict(
        {"variables": {"C": {"probability": 0.1, "repeat": 200}, "E": {"noisy_or": gate}}}
    )
    node = net.to_networkx().nodes["E"]
    assert node["table"] is None and node["gate"][:3].tolist() == [[0, 1], [0.1, 0.9], [0, 1]]
