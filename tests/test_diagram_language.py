"""Diagrams of numbers, bins, scales, formulas and expressions."""

import re

import pytest

import bayesnet as bn
from bayesnet.formats.bundled import bundled_names
from tests.test_diagram import arrows, caption, cards, groups, network

DICE = {"repeat": 2, "states": "1..6", "prior": "uniform"}
DAYS = {"bins": [0, 2, 5, 10, 20], "unit": "<b>days", "distribution": "uniform(0, 20)"}


def ranges(card):
    return [text for text in card if re.fullmatch(r"[\d.]+( to [\d.]+)?|\[.*", text)]


def test_an_expression_has_a_card_if_it_is_asked_and_is_otherwise_in_the_caption():
    diagram = network(Die=DICE).draw("Die_1 + Die_2 > 8", given="Die_1 != Die_2", tables=True)
    shown = cards(diagram)
    assert sorted(shown) == ["Die_1", "Die_1 + Die_2 > 8", "Die_2"]
    assert shown["Die_1 + Die_2 > 8"][:4] == ["asked", "yes", "26.7%", "4/15"]
    assert "given Die_1 != Die_2" in caption(diagram)
    assert "variables" not in caption(diagram)


def test_the_finer_copy_of_a_binned_variable_never_shows():
    diagram = network(Days=DAYS).draw("Days > 7", given="Days > 3", tables=True)
    assert "76.5%" in cards(diagram)["Days > 7"]
    assert "′" not in diagram.dot and "dotted" not in diagram.dot
    assert [name.partition("->")[0] for name in arrows(diagram)] == ["Days"]


def test_focus_counts_and_links_only_the_network_s_own_variables():
    diagram = network(Die=DICE, Days=DAYS).draw(focus="Die_1", given="Die_1 > Die_2")
    assert list(cards(diagram)) == ["Die_1"]
    assert "1 of 3 variables" in caption(diagram)


def test_steps_with_expressions_have_the_same_cards_and_size():
    given = ["Die_1 + Die_2 > 8", {"Die_1": 5}]
    steps = network(Die=DICE).explain("Die_1 == Die_2", given).step_diagrams()
    assert [cards(step)["Die_1 == Die_2"][2] for step in steps] == ["16.7%", "20%", "33.3%"]
    assert {len(cards(step)) for step in steps} == {3}
    assert len({step.svg.partition("viewBox")[0] for step in steps}) == 1


def test_a_binned_card_has_its_mean_sd_and_unit():
    net = network(Days=DAYS)
    assert cards(net.draw())["Days"][-1] == "mean 10 <b>days, sd 5.77 <b>days"
    assert cards(net.draw(given={"Days": 3}))["Days"][-1] == "in <b>days"
    assert "as fine as the bins" in caption(net.draw())
    assert "bins" not in caption(network(Die=DICE).draw())


def test_a_flat_distribution_looks_flat():
    card = cards(network(N={"states": "1..100", "prior": "uniform"}).draw())["N"]
    assert ranges(card) == [f"{low} to {low + 9}" for low in range(1, 100, 10)]
    assert card.count("10%") == 10


def test_a_narrow_posterior_gets_narrow_ranges_between_pooled_tails():
    shown = cards(bn.example("coin_bias").draw(given={"Heads": 70}))
    bias = ranges(shown["Bias"])
    assert 8 <= len(bias) <= 12
    assert (bias[0], bias[1], bias[-1]) == ("0 to 0.56", "0.57 to 0.59", "0.81 to 1")
    assert ranges(shown["Heads"]) == ["0 to 69", "70", "71 to 100"]


def test_a_few_possible_states_keep_their_places():
    car = cards(bn.example("monty_hall_100").draw(given={"Shut": 74}))["Car"]
    assert ranges(car) == ["1", "2 to 73", "74", "75 to 100"]


def test_a_dominant_bin_stands_alone():
    assert ranges(cards(bn.example("pump").draw())["Cost"])[:2] == ["0", "[2000, 6000)"]


def test_a_long_thin_tail_does_not_hide_the_peak():
    net = network(N={"states": "1..500", "weight": "10000 if N <= 10 else 1.5 if N < 100 else 5"})
    assert ranges(cards(net.draw())["N"]) == [*map(str, range(1, 11)), "11 to 500"]


def test_a_long_scale_keeps_its_order():
    card = cards(network(Grade={"scale": list("zyxwvutsrqponm"), "prior": "uniform"}).draw())["Grade"]
    assert [text for text in card if " to " in text][:2] == ["z to y", "x to w"]


def test_a_table_too_large_to_show_gives_its_formula():
    net = network(Die={**DICE, "repeat": 30}, Total={"equals": "sum(Die)"})
    assert cards(net.draw(tables=True))["Total"][-2:] == ["mean 105, sd 9.35", "equals: sum(Die)"]


@pytest.mark.parametrize("name", bundled_names())
def test_a_notebook_previews_each_bundled_network_with_a_card_per_variable(name):
    net = bn.example(name)
    drawn = net.unroll(2) if net.is_temporal else net
    cards = groups(net._repr_mimebundle_()["image/svg+xml"], "node")
    assert len(cards) == len(drawn.variables) + len(drawn.utilities)
