"""A column as the test under study: which of its results are positive, negative or neither."""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.recognise import names_a_gain
from cupula.errors import InputError, listing
from cupula.evaluate.groups import FEWEST, patients_in
from cupula.forms import words
from cupula.records import Floats, Ints, Mask
from cupula.studies.event.outcome import DECIMALS
from cupula.studies.outcome import event_indicator, outcome_classes
from cupula.studies.spec import read_number

CUT_OFF = re.compile(r"(>=|<=|≥|≤|>|<)?\s*(.+)")
SIGNS = {None: "≥", ">=": "≥", "<=": "≤"}
DIRECTIONS = {"high": "≥", "low": "≤"}


@dataclass(frozen=True)
class IndexTest:
    column: str
    values: Floats
    """For each row of the cohort: its score, or 1 and 0. NaN is no usable result."""
    sign: str = "≥"
    cut_off: float | None = 1
    """None until it has been chosen from the patients."""
    positive: str = ""
    """For a test that is not a score: the result that counts as positive."""
    negative: tuple[str, ...] = ()
    """Its other results, except those that too few patients share."""
    levels: tuple[str, ...] = ()
    """For a score in words: its steps."""

    @property
    def is_score(self) -> bool:
        return not self.positive

    @property
    def direction(self) -> int:
        return 1 if self.sign in "≥>" else -1

    @property
    def scores(self) -> Floats:
        """The values, negated if needed, so that a higher score suggests the condition."""
        return self.direction * self.values

    @property
    def rule(self) -> str:
        if self.positive or self.cut_off is None:
            return f"“{self.positive}”"
        if self.levels:
            return f"{self.sign} “{self.levels[int(self.cut_off)]}”"
        return f"{self.sign} {self.cut_off:g}"

    def at(self, cut_off: float) -> Self:
        return replace(self, cut_off=cut_off)

    def is_positive(self, rows: Ints) -> Mask:
        assert self.cut_off is not None
        margins = self.direction * (self.values[rows] - self.cut_off)
        return np.asarray(margins >= 0 if self.sign in "≥≤" else margins > 0)

    def candidates(self, rows: Ints) -> Floats:
        """Possible cut-offs, strictest first. They are rounded, so none is a patient's value."""
        values = self.values[rows]
        spread = float(np.ptp(np.quantile(values, (0.25, 0.75)))) or float(np.ptp(values)) or 1
        rounded = np.unique(values.round(1 - math.floor(math.log10(spread))))
        return rounded[:: -self.direction]

    def with_best_cut_off(self, rows: Ints, labels: Ints) -> Self:
        """By Youden's index: the greatest sum of sensitivity and specificity."""
        candidates = self.candidates(rows)
        without, having = (np.sort(self.scores[rows[labels == label]]) for label in (0, 1))
        specificity, missed = (
            np.searchsorted(scores, self.direction * candidates) / len(scores)
            for scores in (without, having)
        )
        return self.at(float(candidates[(specificity - missed).argmax()]))


def read_test(cohort: Cohort, name: str, positive: str | float | None, flag: str) -> IndexTest:
    """`flag` is the option that gave `positive`, for a message."""
    column = cohort.column(name)
    given = None if positive is None else str(positive).strip()
    if column.question is None:
        raise InputError(
            f"{column.name} holds neither scores nor a short list of results, so it cannot be the "
            "test. Name another column, or give this one a type in a codebook."
        )
    steps = len(np.unique(column.codes[~np.isnan(column.codes)]))
    is_cut_off = bool(given and given[0] in "<>≤≥") and not _is_a_result(column, given)
    if column.kind == "number" and (steps > 2 or is_cut_off or given in DIRECTIONS):
        return _score(cohort, column, given, flag)
    if column.kind == "ordered" and steps > 2:
        return _scale(column, given, flag)
    return _result(cohort, column, given, flag)


def _is_a_result(column: Column, text: str | None) -> bool:
    return column.kind != "number" and column.key(text or "") in map(column.key, column.classes())


def _score(cohort: Cohort, column: Column, given: str | None, flag: str) -> IndexTest:
    is_gain = names_a_gain(column.name)
    values = (cohort.gains if is_gain else cohort.numbers)(column.name).round(DECIMALS)
    if not given and not is_gain:
        given = "high"
    if given and given.casefold() in DIRECTIONS:
        return IndexTest(column.name, values, DIRECTIONS[given.casefold()], None)
    found = CUT_OFF.fullmatch(given or "")
    if not found or (is_gain and not found[1]):
        raise InputError(
            f"Say which values of {column.name} are positive: a cut-off with its direction, such "
            f"as {flag} '<0.7'; or {flag} low or high, to have the cut-off chosen."
        )
    try:
        cut_off = read_number(found[2])
    except ValueError:
        raise InputError(
            f"{column.name} is a score, so {flag} is a cut-off such as '>=4' or '<0.7', or else "
            f"high or low. It cannot be {given!r}."
        ) from None
    return IndexTest(column.name, values, SIGNS.get(found[1], found[1]), cut_off)


def _scale(column: Column, given: str | None, flag: str) -> IndexTest:
    assert column.question
    levels, found = column.question.levels, CUT_OFF.fullmatch(given or "")
    if found is None:
        return IndexTest(column.name, column.codes, cut_off=None, levels=levels)
    sign, level = (None, found[0]) if _is_a_result(column, given) else found.groups()
    keys = [*map(column.key, levels)]
    if column.key(level) not in keys:
        raise InputError(
            f"{column.name} has no step {level!r}. Give {flag} the first that is positive: "
            f"{listing(levels, 'or')}."
        )
    cut_off = keys.index(column.key(level))
    if sign is None:  # "≥" the lowest step would make every patient positive
        sign = "≤" if cut_off == 0 else "≥"
    return IndexTest(column.name, column.codes, SIGNS.get(sign, sign), cut_off, levels=levels)


def _result(cohort: Cohort, column: Column, given: str | None, flag: str) -> IndexTest:
    classes, labels = outcome_classes(cohort, column.name)
    unclear = [at for at, text in enumerate(classes) if words.INDETERMINATE.fullmatch(text)]
    clear = [text for at, text in enumerate(classes) if at not in unclear]
    if not given:
        meanings = [column.truth(text) for text in clear]
        if None in meanings or True not in meanings:
            raise InputError(
                f"Say which result of {column.name} is positive, with {flag} VALUE. It holds "
                f"{listing(classes)}."
            )
        given = clear[meanings.index(True)]
    readable = replace(column, cells=column.cells.blanked(np.isin(labels, unclear)))
    values = event_indicator(replace(cohort, columns=(readable,)), column.name, given)
    is_negative = values == 0
    sizes = patients_in(labels[is_negative], cohort.patients[is_negative], len(classes))
    negative = (text for text, size in zip(classes, sizes, strict=True) if size >= FEWEST)
    return IndexTest(
        column.name,
        values,
        positive=classes[labels[values == 1][0]],
        negative=tuple(text for text in negative if not words.means_unknown(text)),
    )
