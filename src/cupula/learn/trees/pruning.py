"""Cost-complexity pruning on weighted misclassification, as in Breiman's CART and R's rpart."""

from dataclasses import dataclass

import numpy as np

from cupula.compiled import kernel
from cupula.learn.trees.nodes import LEAF, Nodes
from cupula.records import Floats, Mask


@dataclass(frozen=True)
class Prunable:
    """A grown tree that can be read at any alpha, the error that one more leaf must save."""

    nodes: Nodes
    counts: Floats
    """Patients at each node, by class and unweighted."""
    leaf_from: Floats
    leaf_until: Floats
    """A node is a leaf of the pruned tree while leaf_from <= alpha < leaf_until."""

    @classmethod
    def of(cls, nodes: Nodes, counts: Floats, class_weights: Floats) -> "Prunable":
        risk = misclassified(nodes, counts, class_weights) / (counts[0] @ class_weights)
        leaf_from, leaf_until = np.zeros(len(nodes)), np.full(len(nodes), np.inf)
        _lifetimes(nodes, risk, leaf_from, leaf_until)
        return cls(nodes, counts, leaf_from, leaf_until)

    @property
    def alphas(self) -> Floats:
        """One alpha for each distinct subtree, from the largest to the root alone."""
        steps = np.unique(self.leaf_from.round(12))
        return np.append(np.sqrt(steps[:-1] * steps[1:]), 1.0).clip(min=1e-11)

    def leaves(self, alpha: float) -> Mask:
        return (self.leaf_from <= alpha) & (alpha < self.leaf_until)

    def over_leaves(self, values: Floats, alphas: Floats) -> Floats:
        """The sum of a value over the leaves, at every alpha in one pass."""
        begins, ends = np.searchsorted(alphas, [self.leaf_from, self.leaf_until])
        room = len(alphas) + 1
        changes = np.bincount(begins, values, room) - np.bincount(ends, values, room)
        return changes.cumsum()[:-1]


def misclassified(nodes: Nodes, counts: Floats, class_weights: Floats) -> Floats:
    """The weight of the counted patients that each node would get wrong as a leaf."""
    right = counts[np.arange(len(counts)), nodes["label"]] * class_weights[nodes["label"]]
    return np.asarray(counts @ class_weights - right)


@kernel
def _lifetimes(nodes: Nodes, risk: Floats, collapse: Floats, until: Floats) -> None:
    """Fill in the alphas at which each node becomes a leaf, and is itself pruned away."""
    column, left, waiting = nodes["column"], nodes["left"], np.empty(len(nodes), np.intp)
    for node in range(len(risk) - 1, -1, -1):
        # Iterate: pruning the branch at one alpha gives the next, up to the critical value.
        while column[node] != LEAF:
            waiting[0], waiting[1], pending = left[node], left[node] + 1, 2
            branch_risk, leaves = 0.0, 0
            while pending:
                pending -= 1
                inner = waiting[pending]
                if collapse[inner] > collapse[node]:
                    waiting[pending], waiting[pending + 1] = left[inner], left[inner] + 1
                    pending += 2
                else:
                    branch_risk, leaves = branch_risk + risk[inner], leaves + 1
            alpha = (risk[node] - branch_risk) / (leaves - 1)
            if alpha <= collapse[node] + 1e-14:
                break
            collapse[node] = alpha

    for node in range(len(risk)):
        if collapse[node] > until[node]:
            collapse[node] = until[node]
        if column[node] != LEAF:
            until[left[node]] = until[left[node] + 1] = collapse[node]
