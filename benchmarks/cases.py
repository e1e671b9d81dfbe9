"""Scoring, sampling and fitting, beside pyAgrum and pgmpy; and the commands on a large CSV file."""

import logging
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

import bayesnet as bn
from benchmarks.engines import to_pyagrum
from benchmarks.generated import blanked
from benchmarks.timing import figure, median_seconds, print_table

BLANK = 0.3
SCORED = {"alarm": 100_000, "hepar2": 100_000, "insurance": 20_000, "andes": 5_000, "pigs": 5_000}
LEARNT = ("alarm", "hepar2", "insurance")
EM_ROWS = 200  # pyAgrum takes minutes on many more
STREAMED = 10_000_000
THREADS = {1, os.cpu_count() or 1}  # pyAgrum runs with each, and the faster counts


def run(folder: Path) -> None:
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        scratch = Path(name)
        print_table(
            f"score: one target, {BLANK:.0%} of cells blank at random, µs per row; ratios to our slower time",
            [
                "Network",
                "Rows",
                "polars",
                "pandas",
                "pyAgrum, same answers",
                "Ratio",
                "pyAgrum, posterior alone",
                "Ratio",
            ],
            (_score(folder, *case) for case in SCORED.items()),
        )
        print_table(
            "sample and fit: 100,000 complete rows in pandas, ms",
            ["Network", "sample", "pgmpy", "Ratio", "fit", "pgmpy", "Ratio"],
            (_complete(folder, network) for network in LEARNT),
        )
        print_table(
            f"EM: {EM_ROWS} rows, {BLANK:.0%} of cells blank, ms per iteration with all setting up included",
            ["Network", "bayesnet", "pyAgrum", "Ratio"],
            (_em(folder, scratch, network) for network in LEARNT),
        )
        print_table(
            f"The commands: {STREAMED:,} rows of alarm, 37 columns",
            ["Command", "Seconds", "Peak MiB"],
            _commands(folder, scratch),
        )


def _with_blanks(net: bn.Network, rows: int) -> pl.DataFrame:
    """Plain text columns, as a file would give."""
    return blanked(net.sample(rows, seed=0).cast(pl.String), BLANK)


def _score(folder: Path, network: str, rows: int) -> list[str]:
    import pyagrum

    net = bn.load(folder / f"{network}.bif.gz")
    peer = to_pyagrum(net)
    target = next(name for name, variable in net.variables.items() if not variable.parents)
    frame = _with_blanks(net, rows).drop(target)
    scored = net.score(frame, target)
    answers = scored[f"{target}={net.variables[target].states[0]}"]
    ours = [
        median_seconds(lambda table=table: net.score(table, target)) / rows  # type: ignore[misc]
        for table in (frame, frame.to_pandas())
    ]
    evidence = [{name: state for name, state in row.items() if state} for row in frame[:2000].to_dicts()]

    def loop(make: Any, threads: int, with_probability: bool) -> float:
        pyagrum.setNumberOfThreads(threads)
        engine, start, done = make(peer), time.perf_counter(), 0
        engine.addTarget(target)
        while done < len(evidence) and time.perf_counter() < start + 0.5:
            engine.setEvidence(evidence[done])
            assert abs(engine.posterior(target)[0] - answers[done]) < 1e-5
            if with_probability:
                assert abs(math.log(engine.evidenceProbability()) - scored["log_probability"][done]) < 1e-3
            done += 1
        return (time.perf_counter() - start) / done

    both = min(
        loop(make, threads, True)
        for threads in THREADS
        for make in (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference)
    )
    alone = min(
        loop(make, threads, False)
        for threads in THREADS
        for make in (pyagrum.LazyPropagation, pyagrum.VariableElimination)
    )
    row = [network, f"{rows:,}", *(figure(1e6 * seconds) for seconds in ours)]
    for theirs in (both, alone):
        row += [figure(1e6 * theirs), f"{figure(theirs / max(ours))}×"]
    return row


def _complete(folder: Path, network: str) -> list[str]:
    from pgmpy.sampling import BayesianModelSampling

    net, rows = bn.load(folder / f"{network}.bif.gz"), 100_000
    peer, frame = net.to_pgmpy(), net.sample(rows, seed=0, backend="pandas")
    sampler, blank = BayesianModelSampling(peer), type(peer)(peer.edges())
    times = [
        median_seconds(job)
        for job in (
            lambda: net.sample(rows, seed=0, backend="pandas"),
            lambda: sampler.forward_sample(rows, seed=0, show_progress=False),
            lambda: net.fit(frame, pseudocount=0),
            lambda: blank.fit(frame),
        )
    ]
    for name, variable in net.fit(frame, pseudocount=0).variables.items():
        if not variable.parents:
            assert (
                abs(blank.get_cpds(name).get_value(**{name: variable.states[0]}) - variable.rows[0, 0]) < 1e-9
            )
    return [network, *_compared(*times[:2]), *_compared(*times[2:])]


def _em(folder: Path, scratch: Path, network: str) -> list[str]:
    import pyagrum

    net = bn.load(folder / f"{network}.bif.gz")
    peer = to_pyagrum(net)
    frame = _with_blanks(net, EM_ROWS)
    frame.write_csv(scratch / "peer.csv", null_value="?")
    theirs = math.inf
    for threads in THREADS:
        pyagrum.setNumberOfThreads(threads)
        learner = pyagrum.BNLearner(str(scratch / "peer.csv"), peer, ["?"])
        learner.useSmoothingPrior(1)
        learner.useEM(1e-12)
        learner.EMsetMaxIter(2)
        start = time.perf_counter()
        learnt = learner.learnParameters(peer.dag())
        theirs = min(theirs, (time.perf_counter() - start) / learner.EMnbrIterations())

    fitted = net.fit(frame, max_iterations=10, tolerance=0)
    root = next(variable for variable in fitted.variables.values() if not variable.parents)
    assert fitted.fit_report and abs(learnt.cpt(root.name)[0] - root.rows[0, 0]) < 0.1
    ours = median_seconds(lambda: net.fit(frame, max_iterations=10, tolerance=0))
    return [network, *_compared(ours / fitted.fit_report.iterations, theirs)]


def _compared(ours: float, theirs: float) -> list[str]:
    return [figure(1e3 * ours), figure(1e3 * theirs), f"{figure(theirs / ours)}×"]


def _commands(folder: Path, scratch: Path) -> Iterator[list[str]]:
    network, cases, scored = folder / "alarm.bif.gz", scratch / "cases.csv", scratch / "scored.csv"
    yield ["sample, to CSV", *_timed("sample", network, "-n", STREAMED, "--seed", 0, "-o", cases)]
    yield ["score, CSV to CSV", *_timed("score", network, cases, "--target", "HYPOVOLEMIA", "-o", scored)]
    mean = pl.scan_csv(scored).select(pl.col("HYPOVOLEMIA=TRUE").mean()).collect().item()
    assert abs(mean - bn.load(network).query("HYPOVOLEMIA")["TRUE"]) < 1e-3


def _timed(*arguments: object) -> list[str]:
    # A child's peak starts from its parent's size, so a small go-between starts and measures the command.
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", measure, sys.executable, "-m", "bayesnet", *map(str, arguments)]
    )
    return [
        figure(time.perf_counter() - start),
        figure(int(peak) / 2 ** (20 if sys.platform == "darwin" else 10)),
    ]
