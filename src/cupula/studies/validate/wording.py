"""An external validation's findings, in sentences."""

import math
from collections.abc import Iterator
from dataclasses import replace

from cupula.errors import listing
from cupula.evaluate.binary import BinaryValidation
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.plans import EVENT_FOLDS
from cupula.studies.event.wording import follow_up_cautions, follow_up_methods, lost_in_words
from cupula.studies.predictors import SMALL_CLASS
from cupula.studies.time_units import unit_in
from cupula.studies.validate.cases import Cases
from cupula.studies.validate.results import ColumnComparison, ValidationResults
from cupula.studies.wording import (
    calibration_in_words,
    discrimination,
    headline,
    in_words,
    measures_in_words,
    rule_in_words,
    shown,
    unproven,
)

SAME_COHORT = (
    "This looks like the cohort that the model was fitted to, in which case it is no external "
    "validation and every figure is too good."
)
CALIBRATION = {
    "holds": "and its calibration held",
    "fails": "but its calibration failed, so read its chances only as a ranking",
    "inconclusive": "but there are too few patients to show that its calibration holds",
}
SAVED = {
    "recalibrated": "A version recalibrated to these patients did better, and is the model saved.",
    "original": "A version recalibrated to these patients did no better, so keep the original.",
    None: "No model is saved, since it did not do usefully better than guessing.",
}


def with_text(results: ValidationResults, cases: Cases) -> ValidationResults:
    cautions = (*cases.cautions, *_cautions(results, cases))
    return results.with_text(_conclusion(results), cautions, _methods(results, cases))


def _conclusion(results: ValidationResults) -> Iterator[str]:
    if results.same_cohort:
        yield SAME_COHORT
    if results.unit_in_doubt:
        yield (
            f"Most values of {listing(results.unit_in_doubt)} lie beyond what the model learned "
            "from, as if in another unit, so trust none of these figures until that is settled."
        )
    if results.chances:
        yield from _event(results, results.chances)
    elif results.diagnoses:
        yield from headline("The model", results.diagnoses, "these patients")
        yield from _out_of_scope(results)
        if results.diagnoses.calibration:
            yield calibration_in_words(results.diagnoses.calibration)


def _cautions(results: ValidationResults, cases: Cases) -> Iterator[str]:
    provenance = results.model.provenance
    if results.same_cohort:
        yield SAME_COHORT
    elif provenance.cohort in ("real", "undeclared"):
        yield (
            "A model holds no patients, so Cupula cannot tell if some of these were among its own. "
            "Check that none were, or every figure is too good."
        )
    if results.blanks and cases.model.predicts_event:
        yield f"The model imputed {_blanks(results)}."
    yield from cases.model.cautions
    times = results.time_to_event
    if cases.truth.patients:
        yield from follow_up_cautions(cases.truth.patients, results.lost, times)
    own = cases.model.horizon
    if times and own:
        here, there = times.column, own.column
        if here != there and not (unit_in(here) and unit_in(there)):
            yield f"Times in {here} were taken to have the unit of the model's {there}."
    if results.model.kind == "probit" and results.declined:
        published = results.model.name == "recovery" and provenance.cohort == "published"
        other = "the paper's 0.85 (0.81 corrected), which" if published else "one that"
        yield (
            f"The model has no number for {shown(results.declined)} of the patients, who are "
            "left out of every figure but the observed rates. So this AUC is not comparable with "
            f"{other} covers the whole range."
        )
    if results.unknown_diagnoses:
        names = [f"“{name}” ({shown(count)})" for name, count in results.unknown_diagnoses.items()]
        yield (
            f"The model does not know {listing(names, 'or')}, and is always wrong about them. If "
            "one is another name for a diagnosis that it knows, map it in a codebook."
        )
    known = {name: results.classes[name] for name in cases.model.classes}
    if few := [f"“{name}”" for name, count in known.items() if count < SMALL_CLASS]:
        yield f"Fewer than {SMALL_CLASS} patients have {listing(few, 'or')}: too few to judge by."
    if results.chances and results.unit_in_doubt:
        yield f"No model is saved while the unit of {listing(results.unit_in_doubt)} is in doubt."
    elif results.chances and not results.recalibration:
        yield (
            f"No model is saved: that needs {FEWEST} patients with each outcome, and an AUC of 0.5 "
            "or more."
        )
    for each in results.comparisons:
        if each.margin:
            yield (
                f"{each.column} holds chances of 0 or 1, which were taken to be rounded, and to "
                f"stand for {each.margin:g} and {1 - each.margin:g}."
            )
        if each.declined:
            yield (
                f"The comparison with {each.column} leaves out {shown(each.declined)} patients "
                "whom it covers and the model declined. That favours the model."
            )
    if results.recalibration and results.recalibration.failed_folds:
        yield (
            f"{results.recalibration.failed_folds} folds of the recalibration could not be fitted. "
            "Their patients were given the overall rate."
        )


