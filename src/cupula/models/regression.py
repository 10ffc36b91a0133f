"""The chance of an event from several answers: a logistic or Cox regression, with imputation."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from cupula.errors import listing
from cupula.forms.questions import Question, Sheet
from cupula.models.odds import cumulative_risk, expit, with_limits
from cupula.models.predictor import Matrix, Predictions, Predictor, is_rising, is_square, require
from cupula.records import Floats, Mask, Probability, Record

NUMBERS_AT_ONCE = 2**21
KNOT_SHARES = {
    3: (0.1, 0.5, 0.9),
    4: (0.05, 0.35, 0.65, 0.95),
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
}
"""The usual quantiles for each number of a spline's knots."""


class _Term(Record, frozen=True, kw_only=True, tag_field="kind", omit_defaults=True):
    question: str
    coefficients: tuple[float, ...] = ()
    means: tuple[float, ...] = ()
    """The mean of each of its columns, for imputation."""


class Measure(_Term, frozen=True, kw_only=True, tag="measure"):
    """A number, as a straight line or a spline."""

    edges: tuple[float, float] | None = None
    """A value beyond these counts as the nearer one."""
    shift: float | None = None
    """If given, the line or spline is on the logarithm of the value plus this."""
    knots: tuple[float, ...] = ()
    """In the question's own unit."""

    @property
    def width(self) -> int:
        return max(1, len(self.knots) - 1)

    def scaled(self, values: Floats) -> Floats:
        values = np.clip(values, *self.edges) if self.edges else values
        return values if self.shift is None else np.log(values + self.shift)

    def columns(self, codes: Floats) -> Floats:
        return spline_columns(self.scaled(codes), self.scaled(np.array(self.knots)))

    def check(self, question: Question) -> None:
        require(question.type == "number", f"{self.question} must be a number")
        low, high = self.edges or (-np.inf, np.inf)
        rises = low < high and is_rising(self.knots)
        within = all(low <= knot <= high for knot in self.knots)
        require(rises and within, f"the knots of {self.question} must rise within its edges")
        require(self.shift is None or low + self.shift > 0, f"{self.question} has no logarithm")


class Choice(_Term, frozen=True, kw_only=True, tag="choice"):
    """A list of answers, each compared with a reference."""

    groups: tuple[int | None, ...]
    """For each answer: 0 for the reference, else which coefficient is its own, from 1. None if
    too few patients gave it to learn from, so that it counts as a blank."""

    @property
    def width(self) -> int:
        return max(group or 0 for group in self.groups)

    def columns(self, codes: Floats) -> Floats:
        groups = np.array([*self.groups, None], float)[:, None]
        table = np.where(np.isnan(groups), np.nan, groups == np.arange(1, self.width + 1))
        return table[np.where(np.isnan(codes), -1, codes).astype(np.intp)]

    def check(self, question: Question) -> None:
        fits = len(self.groups) == len(question.options) > 0 and self.width > 0
        require(fits, f"the groups of {self.question} do not match its answers")


Term = Measure | Choice


class Regression(Predictor, frozen=True, tag="regression"):
    """A logistic regression. It predicts the second of two classes."""

    intercept: float
    terms: tuple[Term, ...]
    precision: Matrix
    """The inverse covariance of the terms' columns, for imputing a blank from the others."""
    covariance: Matrix
    """Of the intercept and the coefficients, for intervals."""
    threshold: Probability | None = None
    """If given, a chance of this or more predicts the event."""

    @property
    def asks(self) -> tuple[str, ...]:
        return tuple(term.question for term in self.terms)

    @property
    def has_threshold(self) -> bool:
        return self.threshold is not None

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        require(len(classes) == 2, "a regression has two classes")
        require(self.terms, "it has no terms")
        for term in self.terms:
            term.check(questions[term.question])
            fits = len(term.coefficients) == len(term.means) == term.width
            require(fits, f"{term.question} has the wrong number of coefficients")
        width = sum(term.width for term in self.terms)
        for matrix, size in ((self.precision, width), (self.covariance, width + 1)):
            require(is_square(matrix, size), "a matrix has the wrong size")
        np.linalg.cholesky(self.precision)  # a ValueError, unless every blank can be filled

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        design, blank = self._design(sheet)
        predictions = Predictions.of_event(self.chances(design @ self.weights), self.threshold)
        predictions.add_listing(blank, self.asks, "Missing, so imputed from the other answers: {}.")
        predictions.decline(blank.all(axis=1), f"Not answered: {listing(self.asks)}.")
        return predictions

    @staticmethod
    def chances(scores: Floats) -> Floats:
        """The inverse link, from the linear predictor to a probability."""
        return expit(scores)

    def limits(self, sheet: Sheet) -> tuple[Floats, Floats]:
        """Each chance's 95% confidence limits, with imputed answers treated as known."""
        _, low, high = with_limits(self._design(sheet)[0], self.weights, self.covariance).T
        return self.chances(low), self.chances(high)

    @cached_property
    def weights(self) -> Floats:
        """The intercept, then every coefficient."""
        return np.array([self.intercept, *(x for term in self.terms for x in term.coefficients)])

    def _design(self, sheet: Sheet) -> tuple[Floats, Mask]:
        """A column for each weight, with the blanks filled; and which terms were blank."""
        parts = [term.columns(sheet[term.question]) for term in self.terms]
        means = np.concatenate([term.means for term in self.terms])
        filled = means + fill_blanks(np.hstack(parts) - means, np.array(self.precision))
        blank = np.isnan(np.column_stack([part[:, 0] for part in parts]))
        return np.column_stack([np.ones(len(sheet)), filled]), blank


class Cox(Regression, frozen=True, tag="cox"):
    """Proportional hazards. The intercept is the log baseline cumulative hazard at the horizon."""

    @staticmethod
    def chances(scores: Floats) -> Floats:
        return cumulative_risk(scores)


def fill_blanks(deviations: Floats, precision: Floats) -> Floats:
    """Each NaN becomes its linear regression on the rest of its row. Columns are centred."""
    blank = np.isnan(deviations)
    filled, counts = np.where(blank, 0, deviations), blank.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // NUMBERS_AT_ONCE):
            gaps = blank[rows].nonzero()[1].reshape(-1, count)
            pull = np.take_along_axis(filled[rows] @ precision, gaps, axis=1)
            among = precision[gaps[:, :, None], gaps[:, None, :]]
            filled[rows[:, None], gaps] = -np.linalg.solve(among, pull[..., None])[..., 0]
    return filled


def spline_columns(values: Floats, knots: Floats) -> Floats:
    """A restricted cubic spline, in Harrell's form: smooth between the knots and straight beyond.

    The values themselves come first, then a nonlinear term for each knot but the last two.
    """
    if len(knots) < 3:
        return values[:, None]
    beyond = np.maximum(values[:, None] - knots, 0)
    cubes = beyond * beyond * beyond
    lean = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    bends = cubes[:, :-2] - cubes[:, -2:-1] * lean + cubes[:, -1:] * (lean - 1)
    return np.column_stack([values, bends / (knots[-1] - knots[0]) ** 2])
