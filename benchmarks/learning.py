"""Learning arrows, from a frame to a network, beside R's bnlearn, PyBNesian and pyAgrum.

The first needs `Rscript` on the path. PyBNesian runs in the interpreter that PYBNESIAN_PYTHON names.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bayesnet as bn
from benchmarks.timing import figure, measured_command, median_seconds, print_table

SETS = {
    "alarm": 20_000,
    "insurance": 20_000,
    "hepar2": 20_000,
    "andes": 20_000,
    "pigs": 10_000,
    "barley": 20_000,
}

# Each peer prints the seconds of its search alone, and then its arrows.
_BNLEARN = """library(bnlearn); d <- read.csv(commandArgs(TRUE), colClasses="factor", na.strings="")
d <- d[, sapply(d, nlevels) > 1]; cat(system.time(g <- tabu(d))[3], t(arcs(g)))"""
_PYBNESIAN = """import sys, time, pandas, pybnesian as p
d = pandas.read_csv(sys.argv[1], dtype=object, keep_default_na=False).astype("category")
start = time.perf_counter()
g = p.hc(d, bn_type=p.DiscreteBNType(), score="bic", operators=["arcs"])
print(time.perf_counter() - start, *(name for arc in g.arcs() for name in arc))"""
_PYAGRUM = """import sys, time, pyagrum
learner = pyagrum.BNLearner(sys.argv[1], ["?"], False)
learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
start = time.perf_counter()
g = learner.learnDAG()
print(time.perf_counter() - start, *(learner.nameFromId(v) for arc in g.arcs() for v in arc))"""


def _cell(seconds: float, net: bn.Network) -> str:
    assert net.fit_report is not None
    return f"{figure(seconds)}, {net.fit_report.score:,.0f}"


def _peer(command: Sequence[str | None], file: Path, frame: Any) -> str:
    """Its arrows are scored here, so that all get the same BIC."""
    if not command[0]:
        return "not installed"
    done = subprocess.run([*map(str, command), file], capture_output=True, text=True, check=True)
    seconds, *names = done.stdout.split()
    return _cell(float(seconds), bn.learn(frame, arrows=[*zip(names[::2], names[1::2], strict=True)]))


def _rows(folder: Path, scratch: Path) -> Iterator[list[str]]:
    import pandas as pd

    peers: list[Sequence[str | None]] = [
        [shutil.which("Rscript"), "-e", _BNLEARN.replace("\n", "; ")],
        [os.environ.get("PYBNESIAN_PYTHON"), "-c", _PYBNESIAN],
        [sys.executable, "-c", _PYAGRUM],
    ]
    for name, rows in SETS.items():
        bn.load(folder / f"{name}.bif.gz").sample_file(file := scratch / "cases.csv", rows, 1)
        frame = pd.read_csv(file, dtype=str, keep_default_na=False).astype("category")
        ours = [partial(bn.learn, frame, search=search) for search in (None, "greedy")]
        cells = [_cell(median_seconds(own), net) for own in ours if (net := own())]
        yield [f"{name}, {rows:,}", *cells, *(_peer(own, file, frame) for own in peers)]


def _large_rows(folder: Path, scratch: Path) -> Iterator[list[str]]:
    for rows in 1_000_000, 10_000_000:
        bn.load(folder / "alarm.bif.gz").sample_file(file := scratch / "cases.parquet", rows, 0)
        yield [f"{rows:,}", measured_command("learn", file, "-o", scratch / "learnt.yaml")]


def _classifier_rows() -> Iterator[list[str]]:
    from sklearn import datasets
    from sklearn.model_selection import cross_val_score

    from bayesnet.sklearn import BayesNetClassifier

    for name in "wine", "breast_cancer":
        data, start = getattr(datasets, f"load_{name}")(return_X_y=True), time.perf_counter()
        accuracy = cross_val_score(BayesNetClassifier(), *data, cv=10).mean()
        yield [name, f"{accuracy:.1%}", figure(time.perf_counter() - start)]


def run(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            "bayesnet learn on alarm", ["Rows", "Parquet to YAML"], _large_rows(folder, Path(scratch))
        )
        header = ["Rows of", "learn", "greedy", "bnlearn `tabu`", "PyBNesian `hc`", "pyAgrum greedy"]
        print_table("Seconds, and BIC", header, _rows(folder, Path(scratch)))
    print_table("The default classifier, in ten folds", ["Data", "Accuracy", "Seconds"], _classifier_rows())
