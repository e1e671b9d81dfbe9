"""What particular tools write, and what they make of our files."""

import re
import shutil
import subprocess

import pytest

import bayesnet as bn
from tests import samples
from tests.oracle import shared
from tests.samples import BIF, FILES, NET, XDSL, XMLBIF, content

pytestmark = pytest.mark.filterwarnings(
    "error::bayesnet.BayesNetWarning", "error::RuntimeWarning", "ignore:.*holds saved findings"
)

GARDEN = {name: (samples.STATES[name], samples.PARENTS[name], rows) for name, rows in samples.ROWS.items()}


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return bn.load(tmp_path / name)

    return load


def netica(fields, prior="0.3, 0.7, 0"):
    return f"""bnet N {{
    node A {{ states = (a, b, c); probs = ({prior}); }};
    node B {{ {fields} }};
    }};"""


def child(table, **prior):
    return netica(f"states = (y, n); parents = (A); {table}", **prior)


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ('numstates = 3; statetitles = (,"Summer","Autumn");', ("0", "Summer", "Autumn")),
        ('statetitles = ("Spring", , "Autumn");', ("Spring", "1", "Autumn")),
        ('statetitles = ("Spring", "Summer", );', ("Spring", "Summer", "2")),
        ('statetitles = ("", "Wet, warm", "");', ("0", "Wet, warm", "2")),
        ("statetitles = (, , );", ("0", "1", "2")),
        ('numstates = 3; statetitles = ("Spring", "Summer");', ("Spring", "Summer", "2")),
        ('numstates = 3; statetitles = ("a", "b", "c", );', ("a", "b", "c")),
        ('numstates = 3; statetitles = (, "0", "x");', ("0", "1", "2")),
        ('levels = (4, 5, 6); statetitles = (, , "many");', ("4", "5", "many")),
        ('discrete = FALSE; levels = (0, 1, 2, 3); statetitles = (, "mid", );', ("0 to 1", "mid", "2 to 3")),
        ('states = (, b, c); statetitles = ("first", , );', ("first", "b", "c")),
        ("numstates = 3; states = (a, b, );", ("a", "b", "2")),
        ("states = (a, b, c, );", ("a", "b", "c")),
    ],
)
@pytest.mark.parametrize("row", ["0.5, 0.3, 0.2", "0.5, 0.3"])
def test_an_empty_netica_entry_keeps_its_place(load, fields, states, row):
    variable = load("a.dne", netica(f"{fields} probs = ({row});")).variables["B"]
    assert (variable.states, variable.table.tolist()) == (states, [[0.5, 0.3, 0.2]])


def test_a_blank_hugin_label_keeps_its_place(load):
    for more, name in [("", "1"), ("state_values = (5 10 20);", "10")]:
        net = load("a.net", NET.replace("(off low high);", f'("off" "" "high"); {more}'))
        assert net.variables["Hose"].states == ("off", name, "high")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("numstates = 3; probs = (0.5, , 0.2);", "empty entry"),
        ("numstates = 3; probs = (, 0.5, 0.2);", "empty entry"),
        ("numstates = 2; parents = (A); functable = (#0, , #1, #0);", "empty entry"),
        ("levels = (0, , 2); probs = (0.5, 0.5);", "entry 2 of `levels`"),
        ("numstates = 2; parents = (, A); functable = (#0, #1, #0);", "entry 1 of `parents`"),
        ('numstates = 2; statetitles = (, "a", "b"); probs = (0.5, 0.5);', "3 `statetitles` for 2"),
        ("numstates = 2; probs = (#2);", "'#2' is not a state"),
        ("numstates = 2; probs = (#0, #1);", "4 numbers where 2"),
        ("numstates = 2; probs = (@imposs, @imposs);", "@imposs, yet has probability 1"),
        ("numstates = 2; parents = (A); functable = (#0, @imposs, #1);", "A=b is marked @imposs, yet .* 0.7"),
        ("numstates = 2; parents = (A); probs = ((#0), (0, 0), (@imposs));", "all-zero"),
        ('numstates = 2; equation = "p(B|) = 0.9"; EqnDirty = TRUE; probs = (0.5, 0.5);', "placeholder"),
    ],
)
def test_a_gap_in_a_netica_node_is_refused(load, fields, message):
    with pytest.raises(bn.InvalidNetworkError, match=f"line 3: .*{message}"):
        load("a.dne", netica(fields))


