"""Verdicts, on simulated cohorts whose truth is known.

Run this file for the rates in docs/methods/diagnosis.md.
"""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri
from sklearn.metrics import brier_score_loss
from threadpoolctl import threadpool_limits

import cupula
from cupula.cohort.read import read_cohort
from cupula.evaluate.binary import score_chances
from cupula.evaluate.diagnosis import Guesses, score_diagnoses
from cupula.learn.adaptive.fit import fit_adaptive
from cupula.learn.svm import fit_linear_svm
from cupula.learn.trees.cart import fit_cart
from cupula.simulate.recovery import recovery_cohort
from cupula.studies.diagnosis import DiagnosisStudy
from cupula.studies.results import Settings
from cupula.studies.sample import draw_sample
from datasets import dataset


def cohort(seed, patients, rate, shift):
    """One of four measurements is `shift` SDs higher with the event. 1.05 gives an AUC of 0.77."""
    random = np.random.default_rng(seed)
    ill = np.arange(patients) < max(5, rate * patients)
    table = pd.DataFrame(random.normal(10, 1, (patients, 4))).add_prefix("item_")
    table["item_0"] += shift * ill
    return table.round(1).assign(diagnosis=np.where(ill, "ill", "well"))


@threadpool_limits.wrap(1)
def verdicts(seeds, *truth, learners=("tree", "svm")):
    fits = {"tree": lambda *given: fit_cart(*given, fewest=5).tree, "svm": fit_linear_svm}
    fits["adaptive"] = fit_adaptive
    found = []
    for seed in range(seeds):
        sample = draw_sample(read_cohort(cohort(seed, *truth)), "diagnosis")
        study = DiagnosisStudy(sample, Settings(), 5, 1)
        validated = study.validate(lambda *given: {name: fits[name](*given) for name in learners})
        found.append([each.validation.verdict != "no evidence" for each in validated.values()])
    return np.mean(found, axis=0)


@pytest.mark.parametrize("rate", [0.05, 0.5])
@pytest.mark.parametrize(("patients", "cohorts"), [(50, 80), (5000, 2)])
def test_noise_is_seldom_called_better_than_guessing(patients, cohorts, rate):
    assert verdicts(cohorts, patients, rate, 0).max() <= 0.05


@pytest.mark.parametrize(("patients", "rate"), [(5000, 0.05), (600, 0.5)])
def test_a_real_signal_is_found_even_where_accuracy_cannot_show_it(patients, rate):
    assert verdicts(1, patients, rate, 1.05).min() == 1


@pytest.mark.parametrize(("patients", "rate"), [(50, 0.5), (500, 0.05)])
def test_a_useful_model_is_not_condemned_for_want_of_patients(patients, rate):
    tables = (cohort(seed, patients, rate, 1.05) for seed in range(4))
    studies = (cupula.fit_risk(x, outcome="diagnosis", event="ill", resamples=5) for x in tables)
    said = " ".join(study.results.conclusion for study in studies)
    assert "do not use" not in said and "The model predicts" in said


def test_a_clear_auc_in_a_small_cohort_beats_guessing_unless_the_chances_are_wrong():
    """With this AUC of 0.74 the interval of skill still includes 0."""
    labels, rows = np.repeat([0, 1], [64, 30]), np.arange(94)
    values = np.concatenate([ndtri((np.arange(n) + 0.5) / n) for n in (64, 30)]) + 0.9 * labels
    odds = 30 / 64 * np.exp(1.1 * (values - 0.45))
    found = score_chances(odds / (1 + odds), labels, rows)
    assert found.skill.low < 0 and found.verdict == "better"
    assert score_chances(odds / (0.1 + odds), labels, rows).verdict == "ranks only"


def events_that_pass(seeds, *truth):
    tables = (cohort(seed, *truth) for seed in range(seeds))
    studies = (cupula.fit_risk(x, "diagnosis", "ill", resamples=2) for x in tables)
    return np.mean([study.results.validation.verdict == "better" for study in studies])


@pytest.mark.parametrize(("patients", "said"), [(24, "too few patients"), (600, "do not use it")])
def test_noise_is_shown_to_be_no_use_only_by_enough_patients(patients, said):
    study = cupula.fit_tree(cohort(0, patients, 0.5, 0), "diagnosis", trees=5)
    assert said in study.results.conclusion


@pytest.mark.usefixtures("one_repeat")
def test_a_rare_outcome_gets_a_model_and_its_auc():
    results = cupula.compare(cohort(0, 2000, 0.05, 1.05), "diagnosis").results
    assert results.conclusion.startswith("Use ") and "an AUC of 0.7" in results.conclusion
    assert results.validation.top_three_accuracy is None
    assert results.commands["logistic"] == "cupula fit risk --event ill"


