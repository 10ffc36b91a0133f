from typing import Any

import click

from cupula.cli import options
from cupula.cli.study import run_in_terminal


@click.command()
@click.option("--gain", required=True, metavar="COL", help="The baseline gain, or another number.")
@click.option("--follow-up", metavar="COL", help="The later gain; 0.70 or more is recovery.")
@click.option("--outcome", metavar="COL", help="Instead of --follow-up, a column of outcomes.")
@click.option("--event", metavar="VALUE", help="The value of --outcome to predict.")
@click.option("--dhi", metavar="COL", help="The Dizziness Handicap Inventory, to spot outliers.")
@click.option("--drop-outliers", is_flag=True, help="Leave outliers out, and not only list them.")
@click.option("--resamples", type=int, metavar="N", help="Bootstrap resamples; 1,000 by default.")
@click.option("--save", metavar="A|monotone|B", help="Save this model, and not the best one.")
@options.table
@options.study
def command(**arguments: Any) -> None:
    """The chance of recovery from the baseline gain."""
    from cupula.api.recovery import fit_recovery

    run_in_terminal(fit_recovery, **arguments)
