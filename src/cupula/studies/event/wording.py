"""The sentences that the studies of one event share."""

from collections.abc import Iterator, Mapping

from cupula.errors import listing
from cupula.studies import wording
from cupula.studies.event.follow_up import Attrition, TimeToEvent
from cupula.studies.event.outcome import Event
from cupula.studies.event.patients import Patients
from cupula.studies.event.results import EventResults
from cupula.studies.lost import few_lost
from cupula.studies.predictors import near_perfect_cautions

MEANINGFUL_RISE = 0.05
"""The smallest mean rise in gain that counts as recovery. It is our assumption, and no standard."""
FEW_RESAMPLES, MUCH_LOST = 200, 0.2


def event_conclusion(
    results: EventResults, claim: str, model: str, if_so: str = ""
) -> Iterator[str]:
    """`claim` is what holds if the model beats guessing: "gain predicts recovery". `if_so` may
    replace it as the verdict. `model` is the word for the model after it: "it" or "this model"."""
    lead = results.headline
    figure = f"{wording.discrimination(lead)} in cross-validation"
    if results.started_low:
        figure += f" among the {results.started_below:,} who started below {results.cut_off:.2f}"
    doubt = _without_recovery(results)
    if doubt or lead.verdict != "better":
        yield doubt or wording.unproven(lead, claim, model)
        yield f"The model had {figure}."
    else:
        yield f"{if_so or claim[0].upper() + claim[1:]}, with {figure}."
        yield wording.calibration_in_words(lead.calibration)
        yield from _failed_centres(results)
    if results.started_low:
        yield (
            f"In everyone it had {wording.discrimination(results.validation)}, which is inflated "
            f"by those who started at {results.cut_off:.2f} or above and so “recover” without "
            "changing."
        )
    if results.lost and results.lost.is_notable:
        yield lost_in_words(results.lost, results.event, results.time_to_event is not None)


def lost_in_words(lost: Attrition, event: str, is_timed: bool) -> str:
    fate = "were censored before the horizon" if is_timed else "were lost, with no usable outcome"
    return (
        f"{lost.in_words(fate)}; their outcomes could put the rate of {event} anywhere from "
        f"{lost.if_none.rate:.0%} to {lost.if_all.rate:.0%}."
    )


def _without_recovery(results: EventResults) -> str | None:
    """The verdict if the cohort shows no recovery to predict.

    The rise is judged in everyone, since those who start low rise by regression to the mean.
    """
    if (rise := results.rise) is None:
        return None
    if results.started_below < results.patients and results.started_low is None:
        return (
            f"Too few patients started below {results.cut_off:.2f} to study their recovery, so do "
            "not use this model."
        )
    if rise.low > 0 and rise.estimate >= MEANINGFUL_RISE:
        return None
    change = f"mean change {rise.estimate:z.2f}, 95% CI {rise.low:z.2f} to {rise.high:z.2f}"
    if rise.high < MEANINGFUL_RISE:
        return (
            f"The gains did not rise by a meaningful {MEANINGFUL_RISE} ({change}), so crossing "
            f"{results.cut_off:.2f} is mostly measurement error: do not use this model."
        )
    return (
        f"There are too few patients to tell whether the gains rose by a meaningful "
        f"{MEANINGFUL_RISE} ({change}), so the model needs more before it is used."
    )


def _failed_centres(results: EventResults) -> Iterator[str]:
    failed = [x.centre for x in results.by_centre if x.validation.calibration.verdict == "fails"]
    if failed:
        yield (
            f"Fitted on the other centres only, its calibration failed at {listing(failed)}, so "
            "validate it at any new centre first."
        )


def model_cautions(results: EventResults) -> Iterator[str]:
    """The cautions that are stored in the model, and shown wherever it is used."""
    if _without_recovery(results):
        yield "Its own study did not show that the gains rose, so do not act on it."
    elif results.headline.verdict != "better":
        yield wording.UNPROVEN
    yield from _failed_centres(results)


def intended_use(results: EventResults, event: Event) -> str:
    safe = "" if event.cut_off is None else ", once dangerous causes have been excluded"
    return (
        f"Gives the chance of {results.event} for patients like those it was fitted to{safe}. "
        f"{event.definition} It needs external validation before use elsewhere."
    )


def track_record(results: EventResults) -> str:
    who = wording.counted(results.headline.patients, "patient", results.cohort)
    if results.started_low:
        who += f" who started below {results.cut_off:.2f}"
    found = f"In cross-validation among {who} it had {wording.discrimination(results.headline)}."
    return " ".join([found, *model_cautions(results), "Not validated externally."])


