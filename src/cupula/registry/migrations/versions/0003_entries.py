"""A visit becomes the sum of its entries, each warning sign an alarm, and no id is reused.

A record that is merged into another leaves its number behind.
"""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op
from msgspec.structs import replace

from cupula.consult.answers_file import upgraded
from cupula.consult.consultation import consultation
from cupula.registry.content import ABSENT, ANSWER, PATIENT, Content, changed, parts_of
from cupula.registry.migrations.schema import create_table, forbid

revision = "0003"
down_revision = "0002"
removes = ("tasks",)  # only its alarms, which move to a table of their own

NEVER_REUSED: dict[str, Any] = {"sqlite_autoincrement": True}
NOT_RECORDED = "(not recorded)"
BATCH = 1000


def upgrade() -> None:
    _create_tables()
    _move_visits()
    _move_alarms()
    op.execute(
        "UPDATE links SET expires_at = '2000-01-01 00:00:00.000000' "
        "WHERE visit_id IN (SELECT id FROM visits WHERE state != 'open')"
    )
    op.add_column(
        "observations",
        sa.Column("was_amended", sa.Boolean(), nullable=False, server_default=sa.text("0")),
    )
    _rebuild("visits", "content", "authors", "saved_by", "saved_at")
    _rebuild("tasks", "reasons")
    for table in ("users", "models"):
        _rebuild(table)
    forbid("UPDATE", "entries")
    forbid("UPDATE", "acknowledgements")


def _create_tables() -> None:
    create_table(
        "entries",
        {"visit": True},
        sa.Column("who", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("action", sa.String()),
        sa.Column("note", sa.String(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("given", "cleared", "replaces")),
    )
    create_table(
        "alarms",
        {"patient": True, "visit": False},
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("sign", sa.String(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_open_alarms", "alarms", ["is_open"])
    create_table(
        "former_numbers",
        {"patient": True},
        sa.Column("number", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False, index=True),
    )
    create_table(
        "acknowledgements",
        {"alarm": True},
        sa.Column("who", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime()),
        sa.Column("how", sa.String(), nullable=False),
    )


def _move_visits() -> None:
    database, last_id = op.get_bind(), 0
    for visits in database.exec_driver_sql("SELECT * FROM visits ORDER BY id").partitions(BATCH):
        rows = []
        for visit in visits:
            signed = database.exec_driver_sql(
                "SELECT content, authors, signed_by, signed_at FROM revisions "
                "WHERE visit_id = ? ORDER BY id DESC",
                (visit.id,),
            ).first()
            latest: dict[str, int] = {}
            for who, at, action, changes in _history(visit, signed):
                last_id += 1
                given = {key: x for key, x in changes.items() if x is not ABSENT}
                cleared = [key for key in changes if key not in given]
                replaces = sorted({latest[key] for key in changes if key in latest})
                latest |= dict.fromkeys(changes, last_id)
                note = visit.reason if action == "amending" else ""
                parts = (msgspec.json.encode(x).decode() for x in (given, cleared, replaces))
                rows.append((last_id, visit.id, who, at, action, note, *parts))
        database.exec_driver_sql(
            "INSERT INTO entries (id, visit_id, who, at, action, note, given, cleared, replaces) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rows,
        )


def _history(visit: Any, signed: Any) -> Iterator[tuple[str, str, str | None, dict[str, Any]]]:
    """Entries that add up to a visit, and to what was last signed of it.

    No answer had a time of its own. A draft's are dated from its opening, so that they never pass
    for a later attendance's, and the others by the save or signing that held them.
    """
    draft = _parts(visit.content, visit.authors, visit.saved_by)
    simulated = draft.pop(f"{ANSWER}simulated", None)
    yield NOT_RECORDED, visit.opened_at, "opened", {f"{ANSWER}simulated": True} if simulated else {}
    before = {}
    if signed:
        before = _parts(signed.content, signed.authors, signed.signed_by)
        before.pop(f"{ANSWER}simulated", None)
        yield from _saves({}, before, signed.signed_by, signed.signed_at)
        yield signed.signed_by, signed.signed_at, "signed", {}
    if visit.state == "amending":
        yield NOT_RECORDED, visit.saved_at, "amending", {}
    if visit.state != "signed":
        yield from _saves(
            before, draft, visit.saved_by, visit.saved_at if signed else visit.opened_at
        )
    if visit.state == "closed":
        yield NOT_RECORDED, visit.saved_at, "closed", {}


def _parts(stored: str, authors: str, saved_by: str) -> dict[str, tuple[str, Any]]:
    """Each part with its author. Only answers had one; the rest are by whoever saved last."""
    fields, by = json.loads(stored), json.loads(authors)
    decision = upgraded(fields.pop("decision", {}), fields.get("answers", {}), consultation())
    content = replace(msgspec.convert(fields, Content), decision=decision)
    clinician = NOT_RECORDED if saved_by == PATIENT else saved_by
    by = {name: clinician if who == PATIENT else who for name, who in by.items()}
    by |= dict.fromkeys(content.from_patient, PATIENT)
    by = {ANSWER + name: who for name, who in by.items()}
    return {
        key: (by.get(key, clinician if key.startswith((ANSWER, "decision:")) else saved_by), value)
        for key, value in parts_of(content).items()
    }


def _saves(
    before: dict[str, Any], after: dict[str, Any], saved_by: str, at: str
) -> Iterator[tuple[str, str, None, dict[str, Any]]]:
    """An entry for each run of changes by one author, which keeps the answers in their order."""
    values = ({key: value for key, (_, value) in each.items()} for each in (before, after))
    changes = [(key, *after.get(key, (saved_by, ABSENT))) for key in changed(*values)]
    for who, run in groupby(changes, key=lambda change: change[1]):
        yield who, at, None, {key: value for key, _, value in run}


def _move_alarms() -> None:
    op.execute(
        "INSERT INTO alarms (patient_id, visit_id, at, sign, is_open) "
        "SELECT patient_id, visit_id, made_at, reason.value, outcome IS NULL "
        "FROM tasks, json_each(tasks.reasons) AS reason WHERE duty = 'alarm' "
        "ORDER BY tasks.id, reason.key"
    )
    op.execute(
        "INSERT INTO acknowledgements (alarm_id, who, how) "
        f"SELECT id, '{NOT_RECORDED}', '' FROM alarms WHERE NOT is_open"
    )
    op.execute("DELETE FROM tasks WHERE duty = 'alarm'")


def _rebuild(name: str, *dropped: str) -> None:
    with op.batch_alter_table(name, recreate="always", table_kwargs=NEVER_REUSED) as table:
        for column in dropped:
            table.drop_column(column)
