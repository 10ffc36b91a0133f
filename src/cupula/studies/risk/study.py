"""The risk study, step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack, get_args

import numpy as np
from msgspec.structs import replace

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import TableSource
from cupula.errors import InputError
from cupula.evaluate.cox import CoxLikelihood
from cupula.evaluate.decision import decision_curve
from cupula.evaluate.diagnosis import Rates, class_rates
from cupula.evaluate.plans import Bootstrap, Split, bootstrap_size
from cupula.evaluate.steps import Steps
from cupula.evaluate.survival import censoring_weights
from cupula.forms.questions import Question, Sheet
from cupula.learn.risk.bedside import Learned
from cupula.learn.risk.fit import Recipe
from cupula.models.model import Model
from cupula.models.predictor import Predictions
from cupula.models.regression import Measure, Term
from cupula.records import Ints
from cupula.studies.describe import outcome_groups
from cupula.studies.event.follow_up import TimeToEvent, time_to_event
from cupula.studies.event.outcome import read_event
from cupula.studies.event.patients import Patients
from cupula.studies.event.study import BOOTSTRAP_STREAM, EventStudy, cross_validate_event
from cupula.studies.results import (
    Definition,
    Findings,
    Settings,
    Window,
    with_edges,
    with_learned_range,
)
from cupula.studies.risk import wording
from cupula.studies.risk.bootstrap import bootstrap
from cupula.studies.risk.effects import effects
from cupula.studies.risk.patients import include
from cupula.studies.risk.results import RiskResults, RiskSubgroup, Saved, ValidatedPoints
from cupula.studies.run import Study, StudyOptions, run_study
from cupula.studies.spec import check_question_cap, model_to_save, read_number
from cupula.studies.subgroups import subgroups
from cupula.studies.wording import rule_in_words

REGRESSION, POINTS = get_args(Saved)
KNOTS, MOST_PENALTY = (0, 3, 4, 5), 1e9
USUAL_PARAMETERS = 30  # a wider table counts as a longer one


@dataclass(frozen=True)
class RiskOptions:
    recipe: Recipe
    sensitivity: float | None
    resamples: int | None
    save: Saved

    def __post_init__(self) -> None:
        knots, penalty = self.recipe.knots, self.recipe.penalty
        check_question_cap(self.recipe.questions)
        if knots not in (None, *KNOTS):
            raise InputError(f"The number of knots is {knots}. It must be 0, 3, 4 or 5.")
        if penalty is not None and not 0 <= penalty <= MOST_PENALTY:
            raise InputError(f"The penalty is {penalty:g}. It must be from 0 to {MOST_PENALTY:g}.")
        if self.sensitivity is not None and not 0 < self.sensitivity < 1:
            raise InputError(
                f"The sensitivity is {self.sensitivity:g}. It must be a share above 0 and below 1, "
                "such as 0.98."
            )


def fit_risk(
    table: TableSource,
    outcome: str | None = None,
    event: str | None = None,
    *,
    time: str | None = None,
    horizon: float | None = None,
    predictors: Sequence[str] = (),
    questions: int | None = None,
    sensitivity: float | str | None = None,
    follow_up: str | None = None,
    window: Window | None = None,
    cut_off: float | None = None,
    gain: str | None = None,
    save: str = "regression",
    knots: int | None = None,
    penalty: float | None = None,
    resamples: int | None = None,
    **options: Unpack[StudyOptions],
) -> Study[RiskResults]:
    """Fit and validate the chance of an event, or of recovery, from several predictors.

    Args:
        table: A file or a DataFrame, with a row per patient.
        outcome: The column that says who had the event.
        event: The value of `outcome` to predict. A yes/no column needs none.
        time: The column of times to the event or to censoring, or of the follow-up's day.
        horizon: Fit a Cox model, and predict the chance of the event by this time.
        predictors: The columns to predict from. By default every usable one.
        questions: Keep at most this many of them.
        sensitivity: Also find a threshold that catches this share of the events.
        follow_up: Instead of `outcome`, a column of follow-up gains.
        window: For an outcome at a fixed time, the days that count: "42-98" or (42, 98).
        cut_off: The follow-up gain that counts as recovered: 0.70 by default.
        gain: The same ear's baseline gain, if its name does not show that.
        save: "regression", or "points" for its score in whole points.
        knots: Use numbers as they are, as straight lines (0) or splines of 3 to 5 knots.
        penalty: Fix the ridge penalty; 0 is plain maximum likelihood.
        resamples: Of the bootstrap. By default 1,000, or 200 for a very large table.
        **options: `out`, `seed` and the others that every study takes.
    """
    saved = model_to_save(save, get_args(Saved))
    share = read_number(sensitivity) if isinstance(sensitivity, str) else sensitivity
    choices = RiskOptions(Recipe(questions, knots, penalty), share, resamples, saved)
    named = [predictors] if isinstance(predictors, str) else list(predictors)
    asked = Definition(outcome, event, follow_up, cut_off, time, horizon, window)

    def analyse(cohort: Cohort, settings: Settings) -> Findings[RiskResults]:
        patients = include(cohort, read_event(cohort, asked), named, gain)
        return _analyse(patients, settings, choices, bool(named))

    return run_study(
        table, analyse, options, asked, binary=True, predictors=named or None, also=[gain]
    )


def _analyse(
    patients: Patients, settings: Settings, choices: RiskOptions, is_named: bool
) -> Findings[RiskResults]:
    dataset = patients.dataset
    learned = Learned.of(dataset, choices.recipe, choices.sensitivity)
    design, regression = learned.design, learned.regression
    parameters = sum(term.width for term in design.terms)
    cost = len(dataset) * max(1, parameters // USUAL_PARAMETERS) ** 2
    resamples = bootstrap_size(choices.resamples, cost)

    def fit(split: Split) -> Learned:
        return Learned.of(dataset.take(split.train), choices.recipe, choices.sensitivity)

    def predict(fold: Learned, rows: Ints) -> dict[str, Predictions]:
        sheet = dataset.sheet.take(rows)
        both = {REGRESSION: fold.regression, POINTS: fold.points}
        return {name: each.predict(sheet, dataset.classes) for name, each in both.items()}

    def rule(name: str) -> Rates | None:
        return class_rates(dataset, held_out.guesses[name], 1) if choices.sensitivity else None

    held_out, by_centre = cross_validate_event(dataset, settings, fit, predict, choices.save)
    draws = Bootstrap(dataset.patients, settings.stream(BOOTSTRAP_STREAM), resamples)
    resampled = bootstrap(design, learned.fit, dataset.patients, draws, settings.progress)

    predictor = learned.points if choices.save == POINTS else regression
    described, groups = patients.predictors, outcome_groups(dataset)[0]
    study = EventStudy(patients, settings, held_out, by_centre, choices.save, described, groups)
    common = study.common_results(predictor, parameters, resamples, resampled.failed)
    scores = {
        name: common["validation"] if name == choices.save else held_out.score_chances(name)
        for name in (REGRESSION, POINTS)
    }
    chances = held_out.chances(choices.save)
    labels = np.tile(dataset.labels, len(chances))
    weights = np.tile(censoring_weights(dataset.follow_up, len(dataset)), len(chances))
    steps = Steps(chances.ravel(), labels, np.tile(dataset.patients, len(chances)))
    asked = dataset.sheet.only(regression.asks)
    asked = Sheet(tuple(_question(term, asked) for term in regression.terms), asked.codes)
    too_rare = {*dataset.sheet.position} - {term.question for term in design.terms}
    results = RiskResults(
        **common,
        study="risk",
        time_to_event=_time_to_event(patients, learned),
        saved=choices.save,
        regression=scores[REGRESSION],
        intercept=regression.intercept,
        effects=tuple(effects(regression, asked, resampled.chosen)),
        candidates=len(design.terms),
        parameters=parameters,
        effective_parameters=design.effective_parameters(learned.fit),
        penalties=(float(learned.fit.penalties[1]), float(learned.fit.penalties[2])),
        optimism=resampled.optimism,
        stability=resampled.stability,
        decision=decision_curve(chances.ravel(), labels, weights=weights, steps=steps),
        sensitivity=choices.sensitivity,
        threshold=regression.threshold,
        rule=rule(REGRESSION),
        score=ValidatedPoints(learned.points, scores[POINTS], rule(POINTS)),
        subgroups=tuple(_subgroups(study)),
        unused=dict(patients.sample.unused) | dict.fromkeys(sorted(too_rare), wording.TOO_RARE),
    )
    results = wording.with_text(results, patients, choices.recipe, is_named)
    model = study.model(
        results,
        source="Fitted by “cupula fit risk”",
        questions=asked.only(predictor.asks).questions,
        predictor=predictor,
        name="points" if choices.save == POINTS else "risk",
        title=wording.title(results),
        task="risk" if results.cut_off is None else "prognosis",
        recovered_at=results.cut_off,
        baseline_gain=patients.baseline_gain if patients.baseline_gain in predictor.asks else None,
    )
    return Findings(results, _with_rule(model, results.saved_rule), study.patient_files)


def _time_to_event(patients: Patients, learned: Learned) -> TimeToEvent | None:
    design, fit, horizon = learned.design, learned.fit, patients.event.horizon
    if horizon is None or not isinstance(design.likelihood, CoxLikelihood):
        return None
    owners = design.owners[fit.columns]
    terms = [np.flatnonzero(owners == at) for at in design.chosen(fit)]
    penalties = fit.penalties[design.kinds[fit.columns]]
    *each, overall = design.likelihood.proportional_hazards(
        fit.inputs, fit.scores, penalties, [*terms, np.concatenate(terms)]
    )
    changing = dict(zip(learned.regression.asks, each, strict=True))
    return time_to_event(patients.dataset, horizon.column, overall, changing)


def _subgroups(study: EventStudy) -> Iterator[RiskSubgroup]:
    cohort, sample = study.patients.cohort, study.patients.sample
    for by, level, members, is_shown in subgroups(cohort, sample.rows, sample.dataset.labels):
        if is_shown and by != "centre":  # centres are tested by leaving each one out
            yield RiskSubgroup(by, level, study.held_out.score_chances(study.saved, members))


def _question(term: Term, sheet: Sheet) -> Question:
    question = sheet.question(term.question)
    if isinstance(term, Measure) and term.edges:
        return with_edges(question, *term.edges)
    return with_learned_range(question, sheet[term.question])


def _with_rule(model: Model, rule: Rates | None) -> Model:
    if rule is None:
        return model
    record = model.validation
    summary = f"{record.summary} At its threshold it had {rule_in_words(rule)}."
    figures = record.figures | rule.intervals
    return replace(model, validation=replace(record, summary=summary, figures=figures))
