"""Choosing among the candidates by cross-validation, and validating that choice in turn."""

from dataclasses import dataclass

import numpy as np

from cupula.cohort.dataset import Dataset
from cupula.errors import FitError
from cupula.evaluate.binary import squared_errors, standard_error
from cupula.evaluate.chances import FOLDS, hold_out
from cupula.evaluate.plans import Split, stratified_folds
from cupula.learn.bands import A, BandLearner, Candidates
from cupula.records import Floats, Ints


def simplest_of_the_best(chances: Floats, labels: Ints, patients: Ints) -> int:
    """The best out-of-sample Brier score wins. Within one standard error of it is a tie."""
    errors = np.array([squared_errors(candidate, labels) for candidate in chances])
    gaps = errors - errors[errors.mean(axis=1).argmin()]
    return next(i for i, gap in enumerate(gaps) if gap.mean() <= standard_error(gap, patients))


@dataclass(frozen=True)
class Chooser:
    """The whole procedure, as a fold sees it: fit the candidates, then choose one."""

    learner: BandLearner
    dataset: Dataset
    requested: int | None

    def fit(self, split: Split) -> tuple[Candidates, int]:
        fitted = self.learner.fit(self.learner.counts(split.train))
        return fitted, self._choose(split) if self.requested is None else self.requested

    def every_chance(self, fitted: tuple[Candidates, int], rows: Ints) -> Floats:
        """A row per candidate, then the chosen one's again."""
        chances = fitted[0].chances(self.learner.measurements[rows])
        return np.vstack([chances, chances[fitted[1]]])

    def chosen_chance(self, fitted: tuple[Candidates, int], rows: Ints) -> Floats:
        return self.every_chance(fitted, rows)[-1:]

    def _choose(self, outer: Split) -> int:
        learner, rows = self.learner, outer.train
        labels, patients = self.dataset.labels[rows], self.dataset.patients[rows]
        try:
            held_out = hold_out(
                labels,
                stratified_folds(labels, patients, outer.seed, FOLDS),
                lambda split: learner.fit(learner.counts(rows[split.train])),
                lambda fitted, test: fitted.chances(learner.measurements[rows[test]]),
            )
        except FitError:
            return A
        return simplest_of_the_best(held_out.chances, labels, patients)
