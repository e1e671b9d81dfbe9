"""Long networks whose evidence is far too unlikely for a float, on every path, against Fractions."""

import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np
import polars as pl
import pytest

import bayesnet as bn
from bayesnet.display import log_of
from bayesnet.inference.batch import expected_counts
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import FLOATS, log_entries, measured
from bayesnet.network import engine_of
from benchmarks.generated import declared, from_parents, grid
from tests import executors
from tests.executors import BATCH_TIMINGS

LENGTH = 90


@cache
def machine(kind):
    """A hidden chain with a rare alarm at each step. Gives the network, the evidence, and exact answers.

    `mixing` keeps the states of a table close together. `frozen` never changes state, and half its alarms
    speak for each side: one state falls below 1e-300 and then recovers.
    """
    moves = {"mixing": [[0.9, 0.1], [0.3, 0.7]], "frozen": [[1, 0], [0, 1]]}[kind]
    variables = {"H0": {"states": ["a", "b"], "prior": ["rate", "rest"]}}
    for step in range(1, LENGTH + 1):
        chances = (
            ["3e-5", "1e-5"] if kind == "mixing" else ["1e-2", "1e-12"][:: 1 if 2 * step <= LENGTH else -1]
        )
        variables[f"H{step}"] = {"states": ["a", "b"], "parents": [f"H{step - 1}"], "table": moves}
        table = [[chance, "rest"] for chance in chances]
        variables[f"A{step}"] = {"states": ["on", "off"], "parents": [f"H{step}"], "table": table}
    net = bn.Network.from_dict({"variables": variables, "parameters": {"rate": 0.3}})
    given = {f"A{step}": "on" for step in range(1, LENGTH + 1)}
    return net, given, net.marginals(given=given, exact=True)


def close(got, expected):
    return got == pytest.approx(float(expected), rel=1e-10, abs=1e-315) and (got == 0) == (expected == 0)


KINDS = pytest.mark.parametrize("kind", ["mixing", "frozen"])


def test_the_exact_answers_are_those_of_the_forward_algorithm():
    _, _, exact = machine("mixing")
    a, b = Fraction("0.3"), Fraction("0.7")
    for _ in range(LENGTH):
        a, b = (9 * a + 3 * b) / 10 * Fraction("3e-5"), (a + 7 * b) / 10 * Fraction("1e-5")
    assert (exact.probability, exact[f"H{LENGTH}"]["a"]) == (a + b, a / (a + b))
    assert exact.probability < Fraction(1, 10**400)
    assert machine("frozen")[2]["H40"]["a"] == Fraction(3, 10)


@KINDS
@pytest.mark.parametrize("path", [executors.Executor, executors.Compiled, executors.AllDense])
def test_every_question(kind, path):
    (net, given, exact), executor = machine(kind), path()
    own = executor.network(net)
    found = executor.ask(own, "marginals", given=given)
    assert found.log_probability == pytest.approx(exact.log_probability, rel=1e-13)
    assert all(close(found[name][state], p) for name in exact for state, p in exact[name].items())
    assert close(executor.ask(own, "query", "H40", given)["a"], exact["H40"]["a"])
    joint = executor.ask(own, "joint", ["H70", "H3"], given)
    assert all(close(joint[key], p) for key, p in net.joint(["H70", "H3"], given, exact=True).items())
    best, expected = executor.ask(own, "most_probable", given), net.most_probable(given, exact=True)
    assert best.states == expected.states and close(best.probability, expected.probability)

    # Steps left to matmul cannot go wide, so those questions go back to NumPy.
    by_numpy = path is executors.Executor or (path is executors.AllDense and kind == "frozen")
    assert executor.seen["compiled"] < 4 if by_numpy else executor.seen["compiled"] == 4
    assert executor.seen["dense"] == (path is executors.AllDense)
    assert bool(executor.seen["wide"]) == (by_numpy and kind == "frozen")


