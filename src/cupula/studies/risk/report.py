"""A risk study's report."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cupula.forms.questions import Question
from cupula.models.model import Model
from cupula.models.points import Item, Points
from cupula.models.regression import Choice, Measure
from cupula.records import Estimate
from cupula.reports import figures
from cupula.reports.page import Report, chance, render, short_number
from cupula.studies.event.figures import event_figures, flow_groups
from cupula.studies.risk.results import PredictorEffect, Ratio, RiskResults, Stability

MOST_CURVES = 24


def draw(results: RiskResults, model: Model | None) -> Report:
    svgs = {
        **event_figures(results.headline, results.time_to_event),
        "decision": figures.decision_plot({results.event: results.decision}),
    }
    if curved := [effect for effect in results.effects if effect.curve]:
        svgs["curves"] = _curves(curved[:MOST_CURVES])
    if results.stability:
        svgs["stability"] = _stability(results.stability)
    return render(
        __package__,
        svgs,
        results,
        model,
        groups=flow_groups(results.patients, results.time_to_event),
        more_curves=len(curved) > MOST_CURVES,
        contrast=_contrast,
        equation=_equation,
        points_rows=_points_rows,
        totals=list(_totals(results.score.points)),
    )


@figures.as_svg
def _curves(effects: Sequence[PredictorEffect]) -> Figure:
    """The panels share one scale, so that a weak predictor looks weak."""
    rows, columns = figures.panel_grid(len(effects))
    figure = Figure(figsize=(0.6 + 2.07 * max(columns, 1.8), 0.1 + 2.0 * rows))
    top = min(1.0, 1.05 * max(point.chance.high for each in effects for point in each.curve))
    for index, effect in enumerate(effects):
        axes, question = figure.add_subplot(rows, columns, index + 1), effect.question
        figures.band(axes, [x.at for x in effect.curve], [x.chance for x in effect.curve])
        unit = "" if question.unit in question.text else f" ({question.unit})"
        axes.set(ylim=(0, top), xlabel=figures.short(question.text + unit, 30))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if index % columns:
            axes.tick_params(labelleft=False)
        else:
            axes.set_ylabel("Chance")
            figures.percent_axes(axes, "y")
    return figure


@figures.as_svg
def _stability(stability: Stability) -> Figure:
    figure, axes = figures.square_axes()
    ranges = [Estimate(each.chance, each.low, each.high) for each in stability.bands]
    figures.band(axes, [each.chance for each in stability.bands], ranges)
    top = min(1.0, 1.1 * max(each.high for each in stability.bands))
    axes.plot([0, top], [0, top], zorder=0, **figures.DASHED)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Chance from this model")
    axes.set_ylabel("Chance from a model of another sample")
    figures.percent_axes(axes)
    return figure


def _answers(question: Question, term: Choice, group: int | None) -> str:
    named = zip(question.options, term.groups, strict=True)
    return " or ".join(option for option, own in named if own == group)


def _contrast(effect: PredictorEffect, ratio: Ratio) -> str:
    question, term = effect.question, effect.term
    if isinstance(term, Measure):
        return f"{short_number(ratio.of)} against {short_number(ratio.against)} {question.unit}"
    group = term.groups[int(ratio.of)]
    return f"{_answers(question, term, group)} against {_answers(question, term, 0)}"


def _equation(effect: PredictorEffect) -> list[str]:
    """What each of a term's coefficients multiplies."""
    term, name = effect.term, effect.question.name
    if isinstance(term, Choice):
        groups = range(1, term.width + 1)
        return [f"1 if {name} is {_answers(effect.question, term, group)}" for group in groups]
    if term.shift is not None:
        name = f"ln({name} + {term.shift:g})" if term.shift else f"ln({name})"
    return [name, *(f"s{bend} of {name}" for bend in range(1, term.width))]


def _points_rows(item: Item, question: Question) -> list[tuple[str, int]]:
    if not item.cuts:
        return list(zip(question.options, item.points, strict=True))
    cuts = [short_number(cut) for cut in item.cuts]
    between = (f"{low} to under {high}" for low, high in pairwise(cuts))
    bands = [f"under {cuts[0]}", *between, f"{cuts[-1]} or more"]
    return [(f"{x} {question.unit}", n) for x, n in zip(bands, item.points, strict=True)]


def _totals(points: Points) -> Iterator[tuple[str, str]]:
    """Every total, with its chance. Neighbours whose chances print alike share a column."""
    totals = np.arange(sum(max(item.points) for item in points.items) + 1)
    printed = [chance(value) for value in points.chances(totals).tolist()]
    for text, alike in groupby(totals.tolist(), printed.__getitem__):
        first, *rest = alike
        yield f"{first}–{rest[-1]}" if rest else str(first), text
