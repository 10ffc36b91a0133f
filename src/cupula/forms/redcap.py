"""Writes questions as a REDCap data dictionary."""

import re
from collections.abc import Mapping, Sequence

from cupula.forms.questions import Question
from cupula.forms.skip_logic import AnswerTest, shown_when
from cupula.forms.words import choice_codes, field_names

HEADERS = {
    "field_name": "Variable / Field Name",
    "form_name": "Form Name",
    "section_header": "Section Header",
    "field_type": "Field Type",
    "field_label": "Field Label",
    "select_choices_or_calculations": "Choices, Calculations, OR Slider Labels",
    "field_note": "Field Note",
    "text_validation_type_or_show_slider_number": "Text Validation Type OR Show Slider Number",
    "text_validation_min": "Text Validation Min",
    "text_validation_max": "Text Validation Max",
    "identifier": "Identifier?",
    "branching_logic": "Branching Logic (Show field only if...)",
    "required_field": "Required Field?",
    "custom_alignment": "Custom Alignment",
    "question_number": "Question Number (surveys only)",
    "matrix_group_name": "Matrix Group Name",
    "matrix_ranking": "Matrix Ranking?",
    "field_annotation": "Field Annotation",
}
"""Each column's name in REDCap's API, and its header in a downloaded dictionary."""
MOST_RADIO_BUTTONS = 8


def data_dictionary(
    form: str, questions: Sequence[Question], version: str = "", notice: str = ""
) -> dict[str, list[str]]:
    """The columns of one instrument: the record's identifier, then a field for each question.

    No field is required, since "not known" must be able to stay blank.
    """
    by_name = {question.name: question for question in questions}
    names = dict(zip(by_name, field_names([*by_name]), strict=True))
    first = {"field_name": "record_id", "field_type": "text", "field_label": "Record ID"}
    fields = [first | {"field_annotation": version}]
    for question in questions:
        logic = _branching_logic(question, by_name, names)
        fields.append({"field_name": names[question.name], "branching_logic": logic})
        fields[-1] |= _field(question)
    if notice:
        fields[1]["section_header"] = _escaped(notice)
    on_form = {"form_name": field_names([form[:50]])[0]}
    return {
        header: [(field | on_form).get(key, "") for field in fields]
        for key, header in HEADERS.items()
    }


def _field(question: Question) -> dict[str, str]:
    note = ". ".join(filter(None, (question.unit, question.help)))
    field = {"field_label": _escaped(question.text), "field_note": _escaped(note)}
    if question.type == "yes_no":
        return field | {"field_type": "yesno"}
    if question.type == "text":  # free text could name the patient
        return field | {"field_type": "notes", "identifier": "y"}
    if question.type == "number":
        return field | {
            "field_type": "text",
            "text_validation_type_or_show_slider_number": "number",
            "text_validation_min": _number(question.minimum),
            "text_validation_max": _number(question.maximum),
        }
    choices = zip(choice_codes(question.levels), question.options, strict=True)
    return field | {
        "field_type": "radio" if len(question.levels) <= MOST_RADIO_BUTTONS else "dropdown",
        "select_choices_or_calculations": " | ".join(
            f"{code}, {_escaped(label).replace('|', '/')}" for code, label in choices
        ),
    }


def _branching_logic(
    question: Question, by_name: Mapping[str, Question], names: Mapping[str, str]
) -> str:
    clauses = [
        " or ".join(_test(test, by_name[test.question], names[test.question]) for test in clause)
        for clause in shown_when(question, by_name)
    ]
    return " and ".join(f"({clause})" if len(clauses) > 1 else clause for clause in clauses)


def _test(test: AnswerTest, question: Question, field: str) -> str:
    if test.operator == "exists":
        return f"[{field}] {'<>' if test.value else '='} ''"
    if question.type == "number":  # REDCap can take a blank for 0
        return f"([{field}] <> '' and [{field}] {test.operator} {_number(float(test.value))})"
    codes = choice_codes(question.levels) or ["0", "1"]
    return f"[{field}] = '{codes[int(question.encode(test.value))]}'"


def _number(number: float | None) -> str:
    return "" if number is None else str(number).removesuffix(".0")


def _escaped(text: str) -> str:
    """Escape tags, because REDCap shows a label as HTML."""
    return re.sub(r"<(?=[a-zA-Z/!])", "&lt;", " ".join(text.split()))
