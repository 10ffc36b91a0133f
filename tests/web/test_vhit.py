import re

import pytest

from cupula.simulate.impulses import trace_table

TABLE = ("exports", ("traces.csv", trace_table()))


def hidden(html):
    return dict(re.findall(r'type="hidden" name="(gain\w*)" value="([^"]*)"', html))


@pytest.fixture
def export(reference):
    def upload(name, old=b"", new=b"", field="exports"):
        data = (reference / "vhit" / f"ics-{name}.xml").read_bytes()
        return field, (f"{name}.xml", data.replace(old, new))

    return upload


def test_the_devices_gains_carry_into_the_consultation(client, export):
    html = client.post("/vhit", files=[export("normal")]).text
    assert "No significant loss" in html
    assert hidden(html) == {"gain_left": "0.949", "gain_right": "1.008"}
    consultation = client.post("/consultation", data=hidden(html))
    assert consultation.status_code == 200
    assert "0.949" in consultation.text and "1.008" in consultation.text


@pytest.mark.parametrize(
    "edit",
    [
        ("shimp",),
        ("normal", b">Lateral<", b">LARP<"),
        ("normal", b"ImpulseDeleted>false", b"ImpulseDeleted>true"),
    ],
)
def test_no_other_gain_does(client, export, edit):
    html = client.post("/vhit", files=[export(*edit)]).text
    assert "No verdict" in html and not hidden(html)


def test_a_bad_file_is_named_as_text_and_stops_nothing(client):
    bad = ("exports", ("<b>.xml", b"<cut"))
    html = client.post("/vhit", files=[bad, TABLE]).text
    assert "&lt;b&gt;.xml: The XML is cut short" in html and "One-sided loss" in html
    alone = client.post("/vhit", files=[bad])
    assert alone.status_code == 400 and "cut short" in alone.text
    assert client.post("/vhit").status_code == 400


def test_json_twin(client, export):
    files = [TABLE, export("normal", field="follow_up")]
    baseline, later = client.post("/api/vhit", files=files, data={"confirmed": "yes"}).json()[
        "tests"
    ]
    assert baseline["prognosis"]["severity"] == "severe"
    assert later["change"]["left"]["difference"] > 0.4
    assert "error" in client.post("/api/vhit", files=[TABLE], data={"positive": "up"}).json()


def test_from_upload_to_prognosis_in_a_browser(new_page, accessible):
    page = new_page(viewport={"width": 390, "height": 800})
    page.goto("/vhit")
    accessible(page)
    upload = {"name": "traces.csv", "mimeType": "text/csv", "buffer": trace_table().encode()}
    page.get_by_label("Exports").set_input_files(upload)
    page.get_by_role("button", name="Analyse").click()
    page.get_by_role("heading", name="One-sided loss, on the left").wait_for()
    accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the table").click()
    assert download.value.path().read_text().splitlines()[1].startswith("traces.csv,SIM00001,")
    page.get_by_label("I have diagnosed").check()
    page.get_by_role("button", name="Show severity and prognosis").click()
    page.wait_for_url("**/prognosis")
    assert "2 in 10" in page.inner_text("main")
