"""What a visitor sent, read into memory. Nothing is written to disk."""

import sys
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import TypeVar
from urllib.parse import parse_qsl

import msgspec
from starlette.datastructures import ImmutableMultiDict
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from cupula.errors import InputError
from cupula.files import MEGABYTE, NamedBytes

FORM_LIMIT = 1 * MEGABYTE
"""The size of any request, unless its route gives a `max_body_size` of its own."""
TEXT_LIMIT = 2 * MEGABYTE
"""All of a form's fields together, however large its files may be."""
LONGEST_NAME, LONGEST_FIELD = 1000, 50_000
PAGE_STATE = ("visit", "shown")
"""Prefixes of the hidden fields that may be longer."""
MOST_FIELDS = 20_000
MOST_FILES = 200
FILE_FIELDS = 10  # a browser sends one that was left empty as a file

T = TypeVar("T")
Upload = NamedBytes


@dataclass(frozen=True)
class Form:
    fields: ImmutableMultiDict[str, str]
    files: dict[str, list[Upload]] = field(default_factory=dict)
    """By field. A file input that was left empty is absent."""

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def file(self, name: str) -> Upload | None:
        return next(iter(self.files.get(name, ())), None)

    def required_file(self, name: str) -> Upload:
        if upload := self.file(name):
            return upload
        raise InputError("No file came with the form. Go back and choose one.")


def whole_number(text: str) -> int | None:
    """None unless the text is digits, and so short that an id or a page's offset fits SQLite."""
    return int(text) if text.isdecimal() and len(text) < 16 else None


def decode(text: str | bytes, shape: type[T]) -> T:
    """JSON from a hidden field or a request's body."""
    try:
        return msgspec.json.decode(text, type=shape)
    except (ValueError, RecursionError) as error:
        raise InputError(f"What was sent cannot be read: {error}.") from None


async def read_form(request: Request) -> Form:
    """A posted form, with any files. Lengths are checked before anything reads the text."""
    try:
        is_multipart = request.headers.get("content-type", "").startswith("multipart/form-data")
        form = await (_read_multipart if is_multipart else _read_urlencoded)(request)
    except (MultiPartException, ValueError):
        raise InputError(
            f"The form is damaged, or has more than {MOST_FILES} files or "
            f"{TEXT_LIMIT / MEGABYTE:g} MB of text. Go back and send it again."
        ) from None
    _check_lengths(form)
    return form


def _check_lengths(form: Form) -> None:
    fields = form.fields.multi_items()
    names = [*form.fields, *(file.name for files in form.files.values() for file in files)]
    if max(map(len, names), default=0) > LONGEST_NAME:
        raise InputError(f"A name has more than {LONGEST_NAME:,} characters. Shorten it.")
    for name, text in fields:
        if len(text) > LONGEST_FIELD and not name.startswith(PAGE_STATE):
            raise InputError(
                f"The field {name!r:.60} has more than {LONGEST_FIELD:,} characters, so nothing "
                "was saved. Go back and shorten it."
            )
    if sum(len(text) for _, text in fields) > TEXT_LIMIT:
        raise InputError(f"The form has more than {TEXT_LIMIT / MEGABYTE:g} MB of text.")


async def _read_urlencoded(request: Request) -> Form:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > TEXT_LIMIT:
            raise ValueError
    pairs = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=MOST_FIELDS)
    return Form(ImmutableMultiDict(pairs))


async def _read_multipart(request: Request) -> Form:
    parser = MultiPartParser(
        request.headers,
        request.stream(),
        max_files=MOST_FILES + FILE_FIELDS,
        max_fields=MOST_FIELDS,
        max_part_size=TEXT_LIMIT,
    )
    parser.spool_max_size = sys.maxsize  # or a large file would spill into a temporary one
    fields, files = [], dict[str, list[Upload]]()
    parts = await parser.parse()
    for name, part in parts.multi_items():
        if isinstance(part, str):
            fields.append((name, part))
        elif part.filename:
            upload = Upload(PureWindowsPath(part.filename).name, await part.read())
            files.setdefault(name, []).append(upload)
    await parts.close()
    if sum(map(len, files.values())) > MOST_FILES:
        raise MultiPartException("Too many files")
    return Form(ImmutableMultiDict(fields), files)
