import re
import textwrap
from typing import TYPE_CHECKING, Any

import click

from cupula.cli import options

if TYPE_CHECKING:
    from cupula.api.overview import ColumnOverview, Overview

LEVELS_SHOWN = 8
WIDEST_NAME = 36


@click.command()
@options.table
@click.option("--outcome", metavar="COL", help="Also look for what would spoil a study of this.")
@click.option("--event", metavar="VALUE", help="With --outcome: its value for the event.")
@click.option("--follow-up", metavar="COL", help="The same, for a study of this later gain.")
@click.option("--write-codebook", metavar="FILE", help="Start a codebook in this new file.")
@options.force
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Show how a table is read, what is missing, and what could spoil a study."""
    from cupula.api.check import check
    from cupula.records import to_json

    result = check(**arguments)
    click.echo(to_json(result) if as_json else _text(result), nl=False)
    if codebook := arguments["write_codebook"]:
        click.echo(f"Wrote {codebook}. Edit it, then pass it with --codebook.", err=True)


def _text(result: "Overview") -> str:
    from cupula.cohort.suggest.settle import in_words

    width = min(max(map(len, ["Column", *result.columns])), WIDEST_NAME)
    lines = [
        f"Rows: {result.rows:,}. Columns: {len(result.columns):,}.\n",
        f"{'Column':{width}}  {'Type':10}  {'Missing':>7}  Values",
    ]
    for name, column in result.columns.items():
        start = f"{name:{width}}  {column.type.replace('_', '/'):10}  {column.missing:7,}"
        values = textwrap.wrap(_values(column), max(100 - len(start), 40))
        lines.append(f"{start}  " + f"\n{'':{len(start)}}  ".join(values))
    if result.cautions:
        lines.append("")
    lines += [textwrap.fill(f"Caution: {x}", 88, subsequent_indent="  ") for x in result.cautions]
    lines += [f"\nSuggestion: {in_words(x)}" for x in result.suggestions]
    if any(suggestion.stops for suggestion in result.suggestions):
        lines.append(
            "\nA study stops until these are settled. Put your answers in a codebook, or take the\n"
            "first of each with --accept-suggestions --write-codebook FILE."
        )
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n".join(lines)) + "\n"


def _values(column: "ColumnOverview") -> str:
    levels = [f"{level} ({count:,})" for level, count in (column.levels or {}).items()]
    if len(levels) > LEVELS_SHOWN:
        levels[LEVELS_SHOWN - 1 :] = [f"{len(levels) - LEVELS_SHOWN + 1} more"]
    values = (" < " if column.type == "ordered" else ", ").join(levels)
    if column.mean is not None:
        values = f"{column.min:g} to {column.max:g}, mean {column.mean:.4g}"
    unused = column.unused and f"not a predictor ({column.unused})"
    return "; ".join(filter(None, (values, unused)))
