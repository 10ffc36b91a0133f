"""The event to predict: a follow-up gain that counts as recovered, or one value of a column.

It is either an outcome at a fixed time, which may have a window, or a time to an event.
"""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from cupula import knowledge
from cupula.cohort.cohort import Cohort
from cupula.cohort.faults import PLAUSIBLE_GAINS
from cupula.cohort.recognise import names_a_gain
from cupula.errors import InputError, listing
from cupula.evaluate.dataset import FollowUp
from cupula.evaluate.groups import patients_in
from cupula.models.model import Horizon
from cupula.records import Floats, Ints, Mask
from cupula.studies.disclosure import is_small
from cupula.studies.outcome import event_indicator, outcome_classes
from cupula.studies.results import Definition, Window
from cupula.studies.time_units import DAYS_IN, duration, unit_in

RECOVERED: float = knowledge.read("prognosis")["recovered_gain"]
TEN_WEEKS = (42.0, 98.0)
"""In days. Four weeks either way is our assumption, since the paper gives no window."""
DECIMALS = 6  # so that 0.70 still counts once a formula or a 32-bit file has made it 0.69999999
USUAL_MEDIAN_GAIN = (0.2, 1.2)
LEAST_PERCENT = 10


@dataclass(frozen=True)
class Event:
    column: str
    happened: Floats
    """For each row: 1, 0, or NaN where it was not recorded."""
    classes: tuple[str, str]
    """Without the event, then with it."""
    name: str
    """To follow "the chance of"."""
    definition: str
    cut_off: float | None = None
    """For recovery: the follow-up gain that counts."""
    cautions: tuple[str, ...] = ()
    time: str | None = None
    times: Floats | None = None
    horizon: Horizon | None = None
    window: tuple[float, float] | None = None

    @property
    def requirements(self) -> list[tuple[Mask, str]]:
        """Each thing that a row needs for its outcome to count, with the reason if it lacks it."""
        found = [(~np.isnan(self.happened), f"no {self.column} recorded")]
        if self.times is not None:
            found.append((~np.isnan(self.times), f"no {self.time} recorded"))
        if self.times is not None and self.window:
            first, last = self.window
            inside = (self.times >= first) & (self.times <= last)
            found.append((inside, f"{self.time} outside the window of {first:g} to {last:g}"))
        return found

    def outcomes(self, rows: Ints) -> tuple[Ints, FollowUp | None]:
        """These rows' labels and, for a time to an event, their follow-up."""
        labels = self.happened[rows].astype(np.intp)
        if self.horizon is None or self.times is None:
            return labels, None
        follow_up = FollowUp(self.times[rows], labels, self.horizon.time)
        return follow_up.by_horizon, follow_up


def read_event(cohort: Cohort, asked: Definition) -> Event:
    if asked.cut_off is not None and asked.follow_up is None:
        raise InputError("--cut-off is for a follow-up gain. Name its column with --follow-up COL.")
    if asked.follow_up is not None and asked.outcome is None and asked.event is None:
        cut_off = RECOVERED if asked.cut_off is None else asked.cut_off
        return _timed(cohort, _recovery(cohort, asked.follow_up, cut_off), asked)
    if asked.follow_up is not None or asked.outcome is None:
        raise InputError(
            "Name the outcome in one way: --follow-up COL, or --outcome COL with --event VALUE."
        )
    return _timed(cohort, event_in(cohort, asked.outcome, asked.event), asked)


def time_column(cohort: Cohort, named: str | None) -> str | None:
    """The one that was named, or else the one that the codebook gives that role."""
    if named is not None:
        return cohort.follow_up(named).name
    declared = [column.name for column in cohort.columns if column.entry.role == "time"]
    if len(declared) > 1:
        raise InputError(f"{listing(declared)} are all times. Name this outcome's with --time COL.")
    return next(iter(declared), None)


