"""The disclosure gate: the rules that keep single patients out of every shared file.

1. A text that fewer than five patients share is pooled before any study sees it.
2. A mean or a quantile describes five or more patients. Every exact mean comes from the rows of
   `described`, so no two differ by a few patients. A model's own centres are `coarse`.
3. A count of an answer, band or centre by outcome is withheld if it is 1 to 4, along with enough
   others that it cannot be found by subtraction.
4. A diagnosis is left out if its few patients could be counted by subtraction.
5. A curve's points lie five patients apart (evaluate/steps.py).
6. Any count of 1 to 4 that remains is withheld as the files are made (gate.py).

Whatever shows single patients is a patient file, which is made only on request.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from msgspec import structs

from cupula.cohort import faults
from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.match import RARE, columns_for
from cupula.errors import InputError, listing
from cupula.evaluate.binary import CentreChances
from cupula.evaluate.dataset import Dataset, Sample
from cupula.evaluate.groups import FEWEST, first_rows, patients_in
from cupula.forms import words
from cupula.forms.questions import Sheet
from cupula.models.model import Model
from cupula.records import Floats, Ints, Mask
from cupula.studies.outcome import event_indicator, labels_for, outcome_classes
from cupula.studies.predictors import tells_patients_apart
from cupula.tables.cells import to_texts


def with_rare_texts_pooled(
    cohort: Cohort,
    outcome: str | None,
    event: str | None,
    model: Model | None,
    unpooled: Sequence[str] = (),
) -> Cohort:
    """A text is kept if five patients share it, or if a codebook, `event` or `model` names it."""
    patients = cohort.patients  # before pooling, which would erase the names that match rows
    target = cohort.named(outcome) if outcome else None
    asked = {*columns_for(cohort, model.questions).values()} if model else set()
    asked |= {*filter(None, map(cohort.find, unpooled))}
    columns, pooled = [], []
    for column in cohort.columns:
        rare = np.zeros(cohort.rows, bool)
        if column is target:
            rare = _rare_rows(column, patients) & ~_named_outcomes(cohort, column, event, model)
        elif column is cohort.centre or (column not in asked and _lists_answers(cohort, column)):
            rare = _rare_rows(column, patients)
        if rare.any():
            pooled.append(column.name)
            column = _pooled(column, rare, column.kind == "ordered" and column is not target)
        columns.append(column)
    if not pooled:
        return cohort
    caution = (
        f"In {listing(pooled)}, an answer that fewer than {FEWEST} patients share could identify "
        f"them, so it was pooled as “{RARE}”, or left blank if it is a step of a scale. To keep "
        "such answers apart, list them as levels in a codebook."
    )
    return replace(cohort, columns=tuple(columns), cautions=(*cohort.cautions, caution))


def _lists_answers(cohort: Cohort, column: Column) -> bool:
    """A column with a fault is left unchanged, so that the error can quote its cells."""
    if column.kind not in ("ordered", "unordered") or tells_patients_apart(cohort, column):
        return False
    is_standard_scale = column.kind == "ordered" and words.in_scale_order(column.classes())
    return not is_standard_scale and not faults.cell_faults(column)


def _named_outcomes(
    cohort: Cohort, outcome: Column, event: str | None, model: Model | None
) -> Mask:
    """The rows whose outcome the user or the model has named. An invalid outcome is refused."""
    outcome_classes(cohort, outcome.name)
    named = np.zeros(cohort.rows, bool)
    if model:
        named |= labels_for(cohort, outcome.name, model.classes) >= 0
    if event is not None:
        named |= event_indicator(cohort, outcome.name, event) == 1
    return named


def _rare_rows(column: Column, patients: Ints) -> Mask:
    classes = column.classes()
    labels = column.labels(classes) + 1  # a blank is 0
    is_plain = [column.kind == "yes_no" and column.truth(text) is not None for text in classes]
    public = {*column.declared_texts, *compress(classes, is_plain)}
    is_own = [False, *(text not in public for text in classes)]
    is_rare = (patients_in(labels, patients, len(is_own)) < FEWEST) & is_own
    return np.asarray(is_rare[labels] & ~column.answers.per_row(column.unknown))


def _pooled(column: Column, rare: Mask, is_scale: bool) -> Column:
    """On an ordered scale the rare answers become blanks, since a pooled answer has no rank."""
    cells = column.cells
    texts = np.array(cells.words, object)
    texts[cells.index[rare]] = "" if is_scale else RARE
    entry = column.entry
    if not is_scale and column.kind != "yes_no":
        levels = (*entry.levels, RARE) if entry.levels else ()
        entry = structs.replace(entry, type="unordered", levels=levels)
    return replace(column, cells=cells.respelled(to_texts(texts)), entry=entry)


def describable(sheet: Sheet, groups: Ints, patients: Ints) -> Sheet:
    """Blank a question in each group where fewer than five patients answered it.

    Use the result for the total too. Otherwise the total minus the other groups reveals them.
    """
    codes, count = sheet.codes.copy(), groups.max(initial=0) + 1
    for column in codes.T:
        given = ~np.isnan(column)
        column[patients_in(groups[given], patients[given], count)[groups] < FEWEST] = np.nan
    return Sheet(sheet.questions, codes)


def described(sheet: Sheet, groups: Ints, patients: Ints) -> tuple[Sheet, Ints]:
    """The answers that may be summarised, and their groups. A patient counts once in a group."""
    once = first_rows(groups, patients)
    once = once[patients_in(groups, patients)[groups[once]] >= FEWEST]
    return describable(sheet.take(once), groups[once], patients[once]), groups[once]


def without_lone_diagnoses(sample: Sample) -> Sample:
    """Leave out the rare diagnoses, if together they have fewer than five patients.

    Otherwise the total minus the other diagnoses would reveal their count.
    """
    dataset, counts = sample.dataset, sample.dataset.patients_by_class
    small = is_small(counts)
    if not is_few(counts[small].sum()):
        return sample
    names = listing([f"“{x}”" for x in compress(dataset.classes, small)])
    if small[dataset.labels].all():
        raise InputError(f"Too few patients: a study needs {FEWEST} or more with one diagnosis.")
    caution = (
        f"Fewer than {FEWEST} patients had {names}. Figures about so few could identify them, so "
        "they were left out, and this study says nothing about such patients."
    )
    sample = leave_out(sample, small[dataset.labels], f"the rare {sample.outcome} {names}")
    return replace(sample, cautions=(*sample.cautions, caution))


def leave_out(sample: Sample, rows: Mask, reason: str) -> Sample:
    flow = sample.flow.without(int(rows.sum()), reason)
    return replace(sample, dataset=sample.dataset.take(~rows), rows=sample.rows[~rows], flow=flow)


def is_few(count: float) -> bool:
    return bool(0 < count < FEWEST)


def is_small(counts: Ints) -> Mask:
    return np.asarray((counts > 0) & (counts < FEWEST))


def few_differ(values: Floats) -> bool:
    """Whether only one to four values differ from the rest. A mean would reveal them."""
    return bool(len(values)) and is_few(int((values != np.median(values)).sum()))


def withheld(counts: Ints) -> Mask:
    """The cells of a two-way table to suppress, if its totals are known.

    They form a rectangle of at least two by two around every small count. Each of its rows and
    columns sums to five or more where the table allows, so no cell follows from the totals.
    """
    small = is_small(counts)
    rows, columns = small.sum(axis=1) > 0, small.sum(axis=0) > 0
    while small.any() and (_widen(counts, rows, columns) or _widen(counts.T, columns, rows)):
        pass
    return np.outer(rows, columns)


def _widen(counts: Ints, rows: Mask, columns: Mask) -> bool:
    """Withhold one more column, if a row's withheld cells sum to under five. True if it did."""
    exposed = rows if columns.sum() < 2 else rows & (counts[:, columns].sum(axis=1) < FEWEST)
    candidates = counts[exposed].sum(axis=0) * ~columns
    if not candidates.any() and columns.sum() < 2:
        candidates = counts.sum(axis=0) * ~columns
    if candidates.any():
        columns[np.where(candidates, candidates, np.inf).argmin()] = True
    return bool(candidates.any())


