"""What `cupula fit adaptive` does, and what it finds."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.consult.disorders import DISORDERS, is_dangerous
from cupula.evaluate import interviews
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.paired import Difference, paired_difference
from cupula.evaluate.plans import Seed
from cupula.learn.adaptive import fresh
from cupula.learn.adaptive.fit import CALIBRATION_FOLDS, COVERAGE, QUESTIONS
from cupula.learn.adaptive.fit import fit_adaptive as fit_questionnaire
from cupula.learn.trees.cart import fit_trees_by_depth
from cupula.learn.trees.forest import fit_forest
from cupula.models.bayes import Bayes
from cupula.models.model import Model
from cupula.models.predictor import Predictor
from cupula.models.storage import ModelSource, load_model
from cupula.records import Estimate, Ints, Record
from cupula.studies.adaptive.starting import in_terms_of, predictor_to_update
from cupula.studies.diagnosis import (
    DiagnosisResults,
    DiagnosisStudy,
    Validated,
    diagnosis_sample,
    how_often_chosen,
)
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
from cupula.studies.wording import conclusion, in_points

POINTS_ON_CURVE = 8
DANGEROUS = tuple(filter(is_dangerous, DISORDERS))


class Rival(Record, frozen=True):
    accuracy: Estimate
    balanced_accuracy: Estimate
    questions_asked: float
    lead: Difference
    """The adaptive questionnaire's accuracy minus this one's."""


class AccuracyAtCap(Record, frozen=True):
    """Accuracy with at most this many questions; for the tree, at this depth."""

    questions: int
    adaptive: Estimate
    tree: Estimate


class AdaptiveResults(DiagnosisResults, frozen=True, kw_only=True):
    questions: tuple[str, ...]
    """All that the saved model can ask."""
    most_questions: int
    questions_asked: float
    """Per patient, on average."""
    opening: str
    openings: dict[str, float]
    """The share of folds whose model opened with each question."""
    share_asked: dict[str, float]
    curve: tuple[AccuracyAtCap, ...]
    rivals: dict[str, Rival]
    """tree and forest; after an update, also before (the old model) and afresh (without it)."""
    short_list: interviews.ShortListCheck | None
    """None with two diagnoses, where a list would say nothing."""
    stated_coverage: float | None
    started_from: str | None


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
    check_question_cap(questions)
    start = None if start_from is None else load_model(start_from)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[AdaptiveResults]:
        sample = diagnosis_sample(cohort, outcome)
        if start:
            sample = in_terms_of(start, cohort, sample)
        study = comparison_study(sample.in_standard_order(), settings)
        return _analyse(cohort, study, questions or QUESTIONS, start)

    return run_study(
        table, analyse, options, Definition(outcome), model=start, model_source=start_from
    )


def _analyse(
    cohort: Cohort, study: DiagnosisStudy, most: int, start: Model | None
) -> Findings[AdaptiveResults]:
    settings = study.settings
    old, trees = predictor_to_update(start) if start else None, forest_size(study)
    caps = _caps(most, len(study.dataset.sheet.questions))
    learn = partial(contenders, most=most, caps=caps, trees=trees, old=old)
    validated = study.validate(learn, _observe)
    own = validated["adaptive"]
    folds: list[interviews.Interviews] = own.observed

    settings.progress("Fitting the questionnaire", 0, 1)
    predictor = fit_questionnaire(study.training, study.final_seed, most, old, DANGEROUS)
    short_list = stated = None
    if predictor.short_list:
        classes = {at: study.dataset.classes[at] for at in np.unique(study.training.labels)}
        short_list = interviews.check_short_list(folds, classes)
        stated = _rate_to_state(short_list)
        predictor = replace(predictor, short_list=replace(predictor.short_list, coverage=stated))
    settings.progress("Fitting the questionnaire", 1, 1)

    validated["tree"] = validated[f"tree {most}"]
    names = ("tree", "forest", "before", "afresh") if old else ("tree", "forest")
    rivals = {name: _rival(study, own, validated[name]) for name in names}
    asked = mean_asked([fold.lengths for fold in folds])
    subject = f"An adaptive questionnaire that asked {asked:.1f} questions on average"
    accuracy = {name: each.validation.accuracy for name, each in validated.items()}
    results = AdaptiveResults(
        study="adaptive",
        conclusion=conclusion(subject, own.validation, _comparison(rivals)),
        questions=predictor.asks,
        most_questions=most,
        questions_asked=asked,
        opening=interviews.opening(predictor, study.dataset.sheet),
        openings=how_often_chosen([[fold.opening] for fold in folds]),
        share_asked=interviews.share_asked(folds),
        curve=tuple(
            AccuracyAtCap(n, accuracy[f"adaptive {n}"], accuracy[f"tree {n}"]) for n in caps
        ),
        rivals=rivals,
        short_list=short_list,
        stated_coverage=stated,
        started_from=start.name if start else None,
        **study.common_results(
            own.validation, _methods(most, trees, start), _cautions(stated, rivals)
        ),
    )
    shown = {name: validated[name] for name in ("adaptive", *rivals)}
    model = study.model(results, "Adaptive questionnaire", predictor)
    if start:
        model = _as_update_of(start, model)
    return Findings(results, model, lambda: study.patient_files(cohort, shown))


def contenders(
    train: Dataset, seed: Seed, most: int, caps: list[int], trees: int, old: Bayes | None
) -> dict[str, Predictor]:
    depths = sorted({*caps, most})
    interviewer = Interviewer(fit_questionnaire(train, seed, most, old, DANGEROUS), depths[-1])
    answered = train.only([x for x in train.sheet.position if not np.isnan(train.sheet[x]).all()])
    found: dict[str, Predictor] = {
        "adaptive": Capped(interviewer, most),
        "forest": fit_forest(answered, seed, trees),
    }
    for cap, tree in zip(depths, fit_trees_by_depth(answered, seed, depths), strict=True):
        found[f"adaptive {cap}"] = Capped(interviewer, cap)
        found[f"tree {cap}"] = tree
    if old:
        found["before"] = replace(old, short_list=None)
        found["afresh"] = replace(fit_questionnaire(answered, seed, most), short_list=None)
    return found


def _caps(most: int, columns: int) -> list[int]:
    """The numbers of questions to plot. They pass a low cap, to show the gain from asking more."""
    steps = np.linspace(1, min(max(most, QUESTIONS), columns), POINTS_ON_CURVE).round()
    return sorted({*map(int, steps), min(most, columns)})


def _observe(name: str, predictor: Predictor, test: Dataset) -> interviews.Interviews | Ints | None:
    if name == "adaptive":
        assert isinstance(predictor, Capped)
        chances = predictor.predict(test.sheet, test.classes).probabilities
        model, asked = predictor.interviewer.model, predictor.asked(test.sheet)
        return interviews.Interviews.of(model, test, asked, chances)
    return None if name.startswith("adaptive") else questions_asked(name, predictor, test)


def _rival(study: DiagnosisStudy, own: Validated, rival: Validated) -> Rival:
    return Rival(
        rival.validation.accuracy,
        rival.validation.balanced_accuracy,
        mean_asked(rival.observed),
        paired_difference(study.dataset, own.guesses, rival.guesses),
    )


def _rate_to_state(check: interviews.ShortListCheck) -> float:
    """The rate aimed at, or the lowest that was seen: overall, when unsure or in a diagnosis."""
    rates = (check.coverage, check.coverage_when_unsure, *check.by_diagnosis.values())
    seen = (each.estimate for each in rates if each)
    return min(COVERAGE, math.floor(100 * min(seen) + 1e-9) / 100)


def _as_update_of(start: Model, model: Model) -> Model:
    """Questions that came with the old model keep their wording and their ranges."""
    questions = {question.name: question for question in (*model.questions, *start.questions)}
    source = f"{model.provenance.source} It updates the model {start.name}."
    return replace(
        model,
        questions=tuple(questions[name] for name in model.predictor.asks),
        provenance=replace(model.provenance, source=source),
    )


def _comparison(rivals: dict[str, Rival]) -> str:
    subject, rival = "A forest that saw every column", rivals["forest"]
    if "before" in rivals:
        subject, rival = "Before the update, the model", rivals["before"]
    noise = "more than noise" if rival.lead.exceeds_noise else "within noise"
    return f"{subject} was right for {rival.accuracy.estimate:.0%}, and the gap is {noise}."


def _cautions(stated: float | None, rivals: dict[str, Rival]) -> Iterator[str]:
    if stated is not None and stated < COVERAGE:
        yield (
            f"The short list fell short of the {COVERAGE:.0%} that it aims at, overall or for "
            f"one diagnosis, so the model states the {stated:.0%} that it reached for all."
        )
    if "afresh" in rivals and (lead := rivals["afresh"].lead).gap.high < 0:
        yield (
            f"A questionnaire learned from these patients alone was {in_points(lead.gap.estimate)} "
            "more accurate. Prefer it, unless you need diagnoses that only the old model has."
        )


def _methods(most: int, trees: int, start: Model | None) -> dict[str, str]:
    learning = (
        f"The Bayes model “{start.name}” was updated: its answer rates were the prior, worth the "
        "number of patients that best predicted a patient left out."
        if start
        else "Each diagnosis was modelled as a mixture of profiles with independent answers, "
        "found by expectation-maximisation. Answer rates were shrunk towards the whole cohort's "
        "by the amount that best predicted a patient left out, then tuned to tell the diagnoses "
        f"apart (on at most {fresh.MOST_ROWS_TO_SHARPEN:,} patients)."
    )
    return {
        "9a": "Every usable column was a candidate; identifiers never are. The model kept up to "
        f"{max(fresh.MOST_QUESTIONS, 2 * most)} that helped to predict a patient left out"
        f"{', and all that the old model had' if start else ''}.",
        "11": "A blank was treated as “don't know”: it used up a question and changed nothing.",
        "12b": "Numbers were cut into ranges of about equal size, and at any threshold where the "
        "diagnoses plainly changed. Neighbouring ranges and ordered answers shared evidence.",
        "12c": f"{learning} Each patient was asked the question with the most expected "
        f"information, up to {most} or until one diagnosis reached {fresh.SETTLED_AT:.0%}. "
        f"Unweighted pruned trees and a random forest of {trees} trees had the same folds; "
        "differences have Bonett and Price's interval for paired proportions.",
        "13": "Diagnoses were not weighted.",
        "15": f"An inner {CALIBRATION_FOLDS}-fold cross-validation set how far the answers may "
        "move the odds, and how much probability a short list needs to hold each diagnosis "
        f"{COVERAGE:.0%} of the time.",
        "27a": "The model takes “don't know” for any question. It declines a patient who answers "
        "none of those asked, or gives an answer outside its range.",
    }
