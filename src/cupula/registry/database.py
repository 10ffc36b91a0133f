"""A clinic's folder, and transactions on the one SQLite file in it."""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.orm import Session

from cupula.consult.consultation import Consultation, consultation
from cupula.errors import InputError
from cupula.files import MEGABYTE, PathLike
from cupula.models.storage import parse_model
from cupula.registry import upgrade
from cupula.registry.scrubbing import Scrubber
from cupula.registry.tables import Base, ClinicSettings, LearnedModel, LogEntry, Patient, Visit

T = TypeVar("T", bound=Base)

FILE = "clinic.sqlite"
WAIT_SECONDS = 30
LEAST_FREE_SPACE, TROUBLE_LASTS = 10 * MEGABYTE, timedelta(minutes=1)
LOG_AGAIN_AFTER, LOG_LINES_CHECKED = timedelta(minutes=5), 10
PRAGMAS = (
    "journal_mode = WAL",  # readers and backups never wait for a writer
    "synchronous = FULL",  # a commit is on the disk before anyone is told of it
    "foreign_keys = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # nothing spills outside the folder
    "wal_autocheckpoint = 0",
)
CHECKPOINTS = "wal_autocheckpoint = 1000"
"""For one connection only: before SQLite 3.51.3, two checkpoints at once can lose a commit."""
DAMAGED = "The clinic’s database is damaged, and needs restoring from a backup."
TROUBLES = {
    sqlite3.SQLITE_FULL: "The clinic’s disk is full.",
    sqlite3.SQLITE_IOERR: "The clinic’s disk is full or failing.",
    sqlite3.SQLITE_BUSY: "Another program is holding the clinic’s database.",
    sqlite3.SQLITE_READONLY: "The clinic’s folder is not open to writing.",
    sqlite3.SQLITE_CANTOPEN: "The clinic’s database cannot be opened.",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
}


class StorageError(Exception):
    """The database failed, and the transaction was rolled back."""


class MissingError(InputError):
    """The record was erased, or never existed."""


def now() -> datetime:
    return datetime.now().astimezone()


@dataclass
class Transaction:
    """A database transaction, with who is acting and when."""

    clinic: "Clinic"
    db: Session
    who: str
    now: datetime = field(default_factory=lambda: now())

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def settings(self) -> ClinicSettings:
        return self.db.get_one(ClinicSettings, 1)

    def get(self, table: type[T], key: int) -> T:
        if key >= 2**63 or (row := self.db.get(table, key)) is None:
            raise MissingError("There is no such record. It may have been erased or merged.")
        return row

    def rows(self, table: type[T], **equal: object) -> Sequence[T]:
        """The rows whose columns have these values, in order of id."""
        return self.db.scalars(sa.select(table).filter_by(**equal).order_by(table.id)).all()

    def add(self, row: T) -> T:
        self.db.add(row)
        self.db.flush()
        return row

    def log(self, action: str, about: Base | None = None, often: bool = False) -> None:
        """Write to the audit log, `about` a patient or any row of theirs.

        An action that is done `often`, such as viewing a page, is not logged again at once.
        """
        visit_id = about.id if isinstance(about, Visit) else None
        patient_id = about.id if isinstance(about, Patient) else getattr(about, "patient_id", None)
        line = {"who": self.who, "action": action, "patient_id": patient_id, "visit_id": visit_id}
        if not (often and self._has_just_logged(action, patient_id, visit_id)):
            self.db.add(LogEntry(at=self.now, **line))

    def _has_just_logged(self, *line: object) -> bool:
        query = sa.select(LogEntry.at, LogEntry.action, LogEntry.patient_id, LogEntry.visit_id)
        latest = query.filter_by(who=self.who).order_by(LogEntry.id.desc()).limit(LOG_LINES_CHECKED)
        rows = self.db.execute(latest).all()
        return any(self.now - at < LOG_AGAIN_AFTER and tuple(rest) == line for at, *rest in rows)

    def consultation(self, model_id: int | None) -> Consultation:
        """With a learned model, or with the bundled one."""
        if model_id is None:
            return consultation()
        if model_id not in self.clinic.consultations:
            file = msgspec.json.encode(self.get(LearnedModel, model_id).file)
            self.clinic.consultations[model_id] = Consultation(parse_model(file, "The model"))
        return self.clinic.consultations[model_id]


