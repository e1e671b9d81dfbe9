"""Planning, limits, caching, compiling and sharing: all that changes the cost of an answer, but not it."""

import io
import os
import pickle
import random
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.inference.cache import Cache
from bayesnet.inference.engine import Engine
from bayesnet.inference.planning.planner import Goal
from bayesnet.inference.timing import Timing
from bayesnet.model.evidence import NO_EVIDENCE
from bayesnet.network import engine_of
from benchmarks.generated import banded, chain, from_parents, grid, naive_bayes
from tests.executors import Compiled
from tests.test_known_answers import TRI, network


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_grid_is_swept_with_tables_as_wide_as_its_side():
    assert grid(18).plan(given={"V17_17": "s0"}).largest_table <= 2**19


def test_a_plan_prints_its_cost():
    text = repr(network(**TRI).plan(given={"W": "y"}))
    assert all(word in text for word in ("order", "Z", "multiply-adds", "8 entries", "bytes"))


def test_a_hopeless_question_is_refused_with_its_cost_and_the_remedy():
    net = grid(45)
    with pytest.raises(bn.TooLargeError, match=r"of memory.*4 GiB.*with_limits") as caught:
        net.marginals(given={"V44_44": "s0"})
    assert caught.value.estimate > caught.value.limit == 4 * 2**30
    assert not net.plan(given={"V44_44": "s0"}).fits
    assert net.query("V1_1")["s0"] == pytest.approx(net.compile().query("V1_1")["s0"])


def test_the_work_limit_can_be_lowered_and_raised():
    net = grid(8).with_limits(work=100)
    with pytest.raises(bn.TooLargeError, match="work limit is 1e\\+02"):
        net.query("V7_7")
    assert sum(net.with_limits(work="1e9").query("V7_7").values()) == pytest.approx(1)


@pytest.mark.parametrize("limit", ["lots", -1, float("nan"), "8 GiBs"])
def test_a_senseless_limit_is_refused(limit):
    with pytest.raises(bn.BayesNetError, match="is no memory limit"):
        network(**TRI).with_limits(memory=limit)


def test_slicing_keeps_the_answer_and_the_memory_limit():
    net, given = grid(17), {"V16_16": "s0"}
    small = net.with_limits(memory=net.plan(given=given).memory * 0.7)
    cost = small.plan(given=given)
    assert cost.sliced
    tracemalloc.start()
    found = small.marginals(given=given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * cost.memory
    for name, expected in net.marginals(given=given).items():
        assert dict(found[name]) == pytest.approx(dict(expected), abs=1e-12)
    assert small.most_probable(given).states == net.most_probable(given).states


def test_marginals_of_many_unobserved_children_are_found_one_child_at_a_time():
    causes = [f"C{i}" for i in range(60)]
    generator = random.Random(0)
    net = from_parents(dict.fromkeys(causes, ()) | {f"E{i}": generator.sample(causes, 4) for i in range(150)})
    found = net.marginals(given={"E0": "s0"})
    for name in ("E149", "C0", net.variables["E0"].parents[0]):
        assert found[name]["s0"] == pytest.approx(net.query(name, {"E0": "s0"})["s0"])


def test_hard_but_unrelated_evidence_is_dropped_when_it_cannot_be_impossible():
    parents = {name: variable.parents for name, variable in grid(45).variables.items()}
    net = from_parents(parents | {"Next": ["V44_44"], "Last": ["Next"]})
    found = net.query("Last", {"V44_44": "s0", "Next": "s1"})
    assert list(found.values()) == pytest.approx(list(net.variables["Last"].rows[1]))


@pytest.mark.parametrize("make", [chain, naive_bayes])
def test_thousands_of_variables_need_no_recursion(make):
    net = make(5000)
    found = net.marginals(given={"V4999": "s0"})
    parent = net.variables["V4999"].parents[0]
    weights = np.array(list(net.query(parent).values())) * net.variables["V4999"].rows[:, 0]
    assert list(found[parent].values()) == pytest.approx(list(weights / weights.sum()))
    assert len(net.most_probable().states) == 5000


def test_the_cache_is_bounded():
    cache = Cache(10)
    for key in range(100):
        cache.put(key, str(key), 3)
    assert [cache.get(key) for key in (96, 97, 98, 99)] == [None, "97", "98", "99"]


@pytest.mark.parametrize("compiled", [False, True])
def test_threads_share_a_network(compiled):
    net = network(**TRI).compile() if compiled else network(**TRI)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda i: net.query("Z", {"W": "yn"[i % 2]})["y"], range(4000)))
    assert found == pytest.approx([352 / 565, 148 / 685] * 2000)


