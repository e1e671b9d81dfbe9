"""Every kind of question, on every executor, against enumeration."""

import math
from fractions import Fraction

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.inference import batch, draws, passes, program, queries, refining, routes, switching, tracing
from bayesnet.language.evidence import read_evidence
from tests.oracle import RandomNetwork

SEEDS = range(60)


@pytest.fixture(
    params=["floats", "exact", "logs", "sliced", "by sink", "refined", "compiled", "dense", "compiled logs"]
)
def executor(request, monkeypatch):
    """Sends a network's questions down one path; gives the network to ask and the keywords to add."""
    name = request.param
    if name == "logs":
        monkeypatch.setattr(passes, "TRUSTED", 2.0)
    if name in ("dense", "compiled logs"):
        monkeypatch.setattr(tracing, "_PRODUCT_SECONDS", 4e-7)
        monkeypatch.setattr(switching, "_FRESH_SECONDS", 1e9)
    if name == "compiled logs":
        run = program.Program._run
        monkeypatch.setattr(
            program.Program, "_run", lambda *a: run(*a) if a[2] is program.LOGS else [math.nan]
        )
    if name == "refined":
        for constant, value in [("_ENTRIES_PER_MOVE", 1e-9), ("_FEWEST_MOVES", 20), ("_MOST_MOVES", 60)]:
            monkeypatch.setattr(refining, constant, value)
        monkeypatch.setattr(refining, "_MOVES_PER_NODE", 4)
    if name == "by sink":
        whole = routes.Planner.routes
        monkeypatch.setattr(
            routes.Planner,
            "routes",
            lambda self, goal: (
                (
                    self._by_sink(goal, goal.variables or range(len(self.factors.scopes)), 1e9)
                    if goal.variables != ()
                    else None
                )
                or whole(self, goal)
            ),
        )
    if name == "sliced":
        fitted = routes.Planner.fitted

        def squeezed(self, goal, route):
            try:
                return fitted(self._replace(limits=self.limits.changed(route.memory * 0.6)), goal, route)
            except bn.TooLargeError:
                return route

        monkeypatch.setattr(routes.Planner, "fitted", squeezed)
    if name in ("dense", "compiled", "compiled logs"):
        monkeypatch.setattr(switching, "_FEWEST_CALLS", 1)
        monkeypatch.setattr(switching, "_TRACING_SECONDS", 0)
        return bn.Network.compile, {}
    return (lambda net: net), {"exact": name == "exact"}


def same(got, expected, exact=False):
    if exact:
        return isinstance(got, Fraction) and got == expected
    return got == pytest.approx(float(expected), abs=1e-12) and (got == 0) == (expected == 0)


def cases(seeds=SEEDS, **options):
    for seed in seeds:
        oracle = RandomNetwork(seed, **options)
        for distributions in (False, False, False, True, True):
            yield oracle, oracle.evidence(distributions=distributions)


def possible(seeds=SEEDS, **options):
    return ((oracle, evidence) for oracle, evidence in cases(seeds, **options) if oracle.total(**evidence))


def test_marginals_match_enumeration(executor):
    prepare, how = executor
    for oracle, evidence in possible():
        net, expected = prepare(oracle.net), {v: oracle.marginal(v, **evidence) for v in oracle.states}
        for _ in range(2):  # the second time from a cached plan, or a program that has become due
            found = net.marginals(**evidence, **how)
            assert same(found.probability, oracle.total(**evidence), **how)
            assert found.log_probability == pytest.approx(math.log(oracle.total(**evidence)), abs=1e-12)
            for name, chances in expected.items():
                alone = net.query(name, **evidence, **how)
                for state, chance in chances.items():
                    assert same(found[name][state], chance, **how)
                    assert same(alone[state], chance, **how)


def test_probability_of_an_event_matches_enumeration(executor):
    prepare, how = executor
    for oracle, evidence in possible():
        event = oracle.evidence()["given"]
        expected = oracle.total(event, **evidence) / oracle.total(**evidence)
        net = prepare(oracle.net)
        assert same(net.probability(event, **evidence, **how), expected, **how)
        log = math.log(expected) if expected else -math.inf
        assert net.log_probability(event, **evidence, **how) == pytest.approx(log, abs=1e-12)


def test_joint_matches_enumeration(executor):
    _, how = executor
    for oracle, evidence in possible():
        names = oracle.random.sample(
            list(oracle.states), oracle.random.randint(1, min(3, len(oracle.states)))
        )
        found = oracle.net.joint(names, **evidence, **how)
        for states, chance in oracle.joint(names, **evidence).items():
            assert same(found[states], chance, **how)


