"""The web app: its routes, behind its guards."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cupula.errors import InputError
from cupula.web import vhit
from cupula.web.guards import Guards
from cupula.web.pages import error_response, render

NO_SUCH_PAGE = "There is no page at this address."


def create_app() -> Starlette:
    return Starlette(
        routes=[
            Route("/", _home),
            *vhit.routes,
            Route("/health", _health),
            Mount("/static", StaticFiles(packages=[("cupula.web", "static")])),
        ],
        middleware=[Middleware(Guards)],
        exception_handlers={InputError: _refuse, HTTPException: _refuse},
    )


async def _home(request: Request) -> Response:
    return render("base.html", title="Cupula")


async def _health(request: Request) -> Response:
    return Response()


async def _refuse(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return error_response(request, 400, str(error))
    message = NO_SUCH_PAGE if error.detail == "Not Found" else error.detail
    response = error_response(request, error.status_code, message)
    response.headers.update(error.headers or {})
    return response
