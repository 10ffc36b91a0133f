"""The best split of one node by Gini impurity, from a histogram of its rows.

A split is judged on the patients who answered its question. "Was it answered?" competes as a
split of its own, so an informative blank is used openly and no other blank is given a meaning.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import kernel
from cupula.learn.trees.binning import BLANK, Binned
from cupula.learn.trees.nodes import LEAF, Nodes, below, mix
from cupula.records import Floats, Ints, Mask

TIE = 1e-9
ON_BLANKNESS = -1


class Bench(NamedTuple):
    """One node's rows, with their classes renumbered to those present, and room to work."""

    rows: NDArray[np.uint32]
    classes: NDArray[np.uint32]
    weights: Floats
    totals: Floats
    columns: Ints
    histogram: Floats
    seen: Mask
    order: Ints
    best_order: Ints
    sums: Floats


@kernel
def new_bench(rows: int, columns: int, classes: int) -> Bench:
    return Bench(
        np.empty(rows, np.uint32),
        np.empty(rows, np.uint32),
        np.empty(rows),
        np.empty(classes),
        np.arange(columns),
        np.zeros((BLANK + 1, classes)),
        np.zeros(BLANK + 1, np.bool_),
        np.empty(BLANK, np.intp),
        np.empty(BLANK, np.intp),
        np.empty(classes),
    )


@kernel
def split_node(
    data: Binned,
    bench: Bench,
    size: int,
    classes: int,
    tries: int,
    random_cuts: bool,
    bits: np.uint64,
    nodes: Nodes,
    node: int,
) -> None:
    """Try `tries` columns, or more until one can be split, and write the best into the node."""
    rows, local, weights, totals, columns, histogram, seen, order, best_order, sums = bench
    best_gain, best_column, best_cut, best_count, best_share = -1.0, LEAF, 0, 0, 0.0
    for tried in range(len(columns)):
        if tried >= tries and best_column != LEAF:
            break
        bits = mix(bits)
        if tries < len(columns):
            drawn = tried + below(bits, len(columns) - tried)
            columns[tried], columns[drawn] = columns[drawn], columns[tried]
        column = columns[tried]

        for i in range(size):
            answer = data.bins[column, rows[i]]
            histogram[answer, local[i]] += weights[i]
            seen[answer] = True
        count = 0
        for answer in range(data.sizes[column]):
            order[count] = answer
            count += seen[answer]

        if count and seen[BLANK]:
            gain = _blankness_gain(histogram, totals, classes)
            if gain > best_gain + TIE:
                best_gain, best_column, best_cut, best_share = gain, column, ON_BLANKNESS, 0.0
        if count > 1:
            # Levels sorted by one class's share hold the best split for that class (Breiman).
            regroup = data.unordered[column] and count > 2
            only_cut = below(mix(~bits), count - 1) if random_cuts else -1
            for target in range(classes if regroup and classes > 2 and not random_cuts else 1):
                if regroup:
                    _sort_levels(histogram, order, count, classes, target, random_cuts, bits)
                gain, cut, share = _best_cut(
                    histogram, order, count, totals, sums, classes, only_cut
                )
                if gain > best_gain + TIE:
                    best_gain, best_column, best_cut, best_share = gain, column, cut, share
                    best_count = count
                    for i in range(count):
                        best_order[i] = order[i]

        for i in range(count + seen[BLANK]):
            answer = order[i] if i < count else BLANK
            seen[answer] = False
            for c in range(classes):
                histogram[answer, c] = 0

    nodes.column[node], nodes.gain[node], nodes.blank_share[node] = (
        best_column,
        best_gain,
        best_share,
    )
    if best_column != LEAF:
        unordered = data.unordered[best_column]
        _write_members(nodes.members, node, best_order, best_count, best_cut, unordered, best_share)


@kernel
def _best_cut(
    histogram: Floats,
    order: Ints,
    count: int,
    totals: Floats,
    left: Floats,
    classes: int,
    only: int,
) -> tuple[float, int, float]:
    """The gain, the last position that goes left, and the share of the weight that does."""
    total = squares = left_weight = 0.0
    for c in range(classes):
        answered = totals[c] - histogram[BLANK, c]
        total += answered
        squares += answered * answered
        left[c] = 0
    best, best_cut, best_weight = -1.0, 0, 0.0
    for cut in range(count - 1):
        left_squares = right_squares = 0.0
        for c in range(classes):
            added = histogram[order[cut], c]
            left[c] += added
            left_weight += added
            right = totals[c] - histogram[BLANK, c] - left[c]
            left_squares += left[c] * left[c]
            right_squares += right * right
        purity = left_squares / left_weight + right_squares / (total - left_weight)
        if purity > best + TIE and (only < 0 or cut == only):
            best, best_cut, best_weight = purity, cut, left_weight
    return best - squares / total, best_cut, best_weight / total


@kernel
def _blankness_gain(histogram: Floats, totals: Floats, classes: int) -> float:
    blank = total = blank_squares = answered_squares = squares = 0.0
    for c in range(classes):
        blank += histogram[BLANK, c]
        total += totals[c]
        blank_squares += histogram[BLANK, c] ** 2
        answered_squares += (totals[c] - histogram[BLANK, c]) ** 2
        squares += totals[c] ** 2
    return blank_squares / blank + answered_squares / (total - blank) - squares / total


@kernel
def _sort_levels(
    histogram: Floats,
    order: Ints,
    count: int,
    classes: int,
    target: int,
    shuffle: bool,
    bits: np.uint64,
) -> None:
    keys = np.empty(count)
    for i in range(count):
        level, weight = order[i], 0.0
        for c in range(classes):
            weight += histogram[level, c]
        bits = mix(bits)
        key = below(bits, 2**30) if shuffle else histogram[level, target] / weight
        while i and keys[i - 1] > key:
            keys[i], order[i] = keys[i - 1], order[i - 1]
            i -= 1
        keys[i], order[i] = key, level


@kernel
def _write_members(
    members: NDArray[np.uint64],
    node: int,
    order: Ints,
    count: int,
    cut: int,
    unordered: bool,
    share: float,
) -> None:
    everything, one = ~np.uint64(0), np.uint64(1)
    if unordered and cut != ON_BLANKNESS:
        # A level that nobody here gave goes with the larger side.
        for word in range(4):
            members[node, word] = everything if share > 0.5 else np.uint64(0)
        for i in range(cut + 1, count) if share > 0.5 else range(cut + 1):
            members[node, order[i] >> 6] ^= one << np.uint64(order[i] & 63)
        return
    going_left = BLANK if cut == ON_BLANKNESS else (order[cut] + order[cut + 1] + 1) // 2
    for word in range(4):
        filled = max(0, going_left - 64 * word)
        members[node, word] = everything if filled >= 64 else (one << np.uint64(filled)) - one
