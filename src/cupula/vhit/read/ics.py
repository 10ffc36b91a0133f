"""Read the XML that ICS Impulse exports, in its older and newer schema.

Elements are found by name, since their order changes with the device's software. No message
quotes the file: free text anywhere in it, even in a parser's error, can hold a patient's name.
"""

import math
import struct
from collections import Counter
from datetime import datetime
from functools import partial
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np
from lxml import etree

from cupula.errors import InputError, listing
from cupula.records import Floats
from cupula.vhit import recording
from cupula.vhit.recording import SIDES, DeviceFigures, Recording, SideName

TESTS = ("{*}HITest", "{*}VW_HITest", "{*}VW_SHIMPTest")
IMPULSES = ("{*}HIImpulse", "{*}VW_HIImpulse", "{*}VW_SHIMPImpulse")
LATENCIES = ("FirstSaccadeLatency", "SecondSaccadeLatency")
SIDE_IF_LEFT: dict[str, SideName] = {"true": "left", "1": "left", "false": "right", "0": "right"}
GAIN_SCALE = 10_000
CAMERA_HZ = 245.7
FEWEST_SAMPLES, MOST_SAMPLES = 20, 5_000
EXPORT_AGAIN = "Export the test from the device again, as XML."
HAS_DOCTYPE = (
    "The file declares a document type (DOCTYPE) or XML entities, which a device's export never "
    f"does, so it is not read. {EXPORT_AGAIN}"
)

Element = Any
_decode = msgspec.json.Decoder(list[float]).decode
_parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True, remove_comments=True)


def read_ics(data: bytes) -> list[Recording]:
    """Every head impulse test in an export, except deleted tests and impulses."""
    tests = list(_parse(data).iter(*TESTS))
    if not tests:
        raise InputError(
            "This XML holds no ICS Impulse head impulse test. "
            "Export the patient's head impulse tests from the device as XML."
        )
    unnamed = uuid4().hex  # for a patient whom the export does not identify
    recordings = [
        _recording(test, number, unnamed)
        for number, test in enumerate(tests, 1)
        if not _is_true(_field(test, "IsDeleted"))
    ]
    if not recordings:
        raise InputError("Every head impulse test in this export was deleted on the device.")
    damage = [caution for each in recordings for caution in each.cautions]
    if damage and all(np.isnan(each.eye).all() for each in recordings):
        raise InputError(damage[0])
    return recordings


def _parse(data: bytes) -> Element:
    try:
        root = etree.fromstring(data, _parser)
    except etree.XMLSyntaxError as error:
        damage = f"The XML is cut short or damaged at line {error.lineno}. {EXPORT_AGAIN}"
        raise InputError(HAS_DOCTYPE if b"<!DOCTYPE" in data else damage) from None
    if root.getroottree().docinfo.doctype:
        raise InputError(HAS_DOCTYPE)
    return root


def _recording(test: Element, number: int, unnamed: str) -> Recording:
    """A damaged impulse is named, and the rest are read."""
    every = list(test.iterchildren(*IMPULSES))
    deleted = _column(test, every, "IsImpulseDeleted")
    kept = [each for each, flag in zip(every, deleted, strict=True) if not _is_true(flag)]
    named = [SIDE_IF_LEFT.get(text.lower()) for text in _column(test, kept, "IsDirectionLeft")]
    impulses = [each for each, side in zip(kept, named, strict=True) if side]
    sides, column = [side for side in named if side], partial(_column, test, impulses)
    ids = [id if id.isdecimal() else str(at) for at, id in enumerate(column("ImpulseUID"), 1)]
    texts = column("HeadVelocitySamples") + column("EyeVelocitySamples")
    (head, eye), damaged = _traces(texts, _field(test, "ListSeparator"))
    figures = list(zip(sides, column("Gain"), *map(column, LATENCIES), strict=True))
    description, rate = _field(test, "TestType"), _number(_field(test, "AvgFrameRate"))
    return Recording(
        name=str(number),
        paradigm=recording.paradigm_named(f"{test.tag.rpartition('}')[2]} {description}"),
        plane=recording.one_plane(recording.planes_named(description)),
        ids=ids,
        sides=sides,
        start_ms=np.zeros(len(impulses)),
        step_ms=1000 / (rate if rate and 50 <= rate <= 2000 else CAMERA_HZ),
        head=head,
        eye=eye,
        device={side: _device(test, side, figures) for side in SIDES},
        cautions=_damage([ids[at] for at in damaged], len(kept) - len(impulses)),
        patient=_patient(test.getparent()) or unnamed,
        started=_time(_field(test, "StartDateTime")),
    )


