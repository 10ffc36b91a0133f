"""The SVM study's report."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from cupula.evaluate.dataset import Dataset
from cupula.learn.maps import PatientMap
from cupula.models.model import Model
from cupula.records import Floats
from cupula.reports import figures
from cupula.reports.page import Report, render
from cupula.studies.svm.study import SvmResults

MOST_IN_LEGEND = 16
HALF_WITHIN = 1.1774  # half of a bivariate normal distribution lies within this many SDs


def draw(results: SvmResults, model: Model | None) -> Report:
    by_size = sorted(results.classes, key=lambda name: -(results.classes[name] or 0))
    maps = {"pca": results.pca, "pca-most-confused": results.pca_of_most_confused}
    bars = partial(figures.question_bars, results.wording, results.key_questions)
    svgs = {
        **{name: _clouds_plot(each, by_size) for name, each in maps.items() if each},
        "ranking": bars(results.ranking, "Share of the importance (%)"),
        "stability": bars(results.stability, "Folds that chose it (%)"),
        **figures.diagnosis_figures(results.validation),
    }
    return render(__package__, svgs, results, model, featured=list(results.ranking)[:10])


@figures.as_svg
def _clouds_plot(patients: PatientMap, classes: Sequence[str]) -> Figure:
    figure, axes = figures.new_axes(6.4, 3.7)
    marks: dict[str, Artist] = {}
    for index, name in enumerate(classes):
        if cloud := patients.clouds.get(name):
            look, (x, y) = _look(index), cloud.centre
            variances, directions = np.linalg.eigh(cloud.covariance)
            width, height = 2 * HALF_WITHIN * np.sqrt(variances.clip(0))
            angle = float(np.degrees(np.arctan2(directions[1, 0], directions[0, 0])))
            axes.add_patch(
                Ellipse((x, y), width, height, angle=angle, color=look["color"], alpha=0.22)
            )
            [marks[name]] = axes.plot(x, y, markersize=7, **look)
    return _labelled(figure, axes, marks, patients)


@figures.as_svg
def points_plot(points: Floats, dataset: Dataset, pca: PatientMap | None) -> Figure:
    figure, axes = figures.new_axes(6.4, 3.7)
    size, marks = 3.5 if len(points) > 300 else 5.5, dict[str, Artist]()
    for index, label in enumerate(np.argsort(-dataset.class_counts, kind="stable")):
        if len(own := points[dataset.labels == label]):
            [mark] = axes.plot(*own.T, markersize=size, alpha=0.8, **_look(index))
            marks[dataset.classes[label]] = mark
    return _labelled(figure, axes, marks, pca)


def _look(index: int) -> dict[str, Any]:
    marker = figures.MARKERS[index % len(figures.MARKERS)]
    colour = figures.COLOURS[index % len(figures.COLOURS)]
    return {"linestyle": "", "marker": marker, "color": colour, "markeredgewidth": 0}


def _labelled(
    figure: Figure, axes: Axes, marks: Mapping[str, Artist], pca: PatientMap | None
) -> Figure:
    if pca:
        first, second = (f"{axis.variance_share:.0%} of the variance" for axis in pca.axes)
        axes.set(xlabel=f"Axis 1 ({first})", ylabel=f"Axis 2 ({second})")
    else:
        axes.set(xticks=[], yticks=[])
    shown = list(marks)[:MOST_IN_LEGEND]
    names = [figures.short(name.replace("_", " "), 28, 1) for name in shown]
    figure.legend([marks[name] for name in shown], names, loc="outside right upper", fontsize=8)
    return figure
