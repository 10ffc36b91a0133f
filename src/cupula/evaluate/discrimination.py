"""How well scores put patients with an event above those without. An AUC is never flipped."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from cupula.compiled import kernel
from cupula.evaluate.intervals import effective_patients
from cupula.evaluate.steps import Steps
from cupula.models.odds import Z
from cupula.records import Estimate, Floats, Ints, Record

SMOOTH_POINTS = 41


class Roc(Record, frozen=True):
    false_positive_rate: tuple[float, ...]
    sensitivity: tuple[float, ...]


@kernel
def concordance(scores: Floats, order: Ints, counts: Ints | Floats) -> tuple[float, float]:
    """The pairs in the right order, a tie counting half, and all pairs.

    `order` sorts `scores`. `counts` holds the patients without and with the event at each score.
    """
    right = lower = events = tied = tied_events = 0.0
    for place, row in enumerate(order):
        tied += counts[row, 0]
        tied_events += counts[row, 1]
        if place + 1 == len(order) or scores[order[place + 1]] != scores[row]:
            right += tied_events * (lower + tied / 2)
            lower, events = lower + tied, events + tied_events
            tied = tied_events = 0.0
    return right, lower * events


def auc(
    scores: Floats,
    labels: Ints,
    patients: Ints,
    folds: Ints | None = None,
    weights: Floats | None = None,
) -> Estimate | None:
    """`scores` and `folds` have a row per repeat. None if no pair of patients can be compared.

    Only patients of one fold are compared. Pooling the folds' models would score noise under 0.5.
    """
    counts = np.column_stack([1 - labels, labels])
    counts = counts if weights is None else counts * weights[:, None]
    folds = np.zeros(scores.shape, int) if folds is None else folds
    right = pairs = 0.0
    for score, fold_of in zip(scores, folds, strict=True):
        order = np.lexsort((score, fold_of))
        for inside in np.split(order, np.flatnonzero(np.diff(fold_of[order])) + 1):
            found, possible = concordance(np.ascontiguousarray(score), inside, counts)
            right, pairs = right + found, pairs + possible
    if not pairs:
        return None
    others, events = (effective_patients(side, patients) for side in counts.T.astype(float))
    return _newcombe(right / pairs, events, others)


def auc_variance(area: float, events: float, others: float) -> float:
    """Hanley and McNeil's variance, in Newcombe's symmetric form."""
    shared = ((events + others) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
    return area * (1 - area) * (1 + shared) / (events * others)


def _newcombe(area: float, events: float, others: float) -> Estimate:
    """The score interval, found by bisection. It has some width even at 0 and 1."""

    def limit(outside: float) -> float:
        inside = area
        for _ in range(40):
            middle = (inside + outside) / 2
            near = abs(middle - area) <= Z * math.sqrt(auc_variance(middle, events, others))
            inside, outside = (middle, outside) if near else (inside, middle)
        return inside

    return Estimate(area, limit(0.0), limit(1.0))


def roc(scores: Floats, labels: Ints, patients: Ints, weights: Floats | float = 1.0) -> Roc:
    """Points of the empirical curve that lie five or more patients apart."""
    corners = Steps(scores, labels, patients).corners
    rank = np.searchsorted(-corners, -scores) + 1
    sides = ((1 - labels) * weights, labels * weights)
    rates = (np.bincount(rank, side).cumsum() / side.sum() for side in sides)
    return Roc(*(tuple(rate.round(4).tolist()) for rate in rates))


def binormal_roc(area: float) -> Roc:
    """The smooth, symmetric curve with this AUC. It holds no count of patients."""
    false = np.linspace(0, 1, SMOOTH_POINTS) ** 2
    true = ndtr(ndtri(false) + math.sqrt(2) * ndtri(np.clip(area, 1e-4, 1 - 1e-4)))
    return Roc(*(tuple(rate.round(4).tolist()) for rate in (false, true)))
