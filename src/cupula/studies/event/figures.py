"""The figures that the studies of one event share."""

import math

from matplotlib.figure import Figure

from cupula.evaluate.binary import BinaryValidation
from cupula.reports import figures
from cupula.studies.event.follow_up import TimeToEvent

MOST_TICKS = 8


def event_figures(validation: BinaryValidation, times: TimeToEvent | None) -> dict[str, str]:
    observed = "Observed risk (Kaplan-Meier)" if times else "Observed proportion"
    plot = figures.calibration_plot(validation.calibration, "Predicted probability", observed)
    return {"calibration": plot} | ({"kaplan-meier": _kaplan_meier(times)} if times else {})


def flow_groups(patients: int, times: TimeToEvent | None) -> dict[str, int] | None:
    return {"had the event": times.events, "censored": patients - times.events} if times else None


@figures.as_svg
def _kaplan_meier(times: TimeToEvent) -> Figure:
    figure, axes = figures.new_axes(6.2, 3.4)
    curve = times.kaplan_meier
    figures.band(axes, [point.time for point in curve], [point.risk for point in curve])
    axes.axvline(times.horizon, **figures.DOTTED)
    ticks = curve[:: math.ceil(len(curve) / MOST_TICKS)]
    axes.set_xticks([x.time for x in ticks], [f"{x.time:,g}\n({x.at_risk:,})" for x in ticks])
    label = f"{figures.short(times.column, 36, 1)} (number at risk, to the nearest 5)"
    axes.set(xlim=(0, None), ylim=(0, None), xlabel=label, ylabel="Cumulative risk")
    figures.percent_axes(axes, "y")
    return figure
