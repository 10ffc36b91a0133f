"""The conclusion, treatment and plan in a clinician's sentences, which the papers share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from cupula.consult import dangers
from cupula.consult.disorders import short_name
from cupula.consult.record import CaseRecord, Diagnosis
from cupula.consult.results import Codes
from cupula.consult.safety import PRESSING
from cupula.consult.treatment import manoeuvres
from cupula.consult.treatment.plan import Plan, PlanStep
from cupula.consult.views.text import headed, lower, paragraph, sentence
from cupula.forms.catalogue import labels
from cupula.forms.conditions import unique

RETESTS = {
    None: "not retested",
    "resolved": "retest negative",
    "atypical": "atypical nystagmus on retest",
} | {variant: f"retest positive ({canal})" for variant, canal in manoeuvres.CANALS.items()}
TASKS = {
    "diagnosis": "The ranking",
    "prognosis": "The prognosis",
    "course": "The prognosis",
    "risk": "The risk",
}
COHORTS = {
    "simulated": "fitted to SIMULATED patients, and not for use with real ones",
    "none": "fitted to no patients",
    "undeclared": "fitted to patients who were not declared real or simulated",
    "published": "as published",
}


def name_of(diagnosis: Diagnosis) -> str:
    """The diagnosis with its side and, for BPPV, its canal."""
    name, canals = short_name(diagnosis.name), manoeuvres.CANALS
    variants = unique(variant for variant, _ in diagnosis.canals)
    if len(variants) > 1 and not diagnosis.is_side_disputed:
        return f"{' and '.join(f'{ear} {canals[each]}' for each, ear in diagnosis.canals)} {name}"
    words = f"{canals[diagnosis.canals[0][0]]} {name}" if len(variants) == 1 else name
    side = "bilateral" if diagnosis.side == "both" else diagnosis.side
    if side and "lateral" in words:  # never "right unilateral"
        return f"{words} on both sides" if side == "bilateral" else f"{words} on the {side}"
    return f"{side} {words}" if side else words


def diagnosis_words(diagnosis: Diagnosis) -> str:
    name, share = name_of(diagnosis), diagnosis.percentage and f", {diagnosis.percentage}"
    words = {
        "confirmed": name,
        "definite": f"{name}, criteria met",
        "probable": f"probable {name}",
        "best_fit": f"best fit is {name}{share}, unconfirmed",
    }[diagnosis.certainty]
    return _coded(words, diagnosis.codes)


def conclusion(case: CaseRecord) -> list[str]:
    named = [diagnosis_words(each) for each in case.diagnoses]
    is_benign = all(each.certainty in ("definite", "probable") for each in case.diagnoses)
    if not case.is_decided and case.plan.urgency in PRESSING and is_benign:
        named.insert(0, _coded("dangerous cause not excluded", case.symptom_codes))
    others = map(short_name, case.alternatives)
    return [
        sentence(named or [_coded("no diagnosis yet", case.symptom_codes)], joint="; "),
        sentence(others, "Also consider" if case.diagnoses else "Consider", last="and"),
    ]


def outlook(case: CaseRecord) -> Iterator[str]:
    if prognosis := case.assessment.prognosis:
        if prognosis.chance:
            opening = "Prognosis, from a small study:" if prognosis.published else "Prognosis:"
            yield sentence([f"{prognosis.chance} reach {prognosis.outcome}"], opening)
        yield prognosis.course_text
    if risk := case.assessment.risk:
        yield sentence([risk.summary], f"{risk.title}:")


def origins(case: CaseRecord) -> Iterator[str]:
    """Where each model other than Cupula's own came from."""
    for each in case.assessment.origins:
        fitted = COHORTS.get(each.cohort, f"fitted to {each.patients or 'real'} patients")
        yield f"{TASKS[each.task]} is from the model “{each.title}”, {fitted}."


def treatment(case: CaseRecord) -> str:
    done = []
    for attempt, alike in groupby(case.assessment.decision.attempts):
        title, count = manoeuvres.described(attempt.manoeuvre, attempt.side), len([*alike])
        times = f", {count} times" if count > 1 else ""
        done.append(f"{title}{times}, {RETESTS[attempt.retest]}")
    return sentence(done, joint="; ")


