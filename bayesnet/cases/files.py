"""Scoring a file of cases into another, without holding either in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from bayesnet.cases.arguments import reading_options
from bayesnet.cases.scoring import Scorer, Tally
from bayesnet.data.reading import check_options, read_tables
from bayesnet.display import counted, encodable, listed, printable
from bayesnet.extras import require
from bayesnet.inference.engine import Engine
from bayesnet.outputs import AnyPath
from bayesnet.progress import Progress
from bayesnet.tabular import Record


@dataclass(frozen=True)
class ScoreReport(Record):
    """What `score_file` did. As text, it is what the command prints."""

    output: Path
    rows: int
    impossible_rows: int
    unobserved_rows: int  # they had no evidence
    skipped: tuple[str, ...]  # the rows, sheets and files that held no cases
    unused_columns: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Wrote {counted(self.rows, 'row')} to {printable(str(self.output))}"]
        lines += [f"Skipped {what}" for what in self.skipped]
        if self.unobserved_rows:
            lines.append(f"Nothing was observed in {counted(self.unobserved_rows, 'row')}")
        if self.unused_columns:
            names = listed(self.unused_columns, 50)
            lines.append(f"Columns not used as evidence, since they name no variable: {names}")
        return encodable("\n".join(lines))


def score_file(
    engine: Engine,
    cases: AnyPath,
    output: AnyPath,
    targets: Sequence[int],
    blank: Any,
    ignore: Any,
    scheduler: str | None,
    progress: Progress,
    layout: Mapping[str, Any],
) -> ScoreReport:
    require("polars", "data")
    from bayesnet.cases.folders import is_one_file, protect_cases, score_parts
    from bayesnet.data.parquet import parquet_parts, read_parts
    from bayesnet.data.writing import write_cases

    cases, output, options = Path(cases), Path(output), reading_options(engine.model, layout)
    skipped: list[str] = []
    in_parts = cases.is_dir() or scheduler is not None
    parts = parquet_parts(cases, skipped) if in_parts else []
    protect_cases(output, cases)
    if in_parts:
        check_options(options, "Parquet")
    if scheduler is not None or (in_parts and not is_one_file(output)):
        scorer = Scorer(engine, next(parts[0].tables(parts[0].empty().columns)), targets, blank, ignore)
        tally = score_parts(scorer, parts, output, scheduler, progress)
    else:
        tables = read_parts(parts, progress) if in_parts else read_tables(cases, options, skipped, progress)
        first, tally = next(tables), Tally()
        scorer = Scorer(engine, first, targets, blank, ignore)
        write_cases(scorer.stream(chain([first], tables), tally), output)
    scorer.warn()
    tally.warn(scorer.consequence)
    return ScoreReport(
        output, tally.rows, tally.impossible, tally.unobserved, tuple(skipped), scorer.matcher.unused
    )
