"""Temporal networks, from a frame to a frame, beside hmmlearn and pyAgrum."""

from __future__ import annotations

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import bayesnet as bn
from benchmarks.timing import figure, measured_command, median_seconds, print_table

CHAINS = [(3, 20_000), (3, 100_000), (5, 20_000), (8, 100_000), (16, 100_000), (32, 20_000), (64, 20_000)]
_SYMBOLS, _ROUNDS = 8, 10


def hidden_markov(states: int, seed: int) -> tuple[bn.Network, Callable[..., Any]]:
    """A random chain, and a function that makes the same one in hmmlearn."""
    from hmmlearn.hmm import CategoricalHMM

    random = np.random.default_rng(seed)
    start, transition = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    emission = random.dirichlet(np.ones(_SYMBOLS), states)

    def peer(**options: Any) -> Any:
        made = CategoricalHMM(states, n_features=_SYMBOLS, init_params="", **options)
        made.startprob_, made.transmat_, made.emissionprob_ = start, transition, emission
        return made

    x = {"states": [f"s{n}" for n in range(states)], "parents": ["previous(X)"], "table": transition}
    y = {"states": [f"y{n}" for n in range(_SYMBOLS)], "parents": ["X"], "table": emission}
    return bn.Network.from_dict({"variables": {"X": x | {"first": {"prior": start}}, "Y": y}}), peer


def _versus(ours: float, theirs: float) -> str:
    return f"{figure(ours * 1e3)} / {figure(theirs * 1e3)} ({theirs / ours:.1f}×)"


def _chain_row(states: int, steps: int) -> list[str]:
    net, peer = hidden_markov(states, 0)
    frame = hidden_markov(states, 1)[0].sample(steps, 0).select("Y")
    symbols = frame["Y"].to_physical().to_numpy().astype(np.int64)[:, None]
    rounds = net.fit(frame, 0, max_iterations=_ROUNDS, tolerance=0).fit_report.iterations  # type: ignore[union-attr]
    fit = partial(net.fit, frame, 0, max_iterations=_ROUNDS, tolerance=0)
    best = partial(peer, implementation="scaling")
    return [
        f"{states} states, {steps:,} steps",
        _versus(
            *map(median_seconds, (partial(net.smooth, frame, "X"), partial(best().predict_proba, symbols)))
        ),
        _versus(
            *map(median_seconds, (partial(net.most_probable_path, frame), partial(best().decode, symbols)))
        ),
        _versus(
            median_seconds(fit) / rounds,
            median_seconds(lambda: best(n_iter=_ROUNDS, tol=-np.inf).fit(symbols)) / _ROUNDS,
        ),
    ]


def _coupled_row(chains: int, steps: int) -> list[str]:
    """Each chain follows itself and its neighbour, and has a sensor."""
    import pyagrum as gum
    import pyagrum.ktbn as ktbn

    random, variables, peer = np.random.default_rng(0), dict[str, Any](), ktbn.KTBN(2)
    hidden = [f"X{letter}" for letter in "abcdefgh"[:chains]]
    for name in hidden:
        for own in name, name.replace("X", "Y"):
            peer.add(gum.RangeVariable(own, "", 0, 2))
    for number, name in enumerate(hidden):
        sensor, parents = name.replace("X", "Y"), hidden[max(number - 1, 0) : number + 1]
        table, seen = random.dirichlet(np.ones(3), 3 ** len(parents)), random.dirichlet(np.ones(3), 3)
        variables[name] = {
            "states": "0..2",
            "parents": [f"previous({own})" for own in parents],
            "table": table,
        }
        variables[name]["first"] = {"prior": "uniform"}
        variables[sensor] = {"states": "0..2", "parents": [name], "table": seen}
        for parent in reversed(parents):
            peer.addArc(parent, 0, name, 1)
        peer.cpt(name, 0).fillWith(1 / 3)
        peer.cpt(name, 1).fillWith(table.ravel().tolist())
        for step in 0, 1:
            peer.addArc(name, step, sensor, step)
            peer.cpt(sensor, step).fillWith(seen.ravel().tolist())
    frame = bn.Network.from_dict({"variables": variables}).sample(steps, 0).drop(hidden)

    def theirs() -> Any:
        inference = ktbn.KTBNInference(peer)
        for column in frame.get_columns():
            for step, state in enumerate(column):
                inference.addObservation(column.name, step, state)
        for name in hidden:
            inference.addTarget(name)
        inference.makeInference(steps)
        return [[own.tolist() for own in inference.posteriors(name)] for name in hidden]

    def ours() -> Any:
        return bn.Network.from_dict({"variables": variables}).smooth(frame, hidden)

    if not np.isclose(ours()[f"{hidden[-1]}=0"][steps // 2], theirs()[-1][steps // 2][0]):
        raise RuntimeError("The answers differ.")
    return [f"{chains} chains, {steps:,} steps", _versus(median_seconds(ours), median_seconds(theirs))]


def _step_rows() -> Iterator[list[str]]:
    for name, target, hidden in (
        ("umbrella", "Rain", ["Rain"]),
        ("wearing_machine", "Wear", ["Wear", "Batch"]),
    ):
        net = bn.example(name)
        rows = net.sample(5000, 0).drop(hidden).rows(named=True)

        def follow(read: str | None, net: bn.Network = net, rows: Any = rows) -> None:
            belief = net.start()
            for row in rows:
                belief = belief.step(row)
                if read:
                    belief[read]

        yield [
            name,
            *(figure(median_seconds(partial(follow, own)) / len(rows) * 1e6) for own in (None, target)),
        ]


def _file_rows() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for steps in 1_000_000, 10_000_000:
            cases, row = Path(folder, "steps.csv"), [f"{steps:,}"]
            bn.example("umbrella").sample_file(cases, steps, 0)
            for flags in [], ["--smooth"], ["--path"]:
                arguments = ["track", "umbrella", cases, "-t", "Rain", "-o", Path(folder, "out.csv"), *flags]
                row.append(measured_command(*arguments))
            yield row


def run(_folder: Path) -> None:
    warnings.simplefilter("ignore", bn.BayesNetWarning)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print_table("bayesnet track, from CSV to CSV", ["Steps", "Filter", "Smooth", "Best path"], _file_rows())
    header = ["Chain", "Smoothing", "Best path", "EM round"]
    print_table("Plain chains: ms for bayesnet / hmmlearn", header, (_chain_row(*own) for own in CHAINS))
    coupled = (_coupled_row(*own) for own in [(4, 2000), (8, 500)])
    print_table("Coupled chains: ms for bayesnet / pyAgrum", ["Network", "Smoothing"], coupled)
    print_table("One step in a loop, µs", ["Network", "Step", "Step and read"], _step_rows())
