"""Posteriors and the probability of each row, for a whole table of cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesnet.cases.choices import Choices
from bayesnet.cases.matching import Matcher
from bayesnet.data.dataset import BLANK
from bayesnet.data.frames import Table, is_a, table_of, tables_of
from bayesnet.data.making import lazily
from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, warn
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model

LOG_PROBABILITY = "log_probability"
RESULTS_AT_ONCE = 2**21


@dataclass
class Tally:
    """A running count of rows, and of the impossible ones among them."""

    rows: int = 0
    impossible: int = 0
    unobserved: int = 0  # rows without any evidence
    first: str = ""  # where the first impossible row is

    def add(self, other: Tally) -> None:
        self.rows += other.rows
        self.impossible += other.impossible
        self.unobserved += other.unobserved
        self.first = self.first or other.first

    def warn(self, consequence: str) -> None:
        if self.impossible:
            warn(
                f"{self.impossible:,} of {self.rows:,} rows cannot happen in this network. {consequence} "
                f"The first: {self.first}."
            )


class Scorer:
    """Scores tables that have the columns of `first`. A subclass makes other frames of the results."""

    consequence = f"An impossible row has no posterior, and a {LOG_PROBABILITY} of -inf."

    def __init__(self, engine: Engine, first: Table, targets: Sequence[int], blank: Any, ignore: Any) -> None:
        self.choices = Choices(engine)
        self.targets = tuple(targets)
        self.matcher = Matcher(engine.model, first, blank, ignore, targets)
        self.added = self._added(engine.model)
        self.read_names, self.names = first.names, renamed_columns(first.names, self.added)

    def __call__(self, table: Table, tally: Tally) -> Any:
        """The frame with its results. Its rows are added to `tally`."""
        columns = self.matcher.dataset(table).codes
        codes = np.stack(columns) if columns else np.empty((0, len(table.frame)), np.int8)
        if not len(table.frame):
            states = sum(self.choices.engine.model.sizes[v] for v in self.targets)
            return self._frame(table, codes, [np.empty(0)] * (states + 1))
        from bayesnet.inference.batch import case_posteriors

        observed = tuple(self.matcher.columns)
        lots = self.choices.lot_logs(observed, codes, self.targets, table.place)
        posteriors, logs = case_posteriors(self.choices.engine, observed, codes, self.targets)
        logs = np.minimum(logs - lots, 0.0) if lots.any() else logs
        impossible = np.flatnonzero(logs == -np.inf)
        unobserved = int(np.count_nonzero(codes.max(axis=0, initial=BLANK) == BLANK))
        first = table.place(int(impossible[0])) if len(impossible) else ""
        tally.add(Tally(len(logs), len(impossible), unobserved, first))
        return self._frame(table, codes, [*posteriors, logs])

    def _added(self, model: Model) -> list[str]:
        """The names of the new columns."""
        return result_names(model, self.targets)

    def _frame(self, table: Table, _codes: Array, results: Sequence[Array]) -> Any:
        """From the targets' posteriors, a state at a time, and then the rows' log probabilities."""
        return table.extended(self.names, dict(zip(self.added, results, strict=True)))

    def stream(self, tables: Iterable[Table], tally: Tally) -> Iterator[Any]:
        """The scored tables, cut short enough that targets with many states do not fill the memory."""
        rows = max(1, RESULTS_AT_ONCE // max(len(self.added), 8))
        for table in tables:
            for start in range(0, max(1, len(table.frame)), rows):
                yield self(table.slice(start, rows), tally)

    def warn(self) -> None:
        self.matcher.warn()
        warn_of_renamed(self.read_names, self.names)


def warn_of_renamed(before: Sequence[Any], after: Sequence[Any]) -> None:
    if renamed := [f"{old} to {new}" for old, new in zip(before, after, strict=True) if old is not new]:
        warn(f"Columns that had the name of a result were renamed: {listed(renamed)}.")


def score(engine: Engine, frame: Any, targets: Sequence[int], blank: Any, ignore: Any) -> Any:
    """`frame` with a column per state of each target, and `log_probability`."""
    return applied(frame, lambda first: Scorer(engine, first, targets, blank, ignore))


def applied(frame: Any, scorer_for: Callable[[Table], Scorer]) -> Any:
    """What a scorer makes of any kind of frame. A lazy frame stays lazy."""
    distributed = is_a(frame, "dask.dataframe", "DataFrame")
    lazy = is_a(frame, "polars", "LazyFrame")
    table = table_of(frame._meta if distributed else frame.clear().collect() if lazy else frame)
    scorer, tally = scorer_for(table), Tally()
    scored = scorer(table, tally)
    scorer.warn()
    tally.warn(scorer.consequence)
    if distributed:
        from dask import delayed

        # As a task of its own, the scorer reaches each worker once and keeps its plan between partitions.
        shared = delayed(scorer, traverse=False)
        return frame.map_partitions(_score_partition, shared, meta=scored, enforce_metadata=False)
    return _score_lazily(frame, scorer, scored.schema) if lazy else scored


def _score_partition(partition: Any, scorer: Scorer) -> Any:
    tally = Tally()
    scored = scorer(table_of(partition), tally)
    tally.warn(scorer.consequence)
    return scored


def _score_lazily(frame: Any, scorer: Scorer, schema: Any) -> Any:
    def frames(most: int | None) -> Iterator[Any]:
        tally = Tally()
        yield from scorer.stream(tables_of(frame if most is None else frame.head(most)), tally)
        tally.warn(scorer.consequence)

    return lazily(frames, schema)


def result_names(model: Model, targets: Sequence[int]) -> list[str]:
    variables = [model.variables[target] for target in targets]
    names = [f"{variable.name}={state}" for variable in variables for state in variable.states]
    for name, count in Counter(names).items():
        if count > 1:
            raise BayesNetError(f"Two targets would both fill the column {quoted(name)}. Score them apart.")
    return [*names, LOG_PROBABILITY]


def renamed_columns(names: Sequence[Any], results: Sequence[str], suffix: str = "_previous") -> list[Any]:
    """`names`, with the suffix added to any that is also the name of a result."""
    needed, taken, kept = set(results), {*names, *results}, []
    for name in names:
        if name in needed:
            while name in taken:
                name += suffix
            taken.add(name)
        kept.append(name)
    return kept
