from typing import Unpack

from cupula.api.study import Study, StudyOptions, run_study
from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.cohort.sample import draw_sample
from cupula.models.model import Model
from cupula.models.storage import ModelSource, load_model
from cupula.reports.adaptive import adaptive_report
from cupula.studies.adaptive import AdaptiveResults, adaptive_study
from cupula.studies.results import Settings
from cupula.studies.starting import in_terms_of


def fit_adaptive(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    start_from: ModelSource | None = None,
    **options: Unpack[StudyOptions],
) -> Study[AdaptiveResults]:
    """Learn and validate a questionnaire that chooses each patient's next question.

    `questions` caps how many a patient is asked (8 by default). `start_from` is "history", or a
    model that this function made, to update with these patients.
    """
    start = None if start_from is None else load_model(start_from)

    def analyse(cohort: Cohort, settings: Settings) -> tuple[AdaptiveResults, Model]:
        sample = draw_sample(cohort, outcome)
        if start:
            sample = in_terms_of(start, cohort, sample)
        return adaptive_study(sample, settings, questions=questions, start=start)

    return run_study(table, analyse, adaptive_report, options, [start_from])
