"""The consultation inside a stored visit.

Each page lists the entries that it shows. Its form is compared with those entries, so sending it
never undoes what someone else has saved since.
"""

import msgspec
from msgspec.structs import replace
from starlette.responses import Response

from cupula.consult.record import record
from cupula.consult.translation import ENGLISH
from cupula.consult.views import papers
from cupula.errors import InputError
from cupula.registry import alarms, links, signing, tables, timeline, visits
from cupula.registry.content import ABSENT, ANSWER, Content, content_of, parts_of
from cupula.registry.ledger import Seen
from cupula.web.clinic.routing import StaffRequest, get, post
from cupula.web.clinic.wording import VisitWording
from cupula.web.consultation import Draft, DraftVisit, Host, advance, show
from cupula.web.entries import Typed
from cupula.web.forms import Form, whole_number
from cupula.web.pages import redirect

DAMAGED = "The form is damaged. Open the visit again: what was saved is there."


class StoredConsultation(DraftVisit):
    """Answers carried from an earlier visit need confirming, as the patient's answers do."""

    def __init__(self, staff: StaffRequest, stored: tables.Visit, content: Content) -> None:
        draft = Draft(
            answers=content.answers,
            typed=msgspec.convert(content.typed, dict[str, Typed]),
            from_patient=(*content.from_patient, *content.carried),
            going_on=content.going_on,
            decision=content.whole_decision,
        )
        self.carried = content.carried
        super().__init__(staff.tx.consultation(stored.model_id), draft)

    @property
    def content(self) -> Content:
        draft = self.draft
        return Content(
            answers=draft.answers,
            typed=msgspec.to_builtins(draft.typed),
            from_patient=draft.from_patient,
            going_on=draft.going_on,
            decision=replace(draft.decision, language=ENGLISH),
            language=draft.decision.language,
        )

    @property
    def has_stale_edit(self) -> bool:
        return bool(self.decision.edits and papers.stale(record(self.assessment)))

    def mark(self, name: str) -> str:
        mark = super().mark(name)
        return "From an earlier visit" if mark and name in self.carried else mark


def open_visit(staff: StaffRequest) -> Response:
    stored = staff.get(tables.Visit)
    if not stored.is_editable:
        return redirect(f"/visits/{stored.id}/record")
    staff.tx.log("saw the visit", stored, often=True)
    content = stored.content
    has_decided = content.decision.diagnoses is not None
    page = "ticks:screen" if content.unconfirmed else "result" if has_decided else ""
    return show(hosted(staff, stored), page)


def proceed(staff: StaffRequest) -> Response:
    stored, seen = staff.get(tables.Visit), seen_by(staff.form)
    ledger = stored.ledger
    shown, is_current = ledger.as_seen(seen), ledger.is_as_seen(seen)
    visit = StoredConsultation(staff, stored, shown.content)
    page = advance(visit, staff.form)
    visits.save(staff.tx, stored, visit.content, shown)
    is_live = staff.form.text("go") == "live"
    if not (stored.is_editable or is_live):
        return redirect(f"/visits/{stored.id}/record")
    if page == "sign":
        return _sign(staff, stored, seen, is_current)
    if is_current:
        return show(hosted(staff, stored, visit), page)
    if is_live or visit.refused:  # the page keeps its controls, so it shows no new entry
        seen = stored.ledger.with_own(seen, staff.me.name, parts_of(visit.content))
        return show(hosted(staff, stored, visit, seen), page)
    news = [each for each in ledger.since(seen) if each.who != staff.me.name or each.action]
    return show(hosted(staff, stored, news=news), page)


def _sign(staff: StaffRequest, stored: tables.Visit, seen: Seen, is_current: bool) -> Response:
    """Refuse to sign if there is an entry or an alarm that the page did not show."""
    own = {a.id for a in alarms.open_for(staff.tx, stored.patient_id) if a.visit_id == stored.id}
    shown = ids_in(staff.form, "alarm")
    if not (is_current and own <= {*shown}):
        news = stored.ledger.since(seen)
        response = show(hosted(staff, stored, news=news, was_not_signed=True), "papers")
        response.status_code = 409
        return response
    if (visit := hosted(staff, stored)).host.context["obstacles"]:
        return show(visit, "papers")
    signing.sign(staff.tx, stored, own)
    return redirect(f"/visits/{stored.id}/record")


