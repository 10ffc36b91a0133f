import json

import pytest
from msgspec.structs import replace
from starlette.testclient import TestClient

import cupula
from cupula.consult import translation
from cupula.consult.consultation import consultation
from cupula.consult.views.note import note
from cupula.forms.catalogue import QUESTIONS, SCREEN, in_group
from cupula.records import to_json
from cupula.simulate.patients import PATIENTS
from cupula.web.app import create_app
from cupula.web.consultation import Draft, DraftVisit, Host, show
from cupula.web.entries import NOT_KNOWN, unit_choices
from web.reader import Page

CLEAR = dict.fromkeys(SCREEN, False)
BPPV = PATIENTS["bppv"].answers
CLEARING = "None of these"


@pytest.fixture
def screen(client):
    return Page.open(client, "/consultation")


@pytest.fixture
def first(screen):
    """The first single question, for a well man of 45."""
    return screen.press(CLEARING).press(CLEARING, {"answer:age": "45", "answer:sex": "male"})


def reopened(client, answers):
    files = {"saved": ("answers.json", json.dumps(answers))}
    return Page.open(client, "/").press("Reopen the consultation", files=files)


def typed(answers):
    words = {True: "yes", False: "no", None: NOT_KNOWN}
    return {
        f"answer:{name}": words[a] if a is None or isinstance(a, bool) else str(a)
        for name, a in answers.items()
    }


def answer(page, value):
    question = QUESTIONS[page.name.removeprefix("question:")]
    if value is None:
        return page.press("Don’t know")
    if question.type != "number":
        return page.press(question.describe(question.encode(value)))
    unit = {f"unit:{question.name}": question.unit} if unit_choices(question) else {}
    return page.press("Continue", typed({question.name: value}) | unit)


def interview(page, answers):
    """Answer each page as this patient would, until the result."""
    while page.name != "result":
        if page.name.startswith("ticks"):
            shown = page.html.get_element_by_id("visit").inputs.keys()
            page = page.press(CLEARING, {k: v for k, v in typed(answers).items() if k in shown})
        elif page.name == "examine":
            page = examine(page, answers)
        else:
            page = answer(page, answers.get(page.name.removeprefix("question:")))
    return page


def examine(page, answers):
    """Enter the findings that this patient has. The rest are not done."""
    shown = page.html.get_element_by_id("visit").inputs.keys()
    found = {name: value for name, value in typed(answers).items() if name in shown}
    return page.press("The rest were not done", found)


def every_finding(page):
    return page.press("Exam").press("Other findings")


def note_of(page):
    return page.press("Papers").html.get_element_by_id("note").text


def test_no_safety_answer_is_chosen_in_advance(screen):
    assert not screen.html.xpath("//input[@checked]")
    page = screen.press("Patient").press("Result")
    assert page.answers == {} and page.heading.startswith("Incomplete")
    assert page.press("Settle the open points").name == "ticks:screen"


def test_no_to_the_rest_keeps_what_was_answered(screen):
    given = {"focal_neurology": None, "ear_pain": True}
    page = screen.press(CLEARING, typed(given))
    assert (page.name, page.answers) == ("ticks:background", CLEAR | given)


def test_an_age_left_blank_is_asked_and_a_man_is_not_said_to_be_not_pregnant(screen):
    page = screen.press(CLEARING).press(CLEARING, {"answer:sex": "male"})
    assert page.name == "question:age" and "pregnant" not in page.answers


@pytest.mark.parametrize("flag", in_group("safety"))
def test_one_flag_leads_the_very_next_page(screen, flag):
    page = screen.press("Patient", typed({flag: True}))
    alert = cupula.assess({flag: True}).safety.escalations[0]
    assert alert.brief in page.html.get_element_by_id("alarm").text_content()
    page = page.press("What to do")
    assert alert.action in page.text and alert.source in page.text


def test_an_emergency_stops_the_questions_until_the_doctor_goes_on(screen):
    page = screen.press(CLEARING, typed({"severe_head_or_neck_pain": True}))
    assert page.name == "result" and page.heading.startswith("Emergency")
    page = page.press("Go on, to look for the cause").press(CLEARING, {"answer:age": "45"})
    assert page.name.startswith("question") and "Emergency" in page.text


