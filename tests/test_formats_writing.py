import gzip
import json
import random
import warnings
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet import files
from bayesnet.cli import main
from bayesnet.formats.bundled import bundled_names
from tests.oracle import RandomNetwork, shared
from tests.samples import BIF, content

EXTENSIONS = [".yaml", ".json", ".bif", ".xmlbif", ".net", ".xdsl"]
AWKWARD = [
    *[
        "(0, 5]",
        "très haut",
        "患者",
        "a:b",
        "a: b",
        'say "hi"',
        "dir\\new",
        "<b>&",
        "cost $5_$10",
        "50%",
        "a|b",
    ],
    *[
        "a//b",
        "/* a",
        "{a}",
        "a;b",
        " a",
        "a ",
        "a\nb",
        "a\tb",
        "a\rb",
        "\0",
        "\x1b[31m",
        "a\xa0b",
        "a\u2028b",
    ],
    *[
        "\ufeffa",
        "\x85",
        "😀",
        "\ud800",
        "“a”",
        "– a",
        "- a",
        "#a",
        "a #b",
        "*a",
        "&a",
        "!a",
        "<<",
        "~",
        "?",
        "=",
    ],
    *[
        "null",
        "010",
        "1.0",
        "-1",
        "otherwise",
        "uniform",
        "rest",
        "table",
        "default",
        "variable",
        "---",
        "inf",
    ],
    *["a,b", "(a", "a)", "'a'", "]]>", "a=b", "node", "x" * 2000],
]

pytestmark = pytest.mark.filterwarnings("ignore:GeNIe itself")


def reloaded(net, path):
    net.save(path)
    return bn.load(path)


def pair(name="A", state="y", **more):
    child = {"states": ["u", "v"], "parents": [name], "table": [[0.25, 0.75], [0.5, 0.5]]}
    return bn.Network.from_dict(
        {"variables": {name: {"prior": {state: 0.3, "n": 0.7}, **more}, "B": child}, **more}
    )


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_random_networks_survive_to_the_last_bit(tmp_path, extension):
    for seed in range(25):
        net = RandomNetwork(seed).net
        assert content(reloaded(net, tmp_path / f"a{extension}")) == content(net)
        imported = reloaded(net, tmp_path / "plain.bif")
        assert content(reloaded(imported, tmp_path / f"a{extension.upper()}.GZ")) == content(net)
    assert gzip.decompress((tmp_path / f"a{extension.upper()}.GZ").read_bytes())


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_tiny_and_untidy_floats_survive(tmp_path, extension):
    rng = np.random.default_rng(0)
    rows = np.vstack([[1e-9, 1e-50, 5e-324, 0, 0, 1 - 1e-9], rng.dirichlet(np.ones(6), 5).round(7)])
    states = list("abcdef")
    variables = {
        "A": {"states": states, "prior": rows[0]},
        "B": {"states": states, "parents": ["A"], "table": rows},
        "C": {"states": states, "parents": ["A"], "table": rng.dirichlet(np.ones(6), 6).astype(np.float32)},
    }
    declared = bn.Network.from_dict({"variables": variables})
    for net in (declared, reloaded(declared, tmp_path / "plain.bif")):
        again = reloaded(net, tmp_path / f"a{extension}")
        assert content(again) == content(declared)
        assert (again.query("A")["a"], again.variables["A"].table[0, 1]) == (pytest.approx(1e-9), 1e-50)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_name_is_kept_or_refused_at_saving(tmp_path, extension):
    kept = set()
    for text in AWKWARD:
        for role, net in enumerate([pair(state=text), pair(name=text if text.strip() else "A")]):
            path = tmp_path / f"{role}{extension}"
            path.write_text("old")
            try:
                net.save(path)
            except bn.BayesNetError as error:
                assert "cannot hold" in str(error) or "Unicode" in str(error)
                assert path.read_text() == "old"
                continue
            again = bn.load(path)
            assert content(again) == content(net), text
            assert content(reloaded(again, tmp_path / "b.json" if len(text) < 99 else path)) == content(net)
            assert content(reloaded(again, tmp_path / "b.yaml" if len(text) < 99 else path)) == content(net)
            kept.add(text)
    assert kept >= {"(0, 5]", "très haut", "患者", "<b>&", "dir\\new"}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_titles_and_descriptions_survive(tmp_path, extension):
    rng = random.Random(0)
    pieces = [text for text in AWKWARD if not set(text) & set("\0\x1b\ud800")] + [
        "\n",
        "\n\n",
        " ",
        " ",
        "%41",
    ]
    prose = ["The probability of a variable", "word " * 60 + "end", "One.\n\n  Two."]
    for text in prose + ["".join(rng.choices(pieces, k=rng.randint(1, 9))) + "." for _ in range(60)]:
        net = pair(title=text, description=f"{text} Too.")
        again = reloaded(net, tmp_path / f"a{extension}")
        for saved, found in ((net, again), (net.variables["A"], again.variables["A"])):
            assert (found.title, found.description) == (saved.title, saved.description)


