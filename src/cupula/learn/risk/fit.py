"""Fitting a logistic or Cox regression: select predictors, impute, tune the penalties, solve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from scipy.linalg import block_diag

from cupula.errors import FitError, InputError
from cupula.evaluate.cox import CoxLikelihood
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST, coarse
from cupula.evaluate.intervals import rows_per_patient
from cupula.evaluate.logistic import LogisticLikelihood
from cupula.evaluate.newton import CLOSE, EXACT
from cupula.learn.risk.terms import choose_terms
from cupula.models.odds import variance_of
from cupula.models.predictor import as_matrix
from cupula.models.regression import Regression, fill_blanks
from cupula.records import Floats, Ints

MOST_PARAMETERS = 300
INTERCEPT, LINEAR, NONLINEAR = range(3)
PRIOR_SDS = np.array([np.inf, 0.4, 0.1])
"""By kind of column, the prior SD of a standardised coefficient. Tuning starts here, and counts it
as one more column's evidence."""
MOST_TUNINGS, TOLERANCE = 100, 0.02
PRIOR_PAIRS, LEAST_VARIANCE = 20, 0.1


@dataclass(frozen=True)
class Recipe:
    """What the researcher fixed in advance. The rest is learned."""

    questions: int | None = None
    knots: int | None = None
    penalty: float | None = None


@dataclass(frozen=True)
class Fit:
    columns: Ints
    """The design's columns that it uses. The first is the intercept."""
    inputs: Floats
    """Those columns for every row, with the blanks filled."""
    coefficients: Floats
    covariance: Floats
    penalties: Floats
    """By kind of column."""

    @cached_property
    def scores(self) -> Floats:
        return self.inputs @ self.coefficients


class Design:
    """Some patients' terms, as columns of unit variance that are uncorrelated within each term.

    A penalty on these is one on each term's whole effect, whatever its unit or reference.
    """

    def __init__(self, train: Dataset, recipe: Recipe) -> None:
        self.recipe = recipe
        self.terms = choose_terms(train, recipe.knots)
        self._require_fit()
        self.row_weight = 1 / rows_per_patient(train.patients)
        self.likelihood: CoxLikelihood | LogisticLikelihood = (
            CoxLikelihood(train.follow_up, self.row_weight)
            if train.follow_up
            else LogisticLikelihood(train.labels, self.row_weight)
        )
        widths = [term.width for term in self.terms]
        self.owners = np.repeat(np.arange(-1, len(widths)), [1, *widths])
        self.kinds = np.where(self.owners < 0, INTERCEPT, LINEAR)
        self.inputs = np.ones((len(train), len(self.owners)))
        self._means, self._scalings = [], []
        self._coarse_means: list[tuple[float, ...]] = []
        for at, term in enumerate(self.terms):
            own = np.flatnonzero(self.owners == at)
            columns = term.columns(train.sheet[term.question])
            kind = train.sheet.question(term.question).type
            given = columns[~np.isnan(columns[:, 0])]
            mean, scaling = _whitening(given, kind == "ordered")
            spreads = given.std(axis=0) if kind == "number" else np.ones(term.width)
            self._coarse_means.append(tuple(map(coarse, mean, spreads, [len(given)] * term.width)))
            self.inputs[:, own] = (columns - mean) @ scaling
            self.kinds[own[1:]] = LINEAR if kind == "unordered" else NONLINEAR
            self._means.append(mean)
            self._scalings.append(scaling)
        self._has_blanks = np.isnan(self.inputs.sum(axis=0))

    def fit(self, counts: Floats | None = None, near: Fit | None = None) -> Fit:
        """`counts` say how often each row was drawn. `near` is only a warm start."""
        counts = np.ones(len(self.inputs)) if counts is None else counts
        columns, inputs = np.arange(len(self.owners)), self.inputs
        if self.recipe.questions is not None and self.recipe.questions < len(self.terms):
            columns = self._select(counts)
            inputs = inputs.take(columns, axis=1)
        if self._has_blanks[columns].any():
            centre, precision = _moments(inputs[:, 1:], self.row_weight * counts)
            filled = centre + fill_blanks(inputs[:, 1:] - centre, precision)
            inputs = np.column_stack([inputs[:, 0], filled])

        start, penalties = np.zeros(len(self.owners)), PRIOR_SDS**-2
        if near:
            start[near.columns], penalties = near.coefficients, near.penalties
        if self.recipe.penalty is not None:
            penalties = np.array([0.0, self.recipe.penalty, self.recipe.penalty])
        kinds, coefficients = self.kinds[columns], start[columns]
        for _ in range(MOST_TUNINGS):
            coefficients, covariance = self.likelihood.regress(
                inputs, counts, penalties[kinds], coefficients, CLOSE if near else EXACT
            )
            if self.recipe.penalty is not None:
                break
            better = _next_penalties(penalties, kinds, coefficients, covariance)
            if (abs(better - penalties) <= TOLERANCE * penalties).all():
                break
            penalties = better
        return Fit(columns, inputs, coefficients, covariance, penalties)

    def chosen(self, fit: Fit) -> list[int]:
        return list(dict.fromkeys(self.owners[fit.columns[1:]].tolist()))

    def effective_parameters(self, fit: Fit) -> float:
        """The effective degrees of freedom after the penalties, without the intercept."""
        shrinkage = fit.penalties[self.kinds[fit.columns]] * fit.covariance.diagonal()
        return float((1 - shrinkage).sum() - 1)

    def left_out_chances(self, fit: Fit) -> Floats:
        """Each row's leave-one-out chance, approximated by one Newton step."""
        residuals, variances = self.likelihood.residuals(fit.scores, np.ones(len(self.inputs)))
        score_variances = variance_of(fit.inputs, fit.covariance)
        leverage = np.minimum(score_variances * variances, 0.99)
        return self.likelihood.chances(fit.scores - score_variances * residuals / (1 - leverage))

    def predictor(self, fit: Fit) -> Regression:
        """A fit to all the rows, in the terms' own units."""
        chosen = self.chosen(fit)
        means = np.concatenate([self._means[at] for at in chosen])
        scaling = block_diag(*(self._scalings[at] for at in chosen))
        to_own = block_diag(1.0, scaling)
        to_own[0, 1:] = -means @ scaling
        weights, owners = to_own @ fit.coefficients, self.owners[fit.columns]
        terms = (
            replace(
                self.terms[at],
                coefficients=tuple(weights[owners == at].tolist()),
                means=self._coarse_means[at],
            )
            for at in chosen
        )
        everyone = np.full(len(self.inputs), self.row_weight)
        precision = _moments(self.inputs[:, fit.columns[1:]], everyone)[1]
        return self.likelihood.predictor(
            float(weights[0]),
            tuple(terms),
            as_matrix(scaling @ precision @ scaling.T),
            as_matrix(to_own @ fit.covariance @ to_own.T),
        )

    @cached_property
    def _mean_filled(self) -> Floats:
        return np.asarray(np.nan_to_num(self.inputs))

    def _select(self, counts: Floats) -> Ints:
        """Forward selection: add the term that most raises the marginal likelihood, if any does."""
        inputs, weights = self._mean_filled, self.row_weight * counts
        penalties, taken = PRIOR_SDS[self.kinds] ** -2, self.owners < 0
        coefficients, squares = np.zeros(len(taken)), inputs * inputs
        for step in range(self.recipe.questions or 0):
            used = inputs[:, taken]
            coefficients[taken] = self.likelihood.regress(
                used, counts, penalties[taken], coefficients[taken], CLOSE
            )[0]
            residuals, variances = self.likelihood.residuals(used @ coefficients[taken], counts)
            shared = (used.T * weights * variances) @ inputs
            explained = np.linalg.solve(shared[:, taken] + np.diag(penalties[taken]), shared)
            information = (weights * variances) @ squares - (shared * explained).sum(axis=0)
            information, prior = information[1:].clip(0), penalties[1:]
            gradient = ((weights * residuals) @ inputs)[1:]
            gains = gradient**2 / (information + prior) - np.log1p(information / prior)
            by_term = np.bincount(self.owners[1:], np.where(taken[1:], -np.inf, gains))
            if step and by_term.max() <= 0:
                break
            taken |= self.owners == by_term.argmax()
        return np.flatnonzero(taken)

    def _require_fit(self) -> None:
        if not self.terms:
            raise FitError(
                f"No predictor has {FEWEST} or more patients with each of two answers, so there "
                "is nothing to learn from."
            )
        widths = sorted((term.width for term in self.terms), reverse=True)
        if (parameters := sum(widths[: self.recipe.questions])) > MOST_PARAMETERS:
            raise InputError(
                f"These predictors could need {parameters:,} parameters, and the limit is "
                f"{MOST_PARAMETERS}. Name fewer with --predictor, or cap them with --questions."
            )


