"""What every study is given, what it reports, and what it records in its model."""

import math
import platform
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Generic, Self, TypeVar

import numpy as np
from msgspec.structs import replace

from cupula.cohort.faults import PLAUSIBLE_GAINS
from cupula.cohort.recognise import names_a_gain
from cupula.errors import InputError
from cupula.evaluate.dataset import Flow, Sample
from cupula.evaluate.plans import Seed, root_seed, stream
from cupula.forms.questions import Question
from cupula.models.model import CohortOrigin, Model
from cupula.progress import Progress, silent
from cupula.records import Floats, Record
from cupula.version import VERSION

LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "matplotlib")
SOFTWARE = f"cupula {VERSION}"
RANGE_MARGIN = 0.25  # a share of the observed range; it also hides the most extreme values


Window = str | tuple[float, float]


@dataclass(frozen=True)
class Definition:
    """The user's options that define the outcome."""

    outcome: str | None = None
    event: str | None = None
    follow_up: str | None = None
    cut_off: float | None = None
    time: str | None = None
    horizon: float | None = None
    window: Window | None = None


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    real: bool = False
    """The researcher's declaration that the patients are real."""
    progress: Progress = silent

    def stream(self, *key: int) -> Seed:
        return stream(root_seed(self.seed), *key)

    def origin(self, simulated: bool) -> CohortOrigin:
        if simulated and self.real:
            raise InputError("This table says that it is simulated, so it cannot be declared real.")
        return "simulated" if simulated else "real" if self.real else "undeclared"


class Results(Record, frozen=True, kw_only=True):
    study: str
    conclusion: str = ""
    """In plain language: the verdict in one sentence, then a line for each other finding."""
    patients: int
    outcome: str
    cohort: CohortOrigin
    flow: Flow
    cautions: tuple[str, ...]
    methods: dict[str, str] = {}  # noqa: RUF012
    """The methods paragraph, a sentence or two at a time, by TRIPOD+AI item."""
    seed: int
    versions: dict[str, str]

    @property
    def lead(self) -> str:
        return self.conclusion.splitlines()[0]

    @property
    def details(self) -> list[str]:
        return self.conclusion.splitlines()[1:]

    def with_text(
        self, conclusion: Iterable[str], cautions: Iterable[str], methods: dict[str, str]
    ) -> Self:
        """Add the sentences that were written from these results. Earlier cautions are kept."""
        cautions = (*self.cautions, *cautions)
        return replace(self, conclusion="\n".join(conclusion), cautions=cautions, methods=methods)


R = TypeVar("R", bound=Results)


@dataclass(frozen=True)
class PatientFile:
    holds: str
    """What it shows, in a sentence."""
    text: str


@dataclass(frozen=True)
class Findings(Generic[R]):
    """What an analysis returns. Only its patient files may show single patients."""

    results: R
    model: Model | None
    patient_files: Callable[[], Mapping[str, PatientFile]] = dict
    """By file name. It is called only if the user asks for them."""


def common_fields(sample: Sample, settings: Settings) -> dict[str, Any]:
    """The fields of Results that come from the sample and the settings, and `classes`."""
    dataset = sample.dataset
    return {
        "patients": dataset.patient_count,
        "classes": dict(zip(dataset.classes, dataset.patients_by_class.tolist(), strict=True)),
        "cautions": sample.cautions,
        "outcome": sample.outcome,
        "cohort": settings.origin(sample.simulated),
        "flow": sample.flow,
        "seed": settings.seed,
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"cupula": VERSION, "python": platform.python_version(), **libraries}


def with_learned_range(question: Question, codes: Floats) -> Question:
    """Record the range that a model may score: the observed range with a margin, rounded."""
    seen = codes[~np.isnan(codes)]
    if question.type != "number" or not len(seen):
        return question
    low, high = float(seen.min()), float(seen.max())
    whole = bool((seen == seen.round()).all())
    margin = max(RANGE_MARGIN * (high - low), 2 * whole) or 1
    digits = -math.floor(math.log10(margin))
    minimum = round(math.floor((low - margin) * 10.0**digits) / 10.0**digits, digits)
    maximum = round(math.ceil((high + margin) * 10.0**digits) / 10.0**digits, digits)
    if low >= 0:
        minimum = max(minimum, 0.0)
    return with_edges(question, minimum, maximum)


def with_edges(question: Question, low: float, high: float) -> Question:
    """Record that range. A gain also gets a valid range, so that 53 (a percentage) is refused."""
    least, most = PLAUSIBLE_GAINS
    if names_a_gain(question.name) and least <= low <= high <= most:
        minimum, maximum = question.bounds
        question = replace(question, minimum=max(least, minimum), maximum=min(most, maximum))
    return replace(question, learned=(max(low, question.bounds[0]), min(high, question.bounds[1])))
