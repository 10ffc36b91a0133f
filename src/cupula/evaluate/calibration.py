"""Whether things that were given a probability happened that often."""

import numpy as np
from scipy.special import chdtri

from cupula.evaluate.intervals import effective_patients, proportion
from cupula.records import Estimate, Floats, Ints, Record

PATIENTS_PER_BIN = 25
MOST_BINS = 10
# Our own limits, not a standard. Between the two, a gap is forgiven only if chance explains it.
CLOSE, TOO_FAR = 0.05, 0.10


class CalibrationBin(Record, frozen=True):
    predicted: float
    observed: Estimate
    share: float


class Calibration(Record, frozen=True):
    bins: tuple[CalibrationBin, ...]
    error: float
    """The average gap between predicted and observed."""
    held: bool


def calibration(predicted: Floats, happened: Floats, patients: Ints) -> Calibration:
    """Compare in bins of about equal size. The three arrays match, entry for entry."""
    count = np.clip(len(np.unique(patients)) // PATIENTS_PER_BIN, 3, MOST_BINS)
    bin_of = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    bins, surprise = [], 0.0
    for inside in (bin_of == index for index in np.unique(bin_of)):
        said = float(predicted[inside].mean())
        observed = proportion(happened[inside], patients[inside])
        bins.append(CalibrationBin(said, observed, float(inside.mean())))
        size = effective_patients(np.ones(inside.sum()), patients[inside])
        surprise += size * (observed.estimate - said) ** 2 / max(said * (1 - said), 1 / size)
    error = sum(each.share * abs(each.predicted - each.observed.estimate) for each in bins)
    within_chance = surprise <= chdtri(len(bins), 0.05)  # as Hosmer and Lemeshow test it
    return Calibration(tuple(bins), error, error <= (TOO_FAR if within_chance else CLOSE))