@KINDS
def test_a_posterior_too_small_for_a_float_is_not_called_impossible(kind):
    net, given, _ = machine(kind)
    early = dict(itertools.islice(given.items(), LENGTH // 2))
    expected = net.query("H0", early, exact=True)["b"]
    for own in net, net.compile():
        assert close(own.query("H0", early)["b"], expected)
        assert own.query("H0", early)["a"] < 1
        assert own.log_probability({"H0": "b"}, early) == pytest.approx(log_of(expected))


@KINDS
@pytest.mark.parametrize("path", ["case plan", "circuit"])
def test_batches(kind, path):
    timing = BATCH_TIMINGS[path]
    net, given, _ = machine(kind)
    blanks = [(), ("A1",), [*given][3:], [*given][LENGTH // 2 :]]
    cases = [{name: None if name in blank else "on" for name in given} for blank in blanks]
    frame = pl.DataFrame(cases * 40)
    executor = executors.Executor()
    executor.timing = timing
    scored = executor.network(net).score(frame, "H40")
    assert not executor.seen["planned"]
    for number, case in enumerate(cases):
        exact = net.marginals(["H40"], given=case, exact=True)
        for row in scored[number::4].iter_rows(named=True):
            assert row["log_probability"] == pytest.approx(exact.log_probability, rel=1e-12)
            assert close(row["H40=b"], exact["H40"]["b"])

    def fitted(timing):
        own = bn.Network(Engine(engine_of(net).model, timing=timing))
        with pytest.warns(bn.BayesNetWarning, match="not converged"):
            return own.fit(frame, max_iterations=1).fit_report.objectives

    assert fitted(timing) == pytest.approx(fitted(BATCH_TIMINGS["one by one"]), rel=1e-10)


@KINDS
def test_sweep_and_sensitivity(kind):
    net, given, _ = machine(kind)
    found, exact = (
        net.sweep("rate", "H0", given, values=[0, "1e-9", 0.2, 1], exact=own) for own in (False, True)
    )
    assert all(
        close(ours["a"], own["a"]) for ours, own in zip(found.posteriors, exact.posteriors, strict=True)
    )
    assert [flip.value for flip in found.flips] == pytest.approx([float(exact.flips[0].value)], rel=1e-11)
    derivatives = (
        net.sensitivity({"H0": "a"}, given, exact=own).parameters["rate"].derivative for own in (False, True)
    )
    assert close(*derivatives)


@pytest.mark.parametrize("spread", [0, 3000], ids=["by matmul", "term by term"])
@pytest.mark.parametrize("maximise", [False, True])
def test_large_wide_tables_are_contracted(spread, maximise):
    rng = np.random.default_rng(0)
    shapes = (3, 40, 30), (3, 30, 50)
    mantissas = [rng.random(shape) * (rng.random(shape) < 0.8) for shape in shapes]
    # The batches lie far apart, and with a spread so do the terms of each sum.
    exponents = [rng.integers(-spread, 1, shape) - 2000 * np.arange(3)[:, None, None] for shape in shapes]
    left, right = map(measured, mantissas, exponents, strict=True)
    with np.errstate(divide="ignore"):
        a, b = (np.log(m) + e * math.log(2) for m, e in zip(mantissas, exponents, strict=True))
    expected = (np.maximum if maximise else np.logaddexp).reduce(a[..., None] + b[:, None], axis=2)
    with np.errstate(all="raise"):
        found = FLOATS.lossless.contract(left, right, maximise)
    assert found[1] == 0 and log_entries(found) == pytest.approx(expected, rel=1e-12)


def test_tiny_entries_that_cannot_matter_keep_large_tables_in_floats():
    executor = executors.Executor()
    net = grid(12)
    weights = {name: [1, 1e-100] for name in [*net.variables][1::2]}
    found = executor.network(net).query("V11_10", likelihood=weights)
    assert found["s0"] == pytest.approx(net.query("V11_10", dict.fromkeys(weights, "s0"))["s0"], rel=1e-12)
    assert executor.seen["lossy"] > 10 and executor.seen["wide"] < executor.seen["lossy"]


def test_a_large_table_that_underflowed_is_run_again_when_the_evidence_reverses():
    data = declared(
        from_parents(
            {"C": [], "U": [], "V": [], "X": ["C", "U", "V"], "W": [], "Y": [], "Z": ["W", "Y"]}, states=14
        )
    )
    for name, chances in ("For", [1, 1e-200]), ("Against", [1e-200, 1]):
        table = [[chance, "rest"] for chance in chances[:1] + chances[1:] * 13]
        for other in "UVX" if name == "For" else "WYZ":
            rows = [[row] * 14 for row in table]
            data["variables"][name + other] = {
                "states": ["y", "n"],
                "parents": ["C", other],
                "table": rows,
            }
    net, executor = bn.Network.from_dict(data), executors.Executor()
    given = {name: "y" for name in net.variables if len(name) > 1}
    found = executor.network(net).marginals(given=given)
    assert all(close(found[name][state], p) for name in "CUXZ" for state, p in net.query(name).items())
    assert executor.seen["lossy"] and executor.seen["wide"]


def test_strict_numpy_settings_change_no_analysis():
    net, given, _ = machine("frozen")
    early = dict(itertools.islice(given.items(), LENGTH // 2))
    with np.errstate(all="raise"):
        assert net.next_observations("H0", early)[0].bits < 1e-300
        assert net.sensitivity({"H0": "a"}, early).posterior < 1
        assert net.sweep("rate", "H0", early).posteriors[50]["b"] > 0


def test_a_sweep_refuses_a_value_that_makes_an_entry_too_small_for_a_float():
    net = bn.Network.from_dict({"parameters": {"p": 0.3}, "variables": {"A": {"probability": "p * 1e-300"}}})
    with pytest.raises(bn.InvalidNetworkError, match="range of floating point"):
        net.sweep("p", "A", values=[1e-30, 0.5])


@pytest.mark.parametrize("path", BATCH_TIMINGS)
def test_a_denormal_entry_gets_its_expected_count(path):
    child = {"states": ["y", "n"], "parents": ["A"], "table": [[0.5, 0.5], [0, 1]]}
    net = bn.Network.from_dict({"variables": {"A": {"prior": {"a": 1e-315, "b": "rest"}}, "B": child}})
    engine = Engine(engine_of(net).model, timing=BATCH_TIMINGS[path])
    counts, _ = expected_counts(engine, [1], np.array([[0, 1, -1]]), np.ones(3))
    assert counts[0].ravel() == pytest.approx([1, 2])
