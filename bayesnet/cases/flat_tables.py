"""The entries of all the tables being learnt, end to end in one flat array. Counts are laid out alike."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable


class FlatTables:
    """Where the free rows of a model's tables and gates lie in the flat array, if they are `wanted`."""

    def __init__(self, model: Model, wanted: Container[str] | None = None) -> None:
        self.model = model
        self._free = {
            v: own.conditional.free_rows()
            for v, own in enumerate(model.variables)
            if own.conditional.estimated and (wanted is None or own.name in wanted)
        }
        self.tables = {v: model.variables[v].rows[free] for v, free in self._free.items()}
        bounds = accumulate((rows.size for rows in self.tables.values()), initial=0)
        self.spans = {v: slice(*span) for v, span in zip(self.tables, pairwise(bounds), strict=True)}
        heights = [len(rows) for rows in self.tables.values()]
        self._widths = np.repeat(np.array([model.sizes[v] for v in self.tables], np.intp), heights)
        self._starts, self.size = self._widths.cumsum() - self._widths, int(self._widths.sum())

    def present(self) -> Array:
        """The entries as they are now."""
        return np.concatenate([np.empty(0), *(rows.ravel() for rows in self.tables.values())])

    def joined(self, numbers: Mapping[int, Array]) -> Array:
        """From a number for each entry of some variables' rows. The others have 0."""
        flat = np.zeros(self.size)
        for v in numbers.keys() & self.tables.keys():
            flat[self.spans[v]] = numbers[v].reshape(-1, self.model.sizes[v])[self._free[v]].ravel()
        return flat

    def row_totals(self, values: Array) -> Array:
        """For each entry, the sum of its row."""
        return np.repeat(np.add.reduceat(values, self._starts), self._widths)

    def normalised(self, counts: Array, otherwise: Array) -> Array:
        """Each row as shares of its total; a row without counts is taken from `otherwise`."""
        totals = self.row_totals(counts)
        return np.asarray(np.divide(counts, totals, out=otherwise.copy(), where=totals > 0))

    def uniform(self) -> Array:
        return np.repeat(1 / self._widths, self._widths)

    def variable_with(self, v: int, entries: Array, support: Array | None = None) -> Variable:
        """The variable with its rows from `entries`, if it has any there, and its `counts` from `support`."""
        variable = self.model.variables[v]
        if v not in self.spans:
            return variable
        rows, free, width = variable.rows.copy(), self._free[v], self.model.sizes[v]
        rows[free] = entries[self.spans[v]].reshape(-1, width)
        variable = variable.with_conditional(variable.conditional.with_rows(rows))
        if support is None:
            return variable
        counts = np.zeros(len(rows))
        counts[free] = support[self.spans[v]][::width]
        return replace(variable, counts=counts)
