import json
import os
import re
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise
from xml.etree import ElementTree

import networkx as nx
import pytest

import bayesnet as bn
from bayesnet.display import percent
from bayesnet.language.evidence import read_evidence
from bayesnet.render import picture
from bayesnet.render.diagram import draw_series
from bayesnet.render.renderer import render
from tests.oracle import RandomNetwork, shared

SVG = "{http://www.w3.org/2000/svg}"
ODD_NAMES = [
    *["a:b", 'say "hi"', "dir\\new", "<b>&", "cost $5_$10", "très haut", "患者"],
    *["\\N", "\\\\G", "end\\", "&amp;", "&odd;", "%3", "node", "a -> b", "x]]>y", "</script>", "<!--", "#0"],
]


def groups(svg, kind):
    return [group for group in ElementTree.fromstring(svg).iter(SVG + "g") if group.get("class") == kind]


def texts(element):
    return [text.text.strip() for text in element.iter(SVG + "text") if text.text.strip()]


def cards(diagram):
    """The texts on each card, under its first."""
    return {texts(node)[0]: texts(node)[1:] for node in groups(diagram.svg, "node")}


def caption(diagram):
    return " ".join(text.text for text in groups(diagram.svg, "graph")[0].findall(SVG + "text"))


def arrows(diagram):
    return {edge.find(SVG + "title").text: edge for edge in groups(diagram.svg, "edge")}


def network(**variables):
    return bn.Network.from_dict({"variables": variables})


def noisy_copy(parent, right=0.9, wrong=0.2):
    return {
        "states": ["yes", "no"],
        "parents": [parent],
        "table": {"yes": [right, "rest"], "no": [wrong, "rest"]},
    }


def chain(length):
    return network(V0={"probability": 0.3}, **{f"V{i}": noisy_copy(f"V{i - 1}") for i in range(1, length)})


def odd_network():
    variables = {ODD_NAMES[0]: {"states": ["x", "y"], "prior": "uniform"}}
    for parent, name in pairwise(ODD_NAMES):
        variables[name] = {
            "states": [name, parent],
            "parents": [parent],
            "table": "uniform",
            "description": name,
        }
    return bn.Network.from_dict(
        {"title": "</title>\\G <i>", "description": "<img src=x>", "variables": variables}
    )


def test_the_taxi_diagram_shows_posterior_prior_and_evidence():
    diagram = bn.example("taxi").draw("Taxi", given={"Witness": "blue"})
    assert cards(diagram) == {
        "Taxi": ["asked", "blue", "95.8%", "68/71", "was 85%", "green", "4.23%", "3/71", "was 15%"],
        "Witness": ["observed", "blue", "100%", "was 71%", "green"],
    }
    assert "given Witness = blue · P(evidence) = 71/100" in caption(diagram)
    assert list(arrows(diagram)) == ["Taxi->Witness"]


def test_bars_are_as_long_as_their_probabilities():
    node = groups(bn.example("taxi").draw(given={"Witness": "blue"}).svg, "node")[0]
    lengths = {}
    for shape in node.iter(SVG + "polygon"):
        xs = [float(point.split(",")[0]) for point in shape.get("points").split()]
        lengths.setdefault(shape.get("fill"), []).append(round(max(xs) - min(xs)))
    assert [96, 4] in lengths.values()
    assert [85, 15] in lengths.values()


@pytest.mark.parametrize("seed", range(15))
def test_percentages_match_enumeration(seed):
    oracle = RandomNetwork(seed)
    evidence = oracle.evidence(distributions=True)
    if not oracle.total(**evidence):
        with pytest.raises(bn.ImpossibleEvidenceError):
            oracle.net.draw(**evidence)
        return
    shown = cards(oracle.net.draw(**evidence, exact=True))
    for name in oracle.states:
        for state, p in oracle.marginal(name, **evidence).items():
            if p:
                assert shown[name][shown[name].index(state) + 1] == percent(p)


def test_each_kind_of_evidence_has_its_word_and_do_cuts_arrows():
    diagram = chain(4).draw("V0", do={"V1": "yes"}, likelihood={"V2": [0.8, 0.2]}, given={"V3": "no"})
    roles = {name: shown[0] for name, shown in cards(diagram).items()}
    assert roles == {"V0": "asked, unchanged", "V1": "intervened", "V2": "uncertain", "V3": "observed"}
    assert {name: texts(edge) for name, edge in arrows(diagram).items()} == {
        "V0->V1": ["cut"],
        "V1->V2": [],
        "V2->V3": [],
    }
    assert "do V1 = yes" in caption(diagram)