def test_most_probable_is_the_best_of_the_joint(executor):
    _, how = executor
    for oracle, evidence in possible():
        for over in (None, oracle.random.sample(list(oracle.states), oracle.random.randint(1, 2))):
            best = oracle.net.most_probable(over=over, **evidence, **how)
            known = {v for kind in evidence.values() for v, state in kind.items() if isinstance(state, str)}
            assert set(best.states) == set(over or oracle.states.keys() - known)
            joint = oracle.joint(list(best.states), **evidence)
            assert joint[tuple(best.states.values())] == max(joint.values())
            assert same(best.probability, max(joint.values()), **how)


def test_impossible_evidence_names_a_minimal_conflict(executor):
    prepare, how = executor
    refused = [(o, evidence) for o, evidence in cases(range(150)) if not o.total(**evidence)]
    assert len(refused) > 30
    for oracle, evidence in refused:
        net, name = prepare(oracle.net), oracle.random.choice(list(oracle.states))
        for ask in (
            net.query,
            net.marginals,
            net.joint,
            lambda v, net=net, **k: net.most_probable(over=v, **k),
        ):
            with pytest.raises(bn.ImpossibleEvidenceError) as caught:
                ask(name, **evidence, **how)

        def chance_of(names, oracle=oracle, evidence=evidence):
            kept = {k: {v: x for v, x in evidence[k].items() if v in names} for k in ("given", "likelihood")}
            return oracle.total(**kept, do=evidence["do"])

        names = set(caught.value.findings)
        assert chance_of(names) == 0
        if not evidence["given"].keys() & evidence["likelihood"].keys():
            assert all(chance_of(names - {name}) for name in names)


def test_gradients_give_the_effect_of_moving_weight_within_a_row(executor):
    _, how = executor
    checked = 0
    for oracle, evidence in possible(range(40), gates=False):
        model, before = oracle.net._model, oracle.total(**evidence)
        gradients = queries.log_gradients(oracle.net._engine, read_evidence(model, **evidence), **how)
        for position, gradient in gradients.items():
            name = model.variables[position].name
            number = oracle.random.randrange(len(gradient))
            row, states = list(oracle.rows[name].values())[number], oracle.states[name]
            row[states[0]] += 1  # P(evidence) is linear in each row, so any step is exact
            row[states[-1]] -= 1
            expected = (oracle.total(**evidence) - before) / before
            row[states[0]] -= 1
            row[states[-1]] += 1
            found = gradient[number, 0] - gradient[number, -1]
            assert found == (expected if how.get("exact") else pytest.approx(float(expected), abs=1e-9))
            checked += 1
    assert checked > 100


@pytest.mark.parametrize("executor", ["floats", "sliced", "logs"], indirect=True)
def test_draws_follow_the_posterior(executor, request, monkeypatch):
    if request.node.callspec.params["executor"] == "logs":
        monkeypatch.setattr(draws, "TRUSTED", 2.0)
    for oracle, evidence in possible(range(25)):
        model = oracle.net._model
        drawn = draws.draw_upstream(
            oracle.net._engine, read_evidence(model, **evidence), 4000, np.random.default_rng(0)
        )
        variables = [model.variables[v] for v in drawn]
        for states, chance in oracle.joint([v.name for v in variables], **evidence).items():
            hits = [c == v.state(s) for c, v, s in zip(drawn.values(), variables, states, strict=True)]
            share = np.all(hits, axis=0).mean()
            assert abs(share - chance) <= 5 * math.sqrt(chance * (1 - chance) / 4000) + 1e-3 * (chance > 0)


@pytest.mark.parametrize("compiled", [False, True])
def test_batches_match_enumeration(compiled, monkeypatch):
    monkeypatch.setattr(switching._Account, "paid", compiled)
    for seed in range(40):
        oracle, rng = RandomNetwork(seed), np.random.default_rng(seed)
        engine, model = oracle.net._engine, oracle.net._model
        columns = [v for v in range(len(model.sizes)) if rng.random() < 0.6]
        codes = np.array([rng.integers(-1, model.sizes[v], 5) for v in columns], int).reshape(-1, 5)
        target, weights = int(rng.integers(len(model.sizes))), rng.random(5)
        found, log_probability = batch.case_posteriors(engine, columns, codes, [target])
        counts, also_log = batch.expected_counts(engine, columns, codes, weights)
        assert also_log == pytest.approx(log_probability)
        expected = {v: np.zeros(table.size) for v, table in counts.items()}
        for row, case in enumerate(codes.T):
            variables = [model.variables[v] for v in columns]
            given = {v.name: v.states[code] for v, code in zip(variables, case, strict=True) if code >= 0}
            assert math.exp(log_probability[row]) == pytest.approx(float(oracle.total(given=given)))
            if not oracle.total(given=given):
                assert np.isnan(found[:, row]).all()
                continue
            marginal = oracle.marginal(model.variables[target].name, given=given)
            assert all(map(same, found[:, row], marginal.values()))
            for v in counts:
                family = oracle.joint([*model.variables[v].parents, model.variables[v].name], given=given)
                expected[v] += weights[row] * np.array(list(family.values()), float)
        for v, table in counts.items():
            assert table.ravel() == pytest.approx(expected[v])
