"""What an external validation concludes, on simulated patients unless a cohort is named."""

import io

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

import cupula
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.read import read_cohort
from cupula.cohort.suggest.settle import UnsettledError
from cupula.evaluate.paired import auc_difference, brier_difference
from cupula.files import NamedBytes
from cupula.models.model import Provenance, Recalibration
from cupula.models.probit import Band, Curve, Probit
from cupula.studies.describe import means
from cupula.studies.results import Definition, Settings
from cupula.studies.validate.cases import gather
from cupula.studies.validate.measures import outcomes
from cupula.studies.validate.overlap import overlaps
from cupula.studies.validate.update import recalibrate
from datasets import from_table
from risks import emergency


@pytest.fixture(scope="module")
def model():
    table = emergency(1200)[0]
    return cupula.fit_risk(table, "stroke", sensitivity=0.9, resamples=5, real=True).model


def chances(model, table):
    return cupula.predict(model, table).to_frame().p_yes


def test_the_difference_in_auc_is_procs(reference):
    """rms.R is the recipe."""
    table = pd.read_csv(reference / "cohorts" / "asah.csv")
    poor = 1 * (table.outcome == "Poor").to_numpy()
    gap = auc_difference(table.s100b.to_numpy(), table.wfns.to_numpy(), poor, np.arange(113)).gap
    assert gap.estimate == pytest.approx(0.731368564 - 0.823678862)
    error = (gap.high - gap.estimate) / stats.t.ppf(0.975, poor.sum() - 1)
    assert gap.estimate / error == pytest.approx(-2.20898359)


@pytest.mark.parametrize(("patients", "intercept"), [(50, 0), (50, -3.3), (5000, 0), (5000, -3.3)])
def test_equal_rivals_are_seldom_told_apart(patients, intercept):
    random, told = np.random.default_rng(0), []
    while len(told) < (600 if patients < 1000 else 200):
        signs = random.normal(size=(2, patients))
        labels = 1 * (random.random(patients) < expit(intercept + 0.8 * signs.sum(axis=0)))
        if labels.sum() >= 5:  # with fewer, no comparison is made
            pair = (*expit(intercept + 0.8 * signs), labels, np.arange(patients))
            told.append([each(*pair).exceeds_noise for each in (auc_difference, brier_difference)])
    assert np.mean(told, axis=0).max() < 0.07


