"""Uses a model in a consultation: matches its questions to ours, and ranks one patient."""

import math
from contextlib import suppress
from functools import cache
from typing import Literal

import numpy as np
from msgspec.structs import replace

from cupula import knowledge
from cupula.consult.disorders import DISORDERS, NONE_OF_THESE
from cupula.consult.reading import MODEL_PREFIX, as_name
from cupula.errors import InputError
from cupula.forms.answers import read_answer
from cupula.forms.catalogue import ENTRIES, FOR_THE_PATIENT, HISTORY, QUESTIONS, in_group, is_normal
from cupula.forms.questions import Answer, Answers, Question, Sheet
from cupula.models.model import Model
from cupula.models.storage import load_model
from cupula.records import Floats, Record

FOR, AGAINST = math.log(1.5), -math.log(2)
"""The change in log odds from which an answer is shown as evidence. The limit is stricter against,
since a typical answer often fits another cause slightly better."""
ABOUT_THE_DIZZINESS = (*HISTORY, *in_group("examination", "tests"))
THRESHOLDS = knowledge.read("thresholds")["ranking"]
FEWEST_FINDINGS: int = THRESHOLDS["fewest_findings"]
STRIKING = math.log(THRESHOLDS["striking_odds_ratio"])


class CauseRanking(Record, frozen=True):
    classes: tuple[str, ...]
    order: tuple[str, ...]
    """Best first. Empty if the model declined; only its choice if it has no probabilities."""
    probabilities: dict[str, float]
    influences: dict[str, Floats]
    """By answer, how far it moves each class's log odds."""
    note: str = ""
    short_list: tuple[str, ...] = ()
    """Two or more that the model cannot choose between, or else empty."""
    doubt: Literal["too_little", "nothing_fits"] | None = None
    is_unproven: bool = False
    """The best fit does not meet its disorder's `leads_only_if` condition."""

    @property
    def first(self) -> str | None:
        """The best fit, even if it is only slightly ahead."""
        return self.order[0] if self.order and not self.doubt else None

    @property
    def leader(self) -> str | None:
        """The best fit, if it stands out enough to act on."""
        stands_out = self.probabilities.get(self.first or "", 1) >= THRESHOLDS["leads_from"]
        return self.first if stands_out and not self.is_unproven else None

    @property
    def shares(self) -> dict[str, float]:
        """Each cause's probability. A model that gives only a class gives that class 1."""
        return dict(self.probabilities or {self.first: 1.0}) if self.first else {}

    def evidence(self, diagnosis: str) -> list[tuple[str, float]]:
        """The answers for and against, strongest first."""
        column = self.classes.index(diagnosis)
        shifts = ((name, float(shift[column])) for name, shift in self.influences.items())
        evidence = (pair for pair in shifts if not AGAINST < pair[1] < FOR)
        return sorted(evidence, key=lambda pair: -abs(pair[1]))


