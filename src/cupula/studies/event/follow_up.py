"""How follow-up went: the Kaplan-Meier curve, and a sensitivity analysis for lost patients."""

import numpy as np
from msgspec.structs import asdict

from cupula.evaluate.dataset import Dataset, FollowUp
from cupula.evaluate.discrimination import auc
from cupula.evaluate.groups import FEWEST, count_patients
from cupula.evaluate.intervals import rows_per_patient, wilson
from cupula.evaluate.survival import at_risk_at, kaplan_meier, observed_rate
from cupula.forms.questions import Sheet
from cupula.records import Estimate, Floats, Ints, Record
from cupula.studies.disclosure import is_few
from cupula.studies.event.patients import Patients
from cupula.studies.grid import round_values
from cupula.studies.lost import LOST, Lost, compare_lost

CURVE_POINTS = 40


class LostScenario(Record, frozen=True):
    """The results in everyone, under one assumption about the lost."""

    rate: float
    auc: float | None


class Attrition(Lost, frozen=True):
    """For a time to an event, the lost include those censored before the horizon."""

    rate: float
    """As analysed."""
    if_none: LostScenario
    if_all: LostScenario
    """If none of the lost had the event, and if all did."""
    as_predicted: float | None
    """The rate if they had it as often as the model predicts: that is, missing at random."""


class RiskAt(Record, frozen=True):
    time: float
    risk: Estimate
    at_risk: int
    """Rounded to the nearest five, to hide small differences between two times."""


class TimeToEvent(Record, frozen=True):
    column: str
    horizon: float
    events: int
    """In the whole follow-up."""
    kaplan_meier: tuple[RiskAt, ...]
    """At round times, with five or more events between them, so that no patient's time shows."""
    proportional_hazards: float | None
    """The global test's p value."""
    changing: dict[str, float]
    """Each predictor's p value in that test."""


def attrition(
    patients: Patients, baseline: Sheet, groups: Ints, chances: Floats, of_lost: Floats
) -> Attrition | None:
    """`baseline` covers the whole cohort, and `groups` are those of the table of patients.

    `chances` are the predictions for the rows analysed, and `of_lost` for `patients.lost`. None if
    fewer than five were lost, since each figure would reveal their number.
    """
    dataset, rows = patients.dataset, np.append(patients.sample.rows, patients.lost)
    if dataset.follow_up:
        groups = np.where(dataset.follow_up.censored_early, LOST, groups)
    groups, people = np.append(groups, np.full(len(of_lost), LOST)), patients.cohort.patients[rows]
    lost = compare_lost(baseline.take(rows), groups, people)
    if lost is None or lost.patients < FEWEST:
        return None
    chances, labels = np.append(chances, of_lost), np.append(dataset.labels, np.zeros(len(of_lost)))
    is_lost, given = groups == LOST, ~np.isnan(chances)

    def scenario(label: int) -> LostScenario:
        assumed = np.where(is_lost, label, labels).astype(np.intp)
        area = auc(chances[None, given], assumed[given], people[given])
        return LostScenario(float(assumed.mean()), area.estimate if area else None)

    is_predicted = given[is_lost].all() and not dataset.follow_up
    predicted = round(float(np.where(is_lost, chances, labels).mean()), 3) if is_predicted else None
    rate = observed_rate(dataset.labels.astype(float), dataset.patients, dataset.follow_up)[0]
    return Attrition(
        **asdict(lost), rate=rate, if_none=scenario(0), if_all=scenario(1), as_predicted=predicted
    )


def time_to_event(
    dataset: Dataset, column: str, p_value: float | None, changing: dict[str, float]
) -> TimeToEvent:
    follow_up = dataset.follow_up
    assert follow_up
    times, rows_each = _curve_times(follow_up), rows_per_patient(dataset.patients)
    risks, sizes = kaplan_meier(follow_up, times)
    intervals = map(wilson, risks, sizes / rows_each)
    at_risk = FEWEST * (at_risk_at(follow_up, times) / FEWEST).round().astype(int)
    curve = tuple(map(RiskAt, times.tolist(), intervals, at_risk.tolist()))
    events = count_patients(dataset.patients[follow_up.events == 1])
    return TimeToEvent(column, follow_up.horizon, events, curve, p_value, changing)


def _curve_times(follow_up: FollowUp) -> Floats:
    grid = round_values(0, float(np.sort(follow_up.times)[-FEWEST:][0]), CURVE_POINTS)
    happened = np.searchsorted(np.sort(follow_up.times[follow_up.events == 1]), grid, "right")
    times, before, total = [0.0], 0, follow_up.events.sum()
    for time, events in zip(grid[1:].tolist(), happened[1:].tolist(), strict=True):
        if not (is_few(events - before) or is_few(total - events)):
            times, before = [*times, time], events
    return np.array(times)