def test_not_knowing_is_never_routine(screen):
    page = interview(screen, dict.fromkeys(SCREEN))
    assert page.heading.startswith("Incomplete")


@pytest.mark.parametrize("name", PATIENTS)
def test_an_interview_ends_where_the_library_does(client, screen, name):
    page = interview(screen, PATIENTS[name].answers)
    example = Page.open(client, "/").go(PATIENTS[name].title)
    for result in (page, example):
        expected = cupula.assess(result.answers)
        assert result.heading == expected.safety.headline
        leaders = [each.title for each in expected.differential[:1] if each.rank]
        assert result.html.xpath("//summary//h3/text()")[:1] == leaders


def test_the_interview_asks_the_side_of_a_finding(screen):
    given = interview(screen, PATIENTS["neuritis"].answers).answers
    assert (given["nystagmus_beats"], given["impulse_side"]) == ("right", "left")


def test_an_escalation_opens_no_benign_diagnosis(client):
    page = reopened(client, BPPV | {"severe_head_or_neck_pain": True})
    opened = page.html.xpath("//details[@open]/summary//h3/text()")
    dangerous = {c.title for c in cupula.assess(page.answers).differential if c.dangerous}
    assert set(opened) <= dangerous and not page.html.find_class("good")
    assert "Treat now" not in page.text and "no manoeuvre" in page.press("Treat").heading


def test_every_cause_is_one_press_away_and_few_are_in_view(client):
    page = reopened(client, BPPV)
    differential = cupula.assess(BPPV).differential
    assert len(page.html.find_class("candidate")) <= 3
    assert all(candidate.title in page.text for candidate in differential)
    assert differential[-1].care in page.press(differential[-1].title).text


def test_too_few_answers_name_no_leader(screen):
    assert not screen.press("Result").html.find_class("candidate")


def test_back_shows_each_earlier_answer_and_loses_none(first):
    third = first.press("Attacks that come and go").press("Don’t know")
    again = third.press("Back").press("Back")
    assert (again.heading, again.answers) == (first.heading, third.answers)
    assert "Attacks that come and go" in again.html.xpath(
        "string(//*[@data-single]/*[@aria-current])"
    )
    assert again.press("Back").press("Back").name == "ticks:screen"


def test_a_wrong_branch_leaves_no_trace(first):
    story = {"course": "chronic", "days_since_onset": 200, "upright_worse": True}
    page = answer(first, "single_resolved")
    while page.name != "question:attack_minutes":
        page = answer(page, story.get(page.name.removeprefix("question:")))
    page = answer(page, 10)
    while page.name != first.name:
        page = page.press("Back")
    assert note_of(interview(page, story)) == note_of(interview(first, story))


def test_a_reopened_visit_goes_on_counting(client, first):
    third = first.press("Attacks that come and go").press("Don’t know")
    saved = third.submit("Save the answers").json()
    assert "Question 3" in reopened(client, saved).press("Continue the interview").text


@pytest.mark.parametrize(
    ("name", "amount", "unit", "shown"),
    [
        ("days_since_onset", "1.5", "hours", "1.5 hours"),
        ("days_since_onset", "1,5", "years", "1.5 years"),
        ("days_since_onset", "20", "minutes", "20 minutes"),
        ("glucose", "70", "mg/dL", "70 mg/dL (3.9 mmol/L)"),
        ("glucose", "5,4", "mmol/L", "5.4 mmol/L"),
        ("days_since_onset", "٣", "hours", "3 hours"),
        ("days_since_onset", "１．５", "hours", "1.5 hours"),
        ("days_since_onset", "3 Tagen", "hours", "3 days"),
        ("temperature", "98.6", "", "37 °C (98.6 °F)"),
    ],
)
def test_an_amount_is_read_in_its_unit_and_shown_again_as_typed(client, name, amount, unit, shown):
    form = reopened(client, {name: None}).press("Change")
    page = form.press("See the result", {f"answer:{name}": amount, f"unit:{name}": unit})
    assert page.html.xpath("//dl[@class='findings']//dd/text()") == [shown]
    assert page.press("Change").html.xpath("//input[@type='text']/@value") == [amount]


