"""Making and running a clinic. Whoever can read its folder needs no password for these."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from cupula.cli import options
from cupula.errors import InputError, quoted

if TYPE_CHECKING:
    from cupula.registry.database import Clinic, Transaction
    from cupula.registry.tables import Role, User

WHO = "(command line)"
ROLE = click.Choice(["clinician", "administrator"])

folder_argument = click.argument("folder")


@click.group()
def command() -> None:
    """Make and run a clinic, which keeps patients. `serve --clinic` opens it."""


@command.command()
@folder_argument
@click.option("--user", required=True, metavar="NAME", help="The first administrator.")
@click.option("--example", is_flag=True, help="Fill it with simulated patients, to look around.")
def init(folder: str, user: str, example: bool) -> None:
    """Make a clinic in a new, private folder.

    It asks for the password, or reads one line from a pipe.
    """
    from cupula.registry.founding import create

    with _storage_errors():
        create(folder, user, _password(user), example)
    click.echo(f"Made the clinic. Open it with: cupula serve --clinic {quoted(folder)} --open")


@command.command()
@folder_argument
@click.option("--out", required=True, metavar="PATH", help="A file, or a folder for a dated one.")
@options.force
def backup(folder: str, out: str, force: bool) -> None:
    """Copy the whole clinic to one file. It is safe while the clinic is in use."""
    from cupula.registry.backups import back_up

    with _storage_errors():
        made = back_up(folder, out, WHO, force)
    click.echo(f"Wrote {made.path}, and checked it. It holds patient data.")
    if not made.is_logged:
        click.echo("The clinic is busy, full or read-only, so its log does not say so.", err=True)


@command.command()
@click.argument("backup")
@click.option("--out", required=True, metavar="FOLDER", help="A new or empty folder.")
def restore(backup: str, out: str) -> None:
    """Make a clinic from a backup, once that has been checked."""
    from cupula.registry import backups

    with _storage_errors():
        found = backups.restore(backup, out, WHO)
    click.echo(
        f"This is the clinic that {found.founded_by} made on {found.founded_at:%Y-%m-%d}, as it "
        f"was on {found.last_used_at:%Y-%m-%d at %H:%M}. Repeat any later erasure or change to an "
        f"account.\nEveryone is signed out. Patients’ links that it ended: {found.links_ended:,}."
    )
    if not found.had_checksum:
        click.echo("The backup is of a kind with no checksum, so only its structure was checked.")
    click.echo(f"Restored the clinic. Open it with: cupula serve --clinic {quoted(out)}")


@command.command()
@folder_argument
@click.option("--out", required=True, metavar="FILE.csv", help="Its codebook goes beside it.")
@click.option(
    "--table",
    "kind",
    default="visits",
    metavar="NAME",
    help="visits (the default); gain, hearing or dhi over time; or recurrence.",
)
@click.option("--diagnosis", metavar="NAME", help="Only the patients with this diagnosis.")
@options.force
def export(folder: str, out: str, kind: str, diagnosis: str | None, force: bool) -> None:
    """Write the signed visits as a table, with no identifier, date or free text."""
    from cupula.registry import cohort, follow_up

    with opened(folder) as clinic:
        table, codebook = follow_up.exported(clinic, WHO, kind, diagnosis)
        written = cohort.save(table, codebook, out, clinic.file, force)
    click.echo("Wrote {} and {}.".format(*written))


@command.group()
def user() -> None:
    """Manage accounts. An administrator can also do this in the web app."""


def account_command(function: Callable[..., None]) -> click.Command:
    """A `user` command whose first arguments are the clinic's folder and the account's name."""
    return user.command()(folder_argument(click.argument("name")(function)))


@user.command("list")
@folder_argument
def list_users(folder: str) -> None:
    """Show every account."""
    from cupula.registry import accounts

    with opened(folder) as clinic, clinic.reading() as tx:
        for each in accounts.everyone(tx):
            click.echo(f"{each.name}\t{each.role}\t{'enabled' if each.active else 'disabled'}")


@account_command
@click.option("--role", type=ROLE, default="clinician", show_default=True)
def add(folder: str, name: str, role: "Role") -> None:
    """Add an account. It asks for the password, or reads one line from a pipe."""
    from cupula.registry import accounts

    with opened(folder) as clinic, clinic.writing(WHO) as tx:
        hashed = accounts.hashed(_password(accounts.checked_name(name)), name)
        name = accounts.add(tx, name, role, hashed).name
    click.echo(f"Added the {role} {name}.")


@account_command
def password(folder: str, name: str) -> None:
    """Set a new password, and end the account's sessions."""
    from cupula.registry import accounts

    hashed = accounts.hashed(_password(name), name)
    with _changing(folder, name, "has a new password") as (tx, account):
        accounts.set_password(tx, account, hashed)


@account_command
@click.argument("role", type=ROLE)
def role(folder: str, name: str, role: "Role") -> None:
    """Change an account's role."""
    from cupula.registry import accounts

    with _changing(folder, name, f"now has the role of {role}") as (tx, account):
        accounts.set_role(tx, account, role)


@account_command
def disable(folder: str, name: str) -> None:
    """Stop an account from signing in, and end its sessions."""
    from cupula.registry import accounts

    with _changing(folder, name, "is disabled") as (tx, account):
        accounts.set_active(tx, account, False)


@account_command
def enable(folder: str, name: str) -> None:
    """Let a disabled account sign in again."""
    from cupula.registry import accounts

    with _changing(folder, name, "is enabled") as (tx, account):
        accounts.set_active(tx, account, True)


@account_command
def revoke(folder: str, name: str) -> None:
    """End an account's sessions, everywhere."""
    from cupula.registry import accounts

    with _changing(folder, name, "is signed out everywhere") as (tx, account):
        accounts.revoke(tx, account)


@contextmanager
def opened(folder: str, is_server: bool = False) -> Iterator["Clinic"]:
    from cupula.registry.database import Clinic

    with _storage_errors(), Clinic(folder, is_server=is_server) as clinic:
        yield clinic


@contextmanager
def _changing(folder: str, name: str, outcome: str) -> Iterator[tuple["Transaction", "User"]]:
    from cupula.registry import accounts

    with opened(folder) as clinic, clinic.writing(WHO) as tx:
        yield tx, (account := accounts.named(tx, name))
    click.echo(f"The account {account.name} {outcome}.")


@contextmanager
def _storage_errors() -> Iterator[None]:
    from cupula.registry.database import StorageError

    try:
        yield
    except StorageError as error:
        raise InputError(f"{error} Nothing was changed.") from None


def _password(name: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"Password for {name}", hide_input=True, confirmation_prompt=True))
    password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    # A Windows shell pipes in its own code page, or puts "?" for what it cannot encode.
    if "\ufffd" in password or "\0" in password or (sys.platform == "win32" and "?" in password):
        raise InputError(
            "The pipe may have garbled that password: it must be UTF-8 and, on Windows, have no "
            "question mark. Type it at the prompt instead."
        )
    return password
