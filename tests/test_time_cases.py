"""Steps in every kind of frame and file, the command `track`, and the pictures of time."""

import json
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import bayesnet as bn
from bayesnet.cli import main

NET = bn.example("wearing_machine")
FRAME = pl.DataFrame(
    {
        "unit": [*"babab", "c", "a"],
        "Noisy": ["no", "yes", None, "yes", "yes", None, None],
        "Vibration": ["low", "medium", None, "high", "medium", "low", "high"],
    }
)
KINDS = {
    "pandas": (lambda frame: frame.to_pandas().set_axis([5, 3, 3, 9, 1, 0, 7]), pl.from_pandas),
    "index": (
        lambda frame: frame.to_pandas().set_index("unit"),
        lambda own: pl.from_pandas(own.reset_index()),
    ),
    "arrow": (lambda frame: frame.to_arrow(), pl.from_arrow),
    "batch": (lambda frame: frame.to_arrow().to_batches()[0], pl.from_arrow),
    "lazy": (lambda frame: frame.lazy(), lambda own: own.collect()),
    "dask": (lambda frame: dd.from_pandas(frame.to_pandas(), 3), lambda own: pl.from_pandas(own.compute())),
}
ASKS = {
    "filter": lambda frame, by: NET.filter(frame, ["Wear", "Batch"], by),
    "smooth": lambda frame, by: NET.smooth(frame, ["Wear"], by),
    "forecast": lambda frame, by: NET.forecast(frame, ["Noisy"], 2, by),
    "path": lambda frame, by: NET.most_probable_path(frame, by),
}


def as_text(frame):
    return frame.with_columns(pl.exclude(pl.Float64).cast(pl.String))


def track(*arguments):
    return CliRunner().invoke(main, ["track", *map(str, arguments)])


@pytest.mark.parametrize("by", [None, "unit"])
@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_frame_gives_the_same(kind, ask, by):
    make, back = KINDS[kind]
    found, expected = ASKS[ask](made := make(FRAME), by), ASKS[ask](FRAME, by)
    assert type(found) is type(made)
    if ask != "forecast" and kind in ("pandas", "dask"):
        assert (
            [*found.index] == [*made.index] if kind == "pandas" else [*found.compute().index] == [*range(7)]
        )
    found = back(found)
    if ask == "forecast" and kind == "index" and not by:
        found, expected = found.drop("index"), expected.drop("unit")
    assert_frame_equal(as_text(found), as_text(expected), check_row_order=ask != "forecast" or kind != "dask")


@pytest.mark.parametrize("ask", ASKS)
def test_no_rows_give_no_rows(ask):
    found = ASKS[ask](FRAME.clear(), "unit")
    assert not len(found) and found.columns[:1] == ["unit"]


def test_a_forecast_follows_each_sequence_and_may_start_from_nothing():
    found = NET.forecast(FRAME, "Wear", 2, by="unit")
    assert found["unit"].to_list() == [*"bbaacc"] and found.columns == NET.filter(FRAME, "Wear").columns
    assert found["Noisy"].null_count() == 6 and set(found["log_probability"]) == {0}
    assert NET.forecast(FRAME.clear(), "Wear", 1)["Wear=good"].to_list() == pytest.approx([0.95])


def test_several_columns_can_tell_sequences_apart():
    frame = FRAME.with_columns(site=pl.Series([1, 1, 1, 2, 2, 2, 2]))
    joined = frame.with_columns(key=pl.format("{} {}", "unit", "site"))
    assert NET.smooth(frame, "Wear", ["unit", "site"]).equals(NET.smooth(joined, "Wear", "key").drop("key"))


def test_a_targets_column_is_held_out_if_full_and_used_if_it_has_blanks():
    full = FRAME.with_columns(Wear=pl.lit("worn"))
    assert NET.filter(full, "Wear").drop("Wear").equals(NET.filter(FRAME, "Wear"))
    inspected = FRAME.with_columns(Wear=pl.Series([None, None, "good", *[None] * 4]))
    assert NET.smooth(inspected, "Wear")["Wear=good"].to_list()[:3] == [1, 1, 1]


def test_a_path_keeps_what_was_observed():
    path = NET.most_probable_path(FRAME)
    assert path["Noisy_observed"].equals(FRAME["Noisy"]) and not path["Noisy"].null_count()
    assert path["Batch"].n_unique() == 1


