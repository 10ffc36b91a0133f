"""The recovery study's own findings, in sentences."""

from collections.abc import Iterator

import numpy as np

from cupula.errors import listing
from cupula.evaluate.logistic import separates
from cupula.learn.bands import FEWEST_IN_BAND, PRIOR_SD, A, B
from cupula.learn.thresholds import GRID
from cupula.records import Ints
from cupula.studies.event.wording import event_cautions, event_conclusion, event_methods
from cupula.studies.recovery.patients import FAR_Z, LOW_GAIN, MILD_HANDICAP, RecoveryPatients
from cupula.studies.recovery.results import RecoveryResults
from cupula.studies.wording import SIGNIFICANT, p_in_words, shown

NOTABLE_TURN = 0.05
AT_THE_EDGE = 0.9
DESCRIPTIONS = {
    "A": "the single curve (model A)",
    "monotone": "the three monotone bands",
    "B": "the three free bands (model B)",
}


def with_text(
    results: RecoveryResults, patients: RecoveryPatients, band_of: Ints, decimals: int
) -> RecoveryResults:
    name, way = results.questions[0], "higher" if _rises(results) else "lower"
    has_no_trend = results.saved == "B" and _largest_turn(results) > NOTABLE_TURN
    trend = "" if has_no_trend else f"A {way} {name} meant a higher chance of {results.event}"
    claim = f"the value of {name} predicts {results.event}"
    verdict = event_conclusion(results, claim, "this model", trend)
    return results.with_text(
        [*verdict, _bands(results), saved_model(results)],
        [*_cautions(results, patients, band_of), *event_cautions(results, patients)],
        event_methods(results, patients, _methods(results, patients, decimals)),
    )


def no_bands(name: str) -> str:
    return (
        f"The values of {name} cannot be divided into three bands with {FEWEST_IN_BAND} or more "
        "patients each."
    )


def _cautions(results: RecoveryResults, patients: RecoveryPatients, band_of: Ints) -> Iterator[str]:
    name, values, labels = results.questions[0], patients.values, patients.dataset.labels
    if results.sample_size and results.thresholds and results.sample_size.needed > results.patients:
        yield (
            f"By Riley's criteria, a model with three bands needs about "
            f"{results.sample_size.needed:,} patients; this cohort has {results.patients:,}."
        )
    if results.outliers_found and not patients.outliers_dropped:
        yield (
            f"Outliers were kept ({shown(results.outliers_found)}). --patient-level lists them, to "
            "check against the records, and --drop-outliers leaves them out."
        )
    for side, spread in zip(("lower", "upper"), results.threshold_spread, strict=False):
        if abs(spread.threshold.estimate - spread.start) > AT_THE_EDGE * results.window:
            yield (
                f"The {side} threshold lies at the edge of the range that was searched, so the "
                "best one may lie beyond it, or there may be none."
            )
    separated = [
        group.name
        for band, group in enumerate(results.groups)
        if separates(values[band_of == band], labels[band_of == band])
    ]
    if results.maximum_likelihood is None or separated:
        where = f" in the {listing(separated)} band{'s' if len(separated) > 1 else ''}"
        yield (
            f"The outcomes are perfectly separated by {name}"
            f"{where if results.maximum_likelihood else ''}. Plain maximum likelihood has no "
            "answer there, so the prior decides how close the curve comes to 0% or 100%."
        )
    if (turn := _largest_turn(results)) > NOTABLE_TURN:
        saved = " It is the saved model." if results.saved == "B" else ""
        yield (
            f"Model B turns against its own trend by up to {100 * turn:.0f} points as {name} "
            f"rises, which is often noise.{saved}"
        )
    if results.rise and not _rises(results):
        yield "Recovery was less likely after a higher gain, the reverse of what is expected."
    if results.failed_draws:
        yield f"{results.failed_draws:,} draws from model A had one outcome, and were left out."
    if results.resamples_without_bands and results.thresholds:
        yield (
            f"{results.resamples_without_bands:,} of {results.resampling.resamples:,} resamples "
            "could not fill three bands, so model A replaced the banded models there."
        )


