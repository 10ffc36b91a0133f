"""Calibration: whether events that were given a probability happened that often.

It fails if the error is significant and more than small. It holds if the error is small and a
large one is ruled out. Otherwise it is inconclusive. With a `follow_up`, rates are Kaplan-Meier's.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace
from scipy.special import betainc, ndtr

from cupula.evaluate.cox import CoxLikelihood
from cupula.evaluate.dataset import FollowUp
from cupula.evaluate.intervals import rows_per_patient, wilson
from cupula.evaluate.logistic import free_line
from cupula.evaluate.newton import regress
from cupula.evaluate.steps import Steps
from cupula.evaluate.survival import censoring_weights, observed_rate, regression_weights
from cupula.models.odds import Z, expit, log_hazard, log_odds, with_limits
from cupula.models.regression import KNOT_SHARES, spline_columns
from cupula.records import Estimate, Floats, Ints, Record

FEWEST_FOR_CURVE, FEWEST_FOR_FOUR_KNOTS = 10, 100
"""Patients with the rarer outcome."""
CURVE_POINTS, CURVE_CELLS = 30, 400

# These limits are our own choice. Each is a factor, above or below 1.
LITTLE_RATIO, MUCH_RATIO = 1.25, 1.5
LITTLE_SLOPE, MUCH_SLOPE = 1 / 0.7, 1 / 0.6
NEGLIGIBLE = 0.05
"""The slope is ignored if the gaps add up to less than this share of the rarer outcome."""
ALPHA, GROUPS = 0.05, 6

Verdict = Literal["holds", "fails", "inconclusive"]


class CalibrationBin(Record, frozen=True):
    predicted: float
    observed: Estimate
    share: float


class CalibrationPoint(Record, frozen=True):
    predicted: float
    observed: Estimate


class Calibration(Record, frozen=True):
    bins: tuple[CalibrationBin, ...]
    error: float
    """The average gap between predicted and observed."""
    verdict: Verdict
    held: bool
    curve: tuple[CalibrationPoint, ...]
    """Empty where the patients are too few, or their chances too alike, for a smooth one."""
    classes: dict[str, Verdict] = {}  # noqa: RUF012
    """For a model of diagnoses: the verdict on the probability of each diagnosis."""
    failures: dict[str, tuple[CalibrationBin, ...]] = {}  # noqa: RUF012
    """The bins of each diagnosis that failed, which the pooled bins can hide."""

    def named(self, verdict: Verdict) -> list[str]:
        return [name for name, own in self.classes.items() if own == verdict]


def calibration(
    predicted: Floats,
    happened: Floats,
    patients: Ints,
    verdict: Verdict | None = None,
    follow_up: FollowUp | None = None,
) -> Calibration:
    """The calibration of one event's chances. The three arrays have an entry per row."""
    bins = _bins(predicted, happened, patients, follow_up)
    error = sum(each.share * abs(each.predicted - each.observed.estimate) for each in bins)
    verdict = verdict or judge(predicted, happened, patients, follow_up=follow_up)
    curve = smooth_curve(predicted, happened, patients, follow_up)
    return Calibration(bins, error, verdict, verdict == "holds", curve)


def slope_of(
    predicted: Floats, labels: Ints, patients: Ints, follow_up: FollowUp | None
) -> Estimate | None:
    """The calibration slope. Under 1, the chances are too extreme."""
    slope = variance = math.nan
    if follow_up:  # up to the horizon only
        times = np.minimum(follow_up.times, follow_up.horizon)
        truncated = FollowUp(times, follow_up.by_horizon, follow_up.horizon)
        slope, variance = CoxLikelihood(truncated).slope(log_hazard(predicted))
    elif line := free_line(predicted, labels):
        slope, variance = line.slope, line.covariance[1, 1]
    half = Z * math.sqrt(variance * rows_per_patient(patients))
    return None if math.isnan(slope) else Estimate(slope, slope - half, slope + half)


def _bins(
    predicted: Floats, happened: Floats, patients: Ints, follow_up: FollowUp | None = None
) -> tuple[CalibrationBin, ...]:
    bin_of = Steps(predicted, happened, patients).bins
    groups = _summaries(bin_of, predicted, happened, patients, follow_up)
    return tuple(CalibrationBin(mean, wilson(rate, n), share) for mean, rate, share, n in groups)


def calibration_by_class(
    probabilities: Floats, named: Ints, truth: Ints, patients: Ints, classes: Sequence[str]
) -> Calibration:
    """Calibration must hold for every class. The bins are those of the predicted class."""
    judged = np.union1d(truth, np.flatnonzero(probabilities.sum(axis=0) >= 1)).tolist()
    verdicts: dict[str, Verdict]
    if len(classes) == 2:  # each mirrors the other
        verdicts = dict.fromkeys(classes, judge(probabilities[:, 1], 1.0 * (truth == 1), patients))
    else:
        verdicts = {
            classes[at]: judge(probabilities[:, at], 1.0 * (truth == at), patients, len(judged))
            for at in judged
        }
    order: tuple[Verdict, ...] = ("fails", "inconclusive", "holds")
    worst = min(verdicts.values(), key=order.index)
    given = probabilities[np.arange(len(named)), named]
    found = calibration(given, 1.0 * (named == truth), patients, worst)
    failures = {
        classes[at]: _bins(probabilities[:, at], 1.0 * (truth == at), patients)
        for at in judged
        if verdicts[classes[at]] == "fails"
    }
    return replace(found, classes=verdicts, failures=failures)


