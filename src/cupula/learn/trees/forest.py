"""The random forest and extra trees: rankings of the questions, and a benchmark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed, stream
from cupula.evaluate.resample import resample
from cupula.forms.questions import Sheet
from cupula.learn.trees.binning import Binned, Binning
from cupula.learn.trees.grower import grow
from cupula.learn.trees.nodes import LEAF, Trees, leaves_of
from cupula.learn.trees.shuffling import accuracy_drops
from cupula.learn.trees.splitting import Rules
from cupula.models.predictor import Predictions, Predictor
from cupula.progress import Progress, silent
from cupula.records import Floats, Ints

ROWS_AT_ONCE = 50_000  # summed over the trees that are grown together
MOST_PATIENTS_PER_TREE = 4_000


class TreeBatch(NamedTuple):
    trees: int
    seed: Seed


@dataclass(frozen=True)
class Importance:
    accuracy_drop: Floats
    """For each question: how far a tree's out-of-bag accuracy falls when it is shuffled."""
    root_splits: Ints


def permutation_importance(
    dataset: Dataset, seed: Seed, trees: int, progress: Progress = silent
) -> Importance:
    fit = partial(_importance_sums, _Bagger.of(dataset))
    batches = _batches(seed, trees, len(dataset))
    sums = resample(batches, fit, lambda fitted, _: fitted, progress, "Growing the forest")
    drops, roots = (np.sum(part, axis=0) for part in zip(*sums.values, strict=True))
    return Importance(drops / trees, roots)


def _importance_sums(bagger: "_Bagger", batch: TreeBatch) -> tuple[Floats, Ints]:
    random, bins = np.random.default_rng(batch.seed), bagger.data.bins
    copies = bagger.draw(random, batch.trees, bagger.patients.max() + 1)
    # As in R's forests, which the paper used, a node ends if no sampled column splits it.
    trees = bagger.grow(copies, random, most_tries=_tries(len(bins)))
    first = trees.nodes["column"][trees.roots]
    drops = accuracy_drops(trees, bins, bagger.labels, copies == 0, random)
    return drops, np.bincount(first[first != LEAF], minlength=len(bins))


def extra_trees_importance(dataset: Dataset, seed: Seed, trees: int) -> Floats:
    """Each question's share of the impurity that trees with random cuts remove."""
    bagger, columns = _Bagger.of(dataset), len(dataset.sheet.questions)
    gains = np.zeros(columns)
    for batch in _batches(seed, trees, len(dataset)):
        everyone = np.ones((batch.trees, len(dataset)), np.intp)
        nodes = bagger.grow(everyone, np.random.default_rng(batch.seed), columns, True).nodes
        splits = nodes["column"] != LEAF
        gains += np.bincount(nodes["column"][splits], nodes["gain"][splits], columns)
    return np.asarray(gains / (gains.sum() or 1))


class Forest(Predictor, frozen=True):
    """A benchmark for other learners. It holds its patients, so it is never saved."""

    train: Dataset
    batches: tuple[TreeBatch, ...]

    @property
    def asks(self) -> tuple[str, ...]:
        return tuple(self.train.sheet.position)

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        bagger, rows = _Bagger.of(self.train), np.arange(len(sheet))
        test = bagger.binning.apply(sheet.only(self.asks)).bins
        votes = np.zeros(len(sheet) * len(classes))
        for batch in self.batches:
            random = np.random.default_rng(batch.seed)
            drawn = min(bagger.patients.max() + 1, MOST_PATIENTS_PER_TREE)
            # Sample columns until one splits, as scikit-learn does: it suits sparse answers.
            trees = bagger.grow(bagger.draw(random, batch.trees, drawn), random, len(test))
            labels = trees.nodes["label"][leaves_of(*trees, test, rows)]
            votes += np.bincount((rows * len(classes) + labels).ravel(), minlength=len(votes))
        trees_grown = sum(batch.trees for batch in self.batches)
        return Predictions.most_probable(votes.reshape(-1, len(classes)) / trees_grown)


def fit_forest(train: Dataset, seed: Seed, trees: int = 500) -> Forest:
    return Forest(train, tuple(_batches(seed, trees, len(train))))


@dataclass(frozen=True)
class _Bagger:
    binning: Binning
    data: Binned
    labels: Ints
    classes: int
    patients: Ints

    @classmethod
    def of(cls, dataset: Dataset) -> "_Bagger":
        binning = Binning.of(dataset.sheet)
        patients = np.unique(dataset.patients, return_inverse=True)[1]
        data = binning.apply(dataset.sheet)
        return cls(binning, data, dataset.labels, len(dataset.classes), patients)

    def draw(self, random: np.random.Generator, trees: int, patients: int) -> Ints:
        """Trees by rows: how often each row's patient is drawn, with replacement."""
        everyone = self.patients.max() + 1
        drawn = random.integers(everyone, size=(trees, patients))
        drawn += everyone * np.arange(trees)[:, None]
        times = np.bincount(drawn.ravel(), minlength=trees * everyone).reshape(trees, everyone)
        return times.take(self.patients, axis=1)

    def grow(
        self, copies: Ints, random: np.random.Generator, most_tries: int, random_cuts: bool = False
    ) -> Trees:
        rules = Rules(_tries(len(self.data.bins)), most_tries, random_cuts)
        seeds = random.integers(2**64, size=len(copies), dtype=np.uint64)
        return grow(self.data, self.labels, copies, np.ones(self.classes), rules, seeds)


def _batches(seed: Seed, trees: int, rows: int) -> list[TreeBatch]:
    size = max(1, ROWS_AT_ONCE // rows)
    return [TreeBatch(min(size, trees - at), stream(seed, at)) for at in range(0, trees, size)]


def _tries(columns: int) -> int:
    return max(1, math.isqrt(columns))
