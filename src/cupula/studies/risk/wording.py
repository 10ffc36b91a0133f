"""A risk study's own findings, in sentences."""

from collections.abc import Iterator

import numpy as np

from cupula.errors import listing
from cupula.evaluate.groups import FEWEST
from cupula.learn.risk.bedside import MOST_POINTS, events_to_promise
from cupula.learn.risk.fit import Recipe
from cupula.models.regression import Measure
from cupula.studies.event.patients import Patients
from cupula.studies.event.wording import event_cautions, event_conclusion, event_methods
from cupula.studies.risk.results import RiskResults
from cupula.studies.wording import counted, rule_in_words, shown

TOO_RARE = f"fewer than {FEWEST} patients differ from the rest"


def title(results: RiskResults) -> str:
    count = len(results.score.points.items if results.saved == "points" else results.effects)
    how = "A points score for" if results.saved == "points" else "The chance of"
    return f"{how} {results.event}, from {counted(count, 'predictor')}"


def with_text(
    results: RiskResults, patients: Patients, recipe: Recipe, is_named: bool
) -> RiskResults:
    subject = "points score" if results.saved == "points" else "model"
    verdict = event_conclusion(results, f"the {subject} predicts {results.event}", "it")
    return results.with_text(
        [*verdict, *_findings(results)],
        [*_cautions(results, patients, is_named), *event_cautions(results, patients)],
        event_methods(results, patients, _methods(results, patients, recipe, is_named)),
    )


def _findings(results: RiskResults) -> Iterator[str]:
    if (rule := results.saved_rule) and results.headline.verdict == "better":
        start = f"a chance of {100 * (results.threshold or 0):.2g}%"
        if results.saved == "points":
            start = f"a total of {results.score.points.threshold}"
        yield (
            f"Acting from {start}, chosen for a sensitivity of "
            f"{100 * (results.sensitivity or 0):g}%, it had {rule_in_words(rule)}."
        )
    if (size := results.sample_size) and results.patients < size.needed:
        yield (
            f"The cohort is too small for {counted(results.parameters, 'parameter')}: Riley's "
            f"criteria ask for {size.needed:,} patients, and it has {results.patients:,}."
        )


def _cautions(results: RiskResults, patients: Patients, is_named: bool) -> Iterator[str]:
    events = results.validation.events
    if not is_named:
        yield (
            "No predictors were named, so every usable column was a candidate. Check that each is "
            "known at the moment of prediction; name them with --predictor, or use --exclude."
        )
    if rare := [name for name, reason in results.unused.items() if reason == TOO_RARE]:
        yield f"In {listing(rare)}, {TOO_RARE}: too few to learn from, so the model ignores it."
    if results.cut_off is not None and patients.baseline_gain is None:
        yield (
            "It is not clear which column is the same ear's baseline gain. Name it with --gain, or "
            "patients who started above the cut-off will inflate every figure."
        )
    if results.sensitivity and events < (needed := events_to_promise(results.sensitivity)):
        yield (
            f"No threshold can promise a sensitivity of {100 * results.sensitivity:g}% from "
            f"{events:,} events: that takes at least {needed:,}. This one is as low as they allow."
        )
    if results.sensitivity and results.saved_rule and results.saved_rule.specificity == 0:
        yield "At this sensitivity the rule calls every patient positive, and so is of no use."
    if len(results.effects) < results.candidates:
        yield (
            "The predictors were selected on these patients, so their effects are somewhat too "
            "strong and their CIs too narrow. The performance figures allow for it."
        )


def _methods(
    results: RiskResults, patients: Patients, recipe: Recipe, is_named: bool
) -> dict[str, str]:
    source = "named in advance" if is_named else "every usable column, identifiers apart"
    blank = int(np.isnan(patients.dataset.sheet.only(results.questions).codes).any(axis=1).sum())
    imputed = (
        f"In {shown(blank)} rows some predictor was missing, and was imputed by linear "
        f"regression on the others, without the outcome. A value that fewer than {FEWEST} "
        "patients with one outcome had recorded counted as missing."
    )
    items = {
        "9a": f"The {counted(results.candidates, 'candidate predictor')} were {source}.",
        "11": imputed if blank else "No predictor's value was missing.",
        "12a": f"Optimism and stability came from {results.resampling.resamples:,} bootstrap "
        "resamples, which repeated any selection, imputation and tuning but kept the knots.",
        "12b": " ".join(_shapes(results, recipe)),
        "12c": " ".join(_model(results, recipe)),
        "12e": "The calibration curve is a restricted cubic spline of the log odds.",
        "15": f"The points score rounds each effect to whole units, with {MOST_POINTS} for the "
        "largest (Sullivan's method), and was derived again in each fold"
        f"{', as were the thresholds' if results.sensitivity else ''}.",
        "27a": "The model imputes a missing value, and scores a number beyond its range at the "
        "edge. With no answers, or an invalid one, it gives no chance.",
    }
    if divisions := list(dict.fromkeys(group.by for group in results.subgroups)):
        items["14"] = f"Performance is also given by {listing(divisions)}."
    return items


def _shapes(results: RiskResults, recipe: Recipe) -> Iterator[str]:
    numbers = [each.term for each in results.effects if isinstance(each.term, Measure)]
    if len(numbers) < len(results.effects):
        yield "Categories entered as indicators."
    if numbers and recipe.knots is None:
        yield "Numbers were winsorised at the limits that the equation gives."
    if logged := [term.question for term in numbers if term.shift is not None]:
        yield f"Being skewed, {listing(logged)} entered as a logarithm."
    if curved := [term.question for term in numbers if term.knots]:
        yield f"Restricted cubic splines were used for {listing(curved)}."
    if len(curved) < len(numbers):
        yield f"{'Other' if curved else 'All'} numbers entered as linear terms."


def _model(results: RiskResults, recipe: Recipe) -> Iterator[str]:
    linear, nonlinear = results.penalties
    kind = "a Cox regression (Efron's ties)" if results.time_to_event else "a logistic regression"
    if recipe.penalty is None:
        yield (
            f"The model is {kind} with ridge penalties on the standardised predictors, tuned by "
            f"marginal likelihood ({linear:.3g} on linear terms and {nonlinear:.3g} on nonlinear "
            f"ones), which left {results.effective_parameters:.1f} effective parameters. Its "
            "confidence intervals come from the penalised information matrix."
        )
    else:
        how = f"with a ridge penalty of {linear:g}" if linear else "with no penalty"
        yield f"The model is {kind} {how}, and Wald confidence intervals."
    if recipe.questions is not None:
        yield (
            f"Forward selection by marginal likelihood kept at most "
            f"{counted(recipe.questions, 'predictor')}."
        )
    if results.time_to_event:
        yield "Proportional hazards were checked by Grambsch and Therneau's score test."
