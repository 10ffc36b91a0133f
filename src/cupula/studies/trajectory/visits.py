"""A table of visits, divided into each patient's baseline and their follow-up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.recognise import names_a_gain
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import Flow
from cupula.evaluate.groups import FEWEST, count_patients
from cupula.forms.questions import Question, Sheet
from cupula.records import Floats, Ints, Mask
from cupula.studies.event.outcome import DECIMALS, read_baseline
from cupula.studies.trajectory.arms import Arms
from cupula.vhit.read.table_columns import dates

FEWEST_FOLLOWED = 20
SAME_AS_BASELINE = 0.9


@dataclass(frozen=True)
class Visits:
    baseline: Sheet
    """A row for each patient, followed or not. Its first question is the value."""
    patients: Ints
    """For each follow-up visit, in order of patient and time: its row of `baseline`."""
    times: Floats
    values: Floats

    @property
    def followed(self) -> Ints:
        return np.unique(self.patients)

    @property
    def sheet(self) -> Sheet:
        """The baseline again, with a row for each visit."""
        return self.baseline.take(self.patients)

    def take(self, visits: Ints | Mask) -> "Visits":
        return Visits(self.baseline, self.patients[visits], self.times[visits], self.values[visits])


@dataclass(frozen=True)
class IncludedVisits:
    visits: Visits
    value: str
    time: str
    """The name of the column of times, or "days from baseline" for a column of dates."""
    unit: str
    """The declared unit of the times, or "" if there is none."""
    has_baseline_rows: bool
    is_gain: bool
    flow: Flow
    rows: Ints
    """Where each follow-up visit is in the cohort."""
    baseline_times: Floats
    cautions: tuple[str, ...]


def include(
    cohort: Cohort,
    time: str,
    value: str,
    others: Sequence[Column],
    arms: Arms | None = None,
    baseline: str | None = None,
) -> IncludedVisits:
    """`others` are the columns to adjust for. The order does not depend on the table's.

    With a column for the `baseline`, every row that has a value after time 0 is a follow-up.
    """
    clock, measure = cohort.named(time), cohort.named(value)
    used = [clock, measure, *others, *([cohort.named(arms.question.name)] if arms else [])]
    first = cohort.named(baseline) if baseline else measure
    used += [first] if baseline else []
    if twice := [column.name for at, column in enumerate(used) if column in used[:at]]:
        raise InputError(f"{twice[0]} is named twice. A column can have only one role.")
    is_dated = clock.kind == "date" and not baseline
    times = _days_from_earliest(cohort, clock) if is_dated else cohort.numbers(time)
    values, looks_like_gain = read_baseline(cohort, value)
    values, people = values.round(DECIMALS), cohort.patients
    if not baseline:
        _require_visits(cohort, value)

    flow, kept = Flow(cohort.rows), np.ones(cohort.rows, bool)

    def leave_out(rows: Mask, reason: str) -> None:
        nonlocal flow, kept
        flow, kept = flow.without(int((kept & rows).sum()), reason), kept & ~rows

    if cohort.identifier:
        leave_out(cohort.identifier.missing, f"no {cohort.identifier.name} recorded")
    start = -_greatest(np.where(kept, -times, np.nan), people)
    is_first = is_earliest = times == start[people]
    if baseline:
        starts = read_baseline(cohort, baseline)[0].round(DECIMALS)
        _require_later(starts, values, is_earliest & (times > 0), first.name)
        starts, start = _agreed(cohort, first.name, starts, kept, True), np.zeros(len(start))
        is_first = np.isnan(values) | (times <= 0)
        leave_out(np.isnan(times) & ~is_first, f"no {clock.name} recorded")
    else:
        leave_out(np.isnan(times), f"no {clock.name} recorded")
        leave_out(np.isnan(values), f"no {measure.name} recorded")
        starts = _agreed(cohort, measure.name, values, is_first & kept, True)

    asked = [(_as_number(first), starts)]
    asked += [(_question(column), _at_baseline(cohort, column, is_earliest)) for column in others]
    if arms:
        arm = _agreed(cohort, arms.question.name, arms.codes, np.ones(cohort.rows, bool), False)
        is_other = ~np.isnan(arm) & ~np.isin(arm, (arms.untreated, arms.treated))
        leave_out(is_other[people], f"rows of patients with another {arms.question.name}")
        asked.append((arms.question, arm))
    for question, codes in asked:
        leave_out(np.isnan(codes)[people], f"rows of patients with no baseline {question.name}")
    keys = np.nan_to_num(np.column_stack([people, times, values]), nan=-np.inf)
    distinct = np.flatnonzero(kept)[np.unique(keys[kept], axis=0, return_index=True)[1]]
    leave_out(~np.isin(np.arange(cohort.rows), distinct), "a repeat of another row")

    later = distinct[~is_first[distinct]]
    if (times[later] < 0).any():
        raise InputError(
            f"A follow-up visit has a negative time in {clock.name}, in "
            f"{cohort.place(later[times[later].argmin()])}. Count time from onset or from baseline."
        )
    sheet = Sheet(tuple(x for x, _ in asked), np.column_stack([codes for _, codes in asked]))
    # A hash of each patient's visits decides the order of patients with equal baselines.
    hashes = np.bincount(people[later], np.sin(np.pi * times + np.e * values)[later], len(start))
    everyone = np.unique(people[kept])
    everyone = everyone[np.lexsort([start[everyone], hashes[everyone], *sheet.codes[everyone].T])]
    place = np.zeros(len(start), np.intp)
    place[everyone] = np.arange(len(everyone))
    later = later[np.argsort(place[people[later]], kind="stable")]
    visits = Visits(sheet.take(everyone), place[people[later]], times[later], values[later])
    _require_follow_up(visits, flow)
    cautions = (*cohort.study_cautions(used[:2]), *(x for c in used[2:] for x in c.cautions))
    name, unit = ("days from baseline", "days") if is_dated else (clock.name, clock.unit)
    return IncludedVisits(
        visits,
        measure.name,
        name,
        unit,
        not baseline,
        looks_like_gain and names_a_gain(sheet.questions[0].name),
        flow,
        later,
        start[everyone],
        cautions,
    )


def _days_from_earliest(cohort: Cohort, column: Column) -> Floats:
    rows = np.flatnonzero(~column.missing)
    if (found := dates(cohort.grid, column.cells.take(rows))) is None:
        raise InputError(
            f"The dates in {column.name} can be read in two ways, or in none. Write each such as "
            "2024-03-28, or give the days from onset instead."
        )
    days = np.full(cohort.rows, np.nan)
    days[rows] = np.array([date.toordinal() for date in found.values])[found.rows]
    return np.asarray(days + _greatest(-days, cohort.patients)[cohort.patients])


def _require_later(baselines: Floats, values: Floats, earliest: Mask, name: str) -> None:
    if earliest.any() and (baselines == values)[earliest].mean() > SAME_AS_BASELINE:
        raise InputError(
            f"Nearly every patient's earliest row repeats {name}, so those rows are baselines "
            "already. Leave out --baseline."
        )


def _greatest(values: Floats, people: Ints) -> Floats:
    """For each patient, ignoring blanks."""
    greatest = np.full(people.max() + 1, np.nan)
    np.fmax.at(greatest, people, values)
    return greatest


def _agreed(cohort: Cohort, name: str, codes: Floats, rows: Mask, at_baseline: bool) -> Floats:
    """Each patient's one answer in these rows, or NaN. Rows that disagree are refused."""
    given, people = np.where(rows, codes, np.nan), cohort.patients
    answers = _greatest(given, people)
    if len(clashes := np.flatnonzero(given < answers[people])):
        own = np.flatnonzero(~np.isnan(given) & (people == people[clashes[0]]))
        lowest, highest = own[given[own].argmin()], own[given[own].argmax()]
        places = listing([cohort.place(lowest), cohort.place(highest)])
        raise InputError(
            f"One patient has two baselines with different {name}, in {places}. Keep one. If they "
            "are two ears, keep the affected one."
            if at_baseline
            else f"One patient's {name} differs between {places}. Give each patient one arm, on "
            "every row or on only one."
        )
    return answers


