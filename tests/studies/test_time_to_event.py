"""Cox models and their validation. cox.R is the recipe for the figures from R."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import cupula
from cupula.cohort.read import read_cohort
from cupula.evaluate.binary import score_chances
from cupula.evaluate.cox import CoxLikelihood
from cupula.evaluate.dataset import FollowUp
from cupula.evaluate.plans import Split
from cupula.learn.risk.fit import Design, Recipe, fit_regression
from cupula.models.odds import log_odds
from cupula.studies.event.outcome import read_event
from cupula.studies.results import Definition
from cupula.studies.risk.bootstrap import bootstrap
from cupula.studies.risk.patients import include
from datasets import SEED
from risks import recurrences, resamples_of_r

FOR_R = ["age", "size", "nodes", "hormon"]
A_YEAR = {"time": "days", "horizon": 365}


def breast(reference, use):
    return reference / "cohorts" / f"breast-times-{use}.csv"


def dataset(table, predictors, *event, **times):
    cohort = read_cohort(table)
    return include(cohort, read_event(cohort, Definition(*event, **times)), predictors, None).sample


@pytest.fixture(scope="module")
def study():
    return cupula.fit_risk(recurrences(1200)[0], "relapse", **A_YEAR, sensitivity=0.9, resamples=20)


def test_the_fit_and_its_validation_equal_rs(reference):
    plain = {"predictors": FOR_R, "knots": 0, "penalty": 0, "resamples": 1}
    study = cupula.fit_risk(
        breast(reference, "development"), "y", "relapse", time="days", horizon=1825, **plain
    )
    results, cox = study.results, study.model.predictor
    assert cox.weights[1:] == pytest.approx(
        [0.009911630383, 0.294154555119, 0.602157530048, 0.057696680479, -0.276956437292]
    )
    assert [x for effect in results.effects for x in effect.standard_errors] == pytest.approx(
        [0.002470266608, 0.073708061481, 0.094004682482, 0.005202859439, 0.080011656529]
    )
    assert results.effects[3].hazard_ratios[0].ratio.estimate == pytest.approx(np.exp(-0.276956437))
    assert results.optimism["c_index"].apparent == pytest.approx(0.6545231046)
    times = results.time_to_event
    assert [*times.changing.values(), times.proportional_hazards] == pytest.approx(
        [0.029995699753, 0.001694508774, 0.010602795425, 0.080586398457, 0.000194473638], rel=1e-5
    )
    assert any("not proportional" in caution for caution in results.cautions)

    first = study.model.sheet({"age": 49, "size": "<=20", "nodes": 2, "hormon": False})
    assert study.model.predict(first).probabilities[0, 1] == pytest.approx(0.4101307576)
    assert np.ravel(cox.limits(first)) == pytest.approx([0.3715143822, 0.4511469761])

    found = cupula.validate(study.model, breast(reference, "validation"), "y").results
    own = found.chances
    assert (own.expected, own.observed.estimate) == pytest.approx((0.5297845984, 0.5083551297))
    assert (own.auc.estimate, own.brier.estimate) == pytest.approx((0.7097522412, 0.2203333604))
    assert own.calibration_slope.estimate == pytest.approx(0.9394126397)
    assert found.time_to_event.proportional_hazards == pytest.approx(0.3992268871, rel=1e-5)
    c, width = own.c_index.estimate, np.ptp(log_odds(np.array([own.c_index.low, own.c_index.high])))
    assert (c, width * c * (1 - c) / 2 / 1.959964) == pytest.approx((0.6465635145, 0.0168012540))


def test_the_optimism_is_rs_on_the_same_resamples(reference):
    sample = dataset(
        breast(reference, "development"), FOR_R, "y", "relapse", time="days", horizon=1825
    )
    data, place = sample.dataset, sample.rows.argsort()
    design = Design(data, Recipe(knots=0, penalty=0))
    plan = [Split(place[rows], data.patients, SEED) for rows in resamples_of_r(len(data), 50)]
    found = bootstrap(design, design.fit(), data.patients, plan).optimism.values()
    theirs = [0.002020650009, 0.012777707515]
    assert [each.optimism for each in found] == pytest.approx(theirs, abs=2e-6)


def test_it_travels_to_another_real_cohort_by_command(reference, run, tmp_path):
    options = ("--outcome", "y", "--event", "relapse", "--time", "days", "--out")
    run(
        "fit",
        "risk",
        breast(reference, "development"),
        *options,
        tmp_path / "a",
        "--horizon",
        1825,
        "--resamples",
        5,
    )
    model, table = tmp_path / "a/model.json", breast(reference, "validation")
    found = json.loads(run("validate", model, table, *options, tmp_path / "b", "--json").stdout)
    assert found["validation"]["c_index"]["estimate"] >= 0.675
    run("predict", model, table, "--out", tmp_path / "scores.csv")
    assert pd.read_csv(tmp_path / "scores.csv").p_relapse.mean() == pytest.approx(0.49, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_resample_with_many_ties_is_statsmodels_on_repeated_rows(seed):
    random = np.random.default_rng(seed)
    inputs, counts = random.normal(size=(80, 3)), random.integers(4, size=80)
    times, events = 1.0 * random.integers(1, 9, 80), random.integers(2, size=80)
    design, none = np.column_stack([np.ones(80), inputs]), np.zeros(4)
    ours, covariance = CoxLikelihood(FollowUp(times, events, 5)).regress(
        design, 1.0 * counts, none, none, 1e-8
    )
    rows = np.arange(80).repeat(counts)
    theirs = PHReg(times[rows], inputs[rows], events[rows], ties="efron").fit()
    assert ours[1:] == pytest.approx(theirs.params, abs=1e-6)
    assert covariance[1:, 1:] == pytest.approx(theirs.cov_params(), abs=1e-6)


def test_intervals_cover_the_truth_and_true_chances_seldom_fail():
    covered, failed, truth = [], [], 1 - np.exp(-0.365 * np.exp(0.7))
    overall = recurrences(200_000)[1].mean()
    for seed in range(100):
        table, chances = recurrences(400, seed)
        sample = dataset(table, ["age", "migraine"], "relapse", **A_YEAR)
        data = sample.dataset
        cox = fit_regression(data, Recipe(knots=0))
        low, high = cox.limits(
            data.sheet.of_patient(data.sheet.questions, {"age": 60, "migraine": True})
        )
        own = score_chances(chances[sample.rows], data.labels, data.patients, None, data.follow_up)
        rate, slope = own.observed, own.calibration_slope
        covered.append(
            [low[0] < truth < high[0], rate.low < overall < rate.high, slope.low < 1 < slope.high]
        )
        failed.append(own.calibration.verdict == "fails")
    assert np.mean(covered, axis=0).min() >= 0.89 and np.mean(failed) <= 0.05


def test_censoring_is_not_taken_for_no_event(study):
    table, chances = recurrences(5000, 1)
    assert "days" not in study.results.questions and study.model.horizon.time == 365
    assert cupula.predict(study.model, table).to_frame().p_yes.mean() == pytest.approx(
        chances.mean(), abs=0.03
    )
    found = cupula.validate(study.model, table, "relapse").results
    assert found.chances.calibration.held and found.saved
    assert found.rule.sensitivity == pytest.approx(0.9, abs=0.04)
    assert (
        found.lost.if_none.rate < chances.mean() - 0.04 and found.lost.if_all.rate > chances.mean()
    )
    assert {"kaplan-meier", "calibration", "decision"} <= set(study.report.figures)


def test_a_sicker_clinic_recalibrates_to_its_kaplan_meier_risk(study):
    table, chances = recurrences(3000, 2, faster=2.5)
    checked = cupula.validate(study.model, table.rename(columns={"days": "t"}), "relapse", time="t")
    assert checked.results.saved == "recalibrated" and "Kaplan-Meier" in checked.report.html
    mean = cupula.predict(checked.model, table).to_frame().p_yes.mean()
    assert mean == pytest.approx(chances.mean(), abs=0.03)


def test_the_kaplan_meier_curve_shows_no_patients_time():
    table = recurrences(90)[0]
    times = cupula.fit_risk(table, "relapse", **A_YEAR, resamples=1).results.time_to_event
    steps = np.diff(
        [(table.days[table.relapse == "yes"] <= x.time).sum() for x in times.kaplan_meier]
    )
    assert len(steps) > 3 and not {*steps} & {1, 2, 3, 4}
    assert times.kaplan_meier[-1].at_risk >= 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "days"),
        ({"time": "days"}, "`horizon`"),
        ({"horizon": 365, "exclude": ["days"]}, "`time`"),
        ({"time": "days", "horizon": 0}, "above 0"),
        ({"time": "days", "horizon": float("nan")}, "above 0"),
        ({"time": "days", "horizon": 5000}, "followed until 5000"),
        ({"time": "days", "horizon": 0.5}, "Too few patients"),
        ({"time": "change", "horizon": 365}, "cannot be negative"),
        ({**A_YEAR, "predictors": ["days"]}, "both a predictor and the outcome"),
        ({**A_YEAR, "window": "1-9"}, "`window`"),
    ],
)
def test_bad_options_are_refused_with_their_cause(options, message):
    table = recurrences(100)[0].eval("change = age - 60")
    with pytest.raises(cupula.InputError, match=message):
        cupula.fit_risk(table, "relapse", **options)


def test_a_validation_needs_the_models_own_horizon_and_a_time(study):
    table = recurrences(100)[0]
    with pytest.raises(cupula.InputError, match="by no other time"):
        cupula.validate(study.model, table, "relapse", horizon=30)
    with pytest.raises(cupula.InputError, match="`time`"):
        cupula.validate(study.model, table.drop(columns="days"), "relapse")
