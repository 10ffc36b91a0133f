"""An accuracy study's conclusion, cautions and Methods. The Methods are keyed by STARD item."""

import math
from collections.abc import Iterator, Sequence

from cupula.errors import listing
from cupula.evaluate.paired import Difference
from cupula.records import Estimate
from cupula.studies.accuracy.index_test import IndexTest
from cupula.studies.accuracy.results import Accuracy, AccuracyResults, PairedComparison
from cupula.studies.event.outcome import Event
from cupula.studies.lost import NOTABLE_SHARE
from cupula.studies.wording import counted, in_words, shown

WIDE = 0.25
"""A confidence interval of this width, by our assumption, is too wide to act on."""


def with_text(found: AccuracyResults, event: Event, tests: Sequence[IndexTest]) -> AccuracyResults:
    cautions, methods = _cautions(found, tests), _methods(found, event, tests)
    return found.with_text(_conclusion(found), cautions, methods)


def ratio(value: Estimate | None) -> str:
    if value is None:
        return "–"
    return f"{_rounded(value.estimate)} ({_rounded(value.low)} to {_rounded(value.high)})"


def _rounded(x: float) -> str:
    decimals = 0 if x >= 100 or x == 0 else 1 if x >= 10 else 2
    return "∞" if x == math.inf else f"{x:,.{decimals}f}"


def _conclusion(results: AccuracyResults) -> Iterator[str]:
    test = results.index_test
    whom = counted(results.patients, "patient", results.cohort)
    yield (
        f"For “{results.event}” in {whom}, {test.test} {test.positive} had a sensitivity of "
        f"{in_words(test.sensitivity)} and a specificity of {in_words(test.specificity)}"
        f"{_reservation(test)}."
    )
    if test.ppv and test.npv:
        yield (
            f"Of these patients {results.prevalence.estimate:.0%} had the condition: "
            f"{test.ppv.estimate:.0%} of those with a positive test, and "
            f"{1 - test.npv.estimate:.0%} of those with a negative one."
        )
    if area := test.auc:
        yield f"Its AUC was {area.estimate:.2f} (95% CI {area.low:.2f} to {area.high:.2f})."
    if test.is_chosen:
        yield (
            "The cut-off was chosen from these patients, so the rates are cross-validated. Confirm "
            "it in other patients."
        )
    if results.comparison:
        yield _compared(results.comparison)
    yield from _left_out(results)


def _reservation(test: Accuracy) -> str:
    shift = test.positive_likelihood_ratio
    if shift and shift.high < 1:
        return ", which is worse than chance: check which result is positive"
    return "" if shift and shift.low > 1 else ", which is not shown to be better than chance"


def _compared(comparison: PairedComparison) -> str:
    def gap(name: str, difference: Difference, scale: int, digits: int, unit: str) -> str:
        each = difference.gap
        estimate, low, high = (
            f"{scale * x:+z.{digits}f}".replace("-", "−")
            for x in (each.estimate, each.low, each.high)
        )
        return f"its {name} differed by {estimate}{unit} (95% CI {low} to {high})"

    gaps = [
        gap("sensitivity", comparison.sensitivity, 100, 0, " points"),
        gap("specificity", comparison.specificity, 100, 0, " points"),
        *([gap("AUC", comparison.auc, 1, 2, "")] if comparison.auc else []),
    ]
    return f"Compared with {comparison.second.test} {comparison.second.positive}, {listing(gaps)}."


def _left_out(results: AccuracyResults) -> Iterator[str]:
    lost, worst, corrected = results.lost, results.worst_case, results.if_verified
    everyone = results.patients + results.without_result + (lost.patients if lost else 0)
    is_notable = 1 - results.patients / everyone >= NOTABLE_SHARE or (lost and lost.is_notable)
    if not worst or not is_notable:
        return
    said = [f"{lost.in_words('had no reference standard')}."] if lost else []
    if corrected:
        said.append(
            "If having it depended only on the test's result, the sensitivity is "
            f"{corrected.sensitivity:.0%} and the specificity {corrected.specificity:.0%}."
        )
    if results.without_result:
        said.append(
            f"{shown(results.without_result).capitalize()} patients had no clear test result."
        )
    yield (
        f"{' '.join(said)} At worst, with those left out, the sensitivity is "
        f"{worst.sensitivity:.0%} and the specificity {worst.specificity:.0%}."
    )


def _cautions(results: AccuracyResults, tests: Sequence[IndexTest]) -> Iterator[str]:
    for test, found in zip(tests, results.tests, strict=True):
        if len(test.negative) > 1:
            yield f"In {test.column}, {listing(test.negative)} all counted as negative."
        if found.auc and found.auc.high < 0.5:
            other = "low" if test.direction > 0 else "high"
            yield (
                f"It is {other} values of {test.column} that go with the condition. Give “{other}” "
                "as its positive result, or a cut-off in that direction."
            )
    rates = {"sensitivity": results.sensitivity, "specificity": results.specificity}
    if wide := [name for name, rate in rates.items() if rate.high - rate.low > WIDE]:
        yield f"There are too few patients to know the {listing(wide)} closely."
    if any(found.counts is None for found in results.tests):
        yield (
            "A count under five is not printed, but it follows from the sensitivity and the "
            "specificity. Nothing else is reported about those patients."
        )
    yield (
        "Accuracy changes with the mix of patients and with the examiner. Predictive values hold "
        "only where the condition is as common as it was here."
    )


def _methods(results: AccuracyResults, event: Event, tests: Sequence[IndexTest]) -> dict[str, str]:
    positivity = [f"“{each.test}” was positive if {each.positive}." for each in results.tests]
    if chosen := [f"“{each.test}”" for each in results.tests if each.is_chosen]:
        positivity.append(
            f"The cut-off of {listing(chosen)} was exploratory: it maximised Youden's index. Its "
            "rates are from five-fold cross-validation by patient, with the choice repeated in "
            "each fold."
        )
    analysis = [
        "Proportions have Wilson's 95% confidence interval, and likelihood ratios have Koopman's."
    ]
    if any(test.is_score for test in tests):
        analysis.append("The AUC has Newcombe's score interval.")
    if results.flow.included > results.patients:
        analysis.append("Rates are of rows, and their intervals count each patient once.")
    if comparison := results.comparison:
        areas = ", and AUCs were compared by DeLong's method" if comparison.auc else ""
        analysis.append(
            "The tests were compared in the patients who had both. Paired differences have Bonett "
            f"and Price's interval{areas}."
        )
    missing = "Patients who lacked the test or the reference standard were left out."
    if results.worst_case:
        missing += " The worst case counts the test as wrong for all of them."
    if results.if_verified:
        missing += " Partial verification was also corrected by Begg and Greenes's method."
    return {
        "12a": " ".join(positivity),
        "12b": event.definition.replace("The event was", "The condition was", 1),
        "14": " ".join(analysis),
        "15": "A result such as “equivocal” or “indeterminate” counted as missing.",
        "16": missing,
    }
