"""FHIR R4: questions as a Questionnaire, and the answers in a QuestionnaireResponse.

A linkId is a question's name, and a choice's code is a level's name.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, cast
from uuid import NAMESPACE_URL, uuid5

import msgspec

from cupula.errors import InputError
from cupula.forms import units, words
from cupula.forms.answers import read_codes
from cupula.forms.questions import UNRECOGNISED, Question
from cupula.forms.skip_logic import AnswerTest, shown_when

EXTENSIONS = "http://hl7.org/fhir/StructureDefinition/"
HELP = {"system": "http://hl7.org/fhir/questionnaire-item-control", "code": "help"}
ITEM_TYPES = {"yes_no": "boolean", "number": "decimal", "text": "text"}
STANDARD_ANSWERS = {
    "http://loinc.org": {"LA33-6": "yes", "LA32-8": "no", "LA12688-0": "?", "LA4489-6": "?"},
    "http://snomed.info/sct": {
        "373066001": "yes",
        "373067005": "no",
        "261665006": "?",
        "248152002": "female",
        "248153007": "male",
    },
}
ABSENT_REASONS = ("/data-absent-reason", "/v3-NullFlavor")
"""The endings of the code systems whose codes give a reason for a missing answer."""

Resource = dict[str, object]


def questionnaire(
    name: str,
    title: str,
    description: str,
    questions: Sequence[Question],
    outcome: Question | None = None,
    language: str = "",
    version: str = "",
    notice: str = "",
) -> Resource:
    """A draft Questionnaire. It has no `url`: whoever publishes it on a server gives it one."""
    on_form = {question.name: question for question in questions}
    items = [_item(question, _system(question.name), on_form) for question in questions]
    if notice:
        items.insert(0, {"linkId": "/notice", "text": notice, "type": "display"})
    return _without_empties(
        resourceType="Questionnaire",
        language=language.replace("_", "-"),
        version=version,
        name=words.field_names([name])[0].title().replace("_", ""),
        title=title,
        status="draft",
        subjectType=["Patient"],
        description=description,
        item=[*items, _item(outcome, _system(None), on_form)] if outcome else items,
    )


def _system(question: str | None) -> str:
    """The code system of a question's choices, or of the outcome. Cupula has no web address."""
    name = "cupula:outcome" if question is None else f"cupula:question/{question}"
    return uuid5(NAMESPACE_URL, name).urn


def _item(question: Question, system: str, on_form: Mapping[str, Question]) -> Resource:
    choices = zip(question.levels, question.options, strict=False)
    limits = {"minValue": question.minimum, "maxValue": question.maximum}
    extensions: list[Resource] = [
        {"url": EXTENSIONS + name, "valueDecimal": limit}
        for name, limit in limits.items()
        if limit is not None
    ]
    if question.unit:
        coding = _unit(question)
        extensions.append({"url": EXTENSIONS + "questionnaire-unit", "valueCoding": coding})
    # enableWhen cannot mix "and" with "or". Using one clause only shows the question more often.
    clauses = shown_when(question, on_form)
    needs_all = all(len(clause) == 1 for clause in clauses)
    tests = [clause[0] for clause in clauses] if needs_all else clauses[0]
    return _without_empties(
        extension=extensions,
        linkId=question.name,
        text=question.text,
        type=ITEM_TYPES.get(question.type, "choice"),
        enableWhen=[_enable_when(test) for test in tests],
        enableBehavior=len(tests) > 1 and ("all" if needs_all else "any"),
        answerOption=[
            {"valueCoding": {"system": system, "code": code, "display": shown}}
            for code, shown in choices
        ],
        item=question.help and [_help(question)],
    )


def _enable_when(test: AnswerTest) -> Resource:
    condition: Resource = {"question": test.question, "operator": test.operator}
    if isinstance(test.value, str):
        return condition | {"answerCoding": {"system": _system(test.question), "code": test.value}}
    kind = "answerBoolean" if isinstance(test.value, bool) else "answerDecimal"
    return condition | {kind: test.value}


def _help(question: Question) -> Resource:
    control = {"valueCodeableConcept": {"coding": [HELP]}}
    return {
        "extension": [{"url": EXTENSIONS + "questionnaire-itemControl"} | control],
        "linkId": f"{question.name}/help",
        "text": question.help,
        "type": "display",
    }


def _unit(question: Question) -> Resource:
    code = units.SPELLINGS.get(units.usual_name(question.unit), [None])[0]
    system = code and "http://unitsofmeasure.org"
    return _without_empties(system=system, code=code, display=question.unit)