def event_cautions(results: EventResults, patients: Patients) -> Iterator[str]:
    counts, dataset = results.resampling, patients.dataset
    if results.headline.auc:
        yield from near_perfect_cautions(dataset, results.headline.auc.estimate)
    yield from follow_up_cautions(patients, results.lost, results.time_to_event)
    yield from _within_centres(results)
    if dataset.centres is not None and len(results.by_centre) < len({*dataset.centres.tolist()}):
        yield "Not every centre is shown: some have too few patients, or too few with one outcome."
    if counts.resamples < FEW_RESAMPLES:
        yield f"With only {counts.resamples} resamples, the bootstrap's figures are rough."
    if counts.failed_folds:
        yield (
            f"{counts.failed_folds} of {counts.folds * counts.repeats} folds could not be fitted. "
            "Their patients were given the overall rate."
        )
    if counts.failed_resamples:
        yield (
            f"{counts.failed_resamples:,} of {counts.resamples:,} bootstrap resamples could not be "
            "fitted, and were left out."
        )


def follow_up_cautions(
    patients: Patients, lost: Attrition | None, times: TimeToEvent | None
) -> Iterator[str]:
    follow_up = patients.dataset.follow_up
    if not lost and (len(patients.lost) or (follow_up and follow_up.censored_early.any())):
        yield few_lost(patients.dataset.patient_count)
    if lost and lost.share >= MUCH_LOST and times:
        yield (
            f"{lost.share:.0%} of the patients were censored before the horizon. That does no harm "
            "if the study simply ended, but biases every figure if leaving depended on health."
        )
    elif lost and lost.share >= MUCH_LOST:
        yield (
            f"{lost.share:.0%} of the patients were lost to follow-up. If that depended on how "
            "they were doing, every figure is biased, and their baseline values cannot show it."
        )
    if times and (p := times.proportional_hazards) is not None and p < wording.SIGNIFICANT:
        names = [name for name, own in times.changing.items() if own < wording.SIGNIFICANT]
        notably = f", notably for {listing(names)}" if names else ""
        yield (
            f"The hazards are not proportional ({wording.p_in_words(p)}){notably}. Read each "
            "effect as an average over the follow-up, and judge the chances by their calibration."
        )


def _within_centres(results: EventResults) -> Iterator[str]:
    """The folds mix the centres, so the overall AUC also rewards telling the centres apart."""
    centres = (centre.validation for centre in results.by_centre)
    scored = [(each.auc.estimate, each.patients) for each in centres if each.auc]
    if not scored or (mixed := results.validation.auc) is None:
        return
    within = sum(auc * patients for auc, patients in scored) / sum(n for _, n in scored)
    if within < mixed.low:
        yield (
            f"Within a centre that it had not seen, the model's AUC averaged only {within:.2f}, "
            f"against {mixed.estimate:.2f} with the centres mixed. Expect the lower figure at a "
            "new centre."
        )


def follow_up_methods(event: Event, has_lost: bool) -> dict[str, str]:
    """How the outcome was defined, and what was done about the patients who lack it."""
    definition, missing = event.definition, "Patients with no outcome were left out."
    if event.window:
        definition += " Of several visits, the one nearest the middle of that window was used."
    elif event.cut_off is not None:
        definition += " The day on which it was measured was not known."
    if event.horizon:
        missing += " Censoring was taken to be independent of the outcome."
    if has_lost:
        missing += (
            " The lost were compared with the rest by standardised differences, and the results "
            "were worked out again as if none of them, or all, had the event."
        )
    return {"8a": definition, "11": missing}


def event_methods(
    results: EventResults, patients: Patients, own: Mapping[str, str]
) -> dict[str, str]:
    """The shared Methods, each followed by the study's `own` text for that item."""
    counts, is_timed = results.resampling, results.time_to_event is not None
    items = follow_up_methods(patients.event, results.lost is not None) | {
        "12a": f"Performance was estimated by stratified {counts.folds}-fold cross-validation, run "
        f"{wording.counted(counts.repeats, 'time')}, with each patient's rows kept together and "
        "the whole fit repeated in each fold.",
        "12e": f"{wording.measures_in_words(is_timed)} Discrimination compared only "
        "patients of the same fold.",
        "13": "The outcomes were not rebalanced.",
    }
    if results.rise:
        items["8a"] += f" A mean rise in gain under {MEANINGFUL_RISE} was taken to be no recovery."
    if size := results.sample_size:
        items["10"] = (
            f"At the cross-validated AUC, Riley's criteria ask for {size.needed:,} patients."
        )
    if results.by_centre:
        items["12d"] = wording.CENTRES_LEFT_OUT
    return {**own} | {item: f"{text} {own.get(item, '')}".strip() for item, text in items.items()}
