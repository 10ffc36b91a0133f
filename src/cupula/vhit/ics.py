"""Read the XML that ICS Impulse exports, in its older and newer schema.

Elements are found by name, since their order changes with the device's software. No message
quotes the file: free text anywhere in it, even a parser's complaint, can hold a patient's name.
"""

import math
from datetime import date
from functools import lru_cache
from itertools import starmap
from struct import Struct
from typing import Any

import msgspec
import numpy as np
from lxml import etree

from cupula.errors import InputError
from cupula.records import Floats
from cupula.vhit.recording import (
    SIDES,
    DeviceFigures,
    Recording,
    SideName,
    paradigm_named,
    plane_named,
)

TESTS = ("{*}HITest", "{*}VW_HITest", "{*}VW_SHIMPTest")
IMPULSES = ("{*}HIImpulse", "{*}VW_HIImpulse", "{*}VW_SHIMPImpulse")
TRACES = ("HeadVelocitySamples", "EyeVelocitySamples")
LATENCIES = ("FirstSaccadeLatency", "SecondSaccadeLatency")
FIELDS = tuple(
    "{*}" + name
    for name in (
        "IsDeleted", "TestType", "AvgFrameRate", "StartDateTime", "ListSeparator",
        "OverallPRScoreLeft", "OverallPRScoreRight",
        "ImpulseUID", "IsDirectionLeft", "IsImpulseDeleted", "Gain", *TRACES, *LATENCIES,
    )
)  # fmt: skip
GAIN_SCALE = 10_000
CAMERA_HZ = 245.7
FEWEST_SAMPLES, MOST_SAMPLES = 20, 5_000
EXPORT_AGAIN = "Export the test from the device again, as XML."

Element = Any
Fields = dict[str, str]
_numbers = msgspec.json.Decoder(list[float]).decode  # several times faster than float()


def read_ics(data: bytes) -> list[Recording]:
    """Every head impulse test in an export, less the tests and impulses that were deleted."""
    tests = list(_parse(data).iter(*TESTS))
    if not tests:
        raise InputError(
            "This XML holds no ICS Impulse head impulse test. "
            "Export the patient's head impulse tests from the device as XML."
        )
    recordings = []
    for number, test in enumerate(tests, 1):
        try:
            if recording := _recording(test, number):
                recordings.append(recording)
        except InputError as error:
            raise InputError(f"In test {number}, {error}. {EXPORT_AGAIN}") from None
    if not recordings:
        raise InputError("Every head impulse test in this export was deleted on the device.")
    return recordings


def _parse(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True, remove_comments=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if b"<!DOCTYPE" not in data:
            raise InputError(
                f"The XML is cut short or damaged at line {error.lineno}. {EXPORT_AGAIN}"
            ) from None
    else:
        if not root.getroottree().docinfo.doctype:
            return root
    raise InputError(
        "The file declares a document type (DOCTYPE) or XML entities, which a device's export "
        f"never does, so it is not read. {EXPORT_AGAIN}"
    )


def _recording(test: Element, number: int) -> Recording | None:
    about, *impulses = _fields([test, *test.iterchildren(*IMPULSES)])
    if _is_true(about.get("IsDeleted", "")):
        return None
    impulses = [fields for fields in impulses if not _is_true(fields.get("IsImpulseDeleted", ""))]
    sides = [_side(fields) for fields in impulses]
    head, eye = _traces(impulses, about.get("ListSeparator") or ",")
    description, rate = about.get("TestType", ""), _number(about.get("AvgFrameRate", ""))
    patient = test.getparent()
    return Recording(
        name=str(number),
        paradigm=paradigm_named(f"{_local(test.tag)} {description}"),
        plane=plane_named(description),
        ids=[_id(fields, place) for place, fields in enumerate(impulses, 1)],
        sides=sides,
        start_ms=np.zeros(len(impulses)),
        step_ms=1000 / (rate if rate and 50 <= rate <= 2000 else CAMERA_HZ),
        head=head,
        eye=eye,
        device={
            side: _device(
                [fields for fields, own in zip(impulses, sides, strict=True) if own == side],
                _number(about.get("OverallPRScore" + side.title(), "")),
            )
            for side in SIDES
        },
        patient=None if patient is None else patient.findtext("{*}PatientGUID"),
        day=_day(about.get("StartDateTime", "")),
    )


def _fields(elements: list[Element]) -> list[Fields]:
    """The fields of a test and of each of its impulses, gathered in one walk through the test."""
    fields: dict[Element, Fields] = {element: {} for element in elements}
    for field in elements[0].iter(*FIELDS):
        if (own := fields.get(field.getparent())) is not None:
            own[_local(field.tag)] = field.text or ""
    return list(fields.values())


@lru_cache(maxsize=256)
def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _id(impulse: Fields, place: int) -> str:
    text = impulse.get("ImpulseUID", "").strip()
    return text if text.isdecimal() else str(place)


def _side(impulse: Fields) -> SideName:
    text = impulse.get("IsDirectionLeft", "")
    if _is_true(text):
        return "left"
    if text.strip().lower() in ("false", "0"):
        return "right"
    raise InputError("an impulse does not say which side it tests (IsDirectionLeft)")


def _traces(impulses: list[Fields], separator: str) -> Floats:
    """The head's traces, then the eye's, with a row per impulse."""
    if not impulses:
        return np.empty((2, 0, FEWEST_SAMPLES))
    texts = [fields.get(name, "") for name in TRACES for fields in impulses]
    separator = ";" if ";" in texts[0] else separator  # never a decimal mark, whatever is declared
    if separator != ",":
        texts = [text.replace(",", ".").replace(separator, ",") for text in texts]
    try:
        rows = [_samples(text) for text in texts]
    except ValueError:
        raise InputError("a trace is missing, or holds something other than numbers") from None
    if len(set(map(len, rows))) > 1 or not FEWEST_SAMPLES <= len(rows[0]) <= MOST_SAMPLES:
        raise InputError("a trace is of the wrong length")
    pack = Struct(f"{len(rows[0])}d").pack  # three times as fast as np.array(rows)
    return np.frombuffer(b"".join(starmap(pack, rows))).reshape(2, len(impulses), -1)


def _samples(text: str) -> list[float]:
    try:
        return _numbers(f"[{text}]")
    except msgspec.DecodeError:  # JSON has no NaN, which stands for a lost sample
        return [float(sample) for sample in text.rstrip(", \r\n").split(",")]


def _device(impulses: list[Fields], score: float | None) -> DeviceFigures:
    """The device writes a negative score or latency where there is none."""
    gains = [gain for fields in impulses if (gain := _number(fields.get("Gain", ""))) is not None]
    return DeviceFigures(
        gain=sum(gains) / len(gains) / GAIN_SCALE if gains else None,
        pr_score=score if score is not None and score >= 0 else None,
        latencies=[
            [ms for name in LATENCIES if (ms := _number(fields.get(name, ""))) and ms > 0]
            for fields in impulses
            if LATENCIES[0] in fields
        ],
    )


def _number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ".")) if text else math.nan
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _is_true(text: str) -> bool:
    return text.strip().lower() in ("true", "1")


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()[:10])
    except ValueError:
        return None
