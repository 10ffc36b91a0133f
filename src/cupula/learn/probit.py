"""Probit regression with a normal prior, and optionally with no coefficient but the first below 0.

Patients come as counts: a row per distinct value, holding those without and with the event.
"""

import math

import numpy as np

from cupula.compiled import kernel
from cupula.records import Floats, Ints, Mask

ROOT_HALF, ROOT_TWO_PI = math.sqrt(0.5), math.sqrt(2 * math.pi)
FAR_TAIL = 30.0  # erfc underflows soon after
CONVERGED = 1e-7  # of log-likelihood still to gain, before a last step
MOST_STEPS = 200
# As numpy's booleans, because numba would compile the fit again for each literal one.
SIGNED, UNSIGNED = np.True_, np.False_


@kernel
def likelihood_terms(score: float, without: int, with_event: int) -> tuple[float, float, float]:
    """One row's log-likelihood, with its slope and its (positive) curvature in the score."""
    z = abs(score)
    agree, disagree = (with_event, without) if score > 0 else (without, with_event)
    if z < FAR_TAIL:
        tail, density = math.erfc(z * ROOT_HALF) / 2, math.exp(-z * z / 2) / ROOT_TWO_PI
        pull, push = density / (1 - tail), density / tail
        value = agree * math.log(1 - tail) if agree else 0.0
        value += disagree * math.log(tail) if disagree else 0.0
    else:
        pull, push = 0.0, z + 1 / z - 2 / (z * z * z)
        value = -disagree * (z * z / 2 + math.log(push * ROOT_TWO_PI))
    slope = agree * pull - disagree * push
    curvature = agree * pull * (pull + z) + disagree * push * (push - z)
    return value, slope if score > 0 else -slope, curvature


@kernel
def fit_probit(
    design: Floats, counts: Ints, precision: float, signed: np.bool_, coefficients: Floats
) -> float:
    """Improve `coefficients` in place by Newton's method; return the penalised log-likelihood."""
    size = len(coefficients)
    gradient, step, held = np.empty(size), np.zeros(size), np.zeros(size, np.bool_)
    information, work = np.empty((size, size)), np.empty((size, size))
    reached = -math.inf
    for _ in range(MOST_STEPS):
        value = _expand(design, counts, precision, coefficients, gradient, information)
        if value < reached - CONVERGED:  # overshot, so go half of the way back
            for i in range(size):
                step[i] /= 2
                coefficients[i] -= step[i]
            continue
        for i in range(size):
            held[i] = signed and i > 0 and coefficients[i] == 0 and gradient[i] <= 0
        length, blocked = 0.0, 0
        while length == 0:  # hold any other coefficient that would cross 0 at once
            _solve(information, gradient, held, work, step)
            length, blocked = 1.0, 0
            for i in range(1, size):
                if signed and coefficients[i] + length * step[i] < 0:
                    length, blocked = -coefficients[i] / step[i], i
            held[blocked] = True
        promised = 0.0
        for i in range(size):
            promised += gradient[i] * step[i] / 2
            step[i] = -coefficients[i] if i == blocked and i > 0 else length * step[i]
            coefficients[i] += step[i]
        if promised < CONVERGED:
            return value + promised
        reached = value
    return reached


@kernel
def _expand(
    design: Floats,
    counts: Ints,
    precision: float,
    coefficients: Floats,
    gradient: Floats,
    information: Floats,
) -> float:
    """The penalised log-likelihood. Fills its gradient and its information's lower triangle."""
    size, total = len(coefficients), 0.0
    for i in range(size):
        total -= precision * coefficients[i] * coefficients[i] / 2
        gradient[i] = -precision * coefficients[i]
        for j in range(i + 1):
            information[i, j] = precision if i == j else 0.0
    for row in range(len(design)):
        score = 0.0
        for i in range(size):
            score += design[row, i] * coefficients[i]
        value, slope, curvature = likelihood_terms(score, counts[row, 0], counts[row, 1])
        total += value
        for i in range(size):
            gradient[i] += slope * design[row, i]
            for j in range(i + 1):
                information[i, j] += curvature * design[row, i] * design[row, j]
    return total


@kernel
def _solve(information: Floats, gradient: Floats, held: Mask, work: Floats, step: Floats) -> None:
    """Newton's step in the coefficients that are not held, by elimination."""
    size = len(step)
    for i in range(size):
        step[i] = 0.0 if held[i] else gradient[i]
        for j in range(i + 1):
            work[i, j] = work[j, i] = 1.0 * (i == j) if held[i] or held[j] else information[i, j]
    for pivot in range(size):
        for i in range(size):
            if i != pivot:
                factor = work[i, pivot] / work[pivot, pivot]
                step[i] -= factor * step[pivot]
                for j in range(pivot, size):
                    work[i, j] -= factor * work[pivot, j]
    for i in range(size):
        step[i] /= work[i, i]
