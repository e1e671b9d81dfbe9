import gzip
import itertools
import json
import math
import random
import re
import warnings

import numpy as np
import pytest

import bayesnet as bn
from tests import samples
from tests.oracle import SHARED, shared
from tests.samples import BIF, DNE, FILES, NET, UAI, XDSL, XMLBIF, content

pytestmark = pytest.mark.filterwarnings(
    "error::bayesnet.BayesNetWarning", "error::RuntimeWarning", "ignore:.*holds saved findings"
)

INDEX = json.loads((SHARED / "files/index.json").read_text()) if (SHARED / "files").exists() else {}
GARDEN = {name: (samples.STATES[name], samples.PARENTS[name], rows) for name, rows in samples.ROWS.items()}


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return bn.load(tmp_path / name)

    return load


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_dialect_gives_the_same_network(load, name, line_end):
    text = FILES[name].replace("\n", line_end)
    for net in (load(name, text), load(f"{name}.gz".upper(), gzip.compress(text.encode("utf-16")))):
        if name.endswith(".uai"):
            assert [v.table.tolist() for v in net.variables.values()] == list(samples.ROWS.values())
            assert (net.variables["2"].parents, net.variables["1"].states) == (("0", "1"), ("0", "1", "2"))
        else:
            assert (net.title, content(net)) == ("Garden", GARDEN)


@pytest.mark.parametrize("name", ["bnlearn.bif", "hugin.net", "netica.dne"])
def test_no_break_spaces_from_a_web_page_are_spaces(load, name):
    assert content(load(name, FILES[name].replace(" ", "\xa0"))) == GARDEN


@pytest.mark.parametrize("name", ["hugin.net", "netica.dne", "three.xmlbif", "genie.xdsl"])
def test_titles_and_descriptions_are_kept(load, name):
    rain = load(name, FILES[name]).variables["Rain"]
    assert (rain.title, rain.description) == ('Rain "today"', "From the sky")


def test_bif_rows_come_in_any_order_and_override_the_rest(load):
    head, rows = BIF[: BIF.index("  (yes, off)")], re.findall(r" +\(.*;\n", BIF)
    for seed in range(5):
        random.Random(seed).shuffle(rows)
        default = "default" + rows[0].partition(")")[2]
        assert content(load("a.bif", head + "".join(rows) + "}")) == GARDEN
        assert content(load("a.bif", head + "".join([*rows[1:3], default, *rows[3:]]) + "}")) == GARDEN
        assert content(load("a.bif", head + "".join(rows) + "table" + " 0.5" * 12 + ";}")) == GARDEN


@pytest.mark.parametrize("state", ["very high", "_5_10]", "(5-10]", "a/b", ">=7.5", "table", "très"])
def test_bif_states_may_hold_spaces_and_punctuation_unquoted(load, state):
    net = load("a.bif", BIF.replace("high", state))
    assert net.variables["Hose"].states == ("off", "low", state)
    assert net.variables["Lawn"].table.tolist() == samples.ROWS["Lawn"]


@pytest.mark.parametrize("name", FILES)
def test_rows_are_rescaled_silently_then_with_a_warning_then_refused(load, name):
    def with_entry(entry):
        return load(name, FILES[name].replace("0.35", entry).replace("0.95", "0.9500001"))

    *_, lawn = with_entry("0.3500009").variables.values()
    assert lawn.table[5] == pytest.approx([0.65 / 1.0000009, 0.3500009 / 1.0000009], abs=1e-15)
    with pytest.warns(bn.BayesNetWarning, match=r"(Rain=no, Hose=high|0=1, 1=2) sums to 0\.99\.") as caught:
        *_, lawn = with_entry("0.34").variables.values()
    assert sum("saved findings" not in str(warning.message) for warning in caught) == 1
    assert lawn.table[5] == pytest.approx([65 / 99, 34 / 99], abs=1e-15)
    for entry, message in [
        ("0.33", "sums to 0.98"),
        ("0.55", "sums to 1.2"),
        ("-0.35", "-0.35"),
        ("nan", "nan"),
    ]:
        with pytest.raises(bn.InvalidNetworkError, match=f"(Hose=high|1=2) .*{message}"):
            with_entry(entry)


