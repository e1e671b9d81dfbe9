"""Filling each blank of a table with its most probable state, given the other cells of its row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from bayesnet.cases.predicting import best_states, spellings
from bayesnet.cases.scoring import RESULTS_AT_ONCE, Scorer, applied
from bayesnet.data.dataset import BLANK, Place
from bayesnet.data.filling import filled
from bayesnet.data.frames import Table
from bayesnet.inference.batch import case_posteriors
from bayesnet.inference.engine import Engine
from bayesnet.model.bins import Bins
from bayesnet.model.conditionals import Array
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
                values = _values(model, v, kinds[column], table, column)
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


def _values(model: Model, v: int, kind: str, table: Table, column: int) -> list[Any]:
    """What stands for each state in a column of this kind: a number, a boolean, or text as spelt there."""
    domain = model.variables[v].domain
    truths = [domain.find(True), domain.find(False)] if len(domain.names) == 2 and not domain.bins else [None]
    if kind in ("float", "integer", "empty") and domain.bins:
        numbers = [*(model.recipe.medians.get(model.labels.names[v], ()) if model.recipe else ())]
        if [*map(domain.find, numbers)] != [*range(len(domain.names))]:
            numbers = [_inside(domain.bins, state, kind == "integer") for state in range(len(domain.names))]
        return [int(own) if kind == "integer" and own.is_integer() else own for own in numbers]
    if kind in ("float", "integer", "empty") and domain.numbers:
        return [int(own) if own.denominator == 1 else float(own) for own in domain.numbers]
    is_used = kind != "float" or not np.isnan(table.numbers(column)).all()
    if None not in truths and kind in ("float", "integer", "truth") and is_used:
        return [(int if kind != "truth" else bool)(state == truths[0]) for state in range(2)]
    return spellings(domain, table, column) if kind in ("text", "category", "other") else [*domain.names]


def _inside(bins: Bins, state: int, is_whole: bool) -> float:
    """The middle of a bin. Of one without end nothing is known but its edge, so it stays next to that."""
    low, high = map(float, bins.spans()[state])
    if math.isfinite(middle := float(f"{(low + high) / 2:.15g}")):
        choices = [middle]
    else:
        edge = Decimal(repr(next(filter(math.isfinite, (low, high)), 0.0))).normalize()
        step = Decimal(10) ** min(0, int(edge.as_tuple().exponent))
        choices = [float(edge), float(edge - step), float(edge + step)]
    wholes = [float(own) for near in choices for own in (math.floor(near), math.ceil(near)) if is_whole]
    return next((own for own in wholes + choices if bins.locate(np.array([own]))[0] == state), choices[0])


def impute(engine: Engine, frame: Any, blank: Any, ignore: Any) -> Any:
    return applied(frame, lambda first: _Imputer(engine, first, (), blank, ignore))
