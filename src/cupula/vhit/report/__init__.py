"""Head impulse tests in words: what the terminal, the report and the web page all show."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter

from markupsafe import Markup

from cupula.errors import listing
from cupula.reports.page import NO_VALUE, decimal, fill, percent
from cupula.version import VERSION
from cupula.vhit.batch import MOST_DRAWN
from cupula.vhit.pattern import PATTERN_WORDS
from cupula.vhit.recording import Recording
from cupula.vhit.results import FollowUpChange, PatientCourse, Side, Test

SIMULATED = "These traces are simulated. They are not of a patient."
TEXT_WIDTH = 88
STAGE_WORDS = {
    "earlier": "before the baseline",
    "baseline": "baseline",
    "follow_up": "follow-up",
    None: "no baseline",
}
PATIENT_HEADINGS = ("Patient", "Ear", "Baseline gain", "Follow-up gain", "Change", "Days")
CAPTIONS = {
    "left": "Impulses to the left, with saccades in red.",
    "right": "Impulses to the right, with saccades in red.",
    "gains": "Each usable impulse, with each side's mean dashed.",
}


_whole = partial(decimal, digits=0)
MEASURES: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "device_gain": ("Device's gain", decimal),
    "gain_60ms": ("Gain at 60 ms", decimal),
    "regression_gain": ("Regression gain", decimal),
    "peak_head_velocity": ("Peak head speed, °/s", _whole),
    "covert.share": ("With a covert saccade", percent),
    "covert.latency_ms": ("Covert latency, ms", _whole),
    "covert.peak_velocity": ("Covert peak speed, °/s", _whole),
    "overt.share": ("With an overt saccade", percent),
    "overt.latency_ms": ("Overt latency, ms", _whole),
    "overt.peak_velocity": ("Overt peak speed, °/s", _whole),
    "pr_score": ("PR score", _whole),
    "pr_score_from_device_latencies": ("PR from device's latencies", _whole),
    "device_pr_score": ("Device's PR score", _whole),
}
"""Each measure's label and number format, by its name in a `Side`."""


class VhitView:
    """One test, ready to show."""

    def __init__(self, test: Test) -> None:
        self.test, self.title, self.stage = test, _title(test), STAGE_WORDS[test.visit]
        self.headline, self.gains = headline(test), deciding_gains(test)
        self.measures = _measures(test.sides.left, test.sides.right)
        self.deciding = MEASURES["device_gain"][0] if _is_by_device(test) else self.measures[0][0]
        self.asymmetry = ""
        if found := test.asymmetry:
            self.asymmetry = f"Asymmetry {found.percent:.0f}%, as {found.formula}."
        self.change = _change(test.change) if test.change else ""
        self.cautions = (SIMULATED, *test.cautions) if test.simulated else test.cautions
        self.unused = _unused(test)


def headline(test: Test) -> str:
    side = test.verdict.affected_side
    return PATTERN_WORDS[test.verdict.pattern] + (f", on the {side}" if side else "")


def deciding_gains(test: Test) -> tuple[str, str]:
    """The left and the right gain, from the source that the verdict used."""
    left, right = (x.device_gain if _is_by_device(test) else x.gain for _, x in test.sides.items())
    return decimal(left), decimal(right)


def _is_by_device(test: Test) -> bool:
    return test.consultation is not None and test.consultation.gain_from == "device"


def _gain(side: Side) -> str:
    return decimal(side.gain) + ("" if side.gain_sd is None else f" ({decimal(side.gain_sd)})")


def _measures(*sides: Side) -> list[tuple[str, ...]]:
    """A row for each measure that either side has: its label, then each side's figure."""
    has_two = any(side.device_gain is not None for side in sides)
    rows = [("Our gain (SD)" if has_two else "Gain (SD)", *map(_gain, sides))]
    for name, (label, written) in MEASURES.items():
        values = [attrgetter(name)(side) for side in sides]
        if any(value is not None for value in values):
            rows.append((label, *map(written, values)))
    return [*rows, ("Usable impulses", *(f"{s.usable} of {len(s.impulses)}" for s in sides))]


