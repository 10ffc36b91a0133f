"""The SVM's solver: sequential minimal optimisation, with a machine for each pair of classes.

It picks its two rows as LIBSVM does (Fan, Chen and Lin 2005). A library's checks on its input
would cost more than these small problems take, and it could not start from the last solution.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner, kernel
from cupula.records import Floats, Ints

TOLERANCE = 5e-4  # half of LIBSVM's
LEAST_CURVATURE = 1e-12
MOST_STEPS_PER_ROW = 1_000

Gram = NDArray[np.float32]


class Machines(NamedTuple):
    """The fitted machines. The first axis of each array is the cost."""

    duals: Floats
    """Rows by classes: each row's dual coefficient in the machine against that class."""
    intercepts: Floats
    """Classes by classes, in favour of the first. NaN where either had no row."""


def solve(gram: Gram, labels: Ints, rows: Ints, costs: Floats, classes: int) -> Machines:
    """Learn from `rows` at each of the rising `costs`.

    The two classes of a pair weigh the same. Otherwise, with a weak signal, the best SVM has no
    weights at all and always names the commoner.
    """
    by_class = rows[np.argsort(labels[rows], kind="stable")]
    starts = np.searchsorted(labels[by_class], np.arange(classes + 1))
    most_rows = np.sort(np.diff(starts))[-2:].sum()
    duals = np.zeros((len(costs), len(labels), classes))
    intercepts = np.full((len(costs), classes, classes), np.nan)
    _solve_pairs(gram, by_class, starts, costs, most_rows, duals, intercepts)
    return Machines(duals, intercepts)


def own_margins(gram: Gram, labels: Ints, rows: Ints, machines: Machines) -> Floats:
    """Costs by `rows` by classes: how far each row's own class is ahead of that one."""
    margins = machines.intercepts[:, labels[rows]]
    _add_duals(gram, labels, rows, machines.duals, margins)
    return margins


@kernel
def _solve_pairs(
    gram: Gram,
    by_class: Ints,
    starts: Ints,
    costs: Floats,
    most_rows: int,
    duals: Floats,
    intercepts: Floats,
) -> None:
    rows, block = np.empty(most_rows, np.uintp), np.empty((most_rows, most_rows), np.float32)
    work = np.empty((4, most_rows))
    errors, room_up, room_down, diagonal = work[0], work[1], work[2], work[3]
    for first in range(len(starts) - 1):
        for second in range(first + 1, len(starts) - 1):
            ours, theirs = starts[first + 1] - starts[first], starts[second + 1] - starts[second]
            if ours == 0 or theirs == 0:
                continue
            size = ours + theirs
            for i in range(size):
                rows[i] = by_class[starts[first] + i if i < ours else starts[second] + i - ours]
                errors[i] = 1 if i < ours else -1
                room_up[i] = room_down[i] = 0
            for i in range(size):
                for j in range(size):
                    block[i, j] = gram[rows[i], rows[j]]
                diagonal[i] = block[i, i]

            for step in range(len(costs)):
                rise = (costs[step] - (costs[step - 1] if step else 0)) * size / 2
                for i in range(size):
                    room_up[i] += rise / ours * (i < ours)
                    room_down[i] += rise / theirs * (i >= ours)
                intercept = _optimise(block, diagonal, size, errors, room_up, room_down)
                intercepts[step, first, second] = intercept
                intercepts[step, second, first] = -intercept
                for i in range(ours):
                    duals[step, rows[i], second] = room_down[i]
                for i in range(ours, size):
                    duals[step, rows[i], first] = room_up[i]


@inner
def _optimise(
    gram: Gram, diagonal: Floats, size: int, errors: Floats, room_up: Floats, room_down: Floats
) -> float:
    """Move weight between two rows at a time until no move helps, and give the intercept.

    A weight lies between 0 and the cost for the first class, or minus the cost for the second,
    and is held as its room to move each way. A row's error is its side (1 or -1) less its margin.
    At the optimum, every row with room both ways has the same error.
    """
    highest = lowest = 0.0
    for _ in range(MOST_STEPS_PER_ROW * size):
        up, highest = 0, -np.inf
        for i in range(size):
            if (errors[i] if room_up[i] > 0 else -np.inf) > highest:
                up, highest = i, errors[i]
        down, lowest, most_gained, move = 0, np.inf, 0.0, 0.0
        for i in range(size):
            error = errors[i] if room_down[i] > 0 else np.inf
            gap, lowest = max(highest - error, 0.0), min(lowest, error)
            curvature = max(diagonal[up] + diagonal[i] - 2 * gram[up, i], LEAST_CURVATURE)
            if gap * gap > most_gained * curvature:
                down, most_gained, move = i, gap * gap / curvature, gap / curvature
        if highest - lowest < TOLERANCE:
            break
        move = min(move, min(room_up[up], room_down[down]))
        room_up[up], room_down[up] = room_up[up] - move, room_down[up] + move
        room_up[down], room_down[down] = room_up[down] + move, room_down[down] - move
        for i in range(size):
            errors[i] -= move * (gram[up, i] - np.float64(gram[down, i]))
    return (highest + lowest) / 2


@kernel
def _add_duals(gram: Gram, labels: Ints, rows: Ints, duals: Floats, margins: Floats) -> None:
    for step in range(len(duals)):
        for at in range(len(rows)):
            row, own = rows[at], labels[rows[at]]
            for other in range(len(labels)):
                label = labels[other]
                if label == own:
                    for rival in range(duals.shape[2]):
                        margins[step, at, rival] += gram[row, other] * duals[step, other, rival]
                else:
                    margins[step, at, label] -= gram[row, other] * duals[step, other, own]
