"""A model's questions as a form."""

from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from cupula.consult.translation import ENGLISH, Translator, translator
from cupula.errors import InputError, suggestion
from cupula.files import PathLike, write_files
from cupula.forms.audiogram import THRESHOLDS
from cupula.forms.catalogue import QUESTIONS, in_group
from cupula.forms.fhir import questionnaire
from cupula.forms.questions import Question
from cupula.forms.redcap import data_dictionary
from cupula.forms.units import usual_name
from cupula.forms.words import readable
from cupula.models.storage import ModelSource, load_model
from cupula.records import to_json
from cupula.tables.write import to_csv

_UNSIGNED = "cupula-000000000000"
"""Replaced by the form's version, which is a digest of the rest of it."""


def export(
    model: ModelSource,
    format: Literal["fhir", "redcap"],
    *,
    out: PathLike | None = None,
    outcome: str | None = None,
    language: str = ENGLISH,
    medicines: bool = False,
    hearing: bool = False,
    force: bool = False,
) -> str:
    """A FHIR R4 Questionnaire or a REDCap data dictionary, as text, also written to `out`.

    `outcome` adds a last field of that name for the true outcome, which a validation needs.
    `language` rewords the questions that a patient answers. Names and codes stay the same.
    `medicines` adds the list of medicines, and `hearing` the audiogram, tuning forks and calorics.
    """
    if format not in ("fhir", "redcap"):
        raise InputError(f"There is no format {format!r}. {suggestion(format, ('fhir', 'redcap'))}")
    loaded, _ = load_model(model), translator(language)
    added = in_group("medicine list") if medicines else ()
    added += (*THRESHOLDS, *in_group("forks", "calorics")) if hearing else ()
    own = {question.name for question in loaded.questions}
    asked = (*loaded.questions, *(QUESTIONS[name] for name in added if name not in own))
    questions, truth = tuple(_reworded(question, _) for question in asked), None
    if language != ENGLISH and not any(each.text in _.messages for each in loaded.questions):
        raise InputError(
            f"None of this model's questions has a translation into {language!r}. "
            "Leave the language out, or add them to a translation file of your own."
        )
    if outcome:
        if any(question.name.casefold() == outcome.casefold() for question in questions):
            raise InputError(f"{outcome} is one of the model's questions. Choose another name.")
        truth = Question(outcome, "unordered", readable(outcome), loaded.classes)
    if format == "fhir":
        about = loaded.name, loaded.title, loaded.intended_use
        text = to_json(questionnaire(*about, questions, truth, language, _UNSIGNED, _.notice))
    else:
        fields = (*questions, truth) if truth else questions
        text = to_csv(data_dictionary(loaded.name, fields, _UNSIGNED, _.notice)).decode()
    text = text.replace(_UNSIGNED, f"cupula-{sha256(text.encode()).hexdigest()[:12]}", 1)
    if out is not None:
        write_files({Path(out): text}, [model], force=force)
    return text


def _reworded(question: Question, _: Translator) -> Question:
    """The question translated, if its text has a translation. Its unit must stay readable."""
    if question.text not in _.messages:
        return question
    is_readable = usual_name(_(question.unit)) == usual_name(question.unit)
    return replace(_.question(question), unit=_(question.unit) if is_readable else question.unit)
