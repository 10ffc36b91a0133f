"""The tree study's report."""

from functools import partial
from itertools import islice

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from cupula import knowledge
from cupula.models.model import Model
from cupula.reports import figures
from cupula.reports.page import Report, render
from cupula.studies.tree.drawing import draw_tree
from cupula.studies.tree.study import TreeResults

MOST_PARTS = 12


def draw(results: TreeResults, model: Model | None) -> Report:
    assert model
    parts = draw_tree(model)
    names = ["tree", *(f"tree-part-{number}" for number in range(2, MOST_PARTS + 1))]
    drawings = dict(zip(names, parts, strict=False))
    leading = dict(islice(results.importance.items(), figures.QUESTIONS_SHOWN))
    drops = {name: each.accuracy_drop for name, each in leading.items()}
    bars = partial(figures.question_bars, results.wording, results.questions)
    svgs = {
        **drawings,
        "pruning": _pruning_plot(results),
        "importance": bars(drops, "Accuracy lost when shuffled (points)"),
        **figures.diagnosis_figures(results.validation),
    }
    if results.stability:
        svgs["stability"] = bars(results.stability, "Folds that chose it (%)")
    return render(
        __package__,
        svgs,
        results,
        model,
        drawings=list(drawings),
        parts_left_out=len(parts) - len(drawings),
        leading=leading,
        featured=results.described,
        coverage=history_coverage({*results.history_categories.values()}),
    )


def history_coverage(linked: set[str]) -> dict[str, tuple[list[str], list[str]]]:
    """By main category of history, the titles of the parts that are linked, and of the rest."""
    return {
        category: (
            [title for key, title in parts.items() if key in linked],
            [title for key, title in parts.items() if key not in linked],
        )
        for category, parts in knowledge.read("history_categories").items()
    }


@figures.as_svg
def _pruning_plot(results: TreeResults) -> Figure:
    figure, axes = figures.new_axes(5.2, 2.6)
    sizes, scores = [s.leaves for s in results.pruning], [s.score for s in results.pruning]
    axes.semilogx(sizes, scores, linewidth=1.5)
    axes.plot(results.leaves, scores[sizes.index(results.leaves)], "o", color=figures.WARM)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    axes.minorticks_off()
    axes.set(xlabel="Leaves", ylabel="Balanced accuracy" if results.weighted else "Accuracy")
    figures.percent_axes(axes, "y")
    return figure
