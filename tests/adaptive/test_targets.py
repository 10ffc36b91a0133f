"""Accuracy on real cohorts, against scikit-learn's forest and trees on the same folds.

Run this file, with more tables if you like, for the figures in docs/methods/adaptive.md.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from cupula.cohort.read import read_cohort
from cupula.learn.adaptive.fit import fit_adaptive
from cupula.studies.diagnosis import DiagnosisStudy
from cupula.studies.results import Settings
from cupula.studies.sample import draw_sample

COHORTS = ("vertigo", "dermatology", "audiology")
PRUNINGS = (0, 0.005, 0.02)


def indicators(sheet):
    columns = [
        np.where(np.isnan(codes), np.nan, codes == level) if question.type == "unordered" else codes
        for question, codes in zip(sheet.questions, sheet.codes.T, strict=True)
        for level in range(len(question.levels) if question.type == "unordered" else 1)
    ]
    return np.column_stack(columns)


def measure(path, repeats, trees):
    """Each tree is pruned by whichever amount scores best in hindsight, which flatters it."""
    study = DiagnosisStudy(draw_sample(read_cohort(path), "diagnosis"), Settings(), 10, repeats)
    data, inputs = study.dataset, indicators(study.dataset.sheet)

    def peer(model):
        right = [
            model.fit(inputs[s.train], data.labels[s.train]).predict(inputs[s.test])
            == data.labels[s.test]
            for s in study.plan
        ]
        return np.concatenate(right).mean()

    figures = {"forest": peer(RandomForestClassifier(trees, random_state=0))}
    for most in (8, 3):
        right, sure, covered = [], [], []
        for split in study.plan:
            model, test = (
                fit_adaptive(data.take(split.train), split.seed, most),
                data.take(split.test),
            )
            assert model.asked(test.sheet).sum(axis=1).max() <= most
            predictions = model.predict(test.sheet, test.classes)
            listed = model.short_list.members(predictions.probabilities)
            right += list(predictions.labels == test.labels)
            sure += list(np.nan_to_num(predictions.probabilities.max(axis=1)))
            covered += list(listed[np.arange(len(test)), test.labels])
        figures |= {
            f"adaptive {most}": np.mean(right),
            f"tree {most}": max(
                peer(DecisionTreeClassifier(max_depth=most, ccp_alpha=alpha, random_state=0))
                for alpha in PRUNINGS
            ),
            f"sureness {most}": np.mean(sure),
            f"coverage {most}": np.mean(covered),
        }
    return figures


@pytest.fixture(scope="module")
def figures(reference):
    with threadpool_limits(1):
        return [measure(reference / "cohorts" / f"{name}.csv", 1, 100) for name in COHORTS]


def test_accuracy_averaged_over_the_cohorts(figures):
    mean = {name: np.mean([cohort[name] for cohort in figures]) for name in figures[0]}
    assert mean["adaptive 8"] >= mean["forest"] - 0.01
    assert mean["adaptive 8"] >= mean["tree 8"] + 0.02
    assert mean["adaptive 3"] >= mean["tree 3"] + 0.05


@pytest.mark.parametrize("most", [8, 3])
def test_each_cohort_is_as_sure_as_it_is_right_and_its_short_list_holds(figures, most):
    for cohort in figures:
        assert cohort[f"sureness {most}"] == pytest.approx(cohort[f"adaptive {most}"], abs=0.05)
        assert cohort[f"coverage {most}"] >= 0.9


if __name__ == "__main__":
    folder = Path(os.environ["CUPULA_REFERENCE_DATA"], "cohorts")
    for table in sys.argv[1:] or [folder / f"{name}.csv" for name in COHORTS]:
        with threadpool_limits(1):
            found = measure(table, repeats=3, trees=200)
        print(Path(table).stem, {name: f"{value:.1%}" for name, value in found.items()}, flush=True)