def review(staff: StaffRequest) -> Response:
    """The disagreements to settle, and the old answers to confirm."""
    stored = staff.get(tables.Visit)
    ledger = stored.ledger
    old = [ANSWER + name for name in ledger.content.carried]
    if not (stored.is_editable and (ledger.disagreements or old)):
        return redirect(f"/visits/{stored.id}")
    staff.tx.log("saw the visit", stored, often=True)
    words = VisitWording(staff.tx.consultation(stored.model_id))
    return staff.render("review", visit=stored, ledger=ledger, old=old, words=words)


def resolve(staff: StaffRequest) -> Response:
    stored = staff.get(tables.Visit)
    shown = stored.ledger.as_seen(seen_by(staff.form))
    changes = {}
    for key, versions in shown.versions.items():
        choices = {str(entry.id): entry.given[key] for entry in versions} | {"remove": ABSENT}
        if together := shown.together(key):
            choices["all"] = together
        if (choice := staff.form.text(f"keep:{key}")) in choices:
            changes[key] = choices[choice]
    try:
        content_of(shown.parts | {key: x for key, x in changes.items() if x is not ABSENT})
    except msgspec.ValidationError:
        raise InputError("Together those are too many. Keep one of them.") from None
    visits.append(staff.tx, stored, changes, shown)
    return redirect(f"/visits/{stored.id}/review")


def ids_in(form: Form, name: str) -> tuple[int, ...]:
    words = " ".join(form.fields.getlist(name)).split()
    if any(whole_number(word) is None for word in words):
        raise InputError(DAMAGED)
    return tuple(map(int, words))


def seen_by(form: Form) -> Seen:
    if seen := ids_in(form, "seen"):
        return seen
    raise InputError(DAMAGED)


def hosted(
    staff: StaffRequest,
    stored: tables.Visit,
    visit: StoredConsultation | None = None,
    seen: Seen = (),
    news: list[tables.VisitEntry] | None = None,
    was_not_signed: bool = False,
    read_only: bool = False,
) -> StoredConsultation:
    """The consultation, with the clinic's heading and notices. By default it has `seen` all."""
    tx, patient, ledger = staff.tx, stored.patient, stored.ledger
    visit = visit or StoredConsultation(staff, stored, ledger.content)
    seen, words = seen or ledger.seen, VisitWording(visit.consultation)
    age = ledger.content.answers.get("age")
    forms = (link for link in links.live(tx, patient.id) if link.visit_id == stored.id)
    name, day = visits.heading(stored)
    is_open = stored.state == "open"
    drafts = (v for v in visits.of(tx, patient.id) if v.state == "open" and v is not stored)
    visit.host = Host(
        action=f"/visits/{stored.id}{'/papers' if read_only else ''}",
        template="clinic/host.html",
        fields={"seen": " ".join(map(str, seen))},
        context={
            "stored": stored,
            "ledger": ledger,
            "words": words,
            "obstacles": [*signing.obstacles(ledger), *(["stale"] if visit.has_stale_edit else [])],
            "alarms": alarms.open_for(tx, patient.id),
            "news": words.entries(news or ()),
            "unseen": words.entries(ledger.since(seen)),
            "was_not_signed": was_not_signed,
            "is_answering": any(not link.finished for link in forms),
            "odd_age": age if age and abs(stored.day.year - patient.born - age) > 1.5 else None,
            "answered_at": is_open and visits.is_old(tx, stored) and visits.answered_at(stored),
            "other_drafts": list(drafts) if is_open else (),
            "before": timeline.before(tx, stored) if ledger.content.carried else ((), ()),
        },
        patient=name,
        date=day,
        stored=True,
        read_only=read_only,
    )
    return visit


routes = [
    get("/visits/{id:int}", open_visit),
    post("/visits/{id:int}", proceed),
    get("/visits/{id:int}/review", review),
    post("/visits/{id:int}/review", resolve, review),
]
