"""What an external validation reports."""

from typing import Literal

from cupula.evaluate.binary import BinaryValidation, CentreChances
from cupula.evaluate.decision import DecisionCurve
from cupula.evaluate.diagnosis import DiagnosisValidation, Rates
from cupula.evaluate.discrimination import Roc
from cupula.evaluate.paired import Difference
from cupula.evaluate.sample_size import ValidationSize
from cupula.forms.words import yes_or_no
from cupula.models.model import Provenance
from cupula.models.probit import Span
from cupula.records import Estimate, Record
from cupula.studies.describe import Characteristic
from cupula.studies.event.follow_up import Attrition, TimeToEvent
from cupula.studies.event.results import BandEvents
from cupula.studies.results import Results
from cupula.studies.time_units import duration


class ValidatedModel(Record, frozen=True):
    """The model that was validated, as it describes itself."""

    name: str
    title: str
    kind: str
    intended_use: str
    track_record: str
    provenance: Provenance


class MainFigures(Record, frozen=True):
    accuracy: Estimate | None = None
    """This and the next two are None for a time to an event."""
    balanced_accuracy: Estimate | None = None
    accuracy_in_scope: Estimate | None = None
    """Among the patients who were not declined and whose diagnosis the model knows."""
    auc: Estimate | None = None
    """This and the rest need a model with two outcomes that gives probabilities."""
    brier: Estimate | None = None
    observed_expected: Estimate | None = None
    calibration_slope: Estimate | None = None
    c_index: Estimate | None = None
    """For a time to an event."""


class Outcome(Record, frozen=True):
    """One outcome against all the others."""

    name: str
    chances: BinaryValidation | None
    """None if the model gives no probabilities."""
    roc: Roc | None
    decision: DecisionCurve | None


class Subgroup(Record, frozen=True):
    by: str
    level: str
    patients: int
    declined: int
    accuracy: Estimate | None
    chances: BinaryValidation | None


class BandOutcome(BandEvents, frozen=True):
    up_to: float | None
    predicted: float | None
    """The mean, among those of its patients who were given a number."""
    stated: Span | None


class Contrast(Record, frozen=True):
    """A mean or a share, in the model's own cohort and in this one."""

    text: str
    is_share: bool
    development: float
    here: float


class ColumnComparison(Record, frozen=True):
    """A column of the table beside the model, on the patients for whom both have a value."""

    column: str
    ours: BinaryValidation
    declined: int
    """The patients who have a value in the column, but whom the model declined."""
    auc: Estimate
    auc_gap: Difference
    """The model's AUC minus the column's."""
    margin: float | None
    """If the column has chances of exactly 0 or 1: how far inwards they were moved."""
    chances: BinaryValidation | None
    """This and the next, if the column holds chances."""
    brier_gap: Difference | None
    rule: Rates | None
    """This and the next, if it holds a test's results."""
    matched_specificity: float | None
    """The model's, at the test's own sensitivity."""
    rocs: tuple[Roc, Roc]
    """The model's, then the column's."""


class Recalibrated(Record, frozen=True):
    """A line on the event's log odds, with its cross-validated performance."""

    intercept: float
    slope: float
    slope_fitted: bool
    validation: BinaryValidation
    improves: bool
    """Whether its Brier score beats the original's by more than chance would."""
    failed_folds: int
    by_centre: tuple[CentreChances, ...]


class ValidationResults(Results, frozen=True, kw_only=True):
    model: ValidatedModel
    validation: MainFigures
    classes: dict[str, int]
    declined: int
    declined_reasons: dict[str, int]
    unknown_diagnoses: dict[str, int]
    event: str | None
    diagnoses: DiagnosisValidation | None
    time_to_event: TimeToEvent | None
    lost: Attrition | None
    outcomes: tuple[Outcome, ...]
    """The event, or else each diagnosis of five or more patients, commonest first."""
    bands: tuple[BandOutcome, ...]
    subgroups: tuple[Subgroup, ...]
    characteristics: tuple[Characteristic, ...]
    contrasts: tuple[Contrast, ...]
    sample_size: ValidationSize | None
    recalibration: Recalibrated | None
    saved: Literal["recalibrated", "original"] | None
    """Which model is saved. One that does no better than guessing never is."""
    comparisons: tuple[ColumnComparison, ...]
    started_low: BinaryValidation | None
    """For recovery: the validation in those who started below the cut-off, if not all did."""
    rule: Rates | None
    """At the model's own threshold, if it has one."""
    blanks: dict[str, int]
    """For each question: how many patients got a prediction without answering it."""
    unit_in_doubt: tuple[str, ...]
    """The questions whose values mostly lie outside the model's range."""
    same_cohort: bool
    """Whether these look like the patients that it was fitted to."""

    @property
    def chances(self) -> BinaryValidation | None:
        """Of the event, if there is one."""
        return self.outcomes[0].chances if self.event is not None else None

    @property
    def event_in_words(self) -> str:
        """The event's name, with its horizon. A plain yes or no is given with its column."""
        name = str(self.event).replace("_", " ")
        name = f"“{name}”" if yes_or_no(name) is None else f"“{self.outcome}: {name}”"
        times = self.time_to_event
        return f"{name} by {duration(times.horizon, times.column)}" if times else name
