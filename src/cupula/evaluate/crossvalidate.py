"""Cross-validation: each model's predictions for patients that it was not fitted to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cupula.errors import FitError
from cupula.evaluate.binary import BinaryValidation, score_dataset
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.diagnosis import Guesses
from cupula.evaluate.groups import without_small_groups
from cupula.evaluate.plans import Seed, Split, fold_numbers, leave_one_centre_out
from cupula.evaluate.resample import resample
from cupula.models.predictor import DECLINED, Predictions
from cupula.progress import Progress, silent
from cupula.records import Floats, Ints, Mask

Fitted = TypeVar("Fitted")


@dataclass(frozen=True)
class HeldOut:
    """Every row's predictions, in each repeat, from one or more models on the same splits."""

    dataset: Dataset
    plan: Sequence[Split]
    guesses: dict[str, Guesses]
    """By model. The rows of a split that could not be fitted are left as declined."""
    observed: list[Any]
    """What was kept from each split that could be fitted."""
    unfitted: list[Split]

    @property
    def failed(self) -> int:
        return len(self.unfitted)

    @cached_property
    def folds(self) -> Ints:
        return fold_numbers(self.plan, len(self.dataset))

    def chances(self, model: str) -> Floats:
        """The chance of the second class, by repeat and row. A gap gets the training rate."""
        chances = self.guesses[model].probabilities[..., 1].copy()
        for split in self.plan if np.isnan(chances).any() else ():
            rate = self.dataset.labels[split.train].sum() / max(1, len(split.train))
            chances[split.repeat, split.test[np.isnan(chances[split.repeat, split.test])]] = rate
        return chances

    def score_chances(self, model: str, rows: Mask | None = None) -> BinaryValidation:
        rows = np.ones(len(self.dataset), bool) if rows is None else rows
        chances, folds = self.chances(model)[:, rows], self.folds[:, rows]
        return score_dataset(chances, self.dataset.take(rows), folds)


def cross_validate(
    dataset: Dataset,
    plan: Sequence[Split],
    fit: Callable[[Split], Fitted],
    predict: Callable[[Fitted, Ints], Mapping[str, Predictions]],
    *,
    observe: Callable[[Fitted, Ints], Any] = lambda fitted, rows: None,
    progress: Progress = silent,
    stage: str = "Cross-validating",
) -> HeldOut:
    """`fit` must do everything that looks at the data, and may raise FitError.

    `predict` answers for some rows, by model. `observe` says what else to keep from a split.
    """

    def measure(fitted: Fitted, split: Split) -> tuple[Mapping[str, Predictions], Any]:
        return predict(fitted, split.test), observe(fitted, split.test)

    resampled = resample(plan, fit, measure, progress, stage)
    if not resampled.values:
        raise FitError("Too few patients are left to learn from once some are held out.")
    shape = (plan[-1].repeat + 1, len(dataset))
    guesses = {
        name: Guesses(np.full(shape, DECLINED), np.full((*shape, len(dataset.classes)), np.nan))
        for name in resampled.values[0][0]
    }
    unfitted = []
    for split, outcome in zip(plan, resampled.outcomes, strict=True):
        if outcome is None:
            unfitted.append(split)
            continue
        for name, predictions in outcome[0].items():
            guesses[name].labels[split.repeat, split.test] = predictions.labels
            guesses[name].probabilities[split.repeat, split.test] = predictions.probabilities
    return HeldOut(dataset, plan, guesses, [kept for _, kept in resampled.values], unfitted)


def leave_out_centres(
    dataset: Dataset,
    seed: Seed,
    fit: Callable[[Split], Fitted],
    predict: Callable[[Fitted, Ints], Mapping[str, Predictions]],
    progress: Progress = silent,
) -> Iterator[tuple[str, Dataset, dict[str, Guesses]]]:
    """Each centre that a model could be fitted without: its name, its rows and their guesses."""
    if dataset.centres is None:
        return
    names, centres = without_small_groups(dataset.centre_names, dataset.centres, dataset.patients)
    if len(np.unique(centres)) < 2:
        return
    plan = leave_one_centre_out(centres, dataset.patients, seed)
    try:
        held_out = cross_validate(
            dataset, plan, fit, predict, progress=progress, stage="Leaving out each centre"
        )
    except FitError:
        return
    for split in plan:
        if split not in held_out.unfitted:
            guesses = {name: each.take(split.test) for name, each in held_out.guesses.items()}
            yield names[centres[split.test[0]]], dataset.take(split.test), guesses
