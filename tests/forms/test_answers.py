"""One reader serves an answers file and a table."""

import math

import pytest
from msgspec.structs import replace

from cupula.cohort.match import sheet_for
from cupula.cohort.read import read_cohort
from cupula.errors import InputError
from cupula.files import NamedBytes
from cupula.forms import units
from cupula.forms.answers import read_answer
from cupula.forms.conditions import Language
from cupula.forms.questions import Question


def number(name, unit, low, high, **others):
    return Question(name, "number", name, minimum=low, maximum=high, unit=unit, **others)


VOMITING = Question("vomiting", "yes_no", "Vomiting?")
SEX = Question("sex", "unordered", "Sex", ("female", "male"))
ATTACK = number("attack_minutes", "minutes", 0, 525_600)
ONSET = number("days_since_onset", "days", 0, 43_830)
TEMPERATURE = number("temperature", "°C", 25, 45)
PRESSURE = number("systolic_bp", "mmHg", 40, 300)
SATURATION = number("oxygen_saturation", "%", 40, 100)
GLUCOSE = number("glucose", "mmol/L", 0.5, 60, other_units={"mg/dL": 1 / 18})
HAEMOGLOBIN = number("haemoglobin", "g/L", 25, 250, other_units={"g/dL": 10, "mmol/L": 16.1})


@pytest.mark.parametrize(
    ("question", "text", "answer"),
    [
        (VOMITING, "1", True), (VOMITING, "ja", True), (VOMITING, "Nein", False),
        (VOMITING, "n/a", None), (VOMITING, "dont_know", None), (VOMITING, "-", None),
        (SEX, "F", "female"), (SEX, "NASK", None), (SEX, "not-asked", None),
        (ATTACK, "2 hours", 120), (ATTACK, "30s", 0.5), (ONSET, "36 min", 0.025),
        (ONSET, "1,5 Weeks", 10.5), (TEMPERATURE, "98.6 °F", 37), (TEMPERATURE, "104F", 40),
        (TEMPERATURE, "37,5°", 37.5), (PRESSURE, "120/80", 120), (PRESSURE, "89 / 50 mmHg", 89),
        (SATURATION, "96%", 96), (GLUCOSE, "90 mg/dl", 5), (HAEMOGLOBIN, "13.5 g/dL", 135),
        (HAEMOGLOBIN, "10 mmol/l", 161),
    ],
)  # fmt: skip
def test_an_answer_reads_alike_alone_and_in_a_table(question, text, answer):
    assert read_answer(question, text) == answer
    table = NamedBytes("t.csv", f'id;{question.name}\n1;"{text}"\n'.encode())
    [code] = sheet_for(read_cohort(table), [question])[question.name]
    assert math.isnan(code) if answer is None else code == question.encode(answer)


@pytest.mark.parametrize(
    ("question", "value", "message"),
    [
        (TEMPERATURE, 98.6, 'If you meant "98.6 °F"'),
        (GLUCOSE, "110", 'If you meant "110 mg/dL"'),
        (HAEMOGLOBIN, 9, 'If you meant "9 g/dL" or "9 mmol/L"'),
        (GLUCOSE, "5 g/dL", "must be a number"),
        (PRESSURE, "80/120", "must be a number"),
        (number("diastolic_bp", "mmHg", 20, 200), "120/80", "must be a number"),
        (ATTACK, "1,440", "must be a number"),
        (ATTACK, "3 m", "must be a number"),
        (ATTACK, True, "must be a number"),
        (VOMITING, 2, "yes or no"),
        (VOMITING, "", "yes or no"),
    ],
)
def test_a_wrong_unit_or_a_doubtful_answer_is_refused(question, value, message):
    with pytest.raises(InputError, match=message):
        read_answer(question, value)


def test_a_condition_can_be_written_without_its_terms():
    questions = {question.name: question for question in (VOMITING, ONSET)}
    language = Language(questions, {"recent": "days_since_onset <= 30 or vomiting"})
    assert language.written_out("not recent") == "not (days_since_onset <= 30 or vomiting)"


@pytest.mark.parametrize("question", [ATTACK, ONSET])
@pytest.mark.parametrize(
    "typed",
    ["20 seconds", "1 minute", "20 minutes", "45 minutes", "1.5 hours", "1 day", "3 days",
     "10 days", "2 weeks", "3 months", "1.5 years"],
)  # fmt: skip
def test_a_duration_is_shown_as_it_was_typed(question, typed):
    question = replace(question, maximum=None)
    assert units.in_words(question, read_answer(question, typed)) == typed


@pytest.mark.parametrize(
    ("days", "words"), [(0.1, "2 hours 24 minutes"), (1.2, "1 day 5 hours"), (0.037, "53 minutes")]
)
def test_an_odd_duration_is_shown_as_a_clock_gives_it(days, words):
    assert units.in_words(ONSET, days) == words
