"""A model: a predictor with its questions, its origin and its validation."""

from typing import Literal

import numpy as np

from cupula.errors import listing
from cupula.forms.questions import Answers, Question, Sheet
from cupula.models.bayes import Bayes
from cupula.models.odds import expit, log_odds
from cupula.models.points import Points
from cupula.models.predictor import Predictions, require
from cupula.models.probit import Probit
from cupula.models.regression import Cox, Regression
from cupula.models.svm import KernelSvm, LinearSvm, Multinomial
from cupula.models.trajectory import Trajectory
from cupula.models.tree import Tree
from cupula.records import Estimate, Floats, Record

FORMAT = "cupula-model"
FORMAT_VERSION = 3
PATIENTS_FOR_PERCENTAGES = 20
ROWS_AT_ONCE = 32_768  # keeps a predictor's working arrays small on a table of any length

AnyPredictor = (
    Probit
    | Tree
    | LinearSvm
    | KernelSvm
    | Multinomial
    | Bayes
    | Regression
    | Cox
    | Points
    | Trajectory
)
Task = Literal["diagnosis", "prognosis", "risk", "course"]
Interview = Literal["own", "consultation"]
CohortOrigin = Literal["published", "real", "simulated", "undeclared", "none"]


class Provenance(Record, frozen=True, omit_defaults=True):
    source: str
    """A citation, or the study that fitted the model."""
    cohort: CohortOrigin
    """Who it was learned from. "real" is the researcher's declaration; "none" means nobody."""
    patients: int | None = None
    class_counts: dict[str, int] = {}  # noqa: RUF012
    means: dict[str, float] = {}  # noqa: RUF012
    """Of the numeric and yes/no answers, for comparing a new cohort with this one."""
    software: str = ""


class Validation(Record, frozen=True, omit_defaults=True):
    summary: str
    """The model's track record, in a sentence or two for whoever sees its answer."""
    figures: dict[str, Estimate] = {}  # noqa: RUF012
    calibrated: bool | None = None
    """Whether calibration was shown to hold out of sample; None if it was not tested."""
    cautions: tuple[str, ...] = ()
    """Findings of its study that every user must be told."""


class Recalibration(Record, frozen=True):
    """A straight line on the log odds of the second of two classes."""

    intercept: float
    slope: float

    def apply(self, chances: Floats) -> Floats:
        return expit(self.intercept + self.slope * log_odds(chances))


class Horizon(Record, frozen=True):
    time: float
    column: str
    """The column of times that the model was fitted to. Its unit is the horizon's."""


class Recoding(Record, frozen=True, omit_defaults=True):
    """What the codebook said of a question's column when the model was fitted."""

    missing: tuple[str, ...] = ()
    valid: tuple[str, ...] = ()
    codes: dict[str, str] = {}  # noqa: RUF012
    neutral: str | None = None

    @property
    def in_words(self) -> str:
        meanings = dict.fromkeys(self.missing, "") | self.codes
        meanings |= {"a blank": self.neutral} if self.neutral else {}
        return listing([f"{x} was read as “{y or 'not known'}”" for x, y in meanings.items()])


