"""The history that a patient gives on their own phone. It never shows a diagnosis."""

import msgspec
from starlette.responses import Response

from cupula.consult import paging
from cupula.consult.safety import PRESSING
from cupula.forms.catalogue import applies, in_group
from cupula.registry import links
from cupula.registry.content import Content
from cupula.web.clinic.own_form import PatientRequest, questions_in, route
from cupula.web.entries import Entries, Typed


def history(patient: PatientRequest) -> Response:
    link, form, language = patient.link, patient.form, patient._.language
    typed = msgspec.convert(link.content.typed, dict[str, Typed])
    entries = Entries(questions_in(language), dict(link.content.answers), patient._, typed=typed)
    here, go, answers = form.text("page"), form.text("go").removeprefix("back:"), entries.answers
    is_answering = bool(form.fields)  # even after the end: an old page may report a warning sign
    if is_answering:
        entries.record(form)
        if go == "clear" and not entries.refused:
            answers.update(paging.no_to_the_rest(here, answers))
    content = Content(answers, msgspec.to_builtins(entries.typed), language=language)
    step = links.step_of(content)
    alarms = (alert.urgency for alert in step.safety.escalations)
    patient.alarm = next((urgency for urgency in alarms if urgency in PRESSING), "")
    pages = paging.Paging(step, answers, going_on=True)  # the warning stays on every page
    page = go
    if go != here and _exists(go, entries):  # Back always works
        entries.refused.clear()
    elif entries.refused or go == "live":
        page = here
    if not _exists(page, entries):
        page = pages.after(here) if _exists(here, entries) else pages.due
    if is_answering:
        links.answer(patient.tx, link, content, step)
        if page == paging.RESULT:
            links.finish(patient.tx, link)
    if link.finished or page == paging.RESULT:  # from now on the link shows none of the answers
        return patient.render("thanks")
    ticks = paging.TICKS.get(page, ())
    return patient.render(
        "history",
        400 if entries.refused else 200,
        page=page,
        entries=entries,
        question=paging.question_on(page),
        ticks=ticks,
        flags=in_group("safety"),
        others=paging.BESIDE_TICKS.get(page, ()),
        dormant=[name for name in ticks if not applies(name, answers)],
        back=pages.before(page),
        part=min(len(pages.earlier(page)) + 1, 3),
    )


def _exists(page: str, entries: Entries) -> bool:
    return page in paging.TICKS or paging.question_on(page) in entries.questions


routes = [route("/form/{token}", history, for_a_visit=True)]
