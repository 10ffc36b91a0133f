"""The figures that diagnosis reports share."""

from collections.abc import Mapping
from itertools import islice

from cupula.evaluate.diagnosis import DiagnosisValidation
from cupula.reports.figures import calibration_plot, question_bars

QUESTIONS_SHOWN = 20


def diagnosis_figures(validation: DiagnosisValidation) -> dict[str, str]:
    if validation.calibration is None:
        return {}
    axes = ("Probability given to the predicted diagnosis", "How often it was right")
    return {"calibration": calibration_plot(validation.calibration, *axes)}


def stability_bars(
    shares: Mapping[str, float], wording: Mapping[str, str], chosen: tuple[str, ...]
) -> dict[str, str]:
    if not shares:
        return {}
    leading = dict(islice(shares.items(), QUESTIONS_SHOWN))
    return {"stability": question_bars(leading, wording, chosen, "Folds that chose it (%)")}
