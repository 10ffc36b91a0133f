"""What the studies of one event share: the outcome, the patients, the validation, the wording."""

from cupula.studies.spec import Option

EVENT = Option(
    "event", "value", "Event", "The outcome’s value to predict, unless it is yes.", of="outcome"
)
FOLLOW_UP = Option(
    "follow_up",
    "numeric column",
    "Follow-up gain",
    "The later gain, in place of an outcome. A gain of 0.70 or more is recovery.",
)
RESAMPLES = Option(
    "resamples",
    "whole number",
    "Resamples",
    "The number of bootstrap resamples: 1,000 by default.",
    advanced=True,
)
TIME = Option(
    "time",
    "numeric column",
    "Follow-up time",
    "The time from baseline to the event or to the last contact; or, with a follow-up gain, the "
    "day on which that was measured.",
)
HORIZON = Option(
    "horizon",
    "number",
    "Horizon",
    "For a time to an event: predict the chance of it by this time, in that column’s unit.",
)
WINDOW = Option(
    "window",
    "text",
    "Follow-up window",
    "For an outcome at a fixed time: the first and last day that count. For a follow-up gain it "
    "is 42-98 by default, which is ten weeks give or take four.",
    advanced=True,
)
