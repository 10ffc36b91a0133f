"""A Bayes model from a cohort alone."""

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed, sample_rows, stream
from cupula.learn.adaptive.profiles import Profiles, find_profiles
from cupula.learn.adaptive.tally import Smoothed, Smoother, Tally
from cupula.models.bayes import Bayes
from cupula.models.inference import TINY
from cupula.models.odds import softmax
from cupula.records import Floats, Ints, Mask

STEPS, STEP_SIZE = 12, 0.4
STIFFNESS = 0.1  # the penalty per patient, so that a likelihood from many patients hardly moves
SHARE_KEPT, STRAY_ANSWERS = 0.85, 2.4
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
    smoother = Smoother(tally, smoothed.spreads)
    return model(sharpened(tally.take(rows), profiles, smoother, class_of[rows], asked, random))


def worth_keeping(relevance: Floats, questions: int) -> Ints:
    """Each class's best question, then each one's second best, and so on, while any is useful.

    By turns, because a rare diagnosis's one marker counts for little in the total.
    """
    total = relevance.sum(axis=1)
    turn = np.argsort(np.argsort(-relevance, axis=0, kind="stable"), axis=0).min(axis=1)
    useless = total < LEAST_RELEVANCE
    count = np.clip(np.count_nonzero(~useless), 1, max(MOST_QUESTIONS, 2 * questions))
    return np.sort(np.lexsort((-total, turn, useless))[:count])


def sharpened(
    tally: Tally,
    profiles: Profiles,
    smoother: Smoother,
    class_of: Ints,
    asked: Mask,
    random: np.random.Generator,
) -> Floats:
    """A few steps of penalised gradient ascent (AdaGrad) on the true class's log probability.

    Each step uses most of what each patient was `asked`, and a few other answers, so that the
    tables stay right for a patient whose interview goes another way.
    """
    layout, start = tally.layout, profiles.likelihoods
    one_hot = tally.one_hot(np.arange(len(class_of)))
    own = profiles.class_of == class_of[:, None]
    chance_heard = np.where(asked, SHARE_KEPT, min(0.5, STRAY_ANSWERS / asked.shape[1]))
    penalty = 1 + STIFFNESS * start * profiles.patients
    tables, shift, squared_slopes = start, np.zeros_like(start), np.ones_like(start)
    for _ in range(STEPS):
        heard = one_hot * (random.random(asked.shape) < chance_heard).repeat(layout.widths, axis=1)
        posterior = softmax(heard @ np.log(tables) + np.log(profiles.patients))
        true = own * posterior
        true /= true.sum(axis=1, keepdims=True) + TINY
        gradient = smoother(heard.T @ (true - posterior))
        slope = gradient - tables * layout.totals(gradient) - penalty * shift
        squared_slopes += slope**2
        shift += STEP_SIZE * slope / np.sqrt(squared_slopes)
        tables = start * np.exp(shift)
        tables /= layout.totals(tables)
    return tables
