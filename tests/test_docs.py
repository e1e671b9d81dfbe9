"""The examples in the README and the manual do what they show.

Each page runs from top to bottom in a folder of its own. A `pycon` block is a doctest. A `console` block
holds commands and their output, where `...` matches anything. A block with `title="NAME"` is written
to that file. Other blocks, such as `sh`, are not run.
"""

import doctest
import re
import shlex
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from bayesnet.cli import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(?P<info>.*)\n(?P<body>(?:.*\n)*?)\1```$", re.MULTILINE)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def output_of(line):
    """What a command prints. It may fail only with a message that the page then has to show."""
    program, *arguments = shlex.split(line.replace("\\\n", " "), comments=True)
    if program == "cat":
        return "".join(Path(name).read_text(encoding="utf-8") for name in arguments)
    assert program == "bayesnet", f"only bayesnet and cat can be run: {line}"
    redirected = arguments[-2:-1] == [">"]
    result = CliRunner().invoke(main, arguments[:-2] if redirected else arguments, catch_exceptions=False)
    if redirected:
        Path(arguments[-1]).write_text(result.stdout, encoding="utf-8")
    return result.stderr if redirected else result.output


def run_console(body, where):
    for line, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
        output = output_of(line)
        report = f"{where}: $ {line}\nshown:\n{shown}\nprinted:\n{output}"
        assert doctest.OutputChecker().check_output(shown, output, LOOSELY), report
        assert "Error:" in shown or "Error:" not in output, report


def run_python(body, names, page, line):
    test = doctest.DocTestParser().get_doctest(body, names, page.name, str(page), line)
    report = []
    results = doctest.DocTestRunner(verbose=False, optionflags=LOOSELY).run(
        test, out=report.append, clear_globs=False
    )
    assert not results.failed, "".join(report)
    names.update(test.globs)


@each_page
def test_the_examples_run_as_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    names = {}
    for block in BLOCK.finditer(text):
        body, line = textwrap.dedent(block["body"]), text.count("\n", 0, block.start()) + 1
        if title := re.search(r'title="([^"]+)"', block["info"]):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, encoding="utf-8")
        elif block["info"] == "pycon":
            run_python(body, names, page, line)
        elif block["info"] == "console":
            run_console(body, f"{page.name}, line {line}")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)[)"]', prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_table_of_commands_has_every_one():
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)", text, re.MULTILINE) == list(COMMANDS)
