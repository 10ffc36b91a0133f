"""Read the XML that ICS Impulse exports, in its older and newer schema.

Elements are found by name, since their order changes with the device's software. No message
quotes the file: free text anywhere in it, even a parser's complaint, can hold a patient's name.
"""

import math
from datetime import date
from statistics import fmean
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
LATENCIES = ("FirstSaccadeLatency", "SecondSaccadeLatency")
IMPULSE_FIELDS = tuple(
    "{*}" + name
    for name in (
        "ImpulseUID", "HeadVelocitySamples", "EyeVelocitySamples", "IsDirectionLeft", "Gain",
        "IsImpulseDeleted", *LATENCIES,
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
    recordings = [
        _recording(test, number)
        for number, test in enumerate(tests, 1)
        if not _is_true(test.findtext("{*}IsDeleted", ""))
    ]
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


def _recording(test: Element, number: int) -> Recording:
    impulses = [_fields(impulse) for impulse in test.iterchildren(*IMPULSES)]
    impulses = [fields for fields in impulses if not _is_true(fields.get("IsImpulseDeleted", ""))]
    description = test.findtext("{*}TestType", "")
    try:
        sides = [_side(fields) for fields in impulses]
        head = _traces(impulses, "HeadVelocitySamples", test)
        eye = _traces(impulses, "EyeVelocitySamples", test)
        if head.shape != eye.shape:
            raise InputError("the head and eye traces differ in length")
    except InputError as error:
        raise InputError(f"In test {number}, {error}. {EXPORT_AGAIN}") from None
    rate = _number(test.findtext("{*}AvgFrameRate", ""))
    return Recording(
        name=str(number),
        paradigm=paradigm_named(f"{etree.QName(test).localname} {description}"),
        plane=plane_named(description),
        ids=[_id(fields, place) for place, fields in enumerate(impulses, 1)],
        sides=sides,
        start_ms=np.zeros(len(impulses)),
        step_ms=1000 / (rate if rate and 50 <= rate <= 2000 else CAMERA_HZ),
        head=head,
        eye=eye,
        device={
            side: _device(
                test, side, [f for f, s in zip(impulses, sides, strict=True) if s == side]
            )
            for side in SIDES
        },
        patient=None if test.getparent() is None else test.getparent().findtext("{*}PatientGUID"),
        day=_day(test.findtext("{*}StartDateTime", "")),
    )


def _fields(impulse: Element) -> Fields:
    return {
        child.tag.rpartition("}")[2]: child.text or ""
        for child in impulse.iterchildren(*IMPULSE_FIELDS)
    }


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


def _traces(impulses: list[Fields], name: str, test: Element) -> Floats:
    """One row per impulse. The test names its separators; semicolons speak for themselves."""
    if not impulses:
        return np.empty((0, FEWEST_SAMPLES))
    texts = [fields.get(name, "").strip() for fields in impulses]
    separator = ";" if ";" in texts[0] else test.findtext("{*}ListSeparator") or ","
    if separator != ",":
        texts = [text.replace(",", ".").replace(separator, ",") for text in texts]
    try:
        rows = [_samples(text.rstrip(",")) for text in texts]
    except ValueError:
        raise InputError(f"{name} holds something other than numbers") from None
    if len(set(map(len, rows))) > 1 or not FEWEST_SAMPLES <= len(rows[0]) <= MOST_SAMPLES:
        raise InputError(f"a trace in {name} is missing or of the wrong length")
    return np.array(rows)


def _samples(text: str) -> list[float]:
    try:
        return _numbers(f"[{text}]")
    except msgspec.DecodeError:  # JSON has no NaN, which stands for a lost sample
        return [float(sample) for sample in text.split(",")]


def _device(test: Element, side: SideName, impulses: list[Fields]) -> DeviceFigures:
    gains = [gain for fields in impulses if (gain := _number(fields.get("Gain", ""))) is not None]
    score = _number(test.findtext("{*}OverallPRScore" + side.title(), ""))
    latencies = ([_number(fields.get(name, "")) for name in LATENCIES] for fields in impulses)
    # The device writes a negative score or latency where there is none.
    return DeviceFigures(
        gain=fmean(gains) / GAIN_SCALE if gains else None,
        pr_score=score if score is not None and score >= 0 else None,
        latencies=tuple(tuple(ms for ms in pair if ms and ms > 0) for pair in latencies),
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
