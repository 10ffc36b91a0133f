"""Dependence between answers: a diagnosis as a mixture of its typical ways of presenting."""

from dataclasses import dataclass

import numpy as np

from cupula.evaluate.groups import FEWEST
from cupula.learn.adaptive.tally import Smoothed, Smoother, Tally
from cupula.models.odds import softmax
from cupula.records import Floats, Ints

PATIENTS_PER_PROFILE = 8
MOST_PER_CLUSTERING, MOST_CLUSTERINGS, MOST_PROFILES = 6, 3, 120
MOST_ROWS = 2_000
STEPS = 8
STRENGTH = 3.0
"""How many of its diagnosis's average patients are added to each profile."""
LEADING_QUESTIONS = 8
SHARE_OF_QUESTIONS = 0.7


@dataclass(frozen=True)
class Profiles:
    class_of: Ints
    patients: Floats
    likelihoods: Floats


def find_profiles(
    tally: Tally, class_of: Ints, patients: Ints, smoothed: Smoothed, random: np.random.Generator
) -> Profiles:
    """Cluster each class a few times, on different questions, and keep every cluster.

    The average of several clusterings is steadier than the best one.
    """
    sizes = np.bincount(class_of)
    most = min(MOST_PER_CLUSTERING, max(2, MOST_PROFILES // len(sizes)))
    clusters = (sizes // PATIENTS_PER_PROFILE).clip(1, most)
    clusterings = int(np.clip(MOST_PROFILES // clusters.sum(), 1, MOST_CLUSTERINGS))
    # Questions that say nothing of the diagnosis would only cluster on noise.
    relevance = smoothed.relevance.sum(axis=1).clip(min=1e-9)
    influence = (relevance / np.sort(relevance)[-LEADING_QUESTIONS:][0]).clip(max=1)
    smoother, shares, tables = Smoother(tally, smoothed.spreads), [], []
    for index, count in enumerate(clusters):
        average = smoothed.likelihoods[:, [index]]
        if count == 1:
            shares.append(np.ones(1))
            tables.append(average)
            continue
        rows = random.permutation(np.flatnonzero(class_of == index))[:MOST_ROWS]
        one_hot = tally.one_hot(rows)
        is_drawn = random.random((len(influence), clusterings)) < SHARE_OF_QUESTIONS
        members = np.eye(count)[random.integers(count, size=(len(one_hot), clusterings))]
        scores = _cluster(tally, one_hot, members, influence[:, None] * is_drawn, smoother, average)
        members = np.hstack([memberships(each, patients[rows]) for each in scores])
        members = members[:, members.any(axis=0)]
        shares.append(members.sum(axis=0) / members.sum())
        tables.append(tally.shrunk(smoother(one_hot.T @ members), average, STRENGTH))
    owner = np.repeat(np.arange(len(sizes)), list(map(len, shares)))
    return Profiles(owner, np.concatenate(shares) * sizes[owner], np.hstack(tables))


def memberships(scores: Floats, patients: Ints) -> Floats:
    """Each row's share in each profile, one patient's rows adding up to 1.

    A profile with too few patients is merged into the others.
    """
    scores, visits = scores.copy(), np.bincount(patients)[patients, None]
    while True:
        members = softmax(scores) / visits
        sizes = np.where(np.isfinite(scores[0]), members.sum(axis=0), np.inf)
        if sizes.min() >= FEWEST or np.isfinite(sizes).sum() == 1:
            return np.asarray(members)
        scores[:, sizes.argmin()] = -np.inf


def _cluster(
    tally: Tally,
    one_hot: Floats,
    members: Floats,
    drawn_influence: Floats,
    smoother: Smoother,
    average: Floats,
) -> Floats:
    """Expectation-maximisation from `members` (rows by clusterings by clusters).

    It gives each clustering's scores, rows by clusters.
    """
    shape = members.shape
    influence = drawn_influence[tally.layout.question_of].repeat(shape[2], axis=1)
    for _ in range(STEPS):
        counts = smoother(one_hot.T @ members.reshape(len(one_hot), -1))
        log_tables = influence * np.log(tally.shrunk(counts, average, STRENGTH))
        scores = (one_hot @ log_tables).reshape(shape) + np.log(members.sum(axis=0) + 1)
        members = softmax(scores)
    return np.asarray(scores.transpose(1, 0, 2))
