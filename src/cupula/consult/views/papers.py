"""All of a visit's papers. Stored as JSON, they print the same after the knowledge changes."""

from collections.abc import Iterator
from typing import Any

from cupula.consult.dangers import ALL_RULES
from cupula.consult.record import CaseRecord, record
from cupula.consult.results import Assessment
from cupula.consult.treatment import codes
from cupula.consult.views import printing
from cupula.consult.views.detail import detail
from cupula.consult.views.editing import Paper
from cupula.consult.views.handout import handouts
from cupula.consult.views.note import note_paper
from cupula.consult.views.referral import letters
from cupula.consult.views.risk_assessment import risk_assessment
from cupula.consult.views.sheets import Handout
from cupula.errors import suggestion
from cupula.records import Record

CODES_SHOWN = 20


class Printed(Record, frozen=True):
    title: str
    text: str
    html: str
    """An <article> element, which needs the stylesheet in `Papers.style`."""


class Papers(Record, frozen=True, kw_only=True):
    note: Printed
    letters: dict[str, Printed]
    """One for each chosen referral, or else one that names no service."""
    sheets: dict[str, Printed]
    """The patient's sheets, in their language."""
    detail: str
    fhir: dict[str, Any]
    style: str
    stale: tuple[str, ...]
    """The titles of papers whose edits are out of date. A visit with any cannot be signed."""


def papers(assessment: Assessment, patient: str = "", date: str = "") -> Papers:
    case = record(assessment)
    note, *written = editable(case, patient, date)
    return Papers(
        note=_printed(note),
        letters={letter.name: _printed(letter) for letter in written},
        sheets={name: _sheet(each, patient, date) for name, each in handouts(assessment).items()},
        detail=detail(assessment),
        fhir=risk_assessment(assessment),
        style=printing.STYLESHEET.read_text(encoding="utf-8"),
        stale=stale(case),
    )


def editable(case: CaseRecord, patient: str = "", date: str = "") -> list[Paper]:
    """The note, and then the letters."""
    return [note_paper(case), *letters(case, patient, date)]


def stale(case: CaseRecord) -> tuple[str, ...]:
    edited = editable(case) if case.assessment.decision.edits else []
    return tuple(paper.title for paper in edited if paper.is_stale)


def not_used(assessment: Assessment) -> Iterator[str]:
    """A warning for each part of the clinician's decision that the papers leave out."""
    case = record(assessment)
    for title in stale(case):
        yield f"{title}: your edit is out of date, and was not used."
    for code in case.unknown_codes[:CODES_SHOWN]:
        hint = suggestion(code[:60], codes.known())
        yield f"{code!r:.60} is not a known step or drug, and was ignored. {hint}"
    for code in case.unknown_rules[:CODES_SHOWN]:
        hint = suggestion(code[:60], ALL_RULES)
        yield f"{code!r:.60} is not a known warning, and was not overruled. {hint}"
    for code in codes.not_offered(assessment.decision, case.plan)[:CODES_SHOWN]:
        yield f"{code!r:.60} is not on offer for this patient, and is not in the plan."


def _sheet(sheet: Handout, patient: str, date: str) -> Printed:
    html = str(printing.as_html(sheet, patient, date))
    return Printed(sheet.title, printing.as_text(sheet, patient, date), html)


def _printed(paper: Paper) -> Printed:
    return Printed(paper.title, paper.text, printing.paper_html(paper))
