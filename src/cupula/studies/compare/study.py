"""What `cupula compare` does, and what it finds."""

import math
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Unpack

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.errors import InputError, quoted
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.diagnosis import DiagnosisValidation
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.paired import Difference, paired_difference, skill_difference
from cupula.evaluate.plans import Seed, stream
from cupula.learn import logistic, svm
from cupula.learn.adaptive.fit import QUESTIONS, fit_adaptive
from cupula.learn.risk.fit import Recipe, fit_regression
from cupula.learn.selection import with_top_questions
from cupula.learn.trees.cart import fit_cart
from cupula.learn.trees.forest import fit_forest
from cupula.models.predictor import Predictor
from cupula.records import Record
from cupula.studies import wording
from cupula.studies.diagnosis import DiagnosisResults, Validated, diagnosis_sample
from cupula.studies.results import Definition, Findings, Settings
from cupula.studies.rivals import (
    Capped,
    Interviewer,
    comparison_study,
    forest_size,
    mean_asked,
    questions_asked,
)
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.spec import check_question_cap

TITLES = {
    "tree": "the decision tree",
    "svm": "the SVM",
    "adaptive": "the adaptive questionnaire",
    "forest": "the random forest",
    "logistic": "logistic regression",
}
SAVED_BY_FIT = ("tree", "svm", "adaptive", "logistic")
PAIRS = math.comb(len(TITLES), 2)  # for Bonferroni's correction, as the best is picked afterwards
LEVEL = 0.005  # a smaller difference in skill is reported as a tie
CLEARLY_SHORTER = 0.75
WORTH_FEWER_QUESTIONS = 0.03  # the skill that a shorter model may lose, by our own judgement


class LearnerResult(Record, frozen=True):
    validation: DiagnosisValidation
    questions_asked: float
    """Per patient, on average."""
    against_best: Difference | None
    """In skill. None for the best itself."""


class CompareResults(DiagnosisResults, frozen=True, kw_only=True):
    """`validation` is that of the recommended learner or, if there is none, of the best."""

    learners: dict[str, LearnerResult]
    """Best first."""
    ranked_by: str
    most_questions: int | None
    commands: dict[str, str]
    """The command that fits and saves each learner. The forest is only a benchmark."""
    best: str
    recommended: str | None


def compare(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    **options: Unpack[StudyOptions],
) -> Study[CompareResults]:
    """Validate every diagnosis learner on the same folds, and say which to use.

    `questions` caps each model that can be saved, as it does when fitting it.
    """
    check_question_cap(questions)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[CompareResults]:
        study = comparison_study(diagnosis_sample(cohort, outcome).in_standard_order(), settings)
        dataset, trees = study.dataset, forest_size(study)
        is_risk = _is_for_fit_risk(dataset, questions)
        learn = partial(five_learners, questions=questions, trees=trees, is_risk=is_risk)
        validated = study.validate(learn, questions_asked)
        learners, commands = _ranked(dataset, validated), _commands(dataset, questions, is_risk)
        best, recommended = next(iter(learners)), recommend(learners, commands)
        results = CompareResults(
            study="compare",
            conclusion=_conclusion(learners, recommended, commands),
            learners=learners,
            ranked_by="skill",
            most_questions=questions,
            commands=commands,
            best=best,
            recommended=recommended,
            **study.common_results(
                learners[recommended or best].validation,
                _methods(questions, trees, len(dataset), is_risk),
                _cautions(dataset, validated, recommended),
            ),
        )
        return Findings(results, None, lambda: study.patient_files(cohort, validated))

    return run_study(table, analyse, options, Definition(outcome))


def _ranked(dataset: Dataset, validated: Mapping[str, Validated]) -> dict[str, LearnerResult]:
    order = sorted(TITLES, key=lambda name: -_skill(validated[name].validation))
    best, learners = validated[order[0]].guesses, {}
    for name in order:
        own = validated[name]
        gap = None if name == order[0] else skill_difference(dataset, own.guesses, best, PAIRS)
        learners[name] = LearnerResult(own.validation, mean_asked(own.observed), gap)
    return learners


