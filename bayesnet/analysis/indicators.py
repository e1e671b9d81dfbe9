"""Extra yes/no variables that turn an event or an uncertain finding into a plain observation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesnet.analysis.hypothesis import Event
from bayesnet.model.conditionals import Array, Table
from bayesnet.model.domains import domain_of
from bayesnet.model.evidence import Finding, Forced, distribution_of, states_of
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

YES, NO = 0, 1


class Extension:
    """A model being extended. Its own variables keep their positions."""

    def __init__(self, model: Model) -> None:
        self._variables = list(model.variables)
        # Longer than any name in use, so that no new name can clash.
        self._prefix = "#" * (1 + max(map(len, model.labels.names)))

    def model(self) -> Model:
        return Model(tuple(self._variables))

    def indicator(self, event: Event) -> int:
        """A variable that is YES exactly when the event holds: the end of a chain of two-way ANDs."""
        chain: list[int] = []
        for variable, allowed in event.items():
            fits = np.isin(range(len(self._variables[variable].states)), states_of(allowed))
            chances = np.concatenate([fits, np.zeros_like(fits)]) if chain else fits
            chain = [self._child([*chain, variable], chances.astype(float))]
        return chain[0]

    def report(self, finding: Finding) -> int:
        """A variable whose being YES has the effect of the finding."""
        return self._child([finding.variable], np.array(finding.weights, dtype=float))

    def force(self, variable: int, forced: Forced) -> None:
        """Build an intervention into the model."""
        old = self._variables[variable]
        row = np.array([distribution_of(forced, len(old.states))], dtype=float)
        self._variables[variable] = Variable(old.name, old.domain, (), Table(row))

    def _child(self, parents: Sequence[int], chances: Array) -> int:
        own = [self._variables[parent] for parent in parents]
        table = Table(np.stack([chances, 1 - chances], axis=1), tuple(len(parent.states) for parent in own))
        name, names = f"{self._prefix}{len(self._variables)}", tuple(parent.name for parent in own)
        self._variables.append(Variable(name, domain_of(("yes", "no")), names, table))
        return len(self._variables) - 1
