"""The commands score, track, sample and fit."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from bayesnet.cli.arguments import EvidenceCommand
from bayesnet.cli.options import Command, NetworkCommand, evidence_options, protect
from bayesnet.display import counted, printable
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.network import Network
from bayesnet.outputs import whole
from bayesnet.progress import progress_bar

_OF_A_FIRST_FIT = ("only", "pseudocount", "prior_weight", "seed", "max_iterations", "tolerance")
_ROW = click.IntRange(1)
_READING_OPTIONS = (
    click.option("--blank", multiple=True, metavar="WORD", help="A word that means unobserved: NA."),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="A column that is no evidence."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option("--header-row", type=_ROW, metavar="N", help="The row that names the columns, from 1."),
    click.option("--first-row", type=_ROW, metavar="N", help="The first row that is a case."),
    click.option("--last-row", type=_ROW, metavar="N", help="The last row that is a case."),
    click.option("--empty-rows", type=click.Choice(["keep", "skip"]), help="Rows whose cells are all blank."),
    click.option("--quotes/--no-quotes", default=None, help="Whether quotes enclose cells, or are text."),
    click.option("--encoding", metavar="NAME", help="Of a text file that is not Unicode: windows-1252."),
)


_by_option = click.option(
    "--by", multiple=True, metavar="COLUMN", help="A column that tells sequences apart."
)


weights_option = click.option("--weights", metavar="COLUMN", help="How many cases each row stands for.")


def output_option(text: str) -> Callable[[Command], Command]:
    return click.option("--output", "-o", required=True, type=Path, metavar="OUT", help=text)


def reading_options(command: Command) -> Command:
    for option in reversed(_READING_OPTIONS):
        command = option(command)
    return command


@click.command(cls=NetworkCommand)
@click.argument("cases", type=Path)
@click.option("--target", "-t", "targets", multiple=True, metavar="NAME", help="A variable to predict.")
@output_option("A .csv, .tsv or .parquet file; or a folder, if CASES is one.")
@reading_options
@click.option("--scheduler", metavar="ADDRESS", help="Score Parquet files on this Dask cluster.")
def score(net: Network, cases: Path, targets: tuple[str, ...], output: Path, **options: Any) -> None:
    """Add each target's posterior, and log_probability, to every row of CASES.

    CASES is a CSV, TSV, Parquet or xlsx file, or a folder of Parquet files. Columns named after
    variables are evidence, except those of the targets. A blank cell is unobserved.
    """
    protect([output])
    with progress_bar("Scoring") as progress:
        report = net.score_file(cases, output, targets, **options, progress=progress)
    click.echo(report)


@click.command(cls=NetworkCommand)
@click.argument("cases", type=Path)
@click.option("--target", "-t", "targets", multiple=True, metavar="NAME", help="A variable to follow.")
@output_option("A .csv, .tsv or .parquet file, or a folder.")
@_by_option
@click.option("--smooth", is_flag=True, help="Use the later steps too.")
@click.option("--forecast", type=click.IntRange(1), metavar="N", help="Write the N steps after the last.")
@click.option("--path", is_flag=True, help="Write the states of the most probable history.")
@click.option("--chart", type=Path, metavar="FILE", help="Also chart the first target against time.")
@reading_options
def track(
    net: Network, cases: Path, targets: tuple[str, ...], output: Path, chart: Path | None, **options: Any
) -> None:
    """Follow a temporal network through CASES, which has a row for each step, in order.

    Each row gains the targets' posteriors given the rows so far, and its log_probability. CASES is read as
    `score` reads it. A blank row is a step.
    """
    protect([output, *filter(None, [chart])], cases)
    if chart:
        from bayesnet.render.charts import Chart

        Chart.format_of(chart)
        require("matplotlib", "plots")
        if options["path"] or not targets:
            raise BayesNetError("--chart shows the posteriors of a --target. Name one, and leave out --path.")
    with progress_bar("Tracking") as progress:
        report = net.track_file(cases, output, targets, **options, progress=progress)
    click.echo(report)
    if chart:
        net.chart(output, targets[0], options["by"]).save(chart)
        click.echo(f"Wrote {printable(str(chart))}")


@click.command(cls=EvidenceCommand)
@click.option("-n", "--rows", "n", type=click.IntRange(0), default=1000, show_default=True, help="How many.")
@output_option("A .csv, .tsv or .parquet file.")
@click.option("--seed", type=click.IntRange(0), help="The same seed gives the same cases.")
@evidence_options
def sample(net: Network, evidence: dict[str, Any], n: int, output: Path, seed: int | None) -> None:
    """Draw random cases from the network, exactly, also under evidence."""
    protect([output])
    with progress_bar("Sampling") as progress:
        net.sample_file(output, n, seed, **evidence, progress=progress)
    click.echo(f"Wrote {counted(n, 'row')} to {printable(str(output))}")


@click.command(cls=NetworkCommand)
@click.argument("cases", type=Path)
@output_option("The learnt network, in the format that the extension names.")
@weights_option
@click.option("--only", multiple=True, metavar="NAME", help="Learn just this table; may repeat.")
@click.option("--update", is_flag=True, help="Add the cases to those that FILE was fitted on.")
@_by_option
@click.option("--pseudocount", type=float, help="Added to every count. Default: follows the tables.")
@click.option("--prior-weight", type=float, default=0, help="How many cases the present tables are worth.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For EM's start.")
@click.option("--max-iterations", type=click.IntRange(1), default=500, show_default=True, help="Of EM.")
@click.option("--tolerance", type=float, default=1e-7, show_default=True, help="When EM has converged.")
@reading_options
def fit(net: Network, cases: Path, output: Path, update: bool, only: tuple[str, ...], **options: Any) -> None:
    """Learn the network's tables and gates from CASES. The arrows and rules stay.

    CASES is a CSV, TSV, Parquet or xlsx file, or a folder of Parquet files. Blank cells, and variables
    without a column, are handled by EM.
    """
    require("polars", "data")
    protect([output], cases)
    rehearse_saving(net, output)
    with progress_bar("Learning") as progress:
        if update:
            learnt = net.update(cases, **_for_update(options), progress=progress)
        else:
            learnt = net.fit(cases, only=only or None, **options, progress=progress)
    learnt.save(output)
    click.echo(f"{learnt.fit_report}\nWrote {printable(str(output))}")


def _for_update(options: dict[str, Any]) -> dict[str, Any]:
    context = click.get_current_context()
    for name in _OF_A_FIRST_FIT:
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError(
                f"--update takes no --{name.replace('_', '-')}. It goes on from the counts in FILE."
            )
    return {name: value for name, value in options.items() if name not in _OF_A_FIRST_FIT}


class _Rehearsed(Exception):
    """Raised inside `whole` so that the trial file is thrown away and the output is left as it is."""


def rehearse_saving(net: Network, output: Path) -> None:
    """Save a trial copy, so that a bad folder, extension or name is refused before the slow learning."""
    with suppress(_Rehearsed), whole(output) as trial, warnings.catch_warnings(action="ignore"):
        try:
            net.save(trial)
        except BayesNetError as error:
            raise BayesNetError(str(error).replace(printable(str(trial)), printable(str(output)))) from None
        raise _Rehearsed
