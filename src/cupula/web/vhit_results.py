"""The results of uploaded head impulse exports. This module is slow to import."""

from base64 import b64encode
from typing import Any

from starlette.responses import Response

from cupula.api.vhit import Run, followed, no_prognosis
from cupula.consult.offers import GAINS
from cupula.consult.prognosis import GAIN_FROM
from cupula.errors import InputError
from cupula.simulate.impulses import trace_table
from cupula.vhit.batch import Batch
from cupula.vhit.onsets import Onsets
from cupula.vhit.read import Source
from cupula.vhit.recording import Reading
from cupula.vhit.report import CAPTIONS, PATIENT_HEADINGS, VhitView, drawings, patient_lines, tables
from cupula.web.forms import Form, Upload
from cupula.web.pages import as_json, render
from cupula.web.visitors import StoredItem


class VhitResults(StoredItem):
    """What was measured from an upload. The files themselves are not kept."""

    def __init__(self, form: Form, choices: dict[str, str]) -> None:
        self.batch, self.choices = _measure(form), choices
        self.baselines: list[int] = []
        self.figures = [
            {name: b64encode(svg.encode()).decode() for name, svg in figures.items()}
            for figures in drawings(self._run().tests, self.batch.recordings)
        ]

    def page(self) -> Response:
        run = self._run()
        return render(
            "vhit_results.html",
            address=f"/vhit/{self.key}",
            choices={name: value for name, value in self.choices.items() if value},
            failures=run.failures,
            patients=patient_lines(run.patients),
            patient_headings=PATIENT_HEADINGS,
            followed=sum(patient.follow_up is not None for patient in run.patients),
            tests=[VhitView(test) for test in run.tests],
            figures=self.figures,
            captions=CAPTIONS,
            no_prognosis=no_prognosis,
            gain_names=GAINS,
            gain_from=GAIN_FROM,
        )

    def table(self, rows: str) -> Upload:
        """A CSV file whose `rows` are "tests", "patients" or "visits"."""
        run, name = self._run(), f"vhit-{rows}.csv"
        if rows == "tests":
            return Upload(name, tables.tests_csv([*map(tables.test_row, run.tests + run.failures)]))
        write = {"patients": tables.patients_csv, "visits": tables.visits_csv}[rows]
        return Upload(name, write(run.patients))

    def _run(self) -> Run:
        return Run.of(*followed(self.batch, self.baselines, confirmed=False))


def results_json(form: Form) -> Response:
    baselines, confirmed = form.fields.getlist("baseline"), form.text("confirmed") == "yes"
    return as_json(Run.of(*followed(_measure(form), baselines, confirmed)))


def _measure(form: Form) -> Batch:
    exports, follow_up = form.files.get("exports", []), form.files.get("follow_up", [])
    if form.text("example"):
        exports = [Upload("simulated-vhit.csv", trace_table().encode())]
    if not exports:
        raise InputError("Choose at least one export.")
    positive: Any = form.text("positive") or "right"
    sheet, encoding = (form.text(name) or None for name in ("sheet", "encoding"))
    return Batch(
        [Source(upload.name, upload.data) for upload in (*exports, *follow_up)],
        Reading(positive, form.text("file_names") == "yes", sheet, encoding),
        paired=bool(follow_up),
        onsets=Onsets(file) if (file := form.file("onsets")) else None,
    )
