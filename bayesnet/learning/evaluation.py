"""How well some posteriors predict what was true."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.analysis.report import Block, Heading, Report, Table
from bayesnet.display import counted, percent, quantity
from bayesnet.model.conditionals import Array, logs
from bayesnet.model.variable import Variable
from bayesnet.tabular import Columns, plain, spare

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

_BANDS, _FEWEST_IN_BAND = 10, 10
_MOST_PRINTED = 20  # states


class Confusion(Report, Mapping[str, Mapping[str, float]]):
    """The cases by their true state, and then by the state that was predicted."""

    def __init__(self, variable: Variable, counts: Array) -> None:
        self._variable, self._counts = variable, counts.astype(np.int64) if not (counts % 1).any() else counts

    def __getitem__(self, state: object) -> Mapping[str, float]:
        return dict(
            zip(self._variable.states, self._counts[self._variable.state(state)].tolist(), strict=True)
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._variable.states)

    def __len__(self) -> int:
        return len(self._counts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._counts, dtype)

    def to_dict(self) -> dict[str, Any]:
        return dict(self.items())

    def _frame_columns(self) -> Columns:
        return {spare("actual", self): [*self], **dict(zip(self, self._counts.T.tolist(), strict=True))}

    def blocks(self) -> Iterator[Block]:
        if len(self) > _MOST_PRINTED:
            yield f"Its {len(self):,} states are too many to print. See confusion.to_frame(), or --json."
            return
        rows = [[state, *map(quantity, own.values())] for state, own in self.items()]
        yield Table([["actual \\ predicted", *self], *rows], "<" + ">" * len(self))


class Evaluation(Report):
    """The `accuracy` of the most probable state, the mean `log_loss` in nats, the `auc` and the `confusion`.

    With more than two states, `auc` is the mean of each against the rest. It is NaN if only one state occurs.
    `baseline` is the accuracy of always naming the commonest state.
    """

    def __init__(
        self, variable: Variable, truth: Array, posteriors: Array, weights: Array, about: dict[str, Any]
    ):
        """`posteriors` has a row per state, and NaN for a case that cannot happen, which counts as wrong."""
        size, is_possible = len(posteriors), ~np.isnan(posteriors[0])
        chances, total = np.nan_to_num(posteriors), float(weights.sum())
        pairs = (truth.astype(np.intp) * size + chances.argmax(axis=0))[is_possible]
        counts = np.bincount(pairs, weights[is_possible], size**2).reshape(size, size).astype(float)
        self.target, self.confusion, self._about = variable.name, Confusion(variable, counts), about
        self.rows, self.folds = about["rows"], about["folds"]
        self.accuracy = float(counts.trace() / total)
        self.baseline = float(np.bincount(truth, weights).max() / total)
        self.log_loss = float(-(weights * logs(chances[truth, np.arange(len(truth))])).sum() / total) + 0.0
        # Of two states, the second says nothing that the first does not.
        states = [variable.domain.find("yes") or 0] if size == 2 else range(size)
        areas = [area for s in states if not math.isnan(area := _area(chances[s], truth == s, weights))]
        self.auc = sum(areas) / len(areas) if areas else math.nan
        self.calibration = {
            variable.states[s]: _bands(
                chances[s][is_possible], (truth == s)[is_possible], weights[is_possible]
            )
            for s in states
        }

    def chart(self) -> Chart:
        """How often each state was true, against the probability it was given. Needs the extra `plots`."""
        from bayesnet.render.calibration import calibration

        return calibration(self.target, self.calibration)

    def to_dict(self) -> dict[str, Any]:
        found = self._figures() | self._about | {"confusion": self.confusion.to_dict()}
        return dict(plain(found | {"calibration": self.calibration}))

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("target", "accuracy", "baseline", "log_loss", "auc")}

    def _frame_columns(self) -> Columns:
        return {name: [value] for name, value in (self._figures() | {"rows": self.rows}).items()}

    def blocks(self) -> Iterator[Block]:
        how = f", each by a network learnt from the other folds of {self.folds}" if self.folds else ""
        yield f"Predicting {self.target} in {counted(self.rows, 'row')}{how}"
        rows = [
            [
                "accuracy",
                percent(self.accuracy),
                f"always naming the commonest state gives {percent(self.baseline)}",
            ],
            ["log loss", f"{self.log_loss:.3g}", "lower is better, and 0 is certain and right"],
            [
                "AUC",
                "none" if math.isnan(self.auc) else f"{self.auc:.3f}",
                "1 ranks every case rightly, and 0.5 by chance",
            ],
        ]
        yield Table(rows, "<><")
        if unlabelled := self._about["unlabelled_rows"]:
            yield f"Left out, since {self.target} is blank: {counted(unlabelled, 'row')}."
        yield from (f"Skipped {what}" for what in self._about["skipped"])
        if relearnt := self._about["relearnt"]:
            yield f"Learnt anew in each fold, with the default prior counts: {', '.join(relearnt)}."
        if relearnt and "arrows" not in relearnt:
            yield "The arrows stayed. If they were chosen by looking at these rows, the figures flatter them."
        if self._about["rows_were_split"]:
            yield (
                "A row counted as so many separate cases as its weight, which could fall in different folds. "
                "If the weights are those of a survey, divide them by their mean."
            )
        if self._about["is_fitted"] and not self.folds:
            yield "If the network learnt from these same rows, the figures flatter it. Folds avoid that."
        yield Heading("Confusion")
        yield from self.confusion.blocks()


def _area(scores: Array, is_true: Array, weights: Array) -> float:
    """The chance that a true case outranks a false one, with half for a tie."""
    # Equal posteriors that were worked out along different routes may differ in their last digits.
    mantissas, exponents = np.frexp(np.where(scores > 0.5, scores - 1, scores))
    rounded = np.ldexp(mantissas.round(12), exponents)
    order = np.lexsort((rounded, scores > 0.5))
    is_new = (np.diff(rounded[order]) != 0) | np.diff(scores[order] > 0.5)
    ranks = np.append(0, is_new.cumsum())
    true, false = (np.bincount(ranks, (weights * own)[order]) for own in (is_true, ~is_true))
    pairs = true.sum() * false.sum()
    return float(true @ (false.cumsum() - false / 2) / pairs) if pairs else math.nan


def _bands(chances: Array, is_true: Array, weights: Array) -> list[dict[str, float]]:
    """For each tenth of the scale: its cases, their mean probability, and how often they were true.

    A tenth with too few cases to tell anything joins the next.
    """
    bands = np.minimum(chances * _BANDS, _BANDS - 1).astype(np.intp)
    sums = np.array([np.bincount(bands, weights * own, _BANDS) for own in (1, chances, is_true)]).T
    merged: list[Array] = []
    for own in sums[sums[:, 0] > 0]:
        merged.append(merged.pop() + own if merged and merged[-1][0] < _FEWEST_IN_BAND else own)
    if len(merged) > 1 and merged[-1][0] < _FEWEST_IN_BAND:
        merged.append(merged.pop() + merged.pop())
    return [
        {"predicted": p / n, "observed": hits / n, "cases": n}
        for n, p, hits in map(np.ndarray.tolist, merged)
    ]
