"""A patient's own forms. A link reaches what was entered through it, and nothing else."""

import secrets
import string
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from cupula.consult.consultation import consultation
from cupula.consult.results import Step
from cupula.consult.safety import PRESSING
from cupula.consult.translation import translator
from cupula.errors import InputError
from cupula.forms.catalogue import ENTRIES, in_group
from cupula.registry import accounts, alarms, timeline, visits, worklist
from cupula.registry.content import ABSENT, ANSWER, Content, changed, parts_of
from cupula.registry.database import Transaction
from cupula.registry.tables import ENDED, Link, Observation, Patient, Visit

FOR_A_FOLLOW_UP = timedelta(weeks=16)
MOST_ENTRIES = 1000
TOKEN_CHARACTERS, TOKEN_LENGTH = string.ascii_letters + string.digits, 32
"""190 random bits. There is no punctuation, which a messaging app leaves off the end of a link."""


def issue(
    tx: Transaction, patient: Patient, visit: Visit | None, language: str
) -> tuple[str, Link]:
    """A new link and its token, which is not stored. It ends any earlier link of its kind."""
    for earlier in live(tx, patient.id):
        if (earlier.visit_id is None) == (visit is None):
            earlier.expires_at = ENDED
    for task in worklist.tasks_of(tx, patient.id):
        if (task.duty, task.outcome, visit) == ("link", None, None):
            task.outcome = "done"
    token = "".join(secrets.choice(TOKEN_CHARACTERS) for _ in range(TOKEN_LENGTH))
    link = Link(
        patient_id=patient.id,
        visit_id=visit.id if visit else None,
        token_hash=accounts.digest(token),
        expires_at=tx.now + (visits.FOR_A_HISTORY if visit else FOR_A_FOLLOW_UP),
        content=Content(language=translator(language).language),
    )
    tx.log("made a link for the patient", visit or patient)
    return token, tx.add(link)


def live(tx: Transaction, patient_id: int) -> Sequence[Link]:
    query = sa.select(Link).filter_by(patient_id=patient_id).where(Link.expires_at > tx.now)
    return tx.db.scalars(query).all()


def opened_by(tx: Transaction, token: str) -> Link | None:
    """The live link with this token. One from before migration 0003 may lack a final - or _."""
    digests = [accounts.digest(token + ending) for ending in ("", "-", "_")]
    query = sa.select(Link).where(Link.token_hash.in_(digests), Link.expires_at > tx.now)
    return tx.db.scalar(query)


def withdraw(tx: Transaction, link: Link) -> None:
    link.expires_at = ENDED
    tx.log("withdrew a link", link)


def step_of(content: Content) -> Step:
    """The next step, always by the bundled model, so a patient's warnings never vary."""
    bundled = consultation()
    return bundled.step(bundled.read(content.answers), by_patient=True)


def answer(tx: Transaction, link: Link, content: Content, step: Step) -> None:
    """Keep the patient's history, carry it into their visit, and raise its alarms."""
    assert link.visit_id
    visit, before = tx.get(Visit, link.visit_id), link.content
    if content == before:
        return
    if sum(entry.who == tx.who for entry in visit.entries) >= MOST_ENTRIES:
        raise InputError("This form is full.")
    link.content, parts = content, parts_of(content)
    changes = {key: parts.get(key, ABSENT) for key in changed(parts_of(before), parts)}
    if "language" in changes:
        changes["language"] = content.language
    visits.append(tx, visit, changes, visit.ledger)
    alarms.report(tx, link, _new_signs(before, content, step))


def finish(tx: Transaction, link: Link) -> None:
    """Mark the form complete, and clear the answers that it did not give."""
    assert link.visit_id
    visit, link.finished = tx.get(Visit, link.visit_id), True
    others = (name for name in visit.content.answers if name not in link.content.answers)
    visits.append(tx, visit, {ANSWER + name: ABSENT for name in others}, visit.ledger)


def diary(tx: Transaction, link: Link) -> list[Observation]:
    return [row for row in timeline.valid(tx, link.patient_id) if row.link_id == link.id]


def has_room(tx: Transaction, link: Link) -> bool:
    entries = sa.select(sa.func.count()).where(Observation.link_id == link.id)
    return (tx.db.scalar(entries) or 0) < MOST_ENTRIES


def report_feeling(tx: Transaction, link: Link, feeling: int) -> None:
    """One a day: a second replaces the first. Feeling worse asks the clinic to get in touch."""
    for row in diary(tx, link):
        if (row.kind, row.day) == ("feeling", tx.today):
            row.struck_by = tx.who
    timeline.observe(tx, link.patient_id, tx.today, "feeling", feeling, link_id=link.id)
    if feeling < 0:
        worklist.open_task(tx, link.patient_id, None, "worse", tx.today).made_at = tx.now
    tx.log("answered the follow-up", link, often=True)


def report_attack(tx: Transaction, link: Link, day: date, minutes: float, strength: str) -> None:
    timeline.observe(tx, link.patient_id, day, "attack", minutes, strength, link_id=link.id)
    tx.log("answered the follow-up", link, often=True)


def _new_signs(before: Content, after: Content, step: Step) -> Iterator[str]:
    """A rule that now applies or has become graver, or one more red flag under the same rule."""
    if not (alerts := [alert for alert in step.safety.escalations if alert.urgency in PRESSING]):
        return
    known = {(alert.rule, alert.urgency) for alert in step_of(before).safety.escalations}
    # In an emergency, "today" would suggest that it can wait.
    when = "" if step.safety.urgency == "emergency" else " (to be seen today)"
    new = [
        alert.brief + when
        for alert in alerts
        if not known & {(alert.rule, alert.urgency), (alert.rule, "emergency")}
    ]
    flags = (name for name in in_group("safety") if after.answers.get(name))
    yield from new or (ENTRIES[name].label for name in flags if not before.answers.get(name))