@pytest.mark.parametrize("ask", ["filter", "smooth", "forecast", "path"])
def test_an_impossible_step_is_named_with_its_row(ask):
    frame = FRAME.with_columns(Wear=pl.Series([None, "worn", None, None, None, None, "good"]))
    with pytest.raises(
        bn.ImpossibleEvidenceError, match=r"row 6 \(counting from 0\): .*Wear=good cannot happen"
    ):
        ASKS[ask](frame, "unit")


def test_an_impossible_step_leaves_a_belief_as_it_was():
    belief = NET.start().step({"Wear": "worn"})
    with pytest.raises(bn.ImpossibleEvidenceError, match="step 2: Wear=good"):
        belief.step({"Wear": "good"})
    assert (belief.steps, belief["Wear"]["worn"], belief.step().steps) == (1, 1, 2)
    with pytest.raises(AttributeError):
        belief.steps = 3


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: NET.filter(FRAME, "Wear", "unti"), "Did you mean 'unit'"),
        (lambda: NET.filter(FRAME, "Wear", "Noisy"), r"row 2 .*belongs to no sequence"),
        (lambda: NET.filter(FRAME, "previous(Wear)"), "is not a variable"),
        (lambda: NET.forecast(FRAME, "Wear", 0), "steps is 0"),
        (lambda: NET.forecast(FRAME, "Wear", 10**10), "Ask for fewer"),
        (lambda: NET.start().step({"Vibration": ["low", "high"]}), "one state"),
        (lambda: bn.example("taxi").filter(FRAME, "Taxi"), "use score"),
        (lambda: bn.example("taxi").start(), "changes over time"),
        (lambda: bn.example("taxi").fit(FRAME, by="unit"), "changes over time"),
    ],
)
def test_a_wrong_argument_is_refused(ask, message):
    with pytest.raises(bn.BayesNetError, match=message):
        ask()


@pytest.mark.parametrize("source", ["a.csv", "a.xlsx", "a.parquet", "folder"])
@pytest.mark.parametrize(
    ("ask", "flags"),
    [
        ("filter", "-t Wear -t Batch"),
        ("smooth", "--target Wear --smooth"),
        ("forecast", "-t Noisy --forecast 2"),
        ("path", "--path"),
    ],
)
def test_the_command_gives_what_python_does(source, ask, flags, tmp_path):
    if source == "folder":
        (tmp_path / source).mkdir()
        for number, part in enumerate(FRAME.iter_slices(3)):
            part.write_parquet(tmp_path / source / f"part-{number}.parquet")
    else:
        getattr(FRAME, "write_" + source[2:].replace("xlsx", "excel"))(tmp_path / source)
    output = tmp_path / ("out" if source == "folder" else "out.parquet")
    result = track("wearing_machine", tmp_path / source, "-o", output, "--by", "unit", *flags.split())
    assert "from 7 steps in 3 sequences" in result.output
    assert_frame_equal(as_text(pl.read_parquet(output)), as_text(ASKS[ask](FRAME, "unit")))


