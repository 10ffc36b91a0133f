"""The schema. A change here, or to a record stored here, needs a migration."""

from datetime import UTC, date, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import ForeignKey, Index, MetaData, String, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from cupula.consult.decision import Side
from cupula.consult.results import URGENCIES, Urgency
from cupula.records import Estimate, Record
from cupula.registry.columns import CompressedJson, Json, UtcDateTime
from cupula.registry.content import Content, Parts, SignedContent
from cupula.registry.ledger import Ledger

Role = Literal["clinician", "administrator"]
State = Literal["open", "amending", "signed", "closed"]
Action = Literal["opened", "carried", "signed", "closed", "reopened", "amending", "dropped"]
Duty = Literal["worse", "link", "review", "gain", "diagnosis"]
ENDED = datetime(2000, 1, 1, tzinfo=UTC)
"""The expiry of an ended link: so early that setting the clock back cannot revive it."""
NEVER_REUSED = {"sqlite_autoincrement": True}
"""So that a page left open on an erased or lost record cannot write into a new one."""


class StoredRanking(Record, frozen=True):
    """What Cupula said before any diagnosis was entered."""

    first_three: tuple[str, ...]
    """Empty if no diagnosis stood out."""
    urgency: Urgency
    escalation: Urgency
    """The most urgent escalation that applied, or "routine"."""
    model: str
    knowledge_version: str


class RecoveryForecast(Record, frozen=True):
    """The prognosis that a signed visit gave."""

    side: Side
    onset: date
    gain: float
    severity: str | None
    chance: float | None


class ModelComparison(Record, frozen=True):
    """How often each model ranked the final diagnosis first, in patients new to both."""

    patients: int
    new: Estimate
    current: Estimate
    lead: Estimate
    dangerous: int
    """The visits among them with a dangerous diagnosis."""
    dangerous_new: int
    dangerous_current: int
    """How many of those each model had in its first three."""

    @property
    def is_better(self) -> bool:
        return self.lead.low > 0 and self.dangerous_new >= self.dangerous_current


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_N_label)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcDateTime,
        Content: Json(Content),
        StoredRanking: Json(StoredRanking),
        RecoveryForecast: Json(RecoveryForecast),
        ModelComparison: Json(ModelComparison),
        dict[str, str]: Json(dict[str, str]),
        **dict.fromkeys((Role, State, Action, Duty, Urgency), String),
    }
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


def _part_of(table: str) -> Any:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True)


class ClinicSettings(Base):
    __tablename__ = "settings"
    is_example: Mapped[bool]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    """The model for new visits. None is the bundled model."""


class User(Base):
    __tablename__, __table_args__ = "users", NEVER_REUSED
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)


class SignIn(Base):
    __tablename__, __table_args__ = "sign_ins", NEVER_REUSED
    user_id: Mapped[int] = _part_of("users")
    token_hash: Mapped[str] = mapped_column(unique=True)
    started: Mapped[datetime]
    last_seen: Mapped[datetime]
    user: Mapped[User] = relationship(lazy="joined")


class LogEntry(Base):
    """A line of the audit log. It holds nothing clinical, and stays after an erasure."""

    __tablename__ = "log"
    at: Mapped[datetime]
    who: Mapped[str]
    action: Mapped[str]
    patient_id: Mapped[int | None]
    visit_id: Mapped[int | None]
    __table_args__ = (Index(None, "patient_id"), Index(None, "who"))


class Patient(Base):
    __tablename__, __table_args__ = "patients", NEVER_REUSED
    number: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    """The number without case, spaces or punctuation. If that is taken, its spelling follows."""
    born: Mapped[int]


class FormerNumber(Base):
    """The number of a record that was merged into another. It keeps that record's id."""

    __tablename__, __table_args__ = "former_numbers", NEVER_REUSED
    patient_id: Mapped[int] = _part_of("patients")
    number: Mapped[str]
    key: Mapped[str] = mapped_column(index=True)
    patient: Mapped[Patient] = relationship(lazy="joined", innerjoin=True)


class Visit(Base):
    __tablename__ = "visits"
    patient_id: Mapped[int] = _part_of("patients")
    day: Mapped[date]
    opened_at: Mapped[datetime]
    state: Mapped[State] = mapped_column(default="open")
    gravity: Mapped[int | None]
    """Its urgency's place in URGENCIES while it is on the worklist, and otherwise None."""
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    reason: Mapped[str] = mapped_column(default="")
    """The reason for the amendment in progress."""
    ranked: Mapped[StoredRanking | None]
    diagnosis: Mapped[str | None]
    """The main diagnosis, as last signed."""
    final_diagnosis: Mapped[str | None]
    called_for: Mapped[Urgency | None]
    """The escalation that the final diagnosis needed, if it is a dangerous one."""
    forecast: Mapped[RecoveryForecast | None]
    later_gain: Mapped[float | None]
    patient: Mapped[Patient] = relationship(lazy="joined", innerjoin=True)
    entries: Mapped[list["VisitEntry"]] = relationship(order_by="VisitEntry.id", viewonly=True)
    revisions: Mapped[list["Revision"]] = relationship(order_by="Revision.id", viewonly=True)
    __table_args__ = (
        Index("ix_waiting", "gravity", "opened_at", sqlite_where=text("gravity IS NOT NULL")),
        NEVER_REUSED,
    )

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.entries)

    @property
    def content(self) -> Content:
        return self.ledger.content

    @property
    def urgency(self) -> Urgency | None:
        return None if self.gravity is None else URGENCIES[self.gravity]

    @property
    def is_editable(self) -> bool:
        return self.state in ("open", "amending")


