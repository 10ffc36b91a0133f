"""A consultation's output: the note, the letters, the patient's sheets, and files."""

from difflib import ndiff

from starlette.responses import Response

from cupula.consult.answers_file import answers_json
from cupula.consult.decision import PAPER_LIMIT, Edit
from cupula.consult.disorders import short_name
from cupula.consult.record import record
from cupula.consult.views import handout
from cupula.consult.views.detail import detail
from cupula.consult.views.editing import Paper
from cupula.consult.views.papers import editable
from cupula.consult.views.printing import as_html
from cupula.consult.views.risk_assessment import risk_assessment
from cupula.consult.views.sheets import Handout
from cupula.records import to_json
from cupula.web.consultation.visit import Draft, DraftVisit
from cupula.web.forms import Form
from cupula.web.pages import download

SHEETS = {
    "handout": "Handout",
    "home_manoeuvre": "Manoeuvre to do at home",
    "other_ear": "Manoeuvre for the other ear",
    "exercises": "Balance exercises",
}


def overview(visit: DraftVisit, _: str = "") -> Response:
    note, *written = _editable(visit).values()
    case = record(visit.assessment)
    return visit.render(
        "papers",
        "papers",
        note=note,
        letters=written,
        plan=case.plan,
        unsided=[short_name(each.name) for each in case.diagnoses if each.lacks_side],
        sheets={name: SHEETS[name] for name in sheets_of(visit)},
    )


def sheets(visit: DraftVisit, name: str) -> Response:
    """One of the patient's sheets, or all of them."""
    available = sheets_of(visit)
    chosen = [available[name]] if name in available else available.values()
    pages = [as_html(sheet, visit.host.patient, visit.host.date) for sheet in chosen]
    return visit.render("sheets", f"sheets:{name}", sheets=pages)


def letter(visit: DraftVisit, name: str) -> Response:
    """The letter of that name, or else the most urgent one."""
    if name == "detail":
        text = detail(visit.assessment)
        return visit.render("letter", "letter:detail", title="Full detail", text=text, paper=None)
    _, *written = _editable(visit).values()
    paper = next((each for each in written if each.name == name), written[0])
    return visit.render("letter", f"letter:{name}", title=paper.title, text=paper.text, paper=paper)


def editor(visit: DraftVisit, name: str) -> Response:
    if (paper := _editable(visit).get(name)) is None:
        return overview(visit)
    was = visit.decision.edits[name].of if paper.is_stale else paper.drafted
    changes = [
        line for line in ndiff(_sentences(was), _sentences(paper.drafted)) if line[0] in "+-"
    ]
    return visit.render(
        "edit", f"edit:{name}", paper=paper, was=was, changes=changes, limit=PAPER_LIMIT
    )


def record_edit(visit: DraftVisit, form: Form) -> None:
    """Save an edit on leaving its page. Only its own button marks it as up to date."""
    name, edits = form.text("page").removeprefix("edit:"), dict(visit.decision.edits)
    basis = paragraphs(form, "drafted" if form.text("go").startswith("keep:") else "was")
    text = paragraphs(form, "wording")
    edits.pop(name, None)
    visit.decide(edits=edits | ({name: Edit(text, basis)} if text and text != basis else {}))


def keep_edit(_: DraftVisit, name: str) -> str:
    return "papers" if name == "note" else f"letter:{name}"


def discard_edit(visit: DraftVisit, name: str) -> str:
    visit.decide(edits={key: edit for key, edit in visit.decision.edits.items() if key != name})
    return keep_edit(visit, name)


def save(visit: DraftVisit, _: str) -> Response:
    return answers_download(visit.draft)


def fhir(visit: DraftVisit, _: str) -> Response:
    resource = risk_assessment(visit.assessment)
    return download(to_json(resource), "risk-assessment.json", "application/fhir+json")


def answers_download(draft: Draft) -> Response:
    return download(answers_json(draft.answers, draft.decision), "answers.json", "application/json")


def sheets_of(visit: DraftVisit) -> dict[str, Handout]:
    """A quick tool has taken no history, so it has only the manoeuvre to hand over."""
    pages = handout.handouts(visit.assessment)
    return {n: page for n, page in pages.items() if n == "home_manoeuvre" or not visit.draft.tool}


def paragraphs(form: Form, name: str) -> str:
    return "\n".join(form.text(name).splitlines())


def _editable(visit: DraftVisit) -> dict[str, Paper]:
    papers = editable(record(visit.assessment), visit.host.patient, visit.host.date)
    return {paper.name: paper for paper in papers}


def _sentences(text: str) -> list[str]:
    return [each for each in text.replace(". ", ".\n").splitlines() if each]
