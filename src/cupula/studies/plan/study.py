"""Riley's sample sizes, from what a researcher expects."""

import math
from collections.abc import Iterator

from cupula.errors import InputError
from cupula.evaluate import sample_size
from cupula.evaluate.sample_size import DevelopmentSize, ValidationSize
from cupula.models.odds import expit
from cupula.records import Record


class SampleSizePlan(Record, frozen=True):
    conclusion: str
    cautions: tuple[str, ...]
    patients: int
    """To develop the model if its parameters were given, and otherwise to validate it."""
    events: int
    auc: float
    r_squared: float
    development: DevelopmentSize | None
    validation: ValidationSize


def plan(
    prevalence: float,
    auc: float | None = None,
    parameters: int | None = None,
    *,
    r_squared: float | None = None,
    log_odds_mean: float | None = None,
    log_odds_sd: float | None = None,
    ratio_width: float = sample_size.RATIO_WIDTH,
) -> SampleSizePlan:
    """How many patients it takes to develop a risk model, and to validate one.

    Args:
        prevalence: The share of patients expected to have the event.
        auc: The AUC that the model is expected to reach.
        parameters: Of all the candidate predictors. Without it, only a validation is planned.
        r_squared: The expected Cox-Snell R², in place of `auc`.
        log_odds_mean: With `log_odds_sd`, the model's log odds in the validation's patients.
        log_odds_sd: By default both follow from `prevalence` and `auc`.
        ratio_width: The widest acceptable 95% CI for observed over expected events.
    """
    _require("share with the event", prevalence, 0.0001, 0.9999, "0.05")
    _require("expected AUC", auc, *sample_size.AUCS, "0.8")
    _require("number of parameters", parameters, 1, 100_000, "12")
    _require("mean of the log odds", log_odds_mean, -20, 20, "-2")
    _require("SD of the log odds", log_odds_sd, 0.01, 20, "1.5")
    _require("width for observed / expected", ratio_width, 0.01, 10, "0.2")
    if (log_odds_mean is None) != (log_odds_sd is None):
        raise InputError("Give both the mean and the SD of the log odds, or neither.")
    if auc is not None and r_squared is None:
        r_squared = sample_size.r_squared_of_auc(auc, prevalence)
    elif auc is None and r_squared is not None:
        auc = sample_size.auc_of_r_squared(r_squared, prevalence)
    else:
        raise InputError(
            "Say how well you expect the model to do, in one way: an AUC (--auc 0.8), or else a "
            "Cox-Snell R² (--r-squared 0.2). Take it from a published model of the same outcome."
        )

    if log_odds_mean is None or log_odds_sd is None:
        scores, shares = sample_size.log_odds_of_auc(auc, prevalence)
    else:
        scores, shares = sample_size.normal_points(log_odds_mean, log_odds_sd)
    validation = sample_size.validation_size(prevalence, auc, scores, ratio_width, shares)
    development = None
    if parameters is not None:
        development = sample_size.development_size(r_squared, parameters, prevalence)
    patients = (development or validation).needed
    implied = float(expit(scores) @ shares)
    return SampleSizePlan(
        " ".join(_conclusion(prevalence, auc, parameters, development, validation, ratio_width)),
        tuple(_cautions(prevalence, implied, development is not None)),
        patients,
        math.ceil(patients * prevalence),
        auc,
        r_squared,
        development,
        validation,
    )


def _require(name: str, value: float | None, low: float, high: float, example: str) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(
            f"The {name} is {value:g}. It must be from {low:g} to {high:g}, such as {example}."
        )


def _conclusion(
    prevalence: float,
    auc: float,
    parameters: int | None,
    development: DevelopmentSize | None,
    validation: ValidationSize,
    ratio_width: float,
) -> Iterator[str]:
    def patients(count: int) -> str:
        return f"{count:,} patients, of whom about {math.ceil(count * prevalence):,} have the event"

    if development:
        noun = "parameter" if parameters == 1 else "parameters"
        yield (
            f"To develop a model with {parameters:,} {noun} and an AUC "
            f"of {auc:.2f}, you need {patients(development.needed)}. That is the largest of three "
            f"sizes: {development.shrinkage:,} for effects that need shrinking by no more than "
            f"10%, {development.optimism:,} for little optimism, and {development.prevalence:,} to "
            "know the overall rate to within 5 points."
        )
    slope = validation.calibration_slope
    for_slope = f"{slope:,} for 0.2 around the calibration slope, " if slope else ""
    subject = "it in new patients" if development else f"a model with an AUC of {auc:.2f}"
    yield (
        f"To validate {subject}, you need {patients(validation.needed)}. It takes "
        f"{validation.observed_expected:,} for a 95% CI {ratio_width:g} wide around observed / "
        f"expected, {for_slope}and {validation.auc:,} for 0.1 around the AUC."
    )
    if not slope:
        yield "Its chances would vary too little for any real cohort to measure their slope."


def _cautions(prevalence: float, implied: float, develops: bool) -> Iterator[str]:
    yield "These are the least that Riley's criteria allow. Add to them for patients who are lost."
    if develops:
        yield (
            "A spline adds one or two parameters to a number. The criteria are for regression: "
            "trees and SVMs need more patients."
        )
    if not 0.8 < implied / prevalence < 1.25:
        yield (
            f"Those log odds would give the event to {implied:.1%} of patients, and you expect "
            f"{prevalence:.1%}. Check both."
        )
