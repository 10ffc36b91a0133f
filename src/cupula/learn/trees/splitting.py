"""The best split of one node by Gini impurity, from histograms of its rows.

A split is judged on the patients who answered its question. "Was it answered?" competes as a
split of its own, so an informative blank is used openly and no other blank is given a meaning.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner, kernel
from cupula.learn.trees.binning import BLANK, LAST_BIN, Binned
from cupula.learn.trees.nodes import LEAF, Nodes, below, mix
from cupula.records import Floats, Mask

ANY_DEPTH = 2**30
TIE = 1e-9
ON_BLANKNESS = -1
COLUMNS_AT_ONCE = 32  # keeps their histograms in the processor's cache

Indices = NDArray[np.uint32]


class Rules(NamedTuple):
    tries: int
    """How many columns compete for each split."""
    most_tries: int
    """How many may be tried while none can be split."""
    random_cuts: bool = False
    max_depth: int = ANY_DEPTH


class Bench(NamedTuple):
    """One node's rows, and room to work on them."""

    rows: Indices
    classes: Indices
    weights: Floats
    renumbered: Indices
    """Each class's position among those present, which is how the rest count them."""
    totals: Floats
    columns: Indices
    """Every column, in the order that they are tried."""
    first_slot: Indices
    """Where the bins of each column now being tried begin, in `seen` and `histogram`."""
    seen: Mask
    histogram: Floats
    """The weight of each class in each slot."""
    order: Indices
    """The slots in use of the column being tried, in the order that they are cut."""
    best_bins: Indices
    keys: Floats
    answered: Floats
    left: Floats


@kernel
def new_bench(data: Binned, rows: int, classes: int) -> Bench:
    slots = COLUMNS_AT_ONCE * (LAST_BIN + 1)
    columns = np.empty(len(data.sizes), np.uint32)
    for column in range(len(columns)):
        columns[column] = column
    return Bench(
        np.empty(rows, np.uint32),
        np.empty(rows, np.uint32),
        np.empty(rows),
        np.empty(classes, np.uint32),
        np.empty(classes),
        columns,
        np.empty(COLUMNS_AT_ONCE, np.uint32),
        np.empty(slots, np.bool_),
        np.empty(slots * classes),
        np.empty(LAST_BIN + 1, np.uint32),
        np.empty(LAST_BIN, np.uint32),
        np.empty(LAST_BIN),
        np.empty(classes),
        np.empty(classes),
    )


@inner
def split_node(
    data: Binned,
    bench: Bench,
    size: int,
    classes: int,
    rules: Rules,
    bits: np.uint64,
    nodes: Nodes,
    node: int,
) -> None:
    """Write the best split into the node, or LEAF if none was found."""
    columns, order, tries, random_cuts = bench.columns, bench.order, rules.tries, rules.random_cuts
    best_gain, best_column, best_cut, best_count, best_share = -1.0, LEAF, 0, 0, 0.0
    whole = _sums(bench.totals, classes)
    tried = 0
    while tried < (tries if best_column != LEAF else rules.most_tries):
        batch = max(1, min(COLUMNS_AT_ONCE, tries - tried))
        for i in range(tried, tried + batch if tries < len(columns) else 0):
            bits = mix(bits)
            drawn = i + below(bits, len(columns) - i)
            columns[i], columns[drawn] = columns[drawn], columns[i]
        _count(data, bench, size, classes, columns[tried : tried + batch])

        for i in range(batch):
            column, first, count = columns[tried + i], bench.first_slot[i], 0
            for slot in range(first + 1, first + data.sizes[column]):
                order[np.uint32(count)] = slot
                count += bench.seen[np.uint32(slot)]
            answered, sums = bench.totals, whole
            if count and bench.seen[first + BLANK]:
                answered, blank = bench.answered, bench.histogram[first * classes :]
                for c in range(classes):
                    answered[c] = bench.totals[c] - blank[c]
                sums = _sums(answered, classes)
                gain = sums[1] + _sums(blank, classes)[1] - whole[1]
                if gain > best_gain + TIE:
                    best_gain, best_column, best_cut, best_share = gain, column, ON_BLANKNESS, 0.0
            if count < 2:
                continue
            # Levels sorted by one class's share hold the best split for that class (Breiman).
            regroup = data.unordered[column] and count > 2
            only_cut = below(mix(~bits ^ mix(np.uint64(i))), count - 1) if random_cuts else -1
            for target in range(classes if regroup and classes > 2 and not random_cuts else 1):
                if regroup:
                    _sort_levels(
                        bench, count, classes, target, random_cuts, bits + np.uint64(1 + i)
                    )
                purity, cut, weight = _best_cut(bench, count, answered, sums[0], classes, only_cut)
                if purity - sums[1] > best_gain + TIE:
                    best_gain, best_column, best_cut = purity - sums[1], column, cut
                    best_count, best_share = count, weight / sums[0]
                    for position in range(count):
                        bench.best_bins[position] = order[position] - first
        tried += batch

    nodes.column[node], nodes.gain[node] = best_column, best_gain
    if best_column != LEAF:
        nodes.blank_share[node] = best_share
        bins, unordered = bench.best_bins[:best_count], data.unordered[best_column]
        _write_members(nodes.members[node], bins, best_cut, unordered, best_share)


