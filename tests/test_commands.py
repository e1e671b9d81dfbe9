"""The commands run, query, plan, check, list and new, and what all commands share."""

import json
import math
import os
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import COMMANDS, main
from bayesnet.formats.bundled import bundled_names, bundled_path

TAXI = bundled_path("taxi").read_text(encoding="utf-8")
ODD = {"a=b": {"prior": {"(0, 5]": 0.1, "x=1": 0.2, "12:30": 0.3, "z": 0.4}}, "Coin": {"probability": 0.5}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("odd.json").write_text(json.dumps({"variables": ODD}))


def command(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(*arguments, status=0):
    return json.loads(command(*arguments, "--json", status=status).stdout, parse_constant=pytest.fail)


def process(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(Path(bn.__file__).parents[1]), **environment},
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_has_help(name):
    assert f"\n  {name} " in command("--help").stdout
    assert "Usage:" in command(name, "--help").stdout


def test_query_prints_the_promised_json():
    assert answer("query", "taxi", "Taxi", "--given", "Witness=blue") == {
        "marginals": {"Taxi": {"blue": pytest.approx(68 / 71), "green": pytest.approx(3 / 71)}},
        "log_probability": pytest.approx(math.log(0.71)),
    }
    exact = answer("query", "taxi", "--given", "witness = Blue", "--exact")
    assert exact["marginals"]["Taxi"]["blue"] == 68 / 71
    assert exact["fractions"] == {
        "Taxi": {"blue": "68/71", "green": "3/71"},
        "Witness": {"blue": "1", "green": "0"},
    }


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--given", "a=b=(0, 5]"], [1, 0, 0, 0]),
        (["--given", "a=b=x=1"], [0, 1, 0, 0]),
        (["--given", "a=b=z,(0, 5]"], [0.2, 0, 0, 0.8]),
        (["--do", "a=b=12:30"], [0, 0, 1, 0]),
        (["--likelihood", "a=b=(0, 5]:40%,x=1:0,12:30:0,z=1/10"], [0.5, 0, 0, 0.5]),
        (["--do", "a=b=(0, 5]:25%,12:30:1/2,x=1:rest"], [0.25, 0.25, 0.5, 0]),
        (["--likelihood", "a=b=4,0,0,1"], [0.5, 0, 0, 0.5]),
    ],
)
def test_names_may_contain_the_signs_that_flags_use(flags, expected):
    assert list(answer("query", "odd.json", *flags)["marginals"]["a=b"].values()) == pytest.approx(expected)


def test_query_sets_parameters_and_gives_joints_and_best_states():
    flags = ["--set", "accuracy=70%", "--joint", "--most-probable", "--exact"]
    data = answer("query", "taxi", "Witness", "Taxi", *flags)
    assert data["joint"][1] == {
        "states": {"Witness": "blue", "Taxi": "green"},
        "probability": 0.045,
        "fraction": "9/200",
    }
    assert data["most_probable"]["states"] == {"Witness": "blue", "Taxi": "blue"}
    assert "Most probable: 59.5% 119/200" in command("query", "taxi", "Witness", "Taxi", *flags).stdout


