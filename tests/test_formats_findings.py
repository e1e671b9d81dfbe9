"""Findings that other tools save inside a network's file."""

import warnings
from fractions import Fraction as F

import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main
from tests.samples import BIF, DNE, XDSL, XMLBIF

WET = F(2, 10) * F(77, 100) + F(8, 10) * F(275, 1000)


def netica(fields):
    return "a.dne", DNE.replace("evidence = yes;", "").replace("levels = (0, 1, 5);", fields)


def bif(statement):
    return "a.bif", BIF.replace("high };", f"high }}; {statement}")


def xmlbif(text):
    return "a.xml", XMLBIF.replace("high</OUTCOME>", f"high</OUTCOME><PROPERTY>{text}</PROPERTY>")


def xdsl(cases):
    return "a.xdsl", XDSL.replace("</nodes>", f"</nodes><cases>{cases}</cases>")


def opened(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with warnings.catch_warnings(record=True, action="always") as caught:
        scenario = bn.load_scenario(tmp_path / name)
    # Before version 2.3, NumPy warns of a word among numbers.
    caught = [warning for warning in caught if warning.category is not DeprecationWarning]
    assert all(warning.category is bn.BayesNetWarning for warning in caught)
    return scenario, [str(warning.message) for warning in caught]


LOW = ("Hose = low", [0, 1, 0])
SAVED = [
    (bif('property "observed low";'), *LOW),
    (bif("property observed low;"), *LOW),
    (bif('property observed = "low";'), *LOW),
    (xmlbif("observed low"), *LOW),
    (xmlbif("observed = low"), *LOW),
    (xdsl('<case name="Tuesday"><evidence node="Hose" state="low"/></case>'), *LOW),
    (netica("evidence = low;"), *LOW),
    (netica("evidence = #1;"), *LOW),
    (netica("levels = (0, 7, 9); evidence = 7;"), *LOW),
    (netica("discrete = FALSE; levels = (0, 1, 5, INFINITY); value = 2.5;"), *LOW),
    (netica("discrete = FALSE; levels = (0, 1, 5, 9); evidence = #1; value = 2.5;"), *LOW),
    (netica("likelihood = (0, 1, 0);"), *LOW),
    (netica("likelihood = (0, 1, 1);"), "Hose = low or high", [0, F(3, 5), F(2, 5)]),
    (netica("likelihood = (0.2, 0.5, 0);"), "likelihood of Hose", [F(2, 5), F(3, 5), 0]),
]


@pytest.mark.parametrize(("file", "named", "posterior"), SAVED)
def test_saved_findings_are_a_question_and_are_not_applied(tmp_path, file, named, posterior):
    scenario, (warning,) = opened(tmp_path, *file)
    assert named in warning and file[0] in warning
    assert scenario.network.query("Lawn", exact=True)["wet"] == WET
    (answer,) = scenario.run()
    assert list(answer["Hose"].values()) == posterior
    for name in ("b.yaml", "b.json"):
        scenario.network.save(tmp_path / name)
        (answer,) = bn.load_scenario(tmp_path / name).run()
        assert list(answer["Hose"].values()) == posterior


def test_several_findings_make_one_question_and_one_warning(tmp_path):
    scenario, (warning,) = opened(
        tmp_path, "a.dne", DNE.replace("(wet, dry);", "(wet, dry); evidence = dry;")
    )
    assert "Rain = yes, Lawn = dry" in warning
    assert [question.given for question in scenario.questions] == [{"Rain": "yes", "Lawn": "dry"}]
    result = CliRunner().invoke(main, ["convert", str(tmp_path / "a.dne"), str(tmp_path / "a.yaml")])
    assert result.exit_code == 0 and "given: {Rain: yes, Lawn: dry}" in (tmp_path / "a.yaml").read_text()


def test_each_genie_case_is_a_question(tmp_path):
    cases = """<case name="Storm"><comment>In May</comment><evidence node="Rain" state="yes"/></case>
    <case name="Drought"><evidence node="Rain" state="no"/><evidence node="Gone" state="x"/></case>"""
    scenario, (warning,) = opened(tmp_path, *xdsl(cases))
    assert [(q.title, q.description, q.given) for q in scenario.questions] == [
        ("Storm", "In May", {"Rain": "yes"}),
        ("Drought", "", {"Rain": "no"}),
    ]
    assert "Gone = x" in warning.partition("Left out")[2]


@pytest.mark.parametrize(
    "file",
    [
        bif("property observed medium;"),
        netica("evidence = #3;"),
        netica("discrete = FALSE; levels = (0, 1, 5, 9); value = 12;"),
        *[
            netica(f"likelihood = ({row});")
            for row in ("1, 0", "0, 0, 0", "1, -1, 1", "1, , 0, 1", "a, b, c")
        ],
    ],
)
def test_a_finding_that_fits_no_state_is_named_and_left_out(tmp_path, file):
    scenario, (warning,) = opened(tmp_path, *file)
    assert "Hose" in warning.partition("Left out")[2] and not scenario.questions


@pytest.mark.parametrize(
    "file",
    [
        bif("property observable = true;"),
        xdsl(""),
        netica("likelihood = (1, 1, 1);"),
        netica("value = @undef;"),
    ],
)
def test_a_file_without_findings_has_no_question_and_no_warning(tmp_path, file):
    scenario, caught = opened(tmp_path, *file)
    assert not scenario.questions and not caught
