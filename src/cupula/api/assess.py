"""One patient: the consultation and the prognosis."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from cupula.consult.answers_file import (
    DECISION,
    SIZE_LIMIT,
    Case,
    answers_json,
    parse_case,
    read_case,
)
from cupula.consult.consultation import Consultation
from cupula.consult.prognosis import prognosis
from cupula.consult.results import Assessment
from cupula.consult.translation import translator
from cupula.consult.views import printing
from cupula.consult.views.detail import detail
from cupula.consult.views.handout import handouts
from cupula.consult.views.note import note as note_of
from cupula.consult.views.referral import referral as referral_of
from cupula.consult.views.risk_assessment import risk_assessment
from cupula.errors import InputError
from cupula.files import PathLike, check_outputs, read_bytes, write_files
from cupula.models.storage import ModelSource, load_model
from cupula.records import to_json

__all__ = ["assess", "prognosis"]

Interviewer = Callable[[Consultation, Case, str], Case]


def assess(
    answers: Mapping[str, object] | PathLike | None = None,
    *,
    model: ModelSource = "history",
    setting: str | None = None,
    language: str | None = None,
    note: PathLike | None = None,
    full: bool = False,
    referral: PathLike | None = None,
    handout: PathLike | None = None,
    save: PathLike | None = None,
    fhir: PathLike | None = None,
    subject: str | None = None,
    force: bool = False,
    interviewer: Interviewer | None = None,
) -> Assessment:
    """Assess a patient from their answers, or from a file of them.

    `note` (in every detail if `full`), `referral`, `handout` (in the patient's `language`, with its
    pictures if the name ends in .html), `save` (the answers) and `fhir` (a RiskAssessment about
    `subject`) name files to write. One that holds something else is replaced only with `force`.
    An `interviewer` is given the case so far and the language, and returns it with any more.
    """
    outputs = [Path(path) for path in (note, referral, handout, save, fhir) if path is not None]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("Two outputs have the same name. Give each its own file.")
    consultation = Consultation(load_model(model))
    case = _case(answers, consultation)
    language = translator(language or case.decision.language).language
    case = Case(case.answers, replace(case.decision, language=language))
    if setting is not None:
        case.answers.update(consultation.read({"setting": setting}))

    if interviewer:  # check first, so that a long interview is not lost
        check_outputs(outputs, (answers, model), force=force)
        case = interviewer(consultation, case, language)
    assessment = consultation.assess(*case)
    views: tuple[tuple[PathLike | None, Callable[[], str]], ...] = (
        (note, lambda: detail(assessment) if full else note_of(assessment)),
        (referral, lambda: referral_of(assessment)),
        (handout, lambda: _sheets(assessment, language, Path(handout or ""))),
        (save, lambda: answers_json(*case)),
        (fhir, lambda: to_json(risk_assessment(assessment, subject))),
    )
    contents = {Path(path): view() for path, view in views if path is not None}
    write_files(contents, (answers, model), force=force or interviewer is not None)
    return assessment


def _case(answers: Mapping[str, object] | PathLike | None, consultation: Consultation) -> Case:
    if answers is None or isinstance(answers, Mapping):
        given = answers or {}
        return read_case(given.items(), given.get(DECISION), "The set of answers", consultation)
    return parse_case(read_bytes(answers, SIZE_LIMIT), str(answers), consultation)


def _sheets(assessment: Assessment, language: str, path: Path) -> str:
    sheets = handouts(assessment, language).values()
    if path.suffix.lower() in (".html", ".htm"):
        return printing.as_document(sheets)
    return "\n\n".join(map(printing.as_text, sheets))
