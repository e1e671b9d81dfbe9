"""The entries of all the tables being learnt, end to end in one flat array. Counts are laid out alike."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np

from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable


class FlatTables:
    """Where each of a model's plain tables lies in the flat array. Rules and gates have no place."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.tables = {v: own.rows for v, own in enumerate(model.variables) if own.conditional.counted}
        bounds = accumulate((rows.size for rows in self.tables.values()), initial=0)
        self.spans = {v: slice(*span) for v, span in zip(self.tables, pairwise(bounds), strict=True)}
        heights = [len(rows) for rows in self.tables.values()]
        self._widths = np.repeat(np.array([model.sizes[v] for v in self.tables], np.intp), heights)
        self._starts, self.size = self._widths.cumsum() - self._widths, int(self._widths.sum())

    def joined(self, tables: Mapping[int, Array]) -> Array:
        return np.concatenate([np.empty(0), *(tables[v].ravel() for v in self.tables)])

    def row_totals(self, values: Array) -> Array:
        """For each entry, the sum of its row."""
        return np.repeat(np.add.reduceat(values, self._starts), self._widths)

    def normalised(self, counts: Array, otherwise: Array) -> Array:
        """Each row as shares of its total; a row without counts is taken from `otherwise`."""
        totals = self.row_totals(counts)
        return np.asarray(np.divide(counts, totals, out=otherwise.copy(), where=totals > 0))

    def variable_with(self, v: int, entries: Array) -> Variable:
        """The variable with its table taken from `entries`, if it has one there."""
        variable = self.model.variables[v]
        if v not in self.spans:
            return variable
        rows = entries[self.spans[v]].reshape(variable.rows.shape)
        return variable.with_conditional(variable.conditional.with_rows(rows))
