"""Whatever is decided, every paper says exactly that. The decisions are random, and seeded."""

import json
import re
from itertools import combinations
from random import Random

import pytest
from msgspec.structs import replace

from consult.casebook import answers
from cupula.consult.consultation import consultation
from cupula.consult.decision import Decision, Overruling, Referral
from cupula.consult.disorders import DISORDERS
from cupula.consult.record import record
from cupula.consult.treatment.plan import plan
from cupula.consult.treatment.referrals import TIMINGS
from cupula.consult.treatment.steps import SERVICES
from cupula.consult.views.findings import phrase
from cupula.consult.views.handout import handouts
from cupula.consult.views.papers import editable
from cupula.consult.views.printing import as_text
from cupula.consult.views.risk_assessment import risk_assessment
from cupula.forms.catalogue import ENTRIES, QUESTIONS, in_group

EXAMINED = "nystagmus=none gait=normal -motor_or_sensory_deficit -cerebellar_signs"
PATIENTS = [
    answers(f"{EXAMINED} {each}")
    for each in (
        "age=58 course=recurrent days_since_onset=21 -spontaneous turning_in_bed "
        "dix_hallpike=negative supine_roll=negative",
        "age=44 course=recurrent days_since_onset=2500 attack_minutes=180 spontaneous rotational",
        "age=81 course=chronic days_since_onset=400 pulse=44 ecg=abnormal systolic_bp=96",
        "age=74 course=single_ongoing days_since_onset=1 focal_neurology deficit_onset=sudden",
    )
]
TICKS = [
    name
    for name in in_group("screen", "person", "medicines", "triggers", "symptoms")
    if QUESTIONS[name].type == "yes_no"
]
MEDICINES = ["apixaban 5 mg", "ramipril", "zopiclone 7.5 mg", "Zzyzx"]
EARS = {"left": "your left ear", "right": "your right ear", "both": "both ears"}
HAS_SIDE = {
    "bppv", "canal_dehiscence", "labyrinthitis", "menieres", "middle_ear", "ramsay_hunt",
    "schwannoma", "sudden_deafness", "unilateral_vestibulopathy", "vestibular_paroxysmia",
}  # fmt: skip


def visit(pair):
    """A patient with more findings, some warnings overruled, and a plan ticked at random."""
    random = Random(" ".join(pair))
    given = random.choice(PATIENTS) | dict.fromkeys(random.sample(TICKS, random.randrange(4)), True)
    given["medicines"] = "; ".join(random.sample(MEDICINES, random.randrange(4))) or "none"
    decision = Decision(
        diagnoses=tuple(random.sample(pair, 2)),
        sides={name: random.choice(list(EARS)) for name in pair},
        referrals={random.choice(list(SERVICES)): Referral(random.choice(TIMINGS), "Is it X9?")},
    )
    found = consultation().assess(consultation().read(given), decision)
    share = random.choice([0, 0.5, 1])
    rules = [alert.rule for alert in found.safety.escalations if random.random() < share]
    overruled = {rule: Overruling(f"Reason {place}.") for place, rule in enumerate(rules)}
    found = replace(found, decision=replace(found.decision, overruled=overruled))
    steps = {step.code: random.choice(["chosen", "declined"]) for step in plan(found).steps}
    steps |= {drug.code: "chosen" for drug in plan(found).drugs if random.random() < 0.3}
    return record(replace(found, decision=replace(found.decision, steps=steps)))


def says(text, words):
    text, words = text.lower(), words.lower().rstrip(".")
    return words in text and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text)


def without(text, phrases):
    text = text.lower()
    for words in sorted(phrases, key=len, reverse=True):
        text = text.replace(words.lower().rstrip("."), "")
    return text


def check_nothing_is_cut(case, note):
    found = case.assessment
    for finding in found.findings:
        if finding.value is True and ENTRIES[finding.name].group != "medicines":
            entry = ENTRIES[finding.name]
            assert says(note, entry.trigger or entry.worse or phrase(finding)), finding
    assert all(medicine.given in note for medicine in found.medicines)
    for step in case.plan.chosen:
        assert all(says(note, part) for part in re.split(r"(?<=\.) ", step.text)), step
    assert all(reason in note for _, reason in case.plan.overruled)
    assert all(says(note, drug.name) for drug in case.plan.drugs if drug.chosen)
    for alert in found.safety.escalations:
        assert says(note, alert.brief) or alert.covers in case.plan.diagnoses, alert


