"""How many cases each row stands for."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayesnet.data.frames import Table
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.conditionals import Array
from bayesnet.model.labels import Labels
from bayesnet.model.values import is_several

_MOST = 1e15


SHARES = (
    "The weights add up to less than two cases, so they look like shares. A weight is a number of cases: "
    "multiply them by the size of the sample."
)


def are_shares(total: float, rows: int | np.integer) -> bool:
    return bool(0 < total < 2 < rows)


class Weights:
    """From the column that `written` names, or from a number for each row of a frame in memory.

    `names` has that column's name, if there is one.
    """

    def __init__(self, written: Any, first: Table, is_whole: bool) -> None:
        self._column, self._numbers, self.names = None, None, []
        if is_several(written):
            if not is_whole:
                raise BayesNetError("For a file or a lazy frame, weights must name a column.")
            try:
                self._numbers = np.asarray(written, float)
            except TypeError, ValueError:
                self._numbers = np.empty((0, 0))
            if self._numbers.shape != (len(first.frame),):
                raise BayesNetError(
                    f"weights needs a column's name, or a number for each of {len(first.frame):,} rows."
                )
        elif written is not None:
            names = Labels(map(str, first.names + first.index_names))
            self._column = names.position(written, "a column of weights")
            self.names = [names.names[self._column]]

    def of(self, table: Table) -> Array | None:
        """None if the rows are not weighted."""
        found = self._numbers if self._column is None else table.numbers(self._column).astype(float)
        if found is not None and not (is_sound := (found >= 0) & (found <= _MOST)).all():
            row = int(is_sound.argmin())
            where = table.place(row) + "".join(f", column {quoted(name)}" for name in self.names)
            what = "blank, or no number" if np.isnan(found[row]) else f"{found[row]:g}"
            raise BayesNetError(f"{where}: the weight is {what}. Give a number from 0 to {_MOST:g}.")
        return found