def _without_empties(**elements: object) -> Resource:
    """FHIR allows no null, empty text or empty list."""
    return {name: value for name, value in elements.items() if value}


class _Item(msgspec.Struct, rename="camel"):
    link_id: str
    answer: tuple[dict[str, Any], ...] = ()
    item: tuple["_Item", ...] = ()


class _Response(msgspec.Struct, rename="camel"):
    resource_type: Literal["QuestionnaireResponse"]
    status: str = ""
    item: tuple[_Item, ...] = ()


def response_answers(
    resource: Mapping[str, object], name: str, questions: Mapping[str, Question]
) -> list[tuple[str, object]]:
    """Each answer with its linkId, still to be checked. An item with no answer is left out."""
    if (kind := resource["resourceType"]) != "QuestionnaireResponse":
        raise InputError(f"{name} is a FHIR {kind!s:.60}. Give a QuestionnaireResponse.")
    try:
        if modifier := next(_modifiers(resource), None):
            raise InputError(
                f"{name} has a {modifier}, which could change what its answers mean in a way that "
                "Cupula does not know. Give a response without it."
            )
        response = msgspec.convert(resource, _Response)
        answers = list(_walk(response.item, questions))
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{name} is not a valid QuestionnaireResponse: {error}.") from None
    if response.status == "entered-in-error":
        raise InputError(f"{name} is marked as entered in error. Use its replacement.")
    return answers


def _modifiers(element: object) -> Iterator[str]:
    """Any modifier elements. R4 forbids using a resource without understanding them."""
    if isinstance(element, Mapping):
        yield from (key for key in ("modifierExtension", "implicitRules") if element.get(key))
        element = [*element.values()]
    for child in element if isinstance(element, list) else ():
        yield from _modifiers(child)


def _walk(
    items: tuple[_Item, ...], questions: Mapping[str, Question]
) -> Iterator[tuple[str, object]]:
    """Children can sit under an item or under its answer."""
    for item in items:
        yield from _walk(item.item, questions)
        if item.link_id in questions and questions[item.link_id].type == "text" and item.answer:
            yield item.link_id, [_line(answer) for answer in item.answer]
            continue
        for answer in item.answer:
            yield from _walk(msgspec.convert(answer.get("item", ()), tuple[_Item, ...]), questions)
            if item.link_id not in questions and _is_outcome(item.link_id, answer):
                continue
            question = questions.get(item.link_id) or Question(item.link_id, "number", "")
            values = [
                _value(key, answer[key], question) for key in answer if key.startswith("value")
            ]
            # An answer with no value, such as one with a data-absent-reason, is "don't know".
            yield from ((item.link_id, value) for value in values or [None])


def _line(answer: Mapping[str, Any]) -> object:
    """One of several answers to a free-text question. For a coded answer, its display text."""
    match answer:
        case {"valueString": text} | {"valueCoding": {"display": text}}:
            return text
        case {"valueReference": {"display": text}}:
            return text
    return "unknown"


def _is_outcome(link_id: str, answer: Mapping[str, object]) -> bool:
    """Whether this is the true outcome. It is collected for validation, and is not assessed."""
    coding = answer.get("valueCoding")
    is_ours = isinstance(coding, dict) and coding.get("system") == _system(None)
    return is_ours or link_id.casefold() in words.OUTCOME_NAMES


def _coded(coding: Mapping[str, object], question: Question) -> str | None:
    """The code if it is known, or else the display text: a code such as 1 could mean anything."""
    system, code, display = (str(coding.get(key, "")) for key in ("system", "code", "display"))
    if code in question.levels:
        return code
    if (code and words.means_unknown(code)) or (system.endswith(ABSENT_REASONS) and code != "OTH"):
        return None
    code = STANDARD_ANSWERS.get(system, {}).get(code, code)
    is_word = not code.isdigit() and read_codes(question, [code])[0] != UNRECOGNISED
    return code if (code and is_word) or not display else display


def _value(key: str, value: object, question: Question) -> object:
    match key, value:
        case "valueCoding", {"code": str()} | {"display": str()}:
            return _coded(cast(dict[str, object], value), question)
        case "valueQuantity", {"value": number, **rest} if "comparator" not in rest:
            unit = str(rest.get("code", rest.get("unit", "")))
            same = unit == "1" or (question.unit and question.unit == rest.get("unit"))
            return number if same else f"{number} {unit}"
    return value
