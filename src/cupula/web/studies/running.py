"""The pages that start a study, watch it, and hand over what it made."""

import io
import zipfile

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict, MultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

import cupula
from cupula.errors import InputError
from cupula.models.storage import BUNDLED, load_model
from cupula.studies import specs
from cupula.studies.folder import REPORT
from cupula.studies.spec import Option, Spec
from cupula.web.forms import Form, Upload, decode, read_form
from cupula.web.models import MODEL_LIMIT, interview_with, open_models
from cupula.web.pages import download, or_404, redirect, render
from cupula.web.studies.corrections import in_web_terms, with_columns_ticked
from cupula.web.studies.options import blank_form, chosen, in_words
from cupula.web.studies.workspace import StudyRequest, StudyRun, table_of, workspace_of

REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
ARCHIVE = "study.zip"


async def show_form(request: Request) -> Response:
    spec = _spec_of(request)
    return _form_page(request, spec, blank_form(spec, table_of(request).reading))


async def show_form_again(request: Request) -> Response:
    order = _run_of(request).order
    spec, typed = specs()[order.function], MultiDict(order.typed)
    for option in spec.options:
        offered = _models(request, option).items() if option.name in order.models else ()
        for value, (_, model) in offered:
            if model == order.models[option.name]:
                typed[option.name] = value
    return _form_page(request, spec, typed)


async def start(request: Request) -> Response:
    table, spec, form = table_of(request), _spec_of(request), await read_form(request)
    workspace = workspace_of(request)
    async with table.lock:
        if table.reading is None:
            return redirect(table.address)
        try:
            order = _order(request, spec, form)
            codebook = with_columns_ticked(table.codebook, table.reading, form)
            if codebook != table.codebook and (error := await workspace.read(table, codebook)):
                raise InputError(error)
        except InputError as fault:
            return _form_page(request, spec, form.fields, in_web_terms(fault.message))
        number = workspace.start(table, order)
    return redirect(f"{table.address}/runs/{number}")


def _order(request: Request, spec: Spec, form: Form) -> StudyRequest:
    title, models, options = spec.title, {}, chosen(form, spec.every_option)
    for option in spec.options:
        if option.kind == "model" and (found := _chosen_model(request, form, option)):
            title, models[option.name] = f"{spec.title}: {found[0]}", found[1]
        if "column" in option.kind and form.text(option.name) in form.fields.getlist("exclude"):
            raise InputError(f"{option.label}: that column is also ticked to be left out.")
    summary = in_words(options, spec.every_option)
    return StudyRequest(spec.function, options, models, title, summary, form.fields)


async def calculate(request: Request) -> Response:
    """A study that needs no table: its form, and its answer once that is sent."""
    spec = _spec_of(request, reads_table=False)
    typed, results, error = blank_form(spec), None, ""
    if request.method == "POST":
        form = await read_form(request)
        typed = form.fields
        try:
            options = chosen(form, spec.options)
            results = await run_in_threadpool(lambda: getattr(cupula, spec.function)(**options))
        except InputError as fault:
            error = in_web_terms(fault.message)
    context = {"spec": spec, "typed": typed, "results": results, "error": error}
    return render("studies/calculation.html", 400 if error else 200, **context)


async def show(request: Request) -> Response:
    table, number = table_of(request), request.path_params["number"]
    return render("studies/run.html", table=table, run=_run_of(request), number=number)


async def cancel(request: Request) -> Response:
    _run_of(request).job.cancel()
    return redirect(request.url.path.removesuffix("/cancel"))


async def remove(request: Request) -> Response:
    form = await read_form(request)
    table, run = table_of(request), _run_of(request)
    if not form.text("confirmed"):
        return render("studies/remove.html", table=table, run=run)
    run.job.cancel()
    del table.runs[request.path_params["number"]]
    return redirect(table.address)