@pytest.mark.parametrize(
    "table", ["((0.9, 0.1), (#1), (#0))", "(0.9, 0.1, #1, #0)", "((.9,.1),(@imposs,1),#0)"]
)
def test_a_netica_state_number_is_a_certain_row(load, table):
    assert load("a.dne", child(f"probs = {table};")).variables["B"].table.tolist() == [
        [0.9, 0.1],
        [0, 1],
        [1, 0],
    ]


@pytest.mark.parametrize(
    "table",
    [
        "probs = ((1, 0), (0, 1), (@imposs, @imposs));",
        "probs = (1, 0, 0, 1, @imposs, @imposs);",
        "probs = ((#0), (#1), (\n@imposs));",
        "functable = (y, n, @imposs);",
    ],
)
def test_netica_rows_that_cannot_occur_change_no_answer(load, table):
    with pytest.warns(bn.BayesNetWarning, match="@imposs in B were made uniform.*only under `do`"):
        assert load("a.dne", child(table)).query("B")["y"] == pytest.approx(0.3)
    with pytest.warns(bn.BayesNetWarning, match="A=c is marked @imposs, yet has probability 0.001"):
        load("a.dne", child(table, prior="0.3, 0.699, 0.001"))


def test_pathfinder_opens_with_its_impossible_rows_marked(load):
    net, nodes = bn.load(shared("networks/pathfinder.bif.gz")), []
    for name, variable in net.variables.items():
        chances = net.joint(variable.parents).values() if variable.parents else [1]
        rows = [
            f"#{row.index(1)}" if 1 in row else ", ".join(repr(n) if chance else "@imposs" for n in row)
            for row, chance in zip(variable.table.tolist(), chances, strict=True)
        ]
        fields = f"numstates = {len(variable.states)}; parents = ({', '.join(variable.parents)})"
        nodes.append(f"node {name} {{ {fields}; probs = (({'), ('.join(rows)})); }};")
    with pytest.warns(bn.BayesNetWarning, match="only under `do`"):
        found = load("a.dne", f"bnet P {{ {' '.join(nodes)} }};").marginals()
    for name, expected in net.marginals().items():
        assert list(found[name].values()) == pytest.approx(list(expected.values()), abs=1e-6)


def test_a_netica_table_beside_an_equation_is_used(load):
    fields = 'numstates = 2; equation = "p(B|) = BernoulliDist(B, 0.9)";'
    assert load("a.dne", netica(f"{fields} probs = (0.1, 0.9);")).query("B")["1"] == pytest.approx(0.9)
    for rest in ("EqnDirty = TRUE; probs = (0.2, 0.8);", "probs = (0.5, 0.5);"):
        with pytest.warns(bn.BayesNetWarning, match="tables of B were used.*Equation to Table"):
            load("a.dne", netica(fields + rest))


@pytest.mark.parametrize(
    "data", ["1 1 " * 6, "0.5 0.5 " * 6, "0 0 " * 6, "0.1 0.9 " * 5 + "1 1", "1 1", "1", ""]
)
def test_a_hugin_equation_beside_a_placeholder_is_refused(load, data):
    potential = f'model_nodes = (); model_data = (if (Rain == "yes", "wet", "dry")); data = ({data}); }}'
    with pytest.raises(bn.InvalidNetworkError, match=r"line 8: 'Lawn' .*model_data.* placeholder"):
        load("a.net", NET[: NET.index("data = (((")] + potential)


@pytest.mark.parametrize(
    ("equation", "data", "chance"),
    [("Distribution (1, 4)", "0.2 0.8", 0.2), ("Distribution (1, 1)", "0.5 0.5", 0.5), ("", "1 1", 0.5)],
)
def test_a_real_hugin_table_beside_an_equation_is_used(load, equation, data, chance):
    net = load("a.net", NET.replace("data = (0.2 0.8)", f"model_data = ({equation}); data = ({data})"))
    assert net.query("Rain")["yes"] == pytest.approx(chance)


