"""The straight line from a model's log odds to the observed ones."""

from dataclasses import dataclass

import numpy as np

from cupula.evaluate.intervals import Z
from cupula.models.model import Recalibration
from cupula.models.odds import expit, log_odds
from cupula.records import Floats, Ints

MOST_STEPS = 200


@dataclass(frozen=True)
class Line:
    intercept: float
    slope: float
    covariance: Floats
    """Of the intercept and the slope, taking rows as independent. A fixed slope has none."""

    @property
    def recalibration(self) -> Recalibration:
        return Recalibration(self.intercept, self.slope)

    def chances(self, old: Floats) -> tuple[Floats, Floats, Floats]:
        """The new chances, with their lower and upper 95% limits."""
        design = np.column_stack([np.ones(len(old)), log_odds(old)])
        scores = design @ (self.intercept, self.slope)
        half = Z * np.sqrt(((design @ self.covariance) * design).sum(axis=1))
        return expit(scores), expit(scores - half), expit(scores + half)


def separates(values: Floats, labels: Ints) -> bool:
    """Whether some cut has each outcome on its own side, so that no finite slope fits best."""
    without, with_event = values[labels == 0], values[labels == 1]
    if not (len(without) and len(with_event)):
        return True
    return bool(without.max() <= with_event.min() or with_event.max() <= without.min())


def free_line(chances: Floats, labels: Ints) -> Line | None:
    """Both terms by maximum likelihood, or None where that has no answer."""
    scores = log_odds(chances)
    if separates(scores.round(6), labels):
        return None
    design = np.column_stack([np.ones(len(scores)), scores])
    (intercept, slope), covariance = _regress(design, np.zeros(len(scores)), labels)
    return Line(float(intercept), float(slope), covariance)


def shifted_line(chances: Floats, labels: Ints) -> Line:
    """The intercept alone, with the slope held at 1. Both outcomes must occur."""
    (intercept,), variance = _regress(np.ones((len(chances), 1)), log_odds(chances), labels)
    return Line(float(intercept), 1.0, np.diag([variance.item(), 0.0]))


def _regress(design: Floats, offset: Floats, labels: Ints) -> tuple[Floats, Floats]:
    coefficients = np.zeros(design.shape[1])
    for _ in range(MOST_STEPS):
        fitted = expit(offset + design @ coefficients)
        weights = np.maximum(fitted * (1 - fitted), 1e-12)
        covariance = np.linalg.pinv((design.T * weights) @ design)
        step = covariance @ (design.T @ (labels - fitted))
        moved = np.abs(design @ step)
        if moved.max() < 1e-8:
            break
        # Newton's step is trusted only while it moves the undecided patients a little.
        coefficients += step / max(1.0, np.average(moved, weights=weights))
    return coefficients, np.asarray(covariance, float)
