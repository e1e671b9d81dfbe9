"""What a table of cases says about a network's tables: counts, or their expected values.

The entries of all the tables being learnt lie end to end in one flat array, as do their counts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from bayesnet.cases.families import flat_positions, gate_log_absent
from bayesnet.inference.engine import Engine
from bayesnet.model.graph import Model
from bayesnet.model.variable import Array


class Layout:
    """Where each of a model's plain tables lies in the flat array. Rules and gates have no place."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.tables = {v: own.rows for v, own in enumerate(model.variables) if own.kind == "table"}
        self._ends = list(accumulate(rows.size for rows in self.tables.values()))
        heights = [len(rows) for rows in self.tables.values()]
        self._widths = np.repeat(np.array([model.sizes[v] for v in self.tables], np.intp), heights)
        self._starts = self._widths.cumsum() - self._widths

    def flat(self, tables: Mapping[int, Array]) -> Array:
        return np.concatenate([np.empty(0), *(tables[v].ravel() for v in self.tables)])

    def row_totals(self, values: Array) -> Array:
        """For each entry, the sum of its row."""
        return np.repeat(np.add.reduceat(values, self._starts), self._widths)

    def normalised(self, counts: Array, otherwise: Array) -> Array:
        """Each row as shares of its total; a row without counts is taken from `otherwise`."""
        totals = self.row_totals(counts)
        shares: Array = np.divide(counts, totals, out=otherwise.copy(), where=totals > 0)
        return shares

    def model_with(self, entries: Array) -> Model:
        variables = list(self.model.variables)
        for (v, rows), end in zip(self.tables.items(), self._ends, strict=True):
            learnt = entries[end - rows.size : end].reshape(rows.shape)
            variables[v] = replace(variables[v], rows=learnt, written=None, declaration=None)
        return replace(self.model, variables=tuple(variables))


class Counter:
    """Cases made ready for counting: complete ones are counted once, and the others merged where alike.

    `impossible` holds the positions of the cases that break a rule or a gate. They are left out.
    """

    def __init__(self, engine: Engine, columns: Sequence[int], codes: Array) -> None:
        self.declared, self.columns = engine, tuple(columns)
        layout = self.layout = Layout(engine.model)
        whole = (codes.min(axis=0) >= 0) & (len(columns) == len(layout.model.variables))
        complete = codes if whole.all() else codes.compress(whole, axis=1)
        logs = self._declared_logs(complete)
        possible = logs > -np.inf
        self.impossible = np.flatnonzero(whole)[~possible]
        self._declared_log = float(logs[possible].sum())
        self.complete = self._visible(complete if possible.all() else complete.compress(possible, axis=1))

        partial = np.flatnonzero(~whole & (codes.max(axis=0) >= 0))
        self.codes, which = _distinct(codes.take(partial, axis=1))
        self.weights = np.bincount(which).astype(float)
        if len(partial) and len(layout.tables) < len(layout.model.variables):
            # With every table uniform, only what stays as declared can rule a case out.
            ones = np.ones_like(self.complete)
            possible = self._infer(layout.normalised(ones, ones))[1] > -np.inf
            self.impossible = np.union1d(self.impossible, partial[~possible[which]])
            self.codes, self.weights = self.codes.compress(possible, axis=1), self.weights[possible]

    def visible(self) -> Array:
        """The counts of the cases in which a variable and all its parents are observed."""
        counts: Array = self.complete + self._visible(self.codes, self.weights)
        return counts

    def expected(self, entries: Array) -> tuple[Array, float]:
        """The expected counts, and the log-likelihood of the cases, under these tables."""
        log_likelihood = self._declared_log + weighted_logs(self.complete, entries)
        if not len(self.weights):
            return self.complete, log_likelihood
        counts, logs = self._infer(entries)
        return self.complete + counts, log_likelihood + float((self.weights * logs).sum())

    def _infer(self, entries: Array) -> tuple[Array, Array]:
        from bayesnet.inference.batch import expected_counts

        engine = self.declared.with_model(self.layout.model_with(entries))
        counts, logs = expected_counts(engine, self.columns, self.codes, self.weights)
        return self.layout.flat(counts), logs

    def _visible(self, codes: Array, weights: Array | None = None) -> Array:
        model, states = self.layout.model, dict(zip(self.columns, codes, strict=True))
        counts = {}
        for v, rows in self.layout.tables.items():
            family = (*model.parents[v], v)
            counts[v] = np.zeros(rows.size)
            if all(member in states for member in family):
                own = [states[member] for member in family]
                entries = flat_positions(own, (model.sizes[member] for member in family), codes.shape[1])
                if weights is None:
                    counts[v] += np.bincount(entries, minlength=rows.size)
                else:
                    seen = np.min(own, axis=0) >= 0
                    counts[v] += np.bincount(entries[seen], weights[seen], rows.size)
        return self.layout.flat(counts)

    def _declared_logs(self, complete: Array) -> Array:
        """The log of each complete case's chance under the rules and gates alone."""
        model, states = self.layout.model, dict(zip(self.columns, complete, strict=True))
        logs = np.zeros(cases := complete.shape[1])
        for v, variable in enumerate(model.variables):
            if variable.kind == "table" or not cases:
                continue
            parents = [states[parent] for parent in model.parents[v]]
            with np.errstate(divide="ignore"):
                if variable.kind == "noisy_or":
                    absent = gate_log_absent(variable, parents, cases)
                    logs += np.where(states[v], absent, np.log(-np.expm1(absent)))
                else:
                    rows = flat_positions(parents, variable.parent_sizes, cases)
                    logs += np.log(variable.rows[rows, states[v]])
        return logs


def weighted_logs(counts: Array, entries: Array) -> float:
    """The sum of count × log(entry), in which an entry that is never counted may be 0."""
    counted = counts > 0
    with np.errstate(divide="ignore"):
        return float((counts[counted] * np.log(entries[counted])).sum())


def _distinct(codes: Array) -> tuple[Array, Array]:
    """The different cases, and which of them each case is."""
    cases = np.ascontiguousarray(codes.T).view(f"V{len(codes) * codes.itemsize}").ravel()
    _, first, which = np.unique(cases, return_index=True, return_inverse=True)
    return codes.take(first, axis=1), which
