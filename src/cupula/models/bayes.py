"""Bayes' rule over whatever has been answered, and which question would tell most.

A diagnosis has one or more profiles (its typical ways of presenting), and answers are independent
within a profile. Of questions that overlap, only the first one answered counts.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta

from cupula.models.predictor import Predictions, Predictor, is_distribution, require, softmax
from cupula.questions import Question, Sheet
from cupula.records import Floats, Probability, Record

Chance = Annotated[float, Meta(gt=0, le=1)]
"""Never 0, so that no single answer rules a diagnosis out."""


class Evidence(Record, frozen=True, omit_defaults=True):
    """How each profile tends to answer one question."""

    question: str
    likelihoods: tuple[tuple[Chance, ...], ...]
    """A row per profile and a column per answer."""
    cuts: tuple[float, ...] = ()
    """For a number: the top of each bin but the last, included in that bin."""
    weight: Annotated[float, Meta(ge=0)] = 1
    overlap: str | None = None
    """Names a group of questions that say much the same; the first listed is preferred."""
    basis: tuple[str, ...] = ()
    """For an elicited model: each row's source, or "assumed"."""


class Bayes(Predictor, frozen=True, tag="bayes"):
    profiles: tuple[str, ...]
    """The class of each profile."""
    priors: dict[str, tuple[Chance, ...]]
    """By setting, a share per profile. The first setting is the default."""
    evidence: tuple[Evidence, ...]
    settled_at: Probability = 0.9
    """The interview ends when one class is this probable."""

    @cached_property
    def asks(self) -> tuple[str, ...]:
        return tuple(item.question for item in self.evidence)

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        require(set(self.profiles) == set(classes), "its profiles do not match its classes")
        require(len(set(self.asks)) == len(self.asks), "a question has two tables")
        count = len(self.profiles)
        require(self.priors, "it has no prior")
        for setting, prior in self.priors.items():
            require(is_distribution(prior, count), f"the {setting} prior does not add up to 1")
        for item in self.evidence:
            answers = len(questions[item.question].options) or len(item.cuts) + 1
            require(
                len(item.likelihoods) == count
                and all(is_distribution(row, answers) for row in item.likelihoods)
                and all(low < high for low, high in pairwise(item.cuts))
                and (not item.cuts or questions[item.question].type == "number"),
                f"the table for {item.question} does not fit its question",
            )

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        predictions = Predictions.most_probable(self.posterior(sheet, classes))
        unanswered = np.isnan(sheet.only(self.asks).codes).all(axis=1)
        predictions.decline(unanswered, "None of the model's questions was answered.")
        return predictions

    def next_question(
        self, patient: Sheet, askable: Sequence[str], setting: str | None = None
    ) -> str | None:
        if self.posterior(patient, self._classes, setting).max() >= self.settled_at:
            return None
        gains = self.information(patient, askable, setting)
        return max(gains, key=gains.__getitem__, default=None)

    def posterior(self, sheet: Sheet, classes: Sequence[str], setting: str | None = None) -> Floats:
        """A row per patient and a column per class."""
        return self._profile_shares(sheet, setting) @ self._membership(classes)

    def information(
        self, patient: Sheet, askable: Sequence[str], setting: str | None = None
    ) -> dict[str, float]:
        """The bits that each question is expected to tell about the class."""
        shares = self._profile_shares(patient, setting)[0]
        membership = self._membership(self._classes)
        heard = {e.overlap for e in self.evidence if not np.isnan(patient[e.question][0])}
        gains = {}
        for item, table in zip(self.evidence, self._tables, strict=True):
            if item.question in askable and (item.overlap is None or item.overlap not in heard):
                joint = (table * shares) @ membership + 1e-300
                independent = np.outer(joint.sum(axis=1), joint.sum(axis=0)) + 1e-300
                gains[item.question] = float((joint * np.log2(joint / independent)).sum())
        return gains

    @cached_property
    def _classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.profiles))

    @cached_property
    def _tables(self) -> list[Floats]:
        """For each question, a row per answer and a column per profile."""
        return [np.array(item.likelihoods).T for item in self.evidence]

    def _membership(self, classes: Sequence[str]) -> Floats:
        return np.equal.outer(self.profiles, classes).astype(float)

    def _profile_shares(self, sheet: Sheet, setting: str | None) -> Floats:
        prior = self.priors[setting or next(iter(self.priors))]
        scores = np.tile(np.log(prior), (len(sheet), 1))
        heard: dict[str, np.ndarray] = {}
        for item, table in zip(self.evidence, self._tables, strict=True):
            codes = sheet[item.question]
            counts = ~np.isnan(codes)
            if item.overlap:
                counts &= ~heard.setdefault(item.overlap, np.zeros(len(sheet), bool))
                heard[item.overlap] |= counts
            is_number = sheet.question(item.question).type == "number"
            answers = np.searchsorted(item.cuts, codes[counts]) if is_number else codes[counts]
            scores[counts] += item.weight * np.log(table)[answers.astype(int)]
        return softmax(scores)
