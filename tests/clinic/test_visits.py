"""A visit from its draft to its amendments, and the patient's record around it."""

import json
from datetime import timedelta

import pytest
import sqlalchemy as sa
from msgspec.structs import replace

import cupula
from clinic.steps import CLINICIAN, check_in, fill_disk, give_history, link_on, seen
from cupula import knowledge
from cupula.consult import local
from cupula.consult.consultation import Consultation
from cupula.errors import InputError
from cupula.registry import patients, signing, timeline, visits, worklist
from cupula.registry.tables import Base, Task, Visit
from cupula.simulate.impulses import trace_table
from cupula.simulate.patients import PATIENTS
from web.reader import Page


def content(clinic):
    with clinic.reading() as tx:
        return tx.get(Visit, 1).content


@pytest.fixture
def draft(clinic):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100", sign=False)


@pytest.fixture
def signed(clinic):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100")


def test_the_patients_safety_answers_must_be_confirmed_before_signing(doctor, phone):
    give_history(Page.open(phone, link_on(check_in(doctor))), PATIENTS["bppv"].answers)
    page = Page.open(doctor, "/visits/1")
    assert page.name == "ticks:screen" and "Patient’s own answer" in page.text
    page = page.press("Plan").press("On to the note", {"diagnosis": "bppv"})
    forced = doctor.post(
        "/visits/1", data=dict(page.html.get_element_by_id("visit").fields, go="sign")
    )
    page = Page(doctor, forced).press("First confirm the safety answers").press("None of these")
    record = page.press("Papers").press("Sign the visit")
    assert "Signed by doctor" in record.text and knowledge.version() in record.text
    authors = {row[0].text: row[2].text for row in record.html.xpath("//table//tr[td]")}
    assert authors["Course"] == "(patient)" and authors["Palpitations"] == CLINICIAN


def test_the_number_and_year_head_every_page(draft, doctor):
    page = Page.open(doctor, "/visits/1")
    pages = [
        page.press(stage) for stage in ("Danger", "Patient", "History", "Exam", "Treat", "Plan")
    ]
    papers = page.press("Papers")
    pages += [papers, papers.press("Referral"), papers.press("Handout"), papers.press("Sign the")]
    pages += [pages[-1].go("Handout and letters").press("Result"), Page.open(doctor, "/patients/1")]
    for each in (*pages, pages[-1].press("Follow-up link")):
        assert each.text.startswith("A-100 born 1968")
        assert "100" not in str(each.response.url) + each.html.findtext(".//title")


def test_a_number_is_one_patient_however_it_is_typed(doctor):
    check_in(doctor, "AB 12-34")
    assert "AB 12-34" in check_in(doctor, "ab1234").text
    refused = check_in(doctor, "ab1234", "1986")
    assert "not born in 1986" in refused.text and refused.html.xpath("//input[@value='ab1234']")
    for number, born, words in (("--", "1968", "own number"), ("1", "68", "four digits")):
        assert words in check_in(doctor, number, born).text
    for start, count in (("ab 1", 1), ("b", 0), ("%", 0)):
        assert (
            Page.open(doctor, "/patients").press("Find", {"find": start}).text.count("born")
            == count
        )
    assert "<b>" not in check_in(doctor, "<b>1").response.text
    assert (
        doctor.get(f"/patients/{10**30}").status_code == doctor.get("/visits/9").status_code == 404
    )


def test_a_child_is_refused(tx):
    with pytest.raises(InputError, match="for adults"):
        patients.admit(tx, "1", str(tx.today.year - 10))


def test_a_repeat_after_a_lost_connection_is_no_conflict(clinic, draft, doctor):
    page = Page.open(doctor, "/visits/1").press("Exam").press("Other findings")
    for typed in ({}, {}, {"answer:temperature": "37"}):
        result = page.press("See the result", {"answer:pulse": "70"} | typed)
        assert result.name == "result"
    papers = result.press("Papers")
    assert [papers.press("Sign the").text.count("Signed by") for _ in range(2)] == [1, 1]


