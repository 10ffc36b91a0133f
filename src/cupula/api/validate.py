"""External validation: `cupula validate`."""

from pathlib import Path
from typing import Unpack

from cupula.api.study import MODEL, Study, StudyOptions, run_study
from cupula.cohort.read import TableSource
from cupula.files import check_outputs
from cupula.models.storage import ModelSource, load_model
from cupula.reports.validate import validation_report
from cupula.studies.validate.cases import Columns
from cupula.studies.validate.results import ValidationResults
from cupula.studies.validate.study import validation_study


def validate(
    model: ModelSource,
    table: TableSource,
    outcome: str | None = None,
    *,
    event: str | None = None,
    gain: str | None = None,
    follow_up: str | None = None,
    **options: Unpack[StudyOptions],
) -> Study[ValidationResults]:
    """Test a model on a cohort that it was not fitted to.

    For a model with two outcomes, the study's `model` is a recalibrated copy.

    Args:
        model: A model, a model file or a bundled name.
        table: A file or a DataFrame, with a column for each of the model's questions.
        outcome: The column of true diagnoses or outcomes.
        event: The value of `outcome` that a two-outcome model predicts, if its name differs.
        gain: For a recovery model, the column of baseline gains, if its name differs.
        follow_up: For a recovery model, instead of `outcome`, the column of follow-up gains.
        **options: `out`, `seed` and the others that every study takes.
    """
    loaded, columns = load_model(model), Columns(outcome, event, gain, follow_up)
    if len(loaded.classes) == 2 and (out := options.get("out")) is not None:
        check_outputs([Path(out) / MODEL], [model])
    return run_study(
        table,
        lambda cohort, settings: validation_study(loaded, cohort, settings, columns),
        validation_report,
        options,
        other_inputs=[model],
    )
