"""The three candidate models of an event's chance from one measurement.

A is one probit curve. B has its own curve in each of three bands. The monotone model has B's bands,
but no slope or step against the direction of A.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from cupula.compiled import kernel
from cupula.errors import FitError
from cupula.learn.kmeans import three_means
from cupula.learn.probit import SIGNED, UNSIGNED, fit_probit
from cupula.learn.thresholds import GRID, best_cuts, candidate_cuts
from cupula.models.probit import Band, Curve, Probit
from cupula.records import Floats, Ints, Mask

Candidate = Literal["A", "monotone", "B"]
CANDIDATES: tuple[Candidate, ...] = ("A", "monotone", "B")
"""Simplest first."""
A, MONOTONE, B = range(3)

FEWEST_IN_BAND = 5
PRIOR_SD = 2.0
"""On the probit scale: of a curve's level at its centre, its slope per SD, and each step."""


class Candidates(NamedTuple):
    """Where no three bands are possible, the thresholds are NaN and every candidate is A."""

    starts: Floats
    thresholds: Floats
    lines: Floats
    """By candidate and band: an intercept and a slope, in the measurement's own units."""
    improvement: float
    """B's penalised log-likelihood minus A's."""

    @property
    def banded(self) -> bool:
        return not math.isnan(self.thresholds[0])

    def chances(self, values: Floats) -> Floats:
        """A row per candidate."""
        return _chances(self.thresholds, self.lines, values)

    def predictor(self, candidate: int, question: str, names: tuple[str, ...]) -> Probit:
        curves = [Curve(*line) for line in self.lines[candidate].tolist()]
        if candidate == A or not self.banded:
            return Probit(question, (Band("all", None, curves[0]),))
        return Probit(question, tuple(map(Band, names, [*self.thresholds.tolist(), None], curves)))


@dataclass(frozen=True)
class BandLearner:
    """Fits the candidates to any rows of one cohort, which it reduces to counts per value."""

    measurements: Floats
    labels: Ints
    window: float
    """How far each threshold may move from its start."""

    @cached_property
    def values(self) -> Floats:
        return np.unique(self.measurements)

    @cached_property
    def value_of(self) -> Ints:
        return np.searchsorted(self.values, self.measurements)

    @cached_property
    def decimals(self) -> int:
        """A threshold's decimals: just enough to tell the grid's values apart."""
        return max(0, math.ceil(-math.log10(2 * self.window / (GRID - 1))))

    @cached_property
    def _cells(self) -> Ints:
        return 2 * self.value_of + self.labels

    def counts(self, rows: Ints | slice = slice(None)) -> Ints:
        """For each distinct value, how many of these rows lack the event and how many have it."""
        return self._tally(self._cells[rows])

    def counts_if(self, labels: Mask) -> Ints:
        """The whole cohort's counts, with these outcomes in place of its own."""
        return self._tally(2 * self.value_of + labels)

    def _tally(self, cells: Ints) -> Ints:
        return np.bincount(cells, minlength=2 * len(self.values)).reshape(-1, 2)

    def fit(self, counts: Ints) -> Candidates:
        settings = (self.window, 10.0**self.decimals, FEWEST_IN_BAND, PRIOR_SD**-2)
        fitted = Candidates(*_fit(self.values, counts, *settings))
        if math.isnan(fitted.improvement):
            raise FitError("A curve needs patients with and without the event, at two values.")
        return fitted

    def fit_without_prior(self) -> Candidates:
        """Model A alone, by plain maximum likelihood. The values must not separate the outcomes."""
        fewest = len(self.labels)  # so that no three bands are possible
        return Candidates(*_fit(self.values, self.counts(), self.window, 1.0, fewest, 0.0))


@kernel
def _fit(
    all_values: Floats,
    all_counts: Ints,
    window: float,
    per_unit: float,
    fewest: int,
    precision: float,
) -> tuple[Floats, Floats, Floats, float]:
    starts, thresholds, lines = np.empty(2), np.empty(2), np.zeros((3, 3, 2))
    starts[0] = starts[1] = thresholds[0] = thresholds[1] = math.nan
    values, counts, below, events = _present(all_values, all_counts)
    if len(values) < 2 or events == 0 or events == below[-1]:
        return starts, thresholds, lines, math.nan
    mean, sd = _mean_and_sd(values, below)

    single, design = np.zeros(2), np.empty((len(values), 2))
    _fill_design(design, values, mean, sd)
    likelihood = fit_probit(design, counts, precision, UNSIGNED, single)
    for candidate in range(3):
        for band in range(3):
            _fill_line(lines[candidate, band], single[0], single[1] / sd, mean)

    centres = three_means(values, below, fewest)
    if math.isnan(centres[0]):
        return starts, thresholds, lines, 0.0
    starts[0], starts[1] = _starts(values, below, centres, fewest)
    first_cuts, first_grid = candidate_cuts(values, starts[0], window, per_unit)
    second_cuts, second_grid = candidate_cuts(values, starts[1], window, per_unit)
    designs, curves = np.empty((3, len(values), 2)), np.empty((3, 2))
    for band in range(3):
        _fill_design(designs[band], values, centres[band], sd)
        curves[band, 0] = single[0] + single[1] * (centres[band] - mean) / sd
        curves[band, 1] = single[1]
    cuts = (first_cuts, second_cuts)
    first, second, best = best_cuts(designs, counts, below, cuts, fewest, precision, curves)
    if best == -math.inf:
        return starts, thresholds, lines, 0.0
    thresholds[0], thresholds[1] = first_grid[first], second_grid[second]
    for band in range(3):
        _fill_line(lines[B, band], curves[band, 0], curves[band, 1] / sd, centres[band])
    _fit_monotone(values, counts, thresholds, mean, sd, single, precision, lines[MONOTONE])
    return starts, thresholds, lines, best - likelihood


