"""Workbooks, SPSS, Stata and DataFrames."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from cupula import check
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
    said = refusal(workbook(data=[*rows, [1201, "<0.2"], [1202, "#DIV/0!"], [1203, "=A2/B2"]]))
    assert "row 1203, column gain: '<0.2'" in said
    assert "row 1204, column gain: '#DIV/0!'" in said
    assert "row 1205, column gain: '#UNCALCULATED!'" in said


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
    far = workbook(lambda book: book["data"].cell(1_000_000, 4_000, 1), data=[["a"], [1]])
    assert "rows times columns" in refusal(far)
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
    assert "rows times columns" in refusal(tmp_path / "a.ods")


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
    for table in (frame, tmp_path / "a.dta"):
        assert_array_equal(read_cohort(table).gains("gain"), [0.53, 0.74])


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
