"""Routes that run each request as one transaction, which is committed before the response."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.consult.disorders import title_of
from cupula.errors import InputError
from cupula.registry.database import Clinic, MissingError, Transaction
from cupula.registry.tables import Base
from cupula.registry.visits import day_in_words
from cupula.web.forms import Form, read_form, whole_number
from cupula.web.pages import Viewer, render, templates, viewer

T = TypeVar("T", bound=Base)


@dataclass(frozen=True)
class StaffRequest:
    """One request from a member of staff."""

    request: Request
    form: Form
    tx: Transaction
    """Its first query takes the write lock, so do any slow work before that."""
    me: Viewer
    error: str = ""

    def get(self, table: type[T]) -> T:
        """The record that the address names."""
        return self.tx.get(table, self.request.path_params["id"])

    def number(self, name: str) -> int:
        """A whole number from the query string, or else 0."""
        return whole_number(self.request.query_params.get(name, "")) or 0

    def render(self, template: str, status: int = 200, **context: object) -> Response:
        status = 400 if self.error and status == 200 else status
        shared = {"error": self.error, "sent": self.form.text, "today": self.tx.today}
        return render(f"clinic/{template}.html", status, **shared | context)


Handler = Callable[[StaffRequest], Response]


def clinic_of(request: Request) -> Clinic:
    clinic: Clinic = request.app.state.clinic
    return clinic


def signed_in() -> Viewer:
    return viewer.get() or Viewer()


def _route(
    method: str, path: str, handler: Handler, on_error: Handler | None = None, **options: Any
) -> Route:
    """Bad input rolls the transaction back, and `on_error` then shows the form again as typed."""

    def run(request: Request, form: Form, step: Handler, error: str = "") -> Response:
        me = signed_in()
        try:
            with clinic_of(request).writing(me.name) as tx:
                return step(StaffRequest(request, form, tx, me, error))
        except MissingError as missing:
            raise HTTPException(404, str(missing)) from None
        except InputError as refusal:
            if error or not on_error:
                raise
            return run(request, form, on_error, str(refusal))

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(run, request, await read_form(request), handler)

    return Route(path, endpoint, methods=[method], name=handler.__name__, **options)


get, post = partial(_route, "GET"), partial(_route, "POST")


templates.filters.update(day=day_in_words, diagnosis=title_of)
templates.filters["moment"] = lambda at: f"{day_in_words(at)}, {at:%H:%M}"
