"""A visit's record: what was signed, every entry, and the buttons that change its state."""

import msgspec
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.responses import Response

from cupula.consult.disorders import DISORDERS, title_of
from cupula.consult.views.note import note
from cupula.consult.views.papers import Printed
from cupula.errors import InputError
from cupula.registry import alarms, head_impulses, signing, visits
from cupula.registry.content import ANSWER
from cupula.registry.tables import Revision, Visit
from cupula.web.clinic.routing import StaffRequest, get, post
from cupula.web.clinic.visit import hosted, seen_by
from cupula.web.clinic.wording import VisitWording
from cupula.web.consultation import advance, show
from cupula.web.pages import or_404, redirect

DIAGNOSES = {name: title_of(name) for name in sorted(DISORDERS, key=title_of)}
TEXTS = {"handout": "Handout", "referral": "Referral letter", "detail": "Full detail"}
"""The papers that may be kept as text alone."""


def record(staff: StaffRequest) -> Response:
    """The visit exactly as it was signed, even if Cupula's knowledge has changed since."""
    tx, visit = staff.tx, staff.get(Visit)
    tx.log("saw the visit", visit, often=True)
    shown = visit.revisions[-1] if visit.revisions else visit.ledger
    words = VisitWording(tx.consultation(visit.model_id))
    answers = [
        (words.label(ANSWER + name), words.value(ANSWER + name, x), shown.authors.get(name, ""))
        for name, x in shown.content.answers.items()
        if name != "simulated"
    ]
    return staff.render(
        "record",
        visit=visit,
        patient=visit.patient,
        answers=answers,
        entries=words.entries(visit.entries),
        alarms=alarms.open_for(tx, visit.patient_id),
        tests=[t for t in head_impulses.of(tx, visit.patient_id) if t.visit_id == visit.id],
        papers_of=_papers,
        can_redraw=_is_as_signed(staff, visit),
        diagnoses=DIAGNOSES,
    )


def signed_paper(staff: StaffRequest) -> Response:
    visit, revision = _signed(staff)
    paper = or_404(_papers(revision).get(staff.request.path_params["name"]))
    staff.tx.log("saw the visit", visit, often=True)
    html = Markup(paper.html)  # it was escaped when it was rendered
    return staff.render("paper", visit=visit, revision=revision, paper=paper, html=html)


def signed_style(staff: StaffRequest) -> Response:
    _, revision = _signed(staff)
    return Response(revision.papers.get("style", ""), media_type="text/css")


def _signed(staff: StaffRequest) -> tuple[Visit, Revision]:
    visit, version = staff.get(Visit), staff.request.path_params["version"]
    if not 1 <= version <= len(visit.revisions):
        raise HTTPException(404)
    return visit, visit.revisions[version - 1]


def _papers(revision: Revision) -> dict[str, Printed]:
    """All but the note, which the record shows."""
    kept = revision.papers
    drawn = msgspec.convert(kept.get("sheets", {}) | kept.get("letters", {}), dict[str, Printed])
    return drawn | {name: Printed(TEXTS[name], kept[name], "") for name in TEXTS if kept.get(name)}


def redrawn(staff: StaffRequest) -> Response:
    """The papers made again, for another language or as a file."""
    stored = staff.get(Visit)
    if not _is_as_signed(staff, stored):
        return redirect(f"/visits/{stored.id}/record")
    staff.tx.log("saw the visit", stored, often=True)
    visit = hosted(staff, stored, read_only=True)
    return show(visit, advance(visit, staff.form))


def amend(staff: StaffRequest) -> Response:
    visits.amend(staff.tx, visit := staff.get(Visit), staff.form.text("reason"))
    return redirect(f"/visits/{visit.id}")


def set_aside(staff: StaffRequest) -> Response:
    visit = staff.get(Visit)
    if visit.is_editable and not visit.ledger.is_as_seen(seen_by(staff.form)):
        raise InputError(
            "Nothing was closed or dropped, because the visit changed after your page was drawn. "
            "Every entry is listed below."
        )
    visits.set_aside(staff.tx, visit)
    return redirect(f"/patients/{visit.patient_id}")


def reopen(staff: StaffRequest) -> Response:
    visits.reopen(staff.tx, visit := staff.get(Visit))
    return redirect(f"/visits/{visit.id}")


def set_final_diagnosis(staff: StaffRequest) -> Response:
    signing.set_final_diagnosis(staff.tx, visit := staff.get(Visit), staff.form.text("final"))
    return redirect(f"/visits/{visit.id}/record")


def _is_as_signed(staff: StaffRequest, visit: Visit) -> bool:
    """Whether today's Cupula would draw up the same papers."""
    if visit.state != "signed":
        return False
    signed = visit.revisions[-1]
    try:
        today = visits.assessment_of(staff.tx, visit)
    except InputError:  # it answers a question that has since been withdrawn
        return False
    is_same_knowledge = today.knowledge_version == signed.knowledge_version
    return is_same_knowledge and note(today) == signed.papers["note"]


routes = [
    get("/visits/{id:int}/record", record),
    get("/visits/{id:int}/signed/{version:int}/style.css", signed_style),
    get("/visits/{id:int}/signed/{version:int}/{name}", signed_paper),
    get("/visits/{id:int}/papers", redrawn),
    post("/visits/{id:int}/papers", redrawn),
    post("/visits/{id:int}/amend", amend, record),
    post("/visits/{id:int}/set-aside", set_aside, record),
    post("/visits/{id:int}/reopen", reopen, record),
    post("/visits/{id:int}/final", set_final_diagnosis, record),
]
