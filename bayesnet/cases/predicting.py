"""The most probable state of one variable, for each row of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesnet.cases.sampling import column_values
from bayesnet.cases.scoring import Scorer, applied
from bayesnet.data.dataset import BLANK, code_type
from bayesnet.data.frames import Table
from bayesnet.data.options import find_label
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import Domain
from bayesnet.model.graph import Model
from bayesnet.model.values import numeral


def best_states(posteriors: Array) -> Array:
    """For each column, the first of its most probable rows; BLANK where the case cannot happen."""
    best = np.where(np.isnan(posteriors[0]), BLANK, posteriors.argmax(axis=0))
    return best.astype(code_type(len(posteriors)))


def spellings(domain: Domain, table: Table, column: int) -> list[Any]:
    """Each state as the column has it, be that text, an interval or a date; or else its label."""
    values: list[Any] = [*domain.names]
    for value in reversed(table.dataset({column: ()}).states[0]):
        is_raw = domain.bins and numeral(str(value)) is not None  # a number in a bin does not name it
        if not is_raw and (state := find_label(domain, value)) is not None:
            values[state] = value
    return values


class _Predictor(Scorer):
    consequence = "An impossible row has no prediction."

    def _added(self, model: Model) -> list[str]:
        return [f"{model.labels.names[self.targets[0]]}_predicted"]

    def _frame(self, table: Table, _codes: Array, results: Sequence[Array]) -> Any:
        variable = self.choices.engine.model.variables[self.targets[0]]
        domain = variable.domain
        # A column of booleans gave these states, and must compare equal to its predictions.
        is_boolean = {*domain.names} == {"True", "False"}
        values = np.array(domain.names) == "True" if is_boolean else column_values(domain)
        if table.library == "pandas" and isinstance(values, tuple) and variable.name in table.names:
            column = table.names.index(variable.name)
            if table.kinds()[column] == "category":  # its categories may be intervals, which no label equals
                values = tuple(spellings(domain, table, column))
        return table.with_states(self.names, {self.added[0]: values}, [best_states(np.array(results[:-1]))])


def predict(engine: Engine, frame: Any, target: int, blank: Any, ignore: Any) -> Any:
    return applied(frame, lambda first: _Predictor(engine, first, [target], blank, ignore))
