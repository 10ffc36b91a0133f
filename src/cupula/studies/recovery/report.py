"""The recovery study's report."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cupula.models.model import Model
from cupula.records import Floats
from cupula.reports import figures
from cupula.reports.page import Report, render
from cupula.studies.event.figures import event_figures
from cupula.studies.event.outcome import RECOVERED
from cupula.studies.recovery.results import CandidateResults, GainChange, RecoveryResults

LABELS = {"A": "A: one curve", "monotone": "Monotone bands", "B": "B: free bands"}


def draw(results: RecoveryResults, model: Model | None) -> Report:
    svgs = {
        "curves": _curves(results),
        "roc": figures.roc_plot({LABELS[each.name]: each.roc for each in results.candidates}),
        **event_figures(results.headline, None),
    }
    if results.threshold_spread:
        svgs["thresholds"] = _thresholds(results)
    if results.clusters:
        svgs["clusters"] = _clusters(results)
    if results.change:
        svgs["change"] = _change(results, results.change)
    return render(__package__, svgs, results, model, labels=LABELS)


@figures.as_svg
def _curves(results: RecoveryResults) -> Figure:
    figure = figures.fixed_figure(
        8.2, 3.3, left=0.11, right=0.97, bottom=0.14, top=0.92, wspace=0.12
    )
    panels = figure.subplots(1, len(results.candidates), sharey=True, squeeze=False)[0]
    for axes, candidate in zip(panels, results.candidates, strict=True):
        _curve(axes, candidate, results)
    panels[0].set(ylim=(-0.02, 1.02), ylabel=figures.short(f"Chance of {results.event}", 36))
    figures.percent_axes(panels[0], "y")
    figure.supxlabel(figures.short(results.questions[0], 80, 1), fontsize=9)
    return figure


def _curve(axes: Axes, candidate: CandidateResults, results: RecoveryResults) -> None:
    saved = candidate.name == results.saved
    colour = figures.ACCENT if saved else figures.MUTED
    at, chance, low, high = np.array(
        [(p.at, p.chance.estimate, p.chance.low, p.chance.high) for p in candidate.curve]
    ).T
    axes.fill_between(at, low, high, color=colour, alpha=0.15, linewidth=0)
    thresholds = [band.up_to for band in candidate.bands if band.up_to is not None]
    band_of = np.searchsorted(thresholds, at)
    for band in range(len(candidate.bands)):
        axes.plot(at[band_of == band], chance[band_of == band], color=colour, linewidth=1.8)
    for threshold in thresholds:
        axes.axvline(threshold, color=figures.MUTED, linewidth=0.7, linestyle=":")
    rates = [point.chance.estimate for point in results.observed]
    values = [point.at for point in results.observed]
    axes.plot(values, rates, "o", color=figures.INK, markersize=3.5)
    axes.set_xlim(results.span)
    title = f"{LABELS[candidate.name]} (saved)" if saved else LABELS[candidate.name]
    axes.set_title(title, weight="bold" if saved else None)


@figures.as_svg
def _thresholds(results: RecoveryResults) -> Figure:
    figure = figures.fixed_figure(6.8, 2.8, left=0.1, right=0.97, bottom=0.17, top=0.88)
    axes = figure.subplots()
    spreads, labels = results.threshold_spread, ("Lower threshold", "Upper threshold")
    for spread, label, colour in zip(spreads, labels, figures.COLOURS, strict=False):
        axes.stairs(spread.shares, spread.edges, fill=True, color=colour, alpha=0.55, label=label)
        axes.axvline(spread.threshold.estimate, color=colour, linewidth=1.6)
    axes.set(xlabel=figures.short(results.questions[0], 80, 1), ylabel="Resamples")
    figures.percent_axes(axes, "y")
    figure.legend(loc="upper right", ncols=2)
    return figure


@figures.as_svg
def _clusters(results: RecoveryResults) -> Figure:
    figure, axes = figures.square_axes()
    for cluster, colour in zip(results.clusters, figures.COLOURS, strict=False):
        axes.errorbar(cluster.mean, cluster.patients, xerr=cluster.sd, fmt="o", color=colour)
        axes.vlines(cluster.mean, 0, cluster.patients, color=colour, linewidth=1)
    for spread in results.threshold_spread:
        axes.axvline(spread.start, **figures.DOTTED)
    axes.set(xlabel=figures.short(results.questions[0], 44, 1), ylabel="Patients in the cluster")
    axes.set_ylim(0, 1.15 * max(cluster.patients for cluster in results.clusters))
    axes.locator_params("y", integer=True)
    return figure


@figures.as_svg
def _change(results: RecoveryResults, change: GainChange) -> Figure:
    figure, axes = _gain_axes(results.questions[0], results.outcome)
    baselines, later = [x.baseline for x in change.courses], [x.follow_up for x in change.courses]
    errors = [each.high - each.estimate for each in later]
    axes.errorbar(baselines, [x.estimate for x in later], errors, fmt="o", elinewidth=1)
    return figure


@figures.as_svg
def gains_plot(before: Floats, after: Floats, baseline: str, follow_up: str) -> Figure:
    figure, axes = _gain_axes(baseline, follow_up)
    axes.plot(before, after, "o", markersize=4, markeredgewidth=0, alpha=0.7)
    return figure


def _gain_axes(baseline: str, follow_up: str) -> tuple[Figure, Axes]:
    figure, axes = figures.square_axes()
    axes.plot([0, 1.1], [0, 1.1], **figures.DASHED)
    axes.axhline(RECOVERED, **figures.DOTTED)
    axes.set(xlabel=figures.short(baseline, 44, 1), ylabel=figures.short(follow_up, 44, 1))
    return figure, axes
