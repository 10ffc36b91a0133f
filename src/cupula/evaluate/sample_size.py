"""Riley's sample sizes for a yes/no outcome: to develop a model, and to validate one."""

import math
from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from cupula.errors import InputError
from cupula.evaluate.discrimination import auc_variance
from cupula.models.odds import expit
from cupula.records import Estimate, Floats, Record

Z_ROUNDED = 1.96  # as rounded in the published formulas
SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05
RATIO_WIDTH, SLOPE_WIDTH, AUC_WIDTH = 0.2, 0.2, 0.1
AUCS = (0.51, 0.9999)
USEFUL_AUCS = (0.55, 0.95)  # the formulas need a model that is neither useless nor perfect
LEAST_INFORMATION = 0.04  # log odds with an SD under 0.2, whose slope hardly matters


class DevelopmentSize(Record, frozen=True):
    """The patients needed by each criterion."""

    shrinkage: int
    optimism: int
    prevalence: int

    @property
    def needed(self) -> int:
        return max(self.shrinkage, self.optimism, self.prevalence)


class ValidationSize(Record, frozen=True):
    """The patients needed for each figure's 95% confidence interval to have its target width."""

    observed_expected: int
    calibration_slope: int | None
    """None if the model gives everyone nearly the same chance."""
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
        math.ceil((Z_ROUNDED / MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def size_for_auc(
    auc: Estimate | None, prevalence: float, parameters: int
) -> DevelopmentSize | None:
    """The size that a finished study needed. None if its AUC is too low to say."""
    if auc is None or auc.estimate < USEFUL_AUCS[0]:
        return None
    r_squared = r_squared_of_auc(min(auc.estimate, USEFUL_AUCS[1]), prevalence)
    return development_size(r_squared, parameters, prevalence)


def normal_points(mean: float, sd: float) -> tuple[Floats, Floats]:
    """A grid of values and weights, for integrating over a normal distribution."""
    steps = np.linspace(-8, 8, 1_601)
    heights = np.exp(-(steps**2) / 2)
    return mean + sd * steps, heights / heights.sum()


def log_odds_of_auc(auc: float, prevalence: float) -> tuple[Floats, Floats]:
    """True log odds and their shares, if each outcome's scores are normal with the same spread."""
    gap = math.sqrt(2) * NormalDist().inv_cdf(auc)
    scores, shares = normal_points(math.log(prevalence / (1 - prevalence)), gap)
    return (
        np.append(scores + gap**2 / 2, scores - gap**2 / 2),
        np.append(shares * prevalence, shares * (1 - prevalence)),
    )


def r_squared_of_auc(auc: float, prevalence: float) -> float:
    """The Cox-Snell R² of a model with this AUC."""
    scores, shares = log_odds_of_auc(auc, prevalence)
    fitted = (expit(scores) * scores - np.logaddexp(0, scores)) @ shares
    return 1 - math.exp(2 * (_null_likelihood(prevalence) - fitted))


def auc_of_r_squared(r_squared: float, prevalence: float) -> float:
    least, most = (r_squared_of_auc(auc, prevalence) for auc in AUCS)
    if not least <= r_squared <= most:
        raise InputError(
            f"R² is {r_squared:g}. At this prevalence a Cox-Snell R² must be from {least:.2g} to "
            f"{most:.3f}. Nagelkerke's is larger, so check which you have."
        )
    aucs = np.linspace(*AUCS, 100_000)
    return float(aucs[bisect_left(aucs, r_squared, key=lambda x: r_squared_of_auc(x, prevalence))])


def validation_size(
    prevalence: float,
    auc: float,
    log_odds: Floats,
    ratio_width: float = RATIO_WIDTH,
    shares: Floats | None = None,
) -> ValidationSize:
    """`log_odds` are the model's, for the patients that it will meet, in these `shares`."""
    ratio_error = math.asinh(ratio_width / 2) / Z_ROUNDED
    weights = expit(log_odds) * expit(-log_odds) * (1 / len(log_odds) if shares is None else shares)
    information = weights @ (log_odds - np.average(log_odds, weights=weights)) ** 2
    is_measurable = information > LEAST_INFORMATION * prevalence * (1 - prevalence)
    slope_variance, auc_target = ((x / 2 / Z_ROUNDED) ** 2 for x in (SLOPE_WIDTH, AUC_WIDTH))

    def auc_is_precise(patients: int) -> bool:
        events = patients * prevalence
        return patients > 1 and auc_variance(auc, events, patients - events) <= auc_target

    return ValidationSize(
        math.ceil((1 - prevalence) / (prevalence * ratio_error**2)),
        math.ceil(1 / (slope_variance * information)) if is_measurable else None,
        bisect_left(range(10**12), True, key=auc_is_precise),
    )


def _null_likelihood(prevalence: float) -> float:
    return prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)
