"""The studies on offer, and what each one's form asks. The names are those of the Python API."""

from dataclasses import dataclass
from typing import Literal

from cupula.errors import InputError
from cupula.web.forms import Form
from cupula.web.studies.messages import Options


@dataclass(frozen=True)
class Field:
    name: str
    control: Literal["column", "numeric column", "whole number", "text", "tick"]
    label: str
    hint: str = ""
    required: bool = False
    ticked: bool | str = True
    """What a tick stands for."""


@dataclass(frozen=True)
class Kind:
    title: str
    summary: str
    fields: tuple[Field, ...]
    further: tuple[Field, ...] = ()


OUTCOME = Field("outcome", "column", "Outcome", "The column of diagnoses.", required=True)
QUESTIONS = Field("questions", "whole number", "Most questions to ask", "Blank lets it choose.")
FOLLOW_UP = Field("follow_up", "numeric column", "Follow-up gain", "Or else name an outcome below.")
EVENT = Field("event", "text", "Event", "The outcome’s value to predict, unless it is yes or no.")
SEED = Field("seed", "whole number", "Seed", "The same seed gives the same numbers.")
REAL = Field("real", "tick", "These are real patients", "A model needs this to show percentages.")
TREES = Field("trees", "whole number", "Trees in the forest", "Blank suits the table’s size.")
UNWEIGHTED = Field(
    "weighted",
    "tick",
    "Let every patient count the same",
    "Otherwise every diagnosis does, which favours the rare ones.",
    ticked=False,
)
FROM_HISTORY = Field(
    "start_from",
    "tick",
    "Start from Cupula’s own model",
    "It helps a small clinic, if columns and diagnoses have Cupula’s names.",
    ticked="history",
)

KINDS = {
    "fit_adaptive": Kind(
        "Adaptive questionnaire",
        "Picks each patient’s next question, takes “don’t know”, and stops when it is sure.",
        (OUTCOME, QUESTIONS, FROM_HISTORY),
    ),
    "fit_tree": Kind(
        "Decision tree",
        "A few questions in a fixed order, with a forest to rank them all.",
        (OUTCOME, QUESTIONS),
        (TREES, UNWEIGHTED),
    ),
    "fit_svm": Kind(
        "Support vector machine",
        "Weighs every answer, and finds the few that matter most.",
        (OUTCOME, QUESTIONS),
    ),
    "compare": Kind(
        "Compare the learners",
        "Runs them all on the same folds, and says which to use.",
        (OUTCOME, QUESTIONS),
    ),
    "fit_recovery": Kind(
        "Recovery",
        "The chance of recovery, or of any event, from one baseline measurement.",
        (
            Field("gain", "numeric column", "Baseline gain", "Or any other number.", required=True),
            FOLLOW_UP,
            Field("outcome", "column", "Outcome", "Only if there is no follow-up gain."),
            EVENT,
        ),
        (
            Field("dhi", "numeric column", "Dizziness Handicap Inventory", "To spot outliers."),
            Field("drop_outliers", "tick", "Leave outliers out", "Otherwise they are only listed."),
            Field("save", "text", "Model to save", "A, monotone or B. Blank saves the best."),
            Field("resamples", "whole number", "Resamples", "Blank suits the table’s size."),
        ),
    ),
    "validate": Kind(
        "Validate a model",
        "Tests a published model, or one of your own, on these patients.",
        (Field("outcome", "column", "Outcome", "The column of true diagnoses or outcomes."),),
        (
            EVENT,
            Field("gain", "numeric column", "Baseline gain", "For a recovery model."),
            Field("follow_up", "numeric column", "Follow-up gain", "For a recovery model."),
        ),
    ),
}

READING = (
    Field("id", "column", "Patient identifier", "Rows that share it are one patient’s."),
    Field("centre", "column", "Centre", "For figures centre by centre."),
    Field("sheet", "text", "Sheet", "In a workbook with several."),
    Field("encoding", "text", "Encoding", "If not UTF-8, UTF-16 or Windows-1252."),
)


def chosen(form: Form, fields: tuple[Field, ...]) -> Options:
    """The fields that were filled in, as keywords."""
    options: Options = {}
    for field in fields:
        if not (text := form.text(field.name)):
            if field.required:
                raise InputError(f"{field.label}: choose a column.")
        elif field.control == "whole number":
            if not (text.isdecimal() and len(text) < 10):
                raise InputError(f"{field.label}: “{text}” is not a whole number under a billion.")
            options[field.name] = int(text)
        else:
            options[field.name] = field.ticked if field.control == "tick" else text
    return options
