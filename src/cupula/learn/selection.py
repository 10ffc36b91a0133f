"""Ranking questions: drop those that repeat another, then order the rest by extra trees."""

from dataclasses import dataclass

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed, stream
from cupula.forms.questions import Sheet
from cupula.learn.svm import features_of
from cupula.learn.trees.forest import extra_trees_importance
from cupula.models.svm import standardise

TOO_CORRELATED = 0.9  # the paper gives no figure; this one is our assumption
EXTRA_TREES = 100


@dataclass(frozen=True)
class Ranking:
    importance: dict[str, float]
    """Most important first."""
    repeats: dict[str, str]
    """Each dropped question, with the kept one that it repeats."""

    def top(self, count: int) -> list[str]:
        return list(self.importance)[:count]


def rank_questions(train: Dataset, seed: Seed) -> Ranking:
    repeats = _repeats(train.sheet)
    kept = [name for name in train.sheet.position if name not in repeats]
    importance = extra_trees_importance(train.only(kept), seed, EXTRA_TREES)
    order = np.argsort(-importance, kind="stable")
    return Ranking({kept[index]: float(importance[index]) for index in order}, repeats)


def _repeats(sheet: Sheet) -> dict[str, str]:
    """A question repeats another if each of its features does. The more complete one stays."""
    features = features_of(sheet)
    inputs = standardise(features, sheet)
    inputs /= np.linalg.norm(inputs, axis=0)
    close = np.abs(inputs.T @ inputs) > TOO_CORRELATED
    owner = np.array([sheet.position[feature.question] for feature in features])
    close &= owner[:, None] != owner
    names, blanks = list(sheet.position), np.isnan(sheet.codes).sum(axis=0)
    kept, repeats = np.zeros(len(features), bool), {}
    correlated = set(owner[close.any(axis=1)])
    for column in sorted(correlated, key=lambda column: (blanks[column], column)):
        twins = close[owner == column] & kept
        if twins.any(axis=1).all():
            repeats[names[column]] = names[owner[twins[0].argmax()]]
        else:
            kept |= owner == column
    return repeats


def with_top_questions(train: Dataset, seed: Seed, most: int | None) -> Dataset:
    return train.only(rank_questions(train, stream(seed, 0)).top(most)) if most else train
