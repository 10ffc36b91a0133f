"""Backing up a clinic while it is in use, and restoring it.

A backup is a SQLite file, followed by the SHA-256 of that file. The audit log identifies the
clinic: a later backup of the same clinic contains the first and last log lines of an earlier one.
"""

import hashlib
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from cupula.errors import InputError
from cupula.files import PathLike, check_outputs
from cupula.registry import upgrade, worklist
from cupula.registry.database import (
    DAMAGED,
    FILE,
    Clinic,
    StorageError,
    Transaction,
    database_in,
    engine_for,
    explained,
    new_folder,
    now,
)
from cupula.registry.tables import ENDED, Base, Link, LogEntry, SignIn

MARK_AT, MARK, MARK_WITHOUT_CHECKSUM = 68, b"Cup2", b"CupB"
"""A backup's SQLite application id. A clinic's own file has none, so no backup replaces it."""
CHECKSUM_BYTES = 32
WAIT_TO_LOG_SECONDS = 1


@dataclass(frozen=True)
class Backup:
    path: Path
    is_logged: bool


@dataclass(frozen=True)
class Restored:
    founded_by: str
    founded_at: datetime
    last_used_at: datetime
    had_checksum: bool
    links_ended: int


def back_up(folder: PathLike, out: PathLike, who: str, force: bool = False) -> Backup:
    """Write one private file, atomically. If `out` is a folder, the file is named by the time.

    The clinic is only read, and is not upgraded, so an older Cupula may be serving it.
    """
    source, path = database_in(folder), Path(out)
    if path.is_dir() or str(out).endswith(("/", os.sep)):
        path /= f"clinic-{now():%Y-%m-%d-%H%M%S}.backup"
    check_outputs([path], source.parent.glob(f"{FILE}*"), is_ours=_is_backup, force=force)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as drafts:
            draft = Path(drafts, "backup")
            draft.touch(0o600)
            _copy(source, draft)
            if not force and path.exists() and path.stat().st_size:
                _require_successor(draft, path)
            _add_checksum(draft)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return Backup(path, _log_if_possible(source, who))


def restore(backup: PathLike, folder: PathLike, who: str) -> Restored:
    """Restore into a new folder only, so that an old backup never overwrites newer records."""
    try:
        if not _is_backup(Path(backup)):
            raise InputError(f"{backup} is not a file that `cupula clinic backup` wrote.")
        had_checksum = _mark_of(Path(backup)) == MARK
        with new_folder(Path(folder)) as file:
            shutil.copyfile(backup, file)
            if (had_checksum and not _take_off_checksum(file)) or not _is_sound(file):
                raise InputError(f"{backup} is damaged or cut short. Restore another backup.")
            _set_mark(file, bytes(4))
            with Clinic(folder) as clinic, clinic.writing(who) as tx:
                lines = sa.select(LogEntry).limit(1)
                first = tx.db.scalars(lines.order_by(LogEntry.id)).one()
                last = tx.db.scalars(lines.order_by(LogEntry.id.desc())).one()
                _skip_lost_ids(tx)
                links_ended = _end_sessions_and_links(tx)
                tx.log("restored the clinic from a backup")
    except OSError as error:
        raise InputError(f"Cannot restore {backup}: {error.strerror}.") from None
    return Restored(first.who, first.at, last.at, had_checksum, links_ended)


def _copy(source: Path, draft: Path) -> None:
    if not os.access(source.parent, os.W_OK) and not source.with_name(f"{FILE}-shm").exists():
        # SQLite cannot open it without making that file, so no other program has it open.
        for part in source.parent.glob(f"{FILE}*"):
            shutil.copyfile(part, draft.with_name(part.name))
        source = draft.with_name(FILE)
    with closing(sqlite3.connect(source)) as live:
        with explained():
            if not _passes_checks(live):
                raise StorageError(DAMAGED)
        try:
            live.execute("VACUUM INTO ?", [str(draft.absolute())])  # rows only: nothing erased
        except sqlite3.OperationalError:
            raise StorageError("The backup’s disk is full, or a disk is failing.") from None
    _set_mark(draft, MARK)
    if not _is_sound(draft):
        raise StorageError("The copy was damaged as it was written, so a disk may be failing.")