def test_states_that_genie_may_reject_are_pointed_out(tmp_path):
    with pytest.warns(bn.BayesNetWarning, match="'0-5' of 'A'"):
        pair(state="0-5").save(tmp_path / "a.xdsl")


@pytest.mark.parametrize("extension", [".yaml", ".json"])
@pytest.mark.parametrize("name", bundled_names())
def test_convert_keeps_everything_that_a_scenario_says(tmp_path, name, extension):
    assert run("convert", name, tmp_path / f"a{extension}").exit_code == 0
    before, after = bn.load_scenario(name), bn.load_scenario(tmp_path / f"a{extension}")
    assert after.run().ok and after.questions == before.questions != ()
    assert after.network.parameters == before.network.parameters
    assert [v.declaration for v in after.network.variables.values()] == [
        v.declaration for v in before.network.variables.values()
    ]
    if extension == ".json":
        assert json.loads((tmp_path / "a.json").read_text())["bayesnet"] == 1


def test_new_parameter_values_are_saved_and_stay_parameters(tmp_path):
    net = reloaded(bn.example("taxi").with_parameters(accuracy=Fraction(2, 3)), tmp_path / "a.yaml")
    assert net.parameters["accuracy"] == Fraction(2, 3)
    given = {"Witness": "blue"}
    assert net.query("Taxi", given=given, exact=True)["blue"] == Fraction(34, 37)
    assert net.with_parameters(accuracy="80%").query("Taxi", given=given, exact=True)["blue"] == Fraction(
        68, 71
    )


def test_an_imported_network_becomes_yaml_with_named_rows(tmp_path):
    (tmp_path / "a.bif").write_text(BIF)
    bn.load(tmp_path / "a.bif").save(tmp_path / "a.yaml")
    text = (tmp_path / "a.yaml").read_text()
    assert "  Rain:\n    prior: {yes: 0.2, no: 0.8}\n" in text
    assert "    table:\n      yes:\n        off: {wet: 0.7, dry: 0.3}\n" in text


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_seventy_one_state_parents_survive(tmp_path, extension):
    variables = {f"P{i}": {"prior": {"only": 1}} for i in range(70)}
    variables["B"] = {"states": ["y", "n"], "parents": list(variables), "table": {"otherwise": [0.3, 0.7]}}
    net = reloaded(bn.Network.from_dict({"variables": variables}), tmp_path / "plain.bif")
    assert reloaded(net, tmp_path / f"a{extension}").query("B")["y"] == pytest.approx(0.3)


def test_a_wide_gate_stays_a_gate_or_is_refused(tmp_path):
    causes = {f"C{i}": {"prior": {"none": 0.9, "mild": 0.06, "bad": 0.04}} for i in range(200)}
    gate = {"effect": "ill", "causes": {name: {"mild": 0.01, "bad": 0.03} for name in causes}, "leak": 0.5}
    net = bn.Network.from_dict({"variables": causes | {"E": {"states": ["ill", "well"], "noisy_or": gate}}})
    for extension in (".yaml", ".xdsl", ".yaml", ".json"):
        net = reloaded(net, tmp_path / f"a{extension}")
        assert net.query("E")["well"] == pytest.approx(0.5 * (1 - 0.0006 - 0.0012) ** 200)
    for extension in (".bif", ".xml", ".net"):
        with pytest.raises(bn.TooLargeError, match="YAML"):
            net.save(tmp_path / f"a{extension}")
        assert not (tmp_path / f"a{extension}").exists()


def test_a_file_too_large_to_load_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50)
    with pytest.raises(bn.BayesNetError, match="not load again"):
        pair().save(tmp_path / "a.bif")


def test_convert_says_what_a_format_cannot_keep_and_spares_its_input(tmp_path):
    result = run("convert", "taxi", tmp_path / "a.bif", "--set", "accuracy=70%")
    assert result.exit_code == 0 and "not the parameters or questions" in result.stderr
    assert bn.load(tmp_path / "a.bif").variables["Witness"].table.tolist() == [[0.7, 0.3], [0.3, 0.7]]
    (tmp_path / "b.bif").write_text(f"// my notes\n{BIF}")
    for target, message in [("b.bif", "is the input"), ("b.dne", "Use one of"), ("no/b.net", "folder")]:
        result = run("convert", tmp_path / "b.bif", tmp_path / target)
        assert result.exit_code == 2 and message in result.stderr
    assert (tmp_path / "b.bif").read_text().startswith("// my notes")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_published_network_survives(tmp_path, extension):
    with warnings.catch_warnings(action="error"):
        net = bn.load(shared("networks/hepar2.bif.gz"))
    assert content(reloaded(net, tmp_path / f"a{extension}")) == content(net)
