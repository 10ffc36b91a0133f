"""The study of a course over visits, step by step."""

import math
from collections.abc import Sequence
from typing import Unpack, cast, get_args

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.faults import PLAUSIBLE_GAINS
from cupula.cohort.read import TableSource
from cupula.errors import InputError
from cupula.models.model import Model, Provenance, Validation
from cupula.models.trajectory import Direction, Goal, Trajectory
from cupula.records import Floats
from cupula.studies.describe import describe, means
from cupula.studies.event.outcome import RECOVERED
from cupula.studies.patient_level import patient_table
from cupula.studies.results import (
    SOFTWARE,
    Definition,
    Findings,
    PatientFile,
    Settings,
    versions,
    with_learned_range,
)
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.trajectory import treatment as treating
from cupula.studies.trajectory import wording
from cupula.studies.trajectory.arms import read_arms
from cupula.studies.trajectory.course import chance_at, courses, mean_at
from cupula.studies.trajectory.dropout import dropout
from cupula.studies.trajectory.fit import TrajectoryRecipe
from cupula.studies.trajectory.prediction import HeldOutVisits, cross_validate, score
from cupula.studies.trajectory.results import TrajectoryResults
from cupula.studies.trajectory.schedule import read_schedule
from cupula.studies.trajectory.visits import IncludedVisits, Visits, include

STEPS = (5, 2, 1, 0.5, 0.1, 0.01)
"""What a scale is commonly rounded to."""


def fit_trajectory(
    table: TableSource,
    time: str,
    value: str,
    *,
    baseline: str | None = None,
    treatment: str | None = None,
    treated: str | None = None,
    untreated: str | None = None,
    randomised: bool = False,
    adjust: Sequence[str] = (),
    at: float | None = None,
    cut_off: float | None = None,
    direction: str | None = None,
    **options: Unpack[StudyOptions],
) -> Study[TrajectoryResults]:
    """Fit a gain or score over visits, and estimate a treatment's effect on it.

    Args:
        table: A file or a DataFrame, with a row per visit. `id` names its column of patients.
        time: The column of times, such as days from onset. The earliest row is the baseline.
        value: The column of gains or scores.
        baseline: The column of baseline values, if it has its own and every row is a follow-up.
        treatment: The column that says who was treated.
        treated: Its value for the treated, unless that is yes or the other is plainly a control.
        untreated: With more than two arms, the one to compare with.
        randomised: Whether the treatment was randomised.
        adjust: Columns to adjust for, beside the baseline value.
        at: The time to report. Without it, a treatment's effect is over all visits.
        cut_off: Also give the chance of reaching this value. For a gain, 0.70 by default.
        direction: "above" or "below": the side of the cut-off that counts.
        **options: `out`, `seed` and the others that every study takes.
    """
    if treatment is None and (randomised or treated is not None or untreated is not None):
        raise InputError("Name the column that says who was treated, with --treatment COL.")
    if direction is not None and (direction := direction.casefold()) not in get_args(Direction):
        raise InputError(f"The direction is {direction!r}. It must be above or below.")
    named = [adjust] if isinstance(adjust, str) else list(adjust)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[TrajectoryResults]:
        arms = read_arms(cohort, treatment, treated, untreated) if treatment else None
        own = cohort.find(baseline or value)  # the baseline value is always adjusted for
        others = [each for each in dict.fromkeys(map(cohort.column, named)) if each is not own]
        included = include(cohort, time, value, others, arms, baseline)
        visits, is_gain = included.visits, included.is_gain
        if arms:
            treating.require_arms(visits, arms)
        schedule = read_schedule(included, at, is_gain)
        goal = _goal(visits, cut_off, direction, is_gain)
        decimals = 2 if is_gain else _decimals(visits.values)
        recipe = TrajectoryRecipe(schedule, goal, arms, _scale(visits), decimals)
        return _analyse(cohort, included, recipe, at, randomised, settings)

    asked, also = Definition(time=time), [treatment, baseline]
    return run_study(table, analyse, options, asked, predictors=[value, *named], also=also)