@pytest.mark.parametrize(
    ("unit", "fault"), [("", "Choose the unit"), ("g/L", "Check the unit")], ids=["none", "wrong"]
)
def test_a_measurement_in_a_doubtful_unit_is_refused(client, unit, fault):
    form = every_finding(Page.open(client, "/examples/bppv"))
    page = form.press("See the result", {"answer:haemoglobin": "9", "unit:haemoglobin": unit})
    assert fault in page.text and "haemoglobin" not in page.answers


def test_a_duration_needs_its_unit(client):
    form = reopened(client, {"days_since_onset": None}).press("Change")
    bare = form.press("See the result", {"answer:days_since_onset": "3"})
    assert bare.response.status_code == 400 and "Choose the unit" in bare.text
    assert bare.press("See the result", {"unit:days_since_onset": "weeks"}).answers == {
        "days_since_onset": 21
    }


def test_change_offers_every_answer(client):
    page = reopened(client, BPPV).press("Change")
    offered = {name.removeprefix("answer:") for name in page.html.xpath("//input/@name")}
    assert offered >= BPPV.keys() - {"simulated"}
    changed = page.press("See the result", typed({"age": 61, "ear_pain": True}))
    assert changed.answers == BPPV | {"age": 61, "ear_pain": True}


def test_back_works_whatever_was_typed_and_says_what_it_left(screen, first):
    asking = answer(first, "recurrent")
    while asking.name != "question:days_since_onset":
        asking = answer(asking, None)
    page = asking.press("Back", {"answer:days_since_onset": "3"})
    assert page.name != asking.name and "days_since_onset" not in page.answers
    assert "Not recorded" in page.text
    assert screen.press(CLEARING).press("Back", {"answer:age": "5"}).name == screen.name


def test_a_pressure_is_never_read_as_its_fall():
    with pytest.raises(cupula.InputError, match="postural_drop"):
        cupula.assess({"postural_drop": "118/70"})


@pytest.mark.parametrize(
    ("finding", "heading"),
    [
        ({}, "Peripheral pattern"),
        ({"finger_rub": ""}, "Not complete"),
        ({"gait": None}, "Not complete"),
        ({"gait": "needs_support"}, "A stroke is not excluded"),
        ({"gait": "cannot_stand"}, "A stroke is not excluded"),
        ({"finger_rub": "left"}, "Central pattern"),
    ],
)
def test_the_hints_tool_reassures_only_when_it_is_whole(client, finding, heading):
    whole = {
        "hints_trained": True, "nystagmus": "unidirectional", "head_impulse": "abnormal_one_side",
        "skew": False, "finger_rub": "normal", "sudden_hearing_loss": False, "gait": "unsteady",
    }  # fmt: skip
    tool = Page.open(client, "/tools/hints")
    page = tool.press("See what it shows", typed(whole | finding))
    assert page.html.xpath("//*[@id='verdict']//h2/text()") == [heading]
    assert page.html.xpath("//*[@data-unsaved]") and not tool.html.xpath("//*[@data-unsaved]")


def test_a_bad_number_loses_nothing_and_hides_no_alarm(client):
    form = every_finding(Page.open(client, "/examples/bppv"))
    page = form.press("See the result", {"answer:gain_left": "53", "answer:nystagmus": "vertical"})
    assert page.response.status_code == 400
    assert "Emergency" in page.text and "from 0 to 2" in page.text
    assert page.html.xpath("//input[@aria-invalid]/@value") == ["53"]
    page = page.press("See the result", {"answer:gain_left": "0,53"})
    assert page.heading.startswith("Emergency") and page.answers["gain_left"] == 0.53


def test_a_childs_age_is_refused_with_the_reason(client):
    page = reopened(client, {"age": 40}).press("Patient").press(CLEARING, {"answer:age": "15"})
    assert "a dizzy child" in page.text


