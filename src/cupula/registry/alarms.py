"""Warning signs that a patient was told to get help for. Each is an alarm of its own."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from cupula.errors import InputError
from cupula.registry.database import Transaction
from cupula.registry.tables import Acknowledgement, Alarm, Link, Patient

LONGEST_NOTE = 500
IS_OPEN = Alarm.is_open == sa.true()


def report(tx: Transaction, link: Link, signs: Iterable[str]) -> None:
    """An alarm stays open until someone deals with it, even if the patient takes it back."""
    already = {(alarm.visit_id, alarm.sign) for alarm in open_for(tx, link.patient_id)}
    for sign in dict.fromkeys(signs):
        if (link.visit_id, sign) not in already:
            tx.add(Alarm(patient_id=link.patient_id, visit_id=link.visit_id, at=tx.now, sign=sign))
            tx.log("sent a form", link, often=True)


def acknowledge(tx: Transaction, patient: Patient, shown: Iterable[int], how: str) -> None:
    """Only the alarms that the page showed. If two people deal with one, both are recorded."""
    if len(how := " ".join(how.split())) > LONGEST_NOTE:
        raise InputError(f"Say what was done in {LONGEST_NOTE} characters or fewer.")
    ids = set(shown)
    for alarm in (alarm for alarm in of(tx, patient.id) if alarm.id in ids):
        if not any((each.who, each.how) == (tx.who, how) for each in alarm.acknowledgements):
            tx.add(Acknowledgement(alarm_id=alarm.id, who=tx.who, at=tx.now, how=how))
            tx.db.expire(alarm, ["acknowledgements"])
            alarm.is_open = False
            tx.log("closed a task", patient)


def of(tx: Transaction, patient_id: int) -> Sequence[Alarm]:
    """Open or not, the earliest first."""
    return tx.rows(Alarm, patient_id=patient_id)


def open_for(tx: Transaction, patient_id: int) -> list[Alarm]:
    return [alarm for alarm in of(tx, patient_id) if alarm.is_open]


def by_patient(tx: Transaction) -> dict[Patient, list[Alarm]]:
    """Every open alarm, with the newest first so that it is never at the foot of a long list."""
    grouped: dict[Patient, list[Alarm]] = {}
    for alarm in tx.db.scalars(sa.select(Alarm).where(IS_OPEN).order_by(Alarm.id.desc())):
        grouped.setdefault(alarm.patient, []).insert(0, alarm)
    return grouped


def summary(tx: Transaction) -> tuple[int, int]:
    """How many patients have an open alarm, and the id of the newest, or 0."""
    query = sa.select(sa.func.count(Alarm.patient_id.distinct()), sa.func.max(Alarm.id))
    count, newest = tx.db.execute(query.where(IS_OPEN)).one()
    return count, newest or 0