def _is_for_fit_risk(dataset: Dataset, questions: int | None) -> bool:
    """With two diagnoses, the regression is the risk study's, if that can take this table."""
    try:
        return len(dataset.classes) == 2 and bool(fit_regression(dataset, Recipe(questions)))
    except InputError:
        return False


def _commands(dataset: Dataset, questions: int | None, is_risk: bool) -> dict[str, str]:
    cap = f" --questions {questions}" if questions else ""
    commands = {name: f"cupula fit {name}{cap}" for name in SAVED_BY_FIT}
    if is_risk:
        rarer = quoted(dataset.classes[dataset.class_counts.argmin()])
        commands["logistic"] = f"cupula fit risk --event {rarer}{cap}"
    return commands


def five_learners(
    train: Dataset, seed: Seed, questions: int | None, trees: int, is_risk: bool
) -> dict[str, Predictor]:
    """All but the forest are as `cupula fit` makes them."""
    short, most = with_top_questions(train, seed, questions), questions or QUESTIONS
    return {
        "tree": fit_cart(train, seed, questions=questions, fewest=FEWEST).tree,
        "svm": svm.fit_linear_svm(short, stream(seed, 1)),
        "adaptive": Capped(Interviewer(fit_adaptive(train, seed, most), most), most),
        "forest": fit_forest(train, seed, trees),
        "logistic": fit_regression(train, Recipe(questions=questions))
        if is_risk
        else logistic.fit_logistic(short, seed),
    }


def recommend(learners: Mapping[str, LearnerResult], saved: Collection[str]) -> str | None:
    """The best learner that can be saved and beats guessing, or a much shorter one close to it."""
    scores = {
        name: _skill(learner.validation)
        for name, learner in learners.items()
        if name in saved and learner.validation.verdict == "better"
    }
    if not scores:
        return None
    best = max(scores, key=scores.__getitem__)
    least = scores[best] - min(WORTH_FEWER_QUESTIONS, scores[best] / 5)
    most_asked = CLEARLY_SHORTER * learners[best].questions_asked
    shorter = (name for name in scores if learners[name].questions_asked <= most_asked)
    close = [best, *(name for name in shorter if scores[name] >= least)]
    level = [name for name in close if not _is_behind(learners[name])]
    return min(level or close, key=lambda x: (round(learners[x].questions_asked), -scores[x]))


def _is_behind(learner: LearnerResult) -> bool:
    return learner.against_best is not None and learner.against_best.exceeds_noise


def _skill(validation: DiagnosisValidation) -> float:
    return validation.skill.estimate if validation.skill else -math.inf


def _conclusion(
    learners: Mapping[str, LearnerResult], recommended: str | None, saved: Collection[str]
) -> str:
    best, leader = next(iter(learners.items()))
    if recommended is None and leader.validation.verdict == "better":
        return (
            "No model that can be saved was shown to beat guessing, so more patients are needed "
            f"before one is used.\nThe answers do tell the diagnoses apart: for {TITLES[best]}, "
            f"{wording.skill_in_words(leader.validation)}."
        )
    promising = [name for name, each in learners.items() if not wording.is_useless(each.validation)]
    if recommended is None and promising:
        verdict = wording.unproven(learners[promising[0]].validation)
        return f"Use none of them yet.\nThe most promising is {TITLES[promising[0]]}. {verdict}"
    if recommended is None:
        return (
            "Use none of them: there is no evidence that any does better than always guessing the "
            f"commonest diagnosis, “{leader.validation.commonest}”, which is right for "
            f"{leader.validation.baseline_accuracy:.0%}."
        )
    validation = learners[recommended].validation
    asked = round(learners[recommended].questions_asked)
    advice = (
        f"Use {TITLES[recommended]}, which asks about {wording.counted(asked, 'question')}: it was "
        f"right for {wording.in_words(validation.accuracy)} in cross-validation, against "
        f"{validation.baseline_accuracy:.0%} for always guessing the commonest diagnosis"
        f"{wording.never_found(validation)}."
    )
    skill = wording.skill_in_words(validation)
    why = f"I{skill[1:]}, and on that score {_margin(learners, recommended, saved)}."
    return "\n".join([advice, why, *wording.reservations(validation)])


