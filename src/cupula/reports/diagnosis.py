"""The figures that every diagnosis report has."""

from cupula.evaluate.diagnosis import DiagnosisValidation
from cupula.reports.figures import calibration_plot


def diagnosis_figures(validation: DiagnosisValidation) -> dict[str, str]:
    if validation.calibration is None:
        return {}
    axes = ("Probability given to the predicted diagnosis", "How often it was right")
    return {"calibration": calibration_plot(validation.calibration, *axes)}
