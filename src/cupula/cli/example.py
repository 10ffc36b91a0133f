import click


@click.command()
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Write example files of simulated patients."""
    from cupula.api.example import example

    for path in example(folder):
        click.echo(path)
    click.echo("These patients are simulated: good for trying Cupula, and evidence of nothing.")