def test_one_of_several_states_rules_out_the_rest():
    shown = cards(bn.example("monty_hall").draw(given={"Car": ["A", "C"]}))["Car"]
    assert shown[:7] == ["partly observed", "A", "50%", "was 33.3%", "B", "ruled out", "was 33.3%"]


@pytest.mark.parametrize("exact", [True, False])
def test_nothing_is_rounded_to_certainty(exact):
    net = network(A={"probability": 4e-5}, B={"probability": 1e-30}, C={"probability": 1})
    shown = cards(net.draw(exact=exact))
    assert shown["A"] == ["yes", "1 in 25,000", "no", "99.996%"]
    assert shown["B"] == ["yes", "1.0e-30", "no", ">99.999999%"]
    assert shown["C"] == ["yes", "100%", "no", "ruled out"]
    assert "P(evidence) = >99.999999%" in caption(net.draw(given={"B": "no"}, exact=exact))
    assert "P(evidence) = 100%" in caption(net.draw(given={"C": "yes"}, exact=exact))


def test_evidence_too_unlikely_for_a_float_is_still_stated():
    net = network(**{f"V{i}": {"probability": 1e-100} for i in range(40)})
    words = caption(net.draw(given=dict.fromkeys(net.variables, "yes")))
    assert "and 10 more" in words
    assert "P(evidence) = 1.0e-4000" in words


def test_odd_names_are_shown_exactly_on_one_node_each(capfd):
    diagram = odd_network().draw(given={"\\N": "\\N"}, tables=True)
    shown = cards(diagram)
    assert sorted(shown) == sorted(ODD_NAMES)
    assert len(groups(diagram.svg, "node")) == len(ODD_NAMES)
    assert len(groups(diagram.svg, "edge")) == len(ODD_NAMES) - 1
    assert all(name in shown[name] for name in ODD_NAMES[1:])
    assert caption(diagram).startswith("</title>\\G <i> given \\N = \\N")
    tips = {
        link.get("{http://www.w3.org/1999/xlink}title") for link in ElementTree.fromstring(diagram.svg).iter()
    }
    assert {f"{name}: {name}" for name in ODD_NAMES[1:]} <= tips
    assert capfd.readouterr().err == ""


def test_long_names_wrap_without_losing_a_letter():
    name = "whether_the_patient_reports_pain_in_the_upper_right_abdomen"
    lines = texts(groups(network(**{name: {"probability": 0.5}}).draw().svg, "node")[0])[:3]
    assert "".join(lines) == name
    assert max(map(len, lines)) <= 28


def test_many_states_fold_to_the_likeliest_and_the_others():
    net = network(N={"prior": {f"s{i}": f"{i}/465" for i in range(1, 31)}})
    shown = cards(net.draw(exact=False))["N"]
    assert shown[:2] == ["s30", percent(30 / 465)]
    assert shown[-2:] == ["20 others", percent(210 / 465)]
    assert cards(net.draw(given={"N": "s1"}))["N"][:3] == ["observed", "s1", "100%"]


def test_the_variables_that_moved_most_say_so():
    shown = cards(chain(9).draw(given={"V0": "yes"}))
    assert [name for name in shown if "moved most" in shown[name]] == ["V1", "V2"]


def test_focus_shows_the_neighbourhood_with_the_whole_network_s_posteriors():
    net = chain(9)
    diagram = net.draw(focus="V2", given={"V6": "no"})
    assert sorted(cards(diagram)) == ["V1", "V2", "V3", "V6"]
    assert percent(net.query("V2", {"V6": "no"})["yes"]) in cards(diagram)["V2"]
    dotted = {
        name: "stroke-dasharray" in edge.find(SVG + "path").attrib for name, edge in arrows(diagram).items()
    }
    assert dotted == {"V1->V2": False, "V2->V3": False, "V3->V6": True}
    assert "4 of 9 variables" in caption(diagram)


