"""Filtering one step at a time, for a service that hears each observation as it comes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bayesnet.display import counted, encodable, quoted
from bayesnet.errors import BayesNetError, OpenDecisionError
from bayesnet.inference.engine import Engine
from bayesnet.inference.results import Distribution, marginals_columns, marginals_dict
from bayesnet.language.evidence import ByName, read_evidence
from bayesnet.model.time import needs_time
from bayesnet.tabular import Columns, Tabular
from bayesnet.temporal.blocks import Block, Message
from bayesnet.temporal.sequences import impossible_step
from bayesnet.temporal.slices import Slices
from bayesnet.temporal.stepper import Stepper

_FIRST, _LATER = np.ones(1, bool), np.zeros(1, bool)
_FEW_PLANS = 8


class _Follower:
    """The steppers that a network's beliefs share. A new observed variable needs a new one."""

    def __init__(self, engine: Engine) -> None:
        model = engine.model
        assert model.time is not None
        self.engine, self.model = engine, model.first_step()
        self.constants = frozenset(
            self.model.positions(model.time.constants & self.model.labels.positions.keys())
        )
        self.held = self.constants.union(model.stand_ins)
        self._steppers: dict[int | None, Stepper] = {}
        self._plans = 0
        self.block({}, None).filtered(())  # loads the kernels

    @staticmethod
    def of(engine: Engine) -> _Follower:
        found: _Follower = engine.derived.get(_Follower) or engine.derived.put(
            _Follower, _Follower(engine), 100
        )
        return found

    def block(self, findings: Mapping[int, Any], before: Message | None, extra: int | None = None) -> Block:
        """One step, whose message also holds the `extra` variable if there is one."""
        stepper, firsts = self._steppers.get(extra), _LATER if before else _FIRST
        if stepper is None or not findings.keys() <= stepper.radices.keys():
            stepper = self._steppers[extra] = self._planned(
                {*findings, *(stepper.radices if stepper else ())}, extra
            )
        if before and extra is not None:  # it is summed out at once, so any one state may hold it all
            held = stepper.slices.held
            shape = math.prod(self.model.sizes[v] for v in held[: held.index(extra)]), 1, -1
            padding = (0, 0), (0, self.model.sizes[extra] - 1), (0, 0)
            before = Message(*(np.pad(own.reshape(shape), padding).ravel() for own in before))
        return Block(stepper, stepper.prepared_step(findings, firsts), firsts, before)

    def _planned(self, observed: set[int], extra: int | None) -> Stepper:
        model, self._plans = self.engine.model, self._plans + 1
        held = [*self.held, *([] if extra is None else [extra])]
        if self._plans > _FEW_PLANS:  # new sensors keep turning up, so it makes room for them all
            observed |= {v for v in range(model.own) if not model.children[v] and v not in self.held}
        slices = Slices(self.engine, {*observed, *model.decisions}, (), held)
        return Stepper(slices, self.engine.timing, "filter", math.inf, 1)

    def refuse_open(self, findings: Mapping[int, Any], needed: Iterable[int], step: int) -> None:
        """Raises OpenDecisionError if some `needed` variables depend on a choice that the step lacks."""
        model = self.engine.model if step > 1 else self.model
        for v in model.ancestors(needed, model.decisions).intersection(model.decisions).difference(findings):
            if step == 1 or v not in self.constants:
                name = quoted(model.labels.names[v])
                raise OpenDecisionError(
                    f"That depends on the decision {name}, whose choice at step {step} is not given. "
                    "Give it in that step, or add it afterwards with belief.given(...)."
                )


class Belief(Tabular, Mapping[str, Distribution]):
    """Each variable's distribution at the latest step, given all steps so far. Make one with `Network.start`.

    It never changes, and its size does not grow. Before any step it gives the prior for step 1. `steps`
    counts the steps, and `log_probability` is that of the latest one's findings, given those before.

    >>> from bayesnet import example
    >>> belief = example("umbrella").start().step({"Umbrella": "yes"}).step({"Umbrella": "yes"})
    >>> belief.steps, round(belief["Rain"]["yes"], 3)
    (2, 0.883)
    """

    __slots__ = ("_before", "_block", "_findings", "_follower", "_steps")

    def __init__(self, follower: _Follower, steps: int, before: Message | None, findings: Mapping[int, Any]):
        self._follower, self._steps, self._before, self._findings = follower, steps, before, findings
        if follower.model.decisions:
            follower.refuse_open(findings, findings, steps)
        self._block = follower.block(findings, before)
        if self._block.impossible >= 0:
            raise impossible_step(follower.model, findings, f"step {steps}", steps == 1)

    @property
    def steps(self) -> int:
        return self._steps

    @property
    def log_probability(self) -> float:
        return float(self._block.logs()[0]) if self._findings.keys() - self._follower.model.decisions else 0.0

    def step(self, given: ByName | None = None) -> Belief:
        """The belief one step later, with a state for each variable that is observed then.

        Raises ImpossibleEvidenceError, which leaves this belief as it is.
        """
        follower = self._follower
        if follower.model.decisions and self._steps:
            follower.refuse_open(self._findings, follower.held, self._steps)
        before = self._block.message() if self._steps else None
        return Belief(follower, self._steps + 1, before, self._read(given))

    def given(self, more: ByName) -> Belief:
        """The belief with more findings at its latest step, such as the choice that was then made."""
        if not self._steps:
            raise BayesNetError("No step has been taken yet. Give the findings to step.")
        return Belief(self._follower, self._steps, self._before, {**self._findings, **self._read(more)})

    def _read(self, given: ByName | None) -> Mapping[int, Any]:
        model = self._follower.model
        findings = read_evidence(model, given).given
        for v, state in findings.items():
            if not isinstance(state, int):
                name = quoted(model.labels.names[v])
                raise BayesNetError(f"A step takes one state of {name}, or none. For several, use unroll.")
        return findings

    def __getitem__(self, name: str) -> Distribution:
        follower, v = self._follower, self._follower.model.position(name)
        if follower.model.decisions:
            follower.refuse_open(self._findings, [v], max(self._steps, 1))
        block = self._block if v in follower.held else follower.block(self._findings, self._before, v)
        return Distribution(follower.model.variables[v], block.filtered((v,)).ravel().tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self._follower.model.labels.names)

    def __len__(self) -> int:
        return len(self._follower.model.variables)

    def to_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, **marginals_dict(self, self.log_probability, False)}

    def _frame_columns(self) -> Columns:
        return marginals_columns(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return belief_at, (self._follower.engine, self._steps, self._before, self._findings)

    def __repr__(self) -> str:
        carried = [self._follower.model.labels.names[v] for v in sorted(self._follower.held)] or [*self]
        heading = f"After {counted(self._steps, 'step')}" if self._steps else "Before step 1"
        lines = [heading]
        for name in carried:
            with suppress(OpenDecisionError):
                lines.append(repr(self[name]))
        return encodable("\n".join(lines))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))


def belief_at(
    engine: Engine, steps: int = 0, before: Message | None = None, findings: Mapping[int, Any] | None = None
) -> Belief:
    if not engine.model.time:
        raise needs_time("start")
    return Belief(_Follower.of(engine), steps, before, findings or {})