class VisitEntry(Base):
    """What one person did to a visit at one moment. A trigger refuses any change to it."""

    __tablename__, __table_args__ = "entries", NEVER_REUSED
    visit_id: Mapped[int] = _part_of("visits")
    who: Mapped[str]
    at: Mapped[datetime]
    action: Mapped[Action | None]
    """None where answers or a decision were saved."""
    note: Mapped[str] = mapped_column(default="")
    """The reason for an amendment, or the date of the visit that answers were carried from."""
    given: Mapped[Parts] = mapped_column(Json(Parts), default=dict)
    cleared: Mapped[tuple[str, ...]] = mapped_column(Json(tuple[str, ...]), default=())
    replaces: Mapped[tuple[int, ...]] = mapped_column(Json(tuple[int, ...]), default=())
    """The earlier entries whose values for these parts it replaces."""


class Revision(Base):
    """A visit as it was signed. A trigger refuses any change to it."""

    __tablename__ = "revisions"
    visit_id: Mapped[int] = _part_of("visits")
    signed_by: Mapped[str]
    signed_at: Mapped[datetime]
    reason: Mapped[str]
    content: Mapped[Content] = mapped_column(Json(SignedContent))
    authors: Mapped[dict[str, str]]
    model: Mapped[str]
    knowledge_version: Mapped[str]
    papers: Mapped[dict[str, Any]] = mapped_column(CompressedJson, deferred=True)
    """From `views.papers`, with the note as text. Before migration 0003 it held four texts."""
    assessment: Mapped[Any] = mapped_column(CompressedJson, deferred=True)


class Link(Base):
    """A patient's own form: the history for a visit or, with no visit, a follow-up."""

    __tablename__, __table_args__ = "links", NEVER_REUSED
    patient_id: Mapped[int] = _part_of("patients")
    visit_id: Mapped[int | None] = _part_of("visits")
    token_hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]
    content: Mapped[Content]
    """Only what was entered through it."""
    finished: Mapped[bool] = mapped_column(default=False)


class Alarm(Base):
    """One warning sign that a patient reported, and was told to get help for."""

    __tablename__ = "alarms"
    patient_id: Mapped[int] = _part_of("patients")
    visit_id: Mapped[int | None] = _part_of("visits")
    at: Mapped[datetime]
    sign: Mapped[str]
    is_open: Mapped[bool] = mapped_column(default=True)
    """Until its first acknowledgement."""
    patient: Mapped[Patient] = relationship(lazy="joined", innerjoin=True)
    acknowledgements: Mapped[list["Acknowledgement"]] = relationship(
        order_by="Acknowledgement.id", viewonly=True
    )
    __table_args__ = (Index("ix_open_alarms", "is_open"), NEVER_REUSED)


class Acknowledgement(Base):
    """Who dealt with an alarm, and how. A trigger refuses any change to it."""

    __tablename__, __table_args__ = "acknowledgements", NEVER_REUSED
    alarm_id: Mapped[int] = _part_of("alarms")
    who: Mapped[str]
    at: Mapped[datetime | None]
    """None if it is older than migration 0003, before which no time was stored."""
    how: Mapped[str]


class Observation(Base):
    """One dated fact on a patient's timeline. A wrong one is struck out, and stays."""

    __tablename__, __table_args__ = "observations", NEVER_REUSED
    patient_id: Mapped[int] = _part_of("patients")
    visit_id: Mapped[int | None] = _part_of("visits")
    link_id: Mapped[int | None] = _part_of("links")
    day: Mapped[date]
    kind: Mapped[str]
    """A kind of measurement, or "attack", "feeling", "treatment" or "diagnosis"."""
    value: Mapped[float | None]
    words: Mapped[str] = mapped_column(default="")
    who: Mapped[str]
    struck_by: Mapped[str | None]
    was_amended: Mapped[bool] = mapped_column(default=False, server_default=text("0"))
    """Whether it was struck out by signing an amendment, and not by hand."""


class HeadImpulseTest(Base):
    __tablename__, __table_args__ = "head_impulse_tests", NEVER_REUSED
    patient_id: Mapped[int] = _part_of("patients")
    visit_id: Mapped[int | None] = _part_of("visits")
    day: Mapped[date]
    who: Mapped[str]
    result: Mapped[Any] = mapped_column(CompressedJson)
    struck_by: Mapped[str | None]


class Task(Base):
    """A follow-up that the clinic has to do for a patient."""

    __tablename__ = "tasks"
    patient_id: Mapped[int] = _part_of("patients")
    visit_id: Mapped[int | None] = _part_of("visits")
    duty: Mapped[Duty]
    due: Mapped[date]
    made_at: Mapped[datetime]
    """Or when the patient last said again that they feel worse."""
    outcome: Mapped[str | None]
    """None while it is open, and then "done" or "lost"."""
    patient: Mapped[Patient] = relationship(lazy="joined", innerjoin=True)
    __table_args__ = (
        Index("ix_owed", "duty", "due", sqlite_where=text("outcome IS NULL")),
        NEVER_REUSED,
    )


class LearnedModel(Base):
    """A model that was updated on this clinic's patients."""

    __tablename__, __table_args__ = "models", NEVER_REUSED
    made_by: Mapped[str]
    made_at: Mapped[datetime]
    against_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    comparison: Mapped[ModelComparison]
    was_adopted: Mapped[bool] = mapped_column(default=False)
    patient_ids: Mapped[list[int]] = mapped_column(CompressedJson, deferred=True)
    """The patients that it was trained on, who must never be used to test it."""
    file: Mapped[Any] = mapped_column(CompressedJson, deferred=True)
