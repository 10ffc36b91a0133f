"""What a study asks of its user. Its command and its web form are both made from this."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeVar

from cupula.errors import InputError, suggestion

Name = TypeVar("Name", bound=str)
OptionKind = Literal[
    "column", "numeric column", "columns", "value", "whole number", "number", "text", "choice",
    "flag", "model",
]  # fmt: skip
"""A "value" is one of a column's values. A "model" is a model file or a bundled name."""


@dataclass(frozen=True)
class Option:
    name: str
    """The keyword of the study's function."""
    kind: OptionKind
    label: str
    help: str
    _: KW_ONLY
    required: bool = False
    advanced: bool = False
    """The web form hides it in a collapsed section."""
    default: bool | float | str | None = None
    """If None, an option that is left blank is not passed to the function."""
    choices: tuple[str, ...] = ()
    """The allowed values of a "choice". For a "model", the allowed bundled names, if not all."""
    of: str = ""
    """For a "value": the option that names its column."""
    spelled: str = ""
    """Its flag, if that is not its name. One in capitals, such as "MODEL", is an argument."""

    @property
    def flag(self) -> str:
        return self.spelled or f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True)
class Spec:
    command: str
    """Such as "fit tree" or "compare". Its last word is the name of the study's folder."""
    title: str
    summary: str
    options: tuple[Option, ...]
    position: int = 100
    """Its sort order in a list of the studies."""
    reads_table: bool = True
    """If so it also takes a table, how to read it, and COMMON, and it returns a Study. If not it
    returns a record with a `conclusion` and `cautions`."""

    @property
    def every_option(self) -> tuple[Option, ...]:
        return self.options + COMMON if self.reads_table else self.options

    @property
    def function(self) -> str:
        return self.command.replace(" ", "_")

    @property
    def module(self) -> str:
        """Where its function is, within the package."""
        return f"studies.{self.command.split()[-1]}.study"


def read_number(typed: str | float) -> float:
    """A "number" option as people type it: 0.95, 0,95 or 95%."""
    text = str(typed).strip().replace(",", ".")
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"“{typed}” is not a number.")
    return number


def check_question_cap(questions: int | None) -> None:
    if questions is not None and questions < 1:
        raise InputError(f"The number of questions is {questions}. It must be 1 or more.")


def model_to_save(name: str, allowed: Sequence[Name]) -> Name:
    """The value of --save, in any case of letters."""
    for each in allowed:
        if each.casefold() == name.casefold():
            return each
    raise InputError(f"There is no model {name!r} to save. {suggestion(name.casefold(), allowed)}")


OUTCOME = Option("outcome", "column", "Outcome", "The column of diagnoses.", required=True)
QUESTIONS = Option(
    "questions", "whole number", "Most questions", "Ask each patient at most this many questions."
)
COMMON = (
    Option(
        "real",
        "flag",
        "These are real patients",
        "Declare that the patients are real. A model needs this before it may show percentages.",
    ),
    Option(
        "patient_level",
        "flag",
        "Also make the files that show single patients",
        "Write each patient’s held-out prediction, and any outliers or maps of patients, to a "
        "folder of their own. It is patient data.",
        advanced=True,
    ),
    Option("seed", "whole number", "Seed", "The same seed gives the same numbers.", advanced=True),
)
