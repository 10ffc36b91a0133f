"""Grid-tuned support vector machines, solved by scikit-learn on kernels computed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import sklearn
from sklearn.svm import SVC

from cupula.cohort.dataset import Dataset
from cupula.errors import FitError
from cupula.evaluate.plans import Seed, sample_rows, stratified_folds, stream
from cupula.models.svm import (
    Feature,
    KernelSvm,
    LinearSvm,
    gaussian_kernel,
    standardise,
    worst_margins,
)
from cupula.questions import Sheet
from cupula.records import Floats, Ints

# Kernels are scaled by the inputs' total variance, so that one grid suits any questionnaire.
LINEAR_COSTS = (0.5, 2.0, 8.0, 32.0)
KERNEL_COSTS = (1.0, 10.0)
KERNEL_WIDTHS = (0.25, 1.0)
TUNING_FOLDS = 5
# Solving takes time and memory as the square of the rows.
MOST_ROWS_TO_TUNE, MOST_ROWS_TO_FIT = 1_000, 6_000
SHARPNESSES = np.geomspace(0.01, 30, 60)


@dataclass(frozen=True)
class Solution:
    """A row of weights on the support vectors for each duel between the classes present."""

    present: Ints
    support: Ints
    weights: Floats
    intercepts: Floats


def features_of(sheet: Sheet) -> tuple[Feature, ...]:
    """Whole-number answers are never stretched past a yes/no's scale, or a rare one would rule."""
    features = []
    for question, codes in zip(sheet.questions, sheet.codes.T, strict=True):
        answers = codes[~np.isnan(codes)]
        if not len(answers) or answers.min() == answers.max():
            continue
        if question.type == "unordered":
            shares = np.bincount(answers.astype(int), minlength=len(question.levels)) / len(answers)
            pairs = zip(question.levels, shares.tolist(), strict=True)
            features += [
                Feature(question.name, share, 0.5, level) for level, share in pairs if share
            ]
        else:
            floor = 0.5 if (answers == answers.round()).all() else 0
            features.append(
                Feature(question.name, float(answers.mean()), max(floor, float(answers.std())))
            )
    if not features:
        raise FitError("Every patient gave the same answers, so there is nothing to learn.")
    return tuple(features)


def fit_linear_svm(train: Dataset, seed: Seed) -> LinearSvm:
    return Tuner(train, seed).linear()


class Tuner:
    """Finds the best SVM of either kind for one training set, on the same inner folds."""

    def __init__(self, train: Dataset, seed: Seed) -> None:
        train = train.take(sample_rows(train.labels, stream(seed, 0), MOST_ROWS_TO_FIT))
        self.train, self.features = train, features_of(train.sheet)
        self.inputs = standardise(self.features, train.sheet)
        self.variance = float((self.inputs**2).sum() / len(train))
        self.tuning = sample_rows(train.labels, stream(seed, 1), MOST_ROWS_TO_TUNE)
        labels, patients = train.labels[self.tuning], train.patients[self.tuning]
        self.folds = stratified_folds(labels, patients, stream(seed, 2), TUNING_FOLDS)

    def linear(self) -> LinearSvm:
        solution, _, sharpness = self._best([None], LINEAR_COSTS)
        weights = solution.weights @ self.inputs[solution.support] / self.variance
        return LinearSvm(
            self.features,
            self._names(solution),
            _rows(weights),
            tuple(solution.intercepts.tolist()),
            sharpness,
        )

    def kernel(self) -> KernelSvm:
        gammas = [width / self.variance for width in KERNEL_WIDTHS]
        solution, gamma, sharpness = self._best(gammas, KERNEL_COSTS)
        assert gamma is not None
        return KernelSvm(
            self.features,
            self._names(solution),
            _rows(solution.weights),
            tuple(solution.intercepts.tolist()),
            sharpness,
            gamma,
            _rows(self.inputs[solution.support]),
        )

    def _names(self, solution: Solution) -> tuple[str, ...]:
        return tuple(self.train.classes[index] for index in solution.present)

    def _gram(self, inputs: Floats, gamma: float | None) -> Floats:
        if gamma is None:
            return inputs @ (inputs.T / self.variance)
        return gaussian_kernel(inputs, inputs, gamma)

    def _best(
        self, gammas: Sequence[float | None], costs: Sequence[float]
    ) -> tuple[Solution, float | None, float]:
        """The most accurate setting, the smoother on a tie, refitted on every row."""
        labels = self.train.labels[self.tuning]
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            held_out = {
                (gamma, cost): scores
                for gamma in gammas
                for cost, scores in zip(costs, self._held_out_scores(gamma, costs), strict=True)
            }
            gamma, cost = max(
                held_out, key=lambda key: (held_out[key].argmax(axis=1) == labels).sum()
            )
            solution = solve(self._gram(self.inputs, gamma), self.train.labels, cost)
        return solution, gamma, _sharpness(held_out[gamma, cost], labels)

    def _held_out_scores(self, gamma: float | None, costs: Sequence[float]) -> Floats:
        """Costs by rows by classes; minus infinity for a class that a fold never saw."""
        gram, labels = self._gram(self.inputs[self.tuning], gamma), self.train.labels[self.tuning]
        scores = np.full((len(costs), len(labels), len(self.train.classes)), -np.inf)
        for fold in self.folds:
            known = labels[fold.train]
            if not len(known) or known.min() == known.max():
                continue
            within, across = (
                gram[np.ix_(fold.train, fold.train)],
                gram[np.ix_(fold.test, fold.train)],
            )
            for index, cost in enumerate(costs):
                solution = solve(within, known, cost)
                margins = across[:, solution.support] @ solution.weights.T + solution.intercepts
                scores[index:, fold.test[:, None], solution.present] = worst_margins(
                    margins, len(solution.present)
                )
                if np.abs(solution.weights).max() < cost:
                    break  # no patient is inside the margin, so a higher cost changes nothing
        return scores


def solve(gram: Floats, labels: Ints, cost: float) -> Solution:
    machine = SVC(kernel="precomputed", C=cost, random_state=0).fit(gram, labels)
    count, support = len(machine.classes_), machine.support_
    duels = _duel_of(count)[:, np.searchsorted(machine.classes_, labels[support])]
    weights = np.zeros((len(machine.intercept_), len(support)))
    weights[duels, np.arange(len(support))] = machine.dual_coef_
    sign = -1 if count == 2 else 1  # with two classes scikit-learn favours the second
    return Solution(machine.classes_, support, sign * weights, sign * machine.intercept_)


@cache
def _duel_of(count: int) -> Ints:
    """Where each entry of `dual_coef_` belongs: a row per rival and a column per class."""
    duel = np.zeros((count, count), np.intp)
    duel[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    return (duel + duel.T)[~np.eye(count, dtype=bool)].reshape(count, count - 1).T


def _sharpness(scores: Floats, labels: Ints) -> float:
    """The scale at which held-out confidence best matches being right, by log loss."""
    scored = np.isfinite(scores).any(axis=1)
    scores, labels = scores[scored], labels[scored]
    # Platt's targets: a small cohort with no error is still no reason to be certain.
    right = ((scores.argmax(axis=1) == labels) * len(labels) + 1) / (len(labels) + 2)
    gaps = scores - scores.max(axis=1, keepdims=True)
    confidence = (1 / np.exp(SHARPNESSES[:, None, None] * gaps).sum(axis=2)).clip(max=1 - 1e-12)
    fit = np.log(confidence) @ right + np.log1p(-confidence) @ (1 - right)
    return float(SHARPNESSES[fit.argmax()])


def _rows(matrix: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))
