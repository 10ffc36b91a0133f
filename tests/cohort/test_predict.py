import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

from cupula import load_model, predict
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.match import match_cautions, sheet_for
from cupula.cohort.read import read_cohort
from cupula.forms.questions import Question
from cupula.studies.outcome import labels_for
from cupula.tables.write import to_csv

SICK = Question("sick", "yes_no", "Have you vomited?")
SEX = Question("sex", "unordered", "Sex", ("female", "male"))
SPAN = Question(
    "span", "ordered", "How long?", ("<2 min", ">2 min", "days"), {"days": "A day or so"}
)
GRADE = Question("grade", "unordered", "Grade", ("1", "2", "10"))
MINUTES = Question("minutes", "number", "Minutes", unit="minutes")
THREE = "hearing_worse_before_attacks,with_migraine,spontaneous_for_hours"


@pytest.fixture
def score(run, save, tmp_path):
    def rows(model, content):
        run("predict", model, save(content), "--out", tmp_path / "out.csv", "--force")
        return list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))

    return rows


@pytest.mark.parametrize(
    ("question", "cells", "codes"),
    [
        (SICK, ["no", "No"], [0, 0]),
        (SICK, [1, 0, None], [1, 0, nan]),
        (SICK, ["Y", "maybe", "don't know", "absent"], [1, inf, nan, 0]),
        (SICK, [1, 2], [inf, inf]),
        (SICK, [None, None], [nan, nan]),
        (SEX, ["f"], [0]),
        (SEX, ["MALE", "M", "other", "1"], [1, 1, inf, inf]),
        (SPAN, ["> 2 min", "lt_2_min", "a day or so", "2 min"], [1, 0, 2, inf]),
        (GRADE, [10.0, 1.0, 3.0], [2, 0, inf]),
        (MINUTES, [0, 1], [0, 1]),
        (MINUTES, ["1,5", "<2", "yes"], [1.5, inf, inf]),
    ],
)
def test_answers_match_whatever_type_this_table_gives_them(question, cells, codes):
    for header in (question.name.upper(), question.text):
        cohort = read_cohort(pd.DataFrame({"other": "#REF!", header: cells}))
        assert_array_equal(sheet_for(cohort, [question])[question.name], codes)


def test_a_code_stands_in_for_its_label_only_where_that_is_safe():
    entry = CodebookEntry(codes={"1": "Seconds", "2": "Hours"})
    names = ("grade", "minutes", "sick")
    frame = pd.DataFrame(dict.fromkeys(names, (1, 2)))
    cohort = read_cohort(frame, codebook=Codebook(columns=dict.fromkeys(names, entry)))
    assert_array_equal(
        sheet_for(cohort, [GRADE, MINUTES, SICK]).codes, [[0, inf, inf], [1, inf, inf]]
    )


def test_outcomes_match_a_models_classes():
    cohort = read_cohort(pd.DataFrame({"dx": ["BPPV", "Vestibular migraine", "flu", None], "x": 1}))
    assert_array_equal(labels_for(cohort, "dx", ["vestibular_migraine", "bppv"]), [1, 0, -2, -1])


def test_a_row_for_each_row_with_its_identifier(score):
    rows = score("recovery", "ID;Gain;x;x\n007;0,6;;\n007;<0.2;;\n=1+1;;;\n9;53;;\n")
    assert list(rows[0]) == ["ID", "prediction", "p_not_recovered", "p_recovered", "note"]
    assert [row["ID"] for row in rows] == ["007", "007", "'=1+1", "9"]
    assert float(rows[0]["p_recovered"]) == pytest.approx(0.45, abs=0.005)  # the paper's Table 1
    assert all(row["note"] and not row["prediction"] + row["p_recovered"] for row in rows[1:])


def test_one_patient_keeps_an_identifier_that_looks_like_yes(score):
    assert score("recovery", "id,gain\n1,0.6\n")[0]["id"] == "1"


