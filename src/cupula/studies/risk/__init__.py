"""A multivariable model of a yes/no outcome, of a time to an event, or of recovery."""

from dataclasses import replace

from cupula.studies.event import EVENT, FOLLOW_UP, HORIZON, RESAMPLES, TIME, WINDOW
from cupula.studies.spec import QUESTIONS, Option, Spec

SPEC = Spec(
    "fit risk",
    "Risk model",
    "The chance of an event, such as stroke, recurrence or recovery, from several predictors.",
    (
        Option("outcome", "column", "Outcome", "The column that says who had the event."),
        EVENT,
        TIME,
        HORIZON,
        Option(
            "predictors",
            "columns",
            "Predictors",
            "The columns to predict from, chosen in advance. By default every usable one.",
            spelled="--predictor",
        ),
        QUESTIONS,
        Option(
            "sensitivity",
            "number",
            "Sensitivity to aim for",
            "Also find a threshold that catches this share of the events, such as 0.98.",
        ),
        replace(FOLLOW_UP, help="The later gain, in place of an outcome, to predict recovery."),
        WINDOW,
        Option(
            "cut_off",
            "number",
            "Gain that counts as recovered",
            "With a follow-up gain: 0.70 by default.",
            advanced=True,
        ),
        Option(
            "gain",
            "numeric column",
            "Baseline gain",
            "With a follow-up gain: the same ear’s earlier gain, if its name does not show that.",
            advanced=True,
        ),
        Option(
            "save",
            "choice",
            "Model to save",
            "The regression by default, or its score in whole points.",
            choices=("regression", "points"),
            advanced=True,
        ),
        Option(
            "knots",
            "whole number",
            "Knots",
            "Use numbers as they are, as straight lines (0) or splines of 3 to 5 knots. By default "
            "Cupula chooses their shapes.",
            advanced=True,
        ),
        Option(
            "penalty",
            "number",
            "Penalty",
            "Fix the ridge penalty; 0 is plain maximum likelihood. By default it is tuned.",
            advanced=True,
        ),
        RESAMPLES,
    ),
    position=45,
)
