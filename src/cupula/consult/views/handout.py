"""What the patient takes home. It follows the plan step for step, and prescribes nothing itself."""

from collections.abc import Iterator

from msgspec.structs import replace

from cupula import knowledge
from cupula.consult import local
from cupula.consult.disorders import DISORDERS
from cupula.consult.record import CaseRecord, Diagnosis, record
from cupula.consult.results import Assessment, Prognosis
from cupula.consult.translation import Translator, translator
from cupula.consult.treatment.plan import PlanStep
from cupula.consult.treatment.steps import SERVICES
from cupula.consult.views import sheets
from cupula.consult.views.sheets import Handout, Section
from cupula.consult.views.text import capital, paragraph
from cupula.forms.conditions import unique

WORDS = knowledge.read("handout")
SECTIONS = {"care": "helps", "safety": "safe"}
"""The section for each kind of step. Any other kind goes under "Your plan"."""


def handout(assessment: Assessment, language: str | None = None) -> Handout:
    """In the patient's language, unless another is given."""
    return _handout(record(assessment), translator(language or assessment.decision.language))


def handouts(assessment: Assessment, language: str | None = None) -> dict[str, Handout]:
    """The handout, and the illustrated sheet of each chosen step that has one."""
    case, _ = record(assessment), translator(language or assessment.decision.language)
    pages: dict[str, Handout] = {}
    for step in _steps_to_tell(case):
        helper = step.needs_helper
        for place, done in enumerate(step.taught):
            name = "other_ear" if place else "home_manoeuvre"
            pages[name] = sheets.home_manoeuvre(done.manoeuvre, done.side, _.language, helper)
        if step.exercises:
            pages.setdefault("exercises", sheets.exercises(step.exercises, _.language, helper))
    finished = {name: _finished(page, case, _) for name, page in pages.items()}
    return {"handout": _handout(case, _), **finished}


def _finished(page: Handout, case: CaseRecord, _: Translator) -> Handout:
    """With the full footer, and the site's emergency number beside each warning."""
    site, sections = local.current(), page.sections
    name = f"({site.name})" if site.name else ""
    footer = paragraph(*_simulations(case.assessment, _), sheets.footer(_), name)
    if site.emergency_number:
        line = _("Emergency number: {number}").format(number=site.emergency_number)
        sections = tuple(
            replace(each, heading=f"{each.heading} · {line}") if each.kind == "warning" else each
            for each in sections
        )
    return replace(page, footer=footer, sections=sections)


def _handout(case: CaseRecord, _: Translator) -> Handout:
    assessment, planned = case.assessment, case.plan
    page, is_emergency = WORDS["pages"][planned.urgency], planned.urgency == "emergency"
    causes = [each for each in case.diagnoses if each.is_for_patient]
    # In an emergency, reassurance about a benign cause could delay the patient.
    disorders = (DISORDERS[each.name] for each in causes)
    explained = [each.patient for each in disorders if each.danger or not is_emergency]
    told = [WORDS["tell"][alert.tell] for alert in planned.escalations if alert.tell]
    points: dict[str, list[str]] = {"helps": [], "plan": [], "safe": []}
    for step in _steps_to_tell(case):
        points[SECTIONS.get(step.kind, "plan")] += _words(step, case, _)
    points["helps"] += [_(line) for words in explained for line in words.self_care]
    points["safe"] += [] if is_emergency else map(_, WORDS["keeping_safe"])
    # The handout's wording describes the published study, so it suits no other model.
    given = assessment.prognosis
    outlook = given if given and given.published and given.chance else None
    first = unique(map(_, (*page.get("steps", ()), *told)))
    explanations = (
        Section(capital(_(each.name)) if explained[1:] else _("What it is"), (_(each.explanation),))
        for each in explained
    )
    warning_signs = tuple(map(_, WORDS["warning_signs"]))
    sections = [
        Section(_("What to do"), first),
        *explanations,
        Section(_("Your medicine"), _medicines(case, _)),
        Section(_("What helps"), unique(points["helps"])),
        *([_outlook(outlook, _)] if outlook else []),
        Section(_("Your plan"), unique(line for line in points["plan"] if line not in first)),
        Section(_("Keeping safe"), unique(points["safe"])),
        Section(_("From your clinician"), tuple(filter(None, [assessment.decision.for_patient]))),
        Section(_("Call an ambulance if any of these starts"), warning_signs, "warning"),
    ]
    sheet = Handout(
        title=_(page["title"]),
        urgency=planned.urgency,
        lead=" ".join(_lead(case, causes, _)),
        sections=tuple(section for section in sections if section.points),
        prognosis=outlook,
        footer="",
        language=_.language,
    )
    return _finished(sheet, case, _)


