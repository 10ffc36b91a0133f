"""A gain or score over time, from a patient's baseline: a linear mixed model."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from cupula.forms.questions import Question, Sheet
from cupula.models.odds import normal_cdf, variance_of
from cupula.models.predictor import (
    Forecast,
    Matrix,
    Predictions,
    Predictor,
    is_rising,
    is_square,
    require,
)
from cupula.models.regression import Term, spline_columns
from cupula.records import Floats, Mask, Record

Direction = Literal["above", "below"]


class Shape(Record, frozen=True):
    """The fixed effects: a curve in time, then each of the terms' columns times that curve."""

    terms: tuple[Term, ...]
    knots: tuple[float, ...]
    """In time. The curve is on its square root: level with one knot, straight with two, and a
    restricted cubic spline with more."""
    varying: int
    """How many of the curve's columns each term is multiplied by. With 1 its effect is constant."""

    @property
    def width(self) -> int:
        return len(self.knots) + self.varying * sum(term.width for term in self.terms)

    def curve(self, times: Floats) -> Floats:
        bends = spline_columns(np.sqrt(times), np.sqrt(self.knots))
        return np.column_stack([np.ones(len(times)), bends])[:, : len(self.knots)]

    def at_baseline(self, sheet: Sheet) -> Floats:
        parts = [term.columns(sheet[term.question]) for term in self.terms]
        return np.hstack([np.empty((len(sheet), 0)), *parts])

    def columns(self, sheet: Sheet, times: Floats) -> Floats:
        """A row for each of the sheet's, at its own time."""
        curve = self.curve(times)
        products = self.at_baseline(sheet)[:, :, None] * curve[:, None, : self.varying]
        return np.hstack([curve, products.reshape(len(times), -1)])


class Goal(Record, frozen=True):
    """The event: a value at or beyond the cut-off or, with none, beyond the patient's baseline."""

    cut_off: float | None
    direction: Direction
    step: float = 0
    """What the values are rounded to, for a continuity correction."""

    def in_words(self, name: str) -> str:
        """The words that follow "the chance of"."""
        if self.cut_off is None:
            return f"a {name} {self.direction} its baseline"
        figure = f"{self.cut_off:.2f}" if 0 < self.step < 0.1 else f"{self.cut_off:g}"
        return f"a {name} of {figure} or {'more' if self.direction == 'above' else 'less'}"

    def margins(self, values: Floats, baselines: Floats) -> Floats:
        """Positive where a value reaches the goal."""
        sign, half = 1 if self.direction == "above" else -1, max(self.step / 2, 1e-7)
        if self.cut_off is None:
            return np.asarray(sign * (values - baselines) - half)
        return np.asarray(sign * (values - self.cut_off) + half)


class Trajectory(Predictor, frozen=True, tag="trajectory"):
    """The second of its two classes is reaching the goal at the time `at`."""

    question: str
    """The question that gives the baseline value."""
    shape: Shape
    coefficients: tuple[float, ...]
    covariance: Matrix
    random_effects: Matrix
    """The covariance of a patient's own intercept, and slope on the square root of time."""
    residual_variance: float
    critical: float
    """Student's t, for 95% intervals."""
    goal: Goal
    at: float
    when: str
    """`at` in words, such as "week 10"."""
    landmarks: dict[str, float]
    """The times that it forecasts, each under a label like `when`."""
    decimals: Annotated[int, Meta(ge=0, le=12)]
    """For showing a value."""
    lowest: float | None = None
    highest: float | None = None
    """The ends of the scale, at which a forecast is cut."""

    @property
    def asks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.question, *(x.question for x in self.shape.terms)]))

    @property
    def baseline(self) -> str:
        return self.question

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        shape = self.shape
        require(len(classes) == 2, "a trajectory has two classes")
        require(questions[self.question].type == "number", f"{self.question} must be a number")
        for term in shape.terms:
            term.check(questions[term.question])
        require(is_rising(shape.knots), "the knots of time must rise")
        require(1 <= shape.varying <= len(shape.knots), "its terms vary more than its curve")
        require(min(self.at, *shape.knots, *self.landmarks.values()) >= 0, "a time is negative")
        require(len(self.coefficients) == shape.width, "it has the wrong number of coefficients")
        for matrix, size in ((self.covariance, shape.width), (self.random_effects, 2)):
            require(is_square(matrix, size), "a matrix has the wrong size")
            spread = np.linalg.eigvalsh(matrix)
            require(spread[0] >= -1e-9 * spread[-1], "a variance is negative")
        require(self.residual_variance > 0 and self.critical > 0, "its ranges have no width")

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        blank = self._blank(sheet)
        scores = self.z_scores(sheet, np.full(len(sheet), self.at))
        predictions = Predictions.of_event(normal_cdf(np.nan_to_num(scores)))
        predictions.decline(blank.any(axis=1), "")
        note = "The model needs {}: unanswered, or not a value that it learned from."
        predictions.add_listing(blank, self.asks, note)
        return predictions

    def course(self, sheet: Sheet) -> dict[str, Forecast]:
        landmarks = self.landmarks.items()
        return {when: self.forecast(sheet, np.full(len(sheet), time)) for when, time in landmarks}

    def forecast(self, sheet: Sheet, times: Floats) -> Forecast:
        means, sds = self.distribution(sheet, times)
        ends = (means, means - self.critical * sds, means + self.critical * sds)
        return Forecast(*(np.clip(end, self.lowest, self.highest) for end in ends))

    def distribution(self, sheet: Sheet, times: Floats) -> tuple[Floats, Floats]:
        """The mean and SD of a new patient's value, allowing for the coefficients' own error."""
        design = self.shape.columns(sheet, times)
        own = np.column_stack([np.ones(len(times)), np.sqrt(times)])
        variances = variance_of(design, self.covariance) + variance_of(own, self.random_effects)
        return design @ self.coefficients, np.sqrt(variances + self.residual_variance)

    def z_scores(self, sheet: Sheet, times: Floats) -> Floats:
        """How many SDs each patient's expected value lies beyond the goal."""
        means, sds = self.distribution(sheet, times)
        return self.goal.margins(means, sheet[self.question]) / sds

    def _blank(self, sheet: Sheet) -> Mask:
        blank = np.isnan(sheet.only(self.asks).codes)
        for term in self.shape.terms:
            is_unlearned = np.isnan(term.columns(sheet[term.question])[:, 0])
            blank[:, self.asks.index(term.question)] |= is_unlearned
        return blank