def _damage(traces: list[str], sideless: int) -> tuple[str, ...]:
    faults = []
    if traces:
        fault = "A trace is missing, of the wrong length or not all numbers"
        faults.append(f"{fault} in impulse {listing(traces)}.")
    if sideless:
        fault = "did not say which side was tested (IsDirectionLeft)"
        faults.append(f"{sideless} of the impulses {fault}.")
    return tuple(f"{fault} Only the others can count. {EXPORT_AGAIN}" for fault in faults)


def _patient(patient: Element | None) -> str:
    """The device's patient key, plus other details if anonymising blanked or zeroed it."""
    if patient is None:
        return ""
    key = _field(patient, "PatientGUID").lower()
    details = ("PatientID", "LastName", "FirstName", "BirthDate")
    return key if key.strip("0-") else key + "".join(_field(patient, name) for name in details)


def _field(parent: Element, name: str) -> str:
    """A child's text, which is empty if there is no such child."""
    child = next(parent.iterchildren("{*}" + name), None)
    return "" if child is None else (child.text or "").strip()


def _column(test: Element, impulses: list[Element], name: str) -> list[str]:
    """Each impulse's `_field`, gathered in one walk through the test."""
    texts = {field.getparent(): field.text for field in test.iter("{*}" + name)}
    return [(texts.get(impulse) or "").strip() for impulse in impulses]


def _traces(texts: list[str], separator: str) -> tuple[Floats, list[int]]:
    """The head's traces, then the eye's, with a row per impulse; and which impulses are damaged."""
    longest = max(texts, key=len, default="")
    # The traces overrule the declared separator, which an edited export may not follow.
    if longest.count(";") >= FEWEST_SAMPLES - 1:
        separator = ";"
    elif len(separator) != 1 or not separator.isascii() or separator not in longest:
        separator = ","
    as_json = None if separator == "," else bytes.maketrans(f",{separator}".encode(), b".,")
    rows = [_samples(f"[{text}]".encode().translate(as_json)) for text in texts]
    lengths = Counter(n for row in rows if FEWEST_SAMPLES <= (n := len(row) // 8) <= MOST_SAMPLES)
    length = max(lengths, key=lengths.__getitem__, default=FEWEST_SAMPLES)
    lost = struct.pack("d", math.nan) * length
    count = len(texts) // 2
    damaged = {at % count for at, row in enumerate(rows) if len(row) != len(lost)}
    whole = b"".join(lost if at % count in damaged else row for at, row in enumerate(rows))
    return np.frombuffer(whole).reshape(2, count, length), sorted(damaged)


def _samples(listed: bytes) -> bytes:
    """A JSON list as packed doubles, or empty if damaged. numpy parses text more slowly."""
    try:
        values = _decode(listed)
    except msgspec.DecodeError:  # JSON has no NaN, which stands for a lost sample
        try:
            values = [float(sample) for sample in listed.strip(b"[],").split(b",")]
        except ValueError:
            return b""
    return struct.pack(f"{len(values)}d", *values)


def _device(test: Element, side: SideName, figures: list[tuple[str, ...]]) -> DeviceFigures:
    """From each impulse's side, gain and latencies. A negative score or latency means none."""
    ours = [each for each in figures if each[0] == side]
    gains = [gain for each in ours if (gain := _number(each[1])) is not None]
    score = _number(_field(test, "OverallPRScore" + side.title()))
    return DeviceFigures(
        gain=sum(gains) / len(gains) / GAIN_SCALE if gains else None,
        pr_score=score if score is not None and score >= 0 else None,
        latencies=[
            [ms for ms in map(_number, each[2:]) if ms and ms > 0] for each in ours if each[2]
        ],
    )


def _number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ".")) if text else math.nan
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _is_true(text: str) -> bool:
    return text.lower() in ("true", "1")


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text[:19]).replace(tzinfo=None)
    except ValueError:
        return None
