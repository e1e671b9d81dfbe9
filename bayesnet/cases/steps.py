"""From tables with a row per step to sequences."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.cases.matching import Matcher, texts
from bayesnet.data.dataset import BLANK, Dataset, code_type, joined, recoded
from bayesnet.data.frames import Table
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.temporal.sequences import Steps


class Rows(NamedTuple):
    """The `steps` of some rows, and the row of each step. That is None if they are in the same order."""

    steps: Steps
    order: Array | None


class StepReader:
    """Reads tables that have the columns of `first`. The columns `by` tell the sequences apart."""

    def __init__(self, model: Model, first: Table, by: Any, blank: Any, ignore: Any) -> None:
        names, self._model = Labels(map(str, first.names + first.index_names)), model
        self.by = [names.position(name, "a column to separate sequences by") for name in texts(by)]
        # A constant may name the sequences, and is then evidence as well.
        others = [names.names[c] for c in self.by if model.labels.find(names.names[c]) is None]
        self.matcher = Matcher(model.first_step(), first, blank, [*texts(ignore), *others])
        self.unused = tuple(name for name in self.matcher.unused if name not in others)

    def read(self, tables: Iterable[Table]) -> Rows:
        """Holds a few bytes for each cell. A column that is all blank counts as absent."""
        parts, names, count = [], [], 0
        for table in tables:
            found = self.matcher.dataset(table)
            parts.append(found._replace(codes=found.codes or [np.zeros(len(table.frame), np.int8)]))
            names.append(table.dataset(dict.fromkeys(self.by, ())))
            count += len(table.frame)
        cases = joined(parts)
        codes = dict(zip(self.matcher.columns, cases.codes, strict=False))
        codes = {v: own for v, own in codes.items() if own.max(initial=BLANK) > BLANK}
        firsts = np.zeros(count, bool)
        firsts[:1] = True
        if not self.by or not count:
            return Rows(Steps(codes, firsts, cases.place), None)
        sequences = numbered_sequences(joined(names))
        if not (sequences[1:] < sequences[:-1]).any():
            np.not_equal(sequences[1:], sequences[:-1], out=firsts[1:])
            return Rows(Steps(codes, firsts, cases.place), None)
        order = sequences.argsort(kind="stable")
        firsts[np.bincount(sequences).cumsum()[:-1]] = True
        codes = {v: own[order] for v, own in codes.items()}
        return Rows(Steps(codes, firsts, lambda step: cases.place(int(order[step]))), order)

    def with_blanks(self, tables: Iterable[Table], among: Collection[int]) -> set[int]:
        """Those of these variables whose column has a blank."""
        found = set[int]()
        for table in tables if self.matcher.columns.keys() & among else ():
            codes = zip(self.matcher.columns, self.matcher.dataset(table).codes, strict=True)
            found.update(v for v, own in codes if v in among and own.min(initial=0) == BLANK)
        return found


def numbered_sequences(names: Dataset) -> Array:
    """Each row's sequence, numbered in the order in which they first appear."""
    found: Array | None = None
    for name, states, codes in zip(names.names, names.states, names.codes, strict=True):
        # Spaces around a name are no part of it.
        bare = [state.strip() if isinstance(state, str) else state for state in states]
        if bare != [*states] or "" in bare:
            first = {text: code for code, text in enumerate(bare)} | {"": BLANK}
            codes = recoded(codes, [first[text] for text in bare])
        if (is_blank := codes == BLANK).any():
            raise BayesNetError(
                f"{names.place(int(is_blank.argmax()))}: the column {quoted(name)} is blank, so the row "
                "belongs to no sequence. Fill it in on every row."
            )
        if found is not None:
            codes = np.unique(found.astype(np.int64) * len(states) + codes, return_inverse=True)[1]
        found = codes
    assert found is not None
    runs = found[np.append(0, np.flatnonzero(found[1:] != found[:-1]) + 1)]
    distinct, firsts = np.unique(runs, return_index=True)
    numbers = np.zeros(int(distinct[-1]) + 1, code_type(len(distinct)))
    numbers[distinct[firsts.argsort()]] = np.arange(len(distinct))
    return numbers.take(found)


def extended(steps: Steps, count: int) -> tuple[Steps, Array]:
    """The steps with so many blank ones after each sequence, and which those are."""
    ends = np.append(np.flatnonzero(steps.firsts)[1:], len(steps.firsts)).repeat(count)
    is_new = np.insert(np.zeros(len(steps.firsts), bool), ends, True)
    firsts = np.insert(steps.firsts, ends, False)
    firsts[0] = True

    def place(step: int) -> str:
        return "the forecast" if is_new[step] else steps.place(step - int(is_new[:step].sum()))

    return Steps({v: np.insert(own, ends, BLANK) for v, own in steps.codes.items()}, firsts, place), is_new


class Stream:
    """Columns that come in blocks of one length, and are taken in blocks of another."""

    def __init__(self, blocks: Iterable[Sequence[Array]]) -> None:
        self._blocks = iter(blocks)
        self._left: Sequence[Array] = ()

    def take(self, count: int) -> list[Array]:
        """The next rows; at least one."""
        parts = []
        while count:
            block = self._left if self._left and len(self._left[0]) else next(self._blocks)
            parts.append([column[:count] for column in block])
            self._left = [column[count:] for column in block]
            count -= len(parts[-1][0])
        return parts[0] if len(parts) == 1 else [*map(np.concatenate, zip(*parts, strict=True))]
