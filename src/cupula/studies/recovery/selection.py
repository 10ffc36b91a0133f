"""Choosing among the candidates by cross-validation, and validating that choice in turn."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cupula.evaluate.binary import squared_errors, standard_error
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import EVENT_FOLDS, Split, stratified_folds
from cupula.evaluate.resample import resample
from cupula.learn.bands import CANDIDATES, BandLearner, Candidates
from cupula.models.predictor import Predictions
from cupula.records import Floats, Ints

CHOSEN = "chosen"


def simplest_of_the_best(chances: Iterable[Floats], labels: Ints, patients: Ints) -> int:
    """The simplest candidate within one standard error of the best Brier score.

    `chances` holds each candidate's held-out predictions, with the shape (repeats, rows).
    """
    errors = np.array([squared_errors(each, labels) for each in chances])
    gaps = errors - errors[errors.mean(axis=1).argmin()]
    return next(i for i, gap in enumerate(gaps) if gap.mean() <= standard_error(gap, patients))


@dataclass(frozen=True)
class CandidateSelector:
    """What each fold repeats: fit the candidates, then choose one by an inner cross-validation."""

    learner: BandLearner
    dataset: Dataset
    requested: int | None

    def fit(self, split: Split) -> tuple[Candidates, int]:
        fitted = self.learner.fit(self.learner.counts(split.train))
        return fitted, self._choose(split) if self.requested is None else self.requested

    def predict(self, fitted: tuple[Candidates, int], rows: Ints) -> dict[str, Predictions]:
        """Each candidate's predictions, and the chosen one's again under the key CHOSEN."""
        chances = fitted[0].chances(self.learner.measurements[rows])
        each = dict(zip(CANDIDATES, map(Predictions.of_event, chances), strict=True))
        return each | {CHOSEN: each[CANDIDATES[fitted[1]]]}

    def _choose(self, outer: Split) -> int:
        learner, rows = self.learner, outer.train
        labels, patients = self.dataset.labels[rows], self.dataset.patients[rows]
        plan = stratified_folds(labels, patients, outer.seed, EVENT_FOLDS)
        inner = resample(
            plan,
            lambda split: learner.fit(learner.counts(rows[split.train])),
            lambda fitted, split: fitted.chances(learner.measurements[rows[split.test]]),
        )
        # In a fold that cannot be fitted, the candidates keep equal chances, so none is favoured.
        chances = np.zeros((len(CANDIDATES), 1, len(rows)))
        for split, found in zip(plan, inner.outcomes, strict=True):
            if found is not None:
                chances[:, 0, split.test] = found
        return simplest_of_the_best(chances, labels, patients)
