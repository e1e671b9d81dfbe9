"""Every kind of question, on every executor, against enumeration."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import bayesnet as bn
from bayesnet.display import log_of
from bayesnet.inference import batch
from bayesnet.inference.derivatives import log_gradients
from bayesnet.inference.draws import draw_upstream
from bayesnet.inference.engine import Engine
from bayesnet.inference.planning.planner import Goal
from bayesnet.inference.timing import Timing
from bayesnet.language.declarations import GATES
from bayesnet.language.evidence import read_evidence
from bayesnet.network import engine_of
from benchmarks.generated import blanked, grid
from tests import executors
from tests.executors import BATCH_TIMINGS, WITH_KERNELS, WITH_NUMPY
from tests.oracle import RandomNetwork


def on(*kinds):
    return pytest.mark.parametrize("executor", kinds, indirect=True, ids=lambda kind: kind.__name__)


@pytest.fixture
def executor(request):
    executor = request.param()
    yield executor
    assert all(executor.seen[path] >= 10 for path in executor.needs), executor.seen


def same(got, expected, exact=False):
    if exact:
        return isinstance(got, Fraction) and got == expected
    return got == pytest.approx(float(expected), rel=1e-11, abs=1e-313) and (got == 0) == (expected == 0)


def cases(executor, seeds=40, **options):
    """Each random network, as the oracle and as the executor has it, under several kinds of evidence."""
    for seed in range(seeds):
        oracle = RandomNetwork(seed, tiny=executor.tiny, **options)
        net = executor.network(oracle.net)
        for distributions in (False, False, False, True, True):
            yield oracle, net, oracle.evidence(distributions=distributions)


def possible(executor, seeds=40, **options):
    return (case for case in cases(executor, seeds, **options) if case[0].total(**case[2]))


@on(*WITH_NUMPY, *WITH_KERNELS, executors.CompiledByLoop)
def test_marginals_match_enumeration(executor):
    for oracle, net, evidence in possible(executor):
        found, total = executor.ask(net, "marginals", **evidence), oracle.total(**evidence)
        assert total < 1e-300 or same(found.probability, total, executor.exact)
        assert found.log_probability == pytest.approx(log_of(total), abs=1e-11)
        names = oracle.random.sample(list(oracle.states), 2)
        some = executor.ask(net, "marginals", names, **evidence)
        alone = {names[0]: executor.ask(net, "query", names[0], **evidence)}
        for name in oracle.states:
            for state, chance in oracle.marginal(name, **evidence).items():
                assert all(
                    same(r[name][state], chance, executor.exact) for r in (found, some, alone) if name in r
                )


@on(*WITH_NUMPY, *WITH_KERNELS, executors.CompiledByLoop)
def test_probability_of_an_event_matches_enumeration(executor):
    for oracle, net, evidence in possible(executor):
        event = oracle.evidence()["given"]
        expected = oracle.total(event, **evidence) / oracle.total(**evidence)
        found = executor.ask(net, "probability", event, **evidence)
        assert 0 < expected < 1e-300 or same(found, expected, executor.exact)
        log = executor.ask(net, "log_probability", event, **evidence)
        assert log == pytest.approx(log_of(expected), abs=1e-11)


@on(*WITH_NUMPY, *WITH_KERNELS, executors.CompiledByLoop)
def test_joint_matches_enumeration(executor):
    for oracle, net, evidence in possible(executor):
        names = oracle.random.sample(
            list(oracle.states), oracle.random.randint(1, min(3, len(oracle.states)))
        )
        found = executor.ask(net, "joint", names, **evidence)
        for states, chance in oracle.joint(names, **evidence).items():
            assert same(found[states], chance, executor.exact)
            assert (found[states] == 1) == (chance == 1)


@on(*WITH_NUMPY, *WITH_KERNELS)
@pytest.mark.parametrize("some", [False, True], ids=["all", "over"])
def test_most_probable_is_the_best_of_the_joint(executor, some):
    for oracle, net, evidence in possible(executor, 60):
        over = oracle.random.sample(list(oracle.states), oracle.random.randint(1, 2)) if some else None
        best = executor.ask(net, "most_probable", over=over, **evidence)
        known = {v for kind in evidence.values() for v, state in kind.items() if isinstance(state, str)}
        assert set(best.states) == set(over or oracle.states.keys() - known)
        joint = oracle.joint(list(best.states), **evidence)
        top, chosen = max(joint.values()), joint[tuple(best.states.values())]
        assert chosen == top if executor.exact else chosen > top * (1 - 1e-11)
        assert same(best.probability, top, executor.exact)


@on(*WITH_NUMPY)
def test_impossible_evidence_names_a_minimal_conflict(executor):
    refused = [case for case in cases(executor, 100) if not case[0].total(**case[2])]
    assert len(refused) > 30
    for oracle, net, evidence in refused:
        name = oracle.random.choice(list(oracle.states))
        for own in (net, oracle.net.compile()) if type(executor) is executors.Executor else (net,):
            for ask in (own.query, own.marginals, own.joint, lambda _, own=own, **k: own.most_probable(**k)):
                with pytest.raises(bn.ImpossibleEvidenceError) as caught:
                    ask(name, **evidence, exact=executor.exact)

        def chance_of(names, oracle=oracle, evidence=evidence):
            kept = {k: {v: x for v, x in evidence[k].items() if v in names} for k in ("given", "likelihood")}
            return oracle.total(**kept, do=evidence["do"])

        names = set(caught.value.findings)
        assert chance_of(names) == 0
        if not evidence["given"].keys() & evidence["likelihood"].keys():
            assert all(chance_of(names - {name}) for name in names)


@on(*WITH_NUMPY)
def test_gradients_give_the_effect_of_raising_an_entry(executor):
    checked = 0
    for oracle, net, evidence in possible(executor, gates=False):
        model, before = engine_of(net).model, oracle.total(**evidence)
        gradients = log_gradients(engine_of(net), read_evidence(model, **evidence), executor.exact)
        for position, gradient in gradients.items():
            name = model.variables[position].name
            number, column = (oracle.random.randrange(size) for size in gradient.shape)
            row, state = list(oracle.rows[name].values())[number], oracle.states[name][column]
            row[state] += 1  # P(evidence) is linear in each entry, so any step is exact
            expected = (oracle.total(**evidence) - before) / before
            row[state] -= 1
            found = gradient[number, column]
            assert (
                found > 1e300
                if expected > 1e301 and not executor.exact
                else same(found, expected, executor.exact)
            )
            checked += 1
    assert checked > 100


@on(executors.Executor, executors.Wide, executors.Lossy, executors.Sliced)
def test_draws_follow_the_posterior(executor):
    for oracle, net, evidence in possible(executor, 25):
        model = engine_of(net).model
        drawn = draw_upstream(
            engine_of(net), read_evidence(model, **evidence), 4000, np.random.default_rng(0)
        )
        variables = [model.variables[v] for v in drawn]
        for states, chance in oracle.joint([v.name for v in variables], **evidence).items():
            hits = [c == v.state(s) for c, v, s in zip(drawn.values(), variables, states, strict=True)]
            share = np.all(hits, axis=0).mean()
            assert abs(share - chance) <= 5 * math.sqrt(chance * (1 - chance) / 4000) + 1e-3 * (chance > 0)


def test_marginals_that_are_split_by_sink_match_enumeration():
    class Splitting(executors.Executor):
        def schedule(self, engine, problem, goal, usual):
            self.seen["part"] += isinstance(goal.marginals, tuple)
            return usual._replace(seconds=1e3) if isinstance(goal.marginals, range) else usual

    executor = Splitting()
    for oracle, net, evidence in possible(executor):
        found = net.marginals(**evidence)
        assert same(found.probability, oracle.total(**evidence))
        for name in oracle.states:
            assert all(
                map(same, found[name].values(), oracle.marginal(name, **evidence).values(), strict=True)
            )
    assert executor.seen["part"] > 100


@pytest.mark.parametrize("tiny", [False, True], ids=["likely", "underflowing"])
@pytest.mark.parametrize("path", BATCH_TIMINGS)
def test_batches_match_enumeration(path, tiny):
    planned = []

    class Watched(Engine):
        def schedule(self, problem, goal):
            planned.append(goal)
            return super().schedule(problem, goal)

    ran = Counter()
    for seed in range(40):
        oracle, rng = RandomNetwork(seed, tiny=tiny), np.random.default_rng(seed)
        model = engine_of(oracle.net).model
        engine = Watched(model, timing=BATCH_TIMINGS[path])
        columns = [v for v in range(len(model.sizes)) if rng.random() < 0.6]
        codes = np.array([rng.integers(-rng.integers(2), model.sizes[v], 5) for v in columns], int).reshape(
            -1, 5
        )
        targets, weights = rng.permutation(len(model.sizes))[:2].tolist(), rng.random(5)
        for _ in range(3):  # until even one distinct case has paid for compiling
            planned.clear()
            counts, also_log = batch.expected_counts(engine, columns, codes, weights)
            left_over = bool(planned)
            found, log_probability = batch.case_posteriors(engine, columns, codes, targets)
        runner = engine.programs.prepare_batch(Goal(gradients=True), columns, codes, 0)
        assert bool(runner) != left_over
        ran["one by one" if runner is None else "circuit" if runner.block > 1 else "case plan"] += 1
        assert also_log == pytest.approx(log_probability, abs=1e-11)
        counts = {v: table for v, table in counts.items() if model.variables[v].kind not in GATES}
        expected = {v: np.zeros(table.size) for v, table in counts.items()}
        for row, case in enumerate(codes.T):
            variables = [model.variables[v] for v in columns]
            given = {v.name: v.states[code] for v, code in zip(variables, case, strict=True) if code >= 0}
            assert log_probability[row] == pytest.approx(log_of(oracle.total(given=given)), abs=1e-11)
            if not oracle.total(given=given):
                assert np.isnan(found[:, row]).all()
                continue
            shares = [
                p for v in targets for p in oracle.marginal(model.variables[v].name, given=given).values()
            ]
            assert all(map(same, found[:, row], shares, strict=True))
            for v in counts:
                family = oracle.joint([*model.variables[v].parents, model.variables[v].name], given=given)
                expected[v] += weights[row] * np.array(list(family.values()), float)
        for v, table in counts.items():
            assert table.ravel() == pytest.approx(expected[v])
    assert ran == {path: 40}


def test_a_case_too_large_for_the_case_plan_gets_a_plan_of_its_own():
    executor = executors.Executor()
    executor.timing = Timing(numba=0, tracing=1e9)
    net = executor.network(grid(15))
    lone = pl.DataFrame({"V14_14": ["s1"]})
    frame = pl.concat([blanked(net.sample(300, seed=0).cast(pl.String), 0.1), lone], how="diagonal")
    scored = net.score(frame, "V7_7")
    assert 1 <= executor.seen["planned"] <= 2
    for row in -2, -1:
        expected = net.query("V7_7", frame.drop("V7_7").row(row, named=True))["s0"]
        assert scored[row, "V7_7=s0"] == pytest.approx(expected, rel=1e-12)
