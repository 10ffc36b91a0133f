"""The pages that take head impulse exports, and the same as JSON."""

from functools import partial
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.errors import InputError
from cupula.files import MEGABYTE
from cupula.web.forms import read_form, whole_number
from cupula.web.pages import download, redirect, render
from cupula.web.studies.reading import open_table
from cupula.web.visitors import VisitorStore, remember

if TYPE_CHECKING:
    from cupula.web.vhit_results import VhitResults

UPLOAD_LIMIT = 100 * MEGABYTE
CHOICES = ("positive", "file_names", "sheet", "encoding")


async def show(request: Request) -> Response:
    choices = {name: request.query_params.get(name, "") for name in CHOICES}
    return render("vhit.html", error="", choices=choices)


async def submit(request: Request) -> Response:
    """The results get an address, so that Back and a reload find them again."""
    from cupula.web.vhit_results import VhitResults

    form = await read_form(request)
    choices = {name: form.text(name) for name in CHOICES}
    try:
        results = await run_in_threadpool(VhitResults, form, choices)
    except InputError as error:
        return render("vhit.html", 400, error=str(error), choices=choices)
    _store(request).make_room(request)
    _store(request).put(request, results)
    return remember(request, redirect(f"/vhit/{results.key}"))


async def submit_json(request: Request) -> Response:
    from cupula.web.vhit_results import results_json

    return await run_in_threadpool(results_json, await read_form(request))


async def show_results(request: Request) -> Response:
    return await run_in_threadpool(_results(request).page)


async def choose_baseline(request: Request) -> Response:
    results, test = _results(request), whole_number((await read_form(request)).text("test"))
    chosen = [*results.baselines, -1 if test is None else test]
    await run_in_threadpool(results.batch.followed, chosen)  # raises if it cannot be a baseline
    results.baselines = chosen
    return redirect(f"/vhit/{results.key}")


async def save_table(rows: str, request: Request) -> Response:
    table = await run_in_threadpool(_results(request).table, rows)
    return download(table.data, table.name, "text/csv")


async def study_table(rows: str, request: Request) -> Response:
    return await open_table(request, await run_in_threadpool(_results(request).table, rows))


async def forget(request: Request) -> Response:
    _store(request).remove(_results(request))
    return redirect("/vhit")


def _store(request: Request) -> VisitorStore["VhitResults"]:
    store: VisitorStore[VhitResults] = request.app.state.head_impulses
    return store


def _results(request: Request) -> "VhitResults":
    return _store(request).get(request, request.path_params["key"])


routes = [
    Route("/vhit", show),
    Route("/vhit", submit, methods=["POST"], max_body_size=UPLOAD_LIMIT),
    Route("/vhit/{key}", show_results),
    Route("/vhit/{key}/tests.csv", partial(save_table, "tests")),
    Route("/vhit/{key}/patients.csv", partial(save_table, "patients")),
    Route("/vhit/{key}/visits.csv", partial(save_table, "visits")),
    Route("/vhit/{key}/study", partial(study_table, "patients"), methods=["POST"]),
    Route("/vhit/{key}/study-visits", partial(study_table, "visits"), methods=["POST"]),
    Route("/vhit/{key}/baseline", choose_baseline, methods=["POST"]),
    Route("/vhit/{key}/forget", forget, methods=["POST"]),
    Route("/api/vhit", submit_json, methods=["POST"], max_body_size=UPLOAD_LIMIT),
]
