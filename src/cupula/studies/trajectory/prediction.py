"""How well a new patient's visits are predicted from their baseline alone."""

import math
from dataclasses import dataclass

import numpy as np

from cupula.errors import InputError
from cupula.evaluate.binary import mean_with_interval, score_chances, standard_error
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.intervals import proportion
from cupula.evaluate.plans import EVENT_FOLDS, Split, fold_numbers, repeats_for, stratified_folds
from cupula.evaluate.resample import resample
from cupula.models.odds import Z, normal_cdf
from cupula.models.trajectory import Shape, Trajectory
from cupula.records import Estimate, Floats, Ints
from cupula.studies.results import Settings
from cupula.studies.trajectory.fit import TrajectoryRecipe
from cupula.studies.trajectory.results import PredictionQuality
from cupula.studies.trajectory.schedule import nearest_visits
from cupula.studies.trajectory.visits import Visits

REPEATS_UP_TO = {250: 4, 1_000: 2}


@dataclass(frozen=True)
class HeldOutVisits:
    """Each array has the shape (repeats, visits)."""

    folds: Ints
    expected: Floats
    low: Floats
    high: Floats
    chances: Floats
    average: Floats
    """The average course, which uses nothing about the patient."""


def cross_validate(
    visits: Visits, recipe: TrajectoryRecipe, arms: Ints, settings: Settings
) -> HeldOutVisits:
    repeats = repeats_for(len(visits.followed), REPEATS_UP_TO)
    strata = arms[visits.patients]
    plan = stratified_folds(strata, visits.patients, settings.stream(0), EVENT_FOLDS, repeats)

    def fit(split: Split) -> Trajectory:
        train = visits.take(split.train)
        return recipe.fit(train, recipe.shape(train))

    def predict(model: Trajectory, split: Split) -> Floats:
        train, test = visits.take(split.train), visits.take(split.test)
        curve = Shape((), model.shape.knots, 1).curve
        average = curve(test.times) @ np.linalg.lstsq(curve(train.times), train.values)[0]
        chances = normal_cdf(model.z_scores(test.sheet, test.times))
        return np.array([*model.forecast(test.sheet, test.times), chances, average])

    found = resample(plan, fit, predict, settings.progress, "Cross-validating")
    if found.failed:
        raise InputError(
            "The model could not be fitted once a fifth of the patients were held out, so it "
            "cannot be validated. Adjust for fewer columns."
        )
    table = np.zeros((5, repeats, len(visits.times)))
    for split, part in zip(plan, found.values, strict=True):
        table[:, split.repeat, split.test] = part
    return HeldOutVisits(fold_numbers(plan, len(visits.times)), *table)


def score(
    held_out: HeldOutVisits, visits: Visits, model: Trajectory, window: tuple[float, float]
) -> PredictionQuality:
    values, patients = visits.values, visits.patients
    errors, of_average = (
        ((values - each) ** 2).mean(axis=0) for each in (held_out.expected, held_out.average)
    )
    residuals = values - held_out.expected.mean(axis=0)
    bias, half = float(residuals.mean()), Z * standard_error(residuals, patients)
    is_inside = (values >= held_out.low) & (values <= held_out.high)

    near = nearest_visits(visits, model.at, window)
    reached = (model.goal.margins(values, visits.sheet[model.question]) > 0)[near].astype(np.intp)
    chance = None
    if np.bincount(reached, minlength=2).min() >= FEWEST:
        folds = held_out.folds[:, near]
        chance = score_chances(held_out.chances[:, near], reached, patients[near], folds)
    return PredictionQuality(
        error=math.sqrt(errors.mean()),
        error_of_average=math.sqrt(of_average.mean()),
        skill=mean_with_interval((of_average - errors) / of_average.mean(), patients),
        bias=Estimate(bias, bias - half, bias + half),
        coverage=proportion(is_inside.mean(axis=0), patients),
        chance=chance,
    )
