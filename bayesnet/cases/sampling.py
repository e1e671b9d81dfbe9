"""Drawing cases from the posterior, without rejecting any.

The ancestors of the evidence are drawn by going back through the steps of variable elimination. Every other
variable is drawn from its table, given its parents, a column at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bayesnet.cases.arguments import whole_number
from bayesnet.data.dataset import code_type
from bayesnet.data.making import frame_maker
from bayesnet.errors import TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import Array, Sampler
from bayesnet.model.domains import Domain
from bayesnet.model.evidence import Evidence
from bayesnet.model.graph import Model
from bayesnet.outputs import AnyPath
from bayesnet.progress import Progress

# Cases are drawn in blocks that stay in the processor's cache. Changing this changes what a seed gives.
_BLOCK = 1 << 15


def sample(engine: Engine, n: int, evidence: Evidence, seed: int | None, backend: str) -> Any:
    """A frame of `n` cases. Raises ImpossibleEvidenceError, or TooLargeError past the memory limit."""
    model = engine.model
    values = _columns(model)
    make = frame_maker(backend, values)
    n = whole_number(n, "n")
    needed = n * len(model.variables) * code_type(max(model.sizes)).itemsize
    needed += n * sum(own.itemsize for own in values.values() if not isinstance(own, tuple))
    if needed > engine.limits.memory:
        raise TooLargeError(
            f"{n:,} cases take {needed:,} bytes, and the limit is {engine.limits.memory:,}. Raise it with "
            "with_limits(memory=...), or write them to a file with sample_file or `bayesnet sample`.",
            needed,
            engine.limits.memory,
        )
    return make(np.concatenate(list(blocks(engine, n, evidence, seed)), axis=1))


def sample_file(
    engine: Engine, output: AnyPath, n: int, evidence: Evidence, seed: int | None, progress: Progress
) -> None:
    """Write the cases that `sample` gives, a block at a time."""
    make = frame_maker("polars", _columns(engine.model))
    from bayesnet.data.writing import write_cases

    def frames(n: int) -> Iterator[Any]:
        done = 0
        for codes in blocks(engine, n, evidence, seed):
            yield make(codes)
            progress((done := done + codes.shape[1]) / max(n, 1))

    write_cases(frames(whole_number(n, "n")), Path(output))


def _columns(model: Model) -> dict[str, tuple[str, ...] | Array]:
    return {variable.name: column_values(variable.domain) for variable in model.variables[: model.own]}


@lru_cache(maxsize=4096)
def column_values(domain: Domain) -> tuple[str, ...] | Array:
    """What a column holds for each state: its number if that finds the state again, or else its label."""
    if not domain.numbers or not all(-(2**63) <= n < 2**63 for n in domain.numbers):
        return domain.names
    numbers = np.array(domain.numbers, np.int64 if all(n.denominator == 1 for n in domain.numbers) else float)
    found = list(map(domain.find, numbers.tolist()))
    return numbers if found == list(range(len(numbers))) else domain.names


def blocks(engine: Engine, n: int, evidence: Evidence, seed: int | None) -> Iterator[Array]:
    """The codes of `n` cases, a block at a time; at least one block."""
    model = engine.model
    # The key keeps these draws independent of default_rng(seed), which callers may use to blank cells.
    entropy = None if seed is None else whole_number(seed, "seed")
    random = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=tuple(b"cases")))
    engine.factors.refuse_decisions([v for v in model.decisions if v not in evidence.do])
    if model.time:
        from bayesnet.temporal.drawing import drawn_steps

        yield from drawn_steps(model, n, evidence.do, random, code_type(max(model.sizes)))
        return
    samplers: dict[int, Sampler] = {}
    for start in range(0, max(n, 1), _BLOCK):
        count = min(_BLOCK, n - start)
        codes = np.empty((len(model.variables), count), code_type(max(model.sizes)))
        known: dict[int, Any] = evidence.forced_states()
        if evidence.given or evidence.likelihood or len(known) < len(evidence.do):
            from bayesnet.inference.draws import draw_upstream

            known |= draw_upstream(engine, evidence, count, random)
        for v in model.order:
            if v in known:
                codes[v] = known[v]
            else:
                samplers[v] = samplers.get(v) or model.variables[v].conditional.sampler()
                codes[v] = samplers[v]([codes[parent] for parent in model.parents[v]], random.random(count))
        yield codes[: model.own]
