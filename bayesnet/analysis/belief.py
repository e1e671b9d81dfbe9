"""Filtering one step at a time, for a service that hears each observation as it comes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayesnet.display import counted, encodable, quoted
from bayesnet.errors import BayesNetError
from bayesnet.inference.engine import Engine
from bayesnet.inference.results import Distribution
from bayesnet.language.evidence import ByName, read_evidence
from bayesnet.model.time import needs_time
from bayesnet.temporal.blocks import Block, Message
from bayesnet.temporal.sequences import Steps, impossible_step, refuse_open
from bayesnet.temporal.slices import Slices
from bayesnet.temporal.stepper import Stepper

_FIRST, _LATER = np.ones(1, bool), np.zeros(1, bool)


class _Follower:
    """The steppers that a network's beliefs share. One is planned anew for a new observed variable."""

    def __init__(self, engine: Engine) -> None:
        model = engine.model
        assert model.time is not None
        self.engine, self.model = engine, model.first_step()
        constants = [v for v in range(model.own) if model.labels.names[v] in model.time.constants]
        self.held = frozenset([*model.stand_ins, *constants])
        self._steppers: dict[int | None, Stepper] = {}
        self.block({}, None, None, "step 1", False)

    @staticmethod
    def of(engine: Engine) -> _Follower:
        found: _Follower = engine.derived.get(_Follower) or engine.derived.put(
            _Follower, _Follower(engine), 100
        )
        return found

    def block(
        self, findings: Mapping[int, Any], before: Message | None, extra: int | None, place: str, checks: bool
    ) -> Block:
        """One step, whose message also holds the `extra` variable if there is one."""
        stepper = self._steppers.get(extra)
        if stepper is None or not findings.keys() <= stepper.radices.keys():
            observed = {*findings, *self.model.decisions, *(stepper.radices if stepper else ())}
            slices = Slices(self.engine, observed, (), [*self.held, *([] if extra is None else [extra])])
            stepper = self._steppers[extra] = Stepper(slices, self.engine.timing, "filter", math.inf, 1e4)
        firsts = _LATER if before else _FIRST
        if checks and self.model.decisions:
            codes = {v: np.array([state]) for v, state in findings.items()}
            refuse_open(
                stepper.slices, Steps(codes, firsts, lambda _: place), [] if extra is None else [extra], False
            )
        if before and extra is not None:  # it is summed out at once, so any one state may hold it all
            held = stepper.slices.held
            shape = math.prod(self.model.sizes[v] for v in held[: held.index(extra)]), 1, -1
            padding = (0, 0), (0, self.model.sizes[extra] - 1), (0, 0)
            before = Message(*(np.pad(own.reshape(shape), padding).ravel() for own in before))
        return Block(stepper, stepper.prepared_step(findings, firsts), firsts, before)


class Belief(Mapping[str, Distribution]):
    """Each variable's distribution at the latest step, given all steps so far. Make one with `Network.start`.

    It never changes, and its size does not grow. Before any step it gives the prior for step 1. `steps`
    counts the steps, and `log_probability` is that of the latest one's findings, given those before.

    >>> belief = example("umbrella").start().step({"Umbrella": "yes"}).step({"Umbrella": "yes"})
    >>> belief.steps, round(belief["Rain"]["yes"], 3)
    (2, 0.883)
    """

    __slots__ = ("_before", "_block", "_findings", "_follower", "_steps")

    def __init__(self, follower: _Follower, steps: int, before: Message | None, findings: Mapping[int, Any]):
        self._follower, self._steps, self._before, self._findings = follower, steps, before, findings
        self._block = follower.block(findings, before, None, f"step {steps}", steps > 0)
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
        model = self._follower.model
        findings = read_evidence(model, given).given
        for v, state in findings.items():
            if not isinstance(state, int):
                name = quoted(model.labels.names[v])
                raise BayesNetError(f"A step takes one state of {name}, or none. For several, use unroll.")
        return Belief(
            self._follower, self._steps + 1, self._block.message() if self._steps else None, findings
        )

    def __getitem__(self, name: str) -> Distribution:
        follower, block = self._follower, self._block
        v = follower.model.position(name)
        if v not in follower.held or (follower.model.decisions and not self._steps):
            extra = None if v in follower.held else v
            block = follower.block(
                self._findings,
                self._before,
                extra,
                f"step {max(self._steps, 1)}",
                v not in follower.held or v in follower.model.decisions,
            )
        return Distribution(follower.model.variables[v], block.filtered((v,)).ravel().tolist())

    def __iter__(self) -> Iterator[str]:
        return iter(self._follower.model.labels.names)

    def __len__(self) -> int:
        return len(self._follower.model.variables)

    def __reduce__(self) -> tuple[Any, ...]:
        return belief_at, (self._follower.engine, self._steps, self._before, self._findings)

    def __repr__(self) -> str:
        carried = [self._follower.model.labels.names[v] for v in sorted(self._follower.held)] or [*self]
        heading = f"After {counted(self._steps, 'step')}" if self._steps else "Before step 1"
        return encodable("\n".join([heading, *(repr(self[name]) for name in carried)]))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))


def belief_at(
    engine: Engine, steps: int = 0, before: Message | None = None, findings: Mapping[int, Any] | None = None
) -> Belief:
    if not engine.model.time:
        raise needs_time("start")
    return Belief(_Follower.of(engine), steps, before, findings or {})
