"""`learn`: states, bins and arrows from a table, against enumeration and pgmpy."""

import itertools
import json
import math
from collections import Counter
from functools import cache

import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cli import main


def random_cases(seed, count, rows):
    """Cases from a random network, in which some children follow the parity of their parents."""
    random, columns = np.random.default_rng(seed), {}
    for v in range(count):
        size, parents = int(random.integers(2, 5)), random.permutation([*columns])[: random.integers(4)]
        keys = sum((columns[p] * 4**n for n, p in enumerate(parents)), np.zeros(rows, int))
        chances = random.dirichlet(np.full(size, 0.6), 64)[keys]
        columns[f"V{v}"] = (chances.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)
        if len(parents) == 2 and random.random() < 0.3:
            columns[f"V{v}"] = (sum(columns[p] for p in parents) + (random.random(rows) < 0.1)) % 2
    return pl.DataFrame({name: columns[name] for name in random.permutation([*columns]).tolist()})


def family_scorer(frame):
    @cache
    def score(child, parents):
        joint = Counter(frame.select(*parents, child).rows())
        given = Counter(frame.select(parents).rows()) if parents else {(): len(frame)}
        free = (frame[child].n_unique() - 1) * math.prod(frame[p].n_unique() for p in parents)
        fit = sum(n * math.log(n / given[key[:-1]]) for key, n in joint.items())
        return fit - math.log(len(frame)) / 2 * free

    return score


def best_of_all_graphs(frame, allowed=lambda child, parents: True):
    """Every graph follows some order, and within one each variable chooses its parents alone."""
    score = family_scorer(frame)

    def best(child, before):
        sets = (own for n in range(len(before) + 1) for own in itertools.combinations(sorted(before), n))
        return max((score(child, own) for own in sets if allowed(child, own)), default=-math.inf)

    orders = itertools.permutations(frame.columns)
    return max(sum(best(child, order[:n]) for n, child in enumerate(order)) for order in orders)


def score_of(net, frame):
    score = family_scorer(frame)
    return sum(score(name, own.parents) for name, own in net.variables.items())


def arrows(net):
    return {(parent, name) for name, own in net.variables.items() for parent in own.parents}


