"""Choosing among the candidates by cross-validation, and validating that choice in turn."""

from dataclasses import dataclass

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.errors import FitError
from cupula.evaluate.binary import squared_errors, standard_error
from cupula.evaluate.crossvalidate import HeldOut, cross_validate
from cupula.evaluate.plans import EVENT_FOLDS, Split, stratified_folds
from cupula.learn.bands import CANDIDATES, A, BandLearner, Candidates
from cupula.models.predictor import Predictions
from cupula.records import Ints

CHOSEN = "chosen"


def simplest_of_the_best(held_out: HeldOut) -> int:
    """The best out-of-sample Brier score wins. Within one standard error of it is a tie."""
    labels, patients = held_out.dataset.labels, held_out.dataset.patients
    errors = np.array([squared_errors(held_out.chances(name), labels) for name in CANDIDATES])
    gaps = errors - errors[errors.mean(axis=1).argmin()]
    return next(i for i, gap in enumerate(gaps) if gap.mean() <= standard_error(gap, patients))


@dataclass(frozen=True)
class Chooser:
    """What each fold repeats: fit the candidates, then choose one by an inner cross-validation."""

    learner: BandLearner
    dataset: Dataset
    requested: int | None

    def fit(self, split: Split) -> tuple[Candidates, int]:
        fitted = self.learner.fit(self.learner.counts(split.train))
        return fitted, self._choose(split) if self.requested is None else self.requested

    def predict(self, fitted: tuple[Candidates, int], rows: Ints) -> dict[str, Predictions]:
        """Each candidate's predictions, and the chosen one's again under the key CHOSEN."""
        each = self._predict_each(fitted[0], rows)
        return each | {CHOSEN: each[CANDIDATES[fitted[1]]]}

    def _predict_each(self, fitted: Candidates, rows: Ints) -> dict[str, Predictions]:
        chances = fitted.chances(self.learner.measurements[rows])
        return dict(zip(CANDIDATES, map(Predictions.of_event, chances), strict=True))

    def _choose(self, outer: Split) -> int:
        learner, rows = self.learner, outer.train
        train = self.dataset.take(rows)
        try:
            held_out = cross_validate(
                train,
                stratified_folds(train.labels, train.patients, outer.seed, EVENT_FOLDS),
                lambda split: learner.fit(learner.counts(rows[split.train])),
                lambda fitted, test: self._predict_each(fitted, rows[test]),
            )
        except FitError:
            return A
        return simplest_of_the_best(held_out)
