"""What `cupula fit logistic` does, and what it finds."""

from typing import Unpack

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed
from cupula.learn import logistic
from cupula.learn.selection import with_top_questions
from cupula.models.svm import Multinomial
from cupula.studies.diagnosis import DiagnosisResults, diagnosis_sample
from cupula.studies.results import Definition, Findings, Settings
from cupula.studies.rivals import comparison_study
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.spec import check_question_cap
from cupula.studies.wording import conclusion, counted


class LogisticResults(DiagnosisResults, frozen=True, kw_only=True):
    questions: tuple[str, ...]


def fit_logistic(
    table: TableSource,
    outcome: str,
    *,
    questions: int | None = None,
    **options: Unpack[StudyOptions],
) -> Study[LogisticResults]:
    """Fit and validate the regression of `compare`, on every question or the top `questions`."""
    check_question_cap(questions)

    def learn(train: Dataset, seed: Seed) -> Multinomial:
        return logistic.fit_logistic(with_top_questions(train, seed, questions), seed)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[LogisticResults]:
        study = comparison_study(diagnosis_sample(cohort, outcome).in_standard_order(), settings)
        validated = study.validate(lambda train, seed: {"logistic": learn(train, seed)})
        validation = validated["logistic"].validation
        predictor = learn(study.training, study.final_seed)
        subject = f"A logistic regression on {counted(len(predictor.asks), 'question')}"
        results = LogisticResults(
            study="logistic",
            conclusion=conclusion(subject, validation),
            questions=predictor.asks,
            **study.common_results(validation, _methods(questions)),
        )
        model = study.model(results, "Logistic regression", predictor)
        return Findings(results, model, lambda: study.patient_files(cohort, validated))

    return run_study(table, analyse, options, Definition(outcome))


def _methods(questions: int | None) -> dict[str, str]:
    kept = f" The top {questions} were kept, by importance in extra trees." if questions else ""
    return {
        "11": "A missing answer took the training patients' mean.",
        "12b": f"Answers were standardised, with an indicator for each level.{kept}",
        "12c": "The model is a multinomial logistic regression. Its ridge penalty was tuned by an "
        f"inner {logistic.TUNING_FOLDS}-fold cross-validation of the log score, on at most "
        f"{logistic.MOST_ROWS_TO_TUNE:,} rows.",
        "13": "Diagnoses were not weighted.",
        "27a": "The model declines an answer outside its range, or a patient with under half of "
        "the answers that a typical one gave.",
    }
