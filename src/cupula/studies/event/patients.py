"""Who enters a study of one event, who was lost to follow-up, and who is left out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.errors import InputError
from cupula.evaluate.dataset import Dataset, Flow, Sample
from cupula.evaluate.groups import FEWEST, count_patients, first_rows, patients_in
from cupula.forms.questions import Sheet
from cupula.records import Floats, Ints, Mask
from cupula.studies.event.outcome import DECIMALS, Event
from cupula.studies.sample import dataset_of


@dataclass(frozen=True)
class Patients:
    cohort: Cohort
    event: Event
    sample: Sample
    predictors: Sheet
    """For every row of the cohort."""
    lost: Ints
    """A row of the cohort for each patient who has predictors, but no outcome that counts."""
    baseline_gain: str | None = None
    """For recovery: the column of the same ear's earlier gain."""

    @property
    def dataset(self) -> Dataset:
        return self.sample.dataset

    @cached_property
    def gains(self) -> tuple[Floats, Floats] | None:
        """For recovery: the baseline and follow-up gain of each row that is analysed."""
        if self.baseline_gain is None or self.event.cut_off is None:
            return None
        before, after = (self.cohort.numbers(x) for x in (self.baseline_gain, self.event.column))
        return before[self.sample.rows], after[self.sample.rows]

    @cached_property
    def started_low(self) -> Mask:
        """For recovery: whose baseline gain was below the cut-off. Otherwise everyone."""
        if self.gains is None or self.event.cut_off is None:
            return np.ones(len(self.dataset), bool)
        return np.asarray(self.gains[0].round(DECIMALS) < self.event.cut_off)

    def require(self, fewest: int, of_each: int) -> None:
        dataset, event = self.dataset, self.event
        without, with_event = dataset.patients_by_class.tolist()
        if dataset.follow_up:
            require_horizon(dataset, event)
        if dataset.patient_count < fewest or min(without, with_event) < of_each:
            left_out = [f"{x.patients:,} with {x.reason}" for x in self.sample.flow.left_out]
            raise InputError(
                f"Too few patients: {with_event:,} with {event.name} and {without:,} without. The "
                f"study needs at least {fewest}, with {of_each} or more of each outcome, and many "
                "more to be of use: `cupula plan` says how many."
                + (f" Rows left out: {'; '.join(left_out)}." if left_out else "")
            )


def select(
    cohort: Cohort,
    event: Event,
    predictors: Sheet,
    *,
    needs: str | None,
    baseline_gain: str | None = None,
    one_row: bool = False,
) -> Patients:
    """The rows that have an outcome, in an order that does not depend on the table's.

    If `needs` is given, a row with no predictor is left out as "no {needs} recorded". Each patient
    keeps one row if `one_row` is set, and always for a follow-up gain or a window.
    """
    eligible = ~np.isnan(predictors.codes).all(axis=1) | (needs is None)
    flow, kept = Flow(cohort.rows).without(int((~eligible).sum()), f"no {needs} recorded"), eligible
    for has_it, reason in event.requirements:
        flow, kept = flow.without(int((kept & ~has_it).sum()), reason), kept & has_it
    rows, absent = np.flatnonzero(kept), ~np.isin(cohort.patients, cohort.patients[kept])
    baselines = cohort.numbers(baseline_gain)[:, None] if baseline_gain else predictors.codes[:, :0]
    keys = np.column_stack([baselines, predictors.codes])
    if one_row or event.cut_off is not None or event.window:
        rows = _one_each(cohort, rows, _by_preference(cohort, event, rows, keys))
        flow = flow.without(int(kept.sum()) - len(rows), "another row of a patient who is analysed")
    lost = np.flatnonzero(eligible & absent)

    labels, follow_up = event.outcomes(rows)
    dataset = dataset_of(cohort, rows, predictors.take(rows), labels, event.classes)
    dataset = replace(dataset, follow_up=follow_up)
    cautions = (*event.cautions, *_mixed_outcomes(dataset))
    sample = Sample(dataset, event.column, flow, rows, cautions, simulated=cohort.simulated)
    lost = _one_each(cohort, lost, keys[lost])
    return Patients(cohort, event, sample.in_standard_order(), predictors, lost, baseline_gain)


def require_horizon(dataset: Dataset, event: Event) -> None:
    assert dataset.follow_up
    horizon = dataset.follow_up.horizon
    if count_patients(dataset.patients[dataset.follow_up.times >= horizon]) < FEWEST:
        raise InputError(
            f"Fewer than {FEWEST} patients were followed until {horizon:g} in {event.time}, so the "
            "risk by then is not known. Check that the horizon is in that column's unit, or fit a "
            "model with an earlier one."
        )


def _by_preference(cohort: Cohort, event: Event, rows: Ints, keys: Floats) -> Floats:
    """Sort keys: the visit nearest the middle of the window, then the lowest baseline."""
    later = event.happened if event.cut_off is None else cohort.numbers(event.column)
    if event.times is not None and event.window:
        distance = abs(event.times - sum(event.window) / 2)
        return np.column_stack([distance, event.times, keys, later])[rows]
    if count_patients(cohort.patients[rows]) < len(rows):
        # Rows with the same baseline are visits of one ear. Without days we cannot choose one.
        ears = np.column_stack([cohort.patients, np.nan_to_num(keys[:, 0])])[rows]
        ear_of = np.unique(ears, axis=0, return_inverse=True)[1].ravel()
        rates = (np.bincount(ear_of, event.happened[rows]) / np.bincount(ear_of))[ear_of]
        if len(mixed := np.flatnonzero((rates > 0) & (rates < 1))):
            places = [cohort.place(row) for row in rows[ear_of == ear_of[mixed[0]]][:3]]
            raise InputError(
                f"A patient's visits have different outcomes in {event.column}, as in "
                f"{', '.join(places)}. Name the column of their days with --time COL, so that the "
                "visit nearest the middle of the follow-up window is used."
            )
    return np.column_stack([keys, later])[rows]


def _one_each(cohort: Cohort, rows: Ints, keys: Floats) -> Ints:
    """Each patient's row with the lowest keys."""
    if count_patients(cohort.patients[rows]) == len(rows):
        return rows
    ordered = rows[np.lexsort(keys.T[::-1])]
    return np.sort(ordered[first_rows(np.zeros(len(rows), int), cohort.patients[ordered])])


def _mixed_outcomes(dataset: Dataset) -> list[str]:
    if patients_in(dataset.labels, dataset.patients, 2).sum() == dataset.patient_count:
        return []
    return [
        "Some patients have rows both with and without the event, and count under both outcomes. "
        "Rates are of rows. If the rows are visits, choose one with --time and --window."
    ]