@pytest.mark.parametrize("name", FILES)
def test_a_word_among_the_numbers_is_named_with_its_line(load, name):
    text = FILES[name].replace("0.35", "O.35")
    with pytest.raises(bn.InvalidNetworkError, match=r"'O\.35' is not a number") as caught:
        load(name, text)
    assert caught.value.file.endswith(name)
    assert "O.35" in text.splitlines()[caught.value.line - 1]


ENTITY = '<!DOCTYPE BIF [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>'
REFUSALS = [
    ("bif", BIF, "  (no, low) 0.4, 0.6;\n", "", 18, "given Rain=no, Hose=low is missing"),
    ("bif", BIF, "(no, low)", "(no, off)", 22, "Hose=off is given twice"),
    ("bif", BIF, "(no, low)", "(no, lwo)", 22, "Did you mean 'low'"),
    ("bif", BIF, "(no, low)", "(no)", 22, "not understood"),
    ("bif", BIF, "0.4, 0.6", "0.4, 0.5", 22, "sums to 0.9"),
    ("bif", BIF, "0.4, 0.6", "0,4, 0,6", 22, "point, not a comma"),
    ("bif", BIF, "0.2;\n  (no, low) 0.4,", "0.2, 0.4;\n  (no, low)", 21, "3 numbers where 2"),
    ("bif", BIF, "0.4, 0.6;", "0.4, 0.6", 22, "not understood"),
    ("bif", BIF, "0.65, 0.35;\n}", "0.65, 0.35;", 24, "cut short"),
    ("bif", BIF, "Rain, Hose )", "Rain, House )", 18, "Did you mean 'Hose'"),
    ("bif", BIF, "Rain, Hose )", "Rain, Rain )", 18, "same parent twice"),
    ("bif", BIF, "variable Hose", "variable Rain", 6, "declared twice"),
    ("bif", BIF, "( Hose ) {\n  table 0.5, 0.3, 0.2", "( Rain ) {\n table 0.5, 0.5", 15, "two tables"),
    ("bif", BIF, "  table 0.2, 0.8;", "", 3, "'Rain' has no table"),
    ("bif", BIF, "( Rain ) {\n  table", "( Rain | Lawn ) {\n default", 12, "cycle: Rain → Lawn → Rain"),
    ("bif", BIF, "variable Hose", "varıable Hose", 6, "block here"),
    ("bif", BIF, "wet, dry", "wet, wet", 9, "state 'wet' twice"),
    ("bif", BIF, "discrete [ 2 ] { wet, dry }", "continuous", 10, "'continuous'"),
    ("bif", BIF, "  (yes, off)", "property function max; (yes, off)", 19, "function max"),
    ("bif", BIF, "probability ( Hose", "/* probability ( Hose", 15, "comment is never closed"),
    ("net", NET, "discrete node", "continuous node", 4, "'Hose' is a continuous node"),
    ("net", NET, "discrete node", "function", 4, "'Hose' is a function node"),
    ("net", NET, "discrete node", "temporal", 4, "'Hose' is a temporal node"),
    ("net", NET, "discrete node", "temporal discrete node", 4, "'Hose' is a temporal node"),
    ("net", NET, "discrete node", "class", 4, "'Hose' is a class"),
    ("net", NET, "discrete node", "nod", 4, "not understood"),
    ("net", NET, "data = (0.2 0.8);", "", 3, "'Rain' has no table"),
    ("net", NET, "data = (0.2 0.8);", "model_data = (a == b);", 6, "equation"),
    ("net", NET, "(50 30 20)", "(0 0 0)", 7, "all-zero"),
    ("net", NET, "(50 30 20)", "(50 -30 20)", 7, "holds -30"),
    ("net", NET, "experience = 100", "data = (1 1 1)", 7, "given twice"),
    ("net", NET, "(Rain |)", "(Rain Hose |)", 6, "one child"),
    ("net", NET, "position = (1 2);", "{" * 1000, 4, "100 deep"),
    ("dne", DNE, "CONSTANT", "ASSUME", 6, "'Note' is an assumption node"),
    ("dne", DNE, "CONSTANT", "UTILITY", 6, "'Note' has no table"),
    ("dne", DNE, "CONSTANT", "DISCONNECTED", 6, "DISCONNECTED"),
    ("dne", DNE, "CONSTANT", "NATURE; discrete = FALSE", 6, "continuous"),
    ("dne", DNE, "CONSTANT", "NATURE; numstates = 999999999", 6, "too short"),
    ("dne", DNE, "(Rain, Hose);", "(Rain, Hose); delays = (0, 1);", 14, "temporal"),
    ("dne", DNE, "probs = (0.2)", 'equation = "p(Rain) = 0.2"', 7, "equation"),
    ("dne", DNE, "0.4, 0.6", "@undef, @undef", 18, "undefined"),
    ("dne", DNE, "(0.2)", "(1.2)", 9, "sums to 1.2"),
    ("dne", DNE, ", // yes ;\n     0.05, 0.95, 0.4, 0.6, 0.65, 0.35", "", 17, "6 numbers where 12"),
    ("dne", DNE, "node Hose", "nod Hose", 13, "not understood"),
    ("xml", XMLBIF, '"nature"', '"continuous"', 5, "'Rain' .* 'continuous'"),
    ("xml", XMLBIF, "</FOR><TABLE>0.2", "<TABLE>0.2", 9, "malformed XML"),
    ("xml", XMLBIF, "<TABLE>0.2 0.8</TABLE>", "<ENTRY/>", 9, "ENTRY"),
    ("xml", XMLBIF, "Garden", "<a>" * 1000, 4, "100 deep"),
    ("xml", XMLBIF, XMLBIF, ENTITY, 1, "never expanded"),
    ("xml", XMLBIF, XMLBIF, '<!DOCTYPE BIF [<!ENTITY a SYSTEM "a.xml">]><BIF>&a;</BIF>', 1, "never expanded"),
    ("xml", XMLBIF, XMLBIF, '<!DOCTYPE BIF SYSTEM "a.dtd"><BIF>&a;</BIF>', 1, "never expanded"),
    ("xml", XMLBIF, XMLBIF, "<html/>", 1, "neither XMLBIF nor XDSL"),
    (
        "xdsl",
        XDSL,
        "</nodes>",
        '<equation id="D"/><noisyadder id="U"/></nodes>',
        8,
        "equation .* 'noisyadder'",
    ),
    ("xdsl", XDSL, "</nodes>", '<equation id="E"/></nodes>', 8, "'E' is an equation node"),
    ("xdsl", XDSL, "</nodes>", '<noisyadder id="N"/></nodes>', 8, "noisyadder"),
    ("xdsl", XDSL, '<cpt id="Hose"', '<cpt id="Hose" dynamic="terminal"', 4, "temporal"),
    ("uai", UAI, "BAYES", "MARKOV", 1, "MARKOV"),
    ("uai", UAI, "2 3 2", "2 3 99999999999", 3, "too short"),
    ("uai", UAI, "2 3 2", "2 3 2.5", 3, "2.5 stands where"),
    ("uai", UAI, "3 0 1 2", "3 0 7 2", 5, "'7' is not a declared variable"),
    ("uai", UAI, "3 0.5 0.3 0.2", "3 0.5 0.5", 13, "cut short"),
    ("uai", UAI, "3 0.5 0.3 0.2", "3 0.5 0.3 0.2\n1", 14, "follow the last table"),
    ("txt", BIF, "Garden", "Garden", None, "names no format"),
]


