"""Workbooks, SPSS, Stata and DataFrames."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from numpy import nan
from numpy.testing import assert_array_equal
from odf import table, text
from odf.opendocument import OpenDocumentSpreadsheet

from cohort.steps import for_study
from cupula import check, predict
from cupula.cohort.read import read_cohort
from cupula.tables import limits


@pytest.fixture
def workbook(tmp_path):
    def write(edit=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_late_cells_of_another_type_are_read_or_reported(workbook, refusal):
    rows = [["id", "gain"], *([n, 0.4] for n in range(1200)), [1200, "0,53"]]
    assert read_cohort(workbook(data=rows)).gains("gain")[-1] == 0.53
    said = refusal(workbook(data=[*rows, [1201, "<0.2"], [1202, "#DIV/0!"]]))
    assert "row 1203, column gain: '<0.2'" in said
    assert "row 1204, column gain: '#DIV/0!'" in said
    assert "never calculated, in B1203" in refusal(workbook(data=[*rows, [1201, "=A2/B2"]]))


def test_thousands_that_were_typed_as_text_among_decimal_commas(workbook, refusal):
    rows = [["id", "cost"], [1, "120,6"], [2, "2.642"]]
    assert "row 3, column cost: '2.642' could be" in refusal(workbook(data=rows))
    assert "'1.125' could be" in refusal(workbook(data=[rows[0], [1, 1.125], [2, "1.200,5"]]))
    costs = read_cohort(workbook(data=[*rows, [3, 0.5]])).numbers("cost")
    assert_array_equal(costs, [120.6, 2.642, 0.5])


def test_two_sheets_with_data_need_a_choice(workbook, refusal):
    path = workbook(Old=[["a", "b"], [1, 2]], New=[["a", "b"], [3, 4], [5, 6]], Notes=[["Hello"]])
    assert "several sheets: 'Old' and 'New'" in refusal(path)
    assert check(path, sheet="new").rows == 2
    assert "Did you mean 'New'" in refusal(path, sheet="Neww")


def test_a_cell_merged_down_belongs_to_each_row(workbook):
    rows = [["dx", "age"], ["BPPV", 40], [None, 50], ["VM", 60]]
    path = workbook(lambda book: book["data"].merge_cells("A2:A3"), data=rows)
    assert check(path).columns["dx"].levels == {"BPPV": 2, "VM": 1}


def test_a_workbook_past_the_limits_is_refused(workbook, refusal, monkeypatch):
    def diagonal(book):
        for step in range(1, 1_000):
            book["data"].cell(1_000 * step, 4 * step, 1)

    far = workbook(diagonal, data=[["a"], [1]])
    assert "far from its table" in refusal(far)
    with zipfile.ZipFile(far, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2_000_001))
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 2_000_000)
    assert "unzips to more than the limit" in refusal(far)


def test_an_ods_file_that_repeats_past_the_limits_is_refused(tmp_path, refusal):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<table:table-row table:number-rows-repeated="1000000"><table:table-cell '
            'office:value-type="float" table:number-columns-repeated="90"/></table:table-row>',
        )
    assert "1,000,001 rows" in refusal(tmp_path / "a.ods")


def test_damaged_files_are_refused(workbook, save, refusal, tmp_path):
    assert "damaged" in refusal(save(workbook(data=[["a"], [1]]).read_bytes()[:900], "cut.xlsx"))
    pyreadstat.write_sav(pd.DataFrame({"a": [1.0]}), tmp_path / "a.sav")
    assert "SPSS" in refusal(save((tmp_path / "a.sav").read_bytes()[:100], "cut.sav"))


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame(
        {"dx": [2, 1, 9, 2], "sick": [1, 2, 2, 1], "pain": [0, 4, 7, 99], "grade": [3, 1, 2, 3]}
        | {"gain": [0.5, -99, 0.7, nan]}
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        column_labels={"sick": "Have you vomited?"},
        missing_ranges={"dx": [9], "gain": [{"lo": -100, "hi": -1}]},
        variable_measure={"grade": "ordinal"},
        variable_value_labels={
            "dx": {1: "Menière", 2: "BPPV", 9: "lost"},
            "sick": {1: "No", 2: "Yes"},
            "pain": {0: "none", 10: "worst", 99: "not asked"},
            "grade": {1: "trace", 2: "clear", 3: "gross"},
        },
    )
    cohort = read_cohort(tmp_path / "a.sav")
    assert check(cohort).columns["dx"].levels == {"BPPV": 2, "Menière": 1}
    assert cohort.column("sick").question.text == "Have you vomited?"
    assert_array_equal(cohort.column("sick").codes, [0, 1, 1, 0])
    assert_array_equal(cohort.numbers("pain"), [0, 4, 7, nan])
    assert_array_equal(cohort.gains("gain"), [0.5, nan, 0.7, nan])
    assert cohort.column("grade").question.levels == ("trace", "clear", "gross")


def test_stata_missing_values_never_become_numbers(tmp_path):
    frame = pd.DataFrame({"x": pd.Series([1, "a", None, None, 5], dtype=object), "y": range(5)})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"x": ["a"]})
    assert_array_equal(read_cohort(tmp_path / "a.dta").numbers("x"), [1, nan, nan, nan, 5])


def test_single_precision_keeps_a_gain_on_its_threshold(tmp_path):
    frame = pd.DataFrame({"gain": np.array([0.53, 0.74], np.float32)})
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    for source in (frame, tmp_path / "a.dta"):
        assert_array_equal(read_cohort(source).gains("gain"), [0.53, 0.74])


def test_a_dataframe_of_every_type():
    frame = pd.DataFrame(
        {
            "coded": [1.0, 2.0, nan],
            "count": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "mixed": ["0,5", 2, None],
            "size": pd.Categorical(["big", "small", "big"], ["small", "big", "huge"], ordered=True),
            "seen": pd.to_datetime(["2024-01-05", None, "2024-03-01"]),
            "nothing": None,
        },
        index=pd.Index(["a", "b", "c"], name="patient"),
    )
    cohort = read_cohort(frame)
    assert [column.kind for column in cohort.columns] == [
        "identifier", "number", "number", "yes_no", "number", "ordered", "date", "empty",
    ]  # fmt: skip
    assert cohort.column("coded").classes() == ["1", "2"]
    assert_array_equal(cohort.column("size").codes, [1, 0, 1])
    assert_array_equal(cohort.numbers("mixed"), [0.5, 2, nan])


def rewritten(path, *swaps):
    """A workbook with some of its XML replaced."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            for old, new in swaps:
                xml = xml.replace(old, new)
            archive.writestr(name, xml)
    return path