def test_was_keeps_the_intervention_when_there_are_findings():
    net, drug = bn.example("simpsons_paradox"), {"Treatment": "drug"}
    for finding in ({"given": {"Severity": "severe"}}, {"likelihood": {"Severity": [0, 1]}}):
        diagram = net.draw(do=drug, **finding)
        assert cards(diagram)["Recovery"][:3] == ["yes", "40%", "was 65%"]
        assert cards(diagram)["Treatment"] == ["intervened", "drug", "100%", "none"]
        assert "before the findings, with the intervention" in caption(diagram)
    alone = net.draw(do=drug)
    assert f"was {percent(net.query('Recovery', exact=True)['yes'])}" in cards(alone)["Recovery"]
    assert "without the intervention" in caption(alone)


def links(diagram):
    """The two-headed edges, and whether each is cut."""
    found = re.findall(r"(\w+) -> (\w+) \[(.*dir=both.*)\]", diagram.dot)
    return {f"{first}->{second}": "tee" in attributes for first, second, attributes in found}


def confounded():
    """A and B share the cause H, which reaches B by way of M."""
    both = {"noisy_or": {"causes": {"A": 0.5, "B": 0.5}}}
    return network(H={"probability": 0.3}, M=noisy_copy("H"), A=noisy_copy("H"), B=noisy_copy("M"), C=both)


def test_focus_links_the_cards_whose_shared_cause_is_hidden():
    diagram = confounded().draw(focus="C")
    assert links(diagram) == {"A->B": False}
    assert len(arrows(diagram)["A->B"].findall(SVG + "polygon")) == 2
    assert "two heads: a hidden shared cause" in caption(diagram)
    assert links(confounded().draw(focus="C", do={"A": "yes"})) == {"A->B": True}
    assert links(confounded().draw("H", focus="C")) == links(confounded().draw()) == {}


def test_many_effects_of_a_hidden_cause_are_linked_through_one_of_them():
    signs = {f"S{i}": noisy_copy("H") for i in range(9)}
    net = network(H={"probability": 0.3}, **signs, T=noisy_copy("S8"))
    diagram = net.draw(focus="T", given=dict.fromkeys(list(signs)[:8], "yes"))
    assert sorted(links(diagram)) == [f"S{i}->S8" for i in range(8)]


def test_a_hidden_path_is_drawn_when_evidence_blocks_the_shown_one():
    both = {"noisy_or": {"causes": {"B": 0.5, "H": 0.5}}}
    net = network(
        A={"probability": 0.3},
        B=noisy_copy("A"),
        H=noisy_copy("A"),
        C=both,
        D=noisy_copy("C"),
        E=noisy_copy("D"),
    )
    assert "A->C" not in arrows(net.draw(["A", "B", "C"], focus="E"))
    assert "A->C" in arrows(net.draw(["A", "C"], focus="E", do={"B": "yes"}))


def test_dependent_cards_are_always_joined_by_some_path():
    checked = 0
    for seed in range(60):
        oracle = RandomNetwork(seed, most=10, zeros=False)
        names = list(oracle.states)
        source = oracle.net.draw(oracle.random.sample(names, 2), focus=names[-1], exact=False).dot
        graph = nx.Graph(re.findall(r"(V\d) -> (V\d)", source))
        graph.add_nodes_from(re.findall(r"\t(V\d) \[", source))
        for a, b in combinations(graph, 2):
            assert nx.has_path(graph, a, b) or oracle.net.independent(a, b)
        checked += "shared cause" in source
    assert checked > 5


@pytest.mark.skipif(os.name != "posix", reason="closes descriptors by number")
@pytest.mark.parametrize("closed", [(2,), (0, 2), (1, 2), (0, 1, 2)])
def test_it_draws_in_a_process_whose_standard_streams_are_closed(closed, tmp_path):
    code = (
        "import bayesnet as bn; from bayesnet.render.renderer import render; d = bn.example('taxi').draw(); "
        "assert '85%' in d.svg and b'Warning' not in render('digraph {a [shape=odd]}', 'svg'); "
        f"d.save({str(tmp_path / 'taxi.png')!r})"
    )
    subprocess.run([sys.executable, "-c", code], preexec_fn=lambda: [*map(os.close, closed)], check=True)
    assert (tmp_path / "taxi.png").read_bytes().startswith(b"\x89PNG")


