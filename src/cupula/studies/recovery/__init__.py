"""The prognosis study of Vassard-Yu et al.: an event's chance from a baseline gain."""

from dataclasses import replace

from cupula.studies.event import EVENT, FOLLOW_UP, RESAMPLES, TIME, WINDOW
from cupula.studies.spec import Option, Spec

SPEC = Spec(
    "fit recovery",
    "Recovery",
    "The chance of recovery, or of any event, from one baseline measurement.",
    (
        Option(
            "gain",
            "numeric column",
            "Baseline gain",
            "The baseline gain, or any other number.",
            required=True,
        ),
        FOLLOW_UP,
        Option("outcome", "column", "Outcome", "A column of outcomes, if there is no later gain."),
        EVENT,
        replace(TIME, help="The day of each follow-up, so that only those in the window count."),
        WINDOW,
        Option(
            "describe",
            "columns",
            "Rows of the table of patients",
            "Another column to describe, beside age, sex and handicap; repeatable.",
            advanced=True,
        ),
        Option(
            "dhi",
            "numeric column",
            "Dizziness Handicap Inventory",
            "The column of handicap scores, which helps to spot outliers.",
            advanced=True,
        ),
        Option(
            "drop_outliers",
            "flag",
            "Leave outliers out",
            "Outliers are otherwise kept, and only counted.",
            advanced=True,
        ),
        RESAMPLES,
        Option(
            "save",
            "choice",
            "Model to save",
            "By default the one that predicts best is saved.",
            choices=("A", "monotone", "B"),
            advanced=True,
        ),
    ),
    position=50,
)
