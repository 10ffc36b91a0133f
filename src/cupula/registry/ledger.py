"""A visit's current content, worked out from its entries.

An entry replaces only the entries that its author's page showed. So when two people change one
part without seeing each other's change, both versions are kept until somebody has seen both.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec

from cupula.consult.decision import Decision
from cupula.forms import medicines
from cupula.forms.answers import LONGEST_TEXT
from cupula.forms.catalogue import SCREEN, in_group
from cupula.registry.content import (
    ANSWER,
    DECISION,
    EARLIER_VISIT,
    PATIENT,
    Content,
    Parts,
    content_of,
    is_clinical,
)

if TYPE_CHECKING:
    from cupula.registry.tables import VisitEntry

Seen = tuple[int, ...]
"""The entries that a page showed: every id up to the first number, and the other numbers."""

CAUTIONS = {ANSWER + name for name in (*SCREEN, *in_group("medicines"), "pregnant")}
"""A yes to one of these raises an alarm, or withholds a treatment."""
MEDICINES = ANSWER + medicines.QUESTION
BETWEEN_LISTS = "\nCurrent:\n"
"""It ends any heading of the list before, such as "Stopped:"."""
TRUST = {EARLIER_VISIT: 0, PATIENT: 1}
CLINICIAN_TRUST = 2
FREE_TEXT = {
    DECISION + field.name: field.type.max_length
    for field in msgspec.inspect.type_info(Decision).fields  # type: ignore[attr-defined]
    if isinstance(field.type, msgspec.inspect.StrType) and field.type.max_length
}
"""The free-text parts, with their maximum lengths. Two people's versions of these are joined."""


