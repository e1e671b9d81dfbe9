"""Tracking a file of steps into another. It is read twice, so that only its codes are held."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bayesnet.cases.arguments import reading_options
from bayesnet.cases.tracking import Tracker, Tracking
from bayesnet.data.reading import read_tables
from bayesnet.display import counted, encodable, listed, printable
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.inference.engine import Engine
from bayesnet.outputs import AnyPath
from bayesnet.progress import Progress, part_of
from bayesnet.tabular import Record


@dataclass(frozen=True)
class TrackReport(Record):
    """What `track_file` did. As text, it is what the command prints."""

    output: Path
    rows: int  # that were written
    steps: int  # that were read
    sequences: int
    unobserved_steps: int
    held_out: tuple[str, ...]  # the targets whose columns were full, and so were no evidence
    skipped: tuple[str, ...]  # the rows, sheets and files that held no steps
    unused_columns: tuple[str, ...]

    def __str__(self) -> str:
        read = f"{counted(self.steps, 'step')} in {counted(self.sequences, 'sequence')}"
        lines = [f"Wrote {counted(self.rows, 'row')} to {printable(str(self.output))}, from {read}"]
        lines += [f"Skipped {what}" for what in self.skipped]
        if self.unobserved_steps:
            lines.append(f"Nothing was observed in {counted(self.unobserved_steps, 'step')}")
        for why, names in (
            ("are targets without a blank", self.held_out),
            ("name no variable", self.unused_columns),
        ):
            if names:
                lines.append(f"Columns not used as evidence, since they {why}: {listed(names, 50)}")
        return encodable("\n".join(lines))


def track_file(
    engine: Engine,
    cases: AnyPath,
    output: AnyPath,
    asked: Tracking,
    progress: Progress,
    layout: Mapping[str, Any],
) -> TrackReport:
    require("polars", "data")
    from bayesnet.cases.folders import protect_cases, write_results

    cases, output, options = Path(cases), Path(output), reading_options(engine.model, layout, asked.by)
    protect_cases(output, cases)
    skipped: list[str] = []
    tables = read_tables(cases, options, skipped, part_of(progress, 0, 1 / 3))
    tracker = Tracker(engine, first := next(tables), asked)
    rows = tracker.read(chain([first], tables))
    tracker.warn()
    steps, written = len(rows.steps.firsts), 0

    def again() -> Iterator[Any]:
        left = steps
        for table in read_tables(cases, options, [], part_of(progress, 1 / 3, 1)):
            if (left := left - len(table.frame)) < 0:
                break
            yield table
        if left:
            raise BayesNetError(
                f"{printable(str(cases))} changed while it was being read. Track a copy of it."
            )

    def frames() -> Iterator[Any]:
        nonlocal written
        for frame in tracker.frames(again(), rows):
            written += len(frame)
            yield frame

    write_results(frames(), output)
    held_out = tuple(engine.model.labels.names[v] for v in tracker.held_out)
    seen = np.zeros(steps, bool)
    for v in rows.steps.codes.keys() - tracker.held_out:
        seen |= rows.steps.codes[v] >= 0
    sequences = int(np.count_nonzero(rows.steps.firsts))
    return TrackReport(
        output,
        written,
        steps,
        sequences,
        steps - int(seen.sum()),
        held_out,
        tuple(skipped),
        tracker.reader.unused,
    )
