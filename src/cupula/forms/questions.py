"""What a question is, and how its answers become numbers.

Models and learners see an answer as one float: 0 or 1 for no or yes, a level's position, or the
number itself. Unanswered is NaN, never 0.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from cupula.errors import InputError, listing
from cupula.records import Floats, Mask, Record

QuestionType = Literal["yes_no", "ordered", "unordered", "number"]
"""The types that a table's column or a model's question can have. Free text is not one."""
Answer = bool | float | str | None
Answers = Mapping[str, Answer]
"""By question name. An absent answer is still to be asked; None is "asked, not known"."""

UNANSWERED = math.nan
UNRECOGNISED = math.inf
"""The code of an answer that the question does not allow. A model then gives no prediction."""


class Question(Record, frozen=True, omit_defaults=True):
    name: str
    type: Literal[QuestionType, "text"]
    text: str
    levels: tuple[str, ...] = ()
    labels: dict[str, str] = {}  # noqa: RUF012
    """The text to show for a level, where it differs from the level's name."""
    minimum: float | None = None
    maximum: float | None = None
    unit: str = ""
    help: str = ""
    other_units: dict[str, float] = {}  # noqa: RUF012
    """The factor that converts each to `unit`. Durations and temperatures need no entry."""
    applies: str = ""
    """A condition on other answers. The question is skipped when it is known to be false."""
    learned: tuple[float, float] | None = None
    """A number's range in the training data. A model clips a valid answer to this range."""

    def __post_init__(self) -> None:
        if bool(self.levels) != (self.type in ("ordered", "unordered")):
            raise ValueError(f"{self.name}: give levels for ordered and unordered types only")
        if len(set(self.levels)) < len(self.levels):
            raise ValueError(f"{self.name}: a level is listed twice")
        if self.type == "number" and self.bounds[0] > self.bounds[1]:
            raise ValueError(f"{self.name}: the minimum is above the maximum")
        if self.learned and self.learned[0] > self.learned[1]:
            raise ValueError(f"{self.name}: the learned range starts above its end")

    @property
    def options(self) -> tuple[str, ...]:
        """The wording of each possible answer, in the order of its code. A number has none."""
        if self.type == "yes_no":
            return ("No", "Yes")
        return tuple(self.labels.get(level, level) for level in self.levels)

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and highest valid code."""
        if self.type != "number":
            return 0, len(self.options) - 1
        return (
            -math.inf if self.minimum is None else self.minimum,
            math.inf if self.maximum is None else self.maximum,
        )

    @property
    def span(self) -> tuple[float, float]:
        """The range of codes that a model uses without clipping."""
        return self.learned or self.bounds

    @property
    def allowed(self) -> str:
        """The valid answers, as a phrase."""
        if self.type == "text":
            return "text"
        if self.type != "number":
            return listing(self.levels or ("yes", "no"), "or")
        low = "" if self.minimum is None else f" from {self.minimum:g}"
        high = "" if self.maximum is None else f" up to {self.maximum:g}"
        return f"a number{low}{high}"

    def is_invalid(self, codes: Floats) -> Mask:
        low, high = self.bounds
        return np.isinf(codes) | (codes < low) | (codes > high)

    def encode(self, answer: Answer) -> float:
        """An answer's code. A number's range is not checked here: models decline outside it."""
        match self.type, answer:
            case _, None:
                return UNANSWERED
            case "yes_no", bool():
                return float(answer)
            case "number", int() | float() if not isinstance(answer, bool) and abs(answer) < 1e300:
                return float(answer)
            case "ordered" | "unordered", str() if answer in self.levels:
                return float(self.levels.index(answer))
        allowed = "true or false" if self.type == "yes_no" else self.allowed
        raise InputError(f"The answer to {self.name} is {answer!r}. It must be {allowed}.")

    def describe(self, code: float) -> str:
        """The text of the answer that has this code."""
        if math.isnan(code):
            return "Not answered"
        if self.type == "number":
            return f"{code:g} {self.unit}".strip()
        return self.options[int(code)]


@dataclass(frozen=True)
class Sheet:
    """Coded answers: a row per patient and a column per question."""

    questions: tuple[Question, ...]
    codes: Floats

    @classmethod
    def of_patient(cls, questions: Sequence[Question], answers: Answers) -> Self:
        codes = [question.encode(answers.get(question.name)) for question in questions]
        return cls(tuple(questions), np.array([codes], dtype=float))

    @cached_property
    def position(self) -> dict[str, int]:
        return {question.name: column for column, question in enumerate(self.questions)}

    def question(self, name: str) -> Question:
        return self.questions[self.position[name]]

    def take(self, rows: np.ndarray | slice) -> "Sheet":
        return Sheet(self.questions, self.codes[rows])

    def only(self, names: Sequence[str]) -> "Sheet":
        columns = [self.position[name] for name in names]
        return Sheet(tuple(self.questions[column] for column in columns), self.codes[:, columns])

    def __getitem__(self, name: str) -> Floats:
        return self.codes[:, self.position[name]]

    def __len__(self) -> int:
        return len(self.codes)
