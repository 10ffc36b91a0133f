"""A letter for each chosen referral, for the clinician to sign."""

from cupula.consult.disorders import short_name
from cupula.consult.record import CaseRecord, record
from cupula.consult.results import Assessment
from cupula.consult.treatment.referrals import HOW_SOON, OPINION, PlannedReferral
from cupula.consult.views import audiogram, drugs, findings, prose
from cupula.consult.views.editing import Paper, paper
from cupula.consult.views.text import BLANK, bullets, capital, headed, page, paragraph, sentence


def referral(assessment: Assessment) -> str:
    """Every letter, each on a page of its own."""
    return "\f\n".join(letter.text for letter in letters(record(assessment)))


def letters(case: CaseRecord, patient: str = "", date: str = "") -> list[Paper]:
    """Where the plan has no referral there is one letter, which leaves the service blank."""
    return [_letter(case, each, patient, date) for each in case.plan.referrals or [None]]


def _letter(case: CaseRecord, asked: PlannedReferral | None, patient: str, date: str) -> Paper:
    planned = case.plan
    when = asked.timing if asked else HOW_SOON.get(planned.urgency, "")
    request = f"Please see this {findings.who(case.assessment)} {when}".strip()
    concerns = prose.warnings(case)
    unsided = [short_name(each.name) for each in case.diagnoses if each.lacks_side]
    others = [step for step in planned.chosen if asked is None or step.referral != asked]
    hearing = case.assessment.audiogram
    heading = "Diagnosis:" if planned.confirmed else "Impression:"
    overruled = (f"{alert.brief}: {reason}" for alert, reason in planned.overruled)
    body = page(
        "Dear colleague,",
        paragraph(sentence([request]), sentence([asked.question if asked else OPINION])),
        [
            headed(heading, *prose.conclusion(case)),
            sentence(unsided, "The side is not recorded for", last="or"),
            sentence(concerns, "My concerns:" if concerns[1:] else "My concern:", joint="; "),
            paragraph(*prose.still_open(case), *prose.outlook(case)),
        ],
        drugs.time_critical(planned),
        headed("History:", *findings.history(case, with_person=False)),
        findings.medicines(case.assessment),
        headed("Examination:", *findings.examination(case)),
        prose.falls(planned),
        bullets("Audiogram, in dB HL", audiogram.thresholds(hearing) if hearing else ()),
        headed("Treatment so far:", prose.treatment(case)),
        bullets("Prescribed", drugs.prescribed(planned)),
        bullets("Suggested plan" if planned.is_suggestion else "My plan", prose.actions(others)),
        bullets("Warnings that I considered and overruled", overruled),
        case.assessment.decision.comment,
        f"Yours sincerely, {BLANK}",
    )
    to = capital(asked.to.removeprefix("a ")) if asked else BLANK
    head = f"To: {to}\nPatient: {patient or BLANK}\nDate: {date or BLANK}\n\n"
    figure = audiogram.drawing(hearing) if hearing else ""
    name = f"letter.{asked.service}" if asked else "letter.open"
    title = f"Letter to {asked.to}" if asked else "Referral letter"
    return paper(case, name, title, body.rstrip(), head, figure)
