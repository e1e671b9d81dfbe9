"""Queries beside pyAgrum, bayesian-cpp, compiled-knowledge and pgmpy, on every BIF file in a folder."""

from __future__ import annotations

import math
import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import bayesnet as bn
from benchmarks.capped import capped
from benchmarks.engines import Engine, settings
from benchmarks.timing import figure, print_table

JOBS = {
    "same": "All marginals, new values on the same variables, after compiling",
    "different": "All marginals, different variables observed on each call, after compiling",
    "first": "First all-marginals from a freshly loaded network",
    "single": "First single-variable query",
}
# bayesian-cpp computes in single precision.
_TOLERANCE = {"bayesian-cpp": 1e-3}

# compiled-knowledge is made for repeated queries alone, and pgmpy has nothing to reuse between them.
_ONLY = {"compiled-knowledge": ("same", "different"), "pgmpy": ("same", "single")}


class Result(NamedTuple):
    """The best come first in order: right answers, then short times."""

    wrong: bool
    seconds: float
    trouble: str = ""  # why there is no time

    def __str__(self) -> str:
        return self.trouble or figure(1000 * self.seconds) + "†" * self.wrong


Times = dict[str, Result]
Retired = dict[tuple[str, int], Result]


class Case(NamedTuple):
    given: dict[str, str]
    asked: list[str]


def cases(net: bn.Network, job: str) -> list[Case]:
    """Evidence sampled from the network, on leaves, up to a fifth of the variables."""
    generator = random.Random(0)
    parents = {parent for variable in net.variables.values() for parent in variable.parents}
    leaves = [name for name in net.variables if name not in parents]
    most = max(1, min(len(leaves), len(net.variables) // 5))
    observed, made = generator.sample(leaves, most), []
    for row in net.sample(200 if job in ("same", "different") else 5, seed=0).to_dicts():
        if job != "same":
            observed = generator.sample(leaves, generator.randint((most + 1) // 2, most))
        free = [name for name in net.variables if name not in observed]
        made.append(
            Case(
                {name: row[name] for name in observed}, [generator.choice(free)] if job == "single" else free
            )
        )
    return made


def measure(
    make: Callable[[Path], Engine], path: Path, job: str, own: list[Case]
) -> tuple[float, list[list[float]]]:
    """The median seconds of one case, and the answers."""
    repeated, times, answers = job in ("same", "different"), [], []
    if repeated:
        engine = make(path)
        engine.start(repeated)
        engine.marginals(*own[-1])
    for given, asked in own:
        if not repeated:
            engine = make(path)
        start = time.perf_counter()
        if not repeated:
            engine.start(repeated)
        answers.append([engine.query(given, *asked)] if job == "single" else engine.marginals(given, asked))
        times.append(time.perf_counter() - start)
        if repeated and sum(times) > 1.5:
            break
    return statistics.median(times), answers


def _agree(reference: list[list[float]], answers: list[list[float]], tolerance: float) -> bool:
    pairs = (pair for both in zip(reference, answers, strict=False) for pair in zip(*both, strict=True))
    return all(abs(ours - theirs) < tolerance for ours, theirs in pairs)


def compare(path: Path, job: str, retired: Retired) -> Times:
    """Each engine at its best setting. One that passes a cap on all marginals is `retired` from them."""
    own, best = cases(bn.load(path), job), Times()
    reference: list[list[float]] = []
    for name, makers in settings(os.cpu_count() or 1, job == "single").items():
        results: list[Result] = []
        for number, make in enumerate(makers if job in _ONLY.get(name, JOBS) else []):
            if job != "single" and (name, number) in retired:
                results.append(retired[name, number])
            elif isinstance(found := capped(measure, make, path, job, own), str):
                results.append(retired.setdefault((name, number), Result(True, math.inf, found)))
            else:
                reference = reference or found[1]
                results.append(Result(not _agree(reference, found[1], _TOLERANCE.get(name, 1e-9)), found[0]))
            if results[-1].trouble and name != "pyAgrum":
                break  # the settings that follow take longer to start
        best[name] = min(results, default=Result(True, math.inf, " "))
    return best


def ratio(times: Times, peers: list[str]) -> float | None:
    """How many times faster than the fastest of `peers` that answered, rightly or not."""
    ratio = min(times[name].seconds for name in peers) / times["bayesnet"].seconds
    return ratio if 0 < ratio < math.inf else None


def run(folder: Path, plot: Path | None = None) -> None:
    paths = sorted(folder.glob("*.bif*"), key=lambda path: len(bn.load(path).variables))
    engines = list(settings(1, False))
    results: dict[str, dict[str, Times]] = {job: {} for job in JOBS}
    retired: dict[Path, Retired] = {path: {} for path in paths}

    def rows(job: str) -> Iterator[list[str]]:
        ratios: list[list[float | None]] = []
        for path in paths:
            name = path.name.partition(".")[0]
            times = results[job][name] = compare(path, job, retired[path])
            ratios.append([ratio(times, ["pyAgrum"]), ratio(times, engines[1:])])
            yield [name, *map(str, times.values()), *(f"{figure(r)}×" if r else "" for r in ratios[-1])]
        known = [[r for r in column if r] for column in zip(*ratios, strict=True)]
        means = [f"**{figure(statistics.geometric_mean(column))}×**" if column else "" for column in known]
        yield ["geometric mean", *[""] * len(engines), *means]

    for job, title in JOBS.items():
        print_table(f"{title} (ms)", ["Network", *engines, "vs pyAgrum", "vs fastest"], rows(job))
    print("\n† Its answers differ from those of the other engines.")
    if plot:
        _plot(results, plot)


def _plot(results: dict[str, dict[str, Times]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    picture = Figure(figsize=(10, 8.5), layout="constrained")
    for axes, (job, by_network) in zip(picture.subplots(2, 2).flat, results.items(), strict=True):
        for engine, marker in zip(settings(1, False), "osD^v", strict=True):
            seconds = [own[engine].seconds for own in by_network.values()]
            points = [1000 * s for s in seconds], range(len(seconds))
            axes.scatter(*points, marker=marker, s=28, label=engine, zorder=2 + (engine == "bayesnet"))
        axes.set(xscale="log", xlabel="milliseconds (further left is faster)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_yticks(range(len(by_network)), list(by_network))
        axes.set_title(JOBS[job].replace(", after", ",\nafter"), fontsize=10)
        axes.invert_yaxis()
        axes.grid(alpha=0.25)
    picture.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bayesnet"}):
        picture.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
