from typing import Any

import click

from cupula.cli import options
from cupula.cli.study import run_in_terminal


@click.command()
@options.outcome
@options.study
@options.questions
@options.table
def command(**arguments: Any) -> None:
    """Run every diagnosis learner on the same folds, and say which to use."""
    from cupula.api.compare import compare

    run_in_terminal(compare, **arguments)