def test_a_signed_visit_is_amended_and_never_overwritten(clinic, draft, doctor, chief):
    stale = Page.open(chief, "/visits/1").press("Plan")
    Page.open(doctor, "/visits/1").press("Papers").press("Sign the visit")
    late = stale.press("On to the note", {"comment": "A later thought"})
    assert "was signed, and is being amended" in late.text
    record = late.press("Sign the amendment")
    new, old = record.html.xpath("//pre[starts-with(@id, 'note')]/text()")
    assert "A later thought" in new and "A later thought" not in old
    assert "Amended and signed by chief" in record.text and visits.SENT_LATE in record.text
    record.press("Begin an", {"reason": "A slip"}).press("Plan").press("On to", {"comment": "No"})
    Page.open(chief, "/visits/1/record").press("Drop the amendment")
    assert content(clinic).decision.comment == "A later thought"
    for change in (
        "UPDATE revisions SET reason = ''",
        "UPDATE entries SET who = ''",
        "DELETE FROM log",
    ):
        with pytest.raises(sa.exc.IntegrityError, match="permanent"), clinic.writing("") as tx:
            tx.db.execute(sa.text(change))


def test_a_signed_visit_is_never_redrawn_by_newer_knowledge(signed, doctor, monkeypatch):
    before = Page.open(doctor, "/visits/1")
    papers = before.html.xpath("//a[contains(@href, '/signed/')]/@href")
    printed = [doctor.get(address).text for address in papers]
    assert sum('class="sheet ' in paper for paper in printed) >= 2
    monkeypatch.setitem(vars(local.current()), "version", "newer")
    after = Page.open(doctor, "/visits/1/papers")
    assert after.text == before.text.replace("Handout and letters ", "") != before.text
    assert [doctor.get(address).text for address in papers] == printed


def test_a_full_disk_says_so_and_loses_nothing_that_was_saved(clinic, draft, doctor):
    page = Page.open(doctor, "/visits/1").press("Exam").press("Exam", {"answer:pulse": "70"})
    fill_disk(clinic)
    refused = page.press("See the result", {"answer:pulse": "80"})
    assert refused.response.status_code == 507 and "disk is full" in refused.text
    assert content(clinic).answers["pulse"] == 70
    clinic.writer.dispose()  # there is room again
    assert page.press("See the result", {"answer:pulse": "80"}).name == "result"


@pytest.mark.parametrize("digits", [15, 18, 30])
def test_a_page_number_of_any_size_is_no_fault(doctor, digits):
    for address in ("/patients", "/due/review"):
        assert doctor.get(address, params={"page": "9" * digits}).status_code == 200


def test_what_is_due_comes_and_goes(clinic, later):
    def due():
        with clinic.reading() as tx:
            return [duty for duty in ("review", "gain", "diagnosis") if worklist.due(tx, duty)]

    with clinic.writing(CLINICIAN) as tx:
        first = seen(tx, "A-100", "neuritis", "unilateral_vestibulopathy")
    assert due() == []
    later(days=64)  # it began five days before the visit
    assert due() == ["review"]
    later(days=1)
    assert due() == ["review", "gain"]
    later(days=19)
    assert due() == ["review", "gain", "diagnosis"]
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100", "neuritis", first.diagnosis, days_since_onset=89, gain_left=0.8)
        signing.set_final_diagnosis(tx, tx.get(Visit, first.id), first.diagnosis)
        assert tx.get(Visit, first.id).later_gain == 0.8
    assert due() == []
    later(weeks=20)
    assert "diagnosis" not in due()  # a return for the same thing is not another case


def test_only_the_affected_ear_near_ten_weeks_is_the_outcome(tx):
    today, tx.now = tx.now, tx.now - timedelta(weeks=20)
    visit = seen(tx, "A-100", "neuritis", "unilateral_vestibulopathy")
    onset, tx.now = visit.forecast.onset, today
    for weeks, ear, gain, outcome in (
        (10, "right", "0.9", None),
        (7, "left", "0.5", None),
        (17, "left", "0.9", None),
        (15, "left", "0,8", 0.8),
        (9, "left", "0.6", 0.6),
    ):
        timeline.enter(
            tx, visit.patient, str(onset + timedelta(weeks=weeks)), {f"gain_{ear}": gain}
        )
        assert visit.later_gain == outcome
    timeline.strike(tx, next(o for o in timeline.valid(tx, 1) if o.value == 0.6))
    assert visit.later_gain == 0.8


@pytest.mark.parametrize(
    "typed",
    [{"dhi": "102"}, {"dhi": "41"}, {"gain_left": "53"}, {"dhi": "4", "day": "2999-01-01"}, {}],
)
def test_an_impossible_measurement_is_refused_and_stays_in_its_form(signed, doctor, typed):
    page = Page.open(doctor, "/patients/1").press("Add to the timeline", typed)
    assert page.response.status_code == 400 and "Every entry" not in page.text
    assert all(page.html.get_element_by_id(name).value == text for name, text in typed.items())


