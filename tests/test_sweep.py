"""Sweeps, and the values at which the most probable state flips."""

import json
import math
from fractions import Fraction as F

import pytest

import bayesnet as bn
from benchmarks.generated import declared, grid
from tests.test_explain import BLUE
from tests.test_sensitivity import ARITHMETIC


@pytest.mark.parametrize("values", [None, ["100%", "1/3"]])
def test_the_witness_must_be_right_more_than_85_percent_of_the_time(values):
    taxi, given = bn.example("taxi"), {"Witness": "green"}
    exact = taxi.sweep("accuracy", "Taxi", given=given, values=values, exact=True)
    assert exact.flips == [(F(17, 20), "blue", "green")] and isinstance(exact.flips[0].value, F)
    assert taxi.sweep("accuracy", "Taxi", given=given, values=values).flips == [(0.85, "blue", "green")]
    for accuracy, posterior in zip(exact.values, exact.posteriors, strict=True):
        assert posterior["green"] == 3 * accuracy / (3 * accuracy + 17 * (1 - accuracy))
    assert "flips at accuracy = 0.85 (17/20): blue below, green above" in str(exact)


@pytest.mark.parametrize(
    ("row", "flips"),
    [
        (["p * p", "rest"], [(math.sqrt(0.5), "b", "a")]),
        (["p * p * 49 / 50", "rest"], [(F(5, 7), "b", "a")]),
        (["2 * p * (1 - p)", "rest"], []),
        (["9 / 4 * p * (1 - p)", "rest"], [(F(1, 3), "b", "a"), (F(2, 3), "a", "b")]),
        (["0.666 * (1 - p)", "0.334", "0.666 * p"], [(F(166, 333), "a", "b"), (F(167, 333), "b", "c")]),
        (
            ["0.6666 * (1 - p)", "0.3334", "0.6666 * p"],
            [(F(1666, 3333), "a", "b"), (F(1667, 3333), "b", "c")],
        ),
        (["p / (p + 1e-9)", "rest"], [(F(1, 10**9), "b", "a")]),
    ],
)
def test_flips_are_found_exactly_where_they_are_rational(row, flips):
    prior = dict(zip("abc", row, strict=False))
    net = bn.Network.from_dict({"parameters": {"p": 0.1}, "variables": {"X": {"prior": prior}}})
    for exact in (True, False):
        found = net.sweep("p", "X", exact=exact).flips
        assert [flip[1:] for flip in found] == [flip[1:] for flip in flips]
        for (value, *_), (expected, *_) in zip(found, flips, strict=True):
            if exact and isinstance(expected, F):
                assert value == expected
            else:
                assert isinstance(value, float) and value == pytest.approx(float(expected), rel=1e-9)


def window(low, high, present):
    """X is b exactly where p is between `low` and `high`."""
    lead = f"(p - {low}) * (p - {high}) / 2"
    prior = {"b": "rest", "a": f"1/2 + {lead}"}
    return bn.Network.from_dict({"parameters": {"p": present}, "variables": {"X": {"prior": prior}}})


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("values", [None, [0, 1], [1, 0.5, 1e-9]])
@pytest.mark.parametrize(
    ("low", "high", "present"),
    [
        ("0.0019", "0.0059", "0.003"),
        ("0.0019", "0.0059", "0.5"),
        ("0.00301", "0.00302", "0.5"),
        ("0.000002", "0.000006", "0.5"),
        ("0.9941", "0.9981", "0.1"),
        ("0.504", "0.506", "0.1"),
        ("0.5", "0.501", "0.1"),
        ("0.5", "0.51", "0.1"),
        ("0.43211", "0.43213", "0.9"),
    ],
)
def test_both_flips_of_a_narrow_window_are_found(low, high, present, values, exact):
    sweep = window(low, high, present).sweep("p", "X", values=values, exact=exact)
    assert [flip[1:] for flip in sweep.flips] == [("a", "b"), ("b", "a")]
    error = 0 if exact else (F(high) - F(low)) / 50
    assert abs(sweep.flips[0].value - F(low)) <= error >= abs(sweep.flips[1].value - F(high))
    assert str(sweep).count("The most probable state flips at") == 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("centre", [F(1, 300), F(1, 3 * 10**7), F(1, 3 * 10**12)])
def test_a_window_is_found_on_any_scale_near_either_end(centre, mirrored):
    # The odds of b are 2.01 x / (1 + x²), for x = rate / centre.
    x = f"({'1 - p' if mirrored else 'p'}) / ({centre})"
    prior = {"a": "rest", "b": f"2.01 * {x} / (1 + 2.01 * {x} + ({x}) ** 2)"}
    net = bn.Network.from_dict({"parameters": {"p": 0.5}, "variables": {"X": {"prior": prior}}})
    sweep = net.sweep("p", "X")
    roots = [centre * (2.01 + sign * math.sqrt(2.01**2 - 4)) / 2 for sign in (-1, 1)]
    rates = sorted(1 - flip.value if mirrored else flip.value for flip in sweep.flips)
    assert rates == pytest.approx(roots, rel=1e-3, abs=0)
    assert len({part.split(":")[0] for part in str(sweep).split("flips at")[1:]}) == 2