def fit_regression(train: Dataset, recipe: Recipe | None = None) -> Regression:
    """The whole learner, for two classes."""
    design = Design(train, recipe or Recipe())
    return design.predictor(design.fit())


def _whitening(columns: Floats, is_scale: bool) -> tuple[Floats, Floats]:
    """The means, and the matrix that whitens the columns, with the linear part first."""
    mean, mixing = columns.mean(axis=0), np.eye(columns.shape[1])
    if is_scale:
        mixing[:, 0] = np.arange(1, len(mixing) + 1)
    centred = (columns - mean) @ mixing
    covariance = centred.T @ centred / len(centred)
    root = np.linalg.cholesky(covariance + 1e-12 * np.diag(covariance.diagonal()))
    return mean, mixing @ np.linalg.inv(root).T


def _moments(inputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The columns' means and inverse covariance, each pair from the rows that have both.

    A covariance from few rows is shrunk towards 0, and small eigenvalues are raised.
    """
    given, known = 1.0 * ~np.isnan(inputs), np.nan_to_num(inputs)
    pairs = (given.T * weights) @ given
    centre = weights @ known / np.maximum(pairs.diagonal(), 1e-9)
    known = (known - centre) * given
    prior = PRIOR_PAIRS * np.eye(len(centre))
    sizes, axes = np.linalg.eigh(((known.T * weights) @ known + prior) / (pairs + PRIOR_PAIRS))
    return centre, (axes / np.maximum(sizes, LEAST_VARIANCE)) @ axes.T


def _next_penalties(
    penalties: Floats, kinds: Ints, coefficients: Floats, covariance: Floats
) -> Floats:
    """MacKay's step towards the greatest marginal likelihood, for each kind of column."""
    learned = np.bincount(kinds, 1 - penalties[kinds] * covariance.diagonal(), len(penalties))
    sizes = np.bincount(kinds, coefficients**2, len(penalties))
    return np.asarray((learned + 1) / (sizes + PRIOR_SDS**2))
