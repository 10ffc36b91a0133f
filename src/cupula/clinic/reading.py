"""Answers as people type them, turned into answers as the questions define them."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from cupula.errors import InputError, suggestion
from cupula.questions import Answer, Question

MODEL_PREFIX = "model."
"""Marks a model's own question where Cupula has a different one of the same name."""

FAULTS_SHOWN = 40
YES_NO = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
NOT_KNOWN = {"?", "unknown", "dont_know", "do_not_know", "not_known", "null"}
MINUTES = {"seconds": 1 / 60, "minutes": 1, "hours": 60, "days": 1440}
DAYS = {"hours": 1 / 24, "days": 1, "weeks": 7, "months": 30.4375, "years": 365.25}
UNITS: dict[str, Mapping[str, float]] = {"minutes": MINUTES, "days": DAYS}
SHORT_UNITS = {"s": "seconds", "sec": "seconds", "min": "minutes", "h": "hours", "d": "days"}
# A comma before exactly three digits could mark thousands, so only "0," may have one.
NUMBER = re.compile(r"(-?(?:\d+\.?\d*|\.\d+|0,\d+|\d+,(?!\d{3}\b)\d+)(?:e[-+]?\d+)?)\s*([a-z]*)")


def read_answer(question: Question, value: object) -> Answer:
    """One answer. Raises InputError unless it is one that the question offers."""
    value = value.item() if isinstance(value, np.generic) else value
    answer = _from_text(question, value.strip()) if isinstance(value, str) else value
    match question.type, answer:
        case _, None:
            return None
        case "yes_no", bool():
            return answer
        case "number", int() | float() if not isinstance(answer, bool) and abs(answer) < 1e300:
            if question.bounds[0] <= answer <= question.bounds[1]:
                return answer
        case "ordered" | "unordered", str() | int() | float() if str(answer) in question.levels:
            return str(answer)
    allowed = "true or false (yes or no)" if question.type == "yes_no" else question.allowed
    unit = f" ({question.unit})" if question.unit else ""
    hint = f" {question.help}" if question.name == "age" and question.help else ""
    raise InputError(f"{question.name} is {value!r:.60}. It must be {allowed}{unit}.{hint}")


def read_answers(
    given: Iterable[tuple[str, object]], questions: Mapping[str, Question], source: str
) -> dict[str, Answer]:
    """Every answer, or one error that lists every fault. An empty text is no answer."""
    answers: dict[str, Answer] = {}
    faults: list[str] = []
    for key, value in given:
        if len(faults) == FAULTS_SHOWN:
            faults.append("There may be more.")
            break
        try:
            for name, answer in _place(key, value, questions).items():
                if answers.setdefault(name, answer) != answer:
                    raise InputError(f"{name} is answered twice, in different ways.")
        except InputError as fault:
            faults.append(str(fault))
    if faults:
        raise InputError("\n  ".join([f"{source} cannot be used as it is:", *faults]))
    return answers


def _place(key: str, value: object, questions: Mapping[str, Question]) -> dict[str, Answer]:
    """The answer by its question's name. One that fits only the model's namesake goes there."""
    name = key if key in questions else {_plain(n): n for n in questions}.get(_plain(key))
    if name is None:
        raise InputError(f"{key!r:.60} is not a question. {suggestion(key[:60], questions)}")
    if isinstance(value, str) and not value.strip():
        return {}
    try:
        return {name: read_answer(questions[name], value)}
    except InputError:
        if (twin := MODEL_PREFIX + name) not in questions:
            raise
        return {twin: read_answer(questions[twin], value)}


def _from_text(question: Question, text: str) -> object:
    if text in question.levels:
        return text
    word = _plain(text)
    for level, option in zip(question.levels, question.options, strict=False):
        if word in (_plain(level), _plain(option)):
            return level
    if word in NOT_KNOWN:
        return None
    if question.type == "yes_no":
        return YES_NO.get(word, text)
    if question.type == "number" and (match := NUMBER.fullmatch(text[:60].lower())):
        unit = SHORT_UNITS.get(match[2]) or match[2].removesuffix("s") + "s"
        scales = {"s": 1, question.unit: 1, **UNITS.get(question.unit, {})}
        if scale := scales.get(unit):
            number = round(float(match[1].replace(",", ".")) * scale, 12)
            return int(number) if number.is_integer() else number
    return text


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", re.sub("['’]", "", text.strip().casefold()))
