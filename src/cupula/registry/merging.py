"""Joining two records of one person."""

from cupula.errors import InputError
from cupula.registry import patients, timeline
from cupula.registry.database import Transaction
from cupula.registry.tables import Base, FormerNumber, LearnedModel, Patient


def duplicate_of(tx: Transaction, kept: Patient, number: str) -> Patient:
    """The other record that has this number."""
    if (duplicate := patients.find(tx, number)) is None:
        raise InputError("No one record has that number. Type it as the other record shows it.")
    _check(kept, duplicate)
    return duplicate


def merge(tx: Transaction, kept: Patient, duplicate: Patient) -> None:
    """Move all the duplicate's rows to the record that is kept. Both numbers then find it.

    Visits keep their ids, so an open page or a patient's link goes on working.
    """
    _check(kept, duplicate)
    for table in Base.metadata.tables.values():
        if any(key.target_fullname == "patients.id" for key in table.foreign_keys):
            move = table.update().filter_by(patient_id=duplicate.id).values(patient_id=kept.id)
            tx.db.execute(move)
    tx.db.expire_all()
    former = {"id": duplicate.id, "number": duplicate.number, "key": duplicate.key}
    tx.add(FormerNumber(patient_id=kept.id, **former))
    for model in tx.rows(LearnedModel):
        if duplicate.id in model.patient_ids:  # or it could be tested on someone it learned from
            model.patient_ids = sorted({*model.patient_ids, kept.id} - {duplicate.id})
    tx.db.delete(duplicate)
    timeline.match_gains(tx, kept.id)
    tx.log("merged another record into this one", kept)


def _check(kept: Patient, duplicate: Patient) -> None:
    if duplicate.id == kept.id:
        raise InputError("That is this record’s own number. Give the number of the other record.")
    if duplicate.born != kept.born:
        raise InputError(
            f"{kept.number} was born in {kept.born}, and {duplicate.number} in {duplicate.born}. "
            "If they are one person, correct the wrong year first."
        )
