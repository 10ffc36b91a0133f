"""Responses: pages, downloads, JSON and errors."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import jinja2
import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from cupula.consult import local
from cupula.consult.prognosis import LATEST_DAY, RECOVERED, curve
from cupula.consult.results import VERDICT_WORDS
from cupula.consult.views import audiogram, medicines
from cupula.forms.catalogue import labels
from cupula.records import to_json
from cupula.version import VERSION

T = TypeVar("T")

ERROR_TITLES = {
    403: "Not accepted",
    404: "Nothing here",
    405: "Nothing here",
    413: "Too large",
    500: "Something went wrong",
    503: "Cupula is busy",
    507: "Nothing was saved",
}


@dataclass(frozen=True)
class Viewer:
    """The user of a clinic's page. The name is empty if they have not signed in."""

    name: str = ""
    is_administrator: bool = False
    session_id: int = 0
    alarms: int = 0
    is_example: bool = False


viewer = ContextVar[Viewer | None]("viewer", default=None)
"""None where there is no clinic."""

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("cupula.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(
    version=VERSION, curve=curve, latest_day=LATEST_DAY, verdict_words=VERDICT_WORDS
)
templates.globals.update(viewer=viewer.get, local_knowledge=local.current, recovered_gain=RECOVERED)
templates.globals.update(is_offline=False)  # the offline app has no studies and no vHIT
templates.filters.update(zip=zip, labels=labels, thousands="{:,}".format, json=to_json)
templates.filters.update(audiogram_drawing=audiogram.drawing, audiogram_summary=audiogram.summary)
templates.filters.update(medicine_kinds=medicines.kinds, medicine_fault=medicines.fault)


def render(template: str, /, status: int = 200, **context: object) -> HTMLResponse:
    return HTMLResponse(templates.get_template(template).render(context), status)


def or_404(found: T | None) -> T:
    if not found:
        raise HTTPException(404)
    return found


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def download(content: str | bytes, name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, media_type=media_type, headers={"content-disposition": disposition})


def error_response(request: Request, status: int, message: str) -> Response:
    """An error as JSON under /api/, and as a page anywhere else."""
    if request.scope["path"].startswith("/api/"):
        return as_json({"error": message}, status)
    title = ERROR_TITLES.get(status, "That could not be used")
    return render("error.html", status, title=title, error=message)
