"""The commands score, sample and fit, on files as people save them."""

import csv
import datetime
import gzip
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner

import bayesnet as bn
from bayesnet.cases import scoring
from bayesnet.cli import main
from bayesnet.data import delimited

CLEAN = 'id,Witness,note\n007,blue,très bien\n008,,"a, b"\n009,green,-1.5\n'
BLUE = [68 / 71, 0.85, 17 / 29]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=[2**22, 64], ids=["one block", "many blocks"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", request.param)
    monkeypatch.setattr(delimited, "_FIRST_BLOCK", request.param)
    monkeypatch.setattr(scoring, "RESULTS_AT_ONCE", request.param // 4)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def score(content, *options, name="cases.csv", network="taxi", status=0):
    if content is not None:
        with open(name, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
    target = ["--target", "Taxi"] if network == "taxi" else []
    return run("score", network, name, *target, "-o", "out.csv", *options, status=status)


def written(name="out.csv"):
    with open(name, encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return {title: [row[number] for row in rows] for number, title in enumerate(header)}


def assert_like_clean():
    columns = written()
    assert [name.lower() for name in columns][:4] == ["id", "witness", "note", "taxi=blue"]
    assert list(columns.values())[0:3:2] == [["007", "008", "009"], ["très bien", "a, b", "-1.5"]]
    assert list(map(float, columns["Taxi=blue"])) == pytest.approx(BLUE)


def separated(separator):
    return CLEAN.replace(",", separator).replace(f'"a{separator} b"', "a, b")


SAVED = {
    "clean": CLEAN,
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "sep line": "sep=:\n" + separated(":"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n"),
    "UTF-16": separated("\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last newline": CLEAN.rstrip(),
    "title": "Night shift, week 3\n\n" + CLEAN,
    "title that is a variable": "Taxi,Witness,\n,,\n" + CLEAN,
    "title above semicolons": "Taxi, Witness\n" + separated(";"),
    "empty rows": CLEAN.replace("\n008", "\n\n,,\n  \n008") + ",,\n\n",
    "stray spaces": 'id , Witness , note\n007, blue , très bien\n008, , "a, b"\n009,"green" , -1.5\n',
    "letter case": CLEAN.replace("id,Witness", "ID,WITNESS").replace("blue", "Blue"),
    "units": CLEAN.replace("note\n", "note\n,(colour),[text]\n"),
    "totals": CLEAN + "Total,,\n\n",
    "totals with a count": CLEAN + "\nGrand total:,2,-1.5\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "one long row": CLEAN.replace("bien", "bien,,"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "all quoted": '"id","Witness","note"\n"007","blue","très bien"\n"008","","a, b"\n"009","green","-1.5"\n',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_saved_scores_like_the_clean_one(content, blocks):
    assert "name no variable: id, note" in score(content).lower()
    assert_like_clean()


def test_quotes_and_line_breaks_in_cells_survive(blocks):
    notes = ['5" pipe', "two\nlines\n" * 9, 'say "hi"', None, '6" pipe'] * 5
    cells = ['5" pipe', '"' + "two\nlines\n" * 9 + '"', '"say ""hi"""', None, '6" pipe'] * 5
    score("Witness,note\n" + "".join(f"blue,{cell}\n" if cell else "blue\n" for cell in cells))
    assert written()["note"] == [note or "" for note in notes]


@pytest.mark.parametrize(
    ("encoding", "note"), [("cp1252", "café €"), ("cp1251", "Иванов"), ("cp1250", "Dvořák"), ("gbk", "患者")]
)
def test_a_code_page_is_named_and_never_guessed(blocks, encoding, note):
    content = ("Witness,note\n" + "blue,plain\n" * 50 + f"green,{note}\n").encode(encoding)
    output = score(content, status=2)
    assert "row 52" in output and "--encoding" in output
    score(content, "--encoding", encoding)
    assert written()["note"][-1] == note


def test_unnamed_and_repeated_columns_are_kept():
    score(",Witness,note,note\n1,blue,a,b\n")
    assert list(written().items())[:4] == [
        ("column_1", ["1"]),
        ("Witness", ["blue"]),
        ("note", ["a"]),
        ("note_4", ["b"]),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "Title\n\nid,Witness\n" + "1,blue\n\n" * 20 + "2,gren\n",
            "cases.csv, row 44, column 'Witness': 'gren'",
        ),
        ("id,Witness\n1,bleu\n", "Did you mean 'blue'"),
        ("id,Witness\n1,NA\n", "--blank 'NA'"),
        ("note,Witness\nx,blue\na,b,green\n", "row 3: there are more cells"),
        ('Witness,note\nblue,"open\ngreen,x\nblue,"y"\n', "row 2: a quote is not closed"),
        ('Witness,note\nblue,x\nblue,"open\ngreen,x\n', "row 3: a quote is not closed"),
        ("id;Witnes\n1;blue\n", "Did you mean 'Witness'"),
        ("Witness,witness\nblue,blue\n", "two columns"),
        ("Witness,Witness\nblue,blue\n", "two columns"),
        ("", "holds no table"),
        (b"\x00\x01\xff\x00" * 9, "not text"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
    ],
)
def test_a_bad_file_is_explained_and_the_old_output_stays(content, message, folder, blocks):
    (folder / "out.csv").write_text("precious")
    assert message in score(content, status=2)
    assert (folder / "out.csv").read_text() == "precious"
    assert sorted(path.name for path in folder.iterdir()) == ["cases.csv", "out.csv"]


def test_a_late_error_leaves_a_parquet_output_untouched(folder, blocks):
    (folder / "out.parquet").write_text("precious")
    assert "row 102" in score("Witness\n" + "blue\n" * 100 + "red\n", "-o", "out.parquet", status=2)
    assert (folder / "out.parquet").read_text() == "precious"


@pytest.mark.parametrize("name", ["cases.parquet", "cases.xlsx", "cases.xls"])
def test_a_file_that_is_not_what_its_name_says(name):
    assert name in score(CLEAN, name=name, status=2)


def test_missing_input_and_unknown_output_formats():
    assert "does not exist" in score(None, status=2)
    assert ".csv, .tsv or .parquet" in score(CLEAN, "-o", "out.xlsx", status=2)


def test_a_header_alone_gives_a_header():
    score("id,Witness\n")
    assert written() == {name: [] for name in ["id", "Witness", "Taxi=blue", "Taxi=green", "log_probability"]}


def lone(states, name="X"):
    prior = {state: f"{number + 1}/{sum(range(len(states) + 1))}" for number, state in enumerate(states)}
    bn.Network.from_dict({"variables": {name: {"prior": prior}}}).save("net.yaml")


def test_states_that_look_missing_stay_states():
    lone(["None", "NA", "null"])
    run("sample", "net.yaml", "-n", 5, "-o", "drawn.csv")
    assert set(written("drawn.csv")["X"]) <= {"None", "NA", "null"}
    score("id,X\n1,None\n2,NA\n3,null\n4,n/a\n5,\n", "--blank", "NA", "--blank", "N/A", network="net.yaml")
    logs = pl.read_csv("out.csv")["log_probability"]
    assert logs.exp().to_list() == pytest.approx([1 / 6, 2 / 6, 3 / 6, 1, 1])


def test_text_cannot_become_a_formula():
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1-cmd"]
    plain = ["-1.5", "+3", "-1e-5", "-1,234.5", "-", "a=b", "'=1"]
    pl.DataFrame({"Witness": "blue", "=note": risky + plain}).write_parquet("cases.parquet")
    score(None, name="cases.parquet")
    assert written()["'=note"] == ["'" + text for text in risky] + plain
    assert float(written()["log_probability"][0]) < 0
    score(None, "-o", "out.parquet", name="cases.parquet")
    assert pl.read_parquet("out.parquet")["=note"].to_list() == risky + plain


@pytest.mark.parametrize("name", ["drawn.csv", "drawn.tsv", "drawn.parquet"])
@pytest.mark.parametrize("variable", ["@X", "^X.*$"])
def test_what_sample_writes_is_read_back(name, variable):
    states = ["=high", "-1", "-/+", "(0, 5]", 'say "hi"', "007", "None", "患者"]
    lone(states, variable)
    run("sample", "net.yaml", "-n", 500, "--seed", 3, "-o", name)
    drawn = bn.load("net.yaml").sample(500, seed=3).to_series().to_list()
    run("fit", "net.yaml", name, "--pseudocount", 0, "-o", "learnt.yaml")
    assert dict(bn.load("learnt.yaml").query(variable)) == pytest.approx(
        {s: drawn.count(s) / 500 for s in states}
    )
    score(None, name=name, network="net.yaml")
    chances = pl.read_csv("out.csv", infer_schema=False)["log_probability"].cast(float).exp()
    assert chances.to_list() == pytest.approx([(states.index(state) + 1) / 36 for state in drawn])


def test_sample_takes_evidence():
    run("sample", "monty_hall", "-n", 200, "--given", "Host=B", "--do", "Pick=A", "-o", "drawn.csv")
    columns = written("drawn.csv")
    assert (set(columns["Host"]), set(columns["Pick"]), set(columns["Car"])) == ({"B"}, {"A"}, {"A", "C"})


def test_impossible_rows_are_counted_once(blocks):
    output = score("Pick,Host\n" + "A,B\nA,A\n" * 30, "--target", "Car", network="monty_hall")
    assert output.count("Warning") == 1 and "30 of 60 rows" in output and "cases.csv, row 3" in output
    assert (written()["Car=A"][1], written()["log_probability"][1]) == ("", "-inf")


def workbook(**sheets):
    with xlsxwriter.Workbook("cases.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)


def test_a_workbook_with_notes_and_a_title():
    table = [
        ["id", "Witness", "note"],
        ["007", "Blue ", "très bien"],
        [],
        ["008", None, "a, b"],
        ["009", "green", -1.5],
    ]
    workbook(Notes=[["Witness", "what was said"]], Empty=[], Data=[[], ["Taxi"], [], *table])
    score(None, name="cases.xlsx")
    assert_like_clean()
    workbook(Data=[[], ["Taxi"], *table, ["010", "red"]])
    assert "row 8, column 'Witness'" in score(None, name="cases.xlsx", status=2)


def test_a_workbooks_numbers_booleans_and_dates():
    variables = {
        "Die": {"prior": {1: 0.25, 2: 0.75}},
        "Wet": {"probability": 0.1},
        "Kind": {"prior": {"None": 0.4, "NA": 0.6}},
    }
    bn.Network.from_dict({"variables": variables}).save("net.yaml")
    day = datetime.date(2026, 3, 1)
    workbook(
        Data=[
            ["Die", "Wet", "Kind", "id", "dose", "day"],
            [1, True, "None", 12, 1e-12, day],
            [2.0, False, "NA", 13, 0.5],
        ]
    )
    score(None, "-o", "out.parquet", name="cases.xlsx", network="net.yaml")
    scored = pl.read_parquet("out.parquet")
    assert scored["log_probability"].exp().to_list() == pytest.approx([0.01, 0.405])
    assert scored.select("id", "dose", "day").rows() == [(12, 1e-12, day), (13, 0.5, None)]


def test_error_cells_are_text_and_not_blanks():
    with xlsxwriter.Workbook("cases.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Witness", "dose"], ["blue", 2], ["green"]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("B3", "=1/0", None, "#DIV/0!")
        sheet.write_formula("A4", "=NA()", None, "#N/A")
    output = score(None, name="cases.xlsx", status=2)
    assert "row 4, column 'Witness': '#N/A'" in output and "--blank '#N/A'" in output
    score(None, "--blank", "#N/A", name="cases.xlsx")
    assert written()["dose"] == ["2", "#DIV/0!", ""]
    assert list(map(float, written()["Taxi=blue"])) == pytest.approx([68 / 71, 17 / 29, 0.85])


def test_a_far_stray_cell_is_refused_but_not_a_formatted_blank():
    with xlsxwriter.Workbook("cases.xlsx") as book:
        data = book.add_worksheet("Data")
        data.write_column("A1", ["Witness", "blue"])
        data.write_blank("XFD1048576", None, book.add_format({"bold": True}))
        book.add_worksheet("Notes").write("CV100000", "x")
    assert "sheet Notes reaches to row 100000 and column CV" in score(None, name="cases.xlsx", status=2)
    score(None, "--sheet", "Data", name="cases.xlsx")
    assert written()["Witness"] == ["blue"]


def test_a_chart_sheet_is_passed_over_quietly(capfd):
    with xlsxwriter.Workbook("cases.xlsx") as book:
        book.add_worksheet("Data").write_column("A1", ["Witness", "blue"])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!A2:A2"})
        book.add_chartsheet().set_chart(chart)
    assert "Wrote 1 row" in score(None, name="cases.xlsx")
    assert capfd.readouterr() == ("", "")


def test_totals_and_units_are_told_from_cases():
    assert "Skipped row 2, which holds units" in score("id,Witness,fare\n,,EUR\na,blue,3.5\n")
    assert "Wrote 2 rows" in score("id,Witness,fare\na,,free\nb,blue,3.5\n")
    assert "Skipped row 3, which holds totals" in score("Witness,fare\nblue,3\nTotal,3\n")
    assert "Wrote 2 rows" in score("firm,Witness\nShell,green\nTotal,blue\n")
    assert "Wrote 2 rows" in score("measure,Witness\ntotal,\ntotal,\n")
    lone(["0", "1"])
    assert "Wrote 2 rows" in score("id,X\n1,1\n2,1\nTotal,2\n", network="net.yaml")
    assert "row 4: 'Total' may be" in score("id,X\n1,1\n2,0\nTotal,1\n", network="net.yaml", status=2)
    lone(["total", "(none)"])
    assert "Wrote 2 rows" in score("X\n(none)\ntotal\n", network="net.yaml")


@pytest.mark.parametrize(
    ("output", "message"),
    [("learnt.txt", " learnt.txt names no format"), ("absent/learnt.yaml", "its folder does not exist")],
)
def test_fit_checks_its_output_before_reading_any_case(output, message, folder):
    assert message in run("fit", "taxi", "absent.csv", "-o", output, status=2)
    assert "absent.csv does not exist" in run("fit", "taxi", "absent.csv", "-o", "learnt.yaml", status=2)
    assert not list(folder.iterdir())


def test_several_sheets_of_cases_need_a_choice():
    workbook(May=[["Witness"], ["blue"]], June=[["Witness"], ["green"]])
    assert "--sheet: May, June" in score(None, name="cases.xlsx", status=2)
    score(None, "--sheet", "june", name="cases.xlsx")
    assert written()["Witness"] == ["green"]


def test_fit_reports_and_writes_the_network(folder):
    (folder / "cases.csv").write_text("Cabs\nid;taxi;witness\n1;blue;blue\n2;blue;\n\n3;green;green\n")
    output = run("fit", "taxi", "cases.csv", "-o", "learnt.bif")
    assert "3 rows by EM, which converged" in output and "Columns not used: id" in output
    assert bn.load("learnt.bif").query("Taxi")["blue"] == pytest.approx((2 + 2 * 0.85) / 5)
    run("fit", "taxi", "cases.csv", "--prior-weight", 100, "-o", "learnt.yaml")
    assert bn.load("learnt.yaml").query("Taxi")["blue"] == pytest.approx(87 / 103)


@pytest.mark.parametrize("command", [["sample"], ["score", "cases.csv"], ["fit", "cases.csv"]])
def test_a_missing_extra_says_how_to_install_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    assert "[data]" in run(command[0], "taxi", *command[1:], "-o", "out.csv", status=2)


def test_the_data_extra_needs_neither_pandas_nor_pyarrow():
    workbook(Data=[["id", "Witness"], [1, "blue"]])
    script = """
import sys
sys.modules.update(pandas=None, pyarrow=None, dask=None, distributed=None)
from bayesnet.cli import main
for command in (
    "sample taxi -o drawn.parquet",
    "fit taxi drawn.parquet -o learnt.bif",
    "score taxi cases.xlsx -t Taxi -o out.csv",
):
    assert not main(command.split(), standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert float(written()["Taxi=blue"][0]) == pytest.approx(68 / 71)
