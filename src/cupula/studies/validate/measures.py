"""The tables of an external validation."""

from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import asdict

from cupula.cohort.cohort import Cohort
from cupula.cohort.recognise import names_a_gain
from cupula.evaluate.binary import BinaryValidation, score_dataset
from cupula.evaluate.cox import proportional_hazards_of
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.decision import decision_curve
from cupula.evaluate.diagnosis import DiagnosisValidation, Guesses, score_diagnoses
from cupula.evaluate.discrimination import roc
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.intervals import proportion
from cupula.evaluate.sample_size import ValidationSize, validation_size
from cupula.evaluate.steps import Steps
from cupula.evaluate.survival import censoring_weights
from cupula.forms.questions import Sheet
from cupula.models.odds import log_odds
from cupula.models.probit import Probit
from cupula.records import Estimate, Floats, Ints, Mask
from cupula.studies.disclosure import is_few
from cupula.studies.event.follow_up import Attrition, TimeToEvent, attrition, time_to_event
from cupula.studies.event.results import events_by_band
from cupula.studies.subgroups import AGE, SEX, background, subgroups
from cupula.studies.validate.cases import Cases
from cupula.studies.validate.results import BandOutcome, Contrast, Outcome, Subgroup


def guesses(cases: Cases) -> Guesses:
    unknown = len(cases.dataset.classes) - len(cases.model.classes)
    probabilities = np.pad(cases.predictions.probabilities, ((0, 0), (0, unknown)))
    return Guesses(cases.predictions.labels[None], probabilities[None])


def diagnoses(cases: Cases) -> DiagnosisValidation | None:
    """None with censoring, where a count of right and wrong answers would be biased."""
    if cases.dataset.follow_up:
        return None
    rows = np.flatnonzero(cases.judged)
    return score_diagnoses(cases.dataset.take(rows), guesses(cases).take(rows))


def accuracy(cases: Cases, rows: Mask) -> Estimate | None:
    hits = cases.predictions.labels[rows] == cases.dataset.labels[rows]
    return proportion(1.0 * hits, cases.dataset.patients[rows]) if rows.any() else None


def outcomes(cases: Cases) -> Iterator[Outcome]:
    counts, event = cases.dataset.class_counts[: len(cases.model.classes)], cases.truth.event
    are_enough = cases.dataset.patients_by_class >= FEWEST
    occurring = [at for at in np.argsort(-counts, kind="stable").tolist() if are_enough[at]]
    gives_chances = cases.scored.any()
    rows, judged, predictions = cases.scored, cases.judged, cases.predictions
    for label in occurring if event is None else [event]:
        chances, scored = cases.against_the_rest(label, rows)
        # A declined patient is never acted on. A label without a probability always is.
        acted_on = np.where(predictions.labels == label, 1.0, -1.0)
        acted_on[rows] = chances
        everyone = cases.against_the_rest(label, judged)[1]
        has_both = scored.class_counts.all()
        steps = Steps(chances, scored.labels, scored.patients) if gives_chances else None
        decision = None
        if everyone.class_counts.all():
            decision = decision_curve(acted_on[judged], everyone.labels, _weights(everyone), steps)
        yield Outcome(
            cases.model.classes[label],
            score_dataset(chances, scored) if gives_chances else None,
            roc(chances, scored.labels, scored.patients, _weights(scored)) if has_both else None,
            decision,
        )


def _weights(dataset: Dataset) -> Floats:
    return censoring_weights(dataset.follow_up, len(dataset))


def started_low(cases: Cases) -> BinaryValidation | None:
    """The validation without those who start above the cut-off, who would inflate the AUC."""
    patients, name = cases.truth.patients, cases.model.measurement
    if patients is None or name is None or not names_a_gain(name):
        return None
    low = cases.scored & patients.started_low
    if min(cases.count(low), cases.count(cases.scored & ~low)) < FEWEST:
        return None
    return score_dataset(*cases.against_the_rest(1, low))


def lost(cases: Cases, baseline: Sheet, groups: Ints) -> Attrition | None:
    if (patients := cases.truth.patients) is None:
        return None
    of_lost = cases.model.predict(cases.answers.take(patients.lost))
    chances = (each.probabilities[:, cases.truth.event] for each in (cases.predictions, of_lost))
    return attrition(patients, baseline, groups, *chances)


