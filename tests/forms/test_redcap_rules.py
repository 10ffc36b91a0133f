"""REDCap does not run here, so its rules stand in for it, on the way in and on the way out.

They are those of the fixtures and code of REDCapR (OuhscBbmc) and redcapAPI (vubiostat).
"""

import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

import cupula
from cupula.cohort.read import read_cohort
from cupula.files import NamedBytes
from cupula.forms.questions import Question
from cupula.forms.redcap import data_dictionary
from cupula.models.storage import BUNDLED
from cupula.tables.write import to_csv

HEADER = (
    'Variable / Field Name,Form Name,Section Header,Field Type,Field Label,"Choices, Calculations, '
    'OR Slider Labels",Field Note,Text Validation Type OR Show Slider Number,Text Validation Min,'
    "Text Validation Max,Identifier?,Branching Logic (Show field only if...),Required Field?,"
    "Custom Alignment,Question Number (surveys only),Matrix Group Name,Matrix Ranking?,"
    "Field Annotation"
)
NAME = r"[a-z](?!.*__)[a-z0-9_]{0,99}"


def assert_redcap_would_accept(text):
    header, *fields = csv.reader(io.StringIO(text))
    assert header == next(csv.reader([HEADER])) and fields[0][3] == "text"
    codes = {}
    for name, form, _, kind, label, choices, _, validation, low, high, *_ in fields:
        assert re.fullmatch(NAME, name) and re.fullmatch(NAME, form) and name not in codes
        assert kind in ("text", "yesno", "radio", "dropdown") and label
        assert bool(choices) == (kind in ("radio", "dropdown"))
        pairs = [choice.split(",", 1) for choice in choices.split("|") if choices]
        codes[name] = ["0", "1"] if kind == "yesno" else [code.strip() for code, _ in pairs]
        assert len({*codes[name]}) == len(codes[name])
        assert all(re.fullmatch(r"\w+", code, re.ASCII) for code in codes[name])
        assert validation in (("", "number") if kind == "text" else ("",))
        assert not (low or high) or (validation and float(low or "-inf") <= float(high or "inf"))
    for name, logic in ((field[0], field[11]) for field in fields):
        tests = re.findall(r"\[(\w+)\] (?:=|<>|[<>]=?) (?:'(\w*)'|-?[\d.]+)", logic)
        assert len(tests) == logic.count("[") and logic.count("(") == logic.count(")")
        assert all(field != name and code in ["", *codes[field]] for field, code in tests)


@pytest.mark.parametrize("name", BUNDLED)
def test_each_bundled_models_dictionary_keeps_the_rules(name):
    assert_redcap_would_accept(cupula.export(name, "redcap", outcome="True diagnosis"))


words = st.text(min_size=1, max_size=120).filter(str.strip)


@given(words, st.lists(words, min_size=1, max_size=4, unique=True))
def test_so_does_one_with_any_names_and_answers(form, names):
    questions = [Question(name, "unordered", name, tuple(names)) for name in names]
    assert_redcap_would_accept(to_csv(data_dictionary(form, questions)).decode())


FIELDS = [
    ("study_id", "intake", "text", "", ""),
    ("weight", "intake", "text", "", "number_1dp_comma_decimal"),
    ("bmi", "intake", "calc", "[weight] / 3", ""),
    ("vomiting", "intake", "yesno", "", ""),
    ("intro", "history", "descriptive", "", ""),
    ("span", "history", "radio", "1, Seconds | a, Minutes, up to an hour | -99, Other", ""),
    ("trigger", "history", "checkbox", "1, Bed | -99, Other", ""),
    ("story", "history", "notes", "", ""),
]
COLUMNS = (
    "study_id,redcap_data_access_group,weight,bmi,vomiting,intake_complete,history_timestamp,span,"
    "trigger___1,trigger____99,story,history_complete"
)
ROWS = [
    COLUMNS.split(","),
    ["331-1", "north", "66,3", "22.1", "1", "2", "2031-03-01 09:00", "a", "1", "0", "A\nB", "2"],
    ["331-2", "north", "70,5", "23.5", "UNK", "2", "[not completed]", "", "0", "0", "", "0"],
    ["332-1", "south", "60,0", "20", "0", "1", "2031-03-02 10:00", "-99", "0", "1", "", "2"],
]


def saved(name, rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return NamedBytes(name, text.getvalue().encode("utf-8-sig"))


@pytest.mark.parametrize("width", [18, 17], ids=["current", "older"])
@pytest.mark.parametrize("delimiter", ",\t;|^")
def test_an_export_is_read_as_redcap_writes_it(delimiter, width):
    fields = [[name, form, "", kind, name.title(), choices, "", validation, *[""] * 10]
              for name, form, kind, choices, validation in FIELDS]  # fmt: skip
    rows = [row[:width] for row in [next(csv.reader([HEADER])), *fields]]
    cohort = read_cohort(saved("a.csv", ROWS, delimiter), codebook=saved("b.csv", rows, delimiter))
    assert not cohort.problems and not cohort.cautions
    assert (cohort.identifier.name, cohort.centre_names) == ("study_id", ("north", "south"))
    assert_array_equal(cohort.numbers("weight"), [66.3, 70.5, 60])
    assert_array_equal(cohort.numbers("bmi"), [22.1, 23.5, 20])
    assert_array_equal(cohort.column("vomiting").codes, [1, nan, 0])
    assert cohort.column("span").answers.tolist() == ["Minutes, up to an hour", "", "Other"]
    assert_array_equal(cohort.column("trigger___1").codes, [1, nan, 0])
    assert_array_equal(cohort.column("trigger____99").codes, [0, nan, 1])
