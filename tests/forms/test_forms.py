"""A model's questions as forms, and the loop from a form back to a validation."""

import csv
import io
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import cupula
from cupula.cohort.match import sheet_for
from cupula.cohort.read import read_cohort
from cupula.consult.translation import translator
from cupula.files import NamedBytes
from cupula.forms.fhir import questionnaire
from cupula.forms.questions import Question
from cupula.forms.redcap import data_dictionary
from cupula.models.storage import BUNDLED
from cupula.tables.write import to_csv

AWKWARD = (
    Question("Âge (years)", "number", "=1+1", minimum=0, maximum=120, unit="years"),
    Question("2nd  attack?", "yes_no", "A <b>second</b> attack?"),
    Question("age_years", "yes_no", "Is the age on record?"),
    Question("span", "ordered", "How long?", ("<2 min", ">2 min", "hours, or | days")),
    Question("сторона", "unordered", "Сторона", ("левая", "правая")),
    Question("grade", "unordered", "Grade", ("2", "1", "-1"), {"-1": "Not graded"}),
)


def dictionary_text(name, questions):
    return to_csv(data_dictionary(name, questions)).decode()


def fields_of(dictionary):
    return list(csv.DictReader(io.StringIO(dictionary)))


def filled(dictionary, codes, labelled):
    """What REDCap exports, raw or labelled, once a row of `codes` is entered for each record."""
    first, *fields = fields_of(dictionary)
    header = "Field Label" if labelled else "Variable / Field Name"
    columns = {first[header]: np.arange(len(codes)) + 1}
    for field, answers in zip(fields, codes.T, strict=True):
        listed = field["Choices, Calculations, OR Slider Labels"]
        listed = "0, No | 1, Yes" if field["Field Type"] == "yesno" else listed
        shown = [choice.split(",", 1)[labelled].strip() for choice in listed.split("|") if listed]
        columns[field[header]] = [x if np.isnan(x) or not shown else shown[int(x)] for x in answers]
    status = {"Complete?": "Complete"} if labelled else {f"{first['Form Name']}_complete": 2}
    return NamedBytes("export.csv", pd.DataFrame(columns | status).to_csv(index=False).encode())


def answers_to(questions, rows):
    random = np.random.default_rng(0)
    ranges = [(question.bounds[0], min(question.bounds[1], 90)) for question in questions]
    return np.column_stack([random.integers(low, high + 1, rows) for low, high in ranges]) * 1.0


@pytest.mark.parametrize("name", BUNDLED)
def test_a_dictionary_has_redcaps_shape(run, tmp_path, name):
    run("export", name, "--format", "redcap", "--out", tmp_path / "form.csv")
    fields = fields_of((tmp_path / "form.csv").read_text("utf-8"))
    assert len(fields[0]) == 18
    questions = [question.name for question in cupula.load_model(name).questions]
    assert [field["Variable / Field Name"] for field in fields] == ["record_id", *questions]


def test_awkward_names_become_legal_and_text_stays_text():
    fields = fields_of(dictionary_text("My model", AWKWARD))
    names = [field["Variable / Field Name"] for field in fields]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) for name in names)
    assert [field["Field Label"] for field in fields[1:3]] == [
        "'=1+1", "A &lt;b>second&lt;/b> attack?",
    ]  # fmt: skip
    assert fields[4]["Choices, Calculations, OR Slider Labels"].count("|") == 2


@pytest.mark.parametrize("with_dictionary", [False, True])
@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("name", ["history", "awkward"])
def test_answers_survive_the_trip_through_redcap(name, labelled, with_dictionary):
    questions = AWKWARD if name == "awkward" else cupula.load_model(name).questions
    dictionary, codes = dictionary_text(name, questions), answers_to(questions, 30)
    codes[::7, 1::2] = np.nan
    codebook = NamedBytes("dictionary.csv", dictionary.encode()) if with_dictionary else None
    cohort = read_cohort(filled(dictionary, codes, labelled), codebook=codebook)
    assert_array_equal(sheet_for(cohort, questions).codes, codes)


@pytest.mark.parametrize("with_dictionary", [False, True])
@pytest.mark.parametrize("language", ["de", "es", "fr", "it"])
def test_raw_answers_to_a_translated_form_come_back_the_same(language, with_dictionary):
    questions = cupula.load_model("history").questions
    dictionary = cupula.export("history", "redcap", language=language)
    assert "How old are you?" not in dictionary
    assert "Attacks that come and go" not in dictionary
    assert fields_of(dictionary)[1]["Section Header"] == translator(language).notice
    codes = answers_to(questions, 30)
    codebook = NamedBytes("dictionary.csv", dictionary.encode()) if with_dictionary else None
    cohort = read_cohort(filled(dictionary, codes, labelled=False), codebook=codebook)
    assert_array_equal(sheet_for(cohort, questions).codes, codes)


@pytest.mark.parametrize("with_dictionary", [False, True])
def test_export_fill_validate(run, tmp_path, with_dictionary):
    form, table = tmp_path / "form.csv", tmp_path / "export.csv"
    run("export", "three-questions", "--format", "redcap", "--outcome", "diagnosis", "--out", form)
    # The paper's rule gives these four patients its four diagnoses, in the model's order.
    right = [[1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 2], [0, 0, 0, 3]]
    codes = np.array(right * 9 + [[1, 0, 0, 3]] * 4, float)
    table.write_bytes(filled(form.read_text("utf-8"), codes, labelled=False).data)
    study = cupula.validate(
        "three-questions", table, "diagnosis", codebook=form if with_dictionary else None
    )
    results = json.loads(cupula.records.to_json(study.results))
    assert results["patients"] == 40
    assert results["validation"]["accuracy"]["estimate"] == pytest.approx(0.9)


def test_a_questionnaire_names_questions_and_levels(run, tmp_path):
    run("export", "history", "--format", "fhir", "--out", tmp_path / "form.json")
    text = (tmp_path / "form.json").read_text("utf-8")
    items = {item["linkId"]: item for item in json.loads(text)["item"]}
    for question in cupula.load_model("history").questions:
        options = items[question.name].get("answerOption", [])
        assert tuple(option["valueCoding"]["code"] for option in options) == question.levels
    assert [items[name]["type"] for name in ("age", "vomiting", "course")] == [
        "decimal", "boolean", "choice",
    ]  # fmt: skip
    assert json.loads(text)["status"] in ("draft", "active")
    assert not re.search(r': (null|""|\[\])', text)


def test_an_independent_library_accepts_the_questionnaire():
    from fhircraft.fhir.resources.datatypes.R4.core.questionnaire import Questionnaire

    resource = questionnaire("recovery", "Recovery", "", [AWKWARD[0], AWKWARD[4]])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it would like a narrative
        assert len(Questionnaire.model_validate(resource).item) == 2