def test_plan_prints_the_cost():
    assert answer("plan", "monty_hall", "Win")["work"] == bn.example("monty_hall").plan("Win").work


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("query taxy", "Did you mean 'taxi'"),
        ("query missing.yaml", "missing.yaml"),
        ("query taxi Taxy", "Did you mean 'Taxi'"),
        ("query taxi --given Witness", "no = sign"),
        ("query taxi --given Witness=blu", "Did you mean 'blue'"),
        ("query taxi --given Witness=blue --given witness=green", "twice"),
        ("query taxi --given Witness=blue,Taxi=blue", "Repeat the flag"),
        ("query taxi --do Witness=blue,green", "several states"),
        ("query taxi --do Witness=blue:0.8,green:0.8", "sums to 1.6"),
        ("query taxi --do Witness=0.8,0.2", "STATE:PROBABILITY"),
        ("query taxi --do Witness=blu:0.8,green:0.2", "Did you mean 'blue'"),
        ("query taxi --do Witness=blue,Taxi=blue", "Repeat the flag"),
        ("query taxi --given Witness=", "not a state"),
        ("query taxi --likelihood Witness=blue:0,8,green:0,2", "point in decimals"),
        ("query taxi --likelihood Witness=blue:1", "one weight for each"),
        ("query taxi --set acuracy=1", "Did you mean 'accuracy'"),
        ("query taxi --set accuracy=70", "write 70%"),
        ("query taxi --memory-limit lots", "'lots'"),
        ("query monty_hall --given Pick=A --given Host=A", "impossible"),
        ("run taxi --out odd.json", "cannot make the folder"),
        ("new my.bif", ".yaml"),
        ("new nowhere/my.yaml", "nowhere"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, message):
    (line,) = command(*arguments.split(), status=2).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("query taxi Taxi Witness=blue", "-g Witness=blue"),
        ("query monty_hall Win -g Pick=A Car=A,C", "-g Car=A,C"),
        ("query monty_hall Win --do Pick=A Strategy=stay", "--do Strategy=stay"),
        ("query taxi Taxi accuracy=70%", "--set accuracy=70%"),
        ("draw taxi Taxi Witness=blue", "-g Witness=blue"),
        ("plan taxi Witness=blue", "-g Witness=blue"),
        ("next taxi Taxi Witness=blue", "-g Witness=blue"),
        ("sweep taxi accuracy Taxi --range 0 1 Witness=blue", "-g Witness=blue"),
        ("independent monty_hall Car Pick Host=B", "-g Host=B"),
        ("independent monty_hall Car Pick -g Host Win", "Repeat -g"),
        ("next taxi Taxi Witness", "extra argument (Witness)"),
        ("explain monty_hall Car=A -g Pick=A Host=B", "-g Host=B"),
        ("explain monty_hall Car=A -gPick=A --exact Host=B", "-g Host=B"),
        ("explain monty_hall Car=A --versus Car=C Win=yes", "--versus Win=yes"),
        ("sensitivity monty_hall Car=A --given=Pick=A Host=B", "--given Host=B"),
    ],
)
def test_a_forgotten_flag_is_named(arguments, remedy):
    result = command(*arguments.split(), status=2)
    assert remedy in result.stderr
    assert (result.stdout, os.listdir()) == ("", ["odd.json"])


@pytest.mark.parametrize(
    "arguments",
    [
        "monty_hall Car=A Host=B -g Pick=A",
        "monty_hall -g Pick=A Car=A Host=B",
        "-g Pick=A monty_hall Car=A --show odds Host=B",
    ],
)
def test_a_hypothesis_may_name_several_variables(arguments):
    data = answer("explain", *arguments.split())
    assert (data["hypothesis"], data["posterior"]) == ("Car = A and Host = B", pytest.approx(1 / 6))


def test_a_variable_with_a_sign_in_its_name_is_no_forgotten_flag():
    assert list(answer("query", "odd.json", "-g", "Coin=yes", "a=b")["marginals"]) == ["a=b"]
    assert answer("independent", "odd.json", "Coin", "a=b,Coin", "-g", "Coin") == {"independent": True}


def wide_joint(count):
    coins = {f'C"{i}': {"probability": (i + 1) / 23} for i in range(count)}
    Path("wide.json").write_text(json.dumps({"variables": coins}))
    return ["query", "wide.json", *coins, "--joint"]


def test_a_joint_of_many_blocks_is_printed_whole_and_in_order():
    arguments = wide_joint(13)
    joint = bn.load("wide.json").joint(arguments[2:-1])
    rows = answer(*arguments)["joint"]
    assert [(tuple(row["states"].values()), row["probability"]) for row in rows] == list(joint.items())
    heading, *lines = command(*arguments).stdout.splitlines()
    assert heading.split() == list(rows[0]["states"]) == arguments[2:-1]
    assert [tuple(line.split()[:13]) for line in lines] == list(joint)
    assert all(f" {p:.6g}" in line for line, p in zip(lines, joint.values(), strict=True))


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_printing_a_joint_stays_within_the_memory_limit(flags):
    command(*wide_joint(2), *flags)  # the imports are not counted
    arguments = [*wide_joint(16), *flags, "--memory-limit", "6MB"]
    with open("joint.txt", "w", encoding="utf-8") as file, redirect_stdout(file):
        tracemalloc.start()
        try:
            main(arguments, standalone_mode=False)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < 6e6 < os.path.getsize("joint.txt")


