"""The recipe for scikit-learn's figures in studies/test_tree_and_svm.py: run this file.

Its tuned learners are scored on the very folds that our studies use.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cupula.cohort.read import read_cohort
from cupula.studies.diagnosis import DiagnosisStudy
from cupula.studies.results import Settings
from cupula.studies.sample import draw_sample

INNER = KFold(5, shuffle=True, random_state=0)


def tuned_tree():
    """The triage paper's recipe: class weights, and ccp_alpha by the weighted score."""
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0)
    grid = {"ccp_alpha": [0, 0.002, 0.005, 0.01, 0.03]}
    return GridSearchCV(tree, grid, scoring="balanced_accuracy", cv=INNER)


def tuned_svm():
    grid = [{"kernel": ["linear"], "C": [0.01, 0.1, 1]}, {"kernel": ["rbf"], "C": [1, 10]}]
    return make_pipeline(SimpleImputer(), StandardScaler(), GridSearchCV(SVC(), grid, cv=INNER))


def discreet_tree():
    return tuned_tree().set_params(estimator__min_samples_leaf=5)


def accuracy_on(plan, make, path):
    table = pd.read_csv(path)
    if make is discreet_tree:
        sizes = table.groupby("diagnosis").diagnosis.transform("size")
        table.loc[sizes < 5, "diagnosis"] = "other"
    labels = table.pop("diagnosis").to_numpy()
    inputs = pd.get_dummies(table).to_numpy(float)
    right = [
        make().fit(inputs[split.train], labels[split.train]).predict(inputs[split.test])
        == labels[split.test]
        for split in plan
    ]
    return np.concatenate(right).mean()


if __name__ == "__main__":
    for cohort in ("vertigo", "dermatology", "audiology"):
        path = Path(os.environ["CUPULA_REFERENCE_DATA"], "cohorts", f"{cohort}.csv")
        sample = draw_sample(read_cohort(path), "diagnosis")
        # Most of audiology's diagnoses have under five patients, which no tree of ours describes.
        tree = discreet_tree if cohort == "audiology" else tuned_tree
        for study, folds, make in (("tree", 10, tree), ("svm", 5, tuned_svm)):
            plan = DiagnosisStudy(sample, Settings(), folds).plan
            print(cohort, study, round(accuracy_on(plan, make, path), 4))
