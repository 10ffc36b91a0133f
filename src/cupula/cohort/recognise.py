"""Type inference: what a column holds, from its name and cells. It changes no value."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from cupula.evaluate.groups import FEWEST
from cupula.forms import words
from cupula.records import Floats, Ints
from cupula.tables import limits
from cupula.tables.cells import SAMPLE, Texts, lengths, matches

MOST_LEVELS = 100
MOST_BANDS = 12
MOST_CODES = 30
MANY_VALUES = 10

_PERSON = "(patient|patienten|pat|pt|subject|subj|participant|record|study|case|person)"
_NUMBER = "(id|identifier|no|nr|num|number|nummer|code|key|ref)"
PATIENT_ID = re.compile(
    rf"id|identifier|pid|mrn|usubjid|pseudonym|fall_?(id|nr|nummer)|id_?{_PERSON}|id_?(no|nr|number)"
    rf"|{_PERSON}_?{_NUMBER}|(nhs|hospital|chart|medical_record)_?(no|nr|number)"
)
_PATIENT = re.compile("patient|patienten|pat|subject|subj|participant|record|person")
_ROW_NAME = re.compile(r"row|serial|unnamed_0|column_1|id_.*")
_AMBIGUOUS_NAME = re.compile("pt|study|case|no|nr|number|index|code")
"""A patient's number, or else a measurement: PT is also the prothrombin time."""
_OTHER_ID = re.compile(
    r"(.*_)?(id|uuid|guid|mrn|ssn|surname|email|e_mail|phone|telephone|postcode|zip|plz|initials)"
    r"|((first|last|full|family|given|patient)_?)?name|(row|serial|case)_?(no|number)"
)
TEXT_NAME = re.compile(r"(.*_)?(notes?|comments?|remarks?|free_?text|bemerkung(en)?)")
DATE_NAME = re.compile(r"(.*_)?(date|dob|datum|timestamp|birthdate|birthday)|date_(of_)?.*")
MEASURE_NAME = re.compile(
    r"(.*_)?(age|alter|edad|eta|gain|days?|weeks?|months?|years?|hours?|minutes|seconds|time|duration|score|total|count"
    r"|dhi|weight|height|ms|platelets?|costs?|income|salary)(_.*)?"
)
_DIAGNOSIS_NAME = re.compile(r"diagnos|dx|icd|class|code|label|outcome")
_CENTRE_NAME = re.compile(
    r"(study_)?(centre|center|site|hospital|clinic)(_?(id|name|code))?|(redcap_)?data_access_group"
)
_NOT_A_CENTRE = (
    r"yes|no|true|false|0|left|right|bilateral|central|peripheral|(anterior|posterior|horizontal"
    r"|lateral)( canal)?|canal|utricle|saccule|labyrinth|(vestibular )?nerve|brain ?stem|cerebellum"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?\d\d)?"
DATE = (
    r"([a-z]+day,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d\d|\d{4})"
    rf"|\d\d?(st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}})"
    rf"([t ,]+{_TIME})?|{_TIME}|(19|20)\d\d-[01]\d"
)
_NEARLY_NUMBER = r"([<>≤≥~≈]=?|ca\.?|approx\.?)? ?[+-]?[\d.,]*\d ?[%*?]?"
_WITH_UNIT = r"[<>~]? ?[+-]?[\d.,]*\d(/\d+)? ?[%€a-zµ°][a-z/]{0,7}|\d{2,3}/\d{2,3}|[$£€] ?[\d.,]+"
_BAND = re.compile(r"([<>≤≥]=?)? ?(\d+(?:\.\d+)?) ?(\+|(?:-|–|to) ?\d+(?:\.\d+)?)? ?([a-z]*)")


@lru_cache(limits.COLUMNS)
def tokens(name: str) -> str:
    """A name as lower-case words joined by underscores: PatientID is patient_id."""
    return words.slug(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).replace("#", " no "))


def name_parts(name: str) -> set[str]:
    return {*re.findall(r"[a-z]+|\d+", tokens(name))}


def is_centre(name: str, answers: Texts) -> bool:
    """`site` can also be the site of a lesion, and `hospital` whether they were admitted."""
    named = _CENTRE_NAME.fullmatch(tokens(name))
    if named and named[0] in ("site", "hospital", "clinic"):
        return not matches(answers, _NOT_A_CENTRE).any()
    return bool(named)


def names_a_patient(name: str) -> bool:
    return bool(PATIENT_ID.fullmatch(tokens(name)) or _PATIENT.fullmatch(tokens(name)))


def has_many_rare_values(counts: Ints) -> bool:
    """Whether most rows hold a rare value, as in a column of names."""
    rare = counts < max(FEWEST, len(counts) / 2)
    return len(counts) >= MANY_VALUES and 2 * counts[rare].sum() > counts.sum()


def are_dates(texts: Texts) -> bool:
    return 2 * int(matches(texts[:SAMPLE], DATE).sum()) > len(texts[:SAMPLE])


def names_something_else(name: str) -> bool:
    """Whether it names an identifier that several patients can share, such as a surname."""
    return bool(_OTHER_ID.fullmatch(tokens(name))) and not names_a_patient(name)


def names_a_gain(name: str) -> bool:
    """gain_10_weeks is a gain. gain_days is not, since it is measured in days."""
    parts = re.split(r"[_\d]+", tokens(name))
    other = {"weight", "aid", "db", "change", "diff", "difference", "delta", "asymmetry", "ratio"}
    other |= {"velocity", "onset"}
    if not re.search(r"\d", name):
        other |= {"day", "days", "weeks", "months", "date", "time", "hours", "count", "impulses"}
    return "gain" in parts and not other.intersection(parts)


