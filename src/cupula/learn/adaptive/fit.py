"""The adaptive learner: a Bayes model with a limit on questions, calibrated out of sample."""

import math
from collections.abc import Callable, Collection

import numpy as np
from msgspec.structs import replace

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed, Split, sample_rows, stratified_folds, stream
from cupula.evaluate.resample import resample
from cupula.learn.adaptive.fresh import fresh_model
from cupula.learn.adaptive.updating import updated_model
from cupula.models.bayes import Bayes, ShortList, mass_ahead
from cupula.models.inference import tempered
from cupula.records import Floats, Ints

QUESTIONS = 8
COVERAGE = 0.9
CALIBRATION_FOLDS = 4
ROWS_TO_CALIBRATE = 2_000
TRUSTS = (0.01, *(step / 20 for step in range(1, 26)))
TRUST_SD = 0.5  # shrinks it towards 1 in a small cohort


def fit_adaptive(
    train: Dataset,
    seed: Seed,
    questions: int = QUESTIONS,
    start: Bayes | None = None,
    dangerous: Collection[str] = (),
) -> Bayes:
    """A model that asks at most `questions`, learned afresh or by updating `start`.

    An update never makes one of the `dangerous` diagnoses rarer.
    """

    def learn(rows: Dataset, seed: Seed) -> Bayes:
        if start:
            return updated_model(start, rows, questions, dangerous)
        return fresh_model(rows, seed, questions)

    priors, posteriors, labels = _held_out(train, stream(seed, 1), learn)

    def fit(trust: float) -> float:
        chances = tempered(priors, posteriors, trust)[np.arange(len(labels)), labels]
        return float(np.log(chances + 1e-12).sum() - ((trust - 1) / TRUST_SD) ** 2 / 2)

    trust = max(TRUSTS, key=fit)
    chances, short_list = tempered(priors, posteriors, trust), None
    if np.count_nonzero(chances.any(axis=0)) > 2:  # with two diagnoses, a list of both says nothing
        floors = (_floor(chances[labels == label, label]) for label in range(len(train.classes)))
        short_list = ShortList(_mass_to_cover(chances, labels), COVERAGE, tuple(floors))
    return replace(learn(train, stream(seed, 0)), trust=trust, short_list=short_list)


def _held_out(
    train: Dataset, seed: Seed, learn: Callable[[Dataset, Seed], Bayes]
) -> tuple[Floats, Floats, Ints]:
    """Cross-validated scores before and after each interview, and the true classes."""

    def interview(model: Bayes, split: Split) -> tuple[Floats, Floats, Ints]:
        test = train.take(split.test)
        test = test.take(sample_rows(test.labels, split.seed, ROWS_TO_CALIBRATE))
        prior = next(iter(model.priors.values())) @ np.equal.outer(model.profiles, test.classes)
        posteriors = model.posterior(test.sheet, test.classes)
        return np.broadcast_to(prior, posteriors.shape), posteriors, test.labels

    plan = stratified_folds(train.labels, train.patients, seed, CALIBRATION_FOLDS)
    enough = plan[: max(1, round(ROWS_TO_CALIBRATE / len(plan[0].test)))]
    folds = resample(enough, lambda split: learn(train.take(split.train), split.seed), interview)
    priors, posteriors, labels = map(np.concatenate, zip(*folds.values, strict=True))
    return priors, posteriors, labels


def _mass_to_cover(probabilities: Floats, labels: Ints) -> float:
    """The conformal quantile, but at least the coverage, so that it holds for unsure patients."""
    needed = np.sort(mass_ahead(probabilities)[np.arange(len(labels)), labels])
    rank = min(len(labels), math.ceil(COVERAGE * (len(labels) + 1)))
    return min(1.0, max(COVERAGE, math.floor(needed[rank - 1] * 1000 + 1) / 1000))


def _floor(own: Floats) -> float:
    """The conformal quantile of what one diagnosis's own patients were given, rounded down."""
    if not len(own):
        return 1.0
    may_miss = max(1, math.floor((1 - COVERAGE) * (len(own) + 1) + 1e-9))
    return max(0, math.ceil(np.sort(own)[may_miss - 1] * 10_000) - 1) / 10_000
