"""The prognosis study: `cupula fit recovery`."""

from typing import Unpack

from cupula.api.study import Study, StudyOptions, run_study
from cupula.cohort.read import TableSource
from cupula.reports.recovery import recovery_report
from cupula.studies.recovery.patients import Choices
from cupula.studies.recovery.results import RecoveryResults
from cupula.studies.recovery.study import recovery_study


def fit_recovery(
    table: TableSource,
    gain: str,
    follow_up: str | None = None,
    *,
    outcome: str | None = None,
    event: str | None = None,
    dhi: str | None = None,
    drop_outliers: bool = False,
    resamples: int | None = None,
    save: str | None = None,
    **options: Unpack[StudyOptions],
) -> Study[RecoveryResults]:
    """Fit and validate the chance of recovery, or of any event, from one baseline measurement.

    Args:
        table: A file or a DataFrame, with a row per patient.
        gain: The column of baseline gains, or of any other number.
        follow_up: The column of follow-up gains; 0.70 or more counts as recovered.
        outcome: Instead of `follow_up`, a column of outcomes.
        event: The value of `outcome` to predict. A yes/no column needs none.
        dhi: The column of Dizziness Handicap Inventory totals, if it is not named so.
        drop_outliers: Leave out the outliers, which are otherwise only listed.
        resamples: Of each bootstrap. By default 1,000, or 200 beyond 20,000 patients.
        save: "A", "monotone" or "B". By default cross-validation chooses.
        **options: `out`, `seed` and the others that every study takes.
    """
    choices = Choices(gain, follow_up, outcome, event, dhi, drop_outliers)
    return run_study(
        table,
        lambda cohort, settings: recovery_study(cohort, settings, choices, resamples, save),
        recovery_report,
        options,
    )
