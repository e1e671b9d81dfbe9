"""The commands explain, next, sensitivity, sweep and independent."""

import json
import shlex

import pytest
from click.testing import CliRunner

from bayesnet.cli import main
from tests.test_sweep import window

TAXI = "taxi Taxi=blue --given Witness=blue"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def strict(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_explain_prints_the_sections_asked_for(run):
    assert "68 of those" in run(f"explain {TAXI}").stdout
    text = run("explain monty_hall Car=A --versus Car=C -g Pick=A -g Host=B --show odds,steps").stdout
    assert "1:1 × 1/2 = 1:2" in text and "Step by step" in text and "In whole cases" not in text


def test_explain_gives_numbers_and_fractions_in_json(run):
    data = strict(run(f"explain {TAXI} --exact --json --set accuracy=70%"))
    assert data["posterior"] == pytest.approx(119 / 128) and data["fractions"]["likelihood_ratio"] == "7/3"
    assert [step["variable"] for step in data["steps"]] == ["Witness"]
    assert data["findings"][0]["without"] == 0.85 and data["frequencies"]["population"] == 1000
    assert strict(run("explain taxi Taxi=blue -g Taxi=blue --json"))["likelihood_ratio"] == "infinite"


def test_explain_takes_likelihoods_and_interventions(run):
    line = "explain monty_hall Win=yes Car=A,B --do Strategy=switch --likelihood Pick=A:0,B:1,C:3 --json"
    assert strict(run(line))["posterior"] == pytest.approx(7 / 12)


def test_pictures_are_written_beside_clean_json(run, tmp_path):
    strict(run(f"explain {TAXI} --json --tree tree.dot --chart steps.svg --diagrams step.svg"))
    strict(run(f"sensitivity {TAXI} --json --chart tornado.svg"))
    strict(run("sweep taxi accuracy Taxi -g Witness=green --json --chart sweep.svg"))
    written = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    expected = {"tree.dot": ">71<", "steps.svg": "95.8%", "step_0.svg": "85%", "step_1.svg": "95.8%"}
    expected |= {"tornado.svg": "accuracy", "sweep.svg": "flips at 0.85"}
    assert written.keys() == expected.keys() and all(expected[name] in written[name] for name in written)


def test_next_ranks_the_candidates(run):
    data = strict(run("next monty_hall Car -g Pick=A --top 2 --json"))
    assert data["observations"] == [
        {"variable": "Host", "bits": pytest.approx(2 / 3)},
        {"variable": "Final", "bits": pytest.approx(1 / 3)},
    ]
    assert "Host" not in run("next monty_hall Car --among Win").stdout


def test_sensitivity_takes_a_swing(run):
    items = strict(run(f"sensitivity {TAXI} --swing 25% --relative --json"))["items"]
    accuracy = next(item for item in items if item["name"] == "accuracy")
    assert (accuracy["low_at"], accuracy["high_at"], accuracy["high"]) == (
        0.75,
        0.85,
        pytest.approx(289 / 298),
    )
    assert [item["name"] for item in items] == ["accuracy", "P(Taxi=green)", "P(Taxi=blue)"]


def test_sweep_takes_a_range_or_values(run):
    line = "sweep rare_disease base_rate Disease -g Test_1=positive --exact --json"
    data = strict(run(f"{line} --range 0 5%"))
    assert data["flips"] == [{"value": 0.01, "before": "no", "after": "yes", "fractions": {"value": "1/100"}}]
    (point,) = strict(run(f"{line} --value '1 in 1000'"))["points"]
    assert point["fractions"]["posterior"]["yes"] == "11/122"


def test_a_range_is_searched_for_narrow_windows(run, tmp_path):
    window("0.0019", "0.0059", "0.5").save(tmp_path / "window.yaml")
    for span, flips in ("0.001 0.9", [0.0019, 0.0059]), ("1 0.003", [0.0059]), ("0.01 1", []):
        data = strict(run(f"sweep window.yaml p X --range {span} --exact --json"))
        assert [flip["value"] for flip in data["flips"]] == flips


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("Car Pick", True),
        ("Car Pick -g Host", False),
        ("Car Pick --do Host=B", True),
        ("Car Pick --likelihood Host=A:1,B:2,C:3", False),
        ("Car,Pick Strategy", True),
        ("Host Win -g Car=A -g Final", True),
        ("Host Win -g Car=A,B -g Final", False),
    ],
)
def test_independent_reads_names_with_or_without_states(run, arguments, expected):
    assert strict(run(f"independent monty_hall {arguments} --json")) == {"independent": expected}
    assert run(f"independent monty_hall {arguments}").stdout.startswith("Yes" if expected else "No")


def test_independent_with_one_variable_lists_its_blanket(run):
    assert strict(run("independent taxi Taxi --json")) == {"markov_blanket": ["Witness"]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain taxi Taxi", "no = sign"),
        (f"explain {TAXI} --show odd", "Did you mean 'odds'"),
        (f"explain {TAXI} --tree a.svg --chart b.dot", "names no picture format"),
        (f"explain {TAXI} --tree a.svg --chart a.svg", "its own name"),
        (f"explain {TAXI} --diagrams ''", "names no picture format"),
        ("explain monty_hall Car=A -g Pick=A -g Host=A --tree a.svg", "Host"),
        (f"sensitivity {TAXI} --swing 10", "at most 1"),
        (f"sensitivity {TAXI} --top 500 --chart a.svg", "at most 100 bars"),
        ("sweep taxi accuracy Taxi --range 0 1 --value 1", "Keep one"),
        ("sweep taxi accuracy Taxi --range 0 2", "Witness"),
        ("next taxi Taksi", "Did you mean 'Taxi'"),
        ("independent taxi Taxi -g Witness", "takes no evidence"),
        ("independent monty_hall Car Pick --do Host=A,B", "Name one"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(run, tmp_path, line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr and not list(tmp_path.iterdir())
