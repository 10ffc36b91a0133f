from typing import Unpack

from cupula.api.study import Study, StudyOptions, run_study
from cupula.cohort.read import TableSource
from cupula.cohort.sample import draw_sample
from cupula.reports.tree import tree_report
from cupula.studies.tree import TreeResults, tree_study


def fit_tree(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    trees: int | None = None,
    weighted: bool = True,
    **options: Unpack[StudyOptions],
) -> Study[TreeResults]:
    """Grow, prune and validate a decision tree, and rank the questions with a forest.

    `questions` caps how many different questions the tree uses. `trees` is the forest's size.
    `weighted` makes every diagnosis count the same, as the paper did.
    """
    return run_study(
        table,
        lambda cohort, settings: tree_study(
            draw_sample(cohort, outcome),
            settings,
            questions=questions,
            trees=trees,
            weighted=weighted,
        ),
        tree_report,
        options,
    )
