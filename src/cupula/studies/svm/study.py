"""What `cupula fit svm` does, and what it finds."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.diagnosis import DiagnosisValidation
from cupula.evaluate.plans import Seed, sample_rows, stream
from cupula.learn import svm
from cupula.learn.maps import PatientMap, pca_map, tsne_points
from cupula.learn.selection import EXTRA_TREES, TOO_CORRELATED, rank_questions
from cupula.models.predictor import Predictor
from cupula.records import Record
from cupula.studies.diagnosis import (
    OTHER_STREAM,
    DiagnosisResults,
    DiagnosisStudy,
    Validated,
    diagnosis_sample,
    how_often_chosen,
)
from cupula.studies.results import Definition, Findings, PatientFile, Settings
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.spec import check_question_cap
from cupula.studies.wording import conclusion, counted

PAPERS_QUESTIONS = 3
MOST_POINTS = 1_000
FOLDS = 5  # so that each fold is also one of the paper's 80/20 splits
HOLDS_ANSWERS = (
    "The saved kernel SVM holds some patients' own answers (its support vectors). Treat "
    "model.json as patient data."
)


class Variant(Record, frozen=True):
    validation: DiagnosisValidation
    single_split: float
    """The accuracy of one 80/20 split, as the paper reports it."""
    single_split_range: tuple[float, float]
    """The lowest and highest that such a split gave."""


class SvmResults(DiagnosisResults, frozen=True, kw_only=True):
    questions: tuple[str, ...]
    saved: str
    variants: dict[str, Variant]
    """full_linear, full_kernel, short_linear and short_kernel."""
    key_questions: tuple[str, ...]
    ranking: dict[str, float]
    repeats: dict[str, str]
    """Each question dropped before ranking, with the one that it repeats."""
    stability: dict[str, float]
    """The share of folds that chose each question as a key one."""
    pca: PatientMap | None
    pca_of_most_confused: PatientMap | None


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
    check_question_cap(questions)
    top = questions or PAPERS_QUESTIONS
    saved = f"{'short' if questions else 'full'}_{'kernel' if kernel else 'linear'}"

    def analyse(cohort: Cohort, settings: Settings) -> Findings[SvmResults]:
        sample = diagnosis_sample(cohort, outcome).in_standard_order()
        study = DiagnosisStudy(sample, settings, FOLDS)
        ranking = rank_questions(study.training, stream(study.final_seed, 0))
        key_questions = ranking.top(top)
        chosen = study.training.only(key_questions) if questions else study.training
        tuner = svm.Tuner(chosen, stream(study.final_seed, 1))
        predictor = tuner.kernel() if kernel else tuner.linear()

        validated = study.validate(partial(four_machines, top=top))
        validation, pca = validated[saved].validation, pca_map(study.training)
        subject = f"An SVM on {counted(len(predictor.asks), 'question')}"
        methods = _methods(len(study.dataset), top)
        comparison = _comparison(validated, key_questions, saved)
        results = SvmResults(
            study="svm",
            conclusion=conclusion(subject, validation, comparison),
            questions=predictor.asks,
            saved=saved,
            variants={name: _variant(study, each) for name, each in validated.items()},
            key_questions=tuple(key_questions),
            ranking=ranking.importance,
            repeats=ranking.repeats,
            stability=how_often_chosen(validated["short_linear"].observed),
            pca=pca[0] if pca else None,
            pca_of_most_confused=_map_of_most_confused(study, validated["full_linear"].validation),
            **study.common_results(validation, methods, [HOLDS_ANSWERS] if kernel else []),
        )
        model = study.model(results, "SVM", predictor)
        return Findings(
            results, model, lambda: study.patient_files(cohort, validated) | _maps(study)
        )

    return run_study(table, analyse, options, Definition(outcome))


def _maps(study: DiagnosisStudy) -> dict[str, PatientFile]:
    from cupula.studies.svm.report import points_plot

    dataset, seed = study.training, study.settings.stream(OTHER_STREAM)
    shown = sample_rows(dataset.labels, seed, MOST_POINTS)
    some, files = dataset.take(shown), {}
    if pca := pca_map(dataset):
        holds = "a point for each patient, on the first two principal components."
        files["pca.svg"] = PatientFile(holds, points_plot(pca[1][shown], some, pca[0]))
    holds = "a point for each patient, by t-SNE. Its distances and cluster sizes mean nothing."
    files["tsne.svg"] = PatientFile(holds, points_plot(tsne_points(some, seed), some, None))
    return files


def four_machines(train: Dataset, seed: Seed, top: int) -> dict[str, Predictor]:
    """Selection and tuning both happen here, so that each fold repeats them."""
    key_questions = rank_questions(train, stream(seed, 0)).top(top)
    machines: dict[str, Predictor] = {}
    for length, rows in (("full", train), ("short", train.only(key_questions))):
        tuner = svm.Tuner(rows, stream(seed, 1))
        machines |= {f"{length}_linear": tuner.linear(), f"{length}_kernel": tuner.kernel()}
    return machines


def _variant(study: DiagnosisStudy, validated: Validated) -> Variant:
    right = validated.guesses.labels == study.dataset.labels
    by_split = [float(right[split.repeat, split.test].mean()) for split in study.plan]
    return Variant(validated.validation, by_split[0], (min(by_split), max(by_split)))


def _map_of_most_confused(study: DiagnosisStudy, scores: DiagnosisValidation) -> PatientMap | None:
    dataset, confusion = study.training, np.array(scores.confusion)
    confusion[study.too_few] = 0
    mixed_up = np.triu(confusion + confusion.T, 1)
    if np.count_nonzero(dataset.class_counts) == 2 or not mixed_up.any():
        return None
    pair = np.unravel_index(mixed_up.argmax(), mixed_up.shape)
    pca = pca_map(dataset.take(np.isin(dataset.labels, pair)))
    return pca[0] if pca else None


def _comparison(validated: dict[str, Validated], key_questions: Sequence[str], saved: str) -> str:
    length, kind = saved.split("_")
    if length == "short":
        accuracy = validated[f"full_{kind}"].validation.accuracy.estimate
        return f"With every question it was right for {accuracy:.0%}."
    accuracy = validated[f"short_{kind}"].validation.accuracy.estimate
    return f"With only the {len(key_questions)} key questions it was right for {accuracy:.0%}."


def _methods(rows: int, top: int) -> dict[str, str]:
    def numbers(values: tuple[float, ...]) -> str:
        return ", ".join(f"{value:g}" for value in values)

    limits = {"tuned": svm.MOST_ROWS_TO_TUNE, "fitted": svm.MOST_ROWS_TO_FIT}
    sampled = [f"{verb} on at most {most:,}" for verb, most in limits.items() if rows > most]
    sampling = f" To save time, a stratified random sample of rows was used: {'; '.join(sampled)}."
    return {
        "11": "A blank took the training patients' average, so that it adds no evidence.",
        "12b": "Answers were standardised, with an indicator for each level. For the "
        f"short model, questions correlated above {TOO_CORRELATED} with another were dropped, "
        f"and the top {top} kept by impurity importance in {EXTRA_TREES} extra trees.",
        "12c": f"One-against-one SVMs were tuned by an inner {svm.TUNING_FOLDS}-fold "
        f"cross-validation (linear: C {numbers(svm.LINEAR_COSTS)}; Gaussian: C "
        f"{numbers(svm.KERNEL_COSTS)} and gamma {numbers(svm.KERNEL_WIDTHS)}; kernels scaled by "
        f"the total variance), so the estimate is nested.{sampling if sampled else ''}",
        "13": f"The two diagnoses of each pair weighed the same, and Platt scaling restored their "
        f"frequencies. If the commonest had over {svm.MOST_IMBALANCE} times "
        "the patients of the next, it was undersampled to twice as many, with the odds corrected.",
        "15": "Each pair's margin was calibrated on the inner folds by Platt scaling, and the "
        "pairs were pooled into probabilities. The label is the most probable diagnosis.",
        "27a": "The model averages over an unanswered question. It declines an answer outside its "
        "range, or a patient with under half of the answers that a typical one gave.",
    }
