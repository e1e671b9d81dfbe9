"""Declaring temporal networks, unrolling them, and saving them."""

import pickle
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import bayesnet as bn
from tests.temporal_oracle import by_hand, random_variables

RAIN = "Rain: {parents: [previous(Rain)], probability: {yes: 0.7, no: 0.3}, first: {probability: 1/2}}"


@pytest.fixture
def declared(tmp_path):
    def load(*variables, rest=""):
        path = tmp_path / "declared.yaml"
        path.write_text("variables:\n" + "".join(f"  {line}\n" for line in variables) + rest)
        return bn.load_scenario(path).network

    return load


def test_the_published_answers():
    net, seen = bn.example("umbrella"), pl.DataFrame({"Umbrella": ["yes", "yes"]})
    assert net.filter(seen, "Rain")["Rain=yes"].round(3).to_list() == [0.818, 0.883]
    assert net.smooth(seen, "Rain")["Rain=yes"].round(3).to_list() == [0.883, 0.883]
    assert net.unroll(1).query("Rain_1", {"Umbrella_1": "yes"}, exact=True)["yes"] == Fraction(9, 11)
    ruin = bn.example("gamblers_ruin").forecast(pl.DataFrame({"Coins": [2]}), "Coins", steps=200)
    assert ruin["Coins=4"][-1] == pytest.approx(4 / 13, rel=1e-12)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (["A: {parents: [previous(A)], probability: {yes: 1, no: 0}}"], "line 2.*no value at step 1.*first"),
        (["A: {probability: 0.1 + previous(A) / 2}"], "no value at step 1.*first"),
        ([RAIN, "A: {equals: previous(Rain)}"], "line 3, variables.A: .*no value at step 1"),
        ([RAIN, "A: {probability: previous(Rain) / 2}"], "variables.A: .*no value at step 1"),
        ([RAIN, "A: {equals: previous(Rian), first: no}"], "'Rian' is not a variable. Did you mean 'Rain'"),
        ([RAIN, "A: {parents: [previous(X)], table: [[1]], first: no}"], "'X' is not a variable"),
        (
            ["K: {probability: 0.5, constant: yes}", "A: {equals: previous(K), first: no}"],
            "no previous value",
        ),
        ([RAIN, "K: {equals: Rain, constant: yes}"], "constant, but depends on 'Rain'"),
        (["K: {probability: 0.5, constant: yes, first: no}"], "no first step"),
        ([RAIN, "A: {equals: previous(previous(Rain)), first: no}"], "declare Before"),
        ([RAIN, "A: {equals: Rain, first: {equals: previous(Rain)}}"], "variables.A.first: .*at step 1"),
        ([RAIN, "A: {equals: Rain, first: {probability: 2}}"], "variables.A.first.probability"),
        ([RAIN, "A: {equals: Rain, first: {yes: 0.5, no: 0.5}}"], "Write it like first:"),
        ([RAIN, "A: {equals: Rain, first: {states: [a], prior: a}}"], "same at every step"),
        ([RAIN, "A: {equals: Rain, first: {cost: 1}}"], "cost at step 1"),
        ([RAIN, "A: {equals: B}", "B: {equals: A}"], "cycle"),
        (
            ["A: {bins: 0..9, distribution: 'normal(previous(A), 0.1)', first: {equals: 4.5}}"],
            "first 1,000 steps",
        ),
    ],
)
def test_a_fault_is_named_with_its_place(declared, variables, message):
    with pytest.raises(bn.InvalidNetworkError, match=message):
        declared(*variables)


def test_a_level_that_keeps_within_its_bins_is_accepted(declared):
    net = declared("A: {bins: -8..8, distribution: 'normal(0.9 * previous(A), 0.5)', first: {equals: 0.5}}")
    assert net.start().step().step()["A"].mean == pytest.approx(0.45, abs=0.01)


@pytest.mark.parametrize(
    "ask",
    [
        lambda net: net.query("Rain"),
        lambda net: net.marginals(),
        lambda net: net.probability("Rain and Umbrella"),
        lambda net: net.most_probable({"Umbrella": "yes"}),
        lambda net: net.explain({"Rain": "yes"}),
        lambda net: net.sweep("persistence", "Rain"),
        lambda net: net.counterfactual("Rain", had={"Umbrella": "yes"}),
        lambda net: net.independent("Rain", "Umbrella"),
        lambda net: net.markov_blanket("Rain"),
        lambda net: net.sample(3, given={"Rain": "yes"}),
        lambda net: net.score(pl.DataFrame({"Umbrella": ["yes"]}), "Rain"),
    ],
)
def test_a_static_question_needs_steps(ask):
    with pytest.raises(bn.BayesNetError, match="--unroll 10"):
        ask(bn.example("umbrella"))