def check_the_letters(case, letters):
    chosen = case.plan.referrals
    assert [letter.name for letter in letters] == (
        [f"letter.{each.service}" for each in chosen] or ["letter.open"]
    )
    for referral, letter in zip(chosen, letters, strict=False):
        opening = letter.body.split("\n\n")[1]
        assert referral.when in opening and referral.question in opening
        assert says(letter.head, referral.to.removeprefix("a ").removeprefix("the "))


def check_nothing_is_added(case, plans, whole, sheets):
    """Words that stand in a chosen step or a warning are not held against another step."""
    planned, found = case.plan, case.assessment
    said = [part for step in planned.chosen for part in (*step.text.split(". "), *step.cautions)]
    said += [
        drug.regimen.follow_up for drug in planned.drugs if drug.chosen and drug.regimen.follow_up
    ]
    told = [step.for_patient for step in planned.chosen if step.for_patient]
    for step in planned.steps:
        if not step.chosen:
            assert not says(without(plans, said), step.text), step
            assert not step.for_patient or not says(without(sheets, told), step.for_patient), step
    alerts = (*found.safety.escalations, *found.safety.unresolved, *found.safety.incidental)
    said += [words for alert in alerts for words in (alert.reason, alert.brief, alert.source)]
    said += [DISORDERS[name].short for name in planned.diagnoses]
    said += [phrase(each) for each in found.findings if each.value is True]
    said += [each.question for each in planned.referrals]
    said += [drug.purpose for drug in planned.time_critical]
    rest = without(whole, said)
    for drug in planned.drugs:
        assert drug.was_picked or drug.window or not says(rest, f"{drug.name}, {drug.dose}"), drug
    for name in DISORDERS.keys() - {*planned.diagnoses}:
        assert not says(rest, DISORDERS[name].short), name
        assert DISORDERS[name].patient.explanation not in sheets, name


def check_the_sides(case, texts, lead):
    for name, side in case.assessment.decision.sides.items():
        short, word = re.escape(DISORDERS[name].short), "bilateral" if side == "both" else side
        if name in HAS_SIDE:
            expected = rf"{word} {short}|{short} on (the {side}|{side} sides)"
            assert all(re.search(expected, text, re.IGNORECASE) for text in texts), name
        else:
            assert not any(re.search(rf"(left|right) {short}", x, re.IGNORECASE) for x in texts)
        _, named, rest = lead.partition(f"{DISORDERS[name].patient.name}.")
        if named:
            ear = f" It affects {EARS[side]}." if name in HAS_SIDE else ""
            assert rest.startswith(ear) and (ear or not rest.startswith(" It affects")), name


@pytest.mark.parametrize("main", list(DISORDERS)[:-1])
def test_the_papers_say_what_was_decided_and_nothing_else(main):
    for pair in (pair for pair in combinations(DISORDERS, 2) if pair[0] == main):
        case = visit(pair)
        (note, *letters), fhir, sheets = (
            editable(case),
            risk_assessment(case.assessment),
            handouts(case.assessment),
        )
        texts = [
            note.text,
            *(letter.text for letter in letters),
            json.dumps(fhir, ensure_ascii=False),
        ]
        plans = [
            text.partition(mark)[2] for text in texts[:-1] for mark in ("\nPlan:", "\nMy plan")
        ]
        check_nothing_is_cut(case, note.text)
        check_the_letters(case, letters)
        check_nothing_is_added(
            case,
            " ".join([*plans, fhir.get("mitigation", "")]),
            " ".join(texts),
            as_text(sheets["handout"]),
        )
        check_the_sides(case, texts, sheets["handout"].lead)
        assert ("exercises" in sheets) == any(step.exercises for step in case.plan.chosen)
        written = [step.text for step in case.plan.chosen if not step.fixed]
        assert len(written) == len({*written}), written