BIF_ONE = "variable One { type discrete [ 1 ] { only }; }"
NET_ONE = 'node One { states = ("only"); }'
XML_ONE = "<VARIABLE><NAME>One</NAME><OUTCOME>only</OUTCOME></VARIABLE><DEFINITION><FOR>One</FOR>"


@pytest.mark.parametrize(
    ("name", "text", "parents"),
    [
        ("a.bif", BIF + BIF_ONE, ()),
        ("a.bif", BIF + BIF_ONE + "probability ( One | Hose ) { }", ("Hose",)),
        ("a.net", NET + NET_ONE, ()),
        ("a.net", NET + NET_ONE + "potential (One | Hose) { data = (); }", ("Hose",)),
        ("a.dne", netica("states = (only);").replace("node B", "node One"), ()),
        ("a.dne", netica("states = (only); parents = (A); probs = (@undef);").replace(" B", " One"), ("A",)),
        (
            "a.xml",
            XMLBIF.replace("</NETWORK>", f"{XML_ONE}<GIVEN>Hose</GIVEN></DEFINITION></NETWORK>"),
            ("Hose",),
        ),
        ("a.xml", XMLBIF.replace("</NETWORK>", f"{XML_ONE}<TABLE/></DEFINITION></NETWORK>"), ()),
        ("a.xdsl", XDSL.replace("</nodes>", '<cpt id="One"><state id="only"/></cpt></nodes>'), ()),
    ],
    ids=range(9),
)
def test_a_node_with_one_state_needs_no_table(load, name, text, parents):
    net = load(name, text)
    assert content(net)["One"] == (("only",), parents, [[1]] * (3 if parents else 1))
    assert net.query("One")["only"] == pytest.approx(1)


@pytest.mark.parametrize("name", FILES)
def test_a_negative_entry_left_by_single_precision_is_zero(load, tmp_path, name):
    text = FILES[name].replace("0.65", "1.0000001")
    load(name, text.replace("0.35", "-1.19e-7")).save(tmp_path / "a.yaml")
    for net in (bn.load(tmp_path / name), bn.load(tmp_path / "a.yaml")):
        *_, lawn = net.variables.values()
        assert lawn.table[5].tolist() == lawn.conditional.exact_rows()[5].tolist() == [1, 0]
    with pytest.raises(bn.InvalidNetworkError, match="holds -1e-05"):
        load(name, text.replace("0.35", "-1e-5"))


@pytest.mark.parametrize("state", ["high", "<5", "R&D", "a<b>c", "]]>"])
def test_bifxml_from_pyagrum_2_2_1(load, state):
    comment = (
        "<!- OUTCOME are not used in pyAgrum BIFXML (see fast property) but are kept for compatibility->"
    )
    text = XMLBIF.replace("Garden</NAME>", "Garden</NAME><PROPERTY>software aGrUM</PROPERTY>")
    text = text.replace(
        "<OUTCOME>off", f"<PROPERTY>description = x < y &amp;\nz</PROPERTY>\n{comment}\n<OUTCOME>off"
    )
    net = load("a.bifxml", text.replace("high", state))
    assert content(net) == GARDEN | {"Hose": (("off", "low", state), (), samples.ROWS["Hose"])}
    assert net.variables["Hose"].description == "x < y &\nz"


CLASS = f"class Garden {{ inputs = (); outputs = (Lawn);\n{NET[NET.index('node Rain') :]}\n}} % class"


@pytest.mark.parametrize("name", ["a.oobn", "a.net"])
def test_a_hugin_class_without_instances_is_a_network(load, name):
    net = load(name, CLASS)
    assert (net.title, content(net)) == ("Garden", GARDEN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "node Lawn",
            "instance Bed : Plot (In = Rain; Wet = Out) { }\nnode Lawn",
            "line 4: 'Bed' is an instance",
        ),
        ("node Lawn", "instance Bed : Plot (; Wet = Out) { }\nnode Lawn", "'Bed' is an instance"),
        ("discrete node", "temporal node", "'Hose' is a temporal node"),
        ("% class", "class Other { }", "a class beside other classes"),
    ],
)
def test_a_hugin_class_that_is_more_than_a_network_is_refused(load, old, new, message):
    with pytest.raises(bn.InvalidNetworkError, match=message):
        load("a.oobn", CLASS.replace(old, new))