def _title(test: Test) -> str:
    paradigm = "suppression test (SHIMP)" if test.paradigm == "SHIMP" else "head impulse test"
    planes = {"lateral": "lateral", "unknown": "unlabelled"}
    plane = planes.get(test.plane, f"vertical {test.plane}")
    day = f", day {test.day}" if test.day else ""
    return f"{test.file}, recording {test.recording}: {plane} {paradigm}{day}"


def _change(change: FollowUpChange) -> str:
    days = {None: "", 0: "", 1: ", 1 day earlier"}.get(change.days, f", {change.days} days earlier")
    baseline = f"{change.baseline_file}, recording {change.baseline_recording}{days}"
    return f"{change.summary} The baseline is {baseline}."


def _unused(test: Test) -> str:
    each = [
        f"no. {impulse.id} ({name}, {impulse.reason.replace('_', ' ')})"
        for name, side in test.sides.items()
        for impulse in side.impulses
        if impulse.reason
    ]
    return f"Rejected impulses: {listing(each)}." if each else ""


def as_text(test: Test) -> str:
    shown = VhitView(test)
    table = [f"  {a:<27} {b:<14} {c}" for a, b, c in [("", "Left", "Right"), *shown.measures]]
    notes = [shown.asymmetry, shown.unused, shown.change, *shown.cautions, test.prognosis_withheld]
    if test.prognosis:
        notes += [f"Prognosis. {test.prognosis.summary}", *test.prognosis.cautions]
    lines = [shown.title, _wrapped(f"{shown.headline}. {test.verdict.reason}"), "", *table, ""]
    return "\n".join([*lines, *(_wrapped(note) for note in notes if note)]).rstrip() + "\n"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, TEXT_WIDTH, initial_indent="  ", subsequent_indent="  ")


def patient_lines(patients: Sequence[PatientCourse]) -> list[tuple[str, str, list[str]]]:
    """Each patient's name, note and figures, if any patient has more than one visit."""
    if all(patient.visits == 1 for patient in patients):
        return []
    lines = []
    for each in patients:
        name = f"{each.patient}. {each.file}, recording {each.recording}"
        name += " (DIFFERENT PATIENT RECORDS)" if each.records_differ else ""
        lines.append((name, each.note, _ear_line(each, each.affected_side, "gain")))
        if each.verdict == "two_sided_reduction":
            other = "left" if each.affected_side == "right" else "right"
            figures = _ear_line(each, other, "other_ear_gain")
            lines.append((f"{each.patient}. Their other ear", "", figures))
    return lines


def _ear_line(patient: PatientCourse, side: str | None, measure: str) -> list[str]:
    before, after = (getattr(ear, measure, None) for ear in (patient.baseline, patient.follow_up))
    change = None if before is None or after is None else after - before
    signed = NO_VALUE if change is None else f"{change:+z.2f}".replace("-", "−")
    gains = [decimal(before), decimal(after), signed]
    return [(side or NO_VALUE).title(), *gains, _whole(patient.days_to_follow_up)]


def drawings(tests: Sequence[Test], recordings: Sequence[Recording]) -> list[dict[str, str]]:
    """Each test's figures as SVG, if its traces were kept."""
    if not recordings:
        return []
    from cupula.vhit.report.figures import figures  # a cohort's run never loads matplotlib

    return [figures(*pair) for pair in zip(tests, recordings, strict=True)]


def as_html(
    rows: Sequence[dict[str, object]],
    patients: Sequence[PatientCourse],
    tests: Sequence[Test],
    recordings: Sequence[Recording],
) -> str:
    """A line for each patient and for each row of the tidy table, then these tests in full."""
    drawn = [
        (VhitView(test), {name: Markup(svg) for name, svg in figures.items()})
        for test, figures in zip(tests, drawings(tests, recordings), strict=True)
    ]
    return fill(
        "report.html",
        __package__,
        rows=rows,
        patients=patient_lines(patients),
        patient_headings=PATIENT_HEADINGS,
        tests=drawn,
        captions=CAPTIONS,
        stages=STAGE_WORDS,
        most_drawn=MOST_DRAWN,
        version=VERSION,
    )
