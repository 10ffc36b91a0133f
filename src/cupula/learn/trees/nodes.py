"""Grown trees as one flat array of nodes, and how a patient moves down them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner, kernel
from cupula.learn.trees.binning import BLANK, Bins
from cupula.records import Floats, Ints

LEAF = -1

NODE = np.dtype(
    [
        ("column", np.int32),  # the question asked, or LEAF
        ("left", np.uint32),  # the left child; the right one comes next
        ("label", np.uint32),
        ("depth", np.uint32),
        ("start", np.uint32),  # its share of the rows, while the tree grows
        ("end", np.uint32),
        ("gain", np.float32),
        ("blank_share", np.float32),  # how often a blank goes left; 0 if it splits on blankness
        ("members", np.uint64, 4),  # 256 bits: the bins that go left
    ]
)
Node = Any
Nodes = NDArray[np.void]
"""Each tree's nodes level by level, so children follow their parent."""
Index = np.unsignedinteger[Any]  # unsigned, so that numba need not check for a negative index


class Trees(NamedTuple):
    nodes: Nodes
    roots: Ints


@inner
def next_bits(state: np.uint64) -> np.uint64:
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
def goes_left(node: Node, answer: Index, row: Index) -> bool:
    """A blank takes a branch at random, so it is never read as any one answer."""
    if answer == BLANK:
        draw = below(next_bits(np.uint64(row) << np.uint64(32) | node["left"]), 2**30)
        return bool(draw < node["blank_share"] * 2**30)
    word = node["members"][np.uint8(answer >> 6)]
    return bool(word >> np.uint64(answer & 63) & np.uint64(1))


@inner
def child(node: Node, answer: Index, row: Index) -> np.uint32:
    return np.uint32(node["left"] + 1 - goes_left(node, answer, row))


@kernel
def leaves_of(nodes: Nodes, roots: Ints, bins: Bins, rows: Ints) -> Ints:
    """Trees by `rows`: the leaf that each reaches."""
    leaves = np.empty((len(roots), len(rows)), np.intp)
    for tree in range(len(roots)):
        for i in range(len(rows)):
            row, at = np.uint32(rows[i]), np.uint32(roots[tree])
            while nodes[at]["column"] != LEAF:
                at = child(nodes[at], bins[np.uint32(nodes[at]["column"]), row], row)
            leaves[tree, i] = at
    return leaves


def tally(nodes: Nodes, bins: Bins, rows: Ints, labels: Ints, classes: int) -> Floats:
    """How many of these rows pass through each node of one tree, by class."""
    leaves = leaves_of(nodes, np.zeros(1, np.intp), bins, rows)[0]
    counts = np.bincount(leaves * classes + labels[rows], minlength=len(nodes) * classes)
    by_node = counts.reshape(-1, classes).astype(float)
    _add_up(nodes, by_node)
    return by_node


@kernel
def _add_up(nodes: Nodes, counts: Floats) -> None:
    for at in range(len(nodes) - 1, -1, -1):
        if nodes[at]["column"] != LEAF:
            left = nodes[at]["left"]
            for c in range(counts.shape[1]):
                counts[at, c] = counts[left, c] + counts[left + 1, c]
