"""From a pressed button to the next page.

A button's `go` is a name, with any argument after a colon: "result", or "question:age". It names
a page, or else a move, which changes the visit and then names the page that follows.
"""

from collections.abc import Callable

from starlette.responses import Response

from cupula.consult.translation import translator
from cupula.errors import InputError
from cupula.web.consultation import asking, concluding, examining, papers, planning, treating
from cupula.web.consultation.visit import DraftVisit
from cupula.web.forms import Form

MOVES: dict[str, Callable[[DraftVisit, str], str]] = {
    "clear": asking.clear,
    "next": asking.onward,
    "after": asking.after,
    "before": asking.before,
    "back": lambda _, page: page,
    "normal": examining.all_normal,
    "not-done": examining.not_done,
    "history": asking.history,
    "go-on": asking.go_on,
    "in-full": asking.in_full,
    "confirm": planning.confirm,
    "keep": papers.keep_edit,
    "discard": papers.discard_edit,
    "tried": treating.tried,
    "retested": treating.retested,
    "undo": treating.undo,
}
BACKWARDS = ("before", "back")
"""The moves that work even while the page has an invalid entry."""
PAGES_TO_READ: dict[str, Callable[[DraftVisit, str], Response]] = {
    "result": concluding.result,
    "cause": concluding.cause,
    "papers": papers.overview,
    "sheets": papers.sheets,
    "letter": papers.letter,
    "save": papers.save,
    "fhir": papers.fhir,
}
PAGES = PAGES_TO_READ | {
    "ticks": asking.ticks,
    "question": asking.question,
    "examine": examining.examine,
    "findings": examining.everything,
    "hearing": examining.hearing,
    "these": asking.these,
    "answers": asking.answers,
    "tool": asking.tool,
    "treat": treating.treat,
    "guide": treating.guide,
    "plan": planning.page,
    "edit": papers.editor,
}


def advance(visit: DraftVisit, form: Form) -> str:
    """Record the form, whichever button sent it, and name the page to show."""
    here, go = form.text("page"), form.text("go") or form.text("then")
    if language := form.text("language"):
        visit.decide(language=translator(language).language)
    if visit.host.read_only:
        return here if go == "live" else go.removeprefix("back:")
    visit.record(form)
    if here == "plan":
        planning.record_decision(visit, form)
    if here.startswith("edit:"):
        papers.record_edit(visit, form)
    name, _, argument = go.partition(":")
    if name in BACKWARDS:
        visit.leave_refused()
    if visit.refused or go == "live":
        return here
    return MOVES[name](visit, argument) if name in MOVES else go


def show(visit: DraftVisit, page: str = "") -> Response:
    """With no page named, show the quick tool or else the next page that is due."""
    if visit.host.read_only and page.partition(":")[0] not in PAGES_TO_READ:
        page = "papers"
    elif not page:
        page = "tool" if visit.draft.tool else visit.paging.due
    name, _, argument = page.partition(":")
    if name not in PAGES:
        raise InputError("The form asks for a page that does not exist. Go back, or start again.")
    return PAGES[name](visit, argument)
