import io
import os
import subprocess
import sys
import time
import zipfile
from itertools import count
from typing import get_args
from unittest.mock import Mock

import msgspec
import pandas as pd
import psutil
import pytest
from openpyxl import Workbook
from starlette.testclient import TestClient

import cupula
from cupula.api.example import EXAMPLES
from cupula.files import NamedBytes
from cupula.models.model import Task
from cupula.records import to_json
from cupula.simulate.recovery import recovery_cohort
from cupula.studies import specs
from cupula.web.app import create_app
from cupula.web.forms import Upload
from cupula.web.studies import jobs
from cupula.web.studies.messages import ColumnView, StudyTask, TableSource, TableView
from cupula.web.studies.worker import study, warm_up
from cupula.web.visitors import PER_VISITOR
from risks import recurrences
from web.reader import Page

SEEDS = count()
ROWS = "".join(f"{n % 2 + 1};{(n % 7) / 10 if n else -99};<b>{n % 3}</b>\n" for n in range(30))
TABLE = f"dx;score;<i>mark</i>\n{ROWS}".replace(".", ",")


def uploaded(client, content=TABLE, name="clinic.csv"):
    return Page.open(client, "/studies").press("Read the table", files={"table": (name, content)})


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def ended(page):
    eventually(lambda: "Cancel the study" not in page.client.get(page.response.url).text)
    return Page.open(page.client, page.response.url)


def workers():
    """Earlier tests may have left other children, such as multiprocessing's resource tracker."""
    running = psutil.process_iter(["ppid", "cmdline"])
    children = (each for each in running if each.info["ppid"] == os.getpid())
    return [each for each in children if each.info["cmdline"] == [*jobs.WORKER]]


@pytest.fixture
def endless(monkeypatch):
    """Stands in for the job's process: it reads a table at once, and never ends a study."""
    reading = TableView(2, (ColumnView("dx", "dx", "unordered"),), (), (), "dx", False)
    script = (
        "import json, sys\n"
        "task = json.loads(sys.stdin.readline())\n"
        f"reply = json.loads({to_json(reading)!r})\n"
        "advance = dict(type='JobProgress', stage='Resampling', done=1, total=9)\n"
        "print(json.dumps(reply if task['type'] == 'ReadTask' else advance), flush=True)\n"
        "sys.stdin.read()"
    )
    monkeypatch.setattr(jobs, "WORKER", (sys.executable, "-I", "-S", "-c", script))


def start(table):
    return table.go("Decision tree").press("Start the study", {"seed": str(next(SEEDS))})


def test_a_correction_reaches_the_reading_and_the_codebook(client):
    table = TABLE.replace("0,5", "half", 1)
    page = uploaded(client, table)
    assert "30 rows" in page.text and "score holds -99" in page.text and "<i>mark</i>" in page.text
    column = page.go("Correct score")
    assert "'half' is not a number" in column.text
    page = column.press("Apply", {"codes": "half = 0,5"}).press("Use these answers")
    assert "0 to 0.6" in page.text and "holds -99" not in page.text and "To settle" not in page.text
    assert "needs a value" in page.go("dx").press("Apply", {"codes": "1 bppv"}).text
    page = page.go("dx").press("Apply", {"codes": "1 = bppv\r\n2=menieres"})
    assert "bppv ×15, menieres ×15" in page.text

    codebook = NamedBytes("codebook.toml", page.follow("Save your corrections").content)
    seen = cupula.check(NamedBytes("clinic.csv", table.encode()), codebook=codebook)
    assert seen.columns["dx"].levels == {"bppv": 15, "menieres": 15}
    assert seen.columns["score"].missing == 1


def test_one_press_settles_a_study_s_questions_and_runs_it(client):
    table = pd.DataFrame(recovery_cohort()).assign(dhi_followup=lambda t: t.dhi[::-1].to_numpy())
    form = uploaded(client, table.to_csv(index=False)).go(specs()["fit_risk"].title)
    assert "--outcome" not in ended(form.press("Start the study")).html.xpath("string(//main)")
    fields = {"follow_up": "gain_10_weeks", "resamples": "5"}
    stopped = ended(form.press("Start the study", fields))
    assert "dhi_followup" in stopped.text
    page = ended(stopped.press("Use these answers and run the study"))
    assert "dhi_followup" in page.follow("results.json").json()["unused"]
    assert (
        'known = "follow_up"' in page.go("Back to the table").follow("Save your corrections").text
    )


