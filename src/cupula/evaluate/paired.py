"""The difference between two learners on the same patients, and whether it exceeds noise."""

import math
from statistics import NormalDist

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.evaluate.diagnosis import Guesses
from cupula.evaluate.intervals import effective_patients
from cupula.records import Estimate, Record


class Difference(Record, frozen=True):
    gap: Estimate
    exceeds_noise: bool


def paired_difference(
    dataset: Dataset, first: Guesses, second: Guesses, balanced: bool = False, pairs: int = 1
) -> Difference:
    """The first's accuracy less the second's, with an interval that holds for `pairs` at once.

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
    error = math.sqrt((won + lost - (won - lost) ** 2) / (patients + 2))
    half = NormalDist().inv_cdf(1 - 0.025 / pairs) * error
    low, high = max(-1.0, won - lost - half), min(1.0, won - lost + half)
    return Difference(Estimate(wins - losses, low, high), exceeds_noise=low > 0 or high < 0)
