"""Nothing that a researcher has done is lost: by a correction, a second tab or a double click."""

import asyncio
import io
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from openpyxl import Workbook

import cupula
from cupula.errors import InputError
from cupula.records import to_json
from cupula.web.studies import jobs, worker
from cupula.web.studies.messages import ReadTask, Refused
from cupula.web.visitors import PER_VISITOR
from web.reader import Page

TABLE = "dx,score,tick,sign\n" + "".join(
    f"{99 if n == 7 else n % 2 + 1},{n % 7},{'yes' if n % 3 else ''},{'yes' if n % 2 else 'no'}\n"
    for n in range(30)
)
CODEBOOK = '[columns.dx]\ncodes = { 1 = "bppv" }\nmissing = [99]\n'


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """The real work, without the second that each child process takes to start."""

    def work(task):
        try:
            return worker.read(task) if isinstance(task, ReadTask) else worker.study(task, id)
        except InputError as error:
            return Refused(str(error))

    async def run(job, task):
        job.receive(await asyncio.to_thread(work, task))

    monkeypatch.setattr(jobs, "_run_in_child", run)


def uploaded(client, content=TABLE, name="clinic.csv", codebook=None):
    files = {"table": (name, content)} | ({"codebook": ("c.toml", codebook)} if codebook else {})
    return Page.open(client, "/studies").press("Read the table", files=files)


def saved(table):
    return tomllib.loads(table.follow("as a codebook").text)


def again(page):
    return Page.open(page.client, page.response.url)


def studied(table, **fields):
    fields = {"outcome": "dx", "trees": "5"} | fields
    return ended(table.go("Decision tree").press("Start the study", fields))


def ended(page):
    while "Cancel the study" in (page := again(page)).text:
        time.sleep(0.02)
    return page


def test_a_correction_adds_to_a_reused_codebook_and_removes_only_what_is_ticked(client):
    table = uploaded(client, codebook=CODEBOOK)
    table = table.go("dx").press("Apply", {"codes": "2 = menieres", "missing": "98"})
    entry = {"codes": {"1": "bppv", "2": "menieres"}, "missing": ["99", "98"]}
    assert saved(table)["columns"]["dx"] == entry
    assert "bppv ×15, menieres ×14" in table.text
    table = table.go("dx").press("Apply", {"drop_missing": "98", "drop_code": "2"})
    assert saved(table)["columns"]["dx"] == {"codes": {"1": "bppv"}, "missing": ["99"]}


def test_two_tabs_keep_each_others_corrections_even_when_sent_at_once(client):
    table = uploaded(client)
    changes = [
        ("dx", {"text": "Diagnosis"}),
        ("dx", {"missing": "99"}),
        ("tick", {"neutral": "no"}),
    ]
    tabs = [(table.go(name), fields) for name, fields in changes]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda tab: tab[0].press("Apply", tab[1]), tabs))
    table.press("Read it again", {"encoding": "cp1250"})
    table.press("Read it again", {"centre": "sign"})
    codebook = saved(table)
    assert (codebook["encoding"], codebook["centre"]) == ("cp1250", "sign")
    assert codebook["columns"] == {
        "dx": {"text": "Diagnosis", "missing": ["99"]},
        "tick": {"neutral": "no"},
    }


def test_a_renamed_column_can_be_left_out_and_restored_and_old_links_still_lead_to_it(client):
    table = uploaded(client)
    table.go("dx").press("Apply", {"name": "verdict"})
    assert "Left out" in table.go("dx").press("Apply", {"left_out": "yes"}).text
    assert table.go("score").heading == "score"
    restored = table.go("dx").press("Apply", {"left_out": ""})
    assert "Left out" not in restored.text
    assert saved(restored) == {"version": 1, "columns": {"dx": {"name": "verdict"}}}


def test_two_columns_with_one_name_can_be_told_apart(client):
    table = uploaded(client, TABLE.replace("tick", "sign"), codebook=CODEBOOK)
    assert "More than one column" in table.text
    assert "To settle" not in table.go("Correct sign (2)").press("Apply", {"name": "other"}).text


