"""Confidence intervals whose width follows the number of patients, not the number of resamples."""

import math

import numpy as np
from scipy.special import stdtrit

from cupula.models.odds import Z
from cupula.records import Estimate, Floats, Ints


def wilson(share: float, patients: float) -> Estimate:
    """Wilson's 95% interval for a proportion."""
    share, spread = float(share), Z**2 / float(patients)
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(max(0, share * (1 - share)) * spread + spread**2 / 4) / (1 + spread)
    return Estimate(share, min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half)))


def effective_patients(weights: Floats, patients: Ints) -> float:
    """How many independent patients a weighted mean of rows is worth (Kish).

    One patient's rows are taken to be fully dependent, which errs towards a wide interval.
    """
    per_patient = np.bincount(patients, weights)
    return float(per_patient.sum() ** 2 / (per_patient**2).sum())


def rows_per_patient(patients: Ints) -> float:
    """The design effect: how much a variance grows if a patient's rows are fully correlated."""
    return len(patients) / effective_patients(np.ones(len(patients)), patients)


def proportion(hits: Floats, patients: Ints, weights: Floats | None = None) -> Estimate:
    """The mean of each row's share of hits, with its interval."""
    weights = np.ones(len(hits)) if weights is None else weights
    return wilson(np.average(hits, weights=weights), effective_patients(weights, patients))


def mean_interval(values: Floats) -> Estimate:
    """Student's 95% interval for the mean of independent values."""
    mean, count = float(values.mean()), len(values)
    half = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5)
    return Estimate(mean, mean - half, mean + half)
