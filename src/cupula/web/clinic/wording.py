"""A visit's parts and entries in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from cupula.consult.consultation import Consultation
from cupula.consult.views.parts import describe
from cupula.errors import InputError
from cupula.registry.content import ABSENT, ANSWER, DECISION, is_clinical
from cupula.registry.ledger import FREE_TEXT
from cupula.registry.tables import VisitEntry
from cupula.registry.visits import MOVES

ACTIONS = {action: line.capitalize() for action, (_, line) in MOVES.items()}
ACTIONS |= {"opened": "Opened the visit", "dropped": "Dropped the amendment"}


@dataclass(frozen=True)
class VisitWording:
    consultation: Consultation

    def label(self, key: str) -> str:
        if key.startswith(ANSWER):
            name = key.removeprefix(ANSWER)
            return self.consultation.label(name) if name in self.consultation.questions else name
        return describe(key.removeprefix(DECISION), None)[0]

    def value(self, key: str, value: object) -> str:
        if value is ABSENT:
            return "Cleared"
        if not key.startswith(ANSWER):
            return describe(key.removeprefix(DECISION), value)[1]
        try:
            return self.consultation.finding(key.removeprefix(ANSWER), value).answer  # type: ignore[arg-type]
        except (KeyError, InputError):  # from an earlier Cupula, whose question has since changed
            return str(value)

    def part(self, key: str, value: object) -> str:
        return f"{self.label(key)}: {self.value(key, value)}"

    def entry(self, entry: VisitEntry) -> list[str]:
        if entry.action in ACTIONS:
            return [": ".join(filter(None, (ACTIONS[entry.action], entry.note)))]
        parts = entry.given | dict.fromkeys(entry.cleared, ABSENT)
        return [self.part(key, value) for key, value in parts.items() if is_clinical(key)]

    def entries(self, entries: Iterable[VisitEntry]) -> list[tuple[VisitEntry, list[str]]]:
        """Each entry with its lines of text. Entries with no clinical change are left out."""
        whole = (
            entry for entry, then in pairwise([*entries, None]) if not _is_continued(entry, then)
        )
        return [(entry, lines) for entry in whole if entry and (lines := self.entry(entry))]


def _is_continued(entry: VisitEntry | None, then: VisitEntry | None) -> bool:
    """Text is saved while it is typed, so an entry may be only the start of the next one."""
    if not (entry and then and entry.given and entry.who == then.who) or entry.cleared:
        return False
    return all(
        key in FREE_TEXT and then.given.get(key, "").startswith(words)
        for key, words in entry.given.items()
    )
