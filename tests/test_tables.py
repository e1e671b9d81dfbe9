"""The reader's rule: every row below the header comes out, in order, or the file is refused."""

import csv
import datetime
import io
import random
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import bayesnet as bn
from bayesnet.data import delimited
from bayesnet.data.options import Options
from bayesnet.data.reading import read_dataset
from tests.samples import CLINIC, DISEASE

pytestmark = [
    pytest.mark.usefixtures("in_tmp_path"),
    pytest.mark.filterwarnings("ignore:Some columns look like evidence"),
]

WIDER = bn.Network.from_dict(
    {"variables": CLINIC | {"Flu": {"probability": 0.2}, "Sex": {"prior": {"m": 0.5, "f": 0.5}}}}
)
NET = bn.Network.from_dict({"variables": CLINIC})


def scored(name, net=NET, **options):
    report = net.score_file(name, "out.parquet", "Disease", **options)
    return pl.read_parquet("out.parquet"), report


def from_text(text, net=NET, name="cases.csv", **options):
    """Lines are separated by " / "."""
    with open(name, "w", encoding="utf-8", newline="") as file:
        file.write(text.replace(" / ", "\n") + "\n")
    return scored(name, net, **options)


def from_sheets(net=NET, edit=None, options=None, **sheets):
    with xlsxwriter.Workbook("cases.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 2, row)
        if edit:
            edit(sheet)
    return scored("cases.xlsx", net, **(options or {}))


def answers(result):
    return pytest.approx(result[0]["Disease=yes"].to_list())


def expected(*cases):
    """Each case is two letters for Fever and Cough: y, n or a dot for a blank."""
    words = {"y": "yes", "n": "no", ".": None}
    return [DISEASE[words[case[0]], words[case[1]]] for case in cases]


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        ("Fever,Cough / yes,no / , / no,no", "yn .. nn"),
        ("Fever;Cough / ; / yes;no / ;", ".. yn .."),
        ("Fever\tCough / yes\tno / \t / no\tno", "yn .. nn"),
        ("age,Fever / 34,yes / , / 51,no", "y. .. n."),
        ('Fever / yes / "" / no', "y. .. n."),
        ("Fever / yes /  / no /  / ", "y. .. n."),
        ("Fever,Cough /  / yes,no /  /    / no,no / ", "yn nn"),
        ("id,Fever / 1,yes / , / 2,no / , / ,", "y. n."),
        ("id,Fever / 1,yes / , / ,no", "y. .. n."),
        ("age,Fever / unknown, / 34,yes / 51,no", ".. y. n."),
        ("age,Fever / (unknown), / 34,yes / 51,no", ".. y. n."),
        ("id,age,Fever / 1,adult, / 2,34,yes", ".. y."),
        ("age,Fever / (years),(yes/no) / 34,yes", "y."),
        ("firm,Fever / Shell,yes / Total, / BP,no", "y. .. n."),
        ("firm,Fever / Shell,yes / Total,no", "y. n."),
        ("id,Fever,cost / 1,yes,3 / Total,,3", "y."),
        ("id,Fever / 1,yes / 2,no / id,Fever / 3,yes", "y. n. y."),
        ("id,Fever / 1,yes / \ufeffid,Fever / 3,no", "y. n."),
        ("Fever / yes / Fever / no", "y. n."),
        ("id,Fever,note / 1,yes,flu / 2,no,no", "y. n."),
        ("Fever / Exported today /  / id,Fever / 1,yes", "y."),
        ("Target,Disease / Date,2026-01-01 /  / id,Fever,Cough / 1,yes,no", "yn"),
        ("Disease /  / Fever / yes", "y."),
        ("firm,id,Fever / BP,c1,no / Total,c2,yes", "n. y."),
        ("id,Fever,age / A7,,(est.) / 8,yes,30", ".. y."),
        ("id,Fever,age / ,,>90 / 2,yes,30", ".. y."),
        ("name,Fever / Ann,yes / , / Bob,no", "y. .. n."),
        ("id,Fever / 1,yes / ID,fever / 2,no", "y. n."),
        ('note,Fever,id / "a, b, c\nd",yes,1', "y."),
        ('id,Fever,note / 1,yes,"line one\nthen, no, thanks"', "y."),
        ("Night shift, week 3 / Fever,Cough / yes,no", "yn"),
        (",Symptoms, / id,Fever,Cough / 1,yes,yes", "yy"),
        (",Fever / 0,yes / 1,", "y. .."),
        ('Fever,note / yes,"two\nlines, and a comma" / no,x', "y. n."),
        ("Fever,Cough / 1,0 / 0,1.0", "yn ny"),
    ],
)
@pytest.mark.parametrize("net", [NET, WIDER])
def test_the_rows_out_are_the_cases_in(text, cases, net):
    assert answers(from_text(text, net)) == expected(*cases.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,Fever / 1,NA / 2,yes / 3,no / id,Fever / 4,yes", "row 2, column 'Fever': 'NA'.*--blank"),
        ("id,Fever / 1,NA / id,Fever,Cough / 4,yes,no", "more cells|row 2, column 'Fever'"),
        ("id,Fever / 1,maybe / id,Fever / 4,yes", "row 2, column 'Fever': 'maybe'"),
        ("id,Fever,note / 1,NA,x / 2,yes,flu / 3,no,flu / 4,no,no", "row 2, column 'Fever': 'NA'"),
        ("id,Fever,note / 1,maybe,flu / 2,no,no", "row 2.*--header-row|row 2, column 'Fever'"),
        ("id,Fevr,note / 1,yes,flu / 2,no,no", "row 1: .*--header-row"),
        ("1,yes / 2,no / id,Fever / 3,yes", "row 1: .*--header-row"),
        ("id,Sex,Symptoms, / ,,Fever,Cough / 1,m,yes,yes", "row 2: 'Fever' could name a column"),
        ("id,Sex,Symptoms, / no.,m/f,Fever,Cough / 1,m,yes,yes", "row 2: .*--header-row"),
        ("Fever,Cough / (yes), / no,no", r"row 2, column 'Fever': '\(yes\)'"),
        ("id,Fever / ,(yes) / 1,no", r"row 2, column 'Fever': '\(yes\)'"),
        ("Fever,Cough / (n/a),(n/a) / no,no", "row 2, column 'Fever'"),
        ("firm,Fever / Shell,yes / Total,", "row 3: 'Total' may be.*--last-row 2"),
        ("id,Fever / 1,yes / 2,no / Total,1", "row 4: 'Total' may be"),
        ('id\tFever\tnote / 1\tyes\tx / 2\tyes\t" / 3\tno\t"', "row 3: a quote"),
        ('id,a,b,Fever / 1,x,y,no / 2,",",yes', "row 3: a quote"),
        ('id,a,b,Fever,c / 1,x,",no, / 2,",,,', "row 2: a quote"),
        ('id,Fever,note / 1,yes,"5 / 2,,6" / 3,no,x', "row 2: a quote.*--no-quotes"),
        ('id\tFever\tnote\tx / 1\tyes\t" / 2\tno\t" / 3\tno\ty\tz', "row 2: a quote"),
        ('id,Fever,note / 1,yes, " / 2,, " / 3,no,x', "row 2: a quote"),
        (",S,S / ,Fever,Cough / id,, / 1,yes,yes", "row 3: this may be part of the header.*--first-row 4"),
        ("id,temp / 1,38 / id,temp,Fever / 3,39,yes", "row 1: .*--header-row"),
        ("1,NA,NA / id,Fever,Cough / 2,yes,no", "row 1: .*--header-row"),
        ("Fever,Cough / (yes/no),(yes/no) / yes,no", "row 2.*--first-row"),
        ('note,Fever / x,no / ",yes / ",NA', "row 3: a quote"),
        ('id,note,Fever / 1,"big,yes / 2,x,no / 3,pipe 5",no', "row 2: a quote"),
        ('id;Fever;note / 1;yes;" / 2;no / 3;no;" / 4;no;5" pipe', "row 2: a quote"),
    ],
)
def test_what_could_lose_a_case_is_refused(text, message):
    with pytest.raises(bn.BayesNetError, match=message):
        from_text(text, WIDER)


