"""Options that several commands share. Their names are the API's keyword names."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value only.")
force = click.option("--force", is_flag=True, help="Replace a file that would otherwise be kept.")
language = click.option(
    "--language",
    default="en",
    metavar="CODE",
    help="en, de, es, fr or it: the language of what the patient reads.",
)

_TABLE = (
    click.argument("table"),
    click.option("--codebook", metavar="FILE", help="A codebook or a REDCap data dictionary."),
    click.option("--id", metavar="COL", help="The column that identifies a patient."),
    click.option("--exclude", multiple=True, metavar="COL", help="A column to ignore; repeatable."),
    click.option("--centre", metavar="COL", help="The column that names each patient's centre."),
    click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook with several."),
    click.option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
    click.option("--accept-suggestions", is_flag=True, help="Take each suggestion's first answer."),
)


def table(command: F) -> F:
    for decorator in reversed(_TABLE):
        command = decorator(command)
    return command
