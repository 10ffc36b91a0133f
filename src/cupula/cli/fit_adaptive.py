from typing import Any

import click

from cupula.cli import options
from cupula.cli.study import run_in_terminal


@click.command()
@options.outcome
@options.study
@options.questions
@click.option(
    "--start-from", metavar="MODEL", help="Update `history`, or an adaptive model.json, instead."
)
@options.table
def command(**arguments: Any) -> None:
    """A questionnaire that picks each patient's next question (8 at most, by default)."""
    from cupula.api.adaptive import fit_adaptive

    run_in_terminal(fit_adaptive, **arguments)
