"""A decision tree that never reads an unanswered question as "no".

Where a split knows how its patients divided, an unanswered question is averaged over both
branches. Where it does not, the tree declines and names the outcomes still possible.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from cupula.errors import listing
from cupula.forms.questions import Question, Sheet
from cupula.models.predictor import AVERAGED_OVER, Predictions, Predictor, is_distribution, require
from cupula.records import Floats, Ints, Mask, Probability, Record


class Branch(Record, frozen=True, tag_field="node", tag="split", omit_defaults=True):
    question: str
    test: Literal["is_yes", "at_most", "below", "one_of", "is_answered"]
    if_true: int
    if_false: int
    value: float = 0
    levels: tuple[str, ...] = ()
    share_true: Probability | None = None
    """Of the patients who answered it here."""

    def holds(self, question: Question, codes: Floats) -> Mask:
        match self.test:
            case "is_yes":
                return np.asarray(codes == 1)
            case "at_most":
                return codes <= self.value
            case "below":
                return codes < self.value
            case "one_of":
                return np.isin(codes, [question.levels.index(level) for level in self.levels])
            case "is_answered":
                return ~np.isnan(codes)

    def branches(self, question: Question) -> tuple[str, str]:
        """The wording of the true branch and of the false one."""
        match self.test:
            case "is_yes":
                return "Yes", "No"
            case "at_most":
                value = question.describe(self.value)
                return f"{value} or less", f"More than {value}"
            case "below":
                value = question.describe(self.value)
                return f"Under {value}", f"{value} or more"
            case "one_of":
                worded = dict(zip(question.levels, question.options, strict=True))
                inside = [worded.pop(level) for level in self.levels]
                return listing(inside, "or"), listing(list(worded.values()), "or")
            case "is_answered":
                return "Answered", "Not answered"


class Leaf(Record, frozen=True, tag_field="node", tag="leaf", omit_defaults=True):
    label: str | None
    """None if the leaf declines, for the reason in its note."""
    probabilities: tuple[Probability, ...] | None = None
    patients: int | None = None
    status: Literal["fitted", "stated", "partly stated", "inferred", "not described"] = "fitted"
    note: str = ""


class Tree(Predictor, frozen=True, tag="tree"):
    nodes: tuple[Branch | Leaf, ...]
    """The root first, and every node before its children."""
    class_weights: tuple[Annotated[float, Meta(ge=0)], ...] | None = None
    """What the tree was grown with; they pick the label when leaves are averaged."""

    @cached_property
    def asks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(n.question for n in self.nodes if isinstance(n, Branch)))

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        splits = {i: node for i, node in enumerate(self.nodes) if isinstance(node, Branch)}
        children = sorted(i for split in splits.values() for i in (split.if_true, split.if_false))
        require(self.nodes and children == list(range(1, len(self.nodes))), "it is not a tree")
        for index, split in splits.items():
            require(min(split.if_true, split.if_false) > index, "a node follows its child")
            question = questions[split.question]
            fits = {
                "is_yes": question.type == "yes_no",
                "one_of": split.levels and set(split.levels) < set(question.levels),
                "is_answered": True,
            }.get(split.test, question.type == "number")
            require(fits, f"a split does not fit the question {question.name}")
        averaged = any(split.share_true is not None for split in splits.values())
        for leaf in (node for node in self.nodes if isinstance(node, Leaf)):
            require(leaf.label in classes if leaf.label else leaf.note, "a leaf has no class")
            if leaf.probabilities is not None or averaged:
                sums_to_one = is_distribution(leaf.probabilities or (), len(classes))
                require(sums_to_one, "a leaf's probabilities do not add up to 1")
        require(len(self.class_weights or classes) == len(classes), "it needs a weight per class")

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        predictions = Predictions.blank(len(sheet), len(classes))
        predictions.probabilities[:] = 0
        averaged = np.zeros((len(sheet), len(self.asks)), bool)
        column = {name: index for index, name in enumerate(self.asks)}
        stuck = []
        for index, rows, shares in self._walk(sheet):
            node = self.nodes[index]
            if isinstance(node, Leaf):
                probabilities = node.probabilities or [np.nan] * len(classes)
                predictions.probabilities[rows] += np.outer(shares, probabilities)
                predictions.notes[rows] = node.note
                if node.label:
                    predictions.labels[rows] = classes.index(node.label)
            elif node.test != "is_answered":
                blank = rows[np.isnan(sheet[node.question][rows])]
                averaged[blank, column[node.question]] = True
                if node.share_true is None:
                    stuck.append((blank, index, node.question))
        if (mixed := averaged.any(axis=1)).any():
            weighted = predictions.probabilities[mixed] * (self.class_weights or 1)
            predictions.labels[mixed] = weighted.argmax(axis=1)
            predictions.notes[mixed] = ""  # no single leaf's note applies
            predictions.add_listing(averaged, self.asks, AVERAGED_OVER)
            unanswered = np.isnan(sheet.only(self.asks).codes).all(axis=1)
            predictions.decline(mixed & unanswered, "None of the model's questions was answered.")
        for rows, index, name in stuck:
            if len(rows):
                possible = listing(self._labels_under(index), "or")
                predictions.decline(rows, f"Not answered: {name}. Still possible: {possible}.")
        if self.class_weights:
            _note_likelier(predictions, classes)
        return predictions

    def next_question(self, patient: Sheet, askable: Sequence[str]) -> str | None:
        reached = (self.nodes[index] for index, _, _ in self._walk(patient))
        names = (node.question for node in reached if isinstance(node, Branch))
        return next((name for name in names if name in askable), None)

    def questions_asked(self, sheet: Sheet) -> Ints:
        """How many different questions each patient meets on the way down."""
        met = np.zeros(sheet.codes.shape, bool)
        for index, rows, _ in self._walk(sheet):
            if isinstance(node := self.nodes[index], Branch):
                met[rows, sheet.position[node.question]] = True
        return np.asarray(met.sum(axis=1))

    def _walk(self, sheet: Sheet) -> Iterator[tuple[int, Ints, Floats]]:
        """Each node that is reached, with the rows that reach it and how much of each does."""
        waiting = [(0, np.arange(len(sheet)), np.ones(len(sheet)))]
        while waiting:
            index, rows, shares = waiting.pop()
            yield index, rows, shares
            if isinstance(split := self.nodes[index], Leaf):
                continue
            codes = sheet[split.question][rows]
            true = split.holds(sheet.question(split.question), codes).astype(float)
            if split.test != "is_answered":
                true[np.isnan(codes)] = np.nan if split.share_true is None else split.share_true
            for child, part in ((split.if_false, 1 - true), (split.if_true, true)):
                if (going := part > 0).any():
                    waiting.append((child, rows[going], (shares * part)[going]))

    def _labels_under(self, index: int) -> list[str]:
        labels, waiting = [], [index]
        while waiting:
            if isinstance(node := self.nodes[waiting.pop()], Branch):
                waiting += [node.if_false, node.if_true]
            elif node.label:
                labels.append(node.label)
        return list(dict.fromkeys(labels))


def _note_likelier(predictions: Predictions, classes: Sequence[str]) -> None:
    """Say so wherever class weights chose a label that is not the most probable one."""
    chances, rows = predictions.probabilities, np.arange(len(predictions.labels))
    best, flags = chances.argmax(axis=1), np.zeros(chances.shape, bool)
    flags[rows, best] = chances[rows, predictions.labels] < chances[rows, best]
    predictions.add_listing(flags, classes, "Class weights chose this label; {} is more probable.")