def test_steps_go_with_time_and_only_with_it(declared):
    with pytest.raises(bn.InvalidNetworkError, match=r"line 4.*no steps"):
        declared(RAIN, rest="questions:\n  - ask: Rain\n")
    with pytest.raises(bn.InvalidNetworkError, match="nothing in this one uses previous"):
        declared("A: {probability: 0.5}", rest="questions:\n  - steps: 2\n")
    with pytest.raises(bn.TooLargeError, match="filter"):
        bn.example("umbrella").unroll(10**9)


def test_a_variable_that_was_named_previous_keeps_its_meaning(declared):
    net = declared(
        "previous(A): {probability: 0.25}", "A: {parents: [previous(A)], probability: {yes: 1, no: 0}}"
    )
    assert not net.is_temporal and net.query("A")["yes"] == 0.25


def test_states_follow_from_either_definition(declared):
    net = declared(
        "Hit: {probability: 1/2}",
        "Ever: {equals: previous(Ever) or Hit, first: {equals: Hit}}",
        "Sky: {parents: [Previous( sky )], table: [[0, 1], [1, 0]], first: {prior: {sun: 1, fog: 0}}}",
        "Before: {equals: previous(Sky), first: fog}",
    ).unroll(3)
    assert net.query("Ever_3", exact=True)["yes"] == Fraction(7, 8)
    assert [net.query(f"Before_{step}").best for step in (1, 2, 3)] == ["fog", "sun", "fog"]


KINDS = [
    "Bias: {constant: yes, states: 0..1 by 0.25, weight: Bias + p}",
    "Die: {repeat: 2, states: 1..3, prior: uniform}",
    "Low: {states: 0..9, equals: 'count(Die < previous(Die)) + min(Die) + sum(min(Die, 2))', first: 0}",
    "Hit: {probability: Bias * p + previous(Hit) / 4, first: {probability: p}}",
    "Alarm: {noisy_or: {causes: {Hit: p, previous(Alarm): 0.5}}, first: no}",
    "Care: {scale: [poor, good], ranked: {weights: {previous(Care): 1, Low: 1}, spread: p}, first: poor}",
    "Run: {states: 0..2, distribution: 'binomial(2, p if previous(Hit) else 0.1)', first: {prior: uniform}}",
    "Pick: {states: 1..3, uniform_where: Pick != previous(Die_1), first: {uniform_where: Pick > 1}}",
    "Odd one: {parents: [Hit], table: {yes: {a: p * previous(Run) / 2, b: rest}, no: b}, first: a}",
]


def test_parameters_reach_every_kind_before_and_after_unrolling_and_saving(declared, tmp_path):
    net, expected = (declared(*KINDS, rest=f"parameters: {{p: {p}}}") for p in (0.5, 0.25))
    net.unroll(3).save(tmp_path / "unrolled.yaml")
    net.save(tmp_path / "temporal.json")
    wanted = expected.unroll(3).marginals()
    assert wanted["Hit_2"]["yes"] != net.unroll(3).query("Hit_2")["yes"]
    for own in (
        pickle.loads(pickle.dumps(net)).with_parameters(p=0.25).unroll(3),
        pickle.loads(pickle.dumps(net.unroll(3))).with_parameters(p=0.25),
        bn.load(tmp_path / "unrolled.yaml").with_parameters(p=0.25),
        bn.load(tmp_path / "temporal.json").with_parameters(p=0.25).unroll(3),
    ):
        for name, found in own.marginals().items():
            assert dict(found) == pytest.approx(dict(wanted[name]), abs=1e-12)
    belief = expected.start().step().step().step()
    for name in set(belief) - {"Bias"}:
        assert dict(belief[name]) == pytest.approx(dict(wanted[f"{name}_3"]), abs=1e-12)


def test_a_fitted_network_keeps_its_rules_and_parameters(declared, tmp_path):
    net = declared(*KINDS, rest="parameters: {p: 0.5}")
    learnt = net.fit(net.sample(300, 0))
    learnt.with_parameters(p=0.25).save(tmp_path / "learnt.yaml")
    found = bn.load(tmp_path / "learnt.yaml").with_parameters(p=0.5).unroll(2).marginals()
    for name, wanted in learnt.unroll(2).marginals().items():
        assert dict(found[name]) == pytest.approx(dict(wanted), abs=1e-12)


