"""Whether things that were given a probability happened that often."""

import numpy as np

from cupula.evaluate.intervals import proportion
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
    bins = tuple(
        CalibrationBin(
            float(predicted[inside].mean()),
            proportion(happened[inside], patients[inside]),
            float(inside.mean()),
        )
        for inside in (bin_of == index for index in np.unique(bin_of))
    )
    error = sum(each.share * abs(each.predicted - each.observed.estimate) for each in bins)
    within_chance = all(each.observed.low <= each.predicted <= each.observed.high for each in bins)
    return Calibration(bins, error, error <= (TOO_FAR if within_chance else CLOSE))
