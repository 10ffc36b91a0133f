"""An external validation's report."""

from cupula.models.model import Model
from cupula.reports.figures import decision_plot, diagnosis_figures, roc_plot
from cupula.reports.page import Report, render
from cupula.studies.event.figures import event_figures, flow_groups
from cupula.studies.validate.results import ValidationResults

OUTCOMES_DRAWN = 6


def draw(results: ValidationResults, model: Model | None) -> Report:
    if results.chances:
        figures = event_figures(results.chances, results.time_to_event)
    else:
        figures = diagnosis_figures(results.diagnoses) if results.diagnoses else {}
    drawn = {each.name.replace("_", " "): each for each in results.outcomes[:OUTCOMES_DRAWN]}
    if rocs := {name: each.roc for name, each in drawn.items() if each.roc}:
        figures["roc"] = roc_plot(rocs)
    for index, each in enumerate(results.comparisons):
        names = ("The model", f"“{each.column}”")
        figures[f"against-{index + 1}"] = roc_plot(dict(zip(names, each.rocs, strict=True)))
    if decisions := {name: each.decision for name, each in drawn.items() if each.decision}:
        figures["decision"] = decision_plot(decisions)
    groups = flow_groups(results.patients, results.time_to_event)
    return render(__package__, figures, results, model, groups=groups)