def ods(path, rows):
    """Each row is its cells, or a number of empty rows. A cell is text, or (text, rows merged)."""
    book, sheet = OpenDocumentSpreadsheet(), table.Table(name="data")
    for cells in rows:
        row = table.TableRow(numberrowsrepeated=cells if isinstance(cells, int) else 1)
        for cell in [None] if isinstance(cells, int) else cells:
            word, span = cell if isinstance(cell, tuple) else (cell, 1)
            if word is None:
                row.addElement(table.CoveredTableCell())
            else:
                row.addElement(table.TableCell(valuetype="string", numberrowsspanned=span))
                row.lastChild.addElement(text.P(text=word))
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(path)
    return path


def test_a_formula_saved_with_a_zero_for_its_result_was_never_calculated(workbook, refusal):
    """XlsxWriter saves <v>0</v> for each formula, and sets fullCalcOnLoad, as openpyxl does."""
    rows = [["a", "b"], [1, "=A2/2"], [0, "=A3/2"]]
    zeros = [(empty, b"<v>0</v>") for empty in (b"<v />", b"<v/>", b"<v></v>")]
    assert "calculated, in B2 and B3" in refusal(rewritten(workbook(data=rows), *zeros))
    calculated = rewritten(workbook(data=rows), *zeros, (b"A2/2</f><v>0", b"A2/2</f><v>0.5"))
    assert_array_equal(read_cohort(calculated).numbers("b"), [0.5, 0])
    by_excel = rewritten(workbook(data=rows), *zeros, (b'fullCalcOnLoad="1"', b""))
    assert_array_equal(read_cohort(by_excel).numbers("b"), [0, 0])


def test_cells_merged_down_in_xls_and_ods(tmp_path, refusal):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, age in enumerate(["age", 40, 50, 60]):
        sheet.write(row, 0, age)
    sheet.write(0, 1, "dx")
    sheet.write_merge(1, 2, 1, 1, "BPPV")
    sheet.write(3, 1, "VM")
    book.save(tmp_path / "a.xls")
    ods(tmp_path / "a.ods", [2, ["age", "dx"], ["40", ("BPPV", 2)], ["50", None], ["60", "VM"]])
    assert check(tmp_path / "a.xls").columns["dx"].levels == {"BPPV": 2, "VM": 1}
    assert "merged across rows" in refusal(tmp_path / "a.ods")


