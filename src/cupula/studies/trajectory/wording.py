"""A trajectory study's conclusion, cautions and Methods, which are keyed by TRIPOD+AI item."""

from collections.abc import Iterator

import numpy as np

from cupula.errors import listing
from cupula.evaluate.groups import FEWEST
from cupula.models.regression import Choice, Measure
from cupula.models.trajectory import Trajectory
from cupula.reports.page import chance, decimal
from cupula.studies.trajectory.dropout import needed_until
from cupula.studies.trajectory.results import PredictionQuality, TrajectoryResults, Treatment
from cupula.studies.trajectory.schedule import Schedule
from cupula.studies.trajectory.visits import IncludedVisits
from cupula.studies.wording import calibration_in_words, counted

LEAST_COVERAGE = 0.9
AT_THE_END = 0.15
"""With this share of the values at one end of the scale, they are far from normal."""
NO_BETTER = "It was not shown to predict one patient better than the average course does."
CONFOUNDED = (
    "The treatment was not declared to be randomised, so its effect may be confounded. Adjustment "
    "removes only what the adjusted columns measure, and does not show cause."
)


def with_text(
    results: TrajectoryResults, model: Trajectory, included: IncludedVisits, schedule: Schedule
) -> TrajectoryResults:
    cautions = _cautions(results, model, included, schedule)
    methods = _methods(results, model, included, schedule)
    return results.with_text(_conclusion(results), cautions, methods)


def ranges_hold(prediction: PredictionQuality) -> bool:
    return prediction.coverage.estimate >= LEAST_COVERAGE


def intended_use(results: TrajectoryResults) -> str:
    return (
        f"Predicts {results.outcome} at later visits from its value at baseline, for patients like "
        f"those of its study. Time is counted as in that study's column “{results.time}”. Its "
        f"chance is that of {results.goal_in_words} at {results.when}."
    )


def track_record(results: TrajectoryResults) -> str:
    prediction, digits = results.prediction, results.decimals
    return (
        f"In cross-validation on {counted(results.followed, 'patient', results.cohort)}, its "
        f"typical error for one patient was {decimal(prediction.error, digits)}, against "
        f"{decimal(prediction.error_of_average, digits)} for the average course, and its 95% range "
        f"held {prediction.coverage.estimate:.0%} of visits."
    )


def model_cautions(results: TrajectoryResults) -> Iterator[str]:
    if results.prediction.skill.low <= 0:
        yield NO_BETTER
    if not ranges_hold(results.prediction):
        yield "Its range for one patient is too narrow."
    if (treatment := results.treatment) and not treatment.randomised:
        yield (
            f"Changing the answer to {treatment.column} does not show what treatment would do, "
            "since its study was not randomised."
        )


def _conclusion(results: TrajectoryResults) -> Iterator[str]:
    name, digits, when = results.outcome, results.decimals, results.when
    whom = counted(results.patients, "patient", results.cohort)
    figure = decimal(results.mean, digits).replace("(", "(95% CI ")
    mean = f"the mean {name} at {when} was {figure}"
    if results.baseline is not None:
        mean += f", from {decimal(results.baseline, digits)} at baseline"
    if results.treatment:
        yield _verdict(results, results.treatment)
        yield f"In all {whom}, {mean}."
    else:
        yield f"In {whom}, {mean}."
    if results.goal.cut_off is not None:
        share = chance(results.chance).replace(" (", " (95% CI ").replace(")", "%)")
        yield f"The chance of {results.goal_in_words} at {when} was {share}."
    if (lost := results.lost) and lost.is_notable:
        low, high = (decimal(x, digits) for x in lost.difference or lost.mean)
        where, what = (" in one arm", "difference") if lost.difference else ("", "mean")
        yield (
            f"{lost.in_words(f'were lost before {when}')}. If the lost{where} were "
            f"{decimal(lost.shift, digits)} (one SD) lower or higher than predicted, the {what} "
            f"would be from {low} to {high}."
        )
    yield track_record(results).replace("its typical", "the model's typical", 1)
    if results.prediction.skill.low <= 0:
        yield NO_BETTER
    if results.goal.cut_off is not None and results.prediction.chance:
        yield calibration_in_words(results.prediction.chance.calibration)


def _verdict(results: TrajectoryResults, treatment: Treatment) -> str:
    gap, digits = treatment.difference, results.decimals + 1
    when = "over all visits" if treatment.at is None else f"at {results.when}"
    figure = f"adjusted difference {decimal(gap, digits).replace(' (', ', 95% CI ')}"
    if gap.low <= 0 <= gap.high:
        found = f"did not clearly differ between “{treatment.treated}” and “{treatment.untreated}”"
    else:
        way = "higher" if gap.estimate > 0 else "lower"
        found = f"was {way} with “{treatment.treated}” than with “{treatment.untreated}”"
    doubt = "" if treatment.randomised else ", and outside a trial this may be confounded"
    if treatment.overlap.is_poor:
        doubt = ", but the arms are too unlike to trust this, and it may be confounded"
    return f"The {results.outcome} {when} {found} ({figure}{doubt}."


