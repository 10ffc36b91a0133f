"""Columns and files that only look like something else."""

import numpy as np
import pandas as pd
import pytest

import cupula
from cupula.cohort.match import sheet_for
from cupula.cohort.read import read_cohort
from cupula.errors import InputError
from cupula.files import NamedBytes
from cupula.forms.questions import Question
from cupula.forms.redcap import data_dictionary
from cupula.studies.sample import draw_sample
from cupula.tables.read import read_grid

ROWS = 60
RANDOM = np.random.default_rng(0)


def frame(**columns):
    table = {"diagnosis": ["bppv", "menieres"], "vomiting": ["yes", "no", "no"], **columns}
    return pd.DataFrame({name: np.resize(values, ROWS) for name, values in table.items()})


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("id_migraine", [0, 1, 2, 3], "number"),
        ("id_clinic", RANDOM.integers(1, 9_000, ROWS), "identifier"),
        ("falls_to_date", [0, 1, 2, 7], "number"),
        ("up_to_date", ["fully", "partly"], "unordered"),
        ("visit_date", [45_292, 45_310, 45_400], "date"),
        ("platelets", RANDOM.integers(150_000, 400_000, ROWS), "number"),
        ("PT", RANDOM.integers(70, 120, ROWS), "number"),
        ("pt", np.arange(ROWS) // 2 + 1, "identifier"),
        ("gain_days", [1, 2, 70, 3], "number"),
        ("gain", ["０．９８", "0.5"], "number"),
        ("sex", ["F"], "unordered"),
        ("falls", ["T", "F"], "yes_no"),
        ("falls", ["VERDADERO", "FALSO"], "yes_no"),
        ("falls", ["да", "нет"], "yes_no"),
        ("falls", ["ja", "nein", "k.A."], "yes_no"),
        ("grade", ["=1+1", "=SUM(A1)", "mild"], "unordered"),
    ],
)
def test_a_column_is_what_it_holds(name, values, kind):
    assert read_cohort(frame(**{name: values})).column(name).kind == kind


@pytest.mark.parametrize(
    ("values", "caution"),
    [
        ([f"{100 + n}/80" for n in range(ROWS - 2)], "values in q are not plain numbers"),
        ([f"{n}%" for n in range(ROWS - 2)], "values in q are not plain numbers"),
        ([f"${n}.5" for n in range(ROWS)], "values in q are not plain numbers"),
        (["x", "x", ""], "only ticks and blanks in q"),
        (["yes", "yes", ""], "only ticks and blanks in q"),
    ],
)
def test_no_predictor_is_dropped_in_silence(values, caution):
    sample = draw_sample(read_cohort(frame(q=values)), "diagnosis")
    assert "q" in dict(sample.unused)
    assert caution in " ".join(sample.cautions)


def test_a_formula_among_numbers_is_still_reported():
    with pytest.raises(InputError, match=r"column age: '=1\+1' is not a number"):
        cupula.check(frame(age=[*range(20, 79), "=1+1"]))


def test_a_giveaway_is_found_in_a_long_table():
    diagnosis = RANDOM.integers(0, 3, 9_000)
    table = pd.DataFrame(
        {
            "diagnosis": diagnosis,
            "fee": diagnosis + RANDOM.random(9_000),
            "age": diagnosis + RANDOM.normal(size=9_000),
        }
    )
    assert [caution.split()[0] for caution in cupula.check(table).cautions] == ["fee"]


