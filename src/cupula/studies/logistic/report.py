"""The logistic regression's report."""

from cupula.models.model import Model
from cupula.reports.figures import QUESTIONS_SHOWN, diagnosis_figures
from cupula.reports.page import Report, render
from cupula.studies.logistic.study import LogisticResults


def draw(results: LogisticResults, model: Model | None) -> Report:
    figures, featured = diagnosis_figures(results.validation), results.questions[:QUESTIONS_SHOWN]
    return render(__package__, figures, results, model, featured=featured)
