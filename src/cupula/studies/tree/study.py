"""What `cupula fit tree` does, and what it finds."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.diagnosis import DiagnosisValidation
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.plans import Seed
from cupula.learn.trees.cart import Cart, PruningStep, fit_cart
from cupula.learn.trees.forest import permutation_importance
from cupula.records import Record
from cupula.studies.diagnosis import (
    OTHER_STREAM,
    DiagnosisResults,
    DiagnosisStudy,
    diagnosis_sample,
    how_often_chosen,
)
from cupula.studies.results import Definition, Findings, Settings
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.spec import check_question_cap
from cupula.studies.subgroups import AGE, SEX, background
from cupula.studies.wording import conclusion, counted

PAPERS_TREES, FEWEST_TREES, MOST_TREES = 10_000, 500, 1_000_000
LEADING = 10
ROWS_FOR_PAPERS_TREES = 5_000  # with more rows, fewer trees give a stable importance


class QuestionImportance(Record, frozen=True):
    accuracy_drop: float
    root_splits: int


class TreeResults(DiagnosisResults, frozen=True, kw_only=True):
    questions: tuple[str, ...]
    weighted: bool
    pruning: tuple[PruningStep, ...]
    leaves: int
    importance: dict[str, QuestionImportance]
    """Most important first."""
    trees: int
    described: tuple[str, ...]
    """The questions that the table of patients shows first."""
    stability: dict[str, float]
    """The share of folds whose tree used each question."""
    questions_across_folds: tuple[int, int]
    """The fewest and the most that a fold's tree used."""
    history_categories: dict[str, str]
    """The category of history that the codebook links each column to."""


def fit_tree(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    trees: int | None = None,
    weighted: bool = True,
    describe: Sequence[str] = (),
    **options: Unpack[StudyOptions],
) -> Study[TreeResults]:
    """Grow, prune and validate a decision tree, and rank the questions with a forest.

    `questions` caps how many different questions the tree uses. `trees` is the forest's size.
    `weighted` makes every diagnosis count the same, as the paper did. `describe` names the rows of
    the table of patients, which are otherwise age, sex and the leading questions.
    """
    check_question_cap(questions)

    def grow(train: Dataset, seed: Seed) -> Cart:
        return fit_cart(train, seed, weighted=weighted, questions=questions, fewest=FEWEST)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[TreeResults]:
        study = DiagnosisStudy(diagnosis_sample(cohort, outcome).in_standard_order(), settings)
        described = _described(cohort, study, describe)
        forest_size = _forest_size(trees, len(study.dataset))
        validated = study.validate(lambda train, seed: {"tree": grow(train, seed).tree})
        validation, by_fold = validated["tree"].validation, validated["tree"].observed
        cart, importance = grow(study.training, study.final_seed), _importance(study, forest_size)
        if not describe:
            described += [name for name in [*importance][:LEADING] if name not in described]
        asked = len(cart.tree.asks)
        subject = f"A decision tree with {counted(asked, 'question') if asked else 'no questions'}"
        methods = _methods(cart, forest_size, weighted, questions)
        results = TreeResults(
            study="tree",
            conclusion=conclusion(subject, validation, *_advice(validation, weighted)),
            questions=cart.tree.asks,
            weighted=weighted,
            pruning=cart.steps,
            leaves=cart.chosen.leaves,
            importance=importance,
            trees=forest_size,
            described=tuple(described),
            stability=how_often_chosen(by_fold),
            questions_across_folds=(min(map(len, by_fold)), max(map(len, by_fold))),
            history_categories=dict(study.sample.history_categories),
            **study.common_results(validation, methods, _cautions(cart, weighted)),
        )
        model = study.model(results, "Decision tree", cart.tree)
        return Findings(results, model, lambda: study.patient_files(cohort, validated))

    return run_study(table, analyse, options, Definition(outcome))


def _importance(study: DiagnosisStudy, trees: int) -> dict[str, QuestionImportance]:
    seed, names = study.settings.stream(OTHER_STREAM), list(study.dataset.sheet.position)
    forest = permutation_importance(study.dataset, seed, trees, study.settings.progress)
    return {
        names[i]: QuestionImportance(float(forest.accuracy_drop[i]), int(forest.root_splits[i]))
        for i in np.argsort(-forest.accuracy_drop, kind="stable")
    }


def _described(cohort: Cohort, study: DiagnosisStudy, wanted: Sequence[str]) -> list[str]:
    candidates = study.dataset.sheet.position
    if not wanted:
        return [name for name in background(cohort, [AGE, SEX]).position if name in candidates]
    names = [cohort.named(name).name for name in ([wanted] if isinstance(wanted, str) else wanted)]
    if others := [name for name in names if name not in candidates]:
        raise InputError(
            f"--describe takes the columns that the tree may ask, and {listing(others)} is not "
            "one. `cupula check` says why."
        )
    return names


def _forest_size(trees: int | None, rows: int) -> int:
    if trees is None:
        scaled = round(PAPERS_TREES * ROWS_FOR_PAPERS_TREES // rows, -2)
        return max(FEWEST_TREES, min(PAPERS_TREES, scaled))
    if not 1 <= trees <= MOST_TREES:
        raise InputError(f"The number of trees is {trees}. It must be from 1 to {MOST_TREES:,}.")
    return trees


def _advice(validation: DiagnosisValidation, weighted: bool) -> Iterator[str]:
    if weighted and validation.accuracy.estimate < validation.baseline_accuracy:
        yield (
            "Class weights give up accuracy to find the rare diagnoses. For the tree that is right "
            "most often, use --unweighted."
        )


def _cautions(cart: Cart, weighted: bool) -> Iterator[str]:
    if not cart.tree.asks:
        yield "No question helped in cross-validation, so the tree gives everyone the same answer."
    elif weighted:
        yield (
            "Class weights make every diagnosis count the same, so a leaf may be labelled with a "
            "rare diagnosis that is not its most probable one. Its probabilities are unweighted."
        )


def _methods(cart: Cart, trees: int, weighted: bool, questions: int | None) -> dict[str, str]:
    cap = f" It was regrown on its {questions} strongest questions if it had more."
    return {
        "11": "A blank was never read as an answer: splits were judged on those who answered, and "
        "whether a question was answered could be a split of its own.",
        "12b": "Numbers and ordered answers were split at a threshold, and others into sets.",
        "12c": "A classification tree (CART, Gini impurity) was pruned by cost-complexity on "
        f"misclassification, to the size with the best {cart.folds}-fold cross-validated "
        f"score, with at least {FEWEST} patients in a leaf.{cap if questions else ''} Questions "
        f"were ranked by out-of-bag permutation importance in a random forest of {trees:,} trees.",
        "13": "Patients were weighted by n / (classes × class size), in growing and in pruning."
        if weighted
        else "Diagnoses were not weighted.",
        "15": "A leaf's probabilities are its unweighted counts, shrunk towards the whole cohort "
        f"by {cart.shrinkage:g} patients (chosen by cross-validation). If any leaf held under "
        f"{FEWEST} of a diagnosis, all counts were first rounded, to protect those patients.",
        "27a": "The model averages over both branches of an unanswered question, and declines an "
        "answer outside its range.",
    }
