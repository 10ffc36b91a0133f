"""The examination: the tests that this patient needs, all the other findings, and hearing."""

from starlette.responses import Response

from cupula.consult import examination, paging
from cupula.consult.offers import GAINS, offers
from cupula.forms.audiogram import EARS, FREQUENCIES
from cupula.forms.catalogue import BEDSIDE, ENTRIES, in_group
from cupula.forms.conditions import unique
from cupula.web.consultation.asking import form_page
from cupula.web.consultation.visit import DraftVisit


def examine(visit: DraftVisit, which: str = "") -> Response:
    """With "open", the tests that still lack a result come first."""
    pages = visit.paging
    listed = [name for test in pages.tests for name in test.questions]
    recorded = (name for name in BEDSIDE if visit.counted.get(name) is not None)
    signs = (name for test in pages.tests for name in test.normal)
    still_open = [test for test in pages.tests if {*test.questions} & {*pages.untested}]
    return visit.render(
        "examine",
        paging.EXAMINE,
        pages=pages,
        listed=listed,
        others=[name for name in unique([*recorded, *visit.refused]) if name not in listed],
        sides=[name for name in listed if ENTRIES[name].qualifies],
        has_findings=any(name in visit.counted for name in signs),
        still_open=still_open if which == "open" else [],
    )


def everything(visit: DraftVisit, _: str = "") -> Response:
    """A section is open if it holds a finding."""
    positional = examination.BOOK.tests["positional"].questions
    sections = {
        "Pulse, pressure and other measurements": in_group("measured"),
        "Nerves, eyes, ears and gait": [n for n in in_group("examination") if n not in positional],
        "Positional tests": positional,
        "Video head impulse test": GAINS,
        **{
            offer.title: [question.name for question in offer.questions]
            for offer in offers(visit.assessment)
            if offer.code not in ("measurements", "examination")
        },
    }
    entered = {*visit.counted, *visit.refused}
    folded = [title for title, names in sections.items() if entered.isdisjoint(names)]
    return form_page(visit, "findings", "Every finding and test", "Exam", sections, folded)


def hearing(visit: DraftVisit, _: str = "") -> Response:
    groups = {name: in_group(name) for name in ("forks", "calorics")}
    return visit.render("hearing", "hearing", ears=EARS, frequencies=FREQUENCIES, **groups)


def all_normal(visit: DraftVisit, shown: str) -> str:
    """Record as normal only the questions that the page had `shown`."""
    names = shown.split(",")
    visit.answer(visit.paging.all_normal(names))
    visit.answer(visit.paging.optional_blanks(names))
    return _onward(visit)


def not_done(visit: DraftVisit, shown: str) -> str:
    visit.answer(visit.paging.not_done(shown.split(",")))
    return _onward(visit)


def _onward(visit: DraftVisit) -> str:
    due = visit.paging.due
    return f"{due}:open" if due == paging.EXAMINE else due