@pytest.mark.parametrize("seed", range(24))
def test_the_search_finds_the_best_of_all_graphs(seed):
    frame = random_cases(seed, 2 + seed % 4, [60, 400, 2000][seed % 3])
    net = bn.learn(frame)
    assert net.fit_report.score == pytest.approx(best_of_all_graphs(frame), abs=1e-6)
    assert net.fit_report.score == pytest.approx(score_of(net, frame), abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_it_finds_the_best_within_the_constraints(seed):
    frame = random_cases(seed, 5, 600)
    net = bn.learn(
        frame, require=[("V4", "V0")], forbid=[("V0", "V1"), ("V1", "V0")], max_parents=1 + seed % 2
    )

    def allowed(child, parents):
        barred = {"V0": "V1", "V1": "V0"}.get(child)
        return len(parents) <= 1 + seed % 2 and barred not in parents and (child != "V0" or "V4" in parents)

    assert net.fit_report.score == pytest.approx(best_of_all_graphs(frame, allowed), abs=1e-6)


@pytest.mark.parametrize("search", ["greedy", None])
@pytest.mark.parametrize("seed", range(4))
def test_a_larger_search_keeps_its_constraints_and_leaves_no_better_arrow(seed, search):
    frame, most = random_cases(seed, 13, 700), [2, 9][seed % 2]
    require, forbid = [("V9", "V1"), ("V1", "V5")], [("V0", f"V{n}") for n in range(1, 13)]
    net = bn.learn(frame, search=search, require=require, forbid=forbid, max_parents=most, seed=seed)
    found, score = arrows(net), family_scorer(frame)
    assert found >= {*require} and found.isdisjoint(forbid)
    assert all(len(own.parents) <= most for own in net.variables.values())
    for a, b in set(itertools.permutations(frame.columns, 2)) - {*require, *forbid}:
        old = net.variables[b].parents
        new = tuple(set(old) ^ {a})
        if len(new) <= most and nx.is_directed_acyclic_graph(nx.DiGraph(found ^ {(a, b)})):
            assert score(b, new) <= score(b, old) + 1e-6
    again = bn.learn(frame, search=search, require=require, forbid=forbid, max_parents=most, seed=seed)
    assert again.to_dict() == net.to_dict()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("seed", range(3))
def test_scores_and_unoriented_arrows_agree_with_pgmpy(seed):
    from pgmpy.base import DAG
    from pgmpy.structure_score import BIC

    frame = random_cases(seed, 11, 3000)
    net, graph = bn.learn(frame), DAG()
    graph.add_nodes_from(frame.columns)
    graph.add_edges_from(arrows(net))
    assert net.fit_report.score == pytest.approx(BIC(frame.to_pandas().astype("category")).score(graph))
    assert set(map(frozenset, net.fit_report.unoriented)) == set(
        map(frozenset, graph.to_pdag().undirected_edges)
    )


def test_many_states_and_many_rows_are_counted_alike():
    random = np.random.default_rng(0)
    a = random.integers(300, size=70_000)
    frame = pl.DataFrame(
        {"A": [f"a{n}" for n in a], "B": a % 3, "C": (a % 3 + (random.random(len(a)) < 0.2)) % 3}
    )
    assert bn.learn(frame, bins={"A": 0}).fit_report.score == pytest.approx(best_of_all_graphs(frame))


@pytest.mark.parametrize("count", [4, 11])
def test_weights_count_as_repeated_rows(count):
    frame = random_cases(1, count, 1500)
    merged = frame.group_by(frame.columns, maintain_order=True).len("n")
    halves = pl.concat([merged.with_columns(pl.col("n") / 2)] * 2)
    expected = bn.learn(frame, search="greedy")
    for own in merged, halves:
        found = bn.learn(own, weights="n", search="greedy")
        assert found.fit_report.score == pytest.approx(expected.fit_report.score)
        assert found.query("V0")["0"] == pytest.approx(expected.query("V0")["0"])


def test_given_naive_and_tree_arrows():
    frame = random_cases(3, 6, 2000)
    assert arrows(given := bn.learn(frame, arrows=[("V0", "v1")])) == {("V0", "V1")} and not given.description
    naive = {("V0", f"V{n}") for n in range(1, 6)}
    assert arrows(bn.learn(frame, arrows="naive", target="V0")) == naive
    score, graph = family_scorer(frame), nx.Graph()

    def information(a, b):
        penalty = math.log(2000) / 2 * math.prod(frame[v].n_unique() - (v != "V0") for v in (a, b, "V0"))
        return score(a, ("V0", b)) - score(a, ("V0",)) + penalty

    graph.add_weighted_edges_from(
        (a, b, information(a, b)) for a, b in itertools.combinations(sorted(frame.columns)[1:], 2)
    )
    found = arrows(bn.learn(frame, arrows="tree", target="V0"))
    assert found > naive
    assert set(map(frozenset, found - naive)) == set(map(frozenset, nx.maximum_spanning_tree(graph).edges))


def test_blanks_drop_no_row_and_leave_the_arrows_to_be_found():
    truth, random = bn.example("burglar_alarm"), np.random.default_rng(0)
    chain = {"A": {"probability": 0.4}} | {
        b: {"probability": f"0.1 + 0.8 * {a}"} for a, b in itertools.pairwise("ABCDE")
    }
    truth = bn.Network.from_dict({"variables": chain})
    cells = truth.sample(4000, 0).get_columns()
    frame = pl.DataFrame(own.scatter(np.flatnonzero(random.random(4000) < 0.3), None) for own in cells)
    net = bn.learn(frame)
    assert set(map(frozenset, arrows(net))) == set(map(frozenset, arrows(truth)))
    assert (net.fit_report.rows, net.fit_report.method) == (4000, "EM")
    assert net.query("C", {"B": "yes"})["yes"] == pytest.approx(0.9, abs=0.03)
    assert net.fit_report.score == pytest.approx(
        net.score(frame)["log_probability"].sum() - math.log(4000) / 2 * 9
    )


def mixed_frame():
    random = np.random.default_rng(0)
    height = random.normal(170, 10, 300).round(1)
    return pd.DataFrame(
        {
            "size": pd.Categorical.from_codes(
                (height > 165).astype(int) + (height > 175), ["S", "M", "L"], True
            ),
            "town": pd.Categorical(random.choice(["b", "a"], 300), ["b", "c", "a"]),
            "floor": random.choice([10, 2, 1], 300),
            "ward": random.choice(["w10", "w2"], 300),
            "smokes": random.choice(["no", "yes", "Yes"], 300),
            "tall": height > 180,
            "height": np.where(random.random(300) < 0.1, np.nan, height),
        }
    )


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "lazy", "dask"])
def test_states_come_from_the_data_in_their_order(kind):
    import pyarrow as pa

    frame = mixed_frame()
    enums = {name: pl.Enum([*frame[name].cat.categories]) for name in ("size", "town")}
    polars = pl.from_pandas(frame).cast(enums)
    made = {
        "pandas": frame,
        "polars": polars,
        "arrow": pa.table(frame),
        "lazy": polars.lazy(),
        "dask": dd.from_pandas(frame, 3),
    }
    net = bn.learn(made[kind])
    states = {name: own.states for name, own in net.variables.items()}
    assert [*states.values()][:-1] == [
        ("S", "M", "L"), ("b", "c", "a"), ("1", "2", "10"), ("w2", "w10"), ("yes", "no"), ("True", "False"),
    ]  # fmt: skip
    assert states["height"] == bn.learn(frame[["height"]]).variables["height"].states
    assert net.query("size", {"height": 250.5}).best == "L"
    assert net.fit_report.binned == ("height",) and len(net.score(frame)) == 300


