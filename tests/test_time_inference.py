"""Filtering, smoothing, forecasts, paths and learning, against unrolled networks and hmmlearn."""

import math
import pickle
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import bayesnet as bn
from tests.temporal_oracle import at, by_hand, chain, findings, random_steps, random_variables

SEEDS = range(60)
STEPS = 5


def posed(seed, steps=STEPS):
    variables = random_variables(seed)
    net = bn.Network.from_dict({"variables": variables})
    frame = random_steps(net, seed, steps)
    targets = [name for name in variables if name not in frame.columns or frame[name].null_count()]
    return variables, net, frame, targets


def assert_row(row, marginals, targets, step):
    for name in targets:
        for state, chance in marginals[at(name, step)].items():
            assert row[f"{name}={state}"] == pytest.approx(chance, abs=1e-12)
            assert (row[f"{name}={state}"] == 0) == (chance == 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_filter_smooth_and_forecast_agree_with_the_unrolled_network(seed):
    variables, net, frame, targets = posed(seed)
    whole = by_hand(variables, STEPS + 2)
    filtered, smoothed = (
        net.filter(frame, targets).rows(named=True),
        net.smooth(frame, targets).rows(named=True),
    )
    last, before = whole.marginals(given=findings(frame)), 0.0
    for step in range(1, STEPS + 1):
        so_far = whole.marginals(given=findings(frame, step))
        assert_row(filtered[step - 1], so_far, targets, step)
        assert_row(smoothed[step - 1], last, targets, step)
        for rows in filtered, smoothed:
            assert rows[step - 1]["log_probability"] == pytest.approx(
                so_far.log_probability - before, abs=1e-11
            )
        before = so_far.log_probability
    for step, row in enumerate(net.forecast(frame, [*variables], steps=2).rows(named=True), STEPS + 1):
        assert_row(row, last, variables, step)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_best_path_is_as_probable_as_that_of_the_unrolled_network(seed):
    variables, net, frame, _ = posed(seed)
    whole, given = by_hand(variables, STEPS), findings(frame)
    path = findings(net.most_probable_path(frame).select(*variables))
    assert given.items() <= path.items()
    best = {**whole.most_probable(given).states, **given}
    assert whole.log_probability(path) == pytest.approx(whole.log_probability(best), abs=1e-10)


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_one_step_at_a_time_agrees_with_the_unrolled_network(seed):
    variables, net, frame, _ = posed(seed)
    whole, belief, total = by_hand(variables, STEPS), net.start(), 0.0
    for step, row in enumerate(frame.rows(named=True), 1):
        belief = pickle.loads(pickle.dumps(belief)).step(row) if step == 3 else belief.step(row)
        so_far, total = whole.marginals(given=findings(frame, step)), total + belief.log_probability
        assert total == pytest.approx(so_far.log_probability, abs=1e-11)
        for name in variables:
            assert dict(belief[name]) == pytest.approx(dict(so_far[at(name, step)]), abs=1e-12)


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_unroll_gives_the_network_written_by_hand_and_can_be_saved(seed, tmp_path):
    variables, net, _, _ = posed(seed, 3)
    net.save(tmp_path / "temporal.yaml")
    bn.load(tmp_path / "temporal.yaml").unroll(3).save(tmp_path / "unrolled.yaml")
    expected = by_hand(variables, 3).variables
    for own in net.unroll(3), bn.load(tmp_path / "unrolled.yaml"):
        assert own.variables.keys() == expected.keys()
        for name, variable in own.variables.items():
            assert variable.parents == expected[name].parents
            np.testing.assert_array_equal(variable.table, expected[name].table)


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_many_mixed_sequences_in_little_memory_give_what_each_gives_alone(seed):
    _, net, frame, targets = posed(seed, 150)
    parts = [frame.head(count) for count in (1, 150, 40, 2)]
    parts += [net.sample(70, seed + 1).select(frame.columns)]
    marked = [own.with_columns(unit=pl.lit(f"u{n}"), t=pl.int_range(len(own))) for n, own in enumerate(parts)]
    mixed, targets = (
        pl.concat(marked).sort("t", maintain_order=True),
        [t for t in targets if t not in frame.columns],
    )
    small = net.with_limits(memory=3_000_000 if seed % 2 else 30_000_000)
    for method in "filter", "smooth":
        found = getattr(small, method)(mixed, targets, by="unit")
        assert found.select(mixed.columns).equals(mixed)
        for n, own in enumerate(parts):
            expected = getattr(net, method)(own, targets).drop(frame.columns)
            actual = found.filter(unit=f"u{n}").select(expected.columns)
            np.testing.assert_allclose(actual.to_numpy(), expected.to_numpy(), atol=1e-11)


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_expected_counts_are_the_sums_of_the_unrolled_networks_families(seed):
    from bayesnet.cases.step_counting import StepCounter
    from bayesnet.cases.steps import StepReader
    from bayesnet.data.frames import table_of
    from bayesnet.network import engine_of

    variables, net, frame, _ = posed(seed)
    engine, table, whole = engine_of(net), table_of(frame), by_hand(variables, STEPS)
    counter = StepCounter(engine, StepReader(engine.model, table, None, None, ()).read([table]).steps)
    counts, log = counter.expected(counter.flat.present())
    assert log == pytest.approx(whole.log_probability(findings(frame)), abs=1e-10)
    later, first = counter.learnt(counts)
    for name, own in [*later.items(), *first.items()]:
        if own.kind != "table":
            continue
        is_once = own is first.get(name) or name.startswith("C")
        steps = [1] if is_once else range(1 + ("first" in variables[name]), STEPS + 1)
        families = [[*whole.variables[at(name, step)].parents, at(name, step)] for step in steps]
        expected = sum(np.array(whole.joint(family, findings(frame))).ravel() for family in families)
        np.testing.assert_allclose(own.rows.ravel(), expected, atol=1e-11)


def hidden_markov(states, seed=0):
    hmm = pytest.importorskip("hmmlearn.hmm")
    random = np.random.default_rng(seed)
    peer = hmm.CategoricalHMM(states, n_features=5, init_params="", n_iter=1)
    peer.transmat_ = random.dirichlet(np.ones(states), states)
    peer.emissionprob_ = random.dirichlet(np.ones(5), states)
    peer.startprob_ = random.dirichlet(np.ones(states))
    net = chain(peer.transmat_, peer.emissionprob_, peer.startprob_)
    frame = net.sample(3000, seed).select("Y", unit=pl.int_range(3000) // 1000)
    return net, peer, frame, frame["Y"].to_physical().to_numpy().astype(int)[:, None]


@pytest.mark.parametrize("memory", ["4 GiB", "300 kB"])
@pytest.mark.parametrize("states", [2, 3, 8, 13, 32])
def test_plain_chains_agree_with_hmmlearn(states, memory):
    net, peer, frame, symbols = hidden_markov(states)
    net = net.with_limits(memory=memory if states < 13 or "G" in memory else "2 MB")
    log, posteriors = peer.score_samples(symbols, [1000] * 3)
    found = net.smooth(frame, "X", by="unit")
    np.testing.assert_allclose(found.select("^X=.*$").to_numpy(), posteriors, atol=1e-9)
    assert found["log_probability"].sum() == pytest.approx(log)
    best, path = peer.decode(symbols, [1000] * 3)[0], net.most_probable_path(frame, by="unit")["X"]
    path = path.to_physical().to_numpy().astype(int).reshape(3, -1)
    chances = [peer.startprob_[path[:, 0]], peer.transmat_[path[:, :-1], path[:, 1:]]]
    chances.append(peer.emissionprob_[path.ravel(), symbols.ravel()])
    assert sum(np.log(own).sum() for own in chances) == pytest.approx(best, abs=1e-8)


def test_fit_ends_where_hmmlearn_takes_no_further_step():
    hmm = pytest.importorskip("hmmlearn.hmm")
    truth = chain(
        np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.8, 0.1, 0.1], [0.1, 0.3, 0.6]]), [0.5, 0.5]
    )
    frame = truth.sample(4000, 1).select("Y", unit=pl.int_range(4000) // 20)
    guess = chain(
        np.array([[0.6, 0.4], [0.4, 0.6]]), np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]), [0.5, 0.5]
    )
    learnt = guess.fit(frame, 0, by="unit")
    peer = hmm.CategoricalHMM(2, n_features=3, init_params="", n_iter=1)
    peer.transmat_, peer.emissionprob_ = (
        learnt.variables["X"].table.copy(),
        learnt.variables["Y"].table.copy(),
    )
    peer.startprob_ = np.array(learnt.start()["X"])
    symbols = frame["Y"].to_physical().to_numpy().astype(int)[:, None]
    assert learnt.fit_report.log_likelihood == pytest.approx(peer.score(symbols, [20] * 200))
    peer.fit(symbols, [20] * 200)
    np.testing.assert_allclose(learnt.variables["X"].table, peer.transmat_, atol=1e-5)
    np.testing.assert_allclose(learnt.start()["X"], peer.startprob_, atol=1e-5)
    np.testing.assert_allclose(learnt.variables["X"].table, truth.variables["X"].table, atol=0.05)
    assert (learnt.fit_report.method, learnt.fit_report.hidden) == ("EM", ("X",))


