"""The history and examination in a clinician's sentences. No positive finding is left out."""

from collections.abc import Sequence

from msgspec.structs import replace

from cupula.consult.record import CaseRecord
from cupula.consult.results import Assessment, Finding
from cupula.consult.views import audiogram
from cupula.consult.views.medicines import allergies, as_given, suspects
from cupula.consult.views.text import headed, lower, sentence
from cupula.forms.audiogram import audiogram_answers
from cupula.forms.catalogue import ENTRIES, SCREEN, in_group, is_normal
from cupula.forms.medicines import settled

NEGATIVES_SHOWN = 3
ALL_CLEAR = ("focal neurology", "severe headache", "sudden deafness", "syncope")
"""The red flags that are still named once every warning symptom has been denied."""
MEASURED, EXAMINED = ("measured",), ("examination", "forks", "tests", "calorics")
NOT_FINDINGS = ("conclusion", "record")
"""The groups of answers that say what the clinician concluded, or where."""
OF_THE_GAINS = ("gain_from", "side_assumed")
PRESSURES = {
    "Blood pressure": ("systolic_bp", "diastolic_bp"),
    "Standing pressure": ("standing_systolic_bp", "standing_diastolic_bp"),
}
TOGETHER = {
    PRESSURES["Blood pressure"]: "BP {:g}/{:g}",
    PRESSURES["Standing pressure"]: "standing BP {:g}/{:g}",
    ("motor_or_sensory_deficit", "cerebellar_signs"): "no motor, sensory or cerebellar signs",
}
"""Findings that doctors write as one: two numbers, or two denials."""
SPANS = (("years", 365.25, 730), ("months", 30.4, 61), ("weeks", 7, 14))
"""Each unit, its length in days, and the fewest days for which it is used."""


def who(assessment: Assessment) -> str:
    """Such as "58-year-old woman"."""
    known = {each.name: each for each in assessment.findings if each.value is not None}
    age = f"{float(known['age'].value or 0):.0f}-year-old" if "age" in known else ""
    return f"{age} {phrase(known['sex']) if 'sex' in known else 'patient'}".strip()


def history(case: CaseRecord, with_person: bool = True) -> list[str]:
    assessment = case.assessment
    present = [f for f in assessment.findings if f.value is not False and f.value is not None]
    left = [f for f in present if f.name not in ("age", "sex") and not _is_examined(f)]

    def take(*groups: str) -> list[Finding]:
        taken = [each for each in left if _group(each) in groups]
        left[:] = [each for each in left if each not in taken]
        return taken

    take(*NOT_FINDINGS, "medicines", "medicine list", "prognosis")
    left[:] = [each for each in left if each.value != "none"]
    timing, background = take("timing"), take("person", "known")
    tried, falls = [each for each in take("tried") if each.value != "untried"], take("falls")
    course = next((phrase(each) for each in timing if each.name == "course"), "dizziness")
    opening = f"{who(assessment)} with {course}" if with_person else course
    entries = [ENTRIES[each.name] for each in left if _is_trigger(each)]
    told = [*take("safety", "screen", "follow-up"), *left]
    background += [each for each in told if each.name == "known_diagnosis"]
    said = [phrase(each) for each in told if each not in background and not _is_trigger(each)]
    denied = [f for f in assessment.findings if f.value is False and _group(f) == "follow-up"]
    unknown = [f for f in assessment.findings if f.value is None and _group(f) == "safety"]
    return [
        sentence([opening, *(phrase(each) for each in timing if each.name != "course")]),
        sentence((entry.trigger for entry in entries), "Set off by", last="and"),
        sentence((entry.worse for entry in entries), "Worse", last="and"),
        sentence((x for x in said if not any(y.startswith(f"{x} ") for y in said)), "Reports"),
        sentence(ENTRIES[each.name].denial for each in denied),
        sentence(map(phrase, background), "Background:"),
        sentence((f"{lower(f.label)} ({lower(f.answer)})" for f in tried), "Tried before:"),
        sentence(map(phrase, falls), "Falls:"),
        sentence(_negatives(case), "No", last="or"),
        sentence(map(phrase, unknown), "Not known:"),
    ]


def medicines(assessment: Assessment) -> list[str]:
    """The list as it was given, and each class that was answered yes and is not on the list."""
    ticked = [each for each in assessment.findings if each.value and _group(each) == "medicines"]
    listed = settled({"medicines": assessment.answers.get("medicines")})
    others = [phrase(each) for each in ticked if not listed.get(each.name)]
    named = as_given(assessment.medicines)
    is_none = listed and not named and not any(each.name in listed for each in ticked)
    joint = "; " if named or is_none else ", "
    return [
        sentence(["none" if is_none else "", *named, *others], "Medicines:", joint=joint),
        sentence(allergies(assessment.medicines), "Allergies:", joint="; "),
        sentence(suspects(assessment), "May be adding to it:", joint="; "),
    ]


