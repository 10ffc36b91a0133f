"""Compiles the disorders' profiles, which a clinician can review, into an ordinary Bayes model."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec

from cupula import knowledge
from cupula.forms.catalogue import BACKGROUND, BEDSIDE, HISTORY, QUESTIONS, SCREEN, in_group, load
from cupula.forms.questions import Question
from cupula.models.bayes import Bayes, Evidence
from cupula.models.model import Model
from cupula.records import Record

Cell = str | dict[str, str | float]


class QuestionRule(Record, frozen=True):
    """How one question counts as evidence. `otherwise` is for profiles that do not list it."""

    otherwise: Cell
    bins: dict[str, float] = {}  # noqa: RUF012
    weight: float = 1
    overlap: str | None = None


class Profile(Record, frozen=True):
    prevalence: dict[str, str]
    answers: dict[str, Cell]
    pattern: str | None = None


class Elicitation(Record, frozen=True):
    model: dict[str, Any]
    settled_at: float
    trust: float
    reported: float
    unlisted: str
    strengths: dict[str, float]
    prevalences: dict[str, float]
    sources: dict[str, str]
    questions: dict[str, QuestionRule]
    patterns: dict[str, dict[str, Cell]]


class Presentation(Record, frozen=True):
    """A profile with its pattern filled in."""

    diagnosis: str
    prevalence: dict[str, str]
    cells: dict[str, Cell]


def history_model() -> Model:
    data = load(knowledge.read("history"), Elicitation, "history.toml")
    profiles = [
        _presentation(diagnosis, profile, disorder.get("all_profiles", {}), data)
        for diagnosis, disorder in knowledge.read_all("disorders").items()
        for profile in disorder["profiles"].values()
    ]
    only_in_profiles = (name for p in profiles for name in p.cells if name not in data.questions)
    items = data.questions | dict.fromkeys(only_in_profiles, QuestionRule(data.unlisted))
    diagnoses = tuple(profile.diagnosis for profile in profiles)
    predictor = Bayes(
        profiles=diagnoses,
        priors={
            setting: _shares([data.prevalences[p.prevalence[setting]] for p in profiles])
            for setting in QUESTIONS["setting"].levels
        },
        evidence=tuple(_evidence(QUESTIONS[n], item, profiles, data) for n, item in items.items()),
        settled_at=data.settled_at,
        trust=data.trust,
    )
    # A form made from the model must also serve the safety rules and the choice of manoeuvre.
    asked = {"setting", *items, *SCREEN, *BACKGROUND, *BEDSIDE, *in_group("follow-up", "timing")}
    parts = {
        "classes": tuple(dict.fromkeys(diagnoses)),
        "questions": [question for name, question in QUESTIONS.items() if name in asked],
        "predictor": predictor,
    }
    return msgspec.convert(data.model | parts, Model)


def _presentation(
    diagnosis: str, written: object, shared: dict[str, Cell], data: Elicitation
) -> Presentation:
    place = f"disorders/{diagnosis}.toml"
    profile = load(written, Profile, place)
    unknown = {*profile.answers, *shared} - QUESTIONS.keys()
    unknown |= {*profile.prevalence} ^ {*QUESTIONS["setting"].levels}
    unknown |= {*profile.prevalence.values()} - data.prevalences.keys()
    unknown |= {profile.pattern} - data.patterns.keys() if profile.pattern else set()
    if unknown:
        raise ValueError(f"knowledge/{place}: unknown or missing names: {sorted(unknown)}")
    cells = data.patterns.get(profile.pattern or "", {}) | shared | profile.answers
    return Presentation(diagnosis, profile.prevalence, cells)


def _evidence(
    question: Question, item: QuestionRule, profiles: Sequence[Presentation], data: Elicitation
) -> Evidence:
    answers, cuts = tuple(item.bins) or question.levels, tuple(item.bins.values())[:-1]
    reported = question.name in HISTORY
    usual = _row(item.otherwise, (), answers, cuts, data, reported)
    rows, basis = [], []
    for profile in profiles:
        cell = profile.cells.get(question.name)
        try:
            rows.append(usual if cell is None else _row(cell, usual, answers, cuts, data, reported))
            source = cell.get("source") if isinstance(cell, dict) else None
            basis.append("assumed" if source is None else data.sources[str(source)])
        except KeyError as error:
            place = f"knowledge/disorders/{profile.diagnosis}.toml, {question.name}"
            raise ValueError(f"{place}: unknown or missing name {error}") from None
    return Evidence(question.name, tuple(rows), cuts, item.weight, item.overlap, tuple(basis))


def _row(
    cell: Cell,
    usual: Sequence[float],
    answers: Sequence[str],
    cuts: Sequence[float],
    data: Elicitation,
    reported: bool,
) -> tuple[float, ...]:
    """One profile's chance of each answer."""
    given = {"yes": cell} if isinstance(cell, str) else cell
    chances = {
        answer: data.strengths[value] if isinstance(value, str) else value
        for answer, value in given.items()
        if answer != "source"
    }
    floor = data.strengths[data.unlisted]
    if not answers:
        yes = chances["ratio"] * usual[1] if "ratio" in chances else chances["yes"]
        yes *= data.reported if isinstance(cell, str) and reported else 1
        return 1 - yes, yes
    if "mean" in chances:
        below = [math.erf((cut - chances["mean"]) / chances["sd"] / math.sqrt(2)) for cut in cuts]
        return _shares([max((high - low) / 2, floor) for low, high in pairwise([-1, *below, 1])])
    if unknown := set(chances) - set(answers):
        raise KeyError(*unknown)
    # An answer that a cell leaves out is no commoner than it is otherwise.
    floors = [min(floor, share) for share in usual] or [floor] * len(answers)
    return _shares([chances.get(answer, low) for answer, low in zip(answers, floors, strict=True)])


def _shares(weights: Sequence[float]) -> tuple[float, ...]:
    total = sum(weights)
    return tuple(weight / total for weight in weights)
