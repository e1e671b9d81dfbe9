"""Editing a network, printing its tables, and results as dictionaries and frames."""

import json
import warnings
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main
from bayesnet.formats.bundled import bundled_names

TAXI = bn.example("taxi")


def answers(net, tmp_path):
    net.save(tmp_path / "edited.yaml")
    return bn.load_scenario(tmp_path / "edited.yaml").run()


def printed(*arguments):
    return json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)


@pytest.mark.parametrize("name", bundled_names())
def test_a_dictionary_and_new_names_keep_the_network_and_its_answers(name, tmp_path):
    net = bn.example(name)
    data = net.to_dict()
    assert bn.Network.from_dict(json.loads(json.dumps(data))).to_dict() == data
    names = {old: f"New {old}" if n % 2 else f"{old}X" for n, old in enumerate(data["variables"])}
    with warnings.catch_warnings(action="error"):
        renamed = net.renamed(names)
    found = answers(renamed, tmp_path)
    assert found.ok and len(found) == len(data["questions"])
    assert [*renamed.to_dict()["variables"]] == [*names.values()] and renamed.parameters == net.parameters
    for old, new in zip(net.variables.values(), renamed.variables.values(), strict=True):
        np.testing.assert_array_equal(old.rows, new.rows)


def test_a_dictionary_shares_nothing_with_its_network():
    TAXI.to_dict()["variables"]["Taxi"]["prior"].clear()
    assert TAXI.to_dict()["variables"]["Taxi"]["prior"]


def test_names_can_be_swapped_and_a_state_is_never_renamed():
    variables = {"a": {"prior": {"a": 0.25, "b": 0.75}}, "b": {"equals": "'b' if a == 'a' else 'a'"}}
    net = bn.Network.from_dict({"variables": variables}).renamed({"a": "b", "b": "a"})
    assert net.to_dict()["variables"]["a"]["equals"] == "'b' if b == 'a' else 'a'"
    assert net.query("a")["b"] == 0.25


def test_one_table_changes_and_the_rest_is_kept():
    net = TAXI.with_variables({"Taxi": {"prior": {"blue": "1/2", "green": "1/2"}}})
    assert net.with_parameters(accuracy=0.9).query("Taxi", {"Witness": "blue"}, exact=True)[
        "blue"
    ] == Fraction(9, 10)
    assert net.to_dict()["questions"] == TAXI.to_dict()["questions"] and TAXI.query("Taxi")["blue"] == 0.85
    net = TAXI.with_variables(
        {"Witness": {"table": [[1, 0], [0.5, 0.5]]}, "Fine": {"equals": "Witness == 'blue'"}}
    )
    assert net.query("Fine")["yes"] == pytest.approx(0.925) and net.variables["Witness"].parents == ("Taxi",)
    assert TAXI.with_variables({"Taxi": {"title": "The cab"}}).query("Taxi")["blue"] == 0.85


def test_a_question_about_a_variable_that_is_gone_is_dropped_with_a_warning(tmp_path):
    with pytest.warns(bn.BayesNetWarning, match="no longer fits"):
        net = TAXI.without("Witness")
    assert [*net.variables] == ["Taxi"] and answers(net, tmp_path).ok


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: TAXI.without("Taxi"), "'Witness' depends on Taxi"),
        (lambda: TAXI.without("Taxo"), "Did you mean 'Taxi'"),
        (
            lambda: TAXI.with_variables({"Taxi": {"prior": {"blue": 0.5, "green": 0.6}}}),
            "variables.Taxi.prior",
        ),
        (lambda: TAXI.with_variables({"Taxi": {"prior": {"red": 1}}}), "variables.Witness.table"),
        (lambda: TAXI.with_variables({"Taxi": {"equals": "Witness"}}), "cycle"),
        (lambda: TAXI.renamed({"Taxi": "Witness"}), "two variables would be called"),
        (lambda: bn.example("rare_disease").renamed({"Test_1": "First"}), "one copy of 'Test'"),
        (lambda: bn.example("coin_bias").renamed(["Bias"]), "a new name for each"),
    ],
)
def test_an_edit_is_checked_as_a_file_is(edit, message):
    with pytest.raises(bn.BayesNetError, match=message):
        edit()


def test_a_name_that_a_parameter_would_capture_is_refused():
    data = {"parameters": {"p": 0.5}, "variables": {"A": {"probability": "p"}, "B": {"probability": "A * p"}}}
    with pytest.raises(bn.InvalidNetworkError, match="would mean something else"):
        bn.Network.from_dict(data).renamed({"A": "p"})


