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
    """The `inferred` variables. Their other parents must be observed in every case.

    Each of those becomes a uniform root, whose constant probability `infer` takes out again. `used` has the
    places among `columns` that the part reads.
    """

    def __init__(
        self, engine: Engine, flat: FlatTables, columns: Sequence[int], inferred: Sequence[int]
    ) -> None:
        model, self._flat, self._inferred = flat.model, flat, inferred
        roots = sorted({parent for v in inferred for parent in model.parents[v]}.difference(inferred))
        self._roots = tuple(_uniform_root(model.variables[v]) for v in roots)
        self._roots_log = -sum(math.log(model.sizes[v]) for v in roots)
        positions = {v: position for position, v in enumerate([*inferred, *roots])}
        self.used = [place for place, v in enumerate(columns) if v in positions]
        self._columns = [positions[columns[place]] for place in self.used]
        self._engine = engine

    def infer(self, entries: Array, codes: Array, weights: Array) -> tuple[Array, Array]:
        """The expected counts, and the log of each case's chance under this part, from its `used` columns."""
        from bayesnet.inference.batch import expected_counts

        variables = tuple(self._flat.variable_with(v, entries) for v in self._inferred)
        self._engine = engine = self._engine.with_model(Model(variables + self._roots))
        tables, logs = expected_counts(engine, self._columns, codes, weights)
        found = {v: tables[place] for place, v in enumerate(self._inferred) if v in self._flat.spans}
        return self._flat.joined(found), logs - self._roots_log


def _uniform_root(variable: Variable) -> Variable:
    size = len(variable.states)
    return Variable(variable.name, variable.domain, (), Table(np.full((1, size), 1 / size)))
