"""The one reader of an answer, whether it comes from a file, a table, a web form or FHIR."""

import math
import re
from collections.abc import Callable, Container, Iterable

import numpy as np

from cupula.errors import InputError, listing
from cupula.forms import units, words
from cupula.forms.questions import UNANSWERED, UNRECOGNISED, Answer, Question

LARGEST = 1e100  # sums of squares stay finite
LONGEST_NUMBER = 60
LONGEST_TEXT = 10_000
# A comma before exactly three digits could mark thousands, so only "0," may have one.
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+|0,\d+|\d+,(?!\d{3}(?!\d))\d+)(?:e[-+]?\d+)?"
_AMOUNT = re.compile(rf"({_NUMBER}) ?([^\d.,].*)?")
_BLOOD_PRESSURE = re.compile(r"(\d{2,3}) ?/ ?(\d{2,3})(?: ?mm ?hg)?")
_A_CHANGE = re.compile(r"fall|drop|rise|change|differ")
# The minus, point, comma and slash of other keyboards.
_SIGNS = str.maketrans("\u2212\uff0d\uff0e\u066b\uff0c\uff0f", "--..,/")
_NO_RESPONSE = re.compile(r"(\d+ ?)?(nr|n/r|no response|↓)( ?\d+)?|> ?\d+|\d+\+")
_SEXES = {"female": ("f", "woman"), "male": ("m", "man"), "f": ("female",), "m": ("male",)}


def read_answer(question: Question, value: object) -> Answer:
    """One answer, or None for "not known". Raises InputError unless the question allows it."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, bool) and question.type == "yes_no"):
        return value
    if question.type == "text":
        return _text(question, value)
    if isinstance(value, str) and value in question.levels:
        return value
    if isinstance(value, str) and value.strip() == "-":
        return None  # it means "no" only in a table's column that also has "+"
    is_text = isinstance(value, str) and value.strip()
    is_number = isinstance(value, int | float) and abs(value) < LARGEST
    code = read_codes(question, [str(value)])[0] if is_text or is_number else UNRECOGNISED
    if code == UNRECOGNISED:
        raise InputError(_refusal(question, value))
    if math.isnan(code):
        return None
    if question.type == "yes_no":
        return bool(code)
    if question.type != "number":
        return question.levels[int(code)]
    if not question.bounds[0] <= code <= question.bounds[1]:
        raise InputError(_refusal(question, value) + _other_units(question, value))
    return int(code) if code.is_integer() else code


def _text(question: Question, value: object) -> str | None:
    """A list of texts is read as lines."""
    if isinstance(value, list | tuple) and all(isinstance(line, str) for line in value):
        value = "\n".join(value) if value else "none"
    if not isinstance(value, str) or not value.strip():
        raise InputError(_refusal(question, value))
    if len(value) > LONGEST_TEXT:
        raise InputError(f"{question.name} is longer than {LONGEST_TEXT:,} characters. Shorten it.")
    lines = value.encode(errors="replace").decode().strip().splitlines()
    return None if words.means_unknown(value) or lines == ["-"] else "\n".join(lines)


def read_codes(question: Question, texts: Iterable[str]) -> list[float]:
    """Each text's code, UNANSWERED or UNRECOGNISED. A number's range is left to the caller."""
    read = _reader(question)
    codes = []
    for text in texts:
        code = read(text)
        if code is None:
            code = UNANSWERED if words.means_unknown(text) else UNRECOGNISED
        codes.append(float(code))
    return codes


def is_bare_number(text: str) -> bool:
    """Whether it is a number that names no unit."""
    return bool(re.fullmatch(_NUMBER, _plain(text)))


def spread(name: str, value: object, questions: Container[str]) -> dict[str, object]:
    """Split an input that answers several questions: an audiogram, or a pressure of "118/70"."""
    from cupula.forms import audiogram_table  # it loads the knowledge, which tables do not need

    if name == audiogram_table.QUESTION and isinstance(value, str):
        return dict(audiogram_table.thresholds_in(value))
    if name == audiogram_table.QUESTION and value is not None:
        raise InputError("Give the audiogram as a table in text, or as air_left_500 and so on.")
    diastolic = name.replace("systolic", "diastolic")
    pressure = _pressure(value) if isinstance(value, str) else None
    if pressure and diastolic != name and diastolic in questions:
        return {name: pressure[0], diastolic: pressure[1]}
    return {name: value}


def _plain(text: str) -> str:
    return " ".join(text.casefold().translate(_SIGNS).split())


def _pressure(text: str) -> tuple[int, int] | None:
    pair = _BLOOD_PRESSURE.fullmatch(_plain(text))
    return (int(pair[1]), int(pair[2])) if pair and int(pair[1]) > int(pair[2]) else None


def _reader(question: Question) -> Callable[[str], float | None]:
    if question.type == "number":
        return lambda text: _number(question, text)
    if question.type == "yes_no":
        return words.yes_or_no
    return _level_reader(question)


def _number(question: Question, text: str) -> float | None:
    if len(text) > LONGEST_NUMBER:
        return None
    text = _plain(text)
    if question.unit == "dB HL" and _NO_RESPONSE.fullmatch(text):
        return units.NO_RESPONSE
    if "/" in text and (pressure := _pressure(text)):
        wording = f"{question.name} {question.text}".casefold()
        return pressure[0] if "systolic" in wording and not _A_CHANGE.search(wording) else None
    if not (amount := _AMOUNT.fullmatch(text)):
        return None
    number = float(amount[1].replace(",", "."))
    if abs(number) > LARGEST:
        return None
    return units.convert(number, amount[2], question) if amount[2] else number


def _level_reader(question: Question) -> Callable[[str], int | None]:
    """Reads a level's name, text or REDCap code, or a loose spelling that fits only one level."""
    levels = question.levels
    spellings = (words.choice_codes(levels), question.options, levels)
    exact = {words.answer_key(x): at for names in spellings for at, x in enumerate(names)}
    loose: dict[object, set[int]] = {}
    are_yes_and_no = len(levels) == 2 and {*map(words.yes_or_no, levels)} == {True, False}
    for at, (level, option) in enumerate(zip(levels, question.options, strict=True)):
        short = _SEXES.get(level.casefold(), ()) if len(levels) <= 3 else ()
        for key in (words.wording_key(level), words.wording_key(option), *short):
            loose.setdefault(key, set()).add(at)
        if len(level) > 1 or are_yes_and_no:
            loose.setdefault(words.yes_or_no(level), set()).add(at)
    loose.pop(None, None)

    def position(text: str) -> int | None:
        if (key := words.answer_key(text)) in exact:
            return exact[key]
        alike = loose.get(words.wording_key(text)) or loose.get(words.yes_or_no(text)) or set()
        return min(alike) if len(alike) == 1 else None

    return position


def _refusal(question: Question, value: object) -> str:
    allowed = "true or false (yes or no)" if question.type == "yes_no" else question.allowed
    unit = f" ({question.unit})" if question.unit else ""
    return f"{question.name} is {value!r:.60}. It must be {allowed}{unit}."


def _other_units(question: Question, value: object) -> str:
    """A hint for a measurement that is out of range, but would be valid in another unit."""
    if question.unit in units.MINUTES or not is_bare_number(str(value)):
        return ""
    low, high = question.bounds
    meant = [f"{value} {unit}" for unit in units.choices(question)]
    fitting = [f'"{x}"' for x in meant if low <= read_codes(question, [x])[0] <= high]
    return f" If you meant {listing(fitting, 'or')}, give the unit too." if fitting else ""