def test_a_header_is_not_taken_for_a_title_over_one_wide_row():
    with pytest.raises(InputError, match="row 2 there are more cells"):
        cupula.check(NamedBytes("t.csv", b"diagnosis\nBPPV, left\nneuritis\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "±", "°/s²", "ÄÖÜ", "Ménière’s", "coding: cp1252 µ"])
def test_odd_text_in_any_encoding(word, encoding):
    grid = read_grid(NamedBytes("t.csv", f"{word}\n{word}1\n".encode(encoding)))
    assert (grid.names, grid.columns[0].tolist()) == ((word,), [f"{word}1"])


def test_the_identifier_caution_goes_where_predictors_are_chosen():
    table = frame(mrn=range(ROWS), gain=np.linspace(0.25, 0.65, 7))
    caution = "mrn looks like an identifier, so it is never a predictor."
    assert caution in cupula.check(table).cautions
    assert caution in draw_sample(read_cohort(table), "diagnosis").cautions
    validation = cupula.validate("recovery", table, "vomiting", event="yes")
    assert caution not in validation.results.cautions


VISITS = NamedBytes(
    "export.csv",
    b"record_id,redcap_event_name,gain\n"
    b"1,week_10_arm_1,0.9\n2,baseline_arm_1,0.5\n2,week_10_arm_1,0.8\n",
)


@pytest.mark.parametrize("name", ["gain_week_10", "GAIN_week10", "gain_week_10_arm_1"])
def test_an_event_is_found_under_the_names_that_users_try(name):
    assert read_cohort(VISITS).numbers(name).tolist() == [0.9, 0.8]


def test_a_field_on_several_occasions():
    cohort = read_cohort(VISITS)
    assert cohort.baseline("gain").name == "gain_baseline"
    assert cohort.follow_up("gain").name == "gain_week_10"
    with pytest.raises(InputError, match="Name one: gain_baseline or gain_week_10"):
        cohort.named("gain")
    assert read_cohort(VISITS, exclude="gain").excluded == ("gain_baseline", "gain_week_10")


def test_a_model_takes_the_baseline_and_says_so():
    scores = cupula.predict("recovery", VISITS)
    alone = cupula.predict("recovery", pd.DataFrame({"id": [1, 2], "gain": [None, 0.5]}))
    np.testing.assert_array_equal(scores.predictions.probabilities, alone.predictions.probabilities)
    assert any("gain_baseline is used" in caution for caution in scores.cautions)


@pytest.mark.parametrize("last", [b"All,140", b"n = 4,140", b",35"])
def test_totals_under_any_word_or_none(last):
    with pytest.raises(InputError, match=r"row 6, .* totals"):
        cupula.check(NamedBytes("t.csv", b"id,age\n1,30\n2,40\n3,50\n4,20\n" + last))


def test_a_patient_of_average_age_is_no_total():
    assert cupula.check(NamedBytes("t.csv", b"id,age\nAnn,30\nBob,40\nCy,50\nDee,40.0")).rows == 4


def test_blanks_in_a_lone_column_are_missing_values():
    seen = cupula.check(pd.DataFrame({"falls": [1, None, None, 5, None]}))
    assert (seen.rows, seen.columns["falls"].missing) == (5, 3)


def test_the_site_of_a_lesion_is_no_centre():
    assert read_cohort(frame(site=["utricle", "posterior canal"])).centre is None


def test_pandas_categories_that_are_numbers_stay_categories():
    table = frame(trigger=[1, 2, 3]).astype({"trigger": "category"})
    assert cupula.check(table).columns["trigger"].type == "unordered"


def test_a_negative_level_is_exported_with_a_code_that_needs_no_escape():
    question = Question("change", "ordered", "Change", ("-1", "0", "1"))
    assert ["", "minus_1, -1 | 0, 0 | 1, 1"] in data_dictionary("form", [question]).values()
    cohort = read_cohort(NamedBytes("t.csv", b"record_id,change\n1,minus_1\n2,1\n"))
    assert sheet_for(cohort, [question])["change"].tolist() == [0, 2]


def test_of_labels_that_differ_in_letter_case_the_commonest_is_shown():
    answers = pd.Categorical(["mild", "mild", "MILD", "bad"], ["mild", "MILD", "bad"], ordered=True)
    assert cupula.check(pd.DataFrame({"q": answers})).columns["q"].levels == {"mild": 3, "bad": 1}
