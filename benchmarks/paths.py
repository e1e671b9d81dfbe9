"""Jobs that should cost about what their neighbours do: unlikely evidence, and each compiled question."""

from __future__ import annotations

import gc
import itertools
import random
import statistics
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import bayesnet as bn
from benchmarks.generated import banded, blanked, chain, declared, naive_bayes
from benchmarks.inference import cases
from benchmarks.timing import figure, median_seconds, print_table

SIZE, ROWS = 2000, 100
RARE = 1e-3

Jobs = dict[str, Callable[[], object]]


def _with_alarms(make: Callable[[int], bn.Network]) -> bn.Network:
    """Every other variable gets a child that is rarely on, and the first one's prior gets a parameter.

    In naive Bayes the alarms hang on the class and all favour one state, so its posterior underflows too.
    """
    data, generator = declared(make(SIZE)), np.random.default_rng(0)
    for number in range(1, SIZE, 2):
        chances = RARE * np.sort(generator.uniform(0.1, 1, len(data["variables"]["V0"]["states"])))
        table, parent = np.column_stack([chances, 1 - chances]), 0 if make is naive_bayes else number
        data["variables"][f"A{number}"] = {"states": ["on", "off"], "parents": [f"V{parent}"], "table": table}
    data["variables"]["V0"]["prior"][:2] = "rate", "rest"
    return bn.Network.from_dict(data | {"parameters": {"rate": 0.01}})


def _jobs(net: bn.Network, state: str) -> Jobs:
    """Each path, with every alarm in this state."""
    given = {name: state for name in net.variables if name.startswith("A")}
    frame = blanked(pl.DataFrame({name: [state] * ROWS for name in given}), 0.1)
    fresh, fast = net.with_limits, net.compile()
    return {
        "query": lambda: fresh().query("V0", given),
        "marginals": lambda: fresh().marginals(given=given),
        "most_probable": lambda: fresh().most_probable(given),
        "sample": lambda: fresh().sample(100, 0, given=given),
        "marginals, compiled": lambda: fast.marginals(given=given),
        "most_probable, compiled": lambda: fast.most_probable(given),
        "sweep": lambda: fresh().sweep("rate", "V0", given),
        "score": lambda: fresh().score(frame, "V0"),
        "score, again": lambda: fast.score(frame, "V0"),
        "fit, 3 rounds of EM": lambda: fresh().fit(frame, max_iterations=3),
    }


def _after_collecting(job: Callable[[], object]) -> float:
    """A full collection of these large networks takes longer than most jobs, and would land on a few."""
    gc.collect()
    gc.freeze()
    return median_seconds(job, budget=0.1)


def _underflow() -> Iterator[list[str]]:
    nets = map(_with_alarms, (chain, banded, naive_bayes))
    columns = [(_jobs(net, "off"), _jobs(net, "on")) for net in nets]
    for name in columns[0][0]:
        row = [name]
        for both in columns:
            for jobs in both * (12 if "again" in name else 1):
                jobs[name]()
            # In turns, so that a change in the machine's speed falls on both.
            rounds = [[_after_collecting(jobs[name]) for jobs in both] for _ in range(3)]
            ratio = statistics.median(unlikely / likely for likely, unlikely in rounds)
            row += [figure(1e3 * statistics.median(likely for likely, _ in rounds)), f"{ratio:.2f}×"]
        yield row


def _compiled(path: Path) -> list[str]:
    net = bn.load(path).compile()
    own = cases(net, "same")
    generator = random.Random(0)
    pairs = (generator.sample(own[0].asked, 2) for _ in itertools.count())
    evidence, pair = itertools.cycle([case.given for case in own]), next(pairs)
    jobs: list[Callable[[], Any]] = [
        lambda: net.marginals(given=next(evidence)),
        lambda: net.most_probable(next(evidence)),
        lambda: net.joint(pair, next(evidence)),
        lambda: net.joint(next(pairs), next(evidence)),
    ]
    try:
        for job in jobs:  # long enough for a loop to compile what it can
            median_seconds(job, budget=2, most=1000)
        rounds = np.array([[median_seconds(job, budget=0.1) for job in jobs] for _ in range(7)])
    except bn.TooLargeError:
        return [path.name.partition(".")[0], "refused", "", "", ""]
    ratios = np.median(rounds[:, 1:] / rounds[:, :1], axis=0)
    return [
        path.name.partition(".")[0],
        figure(1e3 * np.median(rounds[:, 0])),
        *(f"{r:.2f}×" for r in ratios),
    ]


def run(folder: Path) -> None:
    print_table(
        "After compile(): ms for all marginals, and the others' times beside that",
        ["Network", "marginals", "most_probable", "joint, one pair", "joint, any pair"],
        map(_compiled, sorted(folder.glob("*.bif*"), key=lambda path: len(bn.load(path).variables))),
    )
    with warnings.catch_warnings(action="ignore"):
        print_table(
            f"{SIZE // 2:,} findings: ms if they are likely, and the time beside that if they underflow",
            ["Job", *(cell for name in ("Chain", "Banded", "Naive Bayes") for cell in (name, "Ratio"))],
            _underflow(),
        )
