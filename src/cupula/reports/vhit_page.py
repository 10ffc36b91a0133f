"""The report on a run of head impulse exports."""

from collections.abc import Sequence

from markupsafe import Markup

from cupula.reports.page import fill
from cupula.reports.vhit import view
from cupula.reports.vhit_table import Row
from cupula.version import VERSION
from cupula.vhit.results import Analysis, Failure
from cupula.vhit.verdict import PATTERN_WORDS

MOST_DRAWN = 24
"""A run with more tests than this is a cohort: it is listed, and no traces are drawn."""

CAPTIONS = {
    "left": "Impulses to the left, with saccades in red.",
    "right": "Impulses to the right, with saccades in red.",
    "gains": "Each usable impulse, with each side's mean dashed.",
}


def drawings(results: Sequence[Analysis | Failure]) -> list[tuple[Analysis, dict[str, str]]]:
    """Each test with its figures as SVG, or none if they are too many."""
    analyses = [each for each in results if isinstance(each, Analysis)]
    if len(analyses) > MOST_DRAWN:
        return []
    from cupula.reports.vhit_figures import figures  # a cohort's run never loads matplotlib

    return [(each, figures(each)) for each in analyses]


def report(rows: Sequence[Row], analyses: Sequence[Analysis]) -> str:
    """A line for each row of the tidy table, then each test in full."""
    tests = [
        (view(each.test), {name: Markup(svg) for name, svg in figures.items()})
        for each, figures in drawings(analyses)
    ]
    return fill(
        "vhit.html",
        rows=rows,
        tests=tests,
        captions=CAPTIONS,
        patterns=PATTERN_WORDS,
        most_drawn=MOST_DRAWN,
        version=VERSION,
    )
