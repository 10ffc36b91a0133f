"""Grow a classification tree until its leaves are pure."""

import numpy as np

from cupula.compiled import kernel
from cupula.learn.trees.binning import Binned
from cupula.learn.trees.nodes import LEAF, Nodes, goes_left, mix
from cupula.learn.trees.splitting import TIE, new_bench, split_node
from cupula.records import Floats, Ints

ANY_DEPTH = 2**30


@kernel
def grow(
    data: Binned,
    labels: Ints,
    weights: Floats,
    classes: int,
    tries: int,
    random_cuts: bool,
    max_depth: int,
    bits: np.uint64,
) -> Nodes:
    """Rows of weight 0 are left out. `tries` is how many columns compete for each split."""
    rows = np.flatnonzero(weights)
    room = 2 * len(rows)
    nodes = Nodes(
        np.empty(room, np.intp),
        np.empty(room, np.intp),
        np.empty((room, 4), np.uint64),
        np.empty(room),
        np.empty(room),
        np.empty(room, np.intp),
    )
    bench = new_bench(len(rows), len(data.sizes), classes)
    slot = np.empty(classes, np.intp)
    start, end, depth = np.empty((3, room), np.intp)
    start[0], end[0], depth[0] = 0, len(rows), 0
    node, count = -1, 1
    while (node := node + 1) < count:
        size, present = end[node] - start[node], 0
        for c in range(classes):
            slot[c] = -1
        for i in range(size):
            row = rows[start[node] + i]
            if slot[labels[row]] < 0:
                slot[labels[row]], bench.totals[present] = present, 0
                present += 1
            bench.rows[i], bench.classes[i], bench.weights[i] = row, slot[labels[row]], weights[row]
            bench.totals[slot[labels[row]]] += weights[row]
        heaviest = 0.0
        for c in range(classes):
            if slot[c] >= 0 and bench.totals[slot[c]] > heaviest + TIE:
                nodes.label[node], heaviest = c, bench.totals[slot[c]]

        nodes.column[node] = LEAF
        if present > 1 and depth[node] < max_depth:
            bits = mix(bits ^ np.uint64(node))
            split_node(data, bench, size, present, tries, random_cuts, bits, nodes, node)
        if nodes.column[node] == LEAF:
            continue

        low, high = start[node], end[node] - 1
        for i in range(size):  # written to both ends, to spare a branch that cannot be predicted
            row = rows[low] = rows[high] = np.intp(bench.rows[i])
            left = goes_left(nodes, node, data.bins[nodes.column[node], row], row)
            low, high = low + left, high - 1 + left
        nodes.left[node] = count
        start[count], end[count], start[count + 1], end[count + 1] = (
            start[node],
            low,
            low,
            end[node],
        )
        depth[count] = depth[count + 1] = depth[node] + 1
        count += 2

    column, children, members, blank_share, gain, label = nodes
    return Nodes(
        column[:count],
        children[:count],
        members[:count],
        blank_share[:count],
        gain[:count],
        label[:count],
    )
