"""Bayes' rule over whatever has been answered, and which question would be most informative.

A diagnosis has one or more profiles (its typical ways of presenting), and answers are independent
within a profile. Of questions that overlap, only the first one answered counts.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Annotated, ClassVar, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from cupula.forms.questions import Question, Sheet
from cupula.models.inference import NO_QUESTION, TINY, Engine, Layout
from cupula.models.predictor import Predictions, Predictor, is_distribution, is_rising, require
from cupula.records import Floats, Ints, Mask, Probability, Record

Chance = Annotated[float, Meta(gt=0, le=1)]
"""Never 0, so that no single answer rules a diagnosis out."""
SETTING = "setting"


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
    answered: tuple[Probability, ...] = ()
    """How often each profile answers it, if not always, so that few turns are wasted on blanks."""


class ShortList(Record, frozen=True, omit_defaults=True):
    """The likeliest classes, taken until their probabilities add up to `mass`."""

    mass: Probability
    coverage: Probability
    """The list includes the true class at least this often, out of sample."""
    floors: tuple[Probability, ...] = ()
    """By class: above this probability it is always listed, so that a rare one is covered too."""

    def members(self, probabilities: Floats) -> Mask:
        listed = (mass_ahead(probabilities) < self.mass) | (probabilities > (self.floors or 1))
        return np.asarray(listed & (probabilities > 0))


class Bayes(Predictor, frozen=True, tag="bayes"):
    needs_every_column: ClassVar[bool] = False

    profiles: tuple[str, ...]
    """The class of each profile."""
    priors: dict[str, tuple[Chance, ...]]
    """By setting, a share per profile. The first setting is the default."""
    evidence: tuple[Evidence, ...]
    settled_at: Probability = 0.9
    """The interview ends when one class is this probable."""
    most_questions: Annotated[int, Meta(ge=1)] | None = None
    """With this limit, only answers to the questions that its interview would ask are used, even
    in a table. "Don't know" counts as one of them."""
    trust: Annotated[float, Meta(gt=0, le=10)] = 1
    """Calibration: below 1, answers move the odds of each class less than Bayes' rule would."""
    short_list: ShortList | None = None

    @cached_property
    def asks(self) -> tuple[str, ...]:
        return tuple(item.question for item in self.evidence)

    def check(self, questions: Mapping[str, Question], classes: Sequence[str]) -> None:
        require(set(self.profiles) <= set(classes), "its profiles do not match its classes")
        require(self.evidence, "it has no questions")
        require(len(set(self.asks)) == len(self.asks), "a question has two tables")
        floors = self.short_list.floors if self.short_list else ()
        require(len(floors) in (0, len(classes)), "its short list does not match its classes")
        count = len(self.profiles)
        require(self.priors, "it has no prior")
        for setting, prior in self.priors.items():
            require(is_distribution(prior, count), f"the {setting} prior does not add up to 1")
        for item in self.evidence:
            answers = len(questions[item.question].options) or len(item.cuts) + 1
            require(
                len(item.likelihoods) == count
                and all(is_distribution(row, answers) for row in item.likelihoods)
                and len(item.answered) in (0, count)
                and is_rising(item.cuts)
                and (not item.cuts or questions[item.question].type == "number"),
                f"the table for {item.question} does not fit its question",
            )

    def predict(self, sheet: Sheet, classes: Sequence[str]) -> Predictions:
        answers = self._answers_that_count(sheet)
        predictions = Predictions.most_probable(self._posterior(answers, classes, sheet))
        if self.short_list:
            listed = self.short_list.members(predictions.probabilities)
            listed &= listed.sum(axis=1, keepdims=True) > 1
            rate = f"holds the diagnosis at least {self.short_list.coverage:.0%} of the time"
            predictions.add_notes(
                listed, classes, lambda names: f"Unsure. Short list ({rate}): {', '.join(names)}."
            )
        unanswered = (answers == self._engine.layout.blank).all(axis=1)
        predictions.decline(unanswered, "None of the questions that the model asks was answered.")
        return predictions

    def next_question(self, patient: Sheet, askable: Sequence[str]) -> str | None:
        answers, engine = self._answers(patient), self._engine
        if self.most_questions:  # replay the interview, so that early answers do not change it
            names = (self.asks[asked[0]] for _, asked in self._interview(answers))
            return next((name for name in names if name in askable), None)
        prior = self._prior
        scores = engine.scores(prior, answers)
        if engine.posterior(prior, scores).max() >= self.settled_at:
            return None
        choice = engine.choose(scores, self._worth_asking(answers, askable), scores)[0]
        return None if choice == NO_QUESTION else self.asks[choice]

    def posterior(self, sheet: Sheet, classes: Sequence[str]) -> Floats:
        """A row per patient and a column per class."""
        return self._posterior(self._answers_that_count(sheet), classes, sheet)

    def information(self, patient: Sheet, askable: Sequence[str]) -> dict[str, float]:
        answers = self._answers(patient)
        gains = self._engine.information(self._engine.scores(self._prior, answers))
        offered = self._worth_asking(answers, askable)[0].tolist()
        return dict(compress(zip(self.asks, gains[0].tolist(), strict=True), offered))

    def influences(self, patient: Sheet, classes: Sequence[str]) -> dict[str, Floats]:
        """Leave out each answer in turn, because its effect depends on the others: a normal head
        impulse suggests a stroke only in acute vertigo."""
        answers, blank = self._answers_that_count(patient), self._engine.layout.blank
        groups: dict[object, list[int]] = {}
        for column in np.flatnonzero(answers[0] != blank).tolist():
            groups.setdefault(self.evidence[column].overlap or column, []).append(column)
        answers = np.repeat(answers, len(groups) + 1, axis=0)
        for row, columns in enumerate(groups.values(), start=1):
            answers[row, columns] = blank
        shares = self._posterior(answers, classes, patient) + TINY
        log_odds = np.log(shares) - np.log(shares @ (1 - np.eye(len(classes))))
        names = (self.asks[columns[0]] for columns in groups.values())
        return dict(zip(names, log_odds[0] - log_odds[1:], strict=True))

    def in_setting(self, setting: str) -> Self:
        if setting not in self.priors:
            return self
        return replace(self, priors={setting: self.priors[setting]})

    def asked(self, sheet: Sheet) -> Mask:
        """A row per patient and a column for each of `asks`: whether the interview asks it."""
        return self.turns(sheet) > 0

    def turns(self, sheet: Sheet) -> Ints:
        """As `asked`, with the turn on which each question is asked, from 1, or else 0."""
        return self._turns(self._answers(sheet))

    def questions_asked(self, sheet: Sheet) -> Ints:
        if self.most_questions:
            return np.asarray(self.asked(sheet).sum(axis=1))
        return np.asarray(np.isfinite(sheet.only(self.asks).codes).sum(axis=1))

    def listed(self, probabilities: Floats, classes: Sequence[str]) -> tuple[str, ...]:
        if not self.short_list:
            return ()
        members = self.short_list.members(probabilities[None])[0]
        return tuple(classes[i] for i in np.argsort(-probabilities, kind="stable") if members[i])

    @property
    def coverage(self) -> float | None:
        return self.short_list.coverage if self.short_list else None

    @cached_property
    def _classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.profiles))

    @cached_property
    def _engine(self) -> Engine:
        tables = [np.array(item.likelihoods).T for item in self.evidence]
        always = (1.0,) * len(self.profiles)
        return Engine(
            Layout([len(table) for table in tables], [item.cuts for item in self.evidence]),
            likelihoods=np.vstack(tables),
            class_of=np.array([self._classes.index(name) for name in self.profiles]),
            weights=np.array([item.weight for item in self.evidence], dtype=float),
            answered=np.array([item.answered or always for item in self.evidence]),
            overlaps=[item.overlap for item in self.evidence],
            trust=self.trust,
        )

    @cached_property
    def _prior(self) -> Floats:
        return np.array(next(iter(self.priors.values())))

    def _priors(self, sheet: Sheet) -> Floats:
        """Each patient's prior, by their setting if the sheet gives it."""
        if len(self.priors) == 1 or SETTING not in sheet.position:
            return self._prior
        settings = sheet.question(SETTING).levels
        table = np.array([*(self.priors.get(name, self._prior) for name in settings), self._prior])
        rows = np.where(np.isfinite(sheet[SETTING]), sheet[SETTING], -1).astype(int)
        return np.asarray(table[rows])

    def _answers(self, sheet: Sheet) -> Ints:
        columns = [sheet.position[name] for name in self.asks]
        return self._engine.layout.rows(sheet.codes.take(columns, axis=1))

    def _interview(self, answers: Ints) -> Iterator[tuple[Ints, Ints]]:
        most = self.most_questions or len(self.asks)
        return self._engine.interview(self._prior, answers, most, self.settled_at)

    def _turns(self, answers: Ints) -> Ints:
        turns = np.zeros(answers.shape, np.intp)
        for turn, (patients, questions) in enumerate(self._interview(answers), start=1):
            turns[patients, questions] = turn
        return turns

    def _answers_that_count(self, sheet: Sheet) -> Ints:
        answers = self._answers(sheet)
        if not self.most_questions:
            return answers
        return np.where(self._turns(answers), answers, self._engine.layout.blank)

    def _worth_asking(self, answers: Ints, askable: Sequence[str]) -> Mask:
        wanted = set(askable)
        overlapped = self._engine.overlapped(answers != self._engine.layout.blank)
        return np.asarray(~overlapped & [name in wanted for name in self.asks])

    def _posterior(self, answers: Ints, classes: Sequence[str], sheet: Sheet) -> Floats:
        prior, probabilities = self._priors(sheet), np.zeros((len(answers), len(classes)))
        own = self._engine.posterior(prior, self._engine.scores(prior, answers))
        probabilities[:, list(map(classes.index, self._classes))] = own
        return probabilities


def mass_ahead(probabilities: Floats) -> Floats:
    """For each class, the total probability of those that rank above it."""
    order = np.argsort(-probabilities, axis=1, kind="stable")
    ranked, ahead = np.take_along_axis(probabilities, order, axis=1), np.empty_like(probabilities)
    np.put_along_axis(ahead, order, ranked.cumsum(axis=1) - ranked, axis=1)
    return ahead
