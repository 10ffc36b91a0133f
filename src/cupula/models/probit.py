"""The chance of an event from one measurement: a probit curve in each band of it."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from cupula.forms.questions import Question, Sheet
from cupula.models.odds import normal_cdf
from cupula.models.predictor import Predictions, Predictor, is_rising, require
from cupula.records import Estimate, Floats, Ints, Probability, Record

Span = tuple[Probability, Probability]


class Curve(Record, frozen=True):
    intercept: float
    slope: float


class Band(Record, frozen=True, omit_defaults=True):
    name: str
    up_to: float | None
    """Included in this band. None for the last band."""
    curve: Curve | None
    """None where the source gives no curve; the model then gives no point estimate."""
    stated: Span | None = None
    """The source's own figure for the whole band."""


class IntervalRow(Record, frozen=True):
    at: float
    low: Probability
    high: Probability

    @classmethod
    def around(cls, at: float, chance: Estimate) -> Self:
        """Rounded outwards, so that the file stays short and the interval still holds the curve."""
        return cls(at, math.floor(chance.low * 1e4) / 1e4, math.ceil(chance.high * 1e4) / 1e4)


class Probit(Predictor, frozen=True, tag="probit"):
    """Predicts the second of two classes."""

    leaves_gaps: ClassVar[bool] = True

    question: str
    bands: tuple[Band, ...]
    intervals: tuple[IntervalRow, ...] = ()
    """Like the bands' stated figures, these already include any recalibration of the model."""
    numbers_from: float | None = None
    """Below this the band is known, but there were too few patients to give a number."""
    decimals: int | None = None
    """If given, the measurement is first rounded to this many, as its source's were."""

    @property
    def asks(self) -> tuple[str, ...]:
        return (self.question,)

    @property
    def measurement(self) -> str:
        return self.question

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        require(len(classes) == 2, "a probit has two classes")
        require(questions[self.question].type == "number", "a probit takes a number")
        require(self.bands and self.bands[-1].up_to is None, "the last band must be open")
        require(len(self.thresholds) == len(self.bands) - 1, "only the last band may be open")
        for values in (self.thresholds, [row.at for row in self.intervals]):
            require(is_rising(values), "bands and intervals must rise")
        require(all(band.curve or band.stated for band in self.bands), "a band has no figure")
        require(all(row.low <= row.high for row in self.intervals), "an interval is upside down")

    @property
    def thresholds(self) -> list[float]:
        return [band.up_to for band in self.bands if band.up_to is not None]

    def rounded(self, values: Floats) -> Floats:
        if self.decimals is None:
            return values
        # numpy's own rounding takes 0.615 to 0.62, where a page shows 0.61.
        distinct, places = np.unique(values, return_inverse=True)
        return np.array([round(value, self.decimals) for value in distinct.tolist()])[places]

    def band_of(self, values: Floats) -> Ints:
        return np.searchsorted(self.thresholds, self.rounded(values), side="left")

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        values = self.rounded(sheet[self.question])
        predictions = Predictions.blank(len(sheet), 2)
        band_of = self.band_of(values)
        for index, band in enumerate(self.bands):
            rows = band_of == index
            if band.curve:
                chance = normal_cdf(band.curve.intercept + band.curve.slope * values[rows])
                predictions.probabilities[rows] = np.column_stack([1 - chance, chance])
                predictions.labels[rows] = chance > 0.5
            elif band.stated:
                low, high = band.stated
                predictions.notes[rows] = (
                    f"In the {band.name.replace('_', '-')} band the source gives {low:.0%} to "
                    f"{high:.0%} and no curve, so there is no point estimate."
                )
        if self.numbers_from is not None:
            predictions.decline(
                values < self.numbers_from,
                f"The model gives no number when {self.question} is below {self.numbers_from:g}.",
            )
        predictions.decline(np.isnan(values), f"Not answered: {self.question}.")
        return predictions

    def interval(self, value: float) -> Span | None:
        """A tabulated interval, or the envelope of the rows on either side of `value`."""
        value = float(self.rounded(np.array([value]))[0])
        band = self.bands[int(self.band_of(np.array([value]))[0])]
        if self.numbers_from is not None and value < self.numbers_from:
            return None
        if band.curve is None:
            return band.stated
        below = [row for row in self.intervals if row.at <= value][-1:]
        above = [row for row in self.intervals if row.at >= value][:1]
        if not (rows := below + above):
            return None
        return min(row.low for row in rows), max(row.high for row in rows)