def test_options_settle_what_is_refused():
    two_rows = "id,Sex,Symptoms, / ,,Fever,Cough / 1,m,yes,yes"
    frame, _ = result = from_text(two_rows, WIDER, header_row=2)
    assert answers(result) == [7 / 9] and frame["Sex"].to_list() == ["m"]
    assert answers(from_text(two_rows)) == [7 / 9]
    joined = "id,Fever / 1,NA / 2,yes / id,Fever / 4,no"
    assert answers(from_text(joined, blank="NA")) == expected("..", "y.", "n.")
    assert answers(from_text(",S,S / ,Fever,Cough / id,, / 1,yes,yes", first_row=4)) == [7 / 9]
    assert answers(from_text("Fever,dose / ,(mg) / yes,2", first_row=2)) == expected("..", "y.")
    assert answers(from_text("Fever,Cough / yes,no / ,", empty_rows="skip")) == expected("yn")
    assert answers(from_text("id,Fever / 1,yes / ,", empty_rows="keep")) == expected("y.", "..")
    dittos = 'Fever,note / yes," / no," / no,"Big" Jim'
    assert from_text(dittos, quotes=False)[0]["note"].to_list() == ['"', '"', '"Big" Jim']
    assert from_text(dittos, quotes=True)[0]["note"][0] == "\nno,"
    firms = "firm,Fever / Shell,yes / Total,"
    assert answers(from_text(firms, last_row=2)) == expected("y.")
    assert answers(from_text(firms, last_row=3)) == expected("y.", "..")
    assert answers(from_text("Fever / yes / Source: a, b", last_row=2)) == expected("y.")
    assert answers(from_text("note / " * 300 + "Fever / yes", header_row=301)) == expected("y.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header_row": 9}, "no table at row 9"),
        ({"header_row": 0}, "header_row is 0"),
        ({"header_row": 2, "last_row": 1}, "last_row is 1"),
        ({"header": 1}, "Did you mean 'header_row'"),
        ({"empty_rows": "drop"}, "Give 'keep' or 'skip'"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "base64"}, "no encoding"),
        ({"sheet": "Data"}, "does not apply to a text file"),
        ({"ignore": "nite"}, "not a column to ignore. Did you mean 'note'"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(bn.BayesNetError, match=message):
        from_text("Fever,note / yes,x", **options)


def test_python_is_told_what_was_skipped():
    text = "Ward 3 / id,Fever,dose / ,,(mg) / 1,yes,2 /  / id,Fever,dose / 2,,3 / Total,,5"
    skipped = (
        "1 row above the header, which is row 2",
        "row 3, which holds units",
        "row 8, which holds totals",
        "1 empty row",
        "1 repeated header",
    )
    report = from_text(text)[1]
    assert (report.rows, report.unobserved_rows, report.impossible_rows) == (2, 1, 0)
    assert (report.skipped, report.unused_columns) == (skipped, ("id", "dose"))
    assert NET.fit("cases.csv").fit_report.skipped == skipped


def test_an_example_sheet_is_not_taken_for_the_data():
    for first in ("NA", "Y", None):
        with pytest.raises(bn.BayesNetError, match="--sheet: Example, Data"):
            from_sheets(Example=[["id", "Fever"], [0, "yes"]], Data=[["id", "Fever"], [1, first], [2, first]])
    with pytest.raises(bn.BayesNetError, match="--sheet: Example, Data"):
        from_sheets(Example=[["Fever"], ["yes"]], Data=[["Fevr"], ["yes"], ["no"]])
    _, report = from_sheets(
        Key=[["Name", "Meaning"], ["Fever", "hot"], ["Cough", "x"]], Data=[["Fever"], ["no"]]
    )
    assert (report.rows, report.skipped) == (1, ("the sheet Key",))


@pytest.mark.parametrize("first", [[], [[None, None, "(mol)"]], [[0, None, "not measured"]]])
def test_a_workbooks_numbers_are_copied_whole(first):
    doses = [1.5e-12, 0.1234567890123, -2e-300, 1e22, 98765432.1]
    frame, _ = from_sheets(Data=[["id", "Fever", "dose"], *first, *([1, "yes", dose] for dose in doses)])
    assert list(map(float, frame["dose"][-5:])) == doses and str(frame["dose"][-1]) == "98765432.1"


def test_an_empty_row_of_a_workbook_is_a_space_only_where_cases_have_ids():
    assert answers(from_sheets(Data=[["id", "Fever"], [1, "yes"], [], [2, "no"]])) == expected("y.", "n.")
    table = [["Fever", "Cough"], ["yes", "no"], [], ["no", "no"]]
    with pytest.raises(bn.BayesNetError, match=r"row 3: this empty row.*--empty-rows"):
        from_sheets(Data=table)
    assert answers(from_sheets(options={"empty_rows": "keep"}, Data=table)) == expected("yn", "..", "nn")
    assert answers(from_sheets(options={"empty_rows": "skip"}, Data=table)) == expected("yn", "nn")


def test_a_time_of_day_in_a_workbook_stays_one():
    with xlsxwriter.Workbook("cases.xlsx", {"default_date_format": "hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Fever", "at"])
        sheet.write_row(1, 0, ["yes", datetime.time(8, 30)])
    assert scored("cases.xlsx")[0]["at"].to_list() == [datetime.time(8, 30)]


def test_parquet_files_whose_types_differ_go_into_one_file(tmp_path):
    (tmp_path / "cases").mkdir()
    pl.DataFrame({"dose": [1], "Fever": [None]}).write_parquet("cases/1.parquet")
    pl.DataFrame({"Fever": ["yes"], "dose": [0.5]}).write_parquet("cases/2.parquet")
    frame, _ = result = scored("cases")
    assert answers(result) == expected("..", "y.") and frame["dose"].to_list() == [1, 0.5]


def test_merged_cells_hold_their_value_throughout():
    cases = pd.DataFrame({"Fever": ["yes"] * 3 + ["no"] * 2, "Cough": ["yes", "yes", "no", "no", "no"]})
    cases.assign(id=range(5), n=1.5).set_index(["Fever", "Cough", "id"]).to_excel("cases.xlsx", startcol=1)
    assert answers(scored("cases.xlsx")) == expected("yy", "yy", "yn", "nn", "nn")

    def merge(sheet):
        sheet.merge_range("C1:F1", "Disease")
        sheet.merge_range("C2:C3", "Sex")
        sheet.merge_range("D2:E2", "Symptoms")
        sheet.merge_range("D4:E4", "yes")

    frame, _ = result = from_sheets(WIDER, merge, Data=[[], [], [None, "Fever", "Cough"], ["m"]])
    assert answers(result) == [7 / 9] and frame["Sex"].to_list() == ["m"]
    with pytest.raises(bn.BayesNetError, match="row 3: all its cells are merged"):
        from_sheets(edit=lambda sheet: sheet.merge_range("C2:C3", "yes"), Data=[["Fever"], [], [], ["no"]])


@pytest.mark.parametrize("value", ["", 0], ids=["nothing stored", "a placeholder of 0"])
@pytest.mark.parametrize("cell", ["D2", "E3", "D4"])
def test_a_formula_without_a_value_is_refused(cell, value):
    table = [["id", "Fever", "note"], [1, None, "x"], [2, "no"]]
    with pytest.raises(bn.BayesNetError, match=f"cell {cell}: its formula has no stored value"):
        from_sheets(edit=lambda sheet: sheet.write_formula(cell, "=A1", None, value), Data=table)


def test_a_calculated_formula_gives_its_value():
    def formulas(sheet):
        for cell, value in {"D2": "yes", "D3": 0, "D4": "EMPTY"}.items():
            sheet.write_formula(cell, "=A1", None, value)

    with pytest.raises(bn.BayesNetError, match="cell D3"):
        from_sheets(edit=formulas, Data=[["id", "Fever"], [1], [2], [3]])
    # As a spreadsheet program saves it, once it has calculated.
    with zipfile.ZipFile("cases.xlsx") as old, zipfile.ZipFile("saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'fullCalcOnLoad="1"', b"").replace(b"EMPTY", b""))
    assert answers(scored("saved.xlsx")) == expected("y.", "n.", "..")


def test_every_file_of_a_parquet_folder_is_read(tmp_path):
    names = ["cases/a.parquet", "cases/q.parquet.gzip", "cases/000000_0", "elsewhere/deep/b.parquet"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame({"id": [number], "Fever": "yes"}).write_parquet(name)
    (tmp_path / "cases/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "cases/loop").symlink_to(tmp_path / "cases")
    (tmp_path / "cases/README.md").write_text("Exported")
    frame, report = scored("cases")
    assert sorted(frame["id"]) == [0, 1, 2, 3] and len(report.skipped) == 2
    assert NET.score_file("cases", "scored").rows == NET.fit("cases").fit_report.rows == 4
    assert scored("cases/q.parquet.gzip")[1].rows == 1
    (tmp_path / "cases/more.csv").write_text("Fever\nno\n")
    with pytest.raises(bn.BayesNetError, match=r"more\.csv may hold cases"):
        scored("cases")


def test_any_frame_or_file_becomes_a_dataset_without_a_network(monkeypatch):
    monkeypatch.setattr(delimited, "_FIRST_BLOCK", 60)
    monkeypatch.setattr(delimited, "_BLOCK", 60)
    data = {"colour": ["red", None, "blue"] * 70 + ["green"], "size": ["s", "m", "m"] * 70 + [None]}
    frame = pl.DataFrame(data)
    frame.write_parquet("cases.parquet")
    frame.to_pandas().to_excel("cases.xlsx", index=False, startrow=2)
    with open("cases.csv", "w") as file:
        file.write("A title\n\n" + frame.write_csv(separator=";"))
    frames = [frame, frame.lazy(), pd.DataFrame(data), pd.DataFrame(data).set_index("size"), pa.table(data)]
    for source in ["cases.csv", "cases.parquet", "cases.xlsx", *frames]:
        dataset = read_dataset(source, Options(), [])
        assert dataset.states == [("red", "blue", "green"), ("s", "m")]
        cells = [
            np.array([*states, None])[codes].tolist() for states, codes in zip(*dataset[1:3], strict=True)
        ]
        assert dict(zip(dataset.names, cells, strict=True)) == data


TITLES = ["Ward 3", "Fever", "Disease", "Fever, by ward", "Exported;2026", "flu", "", '"Night" shift']
NAMES = ["note", "age", "Total", "a b", "yes", "x,y", 'q"', "患者", "2026", "=1", "id"]
NOTES = [
    "",
    "",
    "x",
    "flu",
    "Fever",
    "yes",
    "Total",
    "kg",
    "(kg)",
    "12",
    "a,b;c",
    "a\tb",
    '"',
    '5" pipe',
    "a\nb",
]


def generated(rng):
    """A table as text, and its cases. It may hold cells that are no states, and stray quotes."""
    variables = rng.sample(["Fever", "Cough"], rng.randint(1, 2))
    header = variables + rng.sample(NAMES, rng.randint(0, 3))
    rng.shuffle(header)
    states = ["yes", "no", "", *["NA", "(yes)", "flu"][: rng.choice([0, 0, 0, 3])]]
    cases = [
        {name: rng.choice(states if name in variables else NOTES) for name in header} | {"id": f"c{number}"}
        for number in range(rng.randint(1, 12))
    ]
    out, separator = io.StringIO(), rng.choice(",;\t|")
    out.writelines(title + "\n" for title in rng.choices(TITLES, k=rng.choice([0, 0, 1, 2])))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=separator, lineterminator=rng.choice(["\n", "\r\n"]), quoting=quoting)
    careless = rng.random() < 0.2
    writer.writerow(header)
    for case in cases:
        cells = [case[name] for name in header]
        if careless and len(cells) > 1 and not any(sign in "".join(cells) for sign in (separator, "\n")):
            out.write(separator.join(cells) + "\n")
        else:
            writer.writerow(cells)
        if rng.random() < 0.1:
            writer.writerow(header)
        if rng.random() < 0.1 and len(header) > 1:
            out.write("\n")
    return out.getvalue(), header, cases


@pytest.mark.parametrize("seed", range(10))
def test_generated_tables_come_out_whole_or_are_refused(seed, monkeypatch):
    rng, read = random.Random(seed), 0
    monkeypatch.setattr(delimited, "_BLOCK", 20)
    for _ in range(40):
        text, header, cases = generated(rng)
        monkeypatch.setattr(delimited, "_FIRST_BLOCK", rng.choice([100, 2**22]))
        with open("cases.csv", "w", encoding="utf-8", newline="") as file:
            file.write(text)
        try:
            frame, _ = scored("cases.csv", WIDER)
        except bn.BayesNetError:
            continue
        read += 1
        assert [[cell or "" for cell in row[: len(header)]] for row in frame.rows()] == [
            [case[name] for name in header] for case in cases
        ], text
        wanted = [DISEASE[case.get("Fever") or None, case.get("Cough") or None] for case in cases]
        assert frame["Disease=yes"].to_list() == pytest.approx(wanted), text
    assert read >= 15
