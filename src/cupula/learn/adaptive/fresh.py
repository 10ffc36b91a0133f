"""A Bayes model from a cohort alone."""

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.evaluate.plans import Seed
from cupula.learn.adaptive.profiles import find_profiles
from cupula.learn.adaptive.tally import Smoothed, Tally
from cupula.models.bayes import Bayes
from cupula.records import Floats, Ints

SETTING = "cohort"
MOST_QUESTIONS = 48
"""A model draws on no more than this many, or on twice the number that it may ask."""
LEAST_RELEVANCE = 0.01


def fresh_model(train: Dataset, seed: Seed, questions: int) -> Bayes:
    present, class_of = np.unique(train.labels, return_inverse=True)
    tally = Tally.of(train, fixed={})
    relevance = Smoothed.of(tally, tally.counts(class_of)).relevance
    tally = tally.only(worth_keeping(relevance, questions))
    smoothed = Smoothed.of(tally, tally.counts(class_of))
    profiles = find_profiles(tally, class_of, smoothed, np.random.default_rng(seed))
    return Bayes(
        profiles=tuple(train.classes[index] for index in present[profiles.class_of]),
        priors={SETTING: tuple((profiles.patients / len(train)).tolist())},
        evidence=tuple(tally.evidence(profiles.likelihoods)),
    )


def worth_keeping(relevance: Floats, questions: int) -> Ints:
    """Each class's best question, then each one's second best, and so on, while any has merit.

    By turns, because a rare diagnosis's one marker counts for little in the total.
    """
    total = relevance.sum(axis=1)
    turn = np.argsort(np.argsort(-relevance, axis=0, kind="stable"), axis=0).min(axis=1)
    useless = total < LEAST_RELEVANCE
    count = np.clip(np.count_nonzero(~useless), 1, max(MOST_QUESTIONS, 2 * questions))
    return np.sort(np.lexsort((-total, turn, useless))[:count])