@kernel
def _starts(values: Floats, below: Floats, centres: Floats, fewest: int) -> tuple[float, float]:
    """Midway between the centres, but never so far out that a band is too small."""
    first, last = 0, len(values) - 1
    while below[first + 1] < fewest:
        first += 1
    while below[-1] - below[last] < fewest:
        last -= 1
    lower, upper = (centres[0] + centres[1]) / 2, (centres[1] + centres[2]) / 2
    return max(lower, values[first]), min(upper, values[last])


@kernel
def _fit_monotone(
    values: Floats,
    counts: Ints,
    thresholds: Floats,
    mean: float,
    sd: float,
    single: Floats,
    precision: float,
    lines: Floats,
) -> None:
    """A level in the middle band, plus three ramps and two steps that all go one way."""
    low, high, way = thresholds[0], thresholds[1], 1.0 if single[1] >= 0 else -1.0
    middle, unit = (low + high) / 2, way / sd
    design = np.empty((len(values), 6))
    for row, x in enumerate(values):
        ramps = (min(x - low, 0.0), min(max(x, low), high) - middle, max(x - high, 0.0))
        design[row, 0], design[row, 4], design[row, 5] = 1.0, -way * (x <= low), way * (x > high)
        for band in range(3):
            design[row, 1 + band] = unit * ramps[band]
    fit = np.zeros(6)
    fit[0] = single[0] + single[1] * (middle - mean) / sd
    fit[1] = fit[2] = fit[3] = abs(single[1])
    fit_probit(design, counts, precision, SIGNED, fit)
    rise = unit * fit[2] * (high - middle)
    _fill_line(lines[0], fit[0] - rise - way * fit[4], unit * fit[1], low)
    _fill_line(lines[1], fit[0], unit * fit[2], middle)
    _fill_line(lines[2], fit[0] + rise + way * fit[5], unit * fit[3], high)


@kernel
def _present(all_values: Floats, all_counts: Ints) -> tuple[Floats, Ints, Floats, int]:
    """The values that some patient has, their counts, the patients below each, and the events."""
    values, counts = np.empty(len(all_values)), np.empty((len(all_values), 2), np.intp)
    below, kept, events = np.zeros(len(all_values) + 1), 0, 0
    for row in range(len(all_values)):
        without, with_event = all_counts[row, 0], all_counts[row, 1]
        values[kept], counts[kept, 0], counts[kept, 1] = all_values[row], without, with_event
        below[kept + 1] = below[kept] + without + with_event
        kept += without + with_event > 0
        events += with_event
    return values[:kept], counts[:kept], below[: kept + 1], events


@kernel
def _mean_and_sd(values: Floats, below: Floats) -> tuple[float, float]:
    mean = variance = 0.0
    for row, x in enumerate(values):
        mean += x * (below[row + 1] - below[row]) / below[-1]
    for row, x in enumerate(values):
        variance += (x - mean) * (x - mean) * (below[row + 1] - below[row]) / below[-1]
    return mean, math.sqrt(variance)


@kernel
def _fill_design(design: Floats, values: Floats, centre: float, sd: float) -> None:
    for row, x in enumerate(values):
        design[row, 0], design[row, 1] = 1.0, (x - centre) / sd


@kernel
def _fill_line(line: Floats, level: float, slope: float, at: float) -> None:
    line[0], line[1] = level - slope * at, slope


@kernel
def _chances(thresholds: Floats, lines: Floats, values: Floats) -> Floats:
    chances = np.empty((3, len(values)))
    for row, x in enumerate(values):
        band = (x > thresholds[0]) + (x > thresholds[1])
        for candidate in range(3):
            score = lines[candidate, band, 0] + lines[candidate, band, 1] * x
            chances[candidate, row] = math.erfc(-score / math.sqrt(2)) / 2
    return chances
