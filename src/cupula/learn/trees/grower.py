"""Grow classification trees until their leaves are pure."""

import numpy as np
from numpy.typing import NDArray

from cupula.compiled import inner, kernel
from cupula.learn.trees.binning import Binned, Bins
from cupula.learn.trees.nodes import LEAF, NODE, Node, Nodes, Trees, goes_left, next_bits
from cupula.learn.trees.splitting import (
    COLUMN,
    SAMPLE,
    TIE,
    WORKSPACE,
    Columns,
    Rules,
    Samples,
    Workspace,
    split_node,
)
from cupula.records import Floats, Ints

Seeds = NDArray[np.uint64]


def grow(
    data: Binned, labels: Ints, copies: Ints, class_weights: Floats, rules: Rules, seeds: Seeds
) -> Trees:
    """A tree for each seed. `copies`, trees by rows, says how many times each row counts."""
    columns, samples = np.empty(len(data.sizes), COLUMN), np.empty(len(labels), SAMPLE)
    columns["number"] = np.arange(len(columns))
    columns["size"], columns["unordered"] = data.sizes, data.unordered
    nodes, roots = np.empty(2 * np.count_nonzero(copies), NODE), np.empty(len(seeds), np.intp)
    memory = np.empty(1, WORKSPACE), samples, columns
    count = _grow(data.bins, labels, copies, class_weights, rules, seeds, *memory, nodes, roots)
    return Trees(nodes[:count], roots)


@kernel
def _grow(
    bins: Bins,
    labels: Ints,
    copies: Ints,
    class_weights: Floats,
    rules: Rules,
    seeds: Seeds,
    workspaces: NDArray[np.void],
    samples: Samples,
    columns: Columns,
    nodes: Nodes,
    roots: Ints,
) -> int:
    work, count = workspaces[0], 0
    for tree in range(len(seeds)):
        size = 0
        for row in range(len(labels)):
            sample = samples[np.uint32(size)]
            sample["row"], sample["label"], sample["copies"] = row, labels[row], copies[tree, row]
            size += copies[tree, row] > 0
        roots[tree] = at = count
        nodes[at]["start"], nodes[at]["end"], nodes[at]["depth"] = 0, size, 0
        bits, count = seeds[tree], count + 1
        while at < count:
            node, bits, at = nodes[at], next_bits(bits), at + 1
            errors = _count_classes(work, samples, node, class_weights)
            node["column"], node["left"], node["gain"] = LEAF, count, 0
            if errors > rules.most_errors and node["depth"] < rules.max_depth:
                split_node(bins, work, samples, columns, rules, ~bits, node)
            if node["column"] != LEAF:
                left, right, count = nodes[count], nodes[count + 1], count + 2
                left["start"], right["end"] = node["start"], node["end"]
                left["end"] = right["start"] = _partition(bins, samples, node)
                left["depth"] = right["depth"] = node["depth"] + 1
    return count


@inner
def _count_classes(work: Workspace, samples: Samples, node: Node, class_weights: Floats) -> float:
    """Count the node's classes and label it. Gives the weight that it misclassifies."""
    for label in range(len(class_weights)):
        work["by_label"][label] = 0
    for i in range(node["start"], node["end"]):
        work["by_label"][samples[i]["label"]] += samples[i]["copies"]
    present, total, most = 0, 0.0, 0.0
    for label in range(len(class_weights)):
        weight = work["by_label"][label] * class_weights[label]
        work["renumbered"][label] = present
        work["weights"][np.uint32(present)] = class_weights[label]
        work["totals"][np.uint32(present)] = weight
        present, total = present + (weight > 0), total + weight
        if weight > most + TIE:
            node["label"], most = label, weight
    work["classes"] = present
    return total - most


@inner
def _partition(bins: Bins, samples: Samples, node: Node) -> int:
    """Move the rows that go left to the front, and give the position of the first that does not."""
    column, low = np.uint32(node["column"]), np.intp(node["start"])
    for i in range(node["start"], node["end"]):
        # Always swapped and sometimes kept, which avoids a mispredicted branch.
        own, other = samples[i], samples[np.uint32(low)]
        row, label, copies = own["row"], own["label"], own["copies"]
        own["row"], own["label"], own["copies"] = other["row"], other["label"], other["copies"]
        other["row"], other["label"], other["copies"] = row, label, copies
        low += goes_left(node, bins[column, row], row)
    return low  # type: ignore[return-value]
