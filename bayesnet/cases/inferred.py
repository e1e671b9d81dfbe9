"""The part of a network whose expected counts need inference.

With blanks in a few columns most tables can be counted directly, and leaving them out speeds up EM.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bayesnet.cases.flat_tables import FlatTables
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array, Table
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable


class InferredPart:
    """Rules, gates, and the tables whose variable or parents are blank in some case.

    The other tables are `always_seen`. Any of their variables that is a parent here becomes a uniform root,
    whose constant probability `infer` takes out again.
    """

    def __init__(self, engine: Engine, flat: FlatTables, columns: Sequence[int], codes: Array) -> None:
        model, self._flat = flat.model, flat
        filled = {v for v, own in zip(columns, codes, strict=True) if own.min(initial=0) >= 0}
        self.always_seen = {v for v in flat.tables if filled.issuperset((v, *model.parents[v]))}
        self._inferred = [v for v in range(len(model.variables)) if v not in self.always_seen]
        roots = sorted({parent for v in self._inferred for parent in model.parents[v]} & self.always_seen)
        self._roots = tuple(_uniform_root(model.variables[v]) for v in roots)
        self._roots_log = -sum(math.log(model.sizes[v]) for v in roots)
        positions = {v: position for position, v in enumerate([*self._inferred, *roots])}
        self._used = [place for place, v in enumerate(columns) if v in positions]
        self._columns = [positions[columns[place]] for place in self._used]
        self._engine = engine

    def infer(self, entries: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        """The expected counts of its tables, and the log of each case's chance under this part alone."""
        from bayesnet.inference.batch import expected_counts

        flat = self._flat
        variables = tuple(flat.variable_with(v, entries) for v in self._inferred)
        self._engine = self._engine.with_model(Model(variables + self._roots))
        tables, logs = expected_counts(self._engine, self._columns, codes[self._used], weights)
        counts = np.zeros_like(entries)
        for position, v in enumerate(self._inferred):
            if v in flat.spans:
                counts[flat.spans[v]] = tables[position].ravel()
        return counts, logs - self._roots_log


def _uniform_root(variable: Variable) -> Variable:
    size = len(variable.states)
    return Variable(variable.name, variable.domain, (), Table(np.full((1, size), 1 / size)))
