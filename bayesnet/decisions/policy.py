"""One decision's best policy, as users read it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bayesnet.decisions.solving import Solution
from bayesnet.decisions.wording import Situations, situations, spoken
from bayesnet.display import encodable, listed, printable, quoted
from bayesnet.errors import BayesNetError, UnknownNameError, warn
from bayesnet.inference.problem import index_of
from bayesnet.language.evidence import ByName, read_event
from bayesnet.model.evidence import states_of
from bayesnet.tabular import Columns, Tabular, columns_of


class Policy(Tabular, Mapping[tuple[str, ...], str]):
    """The best choice for each combination of the states of `knowing` that can occur; the first, in a tie.

    `knowing` is what the decision knows, less whatever the arrows show to be of no use. The table also covers
    what follows an earlier choice that is not the best. It prints as a sentence, which does not.
    """

    def __init__(self, solution: Solution, decision: int) -> None:
        self._solution, self._model, self._position = solution, solution.engine.model, decision
        self._table, self._choices = solution.policies[decision], self._model.variables[decision].states
        self._shape = [self._model.sizes[v] for v in self._table.known]
        self.decision = self._model.labels.names[decision]
        self.knowing = tuple([self._model.labels.names[v] for v in self._table.known])

    @property
    def depends_on(self) -> tuple[str, ...]:
        """The variables that the choice really depends on, if the earlier choices were the best."""
        return tuple([self._model.labels.names[v] for v in self._situations.known])

    def best(self, situation: ByName | None = None) -> tuple[str, ...]:
        """All the best choices in a situation, which need name only what settles them."""
        known, index = self._table.known, self._read(situation or {})
        best = self._table.best.reshape(*self._shape, -1)[index_of(known, index)].reshape(
            -1, len(self._choices)
        )
        if not (best == best[0]).all() or best.all():
            rows = self._solution.possible[self._position].reshape(self._shape)[index_of(known, index)]
            if not rows.any():
                warn(f"That situation cannot occur, so any choice of {quoted(self.decision)} is as good.")
                return self._choices
            best = best[rows.ravel()]
        if not (best == best[0]).all():
            missing = listed([name for v, name in zip(known, self.knowing, strict=True) if v not in index])
            raise BayesNetError(f"The best choice of {quoted(self.decision)} depends on more. Add: {missing}")
        return tuple([self._choices[choice] for choice in np.flatnonzero(best[0]).tolist()])

    def clauses(self) -> list[str]:
        """The policy in words, a clause for each case."""
        return spoken(self._model, self._position, self._situations)

    def _frame_columns(self) -> Columns:
        names = [*self.knowing, self.decision]
        return columns_of(
            (dict(zip(names, (*own, choice), strict=True)) for own, choice in self.items()), names
        )

    def to_dict(self) -> dict[str, Any]:
        """The sentence, and the rows behind it."""
        (known, states, verdicts, choices), variables = self._situations, self._model.variables
        rows = [
            {
                "given": {variables[v].name: variables[v].states[s] for v, s in zip(known, row, strict=True)},
                "best": [self._choices[choice] for choice in choices[verdict]],
            }
            for row, verdict in zip(states.tolist(), verdicts.tolist(), strict=True)
        ]
        return {"text": "; ".join(self.clauses()), "depends_on": list(self.depends_on), "rows": rows}

    @cached_property
    def _situations(self) -> Situations:
        return situations(self._model, self._table, self._solution.reached[self._position])

    def _read(self, situation: ByName) -> dict[int, int]:
        model, solution, index = self._model, self._solution, {}
        evidence, unknown = solution.evidence, []
        knows = solution.knows(self._position)
        for v, allowed in read_event(model, situation, "situation").items():
            name, assumed = quoted(model.labels.names[v]), evidence.given.get(v, evidence.do.get(v))
            if not isinstance(allowed, int):
                raise BayesNetError(f"{name} is given several states. Name one, or leave it out.")
            if (v in evidence.given or isinstance(assumed, int)) and allowed not in states_of(assumed):  # type: ignore[arg-type]
                raise BayesNetError(f"This policy was found for another state of {name}. Call decide again.")
            if v not in knows and not isinstance(assumed, int):
                unknown.append(name)
            index[v] = allowed
        if unknown:
            warn(
                f"{quoted(self.decision)} is taken without knowing {listed(unknown)}, so that has no effect. "
                "To decide with it, list it under knowing, or pass it to decide as given."
            )
        return index

    def __getitem__(self, states: object) -> str:
        if isinstance(states, Mapping):
            return self.best(states)[0]
        key = states if isinstance(states, tuple | list) else (states,)
        if len(key) != len(self.knowing):
            remedy = (
                f"Give one state each of: {listed(self.knowing)}" if self.knowing else "Its one key is ()."
            )
            raise UnknownNameError(f"{quoted(states)} is no situation", remedy)
        row = 0
        for v, state in zip(self._table.known, key, strict=True):
            row = row * self._model.sizes[v] + self._model.variables[v].state(state)
        if not self._solution.possible[self._position][row]:
            raise UnknownNameError(f"{quoted(states)} cannot occur")
        return self._choices[int(self._table.best[row].argmax())]

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        names = [self._model.variables[v].states for v in self._table.known]
        for row in np.argwhere(self._solution.possible[self._position].reshape(self._shape)).tolist():
            yield tuple([own[state] for own, state in zip(names, row, strict=True)])

    def __len__(self) -> int:
        return int(self._solution.possible[self._position].sum())

    def __repr__(self) -> str:
        return encodable(f"{printable(self.decision)}: {'; '.join(self.clauses())}")

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))
