import click

from cupula.cli import LazyGroup


@click.group(cls=LazyGroup, names=("recovery", "tree", "svm", "adaptive"), prefix="fit_")
def command() -> None:
    """Fit a model to a cohort, validate it and write a report."""
