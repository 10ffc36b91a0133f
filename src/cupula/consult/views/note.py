"""The note for the record. It has every finding and every chosen step, each once."""

from cupula.consult.record import CaseRecord, record
from cupula.consult.results import Assessment
from cupula.consult.views import drugs, findings, prose
from cupula.consult.views.editing import Paper, paper
from cupula.consult.views.text import bullets, headed, page, paragraph, sentence

HEADLINES = {
    "emergency": "EMERGENCY: assess now.",
    "urgent": "URGENT: assess within a day.",
    "incomplete": "INCOMPLETE: a dangerous cause is not yet ruled out.",
    "soon": "SOON: assess within two weeks.",
    "routine": "ROUTINE.",
}
SAFETY_NET = (
    "Safety-net: emergency help for neurological symptoms, severe headache, deafness or fainting."
)


def note(assessment: Assessment) -> str:
    return note_paper(record(assessment)).text


def with_drug_options(assessment: Assessment) -> str:
    """The note, followed by the drug options. It is for the terminal, which has no plan page."""
    case = record(assessment)
    is_open = case.plan.confirmed and assessment.decision.steps is None
    options = drugs.options(case.plan) if is_open else []
    return page(note_paper(case).text.rstrip(), bullets("Drug options, none chosen:", options))


def note_paper(case: CaseRecord) -> Paper:
    planned, conclusion = case.plan, [*prose.conclusion(case), *prose.outlook(case)]
    warnings = prose.warnings(case)
    if case.is_decided:  # the clinician's diagnosis comes first, with the remaining warnings
        headline = "" if planned.urgency == "routine" else HEADLINES[planned.urgency]
        opening = [
            paragraph(headline, headed("Diagnosis:" if case.diagnoses else "", *conclusion)),
            sentence(warnings, "Warnings:" if warnings[1:] else "Warning:", joint="; "),
        ]
    else:
        opening = [paragraph(HEADLINES[planned.urgency], sentence(warnings, joint="; "))]
    lines = [
        *opening,
        *drugs.time_critical(planned),
        *prose.overruled(case),
        paragraph(*prose.still_open(case)),
        headed("History:", *findings.history(case)),
        paragraph(*findings.medicines(case.assessment)),
        headed("Examination:", *findings.examination(case)),
        headed("Treatment:", prose.treatment(case)),
        prose.falls(planned),
        "" if case.is_decided else headed("Impression:", *conclusion),
        headed(
            "Suggested plan:" if planned.is_suggestion else "Plan:",
            *prose.actions(planned.chosen),
            "" if planned.urgency == "emergency" else SAFETY_NET,
        ),
        headed("Prescribed:", *drugs.prescribed(planned)),
        prose.unknown_codes(case),
        case.assessment.decision.comment,
    ]
    return paper(case, "note", "Note for the record", "\n".join(filter(None, lines)))
