"""The commands learn and evaluate."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import click

from bayesnet import network
from bayesnet.cli.cases import output_option, reading_options, rehearse_saving, weights_option
from bayesnet.cli.options import NetworkCommand, deliver, json_option, print_json, protect
from bayesnet.display import printable, quoted
from bayesnet.errors import BayesNetError
from bayesnet.network import Network
from bayesnet.outputs import protect_inputs
from bayesnet.progress import progress_bar

_ARROW = "PARENT,CHILD"


@click.command()
@click.argument("cases", type=Path)
@output_option("The learnt network, in the format that the extension names.")
@click.option(
    "--arrows", multiple=True, metavar=f"naive|tree|{_ARROW}", help="In place of a search; a pair may repeat."
)
@click.option("--target", "-t", metavar="COLUMN", help="The class, for naive and tree.")
@click.option("--search", type=click.Choice(["thorough", "greedy"]), help="Default: thorough.")
@click.option("--require", multiple=True, metavar=_ARROW, help="An arrow that must be there.")
@click.option("--forbid", multiple=True, metavar=_ARROW, help="An arrow that must not.")
@click.option("--max-parents", type=click.IntRange(0), help="The most for any variable.")
@click.option(
    "--bins", multiple=True, metavar="N|COLUMN=N|COLUMN=EDGES", help="For numbers: 4, or Age=0,18,65,120."
)
@weights_option
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the search.")
@reading_options
@json_option
def learn(cases: Path, output: Path, as_json: bool, **options: Any) -> None:
    """Learn a whole network from CASES: a variable for each column, the arrows and the tables.

    CASES is read as `score` reads it. Learnt arrows show dependence, not cause.

    \b
      bayesnet learn patients.csv --ignore id -o learnt.yaml
      bayesnet learn patients.csv --arrows naive --target Disease -o naive.yaml
    """
    protect_inputs([output], [cases])
    rehearse_saving(network.example("taxi"), output)
    arrows = options["arrows"]
    is_kind = len(arrows) == 1 and arrows[0].isalpha()
    options["arrows"] = arrows[0] if is_kind else _pairs(arrows, "--arrows") or None
    options |= {name: _pairs(options[name], f"--{name}") for name in ("require", "forbid")}
    options |= {"bins": _bins(options["bins"]), "blank": options["blank"] or None}
    with progress_bar("Learning") as progress:
        learnt = network.learn(cases, **options, progress=progress)
    learnt.save(output)
    assert learnt.fit_report is not None
    if as_json:
        print_json(learnt.fit_report.to_dict())
    else:
        click.echo(f"{learnt.fit_report}\nWrote {printable(str(output))}")


def _pairs(texts: tuple[str, ...], flag: str) -> list[list[str]]:
    pairs = [re.split("->|→" if re.search("->|→", text) else ",", text) for text in texts]
    for text, pair in zip(texts, pairs, strict=True):
        if len(pair) != 2:
            raise BayesNetError(
                f"{flag} {quoted(text)} is no arrow. Write it like Smoker,Cancer or 'Smoker->Cancer'."
            )
    return [[name.strip() for name in pair] for pair in pairs]


def _bins(texts: tuple[str, ...]) -> Any:
    if len(texts) == 1 and texts[0].isdecimal():
        return int(texts[0])
    found: dict[str, Any] = {}
    for text in texts:
        name, sign, value = text.rpartition("=")
        if not sign:
            raise BayesNetError(
                f"--bins {quoted(text)} names no column. Give one count alone, or write Age=4 for each."
            )
        found[name] = int(value) if value.isdecimal() else value.split(",")
    return found or None


@click.command(cls=NetworkCommand)
@click.argument("cases", type=Path)
@click.option("--target", "-t", required=True, metavar="NAME", help="The variable to predict.")
@click.option(
    "--folds", type=click.IntRange(2), metavar="N", help="Cross-validate: learn anew for each fold."
)
@weights_option
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the folds.")
@click.option("--chart", metavar="PATH", help="Also draw the calibration chart.")
@reading_options
@json_option
def evaluate(
    net: Network, cases: Path, target: str, chart: str | None, as_json: bool, **options: Any
) -> None:
    """Predict the target in each row of CASES from the other columns, and compare that with the truth.

    With --folds, all that FILE learnt from data, bins and arrows too, is learnt anew for each fold.
    """
    if chart:
        from bayesnet.render.charts import Chart

        protect([chart], cases)
        Chart.format_of(chart)
    with progress_bar("Evaluating") as progress:
        found = net.evaluate(cases, target, **options, progress=progress)
    deliver(found.to_dict() if as_json else repr(found), [(chart, found.chart())] if chart else [])
