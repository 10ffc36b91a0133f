"""What happens to a patient over time: measurements, attacks and treatments."""

from collections.abc import Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from cupula import knowledge
from cupula.consult.offers import GAINS
from cupula.errors import InputError
from cupula.registry import measurements
from cupula.registry.database import Transaction
from cupula.registry.tables import Observation, Patient, Task, Visit

TEN_WEEKS = timedelta(weeks=10)
FOLLOW_UP = knowledge.read("clinic")["follow_up"]
OUTCOME_WEEKS: list[int] = FOLLOW_UP["outcome_weeks"]
LONGEST_WORDS = 200
AHEAD = timedelta(days=1)
"""A user in a time zone east of the server may be one day ahead of it."""
FEELINGS = {-2: "much worse", -1: "worse", 0: "the same", 1: "better", 2: "much better"}


def observations(tx: Transaction, patient_id: int) -> Sequence[Observation]:
    """By date, with those that were struck out."""
    return sorted(tx.rows(Observation, patient_id=patient_id), key=lambda row: row.day)


def valid(tx: Transaction, patient_id: int) -> list[Observation]:
    """By date, without those that were struck out."""
    return [row for row in observations(tx, patient_id) if not row.struck_by]


def before(tx: Transaction, visit: Visit) -> tuple[list[Observation], list[Observation]]:
    """From before this visit: the latest of each kind of measurement, and of each treatment."""
    rows = [row for row in valid(tx, visit.patient_id) if row.day < visit.day]
    measured = {row.kind: row for row in rows if row.kind in measurements.KINDS}
    treated = {row.words: row for row in rows if row.kind == "treatment"}
    return [*measured.values()], [*treated.values()]


def observe(
    tx: Transaction,
    patient_id: int,
    day: date,
    kind: str,
    value: float | None = None,
    words: str = "",
    visit_id: int | None = None,
    link_id: int | None = None,
) -> None:
    source = {"patient_id": patient_id, "who": tx.who, "visit_id": visit_id, "link_id": link_id}
    tx.add(Observation(day=day, kind=kind, value=value, words=words, **source))
    if kind in GAINS:
        match_gains(tx, patient_id)


def manoeuvre_words(manoeuvre: str, side: str) -> str:
    """How a manoeuvre is stored. Amendments and exports match this text, so it must not change."""
    return f"{manoeuvre.title()} manoeuvre, {side} ear"


def enter(tx: Transaction, patient: Patient, day: str, typed: dict[str, str]) -> None:
    """A clinician's measurements, or a treatment, by kind. Sent twice, they are entered once."""
    when, words = read_day(tx, patient, day), " ".join(typed.get("treatment", "").split())
    entries: list[tuple[str, float | None, str]] = [
        (kind, measurements.read(kind, typed[kind]), "")
        for kind in measurements.KINDS
        if typed.get(kind)
    ]
    entries += [("treatment", None, words)] if words else []
    if not entries:
        raise InputError("Enter a measurement or a treatment.")
    if len(words) > LONGEST_WORDS:
        raise InputError(f"Name the treatment in {LONGEST_WORDS} characters or fewer.")
    there = {(o.kind, o.value, o.words) for o in valid(tx, patient.id) if o.day == when}
    for entry in entries:
        if entry not in there:
            observe(tx, patient.id, when, *entry)
    tx.log("added to the timeline", patient)


def strike(tx: Transaction, observation: Observation) -> None:
    observation.struck_by = observation.struck_by or tx.who
    match_gains(tx, observation.patient_id)
    tx.log("struck out an entry", observation)


def read_day(tx: Transaction, patient: Patient, text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise InputError(f"Give the date as year-month-day, such as {tx.today}.") from None
    if not date(patient.born, 1, 1) <= day <= tx.today + AHEAD:
        raise InputError(f"The date {day} is in the future, or before the patient was born.")
    return day


def match_gains(tx: Transaction, patient_id: int) -> None:
    """Give each prognosis the affected ear's gain that was measured nearest to ten weeks."""
    query = sa.select(Visit).filter_by(patient_id=patient_id).where(Visit.forecast.is_not(None))
    earliest, latest = (timedelta(weeks=weeks) for weeks in OUTCOME_WEEKS)
    for visit in tx.db.scalars(query).all():
        assert visit.forecast
        onset, ear = visit.forecast.onset, f"gain_{visit.forecast.side}"
        gains = [
            (abs(row.day - onset - TEN_WEEKS), -row.id, row.value)
            for row in valid(tx, patient_id)
            if row.kind == ear and earliest <= row.day - onset <= latest
        ]
        visit.later_gain = min(gains)[2] if gains else None
        for task in tx.rows(Task, visit_id=visit.id, duty="gain"):
            if gains:
                task.outcome = "done"
            elif task.outcome == "done":  # its gain has been struck out
                task.outcome = None
