"""The choices that a table of cases records. Each counts as an intervention in its row.

The cases are read by a network that chooses by lot, with the chance of the lot taken out again. That is exact
wherever a row records each choice that its other cells depend on, and any other row is refused.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bayesnet.data.dataset import Place
from bayesnet.display import quoted
from bayesnet.errors import OpenDecisionError
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import downstream
from bayesnet.model.policies import by_lot


class Choices:
    """`engine` has no decisions. It answers for the cases that `lot_logs` accepts."""

    def __init__(self, engine: Engine) -> None:
        self.decisions = engine.model.decisions
        self.engine = engine.derive(by_lot, lambda: by_lot(engine.model)) if self.decisions else engine

    def lot_logs(self, columns: Sequence[int], codes: Array, targets: Sequence[int], place: Place) -> Array:
        """The log of the chance that the lot gives to each case's choices. Raises OpenDecisionError."""
        model, logs = self.engine.model, np.zeros(codes.shape[1])
        for decision in self.decisions:
            below = downstream(model, [decision])
            is_needed = (codes[[v in below for v in columns]] >= 0).any(axis=0) | (
                not below.isdisjoint(targets)
            )
            is_recorded = (codes[[v == decision for v in columns]] >= 0).any(axis=0)
            if (unrecorded := is_needed & ~is_recorded).any():
                name = quoted(model.labels.names[decision])
                where = f"in {place(int(unrecorded.argmax()))}" if is_recorded.any() else "in any row"
                raise OpenDecisionError(
                    f"The cases depend on the decision {name}, which has no probabilities, and its choice is "
                    f"not given {where}. Record it in a column {name}, which cannot be a target. In Python, "
                    "decide().network takes cases under the best policy."
                )
            logs -= is_recorded * math.log(model.sizes[decision])
        return logs