def times(cases: Cases) -> TimeToEvent | None:
    """Proportional hazards are tested for the model's log hazard as a whole."""
    patients, (chances, scored) = cases.truth.patients, cases.against_the_rest(1, cases.scored)
    if not (patients and patients.event.horizon and scored.follow_up):
        return None
    p_value = proportional_hazards_of(chances, scored.follow_up, scored.patients)
    return time_to_event(cases.dataset, patients.event.horizon.column, p_value, {})


def by_subgroup(cases: Cases, cohort: Cohort) -> Iterator[Subgroup]:
    dataset, event = cases.dataset, cases.truth.event
    # Only the scored are counted by outcome, so a declined patient counts as neither.
    events = np.where(cases.scored & (event is not None), dataset.labels == event, -1)
    for by, level, inside, is_shown in subgroups(cohort, cases.rows, events):
        scored, judged, chances = inside & cases.scored, inside & cases.judged, None
        if is_shown and event is not None and cases.count(scored) >= FEWEST:
            chances = score_dataset(*cases.against_the_rest(event, scored))
        has_accuracy = is_shown and cases.count(judged) >= FEWEST and not dataset.follow_up
        declined = cases.count(inside & cases.predictions.declined)
        right = accuracy(cases, judged) if has_accuracy else None
        yield Subgroup(by, level, cases.count(inside), declined, right, chances)


def bands(cases: Cases) -> Iterator[BandOutcome]:
    """The outcomes in each band of a probit model, even a band where it gives no number."""
    probit, dataset = cases.model.predictor, cases.dataset
    if not isinstance(probit, Probit) or len(probit.bands) == 1 or dataset.follow_up:
        return
    values = dataset.sheet[probit.question]
    valid = ~np.isnan(values) & ~dataset.sheet.question(probit.question).is_invalid(values)
    band_of = np.where(valid, probit.band_of(values), -1)
    counts = events_by_band(dataset, [band.name for band in probit.bands], band_of)
    for index, (band, seen) in enumerate(zip(probit.bands, counts, strict=True)):
        predicted = None
        if cases.count(scored := (band_of == index) & cases.scored) >= FEWEST:
            predicted = round(float(cases.predictions.probabilities[scored, 1].mean()), 3)
        yield BandOutcome(**asdict(seen), up_to=band.up_to, predicted=predicted, stated=band.stated)


def described(cases: Cases, cohort: Cohort) -> Sheet:
    """For every row: the valid answers, then age, sex and whatever the model has means of."""
    asked = cases.answers.only(cases.asked)
    codes = [np.where(q.is_invalid(asked[q.name]), np.nan, asked[q.name]) for q in asked.questions]
    wanted = [AGE, SEX, *([name] for name in cases.model.provenance.means)]
    taken = {cohort.find(name) for name in asked.position} - {None}
    others = [x for x in wanted if not ({*x} & {*asked.position} or {*map(cohort.find, x)} & taken)]
    extra = background(cohort, others)
    return Sheet((*asked.questions, *extra.questions), np.column_stack([*codes, extra.codes]))


def contrasts(cases: Cases, sheet: Sheet, means: Mapping[str, float]) -> Iterator[Contrast]:
    provenance, dataset = cases.model.provenance, cases.dataset
    if (total := sum(provenance.class_counts.values())) and not dataset.follow_up:
        for name, count in zip(cases.model.classes, dataset.class_counts.tolist(), strict=False):
            then = provenance.class_counts.get(name, 0) / total
            if not is_few(count):
                text = f"{cases.truth.sample.outcome}: {name}"
                yield Contrast(text, True, then, count / len(dataset))
    theirs = {name.casefold(): mean for name, mean in provenance.means.items()}
    for name, mean in means.items():
        if name.casefold() in theirs:
            question = sheet.question(name)
            yield Contrast(question.text, question.type == "yes_no", theirs[name.casefold()], mean)


def sample_size(cases: Cases, chances: BinaryValidation | None) -> ValidationSize | None:
    if chances is None or chances.auc is None or cases.dataset.follow_up:
        return None
    scores = log_odds(cases.predictions.probabilities[cases.scored, 1])
    return validation_size(chances.observed.estimate, chances.auc.estimate, scores)
