"""Whole sequences, cut into blocks that fit in memory and spread over the cores.

A *run* is either one block of whole sequences, or the blocks of one long sequence. A backward pass over a
long sequence keeps only the message at the start of each block, and repeats that block's forward pass.
"""

from __future__ import annotations

import copy
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import ImpossibleEvidenceError, OpenDecisionError
from bayesnet.inference.engine import Engine
from bayesnet.inference.limits import cores
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.temporal.blocks import Block, Message
from bayesnet.temporal.slices import Slices, relevant
from bayesnet.temporal.stepper import Stepper

Run = list[tuple[int, int]]

_PARTS = 8  # fixed, so that sums repeat on any machine
_LEAST_TASK_WORK = 2e6
_HELD_TOGETHER = 256  # entries; past this, targets that the message lacks take a pass each


class Steps(NamedTuple):
    """The state of each observed variable at each step, or -1. Sequences follow one another."""

    codes: Mapping[int, Array]
    firsts: Array  # whether a sequence starts at each step
    place: Callable[[int], str]  # how a message names a step

    def fixed(self, model: Model) -> set[int]:
        """The variables that are observed at every step; constants only if no sequence changes them."""
        assert model.time is not None
        return {
            v
            for v, own in self.codes.items()
            if own.min(initial=0) >= 0
            and not (
                model.labels.names[v] in model.time.constants
                and (own[1:] != own[:-1])[~self.firsts[1:]].any()
            )
        }