def test_complete_steps_are_counted_and_no_pair_spans_two_sequences(tmp_path):
    frame = pl.DataFrame({"Rain": ["yes", "yes", "no", "no", "yes"], "town": [*"aaabb"]})
    learnt = bn.example("umbrella").fit(frame, 0, by="town")
    learnt.save(tmp_path / "learnt.yaml")
    for own in learnt, bn.load(tmp_path / "learnt.yaml"):
        assert own.variables["Rain"].table.tolist() == [[0.5, 0.5], [1, 0]]
        assert own.start()["Rain"]["yes"] == 0.5
    assert (learnt.fit_report.method, learnt.fit_report.kept) == ("counting", ("Umbrella",))


@pytest.mark.parametrize("memory", ["4 GiB", "100 kB"])
@pytest.mark.parametrize("count", [400, 20_000])
def test_a_state_far_below_the_smallest_float_recovers(count, memory):
    net = chain(np.eye(2), np.array([[0.99, 0.01], [0.01, 0.99]]), [0.25, 0.75]).with_limits(memory=memory)
    frame = pl.DataFrame({"Y": ["y0"] * count + ["y1"] * count})
    filtered, smoothed = net.filter(frame, "X"), net.smooth(frame, "X")
    assert 0 < filtered["X=s1"][count] < 1e-310 and filtered["X=s0"][count] < 1
    assert filtered["X=s1"][99] == pytest.approx(float(3 / Fraction(99) ** 100), rel=1e-12)
    assert filtered["X=s1"][-1] == pytest.approx(0.75, rel=1e-10)
    np.testing.assert_allclose(smoothed["X=s1"], 0.75, rtol=1e-10)
    assert filtered["log_probability"].sum() == pytest.approx(count * math.log(0.0099), rel=1e-12)
    assert set(net.most_probable_path(frame)["X"]) == {"s1"}


