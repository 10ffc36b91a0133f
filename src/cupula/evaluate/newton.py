"""Logistic regression by Newton's method. Compiled here, because a library is too slow."""

import math

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before a study limits the threads)

from cupula.compiled import inner, kernel
from cupula.errors import FitError
from cupula.records import Floats, Ints

MOST_STEPS, NEARLY_THERE = 200, 20
BLOCK = 256  # rows at a time, so that they stay in the processor's cache
EXACT, CLOSE = 1e-8, 1e-2
"""Tolerances: the most that the last step may move a log odds. The error is about its square."""
NO_ANSWER = (
    "Without a penalty the regression has no answer: some answers separate the outcomes "
    "completely, or one predictor repeats others. Leave --penalty out, or use fewer."
)


def regress(
    design: Floats,
    labels: Ints,
    weights: Floats | None = None,
    *,
    penalties: Floats | None = None,
    start: Floats | None = None,
    offset: Floats | None = None,
    tolerance: float = EXACT,
) -> tuple[Floats, Floats]:
    """The coefficients and their covariance. A penalty is the precision of a normal prior."""
    rows, width = design.shape
    coefficients = np.zeros(width) if start is None else start.copy()
    covariance, converged = _newton(
        np.ascontiguousarray(design),
        np.ascontiguousarray(labels, np.intp),
        np.ones(rows) if weights is None else weights,
        np.zeros(width) if penalties is None else penalties,
        np.zeros(rows) if offset is None else offset,
        coefficients,
        tolerance,
    )
    if not converged:
        raise FitError(NO_ANSWER)
    return coefficients, covariance


@kernel
def _newton(
    design: Floats,
    labels: Ints,
    weights: Floats,
    penalties: Floats,
    offset: Floats,
    coefficients: Floats,
    tolerance: float,
) -> tuple[Floats, bool]:
    """Moves `coefficients` to the maximum. Gives their covariance, and whether it got there."""
    rows, width = design.shape
    scores, variances, residuals = np.dot(design, coefficients), np.zeros(rows), np.zeros(rows)
    counted, count, most = np.empty(rows, np.intp), 0, math.inf
    for row in range(rows):
        counted[count] = row
        count += weights[row] > 0
    for _ in range(MOST_STEPS):
        for row in counted[:count]:
            chance = 1 / (1 + math.exp(-scores[row] - offset[row]))
            residuals[row] = weights[row] * (labels[row] - chance)
            variances[row] = weights[row] * max(chance * (1 - chance), 1e-12)
        if most > NEARLY_THERE * tolerance:  # otherwise the last matrix is close enough
            matrix = information(design, counted[:count], variances, penalties)
            if not invert(matrix):
                break
        gradient = np.dot(residuals, design)
        for column in range(width):
            gradient[column] -= penalties[column] * coefficients[column]
        step = np.dot(matrix, gradient)
        moves = np.dot(design, step)
        most = usual = total = 0.0
        for row in counted[:count]:
            most = max(most, abs(moves[row]))
            usual, total = usual + variances[row] * abs(moves[row]), total + variances[row]
        # Damping: a step may move the log odds by at most 1, on average, weighted by variance.
        share = 1 / max(1.0, usual / total)
        _add(coefficients, step, share)
        _add(scores, moves, share)
        if most < tolerance:
            return matrix, True
    return matrix, False


@inner
def information(design: Floats, rows: Ints, variances: Floats, penalties: Floats) -> Floats:
    width = design.shape[1]
    matrix, block = np.zeros((width, width)), np.empty((BLOCK, width))
    for column in range(width):
        matrix[column, column] = penalties[column]
    for first in range(0, len(rows), BLOCK):
        size = min(BLOCK, len(rows) - first)
        for at in range(size):
            row = rows[first + at]
            root, source, target = math.sqrt(variances[row]), design[row], block[at]
            for column in range(width):
                target[column] = root * source[column]
        _add(matrix.ravel(), np.dot(block[:size].T, block[:size]).ravel(), 1.0)
    return matrix


@inner
def _add(sums: Floats, parts: Floats, share: float) -> None:
    for at in range(len(sums)):
        sums[at] += share * parts[at]


@kernel
def invert(matrix: Floats) -> bool:
    """In place, by Gauss-Jordan elimination. False if it is singular, or nearly so."""
    size = len(matrix)
    least, lead = np.empty(size), np.empty(size)
    for at in range(size):
        least[at] = 1e-11 * matrix[at, at]
    for at in range(size):
        pivot = matrix[at, at]
        if not pivot > least[at]:
            return False
        matrix[at, at] = 1
        for column in range(size):
            lead[column] = matrix[at, column] / pivot
        for row in range(size):
            factor = matrix[row, at]
            matrix[row, at] = 0
            for column in range(size):
                matrix[row, column] -= factor * lead[column]
        for column in range(size):
            matrix[at, column] = lead[column]
    return True
