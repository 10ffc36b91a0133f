"""The page on which the clinician decides: the diagnoses, the plan, and any overruling."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from starlette.responses import Response

from cupula.consult import overruling
from cupula.consult.decision import TEXT_LIMIT, Choice, Overruling, Referral
from cupula.consult.disorders import DISORDERS, NONE_OF_THESE
from cupula.consult.record import record
from cupula.consult.results import Alert
from cupula.consult.treatment import falls
from cupula.consult.treatment.plan import HEADINGS, plan
from cupula.consult.treatment.referrals import TIMINGS
from cupula.consult.treatment.sides import with_side
from cupula.consult.treatment.steps import SERVICES
from cupula.forms.conditions import unique
from cupula.web.consultation.concluding import in_view
from cupula.web.consultation.papers import paragraphs
from cupula.web.consultation.visit import DraftVisit
from cupula.web.forms import Form, decode


def page(visit: DraftVisit, _: str = "") -> Response:
    assessment, case = visit.assessment, record(visit.assessment)
    likely = (candidate.diagnosis for candidate in in_view(assessment))
    # "No diagnosis yet" takes the place of "None of these", unless a saved decision names that.
    is_saved = NONE_OF_THESE in (visit.decision.diagnoses or ())
    known = {name: each for name, each in DISORDERS.items() if name != NONE_OF_THESE or is_saved}
    bare = {service: Referral() for service in visit.decision.referrals}
    usual = plan(replace(assessment, decision=replace(assessment.decision, referrals=bare)))
    return visit.render(
        "plan",
        "plan",
        plan=case.plan,
        warnings=list(_warnings(visit)),
        named=[name for name in unique([*likely, *case.plan.diagnoses]) if name in known],
        known=known,
        ears={each.name: each.side or "" for each in case.diagnoses if with_side([each.name])},
        terms={step.referral.service: step.referral for step in usual.steps if step.referral},
        headings=HEADINGS,
        falls_questions=falls.GUIDELINE.questions,
        services=SERVICES,
        timings=TIMINGS,
        text_limit=TEXT_LIMIT,
    )


def confirm(visit: DraftVisit, diagnosis: str) -> str:
    if visit.decision.diagnoses != (diagnosis,):
        visit.decide(diagnoses=[diagnosis], steps=None)
    return "plan"


def record_decision(visit: DraftVisit, form: Form) -> None:
    before, ticked = visit.decision, form.fields.getlist("diagnosis")
    was_suggested = _suggested(visit)
    diagnoses = unique([*(name for name in before.diagnoses or () if name in ticked), *ticked])
    choices, added = _choices(form), form.text("refer_to")
    visit.answers.pop("clinician_diagnosis", None)  # from a file; the page showed it as a tick
    visit.decide(
        diagnoses=diagnoses or (() if form.text("undecided") else None),
        sides=_sides(visit, form),
        steps=choices | ({f"refer.{added}": "chosen"} if added else {}),
        referrals=_referrals(visit, form, choices) | ({added: {}} if added else {}),
        comment=paragraphs(form, "comment"),
        for_patient=paragraphs(form, "for_patient"),
        overruled=_overruled(visit, form),
    )
    # Suggestions that follow from this page's own diagnosis or overruling are not marked as new.
    brought = dict.fromkeys(_suggested(visit) - was_suggested, "accepted")
    steps = brought | (visit.decision.steps or {})
    is_untouched = visit.decision.diagnoses is None and {*steps.values()} <= {"accepted"}
    visit.decide(steps=None if is_untouched else dict(sorted(steps.items())))


def _warnings(visit: DraftVisit) -> Iterator[tuple[Alert, list[str], str]]:
    """Each warning, what has worsened since it was overruled, and what this page shows of it."""
    answers, alerts = visit.assessment.answers, visit.safety.escalations
    for alert in alerts:
        given = visit.decision.overruled.get(alert.rule)
        worse = overruling.worsened(alert.rule, given, answers) if given else ()
        findings = [str(visit.consultation.finding(name, answers.get(name))) for name in worse]
        seen = overruling.overrule(alert.rule, "", alerts, answers)
        yield alert, findings, msgspec.json.encode(seen).decode()


def _overruled(visit: DraftVisit, form: Form) -> dict[str, Overruling]:
    """An overruling covers what its page showed, even if the answers have changed meanwhile."""
    overruled, standing = dict(visit.decision.overruled), visit.overruled
    for rule in _keys(form, "overrule:"):
        reason = paragraphs(form, f"overrule:{rule}")
        if reason and reason != standing.get(rule):
            seen = decode(form.text(f"seen:{rule}").encode(), Overruling)
            overruled[rule] = replace(seen, reason=reason)
        elif not reason and rule in standing:
            del overruled[rule]
    return overruled


def _sides(visit: DraftVisit, form: Form) -> dict[str, str]:
    """Store only the sides that were changed. The others follow the findings if those change."""
    sides: dict[str, str] = dict(visit.decision.sides)
    for name in _keys(form, "side_shown:"):
        if (side := form.text(f"side:{name}")) != form.text(f"side_shown:{name}"):
            sides[name] = side
    return {name: side for name, side in sides.items() if side}


def _choices(form: Form) -> dict[str, Choice]:
    ticked, suggested, new = (form.fields.getlist(name) for name in ("step", "suggested", "new"))
    # A new suggestion stays marked as new until they tick it or leave the page.
    passed_over = suggested if form.text("go") == "live" else [*suggested, *new]
    choices: dict[str, Choice] = dict.fromkeys(passed_over, "declined")
    for code in ticked:
        choices[code] = "accepted" if code in suggested or code in new else "chosen"
    return choices


def _referrals(visit: DraftVisit, form: Form, choices: dict[str, Choice]) -> dict[str, object]:
    """Store only the timings and questions that differ from the suggestion."""
    referrals: dict[str, object] = {}
    for service in _keys(form, "when:"):
        question = paragraphs(form, f"question:{service}")
        is_usual = question == paragraphs(form, f"usual_question:{service}")
        own = {
            "when": form.text(f"when:{service}") or None,
            "question": "" if is_usual else question,
        }
        is_wanted = any(own.values()) or service in visit.decision.referrals
        if is_wanted and f"refer.{service}" in choices:
            referrals[service] = own
    return referrals


def _suggested(visit: DraftVisit) -> set[str]:
    return {step.code for step in plan(visit.assessment).steps if step.suggested and not step.fixed}


def _keys(form: Form, prefix: str) -> list[str]:
    return [key.removeprefix(prefix) for key in form.fields if key.startswith(prefix)]