class Ranker:
    """Ranks and interviews with any model, through the interface that all models share."""

    def __init__(self, model: Model) -> None:
        self.model = model
        are_ours = model.interview == "consultation"
        self.names = {q.name: _consultation_name(q, are_ours) for q in model.questions}
        self.own_questions = {
            name: replace(question, name=name, applies="")
            for question in model.questions
            if (name := self.names[question.name]) not in QUESTIONS
        }
        self._in_setting = {
            setting: replace(model, predictor=model.predictor.in_setting(setting))
            for setting in QUESTIONS["setting"].levels
        }

    def next_question(self, facts: Answers) -> str | None:
        """The next question of the model's own interview."""
        question = self._model(facts).next_question(self._answers(facts))
        return None if question is None else self.names[question.name]

    def information(self, facts: Answers, askable: list[str]) -> dict[str, float]:
        return self._model(facts).predictor.information(self.patient(facts), askable)

    def rank(self, facts: Answers) -> CauseRanking:
        model, patient = self._model(facts), self.patient(facts)
        predictions = model.predict(patient)
        shares, note = predictions.probabilities[0], predictions.notes[0]
        chosen = () if predictions.declined[0] else (model.classes[int(predictions.labels[0])],)
        if np.isnan(shares).any():
            ranking = CauseRanking(model.classes, chosen, {}, {}, note)
        else:
            chances = dict(zip(model.classes, shares.tolist(), strict=True))
            order = sorted(chances, key=lambda name: (name not in chosen, -chances[name]))
            moved = model.predictor.influences(patient, model.classes)
            influences = {self.names[name]: shifts for name, shifts in moved.items()}
            listed = model.predictor.listed(shares, model.classes)
            short_list = listed if len(listed) > 1 else ()
            ranking = CauseRanking(
                model.classes, tuple(order), chances, influences, note, short_list
            )
        if self.model.interview == "consultation":
            return _with_doubt(ranking, facts)
        return replace(ranking, doubt="nothing_fits") if chosen == (NONE_OF_THESE,) else ranking

    def _model(self, facts: Answers) -> Model:
        return self._in_setting.get(str(facts.get("setting")), self.model)

    def patient(self, facts: Answers) -> Sheet:
        return self.model.sheet(self._answers(facts))

    def _answers(self, facts: Answers) -> Answers:
        """The facts under the model's names, using our question where it has the same meaning."""
        answers: dict[str, Answer] = {}
        for question in self.model.questions:
            name = self.names[question.name]
            if name in facts:
                lacks_level = question.levels and facts[name] not in question.levels
                answers[question.name] = None if lacks_level else facts[name]
            elif name.startswith(MODEL_PREFIX) and question.type != "number":
                ours = facts.get(as_name(question.name))
                if ours is not None and not _is_reworded(question):
                    with suppress(InputError):
                        answers[question.name] = read_answer(question, ours)
        return answers


@cache
def bundled_ranker(name: str) -> Ranker:
    return Ranker(load_model(name))


def _with_doubt(ranking: CauseRanking, facts: Answers) -> CauseRanking:
    """Mark the ranking as doubtful if too little is known, or if no cause fits."""
    if not ranking.order:
        return replace(ranking, doubt="too_little")
    answered = sum(facts.get(name) is not None for name in ABOUT_THE_DIZZINESS)
    positives = [name for name in ranking.influences if _is_positive(name, ranking, facts)]
    first = ranking.order[0]
    strongest = max((by for name, by in ranking.evidence(first) if name in positives), default=0)
    is_striking = strongest >= STRIKING and len(positives) + min(answered, 1) > 1
    if positives and first != NONE_OF_THESE and (is_striking or answered >= FEWEST_FINDINGS):
        is_unproven = first in DISORDERS and not DISORDERS[first].leads_only_if.holds(facts)
        return replace(ranking, is_unproven=is_unproven)
    if answered < FEWEST_FINDINGS or NONE_OF_THESE not in ranking.order:
        return replace(ranking, doubt="too_little")
    order = tuple(dict.fromkeys((NONE_OF_THESE, *ranking.order)))
    return replace(ranking, order=order, doubt="nothing_fits")


def _is_positive(name: str, ranking: CauseRanking, facts: Answers) -> bool:
    """Whether the answer is a positive finding, as opposed to background or a normal result."""
    if name not in ENTRIES or not ENTRIES[name].points or is_normal(facts.get(name)):
        return False
    # A measurement has no "normal" level, so it is abnormal if it moves the odds strongly.
    return name in FOR_THE_PATIENT or bool(ranking.influences[name].max() >= STRIKING)


def _consultation_name(question: Question, is_ours: bool) -> str:
    """Our name for the same question, or else the model's, with a prefix if that name is taken."""
    ours = QUESTIONS.get(question.name if is_ours else as_name(question.name))
    if ours is None:
        return question.name
    if ours.levels:
        same = bool(question.levels) and set(question.levels) <= set(ours.levels)
    else:
        same = question.type == ours.type and question.unit in ("", ours.unit)
    same = same and (is_ours or not _is_reworded(question))
    return ours.name if same else MODEL_PREFIX + question.name


def _is_reworded(question: Question) -> bool:
    """Whether its wording says more than its name does, and is not ours."""
    name = as_name(question.name)
    ways = (name, QUESTIONS[name].text, ENTRIES[name].label, f"{name} ({question.unit})", "")
    return as_name(question.text).rstrip("?") not in {as_name(way).rstrip("?") for way in ways}