class Model(Record, frozen=True, kw_only=True):
    format: Literal["cupula-model"] = "cupula-model"
    version: Literal[3] = 3
    name: str
    title: str
    intended_use: str
    task: Task
    """What it predicts. A diagnosis ranks the classes. A prognosis gives the chance of recovery
    from a vestibular loss, and a risk that of any other event: the second of two classes. A course
    gives a score's later values, and the chance of reaching a goal that is not such a recovery."""
    horizon: Horizon | None = None
    """For a time to an event: the time by which it gives the chance."""
    window: tuple[float, float] | None = None
    """For an outcome at a fixed time: the first and last day of follow-up that counted."""
    recovered_at: float | None = None
    """The follow-up gain that a prognosis counts as recovery, if its study set one."""
    baseline_gain: str | None = None
    """Which of such a model's questions is the affected ear's gain, if it asks for that."""
    interview: Interview = "own"
    """Who chooses the next question: its predictor, or the consultation, which also knows the
    setting, the criteria and which of Cupula's questions apply."""
    provenance: Provenance
    validation: Validation
    classes: tuple[str, ...]
    questions: tuple[Question, ...]
    recodings: dict[str, Recoding] = {}  # noqa: RUF012
    """By question."""
    predictor: AnyPredictor
    recalibration: Recalibration | None = None

    def __post_init__(self) -> None:
        questions = {question.name: question for question in self.questions}
        require(len(questions) == len(self.questions), "a question is listed twice")
        require(all(q.type != "text" for q in self.questions), "a model cannot use free text")
        require(len(set(self.classes)) == len(self.classes) >= 2, "it needs two distinct classes")
        require(not self.recalibration or len(self.classes) == 2, "recalibration needs two classes")
        require(not self.predicts_event or len(self.classes) == 2, "an event has two classes")
        require(self.horizon or not isinstance(self.predictor, Cox), "it needs a horizon")
        unlisted = [name for name in self.predictor.asks if name not in questions]
        require(not unlisted, f"it uses {listing(unlisted)}, missing from its questions")
        self.predictor.check(questions, self.classes)

    @property
    def kind(self) -> str:
        return str(self.predictor.__struct_config__.tag)

    @property
    def predicts_event(self) -> bool:
        """Whether it gives the chance of one event, which is the second of its two classes."""
        return self.task != "diagnosis"

    @property
    def measurement(self) -> str | None:
        """The question that a prognosis rests on, which is usually the affected ear's gain."""
        return self.predictor.measurement or self.baseline_gain

    @property
    def earns_percentages(self) -> bool:
        """Whether its probabilities may be shown as percentages at the bedside."""
        counts = [self.provenance.class_counts.get(name, 0) for name in self.classes]
        return (
            self.provenance.cohort == "real"
            and min(counts) >= PATIENTS_FOR_PERCENTAGES
            and self.validation.calibrated is True
        )

    @property
    def cautions(self) -> tuple[str, ...]:
        """Warnings to show with its numbers, about its origin and from its study."""
        origin = {
            "simulated": ["This model was fitted on simulated patients. Use it on no real one."],
            "published": [f"This model is not the authors' own file. {self.provenance.source}"],
            "none": ["This model was learned from no patients: its probabilities only rank."],
        }
        return (*origin.get(self.provenance.cohort, ()), *self.validation.cautions)

    def sheet(self, answers: Answers) -> Sheet:
        """One patient. A code that meant "not known" when the model was fitted is a blank."""
        unknown = {
            name: None
            for name, recoding in self.recodings.items()
            if type(answer := answers.get(name)) in (int, float)
            and str(answer).removesuffix(".0") in recoding.missing
        }
        return Sheet.of_patient(self.questions, {**answers, **unknown} if unknown else answers)

    def predict(self, sheet: Sheet) -> Predictions:
        """Predict for a sheet of this model's questions, declining outside their stated ranges."""
        whole = Predictions.blank(len(sheet), len(self.classes))
        for start in range(0, len(sheet), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            part = self._predict_within_range(sheet.take(rows))
            whole.labels[rows], whole.notes[rows] = part.labels, part.notes
            whole.probabilities[rows] = part.probabilities
        if self.recalibration:
            scored = ~np.isnan(whole.probabilities[:, 1])
            chance = self.recalibration.apply(whole.probabilities[scored, 1])
            whole.probabilities[scored] = np.column_stack([1 - chance, chance])
            if not self.predictor.has_threshold:
                whole.labels[scored] = chance > 0.5
        return whole

    def next_question(self, answers: Answers) -> Question | None:
        """The question to ask next, or None when the model needs no more answers."""
        patient = self.sheet(answers)
        if self._invalid(patient).any():
            return None
        patient = self.at_edges(patient)
        askable = [question.name for question in self.questions if question.name not in answers]
        name = self.predictor.next_question(patient, askable)
        return None if name is None else patient.question(name)

    def at_edges(self, sheet: Sheet) -> Sheet:
        """The sheet with each number clipped to the range that the model was fitted on."""
        if not any(question.learned for question in sheet.questions):
            return sheet
        low, high = np.array([q.learned or (-np.inf, np.inf) for q in sheet.questions]).T
        return Sheet(sheet.questions, np.clip(sheet.codes, low, high))

    def _invalid(self, sheet: Sheet) -> np.ndarray:
        low, high = np.reshape([question.bounds for question in sheet.questions], (-1, 2)).T
        return np.asarray(np.isinf(sheet.codes) | (sheet.codes < low) | (sheet.codes > high))

    def _predict_within_range(self, sheet: Sheet) -> Predictions:
        def beyond_learned(names: list[str]) -> str:
            spans = ("{} ({:g} to {:g})".format(name, *sheet.question(name).span) for name in names)
            return f"Beyond what the model learned from, so scored at its edge: {', '.join(spans)}."

        def out_of_range(names: list[str]) -> str:
            ranges = (f"{name} must be {sheet.question(name).allowed}" for name in names)
            return f"Outside the model's range: {'; '.join(ranges)}."

        invalid, names = self._invalid(sheet), list(sheet.position)
        if invalid.any():
            sheet = Sheet(sheet.questions, np.where(invalid, np.nan, sheet.codes))
        clipped = self.at_edges(sheet)
        predictions = self.predictor.predict(clipped, self.classes)
        if clipped is not sheet:
            moved = abs(clipped.codes - sheet.codes) > 0
            predictions.add_notes(moved & ~predictions.declined[:, None], names, beyond_learned)
        predictions.decline(invalid.any(axis=1), "")
        predictions.add_notes(invalid, names, out_of_range)
        return predictions
