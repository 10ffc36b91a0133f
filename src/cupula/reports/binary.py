"""The figures for the chance of one event."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from cupula.evaluate.decision import DecisionCurve
from cupula.evaluate.discrimination import Roc
from cupula.reports.figures import ACCENT, MUTED, WARM, as_svg, new_axes, percent_axes, short

LINES = ("-", "--", ":", "-.")


@as_svg
def roc_plot(curves: Mapping[str, Roc]) -> Figure:
    figure, axes = new_axes(4.4, 4.0)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="--")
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
    columns = min(len(curves), 3)
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(6.8, 3.3 if len(curves) == 1 else 0.7 + 1.9 * rows))
    for index, (name, curve) in enumerate(curves.items()):
        axes, best = figure.add_subplot(rows, columns, index + 1), curve.everyone[0]
        lines = [
            axes.plot(curve.thresholds, curve.model, color=ACCENT, zorder=3)[0],
            axes.plot(curve.thresholds, curve.everyone, color=WARM, linestyle="--", linewidth=1)[0],
            axes.axhline(0, color=MUTED, linewidth=0.8),
        ]
        axes.set(xlim=(0, 1), ylim=(-0.25 * best, 1.1 * best), xticks=(0, 0.25, 0.5, 0.75, 1))
        percent_axes(axes, "x")
        if len(curves) > 1:
            axes.set_title(short(name, 26, 1), fontsize=9)
    labels = ("Act on the model", "Act on everyone", "Act on no one")
    figure.legend(lines, labels, loc="outside upper right", ncols=3)
    figure.supxlabel("The chance at which you would act", fontsize=9)
    figure.supylabel("Net benefit", fontsize=9)
    return figure
