"""A ranking updated on the clinic's patients, tested against the current one, and adopted.

It is always `history` that is updated, on every final diagnosis, so no patient counts twice.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from cupula.consult.disorders import is_dangerous
from cupula.errors import InputError
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.intervals import proportion
from cupula.evaluate.plans import root_seed, stratified_folds
from cupula.forms.catalogue import QUESTIONS, with_implied
from cupula.forms.questions import Sheet
from cupula.models.bayes import Bayes
from cupula.models.model import Model, Provenance, Validation
from cupula.models.storage import load_model
from cupula.records import Floats, Ints, Mask
from cupula.registry.cohort import SignedVisit, signed_visits
from cupula.registry.database import Transaction
from cupula.registry.tables import LearnedModel, ModelComparison
from cupula.version import VERSION

FOLDS = 5
FEWEST_NEW_PATIENTS = 30


def name_of(model_id: int | None) -> str:
    return "history" if model_id is None else f"clinic-{model_id}"


def trial(tx: Transaction) -> LearnedModel:
    """Update the model, and cross-validate it on patients that the current one has not seen.

    It only reads. `keep` stores the result.
    """
    from cupula.evaluate.diagnosis import Guesses
    from cupula.evaluate.paired import paired_difference

    start, against = load_model("history"), tx.settings.model_id
    concluded = signed_visits(tx, concluded=True)
    rows = [visit for visit in concluded if visit.diagnosis in start.classes]
    seen = set(tx.get(LearnedModel, against).patient_ids if against else ())
    is_new = np.array([row.patient_id not in seen for row in rows], bool)
    if (count := len({row.patient_id for row in rows} - seen)) < FEWEST_NEW_PATIENTS:
        raise InputError(
            f"A fair test needs {FEWEST_NEW_PATIENTS} patients with a final diagnosis whom the "
            f"current model has not learned from. So far there are {count}."
        )
    data = _dataset(start, rows)
    held_out = np.zeros((len(data), len(start.classes)))
    for split in stratified_folds(data.labels, data.patients, root_seed(0), FOLDS):
        learned = _updated(start, data.take(split.train))
        held_out[split.test] = learned.posterior(data.sheet.take(split.test), start.classes)
    current = _probabilities(tx.consultation(against).model, rows)
    test, both = data.take(np.flatnonzero(is_new)), (held_out[is_new], current[is_new])
    guesses = [Guesses(each.argmax(axis=1)[None], each[None]) for each in both]
    new, old = (proportion(each.hits(test), test.patients) for each in guesses)
    dangerous = np.array([*map(is_dangerous, start.classes)])[test.labels]
    caught = (int(_in_first_three(each, test.labels)[dangerous].sum()) for each in both)
    lead = paired_difference(test, guesses[0], guesses[1]).gap
    comparison = ModelComparison(count, new, old, lead, int(dangerous.sum()), *caught)
    model = _model(start, data, comparison, tx.settings.is_example)
    ids = sorted({row.patient_id for row in rows})
    return LearnedModel(file=model, against_id=against, comparison=comparison, patient_ids=ids)


def keep(tx: Transaction, row: LearnedModel) -> LearnedModel:
    row.made_by, row.made_at = tx.who, tx.now
    tx.add(row)
    row.file = replace(row.file, name=name_of(row.id))
    tx.log(f"tested the model {name_of(row.id)}")
    return row


def may_adopt(tx: Transaction, row: LearnedModel) -> bool:
    """One that beat the model now in use, or one that was in use before."""
    in_use = tx.settings.model_id
    has_won = row.comparison.is_better and row.against_id == in_use
    return row.id != in_use and (has_won or row.was_adopted)


def adopt(tx: Transaction, row: LearnedModel | None) -> None:
    """For the visits opened from now on. None goes back to the bundled model."""
    if row and not may_adopt(tx, row):
        raise InputError("That model has not beaten the one in use, so it cannot be adopted.")
    if row:
        row.was_adopted = True
    tx.settings.model_id = row.id if row else None
    tx.log(f"adopted the model {name_of(tx.settings.model_id)}")


def _sheet(model: Model, rows: Sequence[SignedVisit]) -> Sheet:
    codes = np.empty((len(rows), len(model.questions)))
    for at, row in enumerate(rows):
        codes[at] = model.sheet(with_implied(row.answers)).codes[0]
    return Sheet(model.questions, codes)


def _dataset(start: Model, rows: Sequence[SignedVisit]) -> Dataset:
    labels = np.array([start.classes.index(str(row.diagnosis)) for row in rows])
    patients = np.unique([row.patient_id for row in rows], return_inverse=True)[1]
    return Dataset(_sheet(start, rows), labels, start.classes, patients)


def _updated(start: Model, train: Dataset) -> Bayes:
    """The model updated on `train`. It has no limit on questions: the consultation sets that."""
    from cupula.learn.adaptive.updating import updated_model

    assert isinstance(start.predictor, Bayes)
    dangerous = [*filter(is_dangerous, start.classes)]
    updated = updated_model(start.predictor, train, len(start.questions), dangerous)
    return replace(updated, most_questions=None, trust=start.predictor.trust)


def _probabilities(model: Model, rows: Sequence[SignedVisit]) -> Floats:
    """Its probabilities for history's classes, with each visit in its own setting."""
    sheet, classes = _sheet(model, rows), load_model("history").classes
    settings = np.array([str(row.answers.get("setting")) for row in rows])
    chances = np.zeros((len(rows), len(classes)))
    for setting in (*QUESTIONS["setting"].levels, "None"):
        predictor = model.predictor.in_setting(setting)
        assert isinstance(predictor, Bayes)
        if len(own := np.flatnonzero(settings == setting)):
            chances[own] = predictor.posterior(sheet.take(own), classes)
    return chances


def _in_first_three(chances: Floats, labels: Ints) -> Mask:
    own = chances[np.arange(len(labels)), labels]
    return np.asarray((chances > own[:, None]).sum(axis=1) < 3)


def _model(start: Model, data: Dataset, found: ModelComparison, simulated: bool) -> Model:
    who = f"{data.patient_count:,} {'simulated ' if simulated else ''}patients of this clinic"
    summary = (
        f"This ranking was updated on {who}. Out of sample, it put the final diagnosis first for "
        f"{found.new.estimate:.0%} (95% CI {found.new.low:.0%} to {found.new.high:.0%}). "
        "The doctors who gave those diagnoses had seen a ranking, so they are not independent."
    )
    return replace(
        start,
        title=f"{start.title}, updated here",
        provenance=Provenance(
            f"The model {start.name}, updated on {who}.",
            "simulated" if simulated else "real",
            data.patient_count,
            software=f"cupula {VERSION}",
        ),
        validation=Validation(summary, {"accuracy": found.new}),
        predictor=_updated(start, data),
    )
