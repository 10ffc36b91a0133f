"""A tree as an indented outline in SVG: it stays legible on a page however many leaves it has."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cupula.models.model import Model
from cupula.models.tree import Branch, Leaf, Tree
from cupula.reports.page import fill, percent

WIDTH, INDENT, LINE, PADDING, GAP = 820, 24, 17, 4, 5
LETTER, SMALL_LETTER = 7.3, 6.3  # generous widths, so that text fits without being measured
BOLD = 1.15
DEEPEST, SPLITS_PER_PART = 12, 19  # what fits on a printed page


@dataclass(frozen=True)
class Row:
    """One node: the answer that leads to it, its box, and a remark to the right."""

    style: Literal["question", "leaf", "more"]
    y: float
    answer_x: float
    answer: list[str]
    text: list[str]
    remark: list[str]
    elbow: str
    """The SVG path from its parent."""

    @property
    def x(self) -> float:
        return round(self.answer_x + (BOLD * _width(self.answer) + 12 if self.answer else 0))

    @property
    def width(self) -> float:
        return round((BOLD if self.style == "leaf" else 1) * _width(self.text) + 22)

    @property
    def height(self) -> float:
        return LINE * max(len(self.answer), len(self.text), len(self.remark)) + 2 * PADDING


def draw_tree(model: Model) -> list[str]:
    """One drawing, or for a large tree several parts that refer to each other."""
    assert isinstance(model.predictor, Tree)
    tree, roots, drawings = model.predictor, [0], []
    splits_under = [0] * len(tree.nodes)
    for index, node in reversed(list(enumerate(tree.nodes))):
        if isinstance(node, Branch):
            splits_under[index] = 1 + splits_under[node.if_true] + splits_under[node.if_false]
    for root in roots:  # `_rows` appends the root of each later part
        rows = list(_rows(model, tree, root, _opened(tree, root, splits_under), roots))
        size = {"width": WIDTH, "height": rows[-1].y + rows[-1].height + 2}
        drawings.append(
            fill("drawing.svg", __package__, rows=rows, line=LINE, padding=PADDING, **size)
        )
    return drawings


def _opened(tree: Tree, root: int, splits_under: list[int]) -> set[int]:
    """The splits to show in this part: small branches first, so that few parts are needed."""
    opened: set[int] = set()
    depth_of = {root: 0}
    while len(opened) < SPLITS_PER_PART:
        room = SPLITS_PER_PART - len(opened)
        # A branch that would fit in one part is not divided between two.
        fitting = [
            index
            for index, depth in depth_of.items()
            if depth < DEEPEST and splits_under[index] > 0
            and not room < splits_under[index] <= SPLITS_PER_PART
        ]  # fmt: skip
        if not fitting:
            break
        index = min(fitting, key=splits_under.__getitem__)
        split = tree.nodes[index]
        assert isinstance(split, Branch)
        opened.add(index)
        depth_of[split.if_true] = depth_of[split.if_false] = depth_of.pop(index) + 1
    return opened


def _rows(model: Model, tree: Tree, root: int, opened: set[int], roots: list[int]) -> Iterator[Row]:
    questions = {question.name: question for question in model.questions}
    waiting: list[tuple[int, str, Row | None]] = [(root, "", None)]
    y = 1.0
    while waiting:
        index, branch, parent = waiting.pop()
        node = tree.nodes[index]
        if isinstance(node, Leaf):
            row = _row("leaf", y, parent, branch, *_leaf_words(node, model.classes))
        elif index in opened:
            row = _row("question", y, parent, branch, questions[node.question].text)
            if_true, if_false = node.branches(questions[node.question])
            waiting += [(node.if_false, if_false, row), (node.if_true, if_true, row)]
        else:
            roots.append(index)
            row = _row("more", y, parent, branch, f"Continued in part {len(roots)}")
        yield row
        y += row.height + GAP


def _row(
    style: Literal["question", "leaf", "more"],
    y: float,
    parent: Row | None,
    branch: str,
    words: str,
    remark: str = "",
) -> Row:
    answer_x, elbow = 1.0, ""
    if parent:
        answer_x = parent.answer_x + INDENT
        below = PADDING + LINE * len(parent.answer) + 2 if parent.answer else parent.height
        elbow = f"M{parent.answer_x + 8} {parent.y + below}V{y + PADDING + LINE / 2}H{answer_x - 4}"
    answer = textwrap.wrap(branch, 24)
    room = WIDTH - answer_x - BOLD * _width(answer) - 48
    text = textwrap.wrap(words, int(room / LETTER / (2 * BOLD if remark else 1)))
    remarks = textwrap.wrap(remark, max(12, int((room - BOLD * _width(text)) / SMALL_LETTER)))
    return Row(style, y, answer_x, answer, text, remarks, elbow)


def _width(lines: list[str]) -> float:
    return LETTER * max(map(len, lines), default=0)


def _leaf_words(leaf: Leaf, classes: tuple[str, ...]) -> tuple[str, str]:
    assert leaf.label and leaf.probabilities
    chances = dict(zip(classes, leaf.probabilities, strict=True))
    remark = f"{percent(chances.pop(leaf.label))} likely"
    rival = max(chances, key=chances.__getitem__)
    if chances[rival] >= 0.1:
        remark += f"; {rival.replace('_', ' ')} {percent(chances[rival])}"
    return leaf.label.replace("_", " "), f"{remark} · n\N{NBSP}=\N{NBSP}{leaf.patients:,}"
