"""The comparison's report."""

from matplotlib.figure import Figure

from cupula.models.model import Model
from cupula.reports.figures import ACCENT, MUTED, as_svg, diagnosis_figures, percent_axes
from cupula.reports.page import Report, render
from cupula.studies.compare.study import TITLES, WORTH_FEWER_QUESTIONS, CompareResults

NAMES = {name: title.removeprefix("the ") for name, title in TITLES.items()}
NAMES = {name: title[0].upper() + title[1:] for name, title in NAMES.items()}


def draw(results: CompareResults, model: Model | None) -> Report:
    figures = {"learners": _learners(results), **diagnosis_figures(results.validation)}
    context = {"names": NAMES, "titles": TITLES, "margin": WORTH_FEWER_QUESTIONS}
    return render(__package__, figures, results, model, **context)


@as_svg
def _learners(results: CompareResults) -> Figure:
    figure, guessing = Figure(figsize=(7.4, 2.5)), results.validation
    skill, accuracy, asked = figure.subplots(1, 3, sharey=True, width_ratios=(3, 3, 2))
    for row, (name, learner) in enumerate(results.learners.items()):
        colour = ACCENT if name == results.recommended else "#8fa3aa"
        scores = (learner.validation.skill, learner.validation.accuracy)
        for axes, score in zip((skill, accuracy), scores, strict=True):
            if score:
                axes.hlines(row, score.low, score.high, color=colour)
                axes.plot(score.estimate, row, "o", color=colour)
        bar = asked.barh(row, learner.questions_asked, 0.5, color=colour)
        asked.bar_label(bar, [f"{round(learner.questions_asked, 1):g}"], padding=3)
    baselines = (0, guessing.baseline_accuracy)
    for axes, baseline in zip((skill, accuracy), baselines, strict=True):
        if baseline > axes.get_xlim()[0] - 0.15:  # farther off, it would only crowd the rest
            axes.axvline(baseline, color=MUTED, linewidth=1, linestyle=":")
        axes.locator_params("x", nbins=4, steps=[1, 2, 5, 10])
        percent_axes(axes, "x")
    skill.set_yticks(range(len(results.learners)), [NAMES[name] for name in results.learners])
    skill.set(title="Skill", ylim=(len(results.learners) - 0.5, -0.5))
    accuracy.set(title="Accuracy")
    asked.set(title="Questions asked", xticks=[], xlim=(0, 1.2 * asked.get_xlim()[1]))
    asked.spines["bottom"].set_visible(False)
    for axes in figure.axes:
        axes.tick_params(axis="y", length=0)
    return figure