def test_next_months_table_needs_no_choice_repeated(client):
    def workbook(*names):
        book, file = Workbook(), io.BytesIO()
        book.remove(book.active)
        for sheet in map(book.create_sheet, names):
            for line in TABLE.splitlines():
                sheet.append(line.split(","))
        book.save(file)
        return file.getvalue()

    table = uploaded(client, workbook("May", "Notes"), "may.xlsx", CODEBOOK)
    table = table.press("Read it again", {"sheet": "May"})
    studied(table, exclude="score")
    june = uploaded(client, workbook("June"), "june.xlsx", table.follow("as a codebook").text)
    assert "score Left out" in june.text and "bppv ×15" in june.text
    assert june.go("Decision tree").html.forms[0].fields["exclude"] == {"score"}


def test_a_codebook_sent_later_joins_the_corrections(client):
    table = uploaded(client).go("dx").press("Apply", {"codes": "2 = menieres"})
    assert "bppv ×15, menieres ×14" in uploaded(client, codebook=CODEBOOK).text
    assert "columns" not in saved(table.press("Read it again", {"start_afresh": "yes"}))


def test_the_cookie_comes_with_a_link_from_another_site(client):
    assert "samesite=lax" in client.get("/studies").headers["set-cookie"].lower()


def test_a_double_click_makes_one_table_and_one_study(client):
    client.get("/studies")
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: uploaded(client, codebook=CODEBOOK), range(2))
        one, other = pool.map(lambda _: studied(first, exclude="score"), range(2))
    assert first.response.url == second.response.url
    assert one.response.url == other.response.url and "Read the report" in one.text


def test_refused_uploads_use_up_no_room(client):
    for number in range(PER_VISITOR + 1):
        assert "no rows" in uploaded(client, "only,a,header\n", f"{number}.csv").text
    assert "30 rows" in uploaded(client).text


def test_a_finished_study_outlasts_failed_ones_and_shows_its_options_and_its_age(client):
    table = uploaded(client, codebook=CODEBOOK)
    finished = studied(table)
    for _ in range(13):
        assert "1 or more" in studied(table, questions="0").text
    assert "Outcome: dx · Trees in the forest: 5" in again(table).text
    assert "Before your latest" not in again(table).text
    assert "Before your latest" in table.go("tick").press("Apply", {"neutral": "no"}).text
    assert "diagnosis," in finished.follow("redcap-dictionary.csv").text
    asked = finished.press("Remove this study")
    assert "Read the report" in again(finished).text
    asked.press("Yes, remove it")
    assert client.get(finished.response.url).status_code == 404


def test_an_idle_table_loses_its_patients_but_keeps_its_studies_and_corrections(client):
    table = uploaded(client, codebook=CODEBOOK)
    study = studied(table, patient_level="yes")
    assert "observed" in study.follow("predictions.csv").text
    tables = client.app.state.workspace.tables
    tables.lifetime = 0.05
    again(table)
    time.sleep(0.3)
    tables.lifetime = 60
    [kept] = tables._items.values()
    assert not kept.source.file.data and kept.reading is None
    assert "were forgotten" in again(table).text and "bppv" in again(table).follow("codebook").text
    assert study.follow("Read the report").status_code == 200
    assert study.follow("predictions.csv").status_code == 404
    reopened = uploaded(client)
    assert reopened.response.url == table.response.url and "bppv ×15" in reopened.text


def test_running_a_validation_again_keeps_its_model_file(client):
    file = {"model_file": ("mine.json", to_json(cupula.load_model("three-questions")))}
    form = uploaded(client).go("Validate a model")
    failed = ended(form.press("Start the study", {"outcome": "dx"}, file))
    rerun = failed.go("Change the options").press("Start the study")
    assert rerun.heading == "Validate a model: mine.json"
    assert not form.html.xpath("//details//*[@name='follow_up']")
