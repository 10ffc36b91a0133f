"""A cell that could mean two things is named, never guessed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from cohort.steps import for_study, suggested
from cupula import InputError, check
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.match import sheet_for
from cupula.cohort.read import read_cohort
from cupula.cohort.suggest.settle import Use
from cupula.files import NamedBytes
from cupula.forms.questions import UNRECOGNISED, Question
from cupula.studies.outcome import event_indicator
from cupula.studies.sample import draw_sample

SEEDS = st.integers(0, 10**6)
MEASURES = {
    "flag": lambda random: random.integers(0, 2, 200),
    "grade": lambda random: random.integers(1, 6, 200),
    "years": lambda random: random.integers(18, 100, 200),
    "handicap": lambda random: 2 * random.integers(0, 51, 200),
    "saturation": lambda random: random.integers(94, 100, 200),
    "change": lambda random: random.integers(-9, 10, 200),
    "direction": lambda random: random.integers(-1, 2, 200),
    "celsius": lambda random: random.normal(37, 0.6, 200).round(1),
    "metres": lambda random: random.normal(1.7, 0.1, 200).round(2),
    "mmol": lambda random: random.lognormal(1.8, 0.25, 200).round(1),
    "skewed": lambda random: random.lognormal(0, 1.5, 200).round(3),
}


def table(text):
    return NamedBytes("t.csv", text.encode())


@given(SEEDS, st.sampled_from([*MEASURES]))
def test_an_ordinary_measurement_is_read_whole_and_without_a_word(seed, measure):
    values = MEASURES[measure](np.random.default_rng(seed))
    cohort = read_cohort(pd.DataFrame({"x": values}))
    assert_array_equal(cohort.numbers("x"), values)
    assert check(cohort).cautions == check(cohort).suggestions == ()


@given(
    SEEDS,
    st.sampled_from(
        [("flag", [9]), ("flag", [8, 9]), ("flag", [-9, 99]), ("grade", [9]), ("grade", [77, 88]),
         ("years", [998]), ("years", [-1]), ("years", [-2, -1, 999]), ("handicap", [-1]),
         ("change", [-99, 99]), ("celsius", [99.9]), ("metres", [-999]), ("mmol", [9999])]
    ),
)  # fmt: skip
def test_a_code_that_stands_apart_is_read_as_written_until_it_is_settled(seed, case):
    measure, codes = case
    values = MEASURES[measure](np.random.default_rng(seed))
    frame = pd.DataFrame({"x": [*values, *codes]})
    assert_array_equal(read_cohort(frame).numbers("x"), frame["x"])
    [found] = check(frame).suggestions
    assert (found.code, found.values) == ("missing_code", tuple(sorted(codes)))
    blank, real = (for_study(frame, codebook=addition) for _, addition in found.answers)
    assert_array_equal(blank.numbers("x"), [*values, *[nan] * len(codes)])
    assert_array_equal(real.numbers("x"), frame["x"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("left_1k", [-5, *range(0, 70, 5)]),
        ("left_4k", [-5, *range(20, 80, 5)]),
        ("admissions", np.repeat([0, 1, 2, 3, 4, 9], [55, 55, 27, 9, 3, 1])),
        ("spv", np.repeat(range(-1, 13), [1, 2, 4, 7, 10, 14, 16, 14, 10, 7, 4, 2, 1, 1])),
        ("income", np.random.default_rng(0).integers(37_000, 54_000, 200)),
        ("head_tilt", range(-1, 15)),
        ("falls", [0, 1, 2, 3, 4] * 3 + [9]),
        ("gain_days", [1, 2, 2, 3, 1, 70]),
        ("PT", np.random.default_rng(0).integers(70, 120, 200)),
    ],
)
def test_a_real_value_that_looks_like_a_code_stops_nothing(name, values):
    assert_array_equal(for_study(pd.DataFrame({name: values})).numbers(name), values)


@pytest.mark.parametrize("counts", [[55, 55, 27, 9, 3, 2], [30, 30, 30, 30, 30, 1]])
def test_a_nine_that_is_common_or_ends_no_tail_is_asked_about(counts):
    table = pd.DataFrame({"x": np.repeat([0, 1, 2, 3, 4, 9], counts)})
    assert [(x.code, x.stops) for x in check(table).suggestions] == [("missing_code", True)]


def test_a_later_answer_overrules_an_earlier_one():
    table = pd.DataFrame({"x": [*range(18, 80), 999]})
    missing, valid = (addition for _, addition in check(table).suggestions[0].answers)
    assert for_study(table, codebook=missing.merged(valid)).numbers("x")[-1] == 999
    assert np.isnan(for_study(table, codebook=valid.merged(missing)).numbers("x")[-1])


def test_a_nine_is_not_counted_as_no_event():
    cohort = for_study(
        pd.DataFrame({"died": [0, 1] * 6 + [9], "id": [*range(12), 99]}), accept=True
    )
    assert_array_equal(event_indicator(cohort, "died", "1")[-3:], [0, 1, nan])
    assert cohort.identifier.cells[-1] == "99"


@given(
    SEEDS,
    st.sampled_from([("celsius", 1.8, 32), ("metres", 100, 0), ("mmol", 18, 0)]),
    st.integers(5, 150),
)
def test_two_scales_in_one_column_are_named(seed, case, converted):
    measure, factor, offset = case
    values = MEASURES[measure](np.random.default_rng(seed))
    values[:converted] = values[:converted] * factor + offset
    assert suggested(pd.DataFrame({"x": values})) == [("two_units", "x")]


def test_real_cohorts_raise_only_the_suggestions_that_they_need(reference):
    paths = [*reference.glob("cohorts/*.csv"), *reference.glob("visits/*.csv")]
    found = {path.stem: suggested(path, Use("diagnosis")) for path in paths}
    assert {name: codes for name, codes in found.items() if codes} == {
        "heart-development": [("missing_code", "chol")],
        "heart-validation": [("missing_code", "trestbps"), ("missing_code", "chol")],
        "depression-visits": [("repeated_patient", "id")],
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id;n\n1;1.440\n2;30\n", "'1.440' could be a decimal or thousands"),
        ("id\tn\n1\t1.440\n2\t30\n", "'1.440' could be a decimal or thousands"),
        ('gain,n\n0.5,"1,3"\n0.6,2\n', "'1,3' could be a decimal or a list of choices"),
        ('gain,n\n0.5,"10,2"\n0.6,2\n', "'10,2' could be a decimal or a list of choices"),
        ("gain;n\n0.5;1,3\n0.6;2,4\n", "'1,3' could be a decimal or a list of choices"),
    ],
)
def test_a_mark_that_nothing_settles_is_named(text, said):
    with pytest.raises(InputError, match=said):
        check(table(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,n\n1,1.440\n2,30\n", [1.44, 30]),
        ("gain;n\n0.5;1.440\n0.6;30\n", [1.44, 30]),
        ("n\n1.023\n", [1.023]),
        ("gain;n\n0,5;1,3\n0,6;2\n", [1.3, 2]),
        ('gain,n\n0.5,"1,3"\n0.6,"5,1"\n', [1.3, 5.1]),
    ],
)
def test_a_mark_that_the_table_settles_is_read(text, expected):
    assert_array_equal(read_cohort(table(text)).numbers("n"), expected)


@pytest.mark.parametrize(
    ("cells", "kind", "codes"),
    [
        (["S", "N"], "yes_no", [1, 0]),
        (["O", "n", "Oui"], "yes_no", [1, 0, 1]),
        (["pos", "Neg", "not done"], "yes_no", [1, 0, nan]),
        (["present", "absent"], "yes_no", [1, 0]),
        (["Y", "O"], "unordered", [1, 0]),
        (["S", "M", "N"], "unordered", [2, 0, 1]),
        (["positive", "negative", "no"], "unordered", [2, 0, 1]),
    ],
)
def test_a_word_says_yes_or_no_by_the_company_that_it_keeps(cells, kind, codes):
    cohort = read_cohort(pd.DataFrame({"x": cells}))
    assert cohort.column("x").kind == kind
    assert_array_equal(cohort.column("x").codes, codes)
    if kind == "yes_no":
        assert_array_equal(sheet_for(cohort, [Question("x", "yes_no", "X?")])["x"], codes)


@given(
    st.permutations(["0", "1"]),
    st.lists(st.text("bcdghkl", min_size=4, max_size=8), min_size=2, max_size=2, unique=True),
    st.sampled_from(
        [Question("x", "yes_no", "X"), Question("x", "number", "X"),
         Question("x", "ordered", "X", ("no", "sometimes", "yes"))]
    ),
)  # fmt: skip
def test_a_label_is_never_overruled_by_its_code(codes, labels, question):
    codebook = Codebook(columns={"x": CodebookEntry(codes=dict(zip(codes, labels, strict=True)))})
    cohort = read_cohort(pd.DataFrame({"x": codes}), codebook=codebook)
    assert (sheet_for(cohort, [question])["x"] == UNRECOGNISED).all()


@pytest.mark.parametrize(
    "second",
    [
        "Patient number,How old are you?,Were you sick?,Final diagnosis",
        ",years,yes/no,",
        ",-,-,",
        'Number,Age,Sick?,Diagnosis\n{"ImportId":"a"},{"ImportId":"b"},{"ImportId":"c"},{"Id":"d"}',
    ],
)
def test_a_second_header_is_no_patient(second):
    body = "".join(f"{n},{40 + n},{n % 2},{'AB'[n % 3 > 0]}\n" for n in range(12))
    assert suggested(table(f"id,age,sick,dx\n{second}\n{body}"))[0] == ("second_header", "")
    seen = check(table(f"id,age,sick,dx\n{second}\n{body}"), accept_suggestions=True)
    assert seen.columns == check(table(f"id,age,sick,dx\n{body}")).columns


@given(st.integers(2, 50), st.sampled_from(["0", "no", "#DIV/0!"]))
def test_a_formula_copied_past_the_last_patient_makes_no_patients(extra, result):
    rows = ["P1,0.4,50,1", "P2,0.8,60,0", "P3,0.6,70,1", *[f",,,{result}"] * extra]
    table = NamedBytes("table.csv", "\n".join(["id,gain,age,recovered", *rows]).encode())
    assert suggested(table) == [("filler_rows", "")]
    assert check(table, accept_suggestions=True).rows == 3


def test_a_first_patient_with_rare_answers_is_a_patient():
    body = "".join(f"P{n},{40 + n},no,BPPV\n" for n in range(12))
    assert check(table(f"id,age,sick,dx\nPx,unknown,yes,Schwannoma\n{body}")).rows == 13


@pytest.mark.parametrize(
    ("last", "shown"),
    [
        ("závrať".encode("cp1250")[:-1] + "č".encode("cp1250"), "'závraè'"),
        ("болезнь".encode("cp1251"), "'áîëåçíü'"),
        ("Menière".encode(), "'MeniÃ¨re'"),
    ],
)
def test_a_file_that_is_not_unicode_shows_how_it_was_read(last, shown):
    rows = [b"Meni\xe8re,%d,\n" % n for n in range(6)] + [b"%s,%d,\n" % (last, n) for n in range(6)]
    data = b"dx,x,name\n" + b"".join(rows) + b"BPPV,1,M\xfcller\n"
    cohort = read_cohort(NamedBytes("t.csv", data))
    seen = check(cohort)
    assert "Windows-1252" in seen.cautions[0] and shown.strip("'") in seen.columns["dx"].levels
    assert draw_sample(cohort, "dx").cautions[0] == seen.cautions[0]
