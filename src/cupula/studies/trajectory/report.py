"""A trajectory study's report."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cupula.models.model import Model
from cupula.models.regression import Measure
from cupula.models.trajectory import Trajectory
from cupula.reports import figures
from cupula.reports.page import Report, render
from cupula.studies.trajectory.results import EstimateAt, TrajectoryResults, Treatment

ARM_COLOURS = (figures.ACCENT, figures.WARM)


def draw(results: TrajectoryResults, model: Model | None) -> Report:
    assert model and isinstance(model.predictor, Trajectory)
    svgs = {"course": _course(results)}
    if treatment := results.treatment:
        svgs["overlap"] = _overlap(treatment)
        if model.predictor.shape.varying > 1:
            svgs["difference"] = _difference(results, treatment)
    if results.prediction.chance and results.goal.cut_off is not None:
        axes = ("Predicted chance", "Observed proportion")
        svgs["calibration"] = figures.calibration_plot(results.prediction.chance.calibration, *axes)
    return render(
        __package__,
        svgs,
        results,
        model,
        groups=results.arms if treatment else {},
        differences={point.time: point.value for point in treatment.by_time} if treatment else {},
        columns=list(_columns(model, model.predictor)),
    )


def _line(axes: Axes, points: tuple[EstimateAt, ...], arm: int) -> Line2D:
    times, colour = [point.time for point in points], ARM_COLOURS[arm]
    values, marker = [point.value for point in points], ""
    if len(points) == 1:  # a band of no width would not show
        axes.vlines(times, values[0].low, values[0].high, color=colour, alpha=0.3, linewidth=6)
        marker = "_"
    return figures.band(axes, times, values, colour, linestyle=figures.LINES[arm], marker=marker)


@figures.as_svg
def _course(results: TrajectoryResults) -> Figure:
    """Arms get two panels, since confounding can put their plain means in the other order."""
    figure = Figure(figsize=(6.4 if results.treatment else 5.6, 3.4))
    panels = figure.subplots(1, len(results.courses), sharex=True, sharey=True, squeeze=False)[0]
    lines = []
    for arm, course in enumerate(results.courses):
        times, means = [x.time for x in course.observed], [x.mean for x in course.observed]
        style = figures.MARKERS[arm] + (figures.LINES[arm] if results.treatment else "")
        panels[0].plot(times, means, style, color=ARM_COLOURS[arm], markersize=4.5, linewidth=0.8)
        lines.append(_line(panels[-1], course.fitted, arm))
    for axes, title in zip(panels, ("As observed", "Adjusted"), strict=False):
        if results.goal.cut_off is not None:
            axes.axhline(results.goal.cut_off, **figures.DOTTED)
        axes.set(xlabel=figures.short(results.time, 30), title=title if results.treatment else "")
    panels[0].set_ylabel(figures.short(results.outcome, 30))
    if results.treatment:
        names = [figures.short(course.arm or "", 28, 1) for course in results.courses]
        figure.legend(lines, names, loc="outside upper right", ncols=2)
    return figure


@figures.as_svg
def _difference(results: TrajectoryResults, treatment: Treatment) -> Figure:
    figure, axes = figures.new_axes(5.6, 2.8)
    _line(axes, treatment.by_time, 0)
    axes.axhline(0, color=figures.MUTED, linewidth=0.8)
    axes.set_xlabel(figures.short(results.time))
    axes.set_ylabel(figures.short(f"Difference in {results.outcome}", 30))
    return figure


@figures.as_svg
def _overlap(treatment: Treatment) -> Figure:
    figure, axes = figures.new_axes(5.6, 1.6)
    for arm, (first, lower, median, upper, last) in enumerate(treatment.overlap.quantiles):
        axes.hlines(arm, first, last, color=ARM_COLOURS[arm], linewidth=1.2)
        axes.hlines(arm, lower, upper, color=ARM_COLOURS[arm], linewidth=8)
        axes.plot(median, arm, "o", color="white", markeredgecolor=ARM_COLOURS[arm])
    arms = (treatment.untreated, treatment.treated)
    axes.set_yticks((0, 1), [figures.short(name, 16) for name in arms])
    axes.set(xlim=(0, 1), ylim=(1.6, -0.6), xlabel="Chance of being treated, given the baseline")
    figures.percent_axes(axes, "x")
    return figure


def _columns(model: Model, fitted: Trajectory) -> Iterator[str]:
    """What each coefficient multiplies."""
    shape, sheet = fitted.shape, model.sheet({})
    curve = ["", "√t", *(f"s{bend} of √t" for bend in range(1, len(shape.knots)))]
    yield from (name or "1 (the intercept)" for name in curve[: len(shape.knots)])
    for term in shape.terms:
        name, options = term.question, sheet.question(term.question).options
        if isinstance(term, Measure):
            own = [name, *(f"s{bend} of {name}" for bend in range(1, term.width))]
        else:
            own = [f"{name} is {x}" for x, group in zip(options, term.groups, strict=True) if group]
        for column in own:
            yield from (f"{column} × {x}" if x else column for x in curve[: shape.varying])
