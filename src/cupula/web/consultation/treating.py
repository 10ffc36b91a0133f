"""A repositioning manoeuvre, from its contraindications to the retest."""

from msgspec.structs import replace
from starlette.responses import Response

from cupula.consult.decision import Attempt
from cupula.consult.treatment import course
from cupula.consult.treatment.manoeuvres import DATA, MANOEUVRES, RETESTS, manoeuvres_for
from cupula.consult.views import sheets
from cupula.forms.conditions import unique
from cupula.web.consultation.papers import sheets_of
from cupula.web.consultation.visit import DraftVisit


def treat(visit: DraftVisit, _: str = "") -> Response:
    attempts, canal = visit.decision.attempts, _canal(visit)
    offered, answers = _on_offer(visit), visit.assessment.answers
    variants = {MANOEUVRES[name].variant for name in offered}
    alike = (each for each in MANOEUVRES.values() if each.variant in variants)
    return visit.render(
        "treat",
        "treat",
        manoeuvres=MANOEUVRES,
        offered=offered,
        canal=canal,
        unsuitable=[reason for each in alike if (reason := each.objection(answers))],
        outcome=canal.next if canal and canal.attempts else None,
        has_home_version=bool(attempts) and "home_manoeuvre" in sheets_of(visit),
        retests=RETESTS,
        advice=DATA,
    )


def guide(visit: DraftVisit, chosen: str) -> Response:
    """Only a manoeuvre that the answers call for now: an old page may name the other ear."""
    (name, _, side), canal = chosen.partition(":"), _canal(visit)
    if not (canal and side == canal.side and name in _on_offer(visit)):
        return treat(visit)
    return visit.render(
        "guide",
        "treat",
        name=name,
        side=side,
        manoeuvre=MANOEUVRES[name],
        cards=sheets.guide(name, canal.side),
        spoken=sheets.guide(name, canal.side, visit.decision.language),
        retests=RETESTS,
        advice=DATA,
    )


def tried(visit: DraftVisit, result: str) -> str:
    """`result` is the manoeuvre, the ear, and the retest if there has been one."""
    attempt = dict(zip(Attempt.__struct_fields__, result.split(":"), strict=False))
    visit.decide(attempts=[*visit.decision.attempts, attempt])
    return "treat"


def retested(visit: DraftVisit, retest: str) -> str:
    if (canal := _canal(visit)) and canal.attempts:
        last = canal.attempts[-1]
        attempts = visit.decision.attempts
        visit.decide(attempts=[replace(x, retest=retest) if x is last else x for x in attempts])
    return "treat"


def undo(visit: DraftVisit, _: str) -> str:
    visit.decide(attempts=visit.decision.attempts[:-1])
    return "treat"


def _canal(visit: DraftVisit) -> course.Canal | None:
    return course.current(visit.assessment.answers, visit.decision.attempts)


def _on_offer(visit: DraftVisit) -> tuple[str, ...]:
    """The manoeuvres for the canal and ear as they now stand, first choice first."""
    canal = _canal(visit)
    if not (visit.assessment.repositioning and canal and (name := canal.next.manoeuvre)):
        return ()
    return unique([name, *manoeuvres_for(MANOEUVRES[name].variant, visit.assessment.answers)])
