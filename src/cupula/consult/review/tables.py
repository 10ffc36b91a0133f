"""Any table of a knowledge file as rows of words. An unfamiliar key is shown as it is."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from cupula.consult.review.conditions import in_words, is_condition
from cupula.consult.review.layout import Article, Bullet
from cupula.consult.views.text import capital
from cupula.forms.catalogue import ENTRIES

Table = Mapping[str, Any]

LABELS = {
    "eases": "Eases (the last that holds)",
    "waits": "Waits for the examination",
    "assumed": "Our own additions",
    "covers": "First action for",
    "tell": "Handout topic",
    "decides": "Needed before reassuring, when",
    "needs": "Done once",
    "excluded": "Excluded when",
    "unless": "Not when",
    "for_patient": "The patient reads",
    "review_weeks": "Review, in weeks",
    "icd10": "ICD-10",
    "icd11": "ICD-11",
    "suspect": "Suspected when",
    "side_from": "The side comes from",
    "implied": "Follows from other answers",
    "applies": "Applies when",
    "due": "Due when",
    "tip": "For the clinician",
}
NAMES = {"title", "label", "covers", "tell", "kind", "to", "steps", "replaces", "warnings", "names"}
"""Keys whose values could be mistaken for conditions."""
HIDDEN = {"title", "status", "brief", "pose", "scene", "view", "furniture", "home_furniture"}
"""Shown in the heading, or only about how a picture is drawn."""


def items(data: Table) -> Iterator[Article]:
    """An article for a file's top-level values, and then one for each of its tables."""
    loose = {key: value for key, value in data.items() if not _holds_tables(value)}
    plain = {key: value for key, value in loose.items() if not isinstance(value, dict)}
    if plain:
        yield item("", plain, data.get("title", "In general"))
    for key, value in data.items():
        if isinstance(value, dict) and key in loose:
            yield item("", value, value.get("title", label(key)))
        elif isinstance(value, dict):
            yield from (item(f"{key}.{name}", table) for name, table in value.items())
        elif key not in loose:
            yield from (item("", table, table.get("title", label(key))) for table in value)


def item(name: str, table: Table, title: str = "", without: Collection[str] = ()) -> Article:
    heading = title or table.get("title") or table.get("reason") or label(name.split(".")[-1])
    shown = {k: v for k, v in table.items() if k not in {*HIDDEN, *without} and v != heading}
    return Article(heading, name, rows(shown), table.get("status", ""))


def rows(table: Table) -> tuple[tuple[str, Bullet], ...]:
    return tuple((label(key), point(key, value)) for key, value in table.items())


def label(key: str) -> str:
    is_question = key in ENTRIES and key not in LABELS
    return ENTRIES[key].label if is_question else LABELS.get(key, capital(key.replace("_", " ")))


def point(key: str, value: Any) -> Bullet:
    match value:
        case bool():
            return Bullet("yes" if value else "no")
        case str() if key not in NAMES and is_condition(value):
            return in_words(value)
        case str() if value in ENTRIES and key not in NAMES:
            return Bullet(ENTRIES[value].label)
        case str():
            return Bullet(" ".join(value.split()) if " " in value else value.replace("_", " "))
        case dict():
            shown = {k: v for k, v in value.items() if k not in HIDDEN - {"title", "status"}}
            return _listed([_labelled(name, each) for name, each in rows(shown)])
        case [str(first), int(points)] if is_condition(first):
            return _labelled(f"{points:+}", in_words(first))
        case [str(first), second] if is_condition(first) and not _is_name(second):
            return _when(point("text", second), first)
        case [str(text), str(second)] if is_condition(second) and not _is_name(text):
            return _when(Bullet(text), second)
        case list():
            return _listed([point(key, each) for each in value])
    return Bullet(str(value))


def _labelled(name: str, inner: Bullet) -> Bullet:
    return Bullet(f"{name}: {inner.text}".strip(), inner.parts)


def _when(said: Bullet, condition: str) -> Bullet:
    return Bullet(said.text, (_labelled("When", in_words(condition)),))


def _listed(parts: list[Bullet]) -> Bullet:
    """On one line, if it is short and has no lists within it."""
    if len(parts) == 1:
        return parts[0]
    if not any(part.parts or len(part.text) > 45 for part in parts):
        return Bullet("; ".join(part.text for part in parts))
    # A table among others is headed by its first value.
    headed = (
        p if p.text else Bullet(p.parts[0].text, (*p.parts[0].parts, *p.parts[1:])) for p in parts
    )
    return Bullet("", tuple(headed))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and (value in ENTRIES or is_condition(value))


def _holds_tables(value: object) -> bool:
    parts = list(value.values()) if isinstance(value, dict) else value
    return isinstance(parts, list) and bool(parts) and all(isinstance(p, dict) for p in parts)
