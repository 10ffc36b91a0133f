from typing import Any

import click

from cupula.cli import options
from cupula.cli.study import run_in_terminal


@click.command()
@options.outcome
@options.study
@options.questions
@click.option(
    "--trees", type=int, metavar="N", help="The forest's size: 10,000, or fewer in a large cohort."
)
@click.option(
    "--weighted/--unweighted",
    default=True,
    help="Make every diagnosis count the same (the default), or every patient.",
)
@options.table
def command(**arguments: Any) -> None:
    """A decision tree, and a forest to rank the questions (Strobl et al.)."""
    from cupula.api.tree import fit_tree

    run_in_terminal(fit_tree, **arguments)
