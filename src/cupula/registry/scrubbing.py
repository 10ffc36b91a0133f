"""Removing the traces that an erased record leaves in the database's files.

`secure_delete` overwrites a row where it stands. A checkpoint then removes its copies in the
write-ahead log, and VACUUM the few that SQLite left in a page when it once moved the row. VACUUM
stops every writer until it has rewritten the file, so a large clinic waits for a quiet time.
"""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import sqlalchemy as sa

from cupula.files import MEGABYTE

QUICK_TO_REWRITE = 50 * MEGABYTE
"""About 2,000 signed visits, and a fifth of a second."""
QUIET_SECONDS, RETRY_SECONDS, RETRY_SECONDS_AFTER_ERROR = 30 * 60, 1.0, 60.0
WAIT_FOR_READERS_MS = 150


class Scrubber:
    def __init__(self, path: Path, writer: sa.Engine) -> None:
        self._path, self._writer, self._used_at = path, writer, monotonic()
        self._lock = threading.Lock()
        self._steps: list[Callable[[], bool]] = []
        self._retry: threading.Timer | None = None

    def run(self) -> bool:
        """Scrub, and say whether it has finished. If not, it keeps trying in the background."""
        with self._lock:
            self._steps = [self._empty_log, self._vacuum, self._empty_log]
        return self._go_on()

    def note_use(self) -> None:
        self._used_at = monotonic()

    def stop(self) -> None:
        with self._lock:
            self._steps = []

    def _go_on(self) -> bool:
        with self._lock:
            delay = RETRY_SECONDS
            try:
                while self._steps and self._steps[0]():
                    del self._steps[0]
            except (OSError, sqlite3.DatabaseError, sa.exc.SQLAlchemyError):
                delay = RETRY_SECONDS_AFTER_ERROR
            if self._retry:
                self._retry.cancel()
            if self._steps:
                self._retry = threading.Timer(delay, self._go_on)
                self._retry.daemon = True
                self._retry.start()
            return not self._steps

    def _empty_log(self) -> bool:
        """Truncate the write-ahead log. False if a reader still holds an older snapshot."""
        with self._cursor() as cursor:
            cursor.execute(f"PRAGMA busy_timeout = {WAIT_FOR_READERS_MS}")
            is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_busy

    def _vacuum(self) -> bool:
        size, folder = self._path.stat().st_size, self._path.absolute().parent
        is_large = size > QUICK_TO_REWRITE
        if (is_large and self._is_in_use()) or shutil.disk_usage(folder).free < 3 * size:
            return False
        with self._cursor() as cursor:
            if is_large:  # its working copy may not fit in memory, and must not leave the folder
                quoted = str(folder).replace("'", "''")
                cursor.execute(f"PRAGMA temp_store_directory = '{quoted}'")
                cursor.execute("PRAGMA temp_store = FILE")
                # A request interrupts it, until it starts to copy the result back.
                cursor.connection.set_progress_handler(self._is_in_use, 100)
            cursor.execute("VACUUM")
        return True

    def _is_in_use(self) -> bool:
        return monotonic() - self._used_at < QUIET_SECONDS

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """A cursor on the writer's connection, outside any transaction."""
        with self._writer.connect() as connection:
            try:
                with closing(connection.connection.cursor()) as cursor:
                    yield cursor
            finally:
                connection.invalidate()  # so that its settings reach no other work
