"""`next`, `sweep` and `sensitivity` on decision networks."""

import json
from fractions import Fraction as F

import pytest

import bayesnet as bn
from benchmarks.decisions import pig_farm
from tests.decision_oracle import RandomProblem, network

OIL = bn.example("oil_wildcatter")
# Coarse tells more bits about Fault, but only Fine can change what is done.
TRIAL = network("""
    Fault: {prior: {dirt: 0.45, wear: 0.45, crack: 0.1}}
    Coarse: {equals: Fault == 'dirt'}
    Fine: {equals: Fault == 'crack'}
    Repair: {decision: [replace, keep]}
    Result: {equals: Repair == 'keep' and Fine}
    Bill: {cost: 30 * (Repair == 'replace') + 100 * Result}
""")


def test_next_ranks_by_value_where_bits_would_mislead():
    ranked = TRIAL.next_observations("Fault")
    assert [(own.variable, own.before) for own in ranked] == [("Fine", "Repair"), ("Coarse", "Repair")]
    assert [own.value for own in ranked] == [pytest.approx(7), 0]
    assert ranked[0].bits < ranked[1].bits
    assert [own.variable for own in TRIAL.next_observations()] == ["Fault", "Fine", "Coarse"]
    assert TRIAL.next_observations("Fault", do={"Repair": "keep"})[0].variable == "Coarse"
    assert json.dumps(ranked.to_dict()) and "bits about Fault" in repr(ranked)


def test_next_takes_each_candidate_as_early_as_it_can_or_at_the_decision_named():
    farm = pig_farm(4)
    ranked = farm.next_observations()
    assert {own.variable: own.before for own in ranked} == {f"Ill_{n}": f"Treat_{n}" for n in (1, 2, 3)}
    for variable, value, before, _ in [*ranked, *farm.next_observations("Treat_3")]:
        assert value == pytest.approx(farm.value_of_information(variable, before, exact=True))
    with pytest.raises(bn.BayesNetError, match="No open decision can know 'Ill_4'"):
        farm.next_observations(among="Ill_4")


def test_several_variables_can_be_worth_more_than_their_sum():
    net = network("""
        Coin: {repeat: 2, probability: 0.5}
        Guess: {decision: [yes, no]}
        Prize: {utility: 10 * (Guess == (Coin_1 == Coin_2))}
    """)
    assert [net.value_of_information(own) for own in ("Coin_1", ["Coin_1", "Coin_2"])] == [0, 5]
    assert net.value_of_information("Coin_1", given={"Coin_2": "no"}) == 5


@pytest.mark.parametrize("exact", [True, False])
def test_a_sweep_gives_each_option_and_where_the_best_flips(exact):
    swept = OIL.sweep("fee", values=[0, 10, 20], exact=exact)
    assert swept.options == [pytest.approx({"yes": 32.5 - fee, "no": 20}) for fee in (0, 10, 20)]
    assert swept.expected_utilities == pytest.approx([32.5, 22.5, 20])
    assert swept.flips == [(12.5, "yes", "no")] == OIL.sweep("fee", "Test", exact=exact).flips
    assert f"The best choice flips at fee = 12.5{' (25/2)' * exact}: yes below, no above." in repr(swept)
    assert json.loads(json.dumps(swept.to_dict()))["points"][2]["options"]["no"] == pytest.approx(20)


@pytest.mark.parametrize("exact", [True, False])
def test_both_thresholds_of_the_rare_disease_are_found(exact):
    # Testing costs 1.5 + 69 p. Waiting costs 2000 p, and treating 50.
    flips = bn.example("treat_test_wait").sweep("base_rate", exact=exact).flips
    assert [flip[1:] for flip in flips] == [("wait", "test"), ("test", "treat")]
    assert [flip.value for flip in flips] == pytest.approx(
        [F(3, 3862), F(97, 138)], rel=0 if exact else 1e-11
    )


def test_a_narrow_lead_between_two_values_is_found():
    net = network("D: {decision: [a, b]}\nU: {utility: (D == 'b') * (1 - 1e6 * (x - 0.503) ** 2)}", x=0.1)
    assert net.sweep("x").flips == [(pytest.approx(0.502), "a", "b"), (pytest.approx(0.504), "b", "a")]


def test_a_sweep_follows_a_size_and_a_fixed_choice():
    net = network(
        "Die: {states: 1..n, prior: uniform}\nPlay: {decision: [yes, no]}\nU: {utility: Play * (Die - 4.2)}",
        n=6,
    )
    assert net.sweep("n").flips == [(8, "no", "yes")]
    fixed = net.sweep("n", "utility", values=[2, 4], do={"Play": "yes"})
    assert (fixed.expected_utilities, fixed.flips) == (pytest.approx([-2.7, -1.7]), [])
    assert "-2.7" in repr(fixed)


@pytest.mark.parametrize("seed", range(40))
def test_derivatives_by_entries_agree_with_enumeration(seed):
    problem = RandomProblem(seed, True, ties=False)
    evidence, step = problem.evidence(), F(1, 10**30)
    if (present := problem.best(**evidence)) is None or "tie" in repr(problem.net.decide(**evidence)):
        return
    exactly, floats = (
        {own.name: own for own in problem.net.sensitivity(**evidence, exact=e)} for e in (True, False)
    )
    entries = [
        (name, key, state) for name, rows in problem.tables.items() for key in rows for state in rows[key]
    ]
    for name, key, state in problem.random.sample(entries, min(len(entries), 5)):
        row, condition = (
            problem.tables[name][key],
            ", ".join(map("{}={}".format, problem.parents[name], key, strict=True)),
        )
        if len(row) > 1:
            change, rest = -step if row[state] == 1 else step, 1 - row[state]
            moved = {s: p - change * (p / rest if rest else F(1, len(row) - 1)) for s, p in row.items()}
            problem.tables[name][key] = moved | {state: row[state] + change}
            expected = (problem.best(**evidence) - present) / change
            problem.tables[name][key] = row
            label = f"P({name}={state}{' | ' * bool(condition)}{condition})"
            for found, slack in (exactly, 1e-15), (floats, 1e-5):
                assert (found[label].derivative if label in found else 0) == pytest.approx(
                    expected, abs=slack
                )


