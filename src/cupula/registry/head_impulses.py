"""A device's export, measured and filed under one patient."""

from collections.abc import Sequence
from datetime import date

import msgspec
from msgspec.structs import asdict, replace

from cupula.consult.offers import GAINS
from cupula.errors import InputError
from cupula.registry import timeline, visits
from cupula.registry.database import Transaction
from cupula.registry.tables import HeadImpulseTest, Patient, Visit
from cupula.vhit.recording import Reading
from cupula.vhit.results import Test

Dated = tuple[date | None, Test]
FROM_A_TEST = (*GAINS, "gain_days", "side_assumed", "gain_cautions")
"""The answers that a test gives to its visit."""


def measured(name: str, data: bytes, reading: Reading) -> list[Dated]:
    """Each test with its date, if the export gives one, and without the names that it holds."""
    from cupula.vhit.batch import MOST_DRAWN, Batch
    from cupula.vhit.read import Source

    batch = Batch([Source(name, data)], reading)
    results, patients = batch.followed()
    if len(patients) > 1 or not batch.recordings:
        raise InputError(
            f"{name} holds more than one patient, or more than {MOST_DRAWN} tests. "
            "Export this patient’s tests alone."
        )
    tests = (each for each in results if isinstance(each, Test))
    return [
        (
            recording.started.date() if recording.started else None,
            replace(test, file="", recording="", day=None, visit=None, change=None),
        )
        for recording, test in zip(batch.recordings, tests, strict=True)
    ]


def of(tx: Transaction, patient_id: int) -> Sequence[HeadImpulseTest]:
    return sorted(tx.rows(HeadImpulseTest, patient_id=patient_id), key=lambda test: test.day)


def file(tx: Transaction, patient: Patient, tests: Sequence[Dated], undated: str) -> None:
    """Store the tests. One from the day of the open visit, or later, gives it its gains."""
    visit = visits.current(tx, patient.id)
    filed = [(each.day, each.result) for each in of(tx, patient.id) if not each.struck_by]
    for dated, test in tests:
        if test.simulated and not tx.settings.is_example:
            raise InputError("That test is simulated, so it cannot go into a patient’s record.")
        day = timeline.read_day(tx, patient, str(dated or undated))
        result = msgspec.json.decode(msgspec.json.encode(test))
        if (day, result) in filed:
            continue
        own = visit if visit and day >= visit.day else None
        visit_id = own.id if own else None
        where = {"patient_id": patient.id, "visit_id": visit_id}
        tx.add(HeadImpulseTest(day=day, who=tx.who, result=result, **where))
        if test.consultation:
            found = {name: x for name, x in asdict(test.consultation).items() if x is not None}
            for ear in (ear for ear in GAINS if ear in found):
                timeline.observe(tx, patient.id, day, ear, found[ear], visit_id=visit_id)
            if own:
                _give(tx, own, found | ({"side_assumed": True} if test.side_assumed else {}))
    tx.log("added a head impulse test", patient)


def strike(tx: Transaction, test: HeadImpulseTest) -> None:
    """Strike out a wrong test. Its gains leave the timeline, and its visit if that is unsigned."""
    if test.struck_by:
        return
    test.struck_by, given = tx.who, test.result.get("consultation") or {}
    gains = {name: x for name, x in given.items() if name in GAINS and x is not None}
    charted = {(o.day, o.kind, o.value): o for o in timeline.valid(tx, test.patient_id)}
    for ear, gain in gains.items():
        if row := charted.get((test.day, ear, gain)):
            timeline.strike(tx, row)
    visit = tx.get(Visit, test.visit_id) if test.visit_id else None
    if visit and visit.is_editable:
        entered: dict[str, object] = {n: x for n, x in visit.content.answers.items() if n in GAINS}
        retyped = {ear: x for ear, x in entered.items() if x != gains.get(ear)}
        if retyped != entered:
            _give(tx, visit, retyped)
    tx.log("struck out a head impulse test", test)


def _give(tx: Transaction, visit: Visit, found: dict[str, object]) -> None:
    """Save a test's gains in the visit, replacing those of any earlier test."""
    others = {name: x for name, x in visit.content.answers.items() if name not in FROM_A_TEST}
    visits.save(tx, visit, replace(visit.content, answers=others | found))
