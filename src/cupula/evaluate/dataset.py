"""A cohort made ready to learn from: predictors, an outcome, and the patient of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cupula.evaluate.groups import count_patients, patients_in
from cupula.forms.questions import Sheet
from cupula.records import Floats, Ints, Mask, Record

MOST_CLASSES = 100


class LeftOut(Record, frozen=True):
    reason: str
    patients: int


class Flow(Record, frozen=True):
    """Who was in the table, and who was left out of the study and why."""

    rows: int
    left_out: tuple[LeftOut, ...] = ()

    @property
    def included(self) -> int:
        return self.rows - sum(step.patients for step in self.left_out)

    def without(self, patients: int, reason: str) -> "Flow":
        return Flow(self.rows, (*self.left_out, LeftOut(reason, patients))) if patients else self


@dataclass(frozen=True)
class FollowUp:
    """Each row's time to its event, or to censoring, and the time by which risk is predicted."""

    times: Floats
    events: Ints
    horizon: float

    @property
    def by_horizon(self) -> Ints:
        return self.events * (self.times <= self.horizon)

    @property
    def censored_early(self) -> Mask:
        return np.asarray((self.events == 0) & (self.times < self.horizon))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, times=self.times[rows], events=self.events[rows])


@dataclass(frozen=True)
class Dataset:
    sheet: Sheet
    labels: Ints
    """Each row's outcome, as a position in `classes`."""
    classes: tuple[str, ...]
    patients: Ints
    """Rows with the same number are one patient's, and resampling keeps them together."""
    centres: Ints | None = None
    """Each row's position in `centre_names`, if the table has a centre column."""
    centre_names: tuple[str, ...] = ()
    follow_up: FollowUp | None = None
    """For a time to an event. The labels then say who was seen to have it by the horizon."""

    @property
    def class_counts(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.labels, minlength=len(self.classes))

    @property
    def patient_count(self) -> int:
        """The number of patients, who may have several rows each."""
        return count_patients(self.patients)

    @property
    def patients_by_class(self) -> Ints:
        return patients_in(self.labels, self.patients, len(self.classes))

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            sheet=self.sheet.take(rows),
            labels=self.labels[rows],
            patients=self.patients[rows],
            centres=None if self.centres is None else self.centres[rows],
            follow_up=self.follow_up and self.follow_up.take(rows),
        )

    def only(self, names: Sequence[str]) -> Self:
        return replace(self, sheet=self.sheet.only(names))

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Sample:
    """A dataset, with what a study must tell its reader about how it was drawn."""

    dataset: Dataset
    outcome: str
    flow: Flow
    rows: Ints
    """Where each of the dataset's rows sits in the cohort."""
    cautions: tuple[str, ...] = ()
    unused: tuple[tuple[str, str], ...] = ()
    """Each column that is not a predictor, with the reason."""
    history_categories: tuple[tuple[str, str], ...] = ()
    """Each predictor that the codebook links to a category of history, with that category."""
    simulated: bool = False

    def in_standard_order(self) -> Self:
        """Sorted by its contents, so that the order of the table's rows cannot change a result."""
        data = self.dataset
        weights = np.random.default_rng(0).uniform(1, 2, len(data.sheet.questions))
        answers = (np.nan_to_num(data.sheet.codes, nan=-np.pi, posinf=-np.e) * weights).sum(axis=1)
        times = [data.follow_up.events, data.follow_up.times] if data.follow_up else []
        # Two patients with a row in common are told apart by their other rows.
        all_rows = np.bincount(data.patients, answers + data.labels).round(6)[data.patients]
        order = np.lexsort([all_rows, *times, answers, data.labels])
        _, first, patients = np.unique(data.patients[order], return_index=True, return_inverse=True)
        data = replace(data.take(order), patients=first.argsort().argsort()[patients])
        return replace(self, dataset=data, rows=self.rows[order])
