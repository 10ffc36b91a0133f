"""Nothing that was acknowledged is lost: not to a crash, a restore or a later Cupula."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import httpx2
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from starlette.testclient import TestClient

from clinic.steps import CLINICIAN, PASSWORD, check_in, link_on, serving, sign_in
from cupula.registry import accounts, timeline
from cupula.registry.database import FILE, Clinic
from cupula.registry.tables import Base, Patient, Visit
from cupula.web.app import create_app
from web.reader import Page

WRITERS, EACH_AT_LEAST = 20, 3
STORED = sorted(Path(__file__).parent.glob("version-*.backup"))
"""A backup from each version of the schema. Never make one again: add the next."""


def rows(file):
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        names = Base.metadata.tables.keys() - {"log", "sign_ins"}
        return {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}


def test_no_acknowledged_write_is_lost_when_the_server_is_killed(folder, run, tmp_path):
    acknowledged, under_way = dict.fromkeys(range(WRITERS), 0), threading.Semaphore(0)

    def write(number, address, cookies):
        with httpx2.Client(
            base_url=address, cookies=cookies, follow_redirects=True, trust_env=False, timeout=60
        ) as client:
            page = check_in(client, str(number), button="Take the history").press("Plan")
            if number % 2:
                record = page.press("On to", {"diagnosis": "bppv"}).press("Sign the visit")
                page = Page.open(client, link_on(record.press("Follow-up link")))
            with suppress(httpx2.TransportError):
                for turn in count(1):
                    attack = {"answer:attack_minutes": f"{turn} minutes", "strength": "mild"}
                    step = ("Add this", attack) if number % 2 else ("Plan", {"comment": str(turn)})
                    page = page.press(*step)
                    assert page.response.status_code == 200
                    acknowledged[number] = turn
                    if turn == EACH_AT_LEAST:
                        under_way.release()

    def assert_kept(place, wanted):
        with Clinic(place) as clinic, clinic.reading() as tx:
            visits = tx.db.scalars(sa.select(Visit)).all()
            assert len(visits) == WRITERS and rows(clinic.file)
            for visit in visits:
                diary = [row.value for row in timeline.valid(tx, visit.patient_id)]
                assert diary == [*range(1, len(diary) + 1)]
                kept = len(diary) or int(visit.content.decision.comment)
                assert kept >= wanted[int(visit.patient.number)] >= EACH_AT_LEAST

    with ThreadPoolExecutor(WRITERS) as pool:
        with serving(folder) as (_, address):
            sent = {"name": CLINICIAN, "password": PASSWORD}
            cookies = httpx2.post(f"{address}/sign-in", data=sent, trust_env=False).cookies
            writers = [pool.submit(write, number, address, cookies) for number in range(WRITERS)]
            for writer in writers:  # one that fails is reported below
                writer.add_done_callback(lambda _: under_way.release())
            assert all(under_way.acquire(timeout=60) for _ in writers)
            before_the_backup = dict(acknowledged)
            run("clinic", "backup", folder, "--out", tmp_path / "copy")
        for writer in writers:
            writer.result()
    assert_kept(folder, acknowledged)
    run("clinic", "restore", tmp_path / "copy", "--out", tmp_path / "restored")
    assert_kept(tmp_path / "restored", before_the_backup)


def test_making_a_clinic_and_managing_its_accounts(run, tmp_path):
    folder, typed = tmp_path / "100% a clinic?", "\ufeffplain words in a row\r\n"
    start = ("clinic", "init", folder, "--user", "Chief")
    for weak in ("", "short\n", "aaaaaaaaaaaaaaa\n"):
        assert "password" in run(*start, input=weak, status=2).output and not folder.exists()
    assert "garbled" in run(*start, input="a few wörds in a row".encode("cp1252"), status=2).output
    run(*start, input=typed)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]
    assert "in use already" in run(*start, input=typed, status=2).output
    run("clinic", "user", "add", folder, "doctor", input=typed)
    for change in (("role", "doctor", "administrator"), ("disable", "chief"), ("revoke", "doctor")):
        run("clinic", "user", change[0], folder, *change[1:])
    listed = run("clinic", "user", "list", folder).output.split()
    assert listed == ["chief", "administrator", "disabled", "doctor", "administrator", "enabled"]
    assert "no account" in run("clinic", "user", "enable", folder, "nobody", status=2).output
    with Clinic(folder) as clinic:
        assert accounts.verified(clinic, "doctor", PASSWORD)
        assert not accounts.verified(clinic, "chief", PASSWORD)


def test_a_folder_that_cannot_be_opened_says_why(folder, run, tmp_path):
    assert "not a clinic" in run("serve", "--clinic", tmp_path, status=2).output
    with closing(sqlite3.connect(folder / FILE)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Cupula" in run("serve", "--clinic", folder, status=2).output
    for content in (b"something else" * 100, b""):
        (folder / FILE).write_bytes(content)
        assert "damaged" in run("serve", "--clinic", folder, status=2).output
        assert (folder / FILE).read_bytes() == content


def test_the_migrations_give_the_schema_that_the_code_expects(clinic):
    with clinic.reader.connect() as database:
        assert compare_metadata(MigrationContext.configure(database), Base.metadata) == []
        version = database.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    assert STORED[-1].name == f"version-{int(version)}.backup"


@pytest.mark.parametrize("backup", STORED, ids=lambda path: path.stem)
def test_a_stored_clinic_still_opens_whole(backup, run, tmp_path):
    """Its patients are simulated. It has every kind of row, and a visit in each state."""
    run("clinic", "restore", backup, "--out", tmp_path / "clinic")
    run("clinic", "export", tmp_path / "clinic", "--out", tmp_path / "table.csv")
    kept = {name: len(table) for name, table in rows(tmp_path / "clinic" / FILE).items()}
    if backup != STORED[-1]:
        del kept["acknowledgements"], kept["former_numbers"]  # later kinds of row
    assert all(kept.values()) and (kept["patients"], kept["revisions"]) == (7, 5)
    with (
        Clinic(tmp_path / "clinic") as clinic,
        TestClient(create_app(clinic=clinic), base_url="http://127.0.0.1") as client,
    ):
        assert "SIM-0005" in sign_in(client).text
        paths = ["/track-record", "/admin/models", "/admin/log"]
        with clinic.reading() as tx:
            paths += [f"/patients/{key}" for key in tx.db.scalars(sa.select(Patient.id))]
            for key in tx.db.scalars(sa.select(Visit.id)):
                paths += [f"/visits/{key}", f"/visits/{key}/record"]
        assert {client.get(path).status_code for path in paths} == {200}
        record = Page.open(client, "/visits/1")
        assert "left gain 0.42" in record.text and "Reason for the amendment" in record.text
        assert "Left gain 0.74" in Page.open(client, "/patients/1").text
        amended = record.press("Begin an", {"reason": "Later"}).press("Papers").press("Sign the")
        assert amended.text.count("Earlier version") == 2
        assert check_in(client, button="Take the").html.xpath("//form[@id='visit']")
