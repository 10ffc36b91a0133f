"""The result page, and the choice of the next page."""

from collections.abc import Iterator
from itertools import takewhile

from starlette.responses import Response

from cupula.consult import safety
from cupula.consult.disorders import DISORDERS
from cupula.consult.results import Assessment, Candidate
from cupula.consult.treatment.plan import plan
from cupula.consult.views.findings import paired
from cupula.forms.catalogue import BEDSIDE, in_group
from cupula.forms.conditions import unique
from cupula.web.consultation.asking import PAGE_OF_TICK
from cupula.web.consultation.visit import DraftVisit

LEADERS = 3


def result(visit: DraftVisit, _: str = "", story: str = "") -> Response:
    assessment = visit.assessment
    leaders = in_view(assessment)
    shown = {candidate.diagnosis for candidate in leaders}
    others: dict[str, list[Candidate]] = {}
    for candidate in assessment.differential:
        if candidate.diagnosis not in shown:
            others.setdefault(candidate.likelihood, []).append(candidate)
    return visit.render(
        "result",
        "result",
        assessment=assessment,
        in_view=leaders,
        opened=_opened(leaders, assessment),
        others=others,
        findings=paired(assessment.findings),
        not_done=[n for n in in_group("measured") if assessment.answers.get(n, "") is None],
        known=DISORDERS,
        story=story,
        critical=plan(assessment).time_critical,
        next_pages=list(_next_pages(assessment)),
        to_settle=_to_settle(assessment),
    )


def cause(visit: DraftVisit, name: str) -> Response:
    """The reasons for one diagnosis that is too far down the list to be shown in full."""
    for candidate in visit.assessment.differential:
        if candidate.diagnosis == name:
            return visit.render("cause", f"cause:{name}", item=candidate, known=DISORDERS)
    return result(visit)


def _next_pages(assessment: Assessment) -> Iterator[tuple[str, str]]:
    """Each page that could follow the result, with its button's words. The best comes first."""
    is_emergency, found = assessment.urgency == "emergency", assessment.repositioning
    if is_emergency:
        yield "letter:", "Write the referral letter"
    to_examine = assessment.next_question in BEDSIDE
    if assessment.next_question and not to_examine:
        yield "go-on", "Go on, to look for the cause" if is_emergency else "Continue the interview"
    examine_first = to_examine and not (found and assessment.urgency == "routine")
    if examine_first:
        is_begun = not assessment.answers.keys().isdisjoint(BEDSIDE)
        yield "examine", "Examine further" if is_begun else "Examine the patient"
    if found and not assessment.decision.attempts:
        yield "treat", f"Treat now: {found.manoeuvre.title()}, {found.side} ear"
    yield "plan", "Your diagnosis and plan"
    if not examine_first:
        yield "examine", "Add to the examination"


def _to_settle(assessment: Assessment) -> str:
    """The page that has the questions which could change the urgency, if there are any."""
    wanted = unique(safety.wanted(assessment.safety))
    if not wanted:
        return ""
    if assessment.next_question in PAGE_OF_TICK:
        return "" if assessment.urgency == "emergency" else "go-on"
    tested = {name for test in assessment.examination.tests for name in test.questions}
    return "examine" if tested.issuperset(wanted) else f"these:{','.join(wanted)}"


def in_view(assessment: Assessment) -> list[Candidate]:
    """The leading diagnoses, with no gap in their ranks."""
    return list(takewhile(_is_in_view, assessment.differential))


def _is_in_view(candidate: Candidate) -> bool:
    if candidate.rank == 1 or candidate.standing in ("also_fits", "short_listed"):
        return True
    return candidate.rank in range(LEADERS + 1) and candidate.standing != "unlikely"


def _opened(leaders: list[Candidate], assessment: Assessment) -> list[Candidate]:
    """The diagnosis to expand: the likeliest or, in an emergency, the likeliest dangerous one.

    Advice for a benign cause would wrongly reassure in an emergency.
    """
    is_emergency = assessment.urgency == "emergency"
    return [each for each in leaders if each.dangerous or not is_emergency][:1]
