"""The look that all figures share, and the plots that several reports use."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import islice
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from cupula.evaluate.calibration import Calibration, CalibrationBin
from cupula.evaluate.decision import DecisionCurve
from cupula.evaluate.diagnosis import DiagnosisValidation
from cupula.evaluate.discrimination import Roc
from cupula.records import Estimate

P = ParamSpec("P")

INK, MUTED, RULE, ACCENT, WARM = "#1d2b33", "#5b6b73", "#d5dde0", "#0b6b78", "#c2571a"
# After Okabe and Ito, so that colour-blind readers can tell them apart.
COLOURS = (ACCENT, "#e69f00", "#cc79a7", "#56b4e9", "#d55e00", "#009e73", "#332288", "#777777")
MARKERS = "os^DvPX"
LINES = ("-", "--", ":", "-.")
DOTTED: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": ":"}
DASHED: dict[str, Any] = DOTTED | {"linestyle": "--"}
QUESTIONS_SHOWN, MOST_PANELS, PANELS_PER_ROW = 20, 9, 3
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cupula",
    "text.parse_math": False,  # a user's "$" is text
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # fixed, so that it is not searched for in each pass of the layout
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_DRAWING = threading.Lock()  # matplotlib's style is global, and the web app draws in threads


def as_svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Make a function that draws a Figure return it as SVG, in the house style."""

    @wraps(draw)
    def svg(*args: P.args, **kwargs: P.kwargs) -> str:
        text = io.StringIO()
        with _DRAWING, matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
            # Not savefig, which draws a figure twice if it has a layout engine.
            canvas = FigureCanvasSVG(draw(*args, **kwargs))
            canvas.print_svg(text, metadata=NO_METADATA)  # type: ignore[no-untyped-call]
        drawing = text.getvalue()
        return drawing[drawing.index("<svg") :]

    return svg


def new_axes(width: float = 6.8, height: float = 3.6) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height))
    return figure, figure.subplots()


def fixed_figure(width: float, height: float, **margins: float) -> Figure:
    """For labels of a known size. The automatic layout takes up to half of the time to draw."""
    figure = Figure(figsize=(width, height), layout="none")  # type: ignore[arg-type]
    figure.subplots_adjust(**margins)
    return figure


def square_axes() -> tuple[Figure, Axes]:
    """For a plot that may stand beside another. Its labels must have one line."""
    figure = fixed_figure(4.4, 4.0, left=0.18, right=0.95, bottom=0.12, top=0.975)
    return figure, figure.subplots()


def percent_axes(axes: Axes, which: str = "xy") -> None:
    for name in which:
        getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1, decimals=0))


def short(text: str, width: int = 44, lines: int = 2) -> str:
    """A user's text, wrapped and cut to fit a label."""
    return textwrap.fill(text, width, max_lines=lines, placeholder="…")


def panel_grid(panels: int) -> tuple[int, int]:
    """The number of rows and of columns."""
    return math.ceil(panels / PANELS_PER_ROW), min(panels, PANELS_PER_ROW)


def band(
    axes: Axes, at: Sequence[float], values: Sequence[Estimate], colour: str = ACCENT, **style: Any
) -> Line2D:
    """A line, with its 95% CI shaded."""
    lows, highs = [each.low for each in values], [each.high for each in values]
    axes.fill_between(at, lows, highs, color=colour, alpha=0.15, linewidth=0)
    return axes.plot(at, [each.estimate for each in values], color=colour, **style)[0]


def _calibration_bins(axes: Axes, bins: Sequence[CalibrationBin], colour: str) -> ErrorbarContainer:
    axes.plot([0, 1], [0, 1], **DASHED)
    predicted, rates = [each.predicted for each in bins], [each.observed for each in bins]
    observed = [rate.estimate for rate in rates]
    errors = [[r.estimate - r.low for r in rates], [r.high - r.estimate for r in rates]]
    return axes.errorbar(predicted, observed, errors, fmt="o", color=colour, ms=4, elinewidth=0.8)


