from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cupula.cli import options

if TYPE_CHECKING:
    from cupula.vhit.results import Failure, Test


@click.command("vhit")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--out", metavar="DIR", help="Write tables of tests, patients and visits, and a report."
)
@options.force
@click.option(
    "--confirmed",
    is_flag=True,
    help="You have diagnosed acute unilateral vestibulopathy, and the test was within 31 days "
    "of onset. Adds severity and prognosis.",
)
@click.option("--follow-up", metavar="FILE", help="A later export of the patient: show the change.")
@click.option(
    "--baseline",
    multiple=True,
    metavar="TEST",
    help="A patient's baseline, as FILE:RECORDING or a date; repeatable. By default it is their "
    "first visit that shows a loss.",
)
@click.option(
    "--onsets",
    metavar="TABLE",
    help="A table with the columns file and onset, to count visits in days from onset.",
)
@click.option(
    "--positive",
    type=click.Choice(["right", "left"], case_sensitive=False),
    default="right",
    help="The direction of positive head velocity, in a table with no side. [default: right]",
)
@click.option(
    "--file-names", is_flag=True, help="Show even file names that could hold a patient's."
)
@click.option("--sheet", metavar="NAME", help="The sheet of traces, in a workbook with several.")
@click.option("--encoding", metavar="NAME", help="If a table is not UTF-8, UTF-16 or Windows-1252.")
@options.as_json
def command(files: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Measure head impulse tests: gain, saccades and a verdict.

    Each FILE is an ICS Impulse XML export, a trace table (CSV), or a folder of them.
    Each patient's visits are paired by date. A file that cannot be read is named, and does
    not stop the rest.
    """
    from cupula.api.vhit import iter_vhit

    tests = _naming_failures(iter_vhit(*files, **settings))
    if as_json:
        _print_json(tests)
    else:
        from cupula.vhit.report import as_text

        for test in tests:
            click.echo(as_text(test))
    if out := settings["out"]:
        from cupula.vhit.read import PATIENTS, TESTS, VISITS
        from cupula.vhit.report.folder import REPORT

        click.echo(f"Wrote {Path(out, REPORT)}, with {TESTS}, {PATIENTS} and {VISITS}.", err=True)


def _naming_failures(results: Iterable["Test | Failure"]) -> Iterator["Test"]:
    """Yield the tests, then name the unread files, where they are easy to see."""
    from cupula.vhit.read.file_names import HIDDEN
    from cupula.vhit.results import Failure

    failures = []
    for result in results:
        if isinstance(result, Failure):
            failures.append(result)
        else:
            yield result
    for failure in failures:
        click.echo(f"Not read: {failure}", err=True)
    if any(HIDDEN in failure.file for failure in failures):
        click.echo("A hidden name could be a patient's. To see it, add --file-names.", err=True)


def _print_json(tests: Iterable["Test"]) -> None:
    """One list, printed as it is made, so that a large folder needs no more memory."""
    from cupula.records import to_json

    before = "[\n"
    for test in tests:
        click.echo(before + to_json(test).rstrip(), nl=False)
        before = ",\n"
    click.echo("\n]")
