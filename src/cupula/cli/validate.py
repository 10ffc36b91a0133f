from typing import Any

import click

from cupula.cli import options
from cupula.cli.study import run_in_terminal


@click.command()
@click.argument("model")
@click.option("--outcome", metavar="COL", help="The column of true diagnoses or outcomes.")
@click.option("--event", metavar="VALUE", help="The value of --outcome that the model predicts.")
@click.option("--gain", metavar="COL", help="For a recovery model: the baseline gain.")
@click.option("--follow-up", metavar="COL", help="For one, instead of --outcome: the later gain.")
@options.table
@options.study
def command(**arguments: Any) -> None:
    """Test a model on a new cohort.

    MODEL is a model file, or recovery, eight-questions, three-questions or history.
    """
    from cupula.api.validate import validate

    run_in_terminal(validate, **arguments)