@as_svg
def calibration_plot(calibration: Calibration, predicted: str, observed: str) -> Figure:
    figure, axes = square_axes()
    groups = _calibration_bins(axes, calibration.bins, MUTED if calibration.curve else ACCENT)
    if curve := calibration.curve:
        smooth = band(axes, [each.predicted for each in curve], [each.observed for each in curve])
        axes.legend([smooth, groups], ["Smooth curve", "Groups of patients"], loc="upper left")
    # A rare outcome would otherwise sit in one corner.
    reach = max(max(each.predicted, each.observed.high) for each in calibration.bins)
    reach = max([reach, *(max(each.predicted, each.observed.estimate) for each in curve)])
    top = next(limit for limit in (0.1, 0.2, 0.5, 1) if reach <= limit)
    limits = (-0.02 * top, 1.02 * top)
    axes.set(xlim=limits, ylim=limits, xlabel=predicted, ylabel=observed)
    percent_axes(axes)
    return figure


@as_svg
def question_bars(
    wording: Mapping[str, str], chosen: tuple[str, ...], values: Mapping[str, float], label: str
) -> Figure:
    """A bar for each of the first questions in `values`, as a percentage. The `chosen` are dark."""
    values = dict(islice(values.items(), QUESTIONS_SHOWN))
    labels = [short(wording[name]) for name in values]
    bar_height = 0.3 if any("\n" in text for text in labels) else 0.19
    figure, axes = new_axes(height=0.7 + bar_height * len(values))
    colours = [ACCENT if name in chosen else "#a9bcc2" for name in values]
    axes.barh(range(len(values)), [100 * value for value in values.values()], 0.62, color=colours)
    axes.set_yticks(range(len(values)), labels, fontsize=8)
    axes.set(xlabel=label, ylim=(len(values) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    return figure


def diagnosis_figures(validation: DiagnosisValidation) -> dict[str, str]:
    if validation.calibration is None:
        return {}
    axes = ("Probability given to the predicted diagnosis", "How often it was right")
    figures = {"calibration": calibration_plot(validation.calibration, *axes)}
    if (failures := validation.calibration.failures) and len(validation.rates) > 2:
        figures["calibration-failures"] = _failures(dict(islice(failures.items(), MOST_PANELS)))
    return figures


@as_svg
def _failures(failures: Mapping[str, Sequence[CalibrationBin]]) -> Figure:
    rows, columns = panel_grid(len(failures))
    figure = Figure(figsize=(0.9 + 2 * max(columns, 1.4), 0.6 + 2 * rows))
    for index, (name, bins) in enumerate(failures.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        _calibration_bins(axes, bins, ACCENT)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.set_title(short(name.replace("_", " "), 26, 1), fontsize=9)
        percent_axes(axes)
    figure.supxlabel("Predicted probability", fontsize=9)
    figure.supylabel("Observed proportion", fontsize=9)
    return figure


@as_svg
def roc_plot(curves: Mapping[str, Roc]) -> Figure:
    figure, axes = square_axes()
    axes.plot([0, 1], [0, 1], **DASHED)
    lines = [
        axes.plot(curve.false_positive_rate, curve.sensitivity, linestyle=LINES[index % 4])[0]
        for index, curve in enumerate(curves.values())
    ]
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="1 − specificity", ylabel="Sensitivity")
    percent_axes(axes)
    if len(curves) > 1:
        axes.legend(lines, [short(name, 28, 1) for name in curves], loc="lower right")
    return figure


@as_svg
def decision_plot(curves: Mapping[str, DecisionCurve]) -> Figure:
    """A panel per event."""
    rows, columns = panel_grid(len(curves))
    figure = Figure(figsize=(6.8, 3.3 if len(curves) == 1 else 0.7 + 1.9 * rows))
    for index, (name, curve) in enumerate(curves.items()):
        axes, best = figure.add_subplot(rows, columns, index + 1), curve.everyone[0]
        shown = [at for at in zip(curve.thresholds, curve.model, strict=True) if at[1] is not None]
        lines = [
            axes.plot(*zip(*shown, strict=True), ".-", color=ACCENT, markersize=4, zorder=3)[0],
            axes.plot(curve.thresholds, curve.everyone, color=WARM, linestyle="--", linewidth=1)[0],
            axes.axhline(0, color=MUTED, linewidth=0.8),
        ]
        axes.set(xlim=(0, 1), ylim=(-0.25 * best, 1.1 * best), xticks=(0, 0.25, 0.5, 0.75, 1))
        percent_axes(axes, "x")
        if len(curves) > 1:
            axes.set_title(short(name, 26, 1), fontsize=9)
    labels = ("Act on the model", "Act on everyone", "Act on no one")
    figure.legend(lines, labels, loc="outside upper right", ncols=3)
    figure.supxlabel("Threshold probability", fontsize=9)
    figure.supylabel("Net benefit", fontsize=9)
    return figure