@pytest.mark.parametrize("case", REFUSALS, ids=lambda case: f"{case[0]}: {case[-1]}")
def test_a_refusal_names_the_cause_and_the_line(load, case):
    extension, text, old, new, line, message = case
    assert old in text
    with pytest.raises(bn.InvalidNetworkError, match=message) as caught:
        load(f"a.{extension}", text.replace(old, new))
    assert caught.value.line == line


def test_a_default_row_cannot_ask_for_a_table_past_the_limit(load):
    names = [f"V{i}" for i in range(80)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n" for name in names)
    with pytest.raises(bn.InvalidNetworkError, match="limit of 50,000,000"):
        load("a.bif", f"{text}probability ( V0 | {', '.join(names[1:])} ) {{ default 0.5, 0.5; }}")


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("bnlearn.bif", "scanner.MAX_PARTS"),
        ("genie.xdsl", "scanner.MAX_PARTS"),
        ("netica.dne", "netica.MAX_INHERITED"),
    ],
)
def test_runaway_structure_is_refused(load, monkeypatch, name, limit):
    monkeypatch.setattr(f"bayesnet.formats.{limit}", 5)
    with pytest.raises(bn.InvalidNetworkError, match="more than 5 "):
        load(name, FILES[name])


def test_doubtful_files_open_with_a_warning(load):
    with pytest.warns(bn.BayesNetWarning, match="declares 2 states and lists 3"):
        assert content(load("a.bif", BIF.replace("[ 3 ]", "[ 2 ]"))) == GARDEN
    with pytest.warns(bn.BayesNetWarning, match="taken for counts"):
        assert content(load("a.net", NET.replace("50 30 20", "2.5 1.5 1"))) == GARDEN