def is_measurement(name: str, values: Floats) -> bool:
    """Whether an outcome's distinct numbers measure something. Codes can have decimals: 386.11."""
    values = np.unique(values[~np.isnan(values)])
    if (values % 1 > 0).any():
        return len(values) > (MOST_CODES if _DIAGNOSIS_NAME.search(tokens(name)) else 4)
    if MEASURE_NAME.fullmatch(tokens(name)):
        return len(values) > MOST_BANDS
    return len(values) > MOST_CODES and not _DIAGNOSIS_NAME.search(tokens(name))


def kind_of(
    name: str, texts: Texts, counts: Ints, values: Floats
) -> Literal["identifier", "date", "number", "text", "ordered", "unordered"]:
    """A column's type, from its distinct texts, their counts and their numeric values."""
    name, rows = tokens(name), counts.sum()
    numeric = ~np.isnan(values)
    mostly_distinct = 2 * len(texts) > rows
    whole = not (values > np.floor(values)).any()
    could_number_rows = whole and (mostly_distinct or len(texts) > MOST_BANDS)
    is_named_so = bool(_PATIENT.fullmatch(name) or _ROW_NAME.fullmatch(name))
    if _AMBIGUOUS_NAME.fullmatch(name):  # a numbering starts at 1, or only rises
        is_named_so = not numeric.all() or values.min() <= 1 or bool((np.diff(values) > 0).all())
    if _OTHER_ID.fullmatch(name) or (is_named_so and could_number_rows):
        return "identifier"
    sample = texts[:SAMPLE]
    # A date that is kept as a number is a year, or thousands of days.
    is_dated = DATE_NAME.fullmatch(name) and not (values < 1_900).all()
    if is_dated and matches(sample, r".*\d.*").any():
        return "date"
    if numeric.all():
        is_label = not MEASURE_NAME.fullmatch(name) and whole
        if is_label and matches(sample, r"0\d\d+").any():
            is_rare = mostly_distinct or len(texts) > MOST_LEVELS or has_many_rare_values(counts)
            return "identifier" if is_rare else "unordered"
        return "identifier" if is_label and _is_numbering(values, rows) else "number"
    if TEXT_NAME.fullmatch(name):
        return "text"
    if are_dates(sample):
        return "date"
    if len(texts) <= MOST_BANDS and rows >= 4 * len(texts) and in_band_order(texts.to_pylist()):
        return "ordered"
    figures = numeric[:SAMPLE] | matches(sample, _NEARLY_NUMBER)
    if numeric.any() and (2 * figures.sum() > len(sample) or MEASURE_NAME.fullmatch(name)):
        return "number"
    return _kind_of_words(sample, counts)


def in_band_order(levels: Sequence[str]) -> list[str] | None:
    """Levels such as 0, 1-2 and 3+ from least to most, if all are such and share a unit."""
    bands = {level: _BAND.fullmatch(level.casefold()) for level in levels}
    found = {level: band for level, band in bands.items() if band}
    if len(found) < max(len(levels), 3) or len({band[4] for band in found.values()}) > 1:
        return None
    if any("." in level for level, band in found.items() if not band[1] and not band[3]):
        return None
    side = {"<": -1, "≤": -1, ">": 1, "≥": 1}
    return sorted(levels, key=lambda x: (float(found[x][2]), side.get(x[0], 0), x))


def have_units(texts: Texts) -> bool:
    """Whether these are measurements that are not plain numbers: 53%, 20 min, 140/90."""
    return bool(matches(texts[:SAMPLE], _WITH_UNIT).mean() > 0.9)


def _is_numbering(values: Floats, rows: int) -> bool:
    """Whether whole numbers repeat far less than any measurement over their range would."""
    span, repeats = np.ptp(values) + 1, rows - len(values)
    if repeats == 0 and rows >= 8 and span == rows:
        return True
    if len(values) >= 8 and values.min() >= 100_000:
        return bool(np.ptp(np.log10(values).astype(int)) == 0 and (values % 10).any())
    repeats_by_chance = rows + span * math.expm1(-rows / span)
    return bool(repeats_by_chance >= 7 and repeats <= 0.15 * repeats_by_chance)


def _kind_of_words(sample: Texts, counts: Ints) -> Literal["identifier", "text", "unordered"]:
    distinct, rows = len(counts), counts.sum()
    is_code = matches(sample, r"\S*\d\S*|\S+ \d+").all()
    are_distinct = distinct >= 0.9 * rows and rows >= 5 if is_code else distinct == rows >= 20
    if are_distinct and not have_units(sample):
        return "identifier" if is_code or matches(sample, r"\S+").all() else "text"
    if distinct <= 10 * MOST_LEVELS:  # several spellings are one answer
        keys = np.unique([*map(words.answer_key, sample.to_pylist())], return_inverse=True)[1]
        counts = np.bincount(keys, counts).astype(np.intp)
        distinct = len(counts)
    in_sentences = rows >= 3 and (lengths(sample) > 40).mean() > 0.5
    is_varied = distinct > MOST_LEVELS or (2 * distinct > rows and (rows >= 20 or in_sentences))
    return "text" if is_varied or has_many_rare_values(counts) else "unordered"
