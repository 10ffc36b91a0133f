"""The patients of a validation: their answers, true outcomes and the model's predictions."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.match import columns_for, match_cautions, sheet_for
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import Dataset, Flow, Sample
from cupula.evaluate.edges import edge_cautions
from cupula.evaluate.groups import FEWEST, count_patients
from cupula.forms.questions import UNANSWERED, Sheet
from cupula.models.model import Model
from cupula.models.predictor import Predictions
from cupula.records import Floats, Ints, Mask
from cupula.studies.disclosure import is_few, without_lone_diagnoses
from cupula.studies.event.outcome import read_baseline, read_event, time_column
from cupula.studies.event.patients import Patients, require_horizon, select
from cupula.studies.outcome import BLANK, UNKNOWN, labels_for, outcome_classes, value_for
from cupula.studies.results import Definition
from cupula.studies.sample import dataset_of
from cupula.studies.time_units import DAYS_IN, duration, unit_in


@dataclass(frozen=True)
class TrueOutcomes:
    sample: Sample
    """Every patient with a known outcome. Its classes are the model's own, then any others."""
    event: int | None
    """Which class is the event, if the model has two."""
    definition: str
    patients: Patients | None = None
    """If the outcome was read as an event: the same patients, and the lost."""


@dataclass(frozen=True)
class Cases:
    model: Model
    truth: TrueOutcomes
    answers: Sheet
    """For every row of the cohort."""
    predictions: Predictions
    asked: tuple[str, ...]
    """The model's questions that the table has a column for."""
    cautions: tuple[str, ...]
    """About values in the table that the model cannot use."""

    @property
    def dataset(self) -> Dataset:
        return self.truth.sample.dataset

    @property
    def rows(self) -> Ints:
        return self.truth.sample.rows

    @cached_property
    def scored(self) -> Mask:
        """Who was given probabilities."""
        return ~self.predictions.declined & ~np.isnan(self.predictions.probabilities[:, 0])

    @cached_property
    def judged(self) -> Mask:
        """Who counts towards accuracy. Declining is an error, except in a band with no curve."""
        if self.model.predictor.leaves_gaps:
            return self.scored
        return np.ones(len(self.dataset), bool)

    @cached_property
    def reasons(self) -> dict[str, int]:
        """Why patients were declined, commonest first."""
        declined = np.flatnonzero(self.predictions.declined)
        first = np.unique(self.dataset.patients[declined], return_index=True)[1]
        return dict(Counter(self.predictions.notes[declined[np.sort(first)]]).most_common())

    @cached_property
    def blanks(self) -> dict[str, int]:
        """For each question: how many patients got a prediction without answering it."""
        sheet, answered = self.dataset.sheet, ~self.predictions.declined
        counts = {name: self.count(answered & np.isnan(sheet[name])) for name in self.asked}
        return {name: count for name, count in counts.items() if count}

    def against_the_rest(self, label: int, rows: Mask) -> tuple[Floats, Dataset]:
        """One class's chances in these rows, and the rows with that class as their event."""
        some = self.dataset.take(rows)
        some = replace(some, labels=(some.labels == label).astype(np.intp), classes=("no", "yes"))
        return self.predictions.probabilities[rows, label], some

    def count(self, rows: Mask) -> int:
        """The number of patients in these rows."""
        return count_patients(self.dataset.patients[rows])