@pytest.mark.parametrize("compiled", [False, True])
def test_networks_results_and_errors_can_be_pickled(compiled):
    net = banded(30).with_limits(memory="1 GiB")
    net = net.compile() if compiled else net
    found = net.marginals(given={"V29": "s1"})
    copy, found_copy = pickle.loads(pickle.dumps((net, found)))
    assert copy.marginals(given={"V29": "s1"}) == found == found_copy
    assert copy._engine.limits == net._engine.limits
    assert not copy.variables["V3"].rows.flags.writeable
    error = pickle.loads(pickle.dumps(bn.ImpossibleEvidenceError("no", ("A",))))
    assert (str(error), error.findings) == ("no", ("A",))


def test_new_parameters_never_reuse_a_program_that_dropped_their_entries():
    net = bn.example("taxi").with_parameters(accuracy=1).compile()
    for accuracy, expected in [(0.8, 68 / 71), (0, 0), (1, 1)]:
        for _ in range(2):
            found = net.with_parameters(accuracy=accuracy).query("Taxi", {"Witness": "blue"})
            assert found["blue"] == pytest.approx(expected)


def test_numba_loads_only_once_a_loop_has_paid_for_it():
    code = """
import sys, bayesnet as bn
slow = {"numba", "networkx", "matplotlib", "pgmpy", "pandas", "polars", "pyarrow"}
net = bn.example("taxi")
first = net.query("Taxi", {"Witness": "blue"})["blue"]
print(slow & sys.modules.keys())
last = [net.query("Taxi", {"Witness": "blue"})["blue"] for _ in range(50_000)][-1]
print("numba" in sys.modules, abs(first - last) < 1e-15)
"""
    assert python(code) == "set()\nTrue True"


def test_compiling_works_with_nowhere_to_cache():
    code = """
import numba.core.caching, bayesnet as bn
def refuse(self): raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
print(round(bn.example("taxi").compile().query("Taxi", {"Witness": "blue"})["blue"], 4))
"""
    assert python(code) == "0.9577"


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_progress_only_on_a_terminal(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    bn.Network(Engine(engine_of(network(**TRI)).model, timing=Timing(long=0))).marginals()
    assert ("100%" in screen.getvalue()) == terminal


def test_strict_numpy_settings_change_nothing():
    net, given = naive_bayes(3000), {f"V{i}": "s0" for i in range(1, 3000)}
    expected = net.query("V0", given)
    with np.errstate(all="raise"):
        assert net.query("V0", given) == expected


def test_evidence_in_the_place_of_names_is_refused():
    with pytest.raises(bn.BayesNetError, match="given="):
        network(**TRI).marginals({"W": "y"})


def test_a_loop_of_cheap_questions_does_not_compile_a_costly_network():
    def is_compiled_by_a_loop(side):
        engine = Engine(engine_of(grid(side)).model, timing=Timing(numba=0))
        given = {
            f"V{row}_{column}": "s0" for row in range(side) for column in range(side) if (row + column) % 3
        }
        for _ in range(200):
            bn.Network(engine).marginals(given=given)
        return engine.programs.find(Goal(marginals=range(side * side)), NO_EVIDENCE) is not None

    assert is_compiled_by_a_loop(5) and not is_compiled_by_a_loop(21)


def test_a_compiled_network_finds_the_best_assignment_without_a_plan_under_new_parameters():
    executor = Compiled()
    engine = engine_of(executor.network(bn.example("taxi")))
    other = bn.Network(engine).with_parameters(accuracy=0.9)
    assert engine_of(other).programs.asked_for().circuit is engine.programs.whole.circuit
    assert other.most_probable({"Witness": "green"}).probability == pytest.approx(135 / 220)
