"""A visit until it is signed. Every change to it is an entry, and no entry is ever changed."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from cupula import knowledge
from cupula.consult import safety
from cupula.consult.decision import Decision
from cupula.consult.results import URGENCIES, Assessment, Urgency
from cupula.consult.translation import ENGLISH
from cupula.errors import InputError
from cupula.forms.catalogue import QUESTIONS, in_group, that_count
from cupula.registry import tables
from cupula.registry.content import (
    ABSENT,
    ANSWER,
    DECISION,
    EARLIER_VISIT,
    PATIENT,
    Content,
    Parts,
    changed,
    is_clinical,
    parts_of,
)
from cupula.registry.database import Transaction
from cupula.registry.ledger import Ledger
from cupula.registry.tables import ENDED, Link, Patient, Visit

CONCLUSIONS = ("clinician_diagnosis", "confirmed_vestibulopathy")
"""The answers that state a diagnosis."""
ONE_ATTENDANCE, FOR_A_HISTORY = timedelta(hours=12), timedelta(days=2)
LONGEST_REASON = 500
SENT_LATE = "Entered on a page that was opened before the visit was signed"
MOVES: dict[tables.Action, tuple[tables.State, str]] = {
    "signed": ("signed", "signed the visit"),
    "closed": ("closed", "closed the visit unsigned"),
    "reopened": ("open", "reopened the visit"),
    "amending": ("amending", "began an amendment"),
    "dropped": ("signed", "dropped an amendment"),
}
"""For each action: the visit's next state, and the line for the audit log."""


def of(tx: Transaction, patient_id: int) -> Sequence[Visit]:
    return tx.rows(Visit, patient_id=patient_id)


def current(tx: Transaction, patient_id: int) -> Visit | None:
    """Their open visit, unless it is from an earlier attendance."""
    drafts = (visit for visit in reversed(of(tx, patient_id)) if visit.state == "open")
    return next((visit for visit in drafts if not is_old(tx, visit)), None)


def answered_at(visit: Visit) -> datetime | None:
    """When a clinician first entered anything in it or, if none has, when the patient did."""
    given = [e for e in visit.entries if not e.action and any(map(is_clinical, e.given))]
    by_clinicians = [entry for entry in given if entry.who != PATIENT]
    return next((entry.at for entry in by_clinicians or given), None)


def is_old(tx: Transaction, visit: Visit) -> bool:
    """Whether a draft is from an earlier attendance. An empty one lasts as long as its link."""
    if began := answered_at(visit):
        return tx.now - began >= ONE_ATTENDANCE
    return tx.now - visit.opened_at >= FOR_A_HISTORY


def begin(tx: Transaction, patient: Patient, language: str = ENGLISH) -> Visit:
    """Their current visit, or a new one, which keeps the model that it began with.

    English is a form's default, so it does not replace another language that is known.
    A draft from an earlier attendance stays on the worklist until someone signs or closes it.
    """
    if visit := current(tx, patient.id):
        if language not in (ENGLISH, visit.content.language):
            append(tx, visit, {"language": language}, visit.ledger)
        return visit
    earlier = of(tx, patient.id)
    visit = Visit(
        patient=patient,
        day=tx.today,
        opened_at=tx.now,
        gravity=URGENCIES.index("incomplete"),
        model_id=tx.settings.model_id,
    )
    tx.log("opened a visit", tx.add(visit))
    given: Parts = {f"{ANSWER}simulated": True} if tx.settings.is_example else {}
    if earlier and language == ENGLISH:
        language = earlier[-1].content.language
    _add(tx, visit, action="opened", given=given | {"language": language})
    if signed := [each for each in earlier if each.revisions]:
        carried, day = parts_of(Content(_carried(signed))), day_in_words(signed[-1].day)
        _add(tx, visit, action="carried", who=EARLIER_VISIT, given=carried, note=day)
    return visit


