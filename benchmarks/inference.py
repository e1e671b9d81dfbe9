"""Queries beside pyAgrum, bayesian-cpp, compiled-knowledge and pgmpy, on every BIF file in a folder."""

from __future__ import annotations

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

Times = dict[str, float | str]  # seconds by engine, or why there are none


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


def compare(path: Path, job: str, failed: set[tuple[str, int]]) -> Times:
    """Each engine at its best setting. One that passed a cap on all marginals is not tried on them again."""
    own, best = cases(bn.load(path), job), Times()
    reference: list[list[float]] = []
    for name, makers in settings(os.cpu_count() or 1, job == "single").items():
        results: list[float | str] = []
        for number, make in enumerate(makers):
            result = (
                "time"
                if (name, number) in failed and job != "single"
                else capped(measure, make, path, job, own)
            )
            if isinstance(result, str):
                results.append(result)
                failed.update([(name, number)] * (result == "time"))
                continue
            reference = reference or result[1]
            pairs = (
                pair for both in zip(reference, result[1], strict=False) for pair in zip(*both, strict=True)
            )
            right = all(abs(ours - theirs) < _TOLERANCE.get(name, 1e-9) for ours, theirs in pairs)
            results.append(result[0] if right else "differs")
        best[name] = min((r for r in results if isinstance(r, float)), default=results[0])
    return best


def ratio(times: Times, peers: list[str]) -> float | None:
    """How many times faster than the fastest of `peers` that answered."""
    ours, theirs = times["bayesnet"], [t for name in peers if isinstance(t := times[name], float)]
    return min(theirs) / ours if theirs and isinstance(ours, float) else None


def run(folder: Path, plot: Path | None = None) -> None:
    paths = sorted(folder.glob("*.bif*"), key=lambda path: len(bn.load(path).variables))
    engines = list(settings(1, False))
    results: dict[str, dict[str, Times]] = {job: {} for job in JOBS}
    failed: dict[Path, set[tuple[str, int]]] = {path: set() for path in paths}

    def rows(job: str) -> Iterator[list[str]]:
        ratios: list[list[float | None]] = []
        for path in paths:
            name = path.name.partition(".")[0]
            times = results[job][name] = compare(path, job, failed[path])
            ratios.append([ratio(times, ["pyAgrum"]), ratio(times, engines[1:])])
            cells = [t if isinstance(t, str) else figure(1000 * t) for t in times.values()]
            yield [name, *cells, *(f"{figure(r)}×" if r else "" for r in ratios[-1])]
        known = [[r for r in column if r] for column in zip(*ratios, strict=True)]
        means = [f"**{figure(statistics.geometric_mean(column))}×**" if column else "" for column in known]
        yield ["geometric mean", *[""] * len(engines), *means]

    for job, title in JOBS.items():
        print_table(f"{title} (ms)", ["Network", *engines, "vs pyAgrum", "vs fastest"], rows(job))
    if plot:
        _plot(results, plot)


def _plot(results: dict[str, dict[str, Times]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    picture = Figure(figsize=(10, 8.5), layout="constrained")
    for axes, (job, by_network) in zip(picture.subplots(2, 2).flat, results.items(), strict=True):
        for engine, marker in zip(settings(1, False), "osD^v", strict=True):
            points = [
                (1000 * t, row)
                for row, own in enumerate(by_network.values())
                if isinstance(t := own[engine], float)
            ]
            axes.scatter([x for x, _ in points], [y for _, y in points], marker=marker, s=28, label=engine)
        axes.set(xscale="log", xlabel="milliseconds (further left is faster)")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_yticks(range(len(by_network)), list(by_network))
        axes.set_title(JOBS[job].replace(", after", ",\nafter"), fontsize=10)
        axes.invert_yaxis()
        axes.grid(alpha=0.25)
    picture.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bayesnet"}):
        picture.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
