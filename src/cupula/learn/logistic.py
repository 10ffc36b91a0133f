"""Multinomial logistic regression with a ridge penalty, from scikit-learn."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed, sample_rows, stratified_folds, stream
from cupula.learn.svm import features_of, fewest_answers
from cupula.models.predictor import as_matrix
from cupula.models.svm import Multinomial, standardise
from cupula.records import Floats, Ints

COSTS = (0.003, 0.03, 0.3, 3.0, 30.0)
TUNING_FOLDS = 3
MOST_ROWS_TO_TUNE = 3_000


def fit_logistic(train: Dataset, seed: Seed) -> Multinomial:
    features = features_of(train.sheet)
    inputs = standardise(features, train.sheet)
    rows = sample_rows(train.labels, stream(seed, 0), MOST_ROWS_TO_TUNE)
    labels, fits = train.labels[rows], np.zeros(len(COSTS))
    for fold in stratified_folds(labels, train.patients[rows], stream(seed, 1), TUNING_FOLDS):
        if len(np.unique(labels[fold.train])) > 1:
            for index, regression in enumerate(_path(inputs[rows[fold.train]], labels[fold.train])):
                chances = np.zeros((len(fold.test), len(train.classes)))
                chances[:, regression.classes_] = regression.predict_proba(inputs[rows[fold.test]])
                fits[index] += np.log(chances[range(len(chances)), labels[fold.test]] + 1e-12).sum()
    best = next(_path(inputs, train.labels, [COSTS[fits.argmax()]]))
    lines = np.column_stack([best.intercept_, best.coef_])
    lines = np.vstack([0 * lines, lines]) if len(lines) == 1 else lines  # two classes have one
    first, second = np.triu_indices(len(lines), 1)
    pairs = lines[first] - lines[second]
    return Multinomial(
        features,
        tuple(train.classes[label] for label in best.classes_),
        as_matrix(pairs[:, 1:]),
        tuple(pairs[:, 0].tolist()),
        fewest_answers(features, train.sheet),
    )


def _path(
    inputs: Floats, labels: Ints, costs: Sequence[float] = COSTS
) -> Iterator[LogisticRegression]:
    """A fit at each cost, each starting from the one before."""
    regression = LogisticRegression(tol=1e-3, max_iter=2_000, warm_start=True)
    for cost in costs:  # as a weight, since scikit-learn 1.10 renames the parameter C
        yield regression.fit(inputs, labels, np.full(len(labels), cost))
