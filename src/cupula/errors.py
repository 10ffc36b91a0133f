"""The errors that are the user's to fix. Anything else that is raised is a bug."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")

NAMES_SHOWN = 12
QUOTES = "'\""
_COLUMN = r"""(?:(?<=--id )|(?<=--exclude ))(?:'[^']*'|"[^"]*"|\S+)(?=[.,](?:\s|$))"""
_VALUE = rf"{_COLUMN}|[A-Z][A-Z-]*\b|0\.\d+"
_COMMAND_OR_OPTION = rf"`[^`\n]*`|(?<![^ (])(?P<flag>--[a-z][a-z-]*)(?: (?P<value>{_VALUE}))?"
_ARGUMENTS = {
    "--accept-suggestions": "accept_suggestions=True",
    "--force": "force=True",
    "--predictor": "predictors",
}
"""The options whose arguments in Python are not simply their names."""


class InputError(ValueError):
    """Bad input. The message names the cause, its place and what to do.

    It is written with the command line's options. `str` gives Python's arguments in their place.
    """

    @property
    def message(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return with_options_renamed(self.message, _as_argument)


class FitError(InputError):
    """These patients cannot support this model. A resample that meets it counts as failed."""


def with_options_renamed(message: str, rename: Callable[[str, str], str]) -> str:
    """`rename` takes a flag and its value, if any. A whole command in backticks is kept."""
    return re.sub(
        _COMMAND_OR_OPTION,
        lambda found: rename(found["flag"], found["value"] or "") if found["flag"] else found[0],
        message,
    )


def _as_argument(flag: str, value: str) -> str:
    name = _ARGUMENTS.get(flag, flag[2:].replace("-", "_"))
    if value and flag in ("--id", "--exclude"):
        return f"`{name}={value.strip(QUOTES)!r}`"
    return f"`{name}={value}`" if value[:1].isdigit() else f"`{name}`"


def listing(names: Sequence[str], last: str = "and") -> str:
    """Names as a phrase, "a, b and c", cut short where there are too many to read."""
    if len(names) > NAMES_SHOWN:
        return f"{', '.join(names[:NAMES_SHOWN])} {last} {len(names) - NAMES_SHOWN:,} more"
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {last} {names[-1]}"


def quoted(argument: str) -> str:
    """As it is typed in a command. Windows's prompt knows only double quotes."""
    if sys.platform != "win32":
        return shlex.quote(argument)
    plain = argument.replace("\\", "/")
    return argument if shlex.quote(plain) == plain else '"{}"'.format(argument.replace('"', '""'))


def suggestion(name: str, allowed: Iterable[str]) -> str:
    """What to write instead of a name that is not allowed."""
    names = list(allowed)
    if close := get_close_matches(name, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listing(names, 'or')}."


def named(kind: str, name: str, known: Mapping[str, T]) -> T:
    """The thing of this name, or an error that suggests the names that exist."""
    if name not in known:
        raise InputError(f"There is no {kind} named {name!r:.60}. {suggestion(name[:60], known)}")
    return known[name]
