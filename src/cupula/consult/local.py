"""A site's own knowledge: its doses, drugs, services and emergency number, and who reviewed them.

A site can add to a safety rule or a contraindication. It has no way to remove or ease one.
"""

import os
import re
from dataclasses import dataclass, field
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import tomli
from msgspec.structs import replace

from cupula import knowledge
from cupula.consult import translation
from cupula.consult.results import URGENCIES, Alert, Level
from cupula.consult.treatment.regimens import Formulary, merged
from cupula.errors import InputError, listing, named
from cupula.files import MEGABYTE, PathLike, read_bytes
from cupula.records import Record

SETTINGS, REVIEWS = "site.toml", "reviews.json"

Line = Annotated[str, msgspec.Meta(pattern=r"\A[^\n\r]*\S[^\n\r]*\Z", max_length=300)]


class RuleChange(Record, frozen=True):
    instruction: Line
    """Added after the rule's own action."""
    urgency: Level | None = None


class SiteSettings(Record, frozen=True):
    name: Line
    emergency_number: Line | int | None = None
    services: dict[str, Line] = {}  # noqa: RUF012
    rules: dict[str, RuleChange] = {}  # noqa: RUF012
    purposes: dict[str, Any] = {}  # noqa: RUF012
    risks: dict[str, Any] = {}  # noqa: RUF012
    regimens: dict[str, dict[str, Any]] = {}  # noqa: RUF012


class Review(Record, frozen=True):
    by: Line
    on: date
    version: str


@dataclass(frozen=True)
class LocalKnowledge:
    """The knowledge in use. With no folder, it is Cupula's own."""

    folder: Path | None = None
    settings: SiteSettings = field(default_factory=lambda: SiteSettings(name=""))
    reviews: tuple[Review, ...] = ()

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def emergency_number(self) -> str:
        return str(self.settings.emergency_number or "")

    @cached_property
    def formulary(self) -> Formulary:
        own = self.settings
        return merged(own.name, own.purposes, own.risks, own.regimens)

    @cached_property
    def version(self) -> str:
        """A digest of all the knowledge in use. It leaves out the reviews, which refer to it."""
        own = [knowledge.translated(path) for path in translation.own_files(self.folder)]
        if not (self.folder or own):
            return knowledge.version()
        return knowledge.digest([knowledge.version(), msgspec.to_builtins(self.settings), own])

    @property
    def statement(self) -> str:
        """What every paper says of the site."""
        if not self.folder:
            return ""
        reviews = [f"{r.by} on {r.on}" for r in self.reviews if r.version == self.version]
        if reviews:
            return f"Site knowledge: {self.name}, reviewed by {listing(reviews)}."
        return f"Site knowledge: {self.name}. This version has not been reviewed there."

    def applied_to(self, alert: Alert) -> Alert:
        if (change := self.settings.rules.get(alert.rule)) is None or alert.urgency == "routine":
            return alert
        action = f"{alert.action} At {self.name}: {change.instruction}"
        return replace(alert, action=action, urgency=change.urgency or alert.urgency)


def current() -> LocalKnowledge:
    return _loaded(os.environ.get(translation.SITE_FOLDER) or None)


def use_knowledge(folder: PathLike | None) -> None:
    """Check a site's folder, and use it from now on. None returns to Cupula's own knowledge."""
    if folder is None:
        os.environ.pop(translation.SITE_FOLDER, None)
    else:
        os.environ[translation.SITE_FOLDER] = str(read_folder(folder).folder)  # workers inherit it
    for forget in (_loaded, translation.translator, translation.languages):
        forget.cache_clear()
    current()


@cache
def _loaded(folder: str | None) -> LocalKnowledge:
    return LocalKnowledge() if folder is None else read_folder(folder)


def read_folder(folder: PathLike) -> LocalKnowledge:
    """Read a site's folder. Raises InputError if any part of it cannot be used."""
    path = Path(folder) / SETTINGS
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises where it may not look)
        raise InputError(
            f"{folder} is not a folder with a {SETTINGS}. `cupula knowledge start` makes one."
        )
    if strays := sorted(file.name for file in path.parent.rglob("[!.]*.toml") if file != path):
        raise InputError(
            f"{folder} holds {listing(strays)}, which would be ignored. Cupula’s own files cannot "
            f"be replaced: put every change in {SETTINGS}."
        )
    reviews, text = _reviews(path.with_name(REVIEWS)), read_bytes(path, MEGABYTE)
    try:
        settings = msgspec.convert(tomli.loads(text.decode("utf-8-sig")), SiteSettings)
        _check_names(settings)
        site = LocalKnowledge(path.parent.resolve(), settings, reviews)
        site.formulary  # noqa: B018  (reading it checks it)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it again with that encoding.") from None
    except (ValueError, RecursionError) as error:
        fault = re.sub("`str` matching regex '.*'", "one line of text", str(error))
        raise InputError(f"{path}: {fault}") from None
    for file in translation.own_files(site.folder):
        list(translation.messages(file))
    site.version  # noqa: B018  (cached now, before the files can change)
    return site


def _reviews(path: Path) -> tuple[Review, ...]:
    if not path.exists():
        return ()
    try:
        return msgspec.json.decode(read_bytes(path, MEGABYTE), type=tuple[Review, ...])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not as `cupula knowledge sign` wrote it: {error}") from None


def _check_names(settings: SiteSettings) -> None:
    for name in settings.services:
        named("service", name, knowledge.read("plan")["services"])
    for name, change in settings.rules.items():
        least = named("safety rule", name, knowledge.read("safety")["rules"])["urgency"]
        if change.urgency and URGENCIES.index(change.urgency) > URGENCIES.index(least):
            raise ValueError(
                f"rules.{name} cannot be made less urgent than {least!r}. A clinician can overrule "
                "it for one patient, with a reason."
            )
