"""Measures that allow for censoring: Kaplan-Meier, censoring weights and Harrell's C-index."""

import math

import numpy as np

from cupula.compiled import kernel
from cupula.evaluate.dataset import FollowUp
from cupula.evaluate.intervals import effective_patients, rows_per_patient
from cupula.models.odds import Z, expit, log_odds
from cupula.records import Estimate, Floats, Ints


def kaplan_meier(follow_up: FollowUp, at: Floats) -> tuple[Floats, Floats]:
    """The risk by each time, and the number of uncensored rows that would be as precise.

    That number comes from Greenwood's variance, and gives the risk a Wilson interval.
    """
    times, at_risk, events, _ = _risk_table(follow_up)
    passed = np.searchsorted(times, at, side="right")
    survival = np.append(1, np.cumprod(1 - events / at_risk))[passed]
    greenwood = np.append(0, np.cumsum(events / at_risk / np.maximum(at_risk - events, 1)))[passed]
    known = at_risk_at(follow_up, at) + np.append(0, events.cumsum())[np.searchsorted(times, at)]
    size = np.divide(
        1 - survival, survival * greenwood, out=1.0 * known, where=survival * greenwood > 0
    )
    return 1 - survival, np.maximum(size, 1)


def at_risk_at(follow_up: FollowUp, at: Floats) -> Ints:
    return len(follow_up.times) - np.searchsorted(np.sort(follow_up.times), at)


def observed_rate(
    happened: Floats, patients: Ints, follow_up: FollowUp | None
) -> tuple[float, float]:
    """The share with the event, and how many independent patients that is worth."""
    if follow_up is None:
        return float(happened.mean()), effective_patients(np.ones(len(patients)), patients)
    risk, size = kaplan_meier(follow_up, np.array([follow_up.horizon]))
    return risk.item(), size.item() / rows_per_patient(patients)


def censoring_weights(follow_up: FollowUp | None, rows: int) -> Floats:
    """Inverse probability of censoring weights: 0 for a row that was censored before the horizon.

    The weighted share of events is the Kaplan-Meier risk. With no censoring every weight is 1.
    """
    if follow_up is None:
        return np.ones(rows)
    times, at_risk, events, censored = _risk_table(follow_up)
    uncensored = np.append(1, np.cumprod(1 - censored / np.maximum(at_risk - events, 1)))
    before = uncensored[np.searchsorted(times, np.minimum(follow_up.times, follow_up.horizon))]
    return np.where(follow_up.censored_early, 0, 1 / before)


def regression_weights(follow_up: FollowUp | None, rows: int) -> Floats:
    """Censoring weights, scaled to their effective sample size, for correct variances."""
    weights = censoring_weights(follow_up, rows)
    return weights * float(weights.sum() / ((weights**2).sum() or 1))


def _risk_table(follow_up: FollowUp) -> tuple[Floats, Floats, Floats, Floats]:
    """Each distinct time, with the rows at risk, the events and the rows censored there."""
    times, place, rows = np.unique(follow_up.times, return_inverse=True, return_counts=True)
    events = np.bincount(place, follow_up.events, len(times)).astype(float)
    return times, 1.0 * rows[::-1].cumsum()[::-1], events, rows - events


def c_index(
    scores: Floats, follow_up: FollowUp, patients: Ints, folds: Ints | None = None
) -> Estimate | None:
    """Harrell's C, over the whole follow-up. `scores` and `folds` have a row per repeat.

    As for the AUC, only patients of one fold are compared. The variance is the infinitesimal
    jackknife's, as in R's survival::concordance, and the interval is on the logit scale.
    """
    folds = np.zeros(scores.shape, int) if folds is None else folds
    keys, tallies = exit_order(follow_up), np.zeros((2, len(patients)))
    for score, fold_of in zip(scores, folds, strict=True):
        for rows in (np.flatnonzero(fold_of == fold) for fold in np.unique(fold_of)):
            ranks, own = np.unique(score[rows], return_inverse=True)[1], keys[rows]
            order, events = own.argsort(), follow_up.events[rows].astype(float)
            latest_first = order[::-1].copy()
            tallies[:, rows] += events * outranked(ranks, own, latest_first, np.ones(len(rows)))
            tallies[:, rows] += outranked(ranks.max() - ranks, own, order, events)
    concordant, pairs = tallies  # each pair is counted for both of its rows
    if not pairs.any():
        return None
    share = float(concordant.sum() / pairs.sum())
    influence = np.bincount(patients, concordant - share * pairs) / (pairs.sum() / 2)
    half = Z * math.sqrt((influence**2).sum()) / max(share * (1 - share), 1e-12)
    return Estimate(share, *expit(log_odds(np.full(2, share)) + np.array([-half, half])).tolist())


def exit_order(follow_up: FollowUp) -> Ints:
    """Ranks by time, with an event before a censoring at the same time."""
    return np.asarray(2 * np.unique(follow_up.times, return_inverse=True)[1] - follow_up.events)


@kernel
def outranked(ranks: Ints, keys: Ints, order: Ints, weights: Floats) -> Floats:
    """For each row, among the rows before it in `order` that have another key: the weight of
    those with a lower rank, a tie counting half, and the weight of them all."""
    found = np.empty((2, len(ranks)))
    tree, tied = np.zeros(len(ranks) + 1), np.zeros(len(ranks))  # a Fenwick tree, by rank
    total, added = 0.0, 0
    for row in order:
        while keys[order[added]] != keys[row]:
            other = order[added]
            node = ranks[other] + 1
            while node < len(tree):
                tree[node] += weights[other]
                node += node & -node
            tied[ranks[other]] += weights[other]
            total, added = total + weights[other], added + 1
        lower, node = tied[ranks[row]] / 2, ranks[row]
        while node:
            lower += tree[node]
            node -= node & -node
        found[0, row], found[1, row] = lower, total
    return found
