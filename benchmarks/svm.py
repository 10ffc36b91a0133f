"""The SVM study against scikit-learn, nested 10 x 5, on a simulated cohort of the paper's size."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import CUPULA, Row, output, timed
from cupula.cohort.read import read_cohort
from cupula.learn import svm
from cupula.simulate.questionnaire import questionnaire_cohort
from cupula.studies.diagnosis import DiagnosisStudy
from cupula.studies.results import Settings
from cupula.studies.sample import draw_sample
from cupula.studies.svm.study import FOLDS, four_machines
from cupula.tables.write import to_csv


def our_grids(width):
    linear = {"kernel": ["linear"], "C": np.divide(svm.LINEAR_COSTS, width)}
    kernel = {"C": svm.KERNEL_COSTS, "gamma": np.divide(svm.KERNEL_WIDTHS, width)}
    return {"linear": linear, "kernel": kernel}


def one_fold(inputs, labels, split, same_work):
    """Either our four machines on our grids, or the paper's short machine on a 5 x 5 grid."""
    inputs = StandardScaler().fit(inputs[split.train]).transform(inputs)
    known = labels[split.train]
    trees = ExtraTreesClassifier(100, random_state=0).fit(inputs[split.train], known)
    short = inputs[:, np.argsort(-trees.feature_importances_)[:3]]
    searches = {
        "short_kernel": (short, {"C": np.logspace(-1, 3, 5), "gamma": np.logspace(-3, 1, 5)})
    }
    if same_work:
        searches = {
            f"{length}_{kind}": (columns, grid)
            for length, columns in (("full", inputs), ("short", short))
            for kind, grid in our_grids(columns.shape[1]).items()
        }
    return {
        name: GridSearchCV(SVC(), grid)
        .fit(columns[split.train], known)
        .score(columns[split.test], labels[split.test])
        for name, (columns, grid) in searches.items()
    }


def run(folder):
    table = folder / "questionnaire.csv"
    table.write_bytes(to_csv(questionnaire_cohort()))
    study = DiagnosisStudy(draw_sample(read_cohort(table), "diagnosis"), Settings(), FOLDS)
    compute, ours = timed(lambda: study.validate(lambda train, seed: four_machines(train, seed, 3)))
    command = (CUPULA, "fit", "svm", table, "--outcome", "diagnosis", "--out", folder / "out")
    whole, _ = timed(lambda: output(*command))

    inputs, labels = study.dataset.sheet.codes, study.dataset.labels
    for same_work, peer in (
        (False, "scikit-learn, 25 settings"),
        (True, "scikit-learn, our 16 settings"),
    ):
        jobs = [delayed(one_fold)(inputs, labels, split, same_work) for split in study.plan]
        seconds, folds = timed(lambda jobs=jobs: Parallel(2)(jobs), repeats=2)
        gap = max(
            abs(np.mean([fold[name] for fold in folds]) - ours[name].validation.accuracy.estimate)
            for name in folds[0]
        )
        assert gap < 0.04, gap
        agreement = f"accuracy within {100 * gap:.1f} points"
        yield Row("SVM study, 80 x 27, nested 10 x 5", peer, compute, seconds, 10, agreement)
        yield Row("`fit svm`, whole command", peer, whole, seconds, 2)
