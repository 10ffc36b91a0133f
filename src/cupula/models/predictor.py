"""What every kind of model must do, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cupula.errors import listing
from cupula.forms.questions import Question, Sheet
from cupula.records import Floats, Ints, Mask, Record

DECLINED = -1
AVERAGED_OVER = "Not answered, so averaged over: {}."

Matrix = tuple[tuple[float, ...], ...]
Wording = Callable[[list[str]], str]
"""Writes a note about some questions or classes, given their names."""


@dataclass(frozen=True)
class Predictions:
    """A row per patient. A declined row has no label, no probabilities, and a note saying why."""

    labels: Ints
    """Positions among the model's classes, or DECLINED."""
    probabilities: Floats
    """A column per class; NaN where the model gives no number."""
    notes: NDArray[np.object_]

    @classmethod
    def blank(cls, rows: int, classes: int) -> Self:
        return cls(np.full(rows, DECLINED), np.full((rows, classes), np.nan), _no_notes(rows))

    @classmethod
    def most_probable(cls, probabilities: Floats) -> Self:
        return cls(probabilities.argmax(axis=1), probabilities, _no_notes(len(probabilities)))

    @classmethod
    def of_event(cls, chances: Floats, threshold: float | None = None) -> Self:
        """For two classes. The label is the second at or above the threshold, or if likelier."""
        named = chances > 0.5 if threshold is None else chances >= threshold
        both = np.column_stack([1 - chances, chances])
        return cls(named.astype(np.intp), both, _no_notes(len(chances)))

    @property
    def declined(self) -> Mask:
        return np.asarray(self.labels == DECLINED)

    def decline(self, rows: Mask | Ints | np.bool_, reason: str) -> None:
        self.labels[rows] = DECLINED
        self.probabilities[rows] = np.nan
        self.notes[rows] = reason

    def add_notes(self, flags: Mask, names: Sequence[str], write: Wording) -> None:
        """Add a note to each row that has a flag. `flags` has a column for each of the `names`."""
        rows = np.flatnonzero(flags.any(axis=1))
        if not len(rows):
            return
        # Rows with the same flags get the same note, so it is written only once.
        packed = np.ascontiguousarray(np.packbits(flags[rows], axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        notes = [write([names[at] for at in flags[row].nonzero()[0]]) for row in rows[first]]
        self.notes[rows[self.notes[rows] != ""]] += " "
        self.notes[rows] += np.array(notes, object)[pattern]

    def add_listing(self, flags: Mask, names: Sequence[str], note: str) -> None:
        """As `add_notes`, with the flagged names listed in place of the note's {}."""
        self.add_notes(flags, names, lambda flagged: note.format(listing(flagged)))


class Forecast(NamedTuple):
    """Each row's expected value at one time, with its 95% prediction interval."""

    expected: Floats
    low: Floats
    high: Floats


class Predictor(Record, frozen=True, tag_field="kind", dict=True, omit_defaults=True):
    """The arithmetic of a model. Each kind is a subclass, tagged with its name in the file."""

    needs_every_column: ClassVar[bool] = True
    """Whether a table must have a column for each of its questions."""
    leaves_gaps: ClassVar[bool] = False
    """Whether it is designed to give no probability for some valid answers."""

    @property
    def asks(self) -> tuple[str, ...]:
        """The names of the questions that it uses."""
        raise NotImplementedError

    @property
    def has_threshold(self) -> bool:
        """Whether its own threshold decides the label, so that recalibration must not change it."""
        return False

    @property
    def measurement(self) -> str | None:
        """The question, if it uses just one number. Any column can then supply that number."""
        return None

    @property
    def baseline(self) -> str | None:
        """For a course over time: the question whose later values it predicts."""
        return None

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        """Raise ValueError unless its numbers fit these questions and classes."""
        raise NotImplementedError

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        """Predict from answers that are valid or unanswered."""
        raise NotImplementedError

    def next_question(self, patient: Sheet, askable: Sequence[str]) -> str | None:
        """Which of `askable` to put to this one patient next, or None when no more is needed."""
        return next((name for name in self.asks if name in askable), None)

    def questions_asked(self, sheet: Sheet) -> Ints:
        """How many different questions each patient would be asked."""
        return np.full(len(sheet), len(self.asks))

    def limits(self, sheet: Sheet) -> tuple[Floats, Floats] | None:
        """The 95% confidence limits of each row's chance of the second class, if it has any."""
        return None

    def course(self, sheet: Sheet) -> dict[str, Forecast]:
        """If it has a `baseline`: the later values, under labels such as "week 10"."""
        return {}

    def in_setting(self, setting: str) -> Self:
        """The predictor with this setting's prior, if it has one."""
        return self

    def information(self, patient: Sheet, askable: Sequence[str]) -> dict[str, float]:
        """Each question's expected information gain in bits, if this kind can compute it."""
        return {}

    def influences(self, patient: Sheet, classes: Sequence[str]) -> dict[str, Floats]:
        """How far each answer moves each class's log odds, if this kind can compute it."""
        return {}

    def listed(self, probabilities: Floats, classes: Sequence[str]) -> tuple[str, ...]:
        """One patient's short list, best first, for a kind that offers one."""
        return ()

    @property
    def coverage(self) -> float | None:
        """The stated rate at which its short list includes the true class."""
        return None


def _no_notes(rows: int) -> NDArray[np.object_]:
    return np.array([""], object).repeat(rows)


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def is_distribution(values: Sequence[float] | Floats, length: int) -> bool:
    return len(values) == length and abs(sum(values) - 1) < 1e-6


def is_rising(values: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(values))


def is_square(matrix: Matrix, size: int) -> bool:
    return {len(matrix), *map(len, matrix)} == {size}


def as_matrix(values: Floats) -> Matrix:
    return tuple(map(tuple, values.tolist()))
