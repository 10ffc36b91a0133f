"""The worklist, and reception's two jobs: finding a patient, and checking one in."""

from starlette.responses import Response
from starlette.routing import Route

from cupula.consult.translation import languages
from cupula.errors import InputError
from cupula.registry import accounts, alarms, patients, visits, worklist
from cupula.registry.tables import Duty, Patient, Task
from cupula.web.clinic.gate import ALARMS, WATCH_LASTS, count_alarms, set_cookie, watch_token
from cupula.web.clinic.patient import give_link, language_of
from cupula.web.clinic.routing import StaffRequest, get, post
from cupula.web.forms import whole_number
from cupula.web.pages import or_404, redirect

DUTIES: dict[Duty, str] = {
    "worse": "Feeling worse",
    "link": "Needs a new link",
    "review": "Review due",
    "gain": "Ten-week gain due",
    "diagnosis": "Final diagnosis due",
}
FIRST_FEW = 5


def start(staff: StaffRequest) -> Response:
    return redirect("/patients")


def show(staff: StaffRequest) -> Response:
    tx, page = staff.tx, staff.number("page")
    waiting = worklist.waiting(tx, page)
    tx.log("saw the worklist", often=True)
    response = staff.render(
        "worklist",
        alarms=alarms.by_patient(tx),
        authors=worklist.authors_of(tx, waiting),
        waiting=waiting,
        forms=worklist.forms_of(tx, waiting),
        due={duty: worklist.due(tx, duty, size=FIRST_FEW) for duty in DUTIES},
        first_few=FIRST_FEW,
        titles=DUTIES,
        page=page,
        size=patients.PAGE,
        now=tx.now,
        languages=languages(),
    )
    token = watch_token(accounts.named(tx, staff.me.name))
    set_cookie(staff.request, response, "watch", token, WATCH_LASTS)
    return response


def all_due(staff: StaffRequest) -> Response:
    title = or_404(DUTIES.get(duty := staff.request.path_params["duty"]))
    staff.tx.log("saw the worklist", often=True)
    tasks = worklist.due(staff.tx, duty, page := staff.number("page"))
    return staff.render("due", title=title, tasks=tasks, page=page, size=patients.PAGE)


def search(staff: StaffRequest) -> Response:
    """It is posted, so that the number stays out of the browser's history."""
    found = patients.search(staff.tx, staff.form.text("find"))
    staff.tx.log("searched for a patient", often=True)
    return staff.render("found", found=found, size=patients.PAGE)


def check_in(staff: StaffRequest) -> Response:
    tx, (number, born, same) = staff.tx, map(staff.form.text, ("number", "born", "same"))
    try:
        if (key := whole_number(same)) is not None:
            patient = patients.admit_as(tx, tx.get(Patient, key), born)
        else:
            patient = patients.admit(tx, number, born, is_new=same == "none")
    except patients.NearMatchError as near:
        tx.log("searched for a patient", often=True)
        matches = [(each, visits.of(tx, each.id)) for each in near.matches]
        return staff.render("near_match", matches=matches, may_be_new=near.may_be_new)
    visit = visits.begin(staff.tx, patient, language_of(staff))
    if staff.form.text("then") == "link":
        return give_link(staff, patient, visit)
    return redirect(f"/visits/{visit.id}")


def close_task(staff: StaffRequest) -> Response:
    task, outcome = staff.get(Task), staff.form.text("outcome")
    # A gain or a diagnosis must be entered, or the share lost to follow-up would be wrong.
    if outcome != "lost" and (outcome != "done" or task.duty in ("gain", "diagnosis")):
        raise InputError("That is not a way to close this task.")
    if task.duty == "worse" and staff.form.text("made_at") != str(task.made_at.timestamp()):
        raise InputError("They have said again that they feel worse. Reload their page.")
    if task.outcome is None:
        worklist.close(staff.tx, task, outcome)
    return redirect(f"/patients/{task.patient_id}")


routes = [
    get("/", start),
    Route(ALARMS, count_alarms),
    get("/patients", show),
    post("/patients", check_in, show),
    post("/patients/search", search),
    get("/due/{duty}", all_due),
    post("/tasks/{id:int}", close_task),
]