def test_a_refused_file_still_shows_its_red_flag(client):
    page = reopened(client, {"age": 15, "focal_neurology": True})
    assert page.response.status_code == 400 and page.text.startswith("Emergency")
    assert "a dizzy child" in page.text and "no reassurance" in page.text


def test_one_patients_answer_is_never_shown_to_the_next(client, first):
    first.press("One spell, now over")
    following = Page.open(client, "/consultation").press("History")
    assert following.name == first.name and following.answers == {}
    assert not following.html.xpath("//*[@data-single]/*[@aria-current]")


def test_an_alarm_says_why_the_interview_goes_on(first):
    page = answer(answer(answer(first, "single_ongoing"), True), 3)
    assert "Emergency" in page.text and "Do not delay" in page.text


def test_a_withheld_prognosis_leads_to_its_own_questions(client):
    left_out = ("confirmed_vestibulopathy", "gain_left", "gain_right")
    known = {n: a for n, a in PATIENTS["neuritis"].answers.items() if n not in left_out}
    form = reopened(client, known).press("Enter what it needs")
    typed = {"answer:confirmed_vestibulopathy": "yes", "answer:gain_left": "0.42"}
    assert "About 2 in 10" in form.press("See the result", typed).text


def test_a_visitors_recovery_model_is_not_drawn_on_the_published_curve(client):
    published = cupula.load_model("recovery")
    *severer, mildest = published.predictor.bands
    bands = (*severer, replace(mildest, stated=None, curve=severer[-1].curve))
    model = replace(published, name="mine", predictor=replace(published.predictor, bands=bands))
    screen = Page.open(client, "/").press("Interview", files={"model": ("m.json", to_json(model))})
    saved = {"saved": ("answers.json", json.dumps(PATIENTS["neuritis"].answers))}
    page = screen.press("Open", files=saved)
    assert page.html.find_class("outlook") and not page.html.find_class("chart")


def test_a_visitors_recovery_model_asks_for_each_ears_gain_and_no_third(client):
    model = replace(cupula.load_model("recovery"), name="mine")
    screen = Page.open(client, "/").press("Interview", files={"model": ("m.json", to_json(model))})
    answers = {n: x for n, x in PATIENTS["neuritis"].answers.items() if not n.startswith("gain")}
    page = screen.press("Open", files={"saved": ("answers.json", json.dumps(answers))})
    form = page.press("Enter what it needs")
    asked = set(form.html.xpath("//input/@name"))
    assert {"answer:gain_left", "answer:gain_right"} <= asked and "answer:gain" not in asked
    gains = {"answer:gain_left": "0.42", "answer:gain_right": "0.95"}
    assert form.press("See the result", gains).html.find_class("outlook")


def test_an_untouched_form_changes_no_answer(client):
    answers = CLEAR | {
        "course": "recurrent", "attack_minutes": 0.5, "days_since_onset": 1, "age": None,
        "sex": None, "gain_left": 0.425, "attack_count": 1000000,
    }  # fmt: skip
    for button in ("Change", "Exam", "Danger", "Patient"):
        page = reopened(client, answers).press(button).press("Result")
        assert (page.response.status_code, page.answers) == (200, answers)


def test_a_blank_withdraws_a_finding(client):
    form = every_finding(Page.open(client, "/examples/neuritis"))
    page = form.press("See the result", {"answer:skew": ""})
    assert "skew" not in page.answers
    assert page.heading.startswith("Emergency") and "in 10" not in page.text


def test_a_contradiction_leads_to_its_answers(client):
    page = reopened(client, CLEAR | {"course": "recurrent", "attack_count": 1})
    assert "These answers conflict" in page.text
    mended = page.press("Check them").press("See the result", {"answer:attack_count": "6"})
    assert "These answers conflict" not in mended.text


def test_saved_answers_reopen_as_they_were(client):
    page = Page.open(client, "/examples/neuritis")
    saved = page.submit("Save the answers")
    assert saved.headers["content-disposition"].startswith("attachment")
    assert saved.json() == PATIENTS["neuritis"].answers == reopened(client, saved.json()).answers
    assert page.press("Papers").submit("Save as FHIR").json()["resourceType"] == "RiskAssessment"


