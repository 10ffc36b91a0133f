"""One patient's page: their visits, their timeline, their links and their data."""

from typing import Any

import segno
from starlette.responses import Response

from cupula.consult.translation import ENGLISH, languages, translator
from cupula.errors import InputError
from cupula.records import to_json
from cupula.registry import alarms, head_impulses, links, patients, timeline, visits, worklist
from cupula.registry.measurements import PANELS
from cupula.registry.tables import HeadImpulseTest, Link, Observation, Patient, Visit
from cupula.vhit.recording import Reading
from cupula.web.clinic.chart import chart
from cupula.web.clinic.routing import StaffRequest, get, post
from cupula.web.clinic.visit import ids_in
from cupula.web.pages import download, redirect
from cupula.web.site import LOOPBACK_NAMES
from cupula.web.vhit import UPLOAD_LIMIT


def show(staff: StaffRequest) -> Response:
    tx, patient = staff.tx, staff.get(Patient)
    tx.log("saw the patient", patient, often=True)
    observations, own = timeline.observations(tx, patient.id), visits.of(tx, patient.id)
    return staff.render(
        "patient",
        patient=patient,
        former_numbers=patients.former_numbers(tx, patient),
        visits=own,
        current=visits.current(tx, patient.id),
        tasks=[task for task in worklist.tasks_of(tx, patient.id) if task.outcome is None],
        observations=observations,
        alarms=alarms.of(tx, patient.id),
        panels=PANELS,
        chart=chart([row for row in observations if not row.struck_by]),
        tests=head_impulses.of(tx, patient.id),
        links=links.live(tx, patient.id),
        languages=languages(),
        language=own[-1].content.language if own else ENGLISH,
        posted_to=staff.request.url.path.rpartition("/")[2],
    )


def begin_visit(staff: StaffRequest) -> Response:
    return redirect(f"/visits/{visits.begin(staff.tx, staff.get(Patient)).id}")


def new_link(staff: StaffRequest) -> Response:
    patient, is_history = staff.get(Patient), staff.form.text("kind") == "history"
    visit = visits.begin(staff.tx, patient, language_of(staff)) if is_history else None
    return give_link(staff, patient, visit)


def language_of(staff: StaffRequest) -> str:
    return translator(staff.form.text("language") or ENGLISH).language


def give_link(staff: StaffRequest, patient: Patient, visit: Visit | None) -> Response:
    """Issue a link and show it. It cannot be shown again, since only its hash is stored."""
    language = language_of(staff)
    token, link = links.issue(staff.tx, patient, visit, language)
    address = f"{staff.request.base_url}{'form' if visit else 'diary'}/{token}"
    return staff.render(
        "link",
        patient=patient,
        link=link,
        address=address,
        code=segno.make(address, error="m").svg_data_uri(light="#fff", omitsize=True),
        is_local=staff.request.url.hostname in (*LOOPBACK_NAMES, "::1"),
        _=translator(language),
    )


def withdraw_link(staff: StaffRequest) -> Response:
    links.withdraw(staff.tx, link := staff.get(Link))
    return redirect(f"/patients/{link.patient_id}")


def acknowledge(staff: StaffRequest) -> Response:
    patient = staff.get(Patient)
    alarms.acknowledge(staff.tx, patient, ids_in(staff.form, "alarm"), staff.form.text("how"))
    return redirect(f"/patients/{patient.id}")


def measure(staff: StaffRequest) -> Response:
    typed = {name: staff.form.text(name) for name in staff.form.fields}
    timeline.enter(staff.tx, patient := staff.get(Patient), staff.form.text("day"), typed)
    return redirect(f"/patients/{patient.id}#timeline")


def add_test(staff: StaffRequest) -> Response:
    file = staff.form.required_file("export")
    positive: Any = staff.form.text("positive") or "right"
    tests = head_impulses.measured(file.name, file.data, Reading(positive))
    head_impulses.file(staff.tx, patient := staff.get(Patient), tests, staff.form.text("tested"))
    return redirect(f"/patients/{patient.id}#timeline")


def strike(staff: StaffRequest) -> Response:
    if (row := staff.get(Observation)).kind == "diagnosis":
        raise InputError("A final diagnosis is changed on its visit’s page.")
    timeline.strike(staff.tx, row)
    return redirect(f"/patients/{row.patient_id}#timeline")


def strike_test(staff: StaffRequest) -> Response:
    head_impulses.strike(staff.tx, test := staff.get(HeadImpulseTest))
    return redirect(f"/patients/{test.patient_id}#timeline")


def correct(staff: StaffRequest) -> Response:
    patient = staff.get(Patient)
    patients.correct(staff.tx, patient, staff.form.text("number"), staff.form.text("born"))
    return redirect(f"/patients/{patient.id}")


def export(staff: StaffRequest) -> Response:
    record = patients.everything_about(staff.tx, staff.get(Patient))
    if not staff.me.is_administrator:
        del record["log"]
    return download(to_json(record), "patient.json", "application/json")


routes = [
    get("/patients/{id:int}", show),
    post("/patients/{id:int}/visit", begin_visit),
    post("/patients/{id:int}/link", new_link),
    post("/patients/{id:int}/alarms", acknowledge, show),
    post("/patients/{id:int}/measure", measure, show),
    post("/patients/{id:int}/test", add_test, show, max_body_size=UPLOAD_LIMIT),
    post("/patients/{id:int}/correct", correct, show),
    post("/patients/{id:int}/export", export),
    post("/links/{id:int}/withdraw", withdraw_link),
    post("/observations/{id:int}/strike", strike),
    post("/tests/{id:int}/strike", strike_test),
]
