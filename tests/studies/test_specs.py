"""A study is one folder, and its spec makes its command, its function and its form."""

import subprocess
import sys
from inspect import signature

import pytest
from starlette.testclient import TestClient

import cupula
import cupula.studies
from cupula.studies import specs
from cupula.web.app import create_app

CENSUS = {
    "__init__.py": """
from cupula.studies.spec import OUTCOME, Spec
SPEC = Spec("fit census", "A census", "Counts the patients.", (OUTCOME,))
""",
    "study.py": """
from cupula.studies.sample import draw_sample
from cupula.studies.results import Findings, Results
from cupula.studies.run import run_study

def fit_census(table, outcome, **options):
    def analyse(cohort, settings):
        flow = draw_sample(cohort, outcome).flow
        return Findings(Results(
            study="census", conclusion=f"There are {flow.rows} patients.", patients=flow.rows,
            outcome=outcome, cohort="undeclared", flow=flow, cautions=(), methods={}, seed=0,
            versions={},
        ), None)
    return run_study(table, analyse, options)
""",
    "report.py": """
from cupula.reports.page import render
def draw(results, model):
    return render(__package__, {}, results=results)
""",
    "report.html": """{% extends "page.html" %}{% block title %}A census{% endblock %}
{% block content %}{{ results.conclusion }}{% endblock %}""",
}
DOUBLE = {
    "__init__.py": """
from cupula.studies.spec import Option, Spec
SIZE = Option("size", "number", "Size", "Any number.", required=True)
SPEC = Spec("double", "Twice", "Doubles a number.", (SIZE,), reads_table=False)
""",
    "study.py": """
from types import SimpleNamespace
def double(size):
    return SimpleNamespace(conclusion=f"That makes {2 * size:g}.", cautions=())
""",
}


@pytest.fixture
def added(tmp_path, monkeypatch):
    for name, files in (("census", CENSUS), ("double", DOUBLE)):
        (tmp_path / name).mkdir()
        for file, text in files.items():
            (tmp_path / name / file).write_text(text)
    monkeypatch.setattr(cupula.studies, "__path__", [*cupula.studies.__path__, str(tmp_path)])
    specs.cache_clear()
    yield
    specs.cache_clear()


def test_a_new_study_needs_one_folder(added, run, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("sign,diagnosis\n" + "yes,a\nno,b\n" * 10)
    assert cupula.fit_census(table, "diagnosis").results.patients == 20
    run("fit", "census", table, "--outcome", "diagnosis", "--out", tmp_path / "out")
    assert "There are 20 patients." in (tmp_path / "out/report.html").read_text()
    assert "That makes 5." in run("double", "--size", 2.5).stdout
    with TestClient(create_app(), base_url="http://127.0.0.1") as client:
        page = client.post("/studies", files={"table": ("table.csv", table.read_bytes())})
        assert "A census" in page.text
        assert 'value="diagnosis" selected' in client.get(f"{page.url}/new/fit_census").text
        assert "/calculate/double" in client.get("/studies").text
        assert "That makes 5." in client.post("/calculate/double", data={"size": "2,5"}).text
        assert "is not a number" in client.post("/calculate/double", data={"size": "x"}).text


@pytest.mark.parametrize("spec", specs().values(), ids=specs())
def test_a_spec_lists_the_keywords_of_its_function(spec):
    keywords = signature(getattr(cupula, spec.function)).parameters.keys() - {"table", "options"}
    assert {option.name for option in spec.options} == keywords


def test_listing_the_studies_loads_no_numerical_library():
    program = "import sys, cupula; dir(cupula); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
