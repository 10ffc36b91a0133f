"""Grid-tuned support vector machines, on kernels that are computed once for all folds."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cupula.errors import FitError
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST, coarse
from cupula.evaluate.plans import Seed, sample_rows, stratified_folds, stream
from cupula.forms.questions import Question, Sheet
from cupula.learn.smo import Gram, own_margins, solve
from cupula.models.odds import expit
from cupula.models.predictor import Matrix, as_matrix
from cupula.models.svm import Feature, KernelSvm, LinearSvm, gaussian_kernel, standardise
from cupula.records import Floats, Ints

# Kernels are scaled by the inputs' total variance, so that one grid suits any questionnaire.
LINEAR_COSTS = (0.5, 2.0, 8.0, 32.0)
KERNEL_COSTS = (1.0, 10.0)
KERNEL_WIDTHS = (0.25, 1.0)
TUNING_FOLDS = 5
# Solving takes time and memory as the square of the rows.
MOST_IMBALANCE = 4
MOST_ROWS_TO_TUNE, MOST_ROWS_TO_FIT = 1_000, 6_000
LONGEST_SCALE = 11  # 0 to 10
SLOPES, INTERCEPT_STEPS = np.geomspace(0.02, 20, 40), 4


def features_of(sheet: Sheet, steps: bool = False) -> tuple[Feature, ...]:
    """A model's standardised inputs. With `steps`, a short scale gets an indicator per point."""
    features = []
    for question, codes in zip(sheet.questions, np.sort(sheet.codes.T), strict=True):
        answers = codes[: np.searchsorted(codes, np.inf)]
        if len(answers) and answers[0] < answers[-1]:
            is_scale = steps and question.type == "number"
            stepped = _step_features(question, answers) if is_scale else []
            features += stepped or _plain_features(question, answers)
    if not features:
        raise FitError("Every patient gave the same answers, so there is nothing to learn.")
    return tuple(features)


def _plain_features(question: Question, answers: Floats) -> list[Feature]:
    """The answer as a number, or an indicator of each level."""
    count, spread = len(answers), float(answers.std())
    if question.type == "number":
        centre, scale = (coarse(x, spread, count) for x in (float(answers.mean()), spread))
        return [Feature(question.name, centre, scale)]
    sizes = np.bincount(answers.astype(int), minlength=len(question.options)).tolist()
    found = zip(question.levels, sizes, strict=True) if question.levels else [(None, sizes[1])]
    shares = ((level, _share(size, count)) for level, size in found if size)
    return [Feature(question.name, x, math.sqrt(x - x**2), level) for level, x in shares]


def _share(size: int, count: int) -> float:
    """A proportion that is rounded, so that it reveals no small count. It is never 0 or 1."""
    least = min(FEWEST / count, 0.5)
    return min(max(coarse(size / count, 1, count), least), 1 - least)


def _step_features(question: Question, answers: Floats) -> list[Feature]:
    """An indicator of passing each point of a short scale. Together they weigh as one answer."""
    values, counts = np.unique(answers, return_counts=True)
    points = values[counts >= FEWEST].tolist()
    if len(values) > LONGEST_SCALE or len(points) < 3:
        return []
    cuts = [(low + high) / 2 for low, high in pairwise(points)]
    shares = [_share(int((answers > cut).sum()), len(answers)) for cut in cuts]
    spread = math.sqrt(sum(share - share**2 for share in shares))
    return [
        Feature(question.name, share, spread, above=cut)
        for cut, share in zip(cuts, shares, strict=True)
    ]


def fewest_answers(features: Sequence[Feature], sheet: Sheet) -> int:
    """Half of what a typical patient gave. On public cohorts, calibration held down to that."""
    asked = sheet.only(list(dict.fromkeys(each.question for each in features)))
    return max(1, math.ceil(np.median(np.isfinite(asked.codes).sum(axis=1)) / 2))


def fit_linear_svm(train: Dataset, seed: Seed) -> LinearSvm:
    return Tuner(train, seed).linear()