def test_hugin_interval_states_are_named_by_their_bounds(load):
    states = 'states = ("" "" ""); subtype = interval; state_values = (0 1 5 infinity);'
    net = load("a.net", NET.replace("states = (off low high);", states))
    assert net.variables["Hose"].states == ("0 - 1", "1 - 5", "5 - infinity")


def test_early_agrum_net_files_are_read_as_their_comments_say(load):
    rows = [samples.ROWS["Lawn"][row] for row in (0, 3, 1, 4, 2, 5)]
    data = "".join(f"({wet} {dry})   % Rain=yes   Hose=off\n" for wet, dry in rows)
    text = NET[: NET.index("(((0.7")].replace("net {", 'net { software = "aGrUM 0.17.2";') + f"({data}); }}"
    with pytest.warns(bn.BayesNetWarning, match="aGrUM"):
        assert content(load("a.net", text)) == GARDEN


@pytest.mark.parametrize(
    ("fields", "states", "results"),
    [
        ("states = (a, b, c); functable = (c, a);", ("a", "b", "c"), [2, 0]),
        ("numstates = 3; functable = (#1, #2);", ("0", "1", "2"), [1, 2]),
        ('statetitles = ("x y", "z"); functable = (#1, #0);', ("x y", "z"), [1, 0]),
        ("discrete = TRUE; levels = (2, 1, 0); functable = (0, 2);", ("2", "1", "0"), [2, 0]),
        ("discrete = FALSE; levels = (0, 0, 5, 9); functable = (0, 5);", ("0", "0 to 5", "5 to 9"), [0, 2]),
        ("discrete = FALSE; levels = (9, 5, 0); functable = (1.5, 9);", ("9 to 5", "5 to 0"), [1, 0]),
    ],
)
def test_netica_function_tables(load, fields, states, results):
    variable = load("a.dne", DNE.replace("kind = CONSTANT;", f"parents = (Rain); {fields}")).variables["Note"]
    assert (variable.states, variable.table.tolist()) == (states, np.eye(len(states))[results].tolist())


