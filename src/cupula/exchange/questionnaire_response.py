"""Reads a FHIR R4 QuestionnaireResponse, whose linkIds are question names."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec

from cupula.errors import InputError
from cupula.questions import Question

UCUM = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "wk": "weeks", "mo": "months"}
UCUM |= {"a": "years", "1": ""}
UNKNOWN_CODES = {"unknown", "asked-unknown", "asked-declined", "UNK", "ASKU"}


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
        response = msgspec.convert(resource, _Response)
        answers = list(_walk(response.item, questions))
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{name} is not a valid QuestionnaireResponse: {error}.") from None
    if response.status == "entered-in-error":
        raise InputError(
            f"{name} is marked as entered in error. Use the response that replaced it."
        )
    return answers


def _walk(
    items: tuple[_Item, ...], questions: Mapping[str, Question]
) -> Iterator[tuple[str, object]]:
    """Children can sit under an item or under its answer."""
    for item in items:
        yield from _walk(item.item, questions)
        for answer in item.answer:
            yield from _walk(msgspec.convert(answer.get("item", ()), tuple[_Item, ...]), questions)
            values = [_value(key, answer[key]) for key in answer if key.startswith("value")]
            for value in values or [None]:
                levels = questions[item.link_id].levels if item.link_id in questions else ()
                unknown = isinstance(value, str) and value in UNKNOWN_CODES - set(levels)
                yield item.link_id, None if unknown else value


def _value(key: str, value: object) -> object:
    match key, value:
        case "valueCoding", {"code": code} | {"display": code}:
            return code
        case "valueQuantity", {"value": number, **rest} if "comparator" not in rest:
            unit = str(rest.get("code", rest.get("unit", "")))
            return f"{number} {UCUM.get(unit, unit)}"
    return value
