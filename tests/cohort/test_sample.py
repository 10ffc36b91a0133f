import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from cohort.steps import for_study
from cupula import InputError, check
from cupula.cohort.read import read_cohort
from cupula.studies.disclosure import with_rare_texts_pooled
from cupula.studies.outcome import event_indicator, outcome_classes
from cupula.studies.sample import draw_sample

ROWS = 60
RANDOM = np.random.default_rng(0)
CLASSES = np.arange(ROWS) % 3 + 1
NOISE = RANDOM.normal(size=ROWS)


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


def sample(**columns):
    return draw_sample(for_study(pd.DataFrame({"dx": CLASSES, "x": NOISE} | columns)), "dx")


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("PatientID", RANDOM.permutation(10**4)[:ROWS], "identifier"),
        ("lfd", RANDOM.permutation(ROWS) + 1000, "identifier"),
        ("lfd", np.sort(RANDOM.permutation(100)[:ROWS]), "identifier"),
        ("akte", RANDOM.integers(10**6, 10**7, ROWS), "identifier"),
        ("akte", [f"{n * 17:04}" for n in range(ROWS)], "identifier"),
        ("akte", [f"DZ-{n}" for n in range(ROWS)], "identifier"),
        ("story", [f"came in on day {n} with her son" for n in range(ROWS)], "text"),
        ("seen", cycle("05.01.2024", "6 Feb 2024", "2024-03-07 10:00"), "date"),
        ("velocity", RANDOM.normal(150, 30, ROWS), "number"),
        ("latency", RANDOM.permutation(5000)[:ROWS], "number"),
        ("age", np.arange(ROWS) + 20, "number"),
        ("score", cycle(0, 1, 2, 3), "number"),
        ("sick", cycle(0, 1), "yes_no"),
        ("sick", cycle("Y", "no", "TRUE", " Ja", "don't know"), "yes_no"),
        ("sick", cycle("+", "-"), "yes_no"),
        ("rehab_complete", cycle(0, 1), "yes_no"),
        ("site", cycle("left", "right"), "unordered"),
        ("pt", RANDOM.normal(12, 1, ROWS), "number"),
        ("sex", cycle("f", "m"), "unordered"),
        ("case", cycle("left", "right"), "unordered"),
        ("often", cycle("Often", "never", "sometimes"), "ordered"),
        ("falls", cycle("3+", "0", "1-2"), "ordered"),
    ],
)
def test_what_a_column_is_taken_for(name, values, kind):
    drawn = sample(**{name: values})
    types = {question.name: question.type for question in drawn.dataset.sheet.questions}
    assert check(pd.DataFrame({name: values})).columns[name].type == kind
    assert types.get(name) == (None if name in dict(drawn.unused) else kind)
    assert (name in types) == (kind not in ("identifier", "text", "date"))


def test_levels_are_ordered_by_meaning_and_spelled_as_most_rows_spell_them():
    sheet = sample(
        often=cycle("always", "Never", "never", "NEVER ", "never", "sometimes"),
        falls=cycle("10+", "0", "2-9", "1"),
    ).dataset.sheet
    assert sheet.question("often").levels == ("never", "sometimes", "always")
    assert sheet.question("falls").levels == ("0", "1", "2-9", "10+")


def test_columns_that_cannot_predict_are_listed_with_their_reason():
    drawn = sample(
        same=1.5,
        empty=None,
        centre=cycle("A", "B", None),
        simulated="yes",
        intake_complete=cycle(0, 2),
    )
    assert dict(drawn.unused) == {
        "same": "the same for everyone who answered",
        "empty": "empty",
        "centre": "the centre",
        "simulated": "the mark of simulated patients",
        "intake_complete": "REDCap's own column",
    }
    assert drawn.simulated
    assert drawn.dataset.centre_names == ("A", "B", "not stated")


