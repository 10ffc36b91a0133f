"""The pages that take a table, show how it was read, and let that be corrected."""

from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.errors import InputError
from cupula.files import MEGABYTE
from cupula.studies import specs
from cupula.web.forms import Form, Upload, decode, read_form
from cupula.web.models import open_models
from cupula.web.pages import download, or_404, redirect, render, templates
from cupula.web.studies import corrections
from cupula.web.studies.corrections import READING, TYPES, in_web_terms
from cupula.web.studies.messages import ColumnView, TableSource
from cupula.web.studies.workspace import OpenTable, table_of, workspace_of
from cupula.web.visitors import LIFETIME_MINUTES, remember

TABLE_LIMIT = 100 * MEGABYTE
EXAMPLES = {
    "simulated-questionnaire.csv": ("A small clinic", "A questionnaire, and a few diagnoses."),
    "simulated-registry.csv": ("A large registry", "Many questions, and seven diagnoses."),
    "simulated-recovery.csv": ("A recovery cohort", "Gains at baseline and at ten weeks."),
    "simulated-visits.csv": ("Visits over time", "A gain at each visit, and who had steroids."),
}


templates.globals["plain"] = in_web_terms


async def index(request: Request) -> Response:
    page = render(
        "studies/index.html",
        examples=EXAMPLES,
        specs=specs(),
        tables=workspace_of(request).tables.owned(request),
        models=open_models(request).owned(request),
        megabytes=TABLE_LIMIT // MEGABYTE,
        minutes=LIFETIME_MINUTES,
    )
    return remember(request, page)


async def upload(request: Request) -> Response:
    form = await read_form(request)
    if (name := form.text("example")) in EXAMPLES:
        return await open_table(request, Upload(name, b""), example=True)
    return await open_table(request, form.required_file("table"), form.file("codebook"))


async def open_table(
    request: Request, file: Upload, codebook: Upload | None = None, example: bool = False
) -> Response:
    """Read a table, and go to its page in Studies."""
    source = TableSource(file, example, added=(codebook,) if codebook else ())
    table, error = await workspace_of(request).open(request, source)
    if error and table.reading:
        return _table_page(table, error)
    return remember(request, redirect(table.address))


async def show(request: Request) -> Response:
    return _table_page(table_of(request))


async def read_again(request: Request) -> Response:
    table, form = table_of(request), await read_form(request)
    if table.retired:
        return redirect(table.address)
    async with table.lock:
        codebook = corrections.with_table_changes(table.codebook, form)
        added = () if form.text("start_afresh") else table.source.added
        if file := form.file("codebook"):
            added = (file,)
        typed = corrections.typed_options(form, table.reading)
        if error := await workspace_of(request).read(table, codebook, added, typed):
            return _table_page(table, error)
    return redirect(table.address)


async def settle(request: Request) -> Response:
    """Put the chosen answers in the codebook, and run again any study that they had stopped."""
    table, form = table_of(request), await read_form(request)
    workspace = workspace_of(request)
    async with table.lock:
        if table.retired:
            return redirect(table.address)
        if error := await workspace.read(table, corrections.with_answers(table.codebook, form)):
            return _table_page(table, error)
        for number, run in table.runs.items():
            if str(number) == form.text("run") and run.job.suggestions:
                again = workspace.start(table, run.order)
                table.runs.pop(number, None)
                return redirect(f"{table.address}/runs/{again}")
    return redirect(table.address)


async def correct_column(request: Request) -> Response:
    table, form = table_of(request), await read_form(request)
    async with table.lock:
        try:
            codebook = corrections.with_column_changes(table.codebook, _column_of(request), form)
            error = await workspace_of(request).read(table, codebook)
        except InputError as fault:
            error = str(fault)
    if error:
        return await show_column(request, form, error)
    return redirect(f"{table.address}#columns")


async def codebook(request: Request) -> Response:
    return download(or_404(table_of(request).codebook_file), "codebook.toml", "application/toml")


async def remove(request: Request) -> Response:
    table, form = table_of(request), await read_form(request)
    if not form.text("confirmed"):
        return render("studies/remove.html", table=table, run=None)
    workspace_of(request).tables.remove(table)
    return redirect("/studies")


def _table_page(table: OpenTable, error: str = "") -> Response:
    return render(
        "studies/table.html",
        400 if error else 200,
        error=error or table.error,
        table=table,
        shown=corrections.shown_of_table(table.codebook, table.reading),
        specs=specs(),
        options=READING,
        types=TYPES,
        minutes=LIFETIME_MINUTES,
    )


def _column_of(request: Request) -> ColumnView:
    reading = table_of(request).reading
    for column in reading.columns if reading else ():
        if column.key == request.path_params["column"]:
            return column
    raise HTTPException(404, "That column is no longer there. Go back to the table's page.")


async def show_column(request: Request, refused: Form | None = None, error: str = "") -> Response:
    table, column = table_of(request), _column_of(request)
    shown = corrections.shown_of_column(table.codebook, column)
    return render(
        "studies/column.html",
        400 if error else 200,
        error=error,
        table=table,
        column=column,
        entry=table.codebook.entry(column.header),
        shown=decode(refused.text("shown") or "{}", dict[str, str]) if refused else shown,
        typed=refused.fields if refused else ImmutableMultiDict(shown),
        types=TYPES,
    )


routes = [
    Route("/studies", index),
    Route("/studies", upload, methods=["POST"], max_body_size=TABLE_LIMIT),
    Route("/studies/{key}", show),
    Route("/studies/{key}", read_again, methods=["POST"], max_body_size=TABLE_LIMIT),
    Route("/studies/{key}/columns/{column}", show_column),
    Route("/studies/{key}/columns/{column}", correct_column, methods=["POST"]),
    Route("/studies/{key}/suggestions", settle, methods=["POST"]),
    Route("/studies/{key}/codebook.toml", codebook),
    Route("/studies/{key}/remove", remove, methods=["POST"]),
]