def test_a_wrong_answer_can_be_forgotten_and_a_later_one_prevails(client):
    rows = "".join(f"P{n},{30 + n if n else 999}\n" for n in range(30))
    first = uploaded(client, f"id,age\n{rows}Total,1\n")
    real = first.html.xpath("//label[contains(., 'real value')]/input")[0]
    first.press("Use these answers")
    page = first.press("Use these answers", {real.name: real.get("value")})  # from a stale page
    assert "31 to 999" in page.text and "30 rows" in page.text
    assert "31 to 999" in first.press("Use these answers").text  # an untouched tick undoes nothing
    page = page.go("age").press("Apply", {"forget": "yes"})
    assert len(page.html.xpath("//form[contains(@class, 'suggestions')]//fieldset")) == 1
    page = page.press("Read it again", {"forget_rows": "yes"})
    assert len(page.html.xpath("//form[contains(@class, 'suggestions')]//fieldset")) == 2


def test_a_time_to_an_event_is_fitted_and_validated_as_in_python(client):
    old, new = (recurrences(150, seed)[0] for seed in range(2))
    expected = cupula.fit_risk(old, "relapse", time="days", horizon=365, resamples=5)
    form = uploaded(client, old.to_csv(index=False)).go(specs()["fit_risk"].title)
    fields = {"outcome": "relapse", "time": "days"}
    page = ended(form.press("Start the study", fields | {"horizon": "365", "resamples": "5"}))
    assert page.follow("results.json").json()["conclusion"] == expected.results.conclusion
    files = {"model_file": ("model.json", page.follow("model.json").content)}
    form = uploaded(client, new.to_csv(index=False), "new.csv").go("Validate a model")
    found = ended(form.press("Start the study", fields, files=files)).follow("results.json").json()
    own = cupula.validate(expected.model, new, "relapse").results.validation.c_index
    assert found["validation"]["c_index"]["estimate"] == own.estimate


def test_a_typed_identifier_overrules_a_codebook_that_names_another(client):
    codebook = 'id = "Nr"\n[columns.dx]\ncodes = { 1 = "bppv" }'
    files = {"table": ("a.csv", "Number,dx\n1,1\n2,2\n"), "codebook": ("c.toml", codebook)}
    page = Page.open(client, "/studies").press("Read the table", files=files)
    assert "bppv ×1" in page.press("Read it again", {"id": "Number"}).text
    assert "a.csv (2)" in uploaded(client, name="a.csv").text


def test_a_workbook_with_two_sheets_asks_for_one(client):
    book, file = Workbook(), io.BytesIO()
    for sheet, rows in ((book.active, 3), (book.create_sheet("Later"), 5)):
        for row in [("dx", "age"), *(("bppv", 40 + n) for n in range(rows))]:
            sheet.append(row)
    book.save(file)
    page = uploaded(client, file.getvalue(), "clinic.xlsx")
    assert "several sheets" in page.text
    page = page.press("Read it again", {"sheet": "Later"})
    assert "5 rows" in page.text
    page = page.press("Read it again", {"sheet": "Absent"})
    assert page.response.status_code == 400 and "5 rows" in page.text