def test_coded_diagnoses_are_classes_and_blanks_are_left_out():
    drawn = sample(dx=cycle(10.0, 2.0, 1.0, nan))
    assert drawn.dataset.classes == ("1", "2", "10")
    assert (drawn.flow.rows, drawn.flow.included) == (60, 45)
    assert_array_equal(drawn.dataset.labels[:4], [2, 1, 0, 2])
    assert_array_equal(drawn.dataset.sheet["x"], NOISE[drawn.rows])


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"icd": [f"H81.{n}" for n in CLASSES]}, "icd alone predicts dx"),
        ({"later": CLASSES + NOISE / 10}, "later alone predicts dx"),
        ({"dx": [7, *CLASSES[1:]]}, "too small to learn or to judge reliably: 7."),
        ({"mrn": range(ROWS)}, "mrn looks like an identifier"),
        ({"rare": cycle(1, 0, None, None, None)}, "missing in rare"),
    ],
)
def test_check_and_a_study_give_the_same_cautions(columns, said):
    assert not sample().cautions
    cautions = sample(**columns).cautions
    assert said in " ".join(cautions)
    assert check(pd.DataFrame({"dx": CLASSES, "x": NOISE} | columns)).cautions == cautions


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"dx": "BPPV"}, "only one class"),
        ({"dx": None}, "no values"),
        ({"dx": NOISE}, "is a measurement"),
        ({"dx": RANDOM.integers(20, 90, ROWS)}, "too few patients share one"),
        ({"dx": [1, 2, 1, 2] + [None] * (ROWS - 4)}, "Only 4 patients"),
        ({"x": 1}, "no column that could predict dx"),
        ({"id": [0, *range(ROWS - 1)]}, "id='id'"),
    ],
)
def test_no_study_is_possible(columns, said):
    with pytest.raises(InputError, match=said):
        sample(**columns)


def test_an_unreadable_cell_is_reported_even_where_patients_are_too_few():
    with pytest.raises(InputError, match="row 2, column x"):
        draw_sample(read_cohort(pd.DataFrame({"dx": [*"aab"], "x": [1, "<2", 3]})), "dx")


def test_pooling_rare_answers_does_not_change_the_centre():
    site = ["cerebellum", *cycle("inner", "outer")[1:]]
    cohort = read_cohort(pd.DataFrame({"dx": CLASSES, "site": site, "centre": cycle("A", "B")}))
    assert with_rare_texts_pooled(cohort, "dx", None, None).centre_names == ("A", "B")


def test_codes_may_have_decimals_and_an_age_is_no_diagnosis():
    assert sample(dx=cycle(386.11, 386.0, 346.8)).dataset.classes == ("346.8", "386", "386.11")
    with pytest.raises(InputError, match="is a measurement"):
        outcome_classes(read_cohort(pd.DataFrame({"age": np.arange(500) % 25 + 30})), "age")


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="Did you mean 'exclude'"):
        check(pd.DataFrame({"x": [1]}), exlude="x")


def test_more_than_a_hundred_classes():
    with pytest.raises(InputError, match="more than 100"):
        outcome_classes(read_cohort(pd.DataFrame({"dx": np.arange(1010) % 101})), "dx")


def test_an_event_in_any_spelling():
    cohort = read_cohort(
        pd.DataFrame({"a": ["Y", "no", None, "TRUE"], "b": ["Poor", "x", "unknown", "poor"]})
    )
    assert_array_equal(event_indicator(cohort, "a", "1"), [1, 0, nan, 1])
    assert_array_equal(event_indicator(cohort, "B", "POOR"), [1, 0, nan, 1])
    with pytest.raises(InputError, match="No patient has 'bad'"):
        event_indicator(cohort, "b", "bad")


def test_gains_are_checked_only_among_gains():
    columns = {
        "a": [0.4, 53, 0.6],
        "glu": [148, 85, 89],
        "gain": [40, 53, 60],
        "t": ["x", "y", "x"],
    }
    cohort = read_cohort(pd.DataFrame(columns))
    assert_array_equal(cohort.gains("glu"), [148, 85, 89])
    for name, said in {
        "a": "row 2, column a: '53'",
        "gain": "percent",
        "t": "not a number",
    }.items():
        with pytest.raises(InputError, match=said):
            cohort.gains(name)
    with pytest.raises(InputError, match="Did you mean 'glu'"):
        cohort.column("gluc")


@pytest.mark.parametrize(
    ("name", "patients", "classes", "predictors"),
    [("vertigo", 446, 6, 5), ("dermatology", 366, 6, 34), ("audiology", 226, 24, 69)],
)
def test_real_cohorts_keep_every_patient_and_predictor(
    reference, name, patients, classes, predictors
):
    dataset = draw_sample(read_cohort(reference / "cohorts" / f"{name}.csv"), "diagnosis").dataset
    assert dataset.sheet.codes.shape == (patients, predictors)
    assert len(dataset.classes) == classes
