"""The command line: a thin front over the library. Each command's module loads when it is run."""

import errno
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from cupula.cli import knowledge
from cupula.errors import InputError
from cupula.version import VERSION

COMMANDS = (
    "serve",
    "assess",
    "prognosis",
    "vhit",
    "example",
    "check",
    "predict",
    "export",
    "translation",
    "knowledge",
    "clinic",
)


class BadInput(click.ClickException):
    exit_code = 2


class LazyGroup(click.Group):
    """Finds each of COMMANDS in its own module. The studies' commands come from their specs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from cupula.cli.study import study_commands

        return [*COMMANDS, *study_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            from cupula.cli.study import study_commands

            return study_commands().get(cmd_name)
        command: click.Command = import_module(f"cupula.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(error.message) from None
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            sys.stdout = io.StringIO()  # or Python would try again as it exits
            raise BadInput("The output could not be written, because the disk is full.") from None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        gc.set_threshold(100_000)  # at the default, a fifth of loading the libraries is collection
        # A pipe on Windows would otherwise have the local code page, which lacks "≥" and "–".
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        return super().main(*args, **kwargs)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="cupula")
@knowledge.option
def main() -> None:
    """Decision support for dizziness. It supports a clinician; it is not a medical device."""