def judge(
    predicted: Floats,
    happened: Floats,
    patients: Ints,
    classes: int = 1,
    follow_up: FollowUp | None = None,
) -> Verdict:
    """Three tests share a 5% significance level: in the large, by slope, and by risk group."""
    observed, size = observed_rate(happened, patients, follow_up)
    expected, alpha = float(predicted.mean()), ALPHA / 3 / classes
    groups = _summaries(_risk_groups(predicted), predicted, happened, patients, follow_up)
    if expected > 0.5:  # a ratio shows little of an outcome that nearly everyone has
        expected, observed = 1 - expected, 1 - observed
    expected = max(expected, 0.5 / size)
    if _beyond(observed / expected, LITTLE_RATIO) and _p_value(observed, expected, size) < alpha:
        return "fails"

    gaps = sum(size * share * abs(rate - mean) for mean, rate, share, _ in groups)
    slope = slope_of(predicted, happened.astype(np.intp), patients, follow_up)
    slope_is_off = slope is not None and _beyond(slope.estimate, LITTLE_SLOPE)
    if gaps > NEGLIGIBLE * expected * size:
        if slope and slope_is_off:
            z = Z * abs(slope.estimate - 1) / (slope.high - slope.estimate)
            if 2 * ndtr(-z) < alpha:
                return "fails"
        for mean, rate, _, count in groups:
            mean = min(max(mean, 0.25 / count), 1 - 0.25 / count)
            is_off = any(_beyond(x, MUCH_RATIO) for x in (rate / mean, (1 - rate) / (1 - mean)))
            if is_off and _p_value(rate, mean, count) < alpha / len(groups):
                return "fails"

    overall = wilson(observed, size)
    if _beyond(observed / expected, LITTLE_RATIO) or any(
        _beyond(limit / expected, MUCH_RATIO) for limit in (overall.low, overall.high)
    ):
        return "inconclusive"
    if slope and not slope_is_off and slope.low > 1 / MUCH_SLOPE and slope.high < MUCH_SLOPE:
        return "holds"
    # Chances that are all alike, or all near 0 and 1, say little of the slope and depend little on
    # it. Three more patients allow for errors that have not been seen yet.
    errors = (happened - predicted) ** 2 * censoring_weights(follow_up, len(happened))
    noise = Z * math.sqrt(size * errors.mean()) + 3
    return "holds" if gaps + noise < NEGLIGIBLE * expected * size else "inconclusive"


def smooth_curve(
    predicted: Floats, happened: Floats, patients: Ints, follow_up: FollowUp | None = None
) -> tuple[CalibrationPoint, ...]:
    """A spline of the log odds, over the chances of all but the outermost patients."""
    rows_each = rows_per_patient(patients)
    weights = regression_weights(follow_up, len(happened))
    rarer = min(happened @ weights, (1 - happened) @ weights) / rows_each
    if rarer < FEWEST_FOR_CURVE:
        return ()
    scores = log_odds(predicted.clip(1e-4, 1 - 1e-4))
    tail = max(0.01, 5 * rows_each / len(patients))
    shares = KNOT_SHARES[4 if rarer >= FEWEST_FOR_FOUR_KNOTS else 3]
    low, *knots, high = np.quantile(scores, [tail, *shares, 1 - tail]).tolist()
    if min(np.diff(knots)) < 0.01:
        return ()

    def design(values: Floats) -> Floats:
        return np.column_stack([np.ones(len(values)), spline_columns(values, np.array(knots))])

    # Rows of one outcome and nearly one chance are fitted as one, for speed.
    cell = ((scores - scores.min()) * (CURVE_CELLS / np.ptp(scores))).astype(np.intp)
    cell = 2 * cell + happened.astype(np.intp)
    filled = np.flatnonzero(rows := np.bincount(cell, weights))
    middles = np.bincount(cell, scores * weights)[filled] / rows[filled]
    # A slight penalty keeps the fit finite if the outcomes are separated.
    penalties = np.array([0, *[0.01] * (len(knots) - 1)])
    coefficients, covariance = regress(
        design(middles), filled % 2, rows[filled] / rows_each, penalties=penalties
    )
    least, most = expit(np.array([low, high]))
    grid = np.unique(np.linspace(least, most, CURVE_POINTS).round(3))
    at = design(log_odds(grid.clip(1e-4, 1 - 1e-4)))
    points = np.column_stack([grid, expit(with_limits(at, coefficients, covariance))])
    return tuple(CalibrationPoint(x, Estimate(*rest)) for x, *rest in points.round(4).tolist())


def _risk_groups(predicted: Floats) -> Ints:
    """Groups that each expect a fair part of both outcomes. Groups of equal size would put all of
    a rare outcome into one."""
    ordered = np.sort(predicted)
    mass = np.cumsum(sum(part / max(part.sum(), 1e-12) for part in (ordered, 1 - ordered)))
    tops = ordered[np.searchsorted(mass, mass[-1] * np.arange(1, GROUPS) / GROUPS)]
    return np.searchsorted(tops, predicted)


def _summaries(
    group_of: Ints, predicted: Floats, happened: Floats, patients: Ints, follow_up: FollowUp | None
) -> list[tuple[float, float, float, float]]:
    """Each group's mean chance, observed rate, share of the rows and effective size."""
    found = []
    for rows in (group_of == index for index in np.flatnonzero(np.bincount(group_of))):
        own = follow_up and follow_up.take(rows)
        rate, size = observed_rate(happened[rows], patients[rows], own)
        found.append((float(predicted[rows].mean()), rate, float(rows.mean()), size))
    return found


def _beyond(ratio: float, factor: float) -> bool:
    return not 1 / factor <= ratio <= factor


def _p_value(rate: float, chance: float, patients: float) -> float:
    """The exact two-sided p value of a rate. Unequal chances only make it err on the safe side."""
    events, others = rate * patients, (1 - rate) * patients
    if rate > chance:
        return 2 * float(betainc(events, others + 1, chance))
    return 2 * float(betainc(others, events + 1, 1 - chance))
