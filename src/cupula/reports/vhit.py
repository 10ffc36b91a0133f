"""Head impulse tests in words: what the terminal, the report and the web page all show."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from cupula.errors import listing
from cupula.reports.page import NO_VALUE, decimal, percent
from cupula.vhit.results import Change, Side, Test
from cupula.vhit.verdict import GAIN_USED, PATTERN_WORDS

SIMULATED = "These traces are simulated. They are not of a patient."
TEXT_WIDTH = 88


@dataclass(frozen=True)
class View:
    """One test, ready to show. Each of `measures` is a label, then the left and right figure."""

    test: Test
    title: str
    headline: str
    gains: tuple[str, str]
    measures: list[tuple[str, str, str]]
    asymmetry: str
    change: str
    gain_used: str
    cautions: tuple[str, ...]
    unused: str


def _gain(side: Side) -> str:
    return decimal(side.gain) + ("" if side.gain_sd is None else f" ({decimal(side.gain_sd)})")


MEASURES: dict[str, Callable[[Side], str]] = {
    "Gain (SD)": _gain,
    "Device's gain": lambda side: decimal(side.device_gain),
    "Gain at 60 ms": lambda side: decimal(side.gain_60ms),
    "Regression gain": lambda side: decimal(side.regression_gain),
    "Peak head speed, °/s": lambda side: decimal(side.peak_head_velocity, 0),
    "With a covert saccade": lambda side: percent(side.covert.share),
    "Covert latency, ms": lambda side: decimal(side.covert.latency_ms, 0),
    "Covert peak speed, °/s": lambda side: decimal(side.covert.peak_velocity, 0),
    "With an overt saccade": lambda side: percent(side.overt.share),
    "Overt latency, ms": lambda side: decimal(side.overt.latency_ms, 0),
    "Overt peak speed, °/s": lambda side: decimal(side.overt.peak_velocity, 0),
    "PR score": lambda side: decimal(side.pr_score, 0),
    "PR from device's latencies": lambda side: decimal(side.pr_score_from_device_latencies, 0),
    "Device's PR score": lambda side: decimal(side.device_pr_score, 0),
    "Usable impulses": lambda side: f"{side.usable} of {len(side.impulses)}",
}


def view(test: Test) -> View:
    verdict, asymmetry, gains = test.verdict, test.asymmetry, test.consultation
    side = f", on the {verdict.affected_side}" if verdict.affected_side else ""
    rows = [(name, of(test.sides.left), of(test.sides.right)) for name, of in MEASURES.items()]
    return View(
        test=test,
        title=_title(test),
        headline=PATTERN_WORDS[verdict.pattern] + side,
        gains=rows[0][1:],
        measures=[row for row in rows if row[1:] != (NO_VALUE, NO_VALUE)],
        asymmetry=f"Asymmetry {asymmetry.percent:.0f}%, as {asymmetry.formula}."
        if asymmetry
        else "",
        change=_change(test.change) if test.change else "",
        gain_used=GAIN_USED[gains.gain_from].format(test.affected_gain) if gains and side else "",
        cautions=(SIMULATED, *test.cautions) if test.simulated else test.cautions,
        unused=_unused(test),
    )


def _title(test: Test) -> str:
    paradigm = "suppression test (SHIMP)" if test.paradigm == "SHIMP" else "head impulse test"
    plane = {"lateral": "lateral", "unknown": "unlabelled"}.get(
        test.plane, f"vertical {test.plane}"
    )
    day = f", day {test.day}" if test.day else ""
    return f"{test.file}, recording {test.recording}: {plane} {paradigm}{day}"


def _change(change: Change) -> str:
    days = f", {change.days} day{'s' * (change.days > 1)} earlier" if change.days else ""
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
    shown = view(test)
    table = [f"  {a:<27} {b:<14} {c}" for a, b, c in [("", "Left", "Right"), *shown.measures]]
    notes = [shown.asymmetry, shown.unused, shown.change, *shown.cautions, test.prognosis_withheld]
    if test.prognosis:
        notes += [f"Prognosis. {test.prognosis.summary}", *test.prognosis.cautions]
    lines = [shown.title, _wrapped(f"{shown.headline}. {test.verdict.reason}"), "", *table, ""]
    return "\n".join([*lines, *(_wrapped(note) for note in notes if note)]).rstrip() + "\n"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, TEXT_WIDTH, initial_indent="  ", subsequent_indent="  ")