def test_xdsl_deterministic_results_have_the_last_parent_fastest(load):
    node = """<deterministic id="D"><state id="a"/><state id="b"/><state id="c"/><parents>Rain Hose</parents>
    <resultingstates>a a b c b a</resultingstates></deterministic></nodes>"""
    table = load("a.xdsl", XDSL.replace("</nodes>", node)).variables["D"].table
    assert table.tolist() == np.eye(3)[[0, 0, 1, 2, 1, 0]].tolist()


def test_xdsl_noisy_max_is_the_worst_of_independent_outcomes(load):
    rain = {"yes": [0.2, 0.3, 0.5], "no": [0, 0, 1]}
    hose = {"high": [0.6, 0.3, 0.1], "off": [0.1, 0.5, 0.4], "low": [0, 0, 1]}
    leak = [0.01, 0.04, 0.95]
    numbers = " ".join(str(number) for row in (*rain.values(), *hose.values(), leak) for number in row)
    node = f"""<noisymax id="M"><state id="a"/><state id="b"/><state id="c"/><parents>Rain Hose</parents>
    <strengths>0 1 2 0 1</strengths><parameters>{numbers}</parameters></noisymax></nodes>"""
    expected = np.zeros((6, 3))
    for row, (r, h) in enumerate(itertools.product(samples.STATES["Rain"], samples.STATES["Hose"])):
        for outcome in itertools.product(range(3), repeat=3):
            chances = zip((rain[r], hose[h], leak), outcome, strict=True)
            expected[row, min(outcome)] += math.prod(source[k] for source, k in chances)
    text = XDSL.replace("</nodes>", node)
    assert load("a.xdsl", text).variables["M"].table == pytest.approx(expected, abs=1e-15)
    with pytest.raises(bn.InvalidNetworkError, match="strengths"):
        load("a.xdsl", text.replace("0 1 2 0 1<", "0 1 2 0 0<"))


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_network_or_our_error(load, name):
    rng, text = random.Random(name), FILES[name]
    pieces = [*'{}();,|="\\/*%#<>&[]-.e \n٣ſİ', "", "1e999", "inf", "99999999999", "table", "node", "0"]
    words = re.findall(r"\w+|\W", text)
    damaged = [text[:end] for end in range(0, len(text), 7)]
    for _ in range(400):
        changed = list(words)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(changed))
            changed[start : start + rng.choice([0, 1, 1, 5])] = [rng.choice(rng.choice([pieces, words]))]
        damaged.append("".join(changed))
    opened = 0
    for variant in damaged:
        with warnings.catch_warnings(action="ignore", category=bn.BayesNetWarning):
            try:
                net = load(name, variant)
            except bn.InvalidNetworkError as error:
                assert error.file.endswith(name) and "\0" not in str(error)
                continue
        opened += 1
        for variable in net.variables.values():
            assert variable.table.shape == (
                math.prod(variable.conditional.parent_sizes),
                len(variable.states),
            )
            assert variable.table.min() >= 0 and np.allclose(variable.table.sum(axis=1), 1, atol=1e-12)
    assert 0 < opened < len(damaged)


@pytest.mark.parametrize("name", INDEX)
def test_files_from_other_tools_have_their_outcome(name):
    entry = INDEX[name]
    try:
        with warnings.catch_warnings(action="ignore", category=bn.BayesNetWarning):
            net = bn.load(shared(f"files/{name}"))
    except bn.InvalidNetworkError as error:
        assert "refuse" in entry["outcome"] and error.line
        assert "expected_utility" not in entry
        assert "temporal" not in entry and "priors" not in entry
        return
    if "temporal" in entry:
        # The latch: set once, it stays set.
        belief = net.start().step({"R": "False", "S": "True"})
        assert belief.step({"R": "False", "S": "False"})["NOR1"]["True"] == 1
        return
    assert "open" in entry["outcome"]
    marginals = (net.decide().network if net.decisions else net).marginals()
    for variable, priors in entry.get("priors", {}).items():
        assert list(marginals[variable].values()) == pytest.approx(priors, abs=1e-5)