def _methods(results: ValidationResults, cases: Cases) -> dict[str, str]:
    declined = "counted as errors"
    if results.model.kind == "probit" or not results.diagnoses:
        declined = "were left out"
    is_timed, scores = results.time_to_event is not None, []
    if results.diagnoses:
        scores.append("Accuracy and balanced accuracy have Wilson 95% CIs.")
    if results.unknown_diagnoses:
        scores.append("Diagnoses that the model does not know counted as errors.")
    if cases.scored.any():
        scores.append(
            f"{measures_in_words(is_timed)} These cover the patients who were given probabilities."
        )
    if is_timed:
        scores.append("Proportional hazards were checked by Grambsch and Therneau's score test.")
    outcome = {"8a": cases.truth.definition, "11": "Patients with no outcome were left out."}
    if patients := cases.truth.patients:
        event = replace(patients.event, definition=cases.truth.definition)
        outcome = follow_up_methods(event, results.lost is not None)
    blanks = "Nothing was imputed."
    if results.blanks:
        did = "imputed" if cases.model.predicts_event else "applied its own rule for a blank to"
        blanks = f"The model {did} {_blanks(results)}."
    items = {
        "8a": outcome["8a"],
        "11": f"{outcome['11']} {blanks} Patients whom the model declined {declined}.",
        "12e": " ".join(scores),
        "12g": f"Predictions came from the model file “{results.model.name}”, unchanged.",
    }
    if results.sample_size and results.chances:
        items["10"] = (
            f"For precise figures Riley's criteria ask for {results.sample_size.needed:,} "
            f"patients; {results.chances.patients:,} were scored."
        )
    if divisions := list(dict.fromkeys(group.by for group in results.subgroups)):
        items["14"] = f"Performance is also given by {listing(divisions)}."
    if "centre" in divisions:
        items["12d"] = "Each centre was scored on its own."
        items["23b"] = "The table of subgroups compares the centres."
    if results.comparisons:
        items["12e"] += (
            f" The model was compared with {listing([each.column for each in results.comparisons])}"
            " on the patients who had both. A difference in AUC has DeLong's paired variance, and "
            "Student's interval for the number with the rarer outcome."
        )
    if results.contrasts:
        items["20c"] = "The cohort was compared with the means recorded in the model file."
    if found := results.recalibration:
        items["12f"] = (
            "The model was recalibrated by logistic regression on its log odds, with the slope "
            f"held at 1 unless clearly positive, and this was repeated in {EVENT_FOLDS}-fold "
            f"cross-validation{' and without each centre' if found.by_centre else ''}."
        )
        items["24"] = (
            f"The recalibration has intercept {found.intercept:.3f} and slope {found.slope:.3f}, "
            f"and a cross-validated Brier score of {found.validation.brier.estimate:.3f}."
        )
    return items


def _blanks(results: ValidationResults) -> str:
    counts = [f"{name} (in {shown(count)})" for name, count in results.blanks.items()]
    return f"{listing(counts)}, among the {results.patients:,} patients"


def _out_of_scope(results: ValidationResults) -> Iterator[str]:
    unknown = sum(results.unknown_diagnoses.values())
    parts = [f"it declined {shown(results.declined)}"] if results.declined else []
    if unknown:
        parts.append(f"{shown(unknown)} had a diagnosis that it does not know")
    if parts and (in_scope := results.validation.accuracy_in_scope):
        yield (
            f"Of the {results.patients:,} patients, {listing(parts)}; these count as errors. Among "
            f"the others it was right for {in_words(in_scope)}."
        )


def _event(results: ValidationResults, chances: BinaryValidation) -> Iterator[str]:
    who = f"{results.patients:,} patients"
    if results.declined:
        who = f"the {chances.patients:,} of {who} for whom it has a number"
    found = f"In {who}, the model had {discrimination(chances)}"
    lead = results.started_low or chances
    if chances.auc and chances.auc.high < 0.5:
        yield f"{found}: it ranked them the wrong way round, so check which value is the event."
        return
    if lead.verdict == "no evidence":
        yield unproven(lead, f"the model predicts {results.event_in_words}")
        yield f"{found}."
    else:
        yield f"{found}, {CALIBRATION[chances.calibration.verdict]}."
    if results.started_low:
        yield (
            "Patients who start above the cut-off inflate that figure. Among the "
            f"{lead.patients:,} who had something to recover from, it had {discrimination(lead)}."
        )
    if lead.verdict == "ranks only" and chances.calibration.verdict != "fails":
        yield unproven(lead)
    yield (
        f"It expected {results.event_in_words} in {chances.expected:.0%}, and that was seen in "
        f"{in_words(chances.observed)}."
    )
    if results.lost and results.lost.is_notable:
        yield lost_in_words(results.lost, results.event_in_words, bool(results.time_to_event))
    if results.rule:
        declined = ", counting those that it declined as errors" if results.declined else ""
        yield f"At its own threshold it had {rule_in_words(results.rule)}{declined}."
    for each in results.comparisons:
        yield from _against(each)
    if (size := results.sample_size) and chances.patients < size.needed and results.saved:
        yield f"The cohort is too small for precise figures, which need {size.needed:,} patients."
    if results.recalibration and (lead.verdict != "no evidence" or not results.saved):
        yield SAVED[results.saved]


def _against(each: ColumnComparison) -> Iterator[str]:
    same, name = f"On the same {each.ours.patients:,} patients", f"“{each.column}”"
    if each.rule:
        yield (
            f"{same}, {name} had {rule_in_words(each.rule)}. At that sensitivity the model's "
            f"specificity was {each.matched_specificity:.0%}."
        )
        return
    gap, ours = each.auc_gap, each.ours.auc.estimate if each.ours.auc else math.nan
    better = "the model" if gap.gap.estimate > 0 else name
    verdict = (
        f"{better} ranks patients better" if gap.exceeds_noise else "neither is clearly better"
    )
    if each.auc.high < 0.5:
        verdict = f"{name} runs the other way, so reverse it before comparing"
    yield (
        f"{same}, {name} had an AUC of {each.auc.estimate:.2f} and the model {ours:.2f} (95% "
        f"CI of the difference {gap.gap.low:z.2f} to {gap.gap.high:z.2f}): {verdict}."
    )
    if each.brier_gap and each.brier_gap.exceeds_noise:
        closer = "the model" if each.brier_gap.gap.estimate < 0 else name
        yield f"By the Brier score, the chances of {closer} were closer to what happened."
