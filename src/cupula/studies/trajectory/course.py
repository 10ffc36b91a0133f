"""The cohort's course: the model's predictions averaged over every patient, and the plain means."""

import math
from collections.abc import Iterator

import numpy as np

from cupula.evaluate.groups import FEWEST, neighbours
from cupula.evaluate.intervals import wilson
from cupula.forms.questions import Sheet
from cupula.models.odds import normal_cdf, variance_of
from cupula.models.trajectory import Trajectory
from cupula.records import Estimate, Floats, Mask
from cupula.studies.disclosure import few_differ, quantiles
from cupula.studies.trajectory.arms import Arms
from cupula.studies.trajectory.results import Course, EstimateAt, Landmark, ObservedMean
from cupula.studies.trajectory.schedule import Schedule
from cupula.studies.trajectory.visits import IncludedVisits

PERIODS = 5


def courses(
    model: Trajectory, included: IncludedVisits, schedule: Schedule, arms: Arms | None
) -> Iterator[Course]:
    """One for each arm, or a single one if there are no arms."""

    def course(name: str | None, sheet: Sheet, members: Mask) -> Course:
        fitted = (EstimateAt(time, mean_at(model, sheet, time)) for time in schedule.grid.tolist())
        landmarks = (
            Landmark(when, time, mean_at(model, sheet, time), chance_at(model, sheet, time))
            for when, time in schedule.landmarks.items()
        )
        observed = _observed(included, schedule, members)
        return Course(name, tuple(fitted), tuple(landmarks), tuple(observed))

    sheet = included.visits.baseline
    if arms is None:
        yield course(None, sheet, np.ones(len(sheet), bool))
        return
    for name, arm in zip(arms.names, (arms.untreated, arms.treated), strict=True):
        yield course(name, arms.with_everyone_in(arm, sheet), sheet[arms.question.name] == arm)


def combination(model: Trajectory, weights: Floats, more_variance: float = 0) -> Estimate:
    """A weighted sum of the coefficients."""
    estimate = float(weights @ model.coefficients)
    variance = variance_of(weights[None], model.covariance)[0] + more_variance
    half = model.critical * math.sqrt(variance)
    return Estimate(estimate, estimate - half, estimate + half)


def mean_at(model: Trajectory, sheet: Sheet, time: float) -> Estimate:
    """The mean prediction. Its CI also allows for sampling error in the patients' baselines."""
    design = model.shape.columns(sheet, np.full(len(sheet), time))
    of_sample = float((design @ model.coefficients).var(ddof=1)) / len(sheet)
    return combination(model, design.mean(axis=0), of_sample)


def chance_at(model: Trajectory, sheet: Sheet, time: float) -> Estimate:
    """The variance is by the delta method, and the interval is Wilson's with that variance."""
    times = np.full(len(sheet), time)
    scores, sds = model.z_scores(sheet, times), model.distribution(sheet, times)[1]
    chances, densities = normal_cdf(scores), np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi)
    gradient = (densities / sds) @ model.shape.columns(sheet, times) / len(sheet)
    of_sd_and_sample = float((densities * scores).mean() ** 2 / 2 + chances.var()) / len(sheet)
    variance = variance_of(gradient[None], model.covariance)[0] + of_sd_and_sample
    share = float(chances.mean())
    effective_size = share * (1 - share) / max(variance, 1e-300)
    # Far in a tail the model is an extrapolation, so the effective sample size is capped.
    return wilson(share, min(effective_size, 2 * len(sheet)) or len(sheet))


def _observed(
    included: IncludedVisits, schedule: Schedule, members: Mask
) -> Iterator[ObservedMean]:
    visits = included.visits
    if schedule.planned:
        periods = np.searchsorted(schedule.planned, visits.times)
    else:
        periods = neighbours(visits.times, PERIODS)
    first = included.baseline_times[members], visits.baseline.codes[members, 0]
    groups = [(*first, int(members.sum()))]
    for period in np.unique(periods):
        seen = visits.take((periods == period) & members[visits.patients])
        groups.append((seen.times, seen.values, len(seen.followed)))
    for times, values, patients in groups:
        if patients >= FEWEST and not few_differ(values):
            time = quantiles(times, (0.25, 0.5, 0.75))[1]
            yield ObservedMean(time, patients, float(values.mean()))
