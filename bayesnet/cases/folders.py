"""Scoring a folder of Parquet files, here or on a Dask cluster, one file per task.

Tasks write into a scratch folder beside the output, under a fresh name at each attempt, so that a
worker lost halfway through a file leaves nothing in the result.
"""

from __future__ import annotations

import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from bayesnet.cases.scoring import Scorer, Tally
from bayesnet.data.parquet import PARQUET, Part, parquet_parts, read_parts
from bayesnet.data.writing import SEPARATORS, write_cases, write_parquet
from bayesnet.display import printable, quoted
from bayesnet.errors import BayesNetError, warn
from bayesnet.extras import require
from bayesnet.outputs import copy_access, protect_inputs, scratch_beside
from bayesnet.progress import Progress

CONNECT_SECONDS = 10
WORKER_SECONDS = 30  # how long a cluster may be without any worker
# In the metadata of each file of results, so that a later run knows what it may replace.
_MARK = {"bayesnet": "scores"}


class Job(NamedTuple):
    """What every task of a run shares."""

    scorer: Scorer
    scratch: Path

    def score(self, part: Part) -> tuple[Path, Tally]:
        if not self.scratch.is_dir() or not part.path.is_file():
            raise BayesNetError(
                f"A worker cannot see {part.shown} or the output's folder. Put both on storage that every "
                "worker has at the same path."
            )
        tally, written = Tally(), self.scratch / f"{uuid.uuid4().hex}.parquet"
        with written.open("wb") as out:
            write_parquet(self.scorer.stream(part.tables(self.scorer.read_names), tally), out, _MARK)
        return written, tally


def is_one_file(output: Path) -> bool:
    """Whether the output's name asks for a single file rather than a folder."""
    return output.suffix.lower() in (*SEPARATORS, *PARQUET) and not output.is_dir()


def protect_cases(output: Path, cases: Path) -> None:
    """Refuse an output that would replace the cases. Links may lead out of a folder, to inputs too."""
    files = [part.path for part in parquet_parts(cases, [])] if cases.is_dir() else []
    protect_inputs([output], [cases, *{file.parent for file in files}, *files])


def write_results(frames: Iterable[pl.DataFrame], output: Path) -> None:
    """Write a file; or, if the name is that of a folder, the one Parquet file in it."""
    if is_one_file(output) or (output.suffix and not output.is_dir()):
        write_cases(frames, output)
        return
    _check_replaceable(output)
    with scratch_beside(output) as (target, scratch):
        with (written := scratch / "results.parquet").open("wb") as out:
            write_parquet(frames, out, _MARK)
        _publish({"part-0.parquet": written}, scratch, target)


def score_parts(
    scorer: Scorer, parts: Sequence[Part], output: Path, scheduler: str | None, progress: Progress
) -> Tally:
    """Write a file per part into the folder `output`, or all rows into the file `output`."""
    if not is_one_file(output):
        _check_replaceable(output)
    with scratch_beside(output) as (target, scratch):
        if scheduler is not None:
            # Workers may run under other accounts, and get the rights that they have beside the output.
            shutil.copymode(target.parent, scratch)
        job, tally, results = Job(scorer, scratch), Tally(), {}
        done = enumerate(map(job.score, parts)) if scheduler is None else _on_cluster(job, parts, scheduler)
        for number, result in done:
            results[number] = result
            progress(len(results) / len(parts))
        files, tallies = zip(*(results[number] for number in range(len(parts))), strict=True)
        for own in tallies:
            tally.add(own)
        if is_one_file(output):
            scored = [Part(file, part.shown, {}) for file, part in zip(files, parts, strict=True)]
            write_cases((table.frame for table in read_parts(scored, progress)), output)
        else:
            _publish(dict(zip(_output_names(parts), files, strict=True)), scratch, target)
        return tally


def _on_cluster(job: Job, parts: Sequence[Part], scheduler: str) -> Iterator[tuple[int, tuple[Path, Tally]]]:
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
            finished = distributed.as_completed(numbers, with_results=True, loop=client.loop)
            for _ in parts:
                _wait(client, finished)
                future, result = next(finished)
                yield numbers[future], result
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise BayesNetError(f"The cluster gave up ({printable(str(error))}). See its logs.") from None


def _wait(client: Any, finished: Any) -> None:
    """Return when a task has finished. Dask itself would wait for ever if every worker were lost."""
    deadline = None
    while not finished.has_ready():
        time.sleep(0.05)
        if client.nthreads():
            deadline = None
        elif deadline is None:
            deadline = time.monotonic() + WORKER_SECONDS
            warn(f"The cluster has no worker. Waiting {WORKER_SECONDS} s for one.")
        elif time.monotonic() > deadline:
            raise BayesNetError(
                "The cluster has no worker left. Start one with `dask worker`, and try again."
            )


def _output_names(parts: Sequence[Part]) -> list[str]:
    """The parts' own names if they lie side by side, and otherwise numbers."""
    if len({part.path.parent for part in parts}) == 1:
        return [part.path.name for part in parts]
    return [f"part-{number:06}.parquet" for number in range(len(parts))]


def _check_replaceable(folder: Path) -> None:
    shown, real = printable(str(folder)), Path(os.path.realpath(folder))
    if real.exists() and not real.is_dir():
        raise BayesNetError(
            f"{shown} is a file. Name a folder, or a file that ends in .csv, .tsv or .parquet."
        )
    for entry in real.iterdir() if real.exists() else ():
        if not _is_result(entry):
            raise BayesNetError(
                f"{shown} holds {quoted(entry.name)}, which is not a result of an earlier run, and which "
                "replacing the folder would delete. Name a new folder, or empty this one."
            )


def _is_result(path: Path) -> bool:
    with suppress(OSError, pl.exceptions.PolarsError):
        if path.is_file():
            with path.open("rb") as file:
                return _MARK.items() <= pl.read_parquet_metadata(file).items()
    return False


def _publish(files: dict[str, Path], scratch: Path, target: Path) -> None:
    new, old = scratch / "new", scratch / "old"
    new.mkdir()
    for name, file in files.items():
        if (target / name).exists():
            copy_access(target / name, file)
        file.rename(new / name)
    _check_replaceable(target)
    try:
        if target.exists():
            copy_access(target, new)
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
