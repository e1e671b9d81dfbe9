"""Hard and huge networks: published answers, growth with size, and how soon the hopeless is refused."""

from __future__ import annotations

import json
import resource
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import bayesnet as bn
from benchmarks.capped import capped
from benchmarks.generated import chain, declared, grid, naive_bayes
from benchmarks.timing import figure, print_table


def _competition(path: Path) -> list[str]:
    net, case = bn.load(path), json.loads(path.with_suffix(".json").read_text())
    start = time.perf_counter()
    found = net.marginals(given=case["given"])
    seconds = time.perf_counter() - start
    error = max(
        abs(ours - theirs)
        for name, published in case["marginals"].items()
        for ours, theirs in zip(found[name].values(), published, strict=True)
    )
    memory = net.plan(given=case["given"]).memory / 2**20
    return [path.stem, str(len(net.variables)), figure(1000 * seconds), figure(memory), f"{error:.1e}"]


def _growth(make: Callable[[int], bn.Network], size: int) -> list[str]:
    before, data = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, declared(make(size))
    start = time.perf_counter()
    net = bn.Network.from_dict(data)
    seconds = [time.perf_counter() - start]
    for given in ({f"V{size - 1}": "s0"}, {f"V{i}": "s0" for i in range(1, size, 2)}):
        start = time.perf_counter()
        net.marginals(given=given)
        seconds.append(time.perf_counter() - start)
    return [
        *map(figure, seconds),
        figure((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024),
    ]


def _grids() -> Iterator[list[str]]:
    for side in (15, 20, 45, 100):
        net, outcome = grid(side), "answered"
        start = time.perf_counter()
        try:
            net.marginals(given={f"V{side - 1}_{side - 1}": "s0"})
        except bn.TooLargeError:
            outcome = "refused"
        yield [f"{side}×{side}", outcome, figure(time.perf_counter() - start)]


def run(folder: Path) -> None:
    print_table(
        "UAI 2014 instances, first all-marginals",
        ["Instance", "Variables", "ms", "Planned MiB", "Largest error"],
        map(_competition, sorted(folder.glob("uai2014/*.uai"))),
    )
    print_table(
        "Growth (seconds)",
        ["Network", "Build", "All marginals, 1 finding", "All marginals, half observed", "Peak MiB added"],
        (
            [f"{make.__name__.replace('_', ' ')}, {size:,}", *capped(_growth, make, size, seconds=300)]
            for make in (chain, naive_bayes)
            for size in (10_000, 100_000)
        ),
    )
    print_table("Grids with the far corner observed", ["Grid", "Outcome", "Seconds"], _grids())