@pytest.mark.parametrize("url", ["http://example.org/a?b=1#c", "file:///a//b", "https://example.org/*/a"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_bif_property_may_hold_a_url(load, url, quote):
    note = f"= {quote}See {url}{quote};"
    text = BIF.replace("Garden {\n}", f"Garden {{ property description {note} }} // a comment")
    net = load("a.bif", text.replace("Rain {\n", f"Rain {{ property description {note}"))
    assert (content(net), net.description, net.variables["Rain"].description) == (
        GARDEN,
        f"See {url}",
        f"See {url}",
    )


@pytest.mark.parametrize(
    "states",
    [
        ("(0, 40]", "(40, 60]", "(60, inf)"),
        ("[0,1)", "[1,2)", "2 or more"),
        ("[0, 1[", "[1, 2[", "[2, 3]"),
        ("(-0.5, 1.5]", "1,5 mm", "size (1, 2, 3)"),
    ],
)
def test_unquoted_bif_states_may_hold_commas(load, states):
    text = BIF.replace("yes", "(0, 1]")
    for old, new in zip(samples.STATES["Hose"], states, strict=True):
        text = text.replace(old, new)
    net = load("a.bif", text)
    assert (net.variables["Rain"].states, net.variables["Hose"].states) == (("(0, 1]", "no"), states)
    assert net.variables["Lawn"].table.tolist() == samples.ROWS["Lawn"]


def test_bif_commas_that_cannot_be_told_from_separators_are_named(load):
    with pytest.raises(
        bn.InvalidNetworkError, match=r"'Hose' declares 3 states and lists 4: .*quotes.*comma"
    ):
        load("a.bif", BIF.replace("high", "high, steady"))


PROSE = [
    "Causes node B",
    "The anode  B",
    "Its potential (B | A)",
    "Its states (on off) and states = {up}",
    "A } 50% {",
    "See http://example.org for the {type discrete variable B",
]


def described(prose):
    notes = {"title": prose, "description": prose}
    table = {"states": ["u", "v", "w"], "parents": ["A"], "table": [[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]]}
    return bn.Network.from_dict({"variables": {"A": {"probability": 0.1, **notes}, "B": table}, **notes})


@pytest.mark.parametrize("prose", PROSE)
def test_our_net_has_keywords_and_braces_only_where_they_are_meant(tmp_path, prose):
    described(prose).save(tmp_path / "a.net")
    text = (tmp_path / "a.net").read_text()
    patterns = [r"node\s+[AB]", r"potential\s*\(", r"states\s*=?\s*\(", "{", "}"]
    assert [len(re.findall(pattern, text)) for pattern in patterns] == [2, 2, 2, 5, 5]
    again = bn.load(tmp_path / "a.net")
    assert (again.title, again.description, again.variables["A"].description) == (prose,) * 3


@pytest.mark.parametrize("extension", ["net", "bif"])
def test_bnlearn_reads_what_we_write(tmp_path, extension):
    def r(script):
        return subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, cwd=tmp_path)

    if not shutil.which("Rscript") or r("library(bnlearn)").returncode:
        pytest.skip("needs R with bnlearn")
    for number, prose in enumerate(PROSE):
        described(prose).save(tmp_path / f"{number}.{extension}")
    shown = "for (v in c('A', 'B')) cat(dimnames(n[[v]]$prob)[[1]], n[[v]]$prob, '')"
    result = r(f"for (f in dir()) {{ n = bnlearn::read.{extension}(f); {shown} }}")
    assert result.stdout == "yes no 0.1 0.9 u v w 0.2 0.3 0.5 0.6 0.3 0.1 " * len(PROSE), result.stderr