async def interview(request: Request) -> Response:
    return await interview_with(request, or_404(_run_of(request).model))


async def report(request: Request) -> Response:
    html = or_404(_run_of(request).files.get(REPORT))
    return HTMLResponse(html, 200, {"content-security-policy": REPORT_POLICY})


async def save(request: Request) -> Response:
    name, files = request.path_params["name"], _run_of(request).files
    if name == ARCHIVE and files:
        return download(await run_in_threadpool(_zipped, files), name, "application/zip")
    return download(or_404(files.get(name)), name.rpartition("/")[2], "application/octet-stream")


def _form_page(
    request: Request, spec: Spec, typed: ImmutableMultiDict[str, str], error: str = ""
) -> Response:
    table = table_of(request)
    if table.reading is None:
        return redirect(table.address)
    shown = ticked = [column.name for column in table.reading.columns if column.left_out]
    if error:
        shown = decode(typed.get("shown_exclude", "[]"), list[str])
        ticked = typed.getlist("exclude")
    return render(
        "studies/form.html",
        400 if error else 200,
        table=table,
        spec=spec,
        models={o.name: _models(request, o) for o in spec.options if o.kind == "model"},
        typed=typed,
        shown=shown,
        ticked=ticked,
        error=error,
    )


def _chosen_model(request: Request, form: Form, option: Option) -> tuple[str, Upload | str] | None:
    name, model = _models(request, option).get(form.text(option.name), ("", None))
    if file := form.file(f"{option.name}_file"):
        name, model = file.name, file
    if model is None:
        if option.required:
            raise InputError("Choose the model, or its file.")
        return None
    if isinstance(model, Upload) and table_of(request).fitted(model):
        raise InputError(
            "That model was fitted to this table, so it would score too well here. Its own report "
            "has the cross-validated figure. To validate it, open a table of other patients."
        )
    return name, model


def _models(request: Request, option: Option) -> dict[str, tuple[str, Upload | str]]:
    """Each model that this visitor can choose, with its title."""
    models: dict[str, tuple[str, Upload | str]] = {}
    opened = open_models(request).owned(request)
    files = {each.key: (each.consultation.model.title, each.file) for each in opened}
    for table in workspace_of(request).tables.owned(request):
        for number, run in table.runs.items():
            if model := run.model:
                title = f"{run.order.title} (study {number} of {table.name})"
                models[f"{table.key}/{number}"] = title, model
            if isinstance(sent := run.order.models.get(option.name), Upload):
                files[f"{table.key}/{number}/sent"] = sent.name, sent
    for key, (title, file) in files.items():
        if all(file != model for _, model in models.values()):
            models[key] = title, file
    return models | {name: (load_model(name).title, name) for name in option.choices or BUNDLED}


def _spec_of(request: Request, reads_table: bool = True) -> Spec:
    spec = specs().get(request.path_params["function"])
    if spec is None or spec.reads_table != reads_table:
        raise HTTPException(404)
    return spec


def _run_of(request: Request) -> StudyRun:
    return or_404(table_of(request).runs.get(request.path_params["number"]))


def _zipped(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


routes = [
    Route("/studies/{key}/runs/{number:int}/remove", remove, methods=["POST"]),
    Route("/calculate/{function}", calculate, methods=["GET", "POST"]),
    Route("/studies/{key}/new/{function}", show_form),
    Route("/studies/{key}/new/{function}", start, methods=["POST"], max_body_size=MODEL_LIMIT),
    Route("/studies/{key}/runs/{number:int}", show),
    Route("/studies/{key}/runs/{number:int}/again", show_form_again),
    Route("/studies/{key}/runs/{number:int}/cancel", cancel, methods=["POST"]),
    Route("/studies/{key}/runs/{number:int}/interview", interview, methods=["POST"]),
    Route("/studies/{key}/runs/{number:int}/report", report),
    Route("/studies/{key}/runs/{number:int}/files/{name:path}", save),
]
