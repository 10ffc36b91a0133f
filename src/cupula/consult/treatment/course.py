"""The course of repositioning: for each canal, what was done and what is next."""

from collections.abc import Sequence

from cupula.consult import overruling
from cupula.consult.decision import Attempt, Decision, Side, Variant
from cupula.consult.results import Alert, Repositioning
from cupula.consult.treatment import manoeuvres
from cupula.consult.treatment.manoeuvres import MANOEUVRES, NextStep, manoeuvres_for, what_next
from cupula.forms.questions import Answer, Answers
from cupula.records import Record

MOST_PRESSING_FIRST = ("refer", "retest", "change", "repeat", "start", "done")


class Canal(Record, frozen=True):
    """The course of BPPV in one ear, followed through any canal conversion."""

    variant: Variant
    """The variant that was first found."""
    side: Side
    attempts: tuple[Attempt, ...]
    next: NextStep


def canals(answers: Answers, attempts: Sequence[Attempt]) -> list[Canal]:
    """The canals that the tests show or, once the tests show none, those that were treated."""
    if signs := manoeuvres.findings(answers):
        found = [(s.variant, s.side, _followed(s.variant, s.side, attempts)) for s in signs]
        return [_canal(variant, side, done, answers) for variant, side, done in found]
    first = {each.side: MANOEUVRES[each.manoeuvre].variant for each in reversed(attempts)}
    return [
        _canal(variant, side, tuple(each for each in attempts if each.side == side), answers)
        for side, variant in first.items()
    ]


def current(answers: Answers, attempts: Sequence[Attempt]) -> Canal | None:
    """The most pressing canal: one to refer, else one to treat, else one that is cleared."""
    found = canals(answers, attempts)
    return min(found, key=lambda canal: MOST_PRESSING_FIRST.index(canal.next.code), default=None)


def repositioning(
    answers: Answers, alerts: Sequence[Alert], decision: Decision
) -> tuple[Repositioning | None, str]:
    """What the positional tests call for, or else why it must wait."""
    if not manoeuvres.findings(answers) or (canal := current(answers, decision.attempts)) is None:
        return None, ""
    overruled = overruling.standing(decision.overruled, alerts, answers)
    if reason := manoeuvres.objection(answers, overruling.excused(overruled, alerts, answers)):
        return None, reason
    if any(alert.urgency == "emergency" and alert.rule not in overruled for alert in alerts):
        return None, "The emergency comes first."
    name = manoeuvres_for(canal.variant, answers)[0].removesuffix(f"_{canal.variant}")
    if canal.variant == "posterior":
        return Repositioning("posterior", canal.side, name, canal.variant), ""
    return Repositioning("horizontal", canal.side, name, canal.variant), ""


def shown_by(answers: Answers, attempts: Sequence[Attempt]) -> dict[str, Answer]:
    """What the treatment has shown, as answers that the safety rules read."""
    if attempts and attempts[-1].retest == "atypical":
        return {"atypical_retest": True}
    shown: dict[str, Answer] = {}
    for canal in canals(answers, attempts) if attempts else ():
        if canal.next.code == "refer":
            is_atypical = canal.attempts[-1].retest == "atypical"
            shown["atypical_retest" if is_atypical else "repositioning_failed"] = True
    return shown


def _canal(variant: Variant, side: Side, attempts: tuple[Attempt, ...], answers: Answers) -> Canal:
    start = NextStep("start", "", manoeuvres_for(variant, answers)[0], side)
    return Canal(variant, side, attempts, what_next(attempts, answers) if attempts else start)


def _followed(variant: str, side: Side, attempts: Sequence[Attempt]) -> tuple[Attempt, ...]:
    """The attempts on this canal and ear, followed through any canal conversion."""
    done = []
    for attempt in attempts:
        if (MANOEUVRES[attempt.manoeuvre].variant, attempt.side) == (variant, side):
            done.append(attempt)
            if attempt.retest in ("posterior", "geotropic", "apogeotropic"):
                variant = attempt.retest
    return tuple(done)