class Ledger:
    def __init__(self, entries: Iterable["VisitEntry"]) -> None:
        self.entries = list(entries)
        self.versions: dict[str, list[VisitEntry]] = {}
        """For each part, the entries that nothing has replaced, the earliest first."""
        as_signed: dict[str, list[VisitEntry]] = {}
        for entry in self.entries:
            for key in (*entry.given, *entry.cleared):
                kept = [old for old in self.versions.get(key, ()) if old.id not in entry.replaces]
                if versions := kept + ([entry] if key in entry.given else []):
                    self.versions[key] = versions
                else:
                    self.versions.pop(key, None)
            if entry.action == "signed":
                as_signed = dict(self.versions)
            elif entry.action == "dropped":
                self.versions = dict(as_signed)

    @property
    def seen(self) -> Seen:
        """What a page shows if it is drawn now."""
        return (self.entries[-1].id,)

    def as_seen(self, seen: Seen) -> "Ledger":
        return Ledger(entry for entry in self.entries if _shows(seen, entry))

    def since(self, seen: Seen) -> list["VisitEntry"]:
        """The entries that a page did not show, apart from those that say nothing clinical."""
        unseen = (entry for entry in self.entries if not _shows(seen, entry))
        return [e for e in unseen if e.action or any(map(is_clinical, (*e.given, *e.cleared)))]

    def with_own(self, seen: Seen, who: str, parts: Parts) -> Seen:
        """A page also shows what it has sent itself, even if the reply to that was lost."""
        own = (e for e in self.entries if e.who == who and not e.action and not _shows(seen, e))
        sent = (e for e in own if e.given.items() <= parts.items() and not {*e.cleared} & {*parts})
        return (*seen, *(entry.id for entry in sent))

    def is_as_seen(self, seen: Seen) -> bool:
        """Whether a page showed exactly these entries. After a restore it may have shown more."""
        return not self.since(seen) and {*seen} <= {entry.id for entry in self.entries}

    def in_use(self, key: str) -> "VisitEntry":
        """The entry whose value is used for a part. `weight` gives the order of priority."""
        if not is_clinical(key):
            return self.versions[key][-1]

        def weight(entry: "VisitEntry") -> tuple[bool, bool, bool, int, int]:
            value = entry.given[key]
            is_warning = key in CAUTIONS and value is True
            is_deliberate = not _is_default(key, value)
            is_informative = value is not None or entry.who != PATIENT
            trust = TRUST.get(entry.who, CLINICIAN_TRUST)
            return is_warning, is_deliberate, is_informative, trust, entry.id

        return max(self.versions[key], key=weight)

    @cached_property
    def parts(self) -> Parts:
        """The value in use for each part. Conflicting lists of medicines are joined, for safety."""
        parts = {
            key: self._joined_text(key) or self.in_use(key).given[key] for key in self.versions
        }
        return parts | ({MEDICINES: both} if (both := self.together(MEDICINES)) else {})

    def together(self, key: str) -> list[Any] | str | None:
        """Several versions of a list as one, if this part is a list."""
        given = (entry.given[key] for entry in self.versions.get(key, ()))
        values = _distinct(value for value in given if value is not None)
        if len(values) < 2:
            return None
        if key == MEDICINES:
            return text if len(text := BETWEEN_LISTS.join(values)) <= LONGEST_TEXT else None
        return _distinct(chain(*values)) if isinstance(values[0], list) else None

    @cached_property
    def authors(self) -> dict[str, str]:
        """Who gave or last confirmed each answer."""
        answers = (key for key in self.versions if key.startswith(ANSWER))
        return {key.removeprefix(ANSWER): self.in_use(key).who for key in answers}

    @cached_property
    def content(self) -> Content:
        def by(author: str) -> tuple[str, ...]:
            return tuple(name for name, who in self.authors.items() if who == author)

        return content_of(self.parts, from_patient=by(PATIENT), carried=by(EARLIER_VISIT))

    @cached_property
    def disagreements(self) -> dict[str, Sequence["VisitEntry"]]:
        return {key: versions for key, versions in self.versions.items() if self._differs(key)}

    def alternatives(self) -> Iterator[dict[str, Any]]:
        """The answers as they would be if one author were right in each disagreement."""
        by_author: dict[str, dict[str, Any]] = {}
        for key, versions in self.disagreements.items():
            for entry in versions if key.startswith(ANSWER) else ():
                by_author.setdefault(entry.who, {})[key.removeprefix(ANSWER)] = entry.given[key]
        return (self.content.answers | own for own in by_author.values())

    def _differs(self, key: str) -> bool:
        versions = self.versions[key]
        if len(versions) == 1 or not is_clinical(key) or self._joined_text(key):
            return False
        # "Don't know" is no disagreement, unless the answer in use is only the patient's own.
        by_patient = self.in_use(key).who == PATIENT
        values = [e.given[key] for e in versions if by_patient or e.given[key] is not None]
        return any(x != self.parts[key] and not _is_default(key, x) for x in values)

    def _joined_text(self, key: str) -> str:
        """Several versions as one text, or nothing if that would be too long.

        A line that they all began with, and that one of them corrected or removed, stays gone.
        """
        if key not in FREE_TEXT or len(versions := self.versions[key]) == 1:
            return ""
        texts = [entry.given[key].splitlines() for entry in versions]
        original = self._common_original(key, versions).splitlines()
        gone = {line for line in original if any(line not in text for text in texts)}
        lines: list[str] = []
        for text in texts:
            lines += [line for line in text if line not in lines and line not in gone]
        joined = "\n".join(lines)
        return joined if len(joined) <= FREE_TEXT[key] else ""

    def _common_original(self, key: str, versions: Sequence["VisitEntry"]) -> str:
        """The latest text that all these versions were edited from."""
        replaced = [set(version.replaces) for version in versions]
        for entry in reversed(self.entries):
            if key in entry.given:
                if all(entry.id in ids for ids in replaced):
                    return str(entry.given[key])
                replaced = [ids | {*entry.replaces} if entry.id in ids else ids for ids in replaced]
        return ""


def _distinct(values: Iterable[Any]) -> list[Any]:
    listed = list(values)  # some cannot be hashed
    return [value for at, value in enumerate(listed) if value not in listed[:at]]


def _is_default(key: str, value: object) -> bool:
    """Whether it is a suggested step that the clinician left ticked."""
    return key.startswith(f"{DECISION}steps.") and value == "accepted"


def _shows(seen: Seen, entry: "VisitEntry") -> bool:
    return entry.id <= seen[0] or entry.id in seen
