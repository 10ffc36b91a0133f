"""Counting answers by group, in the engine's own layout, and turning counts into likelihoods."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cupula.evaluate.dataset import Dataset
from cupula.forms.questions import Question
from cupula.learn.adaptive.bins import cuts_for
from cupula.models.bayes import Evidence
from cupula.models.inference import LOWEST_ANSWER_RATE, Layout
from cupula.models.predictor import as_matrix
from cupula.records import Floats, Ints

SPREADS = (0, 0.15, 0.35, 0.6)
"""How much an ordered answer counts towards the next one."""
STRENGTHS = np.array([0.25, 0.5, 1, 2, 4, 8, 16, 64, 256, 1e6])
"""How many average patients are added to each diagnosis. The last removes all evidence."""
NEIGHBOURS = np.arange(-3, 4)[:, None]
EVEN_PATIENTS = 3  # added to every answer in the whole cohort, so that an unseen one is possible
LEAST_LIKELIHOOD = 1e-5

Cuts = tuple[float, ...]


@dataclass(frozen=True)
class Tally:
    """Patients' answers as rows of a layout. Tables have a row per answer, a column per group."""

    questions: tuple[Question, ...]
    cuts: tuple[Cuts, ...]
    codes: Floats

    @classmethod
    def of(cls, train: Dataset, fixed: Mapping[str, Cuts]) -> Self:
        """Numbers are cut to suit these patients, unless their cuts are `fixed`."""

        def cuts(question: Question) -> Cuts:
            if question.name in fixed or question.type != "number":
                return fixed.get(question.name, ())
            return cuts_for(train.sheet[question.name], train.labels)

        questions = train.sheet.questions
        return cls(questions, tuple(map(cuts, questions)), train.sheet.codes)

    def only(self, columns: Ints) -> "Tally":
        questions = tuple(self.questions[column] for column in columns)
        cuts = tuple(self.cuts[column] for column in columns)
        return Tally(questions, cuts, self.codes[:, columns])

    def take(self, rows: Ints) -> "Tally":
        return Tally(self.questions, self.cuts, self.codes[rows])

    @cached_property
    def layout(self) -> Layout:
        pairs = zip(self.questions, self.cuts, strict=True)
        return Layout([len(q.options) or len(cuts) + 1 for q, cuts in pairs], self.cuts)

    @cached_property
    def answers(self) -> Ints:
        return self.layout.rows(self.codes)

    def counts(self, group_of: Ints, groups: int = 0) -> Floats:
        groups = max(groups, group_of.max() + 1)
        cells = (self.answers * groups + group_of[:, None]).ravel()
        counts = np.bincount(cells, minlength=(self.layout.blank + 1) * groups)
        return counts.reshape(-1, groups)[:-1].astype(float)

    def one_hot(self, patients: Ints) -> Floats:
        """A row per patient, with 1 in the column of each answer given."""
        one_hot = np.zeros((len(patients), self.layout.blank + 1))
        np.put_along_axis(one_hot, self.answers[patients], 1, axis=1)
        return one_hot[:, :-1]

    def shrunk(self, counts: Floats, towards: Floats, strength: Floats | float) -> Floats:
        """Likelihoods, as if `strength` more patients had answered as in `towards`."""
        return (counts + strength * towards) / (self.layout.totals(counts) + strength)

    def evidence(self, likelihoods: Floats, labels: Ints, label_of: Ints) -> list[Evidence]:
        """The tables to save. `labels` are the patients' classes and `label_of` the profiles'."""
        floored = np.maximum(likelihoods, LEAST_LIKELIHOOD)
        tables = np.split((floored / self.layout.totals(floored)).round(9), self.layout.starts[1:])
        rates = self._answer_rates(labels, label_of.max() + 1)[:, label_of]
        answered = [tuple(rate.tolist()) if rate.min() < 1 else () for rate in rates]
        return [
            Evidence(question.name, as_matrix(tables[at].T), self.cuts[at], answered=answered[at])
            for at, question in enumerate(self.questions)
        ]

    def _answer_rates(self, labels: Ints, classes: int) -> Floats:
        answers = np.add.reduceat(self.counts(labels, classes), self.layout.starts)
        overall = answers.sum(axis=1, keepdims=True) / len(labels)
        sizes = np.bincount(labels, minlength=classes)
        rates = (answers + EVEN_PATIENTS * overall) / (sizes + EVEN_PATIENTS)
        return np.asarray(rates.round(2).clip(min=LOWEST_ANSWER_RATE))


class Smoother:
    """Shares each count of an ordered answer with its neighbours, keeping the total."""

    def __init__(self, tally: Tally, amounts: Floats | float) -> None:
        owner = tally.layout.question_of
        ordered = np.array([q.type in ("number", "ordered") for q in tally.questions])
        nearby = np.arange(len(owner)) + NEIGHBOURS
        self._nearby = nearby.clip(0, len(owner) - 1)
        inside = (self._nearby == nearby) & (owner[self._nearby] == owner)
        shares = inside * (amounts * ordered)[owner] ** (np.abs(NEIGHBOURS) ** 1.5)
        self._shares = shares / shares.sum(axis=0)[self._nearby]
        self.kept = self._shares[len(NEIGHBOURS) // 2, :, None]

    def __call__(self, counts: Floats) -> Floats:
        return np.asarray(np.einsum("na,nag->ag", self._shares, counts[self._nearby]))


@dataclass(frozen=True)
class Smoothed:
    """Each class's likelihoods, with the smoothing that best predicts a patient left out."""

    likelihoods: Floats
    spreads: Floats
    """By question."""
    relevance: Floats
    """Questions by classes: the log likelihood that knowing the class adds, out of sample."""

    @classmethod
    def of(cls, tally: Tally, counts: Floats) -> Self:
        everyone = counts.sum(axis=1, keepdims=True) + EVEN_PATIENTS
        everyone /= tally.layout.totals(everyone)
        smoothers = [Smoother(tally, spread) for spread in SPREADS]
        fits = np.array(
            [
                [left_out_fit(tally, counts, others, everyone, each) for each in STRENGTHS]
                for others in (smoother(counts) - smoother.kept for smoother in smoothers)
            ]
        )
        best = fits.sum(axis=-1).reshape(-1, len(tally.questions)).argmax(axis=0)
        spread, strength = np.divmod(best, len(STRENGTHS))
        spreads = np.take(SPREADS, spread)
        strengths = STRENGTHS[strength][tally.layout.question_of, None]
        return cls(
            tally.shrunk(Smoother(tally, spreads)(counts), everyone, strengths),
            spreads,
            fits[spread, strength, np.arange(len(best))] - fits[0, -1],
        )


def left_out_fit(
    tally: Tally, counts: Floats, others: Floats, towards: Floats, strength: float
) -> Floats:
    """Questions by groups: the log likelihood of each answer, given only the other patients'."""
    totals = np.maximum(tally.layout.totals(counts) - 1, 0)
    chances = (np.maximum(others, 0) + strength * towards) / (totals + strength)
    return np.add.reduceat(counts * np.log(chances), tally.layout.starts)