def _passes_checks(database: sqlite3.Connection) -> bool:
    return bool(
        database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        and not database.execute("PRAGMA foreign_key_check").fetchall()
        and database.execute("SELECT 1 FROM sqlite_master WHERE name = 'log'").fetchall()
    )


def _is_sound(file: Path) -> bool:
    try:
        with _reading(file) as database:
            return _passes_checks(database)
    except (sqlite3.DatabaseError, UnicodeDecodeError):  # its message may quote damaged bytes
        return False


def _require_successor(new: Path, old: Path) -> None:
    """Refuse to replace a backup of another clinic, or a newer backup of this one."""
    ends = "SELECT id, at, who, action FROM log WHERE id = (SELECT {}(id) FROM log)"
    same = "SELECT count(*) FROM log WHERE (id, at, who, action) = (?, ?, ?, ?)"
    try:
        with _reading(old) as earlier, _reading(new) as later:
            lines = [earlier.execute(ends.format(end)).fetchone() for end in ("min", "max")]
            has_first, has_last = (later.execute(same, line).fetchone()[0] for line in lines)
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        reason = "is too damaged to tell whose backup it is"
    else:
        if has_first and has_last:
            return
        reason = "has work that this clinic lacks" if has_first else "is another clinic’s backup"
    raise InputError(f"{old} {reason}. Write somewhere else, or add --force to replace it.")


def _reading(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True))


def _log_if_possible(source: Path, who: str) -> bool:
    """The backup must succeed even if the clinic's disk is full, busy or read-only."""
    engine = engine_for(source, "BEGIN IMMEDIATE", wait=WAIT_TO_LOG_SECONDS, poolclass=sa.NullPool)
    try:
        with explained(), engine.begin() as database:
            database.execute(sa.insert(LogEntry).values(at=now(), who=who, action="made a backup"))
    except StorageError:
        return False
    return True


def _skip_lost_ids(tx: Transaction) -> None:
    """Skip the ids given out after the backup, which a page that is still open may name.

    Their number is unknown, but it is less than one for each millisecond since 1970.
    """
    for table in Base.metadata.tables:
        upgrade.reserve_ids(tx.db.connection(), table, int(tx.now.timestamp() * 1000))


def _end_sessions_and_links(tx: Transaction) -> int:
    """All of them, since the backup cannot say which were ended after it was made."""
    tx.db.execute(sa.delete(SignIn))
    live = tx.db.scalars(sa.select(Link).where(Link.expires_at > tx.now)).all()
    for link in live:
        link.expires_at = ENDED
        if link.visit_id is None:
            worklist.open_task(tx, link.patient_id, None, "link", tx.today)
    return len(live)


def _is_backup(path: Path) -> bool:
    return _mark_of(path) in (MARK, MARK_WITHOUT_CHECKSUM)


def _mark_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MARK_AT + len(MARK))[MARK_AT:]


def _set_mark(file: Path, mark: bytes) -> None:
    with explained(), closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA application_id = {int.from_bytes(mark)}")


def _add_checksum(path: Path) -> None:
    with path.open("r+b") as file:
        file.write(hashlib.file_digest(file, "sha256").digest())
        file.flush()
        os.fsync(file.fileno())


def _take_off_checksum(path: Path) -> bool:
    """Remove the checksum from the file's end, and say whether it matched."""
    with path.open("r+b") as file:
        end = file.seek(-CHECKSUM_BYTES, os.SEEK_END)
        stored = file.read()
        file.truncate(end)
        file.seek(0)
        return hashlib.file_digest(file, "sha256").digest() == stored