@pytest.mark.parametrize("stray", ["AB1048576", "XFD2", "XFD1048576", "ods"])
def test_one_far_cell_is_named_before_it_costs_gigabytes(workbook, tmp_path, refusal, stray):
    rows = [["dx", "age"], ["BPPV", "40"], ["VM", "60"]]
    if stray == "ods":
        path = ods(tmp_path / "a.ods", [*rows, 1_048_570, [" "]])
    else:
        path = workbook(lambda book: book["data"].__setitem__(stray, " "), data=rows)
    assert "far from its table" in refusal(path)


def test_a_stray_space_near_the_table_changes_nothing(workbook):
    rows = [["dx", "age"], ["BPPV", "40"], ["VM", "60"]]
    seen = check(workbook(lambda book: book["data"].__setitem__("AB3000", " "), data=rows))
    assert (seen.rows, [*seen.columns]) == (2, ["dx", "age"])


def labelled(tmp_path, values, labels, write=pyreadstat.write_sav, name="x", **options):
    frame = pd.DataFrame({"id": range(len(values)), name: np.array(values, float)})
    write(frame, tmp_path / "a", variable_value_labels={name: labels}, **options)
    return tmp_path / "a"


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
@pytest.mark.parametrize(
    ("values", "labels", "expected", "caution"),
    [
        ([40, 50, 95, 99], {99: "missing"}, [40, 50, 95, nan], ""),
        ([40, 99, 98], {98: "keine Angabe", 99: "missing"}, [40, nan, nan], ""),
        ([40, 50, 95, 98], {98: "verweigert"}, [40, 50, 95, nan], "98 (verweigert)"),
        ([-1, 50, 60, 70, 80, 97], {-1: "x", 97: "y"}, [nan, 50, 60, 70, 80, nan], "-1 (x) and 97"),
        ([0, 3, 5, 6, 10], {0: "gar nicht", 10: "unerträglich"}, [0, 3, 5, 6, 10], ""),
        ([0, 2, 3, 5], {0: "none"}, [0, 2, 3, 5], ""),
        ([0, 2, 3, 5], {0: "Test abgebrochen"}, [nan, 2, 3, 5], "0 (Test abgebrochen)"),
        ([70, 80, 85, 90], {90: "90 or older"}, [70, 80, 85, 90], ""),
    ],
)
def test_a_labelled_code_on_a_measurement_is_no_measurement(
    tmp_path, write, values, labels, expected, caution
):
    path = labelled(tmp_path, values, labels, write)
    assert_array_equal(for_study(path, accept=True).numbers("x"), expected)
    found = check(path).suggestions
    assert caution in found[0].reason if caution else not found


def test_a_diagnosis_that_is_labelled_missing_is_asked_about(tmp_path):
    path = labelled(tmp_path, [1, 2] * 6 + [99], {1: "BPPV", 2: "VM", 99: "missing"}, name="dx")
    assert [x.code for x in check(path).suggestions] == ["unknown_class"]
    assert check(path, accept_suggestions=True).columns["dx"].levels == {"BPPV": 6, "VM": 6}


def test_dont_know_is_not_the_top_of_an_ordinal_scale(tmp_path):
    labels = {1: "trace", 2: "clear", 3: "gross", 9: "don't know"}
    path = labelled(tmp_path, [1, 2, 3, 9], labels, variable_measure={"x": "ordinal"})
    assert_array_equal(read_cohort(path).column("x").codes, [0, 1, 2, nan])


@pytest.mark.parametrize(
    "labels", [{0: "vorhanden", 1: "nicht vorhanden"}, {0: "Not assessed", 1: "Seen"}]
)
def test_a_label_that_cannot_be_read_is_never_overruled_by_its_code(tmp_path, labels):
    scores = predict("history", labelled(tmp_path, [0, 1], labels, name="vomiting"))
    assert scores.predictions.declined.all()
    assert repr(labels[1]) in " ".join(scores.cautions)


@pytest.mark.parametrize(
    ("write", "shown"), [(pyreadstat.write_sav, "DATE11"), (pyreadstat.write_dta, "%td")]
)
def test_an_impossible_date_stops_nothing(tmp_path, write, shown):
    frame = pd.DataFrame({"seen": [1e18, 20_000.0], "gain": [0.4, 0.6]})
    write(frame, tmp_path / "a", variable_format={"seen": shown})
    seen = check(tmp_path / "a").columns
    assert (seen["seen"].type, seen["gain"].mean) == ("date", 0.5)


def test_an_spss_portable_file(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"GAIN": [0.53, 0.74, nan]}), tmp_path / "a.por")
    assert_array_equal(read_cohort(tmp_path / "a.por").gains("gain"), [0.53, 0.74, nan])
