"""Accounts, the log, erasing and merging patients, and the clinic's model, under /admin."""

from anyio import from_thread
from starlette.responses import Response

from cupula.errors import InputError
from cupula.registry import accounts, learning, merging, numbers, patients, visits
from cupula.registry.database import MissingError
from cupula.registry.tables import LearnedModel, Patient, Role, User
from cupula.web.clinic import evidence
from cupula.web.clinic import patient as patient_page
from cupula.web.clinic.routing import StaffRequest, get, post
from cupula.web.forms import whole_number
from cupula.web.pages import redirect


def users(staff: StaffRequest) -> Response:
    sessions = [session.user_id for session in accounts.sessions(staff.tx)]
    return staff.render("users", users=accounts.everyone(staff.tx), sessions=sessions)


def add_user(staff: StaffRequest) -> Response:
    name = accounts.checked_name(staff.form.text("name"))
    hashed = accounts.hashed(staff.form.fields.get("password", ""), name)
    accounts.add(staff.tx, name, _role(staff.form.text("role")), hashed)
    return redirect("/admin")


def change_user(staff: StaffRequest) -> Response:
    tx, change = staff.tx, staff.form.text("change")
    if change == "password":
        return _set_password(staff)
    user = staff.get(User)
    if change in ("enable", "disable"):
        accounts.set_active(tx, user, change == "enable")
    elif change == "revoke":
        accounts.revoke(tx, user)
    else:
        accounts.set_role(tx, user, _role(change))
    return redirect("/admin")


def _set_password(staff: StaffRequest) -> Response:
    with staff.tx.clinic.reading() as tx:
        name = tx.get(User, staff.request.path_params["id"]).name
    hashed = accounts.hashed(staff.form.fields.get("password", ""), name)
    accounts.set_password(staff.tx, staff.get(User), hashed)
    return redirect("/admin")


def log(staff: StaffRequest) -> Response:
    tx, before = staff.tx, staff.number("before")
    patient = tx.get(Patient, key) if (key := staff.number("patient")) else None
    user = tx.get(User, key) if (key := staff.number("user")) else None
    lines = patients.log_lines(tx, before, patient, user.name if user else "")
    tx.log("saw the log", patient, often=True)
    return staff.render("log", lines=lines, patient=patient, user=user, size=patients.PAGE)


def erase(staff: StaffRequest) -> Response:
    patient = staff.get(Patient)
    if not numbers.are_same(staff.form.text("confirm"), patient.number):
        raise InputError("To erase this patient, type their number. Nothing was erased.")
    patients.erase(staff.tx, patient)
    staff.tx.db.commit()
    from_thread.run_sync(evidence.close_studies, staff.request)
    return staff.render("erased", is_scrubbed=staff.tx.clinic.scrubber.run())


def merge(staff: StaffRequest) -> Response:
    """The first request shows both records. The second has the duplicate's id, and merges it."""
    tx, kept = staff.tx, staff.get(Patient)
    if (key := whole_number(staff.form.text("duplicate"))) is not None:
        merging.merge(tx, kept, tx.get(Patient, key))
        return redirect(f"/patients/{kept.id}")
    duplicate = merging.duplicate_of(tx, kept, staff.form.text("other"))
    tx.log("saw the patient", duplicate, often=True)
    return staff.render(
        "merge", kept=kept, duplicate=duplicate, visits_of=lambda each: visits.of(tx, each.id)
    )


def back_to_patient(staff: StaffRequest) -> Response:
    """Where Back leads from erasing or merging."""
    try:
        return redirect(f"/patients/{staff.get(Patient).id}")
    except MissingError:
        return redirect("/patients")


def models(staff: StaffRequest) -> Response:
    rows = staff.tx.rows(LearnedModel)[::-1]
    return staff.render(
        "models",
        models=rows,
        adoptable=[row for row in rows if learning.may_adopt(staff.tx, row)],
        in_use=staff.tx.settings.model_id,
        name_of=learning.name_of,
    )


def learn(staff: StaffRequest) -> Response:
    with staff.tx.clinic.reading() as tx:
        tried = learning.trial(tx)
    learning.keep(staff.tx, tried)
    return redirect("/admin/models")


def adopt(staff: StaffRequest) -> Response:
    learning.adopt(staff.tx, staff.get(LearnedModel))
    return redirect("/admin/models")


def use_bundled_model(staff: StaffRequest) -> Response:
    learning.adopt(staff.tx, None)
    return redirect("/admin/models")


def _role(name: str) -> Role:
    if name not in ("clinician", "administrator"):
        raise InputError("The role is clinician or administrator.")
    return "administrator" if name == "administrator" else "clinician"


routes = [
    get("/admin", users),
    post("/admin/users", add_user, users),
    post("/admin/users/{id:int}", change_user, users),
    get("/admin/log", log),
    post("/admin/patients/{id:int}/erase", erase, patient_page.show),
    post("/admin/patients/{id:int}/merge", merge, patient_page.show),
    get("/admin/patients/{id:int}", back_to_patient),
    get("/admin/models", models),
    post("/admin/models", learn, models),
    post("/admin/models/bundled", use_bundled_model),
    post("/admin/models/{id:int}/adopt", adopt, models),
]