def _medicines(case: CaseRecord, _: Translator) -> tuple[str, ...]:
    chosen = (drug.regimen for drug in case.plan.drugs if drug.chosen and drug.regimen.for_patient)
    lines = unique(_(each.for_patient).replace("{medicine}", each.drug) for each in chosen)
    return (*lines, _(WORDS["prescription_prevails"])) if lines else ()


def _steps_to_tell(case: CaseRecord) -> list[PlanStep]:
    """The steps for the handout. An unconfirmed plan gives only safety advice and self-care."""
    if not case.plan.is_suggestion:
        return list(case.plan.chosen)
    named = {each.name for each in case.diagnoses if each.is_for_patient}
    return [
        step
        for step in case.plan.chosen
        if step.taught or step.kind == "safety" or (step.kind == "care" and named & {*step.causes})
    ]


def _words(step: PlanStep, case: CaseRecord, _: Translator) -> list[str]:
    if step.for_patient:
        return [_(step.for_patient)]
    if referral := step.referral:
        service = _(SERVICES[referral.service].for_patient)
        if referral.only_if:
            return [_(WORDS["may_be_referred"]).format(service=service)]
        when = _(WORDS["when"][referral.when])
        return [_(WORDS["referred"]).format(service=service, when=when)]
    if step.kind == "review":
        if (weeks := case.plan.review_weeks) == 1:
            return [_("Come back in a week for a review.")]
        return [_("Come back in {weeks} weeks for a review.").format(weeks=weeks)]
    general = WORDS["steps"].get(step.kind)
    return [_(general)] if general else []


def _lead(case: CaseRecord, causes: list[Diagnosis], _: Translator) -> Iterator[str]:
    urgency = case.plan.urgency
    if lead := WORDS["pages"][urgency].get("lead"):
        yield _(lead)
    if case.assessment.urgency == "routine":
        yield _(WORDS["no_warning"])
    for place, cause in enumerate(causes):
        if cause.certainty == "confirmed":
            wording = "also" if place else "confirmed"
        else:
            wording = "likely" if urgency == "routine" and not place else "signs"
        yield _(WORDS[wording]).format(name=_(DISORDERS[cause.name].patient.name))
        if cause.side and not cause.is_side_disputed:
            yield _(WORDS["ears"][cause.side])
    is_benign = not any(DISORDERS[cause.name].danger for cause in causes)
    if causes and is_benign and urgency != "routine":
        yield _(WORDS["still_needed"])
    if not causes and urgency in ("soon", "routine"):
        yield _(WORDS["unclear"])


def _simulations(assessment: Assessment, _: Translator) -> Iterator[str]:
    if assessment.simulated:
        yield _("Simulated patient.")
    if any(origin.cohort == "simulated" for origin in assessment.origins):
        yield _("This sheet used a model made from simulated patients. It is not for real care.")


def _outlook(prognosis: Prognosis, _: Translator) -> Section:
    if prognosis.in_ten is None or prognosis.in_ten == 10:
        share = _("more than 9 in 10")
    elif prognosis.in_ten == 0:
        share = _("fewer than 1 in 10")
    else:
        share = _("about {count} in 10").format(count=prognosis.in_ten)
    points = (
        _(
            "Of people with a test result like yours, {share} had a normal or nearly normal "
            "balance reflex ten weeks later."
        ).format(share=share),
        _("That comes from one small study, so your own chance could be much higher or lower."),
        _("You can feel better even if the reflex stays weak, because the brain adapts."),
    )
    return Section(_("Your outlook"), points, "outlook")
