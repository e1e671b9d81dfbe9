"""What sequences say about the tables that their steps share."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesnet.cases.counting import family_counts
from bayesnet.cases.flat_tables import FlatTables
from bayesnet.errors import ImpossibleEvidenceError
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable
from bayesnet.temporal.sequences import Passes, Steps

_MOST_IMAGINED = 10_000  # steps


class StepCounter:
    """Offers what a `Counter` does. A step that breaks a rule is refused, since it cannot be left out."""

    def __init__(self, engine: Engine, steps: Steps, wanted: Container[str] | None = None) -> None:
        model = self._model = engine.model
        assert model.time is not None
        self._engine, self._steps, self._passes = engine, steps, Passes(engine, steps, "count")
        slices, self._first = self._passes.stepper.slices, model.first_step()
        self.relevant = sorted(v for v in slices.needed if v < model.own)
        # A variable has a table at step 1 (True), and another after it if it has a `first`.
        self._tables = {(True, v): self._first.variables[v] for v in self.relevant}
        self._tables |= {
            (False, v): own for v in self.relevant if (own := model.variables[v]).name in model.time.first
        }
        self._numbers = {key: number for number, key in enumerate(self._tables)}
        shells = (replace(own, name=str(key), parents=()) for key, own in self._tables.items())
        keys = {str(key) for key, own in self._tables.items() if wanted is None or own.name in wanted}
        self.flat = FlatTables(Model(tuple(shells)), keys)
        has_gates = not all(self.flat.model.variables[v].conditional.counted for v in self.flat.tables)
        self.needs_inference = has_gates or not slices.fixed.issuperset(self.relevant)

        later = {v: own[1:][~steps.firsts[1:]] for v, own in steps.codes.items()}
        later |= {s: steps.codes[v][:-1][~steps.firsts[1:]] for v, s in model.stand_ins.items() if v in later}
        first = {v: own[steps.firsts] for v, own in steps.codes.items()}
        counted = [(True, v, self._first, first) for v in self.relevant]
        counted += [(False, v, model, later) for v in self.relevant if v not in slices.constants]
        self.direct = self.visible = self._flattened(
            {(is_first, v): family_counts(own, v, states) for is_first, v, own, states in counted}
        )

    def expected(self, entries: Array) -> tuple[Array, float]:
        """The expected counts, and the log-likelihood of the steps, under these tables."""
        try:
            counts, log_likelihood = self._passes.with_model(self._with_entries(entries)).counts()
        except ImpossibleEvidenceError:
            # With uniform numbers wherever they are learnt, only what is kept can make a step impossible.
            self._passes.with_model(self._with_entries(self.flat.uniform())).counts()
            return np.zeros(self.flat.size), -math.inf
        return self._flattened(counts), log_likelihood

    def imagined(self, weight: float) -> Array:
        """What so many steps would have counted under the present network and the recorded choices."""
        count = min(math.ceil(weight), len(self._steps.firsts), _MOST_IMAGINED)
        codes = {
            v: own[:count] if v in self._model.decisions else np.full(count, -1, np.int8)
            for v, own in self._steps.codes.items()
        }
        steps = Steps(codes, self._steps.firsts[:count], self._steps.place)
        return self._flattened(Passes(self._engine, steps, "count").counts()[0]) * (weight / count)

    def learnt(
        self, entries: Array, support: Array | None = None
    ) -> tuple[dict[str, Variable], dict[str, Variable]]:
        """The variables that have new tables, by name: those of later steps, and those of `first`."""
        assert self._model.time is not None
        found: tuple[dict[str, Variable], dict[str, Variable]] = {}, {}
        for number, ((is_first, _), own) in enumerate(self._tables.items()):
            if number in self.flat.tables:
                shell = self.flat.variable_with(number, entries, support)
                is_own = is_first and own.name in self._model.time.first
                found[is_own][own.name] = replace(shell, name=own.name, parents=own.parents)
        return found

    def _with_entries(self, entries: Array) -> Model:
        model, (later, first) = self._model, self.learnt(entries)
        assert model.time is not None
        variables = tuple(later.get(own.name, own) for own in model.variables)
        return replace(
            model, variables=variables, time=model.time._replace(first={**model.time.first, **first})
        )

    def _flattened(self, counts: Mapping[tuple[bool, int], Array | None]) -> Array:
        found: dict[int, Any] = {}
        for (is_first, v), own in counts.items():
            if own is not None:
                number = self._numbers.get((is_first, v), self._numbers[True, v])
                found[number] = found.get(number, 0) + own.ravel()
        return self.flat.joined(found)
