"""What a file is called in the outputs.

A file's name is how its rows are joined to a cohort, so a name that the user chose is kept. But
the device names its exports after the patient, and those are shown by number instead.
"""

import re
import unicodedata
from collections.abc import Iterable
from html import unescape

HIDDEN = "name hidden"
DEVICE_STAMP = re.compile(r"\d{4}(?:_\d\d){5}")
SUFFIX = re.compile(r"\.(xml|csv|tsv|txt|xlsx?|ods|pdf|zip)$", re.I)
NAME_FIELD = re.compile(rb"<(?:\w+:)?(?:First|Last)Name>([^<]{1,200})")
PATIENT_BYTES = 8_000  # the patient's details are at the start of an export
PLACEHOLDERS = {"patient", "subject", "participant", "test", "example", "anonymous", "removed"}
SHORTEST_INSIDE = 5  # a shorter name inside a longer word is a coincidence
COMMON_WORDS = PLACEHOLDERS | {
    "vhit", "hit", "himp", "shimp", "vor", "vvor", "ics", "impulse", "impulses", "head", "export",
    "exports", "trace", "traces", "table", "data", "file", "new", "old", "copy", "first", "second",
    "later", "start", "baseline", "follow", "followup", "visit", "day", "days", "week", "weeks",
    "month", "left", "right", "pre", "post", "not", "bad", "broken", "cut", "damaged", "empty",
    "missing", "note", "notes", "readme", "report", "results", "other", "simulated",
}  # fmt: skip


def shown_name(name: str, data: bytes, number: int, labels: Iterable[str] | None) -> str:
    """The name of the run's `number`th file, unless that could show who the patient is.

    `labels` are how it identifies its patients, or None if it could not be read. The patient is
    then unknown, so any unusual word in the file's name could be their name.
    """
    if stamp := DEVICE_STAMP.search(name):
        return f"file {number} ({HIDDEN}, {stamp[0]})"
    fields = b" ".join(NAME_FIELD.findall(data[:PATIENT_BYTES].replace(b"\0", b"")))
    given = [*unescape(fields.decode(errors="replace")).split(), *" ".join(labels or ()).split()]
    # A "name" with a digit in it is a study number.
    parts = [part for part in given if not any(map(str.isdigit, part))]
    patient, words = set(_words(" ".join(parts))) - PLACEHOLDERS, _words(name)
    could_be_a_name = labels is None and any(
        len(word) > 2 and word not in COMMON_WORDS for word in _words(SUFFIX.sub("", name))
    )
    if could_be_a_name or any(
        part == word or (len(part) >= SHORTEST_INSIDE and part in word)
        for part in patient
        for word in words
    ):
        return f"file {number} ({HIDDEN})"
    return name


def _words(text: str) -> list[str]:
    """Runs of two letters or more, without case or accents; "AnnLee" is two of them."""
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).casefold()
    return re.findall(r"[^\W\d_]{2,}", re.sub(r"[\u0300-\u036f]", "", letters))
