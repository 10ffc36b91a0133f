import json

import pytest

from cupula.simulate.patients import PATIENTS


def test_it_answers_as_the_commands_do(client, run, tmp_path):
    answers = PATIENTS["neuritis"].answers
    (tmp_path / "answers.json").write_text(json.dumps(answers))
    printed = run("assess", tmp_path / "answers.json", "--json").stdout
    assert client.post("/api/assess", json=answers).json() == json.loads(printed)
    printed = run("prognosis", "--gain", 0.6, "--json").stdout
    assert client.post("/api/prognosis", json={"gain": 0.6}).json() == json.loads(printed)


def test_every_view_of_an_emergency_says_so(client):
    def view(name):
        return client.post(f"/api/{name}", json={"focal_neurology": True}).json()

    assert view("step")["safety"]["urgency"] == view("handout")["urgency"] == "emergency"
    assert view("note")["note"].startswith("EMERGENCY")
    assert "emergency" in json.dumps(view("fhir")).lower()


def test_the_questions_are_listed(client):
    questions = {each["name"]: each for each in client.get("/api/questions").json()}
    assert questions["sex"]["levels"] == ["female", "male"]


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("assess", "{", "not valid JSON"),
        ("assess", "[]", "one JSON object"),
        ("assess", '{"focal_nuerology": true}', "focal_neurology"),
        ("prognosis", '{"gain": 53}', "up to 2"),
        ("prognosis", "{}", "gain"),
        ("prognosis", '{"gain": 0.5, "day": 40}', "day"),
    ],
)
def test_bad_input_is_named(client, route, body, cause):
    response = client.post(f"/api/{route}", content=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]
