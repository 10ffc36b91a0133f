"""The adaptive questionnaire's report."""

from itertools import islice

from matplotlib.figure import Figure

from cupula.models.model import Model
from cupula.reports.figures import (
    ACCENT,
    DOTTED,
    INK,
    WARM,
    as_svg,
    band,
    diagnosis_figures,
    new_axes,
    percent_axes,
    question_bars,
)
from cupula.reports.page import Report, render
from cupula.studies.adaptive.study import AdaptiveResults

QUESTIONS_SHOWN = 15


def draw(results: AdaptiveResults, model: Model | None) -> Report:
    leading = dict(islice(results.share_asked.items(), QUESTIONS_SHOWN))
    figures = {
        "accuracy-by-questions": _curve(results),
        "questions-asked": question_bars(
            results.wording, results.questions, leading, "Patients who were asked it (%)"
        ),
        **diagnosis_figures(results.validation),
    }
    return render(__package__, figures, results, model, leading=leading, featured=[*leading][:4])


@as_svg
def _curve(results: AdaptiveResults) -> Figure:
    figure, axes = new_axes(height=3.9)
    caps = [point.questions for point in results.curve]
    own, trees = [p.adaptive for p in results.curve], [p.tree.estimate for p in results.curve]
    forest = results.rivals["forest"]
    band(axes, caps, own, marker="o", label="Adaptive questionnaire")
    axes.plot(caps, trees, "s-", color=WARM, markersize=5, label="Pruned tree of that depth")
    label = f"Forest, all {forest.questions_asked:,.0f} questions"
    axes.axhline(forest.accuracy.estimate, color=INK, linewidth=1, linestyle="--", label=label)
    axes.axhline(results.validation.baseline_accuracy, label="Guessing the commonest", **DOTTED)
    saved = min(results.most_questions, caps[-1])
    axes.plot(saved, own[caps.index(saved)].estimate, "o", color=ACCENT, markersize=13, mfc="none")
    axes.set(xticks=caps, xlabel="Most questions that a patient may be asked", ylabel="Accuracy")
    axes.set_ylim(top=min(1.005, axes.get_ylim()[1]))
    percent_axes(axes, "y")
    figure.legend(loc="outside upper center", ncols=2)
    return figure
