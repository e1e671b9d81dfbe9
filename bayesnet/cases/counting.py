"""What a table of cases says about a network's tables: counts, or their expected values.

Cases are tallied a piece at a time. Complete ones are counted and dropped, and the others merged where alike.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from bayesnet.cases.choices import Choices
from bayesnet.cases.flat_tables import FlatTables
from bayesnet.cases.inferred import InferredPart
from bayesnet.data.dataset import BLANK, Place
from bayesnet.inference.engine import Engine
from bayesnet.inference.problem import upstream
from bayesnet.model.conditionals import Array, flat_positions
from bayesnet.model.evidence import NO_EVIDENCE
from bayesnet.model.graph import Model

_ROWS_AT_ONCE = 1 << 18


class Merged(NamedTuple):
    """Different cases, a column each, with their total weights. Those from other pieces may repeat them."""

    codes: Array
    weights: Array

    @staticmethod
    def of(codes: Array, weights: Array) -> Merged:
        if not codes.size:
            return Merged(codes[:, :0], weights[:0])
        cases = np.ascontiguousarray(codes.T).view(f"V{len(codes) * codes.itemsize}").ravel()
        _, first, which = np.unique(cases, return_index=True, return_inverse=True)
        return Merged(codes.take(first, axis=1), np.bincount(which, weights))

    @staticmethod
    def joined(parts: Sequence[Merged]) -> Merged:
        codes, weights = zip(*parts, strict=True)
        return parts[0] if len(parts) == 1 else Merged.of(np.hstack(codes), np.concatenate(weights))


class Tallied(NamedTuple):
    """Some cases. Those that are `impossible`, whatever is learnt, are left out of all but `rows`."""

    rows: int
    weight: float
    complete: int
    impossible: int
    first_impossible: str
    direct: Array  # the counts of the plain tables, from the complete cases
    known_log: float  # the part of the log-likelihood that is known already, as nothing learnt changes it
    gated: list[Merged]  # the complete cases, as far as the gates read them
    partial: list[Merged]

    def plus(self, other: Tallied) -> Tallied:
        total = Tallied(*(a + b for a, b in zip(self, other, strict=True)))  # type: ignore[operator]
        gated, partial = _compacted(total.gated), _compacted(total.partial)
        first = self.first_impossible or other.first_impossible
        return total._replace(first_impossible=first, gated=gated, partial=partial)


def _compacted(parts: list[Merged]) -> list[Merged]:
    """Merged into one whenever the rest outgrow the first, so that each case is sorted only a few times."""
    return (
        [Merged.joined(parts)]
        if sum(len(own.weights) for own in parts[1:]) >= len(parts[0].weights)
        else parts
    )


class Tallier:
    """Tallies cases that have a code for each of the `observed` variables. It learns the `wanted` ones.

    The cases say nothing about a variable that has nothing observed at or below it, so its model has only the
    `relevant` ones, and `columns` are positions in that.
    """

    def __init__(self, engine: Engine, observed: Sequence[int], wanted: Container[str] | None) -> None:
        self._given, self._choices = (engine, wanted), Choices(engine)
        engine, self.observed = self._choices.engine, tuple(observed)
        model, self.relevant = engine.model, upstream(engine.model, NO_EVIDENCE, observed)
        if 0 < len(self.relevant) < len(model.variables):
            variables = tuple(model.variables[v] for v in self.relevant)
            engine = Engine(replace(model, variables=variables, utilities=()), engine.limits)
        self.engine, self.columns = engine, np.searchsorted(self.relevant, observed).tolist()
        flat = self.flat = FlatTables(engine.model, wanted if self.relevant else ())
        self._kept = [v for v in range(len(self.relevant)) if v not in flat.tables]
        gates = [v for v in flat.tables if not flat.model.variables[v].conditional.counted]
        self.gates = InferredPart(engine, flat, self.columns, gates)

    def __call__(self, columns: Sequence[Array], weights: Array | None, place: Place) -> Tallied:
        """The tally of a piece of any length."""
        count = len(columns[0])
        parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, max(count, 1), _ROWS_AT_ONCE))
        return total(
            self._tally(
                np.stack([own[part] for own in columns]),
                None if weights is None else weights[part],
                lambda row, start=part.start: place(start + row),  # type: ignore[misc]
            )
            for part in parts
        )

    def narrowed(self, tallied: Tallied) -> tuple[Tallier, Tallied]:
        """The same without any column that was always blank. In that event no case was complete."""
        partial = Merged.joined(tallied.partial)
        filled = partial.codes.max(axis=1, initial=BLANK) > BLANK
        if filled.all() or tallied.complete:
            return self, tallied._replace(partial=[partial])
        observed = [v for v, is_filled in zip(self.observed, filled, strict=True) if is_filled]
        tallier = Tallier(self._given[0], observed, self._given[1])
        found = tallier._tally(partial.codes[filled], partial.weights, str, with_lots=False)
        log = tallied.known_log + found.known_log
        return tallier, tallied._replace(
            direct=found.direct, known_log=log, gated=found.gated, partial=found.partial
        )

    def _tally(self, codes: Array, given: Array | None, place: Place, with_lots: bool = True) -> Tallied:
        rows, flat = codes.shape[1], self.flat
        weights = np.ones(rows) if given is None else given
        logs = -self._choices.lot_logs(self.observed, codes, (), place) if with_lots else np.zeros(rows)
        whole = (codes.min(axis=0, initial=0) > BLANK) & (len(self.columns) == len(self.relevant))
        partial = ~whole & (codes.max(axis=0, initial=BLANK) > BLANK)
        if self._kept and whole.any():
            states = dict(zip(self.columns, codes[:, whole], strict=True))
            for v in self._kept:
                parents = [states[parent] for parent in flat.model.parents[v]]
                logs[whole] += flat.model.variables[v].conditional.log_chances(parents, states[v])
        if partial.any() and any(flat.model.variables[v].conditional.has_zeros for v in self._kept):
            # With uniform numbers wherever they are learnt, only what is kept can make a case impossible.
            distinct, which = np.unique(codes[:, partial], axis=1, return_inverse=True)
            everything = InferredPart(self.engine, flat, self.columns, range(len(self.relevant)))
            found = everything.infer(flat.uniform(), distinct, np.ones(distinct.shape[1]))[1]
            logs[partial] += np.where(found == -np.inf, -np.inf, 0)[which.ravel()]
        impossible, used = (logs == -np.inf) & (weights > 0), (logs > -np.inf) & (weights > 0)
        whole, partial = whole & used, partial & used
        complete = codes if whole.all() else codes.compress(whole, axis=1)
        return Tallied(
            rows,
            float(weights[used].sum()),
            complete.shape[1],
            int(impossible.sum()),
            place(int(impossible.argmax())) if impossible.any() else "",
            self.visible(complete, None if given is None else weights[whole]),
            float((logs[used] * weights[used]).sum()),
            [Merged.of(complete[self.gates.used], weights[whole])],
            [Merged.of(codes.compress(partial, axis=1), weights[partial])],
        )

    def visible(self, codes: Array, weights: Array | None) -> Array:
        """Each plain table's counts, from the cases that show its variable and all its parents."""
        states = dict(zip(self.columns, codes, strict=True))
        found = {v: family_counts(self.flat.model, v, states, weights) for v in self.flat.tables}
        return self.flat.joined({v: own for v, own in found.items() if own is not None})


