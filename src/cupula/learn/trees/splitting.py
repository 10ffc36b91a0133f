"""The best split of one node by Gini impurity, from histograms of its rows.

A split is judged on the patients who answered its question. "Was it answered?" competes as a
split of its own, so an informative blank is used openly and no other blank is given a meaning.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner
from cupula.evaluate.dataset import MOST_CLASSES
from cupula.learn.trees.binning import BLANK, LAST_BIN, Bins
from cupula.learn.trees.nodes import LEAF, Node, below, next_bits

ANY_DEPTH = 2**30
TIE = 1e-9
CELLS_AT_ONCE = 2**13  # keeps the histograms in the processor's nearest cache
MOST_CELLS = CELLS_AT_ONCE + (LAST_BIN + 1) * MOST_CLASSES


class Rules(NamedTuple):
    tries: int
    """How many columns compete for each split."""
    most_tries: int
    """How many may be tried while none can be split."""
    random_cuts: bool = False
    max_depth: int = ANY_DEPTH
    most_errors: float = 0.0
    """A node that gets no more weight wrong than this is a leaf."""
    fewest_rows: int = 1
    """On each side of a split, among those who answered."""


# A row of the cohort in one tree, with the number of times that it was drawn.
SAMPLE = np.dtype([("row", np.uint32), ("label", np.uint16), ("copies", np.uint16)])
COLUMN = np.dtype([("number", np.uint32), ("size", np.uint16), ("unordered", np.uint16)])
# Memory to split one node. It is a record because numba counts references to arrays, slowly.
WORKSPACE = np.dtype(
    [
        ("by_label", np.uint32, MOST_CLASSES),
        ("renumbered", np.uint32, MOST_CLASSES),  # each class's place among those present
        ("classes", np.intp),  # how many are present; the rest count them by that place
        ("weights", float, MOST_CLASSES + 1),
        ("totals", float, MOST_CLASSES + 1),
        ("answered", float, MOST_CLASSES),
        ("left", float, MOST_CLASSES),
        ("first_slot", np.uint32, CELLS_AT_ONCE),  # where each counted column's bins begin
        ("seen", np.uint8, MOST_CELLS),  # whether any row is in each slot
        ("histogram", np.int32, MOST_CELLS),  # how many of each class are
        ("order", np.uint32, LAST_BIN + 1),  # one column's seen slots, in the order of cutting
        ("keys", float, LAST_BIN),
        ("best_gain", float),
    ],
    align=True,
)
Samples: TypeAlias = NDArray[np.void]
Columns: TypeAlias = NDArray[np.void]
Workspace: TypeAlias = Any
Column: TypeAlias = Any


@inner
def split_node(
    bins: Bins,
    work: Workspace,
    samples: Samples,
    columns: Columns,
    rules: Rules,
    bits: np.uint64,
    node: Node,
) -> None:
    """Write the best split into the node, if one is found."""
    work["best_gain"], tried = -1.0, 0
    while tried < (rules.most_tries if node["column"] == LEAF else rules.tries):
        first, slots = tried, 0
        while tried == first or (tried < rules.tries and slots * work["classes"] < CELLS_AT_ONCE):
            if rules.tries < len(columns):
                bits = next_bits(bits)
                _swap(columns[tried], columns[tried + below(bits, len(columns) - tried)])
            work["first_slot"][tried - first] = slots
            slots, tried = slots + columns[tried]["size"], tried + 1
        _histograms(bins, work, samples, node, columns, first, tried - first, slots)
        for i in range(tried - first):
            bits = next_bits(bits)
            first_slot = np.intp(work["first_slot"][i])
            _try_column(work, columns[first + i], first_slot, rules, bits, node)
    node["gain"] = work["best_gain"]


@inner
def _swap(one: Column, other: Column) -> None:
    one["number"], other["number"] = other["number"], one["number"]
    one["size"], other["size"] = other["size"], one["size"]
    one["unordered"], other["unordered"] = other["unordered"], one["unordered"]


@inner
def _histograms(
    bins: Bins,
    work: Workspace,
    samples: Samples,
    node: Node,
    columns: Columns,
    first: int,
    count: int,
    slots: int,
) -> None:
    """Fill the histograms of several columns in one pass over the rows."""
    classes = np.uint64(work["classes"])
    for slot in range(slots):
        work["seen"][slot] = 0
    for cell in range(slots * work["classes"]):
        work["histogram"][cell] = 0
    for position in range(node["start"], node["end"]):
        sample = samples[position]
        row, copies = sample["row"], sample["copies"]
        own_class = work["renumbered"][sample["label"]]
        for i in range(count):
            slot = work["first_slot"][i] + bins[columns[np.uint32(first + i)]["number"], row]
            work["histogram"][slot * classes + own_class] += copies
            work["seen"][slot] = 1


@inner
def _try_column(
    work: Workspace, column: Column, first: Any, rules: Rules, bits: np.uint64, node: Node
) -> None:
    """Write this column's split into the node if it is the best so far."""
    classes, count, random_cuts = work["classes"], 0, rules.random_cuts
    for slot in range(first + 1, first + column["size"]):
        work["order"][np.uint32(count)] = slot
        count += work["seen"][np.uint32(slot)]
    has_blanks = work["seen"][np.uint32(first + BLANK)]
    if count + has_blanks < 2:
        return

    answered = squares = blank = blank_squares = whole_squares = 0.0
    for c in range(classes):
        unanswered = _weight(work, np.uint32(first + BLANK), c)
        work["answered"][c] = work["totals"][c] - unanswered
        answered, squares = answered + work["answered"][c], squares + work["answered"][c] ** 2
        blank, blank_squares = blank + unanswered, blank_squares + unanswered**2
        whole_squares += work["totals"][c] ** 2
    purity = squares / answered  # higher means less Gini impurity
    if has_blanks and (rules.fewest_rows == 1 or _can_split_on_blanks(work, first, count, rules)):
        gain = purity + blank_squares / blank - whole_squares / (answered + blank)
        if gain > work["best_gain"] + TIE:
            work["best_gain"], node["column"], node["blank_share"] = gain, column["number"], 0
            _send_left_up_to(node, LAST_BIN)

    # Levels sorted by one class's share hold the best split for that class (Breiman).
    regroup = column["unordered"] and count > 2
    low, high = 0, count - 2
    if random_cuts:
        low = high = below(bits, count - 1)
    for target in range(classes if regroup and classes > 2 and not random_cuts else 1):
        if regroup:
            _sort_levels(work, count, target, random_cuts, bits)
        if rules.fewest_rows > 1:
            low, high = _cuts_allowed(work, count, rules.fewest_rows)
        sides, cut, weight = _best_cut(work, count, answered, low, high)
        if sides - purity > work["best_gain"] + TIE:
            work["best_gain"], node["column"] = sides - purity, column["number"]
            node["blank_share"] = weight / answered
            if column["unordered"]:
                _send_levels_left(node, work, first, cut, count)
            else:
                between = (np.intp(work["order"][cut]) + np.intp(work["order"][cut + 1]) - 1) >> 1
                _send_left_up_to(node, between - first)


