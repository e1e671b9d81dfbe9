"""The command `run`."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
from rich.cells import cell_len

from bayesnet.cli import UNMET
from bayesnet.cli.options import (
    adjusted,
    exact_option,
    json_option,
    limit_options,
    print_json,
    protect,
    set_option,
)
from bayesnet.display import counted, printable
from bayesnet.errors import BayesNetError
from bayesnet.scenario import Answer, Answers, Scenario, load_scenario, wrapped

_LONGEST_SLUG = 48


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--out", "-o", metavar="DIR", default="out", show_default=True, help="The folder for the drawings."
)
@click.option("--no-draw", is_flag=True, help="Only print the answers.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["svg", "png", "pdf", "dot", "html"], case_sensitive=False),
    default="svg",
    show_default=True,
    help="The kind of drawing.",
)
@set_option
@limit_options
@exact_option
@json_option
def run(
    files: tuple[str, ...], out: str, no_draw: bool, form: str, exact: bool, as_json: bool, **changes: Any
) -> None:
    """Answer each FILE's questions, check each expect, and draw each.

    A file without questions gets the prior of every variable, or the best policy if it has utilities.
    The exit status is 1 if an expect is unmet.

    \b
      bayesnet run taxi monty_hall
      bayesnet run my.yaml --out diagrams
    """
    if exact:
        sys.set_int_max_str_digits(0)
    # Every file is read before anything is printed or written.
    scenarios = [each.with_network(adjusted(each.network, **changes)) for each in map(load_scenario, files)]
    results = [scenario.run(exact or None) for scenario in scenarios]
    drawings = [
        {} if no_draw else _drawings(answers, stem, Path(out), form)
        for answers, stem in zip(results, _stems(files), strict=True)
    ]
    protect(path for each in drawings for path in each)
    reports = []
    for file, scenario, answers, own in zip(files, scenarios, results, drawings, strict=True):
        if not as_json:
            click.echo(_text(file, scenario, answers) + "\n")
        if own:
            _draw(own, Path(out))
        if as_json:
            about = {"file": file, "title": scenario.network.title}
            reports.append({**about, **answers.to_dict(), "diagrams": list(map(str, own))})
        elif own:
            click.echo("".join(f"Drew {printable(str(path))}\n" for path in own))
    checks = [check for answers in results for answer in answers for check in answer.checks]
    unmet = sum(not check.ok for check in checks)
    if as_json:
        print_json({"ok": not unmet, "files": reports})
    elif unmet:
        click.echo(f"{unmet:,} of {counted(len(checks), 'expectation')} unmet.")
    else:
        click.echo(f"{counted(len(checks), 'expectation')} met." if checks else "No `expect` to check.")
    if unmet:
        raise click.exceptions.Exit(UNMET)


def _text(file: str, scenario: Scenario, answers: Answers) -> str:
    title = printable(scenario.network.title or file)
    return "\n".join(
        [title, "=" * min(cell_len(title), 96), *wrapped(scenario.network.description), "", repr(answers)]
    )


def _slug(text: str) -> str:
    """Letters, digits and dashes only, so that no title can name a path."""
    words = re.findall(r"\w+", unicodedata.normalize("NFC", text).lower())
    return "-".join(words).encode()[:_LONGEST_SLUG].decode(errors="ignore").strip("-")


def _stems(files: Iterable[str]) -> Iterator[str]:
    """A distinct prefix for the names of each file's drawings, even if two files have the same name."""
    taken: set[str] = set()
    for file in files:
        # Dashes separate the stem, number and title, so a stem without any cannot clash with another.
        base = _slug(Path(Path(file).name.lower().removesuffix(".gz")).stem).replace("-", "_") or "scenario"
        stem, number = base, 1
        while stem in taken:
            number += 1
            stem = f"{base}_{number}"
        taken.add(stem)
        yield stem


def _drawings(answers: Answers, stem: str, folder: Path, form: str) -> dict[Path, Answer]:
    """Each answer under the path of its drawing."""
    drawings = {}
    for number, answer in enumerate(answers, 1):
        name = f"{stem}-{number:0{len(str(len(answers)))}}-{_slug(answer.title)}".removesuffix("-")
        # A counterfactual has no page: see `Answer.draw`.
        suffix = "svg" if form == "html" and answer.question.had else form
        drawings[folder / f"{name}.{suffix}"] = answer
    return drawings


def _draw(drawings: dict[Path, Answer], folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = f"--out cannot make the folder {printable(str(folder))} ({error.strerror})"
        raise BayesNetError(f"{problem}. Name another, or add --no-draw.") from error
    for path, answer in drawings.items():
        answer.draw().save(path)
