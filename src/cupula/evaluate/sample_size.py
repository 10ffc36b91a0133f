"""Riley's sample sizes for a yes/no outcome: to develop a model, and to validate one."""

import math
from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from cupula.errors import InputError
from cupula.evaluate.discrimination import auc_variance
from cupula.models.odds import expit
from cupula.records import Floats, Record

Z = 1.96  # as rounded in the published formulas
SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05
RATIO_WIDTH, SLOPE_WIDTH, AUC_WIDTH = 0.2, 0.2, 0.1


class DevelopmentSize(Record, frozen=True):
    """The patients needed by each criterion."""

    shrinkage: int
    optimism: int
    prevalence: int

    @property
    def needed(self) -> int:
        return max(self.shrinkage, self.optimism, self.prevalence)


class ValidationSize(Record, frozen=True):
    """The patients needed for each figure's 95% interval to be no wider than is usual."""

    observed_expected: int
    calibration_slope: int | None
    """None if the model gives everyone the same chance."""
    auc: int

    @property
    def needed(self) -> int:
        return max(self.observed_expected, self.calibration_slope or 0, self.auc)


def development_size(r_squared: float, parameters: int, prevalence: float) -> DevelopmentSize:
    """`r_squared` is the Cox-Snell R² that the model is expected to reach."""
    most = 1 - math.exp(2 * _null_likelihood(prevalence))
    if not 0 < r_squared < min(most, SHRINKAGE):
        raise InputError(
            f"R² is {r_squared:g}. At this prevalence it must be from 0 to {most:.3f}."
        )

    def for_shrinkage(factor: float) -> int:
        return math.ceil(parameters / ((factor - 1) * math.log(1 - r_squared / factor)))

    return DevelopmentSize(
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r_squared / (r_squared + OPTIMISM * most)),
        math.ceil((Z / MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def r_squared_of_auc(auc: float, prevalence: float) -> float:
    """Cox-Snell R², if each outcome's scores are normal with the same spread."""
    gap = math.sqrt(2) * NormalDist().inv_cdf(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    centre, fitted = math.log(prevalence / (1 - prevalence)), 0.0
    for share, sign in ((prevalence, 1), (1 - prevalence, -1)):
        towards_truth = sign * centre + gap * nodes + gap**2 / 2
        fitted -= share * np.average(np.logaddexp(0, -towards_truth), weights=weights)
    return 1 - math.exp(2 * (_null_likelihood(prevalence) - fitted))


def validation_size(
    prevalence: float, auc: float, log_odds: Floats, ratio_width: float = RATIO_WIDTH
) -> ValidationSize:
    """`log_odds` are the model's, for a sample of the patients that it will meet."""
    ratio_error = math.asinh(ratio_width / 2) / Z
    weights = expit(log_odds) * expit(-log_odds)
    information = np.mean(weights * (log_odds - np.average(log_odds, weights=weights)) ** 2)
    slope_variance, auc_target = ((width / 2 / Z) ** 2 for width in (SLOPE_WIDTH, AUC_WIDTH))

    def auc_is_precise(patients: int) -> bool:
        events = patients * prevalence
        return patients > 1 and auc_variance(auc, events, patients - events) <= auc_target

    return ValidationSize(
        math.ceil((1 - prevalence) / (prevalence * ratio_error**2)),
        math.ceil(1 / (slope_variance * information)) if information > 1e-9 else None,
        bisect_left(range(10**12), True, key=auc_is_precise),
    )


def _null_likelihood(prevalence: float) -> float:
    return prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)