def test_the_range_of_the_expected_utility_allows_for_another_policy():
    found = OIL.sensitivity(swing="50%", exact=True)
    fee, items = found.parameters["fee"], {own.name: own for own in found}
    assert (found.expected_utility, fee.derivative, fee.low, fee.high, fee.high_at) == (22.5, -1, 20, 27.5, 5)
    assert found.parameters["drilling"].derivative == F(-59, 100)
    # A reading that only a dry site gives would be a reason not to drill.
    assert items["P(Seismic=none | Test=yes, Oil=dry)"].derivative == F(21, 2) + F(7, 2)
    assert items["Profit(Drill=no, Oil=dry)"].derivative == F(3, 10)
    assert "Profit(Drill=yes, Oil=dry)" not in items
    assert json.dumps(found.to_dict()) and "drilling" in repr(found)


def test_no_derivative_exists_where_the_best_choice_flips():
    fee = OIL.with_parameters(fee=12.5).sensitivity("utility").parameters["fee"]
    assert (fee.derivative, fee.low, fee.high) == (None, pytest.approx(20), pytest.approx(21.25))
    assert "kink" in fee.no_derivative


def test_the_charts_name_the_expected_utility():
    assert "flips at 12.5" in OIL.sweep("fee").chart().svg
    tornado = OIL.sensitivity().chart().svg
    assert "now 22.5" in tornado and "Chance" not in tornado


def test_only_a_network_with_utilities_needs_no_target():
    taxi = bn.example("taxi")
    for ask in taxi.sensitivity, taxi.next_observations, lambda: taxi.sweep("accuracy"):
        with pytest.raises(bn.BayesNetError, match="Name the variable"):
            ask()


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("amounts", [(0, -10, -20), (5, -5, 1), (-3, -4, -5, -6), (100, -70, 2, -40)])
def test_derivatives_in_a_long_row_allow_for_gains_and_losses(amounts, exact):
    chances = [F(n, sum(range(len(amounts) + 1))) for n in range(1, len(amounts) + 1)]
    variables = {
        "X": {"states": [*"abcd"][: len(amounts)], "prior": chances},
        "U": {"parents": ["X"], "utility": [*amounts]},
    }
    found = {own.name: own for own in bn.Network.from_dict({"variables": variables}).sensitivity(exact=exact)}
    total = sum(p * amount for p, amount in zip(chances, amounts, strict=True))
    for state, p, amount in zip("abcd", chances, amounts, strict=False):
        assert found[f"P(X={state})"].derivative == pytest.approx(amount - (total - p * amount) / (1 - p))


def test_the_oil_wildcatter_gains_from_a_diffuse_reading_of_a_dry_site():
    items = {own.name: own for own in OIL.sensitivity()}
    assert items["P(Seismic=diffuse | Test=yes, Oil=dry)"].derivative == pytest.approx(70 / 2)


def test_an_event_about_a_utility_follows_the_parameters_in_it():
    drilled = {"Test": "yes", "Drill": "yes"}
    drilling = OIL.sensitivity("Profit > 49.95", do=drilled).parameters["drilling"]
    assert (drilling.low, drilling.high) == pytest.approx((0.2, 0.5))


def test_states_that_move_with_the_parameter_have_no_flips():
    fee = OIL.sweep("fee", "Fee", do={"Test": "yes"}, values=[1, 2])
    stake = network("D: {decision: 0..top by top / 2}\nU: {utility: D}", top=1.5).sweep("top", values=[1, 2])
    assert (fee.means, stake.expected_utilities) == ([1, 2], [1, 2])
    assert "mean" in repr(fee) and "move with top" in repr(stake)
    for swept in fee, stake:
        assert swept.to_dict()["flips"] is None and "flips" not in swept.chart().svg
        with pytest.raises(bn.BayesNetError, match="themselves move"):
            print(swept.flips)


@pytest.mark.parametrize("formula", ["max(0, min(loss, 20) - 10)", "floor(100 * loss)"])
def test_states_that_move_only_between_the_values_asked_are_noticed(formula):
    net = network(f"Claim: {{probability: 0.7}}\nPay: {{equals: '{formula} if Claim else 0'}}", loss=15)
    swept = net.sweep("loss", "Pay", values=[0, 30])
    assert swept.to_dict()["flips"] is None and swept.means[0] == 0 and "sd" in repr(swept)


def test_evidence_about_a_utility_follows_its_amounts():
    net = network("X: {prior: {a: 0.2, b: 0.3, c: 0.5}}\nK: {parents: X, cost: {a: 100, b: 95, c: 0}}")
    items = {own.name: own for own in net.sensitivity(given="K > 97")}
    assert items["K(X=a)"].high < -97
    assert items["K(X=b)"].low == pytest.approx(-(0.2 * 100 + 0.3 * 104.5) / 0.5)
