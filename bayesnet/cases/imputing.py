"""Filling each blank of a table with its most probable state, given the other cells of its row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesnet.cases.predicting import best_states
from bayesnet.cases.scoring import RESULTS_AT_ONCE, Scorer, applied
from bayesnet.data.dataset import BLANK, Place
from bayesnet.data.filling import filled
from bayesnet.data.frames import Table
from bayesnet.data.options import find_label
from bayesnet.inference.batch import case_posteriors
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import Domain
from bayesnet.model.graph import Model


class _Imputer(Scorer):
    consequence = "An impossible row keeps its blanks."

    def _added(self, model: Model) -> list[str]:
        return []

    def _frame(self, table: Table, codes: Array, results: Sequence[Array]) -> Any:
        model, observed = self.choices.engine.model, tuple(self.matcher.columns)
        # A choice is not inferred, and neither is a level of an index, which could not be filled.
        is_wanted = [
            v not in self.choices.decisions and c < len(table.names) for v, c in self.matcher.columns.items()
        ]
        blank = (codes == BLANK) & np.array(is_wanted)[:, None] & (results[-1] > -np.inf)
        best, rows = codes.copy(), np.flatnonzero(blank.any(axis=0))
        at_once = max(1, 8 * RESULTS_AT_ONCE // sum(model.sizes[v] for v in observed))
        for start in range(0, len(rows), at_once):
            own = rows[start : start + at_once]
            best[:, own] = self._completed(observed, codes[:, own], blank[:, own], table, own)
        kinds, changes = table.kinds(), {}
        for place, (v, column) in enumerate(self.matcher.columns.items()):
            if is_wanted[place]:
                values = _values(model.variables[v].domain, kinds[column], table, column)
                changes[column] = values, np.where(blank[place], best[place], BLANK)
        return filled(table, changes)

    def _completed(
        self, observed: Sequence[int], codes: Array, blank: Array, table: Table, rows: Array
    ) -> Array:
        engine, places = self.choices.engine, np.flatnonzero(blank.any(axis=1)).tolist()
        for place in places if self.choices.decisions else ():
            own = rows[blank[place]]
            self.choices.lot_logs(
                observed,
                codes[:, blank[place]],
                [observed[place]],
                _among(table, own),
            )
        targets, best = [observed[place] for place in places], codes.copy()
        posteriors = case_posteriors(engine, observed, codes, targets)[0]
        for place, own in zip(
            places, np.split(posteriors, np.cumsum([engine.model.sizes[v] for v in targets])), strict=False
        ):
            best[place] = np.where(blank[place], best_states(own), codes[place])
        # States that are each the best may be impossible together. Such a row is filled one blank at a time.
        several = np.flatnonzero(blank.sum(axis=0) > 1) if any(engine.factors.has_zeros) else np.empty(0, int)
        broken = several[case_posteriors(engine, observed, best[:, several], ())[1] == -np.inf]
        best[:, broken] = codes[:, broken]
        for place in places:
            if len(own := broken[blank[place, broken]]):
                best[place, own] = best_states(
                    case_posteriors(engine, observed, best[:, own], [observed[place]])[0]
                )
        return best


def _among(table: Table, rows: Array) -> Place:
    return lambda row: table.place(int(rows[row]))


def _values(domain: Domain, kind: str, table: Table, column: int) -> list[Any]:
    """What stands for each state in a column of this kind: a number, a boolean, or text as spelt there."""
    truths = [domain.find(True), domain.find(False)] if len(domain.names) == 2 and not domain.bins else [None]
    if kind in ("float", "integer", "empty") and domain.bins:
        return [
            _inside(low, high, kind == "integer", domain, state)
            for state, (low, high) in enumerate(domain.bins.spans())
        ]
    if kind in ("float", "integer", "empty") and domain.numbers:
        return [int(own) if own.denominator == 1 else float(own) for own in domain.numbers]
    is_used = kind != "float" or not np.isnan(table.numbers(column)).all()
    if None not in truths and kind in ("float", "integer", "truth") and is_used:
        return [(int if kind != "truth" else bool)(state == truths[0]) for state in range(2)]
    values: list[Any] = [*domain.names]
    if kind in ("text", "category", "other") and not domain.bins:
        for value in reversed(table.dataset({column: ()}).states[0]):
            if (state := find_label(domain, value)) is not None:
                values[state] = value
    return values


def _inside(low: Any, high: Any, is_whole: bool, domain: Domain, state: int) -> float:
    """The middle of a bin. One without end counts as being as wide as the others are on average."""
    assert domain.bins is not None
    edges = [float(edge) for edge in domain.bins.edges if math.isfinite(edge)] or [0.0]
    width = (edges[-1] - edges[0]) / (len(edges) - 1) if edges[-1] > edges[0] else abs(edges[0]) / 2 or 1.0
    ends = [max(float(low), edges[0] - width), min(float(high), edges[-1] + width)]
    ends[0] = max(ends[0], 0) if edges[0] > 0 else ends[0]  # what starts above 0 seldom goes below it
    middle = float(f"{sum(ends) / 2:.15g}")
    whole = [own for own in (math.floor(middle), math.ceil(middle)) if is_whole and domain.find(own) == state]
    return whole[0] if whole else middle


def impute(engine: Engine, frame: Any, blank: Any, ignore: Any) -> Any:
    return applied(frame, lambda first: _Imputer(engine, first, (), blank, ignore))
