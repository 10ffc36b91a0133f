"""The web app: its routes, behind its guards."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Match, Mount, Route
from starlette.staticfiles import StaticFiles

from cupula.consult.consultation import Consultation
from cupula.errors import InputError
from cupula.models.model import Model
from cupula.web import consultation, json_api, models, prognosis, vhit
from cupula.web.forms import FORM_LIMIT
from cupula.web.guards import Guards
from cupula.web.pages import error_response, redirect
from cupula.web.site import LOCAL, Site
from cupula.web.studies import reading, running
from cupula.web.studies.workspace import Workspace
from cupula.web.visitors import VisitorStore

if TYPE_CHECKING:
    from cupula.registry.database import Clinic

NO_SUCH_PAGE = "There is no page at this address."
# Python asks Windows's registry for these, which other programs often set to text/plain.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    model: Model | None = None,
    *,
    warm_up: bool = False,
    clinic: "Clinic | None" = None,
    site: Site = LOCAL,
) -> Starlette:
    """`model` does the interview, behind the safety screen. The default is `history`.

    A `clinic` adds its own pages, and puts all the others behind its sign-in.
    """
    site.require_safe(has_accounts=clinic is not None)
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    clinic_routes: list[BaseRoute] = []
    middleware = [Middleware(Guards, site, is_clinic=clinic is not None)]
    if clinic:
        from cupula.web.clinic import gate, routes

        clinic_routes += routes
        middleware.append(Middleware(gate.RequireSignIn, clinic))
    app = Starlette(
        routes=[
            Route("/health", _health),
            *clinic_routes,
            *consultation.routes,
            *prognosis.routes,
            *json_api.routes,
            *vhit.routes,
            *models.routes,
            *reading.routes,
            *running.routes,
            Mount("/static", StaticFiles(packages=[("cupula.web", "static")])),
        ],
        middleware=[*middleware, Middleware(RequestBodyLimitMiddleware, FORM_LIMIT)],
        exception_handlers={InputError: _refuse, HTTPException: _refuse},
        lifespan=_lifespan,
    )
    app.state.clinic = clinic
    app.state.consultation = Consultation(model)
    app.state.models = VisitorStore("model")
    app.state.head_impulses = VisitorStore("result")
    app.state.workspace = Workspace(warm_up)
    return app


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    if app.state.clinic:
        from cupula.registry.patients import finish_erasures

        finish_erasures(app.state.clinic)
    yield
    app.state.models.clear()
    app.state.head_impulses.clear()
    await app.state.workspace.close()
    if app.state.clinic:  # a service's stop signal ends the process as soon as this returns
        app.state.clinic.close()


def _health(request: Request) -> Response:
    clinic: Clinic | None = request.app.state.clinic
    trouble = clinic.trouble() if clinic else ""
    return PlainTextResponse(trouble, 503 if trouble else 200)


async def _refuse(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return error_response(request, 400, str(error))
    if error.status_code == 405 and request.method == "GET" and (page := _page_above(request)):
        return redirect(page)
    message = NO_SUCH_PAGE if error.detail == "Not Found" else error.detail
    response = error_response(request, error.status_code, message)
    response.headers.update(error.headers or {})
    return response


def _page_above(request: Request) -> str:
    """The nearest page above a POST-only address, which Back or a reload can ask for."""
    path: str = request.scope["path"]
    if path.startswith("/api/"):
        return ""
    while path := path.rpartition("/")[0]:
        scope = {**request.scope, "path": path}
        if any(route.matches(scope)[0] == Match.FULL for route in request.app.routes):
            return quote(path)
    return "/"
