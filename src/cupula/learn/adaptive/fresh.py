"""A Bayes model from a cohort alone."""

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.evaluate.plans import Seed, sample_rows, stream
from cupula.learn.adaptive.profiles import find_profiles
from cupula.learn.adaptive.sharpen import sharpened
from cupula.learn.adaptive.tally import Blur, Smoothed, Tally
from cupula.models.bayes import Bayes
from cupula.records import Floats, Ints

SETTING = "cohort"
SETTLED_AT = 0.99
MOST_QUESTIONS = 48
"""A model draws on no more than this many, or on twice the number that it may ask."""
LEAST_RELEVANCE = 0.01
MOST_ROWS_TO_SHARPEN = 1_000


def fresh_model(train: Dataset, seed: Seed, questions: int) -> Bayes:
    random = np.random.default_rng(stream(seed, 0))
    present, class_of = np.unique(train.labels, return_inverse=True)
    tally = Tally.of(train, fixed={})
    relevance = Smoothed.of(tally, tally.counts(class_of)).relevance
    tally = tally.only(worth_keeping(relevance, questions))
    smoothed = Smoothed.of(tally, tally.counts(class_of))
    profiles = find_profiles(tally, class_of, train.patients, smoothed, random)

    def model(likelihoods: Floats) -> Bayes:
        return Bayes(
            profiles=tuple(train.classes[index] for index in present[profiles.class_of]),
            priors={SETTING: tuple((profiles.patients / len(train)).tolist())},
            evidence=tuple(tally.evidence(likelihoods, class_of, profiles.class_of)),
            settled_at=SETTLED_AT,
            most_questions=questions,
        )

    rows = sample_rows(class_of, stream(seed, 1), MOST_ROWS_TO_SHARPEN)
    asked = model(profiles.likelihoods).asked(train.sheet.take(rows))
    blur = Blur(tally, smoothed.blurs)
    return model(sharpened(tally.take(rows), profiles, blur, class_of[rows], asked, random))


def worth_keeping(relevance: Floats, questions: int) -> Ints:
    """Each class's best question, then each one's second best, and so on, while any has merit.

    By turns, because a rare diagnosis's one marker counts for little in the total.
    """
    total = relevance.sum(axis=1)
    turn = np.argsort(np.argsort(-relevance, axis=0, kind="stable"), axis=0).min(axis=1)
    useless = total < LEAST_RELEVANCE
    count = np.clip(np.count_nonzero(~useless), 1, max(MOST_QUESTIONS, 2 * questions))
    return np.sort(np.lexsort((-total, turn, useless))[:count])