PIGS = [
    "Ill: {parents: [previous(Ill), previous(Treat)], probability: {'yes, yes': 0.5, 'yes, no': 0.9, "
    "'no, yes': 0.1, 'no, no': 0.2}, first: {probability: 0.1}}",
    "Test: {parents: [Ill], probability: {yes: 0.8, no: 0.1}}",
    "Treat: {decision: [yes, no], knowing: [Test, previous(Test)]}",
    "Loss: {cost: 300 * Ill + 100 * Treat + 20 * (Treat != previous(Treat)), first: {cost: 100 * Treat}}",
]


def test_decisions_are_solved_through_unroll(declared, tmp_path):
    expected = declared(
        "Ill_1: {probability: 0.1}",
        "Test_1: {parents: [Ill_1], probability: {yes: 0.8, no: 0.1}}",
        "Treat_1: {decision: [yes, no], knowing: [Test_1]}",
        "Ill_2: {probability: (0.5 if Treat_1 else 0.9) if Ill_1 else (0.1 if Treat_1 else 0.2)}",
        "Treat_2: {decision: [yes, no]}",
        "Loss: {cost: 300 * Ill_2 + 100 * (Treat_1 + Treat_2) + 20 * (Treat_1 != Treat_2)}",
    ).decide(exact=True)
    declared(*PIGS).save(tmp_path / "pigs.yaml")
    bn.load(tmp_path / "pigs.yaml").unroll(2).save(tmp_path / "two.yaml")
    for net in declared(*PIGS).unroll(2), bn.load(tmp_path / "two.yaml"):
        assert net.decide(exact=True).expected_utility == expected.expected_utility
    with pytest.raises(bn.BayesNetError, match="unroll"):
        declared(*PIGS).decide()


def test_recorded_choices_count_as_interventions(declared):
    net = declared(*PIGS)
    frame = pl.DataFrame({"Test": ["yes", "no", "yes"], "Treat": ["yes", "no", None]})
    given, do = {"Test_1": "yes", "Test_2": "no", "Test_3": "yes"}, {"Treat_1": "yes", "Treat_2": "no"}
    expected, found = (
        net.unroll(3).marginals(["Ill_1", "Ill_3"], given=given, do=do),
        net.smooth(frame, "Ill"),
    )
    assert found["Ill=yes"].to_list()[::2] == pytest.approx([own["yes"] for own in expected.values()])
    assert found["log_probability"].sum() == pytest.approx(expected.log_probability)
    belief = net.start().step(frame.row(0, named=True)).step(frame.row(1, named=True))
    assert belief["Ill"]["yes"] == pytest.approx(net.filter(frame, "Ill")["Ill=yes"][1])
    for ask in (
        lambda: net.filter(frame.drop("Treat"), "Ill"),
        lambda: net.filter(frame.reverse(), "Ill"),
        lambda: net.forecast(frame, "Ill"),
        lambda: net.most_probable_path(frame),
        lambda: belief.step({"Test": "yes"}).step(),
        lambda: net.sample(5),
    ):
        with pytest.raises(bn.OpenDecisionError, match="'Treat'"):
            ask()
    assert set(net.sample(50, do={"Treat": "no"})["Treat"]) == {"no"}


@pytest.mark.filterwarnings("ignore:GeNIe itself")
@pytest.mark.parametrize("seed", range(25))
def test_xdsl_keeps_a_temporal_network(seed, tmp_path):
    variables = random_variables(seed)
    bn.Network.from_dict({"variables": variables}).save(tmp_path / "net.xdsl")
    bn.load(tmp_path / "net.xdsl").save(tmp_path / "net.yaml")
    found = bn.load(tmp_path / "net.yaml").unroll(3).marginals()
    for name, expected in by_hand(variables, 3).marginals().items():
        np.testing.assert_allclose(found[name], expected, atol=1e-12)


XDSL = """<smile version="1.0" id="x"><nodes>
<cpt id="K"><state id="a"/><state id="b"/><probabilities>1 0</probabilities></cpt>
<cpt id="A" dynamic="plate"><state id="on"/><state id="off"/><parents>K</parents>
<probabilities>1 0 0 1</probabilities></cpt>
</nodes><dynamic numslices="4">
<cpt id="A" order="1"><parents>A</parents><probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6</probabilities></cpt>
</dynamic></smile>"""


