"""Work that was unfinished in a clinic of revision 0002 goes on after the upgrade.

The sample's patients are simulated. It was made by the released Cupula: never make it again.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from clinic.steps import CLINICIAN
from cupula.registry import alarms, links, timeline
from cupula.registry.database import FILE
from cupula.registry.tables import Visit
from web.reader import Page

SAMPLE = Path(__file__).with_name("unfinished-2.backup")


@pytest.fixture
def folder(tmp_path):
    shutil.copyfile(SAMPLE, tmp_path / FILE)
    return tmp_path


def released(query):
    with closing(sqlite3.connect(f"{SAMPLE.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(query).fetchall()


def test_every_visit_adds_up_to_what_it_held(tx):
    for key, state, content, authors in released("SELECT id, state, content, authors FROM visits"):
        visit, was, by = tx.get(Visit, key), json.loads(content), json.loads(authors)
        now, decision = visit.content, was.get("decision", {})
        assert state != "open" or [*now.answers] == [*was["answers"]]
        assert (visit.state, now.answers, now.typed) == (
            state,
            was["answers"],
            was.get("typed", {}),
        )
        assert {*now.from_patient} == {*was.get("from_patient", ())}
        assert (
            now.language == was.get("language", "en") and by.items() <= visit.ledger.authors.items()
        )
        for name in ("comment", "for_patient"):
            assert getattr(now.decision, name) == decision.get(name, "")
        assert not visit.ledger.disagreements


def test_a_drafts_decision_is_as_it_was_left(doctor):
    page = Page.open(doctor, "/visits/2").press("Plan")
    ticked = page.html.xpath("//input[@name='step'][@checked]/@value")
    # The step `bppv.keep_moving` now stands for two that diagnoses share.
    assert sorted(ticked) == ["bppv.first", "no_restrictions", "no_suppressants"]
    note = page.press("On to").press("Sign the visit").text
    assert all(words in note for words in ("An athlete", "Epley", "Words of a draft"))


def test_each_sign_is_an_alarm_and_an_ended_link_stays_ended(clinic, doctor):
    shown = Page.open(doctor, "/patients").html.get_element_by_id("alarms").text_content()
    for (reasons,) in released("SELECT reasons FROM tasks WHERE outcome IS NULL"):
        assert all(reason in shown for reason in json.loads(reasons))
    Page.open(doctor, "/visits/4/record").press("Reopen")
    with clinic.reading() as tx:
        assert [[a.is_open for a in alarms.of(tx, key)] for key in (1, 3)] == [
            [True, True],
            [False, True],
        ]
        assert [len(links.live(tx, key)) for key in (1, 3, 4)] == [1, 1, 0]


def test_an_amendment_under_way_can_be_dropped(clinic, doctor):
    Page.open(doctor, "/visits/3/record").press("Drop the amendment")
    with clinic.reading() as tx:
        visit = tx.get(Visit, 3)
        assert visit.content.answers == visit.revisions[0].content.answers
        assert visit.content.decision.sides == {"unilateral_vestibulopathy": "left"}
        assert visit.content.decision.comment == "As signed"


def test_an_amendment_under_way_can_be_signed(clinic, doctor):
    record = Page.open(doctor, "/visits/3").press("Papers").press("Sign the amendment")
    assert f"Amended and signed by {CLINICIAN}" in record.text and "A later thought" in record.text
    with clinic.reading() as tx:
        assert "gain_left" not in {row.kind for row in timeline.valid(tx, 3)}


def test_a_signed_visit_prints_as_it_was_signed(clinic, doctor):
    with clinic.reading() as tx:
        papers = tx.get(Visit, 5).revisions[0].papers
    record = Page.open(doctor, "/visits/5")
    assert record.html.get_element_by_id("note-1").text == papers["note"]
    for name, words in (("handout", "Handout"), ("referral", "Referral letter")):
        assert record.go(words).html.get_element_by_id("text").text == papers[name]