def test_a_belief_keeps_a_tiny_state_and_its_size():
    belief = chain(np.eye(2), np.array([[0.99, 0.01], [0.01, 0.99]]), [0.25, 0.75]).start()
    sizes = set()
    for symbol in ["y0"] * 500 + ["y1"] * 500:
        belief = belief.step({"Y": symbol})
        if belief.steps in (300, 500, 900):
            sizes.add(len(saved := pickle.dumps(belief)))
            belief = pickle.loads(saved)
    assert belief["X"]["s1"] == pytest.approx(0.75, rel=1e-11)
    assert max(sizes) - min(sizes) < 200


def test_entries_near_the_smallest_float_keep_their_digits():
    tiny = 1e-305
    net = chain(np.array([[1, tiny], [tiny, 1]]), np.array([[1, 0, tiny], [0, 1, 3 * tiny]]), [1, 0])
    frame = pl.DataFrame({"Y": ["y0", "y2", "y1"]})
    smoothed = net.smooth(frame, "X")
    assert smoothed["X=s1"].to_list() == pytest.approx([0, 0.75, 1])
    assert smoothed["log_probability"].sum() == pytest.approx(math.log(4) + 2 * math.log(tiny))


def test_coupled_chains_agree_with_the_unrolled_network():
    random, variables = np.random.default_rng(0), {}
    for n in range(5):
        parents = [f"previous(X{own})" for own in (n, (n + 1) % 5)]
        table = random.dirichlet(np.ones(3), 9).tolist()
        variables[f"X{n}"] = {
            "states": [0, 1, 2],
            "parents": parents,
            "table": table,
            "first": {"prior": "uniform"},
        }
    for n in range(5):
        table = random.dirichlet(np.ones(2), 3).tolist()
        variables[f"X{n + 5}"] = {"states": [0, 1], "parents": [f"X{n}"], "table": table}
    net, hidden = bn.Network.from_dict({"variables": variables}), [*variables][:5]
    frame, whole = net.sample(4, 0).drop(hidden), by_hand(variables, 4)
    expected = whole.marginals(given=findings(frame))
    for step, row in enumerate(net.smooth(frame, hidden).rows(named=True), 1):
        assert_row(row, expected, hidden, step)
    best = {name: int(state) for name, state in whole.most_probable(findings(frame)).states.items()}
    assert findings(net.most_probable_path(frame).select(hidden)) == best


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_drawn_steps_follow_the_tables(seed):
    variables = random_variables(seed)
    net = bn.Network.from_dict({"variables": variables})
    frame = net.sample(20_000, seed)
    assert frame.equals(net.sample(20_000, seed))
    earlier = frame.with_columns(pl.all().shift().name.map("previous({})".format)).slice(1)
    for name, own in net.variables.items():
        if "constant" in variables[name]:
            assert frame[name].n_unique() == 1
            continue
        parents = [earlier[parent].to_numpy() for parent in own.parents]
        rows = np.ravel_multi_index(parents, own.conditional.parent_sizes) if parents else [0] * len(earlier)
        expected = own.table[rows]
        drawn = np.eye(len(own.states))[earlier[name].to_numpy()]
        assert (expected * drawn).sum(axis=1).min() > 0
        np.testing.assert_allclose(drawn.mean(axis=0), expected.mean(axis=0), atol=0.015)
