"""What a patient does on their own phone, and what it leads to in the clinic."""

import re

import pytest
import sqlalchemy as sa

from clinic.steps import CLINICIAN, check_in, fill_disk, give_history, link_on, seen
from cupula.consult.disorders import DISORDERS
from cupula.consult.translation import languages, translator
from cupula.forms.catalogue import in_group
from cupula.registry import timeline
from cupula.registry.tables import Link, Visit
from cupula.simulate.patients import PATIENTS
from web.reader import Page


def alarm(page):
    return " ".join(
        page.html.xpath("//*[@id='alarm']/*[not(contains(@class, 'on-a-tick'))]//strong/text()")
    )


def waiting(client):
    rows = Page.open(client, "/patients").html.xpath("//*[@id='waiting']//li")
    return [" ".join(row.text_content().split()) for row in rows]


def stored(clinic):
    with clinic.reading() as tx:
        return tx.db.scalars(sa.select(Visit)).first().ledger


@pytest.mark.parametrize("name", PATIENTS)
def test_a_history_is_short_and_names_no_diagnosis(clinic, doctor, phone, name):
    pages = give_history(Page.open(phone, link_on(check_in(doctor))), PATIENTS[name].answers)
    assert pages[-1].heading == "Thank you" and len(pages) <= 22
    names = "|".join(re.escape(each.title) for key, each in DISORDERS.items() if key != "other")
    assert not any(re.search(f"{names}|likely|best fit", page.text) for page in pages)
    is_acute = PATIENTS[name].answers["course"] == "single_ongoing"
    assert any(map(alarm, pages)) == bool(alarm(pages[-1])) == is_acute
    visit = stored(clinic)
    assert visit.content.answers["course"] == PATIENTS[name].answers["course"]
    assert set(visit.content.from_patient) == set(visit.content.answers)
    assert set(visit.authors.values()) == {"(patient)"} and "History given" in waiting(doctor)[0]
    assert waiting(doctor)[0].endswith("Emergency" if is_acute else "Not yet cleared")


@pytest.mark.parametrize("flag", in_group("safety"))
def test_a_red_flag_tells_the_patient_at_once_and_tops_the_worklist(doctor, phone, flag):
    check_in(doctor, "EARLIER")
    link = link_on(check_in(doctor))
    ticked = phone.post(link, data={"page": "screen", "go": "live", f"answer:{flag}": "yes"})
    assert alarm(Page(phone, ticked)) == alarm(Page.open(phone, link)) == "Get help now"
    assert re.match("A-100.*Emergency", waiting(doctor)[0])
    assert "1 told to get help" in doctor.get("/track-record").text


def test_an_alarm_stays_up_when_the_answer_is_taken_back(doctor, phone):
    page = Page.open(phone, link_on(check_in(doctor)))
    page = page.press("None of these", {"answer:focal_neurology": "yes"}).press("Back")
    assert not alarm(page.press("None of these", {"answer:focal_neurology": ""}))
    assert "Told to get help A-100" in Page.open(doctor, "/patients").text
    assert "told them to get help" in Page.open(doctor, "/visits/1").text
    Page.open(doctor, "/patients/1").press("dealt with")
    assert "get help" not in doctor.get("/patients").text


def test_a_red_flag_reaches_the_patient_even_when_the_disk_is_full(clinic, doctor, phone):
    page = Page.open(phone, link_on(check_in(doctor)))
    fill_disk(clinic)
    page = page.press("None of these", {"answer:focal_neurology": "yes"})
    assert page.response.status_code == 507 and alarm(page) == "Get help now"
    assert "has not received" in page.text and not stored(clinic).content.answers


def test_a_patient_can_pause_and_a_finished_link_shows_no_answer(doctor, visitor):
    link = link_on(check_in(doctor))
    paused = (
        Page.open(visitor(), link)
        .press("None of these")
        .press("None of these", {"answer:age": "58"})
    )
    resumed = Page.open(visitor(), link)
    assert resumed.name == paused.name == "question:sex"
    assert resumed.press("Back").html.xpath("//input[@name='answer:age']/@value") == ["58"]
    give_history(resumed, PATIENTS["bppv"].answers)
    assert Page(None, visitor().post(link, data={"go": "background"})).heading == "Thank you"


def test_a_bad_number_loses_nothing(clinic, doctor, phone):
    page = Page.open(phone, link_on(check_in(doctor))).press("None of these")
    page = page.press("None of these", {"answer:age": "580", "answer:diabetes": "yes"})
    assert "Enter a number from 18" in page.text and stored(clinic).content.answers["diabetes"]


