"""Out-of-sample chances of one event, from one or more models on the same splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.errors import FitError
from cupula.evaluate.binary import BinaryValidation, score_chances
from cupula.evaluate.plans import Seed, Split, leave_one_centre_out
from cupula.evaluate.resample import resample
from cupula.progress import Progress, silent
from cupula.records import Floats, Ints, Record

Fitted = TypeVar("Fitted")

FOLDS = 5
REPEATS_UP_TO = {250: 20, 1_000: 10, 5_000: 3}


class CentreChances(Record, frozen=True):
    centre: str
    validation: BinaryValidation


@dataclass(frozen=True)
class HeldOutChances(Generic[Fitted]):
    chances: Floats
    """Models by repeats by rows. A split that could not be fitted gives its training rate."""
    folds: Ints
    """Repeats by rows."""
    fitted: list[Fitted]
    failed: int

    def score(self, model: int, dataset: Dataset) -> BinaryValidation:
        return score_chances(self.chances[model], dataset.labels, dataset.patients, self.folds)


def hold_out(
    labels: Ints,
    plan: Sequence[Split],
    fit: Callable[[Split], Fitted],
    predict: Callable[[Fitted, Ints], Floats],
    progress: Progress = silent,
    stage: str = "Cross-validating",
) -> HeldOutChances[Fitted]:
    """`predict` gives a row of chances per model, for the rows that it is given."""
    resampled = resample(
        plan, fit, lambda fitted, split: (fitted, predict(fitted, split.test)), progress, stage
    )
    if not resampled.values:
        raise FitError("Too few patients are left to learn from once some are held out.")
    folds = np.zeros((plan[-1].repeat + 1, len(labels)), np.intp)
    chances = np.full((len(resampled.values[0][1]), *folds.shape), np.nan)
    for fold, (split, outcome) in enumerate(zip(plan, resampled.outcomes, strict=True)):
        folds[split.repeat, split.test] = fold
        rate = labels[split.train].sum() / max(1, len(split.train))
        chances[:, split.repeat, split.test] = outcome[1] if outcome else rate
    return HeldOutChances(chances, folds, [each[0] for each in resampled.values], resampled.failed)


def by_centre(
    dataset: Dataset,
    seed: Seed,
    fit: Callable[[Split], Fitted],
    predict: Callable[[Fitted, Ints], Floats],
    progress: Progress = silent,
) -> tuple[CentreChances, ...]:
    """Each centre that can be predicted by a model fitted without it."""
    centres = dataset.centres
    if centres is None or len(np.unique(centres)) < 2:
        return ()

    def measure(fitted: Fitted, split: Split) -> CentreChances:
        test = dataset.take(split.test)
        validation = score_chances(predict(fitted, split.test), test.labels, test.patients)
        return CentreChances(dataset.centre_names[centres[split.test[0]]], validation)

    plan = leave_one_centre_out(centres, dataset.patients, seed)
    return tuple(resample(plan, fit, measure, progress, "Leaving out each centre").values)