@inner
def _weight(work: Workspace, slot: np.uint32, c: int) -> float:
    cell = np.uint64(slot * work["classes"] + c)
    return work["histogram"][cell] * work["weights"][c]  # type: ignore[no-any-return]


@inner
def _rows(work: Workspace, slot: np.uint32) -> int:
    rows = 0
    for c in range(work["classes"]):
        rows += work["histogram"][np.uint64(slot * work["classes"] + c)]
    return rows


@inner
def _can_split_on_blanks(work: Workspace, first: int, count: int, rules: Rules) -> bool:
    answered = 0
    for position in range(count):
        answered += _rows(work, work["order"][position])
    return min(answered, _rows(work, np.uint32(first + BLANK))) >= rules.fewest_rows


@inner
def _cuts_allowed(work: Workspace, count: int, fewest: int) -> tuple[int, int]:
    """The first and the last position after which a cut leaves enough rows on both sides."""
    low, high, left, right = -1, count - 1, 0, 0
    while left < fewest and low < count - 1:
        low += 1
        left += _rows(work, work["order"][low])
    while right < fewest and high >= 0:
        right += _rows(work, work["order"][high])
        high -= 1
    return low, high


@inner
def _best_cut(
    work: Workspace, count: int, total: float, low: int, high: int
) -> tuple[float, int, float]:
    """The two sides' purity, the last position that goes left, and the weight that does."""
    best, best_cut, best_weight, weight = -np.inf, 0, 0.0, 0.0
    for cut in range(count - 1):
        slot, left_squares, right_squares = work["order"][cut], 0.0, 0.0
        for c in range(work["classes"]):
            added = _weight(work, slot, c)
            left = work["left"][c] = added + (work["left"][c] if cut else 0.0)
            weight += added
            left_squares += left**2
            right_squares += (work["answered"][c] - left) ** 2
        purity = left_squares / weight + right_squares / (total - weight)
        if purity > best + TIE and low <= cut <= high:
            best, best_cut, best_weight = purity, cut, weight
    return best, best_cut, best_weight


@inner
def _sort_levels(work: Workspace, count: int, target: int, shuffle: bool, bits: np.uint64) -> None:
    keys, order = work["keys"], work["order"]
    for i in range(count):
        slot, bits, total = order[i], next_bits(bits), 0.0
        for c in range(work["classes"]):
            total += _weight(work, slot, c)
        key = below(bits, 2**30) if shuffle else _weight(work, slot, target) / total
        while i and keys[i - 1] > key:
            keys[i], order[i] = keys[i - 1], order[i - 1]
            i -= 1
        keys[i], order[i] = key, slot


@inner
def _send_left_up_to(node: Node, last: int | np.intp) -> None:
    for word in range(4):
        filled = last + 1 - 64 * word
        some = (np.uint64(1) << np.uint64(filled & 63)) - np.uint64(1)
        node["members"][word] = ~np.uint64(0) if filled >= 64 else some * np.uint64(filled > 0)


@inner
def _send_levels_left(node: Node, work: Workspace, first: int, cut: int, count: int) -> None:
    """A level that nobody here gave goes with the larger side."""
    larger_is_left = node["blank_share"] > 0.5
    _send_left_up_to(node, LAST_BIN if larger_is_left else -1)
    for position in range(count):
        if (position <= cut) != larger_is_left:
            level = np.intp(work["order"][position]) - first
            node["members"][level >> 6] ^= np.uint64(1) << np.uint64(level & 63)