def test_a_window_far_below_the_usual_probes_is_found_near_the_present_value():
    prior = {"a": "rest", "b": "3e-30 * p / (1e-60 + 3e-30 * p + p * p)"}
    net = bn.Network.from_dict({"parameters": {"p": 2e-29}, "variables": {"X": {"prior": prior}}})
    roots = [1e-30 * (3 + sign * math.sqrt(5)) / 2 for sign in (-1, 1)]
    assert [flip.value for flip in net.sweep("p", "X").flips] == pytest.approx(roots, rel=1e-9, abs=0)


def test_a_sweep_without_flips_claims_only_what_it_tried():
    net = window("0.0019", "0.0059", "0.003")
    for values, ending in ([0.1, 0.2], "values tried from 0.1 to 0.2."), ([0.1], "is a at 0.1."):
        sweep = net.sweep("p", "X", values=values)
        text = " ".join(str(sweep).split())
        assert not sweep.flips and "No flip was found: the most probable state is a at" in text
        assert text.endswith(ending)


def test_a_sweep_stays_where_the_tables_are_valid():
    sweep = bn.Network.from_dict(ARITHMETIC).sweep("rate", "Smoker", given={"Cough": "yes"}, exact=True)
    assert (sweep.values[0], sweep.values[-1]) == (0, F(1, 12))
    assert sweep.posteriors[0] is None and "impossible" in str(sweep)
    json.dumps(sweep.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("parameter", "arguments", "error", "message"),
    [
        ("acuracy", {}, bn.UnknownNameError, "Did you mean 'accuracy'"),
        ("accuracy", {"values": []}, bn.BayesNetError, "values is empty"),
        ("accuracy", {"values": "50%"}, bn.BayesNetError, "Give a list"),
        ("accuracy", {"values": [1.5]}, bn.InvalidNetworkError, "Witness"),
        ("accuracy", {"given": BLUE, "do": {"Taxi": "green"}}, bn.ImpossibleEvidenceError, "Taxi"),
    ],
)
def test_a_bad_sweep_is_refused(parameter, arguments, error, message):
    with pytest.raises(error, match=message):
        bn.example("taxi").sweep(parameter, "Taxi", **arguments)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("chance", ["p", "1 - p / 2", "q", "p * p", "p / (1 + p)", "(1 - p) ** 3", "p * q"])
def test_each_point_is_the_query_at_that_value(chance, exact):
    """Straight lines are filled in without reading the tables again, and other curves are not."""
    variables = {
        "A": {"states": ["a", "b", "c"], "prior": ["p / 2", 0.25, "rest"]},
        "B": {
            "repeat": 2,
            "parents": ["A"],
            "table": {"a": {"yes": chance, "no": "rest"}, "otherwise": "uniform"},
        },
        "G": {"noisy_or": {"causes": {"B_1": chance, "B_2": 0.5}, "leak": "q / 4"}},
        "Apart": {"probability": "p"},
    }
    net = bn.Network.from_dict({"parameters": {"p": 0.4, "q": "(1 + p) / 2"}, "variables": variables})
    values = [0, "1e-40", "1/3", "0.9", 1 - F(1, 10**20), 1]
    for target, evidence in [
        ("A", {"given": {"G": "no", "Apart": "no"}}),
        ("G", {"likelihood": {"B_2": [0.9, 0.2]}, "do": {"A": {"a": 0.5, "c": 0.5}}}),
        ("B_1", {"given": {"B_1": "yes"}}),
        ("A", {"do": {"A": "b"}}),
    ]:
        found = net.sweep("p", target, values=values, **evidence, exact=exact)
        for value, posterior in zip(values, found.posteriors, strict=True):
            try:
                expected = net.with_parameters(p=value).query(target, **evidence, exact=True)
            except bn.ImpossibleEvidenceError:
                assert posterior is None
            else:
                assert dict(posterior) == (
                    dict(expected) if exact else pytest.approx(dict(expected), rel=1e-12, abs=0)
                )


def test_a_sweep_goes_a_few_values_at_a_time_where_all_would_pass_the_limits():
    data = declared(grid(8)) | {"parameters": {"p": 0.3}}
    data["variables"]["V4_4"]["table"][0][0] = ["p", "rest"]
    net, given = bn.Network.from_dict(data), {"V7_7": "s0"}
    small = net.with_limits(work=20 * net.plan("V0_0", given=given).work)
    for ours, expected in zip(
        *(own.sweep("p", "V0_0", given).posteriors for own in (small, net)), strict=True
    ):
        assert dict(ours) == pytest.approx(dict(expected), rel=1e-12)
