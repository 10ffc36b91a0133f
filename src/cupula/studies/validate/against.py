"""Comparing the model with current practice: a score, a test or another model's chances."""

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.errors import InputError, listing
from cupula.evaluate.binary import score_chances
from cupula.evaluate.diagnosis import Guesses, class_rates
from cupula.evaluate.discrimination import auc, roc
from cupula.evaluate.groups import FEWEST, count_patients, patients_in
from cupula.evaluate.paired import auc_difference, brier_difference
from cupula.records import Floats, Ints
from cupula.studies.outcome import event_indicator, value_for
from cupula.studies.validate.cases import Cases
from cupula.studies.validate.results import ColumnComparison

ROUNDING_STEPS = (0.25, 0.2, 0.1, 0.05, 0.01, 0.001)


def comparison(cases: Cases, cohort: Cohort, name: str, positive: str | None) -> ColumnComparison:
    """On the patients for whom both have a value. A higher value must mean a likelier event."""
    event, column = cases.truth.event, cohort.baseline(name)
    if event is None or not cases.scored.any():
        raise InputError(
            f"--against needs a model that gives the chance of one event, and {cases.model.name} "
            "does not. Leave it out."
        )
    if cases.dataset.follow_up:
        raise InputError("--against does not allow for censoring yet. Leave it out.")
    if column.name == cases.truth.sample.outcome:
        raise InputError(f"{column.name} is the outcome, so the model cannot be compared with it.")
    theirs = _values(cohort, column.name, cases.model.classes, event, positive)[cases.rows]
    both = cases.scored & ~np.isnan(theirs)
    unanswered = cases.dataset.patients[~cases.scored & ~np.isnan(theirs)]
    (ours, dataset), theirs = cases.against_the_rest(event, both), theirs[both]
    labels, patients = dataset.labels, dataset.patients
    if patients_in(labels, patients, 2).min() < FEWEST:
        raise InputError(
            f"A comparison needs {FEWEST} patients with the event and {FEWEST} without, who have "
            f"both a chance from the model and a value in {column.name}."
        )
    is_test = bool(np.isin(theirs, (0, 1)).all())
    are_chances = not is_test and 0 <= theirs.min() <= theirs.max() <= 1
    margin = _rounding_margin(theirs) if are_chances else None
    unrounded = theirs.clip(margin, 1 - margin) if margin else theirs
    rule = matched = None
    if is_test:
        called = Guesses(theirs.astype(np.intp)[None], np.empty((1, len(theirs), 0)))
        rule = class_rates(dataset, called, 1)
        matched = _specificity_at(ours, labels, int(theirs[labels == 1].sum()))
    area = auc(theirs[None], labels, patients)
    assert area is not None
    return ColumnComparison(
        column.name,
        ours=score_chances(ours, labels, patients),
        declined=count_patients(unanswered),
        auc=area,
        auc_gap=auc_difference(ours, theirs, labels, patients),
        margin=margin,
        chances=score_chances(unrounded, labels, patients) if are_chances else None,
        brier_gap=brier_difference(ours, unrounded, labels, patients) if are_chances else None,
        rule=rule,
        matched_specificity=matched,
        rocs=(roc(ours, labels, patients), roc(theirs, labels, patients)),
    )


def _values(
    cohort: Cohort, name: str, classes: tuple[str, ...], event: int, positive: str | None
) -> Floats:
    """A number as it is, a scale by its steps, and any other answer as positive or not."""
    column = cohort.column(name)
    if column.kind in ("number", "yes_no") or (column.kind == "ordered" and positive is None):
        return column.codes
    if column.question is None:
        return cohort.numbers(name)
    if positive is None and (positive := value_for(cohort, name, classes, event)) is None:
        raise InputError(
            f"Say which value of {name} predicts the event, with --positive VALUE. It holds "
            f"{listing(column.classes())}."
        )
    values = event_indicator(cohort, name, positive)
    # A test has two results. Counting "equivocal" as either changes its figures.
    sizes = np.bincount(column.labels(column.classes())[values == 0])
    if len(others := np.flatnonzero(sizes)) > 1:
        shown = listing([f"{column.classes()[at]!r} ({sizes[at]:,})" for at in others])
        raise InputError(
            f"A test has two results, but {name} has {shown} beside {positive!r}. In a codebook, "
            f"under [columns.{name}], join them with `codes`, or leave some out with `missing`."
        )
    return values


def _rounding_margin(chances: Floats) -> float | None:
    """If some chances are exactly 0 or 1: the value to use for 0, midway in what rounds to it.

    Their log odds are infinite, so one such patient would otherwise decide the calibration slope.
    """
    if chances.min() > 0 and chances.max() < 1:
        return None
    steps = (x for x in ROUNDING_STEPS if np.allclose(chances / x, (chances / x).round()))
    return next(steps, ROUNDING_STEPS[-1]) / 4


def _specificity_at(chances: Floats, labels: Ints, caught: int) -> float:
    """The specificity at the highest threshold that finds `caught` events."""
    threshold = np.sort(chances[labels == 1])[-caught] if caught else np.inf
    return float((chances[labels == 0] < threshold).mean())
