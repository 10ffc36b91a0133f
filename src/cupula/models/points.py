"""A score to add up by hand: whole points for each answer, and a chance for each total."""

from collections.abc import Mapping, Sequence

import numpy as np

from cupula.errors import listing
from cupula.forms.questions import Question, Sheet
from cupula.models.odds import expit
from cupula.models.predictor import Predictions, Predictor, is_rising, require
from cupula.records import Floats, Ints, Record


class Item(Record, frozen=True, omit_defaults=True):
    question: str
    points: tuple[int, ...]
    """For each answer, or for each band of a number."""
    blank: int
    """For no answer: what the average patient scores."""
    cuts: tuple[float, ...] = ()
    """A number's next band starts at each of these."""

    def score(self, codes: Floats) -> Ints:
        places = np.searchsorted(self.cuts, codes, side="right") if self.cuts else codes
        places = np.where(np.isnan(codes), -1, places).astype(np.intp)
        return np.array([*self.points, self.blank])[places]


class Points(Predictor, frozen=True, tag="points"):
    """Predicts the second of two classes."""

    items: tuple[Item, ...]
    intercept: float
    slope: float
    """The log odds that each point adds."""
    threshold: int | None = None
    """If given, a total of this or more predicts the event."""

    @property
    def asks(self) -> tuple[str, ...]:
        return tuple(item.question for item in self.items)

    @property
    def has_threshold(self) -> bool:
        return self.threshold is not None

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        require(len(classes) == 2, "a points score has two classes")
        require(self.items, "it has no items")
        for item in self.items:
            answers = len(questions[item.question].options)
            fits = bool(answers) != bool(item.cuts) and is_rising(item.cuts)
            fits &= len(item.points) == (answers or len(item.cuts) + 1)
            require(fits, f"the points of {item.question} do not match its answers")

    def totals(self, sheet: Sheet) -> Ints:
        return np.asarray(sum(item.score(sheet[item.question]) for item in self.items))

    def chances(self, totals: Ints) -> Floats:
        return expit(self.intercept + self.slope * totals)

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        totals, blank = self.totals(sheet), np.isnan(sheet.only(self.asks).codes)
        predictions = Predictions.of_event(self.chances(totals))
        if self.threshold is not None:
            predictions.labels[:] = totals >= self.threshold
        predictions.add_listing(
            blank, self.asks, "Missing, so given the average patient's points: {}."
        )
        predictions.decline(blank.all(axis=1), f"Not answered: {listing(self.asks)}.")
        return predictions
