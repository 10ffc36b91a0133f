"""CART: grow a tree, then prune it to the size that cross-validation favours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.plans import Seed, Split, stratified_folds
from cupula.evaluate.resample import resample
from cupula.learn.trees.binning import LAST_BIN, Binning
from cupula.learn.trees.grower import grow
from cupula.learn.trees.nodes import LEAF, Node, Nodes, tally
from cupula.learn.trees.pruning import Prunable, misclassified
from cupula.learn.trees.splitting import ANY_DEPTH, Rules
from cupula.models import tree as saved
from cupula.records import Floats, Ints, Record

PRUNING_FOLDS = 10
LARGE, PRUNING_FOLDS_IF_LARGE = 3_000, 3
NEGLIGIBLE_ERROR = 0.0005
"""In a large cohort, a node with no greater share of the errors is not split, to save time."""
SHRINKAGES = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 32])
"""How many average patients may be added to each leaf, so that a small one is not too sure."""


class PruningStep(Record, frozen=True):
    alpha: float
    leaves: int
    score: float
    """Cross-validated accuracy, weighted as the tree is."""


@dataclass(frozen=True)
class Cart:
    tree: saved.Tree
    steps: tuple[PruningStep, ...]
    chosen: PruningStep
    shrinkage: float
    folds: int


@dataclass(frozen=True)
class _Grown:
    """A tree before pruning, with how many patients of each class reach each node."""

    nodes: Nodes
    trained: Floats
    held_out: Floats

    def to_depth(self, depth: int) -> "_Grown":
        nodes = self.nodes[self.nodes["depth"] <= depth]
        nodes["column"][nodes["depth"] == depth] = LEAF
        return _Grown(nodes, self.trained[: len(nodes)], self.held_out[: len(nodes)])


def fit_cart(
    train: Dataset,
    seed: Seed,
    *,
    weighted: bool = True,
    questions: int | None = None,
    fewest: int = 1,
) -> Cart:
    """`questions` caps the different questions in the whole tree. A leaf has `fewest` patients."""
    cart, needed = _Pruner(train, seed, weighted, ANY_DEPTH, fewest).pruned(ANY_DEPTH)
    if questions is not None and len(needed) > questions:
        names = [train.sheet.questions[column].name for column in sorted(needed[:questions])]
        return fit_cart(train.only(names), seed, weighted=weighted, fewest=fewest)
    return cart


def fit_trees_by_depth(train: Dataset, seed: Seed, depths: Sequence[int]) -> list[saved.Tree]:
    """For each depth, the best unweighted tree that asks one patient no more questions."""
    pruner = _Pruner(train, seed, False, max(depths))
    return [pruner.pruned(depth)[0].tree for depth in depths]


class _Pruner:
    """Grows a tree on each fold and one on everyone, once, to be pruned from any depth."""

    def __init__(
        self, train: Dataset, seed: Seed, weighted: bool, depth: int, fewest: int = 1
    ) -> None:
        self.fewest = fewest
        self.train, self.weighted, self.binning = train, weighted, Binning.of(train.sheet)
        counts, everyone = train.class_counts, np.arange(len(train))
        self.class_weights = balancing_weights(counts) if weighted else np.ones(len(counts))
        data, columns = self.binning.apply(train.sheet), len(train.sheet.questions)
        is_large = len(train) > LARGE
        most_errors = NEGLIGIBLE_ERROR * len(train) if is_large else 0.0
        fewest_rows = 1 + int(np.sort(np.bincount(train.patients))[::-1][: fewest - 1].sum())
        rules = Rules(columns, columns, False, depth, most_errors, fewest_rows)

        def fit(split: Split) -> Nodes:
            copies, unused = np.bincount(split.train, minlength=len(train)), np.zeros(1, np.uint64)
            return grow(data, train.labels, copies[None], self.class_weights, rules, unused).nodes

        def count(nodes: Nodes, split: Split) -> _Grown:
            trained, held_out = (
                tally(nodes, data.bins, rows, train.labels, len(counts))
                for rows in (split.train, split.test)
            )
            return _Grown(nodes, trained, held_out)

        folds = PRUNING_FOLDS_IF_LARGE if is_large else PRUNING_FOLDS
        plan = stratified_folds(train.labels, train.patients, seed, folds)
        self.grown = resample([*plan, Split(everyone, everyone[:0], seed)], fit, count).values

    def pruned(self, depth: int) -> tuple[Cart, list[int]]:
        """The tree, and its columns with those that would survive the most pruning first."""
        weights = self.class_weights
        cut = (grown.to_depth(depth) for grown in self.grown)
        *folds, (whole, _) = ((Prunable.of(g.nodes, g.trained, weights), g.held_out) for g in cut)
        alphas = whole.alphas
        errors = sum(
            tree.over_leaves(misclassified(tree.nodes, held, weights), alphas)
            for tree, held in folds
        )
        scores = (1 - errors / (self.train.class_counts @ weights)).round(10)
        sizes = whole.over_leaves(np.ones(len(whole.counts)), alphas).round().astype(int)
        steps = tuple(map(PruningStep, alphas.tolist(), sizes.tolist(), scores.tolist()))
        chosen = max(steps, key=lambda step: (step.score, step.alpha))

        shrinkage = _best_shrinkage(folds, chosen.alpha)
        shown = _shown_counts(whole, chosen.alpha, self.fewest)
        nodes = self._saved_nodes(whole, shown, chosen.alpha, shrinkage)
        tree = saved.Tree(nodes, tuple(weights.tolist()) if self.weighted else None)
        return Cart(tree, steps, chosen, shrinkage, len(folds)), _by_survival(whole, chosen.alpha)

    def _saved_nodes(
        self, tree: Prunable, shown: Floats, alpha: float, shrinkage: float
    ) -> tuple[saved.Branch | saved.Leaf, ...]:
        kept = np.flatnonzero(tree.leaf_until > alpha)
        nodes: list[saved.Branch | saved.Leaf] = []
        for node in kept.tolist():
            if tree.leaf_from[node] <= alpha:
                exact = _shrunk(tree.counts[node], tree.counts[0], shrinkage)
                label = np.lexsort((exact, (exact * self.class_weights).round(10)))[-1]
                chances = tuple(_shrunk(shown[node], tree.counts[0], shrinkage).tolist())
                nodes.append(saved.Leaf(self.train.classes[label], chances, int(shown[node].sum())))
            else:
                left = int(np.searchsorted(kept, tree.nodes[node]["left"]))
                nodes.append(self._saved_split(tree.nodes[node], shown, node, left))
        return tuple(nodes)

    def _saved_split(self, split: Node, shown: Floats, node: int, left: int) -> saved.Branch:
        question = self.train.sheet.questions[split["column"]]
        name, right = question.name, left + 1
        if split["blank_share"] == 0:
            return saved.Branch(name, "is_answered", left, right)
        share = float(shown[split["left"]].sum() / shown[node].sum())
        if question.type == "yes_no":
            return saved.Branch(name, "is_yes", right, left, share_true=1 - share)
        members = np.unpackbits(split["members"].astype("<u8").view(np.uint8), bitorder="little")
        if question.type == "number":
            value = self.binning.threshold(split["column"], int(members.sum()) - 1)
            return saved.Branch(name, "at_most", left, right, value, share_true=share)
        levels = tuple(x for i, x in enumerate(question.levels) if members[min(1 + i, LAST_BIN)])
        return saved.Branch(name, "one_of", left, right, levels=levels, share_true=share)


def balancing_weights(counts: Ints) -> Floats:
    """n / (classes x class size), so that every diagnosis weighs the same."""
    share = counts.sum() / np.count_nonzero(counts)
    return np.asarray(np.divide(share, counts, out=np.zeros(len(counts)), where=counts > 0))


def _by_survival(tree: Prunable, alpha: float) -> list[int]:
    """The columns of the pruned tree, those that would survive the most pruning first."""
    splits = np.flatnonzero(tree.leaf_from > alpha)
    ranked = splits[np.argsort(-tree.leaf_from[splits], kind="stable")]
    return list(dict.fromkeys(tree.nodes["column"][ranked].tolist()))


def _shrunk(counts: Floats, everyone: Floats, shrinkage: float) -> Floats:
    """Probabilities shrunk towards the whole cohort's. The class-weighted label is unchanged."""
    padded = counts + shrinkage * everyone / everyone.sum()
    return np.asarray(padded / padded.sum(axis=-1, keepdims=True))


