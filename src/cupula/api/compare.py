from typing import Unpack

from cupula.api.study import Study, StudyOptions, run_study
from cupula.cohort.read import TableSource
from cupula.cohort.sample import draw_sample
from cupula.reports.compare import compare_report
from cupula.studies.compare import CompareResults, compare_study


def compare(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    **options: Unpack[StudyOptions],
) -> Study[CompareResults]:
    """Validate every diagnosis learner on the same folds, and say which to use.

    `questions` caps the tree, the SVM and the adaptive questionnaire, as it does when fitting them.
    """
    return run_study(
        table,
        lambda cohort, settings: compare_study(
            draw_sample(cohort, outcome), settings, questions=questions
        ),
        compare_report,
        options,
    )
