"""How good the chances of one event are: discrimination, accuracy and calibration."""

import math
from typing import Literal

import numpy as np
from scipy.special import entr

from cupula.evaluate.calibration import Calibration, calibration, slope_of
from cupula.evaluate.dataset import Dataset, FollowUp
from cupula.evaluate.discrimination import auc
from cupula.evaluate.groups import count_patients
from cupula.evaluate.intervals import wilson
from cupula.evaluate.survival import c_index, censoring_weights, observed_rate
from cupula.models.odds import Z
from cupula.records import Estimate, Floats, Ints, Record

SMOOTHING = 0.01
"""Each probability is mixed with this share of the base rate, so that no log loss is infinite."""
LEAST_LIKELIHOOD_RATIO = 5
"""Against guessing. Pure noise reaches it in 2 to 3% of simulated cohorts."""


class BinaryValidation(Record, frozen=True):
    """A figure is None where these patients cannot give it, as when all have one outcome.

    For a time to an event, every figure but `events` allows for censoring, and every figure but
    `c_index` is at the horizon.
    """

    patients: int
    events: int
    auc: Estimate | None
    brier: Estimate
    baseline_brier: float
    """The Brier score of giving everyone the cohort's event rate."""
    skill: Estimate
    """The part of the uncertainty that the chances remove: 0 is guessing, and 1 perfect."""
    observed: Estimate
    expected: float
    observed_expected: Estimate | None
    calibration_slope: Estimate | None
    calibration: Calibration
    c_index: Estimate | None = None

    @property
    def figures(self) -> dict[str, Estimate]:
        """The figures saved in a model. With censoring, `risk` is the Kaplan-Meier estimate."""
        timed = {"c_index": self.c_index, "risk": self.observed} if self.c_index else {}
        return ({"auc": self.auc} if self.auc else {}) | {"brier": self.brier} | timed

    @property
    def verdict(self) -> Literal["better", "ranks only", "no evidence"]:
        """A skill whose confidence interval is above 0 is "better". That test needs about four
        times as many patients as a test of no effect, so a significant AUC together with a high
        likelihood ratio is "better" too."""
        if self.auc is None:
            return "no evidence"
        if self.skill.low > 0:
            return "better"
        if self.auc.low <= 0.5:
            return "no evidence"
        uncertainty = entr(self.observed.estimate) + entr(1 - self.observed.estimate)
        gained = self.skill.estimate * uncertainty * self.patients
        return "better" if gained > math.log(LEAST_LIKELIHOOD_RATIO) else "ranks only"


class CentreChances(Record, frozen=True):
    centre: str
    validation: BinaryValidation


def score_chances(
    chances: Floats,
    labels: Ints,
    patients: Ints,
    folds: Ints | None = None,
    follow_up: FollowUp | None = None,
) -> BinaryValidation:
    """`chances` and `folds` have a row per repeat of cross-validation, or else are one row."""
    chances, weights = np.atleast_2d(chances), censoring_weights(follow_up, len(labels))
    observed = wilson(*observed_rate(labels.astype(float), patients, follow_up))
    ratio, expected = (observed.estimate, observed.low, observed.high), float(chances.mean())
    rows = np.tile(np.arange(len(labels)), len(chances))
    every, times = chances.ravel(), follow_up and follow_up.take(rows)
    guessed = np.where(labels, observed.estimate, 1 - observed.estimate).clip(1e-12)
    gains = log_score_gains(np.where(labels, chances, 1 - chances), guessed, weights)
    return BinaryValidation(
        patients=count_patients(patients),
        events=count_patients(patients[labels == 1]),
        auc=auc(chances, labels, patients, folds, weights if follow_up else None),
        brier=_brier(weights * squared_errors(chances, labels), patients),
        baseline_brier=observed.estimate * (1 - observed.estimate),
        skill=mean_with_interval(gains, patients),
        observed=observed,
        expected=expected,
        observed_expected=Estimate(*(x / expected for x in ratio)) if expected > 1e-9 else None,
        calibration_slope=slope_of(every, labels[rows], patients[rows], times),
        calibration=calibration(every, labels[rows].astype(float), patients[rows], follow_up=times),
        c_index=c_index(chances, follow_up, patients, folds) if follow_up else None,
    )


def score_dataset(chances: Floats, dataset: Dataset, folds: Ints | None = None) -> BinaryValidation:
    """Score the chances of the dataset's second class."""
    return score_chances(chances, dataset.labels, dataset.patients, folds, dataset.follow_up)


def log_score_gains(given: Floats, guessed: Floats, weights: Floats | float = 1.0) -> Floats:
    """Each row's log score above guessing, as a part of what a perfect model would gain.

    Both are probabilities of what happened, and `given` has a row per repeat.
    """
    gains = weights * np.log((1 - SMOOTHING) * given / guessed + SMOOTHING).mean(axis=0)
    perfect = (weights * np.log((1 - SMOOTHING) / guessed + SMOOTHING)).mean()
    return np.asarray(gains / (perfect or 1))


def mean_with_interval(gains: Floats, patients: Ints, z: float = Z) -> Estimate:
    """The standard error is at least 1 / n, even if all patients have the same value."""
    error = math.hypot(standard_error(gains, patients), 1 / count_patients(patients))
    mean, half = float(gains.mean()), z * error
    return Estimate(mean, mean - half, min(max(1.0, mean), mean + half))


def squared_errors(chances: Floats, labels: Ints) -> Floats:
    """Each row's part in the Brier score, averaged over the repeats."""
    return np.asarray(((chances - labels) ** 2).mean(axis=0))


def standard_error(values: Floats, patients: Ints) -> float:
    """The cluster-robust standard error of the mean, with patients as clusters."""
    totals, count = np.bincount(patients, values - values.mean()), count_patients(patients)
    return math.sqrt((totals**2).sum() * count / max(1, count - 1)) / len(values)


def chance_interval(chance: float, patients: float, low: float, high: float) -> Estimate:
    """A curve's confidence interval, widened to at least Wilson's for its band's patients.

    Resamples of a band in which everyone recovered all agree, however few patients it holds.
    """
    plain = wilson(chance, max(patients, 1))
    return Estimate(chance, min(plain.low, low), max(plain.high, high))


def _brier(errors: Floats, patients: Ints) -> Estimate:
    """The interval is made on the log scale, since a few large errors skew the mean."""
    score = float(errors.mean())
    spread = math.exp(Z * standard_error(errors, patients) / score) if score else 1.0
    return Estimate(score, score / spread, min(1.0, score * spread))