def _best_shrinkage(folds: list[tuple[Prunable, Floats]], alpha: float) -> float:
    """The shrinkage with the lowest Brier score on the held-out patients."""
    counts = np.vstack([tree.counts[tree.leaves(alpha)] for tree, _ in folds])
    held = np.vstack([held[tree.leaves(alpha)] for tree, held in folds])

    def brier(shrinkage: float) -> float:
        chances = _shrunk(counts, held.sum(axis=0), shrinkage)
        return float(held.sum(axis=1) @ (chances**2).sum(axis=1) - 2 * (held * chances).sum())

    return float(min(SHRINKAGES, key=brier))


def _shown_counts(tree: Prunable, alpha: float, fewest: int) -> Floats:
    """The counts that the model's file reveals: exact, unless a leaf has under `fewest` of a class.

    Then every such count becomes one middle value, and the others are rounded to multiples of
    `fewest`, so that neither a probability nor a subtraction gives it.
    """
    kept, counts = np.flatnonzero(tree.leaf_until > alpha), tree.counts.astype(float)
    leaves = kept[tree.leaf_from[kept] <= alpha]
    own = counts[leaves]
    if len(leaves) == 1 or not (is_small := (own > 0) & (own < fewest)).any():
        return counts
    middle = np.where(own == own.max(axis=1, keepdims=True), (fewest + 1) // 2, fewest // 2)
    counts[leaves] = np.where(is_small, middle, fewest * (own / fewest).round())
    for node in np.setdiff1d(kept, leaves)[::-1]:
        left = tree.nodes[node]["left"]
        counts[node] = counts[left] + counts[left + 1]
    return counts
