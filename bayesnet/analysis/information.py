"""What to observe next: mutual information with a target, given the evidence.

I(T; X) is the mean, over the states t of the target, of the divergence of P(X | t) from P(X).
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.analysis.formatting import ROUNDING, decimal, with_evidence
from bayesnet.analysis.report import Block, Report, Table
from bayesnet.display import bar, percent
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import SAFE
from bayesnet.inference.stacks import pair_joints
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence, timing_note
from bayesnet.tabular import Columns, columns_of

MOST_SHOWN = 15


class Observation(NamedTuple):
    """A variable, and the `bits` of uncertainty that seeing it is expected to remove."""

    variable: str
    bits: float


class Observations(Report, list[Observation]):
    """A list of the candidates, best first. `entropy` is the target's uncertainty now, in bits."""

    def __init__(
        self, found: Iterable[Observation], target: str, entropy: float, subject: str, note: str
    ) -> None:
        super().__init__(sorted(found, key=lambda observation: -observation.bits))
        self.target, self.entropy, self.note, self._subject = target, entropy, note, subject

    def blocks(self, most: int | None = None) -> Iterator[Block]:
        most = most or MOST_SHOWN
        yield f"What to observe next to learn about {self._subject}"
        if not self.entropy:
            yield f"{self.target} is certain already, so nothing can add to it."
            return
        yield f"Uncertainty now: {decimal(self.entropy, 3)} bits. One bit is the toss of a fair coin."
        if not self:
            yield "Nothing is left to observe."
            return
        rows = [["observe", "bits gained", "of the uncertainty", ""]]
        for variable, bits in self[:most]:
            share = 1.0 if bits > self.entropy * (1 - ROUNDING) else bits / self.entropy
            rows.append([variable, decimal(bits, 3), percent(share), bar(share)])
        yield Table(rows, "<>><")
        if len(self) > most:
            yield f"… and {len(self) - most:,} more."

    def _frame_columns(self) -> Columns:
        return columns_of((own._asdict() for own in self), Observation._fields)

    def to_dict(self, most: int | None = None) -> dict[str, Any]:
        observations = [observation._asdict() for observation in self[:most]]
        data = {"target": self.target, "entropy": self.entropy, "observations": observations}
        return data | self._note_json()


def next_observations(
    engine: Engine, target: int, evidence: Evidence, among: Sequence[int] | None
) -> Observations:
    """Rank the variables in `among`, or else all whose state is open. Raises ImpossibleEvidenceError."""
    model = engine.model
    if among is None:
        known = {target, *evidence.applied(model.sizes)[0]}
        among = [variable for variable in range(model.own) if variable not in known]
    joints = pair_joints(engine, target, among, evidence)
    joints = joints[joints[:, -1] > 0]
    belief = joints[:, -1]
    starts = np.cumsum([0, *(model.sizes[variable] for variable in among)])
    with np.errstate(under="ignore"):
        bits = np.add.reduceat(_information(belief, joints / belief[:, None]), starts) / math.log(2)
    names = model.labels.names
    found = map(Observation, [names[variable] for variable in among], bits.tolist(), strict=False)
    subject = with_evidence(names[target], model, evidence)
    return Observations(found, names[target], _entropy(belief), subject, timing_note(model, evidence))


def _information(belief: Array, conditional: Array) -> Array:
    """Each state's share of the mutual information, in nats.

    With c = P(x | t) and m = P(x), each term is c·log(c/m) − (c − m). The parts c − m sum to 0. They make
    every term positive and of the order (c − m)², so that rounding is not mistaken for information.
    """
    marginal = belief @ conditional
    excess = conditional - marginal
    ratios = excess / np.maximum(marginal, SAFE)
    terms = conditional * np.log1p(np.maximum(ratios, np.finfo(float).eps - 1)) - excess
    shares: Array = belief @ np.where(abs(ratios) > ROUNDING, np.maximum(terms, 0), 0)
    return shares


def _entropy(belief: Array) -> float:
    """In bits. The largest share may have been rounded to 1, so its log comes from the sum of the rest."""
    *others, largest = np.sort(belief).tolist()
    nats = sum(-share * math.log(share) for share in others) - largest * math.log1p(-sum(others))
    return float(nats / math.log(2))