def examination(case: CaseRecord) -> list[str]:
    """Each side follows its finding, and what is abnormal comes first."""
    assessment = case.assessment
    found = {f.name: f for f in assessment.findings if f.value is not None and _is_examined(f)}
    if (side := found.get("affected_side")) and side.value in [d.side for d in case.diagnoses]:
        del found[side.name]  # the diagnosis already gives the side
    if assessment.audiogram:  # the audiogram's summary gives these
        settled = audiogram_answers(assessment.audiogram)
        found = {name: each for name, each in found.items() if settled.get(name) != each.value}
    words = {name: _examined(each) for name, each in found.items()}
    for name in found:
        if ENTRIES[name].qualifies in words:
            words[ENTRIES[name].qualifies] += f" {words.pop(name)}"
    for names, template in TOGETHER.items():
        if all(name in found for name in names):
            values = [found[name].value for name in names]
            if "{" in template or not any(values):
                words = {name: x for name, x in words.items() if name not in names[1:]}
                words[names[0]] = template.format(*values)
    examined = [name for name in words if _group(found[name]) not in MEASURED]
    examined.sort(key=lambda name: is_normal(found[name].value))
    may_be_sudden = assessment.answers.get("sudden_hearing_loss") is not False
    cautions = str(assessment.answers.get("gain_cautions") or "")
    return [
        sentence(words[name] for name in words if name not in examined),
        sentence((words[name] for name in examined), joint="; "),
        headed("The head impulse test cautions:", cautions),
        *(audiogram.summary(assessment.audiogram, may_be_sudden) if assessment.audiogram else ()),
    ]


def _examined(finding: Finding) -> str:
    entry = ENTRIES[finding.name]
    if finding.value is not False:
        return phrase(finding)
    if entry.group not in (*MEASURED, *EXAMINED):
        return ""
    return entry.denial or f"no {phrase(finding)}"


def phrase(finding: Finding) -> str:
    if (entry := ENTRIES.get(finding.name)) is None:
        return f"“{finding.label}” {lower(finding.answer)}"
    if finding.value is None or isinstance(finding.value, bool):
        return entry.phrase if entry.phrase and "{}" not in entry.phrase else lower(entry.label)
    if isinstance(finding.value, str):
        return entry.phrases.get(finding.value) or f"{lower(entry.label)}: {lower(finding.answer)}"
    if entry.phrase.endswith("{} ago"):
        return entry.phrase.replace("{} ago", _ago(finding))
    return entry.phrase.format(finding.answer) or f"{lower(entry.label)}: {finding.answer}"


def _ago(finding: Finding) -> str:
    """A number of days as a doctor would say it: "about 7 years ago"."""
    days = float(finding.value or 0)
    for unit, length, least in SPANS:
        if days >= least:
            count = round(days / length)
            is_exact = abs(days - count * length) < max(1, 0.02 * days) - 0.01
            return f"{'' if is_exact else 'about '}{count} {unit} ago"
    return f"{finding.answer} ago" if days else "today"


def _negatives(case: CaseRecord) -> list[str]:
    """The red flags that were denied, and a few other denials that support the diagnosis."""
    assessment = case.assessment
    denied = {each.name: each for each in assessment.findings if each.value is False}
    # Leave out a sign that the patient denied, if the examination then found it.
    raised = {alert.rule for alert in assessment.safety.escalations}
    flags = [denied[name] for name in in_group("safety") if name in denied and name not in raised]
    main = case.diagnoses[0].name if case.diagnoses else ""
    supporting = [
        each
        for candidate in assessment.differential
        if candidate.diagnosis == main
        for each in candidate.supporting
        if each.name in denied and _group(each) in ("symptoms", "screen")
    ]
    if all(name in denied and name not in raised for name in SCREEN):
        others = [each for each in supporting if each.name not in SCREEN]
        return [*ALL_CLEAR, *map(phrase, others[:NEGATIVES_SHOWN]), "other warning symptom"]
    return [*map(phrase, [*flags, *supporting[:NEGATIVES_SHOWN]])]


def _group(finding: Finding) -> str:
    return ENTRIES[finding.name].group if finding.name in ENTRIES else ""


def _is_examined(finding: Finding) -> bool:
    if finding.name == "confirmed_vestibulopathy":  # that is a conclusion
        return False
    return finding.name in OF_THE_GAINS or _group(finding) in (*MEASURED, *EXAMINED, "prognosis")


def _is_trigger(finding: Finding) -> bool:
    entry = ENTRIES.get(finding.name)
    return bool(entry and (entry.trigger or entry.worse))


def paired(findings: Sequence[Finding]) -> list[Finding]:
    """With each blood pressure as one finding, such as "156/78 mmHg", if both parts are given."""
    by_name = {finding.name: finding for finding in findings}
    for label, names in PRESSURES.items():
        upper, lower = map(by_name.get, names)
        if upper and lower and (upper.value is None) == (lower.value is None):
            answer = lower.answer if upper.value is None else f"{upper.value:g}/{lower.answer}"
            by_name[upper.name] = replace(upper, label=label, answer=answer)
            del by_name[lower.name]
    return list(by_name.values())