def test_run_shows_percentages_fractions_and_reasons_and_draws_each():
    text = command("run", "taxi").stdout
    assert all(part in text for part in ["95.8%", "68/71", "17:3 × 1/4 = 17:12", "4 expectations met"])
    assert len(os.listdir("out")) == 4
    command("run", "monty_hall", "--no-draw")
    assert len(os.listdir("out")) == 4


def test_an_unmet_expect_is_status_1_and_a_bad_file_2():
    Path("wrong.yaml").write_text(TAXI.replace("17/29", "80%"))
    Path("bad.yaml").write_text(TAXI.replace("15%}", "5%}"))
    assert "UNMET: Taxi = blue is 17/29" in command("run", "wrong.yaml", "taxi", status=1).stdout
    questions = answer("run", "wrong.yaml", status=1)["files"][0]["questions"]
    assert [question["ok"] for question in questions] == [True, True, False, True]
    assert "wrong.yaml, line 36: UNMET" in command("check", "wrong.yaml", status=1).stdout
    result = command("check", "bad.yaml", "wrong.yaml", "taxi", status=2)
    assert "bad.yaml, line 14" in result.stderr
    assert "taxi: ok" in result.stdout
    assert answer("check", "bad.yaml", status=2)["files"][0]["line"] == 14


def test_run_draws_each_question_under_a_safe_name_of_its_own():
    Path("other").mkdir()
    hostile = TAXI.replace("The witness says blue", "../../up").replace("The witness says green", "../../up")
    Path("other/Taxi.yaml").write_text(hostile)
    command("run", "taxi", "other/Taxi.yaml", "--out", "out/deep")
    assert sorted(os.listdir()) == ["odd.json", "other", "out"]
    assert len(os.listdir("out/deep")) == 8
    assert "95.8%" in Path("out/deep/taxi_2-2-up.svg").read_text(encoding="utf-8")
    assert "77%" in Path("out/deep/taxi-4-a-sharper-witness-says-green.svg").read_text(encoding="utf-8")


def test_run_gives_the_priors_of_a_file_without_questions():
    bn.example("taxi").save("taxi.bif")
    (question,) = answer("run", "taxi.bif")["files"][0]["questions"]
    assert question["marginals"]["Witness"]["blue"] == pytest.approx(0.71)


def test_a_folder_does_not_hide_the_bundled_scenario_of_its_name():
    Path("taxi").mkdir()
    assert "taxi: ok" in command("check", "taxi").stdout


def test_list_names_every_bundled_scenario():
    assert [line.split()[0] for line in command("list").stdout.splitlines()] == bundled_names()


def test_new_writes_a_file_that_runs_and_never_overwrites():
    command("new", "my.yaml")
    assert "1 expectation met" in command("run", "my.yaml").stdout
    assert "1 expectation met" in command("run", "my.yaml", "--set", "rain=50%").stdout
    Path("my.yaml").write_text("mine")
    assert "already exists" in command("new", "my.yaml", status=2).stderr
    assert Path("my.yaml").read_text() == "mine"
    command("new", "copy", "--from", "taxi")
    assert Path("copy.yaml").read_text(encoding="utf-8") == TAXI


def test_a_terminal_without_unicode_gets_plain_bars():
    output, errors = process("-m", "bayesnet", "run", "taxi", PYTHONIOENCODING="cp1252").communicate()
    assert (b"68/71  ###################" in output, errors) == (True, b"")


def test_a_closed_pipe_is_quiet():
    Path("many.yaml").write_text("variables: {X: {repeat: 3000, probability: 0.5}}")
    with process("-m", "bayesnet", "query", "many.yaml") as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


def test_a_query_imports_no_slow_library():
    output, imports = process("-X", "importtime", "-m", "bayesnet", "query", "taxi", "Taxi").communicate()
    modules = {line.rpartition("|")[2].strip() for line in imports.decode().splitlines()}
    assert b"85%" in output
    assert not modules & {"numba", "networkx", "matplotlib", "pgmpy", "polars", "pandas", "graphviz"}
