"""Running Alembic's revisions, and checking that each kept every row and trigger.

SQLite alters a table by copying it and dropping the original. With foreign keys on, the drop would
delete every row that refers to it, so Alembic's manual has them off. The drop also takes the
table's triggers and its count of used ids, which are put back here.

A revision that removes a table, a trigger or rows on purpose names it: `removes = ("tasks",)`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import Script, ScriptDirectory

from cupula.errors import InputError

SCRIPTS = "cupula.registry:migrations"


@dataclass(frozen=True)
class _Inventory:
    rows: dict[str, tuple[int, int]]
    """For each table, the number of rows and the highest id."""
    triggers: dict[str, tuple[str, str]]
    """For each trigger, its table and its SQL."""
    used_ids: dict[str, int]


def pending(database: sa.Connection) -> list[Script]:
    """The revisions that this database lacks, in order."""
    current, revisions = MigrationContext.configure(database).get_current_revision(), _revisions()
    known = [None, *(script.revision for script in revisions)]
    if current not in known:
        raise InputError("A newer Cupula has used this clinic. Upgrade Cupula to open it.")
    return revisions[known.index(current) :]


def upgrade(database: sa.Connection) -> None:
    """In the caller's transaction, on a connection whose foreign keys are off."""
    config = _config()
    config.attributes["connection"] = database
    for script in pending(database):
        before, removed = _inventory(database), getattr(script.module, "removes", ())
        command.upgrade(config, script.revision)
        _put_back(database, before, removed)
        if lost := _losses(database, before, removed):
            raise InputError(
                f"Upgrading the clinic to revision {script.revision} would lose {', '.join(lost)}, "
                "so it was left as it was. Use the earlier Cupula, and report this."
            )


def reserve_ids(database: sa.Connection, table: str, highest: int) -> None:
    """New rows of this table get ids above `highest`."""
    used = _used_ids(database).get(table, 0)
    database.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
    database.exec_driver_sql(
        "INSERT INTO sqlite_sequence VALUES (?, ?)", (table, max(used, highest))
    )


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", SCRIPTS)
    return config


@cache
def _revisions() -> list[Script]:
    return [*ScriptDirectory.from_config(_config()).walk_revisions()][::-1]


def _inventory(database: sa.Connection) -> _Inventory:
    rows = {}
    for table in set(sa.inspect(database).get_table_names()) - {"alembic_version"}:
        query = f'SELECT count(*), coalesce(max(rowid), 0) FROM "{table}"'
        count, highest = database.exec_driver_sql(query).one()
        rows[table] = count, highest
    query = "SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'trigger'"
    triggers = {name: (table, sql) for name, table, sql in database.exec_driver_sql(query)}
    return _Inventory(rows, triggers, _used_ids(database))


def _used_ids(database: sa.Connection) -> dict[str, int]:
    if not sa.inspect(database).has_table("sqlite_sequence"):
        return {}
    used = database.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")
    return {row.name: row.seq for row in used}


def _put_back(database: sa.Connection, before: _Inventory, removed: Collection[str]) -> None:
    after = _inventory(database)
    for name, (table, sql) in before.triggers.items():
        if name not in after.triggers and name not in removed and table in after.rows:
            database.exec_driver_sql(sql)
    for table in before.used_ids.keys() & after.rows.keys():
        reserve_ids(database, table, before.used_ids[table])


def _losses(database: sa.Connection, before: _Inventory, removed: Collection[str]) -> list[str]:
    after, lost = _inventory(database), []
    for table, (count, highest) in before.rows.items():
        query = f'SELECT count(*) FROM "{table}" WHERE rowid <= {highest}'
        kept = database.exec_driver_sql(query).scalar_one() if table in after.rows else 0
        if kept < count and table not in removed:
            lost.append(f"{count - kept:,} of the rows of {table}")
    for name, (table, _) in before.triggers.items():
        if name not in after.triggers and name not in removed and table not in removed:
            lost.append(f"the trigger {name}")
    orphans = database.exec_driver_sql("PRAGMA foreign_key_check").scalars()
    return lost + [f"what rows of {table} refer to" for table in sorted(set(orphans))]