def save(tx: Transaction, visit: Visit, content: Content, shown: Ledger | None = None) -> None:
    """Store how `content` differs from what its page had `shown` (by default, the whole visit)."""
    shown = shown or visit.ledger
    before, after = shown.content, parts_of(content)
    confirmed = {*before.from_patient, *before.carried} - {*content.from_patient, *content.carried}
    keys = [*changed(parts_of(before), after), *(ANSWER + name for name in sorted(confirmed))]
    append(tx, visit, {key: after.get(key, ABSENT) for key in keys}, shown)


def append(tx: Transaction, visit: Visit, changes: Parts, shown: Ledger) -> None:
    """Add one entry, unless it would change nothing. The value ABSENT clears a part.

    A change to a visit that has been signed or closed meanwhile puts it back on the worklist.
    """
    ledger = visit.ledger
    replaced = {key: _replaced(tx, ledger, shown, key) for key in changes}
    changes = {k: x for k, x in changes.items() if _is_new(tx, ledger, k, x, replaced[k])}
    if not visit.is_editable:
        if not any(is_clinical(k) and x != ledger.parts.get(k, ABSENT) for k, x in changes.items()):
            return
        if visit.state == "signed":
            amend(tx, visit, SENT_LATE)
        else:
            reopen(tx, visit)
    if not changes:
        return
    is_by_clinician = tx.who != PATIENT and any(map(is_clinical, changes))
    if is_by_clinician and all(e.action or e.who == PATIENT for e in ledger.entries):
        visit.day = visit.day if visit.ranked else tx.today  # a history may come a day early
    _add(
        tx,
        visit,
        given={key: x for key, x in changes.items() if x is not ABSENT},
        cleared=tuple(key for key, x in changes.items() if x is ABSENT),
        replaces=tuple(sorted({each for key in changes for each in replaced[key]})),
    )
    ledger = visit.ledger
    content = ledger.content
    _set_urgency(tx, visit, ledger)
    if content.decision.diagnoses or any(content.answers.get(name) for name in CONCLUSIONS):
        keep_ranking(tx, visit)
    tx.log("changed the visit", visit, often=True)


def move(tx: Transaction, visit: Visit, action: tables.Action, note: str = "") -> None:
    """Change the visit's state. When it leaves the worklist, its links end permanently."""
    is_amendment = (visit.state, action) == ("amending", "signed")
    visit.state, line = MOVES[action]
    _add(tx, visit, action=action, note=note)
    if visit.is_editable:
        _set_urgency(tx, visit, visit.ledger)
    else:
        visit.gravity, visit.reason = None, ""
        tx.db.execute(sa.update(Link).filter_by(visit_id=visit.id).values(expires_at=ENDED))
    tx.log("signed an amendment" if is_amendment else line, visit)


def amend(tx: Transaction, visit: Visit, reason: str) -> None:
    """If someone has begun an amendment already, this reason joins theirs."""
    if not visit.revisions:
        raise InputError("Only a signed visit is amended.")
    if not 0 < len(reason := " ".join(reason.split())) <= LONGEST_REASON:
        raise InputError(f"Say why it is being amended, in up to {LONGEST_REASON} characters.")
    if reason not in visit.reason:
        visit.reason = f"{visit.reason}; {reason}" if visit.reason else reason
        move(tx, visit, "amending", reason)


def set_aside(tx: Transaction, visit: Visit) -> None:
    """Take a visit off the worklist: drop its amendment, or close it unsigned."""
    if visit.is_editable:
        move(tx, visit, "dropped" if visit.state == "amending" else "closed")


def reopen(tx: Transaction, visit: Visit) -> None:
    if visit.state != "closed":
        raise InputError("This visit is not closed. Someone may have reopened it already.")
    move(tx, visit, "reopened")


def assessment_of(tx: Transaction, visit: Visit) -> Assessment:
    consultation, content = tx.consultation(visit.model_id), visit.content
    return consultation.assess(consultation.read(content.answers), content.whole_decision)


