"""Several people in one visit, and one patient over several visits."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from clinic.steps import ADMINISTRATOR, CLINICIAN, check_in, link_on, seen, sign_in
from cupula import knowledge
from cupula.consult.decision import TEXT_LIMIT, Attempt
from cupula.forms import medicines
from cupula.forms.catalogue import QUESTIONS, in_group
from cupula.registry import signing, timeline, visits, worklist
from cupula.registry.content import content_of, parts_of
from cupula.registry.tables import Visit
from web.reader import Page


def ledger(clinic, visit_id=1):
    with clinic.reading() as tx:
        return tx.get(Visit, visit_id).ledger


def urgencies(clinic):
    with clinic.reading() as tx:
        return {visit.id: visit.urgency for visit in worklist.waiting(tx)}


def both_at(stage, *clients):
    pages = [Page.open(client, "/visits/1").press(stage) for client in clients]
    return [page.press("Other findings") if stage == "Exam" else page for page in pages]


def save_live(page, fields, seen=None):
    """As the script does: the controls stay as they were drawn, and only `seen` is renewed."""
    drawn = page.html.get_element_by_id("visit").xpath(".//input[not(@type='radio') or @checked]")
    sent = {each.name: each.get("value", "") for each in drawn} | fields | {"go": "live"}
    if seen:
        sent["seen"] = seen.html.xpath("//input[@name='seen']/@value")[0]
    return Page(page.client, page.client.post("/visits/1", data=sent))


def choose(page, words):
    (option,) = page.html.xpath(f"//label[starts-with(., '{words}')]/input")
    return page.press("Confirm these", {option.name: option.get("value")})


@pytest.fixture
def draft(clinic):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "A-100", sign=False)


def test_content_is_the_sum_of_its_parts(tx):
    content = seen(tx, "A-100", sign=False, skew=None).content
    decision = replace(content.decision, comment="a:b", attempts=(Attempt("epley", "left"),))
    content = replace(content, decision=decision, typed={"age": {"value": "58"}}, language="de")
    assert content_of(parts_of(content)) == content


def test_changes_merge_and_a_disagreement_shows_both(clinic, draft, doctor, chief):
    mine, theirs = both_at("Exam", doctor, chief)
    theirs.press("See the result", {"answer:pulse": "170", "answer:systolic_bp": "130"})
    page = mine.press("See the result", {"answer:pulse": "66", "answer:temperature": "37"})
    answers = ledger(clinic).content.answers
    assert (answers["systolic_bp"], answers["temperature"]) == (130, 37)
    assert "170 bpm by chief, or 66 bpm by doctor" in page.text
    assert urgencies(clinic)[1] in ("emergency", "urgent")
    assert "Sign the visit" not in page.press("Papers").text
    choose(page.go("Choose"), "66 bpm")
    assert not ledger(clinic).disagreements and urgencies(clinic)[1] == "routine"
    assert "Pulse: 170 bpm" in Page.open(doctor, "/visits/1/record").text


def test_a_page_that_saves_as_it_goes_undoes_nothing_of_a_colleagues(clinic, draft, doctor, chief):
    before, (mine, theirs) = ledger(clinic).content.answers, both_at("Exam", doctor, chief)
    theirs.press("See the result", {"answer:pulse": "70"})
    answer = save_live(mine, {"answer:temperature": "37", "answer:systolic_bp": "130"})
    assert "does not yet show" in answer.text and "Pulse: 70" in answer.text
    save_live(mine, {"answer:temperature": "37"}, seen=answer)
    answers = ledger(clinic).content.answers
    assert (answers["pulse"], answers["temperature"]) == (70, 37)
    assert answers.get("systolic_bp") == before.get("systolic_bp") != 130


def test_two_peoples_words_and_steps_are_both_kept(clinic, draft, doctor, chief):
    def steps(page):
        return set(page.html.xpath("//input[@name='step'][@checked]/@value"))

    mine, theirs = both_at("Plan", doctor, chief)
    removed = min(suggested := steps(mine))
    added = min(set(mine.html.xpath("//input[@name='step']/@value")) - suggested)
    theirs.press("On to", {"comment": "Theirs", "step": [*suggested, added]})
    page = mine.press("On to", {"comment": "Mine", "step": [*suggested - {removed}]})
    assert ledger(clinic).content.decision.comment == "Theirs\nMine"
    assert not ledger(clinic).disagreements
    assert steps(page.press("Plan")) == suggested - {removed} | {added}


def test_a_corrected_line_does_not_come_back_with_a_colleagues_words(clinic, draft, doctor, chief):
    both_at("Plan", doctor)[0].press("On to", {"comment": "Give 100 mg\nRest"})
    mine, theirs = both_at("Plan", doctor, chief)
    reply = save_live(mine, {"comment": "Give 1\nRest"})
    save_live(mine, {"comment": "Give 10 mg\nRest"}, seen=reply)
    theirs.press("On to", {"comment": "Give 100 mg\nRest\nSee again"})
    assert ledger(clinic).content.decision.comment == "Give 10 mg\nRest\nSee again"


def test_words_whose_reply_was_lost_are_not_kept_twice(clinic, draft, doctor):
    (page,) = both_at("Plan", doctor)
    for _ in ("lost", "sent again"):
        reply = save_live(page, {"comment": "Give 1"})
    reply = save_live(page, {"comment": "Give 25 mg"}, seen=reply)
    assert ledger(clinic).content.decision.comment == "Give 25 mg"
    assert "does not yet show" not in reply.text


def test_words_too_long_to_join_are_both_shown(clinic, draft, doctor, chief):
    for page, letter in zip(both_at("Plan", doctor, chief), "ab", strict=True):
        page = page.press("On to", {"comment": letter * TEXT_LIMIT})
    assert all(letter * TEXT_LIMIT in page.go("Choose").text for letter in "ab")


def test_two_diagnoses_can_both_be_kept(clinic, draft, doctor, chief):
    names = ("menieres", "vestibular_migraine")
    for page, name in zip(both_at("Plan", doctor, chief), names, strict=True):
        page = page.press("On to", {"diagnosis": name})
    choose(page.go("Choose"), "All of these")
    assert ledger(clinic).content.decision.diagnoses == names


def test_nobody_signs_what_they_have_not_seen(clinic, draft, doctor, chief):
    papers = Page.open(doctor, "/visits/1").press("Papers")
    Page.open(chief, "/visits/1").press("Exam").press("See the", {"answer:pulse": "70"})
    refused = papers.press("Sign the visit")
    assert refused.response.status_code == 409 and "Pulse: 70" in refused.text
    assert "Signed by" in refused.press("Sign the visit").text


def test_an_old_press_drops_no_colleagues_amendment(clinic, draft, doctor, chief):
    old = Page.open(doctor, "/visits/1/record")
    record = Page.open(chief, "/visits/1").press("Papers").press("Sign the visit")
    record.press("Begin an", {"reason": "More"}).press("Plan").press("On to", {"comment": "Kept"})
    assert old.submit("Close it unsigned").status_code == 400
    assert ledger(clinic).content.decision.comment == "Kept"


def test_a_finding_sent_to_a_closed_visit_brings_it_back(clinic, draft, doctor, chief):
    (exam,) = both_at("Exam", doctor)
    Page.open(chief, "/visits/1/record").press("Close it")
    assert "Closed unsigned" in exam.press("See the result").text and not urgencies(clinic)
    save_live(exam, {"answer:pulse": "170"})
    assert urgencies(clinic)[1] in ("emergency", "urgent")


def test_a_patient_cannot_undo_a_clinicians_no(clinic, draft, doctor, phone):
    link = link_on(check_in(doctor))
    for tick, stands in (("yes", True), ("", False)):
        phone.post(link, data={"page": "ticks:screen", "go": "live", "answer:fumes": tick})
        assert ledger(clinic).content.answers["fumes"] is stands
    assert ledger(clinic).authors["fumes"] == CLINICIAN


def test_an_amendment_brings_back_nothing_that_was_struck_out(tx):
    visit = seen(tx, "A-100", "neuritis", "unilateral_vestibulopathy", gain_left=0.4)

    def amended(gain):
        visits.amend(tx, visit, "A slip")
        answers = visit.content.answers | {"gain_left": gain}
        visits.save(tx, visit, replace(visit.content, answers=answers))
        signing.sign(tx, visit)
        return {row.kind: row.value for row in timeline.valid(tx, 1)}

    for row in timeline.valid(tx, 1):
        if row.kind != "gain_left":
            timeline.strike(tx, row)
    assert [amended(0.5), amended(0.4)] == [{"gain_left": 0.5}, {"gain_left": 0.4}]


@pytest.mark.parametrize("hours", [13, 48])
def test_a_new_attendance_has_new_answers(clinic, draft, doctor, later, hours):
    later(hours=hours)
    sign_in(doctor, CLINICIAN)
    old = Page.open(doctor, "/visits/1").press("Exam").press("See the", {"answer:pulse": "70"})
    assert "These answers date from" in old.text
    page = check_in(doctor, button="Take the history")
    assert not ledger(clinic, 2).content.answers and "also have an unsigned visit" in page.text
    assert urgencies(clinic) == {1: "routine", 2: "incomplete"}


def test_a_patient_who_is_worse_later_in_the_day_is_not_routine(clinic, draft, doctor, phone):
    sent = {"answer:course": "single_ongoing", "answer:days_since_onset": "3 hours"}
    phone.post(link_on(check_in(doctor)), data={"go": "live", **sent})
    assert urgencies(clinic)[1] != "routine" and "answers:course" in ledger(clinic).disagreements


def test_taking_the_history_myself_keeps_the_language(clinic, doctor):
    sent = {"number": "1", "born": "1968", "language": "it"}
    Page.open(doctor, "/patients").press("Take the history", sent)
    assert ledger(clinic).content.language == "it"


@pytest.fixture
def returning(clinic, doctor, later):
    with clinic.writing(ADMINISTRATOR) as tx:
        known = {"takes_anticoagulant": True, "diabetes": True, "low_tone_loss": True}
        known |= {"tried_thiazide": "failed", "tried_betahistine": "untried"}
        known |= {"medicines": "edoxaban; diazepam", "gain_left": 0.6}
        visit = seen(tx, "A-100", "menieres", "menieres", sign=False, **known)
        decision = replace(visit.content.decision, steps={"drug.betahistine": "chosen"})
        visits.save(tx, visit, replace(visit.content, decision=decision))
        signing.sign(tx, visit)
    later(weeks=9)
    sign_in(doctor, CLINICIAN)
    return check_in(doctor, button="Take the history")


def test_a_return_visit_starts_from_what_is_known_and_no_symptom(clinic, returning):
    content = ledger(clinic, 2).content
    assert set(content.carried) == set(content.answers) and all(content.answers.values())
    assert content.answers["known_diagnosis"] == "menieres" and "Left gain 0.60" in returning.text
    assert {"medicines", "takes_anticoagulant", "diabetes", "low_tone_loss"} < {*content.carried}
    assert content.answers["tried_thiazide"] == "failed" and "with: Betahistine" in returning.text
    assert content.answers.keys().isdisjoint({"tried_betahistine", "takes_sedative", "gain_left"})
    assert "From an earlier visit" in returning.press("Patient").text
    assert "unsettled" in signing.obstacles(ledger(clinic, 2))
    returning.go("Confirm or remove").press("Confirm these", {"keep:answers:diabetes": "remove"})
    confirmed = ledger(clinic, 2)
    assert confirmed.content.answers.keys() == content.answers.keys() - {"diabetes"}
    assert set(confirmed.authors.values()) == {CLINICIAN}


def test_only_standing_facts_are_carried():
    carried = set(knowledge.read("clinic")["carried"])
    todays = in_group(
        "safety", "screen", "timing", "triggers", "symptoms", "measured", "examination"
    )
    assert carried <= QUESTIONS.keys() and carried.isdisjoint(todays)


def test_the_patient_sees_no_old_answer_and_cannot_quietly_deny_one(
    clinic, returning, doctor, phone
):
    page = Page.open(phone, link_on(check_in(doctor))).press("None of these")
    assert not page.html.xpath("//input[@checked]") and "edoxaban" not in page.response.text
    page.press("None of these")
    assert "answers:takes_anticoagulant" in (both := ledger(clinic, 2)).disagreements
    assert both.content.answers["takes_anticoagulant"] is True


def test_an_old_medicine_counts_until_a_clinician_removes_it(clinic, returning, doctor, phone):
    page = Page.open(phone, link_on(check_in(doctor))).press("None of these")
    sent = {"answer:medicines": "aspirin\nStopped:\nramipril", "answer:diabetes": "(not known)"}
    page.press("None of these", sent)

    def taken():
        answers = ledger(clinic, 2).content.answers
        return [medicines.takes(name, answers) for name in ("aspirin", "diazepam")]

    assert taken() == [True, True] and ledger(clinic, 2).content.answers["diabetes"] is True
    review = Page.open(doctor, "/visits/2/review")
    assert "All of these" in review.text
    choose(review, "aspirin")
    assert taken() == [True, None]  # the list lacks the anticoagulant, so it rules nothing out


def test_hearing_is_charted_as_gains_are(clinic, doctor):
    thresholds = dict(zip((500, 1000, 2000, 4000), (55, 50, 30, 25), strict=True))
    with clinic.writing(CLINICIAN) as tx:
        left = {f"air_left_{hertz}": level for hertz, level in thresholds.items()}
        seen(tx, "A-100", "menieres", "menieres", **left)
        typed = {"day": str(tx.today - timedelta(90)), "hearing_left": "-5"}
    page = Page.open(doctor, "/patients/1").press("Add to the timeline", typed)
    assert "Left hearing 40 dB HL" in page.text and "Left hearing -5 dB HL" in page.text
    better, worse = page.html.xpath("//*[@class='chart']//*[@class='left']/circle/@cy")
    assert float(better[:-1]) < float(worse[:-1])


def test_wording_that_is_out_of_date_is_not_signed(draft, doctor):
    edited = Page.open(doctor, "/visits/1").press("Papers").press("Edit")
    page = edited.press("Keep my edit", {"wording": "My own note"})
    page = page.press("Exam").press("See the", {"answer:pulse": "70"}).press("Papers")
    forced = dict(page.html.get_element_by_id("visit").fields, go="sign")
    assert "First bring your own wording" in doctor.post("/visits/1", data=forced).text
