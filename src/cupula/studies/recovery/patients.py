"""Who enters the recovery study: listwise deletion, and the paper's two rules for outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.errors import InputError, listing
from cupula.evaluate.groups import FEWEST
from cupula.forms.questions import Question, Sheet
from cupula.learn.bands import FEWEST_IN_BAND
from cupula.records import Floats, Ints
from cupula.studies.disclosure import leave_out
from cupula.studies.event.outcome import Event, read_baseline
from cupula.studies.event.patients import Patients, select
from cupula.studies.subgroups import AGE, SEX, background

FEWEST_PATIENTS = 3 * FEWEST_IN_BAND
FAR_Z = 3
LOW_GAIN, MILD_HANDICAP = 0.2, 60
HANDICAP = ("dhi", "dhi_total", "dhi_baseline", "baseline_dhi", "dhi_score")
GAIN_SEARCH, GAIN_SD = 0.10, 0.22  # the paper's; another measure gets the same share of its SD


@dataclass(frozen=True, kw_only=True)
class RecoveryPatients(Patients):
    is_gain: bool
    outliers: dict[int, str]
    """The reason for each, by its row in the cohort."""
    outliers_dropped: bool
    handicap: str | None
    """The column that the second rule for outliers used."""

    @property
    def question(self) -> Question:
        return self.predictors.questions[0]

    @property
    def values(self) -> Floats:
        return self.dataset.sheet.codes[:, 0]

    @property
    def search_width(self) -> float:
        """How far a threshold is searched on each side of its start."""
        if self.is_gain:
            return GAIN_SEARCH
        return float(f"{self.values.std() * GAIN_SEARCH / GAIN_SD:.2g}")

    def background(self, wanted: Sequence[str]) -> Sheet:
        """What the table of patients describes, for every row of the cohort."""
        later = [self.event.column] if self.event.cut_off is not None else []
        columns = [self.cohort.baseline(name) for name in wanted]
        if unfit := [column.name for column in columns if column.question is None]:
            raise InputError(f"--describe takes numbers or categories, unlike {listing(unfit)}.")
        others = ([self.cohort.column(column.name).name] for column in columns)
        return background(self.cohort, [[self.question.name], later, AGE, SEX, HANDICAP, *others])


def include(
    cohort: Cohort, event: Event, gain: str, dhi: str | None, drop_outliers: bool
) -> RecoveryPatients:
    column = cohort.baseline(gain)
    values, is_gain = read_baseline(cohort, column.name)
    if column.name in (event.column, event.time):
        raise InputError(f"{column.name} cannot be both the predictor and the outcome.")
    question = Question(column.name, "number", column.name, unit=column.entry.unit)
    if column.question and column.question.type == "number":
        question = column.question
    sheet, name = Sheet((question,), values[:, None]), column.name
    patients = select(
        cohort, event, sheet, needs=name, baseline_gain=name if is_gain else None, one_row=True
    )
    patients.require(FEWEST_PATIENTS, FEWEST)
    sample = patients.sample
    if np.ptp(values[sample.rows]) == 0:
        raise InputError(f"{name} is the same for every patient, so it can predict nothing.")

    handicap = _handicap(cohort, dhi) if is_gain else None
    reasons = _outliers(values, sample.rows, handicap.codes[:, 0] if handicap else None)
    if drop_outliers:
        sample = leave_out(sample, np.isin(sample.rows, [*reasons]), "an outlier")
    found = RecoveryPatients(
        cohort,
        event,
        replace(sample, cautions=(*sample.cautions, *cohort.study_cautions())),
        sheet,
        patients.lost,
        patients.baseline_gain,
        is_gain=is_gain,
        outliers=reasons,
        outliers_dropped=drop_outliers,
        handicap=handicap.questions[0].name if handicap else None,
    )
    found.require(FEWEST_PATIENTS, FEWEST)
    return found


def _handicap(cohort: Cohort, declared: str | None) -> Sheet | None:
    if declared:
        name = cohort.named(declared).name
        return Sheet((Question(name, "number", name),), cohort.numbers(name)[:, None])
    found = background(cohort, [HANDICAP])
    return found if found.questions and found.questions[0].type == "number" else None


def _outliers(values: Floats, rows: Ints, handicap: Floats | None) -> dict[int, str]:
    """The reason for each outlier, by its row in the cohort."""
    z = (values - values[rows].mean()) / values[rows].std(ddof=1)
    reasons = {row: f"z = {z[row]:.1f}" for row in rows[abs(z[rows]) > FAR_Z].tolist()}
    if handicap is not None:
        for row in rows[(values[rows] < LOW_GAIN) & (handicap[rows] <= MILD_HANDICAP)].tolist():
            reasons[row] = f"a gain under {LOW_GAIN} with a handicap score of {handicap[row]:g}"
    return dict(sorted(reasons.items()))
