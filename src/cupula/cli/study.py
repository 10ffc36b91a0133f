"""A study's command, made from its spec: options, progress bars, then the conclusion."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import cupula
from cupula.cli import options
from cupula.progress import Progress, silent
from cupula.studies import specs
from cupula.studies.folder import MODEL, REPORT
from cupula.studies.spec import Option, Spec, read_number

_CLICK_SETTINGS: dict[str, dict[str, Any]] = {
    "column": {"metavar": "COL"},
    "numeric column": {"metavar": "COL"},
    "columns": {"metavar": "COL", "multiple": True},
    "value": {"metavar": "VALUE"},
    "whole number": {"metavar": "N", "type": int},
    "number": {"metavar": "X", "type": read_number},
    "flag": {"is_flag": True},
    "model": {"metavar": "MODEL"},
}


def study_commands() -> dict[str, click.Command]:
    """`fit`, and each study that is a command of its own."""
    fit = click.Group("fit", help="Fit a model to a cohort, validate it and write a report.")
    commands: dict[str, click.Command] = {"fit": fit}
    for spec in specs().values():
        *group, name = spec.command.split()
        (fit.commands if group else commands)[name] = _command(spec, name)
    return commands


def _command(spec: Spec, name: str) -> click.Command:
    def run(**arguments: Any) -> None:
        given = {key: value for key, value in arguments.items() if value not in (None, ())}
        _run(getattr(cupula, spec.function), **given)

    decorated = options.as_json(run)
    if spec.reads_table:
        out = click.option("--out", required=True, metavar="DIR", help="The folder to write to.")
        decorated = out(options.table(options.force(decorated)))
    arguments = (
        f"{option.flag}: {option.help}" for option in spec.options if option.flag.isupper()
    )
    help = "\n\n".join([spec.summary, *arguments])
    return click.command(name, params=[*map(_parameter, spec.every_option)], help=help)(decorated)


def _parameter(option: Option) -> click.Parameter:
    if option.flag.isupper():
        return click.Argument([option.name])
    settings = _CLICK_SETTINGS.get(option.kind, {"metavar": "|".join(option.choices) or "TEXT"})
    if option.kind == "flag":
        settings = settings | {"default": bool(option.default)}
    elif option.default is not None:
        settings = settings | {"default": option.default, "show_default": True}
    names = [option.flag, option.name]
    return click.Option(names, required=option.required, help=option.help, **settings)


def _run(study: Callable[..., Any], *, as_json: bool, **given: Any) -> None:
    """Call one of the API's studies with a command's options."""
    from cupula.records import to_json

    if "out" in given:
        with _progress_bars() as progress:
            finished = study(**given, progress=progress)
        results, files = finished.shared, {"Report": REPORT}
        files |= {"Model": MODEL} if finished.model else {}
    else:
        results, files = study(**given), {}
    if as_json:
        click.echo(to_json(results), nl=False)
        return
    lead, *details = results.conclusion.splitlines()
    click.echo(textwrap.fill(lead, 88) + "\n")
    for detail in details:
        click.echo(textwrap.fill(f"- {detail}", 88, subsequent_indent="  "))
    click.echo(nl=bool(details))
    for caution in results.cautions:
        click.echo(textwrap.fill(f"Caution: {caution}", 88, subsequent_indent="  "))
    for label, name in files.items():
        click.echo(f"{label + ':':7} {Path(given['out']) / name}")


@contextmanager
def _progress_bars() -> Iterator[Progress]:
    from cupula.compiled import announce_compilation

    if not sys.stderr.isatty():
        with announce_compilation(lambda notice: click.echo(notice, err=True)):
            yield silent
        return

    from rich.console import Console
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    tasks: dict[str, TaskID] = {}
    bars = Bars(console=Console(stderr=True, markup=False, highlight=False), transient=True)

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    with bars, announce_compilation(bars.console.print):
        yield show