@pytest.mark.parametrize("name", ["breast", "heart"])
@pytest.mark.usefixtures("one_repeat")
def test_compare_advises_a_model_that_ranks_about_as_well_as_the_best(reference, name):
    table = pd.read_csv(reference / "cohorts" / f"{name}-development.csv")
    table = table[:: 1 + len(table) // 1000]
    results = cupula.compare(table, "y", accept_suggestions=True).results
    best = max(each.validation.auc.estimate for each in results.learners.values())
    assert results.recommended and results.validation.auc.estimate > best - 0.03


@pytest.mark.usefixtures("one_repeat")
def test_the_short_list_holds_a_rare_diagnosis_as_often_as_it_says():
    def clinic(seed, patients):
        random = np.random.default_rng(seed)
        kind = random.choice(3, patients, p=[0.55, 0.4, 0.05])
        rates = np.array([[0.85, 0.15, 0.1], [0.15, 0.85, 0.1], [0.7, 0.3, 0.35]])[kind]
        table = pd.DataFrame(np.where(random.random(rates.shape) < rates, "yes", "no"))
        return table.add_prefix("sign_").assign(diagnosis=np.array(["a", "b", "stroke"])[kind])

    study, new = cupula.fit_adaptive(clinic(0, 1500), "diagnosis"), clinic(1, 20_000)
    short_list = study.model.predictor.short_list
    listed = short_list.members(cupula.predict(study.model, new).predictions.probabilities)
    assert short_list.coverage >= 0.85 and not listed.all()
    for label, name in enumerate(study.model.classes):
        assert listed[new.diagnosis == name, label].mean() >= short_list.coverage - 0.03


@pytest.mark.usefixtures("one_repeat")
def test_two_diagnoses_get_no_short_list_and_the_usual_brier_score():
    study = cupula.fit_adaptive(cohort(0, 700, 0.5, 1), "diagnosis")
    assert study.model.predictor.short_list is None and "short list<" not in study.report.html
    truth, chance = np.arange(50) % 2, np.linspace(0.1, 0.9, 50)
    guesses = Guesses(1 * (chance > 0.5)[None], np.column_stack([1 - chance, chance])[None])
    found = score_diagnoses(dataset(truth, x=truth), guesses)
    assert found.brier == pytest.approx(brier_score_loss(truth, chance))


def test_patients_are_counted_and_not_rows():
    table = cohort(0, 20, 0.5, 3).assign(patient=range(20))
    study = cupula.fit_tree(pd.concat([table] * 2), "diagnosis", id="patient", real=True, trees=5)
    assert study.results.patients == study.model.provenance.patients == 20
    assert study.results.classes == {"ill": 10, "well": 10}
    assert study.results.characteristics[0].cells[0].answered == 20
    assert np.sum(study.results.validation.confusion) == pytest.approx(20)
    assert not study.model.earns_percentages
    assert "40 patients" not in study.report.html + study.model.validation.summary


@pytest.mark.usefixtures("one_repeat")
def test_every_learner_declines_the_same_empty_rows_and_is_scored_on_everyone():
    table = cohort(0, 640, 0.5, 2)
    table.iloc[::10, :4] = np.nan
    learners = cupula.compare(table, "diagnosis").results.learners.values()
    assert [each.validation.declined for each in learners] == pytest.approx([0.1] * 5)
    assert all(each.validation.brier > 0.1 * 0.25 for each in learners)


def test_a_fold_declines_an_answer_that_it_never_saw_as_the_saved_model_would():
    table = cohort(0, 60, 0.5, 2).assign(side=["both", *["left", "right"] * 29, "left"])
    sample = draw_sample(read_cohort(table), "diagnosis")
    study = DiagnosisStudy(sample, Settings(), 5, 1)
    found = study.validate(lambda *given: {"svm": fit_linear_svm(*given)})["svm"]
    assert np.flatnonzero(found.guesses.labels[0] < 0).tolist() == [0]


def test_a_near_perfect_score_names_the_column_responsible():
    cautions = cupula.fit_tree(cohort(0, 60, 0.5, 9), "diagnosis", trees=5).results.cautions
    assert any("near perfect, and item_0" in caution for caution in cautions)


@pytest.mark.parametrize("noise", [0, 0.08])
def test_where_no_gain_changes_nothing_is_said_to_predict_recovery(noise):
    advised = 0
    for seed in range(5):
        random = np.random.default_rng(seed)
        true = random.uniform(0.3, 1.0, 120)
        table = pd.DataFrame((true + random.normal(0, noise, (2, 120))).T.round(2))
        table.columns = ["gain", "later"]
        said = cupula.fit_recovery(table, "gain", "later", resamples=5, save="A").results.conclusion
        advised += "do not use this model" not in said
    assert not advised


def test_recovery_leads_with_those_who_had_something_to_recover_from():
    table = pd.DataFrame(recovery_cohort(400))
    study = cupula.fit_recovery(table, "gain", "gain_10_weeks", resamples=20)
    results, below = study.results, table.query("gain < 0.7")
    assert results.headline.patients == len(below)
    assert results.headline.events == (below.gain_10_weeks >= 0.7).sum()
    lead, papers = (f"{x.auc.estimate:.2f}" for x in (results.headline, results.validation))
    assert re.findall(r"AUC of ([\d.]+)", results.conclusion) == [lead, papers]
    assert study.model.validation.figures["auc"] == results.headline.auc


if __name__ == "__main__":
    for shift in (0, 1.05):
        print(f"fit risk, shift {shift}:", events_that_pass(200, 94, 1 / 3, shift), flush=True)
    for shift in (0, 1.05):
        for size, count in ((50, 100), (5000, 20)):
            for share in (0.05, 0.5):
                rates = verdicts(count, size, share, shift, learners=("tree", "svm", "adaptive"))
                print(f"shift {shift}, {size} patients, {share:.0%}:", rates, flush=True)
