"""What a table of cases says about a network's tables: counts, or their expected values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bayesnet.cases.flat_tables import FlatTables
from bayesnet.cases.inferred import InferredPart
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array, flat_positions
from bayesnet.model.graph import Model


class Counter:
    """Cases made ready for counting: complete ones are counted once, and the others merged where alike.

    `impossible` holds the positions of the cases that break a rule or a gate. They are left out.
    `visible` has each table's counts from the cases that show its variable and all its parents. `direct` has
    the counts that need no inference: those from complete cases, and all of a table that is always seen.
    """

    def __init__(self, engine: Engine, columns: Sequence[int], codes: Array) -> None:
        self.engine, self.columns = engine, tuple(columns)
        flat = self.flat = FlatTables(engine.model)
        whole = (codes.min(axis=0) >= 0) & (len(columns) == len(flat.model.variables))
        complete = codes if whole.all() else codes.compress(whole, axis=1)
        logs = self._declared_logs(complete)
        possible = logs > -np.inf
        self.impossible = np.flatnonzero(whole)[~possible]
        self._declared_log = float(logs[possible].sum())
        self.direct = self._visible(complete if possible.all() else complete.compress(possible, axis=1))

        partial = np.flatnonzero(~whole & (codes.max(axis=0) >= 0))
        self.codes, which = _distinct(codes.take(partial, axis=1))
        self.weights = np.bincount(which).astype(float)
        self._part = InferredPart(engine, flat, columns, self.codes)
        if len(partial) and len(flat.tables) < len(flat.model.variables):
            # With every table uniform, only a rule or a gate can make a case impossible.
            ones = np.ones(flat.size)
            _, logs = self._part.infer(flat.normalised(ones, ones), self.codes, self.weights)
            possible = logs > -np.inf
            self.impossible = np.union1d(self.impossible, partial[~possible[which]])
            self.codes, self.weights = self.codes.compress(possible, axis=1), self.weights[possible]

        self.visible = self.direct
        if len(self.weights):
            self.visible = self.direct + self._visible(self.codes, self.weights)
            for v in self._part.always_seen:
                self.direct[flat.spans[v]] = self.visible[flat.spans[v]]

    def expected(self, entries: Array) -> tuple[Array, float]:
        """The expected counts, and the log-likelihood of the cases, under these tables."""
        log_likelihood = self._declared_log + weighted_logs(self.direct, entries)
        if not len(self.weights):
            return self.direct, log_likelihood
        counts, logs = self._part.infer(entries, self.codes, self.weights)
        return self.direct + counts, log_likelihood + float((self.weights * logs).sum())

    @property
    def needs_inference(self) -> bool:
        return bool(len(self.weights))

    def imagined(self, weight: float) -> Array:
        """What so many cases would have counted, had they followed the present network exactly."""
        from bayesnet.inference.batch import expected_counts

        return self.flat.joined(
            expected_counts(self.engine, (), np.empty((0, 1), np.int8), np.array([weight]))[0]
        )

    def _visible(self, codes: Array, weights: Array | None = None) -> Array:
        model, states = self.flat.model, dict(zip(self.columns, codes, strict=True))
        counts = np.zeros(self.flat.size)
        for v in self.flat.tables:
            if (own := family_counts(model, v, states, weights)) is not None:
                counts[self.flat.spans[v]] = own
        return counts

    def _declared_logs(self, complete: Array) -> Array:
        """The log of each complete case's chance under the rules and gates alone."""
        model, states = self.flat.model, dict(zip(self.columns, complete, strict=True))
        logs = np.zeros(cases := complete.shape[1])
        for v, variable in enumerate(model.variables):
            if cases and not variable.conditional.counted:
                logs += variable.conditional.log_chances([states[p] for p in model.parents[v]], states[v])
        return logs


def family_counts(
    model: Model, v: int, states: Mapping[int, Array], weights: Array | None = None
) -> Array | None:
    """A plain table's counts, from the cases that show its variable and all its parents, if any can."""
    family, variable = (*model.parents[v], v), model.variables[v]
    if not variable.conditional.counted or not all(member in states for member in family):
        return None
    own = [states[member] for member in family]
    entries = flat_positions(own, (model.sizes[member] for member in family), len(own[0]))
    if any(codes.min(initial=0) < 0 for codes in own):
        seen = np.min(own, axis=0) >= 0
        entries, weights = entries[seen], None if weights is None else weights[seen]
    return np.bincount(entries, weights, variable.rows.size)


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
