"""An external validation's report."""

from cupula.models.model import Model
from cupula.reports.binary import decision_plot, roc_plot
from cupula.reports.diagnosis import diagnosis_figures
from cupula.reports.figures import calibration_plot
from cupula.reports.page import Report, render
from cupula.studies.validate.results import ValidationResults

OUTCOMES_DRAWN = 6


def validation_report(results: ValidationResults, model: Model | None) -> Report:
    if results.chances:
        axes = ("Predicted chance", "Observed rate")
        figures = {"calibration": calibration_plot(results.chances.calibration, *axes)}
    else:
        figures = diagnosis_figures(results.diagnoses)
    drawn = {each.name.replace("_", " "): each for each in results.outcomes[:OUTCOMES_DRAWN]}
    if rocs := {name: each.roc for name, each in drawn.items() if each.roc}:
        figures["roc"] = roc_plot(rocs)
    if decisions := {name: each.decision for name, each in drawn.items() if each.decision}:
        figures["decision"] = decision_plot(decisions)
    return render("validate.html", figures, results=results, model=model)