def test_a_head_impulse_export_joins_the_visit_without_its_names(clinic, draft, doctor):
    def add(text):
        files = {"export": ("Surname.csv", text.encode())}
        return Page.open(doctor, "/patients/1").press("Measure and add", files=files)

    assert "is simulated" in add(trace_table()).text
    export = trace_table().replace(",simulated", "").replace(",yes", "")
    rows = export.partition("\n")[2]
    assert "more than one patient" in add(export + rows.replace("SIM00001", "SIM00002")).text
    add(export)
    assert add(export).text.count("HIMP") == 1
    assert content(clinic).answers["gain_left"] == pytest.approx(0.45, abs=0.03)
    assert "HIMP" in Page.open(doctor, "/visits/1").press("Papers").press("Sign the visit").text
    assert Page.open(doctor, "/patients/1").text.count("Left gain 0.4") == 1
    record = doctor.post("/patients/1/export").text
    assert "impulses" in record and "Surname" not in record and "SIM00001" not in record


def test_a_test_that_is_struck_out_takes_its_gains_with_it(clinic, draft, doctor):
    export = trace_table().replace(",simulated", "").replace(",yes", "")
    files = {"export": ("test.csv", export.encode())}
    Page.open(doctor, "/patients/1").press("Measure and add", files=files)
    page = Page(doctor, doctor.post("/tests/1/strike"))
    assert f"Struck out by {CLINICIAN}" in page.text
    assert not {"gain_left", "gain_right"} & content(clinic).answers.keys()
    with clinic.reading() as tx:
        assert timeline.valid(tx, 1) == []
    page.press("Measure and add", files=files)
    doctor.post("/tests/1/strike")
    with clinic.reading() as tx:
        assert len(timeline.valid(tx, 1)) == 2 and "gain_left" in content(clinic).answers


def test_a_patient_is_exported_whole_and_erased_whole(clinic, doctor, chief, phone):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "KEPT-1")
    page = check_in(doctor, "GONE-77").client.get("/visits/2")
    page = (
        Page(doctor, page).press("Plan").press("On to", {"diagnosis": "bppv", "comment": "Zebra"})
    )
    link = link_on(page.press("Sign the visit").press("Follow-up link"))
    Page.open(phone, link).press("Worse")
    record = json.loads(Page.open(chief, "/patients/2").submit("Export everything").content)
    assert record.keys() - doctor.post("/patients/2/export").json().keys() == {"log"}
    about_patients = set(Base.metadata.tables) - {
        "patients",
        "users",
        "sign_ins",
        "settings",
        "models",
    }
    assert about_patients < record.keys() and "Zebra" in record["revisions"][0]["papers"]["note"]
    assert "KEPT" not in str(record) and "hash" not in str(record)
    page = Page.open(chief, "/patients/2")
    assert "Nothing was erased" in page.press("Erase this", {"confirm": "KEPT-1"}).text
    assert page.press("Erase this", {"confirm": "gone 77"}).heading == "The patient is erased"
    on_disk = b"".join(path.read_bytes() for path in clinic.file.parent.iterdir())
    assert b"KEPT-1" in on_disk and not any(x in on_disk for x in (b"GONE", b"gone77", b"Zebra"))
    with clinic.reading() as tx:
        assert tx.db.scalars(sa.text("SELECT visit_id FROM revisions")).all() == [1]
    assert phone.get(link).status_code == 404
    assert "erased the patient Erased" in Page.open(chief, "/admin/log").text
    check_in(doctor, "NEW-1")
    assert doctor.get("/patients/2").status_code == doctor.get("/visits/2").status_code == 404


@pytest.mark.parametrize(("measure", "side"), [("gain", None), ("score", None), ("score", "left")])
def test_a_prognosis_that_is_not_of_one_ears_gain_is_signed_with_no_gain_to_follow(
    tx, monkeypatch, measure, side
):
    published = cupula.load_model("recovery")
    own = replace(
        published,
        questions=(replace(published.questions[0], name=measure),),
        predictor=replace(published.predictor, question=measure),
    )
    monkeypatch.setattr(tx, "consultation", lambda _: Consultation(own))
    answers = {measure: 0.42, "gain_left": None, "gain_right": None, "affected_side": side}
    visit = seen(tx, "1", "neuritis", "unilateral_vestibulopathy", **answers)
    assert visit.revisions[-1].assessment["prognosis"]["gain"] == 0.42
    assert (visit.state, visit.forecast) == ("signed", None)
    assert not tx.rows(Task, duty="gain")