def test_a_score_a_test_and_other_chances_are_compared_on_the_same_patients(model):
    table, truth = emergency(900, 1)
    table["theirs"] = expit(logit(truth) + 1.2).round(3)
    table["score"] = np.where(np.arange(900) < 100, np.nan, table.age // 10)
    table["hints"] = np.where(table.ataxia == "yes", "central", "peripheral")
    rivals = {"against": ["theirs", "score", "hints"], "positive": "central"}
    study = cupula.validate(model, table, "stroke", **rivals, patient_level=True)
    (theirs, score, hints), ill = study.results.comparisons, table.stroke == "yes"
    assert theirs.chances.brier.estimate == pytest.approx(brier_score_loss(ill, table.theirs))
    assert theirs.brier_gap.gap.high < 0 and theirs.chances.calibration.verdict == "fails"
    ours = chances(model, table)
    areas = [roc_auc_score(ill[100:], each[100:]) for each in (ours, table.score)]
    assert [score.ours.auc.estimate, score.auc.estimate] == pytest.approx(areas, abs=1e-4)
    assert score.ours.patients == 800 and score.chances is None
    assert "the model ranks patients better" in study.results.conclusion
    assert hints.rule.sensitivity == pytest.approx((table.hints[ill] == "central").mean())
    assert hints.matched_specificity > hints.rule.specificity
    assert study.report.figures["against-3"] in study.report.html and hints.column == "hints"
    written = pd.read_csv(io.StringIO(study.patient_files["predictions.csv"].text))
    assert written.p_yes.tolist() == pytest.approx(ours.tolist(), abs=1e-5)


def test_a_rival_is_never_flipped_and_words_need_their_meaning(model):
    table = emergency(300, 1)[0]
    assert (
        "runs the other way"
        in cupula.validate(model, table, "stroke", against="hours").results.conclusion
    )
    with pytest.raises(cupula.InputError, match="`positive`"):
        cupula.validate(model, table, "stroke", against="onset")


def test_declining_patients_improves_no_rate_and_no_net_benefit(model):
    table = emergency(600, 1)[0]
    spoilt = table.assign(onset=np.where(np.arange(600) % 2, table.onset, "unheard of"))
    whole, half = (cupula.validate(model, each, "stroke").results for each in (table, spoilt))
    assert half.declined == 300
    assert half.rule.specificity < 0.6 * whole.rule.specificity
    assert half.rule.sensitivity < 0.6 * whole.rule.sensitivity
    assert half.outcomes[0].decision.model[20] < 0.6 * whole.outcomes[0].decision.model[20]


@pytest.mark.parametrize("fit", [cupula.fit_risk, cupula.fit_svm])
def test_a_learned_range_scores_at_its_edge_and_a_stated_one_declines(fit):
    table, codebook = (
        emergency(120)[0],
        NamedBytes("codebook.toml", b"[columns.age]\nmaximum = 200"),
    )
    model = fit(table[["age", "ataxia", "stroke"]], "stroke", codebook=codebook).model
    edge = model.sheet({}).question("age").learned[1]
    found = cupula.predict(model, pd.DataFrame({"age": [edge, 150, 201], "ataxia": "no"}))
    at_edge, beyond, invalid = found.to_frame().itertuples()
    assert beyond.p_yes == at_edge.p_yes and "scored at its edge: age" in beyond.note
    assert not at_edge.note and found.predictions.declined.tolist() == [False, False, True]
    assert "up to 200" in invalid.note


def test_the_saved_model_is_the_one_that_the_conclusion_advises(model):
    table = emergency(800, 1)[0]
    kept = cupula.validate(model, table, "stroke", real=True)
    assert "keep the original" in kept.results.conclusion
    assert chances(kept.model, table).equals(chances(model, table))
    assert "800 patients given as new" in kept.model.validation.summary

    sicker = emergency(800, 1, intercept=0.5)[0]
    moved = cupula.validate(model, sicker, "stroke", real=True)
    assert "calibration failed" in moved.results.conclusion and moved.results.recalibration.improves
    assert chances(moved.model, sicker).mean() == pytest.approx(
        (sicker.stroke == "yes").mean(), abs=1e-4
    )
    labels = (cupula.predict(each, sicker).predictions.labels for each in (model, moved.model))
    np.testing.assert_equal(*labels)  # the rule still picks out the same patients


def test_chances_that_hardly_vary_ask_for_no_absurd_cohort(model):
    flat = replace(model, recalibration=Recalibration(-1, 1e-4))
    assert cupula.validate(flat, emergency(200, 1)[0], "stroke").results.sample_size.needed < 2000


@pytest.mark.parametrize(("patients", "intercept"), [(50, 0), (1000, -3.5)])
def test_overlap_is_noticed_and_seldom_imagined(patients, intercept):
    whole = from_table(emergency(40 * patients, 0, intercept)[0], "stroke")

    def found(first, second):
        own, other = whole.take(first), whole.take(second)
        counts = dict(zip(own.classes, own.class_counts.tolist(), strict=True))
        then, now = (means(each.sheet, each.labels, each.patients) for each in (own, other))
        return overlaps(Provenance("", "real", len(own), counts, then), other, other.sheet, now)

    cohorts = np.arange(40 * patients).reshape(40, -1)
    assert np.mean([found(rows, rows[1:]) and found(rows[2:], rows) for rows in cohorts]) >= 0.95
    assert np.mean([found(rows, rows[patients // 10 :]) for rows in cohorts]) >= 0.75
    assert np.mean([found(a, b) for a in cohorts[:20] for b in cohorts[20:30]]) <= 0.05


def test_a_validation_counts_patients(model):
    table = emergency(60, 1)[0].assign(record_id=range(60))
    results = cupula.validate(model, pd.concat([table] * 3), "stroke", id="record_id").results
    assert (results.chances.patients, sum(g.patients for g in results.subgroups)) == (60, 60)
    assert results.chances.events == (table.stroke == "yes").sum()


@pytest.mark.parametrize(("patients", "intercept"), [(50, 0), (5000, -3)])
def test_true_chances_are_seldom_said_to_need_recalibrating(patients, intercept):
    random, advised = np.random.default_rng(0), []
    true = replace(
        cupula.load_model("recovery"),
        predictor=Probit("gain", (Band("all", None, Curve(intercept / 2 - 1.5, 3)),)),
    )
    for _ in range(40):
        gains = random.uniform(0.2, 0.8, patients).round(2)
        happened = random.random(patients) < stats.norm.cdf(intercept / 2 - 1.5 + 3 * gains)
        table = pd.DataFrame({"gain": gains, "well": np.where(happened, "yes", "no")})
        cases = gather(true, read_cohort(table), Definition("well"), None)
        advised.append(recalibrate(cases, next(outcomes(cases)).chances, Settings())[0].improves)
    # The rate is 4% in 400 cohorts. These few can only be held to one in twenty within chance.
    assert stats.binomtest(sum(advised), 40, 0.05, alternative="greater").pvalue > 0.1


@pytest.mark.parametrize(
    ("event", "other", "odd"),
    [
        ("yes", "no", "moved away"),
        ("Stroke", "peripheral", "Lost to follow-up"),
        ("Stroke", "peripheral", "Strok"),
        ("Stroke", "peripheral", "Stroke?"),
        ("Stroke", "peripheral", "stroke (PICA)"),
    ],
)
def test_a_doubtful_outcome_stops_until_a_codebook_settles_it(model, event, other, odd):
    table = emergency(200, 1)[0].replace({"stroke": {"yes": event, "no": other}})
    table.loc[:2, "stroke"] = odd
    named = replace(model, classes=(other, event))
    for study in (
        lambda: cupula.validate(named, table, "stroke"),
        lambda: cupula.fit_risk(table, "stroke", event),
    ):
        with pytest.raises(UnsettledError) as stop:
            study()
        assert [x.code for x in stop.value.suggestions] == ["unclear_event"]
    *_, absence = (answer for _, answer in stop.value.suggestions[0].answers)
    counts = cupula.validate(named, table, "stroke", codebook=absence).results.classes
    assert counts[other] == (table.stroke == other).sum() + 3
    for setting, patients in (
        (f'missing = ["{odd}"]', 197),
        (f'codes = {{ "{odd}" = "{event}" }}', 200),
    ):
        codebook = NamedBytes("codebook.toml", f"[columns.stroke]\n{setting}".encode())
        results = cupula.validate(named, table, "stroke", codebook=codebook).results
        assert results.patients == patients
        assert results.classes[other] == (table.stroke == other).sum()


def test_a_third_value_in_a_declared_yes_or_no_is_asked_about_and_never_shared():
    table = emergency(200, 1)[0]
    table.loc[0, "stroke"] = "ask Mrs Quill"
    codebook = Codebook(columns={"stroke": CodebookEntry(type="yes_no")})
    with pytest.raises(UnsettledError) as stop:
        cupula.fit_risk(table, "stroke", codebook=codebook)
    codebook = codebook.merged(stop.value.suggestions[0].answers[-1][1])
    study = cupula.fit_risk(table, "stroke", codebook=codebook, resamples=5, sensitivity="95%")
    assert (study.results.patients, study.results.sensitivity) == (200, 0.95)
    assert "Quill" not in "".join(study.files().values())


def test_accepting_keeps_the_lost_in_a_time_to_an_event():
    table = emergency(200, 1)[0].assign(days=np.arange(200) * 7 % 90 + 1)
    table.loc[:29, "stroke"] = "lost to follow-up"
    asked = {"time": "days", "resamples": 5, "accept_suggestions": True}
    assert cupula.fit_risk(table, "stroke", "yes", horizon=30, **asked).results.patients == 200
    assert cupula.fit_risk(table, "stroke", "yes", window="0-99", **asked).results.patients == 170


def test_other_diagnoses_count_as_absence_and_are_listed(model):
    table = emergency(200, 1)[0].assign(stroke=["stroke", "stroke mimic", "no stroke", "BPPV"] * 50)
    cautions = cupula.validate(model, table, "stroke", event="stroke").results.cautions
    assert all(f"“{name}” (50)" in cautions[0] for name in ("stroke mimic", "no stroke", "BPPV"))


def test_an_equivocal_test_is_not_taken_for_a_negative(model):
    table = emergency(200, 1)[0].assign(hints=["central", "peripheral"] * 90 + ["equivocal"] * 20)
    with pytest.raises(cupula.InputError, match=r"equivocal. \(20\)"):
        cupula.validate(model, table, "stroke", against="hints", positive="central")


def test_imputed_answers_are_counted_and_an_empty_predictor_is_refused(model):
    table = emergency(200, 1)[0]
    table.loc[:29, "age"] = np.nan
    results = cupula.validate(model, table, "stroke").results
    assert results.blanks == {"age": 30} and "imputed age (in 30)" in results.methods["11"]
    with pytest.raises(cupula.InputError, match="No patient has a value for age"):
        cupula.validate(model, table.assign(age=np.nan), "stroke")


def test_a_number_in_another_unit_gives_no_model(model):
    study = cupula.validate(model, emergency(400, 1)[0].eval("pressure = pressure / 7.5"), "stroke")
    assert study.model is None and study.results.conclusion.startswith("Most values of pressure")


def test_chances_that_were_rounded_to_zero_do_not_ruin_their_calibration(model):
    table, true = emergency(3000, 4)
    table = table.assign(exact=true, tenths=true.round(1))
    results = cupula.validate(model, table, "stroke", against=["exact", "tenths"]).results
    exact, tenths = results.comparisons
    assert (exact.margin, tenths.margin) == (None, 0.025) and tenths.chances.calibration.held
    slopes = [each.chances.calibration_slope.estimate for each in results.comparisons]
    assert slopes[1] == pytest.approx(slopes[0], abs=0.05)
    assert any("tenths" in caution and "0.025" in caution for caution in results.cautions)
