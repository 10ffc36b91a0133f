"""How much accuracy trees lose when each column is shuffled among the rows that they never saw.

A shuffled answer matters only from the node where it first takes a row off its own path. So each
row goes down once, and a walker sets off from each such node.
"""

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner, kernel
from cupula.learn.trees.binning import Bins
from cupula.learn.trees.nodes import LEAF, Nodes, Trees, child
from cupula.records import Floats, Ints, Mask

ROWS_AT_ONCE = 128
WALKER = np.dtype([(field, np.uint32) for field in ("node", "row", "swapped", "answer", "right")])
"""A row on its way down, with a donor's `answer` in the `swapped` column."""
Walkers = NDArray[np.void]
Indices = NDArray[np.uint32]


def accuracy_drops(
    trees: Trees, bins: Bins, labels: Ints, unseen: Mask, random: np.random.Generator
) -> Floats:
    """For each column, summed over the trees. `unseen` is trees by rows."""
    shuffled, columns = random.permutation(len(labels)), len(bins)
    drops, walkers = np.zeros(columns), np.empty(ROWS_AT_ONCE * columns + 1, WALKER)
    # One permutation of the rows, rotated by a different amount, serves every column.
    turns = (random.random((len(unseen), columns)) * unseen.sum(axis=1)[:, None]).astype(int)
    for root, left_out, turn in zip(trees.roots, unseen[:, shuffled], turns, strict=True):
        _add_drops(trees.nodes, root, bins, labels, shuffled[left_out], turn, walkers, drops)
    return drops


@kernel
def _add_drops(
    nodes: Nodes,
    root: int,
    bins: Bins,
    labels: Ints,
    rows: Ints,
    turn: Ints,
    walkers: Walkers,
    drops: Floats,
) -> None:
    diverted = np.full(len(bins), -1)  # by column: the last row that it took off its path
    moving, count = np.empty(len(walkers), np.uint32), 0
    for i in range(len(rows)):
        row, at, first = np.uint32(rows[i]), np.uint32(root), count
        while nodes[at]["column"] != LEAF:
            node = nodes[at]
            column = np.uint32(node["column"])
            turned = i + turn[column]
            donor = rows[np.uint32(turned - len(rows) * (turned >= len(rows)))]
            answer = bins[column, np.uint32(donor)]
            at, detour = child(node, bins[column, row], row), child(node, answer, row)
            # Always written and sometimes kept, which avoids a mispredicted branch.
            walker = walkers[np.uint32(count)]
            walker["node"], walker["row"] = detour, row
            walker["swapped"], walker["answer"] = column, answer
            is_new = (detour != at) & (diverted[column] != i)
            diverted[column] += is_new * (i - diverted[column])
            count += is_new
        for each in range(first, count):
            walkers[np.uint32(each)]["right"] = nodes[at]["label"] == labels[row]

        if (i + 1) % ROWS_AT_ONCE == 0 or i + 1 == len(rows):
            _descend(nodes, bins, walkers, count, moving)
            for each in range(count):
                walker = walkers[each]
                is_right = nodes[walker["node"]]["label"] == labels[walker["row"]]
                drops[walker["swapped"]] += (1.0 * walker["right"] - is_right) / len(rows)
            count = 0


@inner
def _descend(nodes: Nodes, bins: Bins, walkers: Walkers, count: int, moving: Indices) -> None:
    """Take each walker to its leaf. All move a step at a time, so that their steps overlap."""
    left = 0
    for index in range(count):
        moving[np.uint32(left)] = index
        left += nodes[walkers[index]["node"]]["column"] != LEAF
    while left:
        count, left = left, 0
        for i in range(count):
            walker = walkers[moving[i]]
            node = nodes[walker["node"]]
            column, row = np.uint32(node["column"]), walker["row"]
            answer = (
                np.uint8(walker["answer"]) if column == walker["swapped"] else bins[column, row]
            )
            walker["node"] = child(node, answer, row)
            moving[np.uint32(left)] = moving[i]
            left += nodes[walker["node"]]["column"] != LEAF
