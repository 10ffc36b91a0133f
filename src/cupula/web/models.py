"""Which model does the interview: the server's, or one that a visitor has opened."""

from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.consult.consultation import Consultation
from cupula.files import MEGABYTE
from cupula.models.storage import parse_model
from cupula.web.forms import Upload, read_form
from cupula.web.pages import redirect
from cupula.web.visitors import StoredItem, VisitorStore, remember

MODEL_LIMIT = 20 * MEGABYTE


@dataclass
class OpenModel(StoredItem):
    file: Upload
    consultation: Consultation


def open_models(request: Request) -> VisitorStore[OpenModel]:
    store: VisitorStore[OpenModel] = request.app.state.models
    return store


def consultation_for(request: Request, key: str = "") -> Consultation:
    default: Consultation = request.app.state.consultation
    return open_models(request).get(request, key).consultation if key else default


async def interview_with(request: Request, file: Upload) -> Response:
    """Open a model file, unless it is open already, and go to its safety screen."""
    store = open_models(request)
    opened = next((each for each in store.owned(request) if each.file == file), None)
    if opened is None:
        loaded = await run_in_threadpool(lambda: Consultation(parse_model(file.data, file.name)))
        opened = store.put(request, OpenModel(file, loaded))
    return remember(request, redirect(f"/consultation?model={opened.key}"))


async def upload(request: Request) -> Response:
    form = await read_form(request)
    return await interview_with(request, form.required_file("model"))


async def remove(request: Request) -> Response:
    store = open_models(request)
    store.remove(store.get(request, request.path_params["key"]))
    return redirect("/studies")


routes = [
    Route("/models", upload, methods=["POST"], max_body_size=MODEL_LIMIT),
    Route("/models/{key}/remove", remove, methods=["POST"]),
]
