"""Ensembles of the one grower. Each tree is used as soon as it is grown, and none is kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cupula.cohort.dataset import Dataset
from cupula.compiled import kernel
from cupula.evaluate.plans import Seed
from cupula.evaluate.resample import resample
from cupula.learn.trees.binning import Binned, Binning
from cupula.learn.trees.grower import ANY_DEPTH, grow
from cupula.learn.trees.nodes import LEAF, Nodes, below, child, mix
from cupula.models.predictor import Predictions, Predictor
from cupula.progress import Progress, silent
from cupula.questions import Sheet
from cupula.records import Floats, Ints

Seeds = NDArray[np.uint64]
CELLS_PER_BATCH = 5_000_000  # a fraction of a second, so that stopping is prompt


@dataclass(frozen=True)
class Importance:
    accuracy_drop: Floats
    """For each question: how far a tree's out-of-bag accuracy falls when it is shuffled."""
    root_splits: Ints
    out_of_bag_accuracy: float


def permutation_importance(
    dataset: Dataset, seed: Seed, trees: int, progress: Progress = silent
) -> Importance:
    data, patients = Binning.of(dataset.sheet).apply(dataset.sheet), _numbered(dataset.patients)
    classes, columns = len(dataset.classes), len(data.sizes)
    batches = np.array_split(
        _seeds(seed, trees), min(trees, 1 + trees * data.bins.size // CELLS_PER_BATCH)
    )

    def fit(seeds: Seeds) -> tuple[Floats, Ints, NDArray[np.int32]]:
        return _out_of_bag(data, dataset.labels, patients, classes, _tries(columns), seeds)

    drops, roots, votes = (
        np.zeros(columns),
        np.zeros(columns, np.intp),
        np.zeros((len(dataset), classes)),
    )
    rounds = [batches[start : start + 200] for start in range(0, len(batches), 200)]
    for number, batch in enumerate(rounds):  # in rounds, so that the votes never pile up

        def report(stage: str, done: int, _: int, before: int = 200 * number) -> None:
            progress(stage, before + done, len(batches))

        for drop, root, vote in resample(
            batch, fit, lambda sums, _: sums, report, "Growing the forest"
        ).values:
            drops, roots, votes = drops + drop, roots + root, votes + vote
    voted = votes.any(axis=1)
    right = votes.argmax(axis=1)[voted] == dataset.labels[voted]
    return Importance(drops / trees, roots, float(right.mean()) if voted.any() else math.nan)


def extra_trees_importance(dataset: Dataset, seed: Seed, trees: int) -> Floats:
    """Each question's share of the impurity that trees with random cuts remove."""
    data = Binning.of(dataset.sheet).apply(dataset.sheet)
    tries = _tries(len(data.sizes))
    gains = _random_cut_gains(
        data, dataset.labels, len(dataset.classes), tries, _seeds(seed, trees)
    )
    return np.asarray(gains / (gains.sum() or 1))


class Forest(Predictor, frozen=True):
    """A yardstick for other learners. It holds its patients, so it is never saved."""

    train: Dataset
    seeds: Seeds

    @property
    def asks(self) -> tuple[str, ...]:
        return tuple(self.train.sheet.position)

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        train, binning = self.train, Binning.of(self.train.sheet)
        data, test = binning.apply(train.sheet), binning.apply(sheet.only(self.asks)).bins
        patients, tries = _numbered(train.patients), _tries(len(data.sizes))
        votes = _votes(data, train.labels, patients, len(classes), tries, self.seeds, test)
        return Predictions.most_probable(votes / len(self.seeds))


def fit_forest(train: Dataset, seed: Seed, trees: int = 500) -> Forest:
    return Forest(train, _seeds(seed, trees))


def _seeds(seed: Seed, trees: int) -> Seeds:
    return np.random.default_rng(seed).integers(2**64, size=trees, dtype=np.uint64)


def _tries(columns: int) -> int:
    return max(1, math.isqrt(columns))


def _numbered(patients: Ints) -> Ints:
    return np.unique(patients, return_inverse=True)[1]


@kernel
def _bagged_tree(
    data: Binned, labels: Ints, patients: Ints, classes: int, tries: int, bits: np.uint64
) -> tuple[Nodes, Floats]:
    """A tree on patients drawn with replacement, and how often each row was drawn."""
    drawn = np.zeros(patients.max() + 1)
    for _ in range(len(drawn)):
        bits = mix(bits)
        drawn[below(bits, len(drawn))] += 1
    weights = np.empty(len(patients))
    for row in range(len(patients)):
        weights[row] = drawn[patients[row]]
    return grow(
        data, labels, weights, classes, tries, np.bool_(False), np.intp(ANY_DEPTH), mix(bits)
    ), weights


@kernel
def _label(
    nodes: Nodes, bins: NDArray[np.uint8], node: int, row: int, swapped: int, donor: int
) -> int:
    """Where a row ends up from this node, with its answer in one column taken from a donor."""
    while nodes.column[node] != LEAF:
        column = nodes.column[node]
        node = child(nodes, node, bins[column, donor if column == swapped else row], row)
    return int(nodes.label[node])


@kernel
def _out_of_bag(
    data: Binned, labels: Ints, patients: Ints, classes: int, tries: int, seeds: Seeds
) -> tuple[Floats, Ints, NDArray[np.int32]]:
    bins, columns = data.bins, len(data.sizes)
    drops, roots = np.zeros(columns), np.zeros(columns, np.intp)
    votes = np.zeros((len(labels), classes), np.int32)
    shift, diverted = np.empty(columns, np.intp), np.empty(columns, np.intp)
    for bits in seeds:
        nodes, weights = _bagged_tree(data, labels, patients, classes, tries, bits)
        if nodes.column[0] != LEAF:
            roots[nodes.column[0]] += 1
        # One shuffle of the rows, turned by a different amount, permutes every column.
        rows, bits = np.flatnonzero(weights == 0), ~bits
        for i in range(len(rows)):
            bits = mix(bits)
            other = below(bits, i + 1)
            rows[i], rows[other] = rows[other], rows[i]
        for column in range(columns):
            bits = mix(bits)
            shift[column], diverted[column] = below(bits, len(rows)), -1

        for i, row in enumerate(rows):
            label = _label(nodes, bins, np.intp(0), row, np.intp(LEAF), row)
            votes[row, label] += 1
            right, node = label == labels[row], 0
            # Only a column on the row's own path can change where it ends up.
            while nodes.column[node] != LEAF:
                column = nodes.column[node]
                turned = i + shift[column]
                donor = rows[turned - len(rows) * (turned >= len(rows))]
                detour = child(nodes, node, bins[column, donor], row)
                node = child(nodes, node, bins[column, row], row)
                if detour != node and diverted[column] != i:
                    diverted[column] = i
                    still = _label(nodes, bins, detour, row, column, donor) == labels[row]
                    drops[column] += (int(right) - int(still)) / len(rows)
    return drops, roots, votes


@kernel
def _votes(
    data: Binned,
    labels: Ints,
    patients: Ints,
    classes: int,
    tries: int,
    seeds: Seeds,
    test: NDArray[np.uint8],
) -> Floats:
    votes = np.zeros((test.shape[1], classes))
    for bits in seeds:
        nodes, _ = _bagged_tree(data, labels, patients, classes, tries, bits)
        for row in range(len(votes)):
            votes[row, _label(nodes, test, np.intp(0), row, np.intp(LEAF), row)] += 1
    return votes


@kernel
def _random_cut_gains(data: Binned, labels: Ints, classes: int, tries: int, seeds: Seeds) -> Floats:
    gains, weights = np.zeros(len(data.sizes)), np.ones(len(labels))
    for bits in seeds:
        nodes = grow(
            data, labels, weights, classes, tries, np.bool_(True), np.intp(ANY_DEPTH), bits
        )
        for node, column in enumerate(nodes.column):
            if column != LEAF:
                gains[column] += nodes.gain[node]
    return gains