def _at_baseline(cohort: Cohort, column: Column, is_first: Mask) -> Floats:
    """A column that never changes within a patient may be filled on any of their rows."""
    codes, people = column.codes, cohort.patients
    anywhere = _greatest(codes, people)
    if (codes < anywhere[people]).any():
        return _agreed(cohort, column.name, codes, is_first, True)
    return anywhere


def _as_number(column: Column) -> Question:
    if column.question and column.question.type == "number":
        return column.question
    raise InputError(
        f"{column.name} must hold a gain or a score. For a yes/no outcome, use `cupula fit risk`."
    )


def _question(column: Column) -> Question:
    if column.question is None:
        raise InputError(
            f"{column.name} holds neither numbers nor a short list of answers, so the model cannot "
            "be adjusted for it."
        )
    return column.question


def _require_visits(cohort: Cohort, value: str) -> None:
    if len(cohort.first_rows) == cohort.rows:
        raise InputError(
            f"No patient has more than one row. The table needs a row for each visit, the "
            f"baseline included, with its time and its {value}. Name the column that identifies "
            "the patients with --id COL. If the baseline has a column of its own, name it with "
            "--baseline COL."
        )


def _require_follow_up(visits: Visits, flow: Flow) -> None:
    if len(visits.followed) < FEWEST_FOLLOWED:
        left_out = [f"{step.patients:,}: {step.reason}" for step in flow.left_out]
        raise InputError(
            f"Too few patients: {len(visits.followed)} have a baseline and a later visit, and the "
            f"study needs {FEWEST_FOLLOWED}."
            + (f" Rows left out: {'; '.join(left_out)}." if left_out else "")
        )
    if count_patients(visits.patients[visits.values != np.median(visits.values)]) < FEWEST:
        name = visits.baseline.questions[0].name
        raise InputError(f"Nearly every follow-up has the same {name}, so there is no course.")
