import json

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from cupula import check
from cupula.cohort.read import read_cohort
from cupula.files import NamedBytes
from cupula.tables import limits

CLEAN = "id,dx,gain\n1,Menière,0.53\n2,BPPV,0.9\n3,BPPV,\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        *(EUROPEAN.encode(name) for name in ("cp1252", "utf-8-sig", "utf-16")),
        *(CLEAN.replace(",", mark) for mark in "\t|^"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n")),
        "sep=;\n" + EUROPEAN,
        "Dizziness clinic\n" + CLEAN,
        "Dizziness clinic, Lund\nExported: 2024-01-05, 10:00\n" + EUROPEAN,
        "Clinic:,Lund\nExported:,2024-01-05\n\n" + CLEAN,
        "Dizziness clinic,,\n,,\n" + CLEAN + "\nSource: the registry\nPage 1\n",
        *(CLEAN + note for note in ("\nNotes\n", "Exported 2024-01-05\n", "Source: registry\n")),
        CLEAN + '"All  gains  are\nratios"\n',
        CLEAN.replace(",", ",,"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",BPPV", ', "BPPV"'),
        CLEAN.replace("BPPV,\n", "BPPV\n"),
        CLEAN.replace("BPPV,\n", "bppv,NA"),
        CLEAN.replace("2,", "id,dx,gain\n2,"),
        CLEAN.replace("0.53", '"0,53"'),
        CLEAN.replace("gain\n", "gain\n---,---,---\n"),
    ],
)
def test_untidy_files_read_as_the_clean_one(save, content):
    read = check(save(content)).columns
    assert read == check(NamedBytes("clean.csv", CLEAN.encode())).columns
    assert read["dx"].levels == {"BPPV": 2, "Menière": 1}
    assert read["gain"].mean == 0.715


def test_a_header_under_a_title_may_share_a_word_with_its_answers(save):
    body = "sick,often,dx\nno,never,VM\nyes,often,BPPV\n"
    assert check(save("Dizziness clinic\n" + body)) == check(save(body))


@pytest.mark.parametrize("diagnosis", ["BPPV", "PPPD"])
def test_a_first_patient_with_no_numbers_is_no_header(save, diagnosis):
    seen = check(save(f",age,gain,dx\nP1,NA,NA,{diagnosis}\nP2,54,0.5,VM\nP3,61,0.7,BPPV\n"))
    assert (seen.rows, [*seen.columns][1:]) == (3, ["age", "gain", "dx"])


def test_a_last_patient_with_no_answers_is_no_footnote(save):
    for last in ("4", "\nP4", "Patient 4", "Ann Lee"):
        assert check(save(CLEAN + last)).rows == 4


def test_check_prints_the_agreed_keys_and_no_file_name(save, run):
    printed = run("check", save(CLEAN), "--json").stdout
    assert json.loads(printed)["rows"] == 3
    assert json.loads(printed)["columns"]["gain"] == {
        "type": "number", "missing": 1, "min": 0.53, "mean": 0.715, "max": 0.9,
    }  # fmt: skip
    assert "table.csv" not in printed
    assert "BPPV (2), Menière (1)" in run("check", save(CLEAN)).stdout


def test_none_is_an_answer_and_007_an_identifier(save):
    cohort = read_cohort(save("id,hearing\n007,None\n008,Mild\n"))
    assert cohort.identifier.cells.tolist() == ["007", "008"]
    assert cohort.column("HEARING ").question.levels == ("Mild", "None")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,53", "1,234", "7"], [0.53, 1.234, 7]),
        (["0.53", "1.234", "-2e-1"], [0.53, 1.234, -0.2]),
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1 234", "−3", "1'000"], [1234, -3, 1000]),
        (["0.53", "0,61", "n/a", "-", "unknown"], [0.53, 0.61, nan, nan, nan]),
    ],
)
def test_numbers_as_people_write_them(save, cells, expected):
    assert_array_equal(read_cohort(save("\n".join(["x\ty", *cells]))).numbers("x"), expected)


