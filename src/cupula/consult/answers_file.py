"""The answers file: a flat JSON object by question name, or a FHIR QuestionnaireResponse."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from cupula.consult.consultation import Consultation
from cupula.consult.decision import UNDECIDED, Decision
from cupula.consult.overruling import overrule
from cupula.consult.reading import UnreadableAnswersError, read_answers, read_decision
from cupula.errors import InputError
from cupula.files import MEGABYTE
from cupula.forms.fhir import response_answers
from cupula.forms.questions import Answer, Answers
from cupula.records import to_json

SIZE_LIMIT = 2 * MEGABYTE
DECISION = "clinician_decision"


class Case(NamedTuple):
    answers: dict[str, Answer]
    decision: Decision


def parse_case(data: bytes, name: str, consultation: Consultation) -> Case:
    """From the bytes of a file. `name` is what errors call that file."""
    if len(data) > SIZE_LIMIT:
        raise InputError(f"{name} is larger than the limit of {SIZE_LIMIT / MEGABYTE:g} MB.")
    try:
        # Objects come as tuples of pairs, so that a question answered twice is seen.
        pairs, document = json.loads(data, object_pairs_hook=tuple), json.loads(data)
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 or UTF-16 text. Save it as UTF-8 JSON.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise InputError(f'{name} must hold one JSON object, such as {{"age": 54}}.')
    if "resourceType" in document:
        pairs = response_answers(document, name, consultation.questions)
    return read_case(pairs, document.get(DECISION), name, consultation)


def read_case(
    pairs: Iterable[tuple[str, object]], decision: object, name: str, consultation: Consultation
) -> Case:
    given = (pair for pair in pairs if pair[0] != DECISION)
    answers = read_answers(given, consultation.questions, name)
    try:
        return Case(answers, upgraded(decision or UNDECIDED, answers, consultation))
    except InputError as fault:
        raise UnreadableAnswersError(name, [str(fault)], answers) from None


def upgraded(decision: object, answers: Answers, consultation: Consultation) -> Decision:
    """Read a decision in any format. An overruling with only a reason applies to these answers."""
    read = read_decision(decision)
    if bare := {rule: each.reason for rule, each in read.overruled.items() if not each.urgency}:
        seen = consultation.assess(answers, read)
        alerts = seen.safety.escalations
        tied = {rule: overrule(rule, why, alerts, seen.answers) for rule, why in bare.items()}
        return replace(read, overruled=read.overruled | tied)
    return read


def answers_json(answers: Answers, decision: Decision = UNDECIDED) -> str:
    return to_json({**answers, **({} if decision == UNDECIDED else {DECISION: decision})})
