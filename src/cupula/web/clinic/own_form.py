"""What a patient's two forms share. A warning reaches the patient even if nothing can be saved."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula import knowledge
from cupula.consult.translation import ENGLISH, Translator, languages, translator
from cupula.errors import InputError
from cupula.forms.catalogue import FOR_THE_PATIENT, QUESTIONS
from cupula.forms.questions import Question
from cupula.registry import links
from cupula.registry.content import PATIENT
from cupula.registry.database import StorageError, Transaction
from cupula.registry.tables import Link
from cupula.web.clinic.routing import clinic_of
from cupula.web.forms import Form, read_form
from cupula.web.pages import render

WARNING_SIGNS: list[str] = knowledge.read("handout")["warning_signs"]


@dataclass
class PatientRequest:
    """One request from a patient. `alarm` is how urgently they have been told to get help."""

    tx: Transaction
    link: Link
    form: Form
    address: str
    _: Translator
    alarm: str = ""

    def render(self, template: str, status: int = 200, **context: object) -> Response:
        shared = {"_": self._, "address": self.address, "alarm": self.alarm}
        return _page(template, status, **shared, **context)


@cache
def questions_in(language: str) -> dict[str, Question]:
    """The only questions that a patient's form accepts, translated."""
    return {name: translator(language).question(QUESTIONS[name]) for name in FOR_THE_PATIENT}


def route(path: str, handler: Callable[[PatientRequest], Response], for_a_visit: bool) -> Route:
    def run(request: Request, form: Form) -> Response:
        clinic, patient = clinic_of(request), None
        try:
            with clinic.writing(PATIENT) if form.fields else clinic.reading() as tx:
                link = links.opened_by(tx, request.path_params["token"])
                if link is None or (link.visit_id is not None) != for_a_visit:
                    return _ended(form)
                language = _known(form.text("language"), link.content.language)
                patient = PatientRequest(tx, link, form, request.url.path, translator(language))
                return handler(patient)
        except (StorageError, InputError) as error:
            _ = patient._ if patient else translator(_known(form.text("language")))
            can_retry = isinstance(error, StorageError)
            return _page(
                "unsaved",
                507 if can_retry else 400,
                _=_,
                address=request.url.path,
                alarm=patient and patient.alarm,
                again=form.fields.multi_items() if can_retry else (),
            )

    async def endpoint(request: Request) -> Response:
        form = await read_form(request)
        return await run_in_threadpool(run, request, form)

    return Route(path, endpoint, methods=["GET", "POST"], name=handler.__name__)


def _ended(form: Form) -> Response:
    """The page for an expired link. It is in every language, unless the form names one."""
    own = _known(form.text("language"))
    every = map(translator, [own] if form.text("language") else languages())
    return _page("expired", 404, _=translator(own), every=every, was_sent=bool(form.fields))


def _known(*choices: str) -> str:
    return next((language for language in choices if language in languages()), ENGLISH)


def _page(template: str, status: int, **context: object) -> Response:
    shared = {"languages": languages(), "warning_signs": WARNING_SIGNS}
    return render(f"patient/{template}.html", status, **shared | context)
