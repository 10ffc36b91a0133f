"""The times of the visits, and the times that the study can report."""

import math
from dataclasses import dataclass

import numpy as np

from cupula.errors import InputError
from cupula.evaluate.groups import FEWEST, patients_in
from cupula.records import Floats, Ints
from cupula.studies.disclosure import quantiles
from cupula.studies.event.outcome import TEN_WEEKS
from cupula.studies.grid import round_values
from cupula.studies.time_units import DAYS_IN, unit_in
from cupula.studies.trajectory.visits import IncludedVisits, Visits

MOST_PLANNED = 6
USUAL_WEEKS, MAIN_WEEK = (6, 10, 26), 10
WINDOW = tuple(day / (7 * MAIN_WEEK) for day in TEN_WEEKS)
"""The window of a ten-week gain, in proportion to any other time."""


@dataclass(frozen=True)
class Schedule:
    unit: str
    """Such as "day". It is the column's name if that names no unit."""
    planned: tuple[float, ...]
    """The times of follow-up, if everyone came at the same few."""
    span: tuple[float, float]
    """Five or more patients were seen at or before its start, and at or after its end."""
    at: float
    landmarks: dict[str, float]

    @property
    def when(self) -> str:
        return next(words for words, time in self.landmarks.items() if time == self.at)

    @property
    def window(self) -> tuple[float, float]:
        """The times that count as a visit at `at`."""
        if self.planned:
            before = max(time for time in self.planned if time <= self.at)
            return before, min(time for time in self.planned if time >= self.at)
        return round(WINDOW[0] * self.at, 6), round(WINDOW[1] * self.at, 6)

    @property
    def grid(self) -> Floats:
        even = np.linspace(*self.span, 41).round(6)
        return np.unique([*even, *self.planned, *self.landmarks.values()])


def planned_times(visits: Visits) -> tuple[float, ...]:
    times, which = np.unique(visits.times, return_inverse=True)
    if len(times) > MOST_PLANNED or patients_in(which, visits.patients).min() < FEWEST:
        return ()
    return tuple(times.tolist())


def nearest_visits(visits: Visits, at: float, window: tuple[float, float]) -> Ints:
    """For each patient who was seen within the window, their visit nearest to `at`."""
    inside = np.flatnonzero((visits.times >= window[0]) & (visits.times <= window[1]))
    inside = inside[np.argsort(abs(visits.times[inside] - at), kind="stable")]
    return inside[np.unique(visits.patients[inside], return_index=True)[1]]


def read_schedule(included: IncludedVisits, at: float | None, is_gain: bool) -> Schedule:
    visits, name = included.visits, included.time
    planned = planned_times(visits)
    low, high = span = (planned[0], planned[-1]) if planned else _span(visits)
    unit = unit_in(included.unit or name) or name
    if at is not None and not low <= at <= high:
        raise InputError(
            f"Too few patients were seen near {at:g} to report it. Choose a time from {low:g} to "
            f"{high:g}, in the unit of {name}."
        )

    usual = {f"week {n}": 7 * n / DAYS_IN[unit] for n in USUAL_WEEKS if unit in DAYS_IN}
    landmarks = {words: time for words, time in usual.items() if low <= time <= high}
    if at is None and (is_gain or not planned):
        at = landmarks.get(f"week {MAIN_WEEK}")
    if at is None:
        at = high if planned else min(max(quantiles(visits.times, (0.25, 0.5, 0.75))[1], low), high)
    if not landmarks or (planned and not is_gain):
        times = planned or (round_values(low, high, 4).tolist() if low < high else ())
        landmarks = {f"{unit} {time:g}": time for time in times}
    if at not in landmarks.values():
        landmarks[f"{unit} {at:g}"] = at
    in_order = dict(sorted(landmarks.items(), key=lambda pair: pair[1]))
    return Schedule(unit, planned, span, at, in_order)


def _span(visits: Visits) -> tuple[float, float]:
    """An end that few patients share is rounded inwards, to two figures."""
    starts = np.flatnonzero(np.diff(visits.patients, prepend=-1))
    low = float(np.sort(np.minimum.reduceat(visits.times, starts))[FEWEST - 1])
    high = float(np.sort(np.maximum.reduceat(visits.times, starts))[-FEWEST])
    ends = []
    for end, inwards in ((low, math.ceil), (high, math.floor)):
        digits = 1 - math.floor(math.log10(end or 1))
        is_shared = np.count_nonzero(visits.times == end) >= FEWEST
        ends.append(end if is_shared else round(inwards(end * 10**digits) / 10**digits, digits))
    return float(min(ends)), float(max(ends))
