"""Patients, identified by the clinic's own number and their year of birth."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from cupula.errors import InputError, listing
from cupula.forms.catalogue import QUESTIONS
from cupula.registry.database import Clinic, Transaction
from cupula.registry.numbers import LONGEST_NUMBER, are_same, key_of, keys_like, spelling_of
from cupula.registry.tables import Alarm, Base, FormerNumber, LogEntry, Patient, Visit
from cupula.version import VERSION

PAGE = 50
ERASED = "erased the patient"


class NearMatchError(InputError):
    """The number is close to other patients' numbers, so a member of staff must choose."""

    def __init__(self, number: str, matches: list[Patient], may_be_new: bool) -> None:
        known = listing([patient.number for patient in matches], "or")
        super().__init__(f"Number {number} may be a typing error for {known}. Say whether it is.")
        self.matches, self.may_be_new = matches, may_be_new


def find(tx: Transaction, number: str) -> Patient | None:
    """The one patient who has this number, or had it before a merge."""
    found = _holders(tx, number)
    return found[0] if len(found) == 1 else None


def search(tx: Transaction, start: str) -> Sequence[Patient]:
    """The first patients whose number starts with `start`, or else the near matches."""
    if not (key := key_of(start)) or len(key) > LONGEST_NUMBER:
        return ()
    found = _with_keys(tx, [key], chr(0x10FFFF)) or _with_keys(tx, keys_like(start))
    return _distinct(patient for _, patient in found)[:PAGE]


def admit(tx: Transaction, number: str, born: str, is_new: bool = False) -> Patient:
    """The patient with this number and year of birth, who is added if the number is new.

    `is_new` says that they are none of the near matches.
    """
    number, year = _checked(tx, number, born)
    if len(holders := _holders(tx, number)) > 1:
        raise NearMatchError(number, holders, may_be_new=False)
    if holders:
        return _born_in(year, holders[0])
    near = _distinct(patient for _, patient in _with_keys(tx, keys_like(number)))
    if near and not is_new:
        raise NearMatchError(number, near, may_be_new=True)
    patient = tx.add(Patient(number=number, key=_free_key(tx, number), born=year))
    tx.log("added the patient", patient)
    return patient


def admit_as(tx: Transaction, patient: Patient, born: str) -> Patient:
    """The near match that reception chose."""
    return _born_in(_checked(tx, patient.number, born)[1], patient)


def correct(tx: Transaction, patient: Patient, number: str, born: str) -> None:
    number, year = _checked(tx, number, born)
    if _holders(tx, number) not in ([], [patient]):
        raise InputError(
            f"Another record has the number {number}. If both are this patient’s, an "
            "administrator can merge them."
        )
    patient.key = _free_key(tx, number, patient)
    patient.number, patient.born = number, year
    tx.log("corrected the number or year of birth", patient)


def former_numbers(tx: Transaction, patient: Patient) -> Sequence[FormerNumber]:
    return tx.rows(FormerNumber, patient_id=patient.id)


def everything_about(tx: Transaction, patient: Patient) -> dict[str, Any]:
    """Every row that is about them, for the patient or for another clinic."""
    tx.log("exported the record", patient)
    tx.db.flush()
    theirs: dict[str, Any] = {
        "patient_id": _ids_of(tx, patient),
        "visit_id": sa.select(Visit.id).filter_by(patient_id=patient.id),
        "alarm_id": sa.select(Alarm.id).filter_by(patient_id=patient.id),
    }
    who = {"id": patient.id, "number": patient.number, "born": patient.born}
    record: dict[str, Any] = {"format": "cupula-patient", "software": VERSION, "patient": who}
    for name, table in Base.metadata.tables.items():
        if reference := next((key for key in theirs if key in table.columns), None):
            shown = (column for column in table.columns if column.key not in ("token_hash", "key"))
            query = sa.select(*shown).where(table.columns[reference].in_(theirs[reference]))
            record[name] = [row._asdict() for row in tx.db.execute(query)]
    return record


