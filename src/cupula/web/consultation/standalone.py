"""The consultation with no clinic behind it: the server keeps nothing."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from cupula.consult.answers_file import SIZE_LIMIT, parse_case
from cupula.consult.reading import UnreadableAnswersError
from cupula.consult.tools import TOOLS
from cupula.consult.views.printing import STYLESHEET
from cupula.simulate.patients import PATIENTS
from cupula.web.consultation.concluding import result
from cupula.web.consultation.flow import advance, show
from cupula.web.consultation.papers import answers_download
from cupula.web.consultation.visit import Draft, DraftVisit
from cupula.web.forms import Upload, read_form
from cupula.web.models import consultation_for
from cupula.web.pages import or_404, render


async def home(request: Request) -> Response:
    return render("home.html", patients=PATIENTS, tools=TOOLS)


async def tools(request: Request) -> Response:
    return render("tools.html", tools=TOOLS)


async def start(request: Request) -> Response:
    key = request.query_params.get("model", "")
    return show(DraftVisit(consultation_for(request, key), Draft(model=key)))


async def start_tool(request: Request) -> Response:
    tool = or_404(TOOLS.get(name := request.path_params["name"]))
    return show(DraftVisit(consultation_for(request), Draft(tool.presumes, tool=name)))


async def example(request: Request) -> Response:
    patient = or_404(PATIENTS.get(request.path_params["name"]))
    visit = DraftVisit(consultation_for(request), Draft(patient.answers))
    return result(visit, story=patient.story)


async def proceed(request: Request) -> Response:
    form = await read_form(request)
    draft = Draft.of(form)
    try:
        consultation = consultation_for(request, draft.model)
    except HTTPException as gone:
        return render("consultation/expired.html", 404, error=gone.detail, draft=draft)
    visit = DraftVisit(consultation, draft)
    if saved := form.file("saved"):
        return _reopen(visit, saved)
    if "visit" not in form.fields:  # another page has sent some answers, such as gains
        return show(DraftVisit(consultation, Draft(dict(form.fields))), "ticks:screen")
    return show(visit, advance(visit, form))


async def save_answers(request: Request) -> Response:
    """It needs no model, so answers can be saved even after theirs has expired."""
    return answers_download(Draft.of(await read_form(request)))


async def sheet_styles(request: Request) -> Response:
    return FileResponse(STYLESHEET, media_type="text/css")


def _reopen(visit: DraftVisit, saved: Upload) -> Response:
    try:
        answers, decision = parse_case(saved.data, saved.name, visit.consultation)
    except UnreadableAnswersError as refusal:
        return render("consultation/refused.html", 400, refusal=refusal)
    draft = Draft(answers, decision=decision, model=visit.draft.model)
    return show(DraftVisit(visit.consultation, draft), "result")


routes = [
    Route("/consultation", proceed, methods=["POST"], max_body_size=SIZE_LIMIT),
    Route("/consultation", start),
    Route("/consultation/answers.json", save_answers, methods=["POST"]),
    Route("/examples/{name}", example),
    Route("/tools", tools),
    Route("/tools/{name}", start_tool),
    Route("/static/sheet.css", sheet_styles),
    Route("/", home),
]