def test_tables_show_rows_gates_and_what_is_too_large():
    net = network(
        A={"probability": 0.3},
        B=noisy_copy("A"),
        C={"noisy_or": {"causes": {"A": 0.8, "B": 0.4}, "leak": 0.01}},
        D={"states": list("abcdefghijklmnopqrst"), "parents": ["A"], "table": "uniform"},
    )
    shown = cards(net.draw(tables=True))
    assert shown["B"][-9:] == ["A", "yes", "no", "yes", "90%", "10%", "no", "20%", "80%"]
    assert shown["C"][-6:] == ["leak", "1%", "A = yes", "80%", "B = yes", "40%"]
    assert shown["D"][-1] == "table of 2 × 20: too large to show"
    assert cards(net.draw(tables=True, do={"B": "no"}))["B"][-1] == "its table is cut out"


def centres(diagram):
    placed = json.loads(render(diagram.dot, "json0"))
    return placed["bb"], [tuple(map(float, node["pos"].split(","))) for node in placed["objects"]]


@pytest.mark.parametrize(
    ("direction", "step"), [("down", -1j), ("up", 1j), ("right", 1), ("left", -1), ("LR", 1)]
)
def test_direction_sets_the_flow(direction, step):
    first, second = centres(chain(2).draw(direction=direction))[1]
    move = complex(*second) - complex(*first)
    assert move / abs(move) == pytest.approx(step, abs=0.01)


def test_an_unknown_direction_is_refused():
    with pytest.raises(bn.BayesNetError, match="down, right, up, left"):
        chain(2).draw(direction="sideways")


def test_a_series_keeps_one_layout_and_compares_each_step_with_the_last():
    net = bn.example("monty_hall")
    steps = [{}, {"Pick": "A"}, {"Pick": "A", "Host": "B"}]
    evidences = [read_evidence(net._model, given) for given in steps]
    series = draw_series(net._engine, evidences, ask=[0], titles=["Start", "Pick", "The host opens a door"])
    assert centres(series[0]) == centres(series[1]) == centres(series[2])
    assert "was 50%" in cards(series[2])["Host"]


def test_the_posterior_is_drawn_when_only_the_prior_is_past_the_limits():
    roots = {f"R{i}": {"probability": 0.5} for i in range(12)}
    net = network(**roots, Last={"parents": [*roots], "equals": "R0 == R11"}).with_limits(work=1000)
    diagram = net.draw(given=dict.fromkeys(roots, "yes"))
    assert cards(diagram)["Last"] == ["yes", "100%", "no", "ruled out"]
    assert "the prior is past the limits" in caption(diagram)


def test_too_many_variables_are_refused_with_a_remedy_that_works():
    net = chain(3001)
    with pytest.raises(bn.TooLargeError, match="--focus"):
        net.draw()
    assert sorted(cards(net.draw(focus="V5"))) == ["V4", "V5", "V6"]


def test_a_network_too_tangled_to_lay_out_is_refused_before_trying():
    links = {f"V{i}": {"noisy_or": {"causes": {"Hub": 0.1, f"V{i - 1}": 0.5}}} for i in range(1, 400)}
    with pytest.raises(bn.TooLargeError, match="50,000"):
        network(Hub={"probability": 0.5}, V0={"probability": 0.5}, **links).draw()


def test_a_broad_network_turns_on_its_side_unless_told_otherwise():
    net = network(Hub={"probability": 0.5}, **{f"V{i}": noisy_copy("Hub") for i in range(20)})
    assert "rankdir=LR" in net.draw().dot
    assert "rankdir=TB" in net.draw(direction="down").dot


def test_each_format_is_written_without_a_word_on_the_terminal(tmp_path, capfd):
    diagram = bn.example("taxi").draw(given={"Witness": "blue"})
    starts = {
        "svg": b"<svg",
        "PNG": b"\x89PNG",
        "pdf": b"%PDF",
        "dot": b"digraph",
        "html": b"<!doctype html>",
    }
    for extension, start in starts.items():
        diagram.save(str(tmp_path / f"taxi.{extension}"))
        assert (tmp_path / f"taxi.{extension}").read_bytes().startswith(start)
    assert len(list(tmp_path.iterdir())) == len(starts)
    assert capfd.readouterr() == ("", "")


