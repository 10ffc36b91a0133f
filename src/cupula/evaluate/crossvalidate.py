"""Out-of-sample diagnoses from one or more learners, on the same splits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.errors import FitError
from cupula.evaluate.diagnosis import Guesses
from cupula.evaluate.plans import Seed, Split
from cupula.evaluate.resample import resample
from cupula.models.predictor import DECLINED, Predictions, Predictor
from cupula.progress import Progress, silent

Learners = Callable[[Dataset, Seed], Mapping[str, Predictor]]
"""Everything that looks at the data, from training rows to predictors by name."""
Observer = Callable[[Any, Dataset], Any]
"""What else to keep from each split, given a predictor and the rows that it is tested on."""


@dataclass(frozen=True)
class HeldOut:
    guesses: Guesses
    observed: list[Any]
    """What the observer kept, from each split that could be fitted."""
    failed: int


def questions_used(predictor: Predictor, test: Dataset) -> tuple[str, ...]:
    return predictor.asks


def cross_validate(
    dataset: Dataset,
    learn: Learners,
    plan: Sequence[Split],
    observe: Observer = questions_used,
    progress: Progress = silent,
    stage: str = "Cross-validating",
) -> dict[str, HeldOut]:
    """The rows of a split that could not be fitted are left as declined."""

    def fit(split: Split) -> Mapping[str, Predictor]:
        train = dataset.take(split.train)
        if np.count_nonzero(train.class_counts) < 2:
            raise FitError("There is only one diagnosis to learn from.")
        return learn(train, split.seed)

    def measure(
        fitted: Mapping[str, Predictor], split: Split
    ) -> dict[str, tuple[Predictions, Any]]:
        test = dataset.take(split.test)
        return {
            name: (predictor.predict(test.sheet, test.classes), observe(predictor, test))
            for name, predictor in fitted.items()
        }

    resampled = resample(plan, fit, measure, progress, stage)
    if not resampled.values:
        raise FitError("Too few patients are left to learn from once some are held out.")
    shape = (plan[-1].repeat + 1, len(dataset))
    held_out = {}
    for name in resampled.values[0]:
        guesses = Guesses(np.full(shape, DECLINED), np.full((*shape, len(dataset.classes)), np.nan))
        for split, outcome in zip(plan, resampled.outcomes, strict=True):
            if outcome is not None:
                guesses.labels[split.repeat, split.test] = outcome[name][0].labels
                guesses.probabilities[split.repeat, split.test] = outcome[name][0].probabilities
        observed = [outcome[name][1] for outcome in resampled.values]
        held_out[name] = HeldOut(guesses, observed, resampled.failed)
    return held_out