def gather(model: Model, cohort: Cohort, asked_for: Definition, gain: str | None) -> Cases:
    if model.predictor.baseline and asked_for.follow_up and model.recovered_at is None:
        raise InputError(
            "--follow-up is for a model of reaching a gain, and this is not one. Add a column that "
            "says who reached its goal, and name it with --outcome COL."
        )
    if model.task != "prognosis" and not model.baseline_gain and (gain or asked_for.follow_up):
        raise InputError(
            f"--gain and --follow-up are for a recovery model, and {model.name} is a {model.task} "
            "model. Name its outcome with --outcome COL."
        )
    if _is_of_diagnoses(model, asked_for):
        name, labels, classes = _diagnoses(model, cohort, asked_for.outcome or "")
        sheet, sources = _answers(model, cohort, gain)
        truth = _diagnosed(model, cohort, name, labels, classes, sheet)
    else:
        sheet, sources = _answers(model, cohort, gain)
        truth = _event(model, cohort, _as_fitted(model, cohort, asked_for), sheet, sources)
    sample, dataset, rows = truth.sample, truth.sample.dataset, truth.sample.rows
    if sample.outcome in sources.values():
        raise InputError(
            f"{sample.outcome} cannot be both one of the model's answers and the outcome."
        )
    asked = tuple(name for name in model.predictor.asks if name in sources)
    unread = edge_cautions(sheet) if model.predictor.measurement else match_cautions(cohort, sheet)
    cautions = (*cohort.study_cautions(), *unread)
    cases = Cases(model, truth, sheet, model.predict(dataset.sheet), asked, cautions)
    if cases.predictions.declined.all():
        raise InputError(
            f"The model declined all {len(rows):,} patients, so there is nothing to validate. "
            + " ".join(list(cases.reasons)[:3])
        )
    empty = [name for name in asked if np.isnan(dataset.sheet[name]).all()]
    if empty and model.predicts_event:
        raise InputError(
            f"No patient has a value for {listing(empty)}, so every one would be imputed, and the "
            "figures would not be this model's. Fill them in, or fit a model without them."
        )
    return cases


def _answers(model: Model, cohort: Cohort, gain: str | None) -> tuple[Sheet, dict[str, str]]:
    """The answers, and the column that each question was found in."""
    found = columns_for(cohort, model.questions)
    if name := model.predictor.measurement:
        if gain is None and name not in found:
            raise InputError(
                f"{cohort.source} has no column {name!r}. Name the one that holds it, with "
                f"--gain COL. Its columns are {listing([each.name for each in cohort.columns])}."
            )
        column = cohort.baseline(gain) if gain is not None else found[name]
        sheet = Sheet(model.questions, np.full((cohort.rows, len(model.questions)), UNANSWERED))
        sheet[name][:] = read_baseline(cohort, column.name)[0]
        return sheet, {name: column.name}
    sources = {name: cohort.column(column.name).name for name, column in found.items()}
    if gain is None or model.baseline_gain is None:
        return sheet_for(cohort, model.questions, not model.predictor.needs_every_column), sources
    column, at = cohort.baseline(gain), model.sheet({}).position[model.baseline_gain]
    others = sheet_for(cohort, model.questions[:at] + model.questions[at + 1 :])
    codes = np.insert(others.codes, at, cohort.gains(column.name), axis=1)
    return Sheet(model.questions, codes), sources | {model.baseline_gain: column.name}


def _is_of_diagnoses(model: Model, asked: Definition) -> bool:
    """A model of two diagnoses can also be validated for one of them as an event."""
    if model.predicts_event:
        return False
    if asked.outcome is None:
        raise InputError("Name the column of true diagnoses, with --outcome COL.")
    if asked != Definition(asked.outcome) and len(model.classes) > 2:
        raise InputError(
            f"--event and --time are for a model with two outcomes, and {model.name} has "
            f"{len(model.classes)}. Leave them out: the report covers each diagnosis."
        )
    return asked == Definition(asked.outcome)


def _as_fitted(model: Model, cohort: Cohort, asked: Definition) -> Definition:
    """The user's options, completed by the model's own cut-off, horizon or window."""
    time = time_column(cohort, asked.time)
    asked = replace(asked, cut_off=model.recovered_at if asked.follow_up else None)
    if (horizon := model.horizon) is None:
        is_unsaid = time and asked.window is None and asked.horizon is None
        return replace(asked, window=model.window) if is_unsaid else asked
    if time is None and cohort.find(horizon.column) is None:
        raise InputError(
            f"The model predicts a time to an event. Name the column of follow-up times with "
            f"--time COL, in the unit of its own {horizon.column}."
        )
    time, by = time or horizon.column, horizon.time
    theirs, ours = unit_in(horizon.column), unit_in(time)
    if theirs and ours and theirs != ours:
        by = round(by * DAYS_IN[theirs] / DAYS_IN[ours], 6)
    if asked.horizon not in (None, by):
        raise InputError(
            f"The model gives the chance by {duration(horizon.time, horizon.column)}, and by no "
            "other time. Leave --horizon out, and give the times in its unit, or in a column whose "
            "name says theirs, such as `days`."
        )
    return replace(asked, time=time, horizon=by)


