"""Filtering, smoothing, forecasts and best paths, for tables with a row per step.

The cells are read once, as codes, and the results are then set beside the rows a table at a time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.cases.arguments import whole_number
from bayesnet.cases.sampling import column_values
from bayesnet.cases.scoring import RESULTS_AT_ONCE, renamed_columns, result_names, warn_of_renamed
from bayesnet.cases.steps import Rows, StepReader, Stream, extended
from bayesnet.data.dataset import BLANK
from bayesnet.data.frames import Table, is_a, table_of, tables_of
from bayesnet.data.making import lazily
from bayesnet.errors import BayesNetError, TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.limits import byte_size
from bayesnet.model.conditionals import Array
from bayesnet.model.time import needs_time
from bayesnet.temporal.sequences import Passes, Steps, target_groups

_HELD_BYTES = 1 << 26  # of the results of one sequence, on their way to a file


class Tracking(NamedTuple):
    """What is asked. `goal` is `filter`, `smooth` or `path`; a forecast filters so many steps `ahead`."""

    goal: str
    targets: Sequence[int]
    ahead: int
    by: Any
    blank: Any
    ignore: Any


def read_tracking(
    engine: Engine, goal: str, targets: Any, ahead: Any, by: Any, blank: Any, ignore: Any
) -> Tracking:
    """The arguments, checked. `ahead` is None except in a forecast."""
    if not engine.model.time:
        raise needs_time({"path": "The most probable path"}.get(goal, "forecast" if ahead else goal))
    if ahead and not targets:
        raise BayesNetError("A forecast needs a target: the variable to forecast. Name one.")
    steps = 0 if ahead is None else whole_number(ahead, "steps", least=1)
    return Tracking(
        goal, engine.model.first_step().positions(targets) if targets else (), steps, by, blank, ignore
    )


class Tracker:
    """Tracks tables that have the columns of `first`. `settle` comes first."""

    def __init__(self, engine: Engine, first: Table, asked: Tracking) -> None:
        self._engine, self._asked, self._read_names = engine, asked, first.names
        self.reader = StepReader(engine.model, first, asked.by, asked.blank, asked.ignore)
        # Those for which it matters whether their column has a blank.
        self.doubtful = (
            range(engine.model.own) if asked.goal == "path" else () if asked.ahead else asked.targets
        )

    def settle(self, with_blanks: set[int]) -> None:
        """Fix the columns of the results, from which of the `doubtful` variables have blanks.

        A target's column without any would leave nothing to ask, so it is held out, as in scoring.
        """
        model, columns = self._engine.model, self.reader.matcher.columns
        complete = [v for v in self.doubtful if v in columns and v not in with_blanks]
        if self._asked.goal == "path":
            self.held_out = [v for v in complete if v in self._asked.targets]
            self._targets = [v for v in self.doubtful if v not in complete or v in self.held_out]
            self._added = [model.labels.names[v] for v in self._targets]
        else:
            self.held_out, self._targets = complete, [*self._asked.targets]
            self._added = result_names(model, self._targets)
        suffix = "_observed" if self._asked.goal == "path" else "_previous"
        self._names = renamed_columns(self._read_names, self._added, suffix)

    def read(self, tables: Iterable[Table]) -> Rows:
        """The rows of all the tables, by which the results' columns are then settled."""
        rows = self.reader.read(tables)
        codes, count = rows.steps.codes, len(rows.steps.firsts)
        self.settle({v for v in self.doubtful if count and (v not in codes or codes[v].min() == BLANK)})
        return rows

    def warn(self) -> None:
        self.reader.matcher.warn()
        if self._asked.goal != "path":
            warn_of_renamed(self._read_names, self._names)

    def __call__(self, table: Table, rows: Rows | None = None) -> Any:
        """The frame with its results, or its forecast."""
        rows = rows or self.reader.read([table])
        if self._asked.ahead:
            return self._forecast(table, rows, self._first_rows(rows))
        return self._beside(table, self._results(rows, math.inf))

    def empty(self, table: Table) -> Any:
        """A frame with the columns of the results, from a table without rows."""
        own = table.emptied(0, self.reader.by, np.empty(0, int)) if self._asked.ahead else table
        return self._beside(own, Stream(()).take)

    def frames(self, tables: Iterable[Table], rows: Rows) -> Iterator[Any]:
        """The same in pieces, from the polars tables of a second reading."""
        if self._asked.ahead:
            import polars as pl

            firsts, start, pieces = self._first_rows(rows), 0, []
            for table in tables:
                pieces.append(
                    table.frame[firsts[(start <= firsts) & (firsts < start + len(table.frame))] - start]
                )
                start += len(table.frame)
            yield self._forecast(Table(pl.concat(pieces)), rows, np.arange(len(firsts)))
            return
        results = self._results(rows, min(_HELD_BYTES, self._engine.limits.memory / 8))
        at_once = max(1, RESULTS_AT_ONCE // max(len(self._added), 1))
        for table in tables:
            for start in range(0, max(1, len(table.frame)), at_once):
                yield self._beside(table.slice(start, at_once), results)

    def _beside(self, table: Table, results: Callable[[int], list[Array]]) -> Any:
        count, variables = len(table.frame), self._engine.model.variables
        if self._asked.goal != "path":
            columns = results(count) if count else [np.empty(0)] * len(self._added)
            return table.extended(self._names, dict(zip(self._added, columns, strict=True)))
        states = {variables[v].name: column_values(variables[v].domain) for v in self._targets}
        codes = results(count) if count and states else [np.empty(0, np.int8)] * len(states)
        return table.with_states(self._names, states, codes)

    def _results(self, rows: Rows, room: float) -> Callable[[int], list[Array]]:
        """A function that gives the results of the next so many rows."""
        (codes, firsts, place), order = rows
        steps = Steps({v: own for v, own in codes.items() if v not in self.held_out}, firsts, place)
        if not len(firsts):
            return Stream(()).take
        results: Callable[[int], list[Array]]
        if self._asked.goal == "path":
            best = Passes(self._engine, steps, "path").best()
            # A variable that has blanks elsewhere in a Dask frame may have none in this partition.
            results = Stream([[best[v] if v in best else codes[v] for v in self._targets]]).take
        else:
            results = self._posteriors(steps, room)
        return (
            results
            if order is None or not self._added
            else Stream([self._in_row_order(results, order, room)]).take
        )

    def _posteriors(self, steps: Steps, room: float) -> Callable[[int], list[Array]]:
        engine, goal, targets = self._engine, self._asked.goal, self._targets
        groups = target_groups(engine, steps, targets) if len(targets) > 1 else [targets]
        streams = [Stream(Passes(engine, steps, goal, own).posteriors(room / len(groups))) for own in groups]

        def take(count: int) -> list[Array]:
            found: dict[int, list[Array]] = {}
            for group, stream in zip(groups, streams, strict=True):
                columns = iter(stream.take(count))
                found |= {v: [next(columns) for _ in range(engine.model.sizes[v])] for v in group}
            return [*(column for v in targets for column in found[v]), *columns]

        return take

    def _in_row_order(self, results: Callable[[int], list[Array]], order: Array, room: float) -> list[Array]:
        needed, limit = 8 * len(order) * len(self._added), self._engine.limits.memory
        if needed > limit and room < math.inf:
            raise TooLargeError(
                f"The rows of the sequences are mixed, so {byte_size(needed)} of results must be held, "
                f"and the memory limit is {byte_size(limit)}. Sort the rows by sequence, or raise the limit.",
                needed,
                limit,
            )
        found, at_once = list[Array](), max(1, RESULTS_AT_ONCE // len(self._added))
        for start in range(0, len(order), at_once):
            columns = results(len(own := order[start : start + at_once]))
            found = found or [np.empty(len(order), column.dtype) for column in columns]
            for whole, column in zip(found, columns, strict=True):
                whole[own] = column
        return found

    def _first_rows(self, rows: Rows) -> Array:
        starts = np.flatnonzero(rows.steps.firsts)
        return starts if rows.order is None else rows.order[starts]

    def _forecast(self, table: Table, rows: Rows, firsts: Array) -> Any:
        """`firsts` has a row of the table for each sequence. Without `by`, even no rows are one sequence."""
        ahead, by, limit = self._asked.ahead, self.reader.by, self._engine.limits.memory
        count = ahead * (len(firsts) if by else 1)
        if (needed := 16 * count * (len(self._added) + len(table.names))) > limit:
            raise TooLargeError(
                f"A forecast of {count:,} rows takes {byte_size(needed)}, and the memory limit is "
                f"{byte_size(limit)}. Ask for fewer steps, or raise the limit.",
                needed,
                limit,
            )
        parts = []
        if count:
            steps, is_new = extended(rows.steps, ahead)
            results, at_once = (
                self._posteriors(steps, _HELD_BYTES),
                max(1, RESULTS_AT_ONCE // len(self._added)),
            )
            for start in range(0, len(is_new), at_once):
                own = is_new[start : start + at_once]
                parts.append([column[own] for column in results(len(own))])
        return self._beside(table.emptied(count, by, firsts.repeat(ahead)), Stream(parts).take)


def track(engine: Engine, frame: Any, asked: Tracking) -> Any:
    """The same kind of frame. A lazy one stays lazy, but is read at once if its blanks settle the columns."""
    distributed, lazy = is_a(frame, "dask.dataframe", "DataFrame"), is_a(frame, "polars", "LazyFrame")
    table = table_of(frame._meta if distributed else frame.clear().collect() if lazy else frame)
    tracker = Tracker(engine, table, asked)
    if not distributed and not lazy:
        rows = tracker.read([table])
        tracker.warn()
        return tracker(table, rows)
    tracker.settle(tracker.reader.with_blanks(tables_of(frame), tracker.doubtful))
    tracker.warn()
    empty = tracker.empty(table)
    if lazy:
        return lazily(lambda _most: [tracker(table_of(frame.collect()))], empty.schema)
    from bayesnet.cases.partitions import by_sequence

    return by_sequence(frame, tracker.reader.by, tracker, empty, keeps_rows=not asked.ahead)