def _analyse(
    cohort: Cohort,
    included: IncludedVisits,
    recipe: TrajectoryRecipe,
    at: float | None,
    randomised: bool,
    settings: Settings,
) -> Findings[TrajectoryResults]:
    visits, arms, schedule = included.visits, recipe.arms, recipe.schedule
    sheet, everyone = visits.baseline, np.arange(len(visits.baseline))
    groups, sizes = 0 * everyone, {"Patients": len(sheet)}
    if arms:
        groups = treating.is_treated(visits, arms).astype(np.intp)
        sizes = dict(zip(arms.names, np.bincount(groups).tolist(), strict=True))
    settings.progress("Fitting the mixed model", 0, 1)
    fitted = recipe.fit(visits, recipe.shape(visits))
    effect = treating.effect(fitted, visits, recipe, at, randomised) if arms else None
    settings.progress("Fitting the mixed model", 1, 1)
    held_out = cross_validate(visits, recipe, groups, settings)

    mean = mean_at(fitted, sheet, schedule.at)
    described = sheet.only([x.name for x in sheet.questions[: -1 if arms else None]])
    averages, difference = means(described, groups, everyone), effect.difference if effect else None
    results = TrajectoryResults(
        study="trajectory",
        cautions=included.cautions,
        patients=len(sheet),
        outcome=included.value,
        cohort=settings.origin(cohort.simulated),
        flow=included.flow,
        seed=settings.seed,
        versions=versions(),
        time=included.time,
        unit=schedule.unit,
        at=schedule.at,
        when=schedule.when,
        goal=recipe.goal,
        decimals=recipe.decimals,
        followed=len(visits.followed),
        visits=len(visits.times),
        arms=sizes,
        characteristics=describe(described, groups, len(sizes), everyone),
        baseline=averages.get(fitted.question),
        mean=mean,
        chance=chance_at(fitted, sheet, schedule.at),
        courses=tuple(courses(fitted, included, schedule, arms)),
        treatment=effect,
        lost=dropout(fitted, visits, schedule, groups, mean.estimate, difference),
        prediction=score(held_out, visits, fitted, schedule.window),
    )
    results = wording.with_text(results, fitted, included, schedule)
    model = _model(results, fitted, included, schedule.window, averages)
    return Findings(results, model, lambda: _patient_files(cohort, included, held_out))


def _decimals(values: Floats) -> int:
    """Enough to show half an SD to two significant figures."""
    return min(max(0, 1 - math.floor(math.log10(values.std() / 2))), 12)


def _goal(visits: Visits, cut_off: float | None, direction: str | None, is_gain: bool) -> Goal:
    cut_off = RECOVERED if cut_off is None and is_gain else cut_off
    if is_gain and cut_off is not None and not 0 < cut_off < PLAUSIBLE_GAINS[1]:
        raise InputError(f"The cut-off is {cut_off:g}. It must be a gain as a ratio, such as 0.80.")
    has_risen = is_gain or visits.values.mean() >= visits.sheet.codes[:, 0].mean()
    direction = direction or ("above" if has_risen else "below")
    marks = np.append(visits.values, visits.sheet.codes[:, 0] if cut_off is None else cut_off)
    steps = (x for x in STEPS if np.allclose(marks / x, (marks / x).round(), rtol=0, atol=1e-4))
    return Goal(cut_off, cast(Direction, direction), next(steps, 0))


def _scale(visits: Visits) -> tuple[float | None, float | None]:
    """A scale with no declared minimum starts at 0, unless a value is below that."""
    question = visits.baseline.questions[0]
    is_positive = min(visits.values.min(), visits.baseline.codes[:, 0].min()) >= 0
    return 0.0 if question.minimum is None and is_positive else question.minimum, question.maximum


def _model(
    results: TrajectoryResults,
    fitted: Trajectory,
    included: IncludedVisits,
    window: tuple[float, float],
    averages: dict[str, float],
) -> Model:
    is_recovery = included.is_gain and fitted.goal.direction == "above"
    sheet, prediction = included.visits.baseline, results.prediction
    classes = ("not_reached", "reached")
    figures = {"skill": prediction.skill, "coverage": prediction.coverage}
    counts, calibrated = {}, None
    if chance := prediction.chance:
        counts = dict(zip(classes, (chance.patients - chance.events, chance.events), strict=True))
        calibrated = chance.calibration.held and wording.ranges_hold(prediction)
        figures |= {"auc": chance.auc} if chance.auc else {}
    source, cautions = "Fitted by “cupula fit trajectory”.", tuple(wording.model_cautions(results))
    return Model(
        name="trajectory",
        title=f"The course of {results.outcome}",
        intended_use=wording.intended_use(results),
        task="prognosis" if is_recovery else "course",
        window=window,
        recovered_at=fitted.goal.cut_off if is_recovery else None,
        baseline_gain=fitted.question if included.is_gain else None,
        provenance=Provenance(source, results.cohort, results.followed, counts, averages, SOFTWARE),
        validation=Validation(wording.track_record(results), figures, calibrated, cautions),
        classes=classes,
        questions=tuple(with_learned_range(sheet.question(x), sheet[x]) for x in fitted.asks),
        predictor=fitted,
    )


def _patient_files(
    cohort: Cohort, included: IncludedVisits, held_out: HeldOutVisits
) -> dict[str, PatientFile]:
    visits, order = included.visits, included.rows.argsort()
    columns = {
        "time": visits.times,
        "observed": visits.values,
        "predicted": held_out.expected.mean(axis=0),
        "low": held_out.low.mean(axis=0),
        "high": held_out.high.mean(axis=0),
    }
    holds = "each follow-up visit, as predicted by models that had not seen the patient."
    in_order = {name: values[order] for name, values in columns.items()}
    return {"predictions.csv": patient_table(holds, cohort, included.rows[order], in_order)}