def test_a_learnt_network_can_be_renamed_and_still_updated():
    frame = TAXI.sample(300, 0)
    net = bn.learn(frame).renamed({"Taxi": "Cab"})
    assert "Cab – Witness" in net.description
    expected = bn.learn(pl.concat([frame, frame])).query("Taxi")["blue"]
    assert net.update(frame.rename({"Taxi": "Cab"})).query("Cab")["blue"] == pytest.approx(expected)


def test_a_variable_prints_its_table_with_labels():
    witness = TAXI.variables["Witness"]
    assert " ".join(str(witness).split()) == "P(Witness | Taxi) Taxi blue green blue 80% 20% green 20% 80%"
    assert CliRunner().invoke(main, ["show", "taxi", "witness"]).output == f"{witness}\n"
    assert witness.to_frame().rows() == [("blue", 0.8, 0.2), ("green", 0.2, 0.8)]
    assert printed("show", "taxi")["Witness"] == witness.to_dict()
    marked = bn.Network.from_dict({"variables": {"<b>": {"prior": {"\x1b[2J": 1}}}}).variables["<b>"]
    assert "\x1b" not in repr(marked) and "<b><b>" not in marked._repr_html_()


@pytest.mark.parametrize("name", bundled_names())
def test_show_names_every_variable(name):
    net, result = bn.example(name), CliRunner().invoke(main, ["show", name])
    assert result.exit_code == 0 and all(own in result.output for own in (*net.variables, *net.utilities))


SEEN, OIL = {"Witness": "blue"}, bn.example("oil_wildcatter")
RESULTS = {
    "query taxi -g Witness=blue --exact": (lambda: TAXI.marginals(given=SEEN, exact=True), 4),
    "plan taxi": (TAXI.plan, 1),
    "explain taxi Taxi=blue -g Witness=blue": (lambda: TAXI.explain({"Taxi": "blue"}, SEEN), 1),
    "next taxi Taxi": (lambda: TAXI.next_observations("Taxi"), 1),
    "sensitivity taxi Witness=blue": (lambda: TAXI.sensitivity(SEEN), None),
    "sweep taxi accuracy Witness": (lambda: TAXI.sweep("accuracy", "Witness"), None),
    "decide oil_wildcatter": (OIL.decide, 2),
    "next oil_wildcatter": (OIL.next_observations, None),
    "sensitivity oil_wildcatter": (OIL.sensitivity, None),
    "sweep oil_wildcatter fee": (lambda: OIL.sweep("fee"), None),
}
OTHERS = [
    lambda: TAXI.query("Taxi", exact=True),
    lambda: TAXI.joint(["Taxi", "Witness"], exact=True),
    lambda: TAXI.most_probable(SEEN),
    lambda: TAXI.explain({"Taxi": "blue"}, SEEN).frequencies,
    lambda: TAXI.fit(TAXI.sample(9, 0)).fit_report,
    lambda: TAXI.evaluate(TAXI.sample(9, 0), "Taxi"),
    lambda: TAXI.evaluate(TAXI.sample(9, 0), "Taxi").confusion,
    lambda: OIL.decide().policies["Drill"],
    lambda: OIL.utilities["Profit"],
    lambda: bn.load_scenario("taxi").run(),
    lambda: bn.load_scenario("taxi").run()[1],
    lambda: bn.example("umbrella").start().step(),
]


@pytest.mark.parametrize("make", [*(own for own, _ in RESULTS.values()), *OTHERS])
def test_every_result_is_strict_json_and_a_frame_of_any_library(make):
    result = make()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert len(result.to_frame()) == len(result.to_frame("pandas")) == len(result.to_frame("pyarrow")) > 0


@pytest.mark.parametrize("command", RESULTS)
def test_json_is_the_results_dictionary(command):
    (make, rows), found = RESULTS[command], printed(*command.split())
    expected = make().to_dict()
    assert found.keys() <= expected.keys() and rows in (None, len(make().to_frame()))
    # The commands that explain choose fractions where those are cheap.
    assert found == expected or command.split()[0] in ("explain", "decide", "sensitivity", "sweep")


def test_a_joint_and_an_assignment_print_as_their_dictionaries():
    found = printed("query", "taxi", "Taxi", "Witness", "--joint", "--most-probable", "--exact")
    joint = TAXI.joint(["Taxi", "Witness"], exact=True)
    assert found["joint"] == joint.to_dict()["joint"] and joint.to_frame().row(0) == ("blue", "blue", 0.68)
    assert found["most_probable"] == TAXI.most_probable(exact=True).to_dict()
