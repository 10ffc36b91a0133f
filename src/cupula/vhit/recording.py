"""What every reader gives: one test's traces, in one sign convention."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from cupula.records import Floats

Paradigm = Literal["HIMP", "SHIMP"]
Plane = Literal["lateral", "LARP", "RALP", "unknown"]
SideName = Literal["left", "right"]
SIDES: tuple[SideName, SideName] = ("left", "right")
LOST_SPEED = 10_000  # no head or eye moves so fast: it is a code for a lost sample
_PLANES: dict[Plane, str] = {
    "lateral": "lateral[ei]?|horizontale?|orizzontale",
    "LARP": "larp|left anterior|right posterior",
    "RALP": "ralp|right anterior|left posterior",
    "unknown": "verti[ck]ale?|(anterior|posterior|superior)e?|vvor|vors|rvvo|srvo",
}


@dataclass(frozen=True)
class Reading:
    """The user's options for reading files. `api.vhit.Options` describes each one."""

    positive: SideName = "right"
    file_names: bool = False
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class DeviceFigures:
    """The device's own results for one side. Our measures never use them."""

    gain: float | None = None
    pr_score: float | None = None
    latencies: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class Recording:
    """A row of `head` and `eye` per impulse, in degrees a second; NaN is a missing sample.

    The head is positive towards the side tested, and a perfect reflex overlays it.
    `patient` and `started` are only used to pair tests, and are never shown.
    """

    name: str
    paradigm: Paradigm
    plane: Plane
    ids: list[str]
    sides: list[SideName]
    start_ms: Floats
    step_ms: float
    head: Floats
    eye: Floats
    device: dict[SideName, DeviceFigures] = field(default_factory=dict)
    nystagmus: bool = False
    simulated: bool = False
    side_assumed: bool = False
    cautions: tuple[str, ...] = ()
    patient: str | None = field(default=None, repr=False)
    started: datetime | None = field(default=None, repr=False)


def paradigm_named(text: str) -> Paradigm:
    """The paradigm in a test's description."""
    return "SHIMP" if re.search("shimp|suppress|supresi", text, re.IGNORECASE) else "HIMP"


def planes_named(text: str) -> set[Plane]:
    """The planes in a description. Another test, or a vertical canal with no side, is `unknown`."""
    words = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))
    return {plane for plane, names in _PLANES.items() if re.search(rf"\b({names})\b", words)}


def one_plane(named: set[Plane]) -> Plane:
    """One plane from those named. An unclear one is never taken as lateral."""
    rest = named if "lateral" in named else named - {"unknown"}
    return min(rest) if len(rest) == 1 else "unknown"
