"""A course over visits. Patients are simulated, but for the public Beat the Blues trial."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from statsmodels.genmod.generalized_estimating_equations import GEE
from statsmodels.regression.mixed_linear_model import MixedLM

import cupula
from benchmarks.coverage import covered
from consult.casebook import answers
from cupula.learn.mixed import fit_mixed
from cupula.simulate.visits import visits_cohort
from cupula.studies.run import DEMONSTRATION

NEURITIS = answers(
    "course=single_ongoing days_since_onset=5 hints_trained nystagmus=unidirectional -skew age=50 "
    "head_impulse=abnormal_one_side gain_left=0.9 gain_right=0.4 confirmed_vestibulopathy "
    "finger_rub=normal -motor_or_sensory_deficit -cerebellar_signs gait=normal"
)


def visits(patients=120, seed=0, **more):
    return pd.DataFrame(visits_cohort(patients, seed, **more))


def fit(table, **more):
    return cupula.fit_trajectory(table, "day", more.pop("value", "gain"), id="id", **more)


def figures(estimate):
    return estimate.estimate, estimate.low, estimate.high


@pytest.fixture(scope="module")
def study():
    return fit(visits(), treatment="steroids", adjust="age", at=70)


def test_a_trial_equals_nlme(reference, run, tmp_path):
    """lme(score ~ (base + t) * factor(month), random = ~1 | id), and with + in place of *."""
    options = ["--id", "id", "--time", "month", "--value", "score", "--treatment", "treatment"]
    table = reference / "cohorts/depression-visits.csv"
    run("fit", "trajectory", table, *options, "--at", 2, "--out", tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    found = results["treatment"]
    at_two, overall = (-3.954361, -7.537221, -0.371501), (-3.260247, -6.487274, -0.033220)
    assert [*found["difference"].values()] == pytest.approx(at_two, abs=1e-4)
    assert [*found["overall"].values()] == pytest.approx(overall, abs=1e-4)
    assert (found["treated"], results["patients"], results["followed"]) == ("BtheB", 100, 97)

    whole = cupula.fit_trajectory(table, "month", "score", id="id", treatment="treatment").results
    assert figures(whole.treatment.difference) == pytest.approx(overall, abs=1e-4)
    assert (whole.lost.patients, whole.lost.by_arm) == (48, (23, 25))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("slope", [0, 0.6])
def test_the_solver_equals_statsmodels(slope):
    random, patients = np.random.default_rng(2), np.arange(60).repeat(np.arange(60) % 4 + 1)
    times = random.uniform(0, 4, len(patients))
    design = np.column_stack([np.ones(len(times)), times, random.normal(size=60)[patients]])
    own = random.normal(size=(60, 2))[patients] * (1, slope)
    values = design @ (3, 1, -2) + own[:, 0] + own[:, 1] * times + random.normal(0, 0.5, len(times))
    fits = [MixedLM(values, design, patients, design[:, :size]).fit() for size in (1, 2)]
    size = 2 if fits[1].llf - fits[0].llf > 2 else 1  # by the AIC
    theirs = fits[size - 1]
    ours = fit_mixed(design, values, patients, times)
    assert ours.coefficients == pytest.approx(theirs.fe_params, abs=1e-4)
    assert ours.random_effects[:size, :size] == pytest.approx(theirs.cov_re, abs=1e-3)
    assert ours.residual_variance == pytest.approx(theirs.scale, rel=1e-3)
    assert (ours.random_effects[1, 1] > 0) == (size == 2) == bool(slope)


def test_robust_errors_equal_statsmodels_where_patients_differ_only_in_slope():
    """With the same times for everyone, the fit is least squares, and so is a GEE's."""
    random, patients, times = (
        np.random.default_rng(0),
        np.arange(40).repeat(4),
        np.tile(range(4), 40),
    )
    design = np.column_stack([np.ones(160), times])
    values = random.normal(size=40)[patients] * times + random.normal(size=160)
    theirs = GEE(values, design, patients).fit(cov_type="bias_reduced")
    ours = fit_mixed(design, values, patients, times)
    assert ours.covariance == pytest.approx(theirs.cov_params(), rel=1e-4)


def test_intervals_cover_the_truth_despite_confounding_and_dropout():
    found = pd.DataFrame([covered("usual", 100, seed) for seed in range(60)]).mean()
    assert found[["difference", "mean", "chance"]].min() >= 0.88
    assert 0.92 <= found["one patient"] <= 0.975
    assert found["unadjusted"] < 0.7