def _timed(cohort: Cohort, event: Event, asked: Definition) -> Event:
    horizon, is_gain = asked.horizon, event.cut_off is not None
    if (name := time_column(cohort, asked.time)) is None:
        if horizon is not None or asked.window is not None:
            raise InputError("A horizon or a window needs the follow-up time. Add --time COL.")
        return event
    if name == event.column:
        raise InputError(f"{name} cannot be both the outcome and its time.")
    times = cohort.numbers(name)
    if (times < 0).any():
        raise InputError(
            f"The time in {name} is {np.nanmin(times):g} in {cohort.place(np.nanargmin(times))}. "
            "A time from baseline cannot be negative: correct it, or leave it blank."
        )
    event = replace(event, time=name, times=times)
    if horizon is None and (is_gain or asked.window is not None):
        days = DAYS_IN[unit_in(cohort.named(name).unit or name) or "day"]
        usual = round(TEN_WEEKS[0] / days, 2), round(TEN_WEEKS[1] / days, 2)
        first, last = window = usual if asked.window is None else _window(asked.window)
        when = f"It counted if “{name}” was from {first:g} to {last:g}."
        return replace(event, window=window, definition=f"{event.definition} {when}")
    if horizon is None:
        raise InputError(
            f"{name} is the follow-up time. For a time to an event, use `cupula fit risk` with "
            "--horizon T, the time by which to predict it. For an outcome that was assessed on "
            "that day, say which days count with --window FIRST-LAST."
        )
    if is_gain or asked.window is not None:
        raise InputError(
            "--horizon is for a time to an event. A follow-up gain, or any outcome at a fixed "
            "time, takes --window FIRST-LAST instead."
        )
    if not 0 < horizon < math.inf:
        raise InputError(f"The horizon is {horizon:g}. It must be a time above 0.")
    return replace(
        event,
        horizon=Horizon(float(horizon), name),
        name=f"{event.name} by {duration(horizon, name)}",
        definition=f"{event.definition} Other patients were censored at their time in “{name}”. "
        f"The chance is that of the event by {duration(horizon, name)}.",
    )


def _window(given: Window) -> tuple[float, float]:
    text = given if isinstance(given, str) else "-".join(map(str, given))
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:-|–|to)\s*(\d+(?:\.\d+)?)\s*", text)
    if not found or float(found[1]) > float(found[2]):
        raise InputError(f"The window is {text!r}. Give its first and last day, such as 42-98.")
    return float(found[1]), float(found[2])


def event_in(cohort: Cohort, outcome: str, event: str | None) -> Event:
    """One value of a column, with no regard to time."""
    column, (classes, labels) = cohort.named(outcome), outcome_classes(cohort, outcome)
    if event is None and column.kind != "yes_no":
        raise InputError(
            f"Say which value of {column.name} is the event, with --event VALUE. It "
            f"holds {listing(classes) or 'nothing'}."
        )
    happened = event_indicator(cohort, outcome, "yes" if event is None else event)
    value = classes[labels[happened == 1][0]]
    others = [classes[label] for label in np.unique(labels[happened == 0])]
    definition = f"The event was the value “{value}” in the column “{column.name}”."
    cautions: tuple[str, ...] = ()
    if len(others) > 1:
        sizes = patients_in(labels[happened == 0], cohort.patients[happened == 0])
        # One small count would follow from the others.
        counts = [f" ({size:,})" if not is_small(sizes).any() else "" for size in sizes[sizes > 0]]
        named = ", ".join(f"“{x}”{count}" for x, count in zip(others, counts, strict=True))
        definition += f" The other values, {listing(others)}, all counted as its absence."
        cautions = (f"These values of {column.name} all counted as not “{value}”: {named}.",)
    pair = (others[0] if len(others) == 1 else f"not {value}", value)
    return Event(
        column.name, happened, pair, f"“{column.name}: {value}”", definition, None, cautions
    )


def read_baseline(cohort: Cohort, name: str) -> tuple[Floats, bool]:
    """A column of numbers, and whether they are on the scale of a gain.

    Under any header, a few values such as 53 among what look like gains are refused, unless a
    codebook declares the column's range.
    """
    column, values = cohort.named(name), cohort.numbers(name)
    if names_a_gain(column.name) and column.entry.maximum is None:
        return cohort.gains(name), True
    known = values[~np.isnan(values)]
    strays = known[(known < PLAUSIBLE_GAINS[0]) | (known > PLAUSIBLE_GAINS[1])]
    if not len(known) or not USUAL_MEDIAN_GAIN[0] <= np.median(known) <= USUAL_MEDIAN_GAIN[1]:
        return values, False
    if column.entry.maximum is None and (abs(strays) >= LEAST_PERCENT).all():
        return cohort.gains(name), True
    return values, not len(strays)


def _recovery(cohort: Cohort, follow_up: str, cut_off: float) -> Event:
    if not 0 < cut_off < USUAL_MEDIAN_GAIN[1]:
        raise InputError(f"The cut-off is {cut_off:g}. It must be a gain as a ratio, such as 0.80.")
    column = cohort.follow_up(follow_up)
    gains = cohort.gains(column.name)
    if (gains > PLAUSIBLE_GAINS[1]).any():
        raise InputError(
            f"The follow-up column {column.name} must hold gains as ratios, such as 0.53, but has "
            f"{np.nanmax(gains):g} in {cohort.place(np.nanargmax(gains))}. For another kind of "
            "outcome, use --outcome COL with --event VALUE."
        )
    happened = np.where(np.isnan(gains), np.nan, gains.round(DECIMALS) >= cut_off)
    least = f"{cut_off:.2f}" if round(cut_off, 2) == cut_off else cut_off
    definition = f"Recovery was a follow-up gain (“{column.name}”) of {least} or more."
    return Event(
        column.name, happened, ("not_recovered", "recovered"), "recovery", definition, cut_off
    )
