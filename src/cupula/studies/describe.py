"""The table of patients by group: counts, and means with SDs or medians with quartiles."""

from collections.abc import Iterator, Sequence

import numpy as np

from cupula.errors import listing
from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST
from cupula.forms.questions import Question, Sheet
from cupula.records import Floats, Ints, Record
from cupula.studies.disclosure import described, few_differ, is_small, quantiles, withheld

MOST_LEVELS = 12
MOST_SKEW = 1  # above this, a mean and an SD would mislead
OUTLIER_SD_RATIO = 2  # the SD with the most extreme value, over the SD without it


class Cell(Record, frozen=True, omit_defaults=True):
    answered: int
    count: int | None = None
    """None for a number, or where the disclosure gate withholds it."""
    mean: float | None = None
    sd: float | None = None
    quartiles: tuple[float, ...] = ()
    """Lower quartile, median and upper quartile. A skewed number has these, and no mean or SD."""


class Characteristic(Record, frozen=True):
    question: str
    text: str
    level: str
    """Empty for a number."""
    missing: int
    cells: tuple[Cell, ...]
    """Everyone who is described, then each group."""


def describe(
    sheet: Sheet, groups: Ints, group_count: int, patients: Ints
) -> tuple[Characteristic, ...]:
    """Each patient counts once in a group, by their first row."""
    shown, groups = described(sheet, groups, patients)
    blanks, rows = np.isnan(shown.codes).sum(axis=0).tolist(), []
    members = [np.arange(len(groups)), *(np.flatnonzero(groups == g) for g in range(group_count))]
    for question, codes, missing in zip(shown.questions, shown.codes.T, blanks, strict=True):
        answers = [part[~np.isnan(part)] for part in (codes[group] for group in members)]
        if question.type == "number":
            skewed = _is_skewed(answers[0]) or any(map(_has_outlier, answers))
            levels = [("", tuple(_summary(part, skewed) for part in answers))]
        else:
            levels = list(_counts(question, answers))
        for level, cells in levels:
            rows.append(Characteristic(question.name, question.text, level, missing, cells))
    return tuple(rows)


def outcome_groups(dataset: Dataset) -> tuple[Ints, int]:
    """Each row's group in the table of patients, and the number of groups.

    With censoring we do not know who had no event, so everyone is in one group.
    """
    if dataset.follow_up:
        return np.zeros_like(dataset.labels), 1
    return dataset.labels, len(dataset.classes)


def means(sheet: Sheet, groups: Ints, patients: Ints) -> dict[str, float]:
    """For a model's provenance. Use the groups of `describe`, so that both give the same means."""
    shown, found = described(sheet, groups, patients)[0], {}
    for question, codes in zip(shown.questions, shown.codes.T, strict=True):
        given = codes[~np.isnan(codes)]
        if question.type in ("number", "yes_no") and len(given) and not few_differ(given):
            found[question.name] = float(f"{given.mean():.4g}")
    return found


def _counts(
    question: Question, answers: Sequence[Floats]
) -> Iterator[tuple[str, tuple[Cell, ...]]]:
    """A rare answer is joined to another, or subtraction would reveal its count."""
    count = len(question.options)
    tallies = np.array([np.bincount(part.astype(int), minlength=count) for part in answers])
    totals = tallies[0].copy()
    joined = np.flatnonzero(is_small(totals))
    if 0 < totals[joined].sum() < FEWEST:
        joined = np.union1d(joined, np.where(totals < FEWEST, np.inf, totals).argmin())
    if len(joined) and question.type == "yes_no":
        yield question.options[1], (Cell(0),) * len(answers)
        return
    names = dict(enumerate(question.options))
    if len(joined):
        others = [names.pop(at) for at in joined[1:]]
        names[joined[0]] = listing([names[joined[0]], *others], "or")
        tallies[:, joined[0]] = tallies[:, joined].sum(axis=1)
        tallies[:, joined[1:]] = 0
    shown = tallies.astype(object)
    shown[1:][withheld(tallies[1:])] = None
    commonest = sorted(sorted(names, key=lambda at: -tallies[0, at])[:MOST_LEVELS])
    for at in [1] if question.type == "yes_no" else commonest:
        yield names[at], tuple(map(Cell, map(len, answers), shown[:, at]))


def _is_skewed(answers: Floats) -> bool:
    if len(np.unique(answers)) <= MOST_LEVELS:  # too few values for a tail
        return False
    return bool(abs((((answers - answers.mean()) / answers.std()) ** 3).mean()) > MOST_SKEW)


def _has_outlier(answers: Floats) -> bool:
    """Whether a few patients cause most of the SD, so that the SD would reveal their values."""
    if len(answers) < FEWEST:
        return False
    rest = np.delete(answers, np.abs(answers - answers.mean()).argmax())
    return few_differ(answers) or bool(answers.std() > OUTLIER_SD_RATIO * rest.std() > 0)


def _summary(answers: Floats, skewed: bool) -> Cell:
    if not len(answers):
        return Cell(0)
    if skewed:
        return Cell(len(answers), quartiles=quantiles(answers, (0.25, 0.5, 0.75)))
    return Cell(len(answers), None, float(answers.mean()), float(answers.std(ddof=1)))