def test_gains_carry_into_the_consultation(client):
    page = Page(client, client.post("/consultation", data={"gain_left": "0.42"}))
    assert "Left lateral gain: 0.42" in page.text
    assert page.press("Result").answers == {"gain_left": 0.42}


def test_the_calculator_needs_the_diagnosis_confirmed(client):
    page = Page.open(client, "/prognosis").press("Show", {"gain": "0,42"})
    assert page.response.status_code == 400 and "in 10" not in page.text
    page = page.press("Show", {"confirmed": "yes"})
    assert "About 2 in 10" in page.text and len(page.html.find_class("filled")) == 2


@pytest.mark.parametrize(("gain", "status"), [("0.1", 200), ("1.2", 200), ("53", 400), ("", 400)])
def test_the_calculator_draws_no_people_without_a_figure(client, gain, status):
    page = Page.open(client, "/prognosis").press("Show", {"gain": gain, "confirmed": "yes"})
    assert page.response.status_code == status
    assert not page.html.find_class("people") and not page.html.xpath("//circle")


def test_a_visitors_model_keeps_the_screen_in_front_and_its_text_as_text(client):
    model = cupula.load_model("three-questions")
    asked = replace(model.questions[0], name='<b>"x"</b>', text="<b>Ear?</b>")
    nodes = (replace(model.predictor.nodes[0], question=asked.name), *model.predictor.nodes[1:])
    model = replace(
        model,
        title="<i>Mine</i>",
        questions=(asked, *model.questions[1:]),
        predictor=replace(model.predictor, nodes=nodes),
    )
    files = {"model": ("model.json", to_json(model))}
    screen = Page.open(client, "/").press("Interview with it", files=files)
    assert "<i>Mine</i>" in screen.text
    page = screen.press(CLEARING).press(CLEARING, {"answer:age": "45", "answer:sex": "male"})
    page = page.press("There most days")
    while page.heading != asked.text:
        page = page.press("Don’t know")
    assert page.press("Yes").answers[asked.name] is True

    Page.open(client, "/studies").press("Remove")
    assert page.submit("Yes").status_code == 404
    rescued = page.press("Yes").submit("Save the answers")
    assert rescued.json()["course"] == "chronic"


def test_the_servers_model_can_be_another():
    app = create_app(cupula.load_model("eight-questions"))
    with TestClient(app, base_url="http://localhost") as client:
        assert "Eight key questions" in Page.open(client, "/consultation").text
        assert client.post("/api/assess", json={}).json()["model"] == "eight-questions"


def test_the_patients_language_reaches_their_questions_and_sheets_alone(
    client, tmp_path, monkeypatch, request
):
    messages = {QUESTIONS["ear_pain"].text: "Oorpijn?", "Keeping safe": "Veilig blijven"}
    lines = (f'msgid "{english}"\nmsgstr "{dutch}"\n' for english, dutch in messages.items())
    (tmp_path / "nl.po").write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.setenv(translation.OWN_FOLDER, str(tmp_path))
    for cached in (translation.languages, translation.translator):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    page = reopened(client, BPPV).press("Danger").press("Change", {"language": "nl"})
    assert page.html.xpath("//main//span[@lang='nl']/text()") == ["Oorpijn?"]
    assert QUESTIONS["ear_pain"].text in page.text
    assert note_of(page) == note(cupula.assess(BPPV))
    assert "Veilig blijven" in page.press("Papers").press("Handout").text


def test_a_stored_visit_travels_in_no_page_and_a_closed_one_offers_no_change(client):
    host = Host("/visits/1", fields={"revision": "3"}, stored=True, read_only=True, patient="A. N.")
    visit = DraftVisit(consultation(), Draft(BPPV), host)
    for asked, shown in {"plan": "papers", "ticks:screen": "papers", "result": "result"}.items():
        html = show(visit, asked).body.decode()
        assert f'name="page" value="{shown}"' in html and 'name="revision" value="3"' in html
        assert 'name="visit"' not in html and "This is my diagnosis" not in html
    for paper in ("sheets:handout", "letter:referral"):
        assert "A. N." in show(visit, paper).body.decode()
