"""Running a study from the terminal: progress bars, then the conclusion."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from cupula.progress import Progress
from cupula.records import to_json


def run_in_terminal(study: Callable[..., Any], *, as_json: bool, **options: Any) -> None:
    """Call one of the API's studies with a command's options."""
    from cupula.api.study import MODEL, REPORT

    with _progress_bars() as progress:
        finished = study(**options, progress=progress)
    if as_json:
        click.echo(to_json(finished.results), nl=False)
        return
    click.echo(textwrap.fill(finished.results.conclusion, 88) + "\n")
    for caution in finished.results.cautions:
        click.echo(textwrap.fill(f"Caution: {caution}", 88, subsequent_indent="  "))
    click.echo(f"Report: {Path(options['out']) / REPORT}")
    if finished.model:
        click.echo(f"Model:  {Path(options['out']) / MODEL}")


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    from cupula.compiled import announce_compilation

    console = Console(stderr=True, markup=False, highlight=False)
    tasks: dict[str, TaskID] = {}
    bars = Bars(console=console, transient=True, disable=not console.is_terminal)

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    with bars, announce_compilation(console.print):
        yield show
