"""The commands score, sample and fit."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bayesnet.cases.em import Advance
from bayesnet.cases.scoring import Scorer, Tally
from bayesnet.cli.options import Command, evidence_options, network_options
from bayesnet.display import listed, printable
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.model.evidence import read_evidence
from bayesnet.network import Network
from bayesnet.outputs import whole

if TYPE_CHECKING:
    from bayesnet.cases.frames import PolarsCases
    from bayesnet.cases.header import Piece


def _output_option(text: str) -> Callable[[Command], Command]:
    return click.option("--output", "-o", required=True, type=Path, metavar="OUT", help=text)


def _reading_options(command: Command) -> Command:
    command = click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several.")(
        command
    )
    return click.option(
        "--blank", "blanks", multiple=True, metavar="WORD", help="A word that means unobserved: NA."
    )(command)


@click.command()
@network_options
@click.argument("cases", type=Path)
@click.option("--target", "-t", "targets", multiple=True, metavar="NAME", help="A variable to predict.")
@_output_option("A .csv, .tsv or .parquet file; or a folder, if CASES is one.")
@_reading_options
@click.option("--scheduler", metavar="ADDRESS", help="Score Parquet files on this Dask cluster.")
def score(
    net: Network,
    cases: Path,
    targets: tuple[str, ...],
    output: Path,
    blanks: tuple[str, ...],
    sheet: str | None,
    scheduler: str | None,
) -> None:
    """Add each target's posterior, and log_probability, to every row of CASES.

    CASES is a CSV, TSV, Parquet or xlsx file, or a folder of Parquet files. Columns named after
    variables are evidence, except those of the targets. A blank cell is unobserved.
    """
    require("polars", "data")
    from bayesnet.cases import folders, reading, writing

    positions, tally = net._model.positions(targets), Tally()
    skipped: list[str] = []
    with _progress("Scoring") as advance:
        if scheduler is not None or (cases.is_dir() and not folders.is_one_file(output)):
            parts = reading.parquet_parts(cases)
            names = reading.column_names(parts[0], net._model)
            scorer = Scorer(net._engine, names, positions)
            tally = folders.score_folder(scorer, parts, names, blanks, output, scheduler, advance)
        else:
            source = _Source(reading.read_cases(cases, net._model, blanks, sheet), advance)
            scorer = Scorer(net._engine, source.names, positions)
            writing.write_cases(scorer.stream(source, tally), output)
            skipped = source.skipped
    scorer.warn_of_renaming()
    tally.warn()
    click.echo(f"Wrote {_rows(tally.rows)} to {printable(str(output))}")
    _note_skipped(skipped)
    if tally.unobserved:
        click.echo(f"Nothing was observed in {_rows(tally.unobserved)}")
    if unused := scorer.columns.unused:
        click.echo(f"Columns not used as evidence, since they name no variable: {listed(unused, 50)}")


@click.command()
@network_options
@click.option("-n", "--rows", "n", type=click.IntRange(0), default=1000, show_default=True, help="How many.")
@_output_option("A .csv, .tsv or .parquet file.")
@click.option("--seed", type=click.IntRange(0), help="The same seed gives the same cases.")
@evidence_options
def sample(net: Network, evidence: dict[str, Any], n: int, output: Path, seed: int | None) -> None:
    """Draw random cases from the network, exactly, also under evidence."""
    require("polars", "data")
    from bayesnet.cases.frames import frame_maker
    from bayesnet.cases.sampling import blocks
    from bayesnet.cases.writing import write_cases

    def frames(advance: Advance) -> Iterator[Any]:
        make, done = frame_maker("polars", net._model.variables), 0
        for codes in blocks(net._engine, n, read_evidence(net._model, **evidence), seed):
            yield make(codes)
            done += codes.shape[1]
            advance(done / max(n, 1))

    with _progress("Sampling") as advance:
        write_cases(frames(advance), output)
    click.echo(f"Wrote {_rows(n)} to {printable(str(output))}")


@click.command()
@network_options
@click.argument("cases", type=Path)
@_output_option("The learnt network, in the format that the extension names.")
@click.option("--pseudocount", type=float, help="Added to every count.  [default: 1; 0 with --prior-weight]")
@click.option("--prior-weight", type=float, default=0, help="How many cases the present tables are worth.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For EM's start.")
@click.option("--max-iterations", type=click.IntRange(1), default=500, show_default=True, help="Of EM.")
@click.option("--tolerance", type=float, default=1e-7, show_default=True, help="When EM has converged.")
@_reading_options
def fit(
    net: Network, cases: Path, output: Path, blanks: tuple[str, ...], sheet: str | None, **arguments: Any
) -> None:
    """Learn the network's tables from CASES. The arrows, rules and gates stay.

    CASES is a CSV, TSV, Parquet or xlsx file, or a folder of Parquet files. Blank cells, and variables
    without a column, are handled by EM.
    """
    require("polars", "data")
    from bayesnet.cases.fitting import fit_parts, read_settings
    from bayesnet.cases.reading import read_cases

    settings = read_settings(**arguments)
    _rehearse_saving(net, output)
    with _progress("Learning") as advance:
        source = _Source(read_cases(cases, net._model, blanks, sheet), advance)
        engine, report = fit_parts(net._engine, source, settings, advance)
    Network(engine).save(output)
    click.echo(report)
    _note_skipped(source.skipped)
    click.echo(f"Wrote {printable(str(output))}")


class _Source:
    """The pieces of a file, which move a progress bar as they are taken."""

    def __init__(self, pieces: Iterator[Piece], advance: Advance) -> None:
        first = next(pieces)
        self.names = first.cases.names
        self._empty_rows = 0
        self._remarks: list[str] = []
        self._pieces: Iterable[Piece] = chain([first], pieces)
        self._advance = advance

    def __iter__(self) -> Iterator[PolarsCases]:
        for piece in self._pieces:
            yield piece.cases
            self._empty_rows += piece.empty_rows
            self._remarks += piece.remarks
            self._advance(piece.done)

    @property
    def skipped(self) -> list[str]:
        """The rows so far that were no cases."""
        return [_rows(self._empty_rows, "empty ")] * bool(self._empty_rows) + self._remarks


class _Rehearsed(Exception):
    """Leaves `whole` without replacing its file."""


def _rehearse_saving(net: Network, output: Path) -> None:
    """Fail now, and not after learning, if the folder, the extension or a name will not do."""
    with suppress(_Rehearsed), whole(output) as trial, warnings.catch_warnings(action="ignore"):
        try:
            net.save(trial)
        except BayesNetError as error:
            raise BayesNetError(str(error).replace(printable(str(trial)), printable(str(output)))) from None
        raise _Rehearsed


@contextmanager
def _progress(label: str) -> Iterator[Advance]:
    """A function that takes the share done, and shows it if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(label, total=1)
        yield lambda share: progress.update(task, completed=share)


def _rows(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}row{'s' * (count != 1)}"


def _note_skipped(skipped: list[str]) -> None:
    for rows in skipped:
        click.echo(f"Skipped {rows}")
