"""A patient's follow-up: warning signs, how they are, and a diary of attacks."""

from datetime import date

from msgspec.structs import replace
from starlette.responses import Response

from cupula.errors import InputError
from cupula.registry import alarms, links, timeline
from cupula.registry.tables import Observation
from cupula.web.clinic.own_form import WARNING_SIGNS, PatientRequest, questions_in, route
from cupula.web.entries import Entries

LENGTH = "attack_minutes"
STRENGTHS = ("mild", "moderate", "severe")


def follow_up(patient: PatientRequest) -> Response:
    tx, link, form, _ = patient.tx, patient.link, patient.form, patient._
    signs = [sign for sign in WARNING_SIGNS if sign in form.fields.getlist("sign")]
    patient.alarm = "emergency" if signs else ""
    # Every request resends the ticked signs. Each is reported only once a day.
    reported = form.fields.getlist("reported")
    alarms.report(tx, link, (sign for sign in signs if f"{tx.today} {sign}" not in reported))
    length = replace(questions_in(_.language)[LENGTH], text=_("How long did it last?"), help="")
    entries, saved, fault = Entries({LENGTH: length}, {}, _), "", ""
    if form.fields:
        link.content = replace(link.content, language=_.language)
        entries.record(form)
    go, _colon, argument = form.text("go").partition(":")
    if go in ("feeling", "attack") and not links.has_room(tx, link):
        fault = _("This diary is full. Please ask the clinic for a new link.")
    elif go == "feeling" and argument in map(str, timeline.FEELINGS):
        links.report_feeling(tx, link, int(argument))
        saved = "feeling"
    elif go == "attack" and not (fault := _add_attack(patient, entries)):
        saved, entries = "attack", Entries({LENGTH: length}, {}, _)
    elif go == "remove":
        for row in _attacks(patient):
            if str(row.id) == argument:
                timeline.strike(tx, row)
    today = [row for row in links.diary(tx, link) if row.day == tx.today]
    lasted = {
        row: Entries({LENGTH: length}, {LENGTH: row.value}).field(LENGTH).typed
        for row in _attacks(patient)
    }
    return patient.render(
        "follow_up",
        400 if fault else 200,
        signs=signs,
        feeling=next((row.value for row in today if row.kind == "feeling"), None),
        length=entries.field(LENGTH),
        attacks=lasted,
        sent={name: "" if saved == "attack" else form.text(name) for name in ("day", "strength")},
        today=tx.today,
        latest=tx.today + timeline.AHEAD,
        earliest=tx.today - links.FOR_A_FOLLOW_UP,
        saved=saved,
        fault=fault,
    )


def _attacks(patient: PatientRequest) -> list[Observation]:
    return [row for row in links.diary(patient.tx, patient.link) if row.kind == "attack"]


def _add_attack(patient: PatientRequest, entries: Entries) -> str:
    """Add the attack to the diary. Returns the error message, or "" if it was valid."""
    tx, form, _ = patient.tx, patient.form, patient._
    minutes, strength = entries.answers.get(LENGTH), form.text("strength")
    try:
        day = date.fromisoformat(form.text("day"))
        if not tx.today - links.FOR_A_FOLLOW_UP <= day <= tx.today + timeline.AHEAD:
            raise InputError
    except ValueError:
        return _("Choose a day in the past few months, and not in the future.")
    if not isinstance(minutes, int | float) or strength not in STRENGTHS:
        return _("Say how long it lasted, and how bad it was.")
    attacks = _attacks(patient)
    # A form that is resent after a lost connection has an out-of-date count of attacks.
    is_there = any((row.day, row.value, row.words) == (day, minutes, strength) for row in attacks)
    if not is_there or form.text("attacks") == str(len(attacks)):
        links.report_attack(tx, patient.link, day, minutes, strength)
    return ""


routes = [route("/diary/{token}", follow_up, for_a_visit=False)]