def test_row_order_changes_nothing(study):
    shuffled = fit(
        visits().sample(frac=1, random_state=1), treatment="steroids", adjust="age", at=70
    )
    assert shuffled.files() == study.files()


def test_the_counts_add_up(study):
    table, results = visits(), study.results
    stayed = table[table.day >= 42].id.nunique()
    assert (results.lost.followed, results.lost.patients) == (stayed, 120 - stayed)
    assert results.visits + results.patients == results.flow.included == len(table)
    assert results.lost.mean[0] < results.mean.estimate < results.lost.mean[1]
    assert "confounded" in results.lead


def test_one_follow_up_each_is_a_linear_regression():
    table = visits(dropout=False).groupby("id").head(2)
    table = table.assign(day=np.where(table.day > 10, 30, 0))
    first, later = (table[table.day == day] for day in (0, 30))
    design = np.column_stack([np.ones(120), first.gain, first.steroids == "yes"])
    found = fit(table, treatment="steroids").results.treatment.difference
    assert found.estimate == pytest.approx(np.linalg.lstsq(design, later.gain)[0][2])


def test_the_two_directions_of_a_cut_off_mirror_each_other():
    table = visits()
    table["loss"] = (200 - 100 * table.gain).round()
    up, down = fit(table, at=70).results, fit(table, value="loss", cut_off=130, at=70).results
    assert down.goal.direction == "below"
    assert figures(down.chance) == pytest.approx(figures(up.chance), abs=2e-3)


def test_arms_that_do_not_overlap_are_flagged(study):
    table = visits()
    table["steroids"] = np.where(table.groupby("id").gain.transform("first") < 0.42, "yes", "no")
    assert fit(table, treatment="steroids").results.treatment.overlap.is_poor
    assert not study.results.treatment.overlap.is_poor


def test_answers_on_one_row_and_a_pasted_row_change_no_estimate(study):
    table = visits()
    table.loc[table.day > 10, ["steroids", "age"]] = None
    found = fit(pd.concat([table, table[:7]]), treatment="steroids", adjust="age", at=70).results
    assert found.treatment == study.results.treatment


def test_a_baseline_in_its_own_column_gives_the_same_estimates(study):
    table = visits().assign(first_gain=lambda x: x.groupby("id").gain.transform("first"))
    options = {"baseline": "first_gain", "treatment": "steroids", "adjust": "age", "at": 70}
    with pytest.raises(cupula.InputError, match="baselines already"):
        fit(table, **options)
    never_back = table.drop_duplicates("id", keep=False).assign(day=np.nan, gain=np.nan)
    found = fit(pd.concat([table[table.day > 10], never_back]), **options).results
    assert (found.treatment, found.mean) == (study.results.treatment, study.results.mean)
    assert found.lost.patients == study.results.lost.patients


def test_dates_become_days_from_each_patients_baseline():
    table = visits().assign(day=lambda x: x.day - x.groupby("id").day.transform("first"))
    days = table.day + table.id.str[1:].astype(int)
    dated = fit(table.assign(day=pd.Timestamp("2031-03-01") + pd.to_timedelta(days, "D")))
    assert dated.results.mean == fit(table).results.mean
    assert "2031-" not in "".join(dated.files().values())


def test_a_later_visit_never_stands_in_for_a_blank_baseline():
    table = visits(dropout=False)
    table.loc[0, "gain"] = None
    assert fit(table).results.patients == 119


