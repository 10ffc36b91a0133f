"""Settling a suggestion writes the codebook, and a model carries what it says."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

import cupula
from cohort.steps import for_study, suggested
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.read import read_cohort
from cupula.cohort.suggest.settle import UnsettledError, Use
from cupula.files import NamedBytes
from cupula.records import to_json
from cupula.simulate.recovery import recovery_cohort
from cupula.studies.outcome import event_indicator
from cupula.studies.predictors import unused_columns

RECOVERY = Use(follow_up="gain_10_weeks", binary=True)


def heart(seed):
    random = np.random.default_rng(seed)
    cholesterol = random.normal(240, 35, 200).round()
    ill = np.where(cholesterol + random.normal(0, 40, 200) > 240, "yes", "no")
    table = pd.DataFrame({"chol": cholesterol, "smokes": random.integers(1, 3, 200), "ill": ill})
    return table.assign(chol=table.chol.mask(table.index < 30, 0))


def test_a_study_stops_once_and_one_flag_writes_the_codebook(save, run, tmp_path):
    rows = [f"P{n},{999 if n == 3 else 30 + n},{'AB'[n % 2]}" for n in [*range(30), 7]]
    table = save("\n".join(["id,age,dx", "Number,Age in years,Diagnosis", *rows, "Total,2300,"]))
    with pytest.raises(UnsettledError) as stop:
        cupula.fit_tree(table, "dx")
    codes = {x.code for x in stop.value.suggestions}
    assert codes == {"second_header", "totals_row", "missing_code", "repeated_patient"}
    assert 'missing = ["999"]' in str(stop.value) and not stop.value.problems
    run("check", table, "--accept-suggestions", "--write-codebook", tmp_path / "c.toml")
    seen = cupula.check(table, codebook=tmp_path / "c.toml")
    assert (seen.rows, seen.columns["age"].max, seen.suggestions) == (31, 59, ())


def test_only_the_columns_that_a_command_reads_can_stop_it():
    table = heart(0)
    assert suggested(table) == [("missing_code", "chol")]
    assert not suggested(table, Use("ill", predictors=["smokes"]))
    assert not suggested(table, exclude="chol")


def test_a_model_carries_its_recodings_and_no_rare_text():
    table = heart(0).astype({"smokes": object})
    table.loc[50, "smokes"] = "ask Mrs Quill"
    smokes = CodebookEntry(codes={"1": "yes", "2": "no"}, missing=("ask Mrs Quill",))
    codebook = Codebook(columns={"smokes": smokes})
    study = cupula.fit_risk(table, "ill", resamples=5, codebook=codebook, accept_suggestions=True)
    model = study.model
    assert "In chol, 0 was read as “not known”" in study.results.methods["7"]
    assert "Quill" not in to_json(model) + to_json(study.results)

    later = heart(1)
    plain = later.assign(chol=later.chol.replace(0, nan), smokes=later.smokes.map({1: "y", 2: "n"}))
    coded, meant = (cupula.predict(model, x).predictions.probabilities for x in (later, plain))
    assert_array_equal(coded, meant)
    assert np.isnan(model.sheet({"chol": 0})["chol"]).all()
    assert "In chol, 0" in cupula.validate(model, later, "ill").results.methods["7"]

    coded_otherwise = plain.assign(smokes=2 - later.smokes)  # 1 is yes and 0 is no
    assert_array_equal(cupula.predict(model, coded_otherwise).predictions.probabilities, meant)


def test_scoring_stops_at_a_code_that_the_model_would_score():
    model = cupula.fit_risk(heart(0)[30:], "ill", resamples=5).model
    with pytest.raises(UnsettledError, match="chol holds 0"):
        cupula.predict(model, heart(1))


def test_the_codebook_and_no_name_says_when_a_column_was_known():
    table, random = pd.DataFrame(recovery_cohort(200)), np.random.default_rng(0)
    for name in ("post_viral", "ear_discharge", "hearing_change"):
        table[name] = random.choice(["yes", "no"], 200)
    assert not suggested(table, RECOVERY)
    table["days_to_visit"], table["dhi_3m"] = random.integers(50, 90, (2, 200))
    table["response"] = (100 * table.gain_10_weeks / table.gain).round()
    assert suggested(table, RECOVERY) == [
        ("time", "days_to_visit"), ("known_later", "dhi_3m"), ("known_later", "response"),
    ]  # fmt: skip
    cohort = for_study(table, RECOVERY, accept=True)
    unused = unused_columns(cohort, list(cohort.columns), np.arange(200))
    assert unused.keys() == {"id", "simulated", "days_to_visit", "dhi_3m", "response"}


def test_an_event_that_could_mean_unknown_is_still_checked_for_misspellings():
    table = pd.DataFrame({"dx": ["MSK", "BPPV", "MSK?"]})
    assert suggested(table, Use("dx", True, {"dx": "MSK"})) == [("unclear_event", "dx")]


def test_a_survival_time_is_asked_about():
    table = heart(0)[30:].assign(time=np.arange(170) * 7 % 400)
    assert suggested(table, Use("ill", binary=True, predictors=["chol"])) == [("time", "time")]
    assert not suggested(table, Use("ill", binary=True, time="time"))


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("row_names", [True, False])
def test_a_table_as_r_writes_it(separator, row_names):
    rows = [['"1"', "0.53", '"BPPV, left"'], ['"2"', "NA", '"Vestibular migraine"']]
    lines = [['"gain"', '"dx"'], *(row[not row_names :] for row in rows)]
    cohort = read_cohort(NamedBytes("t.txt", "\n".join(map(separator.join, lines)).encode()))
    assert_array_equal(cohort.numbers("gain"), [0.53, nan])
    assert cohort.named("dx").classes() == ["BPPV, left", "Vestibular migraine"]


@pytest.mark.parametrize(
    "mangled",
    [
        ("5-Jan", "10-Jun"),
        ("01. Mai", "06. Okt"),
        ("2024-01-05", "2024-06-10"),
        ("1/5/2024", "6/10/2024"),
    ],
)
def test_bands_that_a_spreadsheet_turned_into_dates(mangled):
    table = pd.DataFrame({"attacks": [">10", "0", *mangled] * 5})
    assert suggested(table) == [("dates", "attacks")]
    question = for_study(table, accept=True).column("attacks").question
    assert (question.type, question.levels) == ("ordered", ("0", "1-5", "6-10", ">10"))


def test_several_choices_in_one_cell():
    ticks = ["Spinning", "Nausea", "Spinning;Nausea", None] * 5 + ["Spinning; ask Mrs Quill"]
    table = pd.DataFrame({"symptoms": ticks, "id": range(21)})
    assert suggested(table) == [("choices", "symptoms")]
    cohort = for_study(table, accept=True)
    assert [c.name for c in cohort.columns if c.question] == [
        "symptoms: Nausea",
        "symptoms: Spinning",
    ]
    renamed = cohort.codebook.corrected("symptoms: Nausea", CodebookEntry(name="vomiting"))
    assert read_cohort(table, codebook=renamed).column("vomiting").kind == "yes_no"
    assert_array_equal(cohort.column("symptoms: Spinning").codes[-5:], [1, 0, 1, nan, 1])


def test_a_gain_in_percent_is_converted_only_on_request():
    table = pd.DataFrame({"gain": ["0,4", "0,6", "0,7", "53,5"]})
    assert suggested(table) == [("gain", "gain")]
    assert suggested(pd.DataFrame({"gain": [40, 53, 60]})) == [("percent", "gain")]
    assert_array_equal(for_study(table, accept=True).gains("gain"), [0.4, 0.6, 0.7, 0.535])


def test_dates_that_a_spreadsheet_saved_as_numbers_are_no_predictor():
    table = pd.DataFrame({"seen": np.random.default_rng(0).integers(45_292, 45_600, 40)})
    assert suggested(table) == [("dates", "seen")]
    assert for_study(table, accept=True).named("seen").kind == "date"


@pytest.mark.parametrize(
    ("odd", "counted"),
    [
        ("99", nan),
        ("-1", nan),
        ("moved away", nan),
        ("recovered?", nan),
        ("recovered*", 1),
        ("recoverd", nan),
    ],
)
def test_a_third_value_beside_an_event_and_its_opposite(odd, counted):
    table = pd.DataFrame({"end": ["recovered", "Not recovered"] * 10 + [odd]})
    use = Use("end", True, {"end": "recovered"})
    assert suggested(table, use) == [("unclear_event", "end")]
    happened = event_indicator(for_study(table, use, accept=True), "end", "recovered")
    assert_array_equal(happened[-3:], [1, 0, counted])


def test_check_saves_the_answers_about_an_event(save, run, tmp_path):
    table, codebook = save("end\n" + "well\nill\n" * 6 + "no show\n"), tmp_path / "c.toml"
    asked = "--outcome", "end", "--event", "well"
    run("check", table, *asked, "--accept-suggestions", "--write-codebook", codebook)
    assert cupula.check(table, codebook=codebook).columns["end"].levels == {"ill": 6, "well": 6}
    codebook.write_text(codebook.read_text() + '[columns.end]\nvalid = ["ill"]\n')
    assert "one heading" in run("check", table, "--codebook", codebook, status=2).stderr


def test_a_diagnosis_that_is_lost_coded_or_spelled_twice():
    table = pd.DataFrame({"dx": ["Menière", "BPPV"] * 6 + ["Meniere", "lost to follow-up", "99"]})
    assert suggested(table, Use("dx")) == [("unknown_class", "dx"), ("spelling", "dx")]
    assert cupula.check(table, accept_suggestions=True).columns["dx"].levels == {
        "BPPV": 6,
        "Menière": 7,
    }
    assert not suggested(pd.DataFrame({"dx": [7, 8, 9] * 5}), Use("dx"))


def test_codes_between_the_steps_of_a_hearing_threshold():
    table = pd.DataFrame({"threshold": [*range(-5, 110, 5), 99, 99, -1, -1]})
    assert [(x.values, x.stops) for x in cupula.check(table).suggestions] == [((-1, 99), True)]


def test_an_identifier_that_is_written_only_on_a_patients_first_row():
    table = pd.DataFrame({"id": [x for n in range(6) for x in (f"P{n}", None)], "x": range(12)})
    assert suggested(table) == [("blank_id", "id")]
    assert_array_equal(for_study(table, accept=True).patients, np.arange(12) // 2)
    forgotten = pd.DataFrame({"id": [f"P{n}" if n % 5 else None for n in range(1, 31)], "x": 1})
    assert_array_equal(for_study(forgotten, accept=True).patients, range(30))


def test_a_last_row_of_sums_and_rounded_means_with_no_label():
    table = pd.DataFrame({"id": [*"abcd", None], "age": [30, 41, 52, 41, 41], "n": [1, 2, 3, 1, 7]})
    assert suggested(table.assign(gain=[0.51, 0.6, 0.7, 0.8, 0.65])) == [("totals_row", "")]


def test_a_heading_over_several_columns_names_them_and_says_when_they_were_known(save):
    rows = "".join(f"{n},0.{30 + n},{n % 7},0.{90 - n * 3 % 20},{n % 9}\n" for n in range(12))
    twice = save("ID,Baseline,,Week 10,\n,Gain,DHI,Gain,DHI\n" + rows)
    assert [*cupula.check(twice).columns] == [
        "ID", "Baseline Gain", "Baseline DHI", "Week 10 Gain", "Week 10 DHI",
    ]  # fmt: skip
    once = save(",Baseline,,Week 10,\nID,Gain,DHI,vHIT,Handicap\n" + rows, "once.csv")
    assert suggested(once, Use(follow_up="vHIT", binary=True)) == [("known_later", "Handicap")]


def test_a_choice_that_is_never_ticked_alone():
    assert suggested(pd.DataFrame({"x": ["Spinning", "Spinning;Nausea"] * 5})) == [("choices", "x")]
    assert not suggested(pd.DataFrame({"x": ["BPPV", "BPPV, left"] * 5}))


@pytest.mark.parametrize(
    "pair", [("gain ↑", "gain ↓"), ("1.5", "1-5"), ("withdrawal syndrome", "BPPV")]
)
def test_diagnoses_that_only_look_alike_or_lost(pair):
    assert not suggested(pd.DataFrame({"dx": [*pair, "VM"] * 6}), Use("dx"))


def test_a_spelling_that_one_patient_repeats_is_not_quoted():
    table = pd.DataFrame({"id": [*"aaaaaab"], "dx": ["Zed syndrome"] * 5 + ["Zed-syndrome", "VM"]})
    assert not suggested(table, Use("dx"), id="id")


@pytest.mark.parametrize("other", ["atypical angina", "typical angina (ruled out)"])
def test_accepting_never_turns_another_diagnosis_into_the_event(other):
    table = pd.DataFrame({"dx": ["typical angina", "none"] * 10 + [other]})
    cohort = for_study(table, Use("dx", True, {"dx": "typical angina"}), accept=True)
    assert np.nansum(event_indicator(cohort, "dx", "typical angina")) == 10


@pytest.mark.parametrize("above", [",,A follow-up study,", ",Acute,Acute,Acute"])
def test_a_title_or_a_full_row_of_headings_changes_nothing(save, above):
    rows = "".join(f"{n},0.{30 + n},{'fm'[n % 2]},{n % 3 % 2}\n" for n in range(12))
    table = save(f"{above}\nID,gain,sex,ill\n{rows}")
    assert [*cupula.check(table).columns] == ["ID", "gain", "sex", "ill"]
    assert not suggested(table, Use("ill", binary=True))


def test_a_threshold_of_minus_five_among_tens_and_a_small_rounded_mean():
    assert not suggested(pd.DataFrame({"threshold": [-5, -5, *range(0, 100, 10)]}))
    table = pd.DataFrame({"id": [*"abcdef", None], "falls": [0, 1, 0, 1, 0, 2, 0.7]})
    assert suggested(table) == [("totals_row", "")]