def falls(plan: Plan) -> str:
    risk = plan.falls
    return f"Risk of falls: {risk.words} (World Falls Guidelines)." if risk and risk.level else ""


def still_open(case: CaseRecord) -> list[str]:
    missing = unique(name for alert in case.plan.open_points for name in alert.missing)
    return [
        sentence((lower(labels([name])) for name in missing), "Still needed:"),
        headed("Answers conflict:", *(item.text for item in case.assessment.contradictions)),
    ]


def overruled(case: CaseRecord) -> list[str]:
    lines = [f"Overruled ({lower(a.brief)}): {reason}" for a, reason in case.plan.overruled]
    lapsed = "An overruling has lapsed, as the findings are now worse"
    return lines + [f"{lapsed} ({lower(a.brief)}): {reason}" for a, reason in case.lapsed]


def unknown_codes(case: CaseRecord) -> str:
    steps = (f"“{code[:60]}”" for code in case.unknown_codes)
    rules = (f"“{code[:60]}”" for code in case.unknown_rules)
    return paragraph(
        sentence(steps, "Not a known step or drug, and so ignored:"),
        sentence(rules, "Not a known warning, and so not overruled:"),
    )


def actions(steps: Sequence[PlanStep]) -> list[str]:
    """The steps as sentences, a kind at a time. What a warning's action says is not said again."""
    fixed = [step for step in steps if step.fixed]
    parts = [(part, step) for step in fixed for part in step.text.rstrip(".").split(". ")]
    pressing = without_repeats(part for part, step in parts if not step.can_wait)
    later = without_repeats(
        part for part, step in parts if step.can_wait and not _is_within(part, pressing)
    )
    urged = [*pressing, *later]
    rest = [step for step in steps if not step.fixed and not _is_within(step.text, urged)]

    def of(*kinds: str) -> list[str]:
        return [lower(_with_cautions(step)) for step in rest if step.kind in kinds]

    sentences = [
        *(sentence([text]) for text in pressing),
        sentence(of("escalation"), "Still to do, first:", joint="; "),
        *(sentence([text]) for text in of("time_critical")),
        sentence(of("care"), joint="; "),
        sentence(of("tests"), "Tests:", joint="; "),
        sentence(of("medicines"), joint="; "),
        sentence(of("referral", "review"), joint="; "),
        sentence(of("safety"), joint="; "),
        # Less urgent actions come late, so that the referral does not seem to belong to them.
        headed("Also:", *(sentence([text]) for text in later)),
        headed("Apart from the dizziness:", *(s.text for s in rest if s.kind == "incidental")),
    ]
    return [each for each in sentences if each]


def warnings(case: CaseRecord) -> list[str]:
    """The warnings in force, without any that only repeats the clinician's own diagnosis."""
    own = {dangers.PREFIX + each.name for each in case.diagnoses if each.certainty == "confirmed"}
    return without_repeats(
        lower(alert.brief) for alert in case.plan.escalations if alert.rule not in own
    )


def without_repeats(texts: Iterable[str]) -> list[str]:
    """The texts, without any that is the same as another or is part of another."""
    distinct = unique(text.rstrip(".") for text in texts)
    return [text for text in distinct if not _is_within(text, {*distinct} - {text})]


def codes_text(codes: Codes) -> str:
    systems = {"ICD-10": (codes.icd10, "icd10"), "ICD-11": (codes.icd11, "icd11")}
    return ", ".join(
        f"{system} {code}{' approx.' if key in codes.approximate else ''}"
        for system, (code, key) in systems.items()
        if code
    )


def _coded(words: str, codes: Codes | None) -> str:
    return f"{words} ({codes_text(codes)})" if codes else words


def _with_cautions(step: PlanStep) -> str:
    cautions = "; ".join(lower(each.rstrip(".")) for each in step.cautions)
    return step.text.rstrip(".") + (f" (caution: {cautions})" if cautions else "")


def _is_within(text: str, others: Iterable[str]) -> bool:
    pattern = rf"(?<!\w){re.escape(text.rstrip('.'))}(?!\w)"
    return any(re.search(pattern, other, re.IGNORECASE) for other in others)