def _methods(results: RecoveryResults, patients: RecoveryPatients, decimals: int) -> dict[str, str]:
    name, counts = results.questions[0], results.resampling
    second_rule = (
        f", or a gain under {LOW_GAIN} with a Dizziness Handicap Inventory total "
        f"(“{patients.handicap}”) of {MILD_HANDICAP} or less"
    )
    fate = "left out" if patients.outliers_dropped else "kept"
    found = "None was found."
    if results.outliers_found:
        found = f"Those found ({shown(results.outliers_found)}) were {fate}."
    choice = (
        f"Model {results.saved} was specified in advance."
        if results.requested
        else "The candidate with the best cross-validated Brier score was kept, or the simplest "
        "within one standard error of it; an inner cross-validation repeated that choice in "
        "each fold."
    )
    prior = f"Coefficients had a normal prior with SD {PRIOR_SD:g}, on the standardised predictor."
    resampled = (
        f"Optimism and confidence intervals came from {counts.resamples:,} bootstrap resamples"
    )
    items = {
        "7": f"An outlier had a value of {name} more than {FAR_Z} SD from the mean"
        f"{second_rule if patients.handicap else ''}. {found}",
        "9a": f"The only predictor was “{name}”, named in advance.",
        "11": "Patients who lacked the predictor were left out too, and each counted once.",
        "12b": "Exact k-means with three clusters gave starting thresholds, midway between the "
        f"centres. Each threshold was searched over {GRID} values within ±{results.window:g} of "
        f"its start, rounded to {10**-decimals:g}, with at least {FEWEST_IN_BAND} patients in a "
        "band, for the best adjusted R² (McFadden's, from the penalised likelihood).",
        "12c": "Model A is one probit curve; model B has an intercept and a slope in each band; "
        f"the monotone model has B's bands, with no slope or step against A's direction. {prior} "
        f"{choice} {resampled}, and B was tested against A by a parametric bootstrap of the same "
        "size, each with the search repeated. AICc counts the thresholds as parameters.",
        "27a": "The model declines a missing or invalid value, and scores one beyond its range at "
        "the edge.",
    }
    if not results.thresholds:
        items["12b"] = no_bands(name)
        items["12c"] = f"The model is one probit curve (model A). {prior} {resampled}."
    return items


def _bands(results: RecoveryResults) -> str:
    if (p := results.bands_p_value) is None:
        return "The patients could not be divided into three bands."
    test = p_in_words(p)
    at = " and ".join(f"{threshold:.12g}" for threshold in results.thresholds)
    if p < SIGNIFICANT:
        return f"Three bands, divided at {at}, fitted better than a single curve ({test})."
    return f"The best thresholds were {at}, but there is no evidence that they are real ({test})."


def saved_model(results: RecoveryResults) -> str:
    why = ""
    if results.requested:
        why = ", as requested"
    elif results.saved != "A":
        why = ", which predicted unseen patients better than one curve"
    elif results.bands_p_value is not None and results.bands_p_value < SIGNIFICANT:
        why = ", since the bands did not predict unseen patients clearly better"
    return f"The saved model is {DESCRIPTIONS[results.saved]}{why}."


def _rises(results: RecoveryResults) -> bool:
    curve = results.candidates[A].curve
    return curve[-1].chance.estimate >= curve[0].chance.estimate


def _largest_turn(results: RecoveryResults) -> float:
    """The largest change in B's chance against A's direction, within the patients' range."""
    if not results.thresholds:
        return 0.0
    (low, high), curve = results.span, results.candidates[B].curve
    chances = np.array([point.chance.estimate for point in curve if low <= point.at <= high])
    chances = chances if _rises(results) else -chances
    return float((np.maximum.accumulate(chances) - chances).max(initial=0))
