"""The app in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from cupula.api.example import EXAMPLES
from cupula.simulate.patients import PATIENTS

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True}
STUDY_MS = 300_000

expect.set_options(timeout=30_000)


def press(page, name):
    """Press a button, and wait for the page that it leads to."""
    before = page.query_selector("main")
    page.get_by_role("button", name=name).first.click()
    before.wait_for_element_state("hidden")


def heading(page):
    return expect(page.locator("h1"))


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_the_clinical_pages_are_accessible(new_page, accessible, device):
    page = new_page(**device)
    for path in ("/", "/examples/stroke", "/consultation"):
        page.goto(path)
        accessible(page)
    press(page, "No to every one left blank")
    accessible(page)
    press(page, "See the result so far")
    accessible(page)
    page.goto("/examples/neuritis")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    accessible(page)
    press(page, "Handout")
    accessible(page)
    press(page, "Back to the result")
    press(page, "Change")
    page.get_by_role("textbox", name="How old are you?").fill("12")
    page.get_by_role("radio", name="Yes").first.check()
    press(page, "Update the result")
    accessible(page)
    page.goto("/prognosis")
    page.get_by_label("Lateral gain").fill("0.6")
    page.get_by_role("checkbox").check()
    press(page, "Show the prognosis")
    accessible(page)
    page.get_by_label("Lateral gain").fill("0.3")
    expect(page.locator(".outlook")).to_have_count(0)


def test_a_consultation_by_keyboard_alone_leaves_no_trace(page, server):
    addresses = set()
    page.on("request", lambda request: addresses.add(request.url))
    page.goto("/consultation")
    page.keyboard.type("nnnnnnn")
    page.keyboard.press("Enter")
    heading(page).to_be_focused()
    page.keyboard.press("3")
    expect(page.get_by_text("Question 2")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("Question 1")).to_be_visible()
    page.go_forward()
    for number in range(3, 6):
        expect(page.get_by_text(f"Question {number - 1}")).to_be_visible()
        page.get_by_role("button", name="Don’t know").press("Enter")
    expect(page.get_by_text("Question 5")).to_be_visible()

    assert {url for url in addresses if "/static/" not in url} == {f"{server}/consultation"}
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert re.fullmatch(r"[\da-f-]+", page.evaluate("history.state"))


def test_a_flag_is_shown_before_the_screen_is_sent(page):
    page.goto("/consultation")
    page.keyboard.type("ny")
    expect(page.get_by_role("alert")).to_contain_text("Unable to sit, stand or walk")
    page.get_by_role("radio", name="No", exact=True).nth(1).check()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_double_click_answers_one_question(page):
    page.goto("/consultation")
    press(page, "Continue")
    page.get_by_role("button", name="No", exact=True).dblclick(delay=150)
    expect(page.get_by_text("Question 2")).to_be_visible()
    press(page, "See the result so far")
    expect(page.locator(".findings dd")).to_have_text(["No"])


def test_a_consultation_needs_no_script(new_page):
    page = new_page(java_script_enabled=False)
    page.goto("/consultation")
    page.get_by_role("radio", name="Don’t know").first.check()
    page.get_by_role("button", name="No to every one left blank").click()
    page.get_by_role("button", name="Attacks that come and go").click()
    page.get_by_role("button", name="See the result so far").click()
    heading(page).to_contain_text("Incomplete")
    expect(page.get_by_role("button", name="Copy the note")).to_be_hidden()


def test_the_note_is_copied_and_the_answers_reopen(new_page, tmp_path):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto("/examples/stroke")
    page.get_by_role("button", name="Copy the note").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("EMERGENCY")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save the answers").click()
    saving.value.save_as(tmp_path / "answers.json")
    page.goto("/")
    page.get_by_label("Saved answers").set_input_files(tmp_path / "answers.json")
    press(page, "Reopen the consultation")
    heading(page).to_contain_text("Emergency")


def test_every_handout_prints_on_one_page(page):
    for name in PATIENTS:
        page.goto(f"/examples/{name}")
        press(page, "Handout")
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1  # A4 is longer


def test_from_a_table_to_an_interview_with_its_model(page, accessible):
    def follow(role, name):
        with page.expect_navigation(timeout=STUDY_MS):
            page.get_by_role(role, name=name).first.click()

    content = EXAMPLES["simulated-questionnaire.csv"]()
    page.goto("/studies")
    accessible(page)
    file = {"name": "clinic.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Your table").set_input_files(file)
    follow("button", "Read the table")
    accessible(page)
    follow("link", "with_migraine")
    accessible(page)
    page.get_by_label("Wording").fill("Is there a sick headache?")
    follow("button", "Apply")

    follow("link", "Compare the learners")
    follow("button", "Start the study")
    accessible(page)
    follow("button", "Cancel the study")
    expect(page.get_by_role("status")).to_contain_text("cancelled")

    follow("link", "Back to the table")
    follow("link", re.compile("^Adaptive questionnaire"))
    page.get_by_label("Most questions").fill("3")
    accessible(page)
    follow("button", "Start the study")
    page.locator(".conclusion, [role=alert]").wait_for(timeout=STUDY_MS)
    assert "simulated patients" in page.inner_text("main").lower()
    accessible(page)
    with page.expect_download() as saving:
        page.get_by_role("link", name="model.json").click()
    assert "Is there a sick headache?" in saving.value.path().read_text()
    follow("link", "Read the report")
    expect(page.locator("svg, img").first).to_be_visible()
    page.go_back()

    follow("button", "Interview a patient")
    heading(page).to_contain_text("dangerous")
    press(page, "No to every one left blank")
    while page.locator(".question").count():
        press(page, re.compile("^(No|Don’t know)"))
    expect(page.locator(".differential header")).to_contain_text("simulated")
