"""Signing a visit: what is kept of it, what it schedules, and its final diagnosis."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from typing import Literal

from msgspec.structs import asdict

from cupula.consult import dangers, disorders, safety
from cupula.consult.decision import Side
from cupula.consult.offers import GAINS
from cupula.consult.results import Assessment, Urgency
from cupula.consult.treatment.plan import Plan, plan
from cupula.consult.views.papers import papers
from cupula.errors import InputError
from cupula.forms.catalogue import that_count
from cupula.forms.questions import Answers
from cupula.registry import alarms, measurements, timeline, visits, worklist
from cupula.registry.database import Transaction
from cupula.registry.ledger import Ledger
from cupula.registry.tables import Observation, RecoveryForecast, Revision, Task, Visit

DIAGNOSIS_DUE = timedelta(weeks=timeline.FOLLOW_UP["diagnosis_due_weeks"])
BY_SIGNING = "Seen, and the visit signed"


def obstacles(ledger: Ledger) -> Iterator[Literal["unconfirmed", "unsettled", "undecided"]]:
    """What must be done before the visit can be signed."""
    if ledger.content.unconfirmed:
        yield "unconfirmed"
    if ledger.disagreements or ledger.content.carried:
        yield "unsettled"
    if ledger.content.decision.diagnoses is None:
        yield "undecided"


def sign(tx: Transaction, visit: Visit, alarms_shown: Collection[int] = ()) -> None:
    """Store the visit as it now is, and schedule its follow-up."""
    if not visit.is_editable:
        raise InputError("This visit has been signed or closed already.")
    if any(obstacles(ledger := visit.ledger)):
        raise InputError("Confirm the answers and give your diagnosis before you sign.")
    assessment = visits.assessment_of(tx, visit)
    if (printed := papers(assessment, *visits.heading(visit))).stale:
        raise InputError("Bring your own wording of the papers up to date before you sign.")
    visits.keep_ranking(tx, visit)
    planned, is_first = plan(assessment), visit.state == "open"
    tx.add(
        Revision(
            visit_id=visit.id,
            signed_by=tx.who,
            signed_at=tx.now,
            reason=visit.reason,
            content=ledger.content,
            authors=ledger.authors,
            model=assessment.model,
            knowledge_version=assessment.knowledge_version,
            papers=asdict(printed) | {"note": printed.note.text},
            assessment=assessment,
        )
    )
    tx.db.expire(visit, ["revisions"])
    visits.move(tx, visit, "signed")
    visit.diagnosis = next(iter(planned.diagnoses), None)
    if visit.later_gain is None:  # a prediction is never changed once its outcome is known
        visit.forecast = _forecast(visit, assessment)
    alarms.acknowledge(tx, visit.patient, alarms_shown, BY_SIGNING)
    if is_first:
        _close_earlier_tasks(tx, visit)
    _schedule(tx, visit, planned)
    _update_timeline(tx, visit, assessment, planned)


def set_final_diagnosis(tx: Transaction, visit: Visit, diagnosis: str) -> None:
    """An earlier final diagnosis stays on the timeline, struck out."""
    if diagnosis not in disorders.DISORDERS:
        raise InputError("Choose the final diagnosis from the list.")
    if not visit.revisions:
        raise InputError("Sign the visit before giving its final diagnosis.")
    if diagnosis == visit.final_diagnosis:
        return
    answers = tx.consultation(visit.model_id).read(visit.revisions[-1].content.answers)
    visit.final_diagnosis, visit.called_for = diagnosis, _called_for(diagnosis, that_count(answers))
    for earlier in tx.rows(Observation, visit_id=visit.id, kind="diagnosis", struck_by=None):
        earlier.struck_by = tx.who
    timeline.observe(tx, visit.patient_id, tx.today, "diagnosis", None, diagnosis, visit.id)
    for task in tx.rows(Task, visit_id=visit.id, duty="diagnosis"):
        task.outcome = "done"
    tx.log("gave the final diagnosis", visit)


def _called_for(diagnosis: str, answers: Answers) -> Urgency | None:
    """The escalation that a dangerous diagnosis has for a patient with these answers."""
    rules = dangers.rules({}, [diagnosis]).items()
    alerts = (each for name, rule in rules for each in rule.alerts(name, answers, False))
    urgency = safety.gravest(alert.urgency for is_certain, alert in alerts if is_certain)
    return None if urgency == "routine" else urgency


def _days(assessment: Assessment, name: str) -> timedelta | None:
    days = assessment.answers.get(name)
    return None if days is None else timedelta(round(float(days)))


def _gains_day(visit: Visit, assessment: Assessment) -> date:
    since, measured = _days(assessment, "days_since_onset"), _days(assessment, "gain_days")
    if since is None or measured is None:
        return visit.day
    return min(visit.day, visit.day - since + measured)


def _forecast(visit: Visit, assessment: Assessment) -> RecoveryForecast | None:
    outlook = assessment.prognosis
    if outlook is None or outlook.measure != "gain":  # only a gain is followed up
        return None
    answers = assessment.answers
    gains = {s: float(g) for s in ("left", "right") if (g := answers.get(f"gain_{s}")) is not None}
    side = answers.get("affected_side") or min(gains, key=gains.__getitem__, default=None)
    if side not in ("left", "right"):  # there is no ear to measure again
        return None
    since = _days(assessment, "days_since_onset") or _days(assessment, "gain_days") or timedelta()
    ear: Side = "left" if side == "left" else "right"
    return RecoveryForecast(
        ear, visit.day - since, outlook.gain, outlook.severity, outlook.probability
    )


def _close_earlier_tasks(tx: Transaction, visit: Visit) -> None:
    """A new visit counts as any earlier review, and answers any report of feeling worse."""
    for task in worklist.tasks_of(tx, visit.patient_id):
        is_review = task.duty == "review" and (task.visit_id or 0) < visit.id
        is_worse = task.duty == "worse" and task.made_at.date() <= visit.day
        if task.outcome is None and (is_review or is_worse):
            task.outcome = "done"


def _schedule(tx: Transaction, visit: Visit, planned: Plan) -> None:
    weeks, forecast = planned.review_weeks, visit.forecast
    review_due = visit.day + timedelta(weeks=weeks) if weeks else None
    gain_due = forecast.onset + timeline.TEN_WEEKS if forecast else None
    worklist.reschedule(tx, visit, "review", review_due)
    worklist.reschedule(tx, visit, "gain", gain_due)
    is_return = any(
        visit.diagnosis == (each.final_diagnosis or each.diagnosis)
        for each in visits.of(tx, visit.patient_id)
        if each.id < visit.id and each.state in ("signed", "amending")
    )
    is_needed = not (is_return or visit.final_diagnosis)
    worklist.reschedule(tx, visit, "diagnosis", visit.day + DIAGNOSIS_DUE if is_needed else None)


def _update_timeline(tx: Transaction, visit: Visit, assessment: Assessment, planned: Plan) -> None:
    """Put its measurements and treatments on the timeline, in place of an earlier signing's.

    One that somebody has struck out stays struck out.
    """
    gains_day = _gains_day(visit, assessment)
    wanted: list[tuple[date, str, float | None, str]] = [
        (gains_day if kind in GAINS else visit.day, kind, value, "")
        for kind, value in measurements.found_in(assessment).items()
    ]
    done = [timeline.manoeuvre_words(a.manoeuvre, a.side) for a in assessment.decision.attempts]
    done += ["Balance exercises"] if planned.exercises else []
    done += [drug.name for drug in planned.drugs if drug.chosen]
    wanted += [(visit.day, "treatment", None, words) for words in dict.fromkeys(done)]
    there = set()
    for row in timeline.observations(tx, visit.patient_id):
        fact = row.day, row.kind, row.value, row.words
        if row.struck_by:
            if not row.was_amended and row.visit_id in (None, visit.id):
                there.add(fact)
        elif fact in wanted:
            there.add(fact)
        elif row.visit_id == visit.id and row.kind != "diagnosis":
            row.struck_by, row.was_amended = tx.who, True
    for fact in wanted:
        if fact not in there:
            timeline.observe(tx, visit.patient_id, *fact, visit_id=visit.id)
    timeline.match_gains(tx, visit.patient_id)
