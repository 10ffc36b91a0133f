"""Codebooks on disk: Cupula's own TOML, or a REDCap data dictionary."""

import json
import re
from collections.abc import Collection
from typing import TypeAlias, TypeVar, get_args

import msgspec
import tomli

from cupula.cohort.codebook import Codebook, CodebookEntry, ColumnType
from cupula.cohort.redcap_dictionary import is_dictionary, read_dictionary
from cupula.errors import InputError, listing
from cupula.files import MEGABYTE, NamedBytes, PathLike
from cupula.tables.cells import spell
from cupula.tables.delimited import as_utf8
from cupula.tables.read import WORKBOOK, read_grid

R = TypeVar("R", Codebook, CodebookEntry)
CodebookSource: TypeAlias = PathLike | NamedBytes | Codebook

SIZE_LIMIT = 20 * MEGABYTE
VERSION = 1
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*""")
_DEEP_KEY = re.compile(r"(?:\.[ \t]*+[\w-]++[ \t]*+){12}")
_FROM_REDCAP = ("form", "shown_if", "formula")
_ONE_HEADING = "Give that column one heading, with all of its lines under it."
_GUIDE = """\
# A Cupula codebook. Edit it, then pass it with --codebook. Every line is optional.
# A column's lines that start with # show how it was read. To change one, remove its #.
# Above the first column:  id = "patient", centre = "hospital", exclude = ["surname"]
# Under a column, each on its own line:
#   name = "turning_in_bed"            the model's question that it answers
#   type = "ordered"                   or yes_no, unordered, number, identifier, text, date, ignore
#   codes = { 1 = "yes", 2 = "no" }    what each value stands for; for diagnoses, such as "bppv"
#   levels = ["seconds", "hours"]      the possible answers, from least to most
#   missing = [9]                      values that mean "not known"
#   neutral = "no"                     the answer that a blank stands for
#   known = "follow_up"                or "baseline": when its values were known
# docs/formats/codebook.md lists the other keys.
"""


def load_codebook(source: CodebookSource | None) -> Codebook:
    if source is None or isinstance(source, Codebook):
        return source or Codebook()
    file = NamedBytes.of(source, SIZE_LIMIT)
    text = "" if WORKBOOK.match(file.data) else as_utf8(file.data, file.name)[0].decode()
    if file.name.lower().endswith(".toml") or re.search(
        r"^\[columns\b|^\w+ *=(?<!sep=)", text, re.M
    ):
        return _parse(text, file.name)
    grid = read_grid(file)
    if not is_dictionary(grid):
        raise InputError(
            f"{file.name} is neither a codebook nor a REDCap data dictionary. "
            "`cupula check TABLE --write-codebook FILE` starts a codebook."
        )
    return read_dictionary(grid.require_sound())


def _parse(text: str, name: str) -> Codebook:
    if _DEEP_KEY.search(_STRING_OR_COMMENT.sub("x", text)):  # it would take quadratic time
        raise InputError(f"{name} is not a valid codebook: a key has too many dots. Quote it.")
    try:
        content = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        advice = _ONE_HEADING if "twice" in str(error) else 'Words go in "plain quotes".'
        raise InputError(f"{name} is not a valid TOML codebook: {error}. {advice}") from None
    if spell(content.pop("version", VERSION)) != str(VERSION):
        raise InputError(f"{name} is not a version {VERSION} codebook. Upgrade Cupula to open it.")
    columns = content.get("columns")
    for column, entry in columns.items() if isinstance(columns, dict) else ():
        _convert(entry, CodebookEntry, f"{name}, column {column}")
    return _convert(content, Codebook, name)


def _convert(content: object, kind: type[R], place: str) -> R:
    try:
        return msgspec.convert(_as_text(content), kind, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        keys = listing([key for key in kind.__struct_fields__ if key not in _FROM_REDCAP])
        types = listing(get_args(ColumnType), "or")
        advice = f"The keys are {keys}. Those for the whole table go above the first column."
        advice = f"The type is one of {types}." if "$.type" in str(error) else advice
        raise InputError(f"{place}: {error}. {advice}") from None


def _as_text(value: object, key: str = "") -> object:
    """People write 9 and true where a cell holds "9" and "yes", and one value for a list."""
    if isinstance(value, dict):
        return {own: _as_text(item, "" if key == "codes" else own) for own, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    text = ("no", "yes")[value] if isinstance(value, bool) else spell(value)
    return [text] if key in ("missing", "valid", "exclude", "dismissed") else text


def codebook_text(codebook: Codebook, inferred: Collection[str] = ()) -> str:
    """A codebook as a TOML file, under a short guide to editing it."""
    return "\n".join([_GUIDE, f"version = {VERSION}", *codebook_lines(codebook, inferred), ""])


def codebook_lines(codebook: Codebook, inferred: Collection[str] = ()) -> list[str]:
    """The types and levels of the `inferred` columns are written as comments."""
    content = msgspec.to_builtins(codebook)
    columns = content.pop("columns", {})
    lines = _assignments(content)
    for name, entry in columns.items():
        lines += ["", f"[columns.{_key(name)}]"]
        for key, line in zip(entry, _assignments(entry), strict=True):
            lines.append(f"# {line}" if name in inferred and key in ("type", "levels") else line)
    return lines


def _assignments(content: dict[str, object]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in content.items()]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignments(value))} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
