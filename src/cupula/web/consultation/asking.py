"""The pages that ask: two checklists, then one question at a time; or a quick tool."""

from collections.abc import Iterable, Mapping

from starlette.responses import Response

from cupula.consult import paging
from cupula.consult.offers import GAINS
from cupula.consult.tools import TOOLS
from cupula.errors import InputError
from cupula.forms.catalogue import BACKGROUND, BEDSIDE, SCREEN, in_group
from cupula.forms.conditions import unique
from cupula.web.consultation.visit import DraftVisit

PAGE_OF_TICK = {name: page for page, names in paging.TICKS.items() for name in names}


def ticks(visit: DraftVisit, which: str) -> Response:
    which = which if f"ticks:{which}" in paging.TICKS else "screen"
    page = f"ticks:{which}"
    return visit.render(
        which,
        page,
        ticks=paging.TICKS[page],
        others=paging.BESIDE_TICKS[page],
        flags=in_group("safety"),
        about_medicines=in_group("medicines", "known"),
        carried=[visit.finding(name) for name in GAINS if name in visit.answers],
    )


def question(visit: DraftVisit, name: str) -> Response:
    page = paging.QUESTION + name
    earlier = [*filter(None, map(paging.question_on, visit.paging.earlier(page)))]
    previous = visit.finding(earlier[-1]) if earlier else None
    return visit.render("question", page, name=name, number=len(earlier) + 1, previous=previous)


def these(visit: DraftVisit, names: str) -> Response:
    return form_page(visit, f"these:{names}", "Add or change answers", "", {"": names.split(",")})


def answers(visit: DraftVisit, _: str = "") -> Response:
    """Every answer given. The long list of ticks answered no starts folded."""
    given = [name for name in visit.consultation.questions if name in visit.answers]
    ticked = [name for name in given if name in PAGE_OF_TICK]
    denied = [name for name in ticked if visit.answers.get(name) is False]
    hidden = {*denied, *in_group("conclusion", "audiogram"), "simulated"}
    sections = {"": [name for name in given if name not in hidden]}
    folded = f"No to {len(denied)} warning signs, illnesses and medicines"
    if denied:
        sections[folded] = denied
    return form_page(visit, "answers", "Answers so far", "History", sections, [folded])


def tool(visit: DraftVisit, _: str = "") -> Response:
    if not (chosen := TOOLS.get(visit.draft.tool)):
        raise InputError("This is no longer a quick tool. Go back, or start again.")
    return visit.render("tool", "tool", tool=chosen, verdict=chosen.verdict(visit.assessment))


def in_full(visit: DraftVisit, _: str) -> str:
    visit.change(tool="")
    return paging.FIRST


def clear(visit: DraftVisit, which: str) -> str:
    """Answer no to every box on the page that was left blank."""
    page = f"ticks:{which}"
    visit.answer(paging.no_to_the_rest(page, visit.answers))
    visit.vouch_for(paging.ON_PAGE.get(page, ()))
    return visit.paging.after(page)


def onward(visit: DraftVisit, _: str = "") -> str:
    return visit.paging.due


def go_on(visit: DraftVisit, _: str) -> str:
    visit.change(going_on=visit.step.is_final)
    return onward(visit)


def history(visit: DraftVisit, _: str) -> str:
    asking = visit.step.question
    if asking and asking.name not in (*SCREEN, *BACKGROUND, *BEDSIDE):
        return go_on(visit, "")
    return "answers" if paging.question_on(visit.paging.trail[-1]) else "question:course"


def after(visit: DraftVisit, name: str) -> str:
    visit.vouch_for([name])
    return visit.paging.after(paging.QUESTION + name)


def before(visit: DraftVisit, name: str) -> str:
    return visit.paging.before(paging.QUESTION + name)


def form_page(
    visit: DraftVisit,
    page: str,
    title: str,
    stage: str,
    sections: Mapping[str, Iterable[str]],
    folded: Iterable[str] = (),
) -> Response:
    listed = {heading: unique(names) for heading, names in sections.items()}
    # An invalid entry must be shown, even if the new answers have removed its question.
    if strays := [n for n in visit.refused if all(n not in names for names in listed.values())]:
        listed = {"To correct": tuple(strays)} | listed
    return visit.render("form", page, title=title, stage=stage, sections=listed, folded=folded)