def test_a_validation_gives_the_librarys_numbers_and_leaves_no_file(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    table = NamedBytes("clinic.csv", EXAMPLES["simulated-recovery.csv"]())
    form = uploaded(client, table.data).go("Validate a model")
    assert "Choose the model" in form.press("Start the study").text
    fields = {"follow_up": "gain_10_weeks", "seed": "3"}
    files = {"model_file": ("mine.json", to_json(cupula.load_model("recovery")))}
    page = ended(form.press("Start the study", fields, files))

    expected = cupula.validate("recovery", table, follow_up="gain_10_weeks", seed=3).results
    assert expected.lead in page.text
    saved = page.follow("results.json").json()
    assert saved["validation"]["auc"]["low"] == expected.validation.auc.low
    report = page.follow("Read the report")
    assert "script-src" not in report.headers["content-security-policy"]
    with zipfile.ZipFile(io.BytesIO(page.follow("study.zip").content)) as archive:
        assert archive.read("report.html") == report.content
        assert b"gain" in archive.read("redcap-dictionary.csv")
    assert not list(tmp_path.iterdir())

    files = {"model_file": ("recalibrated.json", page.follow("model.json").content)}
    assert "fitted to this table" in form.press("Start the study", fields, files).text


@pytest.mark.parametrize("task", get_args(Task))
def test_a_models_forms_name_the_true_outcome_by_its_task(monkeypatch, task):
    field = {
        "diagnosis": "diagnosis",
        "prognosis": "outcome",
        "course": "outcome",
        "risk": "outcome",
    }[task]
    model = msgspec.structs.replace(cupula.load_model("recovery"), task=task)
    fitted = Mock(model=model, files=dict)
    monkeypatch.setattr(cupula, "fit_risk", lambda **_: fitted)
    request = StudyTask(TableSource(Upload("table.csv", b"")), "fit_risk", {})
    files = study(request, lambda event: None).files
    assert pd.read_csv(io.StringIO(files["redcap-dictionary.csv"])).iloc[-1, 0] == field


def test_a_study_that_cannot_run_says_why(client):
    form = uploaded(client).press("Use these answers").go("Validate a model")
    page = ended(form.press("Start the study", {"model": "three-questions"}))
    assert "dx holds 1 and 2" in page.html.xpath("string(//*[@role='alert'])")
    assert page.go("Change the options").html.forms[0].fields["model"] == "three-questions"


def test_a_process_that_dies_fails_its_job(client, monkeypatch):
    monkeypatch.setattr(jobs, "WORKER", (sys.executable, "-I", "-S", "-c", ""))
    assert jobs.FAULT in uploaded(client).text


def test_the_queue_is_bounded_and_cancelling_frees_it_at_once(client, endless):
    table = uploaded(client)
    running, *waiting = (start(table) for _ in range(jobs.MOST_WAITING + 1))
    assert start(table).response.status_code == 503
    assert "Waiting" in waiting[0].text
    eventually(lambda: "Resampling" in client.get(running.response.url).text)
    assert client.get("/examples/bppv").status_code == 200

    [first] = workers()
    assert "cancelled" in waiting[0].press("Cancel the study").text
    assert "cancelled" in running.press("Cancel the study").text
    eventually(lambda: "Resampling" in client.get(waiting[1].response.url).text)
    assert not first.is_running()
    assert start(table).response.status_code == 200


def test_one_visitor_cannot_reach_anothers_table(client, endless):
    table = uploaded(client)
    run, address = start(table), table.response.url
    own = dict(client.cookies)
    client.cookies.clear()
    assert "clinic.csv" not in client.get("/studies").text
    for path in (
        "",
        "/codebook.toml",
        f"/columns/{ColumnView('dx', '', '').key}",
        "/new/compare",
        "/runs/1",
        "/runs/1/report",
    ):
        assert client.get(f"{address}{path}").status_code == 404
    for path in ("", "/remove", "/new/compare", "/runs/1/cancel", "/runs/1/interview"):
        assert client.post(f"{address}{path}").status_code == 404
    client.cookies = own
    assert "Cancel the study" in client.get(run.response.url).text


def test_an_idle_table_is_forgotten_but_not_during_its_study(client, endless):
    table = uploaded(client)
    run = start(table)
    client.app.state.workspace.tables.lifetime = 0.2
    client.get(table.response.url)
    time.sleep(0.5)
    assert "clinic.csv" in client.get("/studies").text
    run.submit("Cancel the study")
    eventually(lambda: "clinic.csv" not in client.get("/studies").text)
    assert client.get(table.response.url).status_code == 404


def test_removing_a_table_ends_its_study_and_makes_room(client, endless):
    tables = [uploaded(client, name=f"{n}.csv") for n in range(PER_VISITOR)]
    assert uploaded(client).response.status_code == 503
    start(tables[0])
    eventually(workers)
    asked = tables[0].press("Remove this table")
    assert "under way will stop" in asked.text and workers()
    asked.press("Yes, remove it")
    eventually(lambda: not workers())
    assert uploaded(client).response.status_code == 200


def test_stopping_the_server_ends_its_studies(endless):
    with TestClient(create_app(), base_url="http://127.0.0.1") as client:
        start(uploaded(client))
        [worker] = eventually(workers)
    assert not worker.is_running()


def test_a_study_ends_with_its_server_and_never_waits_on_standard_input():
    source = TableSource(Upload("simulated-registry.csv", b""), example=True)
    task = StudyTask(source, "fit_tree", {"outcome": "diagnosis", "trees": 10**6})
    with subprocess.Popen(jobs.WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(msgspec.json.encode(task) + b"\n")
        worker.stdin.close()
        while worker.stdout.readline() != b"\n":
            assert worker.poll() is None
        worker.stdout.close()
        worker.wait(60)


def test_the_kernels_are_compiled_once_in_the_background_but_only_on_request(client, endless):
    uploaded(client)
    eventually(lambda: not workers())
    with TestClient(create_app(warm_up=True), base_url="http://127.0.0.1") as warming:
        uploaded(warming)
        [worker] = eventually(workers)
        uploaded(warming, name="other.csv")
        assert workers() == [worker]
    assert not worker.is_running()


def test_warming_up_runs():
    assert warm_up().files == {}
