"""The frequency tree, the step diagrams and the charts hold what they should."""

import sys
from xml.etree import ElementTree

import pytest

import bayesnet as bn
from tests.test_explain import BLUE, OPENS_B, SAYS_BLUE, TWO_TESTS, witnesses
from tests.test_sensitivity import either
from tests.test_sweep import window


def texts(picture):
    root = ElementTree.fromstring(picture.svg)
    return ["".join(node.itertext()).replace("\xa0", " ").strip() for node in root.findall(".//{*}text")]


def test_the_tree_counts_the_taxis():
    shown = texts(bn.example("taxi").explain(BLUE, given=SAYS_BLUE).frequency_tree())
    assert sorted(int(text) for text in shown if text.isdigit()) == [3, 12, 15, 17, 68, 71, 85, 100]
    assert {"Taxi = blue", "Taxi = green", "with Witness = blue"} <= set(shown)


def test_the_step_chart_plots_each_belief():
    chart = bn.example("rare_disease").explain({"Disease": "yes"}, given=TWO_TESTS).step_chart()
    assert chart.figure.axes[0].lines[0].get_ydata() == pytest.approx([0.001, 11 / 122, 363 / 400])
    assert {"0.1%", "9.02%", "Test_2 = positive"} <= set(texts(chart))


def test_there_is_a_diagram_per_step_in_one_layout():
    frames = bn.example("monty_hall").explain({"Car": "A"}, given=OPENS_B).step_diagrams()
    assert [texts(frame).count("observed") for frame in frames] == [0, 1, 2]
    assert "Step 2: Host = B" in texts(frames[2])
    assert len({ElementTree.fromstring(frame.svg).get("viewBox") for frame in frames}) == 1


def test_too_many_step_diagrams_are_refused():
    why = witnesses(201).explain({"C": "yes"}, given={f"W_{number}": "y" for number in range(1, 202)})
    with pytest.raises(bn.TooLargeError, match="step chart"):
        why.step_diagrams()


def test_the_tornado_puts_the_widest_range_on_top():
    found = bn.example("taxi").sensitivity(BLUE, given=SAYS_BLUE)
    axes = found.chart().figure.axes[0]
    ends = [bar.get_x() + bar.get_width() for bar in axes.patches]
    widths = [high - low for low, high in zip(ends[::2], ends[1::2], strict=True)]
    assert widths == sorted(widths, reverse=True)
    row = [label.get_text() for label in axes.get_yticklabels()].index("accuracy")
    assert ends[2 * row : 2 * row + 2] == pytest.approx([119 / 128, 51 / 52])


def test_the_ends_of_a_bar_near_1_are_told_apart():
    net = either({"probability": 0}, {"probability": "1 - p"}, p=0.99999)
    assert {"0.999989", "0.999991"} <= set(texts(net.sensitivity({"Top": "yes"}, relative=True).chart()))


@pytest.mark.parametrize("flips", [(0.0019, 0.0059), (0.9941, 0.9981)])
def test_a_window_near_an_end_is_wide_enough_to_see(flips):
    axes = window(*flips, 0.5).sweep("p", "X").chart().figure.axes[0]
    left, right = (axes.transData.transform((flip, 0))[0] for flip in flips)
    assert right - left > axes.bbox.width / 20 and "log scale" in axes.get_xlabel()
    assert max(axes.lines[0].get_ydata()) > 0.5


@pytest.mark.parametrize(("extension", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_same_sweep_gives_the_same_file(extension, start, tmp_path):
    for name in "ab":
        chart = bn.example("taxi").sweep("accuracy", "Taxi", given={"Witness": "green"}).chart()
        chart.save(tmp_path / f"{name}.{extension}")
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first == second and first.startswith(start)
    assert {"flips at 0.85", "now 0.8", "blue", "green"} <= set(texts(chart))


@pytest.mark.parametrize("name", ['say "hi"', "dir\\new", "<b>&", "cost $5_$10", "患者", "_under"])
def test_names_stay_text(name):
    child = {"states": ["y", "n"], "parents": ["X"], "table": {name: ["p", "rest"], "other": [0.5, 0.5]}}
    data = {"parameters": {"p": 0.9}, "variables": {"X": {"prior": {name: 0.4, "other": 0.6}}, "Y": child}}
    net, given = bn.Network.from_dict(data), {"Y": "y"}
    why, found = net.explain({"X": name}, given=given), net.sensitivity({"X": name}, given=given)
    sweep = net.sweep("p", "X", given=given, values=[0.2, 1])
    for picture in why.frequency_tree(), why.step_chart(), found.chart(), sweep.chart():
        assert sum(name in text for text in texts(picture)) >= 1
    for result in why, found, sweep:
        assert name in "".join(ElementTree.fromstring(result._repr_html_()).itertext())


def test_only_charts_need_the_plots_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    why = bn.example("taxi").explain(BLUE, given=SAYS_BLUE)
    assert "71" in texts(why.frequency_tree())
    with pytest.raises(bn.BayesNetError, match=r"\[plots\]"):
        why.step_chart()