def test_bins_hold_like_shares_or_follow_what_is_asked():
    frame = pl.DataFrame({"x": np.random.default_rng(0).exponential(size=4000), "k": [*range(8)] * 500})
    shares = bn.learn(frame, bins=5).query("x")
    assert [*shares.values()] == pytest.approx([0.2] * 5, abs=0.03) and max(map(len, shares)) < 14
    net = bn.learn(frame, bins={"x": [0, 1, 2.5, 100], "k": 2})
    assert net.variables["x"].states == ("[0, 1)", "[1, 2.5)", "[2.5, 100]")
    assert dict(net.query("k")) == pytest.approx({"(-inf, 4)": 0.5, "[4, inf)": 0.5})
    mostly_zero = frame.select(pl.when(pl.col("x") > 2).then("x").otherwise(0.0))
    assert len(bn.learn(mostly_zero, bins=4).variables["x"].states) == 4


ROWS = range(60)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ([f"p{n}" for n in ROWS], {}, "'x' has 60 different values.*ignore="),
        ([100 + n for n in ROWS], {}, "'x' numbers its rows.*ignore="),
        ([f"{n}.5" for n in ROWS[1:]] + ["NA"], {}, "row 59.*'NA' is no number.*blank="),
        ([n / 7 for n in ROWS], {"bins": {"x": [0, 1, 2]}}, "row 15.*none of its bins"),
        (["a", "b"] * 30, {"bins": {"x": 3}}, "'a' is no number"),
        (["a", "b"] * 30, {"arrows": "naive"}, "needs a target"),
        (["a", "b"] * 30, {"arrows": "nave", "target": "y"}, "Did you mean 'naive'"),
        (["a", "b"] * 30, {"arrows": ("x", "y")}, "takes pairs"),
        (["a", "b"] * 30, {"arrows": [("x", "y"), ("y", "x")]}, "cycle"),
        (["a", "b"] * 30, {"arrows": "tree", "max_parents": 1}, "is for a search"),
        (["a", "b"] * 30, {"require": [("x", "y")], "forbid": [("x", "y")]}, "required and forbidden"),
        (["a", "b"] * 30, {"require": [("x", "z")]}, "'z' is not a column"),
        ([-1, 1] * 30, {"weights": "x"}, "row 0.*weight is -1"),
    ],
)
def test_what_cannot_be_learnt_is_refused(column, options, message):
    with pytest.raises(bn.BayesNetError, match=message):
        bn.learn(pl.DataFrame({"x": column, "y": [0, 1] * 30}), **options)


def test_letters_that_differ_only_in_case_stay_apart_with_a_warning():
    with pytest.warns(bn.BayesNetWarning, match="AA, Aa, aa"):
        assert len(bn.learn(pl.DataFrame({"gene": ["aa", "Aa", "AA"] * 5})).variables["gene"].states) == 3


@pytest.mark.parametrize("saved", ["net.yaml", "net.json", "net.xdsl"])
@pytest.mark.filterwarnings("ignore:GeNIe")
def test_the_command_learns_from_a_file_and_says_what_arrows_mean(saved, tmp_path):
    frame = mixed_frame().astype({"size": str, "town": str})
    frame.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index_label="id")
    arguments = ["learn", str(tmp_path / "a.csv"), "-o", str(tmp_path / saved)]
    assert "--ignore 'id'" in CliRunner().invoke(main, arguments).output
    output = CliRunner().invoke(main, [*arguments, "--ignore", "id"]).output
    net, expected = bn.load(tmp_path / saved), bn.learn(frame)
    for text in output, net.description:
        assert "dependence, not cause" in text and "cannot orient these: " in text
    assert arrows(net) == arrows(expected)
    assert dict(net.query("height")) == pytest.approx(dict(expected.query("height")))
    report = json.loads(CliRunner().invoke(main, [*arguments, "--ignore", "id", "--json"]).stdout)
    assert report["score"] == pytest.approx(expected.fit_report.score)


def test_very_many_rows_find_an_arrow_too_weak_for_their_sample():
    variables = {
        "A": {"probability": 0.5},
        "B": {"probability": "0.5 + A / 150"},
        "C": {"probability": "0.2 + B / 2"},
    }
    frame, shares = bn.Network.from_dict({"variables": variables}).sample(1_000_000, 0), []
    net = bn.learn(frame, search="greedy", progress=shares.append)
    assert set(map(frozenset, arrows(net))) == {frozenset("AB"), frozenset("BC")}
    assert shares == sorted(shares) and len(shares) > 2