def test_a_long_column_of_unrounded_measurements(save, refusal):
    values = np.random.default_rng(0).random(6_000)
    lines = [f"{value!r} ;1".replace(".", ",") for value in values.tolist()]
    content = "\n".join(["Title", "x;y", "NA;1", *lines[:9], "x;y", *lines[9:], ";1"])
    assert_array_equal(read_cohort(save(content)).numbers("x"), [nan, *values, nan])
    assert "row 3, column x: '<0,2'" in refusal(save(content.replace("NA", "<0,2")))


def test_a_lone_column_may_have_decimal_commas(save):
    assert_array_equal(read_cohort(save("gain\n0,53\n0,61\n")).gains("gain"), [0.53, 0.61])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("id,gain\n1,0,53\n2,0,61\n", "rows 2 and 3 there are more cells than the header"),
        ("id,gain,note\n1,0.4,\n2,0,61,\n", "row 3 there are more cells"),
        ("id,dx\na,x\nb,y,z\nc,x\n", "row 3 there are more cells"),
        ("id,dx\na,x\n\nb,y,z\nc,w\n", "row 4 there are more cells"),
        ("id;n\n1;1,200\n2;950\n", "row 2, column n: '1,200' could be a decimal or thousands"),
        ("id;a;n\n1;0,5;1.200\n2;0,7;950\n", "row 2, column n: '1.200' could be"),
        ("id,gain\n1,0.5\n2,53\n", "row 3, column gain: '53' is not a plausible gain"),
        (
            "id,gain\n1,0.5\n2,0.7\nMean,0.6\n",
            "row 4, 'Mean' starts what looks like a row of totals",
        ),
        ("id,n\na,2\nb,3\nc,4\n,9\n", "row 5, '9' starts what looks like a row of totals"),
        ("id,x\nP1,2\nP2,3\np1,4\n", "rows 2 and 4, column id: the identifier 'P1'"),
        ("x,y,X\n1,2,3\n", "More than one column is named x"),
        ('id,dx\n1,"BPPV\n2,BPPV\n', "row 2 is never closed"),
        ("1,0.5\n2,0.7\n", "Add a header row"),
        ("id,gain\n", "no rows below its header"),
        ("\n\n", "is empty"),
        ('[{"gain": 0.5}]', "is in the format JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "is not a table"),
        ("field_name,field_type,field_label\nid,text,ID\n", "is a REDCap data dictionary"),
    ],
)
def test_what_is_ambiguous_is_reported_with_its_place(save, refusal, content, said):
    assert said in refusal(save(content))


def test_all_problems_come_at_once(save, run):
    rows = ["Registry", "", "id,gain,age", "1,0.5,40", "2,<0.2,41", "3,0.6,#DIV/0!", "3,53,50"]
    path = save("\n".join([*rows, "5,0,7,60", "6,0.4,33", "Total,54.5,164"]))
    said = run("check", path, status=2).stderr
    assert "has 6 problems" in said
    for place in ("row 5, column gain", "row 6, column age", "rows 6 and 7", "row 8 ", "row 10,"):
        assert place in said


def test_a_declared_identifier_may_repeat(save):
    cohort = read_cohort(save("id,x\nb,1\na,2\nb,3\n,4\n,5\n"), id="ID")
    assert_array_equal(cohort.patients, [0, 1, 0, 2, 3])


def test_another_encoding_can_be_named(save, refusal):
    path = save("dx\nболезнь\n".encode("cp1251"))
    assert check(path, encoding="cp1251").columns["dx"].levels == {"болезнь": 1}
    wide = save("dx\nBPPV\n".encode("utf-16-le"), "wide.csv")
    assert check(wide, encoding="utf-16-le").columns["dx"].levels == {"BPPV": 1}
    assert "encoding 'klingon'" in refusal(path, encoding="klingon")


def test_tables_past_the_limits_are_refused(save, refusal):
    assert limits.ROWS >= 1_000_000 and limits.COLUMNS >= 2_000
    assert "2,000,000 rows" in refusal(save("x\n" + "1\n" * (limits.ROWS + 1)))
    assert "5,000 columns" in refusal(save("x," * limits.COLUMNS + "x\n1\n"))
    assert "rows times columns" in refusal(save("x," * 999 + "x\n" + "1\n" * 300_000))