def erase(tx: Transaction, patient: Patient) -> None:
    """The database removes all that refers to them. Run the clinic's scrubber after it."""
    tx.log(ERASED, patient)
    tx.db.delete(patient)


def finish_erasures(clinic: Clinic) -> None:
    """Scrub again, in case the server was stopped just after an erasure."""
    with clinic.reading() as tx:
        has_erased = tx.db.scalar(sa.select(LogEntry.id).filter_by(action=ERASED).limit(1))
    if has_erased:
        clinic.scrubber.run()


def log_lines(
    tx: Transaction, before: int | None = None, patient: Patient | None = None, who: str = ""
) -> Sequence[sa.Row[LogEntry, Patient]]:
    """The latest first, each with its patient unless they were erased."""
    current_id = sa.func.coalesce(FormerNumber.patient_id, LogEntry.patient_id)  # after any merge
    query = sa.select(LogEntry, Patient)
    query = query.outerjoin(FormerNumber, FormerNumber.id == LogEntry.patient_id)
    query = query.outerjoin(Patient, Patient.id == current_id)
    query = query.where(LogEntry.id < before) if before else query
    query = query.where(LogEntry.patient_id.in_(_ids_of(tx, patient))) if patient else query
    query = query.where(LogEntry.who == who) if who else query
    return tx.db.execute(query.order_by(LogEntry.id.desc()).limit(PAGE)).all()


def _born_in(year: int, patient: Patient) -> Patient:
    if patient.born != year:
        raise InputError(
            f"Number {patient.number} belongs to a patient who was not born in {year}. Check both. "
            "If the record is wrong, search for it and correct it."
        )
    return patient


def _ids_of(tx: Transaction, patient: Patient) -> list[int]:
    """The log is never changed, so it names a merged record by the id that it had."""
    return [each.id for each in (patient, *former_numbers(tx, patient))]


def _holders(tx: Transaction, number: str) -> list[Patient]:
    """The patients with exactly this spelling of the number, or else with an equivalent one."""
    same = [each for each in _with_keys(tx, [key_of(number)]) if are_same(each[0], number)]
    exact = [each for each in same if spelling_of(each[0]) == spelling_of(number)]
    return _distinct(patient for _, patient in exact or same)


def _with_keys(tx: Transaction, keys: Iterable[str], end: str = "!") -> list[tuple[str, Patient]]:
    """The numbers, with their patients, whose key lies between `key` and `key + end`.

    The default `end` sorts just after the space that `_free_key` adds.
    """
    found: list[tuple[str, Patient]] = []
    for table in (Patient, FormerNumber):
        matches = sa.or_(*(table.key.between(key, key + end) for key in keys))
        rows: Iterable[Any] = tx.db.scalars(sa.select(table).where(matches).limit(PAGE))
        found += [(row.number, row if table is Patient else row.patient) for row in rows]
    return sorted(found, key=lambda each: key_of(each[0]))


def _distinct(patients: Iterable[Patient]) -> list[Patient]:
    return list(dict.fromkeys(patients))


def _free_key(tx: Transaction, number: str, own: Patient | None = None) -> str:
    holder = tx.db.scalar(sa.select(Patient).filter_by(key=(key := key_of(number))))
    return key if holder in (None, own) else f"{key} {spelling_of(number)}"


def _checked(tx: Transaction, number: str, born: str) -> tuple[str, int]:
    number = " ".join(number.split())
    if not key_of(number) or len(number) > LONGEST_NUMBER or not number.isprintable():
        raise InputError(f"Give the clinic’s own number, of up to {LONGEST_NUMBER} characters.")
    youngest, oldest = map(int, QUESTIONS["age"].bounds)
    year = int(born) if re.fullmatch(r"\d{4}", born.strip()) else 0
    if not tx.today.year - oldest <= year <= tx.today.year:
        raise InputError("Give the year of birth in four digits, such as 1958.")
    if year > tx.today.year - youngest:
        raise InputError(f"Cupula is for adults, and someone born in {year} is under {youngest}.")
    return number, year