def test_the_treated_arm_is_never_guessed(study):
    table = visits().replace({"steroids": {"yes": "A", "no": "B"}})
    with pytest.raises(cupula.InputError, match="`treated`"):
        fit(table, treatment="steroids")
    found = fit(table, treatment="steroids", treated="b", adjust="age", at=70).results.treatment
    assert found.difference.estimate == pytest.approx(-study.results.treatment.difference.estimate)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"day": 1}, {}, "two baselines"),
        (
            {"steroids": lambda x: np.where(x.day > 10, "yes", "no")},
            {"treatment": "steroids"},
            "one arm",
        ),
        ({"twin": lambda x: x.steroids}, {"treatment": "steroids", "adjust": "twin"}, "told apart"),
        ({"id": lambda x: x.index}, {}, "more than one row"),
        ({"gain": lambda x: 100 * x.gain}, {}, "percent"),
        ({}, {"at": 1_100}, "Choose a time"),
        ({}, {"cut_off": 70}, "ratio"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(change, options, message):
    with pytest.raises(cupula.InputError, match=message):
        fit(visits().assign(**change), **options)


def test_no_file_holds_a_rare_text_or_one_patients_number():
    table = visits().astype({"age": float, "day": float}).assign(side="left")
    table.loc[table.index % 2 == 0, "side"] = None
    table.loc[table.id > "S0060", "side"] = "right"
    table.loc[table.id == "S0001", ["side", "age"]] = "Qzside", 103.7731
    table.loc[1, ["day", "gain"]] = 1111.37, 1.3719
    for name, text in fit(table, treatment="steroids", adjust=["age", "side"]).files().items():
        assert "qz" not in text.lower(), name
        assert not {"103.7731", "1111.37", "1.3719"} & {*re.findall(r"\d+\.\d+", text)}, name


def test_a_consultation_gives_the_course_that_predict_does(study):
    outlook = cupula.assess(NEURITIS | {"steroids": True}, model=study.model).prognosis
    row = pd.DataFrame({"gain": [outlook.gain], "steroids": "yes", "age": 50})
    scored = cupula.predict(study.model, row).to_frame().iloc[0]
    assert [each.when for each in outlook.course] == ["week 6", "week 10", "week 26"]
    ten = outlook.course[1]
    expected = scored[["gain_week_10", "gain_week_10_low", "gain_week_10_high"]].tolist()
    assert [ten.value, ten.low, ten.high] == pytest.approx(expected, abs=0.005)
    assert outlook.probability == pytest.approx(scored.p_reached)
    assert outlook.measure == "gain"
    assert f"{ten.value:.2f} by week 10 ({ten.low:.2f} to {ten.high:.2f})" in outlook.course_text


@pytest.mark.parametrize(
    "change",
    [
        {"confirmed_vestibulopathy": False},
        {"gain_days": 60},
        {"skew": True},
        {"steroids": None},
    ],
)
def test_a_course_is_behind_the_gate(study, change):
    found = cupula.assess(NEURITIS | {"steroids": True} | change, model=study.model)
    assert found.prognosis is None and found.prognosis_withheld


def test_a_model_of_a_score_is_never_fed_the_gain():
    table = visits()
    model = fit(table.assign(handicap=(130 - 80 * table.gain).round()), value="handicap").model
    assert cupula.assess(NEURITIS, model=model).prognosis is None
    outlook = cupula.assess(NEURITIS | {"handicap": 95}, model=model).prognosis
    assert outlook.probability is None and 60 < outlook.course[0].value < 95
    assert outlook.measurement == "Handicap 95"


def test_validating_a_model_of_a_score_refuses_a_gain():
    table = visits(60).assign(handicap=lambda x: (130 - 80 * x.gain).round())
    model = fit(table, value="handicap", cut_off=70).model
    assert (model.task, model.baseline_gain) == ("course", None)

    patients = table.drop_duplicates("id").drop(columns="day").assign(improved=["yes", "no"] * 30)
    assert cupula.validate(model, patients, "improved").results.patients == 60
    with pytest.raises(cupula.InputError, match=r"`gain`.*course model"):
        cupula.validate(model, patients, "improved", gain="gain")


@pytest.mark.parametrize(
    ("options", "task", "recovered_at"),
    [
        ({}, "prognosis", 0.7),
        ({"direction": "below"}, "course", None),
        ({"value": "handicap", "cut_off": 70}, "course", None),
    ],
)
def test_only_a_gains_recovery_has_the_task_of_a_prognosis(options, task, recovered_at, tmp_path):
    table = visits(60).assign(handicap=lambda x: (130 - 80 * x.gain).round())
    model = fit(table, **options).model
    assert (model.task, model.recovered_at) == (task, recovered_at)

    # A stored file may call any trajectory a prognosis.
    cupula.save_model(replace(model, task="prognosis"), tmp_path / "model.json")
    stored, patient = cupula.load_model(tmp_path / "model.json"), NEURITIS | {"handicap": 95}
    patient = {name: x for name, x in patient.items() if name != "handicap" or "value" in options}
    ours, theirs = (cupula.assess(patient, model=each).prognosis for each in (model, stored))
    assert ours.course and ours == theirs
    assert cupula.assess(patient | {"skew": True}, model=model).prognosis is None


def test_a_model_of_real_patients_states_its_use():
    model = fit(visits(60).drop(columns="simulated"), real=True).model
    assert model.intended_use != DEMONSTRATION and "“day”" in model.intended_use


def test_a_consultation_with_it_loads_no_statistical_library(study, tmp_path):
    cupula.save_model(study.model, path := tmp_path / "model.json")
    program = (
        f"import sys, cupula; found = cupula.assess({NEURITIS | {'steroids': True}}, "
        f"model={str(path)!r}); assert found.prognosis.course; "
        "assert not {'scipy', 'statsmodels', 'pyarrow', 'numba'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