def _margin(learners: Mapping[str, LearnerResult], recommended: str, saved: Collection[str]) -> str:
    best, second, *_ = learners
    leads = recommended == best
    difference = learners[second if leads else recommended].against_best
    assert difference
    verdict = "more than noise" if difference.exceeds_noise else "within noise"
    gap = f"by {wording.in_points(difference.gap.estimate)}, which is {verdict}"
    if abs(difference.gap.estimate) < LEVEL:
        return f"it was level with {TITLES[second if leads else best]}, to within noise"
    if leads:
        return f"it led {TITLES[second]} {gap}"
    if difference.exceeds_noise and best not in saved:
        return f"it trailed {TITLES[best]}, a benchmark that cannot be saved, {gap}"
    return f"it trailed {TITLES[best]} {gap}"


def _cautions(
    dataset: Dataset, validated: Mapping[str, Validated], recommended: str | None
) -> Iterator[str]:
    """Accuracy rewards the common diagnoses, so say if another model finds the rare ones better."""
    if recommended is None:
        return
    fairest = max(
        SAVED_BY_FIT, key=lambda name: validated[name].validation.balanced_accuracy.estimate
    )
    first, second = validated[fairest], validated[recommended]
    lead = paired_difference(dataset, first.guesses, second.guesses, True)
    if lead.exceeds_noise and len(dataset.classes) > 2:  # with two, a lower cut-off does the same
        yield (
            f"If the rarer diagnoses matter as much as the common ones, use {TITLES[fairest]} "
            f"instead: its balanced accuracy was {wording.in_points(lead.gap.estimate)} higher, "
            "which is more than noise."
        )


def _methods(questions: int | None, trees: int, rows: int, is_risk: bool) -> dict[str, str]:
    cap = f" Each model that can be saved used at most {questions} questions." if questions else ""
    sampled = (
        f" To save time the SVM was tuned on at most {svm.MOST_ROWS_TO_TUNE:,} rows and fitted "
        f"on {svm.MOST_ROWS_TO_FIT:,}."
    )
    if is_risk:
        regression = "the penalised logistic regression of `cupula fit risk`, with its splines"
        blanks = "the SVM gave it the training average, and the regression imputed it"
    else:
        regression = f"a ridge regression, tuned on at most {logistic.MOST_ROWS_TO_TUNE:,} rows"
        blanks = "the SVM and the regression gave it the training average"
    is_large = rows > svm.MOST_ROWS_TO_TUNE
    return {
        "11": "No patient was dropped for a blank. The trees and the adaptive questionnaire "
        f"treated it as not known; {blanks}.",
        "12b": "Answers were standardised for the SVM and the regression, and numbers were cut "
        "into ranges for the adaptive questionnaire.",
        "12c": "Five learners had the same folds: a class-weighted, pruned tree; a linear SVM; an "
        f"adaptive questionnaire of at most {questions or QUESTIONS} questions; a random forest of "
        f"{trees} trees; and {regression}. Pruning, cost and calibration were chosen by inner "
        f"cross-validation.{cap}{sampled if is_large else ''} "
        "Each learner was compared with the best, patient by patient, by its skill, with "
        f"a paired interval widened for {PAIRS} pairs (Bonferroni).",
        "13": "Only the tree weighted the diagnoses equally, which gives up accuracy for balanced "
        "accuracy.",
    }
