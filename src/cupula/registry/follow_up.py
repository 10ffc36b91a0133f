"""Patients over time as tables for research: a measurement's course, or the time to a recurrence.

Each patient enters at their first signed visit with the diagnosis, and gives that visit's answers.
"""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise

import sqlalchemy as sa

from cupula.cohort.codebook import CodebookEntry
from cupula.consult import local
from cupula.consult.disorders import DISORDERS
from cupula.consult.prognosis import GATE
from cupula.errors import InputError, suggestion
from cupula.forms.words import slug
from cupula.registry import cohort
from cupula.registry.cohort import SignedVisit
from cupula.registry.database import Transaction
from cupula.registry.measurements import KINDS, PANELS
from cupula.registry.tables import Observation
from cupula.registry.timeline import FOLLOW_UP, manoeuvre_words

VISITS, RECURRENCE = "visits", "recurrence"
MEASURES = {
    name.removesuffix(f"_{kind.side}"): panel
    for panel in PANELS
    for name, kind in panel.kinds.items()
}
TABLES = {
    VISITS: "Each visit’s answers and diagnosis",
    **{name: f"Over time: {panel.title}" for name, panel in MEASURES.items()},
    RECURRENCE: "The time to a recurrence",
}
USUAL_DIAGNOSIS: dict[str, str] = {"gain": GATE.diagnosis, RECURRENCE: FOLLOW_UP["recurrence_of"]}
LOOK_BACK = timedelta(GATE.latest_day)
"""A measurement from longer than this before the visit is assumed to be of another episode."""
SAME_EPISODE = timedelta(weeks=FOLLOW_UP["same_episode_weeks"])
MONTH = 30
"""Follow-up is cut to whole months, since the days until today would give the visit's date."""

Row = dict[str, object]


def table_and_codebook(
    tx: Transaction, table: str = VISITS, diagnosis: str | None = None
) -> tuple[bytes, str]:
    if table not in TABLES:
        raise InputError(f"There is no table {table!r}. {suggestion(table, TABLES)}")
    if diagnosis is not None and diagnosis not in DISORDERS:
        raise InputError(f"There is no diagnosis {diagnosis!r}. {suggestion(diagnosis, DISORDERS)}")
    if table == VISITS:
        return cohort.table_and_codebook(tx, diagnosis)
    diagnosis = diagnosis or USUAL_DIAGNOSIS.get(table)
    by_patient: dict[int, list[SignedVisit]] = defaultdict(list)
    for case in sorted(cohort.signed_visits(tx), key=lambda case: (case.day, case.visit_id)):
        if diagnosis in (None, case.diagnosis):
            by_patient[case.patient_id].append(case)
    patients, timelines = [*by_patient.values()], _timelines(tx)
    random.SystemRandom().shuffle(patients)

    rows: list[tuple[SignedVisit, Row]] = []
    for visits in patients:
        first, timeline = visits[0], timelines[visits[0].patient_id]
        own = (
            _recurrence(visits, tx.today)
            if table == RECURRENCE
            else _course(first, timeline, table)
        )
        treated = dict.fromkeys(_treatments(first, timeline), "yes")
        rows += [(first, row | treated) for row in own]
    if not rows:
        whose = f" with {diagnosis}" if diagnosis else ""
        what = "a month of follow-up" if table == RECURRENCE else "that measurement"
        raise InputError(f"No signed patient{whose} has {what} yet, so there is no table.")

    entries = _entries(table)
    columns = {name: [row[name] for _, row in rows] for name in entries}
    for name in sorted({name for _, row in rows for name in row} - entries.keys()):
        columns[name] = [row.get(name, "no") for _, row in rows]
        entries[name] = CodebookEntry(type="yes_no")
    if diagnosis is None:
        columns["diagnosis"] = [case.diagnosis for case, _ in rows]
        entries["diagnosis"] = CodebookEntry(type="unordered")
    return cohort.with_answers([case for case, _ in rows], columns, entries)


def _entries(table: str) -> dict[str, CodebookEntry]:
    if table == RECURRENCE:
        return {
            "days": CodebookEntry(type="number", text="Days from the first visit", role="time"),
            "recurred": CodebookEntry(type="yes_no", text="Came back to this clinic with it"),
        }
    kind = next(iter(MEASURES[table].kinds.values()))
    return {
        "days_from_onset": CodebookEntry(type="number", unit="days"),
        "days_from_first_visit": CodebookEntry(type="number", unit="days"),
        table: CodebookEntry(
            type="number", unit=kind.unit, minimum=kind.minimum, maximum=kind.maximum
        ),
    }


def _timelines(tx: Transaction) -> Mapping[int, list[Observation]]:
    query = sa.select(Observation).where(Observation.kind.in_([*KINDS, "treatment"]))
    query = query.filter_by(struck_by=None).order_by(Observation.day, Observation.id)
    found = defaultdict(list)
    for row in tx.db.scalars(query):
        found[row.patient_id].append(row)
    return found


def _treatments(first: SignedVisit, timeline: Sequence[Observation]) -> list[str]:
    """A column for each treatment in the signed plan. Typed treatments could identify someone."""
    codes = {each.drug: each.medicine for each in local.current().formulary.regimens.values()}
    for each in first.attempts:
        codes[manoeuvre_words(each["manoeuvre"], each["side"])] = f"{each['manoeuvre']}_manoeuvre"
    planned = (x for x in timeline if (x.kind, x.visit_id) == ("treatment", first.visit_id))
    return [f"given_{slug(codes.get(row.words, row.words))}" for row in planned]


def _course(first: SignedVisit, timeline: Sequence[Observation], measure: str) -> list[Row]:
    """The measurements of the affected ear, or else of the ear that was worse at first."""
    panel, onset = MEASURES[measure], first.onset
    start = max(onset or date.min, first.day - LOOK_BACK)
    series: dict[str, dict[date, float]] = defaultdict(dict)
    for row in timeline:
        if row.kind in panel.kinds and row.day >= start and row.value is not None:
            series[row.kind][row.day] = row.value
    if not series:
        return []

    def earliest_then_worst(kind: str) -> tuple[date, float]:
        day, value = min(series[kind].items())
        return day, -value if panel.downwards else value

    named = f"{measure}_{first.side}"
    kind = named if named in panel.kinds else min(series, key=earliest_then_worst)
    return [
        {
            "days_from_onset": (day - onset).days if onset else None,
            "days_from_first_visit": (day - first.day).days,
            measure: value,
        }
        for day, value in series[kind].items()
    ]


def _recurrence(visits: Sequence[SignedVisit], today: date) -> list[Row]:
    """The days to a new onset or a repeat manoeuvre, or else to the end of follow-up."""
    start = visits[0].day
    followed = (today - start).days // MONTH * MONTH
    for last, visit in pairwise(visits):
        if visit.onset and visit.onset > last.day:
            days = (visit.onset - start).days
        elif visit.attempts and visit.day - last.day > SAME_EPISODE:
            days = (visit.day - start).days
        else:
            continue
        if days <= followed:
            return [{"days": days, "recurred": "yes"}]
    return [{"days": followed, "recurred": "no"}] if followed else []
