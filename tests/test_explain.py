"""Explanations against enumeration, published answers and their own wording."""

import json
import math
import pickle
from fractions import Fraction as F

import pytest

import bayesnet as bn
from bayesnet.analysis import inquiry
from bayesnet.analysis.explanation import SECTIONS
from bayesnet.inference import queries
from tests.oracle import RandomNetwork

BLUE, SAYS_BLUE = {"Taxi": "blue"}, {"Witness": "blue"}
OPENS_B = {"Pick": "A", "Host": "B"}
TWO_TESTS = {"Test_1": "positive", "Test_2": "positive"}


def random_event(random_network, most=3):
    random, states = random_network.random, random_network.states
    names = random.sample(list(states), min(len(states), random.choice([1, 1, 2, most])))
    return {
        name: random.sample(states[name], random.randint(1, -(-len(states[name]) // 2))) for name in names
    }


def quotient(top, bottom):
    return top / bottom if bottom else math.inf if top else math.nan


def assert_same(found, expected, exact):
    if exact and isinstance(expected, F):
        assert isinstance(found, F) and found == expected
    else:
        assert isinstance(found, float)
        assert found == pytest.approx(float(expected), rel=1e-10, abs=0, nan_ok=True)


def assert_update(update, oracle, hypothesis, versus, before, after, exact):
    sides = []
    for evidence in before, after:
        total, true = oracle.total(**evidence), oracle.total(hypothesis, **evidence)
        sides.append((true / total, true, oracle.total(versus, **evidence) if versus else total - true))
    (prior, true, rival), (posterior, still_true, still_rival) = sides
    likelihoods = quotient(still_true, true), quotient(still_rival, rival)
    assert_same(update.prior, prior, exact)
    assert_same(update.posterior, posterior, exact)
    assert_same(update.prior_odds, quotient(true, rival), exact)
    assert_same(update.posterior_odds, quotient(still_true, still_rival), exact)
    assert_same(update.likelihood_ratio, quotient(*likelihoods) if true and rival else math.nan, exact)


def keeping(evidence, findings):
    kept = {"given": {}, "likelihood": {}, "do": evidence["do"]}
    for kind, name in findings:
        kept[kind][name] = evidence[kind][name]
    return kept


@pytest.mark.parametrize("way", ["floats", "exact", "batch"])
def test_every_field_step_and_omission_matches_enumeration(way, monkeypatch):
    exact, answered = way == "exact", 0
    if way == "batch":
        monkeypatch.setattr(inquiry, "_MANY_FINDINGS", 1)
        monkeypatch.setattr(inquiry, "_CELLS_AT_ONCE", 20)
    for seed in range(120):
        oracle = RandomNetwork(seed, most=6, zeros=seed % 2)
        evidence, hypothesis = oracle.evidence(distributions=True), random_event(oracle)
        versus = random_event(oracle) if seed % 3 == 0 else None
        if versus and {v: set(s) for v, s in versus.items()} == {v: set(s) for v, s in hypothesis.items()}:
            continue
        if not oracle.total(**evidence):
            with pytest.raises(bn.ImpossibleEvidenceError):
                oracle.net.explain(hypothesis, versus=versus, exact=exact, **evidence)
            continue
        why = oracle.net.explain(hypothesis, versus=versus, exact=exact, **evidence)
        question = oracle, hypothesis, versus
        findings = [(kind, name) for kind in ("given", "likelihood") for name in evidence[kind]]
        assert_update(why, *question, keeping(evidence, []), evidence, exact)
        assert_same(why.probability, oracle.total(**evidence), exact)

        assert [step.variable for step in why.steps] == [name for _, name in findings]
        for number, step in enumerate(why.steps):
            before, after = keeping(evidence, findings[:number]), keeping(evidence, findings[: number + 1])
            assert_update(step, *question, before, after, exact)
        for influence in why.findings:
            left_out = "likelihood" if "~" in influence.finding else "given", influence.variable
            others = keeping(evidence, [finding for finding in findings if finding != left_out])
            assert_update(influence, *question, others, evidence, exact)
        shifts = [round(abs(influence.without - why.posterior), 9) for influence in why.findings]
        assert shifts == sorted(shifts, reverse=True) and len(shifts) == len(findings)

        counts = why.frequencies
        cases = counts.population * oracle.total(hypothesis, **evidence)
        assert abs(counts.groups[0].matching - cases) <= counts.rounded
        assert not {"nan", "inf"} & set(why.text(SECTIONS).split())
        json.dumps(why.to_dict(), allow_nan=False)
        answered += 1
    assert answered > 60


@pytest.mark.parametrize("exact", [False, True])
def test_the_taxi_is_worked_with_its_numbers(exact):
    why = bn.example("taxi").explain(BLUE, given=SAYS_BLUE, exact=exact)
    assert_same(why.likelihood, F(4, 5), exact)
    assert why.frequencies.groups == (("Taxi = blue", 85, 68), ("Taxi = green", 15, 3))
    for phrase in (
        "Of 100 cases, 71 have Witness = blue, and 68 of those have Taxi = blue.",
        "0.8 × 0.85 + 0.2 × 0.15 = 0.71",
        "0.68 / 0.71 = 95.8%",
        "17:3 × 4 = 68:3",
    ):
        assert phrase in str(why) and phrase in why._repr_html_()
    assert "rounded" not in str(why)


def test_monty_hall_odds_depend_on_the_rival():
    monty = bn.example("monty_hall")
    against_c = monty.explain({"Car": "A"}, given=OPENS_B, versus={"Car": "C"})
    assert "1:1 × 1/2 = 1:2" in str(against_c)
    assert against_c.posterior == pytest.approx(1 / 3)
    assert [step.direction for step in against_c.steps] == ["neither", "against"]
    assert "1:2 × 1 = 1:2" in str(monty.explain({"Car": "A"}, given=OPENS_B))


def test_a_second_test_starts_from_the_first_posterior():
    why = bn.example("rare_disease").explain({"Disease": "yes"}, given=TWO_TESTS, exact=True)
    steps = [(step.prior, step.likelihood_ratio, step.posterior) for step in why.steps]
    assert steps == [(F(1, 1000), 99, F(11, 122)), (F(11, 122), 99, F(363, 400))]
    assert why.frequencies.population == 10_000_000


def test_a_finding_that_repeats_another_is_not_counted_twice():
    net = bn.Network.from_dict(
        {
            "variables": {
                "A": {"probability": 0.3},
                "B": {"states": ["y", "n"], "parents": ["A"], "table": {"yes": [0.9, 0.1], "no": [0.2, 0.8]}},
                "Echo": {"parents": ["B"], "equals": "B == 'y'"},
            }
        }
    )
    why = net.explain({"A": "yes"}, given={"Echo": "yes", "B": "y"}, exact=True)
    assert [step.likelihood_ratio for step in why.steps] == [F(9, 2), 1]
    assert [influence.direction for influence in why.findings] == ["neither", "neither"]


@pytest.mark.parametrize(
    ("hypothesis", "arguments", "ratio", "words"),
    [
        ({"Car": "B"}, {"given": OPENS_B}, 0.0, "cannot happen if Car = B"),
        ({"Car": "C"}, {"given": OPENS_B, "versus": {"Car": "B"}}, "infinite", "likelihood ratio infinite"),
        ({"Host": "B"}, {"given": OPENS_B}, "infinite", "rules that out"),
        ({"Car": "A"}, {"given": {"Car": "C"}, "versus": {"Car": "B"}}, "undefined", "rules out both"),
        ({"Car": "A"}, {"given": OPENS_B, "do": {"Car": "C"}}, "undefined", "impossible from the start"),
        ({"Car": ["A", "B", "C"]}, {"given": OPENS_B}, "undefined", "impossible from the start"),
    ],
)
def test_infinite_and_undefined_ratios_are_said_in_words(hypothesis, arguments, ratio, words):
    why = bn.example("monty_hall").explain(hypothesis, **arguments)
    assert why.to_dict()["likelihood_ratio"] == ratio
    assert words in " ".join(str(why).split())


def witnesses(count, prior="3/10", right=0.9):
    table = {"yes": {"y": right, "n": "rest"}, "no": {"y": "rest", "n": right}}
    witness = {"repeat": count, "states": ["y", "n"], "parents": ["C"], "table": table}
    return bn.Network.from_dict({"variables": {"C": {"probability": prior}, "W": witness}})


def test_odds_survive_hundreds_of_findings_for_and_then_against():
    given = {f"W_{number}": "y" if number <= 400 else "n" for number in range(1, 801)}
    why = witnesses(800).explain({"C": "yes"}, given=given)
    assert (why.posterior, why.likelihood_ratio) == pytest.approx((0.3, 1))
    assert why.log_probability == pytest.approx(400 * math.log(0.09))
    assert [step.likelihood_ratio for step in why.steps] == pytest.approx([9] * 400 + [1 / 9] * 400)
    assert why.steps[399].log_posterior_odds == pytest.approx(math.log(3 / 7) + 400 * math.log(9))
    assert math.isfinite(why.steps[399].posterior_odds)
    assert (why.findings[0].without, why.findings[-1].without) == pytest.approx((27 / 34, 1 / 22))
    assert [influence.variable for influence in why.findings[:2]] == ["W_401", "W_402"]
    assert why.frequencies.matching_only and why.frequencies.groups[0] == ("C = yes", 3, 3)
    assert len(why.text(SECTIONS).splitlines()) < 150


def test_a_ratio_beyond_floats_is_written_out():
    why = witnesses(500).explain({"C": "no"}, given={f"W_{number}": "y" for number in range(1, 501)})
    assert 0 < why.posterior < 1e-300
    assert why.log_likelihood_ratio == pytest.approx(-500 * math.log(9))
    assert "1.322e477 times as likely if C = yes" in str(why)


def test_the_opposite_of_a_near_certainty_keeps_its_digits():
    net = witnesses(2, prior=1 - F(1, 10**30))
    assert net.explain({"C": "yes"}, given={"W_1": "y"}).posterior_odds == pytest.approx(9e30)
    assert net.explain({"C": "yes", "W_2": ["y", "n"]}).prior_odds == pytest.approx(1e30)


def test_steps_cost_nothing_until_asked_for(monkeypatch):
    calls, posteriors = [], queries.posteriors
    monkeypatch.setattr(queries, "posteriors", lambda *arguments: calls.append(1) or posteriors(*arguments))
    why = witnesses(30).explain({"C": "yes"}, given={f"W_{number}": "y" for number in range(1, 31)})
    assert "Ask for them by name" in " ".join(str(why).split())
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("prior", "population", "rounded"),
    [("1/2", 100, False), ("1/3", 30, False), ("1 in 1000", 10_000, False), ("0.123456789", 1000, True)],
)
def test_the_population_is_the_smallest_round_one_that_serves(prior, population, rounded):
    why = witnesses(1, prior).explain({"C": "yes"}, given={"W_1": "y"})
    assert (why.frequencies.population, why.frequencies.rounded) == (population, rounded)
    assert ("rounded" in str(why)) == ("rounded" in why.frequency_tree().svg) == rounded


def test_an_explanation_can_be_pickled():
    why = bn.example("taxi").explain(BLUE, given=SAYS_BLUE)
    assert str(pickle.loads(pickle.dumps(why))) == str(why)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.explain({}), "hypothesis is empty"),
        (lambda net: net.explain("Taxi"), "Give a mapping"),
        (lambda net: net.explain({"Taxi": "bleu"}), "Did you mean 'blue'"),
        (lambda net: net.explain(BLUE, versus=BLUE), "hypothesis itself"),
        (lambda net: net.explain(BLUE).text(["odd"]), "Did you mean 'odds'"),
    ],
)
def test_a_bad_question_is_refused_with_a_remedy(ask, message):
    with pytest.raises(bn.BayesNetError, match=message):
        ask(bn.example("taxi"))


def test_without_findings_no_evidence_is_described():
    for do in (None, {"Witness": "blue"}):
        why = bn.example("taxi").explain({"Taxi": "blue"}, do=do)
        everything = why.text(["frequencies", "bayes", "odds", "steps", "findings"])
        for text in (why.text(), why.html(), everything, why.frequency_tree().dot):
            assert not any(word in text for word in ("evidence", "likelihood", "with no", "without"))
        assert "Prior odds: 17:3." in why.text()
        assert "Of 100 cases, 85 have Taxi = blue." in everything
