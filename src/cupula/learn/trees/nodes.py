"""A grown tree as flat arrays, and how a patient moves down it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner, kernel
from cupula.learn.trees.binning import BLANK
from cupula.records import Floats, Ints

LEAF = -1

Index = np.unsignedinteger[Any]  # unsigned, so that numba need not check for a negative index


class Nodes(NamedTuple):
    """The root is node 0, and children follow their parent."""

    column: Ints
    """The question asked, or LEAF."""
    left: Ints
    """The left child. The right one comes next."""
    members: NDArray[np.uint64]
    """256 bits for each node: the bins that go left."""
    blank_share: Floats
    """The chance that a blank goes left: as the answered did, or 0 if the split is on blankness."""
    gain: Floats
    label: Ints


@inner
def mix(state: np.uint64) -> np.uint64:
    """SplitMix64: the next of a stream of random bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inner
def below(bits: np.uint64, limit: int) -> int:
    """Random bits as an integer from 0 to limit - 1."""
    return np.int64((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))  # type: ignore[return-value]


@inner
def goes_left(nodes: Nodes, node: Index, answer: Index, row: Index) -> bool:
    """A blank takes a branch by lot, so it is never read as any one answer."""
    if answer == BLANK:
        lot = below(mix(np.uint64(row) << np.uint64(32) | np.uint64(node)), 2**30)
        return bool(lot < nodes.blank_share[node] * 2**30)
    return bool(nodes.members[node, answer >> 6] >> np.uint64(answer & 63) & np.uint64(1))


@inner
def child(nodes: Nodes, node: Index, answer: Index, row: Index) -> np.uint32:
    return np.uint32(nodes.left[node] + 1 - goes_left(nodes, node, answer, row))


@kernel
def tally(nodes: Nodes, bins: NDArray[np.uint8], rows: Ints, labels: Ints, classes: int) -> Floats:
    """How many of these rows pass through each node, by class."""
    counts = np.zeros((len(nodes.column), classes))
    for index in rows:
        row, node = np.uint32(index), np.uint32(0)
        counts[node, labels[row]] += 1
        while nodes.column[node] != LEAF:
            node = child(nodes, node, bins[row, nodes.column[node]], row)
            counts[node, labels[row]] += 1
    return counts