@inner
def _count(data: Binned, bench: Bench, size: int, classes: int, columns: Indices) -> None:
    """Fill the histograms of several columns in one pass over the rows."""
    slots = 0
    for i in range(len(columns)):
        bench.first_slot[i] = slots
        slots += data.sizes[columns[i]]
    for slot in range(slots):
        bench.seen[slot] = False
    for cell in range(slots * classes):
        bench.histogram[cell] = 0
    for position in range(size):
        answers, weight = data.bins[bench.rows[position]], bench.weights[position]
        own_class = np.uint64(bench.renumbered[bench.classes[position]])
        for i in range(len(columns)):
            slot = bench.first_slot[i] + answers[columns[i]]
            bench.histogram[np.uint64(slot) * np.uint64(classes) + own_class] += weight
            bench.seen[np.uint64(slot)] = True


@inner
def _sums(weights: Floats, classes: int) -> tuple[float, float]:
    """A group's weight, and its purity: the more of that, the less Gini impurity."""
    total = squares = 0.0
    for c in range(classes):
        total += weights[c]
        squares += weights[c] ** 2
    return total, squares / total


@inner
def _best_cut(
    bench: Bench, count: int, answered: Floats, total: float, classes: int, only: int
) -> tuple[float, int, float]:
    """The two sides' purity, the last position that goes left, and the weight that does."""
    best, best_cut, best_weight, weight = -1.0, 0, 0.0, 0.0
    for cut in range(count - 1):
        start, left_squares, right_squares = bench.order[cut] * np.uint64(classes), 0.0, 0.0
        for c in range(classes):
            added = bench.histogram[start + np.uint64(c)]
            left = bench.left[c] = added + (bench.left[c] if cut else 0.0)
            weight += added
            left_squares += left**2
            right_squares += (answered[c] - left) ** 2
        purity = left_squares / weight + right_squares / (total - weight)
        if purity > best + TIE and (only < 0 or cut == only):
            best, best_cut, best_weight = purity, cut, weight
    return best, best_cut, best_weight


@inner
def _sort_levels(
    bench: Bench, count: int, classes: int, target: int, shuffle: bool, bits: np.uint64
) -> None:
    keys, order = bench.keys, bench.order
    for i in range(count):
        slot, bits = order[i], mix(bits)
        weights = bench.histogram[slot * classes :]
        key = below(bits, 2**30) if shuffle else weights[target] / _sums(weights, classes)[0]
        while i and keys[i - 1] > key:
            keys[i], order[i] = keys[i - 1], order[i - 1]
            i -= 1
        keys[i], order[i] = key, slot


@inner
def _write_members(
    members: NDArray[np.uint64], bins: Indices, cut: int, unordered: bool, share: float
) -> None:
    everything, one = ~np.uint64(0), np.uint64(1)
    if unordered and cut != ON_BLANKNESS:
        # A level that nobody here gave goes with the larger side.
        for word in range(4):
            members[word] = everything if share > 0.5 else np.uint64(0)
        for level in bins[cut + 1 :] if share > 0.5 else bins[: cut + 1]:
            members[level >> 6] ^= one << np.uint64(level & 63)
        return
    last = (
        LAST_BIN if cut == ON_BLANKNESS else (np.intp(bins[cut]) + np.intp(bins[cut + 1]) - 1) // 2
    )
    for word in range(4):
        filled = max(0, last + 1 - 64 * word)
        members[word] = everything if filled >= 64 else (one << np.uint64(filled)) - one
