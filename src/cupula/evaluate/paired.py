"""The difference between two learners on the same patients, and whether it exceeds noise."""

import math
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from cupula.evaluate.binary import mean_with_interval, standard_error
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.diagnosis import Guesses
from cupula.evaluate.groups import patients_in
from cupula.evaluate.intervals import effective_patients
from cupula.models.odds import Z
from cupula.records import Estimate, Floats, Ints, Record


class Difference(Record, frozen=True):
    gap: Estimate
    exceeds_noise: bool


def paired_difference(
    dataset: Dataset, first: Guesses, second: Guesses, balanced: bool = False
) -> Difference:
    """The first's accuracy minus the second's, with its 95% interval.

    The interval is Bonett and Price's, for paired proportions. Repeats of cross-validation
    steady the estimate but do not narrow it, since they bring no new patients.
    """
    weights = 1 / dataset.class_counts[dataset.labels] if balanced else np.ones(len(dataset))
    right, rival = first.labels == dataset.labels, second.labels == dataset.labels
    wins, losses = (
        float(np.average(only.mean(axis=0), weights=weights))
        for only in (right & ~rival, rival & ~right)
    )
    patients = effective_patients(weights, dataset.patients)
    won, lost = ((share * patients + 1) / (patients + 2) for share in (wins, losses))
    half = Z * math.sqrt((won + lost - (won - lost) ** 2) / (patients + 2))
    low, high = max(-1.0, won - lost - half), min(1.0, won - lost + half)
    return Difference(Estimate(wins - losses, low, high), exceeds_noise=low > 0 or high < 0)


def skill_difference(dataset: Dataset, first: Guesses, second: Guesses, pairs: int) -> Difference:
    """The first's skill minus the second's, with an interval that holds for `pairs` at once."""
    gaps = first.gains(dataset) - second.gains(dataset)
    gap = mean_with_interval(gaps, dataset.patients, NormalDist().inv_cdf(1 - 0.025 / pairs))
    return Difference(gap, exceeds_noise=gap.low > 0 or gap.high < 0)


def auc_difference(first: Floats, second: Floats, labels: Ints, patients: Ints) -> Difference:
    """The first's AUC minus the second's, with DeLong's variance."""
    gaps = _placements(first, labels) - _placements(second, labels)
    errors = (standard_error(gaps[labels == side], patients[labels == side]) for side in (0, 1))
    return _t_interval(float(gaps[labels == 1].mean()), math.hypot(*errors), labels, patients)


def brier_difference(first: Floats, second: Floats, labels: Ints, patients: Ints) -> Difference:
    """The first's Brier score minus the second's, so that below 0 the first is better."""
    gaps = (first - labels) ** 2 - (second - labels) ** 2
    return _t_interval(float(gaps.mean()), standard_error(gaps, patients), labels, patients)


def _placements(scores: Floats, labels: Ints) -> Floats:
    """DeLong's placement values: the share of the other outcome's rows that each row outranks."""
    placements = np.empty(len(scores))
    for side, sign in ((0, -1), (1, 1)):
        own, others = sign * scores[labels == side], np.sort(sign * scores[labels != side])
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        placements[labels == side] = below / (2 * len(others))
    return placements


def _t_interval(gap: float, error: float, labels: Ints, patients: Ints) -> Difference:
    """Student's interval, since the variance rests on the patients with the rarer outcome."""
    half = error * float(stdtrit(patients_in(labels, patients, 2).min() - 1, 0.975))
    return Difference(Estimate(gap, gap - half, gap + half), exceeds_noise=abs(gap) > half)
