from typing import Unpack

from cupula.api.study import Study, StudyOptions, run_study
from cupula.cohort.read import TableSource
from cupula.cohort.sample import draw_sample
from cupula.reports.svm import svm_report
from cupula.studies.svm import SvmResults, svm_study


def fit_svm(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    kernel: bool = False,
    **options: Unpack[StudyOptions],
) -> Study[SvmResults]:
    """Tune and validate SVMs on every question and on the few that matter most.

    The saved model is the linear one on every question, or on the top `questions` if given.
    `kernel` saves the Gaussian one instead, whose file holds some patients' own answers.
    """
    return run_study(
        table,
        lambda cohort, settings: svm_study(
            draw_sample(cohort, outcome), settings, questions=questions, kernel=kernel
        ),
        svm_report,
        options,
    )
