"""Scoring a folder of Parquet files, here or on a Dask cluster, one file per task.

Tasks write into a scratch folder beside the output, under a fresh name at each attempt, so that a
worker lost halfway through a file leaves nothing in the result.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from bayesnet.cases.em import Advance
from bayesnet.cases.reading import PARQUET, ParquetPart, read_parquet
from bayesnet.cases.scoring import Scorer, Tally
from bayesnet.cases.writing import SEPARATORS, write_cases, write_parquet
from bayesnet.display import printable, quoted
from bayesnet.errors import BayesNetError
from bayesnet.extras import require

CONNECT_SECONDS = 10


class Job(NamedTuple):
    """What every task of a run shares."""

    scorer: Scorer
    names: list[str]
    blanks: Collection[str]
    scratch: Path

    def score(self, part: ParquetPart) -> tuple[Path, Tally]:
        if not self.scratch.is_dir() or not part.path.is_file():
            raise BayesNetError(
                f"A worker cannot see {part.shown} or the output's folder. Put both on storage that every "
                "worker has at the same path."
            )
        tally, written = Tally(), self.scratch / f"{uuid.uuid4().hex}.parquet"
        pieces = read_parquet(part, self.names, self.blanks)
        with written.open("wb") as out:
            write_parquet(self.scorer.stream((piece.cases for piece in pieces), tally), out)
        return written, tally


def is_one_file(output: Path) -> bool:
    """Whether the output's name asks for a single file rather than a folder."""
    return output.suffix.lower() in (*SEPARATORS, *PARQUET) and not output.is_dir()


def score_folder(
    scorer: Scorer,
    parts: Sequence[ParquetPart],
    names: list[str],
    blanks: Collection[str],
    output: Path,
    scheduler: str | None,
    advance: Advance,
) -> Tally:
    """Write a file per part into the folder `output`, or all rows into the file `output`."""
    target = Path(os.path.realpath(output))
    outputs = _output_names(parts)
    if not is_one_file(output):
        _check_replaceable(target, outputs, printable(str(output)))
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".bayesnet-", dir=target.parent))
    except OSError as error:
        raise BayesNetError(
            f"{printable(str(output))} cannot be written ({error.strerror}). Check the path."
        ) from None
    try:
        # Workers may run under other accounts, and get the rights that they have beside the output.
        shutil.copymode(target.parent, scratch)
        job, results, tally = Job(scorer, names, blanks, scratch), {}, Tally()
        for number, result in (
            enumerate(map(job.score, parts)) if scheduler is None else _on_cluster(job, parts, scheduler)
        ):
            results[number] = result
            advance(len(results) / len(parts))
        for number in range(len(parts)):
            tally.add(results[number][1])
        files = [results[number][0] for number in range(len(parts))]
        if is_one_file(output):
            write_cases(_merged(files), output)
        else:
            _publish(dict(zip(outputs, files, strict=True)), scratch, target)
        return tally
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _on_cluster(
    job: Job, parts: Sequence[ParquetPart], scheduler: str
) -> Iterator[tuple[int, tuple[Path, Tally]]]:
    distributed = require("distributed", "dask")
    if not scheduler.strip():
        # Given no address, Dask would start a cluster, or join the one in its configuration.
        raise BayesNetError("--scheduler is empty. Give the address that `dask scheduler` printed.")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BayesNetError(
            f"No Dask scheduler answers at {quoted(scheduler)} ({printable(str(error))}). "
            "Give the address that `dask scheduler` printed."
        ) from None
    with client:
        # As the result of a task, the job goes to each worker once, and is made again if they are all lost.
        shared = client.submit(lambda: job, key=f"network-{uuid.uuid4().hex}")
        numbers = {client.submit(Job.score, shared, part, pure=False): n for n, part in enumerate(parts)}
        try:
            for future, result in distributed.as_completed(numbers, with_results=True, loop=client.loop):
                yield numbers[future], result
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise BayesNetError(f"The cluster gave up ({printable(str(error))}). See its logs.") from None


def _output_names(parts: Sequence[ParquetPart]) -> list[str]:
    """The parts' own names if they lie side by side, and otherwise numbers."""
    if len({part.path.parent for part in parts}) == 1:
        return [part.path.name for part in parts]
    return [f"part-{number:06}.parquet" for number in range(len(parts))]


def _check_replaceable(target: Path, names: Collection[str], shown: str) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise BayesNetError(
            f"{shown} is a file. Name a folder, or a file that ends in .csv, .tsv or .parquet."
        )
    wanted = set(names)
    for entry in target.iterdir():
        if entry.name not in wanted or entry.is_dir():
            raise BayesNetError(
                f"{shown} holds {quoted(entry.name)}, which replacing the folder would delete. "
                "Name a new folder."
            )


def _publish(files: dict[str, Path], scratch: Path, target: Path) -> None:
    new, old = scratch / "new", scratch / "old"
    new.mkdir()
    for name, file in files.items():
        file.rename(new / name)
    _check_replaceable(target, files, printable(str(target)))
    try:
        if target.exists():
            shutil.copymode(target, new)
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)


def _merged(files: Sequence[Path]) -> Iterator[pl.DataFrame]:
    scans = [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files]
    try:
        empty = pl.concat([scan.clear().collect() for scan in scans], how="vertical_relaxed")
        yield empty
        for scan in scans:
            yield from scan.cast(empty.schema).collect_batches()
    except pl.exceptions.PolarsError as error:
        reason = printable(str(error).partition("\n")[0])
        raise BayesNetError(f"The files' columns differ in type ({reason}). Write to a folder.") from None