def _event(
    model: Model, cohort: Cohort, asked: Definition, sheet: Sheet, sources: dict[str, str]
) -> TrueOutcomes:
    """A probit model predicts the event under any name. Other models match their class names."""
    if asked.outcome is not None and asked.event is None:
        outcome_classes(cohort, asked.outcome)  # refuses a measurement
        asked = replace(asked, event=value_for(cohort, asked.outcome, model.classes, 1))
    found, event = read_event(cohort, asked), 1
    if asked.outcome is not None and not model.predictor.measurement:
        as_model = labels_for(cohort, asked.outcome, model.classes)
        event = int((as_model[found.happened == 1] != 0).any())
    if found.horizon and not event:
        raise InputError(f"The model predicts “{model.classes[1]}”. Name that value with --event.")
    gain = sources.get(model.measurement or "")
    patients = select(cohort, found, sheet, needs=None, baseline_gain=gain)
    sample, dataset = patients.sample, patients.dataset
    if not len(dataset):
        reasons = listing([step.reason for step in sample.flow.left_out], "or")
        raise InputError(f"There is nothing to validate: every row has {reasons}.")
    if dataset.follow_up:
        require_horizon(dataset, found)
    _require_five(dataset, found.classes)
    dataset = replace(dataset, labels=1 * (dataset.labels == event), classes=model.classes)
    definition = f"{found.definition} It stood for the model's “{model.classes[event]}”."
    return TrueOutcomes(replace(sample, dataset=dataset), event, definition, patients)


def _require_five(dataset: Dataset, names: tuple[str, ...]) -> None:
    for name, count in zip(names, dataset.patients_by_class.tolist(), strict=False):
        if is_few(count):
            raise InputError(
                f"Too few patients: only {count} with “{name}”. Figures from fewer than {FEWEST} "
                "would mean little, and could identify them. `cupula plan` says how many to take."
            )


def _diagnoses(model: Model, cohort: Cohort, outcome: str) -> tuple[str, Ints, tuple[str, ...]]:
    """The column's name, each row's label, and the model's classes followed by any others."""
    name, (classes, own) = cohort.named(outcome).name, outcome_classes(cohort, outcome)
    labels = labels_for(cohort, outcome, model.classes)
    if not (labels >= 0).any():
        raise InputError(
            f"The column {name} holds {listing(classes) or 'nothing'}, but the model knows "
            f"{listing(model.classes)}. Rename the diagnoses, or map their codes in a codebook"
            f"{', or name one with --event VALUE' if len(model.classes) == 2 else ''}."
        )
    unknown, positions = np.unique(own[labels == UNKNOWN], return_inverse=True)
    labels[labels == UNKNOWN] = len(model.classes) + positions
    return name, labels, (*model.classes, *(classes[index] for index in unknown))


def _diagnosed(
    model: Model, cohort: Cohort, name: str, labels: Ints, classes: tuple[str, ...], sheet: Sheet
) -> TrueOutcomes:
    rows = np.flatnonzero(labels != BLANK)
    dataset = dataset_of(cohort, rows, sheet.take(rows), labels[rows], classes)
    flow = Flow(cohort.rows).without(cohort.rows - len(rows), f"no {name} recorded")
    sample = Sample(dataset, name, flow, rows, simulated=cohort.simulated)
    if len(model.classes) == 2:
        _require_five(dataset, classes[:2])
    return TrueOutcomes(
        without_lone_diagnoses(sample).in_standard_order(),
        1 if len(model.classes) == 2 else None,
        f"The true diagnosis was the column “{name}”.",
    )