@pytest.mark.parametrize("language", languages())
def test_the_form_is_in_the_patients_language(clinic, doctor, phone, language):
    sent = {"number": "1", "born": "1968", "then": "link", "language": language}
    page = Page.open(phone, link_on(Page(doctor, doctor.post("/patients", data=sent))))
    _ = translator(language)
    assert (page.html.get("lang"), page.heading) == (language, _("Before you see the doctor"))
    page.press(_("None of these"))
    assert stored(clinic).content.language == language


@pytest.mark.parametrize("ending", ["expiry", "another link", "withdrawal", "closing"])
def test_a_link_that_has_ended_says_so_and_loses_nothing(clinic, doctor, phone, later, ending):
    page = Page.open(phone, link_on(check_in(doctor))).press("None of these")
    {
        "expiry": lambda: later(days=2),
        "another link": lambda: check_in(doctor),
        "withdrawal": lambda: Page.open(doctor, "/patients/1").press("Withdraw"),
        "closing": lambda: Page.open(doctor, "/visits/1/record").press("Close it"),
    }[ending]()
    page = page.press("None of these")
    assert page.heading == "This link no longer works" and "emergency number" in page.text
    assert stored(clinic).content.answers["fumes"] is False


def test_a_patient_replaces_a_clinicians_answer_only_with_a_warning_sign(clinic, doctor, phone):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100", sign=False, bleeding=True)
    page = Page.open(phone, link_on(check_in(doctor)))
    page.press("None of these", {"answer:fumes": "yes"}).press(
        "None of these", {"answer:age": "30"}
    )
    content = stored(clinic).content
    assert [content.answers[name] for name in ("bleeding", "fumes", "age")] == [True, True, 58]
    assert content.unconfirmed == ["fumes"]


def test_an_age_that_does_not_fit_the_record_is_pointed_out(doctor, phone):
    page = Page.open(phone, link_on(check_in(doctor, born="1950"))).press("None of these")
    page.press("None of these", {"answer:age": "31"})
    assert "Is this the right patient?" in Page.open(doctor, "/visits/1").text


@pytest.fixture
def diary(clinic, doctor, phone):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100")
    return Page.open(phone, link_on(Page.open(doctor, "/visits/1").press("Follow-up link")))


def entries(clinic):
    with clinic.reading() as tx:
        return [(row.kind, row.value) for row in timeline.valid(tx, 1) if row.link_id]


def test_a_diary_keeps_each_attack_once(clinic, diary, doctor):
    attack = {"answer:attack_minutes": "1,5", "unit:attack_minutes": "hours", "strength": "mild"}
    for wrong in (
        {"day": "2999-01-01"},
        {"day": ""},
        {"strength": ""},
        {"unit:attack_minutes": ""},
    ):
        assert diary.submit("Add this attack", attack | wrong).status_code == 400
    diary.press("Add this attack", attack)
    page = diary.press("Add this attack", attack)  # as after a lost connection
    assert entries(clinic) == [("attack", 90)]
    page = page.press("Add this attack", attack)
    assert entries(clinic) == [("attack", 90)] * 2 and "1.5 hours" in page.text
    page.press("Remove")
    assert entries(clinic) == [("attack", 90)]
    assert "Attacks a day" in Page.open(doctor, "/patients/1").text


def test_a_diary_cannot_remove_what_the_clinic_entered(clinic, diary, doctor, phone):
    Page.open(doctor, "/patients/1").press("Add to the timeline", {"dhi": "40"})
    assert "40" not in Page(phone, phone.post(diary.response.url, data={"go": "remove:1"})).text
    with clinic.reading() as tx:
        assert [row.value for row in timeline.valid(tx, 1)] == [40]


def test_a_follow_up_raises_its_alarms(clinic, diary, doctor):
    assert "also contact the clinic" in diary.press("Better").press("Much worse").text
    assert entries(clinic) == [("feeling", -2)]
    assert "Feeling worse A-100" in Page.open(doctor, "/patients").text
    sign = diary.html.xpath("//input[@name='sign']/@value")[0]
    assert alarm(diary.press("Send", {"sign": sign})) == "Get help now"
    assert f"Told to get help A-100 born 1968{sign}" in Page.open(doctor, "/patients").text


def test_a_second_history_leaves_nothing_of_the_first(clinic, doctor, phone):
    for name in ("migraine", "bppv"):
        give_history(Page.open(phone, link_on(check_in(doctor))), PATIENTS[name].answers)
    with clinic.reading() as tx:
        assert stored(clinic).content.answers == tx.get(Link, 2).content.answers
