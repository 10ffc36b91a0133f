"""A revision that would lose a row or a trigger is never committed."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from clinic.steps import CLINICIAN, seen
from cupula.errors import InputError
from cupula.registry import patients, upgrade
from cupula.registry.database import FILE, Clinic
from cupula.registry.tables import Base

REBUILD = """
    for name in ("patients", "revisions", "log"):
        options = {"sqlite_autoincrement": True}
        with op.batch_alter_table(name, recreate="always", table_kwargs=options) as table:
            table.add_column(sa.Column("extra", sa.String()))
"""


@pytest.fixture
def revise(folder, tmp_path, monkeypatch):
    """Adds a revision, for a clinic with a signed visit, whose newest patient was erased."""
    with Clinic(folder) as clinic, clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100")
        patients.erase(tx, patients.admit(tx, "B-200", "1970"))
    scripts = shutil.copytree(Path(upgrade.__file__).with_name("migrations"), tmp_path / "scripts")
    head = upgrade._revisions()[-1].revision
    monkeypatch.setattr(upgrade, "SCRIPTS", str(scripts))
    monkeypatch.setattr(upgrade, "_revisions", upgrade._revisions.__wrapped__)

    def add(body, removes=()):
        (scripts / "versions" / "next.py").write_text(
            "import sqlalchemy as sa\nfrom alembic import op\n"
            f"revision, down_revision, removes = 'next', {head!r}, {removes!r}\n"
            f"def upgrade():\n    {body.strip()}\n"
        )

    return add


def ask(folder, *queries):
    with closing(sqlite3.connect(folder / FILE)) as database:
        return [sorted(database.execute(query)) for query in queries]


def test_rebuilding_a_table_keeps_what_refers_to_it_its_triggers_and_its_used_ids(folder, revise):
    queries = [f"SELECT id FROM {table}" for table in Base.metadata.tables]
    queries.append("SELECT sql FROM sqlite_master WHERE type = 'trigger'")
    queries.append("SELECT seq FROM sqlite_sequence WHERE name = 'patients'")
    before = ask(folder, *queries)
    revise(REBUILD)
    with Clinic(folder) as clinic, clinic.writer.connect() as database:
        assert database.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
    assert ask(folder, *queries) == before and before[-1] == [(2,)]
    assert ask(folder, "SELECT extra FROM patients") == [[(None,)]]


@pytest.mark.parametrize(
    ("body", "removes", "lost"),
    [
        ("op.execute('DELETE FROM revisions')", (), "1 of the rows of revisions"),
        ("op.execute('UPDATE users SET id = id + 9')", (), "2 of the rows of users"),
        ("op.drop_table('log')", (), "the trigger no_delete_of_log"),
        ("op.execute('DELETE FROM patients')", ("patients",), "what rows of visits refer to"),
    ],
)
def test_a_revision_that_loses_something_changes_nothing(folder, revise, body, removes, lost):
    before = (folder / FILE).read_bytes()
    revise(body, removes)
    with pytest.raises(InputError, match=lost):
        Clinic(folder)
    assert (folder / FILE).read_bytes() == before


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_revision_still_creates_the_schema_of_its_stored_sample(version):
    def schema(database):
        """Each statement's clauses, in any order."""
        query = "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"
        rows = database.execute(query)
        return {name: sorted(map(str.strip, re.split("[,\n]", sql))) for name, sql in rows}

    sample, config = Path(__file__).with_name(f"version-{version}.backup"), upgrade._config()
    with closing(sqlite3.connect(f"{sample.as_uri()}?immutable=1", uri=True)) as stored:
        expected = schema(stored)
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as database:
        config.attributes["connection"] = database
        command.upgrade(config, f"{version:04}")
        assert schema(database.connection.driver_connection) == expected


def test_opening_a_current_clinic_takes_no_write_lock(clinic, folder, monkeypatch):
    monkeypatch.setattr("cupula.registry.database.WAIT_SECONDS", 0)
    with clinic.writer.begin(), Clinic(folder) as other, other.reading() as tx:
        assert not tx.settings.is_example