def showable(groups: Sequence[Mask], labels: Ints, patients: Ints) -> list[bool]:
    """Whether each group's count of events may be shown. Those in no group count as one more.

    A row whose label is below 0 is counted under neither outcome.
    """
    others = ~np.any([np.zeros(len(labels), bool), *groups], axis=0)
    counted = (inside & (labels >= 0) for inside in (*groups, others))
    counts = [patients_in(labels[inside], patients[inside], 2) for inside in counted]
    return [not hidden.any() for hidden in withheld(np.array(counts))[:-1]]


def showable_centres(
    centres: Sequence[CentreChances], dataset: Dataset
) -> tuple[CentreChances, ...]:
    """The centres whose counts of events may be shown."""
    scores = (centre.validation for centre in centres)
    counts = np.array([(x.patients - x.events, x.events) for x in scores], int).reshape(-1, 2)
    others = (dataset.patients_by_class - counts.sum(axis=0)).clip(0)
    return tuple(compress(centres, withheld(np.vstack([counts, others])).sum(axis=1) == 0))


def event_ranges(counts: Ints) -> list[tuple[int, int]]:
    """The range of events to show for each row of `counts` (patients without, and with, the event).

    Both ends are equal unless the row is withheld. Then the range says only that the rarer outcome
    has five or fewer patients, or what follows from that for the other withheld rows.
    """
    hidden, sizes = withheld(counts).sum(axis=1) > 0, counts.sum(axis=1)
    few = hidden[:, None] & (counts < FEWEST)
    lows = np.where(few[:, 0] & ~few[:, 1], sizes - FEWEST, 0)
    highs = np.where(few[:, 1] & ~few[:, 0], FEWEST, sizes)
    if (others := hidden & ~few.any(axis=1)).sum() == 1:
        total, rest = counts[hidden, 1].sum(), hidden & ~others
        lows[others], highs[others] = total - highs[rest].sum(), total - lows[rest].sum()
    lows, highs = (np.where(hidden, x.clip(0, sizes), counts[:, 1]) for x in (lows, highs))
    return list(zip(lows.tolist(), highs.tolist(), strict=True))


def quantiles(values: Floats, shares: tuple[float, ...]) -> tuple[float, ...]:
    """A quantile is one patient's own value, so it is rounded unless enough of them share it."""
    found = np.quantile(values, shares).tolist()
    spread = (max(found) - min(found)) or float(np.ptp(values)) or 1
    digits = 1 - math.floor(math.log10(spread))
    return tuple(x if np.count_nonzero(values == x) >= FEWEST else round(x, digits) for x in found)