class Clinic:
    """Opening one brings its schema up to date, in a single transaction."""

    def __init__(self, folder: PathLike, is_new: bool = False, is_server: bool = False) -> None:
        self.file = Path(folder, FILE) if is_new else database_in(folder)
        self.consultations: dict[int, Consultation] = {}
        self.ended_sessions: set[int] = set()
        """Sessions whose sign-out could not be saved."""
        self.erasures = 0
        self._failure: tuple[datetime, str] | None = None
        # Writers queue for one connection, which is fairer and quicker than SQLite's retries.
        queue = {"pool_size": 1, "max_overflow": 0, "pool_timeout": WAIT_SECONDS}
        pragmas = [CHECKPOINTS] if is_server else []
        self.writer = engine_for(self.file, "BEGIN IMMEDIATE", *pragmas, **queue)
        self.reader = engine_for(self.file, "BEGIN", pool_size=8, max_overflow=-1)
        self.scrubber = Scrubber(self.file, self.writer)
        try:
            self._upgrade()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.scrubber.stop()
        self.reader.dispose()
        self.writer.dispose()

    @contextmanager
    def writing(self, who: str) -> Iterator[Transaction]:
        """All of it is on the disk when the block ends, or none of it is."""
        self.scrubber.note_use()
        try:
            with explained(), Session(self.writer, expire_on_commit=False) as db:
                yield Transaction(self, db, who)
                has_changes = bool(db.new or db.dirty)
                db.commit()
        except StorageError as error:
            self._failure = now(), str(error)
            raise
        if has_changes:
            self._failure = None

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """A snapshot, which blocks no writer."""
        with explained(), Session(self.reader) as db:
            yield Transaction(self, db, "")

    def trouble(self) -> str:
        """Why saving would fail now, or "" if it would work."""
        if (failure := self._failure) and now() - failure[0] < TROUBLE_LASTS:
            return failure[1]
        if not os.access(self.file, os.W_OK):
            return TROUBLES[sqlite3.SQLITE_READONLY]
        if shutil.disk_usage(self.file.parent).free < LEAST_FREE_SPACE:
            return TROUBLES[sqlite3.SQLITE_FULL]
        return ""

    def _upgrade(self) -> None:
        with explained(), self.reader.connect() as database:
            if not upgrade.pending(database):
                return
        engine = engine_for(
            self.file, "BEGIN IMMEDIATE", "foreign_keys = OFF", poolclass=sa.NullPool
        )
        with explained(), engine.begin() as database:
            upgrade.upgrade(database)


def database_in(folder: PathLike) -> Path:
    file = Path(folder, FILE)
    try:
        size = file.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a clinic. `cupula clinic init` makes one.") from None
    except OSError as error:
        raise InputError(f"Cannot open the clinic in {folder}: {error.strerror}.") from None
    if not size:  # SQLite would take it for a clinic with no patients
        raise StorageError(DAMAGED)
    return file


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Make a new clinic's empty, private database file. It is removed again after a failure."""
    is_new = not folder.exists()
    try:
        if not is_new and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is in use already. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        (folder / FILE).touch(0o600, exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}.") from None
    try:
        yield folder / FILE
    except BaseException:
        for part in folder.glob(f"{FILE}*"):
            part.unlink()
        if is_new:
            folder.rmdir()
        raise


@contextmanager
def explained() -> Iterator[None]:
    """Turn SQLite's disk and lock errors into a StorageError."""
    try:
        yield
    except sa.exc.TimeoutError:
        raise StorageError("The clinic’s database is too busy.") from None
    except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
        code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
        if trouble := TROUBLES.get(code & 0xFF):
            raise StorageError(trouble) from None
        raise


def engine_for(
    file: Path, begin: str, *pragmas: str, wait: int | None = None, **pool: Any
) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file.absolute())),
        connect_args={"isolation_level": None, "timeout": wait or WAIT_SECONDS},
        hide_parameters=True,
        **pool,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in (*PRAGMAS, *pragmas):
            connection.execute(f"PRAGMA {pragma}")

    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine
