"""The traces of a head impulse test as devices draw them, and gain against head speed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cupula.reports.figures import RULE, as_svg
from cupula.reports.page import decimal
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.recording import Recording, SideName
from cupula.vhit.results import Test

HEAD = {"left": "#2f7fd0", "right": "#ee8a1d"}
EYE, REJECTED, SACCADE, BELOW_NORMAL = "#17493a", "#c3ccd0", "#d0213c", "#eceff0"
SACCADES: dict[str, Any] = {
    "covert": {"marker": "o", "mfc": "white"},
    "overt": {"marker": "v", "mfc": SACCADE},
}
SACCADE_MS = 22  # how much of the trace is coloured, either side of a peak
SHOWN_MS = (-100, 560)
MOST_TRACES = 100


def figures(test: Test, recording: Recording) -> dict[str, str]:
    """By name: `left` and `right`, where there are impulses, and `gains`."""
    sides = [name for name, side in test.sides.items() if side.impulses]
    drawn: dict[str, str] = {name: _traces(test, recording, name) for name in sides}
    return (drawn | {"gains": _gains(test)}) if drawn else {}


@as_svg
def _traces(test: Test, recording: Recording, name: SideName) -> Figure:
    side = test.sides[name]
    impulses = side.impulses[:MOST_TRACES]
    rows = np.flatnonzero(np.array(recording.sides) == name)[:MOST_TRACES]
    used = np.array([impulse.used for impulse in impulses])
    start = recording.start_ms[rows] - [impulse.onset_ms for impulse in impulses]
    time = start[:, None] + recording.step_ms * np.arange(recording.head.shape[1])
    marked = [(row, s) for row, each in enumerate(impulses) if each.used for s in each.saccades]
    head, eye = (np.stack([time, each[rows]], axis=2) for each in (recording.head, recording.eye))

    figure = _figure()
    axes = figure.axes[0]
    axes.axhline(0, color=RULE, linewidth=0.8, zorder=0)
    key = []
    for label, colour, lines in (
        ("Rejected", REJECTED, [*head[~used], *eye[~used]]),
        ("Head", HEAD[name], list(head[used])),
        ("Eye", EYE, list(eye[used])),
    ):
        if lines:
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.6, alpha=0.75))
            key.append(Line2D([], [], color=colour, label=label))
    quick = [eye[row, np.abs(time[row] - s.latency_ms) <= SACCADE_MS] for row, s in marked]
    axes.add_collection(LineCollection(quick, colors=SACCADE, linewidths=0.7))
    sign = -1 if recording.paradigm == "SHIMP" else 1
    for kind, style in SACCADES.items():
        if peaks := [(s.latency_ms, sign * s.peak_velocity) for _, s in marked if s.kind == kind]:
            key += axes.plot(
                *np.transpose(peaks), ls="", ms=3.8, mec=SACCADE, label=kind.title(), **style
            )
    gain = "no usable impulse" if side.gain is None else f"gain {decimal(side.gain)}"
    axes.set(xlim=SHOWN_MS, ylim=_speed_range(test), title=f"{name.title()}: {gain}")
    axes.set(xlabel="Time from head onset, ms", ylabel="Velocity, °/s")
    _legend(figure, key)
    return figure


@as_svg
def _gains(test: Test) -> Figure:
    figure = _figure()
    axes = figure.axes[0]
    key: list[Artist] = []
    speeds, gains = [300.0], [0.0, 1.2]
    for (name, side), marker in zip(test.sides.items(), "os", strict=True):
        x = [each.peak_head_velocity for each in side.impulses if each.used]
        y = [each.gain or 0.0 for each in side.impulses if each.used]
        if x:
            key += axes.plot(x, y, marker, color=HEAD[name], ms=4.5, alpha=0.8, label=name.title())
            axes.axhline(side.gain or 0.0, color=HEAD[name], lw=0.8, ls="--")
            speeds, gains = speeds + x, gains + y
    if test.paradigm == "HIMP" and test.plane == "lateral":
        limit = CUTOFF["reduced_gain"]
        key.append(axes.axhspan(-1, limit, color=BELOW_NORMAL, label=f"Under {limit:.2f}"))
    axes.set(xlim=(80, max(speeds) + 15), ylim=(min(gains) - 0.03, max(gains) + 0.05))
    axes.set(xlabel="Peak head speed, °/s", ylabel="Gain", title="Gain against head speed")
    _legend(figure, key)
    return figure


def _figure() -> Figure:
    """Fixed margins keep the two sides' axes level, and halve the time to draw."""
    figure = Figure(figsize=(4.3, 3.4))
    figure.set_layout_engine("none")
    figure.add_axes((0.15, 0.22, 0.82, 0.69))
    return figure


def _legend(figure: Figure, key: Sequence[Artist]) -> None:
    figure.legend(
        handles=key, loc="lower center", ncols=5, fontsize=8, handlelength=1.1,
        handletextpad=0.4, columnspacing=1.1, borderaxespad=0.1,
    )  # fmt: skip


def _speed_range(test: Test) -> tuple[float, float]:
    """One scale for both sides, from usable impulses only, so that blinks do not count."""
    used = [each for _, side in test.sides.items() for each in side.impulses if each.used]
    head = max([250.0, *(each.peak_head_velocity for each in used)])
    eye = max([100.0, *(saccade.peak_velocity for each in used for saccade in each.saccades)])
    if test.paradigm == "SHIMP":
        return -1.1 * eye, 1.15 * head
    return -150, max(1.15 * head, 1.1 * eye)
