"""The logistic likelihood, and the calibration line from predicted to observed log odds."""

import math
from dataclasses import dataclass

import numpy as np

from cupula.compiled import inner, kernel
from cupula.errors import FitError
from cupula.evaluate.discrimination import concordance
from cupula.evaluate.newton import regress
from cupula.models.model import Recalibration
from cupula.models.odds import expit, log_odds, with_limits
from cupula.models.regression import Regression
from cupula.records import Floats, Ints

MOST_STEPS, TOLERANCE = 30, 2e-3


class LogisticLikelihood:
    """For one set of outcomes. `counts` say how often each row was drawn in a resample."""

    predictor, chances = Regression, staticmethod(expit)
    figure_names = ("auc", "brier", "calibration_slope")

    def __init__(self, labels: Ints, row_weight: float) -> None:
        self.labels, self.row_weight = labels, row_weight

    def regress(
        self, design: Floats, counts: Floats, penalties: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        if not 0 < counts @ self.labels < counts.sum():
            raise FitError("A risk model needs patients with each outcome.")
        weights = self.row_weight * counts
        return regress(
            design, self.labels, weights, penalties=penalties, start=start, tolerance=tolerance
        )

    def residuals(self, scores: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Each row's residual, and its variance."""
        chances = expit(scores)
        return self.labels - chances, chances * (1 - chances)

    def figures(self, scores: Floats, counts: Floats) -> Floats:
        """`figure_names` in the resample, then in the whole cohort."""
        return _figures(scores, scores.argsort(), self.labels, counts)


@dataclass(frozen=True)
class Line:
    """A calibration line: observed log odds = intercept + slope × predicted log odds."""

    intercept: float
    slope: float
    covariance: Floats
    """Of the intercept and the slope, taking rows as independent. A fixed slope has none."""

    @property
    def recalibration(self) -> Recalibration:
        return Recalibration(self.intercept, self.slope)

    def chances(self, old: Floats) -> Floats:
        """Three columns: the new chances, and their lower and upper 95% limits."""
        design = np.column_stack([np.ones(len(old)), log_odds(old)])
        return expit(with_limits(design, (self.intercept, self.slope), self.covariance))


def separates(values: Floats, labels: Ints) -> bool:
    """Whether the outcomes are completely separated, so that no finite slope fits best."""
    without, with_event = values[labels == 0], values[labels == 1]
    if not (len(without) and len(with_event)):
        return True
    return bool(without.max() <= with_event.min() or with_event.max() <= without.min())


def free_line(chances: Floats, labels: Ints, weights: Floats | None = None) -> Line | None:
    """The intercept and slope by maximum likelihood, or None if there is no maximum."""
    scores = log_odds(chances)
    if separates(scores.round(6), labels):
        return None
    design = np.column_stack([np.ones(len(scores)), scores])
    try:
        (intercept, slope), covariance = regress(design, labels, weights)
    except FitError:  # the chances differ by no more than rounding
        return None
    return Line(float(intercept), float(slope), covariance)


def shifted_line(chances: Floats, labels: Ints, weights: Floats | None = None) -> Line:
    """The intercept alone, with the slope held at 1. Both outcomes must occur."""
    design = np.ones((len(chances), 1))
    (intercept,), variance = regress(design, labels, weights, offset=log_odds(chances))
    return Line(float(intercept), 1.0, np.diag([variance.item(), 0.0]))


@kernel
def _figures(scores: Floats, order: Ints, labels: Ints, drawn: Floats) -> Floats:
    rows, found = len(scores), np.empty((2, 3))
    chances = np.empty(rows)
    for row in range(rows):
        chances[row] = 1 / (1 + math.exp(-scores[row]))
    for way, weights in enumerate((drawn, np.ones(rows))):
        counts, errors = np.zeros((rows, 2), np.intp), 0.0
        for row in range(rows):
            counts[row, labels[row]] = weights[row]
            errors += weights[row] * (labels[row] - chances[row]) ** 2
        right, pairs = concordance(scores, order, counts)
        found[way, 0], found[way, 1] = right / pairs, errors / weights.sum()
        found[way, 2] = _slope(scores, chances, labels, weights)
    return found


@inner
def _slope(scores: Floats, chances: Floats, labels: Ints, weights: Floats) -> float:
    """The calibration slope, by Newton's method without matrices, which is much faster."""
    intercept, slope = 0.0, 1.0
    for steps in range(MOST_STEPS):
        g0 = g1 = h00 = h01 = h11 = 0.0  # the gradient and the Hessian
        for row, score in enumerate(scores):
            chance = 1 / (1 + math.exp(-intercept - slope * score)) if steps else chances[row]
            residual = weights[row] * (labels[row] - chance)
            variance = weights[row] * chance * (1 - chance)
            g0, g1 = g0 + residual, g1 + residual * score
            h00, h01, h11 = h00 + variance, h01 + variance * score, h11 + variance * score**2
        determinant = h00 * h11 - h01**2
        if not determinant > 1e-11 * h00 * h11:
            break
        step0, step1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
        moved = math.sqrt(max(step0 * g0 + step1 * g1, 0) / h00)
        intercept, slope = intercept + step0 / max(1.0, moved), slope + step1 / max(1.0, moved)
        if moved < TOLERANCE:
            return slope
    return math.nan
