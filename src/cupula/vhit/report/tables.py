"""Three tidy tables: a row for each test or unread file, for each patient, and for each visit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cupula.tables.write import Values, to_csv
from cupula.vhit.read import PATIENTS, TESTS, VISITS
from cupula.vhit.recording import SIDES
from cupula.vhit.results import EarVisit, Failure, PatientCourse, SaccadeSummary, Test

Row = dict[str, Any]

_SACCADES = [f"{kind}.{x}" for kind in ("covert", "overt") for x in SaccadeSummary.__annotations__]
_OF_SIDE = (
    "gain", "gain_sd", "device_gain", "gain_60ms", "regression_gain", "peak_head_velocity",
    *_SACCADES, "pr_score", "device_pr_score", "usable",
)  # fmt: skip
_OF_TEST = ("file", "recording", "day", "paradigm", "plane", "patient", "visit")
SIDE_COLUMNS = {
    f"{side}_{name}".replace(".", "_"): f"sides.{side}.{name}"
    for name in (*_OF_SIDE, "impulses")
    for side in SIDES
}
TEST_COLUMNS = {name: name for name in _OF_TEST} | {
    "verdict": "verdict.pattern",
    "affected_side": "affected_side",
    "affected_gain": "affected_gain",
    "asymmetry_percent": "asymmetry.percent",
    "severity": "prognosis.severity",
    "recovery_probability": "prognosis.probability",
    "left_change": "change.left.difference",
    "right_change": "change.right.difference",
    **SIDE_COLUMNS,
}
"""Each column, with the path to its value."""
_LAST_COLUMNS = ("note", "simulated", "problem")
_OF_PATIENT = ("patient", "file", "recording", "visits", "verdict", "affected_side", "gain_from")
PATIENT_COLUMNS = {
    **{name: name for name in (*_OF_PATIENT, "days_to_follow_up")},
    **{
        prefix + name.replace(".", "_"): f"{visit}.{name}"
        for name in ("gain", "other_ear_gain", *_SACCADES, "pr_score")
        for visit, prefix in (("baseline", ""), ("follow_up", "follow_up_"))
    },
    **{f"follow_up_{name}": f"follow_up.{name}" for name in ("file", "recording")},
    **{name: name for name in ("records_differ", "note", "simulated")},
}
_OF_COURSE = ("affected_side", "verdict", "file", "records_differ", "simulated")


def test_row(result: Test | Failure) -> Row:
    row: Row = dict.fromkeys([*TEST_COLUMNS, *_LAST_COLUMNS])
    if isinstance(result, Failure):
        return row | {"file": result.file, "problem": result.problem}
    row |= {name: _cell(result, path) for name, path in TEST_COLUMNS.items()}
    notes = [result.verdict.reason, *result.cautions, _cell(result, "change.summary")]
    return row | {"note": " ".join(filter(None, notes)), "simulated": _cell(result, "simulated")}


def csv_files(tests: Sequence[Row], patients: Sequence[PatientCourse]) -> dict[str, bytes]:
    return {TESTS: tests_csv(tests), PATIENTS: patients_csv(patients), VISITS: visits_csv(patients)}


def tests_csv(rows: Sequence[Row]) -> bytes:
    names = [*TEST_COLUMNS, *_LAST_COLUMNS]
    columns: dict[str, Values] = {name: [row[name] for row in rows] for name in names}
    # Numbers need no guard against formulas, which would cost most of the time and memory.
    return to_csv(columns | {name: np.array(columns[name], float) for name in SIDE_COLUMNS})


def patients_csv(patients: Sequence[PatientCourse]) -> bytes:
    return to_csv({name: [_cell(x, at) for x in patients] for name, at in PATIENT_COLUMNS.items()})


def visits_csv(patients: Sequence[PatientCourse]) -> bytes:
    rows = [(each, visit) for each in patients for visit in each.course]
    columns: dict[str, Values] = {"patient": [each.patient for each, _ in rows]}
    columns |= {name: [_cell(x, name) for _, x in rows] for name in EarVisit.__struct_fields__}
    columns |= {name: [_cell(each, name) for each, _ in rows] for name in _OF_COURSE}
    others = dict.fromkeys(name for each in patients for name in each.background)
    carried = {name: [each.background.get(name) for each, _ in rows] for name in others}
    return to_csv(columns | {name: x for name, x in carried.items() if name not in columns})


def _cell(value: Any, path: str) -> Any:
    """The value at a dotted path: None if a step is missing, "yes" if true, a count if several."""
    for name in path.split("."):
        value = None if value is None else getattr(value, name)
    if isinstance(value, bool):
        return "yes" if value else None
    return len(value) if isinstance(value, tuple) else value
