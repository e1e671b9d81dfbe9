import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main
from bayesnet.formats.bundled import bundled_names

DIAGRAMS = Path(__file__).resolve().parents[1] / "diagrams"


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw(*arguments):
    return CliRunner().invoke(main, ["draw", *arguments])


def test_the_flags_give_the_diagram_that_python_gives():
    flags = "Win --given Pick=A --do Strategy=switch --focus Final --tables --direction right --title Doors"
    result = draw("monty_hall", *flags.split(), "-o", "doors.svg", "-o", "doors.html")
    assert (result.exit_code, result.output) == (0, "Wrote doors.svg\nWrote doors.html\n")
    expected = bn.example("monty_hall").draw(
        "Win",
        given={"Pick": "A"},
        do={"Strategy": "switch"},
        focus="Final",
        tables=True,
        direction="right",
        title="Doors",
    )
    assert Path("doors.svg").read_text(encoding="utf-8") == expected.svg
    assert Path("doors.html").read_text(encoding="utf-8") == expected.page().html


def test_the_default_output_never_replaces_a_file():
    assert draw("taxi", "--given", "Witness=blue", "--set", "accuracy=50%").exit_code == 0
    first = Path("taxi.svg").read_text(encoding="utf-8")
    assert "P(evidence) = 1/2" in first
    again = draw("taxi")
    assert again.exit_code == 2
    assert "-o" in again.stderr
    assert Path("taxi.svg").read_text(encoding="utf-8") == first


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o doors.jpg", ".png"),
        ("--focus Hots", "Did you mean 'Host'"),
        ("--direction sideways", "down, right"),
        ("--given Pick=A --given Host=A", "Host = A"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(flags, message):
    result = draw("monty_hall", "-o", "doors.svg", *flags.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert list(Path().iterdir()) == []


def test_the_gallery_is_what_its_command_makes(tmp_path):
    pytest.importorskip("matplotlib")
    runpy.run_path(str(DIAGRAMS / "make.py"))["main"](tmp_path)
    # The pictures' coordinates depend on the machine's fonts, so only their names are compared.
    assert {path.name for path in tmp_path.glob("*.svg")} == {path.name for path in DIAGRAMS.glob("*.svg")}
    gallery = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert gallery == (DIAGRAMS / "README.md").read_text(encoding="utf-8")
    assert all(f"]({name}.svg)" in gallery for name in bundled_names())
    assert "95.8%" in (tmp_path / "taxi.svg").read_text(encoding="utf-8")
