"""The clinic's tables for research: visits, a measurement's course, or the time to a recurrence.

In the last two, each patient enters at their first signed visit with the diagnosis, and gives that
visit's answers. Rows are shuffled, so that their order reveals no date.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
from cupula.registry.cohort import Row, SignedVisit
from cupula.registry.database import Clinic, Transaction
from cupula.registry.measurements import PANELS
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


def exported(clinic: Clinic, who: str, table: str, diagnosis: str | None) -> tuple[bytes, str]:
    """A table and its codebook. The export is logged before they are given to anyone."""
    with clinic.reading() as tx:
        files = table_and_codebook(tx, table, diagnosis)
    with clinic.writing(who) as tx:
        tx.log("exported the cohort")
    return files


def table_and_codebook(
    tx: Transaction, table: str = VISITS, diagnosis: str | None = None
) -> tuple[bytes, str]:
    if table not in TABLES:
        raise InputError(f"There is no table {table!r}. {suggestion(table, TABLES)}")
    if diagnosis is not None and diagnosis not in DISORDERS:
        raise InputError(f"There is no diagnosis {diagnosis!r}. {suggestion(diagnosis, DISORDERS)}")
    diagnosis = diagnosis or USUAL_DIAGNOSIS.get(table)
    signed = [visit for visit in cohort.signed_visits(tx) if diagnosis in (None, visit.diagnosis)]
    whose = f" with {diagnosis}" if diagnosis else ""
    if table == VISITS:
        if not signed:
            raise InputError(f"No visit{whose} has been signed yet, so there is no table.")
        random.SystemRandom().shuffle(signed)
        return cohort.with_answers([(visit, visit.outcomes) for visit in signed], cohort.OUTCOMES)

    if not (rows := [*_followed(tx, signed, table)]):
        what = "a month of follow-up" if table == RECURRENCE else "that measurement"
        raise InputError(f"No signed patient{whose} has {what} yet, so there is no table.")
    given = sorted({name for _, row in rows for name in row if name.startswith("given_")})
    entries = _entries(table) | dict.fromkeys(given, CodebookEntry(type="yes_no"))
    if diagnosis is None:
        entries["diagnosis"] = CodebookEntry(type="unordered")
    untreated = dict.fromkeys(given, "no")
    return cohort.with_answers([(visit, untreated | row) for visit, row in rows], entries)


def _followed(
    tx: Transaction, signed: Sequence[SignedVisit], table: str
) -> Iterator[tuple[SignedVisit, Row]]:
    """Each patient's rows, with their first visit."""
    by_patient: dict[int, list[SignedVisit]] = defaultdict(list)
    for visit in sorted(signed, key=lambda visit: (visit.day, visit.visit_id)):
        by_patient[visit.patient_id].append(visit)
    patients, timelines = [*by_patient.values()], _timelines(tx, table)
    random.SystemRandom().shuffle(patients)
    for visits in patients:
        first, timeline = visits[0], timelines[visits[0].patient_id]
        if table == RECURRENCE:
            rows = _recurrence(visits, tx.today)
        else:
            rows = _course(first, timeline, table)
        treated = dict.fromkeys(_treatments(first, timeline), "yes")
        yield from ((first, row | treated | {"diagnosis": first.diagnosis}) for row in rows)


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


def _timelines(tx: Transaction, table: str) -> Mapping[int, list[Observation]]:
    kinds = () if table == RECURRENCE else MEASURES[table].kinds
    query = sa.select(Observation).where(Observation.kind.in_([*kinds, "treatment"]))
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