def total(pieces: Iterable[Tallied]) -> Tallied:
    return reduce(Tallied.plus, pieces)


class Counter:
    """The counts that tallied cases are expected to give.

    `visible` has each table's counts from the cases that show its variable and all its parents. `direct` has
    the counts that need no inference: those from complete cases, and all of a table that is always seen.
    """

    def __init__(self, tallier: Tallier, tallied: Tallied) -> None:
        flat, partial = tallier.flat, Merged.joined(tallied.partial)
        self.flat, self._engine, self._known_log = flat, tallier.engine, tallied.known_log
        self.direct = self.visible = tallied.direct
        self._parts = [(tallier.gates, gated)] if len((gated := Merged.joined(tallied.gated)).weights) else []
        if len(partial.weights):
            model, self.direct = flat.model, self.direct.copy()
            filled = {v for v, own in zip(tallier.columns, partial.codes, strict=True) if own.min() > BLANK}
            seen = {v for v in flat.tables if model.variables[v].conditional.counted}
            seen = {v for v in seen if filled.issuperset((v, *model.parents[v]))}
            self.visible = self.visible + tallier.visible(*partial)
            for v in seen:
                self.direct[flat.spans[v]] = self.visible[flat.spans[v]]
            inferred = [v for v in range(len(model.variables)) if v not in seen]
            part = InferredPart(tallier.engine, flat, tallier.columns, inferred)
            self._parts.append((part, Merged(partial.codes[part.used], partial.weights)))

    @property
    def needs_inference(self) -> bool:
        return bool(self._parts)

    def expected(self, entries: Array) -> tuple[Array, float]:
        """The expected counts, and the log-likelihood of the cases, under these tables."""
        counts, log_likelihood = self.direct, self._known_log + weighted_logs(self.direct, entries)
        for part, cases in self._parts:
            own, logs = part.infer(entries, *cases)
            counts, log_likelihood = counts + own, log_likelihood + float((cases.weights * logs).sum())
        return counts, log_likelihood

    def imagined(self, weight: float) -> Array:
        """What so many cases would have counted, had they followed the present network exactly."""
        from bayesnet.inference.batch import expected_counts

        return self.flat.joined(
            expected_counts(self._engine, (), np.empty((0, 1), np.int8), np.array([weight]))[0]
        )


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
