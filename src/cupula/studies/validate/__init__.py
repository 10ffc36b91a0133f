"""External validation: any model, on a cohort that it was not fitted to."""

from dataclasses import replace

from cupula.studies.event import EVENT, FOLLOW_UP, HORIZON, TIME, WINDOW
from cupula.studies.spec import Option, Spec

SPEC = Spec(
    "validate",
    "Validate a model",
    "Tests a published model, or one of your own, on new patients.",
    (
        Option(
            "model",
            "model",
            "Model",
            "A model file, or recovery, eight-questions, three-questions or history. Its "
            "questions are matched to your columns by name.",
            required=True,
            spelled="MODEL",
        ),
        Option("outcome", "column", "Outcome", "The column of true diagnoses or outcomes."),
        EVENT,
        TIME,
        replace(
            HORIZON,
            help="The time by which the model predicts, unless its file says.",
            advanced=True,
        ),
        Option(
            "against",
            "columns",
            "Compare with",
            "A column of scores, chances or test results, such as HINTS, to compare on the same "
            "patients. A higher value must mean a likelier event.",
        ),
        Option(
            "positive",
            "text",
            "Positive result",
            "If that column holds words: the one that predicts the event, such as central.",
        ),
        Option("gain", "numeric column", "Baseline gain", "Only for a recovery model."),
        FOLLOW_UP,
        WINDOW,
    ),
    position=70,
)