def test_without_an_identifier_an_empty_row_keeps_its_place(score):
    rows = score("three-questions", f"{THREE}\nyes,no,no\n,,\n\nno,no,no\n\n")
    assert [row["prediction"] for row in rows] == ["menieres", "", "bppv"]
    assert [bool(row["prediction"]) for row in score("recovery", 'gain\n\n0.3\n""\n')] == [0, 1, 0]
    frame = pd.DataFrame({"id": ["a", None, "c"], "gain": [0.3, nan, 0.7]})
    scored = predict("recovery", frame).to_frame()
    assert scored[["id", "prediction"]].to_numpy().tolist() == [
        ["a", "not_recovered"], ["", ""], ["c", "recovered"],
    ]  # fmt: skip


def test_absent_columns_are_all_named_unless_the_model_can_do_without(run, save, score, tmp_path):
    table, out = save("with_migraine,age\nyes,40\n"), tmp_path / "none.csv"
    said = run("predict", "three-questions", table, "--out", out, status=2).stderr
    assert "hearing_worse_before_attacks and spontaneous_for_hours" in said
    assert not out.exists()
    assert score("history", "turning_in_bed,attack_minutes\nyes,0.5\n")[0]["prediction"] == "bppv"


def test_the_input_is_never_overwritten(run, save):
    table = save("gain\n0.4\n")
    run("predict", "recovery", table, "--out", table, status=2)
    assert table.read_text() == "gain\n0.4\n"


def test_text_never_becomes_a_formula():
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "a;=1", "-1.5", 'say "a, b"\nc', None]
    written = to_csv({"=x": texts, "y": np.full(len(texts), -0.25)}).decode()
    header, *rows = csv.reader(written.splitlines(keepends=True))
    assert header == ["'=x", "y"]
    assert [row[0] for row in rows] == [
        "'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "'\t'=1", "a;'=1", "-1.5", 'say "a, b"\nc', "",
    ]  # fmt: skip
    assert {row[1] for row in rows} == {"-0.25"}


def test_scoring_a_file_imports_no_heavy_library(save, tmp_path):
    script = (
        "import sys, cupula; cupula.predict('recovery', sys.argv[1], out=sys.argv[2]);"
        "cupula.check(sys.argv[1]); print({'pandas', 'scipy', 'numba', 'sklearn'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", script, save("id;gain\nA-1;0,4\n"), tmp_path / "out.csv"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


def test_a_file_with_other_content_is_replaced_only_by_force(run, save):
    table, theirs = save("id,gain\n1,0.4\n"), save("id,gain,prediction\n2,0.6,good\n", "b.csv")
    assert "--force" in run("predict", "recovery", table, "--out", theirs, status=2).stderr
    assert theirs.read_text().endswith("good\n")
    run("predict", "recovery", table, "--out", theirs, "--force")
    run("predict", "recovery", table, "--out", theirs)
    run("predict", "recovery", save("gain\n0.5\n", "c.csv"), "--out", theirs, status=2)
    run("predict", "recovery", table, "--out", table, "--force", status=2)


@pytest.mark.parametrize(
    ("header", "entry", "cells"),
    [
        ("t", CodebookEntry(name="minutes", unit="hours"), [2, "30 min"]),
        ("Duration (hours)", CodebookEntry(name="minutes"), [2, 0.5]),
        ("attack_seconds", CodebookEntry(name="minutes"), [7200, 30 * 60]),
        ("minutes", CodebookEntry(), ["2 Stunden", 30]),
    ],
)
def test_a_column_in_another_unit_is_converted(header, entry, cells):
    cohort = read_cohort(pd.DataFrame({header: cells}), codebook=Codebook(columns={header: entry}))
    assert_array_equal(sheet_for(cohort, [MINUTES])["minutes"], [120, 30])
    assert not cohort.problems


def test_how_a_column_was_read_reaches_the_scores_and_no_cell_reaches_a_report():
    frame = pd.DataFrame({"age": [*range(40, 60), 998], "unused": [*range(20), 999]})
    frame["vomiting"] = ["yes"] * 20 + ["ask Mrs Quill"]
    assert predict("history", frame).predictions.declined[-1]
    cautions = " ".join(predict("history", frame, accept_suggestions=True).cautions)
    assert "row 21, column vomiting: 'ask Mrs Quill'" in cautions
    assert "unused" not in cautions
    cohort = read_cohort(frame)
    sheet = sheet_for(cohort, load_model("history").questions, partial=True)
    public = " ".join(match_cautions(cohort, sheet))
    assert "column vomiting" in public and "Quill" not in public and "row 21" not in public