def test_graphviz_warnings_are_dropped_and_other_messages_passed_on(capfd, monkeypatch):
    import pygraphviz

    def close(graph, close=pygraphviz.AGraph.close):
        os.write(2, b"from another thread\n")
        close(graph)

    monkeypatch.setattr(pygraphviz.AGraph, "close", close)
    assert b"<svg" in render("digraph { a [shape=nonsense] }", "svg")
    assert capfd.readouterr().err == "from another thread\n"


def test_control_characters_are_spelt_out(tmp_path):
    name = "a\0\n\ud800"
    diagram = network(**{name: {"prior": {name: 1}}}).draw(given={name: name})
    assert list(cards(diagram)) == ["a\\x00\\n\\ud800"]
    diagram.save(tmp_path / "page.html")
    assert ">a\\x00\\n\\ud800</h2>" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "taxi.bmp").write_text("old")
    with pytest.raises(bn.BayesNetError, match=r"\.svg, \.png, \.pdf, \.dot, \.html"):
        chain(2).draw().save(tmp_path / "taxi.bmp")
    with pytest.raises(bn.BayesNetError, match="folder"):
        chain(2).draw().save(tmp_path / "missing" / "taxi.svg")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_huge_png_is_shrunk_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(picture, "MAX_PNG_PIXELS", 50_000)
    with pytest.warns(bn.BayesNetWarning, match="SVG or PDF"):
        chain(20).draw().save(tmp_path / "chain.png")
    width, height = struct.unpack(">II", (tmp_path / "chain.png").read_bytes()[16:24])
    assert 25_000 < width * height <= 50_000


def test_the_same_input_gives_the_same_svg_in_any_thread_or_process():
    def drawn(host):
        return bn.example("monty_hall").draw(given={"Pick": "A", "Host": host}).svg

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(drawn, "BC" * 6)) == [drawn("B"), drawn("C")] * 6
    code = "import bayesnet as bn; print(bn.example('monty_hall').draw(given={'Pick': 'A', 'Host': 'B'}).svg)"
    other = subprocess.run(
        [sys.executable, "-Xutf8", "-c", code], capture_output=True, env={**os.environ, "PYTHONHASHSEED": "7"}
    )
    assert (other.stdout.decode(), other.stderr) == (drawn("B") + "\n", b"")


def test_without_any_graphviz_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(bn.BayesNetError, match="apt install graphviz"):
        chain(2).draw().save(tmp_path / "chain.svg")
    chain(2).draw().save(tmp_path / "chain.dot")
    assert "V0 -> V1" in (tmp_path / "chain.dot").read_text()


@pytest.mark.skipif(not shutil.which("dot"), reason="there is no system Graphviz")
def test_without_pygraphviz_the_system_s_dot_draws(monkeypatch, tmp_path):
    expected = cards(chain(3).draw())
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert cards(chain(3).draw()) == expected
    chain(3).draw().save(tmp_path / "chain.png")
    assert (tmp_path / "chain.png").read_bytes().startswith(b"\x89PNG")


def test_notebooks_get_a_diagram_of_a_small_network_and_a_summary_of_a_large_one():
    assert "85%" in bn.example("taxi")._repr_mimebundle_()["image/svg+xml"]
    assert "95.8%" in bn.example("taxi").draw(given={"Witness": "blue"})._repr_svg_()
    assert "500 variables and 499 arrows" in chain(500)._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize("name", ["alarm", "pathfinder"])
def test_cards_of_real_networks_do_not_overlap(name):
    net = bn.load(shared(f"networks/{name}.bif.gz"))
    diagram = net.draw(given=json.loads(shared(f"networks/{name}.json").read_text())[0]["given"])
    boxes = []
    for node in groups(diagram.svg, "node"):
        numbers = [*map(float, re.findall(r"-?[\d.]+", next(node.iter(SVG + "path")).get("d")))]
        boxes.append((min(numbers[::2]), max(numbers[::2]), min(numbers[1::2]), max(numbers[1::2])))
    assert len(boxes) == len(net.variables)
    for i, a in enumerate(boxes):
        assert not any(a[0] < b[1] and b[0] < a[1] and a[2] < b[3] and b[2] < a[3] for b in boxes[:i])
