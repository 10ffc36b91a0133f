"""Link functions and normal confidence limits. numpy alone, because scipy is slow to load."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cupula.records import Floats

Z = 1.959963984540054  # standard errors on each side of a 95% confidence interval
_erfc = np.frompyfunc(math.erfc, 1, 1)


def log_odds(chances: Floats) -> Floats:
    clipped = np.clip(chances, 1e-12, 1 - 1e-12)
    return np.asarray(np.log(clipped / (1 - clipped)))


def expit(scores: Floats) -> Floats:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)


def log_hazard(chances: Floats) -> Floats:
    """The complementary log-log: the logarithm of the cumulative hazard."""
    return np.asarray(np.log(-np.log1p(-np.clip(chances, 1e-12, 1 - 1e-12))))


def cumulative_risk(log_hazards: Floats) -> Floats:
    """The inverse of `log_hazard`."""
    return np.asarray(-np.expm1(-np.exp(np.minimum(log_hazards, 30))))


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def normal_cdf(z: Floats) -> Floats:
    return np.asarray(_erfc(-z / math.sqrt(2)) / 2, dtype=float)


def variance_of(design: Floats, covariance: ArrayLike) -> Floats:
    """The variance of each row's linear predictor, from the covariance of the coefficients."""
    return np.asarray(((design @ np.asarray(covariance)) * design).sum(axis=1))


def with_limits(design: Floats, coefficients: ArrayLike, covariance: ArrayLike) -> Floats:
    """Three columns: each row's linear predictor, and its lower and upper 95% limits."""
    scores = design @ np.asarray(coefficients)
    half = Z * np.sqrt(np.maximum(variance_of(design, covariance), 0))
    return np.column_stack([scores, scores - half, scores + half])