def test_a_later_table_runs_over_the_same_steps_parents_first(tmp_path):
    (tmp_path / "a.xdsl").write_text(XDSL)
    (answer,) = bn.load_scenario(tmp_path / "a.xdsl").run()
    assert [answer[f"A_{step}"]["on"] for step in (1, 2, 3)] == [1, Fraction(1, 10), Fraction(19, 100)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('order="1"', 'order="2"', "line 6: 'A' has a temporal definition of order '2'"),
        ('dynamic="plate"', 'dynamic="terminal"', "'A' is a temporal node of the type 'terminal'"),
        ("<parents>A<", "<parents>K<", "'K' is in a temporal definition, but not in the plate"),
        ("<parents>A<", "<parents>B<", "'B' is not a declared variable"),
        (" 0.4 0.6", "", "has 6 numbers where 8 are needed"),
    ],
)
def test_other_temporal_xdsl_is_refused_by_name(old, new, message, tmp_path):
    (tmp_path / "a.xdsl").write_text(XDSL.replace(old, new))
    with pytest.raises(bn.InvalidNetworkError, match=message):
        bn.load(tmp_path / "a.xdsl")


@pytest.mark.parametrize("name", ["a.bif", "a.net", "a.xml"])
def test_a_format_without_time_is_refused(name, tmp_path):
    with pytest.raises(bn.InvalidNetworkError, match="unroll it first"):
        bn.example("umbrella").save(tmp_path / name)
    assert not [*tmp_path.iterdir()]


def test_a_carried_joint_past_the_limits_is_refused_unless_it_is_observed():
    body = {"probability": "0.1 + 0.5 * previous(X{})", "first": {"probability": 0.5}}
    variables = {f"X{n}": body | {"probability": body["probability"].format(n)} for n in range(60)}
    net = bn.Network.from_dict(
        {"variables": variables | {"Y": {"probability": f"({' + '.join(variables)}) / 60"}}}
    )
    frame = net.sample(5, 0)
    for ask in net.start, lambda: net.filter(frame.select("Y"), "X0"):
        with pytest.raises(bn.TooLargeError, match="carries the joint of X0, X1"):
            ask()
    expected = frame.drop("Y").select(pl.sum_horizontal(pl.all() == "yes")).to_series() / 60
    np.testing.assert_allclose(net.filter(frame, "Y")["Y=yes"], expected, atol=1e-12)


def test_an_unrolled_network_follows_a_parameter_that_shapes_it():
    ruin = bn.example("gamblers_ruin")
    found, expected = ruin.unroll(5).with_parameters(goal=5), ruin.with_parameters(goal=5).unroll(5)
    assert dict(found.query("Coins_5")) == dict(expected.query("Coins_5"))


def test_unrolling_reaches_the_names_in_flat_keys(declared):
    rows = "'A=yes, previous(X)=yes': p, 'previous(X)=no, A=yes': 0.8, 'no, yes': 0.7, 'no, no': 0.1"
    x = f"X: {{parents: [A, previous(X)], first: {{probability: 0.5}}, probability: {{{rows}}}}}"
    net = declared("A: {probability: 0.1}", x, rest="parameters: {p: 0.9}")
    assert net.unroll(2).with_parameters(p=0.5).variables["X_2"].table[:, 0].tolist() == [0.5, 0.8, 0.7, 0.1]


def test_a_latch_needs_no_states(declared):
    net = declared("A: {probability: 1/2}", "L: {equals: previous(L) or A, first: no}")
    assert net.unroll(3).query("L_3", exact=True)["yes"] == Fraction(3, 4)


def test_the_best_path_never_expands_a_gate_whose_causes_are_seen(declared):
    causes = "C: {repeat: 40, parents: [Rain], probability: {yes: 0.06, no: 0.02}}"
    net = declared(RAIN, causes, "G: {noisy_or: {causes: {C: 0.5, Rain: 0.6}, leak: 0.01}}")
    frame = net.sample(4, 0).drop("Rain")
    given = {
        f"{name}_{t}": state for t, row in enumerate(frame.rows(named=True), 1) for name, state in row.items()
    }
    expected = net.unroll(4).most_probable(given).states
    assert net.most_probable_path(frame)["Rain"].to_list() == [*expected.values()]


def test_a_belief_can_be_read_before_the_choice_is_made(declared):
    net = declared(*PIGS)
    belief = net.start().step({"Test": "yes"})
    assert belief["Ill"]["yes"] == pytest.approx(8 / 17)
    with pytest.raises(bn.OpenDecisionError, match=r"belief\.given"):
        belief.step()
    assert belief.given({"Treat": "yes"}).step()["Ill"]["yes"] == pytest.approx(8 / 17 * 0.5 + 9 / 17 * 0.1)