def _cautions(
    results: TrajectoryResults, model: Trajectory, included: IncludedVisits, schedule: Schedule
) -> Iterator[str]:
    visits, terms = included.visits, {term.question: term for term in model.shape.terms}
    if treatment := results.treatment:
        if not treatment.randomised:
            yield CONFOUNDED
        if treatment.overlap.is_poor:
            yield (
                f"The arms overlap poorly: {treatment.overlap.extreme:.0%} of patients have hardly "
                "anyone like them in the other arm, so the effect rests on extrapolation."
            )
        if model.shape.varying == 1 < len(model.shape.knots):
            yield "The visits are too few to let the effect change with time, so it is constant."
    if not ranges_hold(results.prediction):
        yield "The model's range for one patient is too narrow."
    if unused := [name for name in visits.baseline.position if name not in terms]:
        yield f"The model is not adjusted for {listing(unused)}, in which too few patients differ."
    pooled = [x.question for x in terms.values() if isinstance(x, Choice) and x.groups.count(0) > 1]
    if pooled:
        yield f"In {listing(pooled)}, an answer of under {FEWEST} patients counts as the commonest."
    if included.has_baseline_rows and (included.baseline_times >= schedule.span[0]).any():
        yield (
            "Some patients' earliest row is as late as others' follow-up, and still served as "
            "their baseline. If it is missing, leave them out. If it has a column of its own, name "
            "that as the baseline."
        )
    ends = (visits.values.min(), visits.values.max())
    if max(np.mean(visits.values == end) for end in ends) > AT_THE_END:
        yield (
            f"Many values of {results.outcome} lie at one end of its scale, which the model does "
            "not allow for. Read its chances and its ranges for one patient as rough."
        )


def _methods(
    results: TrajectoryResults, model: Trajectory, included: IncludedVisits, schedule: Schedule
) -> dict[str, str]:
    shape = model.shape
    curved = [x.question for x in shape.terms if isinstance(x, Measure) and x.knots]
    numbers = "Numbers entered as straight lines."
    if curved:
        numbers = f"Among the numbers, {listing(curved)} entered as restricted cubic splines."
    lost = (
        " A patient counted as lost if they had no follow-up at or after "
        f"{needed_until(schedule):g}. In a sensitivity analysis the values of the lost were "
        "shifted from their predictions, which moves a mean by that shift times the share lost."
    )
    baseline = "a patient's earliest row" if included.has_baseline_rows else f"“{model.question}”"
    first, last = schedule.window
    nearest = f"nearest {schedule.at:g}, from {first:g} to {last:g}"
    visit = f"at {first:g}" if first == last else nearest
    return {
        "8a": f"The outcome was “{results.outcome}” at each follow-up visit, and the baseline was "
        f"{baseline}. Time was “{results.time}”.",
        "9a": f"The predictors were {listing([f'“{x.question}”' for x in shape.terms]) or 'none'} "
        "at baseline. The analyst named them, and none was selected or penalised.",
        "11": "Patients who lacked a baseline answer were left out, as were rows that repeated "
        "another's patient, time and value. Missed visits were taken to be "
        "missing at random, given the baseline and the earlier visits."
        + (lost if results.lost else ""),
        "12b": numbers,
        "12c": " ".join(_model_in_words(results, model, schedule)),
        "12e": "Predictions for one patient were tested by five-fold cross-validation by patient, "
        "with the curve, the interactions and the random effects chosen again in each fold. The "
        f"chance was tested on each patient's visit {visit}.",
        "15": "For one patient the model gives a value with its 95% prediction interval, and the "
        f"chance of {results.goal_in_words}, both from the normal distribution.",
    }


def _model_in_words(
    results: TrajectoryResults, model: Trajectory, schedule: Schedule
) -> Iterator[str]:
    shape, slope = model.shape, model.random_effects[1][1]
    if results.visits == results.followed:
        yield "Each patient had one follow-up visit, so the model was a linear regression."
    else:
        random = "intercept and slope, as the slope" if slope else "intercept, as no random slope"
        yield (
            "A linear mixed model was fitted by restricted maximum likelihood, with a random "
            f"{random} lowered the AIC."
        )
    if slope:
        yield "Standard errors were cluster-robust by patient (Mancl and DeRouen)."
    knots = listing([f"{knot:g}" for knot in shape.knots])
    if len(shape.knots) > 2:
        each = ", so that each visit had its own mean" if schedule.planned else ""
        yield f"Time was a restricted cubic spline on its square root, with knots at {knots}{each}."
    elif len(shape.knots) == 2:
        yield "Time was a straight line on its square root."
    if shape.varying > 1:
        how = "that curve" if shape.varying == len(shape.knots) else "the square root of time"
        yield f"Every predictor interacted with {how}."
    yield (
        "Means and chances were averaged over all patients, the lost included. Intervals of means "
        "use Student's t on the patients followed."
    )
    if treatment := results.treatment:
        yield (
            f"The effect is “{treatment.treated}” minus “{treatment.untreated}”, and was taken to "
            "be the same for all patients. Over all visits, it is from the model with no "
            "interactions. Overlap was judged by a logistic propensity score on the other "
            "predictors."
        )