@pytest.mark.parametrize("text", ["Umbrella\nyes\n\nyes\n", "Umbrella,note\nyes,\n,\nyes,\n"])
def test_a_blank_row_is_a_step(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    bn.example("umbrella").track_file(tmp_path / "a.csv", tmp_path / "b.csv", "Rain")
    found = pl.read_csv(tmp_path / "b.csv")
    assert found["Rain=yes"][1] == pytest.approx(0.3 + 0.4 * 9 / 11) and found["log_probability"][1] == 0


def test_a_long_file_is_smoothed_in_little_memory(tmp_path):
    frame = NET.sample(30_000, 0).select("Noisy")
    frame.write_parquet(tmp_path / "a.parquet")
    NET.with_limits(memory="1 MB").track_file(
        tmp_path / "a.parquet", tmp_path / "b.parquet", "Wear", smooth=True
    )
    assert_frame_equal(pl.read_parquet(tmp_path / "b.parquet"), NET.smooth(frame, "Wear"), abs_tol=1e-12)


def test_the_command_loses_nothing(tmp_path):
    (cases := tmp_path / "a.csv").write_text("Wear\nworn\ngood\n")
    assert track("wearing_machine", cases, "-o", cases).exit_code == 2
    assert (
        "Ask for one"
        in track("wearing_machine", cases, "-o", tmp_path / "b.csv", "--smooth", "--path").output
    )
    assert "a.csv, row 3: Wear=good" in track("wearing_machine", cases, "-o", tmp_path / "b.csv").output
    assert [*tmp_path.iterdir()] == [cases] and cases.read_text() == "Wear\nworn\ngood\n"


def test_other_commands_unroll_on_request():
    arguments = ["query", "umbrella", "Rain_1", "--given", "Umbrella_1=yes"]
    assert "--unroll" in CliRunner().invoke(main, arguments).output
    assert "81.8" in CliRunner().invoke(main, [*arguments, "--unroll", "2"]).output


def test_the_chart_has_each_sequences_beliefs(tmp_path):
    results = NET.filter(FRAME.to_pandas(), "Wear", "unit")
    panels = NET.chart(results, "Wear", "unit").figure.axes
    assert [axes.get_title("left") for axes in panels] == ["unit = b", "unit = a", "unit = c"]
    np.testing.assert_allclose(panels[1].lines[2].get_ydata(), results["Wear=failing"][[1, 3, 6]], rtol=1e-6)
    FRAME.write_csv(tmp_path / "a.csv")
    track(
        "wearing_machine",
        tmp_path / "a.csv",
        "-t",
        "Wear",
        "-o",
        tmp_path / "b.csv",
        "--chart",
        tmp_path / "c.svg",
    )
    assert "failing" in (tmp_path / "c.svg").read_text()
    with pytest.raises(bn.BayesNetError, match="no column 'Wear=good'"):
        NET.chart(pd.DataFrame({"a": [1]}), "Wear")


@pytest.mark.parametrize("steps", [None, 5])
def test_steps_line_up_in_columns_with_the_arrows_through_time_marked(steps):
    import pygraphviz

    graph = pygraphviz.AGraph((NET.unroll(steps) if steps else NET).draw().dot)
    graph.layout("dot")
    places = {str(node): json.loads(f"[{node.attr['pos']}]") for node in graph.nodes()}
    columns = [
        {x for name, (x, _) in places.items() if name.endswith(f"_{n + 1}")} for n in range(steps or 2)
    ]
    assert all(len(own) == 1 for own in columns) and sorted(columns, key=min) == columns
    marked = {tuple(edge) for edge in graph.edges() if edge.attr["penwidth"] == "2.2"}
    assert marked == {(f"Wear_{n}", f"Wear_{n + 1}") for n in range(1, steps or 2)}


def test_a_long_unrolling_is_drawn_by_its_telling_steps():
    dot = NET.unroll(60).draw("Wear_30", given={"Noisy_10": "yes"}).dot
    assert set(re.findall(r"Wear_(\d+)", dot)) == {"1", "2", "10", "30", "60"}


@pytest.mark.parametrize(
    ("text", "options", "steps"),
    [
        ("Umbrella\nyes\n\nno\n\n", {}, 4),
        ("Umbrella\nyes\n\nno\n\n", {"empty_rows": "skip"}, 2),
        ("Umbrella,note\nyes,\n\n\nno,\n", {}, 2),
        ("Umbrella,note\nyes,\n\n\nno,\n", {"empty_rows": "keep"}, 4),
        ("week,Umbrella\n-,\n1,yes\n2,\n3,no\n,\n,\n```,\n", {}, 3),
    ],
)
def test_rows_that_are_no_steps_are_left_out_and_reported(text, options, steps, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    report = bn.example("umbrella").track_file(tmp_path / "a.csv", tmp_path / "b.csv", "Rain", **options)
    assert report.steps == steps and bool(report.skipped) == (steps < 4)


def test_spaces_around_a_sequences_name_are_no_part_of_it():
    spaced = FRAME.with_columns(unit=pl.Series(["b", "a ", " b", "a", "b\xa0", "c", "a"]))
    assert (
        NET.filter(spaced, "Wear", "unit").drop("unit").equals(NET.filter(FRAME, "Wear", "unit").drop("unit"))
    )


def test_a_constant_that_changes_points_to_by():
    with pytest.raises(bn.ImpossibleEvidenceError, match=r"'Batch' changes in row 2 .*--by"):
        NET.filter(pl.DataFrame({"Batch": ["poor", None, "sound"]}), "Wear")


def test_a_belief_takes_ever_new_sensors():
    sensor = {"repeat": 30, "parents": ["X"], "probability": {"yes": 0.8, "no": 0.3}}
    x = {"probability": "0.1 + 0.8 * previous(X)", "first": {"probability": 0.5}}
    net = bn.Network.from_dict({"variables": {"X": x, "S": sensor}})
    belief, rows = net.start(), [{f"S_{n}": "yes" if n % 3 else "no"} for n in range(1, 31)]
    for row in rows:
        belief = belief.step(row)
    assert belief["X"]["yes"] == pytest.approx(net.filter(pl.DataFrame(rows), "X")["X=yes"][-1])
