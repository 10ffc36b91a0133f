from typing import Any

import click

from cupula.cli import options
from cupula.cli.study import run_in_terminal


@click.command()
@options.outcome
@options.study
@options.questions
@click.option(
    "--kernel", is_flag=True, help="Save the kernel SVM, whose file holds patients' answers."
)
@options.table
def command(**arguments: Any) -> None:
    """An SVM on every question and one on the key few (Agrimi et al.)."""
    from cupula.api.svm import fit_svm

    run_in_terminal(fit_svm, **arguments)
