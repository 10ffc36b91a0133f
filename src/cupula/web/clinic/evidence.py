"""The clinic's track record, and its visits as a cohort."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.consult.prognosis import SEVERITY_WORDS
from cupula.registry import follow_up, timeline
from cupula.registry.track_record import misses, track_record
from cupula.web.clinic.record import DIAGNOSES
from cupula.web.clinic.routing import StaffRequest, clinic_of, get, post, signed_in
from cupula.web.forms import Form, Upload, read_form
from cupula.web.pages import download
from cupula.web.studies.reading import open_table
from cupula.web.studies.workspace import workspace_of

TABLE = "clinic.csv"


def show(staff: StaffRequest) -> Response:
    with staff.tx.clinic.reading() as tx:
        found, missed = track_record(tx), misses(tx)
    page = staff.render(
        "track_record",
        found=found,
        missed=missed,
        severities=SEVERITY_WORDS,
        outcome_weeks=timeline.OUTCOME_WEEKS,
        tables=follow_up.TABLES,
        diagnoses=DIAGNOSES,
    )
    staff.tx.log("saw the track record", often=True)
    return page


async def study(request: Request) -> Response:
    form = await read_form(request)
    while True:  # a patient may be erased while the table is being made
        erasures = clinic_of(request).erasures
        files = await run_in_threadpool(_files, request, form)
        if erasures == clinic_of(request).erasures:
            return await open_table(request, *files)


def close_studies(request: Request) -> None:
    """Close every user's studies of the cohort, since they hold an erased patient's rows."""
    clinic_of(request).erasures += 1
    workspace_of(request).tables.clear(lambda table: table.name == TABLE)


def table(staff: StaffRequest) -> Response:
    file, _ = _files(staff.request, staff.form)
    return download(file.data, file.name, "text/csv")


def codebook(staff: StaffRequest) -> Response:
    _, file = _files(staff.request, staff.form)
    return download(file.data, file.name, "application/toml")


def _files(request: Request, form: Form) -> tuple[Upload, Upload]:
    chosen = form.text("table") or follow_up.VISITS, form.text("diagnosis") or None
    rows, described = follow_up.exported(clinic_of(request), signed_in().name, *chosen)
    return Upload(TABLE, rows), Upload("clinic.codebook.toml", described.encode())


routes = [
    get("/track-record", show),
    Route("/cohort/study", study, methods=["POST"]),
    post("/cohort/table", table, show),
    post("/cohort/codebook", codebook, show),
]
