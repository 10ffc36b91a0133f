"""A tree as an indented outline in SVG: it stays legible on a page however many leaves it has."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from cupula.models.model import Model
from cupula.models.tree import Leaf, Split, Tree
from cupula.reports.page import fill, percent

WIDTH, INDENT, LINE, PADDING, GAP = 820, 26, 17, 6, 7
CHARACTER = 7.3  # a generous width at this font size, so that text fits without being measured
DEEPEST = 12
ROWS_PER_PART = 28  # what fits on a printed page


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    answer: list[str]
    """The branch that leads here, shown to the left of the box."""
    answer_x: float
    lines: list[str]
    detail: list[str]
    style: str
    elbow: str
    """The SVG path from its parent."""


def draw_tree(model: Model) -> list[str]:
    """One drawing, or for a large tree several parts that refer to each other."""
    assert isinstance(model.predictor, Tree)
    tree, roots, drawings = model.predictor, [0], []
    sizes = [1] * len(tree.nodes)
    for index, node in reversed(list(enumerate(tree.nodes))):
        if isinstance(node, Split):
            sizes[index] += sizes[node.if_true] + sizes[node.if_false]
    for root in roots:  # grows as parts are set aside
        boxes = list(_lay_out(model, tree, root, _shown(tree, root, sizes), roots))
        height = boxes[-1].y + boxes[-1].height + 2
        drawings.append(
            fill("tree.svg", boxes=boxes, width=WIDTH, height=height, line=LINE, padding=PADDING)
        )
    return drawings


def _shown(tree: Tree, root: int, sizes: list[int]) -> set[int]:
    """The splits to open in this part: whole small branches first, so that few parts are needed."""
    opened: set[int] = set()
    closed = [(root, 0)]
    while len(opened) < ROWS_PER_PART // 2:
        splits = [(i, depth) for i, depth in closed if sizes[i] > 1 and depth < DEEPEST]
        if not splits:
            break
        index, depth = min(splits, key=lambda pair: sizes[pair[0]])
        node = tree.nodes[index]
        assert isinstance(node, Split)
        opened.add(index)
        closed.remove((index, depth))
        closed += [(node.if_true, depth + 1), (node.if_false, depth + 1)]
    return opened


def _lay_out(
    model: Model, tree: Tree, root: int, opened: set[int], roots: list[int]
) -> Iterator[Box]:
    questions = {question.name: question for question in model.questions}
    waiting: list[tuple[int, str, Box | None]] = [(root, "", None)]
    y = 1.0
    while waiting:
        index, branch, parent = waiting.pop()
        node = tree.nodes[index]
        answer = textwrap.wrap(branch, 24, max_lines=6, placeholder="…")
        answer_x = parent.answer_x + INDENT if parent else 1
        x = answer_x + (CHARACTER * max(map(len, answer)) + 12 if answer else 0)
        if isinstance(node, Leaf):
            style, (text, small) = "leaf", _leaf_words(node, model.classes)
        elif index in opened:
            style, text, small = "question", questions[node.question].text, ""
        else:
            roots.append(index)
            style, text, small = "more", f"Continued in part {len(roots)}", ""
        room = int((WIDTH - x - 4 * PADDING) / CHARACTER)
        lines, detail = (
            textwrap.wrap(text, room, max_lines=4, placeholder="…"),
            textwrap.wrap(small, room),
        )
        width = (
            max(CHARACTER * max(map(len, lines), default=0), 6.3 * max(map(len, detail), default=0))
            + 4 * PADDING
        )
        height = LINE * max(len(lines) + len(detail), len(answer)) + 2 * PADDING
        elbow = ""
        if parent:
            top = parent.y + (
                parent.height if not parent.answer else PADDING + LINE * len(parent.answer) + 2
            )
            elbow = f"M{parent.answer_x + 8} {top}V{y + PADDING + LINE / 2}H{answer_x - 5}"
        box = Box(round(x), y, round(width), height, answer, answer_x, lines, detail, style, elbow)
        yield box
        y += height + GAP
        if isinstance(node, Split) and index in opened:
            if_true, if_false = node.branches(questions[node.question])
            waiting += [(node.if_false, if_false, box), (node.if_true, if_true, box)]


def _leaf_words(leaf: Leaf, classes: tuple[str, ...]) -> tuple[str, str]:
    assert leaf.label and leaf.probabilities
    chances = dict(zip(classes, leaf.probabilities, strict=True))
    detail = f"{percent(chances.pop(leaf.label))} likely"
    rival = max(chances, key=chances.__getitem__)
    if chances[rival] >= 0.1:
        detail += f"; {rival.replace('_', ' ')} {percent(chances[rival])}"
    return leaf.label.replace("_", " "), f"{detail} · n = {leaf.patients:,}"
