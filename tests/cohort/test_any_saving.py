"""No way of saving a table changes its result."""

import csv
import io

import openpyxl
import pandas as pd
import pyreadstat
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cupula import InputError, check
from cupula.cohort.read import read_cohort
from cupula.files import NamedBytes
from cupula.studies.sample import draw_sample

PATIENT = st.fixed_dictionaries(
    {
        "age": st.none() | st.integers(18, 99),
        "gain": st.none() | st.integers(0, 1200).map(lambda n: n / 1000),
        "sick": st.none() | st.booleans(),
        "hearing": st.sampled_from([None, "None", "Mild", "Severe"]),
        "side": st.sampled_from([None, "left; mostly", 'right, "often"', "both"]),
    }
)
DIAGNOSES = ["Menière", "BPPV", "Vestibular migraine"]
ANCHOR = {"age": 50, "gain": 0.53, "sick": True, "hearing": "Mild", "side": "both"}


@st.composite
def tables(draw):
    patients = [ANCHOR, *draw(st.lists(PATIENT, min_size=11, max_size=16))]
    body = [
        [f"{n:03}", *map(patient.get, ANCHOR), DIAGNOSES[n % 3]]
        for n, patient in enumerate(patients)
    ]
    return [["id", *ANCHOR, "dx"], *body]


def typed(draw, rows):
    """As someone types it into a sheet: a title, gaps, stray spaces, and their own yes and no."""
    no, yes = draw(
        st.sampled_from([("no", "yes"), ("N", "Y"), (0, 1), (False, True), ("nein", "Ja")])
    )
    blank, pad = (
        draw(st.sampled_from([None, "NA", "n/a"])),
        draw(st.sampled_from(["", " ", "\xa0"])),
    )

    def cell(value):
        if isinstance(value, str):
            return pad + value + pad
        return blank if value is None else (no, yes)[value] if isinstance(value, bool) else value

    rows = [[*map(cell, row)] for row in rows]
    rows[-1][-1] = rows[-1][-1].upper()
    rows.insert(draw(st.integers(0, len(rows))), [None] * len(rows[0]))
    gap = draw(st.integers(0, len(rows[0])))
    title = draw(st.sampled_from([[], [["Dizziness clinic, 2024"]], [["Exported", "today"], []]]))
    return title + [[*row[:gap], None, *row[gap:]] for row in rows]


def delimited(draw, rows, folder):
    separator, mark = draw(st.sampled_from([",.", ",,", ";,", ";.", "\t.", "\t,", "|."]))
    text = io.StringIO()
    text.write(draw(st.sampled_from(["", f"sep={separator}\n"])))
    csv.writer(
        text,
        delimiter=separator,
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(
        [str(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row]
        for row in typed(draw, rows)
    )
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return NamedBytes("table.txt", text.getvalue().encode(encoding))


def xlsx(draw, rows, folder):
    book = openpyxl.Workbook()
    for row in typed(draw, rows):
        book.active.append(row)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def xls(draw, rows, folder):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for number, row in enumerate(typed(draw, rows)):
        for position, cell in enumerate(row):
            sheet.write(number, position, cell)
    book.save(folder / "table.xls")
    return folder / "table.xls"


def ods(draw, rows, folder):
    frame = pd.DataFrame([dict(enumerate(row)) for row in typed(draw, rows)], dtype=object)
    frame.to_excel(folder / "table.ods", header=False, index=False)
    return folder / "table.ods"


def dataframe(draw, rows, folder):
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    return frame.convert_dtypes() if draw(st.booleans()) else frame


def labelled(draw, rows, folder):
    frame, labels = pd.DataFrame(rows[1:], columns=rows[0]), {}
    frame["sick"] = frame["sick"].map({False: "No", True: "Yes"})
    for name in ("sick", "hearing", "side", "dx"):
        labels[name] = dict(enumerate(draw(st.permutations([*frame[name].dropna().unique()])), 1))
        frame[name] = frame[name].map({label: code for code, label in labels[name].items()})
    write = draw(st.sampled_from([pyreadstat.write_sav, pyreadstat.write_dta]))
    write(frame, folder / "table", variable_value_labels=labels)
    return folder / "table"


@settings(max_examples=80)
@given(
    tables(), st.sampled_from([*[delimited] * 5, xlsx, xls, ods, dataframe, labelled]), st.data()
)
def test_no_way_of_saving_a_table_changes_its_result(tmp_path_factory, rows, way, data):
    clean = io.StringIO()
    csv.writer(clean).writerows(rows)
    expected = read_cohort(NamedBytes("clean.csv", clean.getvalue().encode()))
    shuffled = [rows[0], *data.draw(st.permutations(rows[1:]))]
    saved = read_cohort(way(data.draw, shuffled, tmp_path_factory.getbasetemp()))

    seen, meant = check(saved), check(expected)
    assert (seen.rows, seen.columns) == (meant.rows, meant.columns)
    assert tuple(x for x in seen.cautions if "not Unicode" not in x) == meant.cautions
    assert sorted(saved.identifier.cells.tolist()) == [row[0] for row in rows[1:]]
    ages = [row[1] for row in rows[1:] if row[1] is not None]
    if len(ages) >= 5 and len(set(ages)) > 1:  # so there is something to learn from
        ours, theirs = (draw_sample(cohort, "dx").dataset for cohort in (saved, expected))
        theirs = theirs.take([int(row[0]) for row in shuffled[1:]])
        assert (ours.sheet.questions, ours.classes) == (theirs.sheet.questions, theirs.classes)
        assert_array_equal(ours.sheet.codes, theirs.sheet.codes)
        assert_array_equal(ours.labels, theirs.labels)


PIECES = [
    *',,,;;\t"\n\n\n\r 012.-é',
    "id",
    "gain",
    "dx",
    "NA",
    "yes",
    "Total",
    "a___1",
    "a_complete",
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*PIECES, "redcap_event_name"]), max_size=40).map("".join))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        assert check(NamedBytes("table.csv", text.encode())).rows > 0
    except InputError as error:
        assert "table.csv" in str(error)