class Tuner:
    """Finds the best SVM of either kind for one training set, on the same inner folds."""

    def __init__(self, train: Dataset, seed: Seed) -> None:
        kept, correction = _undersampled(train, stream(seed, 3))
        train = train.take(kept[sample_rows(train.labels[kept], stream(seed, 0), MOST_ROWS_TO_FIT)])
        present, self.labels = np.unique(train.labels, return_inverse=True)
        self.correction = correction[present]
        self.contenders = tuple(train.classes[index] for index in present)
        self.features = features_of(train.sheet, steps=True)
        self.fewest_answers = fewest_answers(self.features, train.sheet)
        self.inputs = standardise(self.features, train.sheet)
        self.variance = float((self.inputs**2).sum() / len(train))
        self.tuning = sample_rows(train.labels, stream(seed, 1), MOST_ROWS_TO_TUNE)
        labels, patients = self.labels[self.tuning], train.patients[self.tuning]
        self.folds = stratified_folds(labels, patients, stream(seed, 2), TUNING_FOLDS)
        self.pair_of = _pair_numbers(len(present))

    def linear(self) -> LinearSvm:
        weights, intercepts, _ = self._best([None], LINEAR_COSTS)
        return LinearSvm(*self._common_fields(weights @ self.inputs / self.variance, intercepts))

    def kernel(self) -> KernelSvm:
        gammas = [width / self.variance for width in KERNEL_WIDTHS]
        weights, intercepts, gamma = self._best(gammas, KERNEL_COSTS)
        assert gamma is not None
        support = weights.any(axis=0)
        fields = self._common_fields(weights[:, support], intercepts)
        return KernelSvm(*fields, gamma, as_matrix(self.inputs[support]))

    def _common_fields(
        self, weights: Floats, intercepts: Floats
    ) -> tuple[tuple[Feature, ...], tuple[str, ...], Matrix, tuple[float, ...], int]:
        offsets = tuple(intercepts.tolist())
        return self.features, self.contenders, as_matrix(weights), offsets, self.fewest_answers

    def _gram(self, inputs: Floats, gamma: float | None) -> Gram:
        single = inputs.astype(np.float32)  # as in LIBSVM: half the memory, and exact enough
        if gamma is None:
            return single @ (single.T / self.variance)
        return gaussian_kernel(single, single, gamma)

    def _best(
        self, gammas: Sequence[float | None], costs: Sequence[float]
    ) -> tuple[Floats, Floats, float | None]:
        """The most accurate setting, the smoother on a tie, refitted and scaled to log odds.

        It gives each pair's weights on the rows, each pair's intercept, and the gamma.
        """
        held_out = np.array([self._held_out(gamma, costs) for gamma in gammas])
        wins = (np.fmin.reduce(held_out, axis=-1) > 0).sum(axis=-1)
        width, step = np.unravel_index(wins.argmax(), wins.shape)
        slopes, shifts = _platt(held_out[width, step], self.labels[self.tuning], self.pair_of)

        rows, classes = np.arange(len(self.labels)), np.arange(len(self.contenders))
        gram = self._gram(self.inputs, gammas[width])
        duals, intercepts = solve(gram, self.labels, rows, np.array([costs[step]]), len(classes))
        weights = np.zeros((len(slopes) + 1, len(rows)))  # the last is a class against itself
        signs = np.sign(classes - self.labels[:, None])
        weights[self.pair_of[self.labels], rows[:, None]] = signs * duals[0]
        first, second = np.triu_indices(len(classes), 1)
        by_pair = intercepts[0, first, second]
        restored = self.correction[first] - self.correction[second]
        return slopes[:, None] * weights[:-1], slopes * by_pair + shifts + restored, gammas[width]

    def _held_out(self, gamma: float | None, costs: Sequence[float]) -> Floats:
        """By cost: each row's class's margin over each other one; NaN if a fold lacked either."""
        gram, labels = self._gram(self.inputs[self.tuning], gamma), self.labels[self.tuning]
        margins = np.empty((len(costs), len(labels), len(self.contenders)))
        for fold in self.folds:
            machines = solve(gram, labels, fold.train, np.array(costs), len(self.contenders))
            margins[:, fold.test] = own_margins(gram, labels, fold.test, machines)
        return margins


def _undersampled(train: Dataset, seed: Seed) -> tuple[Ints, Floats]:
    """The rows to learn from, and each class's correction to the log odds for the undersampling.

    If one class far outnumbers the rest, an SVM would always predict it.
    """
    counts, rows = train.class_counts, np.arange(len(train))
    (second, most), correction = np.sort(counts)[-2:], np.zeros(len(counts))
    if most <= MOST_IMBALANCE * second or not second:
        return rows, correction
    correction[counts.argmax()] = math.log(most / (2 * second))
    common = np.random.default_rng(seed).permutation(rows[train.labels == counts.argmax()])
    return np.setdiff1d(rows, common[2 * second :]), correction


def _pair_numbers(classes: int) -> Ints:
    """Classes by classes: each pair's place in a model. A class with itself comes after all."""
    is_pair = np.arange(classes)[:, None] < np.arange(classes)
    numbers = np.full(is_pair.shape, is_pair.sum())
    numbers[is_pair] = numbers.T[is_pair] = np.arange(is_pair.sum())
    return numbers


def _platt(margins: Floats, labels: Ints, pair_of: Ints) -> tuple[Floats, Floats]:
    """Platt scaling: for each pair, the slope and intercept from its margin to its log odds.

    `margins` are of each row's own class over each other one. The slopes are shrunk towards the one
    that suits all pairs, and the intercepts towards 0.
    """
    judged, count = ~np.isnan(margins), pair_of.max()
    smoothing = 1 / (len(margins) + 2)  # a small cohort with no error is no reason to be certain
    signs = np.sign(np.arange(margins.shape[1]) - labels[:, None])[judged][:, None]
    pairs, own = pair_of[labels][judged], margins[judged][:, None] * SLOPES
    cells = (pairs[:, None] * len(SLOPES) + np.arange(len(SLOPES))).ravel()

    def by_pair(values: Floats) -> Floats:
        sums = np.bincount(cells, values.ravel(), count * len(SLOPES))
        return sums.astype(float).reshape(count, -1)

    intercepts = np.zeros((count, len(SLOPES)))
    for _ in range(INTERCEPT_STEPS):  # Newton's method, at every slope at once
        right = expit(own + signs * intercepts[pairs])
        gradient = by_pair(signs * (1 - smoothing - right)) - intercepts
        intercepts += (gradient / (by_pair(right * (1 - right)) + 1)).clip(-1, 1)
    log_odds = own + signs * intercepts[pairs]
    losses = by_pair(np.logaddexp(0, -log_odds) + smoothing * log_odds) + intercepts**2 / 2
    common = SLOPES[losses.sum(axis=0).argmin()]
    best = (losses + np.log(SLOPES / common) ** 2 / 2).argmin(axis=1)
    return SLOPES[best], intercepts[np.arange(count), best]
