"""Every English string that a patient reads, which is what a translation must cover."""

import ast
from collections.abc import Iterator, Mapping
from io import BytesIO
from itertools import product
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.pofile import write_po
from jinja2 import Environment
from jinja2.ext import extract_from_ast

from cupula import knowledge
from cupula.consult import local
from cupula.consult.disorders import DISORDERS
from cupula.consult.reading import FOR_A_CHILD
from cupula.consult.treatment import exercises, manoeuvres
from cupula.consult.treatment.steps import DRIVING, GENERAL, SERVICES, SHARED
from cupula.forms import units
from cupula.forms.catalogue import FOR_THE_PATIENT, QUESTIONS

PACKAGE = Path(__file__).parents[1]
HEADER = """\
# What a patient reads in Cupula. Keep each {name} in braces, and every left, right and number.
# The translations that come with Cupula are model-translated and unreviewed: a language model
# wrote them, and no translator or clinician has checked them."""


def phrases() -> dict[str, str]:
    """Each string, with a note for the translator on where it is first used."""
    found: dict[str, str] = {}
    for place, words in (*_questions(), *_handout(), *_sheets(), *_marked_in_code()):
        for text in _strings(words):
            found.setdefault(text, place)
    return found


def po_file(language: str, translations: Mapping[str, str]) -> bytes:
    """A gettext file of every phrase, blank where it has no translation yet."""
    catalogue = _Catalogue(language, header_comment=HEADER, fuzzy=False)
    places = phrases()
    for text in {**places, **translations}:
        place = places.get(text, "Not used by Cupula's own questions and sheets")
        catalogue.add(text, translations.get(text, ""), auto_comments=[place])
    file = BytesIO()
    write_po(file, catalogue, width=0)
    return file.getvalue()


class _Catalogue(Catalog):
    """Without the usual dates and blank addresses, so that the same words give the same file."""

    @property  # type: ignore[misc]
    def mime_headers(self) -> list[tuple[str, str]]:
        return [
            ("Project-Id-Version", "Cupula"),
            ("Language", str(self.locale_identifier)),
            ("MIME-Version", "1.0"),
            ("Content-Type", "text/plain; charset=utf-8"),
            ("Content-Transfer-Encoding", "8bit"),
        ]


def _questions() -> Iterator[tuple[str, object]]:
    for name, question in QUESTIONS.items():
        if name in FOR_THE_PATIENT:
            yield f"The question {name}", (question.text, question.help, question.options)
            yield "A unit", units.choices(question)
    yield "The question age", FOR_A_CHILD


def _handout() -> Iterator[tuple[str, object]]:
    yield "The handout", knowledge.read("handout")
    for each in (GENERAL, DRIVING, SHARED, SERVICES):
        yield "The handout", [step.for_patient for step in each.values()]
    for regimen in local.current().formulary.regimens.values():
        yield f"The handout for: {regimen.drug}", regimen.for_patient
    for disorder in DISORDERS.values():
        words = disorder.patient
        yield "A diagnosis, as the {name} in a sentence of the handout", words.name
        steps = [step.for_patient for step in disorder.plan.steps.values()]
        yield f"The handout for: {disorder.title}", (words.explanation, words.self_care, steps)


def _sheets() -> Iterator[tuple[str, object]]:
    yield "The sheet for a manoeuvre at home", manoeuvres.DATA["home"]
    for manoeuvre in manoeuvres.MANOEUVRES.values():
        yield manoeuvre.title, manoeuvre.title
        for step, at_home in product(manoeuvre.steps, (False, True)):
            words = step.title, step.words("left", at_home), step.words("right", at_home)
            yield manoeuvre.title, words
    for exercise in exercises.EXERCISES.values():
        yield "An exercise", (exercise.title, exercise.text)
    for each in exercises.PROGRAMMES.values():
        yield each.title, (each.title, each.lead, each.doses, each.progress)
    yield "When to stop the exercises", exercises.WHEN_TO_STOP
    yield "The exercises, for someone who could fall", exercises.DATA["with_helper"]


def _marked_in_code() -> Iterator[tuple[str, object]]:
    """The strings that Python files and templates mark for translation with `_(...)`."""
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "_(" in source else ():
            match node:
                case ast.Call(ast.Name("_") | ast.Attribute(attr="_"), [ast.Constant(text)]):
                    yield path.relative_to(PACKAGE).as_posix(), text
    for path in sorted(PACKAGE.rglob("*.html")):
        template = Environment().parse(path.read_text(encoding="utf-8"))
        for _, _, texts in extract_from_ast(template):
            yield path.relative_to(PACKAGE).as_posix(), texts


def _strings(data: object) -> Iterator[str]:
    """Every text in nested dicts, lists and tuples."""
    if isinstance(data, str) and data:
        yield data
    elif isinstance(data, dict | list | tuple):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _strings(part)