class Passes:
    """The passes for one `goal` of a Stepper. There must be a step at least."""

    def __init__(self, engine: Engine, steps: Steps, goal: str, targets: Sequence[int] = ()) -> None:
        model, self.steps, self.targets = engine.model, steps, tuple(targets)
        fixed, starts = frozenset(steps.fixed(model)).difference(targets), np.flatnonzero(steps.firsts)
        # Plans are kept for like amounts of data.
        sizes = [1 << count.bit_length() >> 1 for count in (len(steps.firsts), len(starts))]
        key = Stepper, goal, frozenset(steps.codes), fixed, self.targets, *sizes
        if (stepper := engine.derived.get(key)) is None:
            slices = Slices(engine, steps.codes, fixed, targets, goal == "path")
            stepper = Stepper(slices, engine.timing, goal, *sizes)
            engine.derived.put(key, stepper, 100 + stepper.bytes // 1000)
        self.stepper: Stepper = stepper
        refuse_open(stepper.slices, steps, range(model.own) if goal == "path" else targets)
        self._runs = _runs(stepper, starts, len(steps.firsts))
        if (
            goal != "filter"
            and (memory := 24 * stepper.size * max(map(len, self._runs))) > engine.limits.memory
        ):
            raise stepper.slices.refusal(memory)

    def with_model(self, model: Model) -> Passes:
        new = copy.copy(self)
        new.stepper = self.stepper.with_model(model)
        return new

    def posteriors(self, room: float) -> Iterator[list[Array]]:
        """For one block after another: a column for each state of the targets, and the log probabilities.

        A sequence's results are held back only if they fit in `room` bytes.
        """
        width = 8 * (1 + sum(self.stepper.slices.model.sizes[v] for v in self.targets))

        def results(run: Run) -> Iterable[list[Array]]:
            fits = len(run) == 1 or (run[-1][1] - run[0][0]) * width <= room
            if self.stepper.goal == "filter":
                found = (self._columns(own, b.filtered(self.targets), b) for own, b in self._forward(run))
                return [*found] if fits else found
            return self._smoothed(run) if fits else self._smoothed_in_order(run)

        for own in self._mapped(results):
            yield from own

    def best(self) -> dict[int, Array]:
        """The state of each variable that is not fixed, at each step of the most probable paths."""

        def states(run: Run) -> list[dict[int, Array]]:
            found, entry = [], None
            for _, _, block in self._backward(run):
                own, entry = block.best(entry)
                found.append(own)
            return found[::-1]

        slices, firsts = self.stepper.slices, self.steps.firsts
        blocks = [own for run in self._mapped(states) for own in run]
        lengths = [end - start for run in self._runs for start, end in run]
        found = {}
        for v in set(range(slices.model.own)) - slices.fixed:
            parts = [
                own[v] if v in own else np.zeros(n, np.int8) for own, n in zip(blocks, lengths, strict=True)
            ]
            found[v] = parts[0] if len(parts) == 1 else np.concatenate(parts)
            if v in slices.constants:
                found[v] = found[v][firsts][firsts.cumsum() - 1]
        return found

    def counts(self) -> tuple[dict[tuple[bool, int], Array], float]:
        """The expected counts of each table and gate, at step 1 (True) and later; and the log-likelihood."""

        def counted(run: Run) -> tuple[list[tuple[bool, tuple[int, int], Array]], float]:
            found, log, shares = list[tuple[bool, tuple[int, int], Array]](), 0.0, None
            for _, _, block in self._backward(run):
                own, shares = block.counted(shares)
                found, log = found + own, log + float(block.logs().sum())
            return found, log

        masses: dict[tuple[bool, int], dict[int, Array]] = {}
        log_likelihood, model = 0.0, self.stepper.model
        for found, log in self._mapped(counted):
            log_likelihood += log
            for is_first, (v, number), mass in found:
                own = masses.setdefault((is_first, v), {})
                own[number] = own.get(number, 0) + mass
        counts = {}
        for (is_first, v), own in masses.items():
            step = model.first_step() if is_first else model
            counts[is_first, v] = step.variables[v].conditional.uses(
                step.parents[v], [own[n] for n in sorted(own)]
            )
        return counts, log_likelihood

    def _smoothed(self, run: Run) -> list[list[Array]]:
        found, shares = [], None
        for bounds, _, block in self._backward(run):
            out, shares = block.smoothed(self.targets, shares)
            found.append(self._columns(bounds, out, block))
        return found[::-1]

    def _smoothed_in_order(self, run: Run) -> Iterator[list[Array]]:
        """A third pass gives the results from the start on, so that none need be held."""
        kept: list[tuple[tuple[int, int], Message | None, Array | None]] = []
        shares = None
        for bounds, message, block in self._backward(run):
            kept.append((bounds, message, shares))
            shares = block.smoothed((), shares)[1]
        for bounds, message, shares in reversed(kept):
            block = self._block(bounds, message)
            yield self._columns(bounds, block.smoothed(self.targets, shares)[0], block)

    def _columns(self, bounds: tuple[int, int], posteriors: Array, block: Block) -> list[Array]:
        logs, codes = block.logs(), self.steps.codes
        chances = [v for v in codes if v not in self.stepper.slices.model.decisions]
        if self.stepper.slices.fixed.isdisjoint(chances):  # a blank step is certain, whatever the rounding
            seen = np.zeros(len(logs), bool)
            for v in chances:
                seen |= codes[v][slice(*bounds)] >= 0
            logs[~seen] = 0.0
        return [*posteriors, logs]

    def _forward(self, run: Run) -> Iterator[tuple[tuple[int, int], Block]]:
        message = None
        for bounds in run:
            block = self._block(bounds, message)
            message = block.message()
            yield bounds, block

    def _backward(self, run: Run) -> Iterator[tuple[tuple[int, int], Message | None, Block]]:
        """The blocks from the last to the first, each with the message that it starts from."""
        messages = [None, *(block.message() for _, block in self._forward(run[:-1]))]
        for bounds, message in zip(run[::-1], messages[::-1], strict=True):
            yield bounds, message, self._block(bounds, message)

    def _block(self, bounds: tuple[int, int], message: Message | None) -> Block:
        (start, end), slices, steps = bounds, self.stepper.slices, self.steps
        codes = {v: steps.codes[v][start:end] for v in slices.fixed.difference(slices.lagged)}
        codes |= {v: steps.codes[v][start:end].astype(np.int32) + 1 for v in slices.blanked}
        for stand_in, v in slices.lagged.items():
            codes[stand_in] = np.append(steps.codes[v][start - 1], codes[v][:-1])
        firsts = steps.firsts[start:end]
        block = Block(self.stepper, self.stepper.prepared(codes, firsts), firsts, message)
        if block.impossible >= 0:
            step = start + block.impossible
            findings = {v: int(own[step]) for v, own in steps.codes.items() if own[step] >= 0}
            begin = int(np.flatnonzero(steps.firsts[: step + 1])[-1])
            for v in slices.constants.intersection(findings):
                if not np.isin(steps.codes[v][begin:step], [-1, findings[v]]).all():
                    name = slices.model.labels.names[v]
                    raise ImpossibleEvidenceError(
                        f"The constant {quoted(name)} changes in {steps.place(step)}. If another "
                        "sequence starts "
                        "there, name the column that tells them apart with --by (by= in Python).",
                        (name,),
                    )
            raise impossible_step(slices.model, findings, steps.place(step), bool(steps.firsts[step]))
        return block

    def _mapped[Result](self, task: Callable[[Run], Result]) -> Iterator[Result]:
        """The result of each run, in order. Only a few are worked out ahead."""
        stepper = self.stepper
        threads = min(cores(), len(self._runs), int(stepper.slices.limits.memory // (2 * stepper.bytes)))
        if threads < 2:
            yield from map(task, self._runs)
            return
        pool, waiting = ThreadPoolExecutor(threads), deque[Future[Result]]()
        try:
            for run in self._runs:
                waiting.append(pool.submit(task, run))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _runs(stepper: Stepper, starts: Array, count: int) -> list[Run]:
    most = stepper.block_steps
    wanted = min(most, max(count // _PARTS, int(_LEAST_TASK_WORK // stepper.step_work), 1))
    edges, runs, number = np.append(starts, count), [], 0
    while number < len(starts):
        reach = int(edges.searchsorted(edges[number] + wanted, "right")) - 1
        after = min(max(reach, number + 1), number + stepper.block_firsts)
        start, end = int(edges[number]), int(edges[after])
        runs.append([*pairwise([*range(start, end, most), end])])
        number = after
    return runs


def target_groups(engine: Engine, steps: Steps, targets: Sequence[int]) -> list[list[int]]:
    """The targets in groups of one pass each. One that the next step does not need enlarges the message."""
    model = engine.model
    slices = Slices(engine, steps.codes, steps.fixed(model).difference(targets))
    groups: list[list[int]] = [[v for v in targets if v in slices.held]]
    size = slices.size
    for v in targets:
        if v not in slices.held:
            if groups[-1] and size * model.sizes[v] > max(_HELD_TOGETHER, size * (size == slices.size) * 4):
                groups.append([])
                size = slices.size
            groups[-1].append(v)
            size *= model.sizes[v]
    return groups


def refuse_open(slices: Slices, steps: Steps, targets: Iterable[int]) -> None:
    """Refuse steps that depend on a choice which they do not record.

    A sequence's last step need not record a choice that acts only later.
    """
    model = slices.model
    if not (decisions := [v for v in model.decisions if v in slices.needed]):
        return
    seen = [v for v in (*steps.codes, *targets) if v not in model.decisions or v in targets]
    at_once = model.ancestors(seen, decisions) | model.first_step().ancestors(seen, decisions)
    for v in relevant(model, seen).intersection(decisions):
        missing = steps.codes[v] < 0 if v in steps.codes else np.ones(len(steps.firsts), bool)
        if v in slices.constants:
            missing &= steps.firsts
        elif v not in at_once:
            missing &= ~np.append(steps.firsts[1:], True)
        if missing.any():
            name = quoted(model.labels.names[v])
            raise OpenDecisionError(
                f"The steps depend on the decision {name}, which has no probabilities, and its choice is not "
                f"given in {steps.place(int(missing.argmax()))}. Record each choice, planned ones too, under "
                f"{name}, which cannot be a target. To find the best choices, unroll the network and decide."
            )


def impossible_step(
    model: Model, findings: Mapping[int, int], place: str, is_first: bool
) -> ImpossibleEvidenceError:
    variables = {model.variables[v]: state for v, state in findings.items()}
    described = listed([f"{variable.name}={variable.states[state]}" for variable, state in variables.items()])
    return ImpossibleEvidenceError(
        f"The evidence is impossible in {place}: {described} cannot happen "
        f"{'at the first step' if is_first else 'after the steps before it'}. "
        "Correct that step or leave it blank, or check the zeros in the tables.",
        tuple(variable.name for variable in variables),
    )


def peak_chance(engine: Engine, variable: int, count: int) -> float:
    """The highest chance of a variable's first state at any of so many steps, when nothing is observed."""
    steps = Steps({}, np.arange(count) == 0, "step {}".format)
    found = Passes(engine, steps, "filter", [variable]).posteriors(math.inf)
    return max(float(columns[0].max()) for columns in found)
