"""Support vector machines: every pair of classes has its own machine, and their votes are pooled.

A pair's margin is scaled to be its log odds. The label is the most probable class, so the two
always agree.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, TypeVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from cupula.forms.questions import Question, Sheet
from cupula.models.predictor import AVERAGED_OVER, Matrix, Predictions, Predictor, require
from cupula.records import Floats, Record

Positive = Annotated[float, Meta(gt=0)]
Real = TypeVar("Real", np.float32, np.float64)


class Feature(Record, frozen=True, omit_defaults=True):
    """One standardised input: an answer, or whether it is one `level`, or `above` a number."""

    question: str
    centre: float
    scale: Positive
    level: str | None = None
    above: float | None = None


def standardise(features: Sequence[Feature], sheet: Sheet) -> Floats:
    """A column per feature. An unanswered question takes the cohort's average, which is 0."""
    codes = sheet.codes[:, [sheet.position[feature.question] for feature in features]]
    blank = np.isnan(codes)
    levels = {
        column: sheet.question(feature.question).levels.index(feature.level)
        for column, feature in enumerate(features)
        if feature.level is not None
    }
    steps = {column: each.above for column, each in enumerate(features) if each.above is not None}
    codes[:, [*levels]] = codes[:, [*levels]] == [*levels.values()]
    codes[:, [*steps]] = codes[:, [*steps]] > [*steps.values()]
    codes -= [feature.centre for feature in features]
    codes /= [feature.scale for feature in features]
    codes[blank] = 0
    return codes


def gaussian_kernel(left: NDArray[Real], right: NDArray[Real], gamma: float) -> NDArray[Real]:
    distances = left @ (-2 * right.T)
    distances += (left**2).sum(axis=1)[:, None]
    distances += (right**2).sum(axis=1)
    distances *= -gamma
    np.exp(distances, out=distances)
    return np.asarray(distances)


def pool_pairs(log_odds: Floats, contenders: int) -> Floats:
    """Probabilities (Price et al. 1994), from pairs in the order (0, 1), (0, 2) ... (1, 2) ..."""
    against, start = np.ones((len(log_odds), contenders)), 0
    for first in range(contenders - 1):
        odds = np.exp(log_odds[:, start : start + contenders - first - 1].clip(-300, 300))
        against[:, first] += (1 / odds).sum(axis=1)
        against[:, first + 1 :] += odds
        start += odds.shape[1]
    return np.asarray(1 / against / (1 / against).sum(axis=1, keepdims=True))


class Svm(Predictor, frozen=True):
    features: tuple[Feature, ...]
    contenders: tuple[str, ...]
    """The classes that had patients to learn from. Any other has probability 0."""
    weights: Matrix
    """A row per pair, positive for the first of the pair."""
    intercepts: tuple[float, ...]
    fewest_answers: Annotated[int, Meta(ge=1)]
    """With fewer it declines, since imputing so many means would make it overconfident."""

    @cached_property
    def asks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(feature.question for feature in self.features))

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.weights, dtype=float)

    def _basis(self, inputs: Floats) -> Floats:
        """What the weights multiply."""
        return inputs

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        count = len(self.contenders)
        require(len(set(self.contenders) & set(classes)) == count >= 2, "its classes do not match")
        require(self.features, "it has no features")
        for feature in self.features:
            levels = questions[feature.question].levels
            require(feature.level in (None, *levels), f"{feature.question} lacks a level it uses")
        width = self._basis(np.zeros((1, len(self.features)))).shape[1]
        pairs = count * (count - 1) // 2
        require(len(self.weights) == len(self.intercepts) == pairs, "it needs a row per pair")
        require(all(len(row) == width for row in self.weights), "a row of weights is cut short")

    def _chances(self, sheet: Sheet) -> Floats:
        inputs = standardise(self.features, sheet)
        # In blocks, because a kernel's basis has a column for every support vector.
        blocks = np.array_split(inputs, 1 + len(inputs) * max(self._weights.shape) // 2**21)
        margins = (self._basis(block) @ self._weights.T + self.intercepts for block in blocks)
        return np.vstack([pool_pairs(block, len(self.contenders)) for block in margins])

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        probabilities = np.zeros((len(sheet), len(classes)))
        columns = [classes.index(name) for name in self.contenders]
        probabilities[:, columns] = self._chances(sheet)
        predictions = Predictions.most_probable(probabilities)
        blank = np.isnan(sheet.only(self.asks).codes)
        predictions.add_listing(blank, self.asks, AVERAGED_OVER)
        predictions.decline(
            blank.any(axis=1) & ((~blank).sum(axis=1) < self.fewest_answers),
            f"Too few answers: the model needs {self.fewest_answers} of its {len(self.asks)}.",
        )
        return predictions


class LinearSvm(Svm, frozen=True, tag="linear_svm"):
    """Weights on the features themselves, which hold no patient's answers."""


class Multinomial(Svm, frozen=True, tag="multinomial"):
    """A multinomial logistic regression. Its pairs' log odds pool to exactly its softmax."""


class KernelSvm(Svm, frozen=True, tag="kernel_svm"):
    """Weights on the Gaussian kernel of each support vector, which is a patient's answers."""

    gamma: Positive
    support_vectors: Matrix

    @cached_property
    def _support_vectors(self) -> Floats:
        return np.array(self.support_vectors, dtype=float)

    def _basis(self, inputs: Floats) -> Floats:
        return gaussian_kernel(inputs, self._support_vectors, self.gamma)
