"""Grow a classification tree until its leaves are pure."""

import numpy as np

from cupula.compiled import inner, kernel
from cupula.learn.trees.binning import Binned
from cupula.learn.trees.nodes import LEAF, Nodes, goes_left, mix
from cupula.learn.trees.splitting import TIE, Bench, Indices, Rules, new_bench, split_node
from cupula.records import Floats, Ints


@kernel
def grow(
    data: Binned, labels: Ints, weights: Floats, classes: int, rules: Rules, bits: np.uint64
) -> Nodes:
    """Rows of weight 0 are left out."""
    rows, size = np.empty(len(weights), np.uint32), 0
    for row in range(len(weights)):
        rows[size] = row
        size += weights[row] > 0
    room = 2 * size
    column, left, label = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room, np.intp)
    members, blank_share, gain = np.empty((room, 4), np.uint64), np.empty(room), np.empty(room)
    nodes, bench = (
        Nodes(column, left, members, blank_share, gain, label),
        new_bench(data, size, classes),
    )
    start, end, depth = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room, np.intp)
    start[0], end[0], depth[0] = 0, size, 0

    node, count = 0, 1
    while node < count:
        size = end[node] - start[node]
        present, label[node] = _seat(bench, rows, start[node], size, labels, weights)
        column[node] = LEAF
        if present > 1 and depth[node] < rules.max_depth:
            own_bits = mix(bits ^ mix(np.uint64(node)))
            split_node(data, bench, size, present, rules, own_bits, nodes, node)
        if column[node] != LEAF:
            middle = _partition(data, bench, rows, start[node], size, nodes, node)
            start[count], end[count] = start[node], middle
            start[count + 1], end[count + 1] = middle, end[node]
            depth[count] = depth[count + 1] = depth[node] + 1
            left[node], count = count, count + 2
        node += 1
    return Nodes(
        column[:count],
        left[:count],
        members[:count],
        blank_share[:count],
        gain[:count],
        label[:count],
    )


@inner
def _seat(
    bench: Bench, rows: Indices, start: int, size: int, labels: Ints, weights: Floats
) -> tuple[int, int]:
    """Put a node's rows on the bench. Gives how many classes they have, and the heaviest."""
    by_label, renumbered = bench.left, bench.renumbered
    for c in range(len(by_label)):
        by_label[c] = 0
    for i in range(size):
        row = bench.rows[i] = rows[np.uint32(start + i)]
        bench.classes[i], bench.weights[i] = labels[row], weights[row]
        by_label[bench.classes[i]] += weights[row]
    present, heaviest, most = 0, 0, 0.0
    for c in range(len(by_label)):
        renumbered[c], bench.totals[np.uint32(present)] = present, by_label[c]
        present += by_label[c] > 0
        if by_label[c] > most + TIE:
            heaviest, most = c, by_label[c]
    return present, heaviest


@inner
def _partition(
    data: Binned, bench: Bench, rows: Indices, start: int, size: int, nodes: Nodes, node: int
) -> int:
    """Move the rows that go left to the front, and give the position of the first that does not."""
    column, low, high = np.uint32(nodes.column[node]), start, start + size - 1
    for i in range(size):  # written to both ends, to spare a branch that cannot be predicted
        row = rows[np.uint32(low)] = rows[np.uint32(high)] = bench.rows[i]
        left = goes_left(nodes, np.uint32(node), data.bins[row, column], row)
        low, high = low + left, high - 1 + left
    return low