def heading(visit: Visit) -> tuple[str, str]:
    """The patient and the date, for the top of its papers."""
    return f"{visit.patient.number}, born {visit.patient.born}", day_in_words(visit.day)


def day_in_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def keep_ranking(tx: Transaction, visit: Visit) -> None:
    """Store the ranking once, leaving out the clinician's diagnosis, which would bias it."""
    if visit.ranked:
        return
    consultation, content = tx.consultation(visit.model_id), visit.content
    answers = {name: x for name, x in content.answers.items() if name not in CONCLUSIONS}
    found = consultation.assess(
        consultation.read(answers), Decision(attempts=content.decision.attempts)
    )
    ranked = sorted((each.rank, each.diagnosis) for each in found.differential if each.rank)
    visit.ranked = tables.StoredRanking(
        first_three=tuple(name for _, name in ranked[:3]) if found.leader else (),
        urgency=found.urgency,
        escalation=safety.gravest(alert.urgency for alert in found.safety.escalations),
        model=found.model,
        knowledge_version=found.knowledge_version,
    )


def _add(tx: Transaction, visit: Visit, **fields: Any) -> None:
    tx.add(tables.VisitEntry(visit_id=visit.id, at=tx.now, **{"who": tx.who} | fields))
    tx.db.expire(visit, ["entries"])


def _replaced(tx: Transaction, ledger: Ledger, shown: Ledger, key: str) -> set[int]:
    """A clinician replaces what their page showed, and a patient only their own answers.

    Anyone's later answer replaces their own earlier one, from whichever page it came.
    """
    seen = [] if tx.who == PATIENT else shown.versions.get(key, [])
    own = [entry for entry in ledger.versions.get(key, ()) if entry.who == tx.who]
    return {entry.id for entry in (seen if key.startswith(DECISION) else seen + own)}


def _is_new(
    tx: Transaction, ledger: Ledger, key: str, value: object, replaced: Iterable[int]
) -> bool:
    """Whether a change adds anything. A form that is sent twice does not."""
    standing = ledger.versions.get(key, [])
    same = [e for e in standing if e.who == tx.who and e.given[key] == value]
    replaces_another = any(e.id in replaced and e not in same for e in standing)
    return replaces_another or (value is not ABSENT and not same)


def _carried(signed: Sequence[Visit]) -> dict[str, Any]:
    """The answers that a return visit starts with. knowledge/clinic.toml gives the reasons."""
    given = signed[-1].revisions[-1].content.answers
    # A class of medicine that was derived from the list is not copied, so it is derived again.
    last = that_count(given) | {name: given.get(name) for name in in_group("medicines")}
    known = {name: last[name] for name in knowledge.read("clinic")["carried"] if last.get(name)}
    known |= {n: last[n] for n in in_group("tried") if last.get(n) not in (None, "untried")}
    diagnoses = (visit.final_diagnosis or visit.diagnosis for visit in reversed(signed))
    levels = QUESTIONS["known_diagnosis"].levels
    diagnosis = next((name for name in diagnoses if name in levels), None)
    return ({"known_diagnosis": diagnosis} if diagnosis else {}) | known


def _set_urgency(tx: Transaction, visit: Visit, ledger: Ledger) -> None:
    """Set the worklist's urgency to the highest that any conflicting answers would give.

    Until a clinician has confirmed the patient's answers, no alarm waits for an examination.
    """
    consultation, content = tx.consultation(visit.model_id), ledger.content
    is_unseen = bool(content.unconfirmed)
    is_settled = not (is_unseen or content.carried or ledger.disagreements)
    urgencies: list[Urgency] = ["routine" if is_settled else "incomplete"]
    for answers in (content.answers, *ledger.alternatives()):
        read = consultation.read(answers)
        urgencies.append(consultation.triage(read, content.decision, by_patient=is_unseen).urgency)
    visit.gravity = URGENCIES.index(safety.gravest(urgencies))
