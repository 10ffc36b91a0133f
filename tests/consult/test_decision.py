"""The decision: its stored forms, its sides and referrals, and how long an overruling holds."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec import to_builtins

from consult.casebook import answers
from cupula import InputError, assess
from cupula.cli import main
from cupula.consult.decision import from_parts, parts
from cupula.consult.disorders import DISORDERS
from cupula.consult.record import record
from cupula.consult.treatment import codes
from cupula.consult.treatment.plan import plan
from cupula.consult.views.detail import detail
from cupula.consult.views.handout import handout, handouts
from cupula.consult.views.note import note
from cupula.consult.views.papers import papers
from cupula.consult.views.parts import describe

EXAMINED = "nystagmus=none gait=normal -motor_or_sensory_deficit -cerebellar_signs"
HISTORY = f"age=58 sex=female course=recurrent days_since_onset=21 -spontaneous {EXAMINED}"
RIGHT = f"{HISTORY} turning_in_bed dix_hallpike=typical dix_hallpike_side=right"
RELEASED = Path(__file__).with_name("answers-v1-decision.json")


def decided(shorthand, **decision):
    return assess(answers(shorthand) | {"clinician_decision": decision})


def done(*attempts):
    keys = ("manoeuvre", "side", "retest")
    return [dict(zip(keys, each.split(), strict=True)) for each in attempts]


def sides(result):
    return {each.name: each.side for each in record(result).diagnoses}


def test_a_decision_in_the_first_format_opens_whole_and_is_saved_in_full(tmp_path):
    result = assess(RELEASED, save=tmp_path / "again.json")
    planned = plan(result)
    assert sides(result) == {"vestibular_migraine": None, "bppv": "left", "orthostatic": None}
    chosen = {step.code for step in planned.chosen if not step.fixed}
    assert chosen == {
        "bppv.first",
        "ecg",
        "blood_count",
        "electrolytes",
        "refer.neurology",
        "review",
    }
    assert [(alert.rule, why) for alert, why in planned.overruled] == [("pulse", "A rower.")]
    assert "Seen with her son." in note(result) and "Ring on Friday." in repr(handout(result))
    saved = json.loads((tmp_path / "again.json").read_text("utf-8"))["clinician_decision"]
    assert saved["overruled"]["pulse"]["saw"]["pulse"] == 38
    assert assess(tmp_path / "again.json") == result


def test_a_chosen_step_that_is_no_longer_offered_stays_in_its_plan():
    migraine = {"diagnoses": ["vestibular_migraine"]}
    assert "preventive if" in note(
        decided(HISTORY, **migraine, plan=["vestibular_migraine.preventive"])
    )
    assert "preventive if" not in note(decided(HISTORY, **migraine))


@pytest.mark.parametrize("more", [{}, {"steps": {}}, {"edits": {"note": {"text": "a", "of": "b"}}}])
def test_a_decision_comes_apart_into_parts_that_can_be_told_and_joined(more):
    stored = json.loads(RELEASED.read_text("utf-8"))
    full = to_builtins(assess(stored).decision) | {"referrals": {"ent": {"when": "now"}}} | more
    decision = assess(stored | {"clinician_decision": full}).decision
    assert from_parts(parts(decision)) == decision
    assert all(all(describe(key, value)) for key, value in parts(decision).items())


@pytest.mark.parametrize(
    "decision",
    [{"referrals": {"ENT!": {}}}, {"sides": {"bpv": "left"}}, {"plan": "review"}, {"side": "up"},
     {"side": "left", "diagnoses": 3}, {"side": "left", "sides": []}, {"overruled": {"pulse": 1}},
     {"plan": [], "steps": 1}, {"language": "xx"}, {"side": "left", "diagnoses": [[]]},
     {"overruled": {"pulse": {"reason": "r", "urgency": "soon", "saw": {"pulse": []}}}}],
)  # fmt: skip
def test_a_faulty_decision_is_refused_in_words(decision):
    with pytest.raises(InputError):
        decided(RIGHT, **decision)


@pytest.mark.parametrize(
    ("seen", "rule", "then", "stands"),
    [
        ("pulse=36 ecg=normal", "pulse", "pulse=38", True),
        ("pulse=36 ecg=normal", "pulse", "smoker", True),
        ("pulse=36 ?ecg", "pulse", "ecg=normal", True),
        ("pulse=38 ecg=normal", "pulse", "pulse=30", False),
        ("pulse=48 ?ecg", "pulse", "pulse=128", False),
        ("pulse=36 ecg=normal", "pulse", "ecg=abnormal", False),
        ("pulse=36 ecg=normal", "pulse", "?ecg", False),
        ("pulse=36 ecg=normal", "pulse", "faint_feeling", False),
        ("INJURY", "recent_head_or_neck_injury", "days_since_injury=5", True),
        ("INJURY", "recent_head_or_neck_injury", "days_since_injury=1", False),
        ("INJURY", "recent_head_or_neck_injury", "takes_anticoagulant", False),
        ("INJURY", "recent_head_or_neck_injury", "medicines=apixaban", False),
        ("pulse=70", "pulse", "pulse=30", False),
    ],
)
def test_an_overruling_covers_what_it_saw_and_nothing_worse(seen, rule, then, stands):
    seen = seen.replace("INJURY", "recent_head_or_neck_injury days_since_injury=3 -injury_cleared")
    decision = decided(f"{RIGHT} {seen}", diagnoses=["bppv"], overruled={rule: "Why"}).decision
    result = assess(answers(f"{RIGHT} {seen} {then}") | {"clinician_decision": decision})
    planned = plan(result)
    assert (rule in [alert.rule for alert, _ in planned.overruled]) == stands
    assert (rule in [alert.rule for alert in planned.escalations]) != stands
    assert ("lapsed" in note(result)) != stands
    if planned.urgency == "emergency":
        assert result.repositioning is None and "BPPV" not in repr(handouts(result))


@pytest.mark.parametrize(
    "alarm", ["recent_head_or_neck_injury days_since_injury=3 -injury_cleared", "pulse=30 ?ecg"]
)
def test_treatment_follows_an_overruling(alarm):
    warned = assess(answers(f"{RIGHT} {alarm}"))
    reasons = dict.fromkeys((alert.rule for alert in warned.safety.escalations), "Cleared today")
    result = decided(f"{RIGHT} {alarm}", diagnoses=["bppv"], overruled=reasons)
    assert warned.repositioning is None and warned.repositioning_withheld
    assert result.repositioning.side == "right" and result.urgency == "emergency"
    first, second = note(result).splitlines()[:2]
    assert first.startswith("Diagnosis: Right posterior") and second.endswith("Cleared today")


def test_overruling_one_warning_lifts_no_other_objection():
    both = f"{RIGHT} pulse=30 ?ecg recent_head_or_neck_injury days_since_injury=20 -injury_cleared"
    assert decided(both, overruled={"pulse": "An athlete"}).repositioning is None


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("affected_side=left", {"menieres": "left", "bppv": "right"}),
        ("affected_side=left", {"vestibular_migraine": None, "bppv": "right"}),
        ("affected_side=left", {"menieres": None, "schwannoma": None}),
        ("dix_hallpike_side=both affected_side=left", {"bppv": "both", "menieres": None}),
        (
            "affected_side=left head_impulse=abnormal_one_side impulse_side=right",
            {"unilateral_vestibulopathy": "right", "menieres": "left"},
        ),
    ],
)
def test_each_diagnosis_has_its_own_side_and_none_is_guessed(more, expected):
    assert sides(decided(f"{RIGHT} {more}", diagnoses=list(expected))) == expected


def test_bppv_in_both_ears_is_not_cleared_after_one():
    both = f"{RIGHT} dix_hallpike_side=both affected_side=left"
    assert decided(both).repositioning.side == "left"
    one = decided(both, diagnoses=["bppv"], attempts=done("epley left resolved"))
    assert one.repositioning.side == "right" and "manoeuvre for the right ear" in note(one)
    two = done("epley left resolved", "epley right resolved")
    sheets = handouts(decided(both, diagnoses=["bppv"], attempts=two))
    assert [sheet.title.split()[-2] for sheet in list(sheets.values())[1:]] == ["left", "right"]


@pytest.mark.parametrize(
    ("tests", "attempt", "step"),
    [
        ("geotropic roll_stronger_side=right", "epley right resolved", "Lempert"),
        ("geotropic roll_stronger_side=right", "gufoni_apogeotropic right apogeotropic", "Lempert"),
        ("apogeotropic roll_stronger_side=left", "gufoni_geotropic right geotropic", "Gufoni"),
    ],
)  # fmt: skip
def test_a_corrected_canal_starts_treatment_afresh(tests, attempt, step):
    given = f"{HISTORY} turning_in_bed dix_hallpike=negative supine_roll={tests}"
    result = decided(given, diagnoses=["bppv"], attempts=done(attempt))
    first = next(each for each in plan(result).chosen if each.code == "bppv.first")
    assert first.text.startswith(step) and list(handouts(result)) == ["handout"]
    assert result.repositioning.variant == tests.split()[0]


def test_a_turn_to_geotropic_is_progress_and_not_resistance():
    given = f"{HISTORY} dix_hallpike=negative supine_roll=apogeotropic roll_stronger_side=left"
    tries = [
        f"gufoni_apogeotropic right {x}" for x in ("apogeotropic", "apogeotropic", "geotropic")
    ]
    result = decided(given, diagnoses=["bppv"], attempts=done(*tries))
    assert "repositioning_failed" not in result.answers and "Lempert" in note(result)


def test_each_referral_has_its_own_timing_and_question():
    own = {"ent": {"when": "within a day", "question": "Is it a fistula?"}}
    result = decided(RIGHT, diagnoses=["bppv", "unilateral_vestibulopathy"], referrals=own)
    letters = {name: letter.text for name, letter in papers(result).letters.items()}
    assert list(letters) == ["letter.ent", "letter.physiotherapy"]
    assert "within a day" in letters["letter.ent"] and "Is it a fistula?" in letters["letter.ent"]
    assert "woman within two weeks" in letters["letter.physiotherapy"]
    assert "fistula" not in letters["letter.physiotherapy"]


def test_an_emergency_with_two_different_dangers_goes_to_the_emergency_department():
    both = f"{HISTORY} age=70 spontaneous days_since_onset=2 attack_minutes=15 bleeding"
    assert list(papers(decided(both, diagnoses=["vascular"])).letters) == ["letter.stroke_team"]
    assert list(papers(decided(both, diagnoses=["arrhythmia"])).letters) == ["letter.emergency"]


def test_a_fallback_referral_is_not_promised_to_the_patient():
    text = repr(handout(decided(RIGHT, diagnoses=["bppv"], plan=["bppv.refer"])))
    assert "you may be referred" in text and "You are being referred" not in text


def test_a_suggestion_that_comes_after_the_plan_is_pointed_out_and_not_slipped_in():
    steps = {step.code: "accepted" for step in plan(decided(RIGHT, diagnoses=["bppv"])).chosen}
    assert not plan(decided(RIGHT, diagnoses=["bppv"], steps=steps)).new
    later = plan(decided(f"{RIGHT} takes_sedative", diagnoses=["bppv"], steps=steps))
    assert later.new and not any(step.chosen for step in later.new)


def test_an_accepted_step_gives_way_to_an_emergency_which_has_its_letter():
    steps = {step.code: "accepted" for step in plan(decided(RIGHT, diagnoses=["bppv"])).chosen}
    result = decided(f"{RIGHT} focal_neurology ?deficit_onset", diagnoses=["bppv"], steps=steps)
    assert {"review", "bppv.first"}.isdisjoint(step.code for step in plan(result).chosen)
    assert list(papers(result).letters) == ["letter.stroke_team"]


def test_the_patients_language_is_saved_and_used(tmp_path):
    assess(answers(RIGHT), language="de", save=tmp_path / "a.json")
    assert handout(assess(tmp_path / "a.json")).language == "de"
    assert handout(assess(tmp_path / "a.json", language="en")).language == "en"


def test_a_mistyped_code_is_named_and_the_decision_still_opens():
    steps = {"drug.asprin": "chosen", "reveiw": "declined", "driving": "chosen"}
    found = decided(RIGHT, diagnoses=["bppv"], steps=steps)
    assert record(found).unknown_codes == ("drug.asprin", "reveiw")
    assert [step.code for step in plan(found).chosen] == ["driving"]
    assert "drug.asprin" in note(found) and "drug.asprin" in detail(found)


@pytest.mark.parametrize("overruling", ["A rower", {"reason": "A rower", "urgency": "emergency"}])
def test_a_mistyped_rule_is_named_and_its_warning_stands(overruling):
    found = decided(f"{RIGHT} pulse=35", overruled={"pluse": overruling})
    assert record(found).unknown_rules == ("pluse",)
    assert "pulse" in [alert.rule for alert in plan(found).escalations]
    assert "pluse" in note(found) and "pluse" in detail(found)


def test_a_rule_that_does_not_apply_is_not_called_unknown():
    found = decided(RIGHT, overruled=dict.fromkeys(["pulse", "cause.vascular"], "Seen before"))
    assert record(found).unknown_rules == ()


def test_a_mistyped_rule_in_a_step_is_named():
    steps = dict.fromkeys(["incidental.pulse", "incidental.pluse"], "declined")
    assert record(decided(RIGHT, steps=steps)).unknown_codes == ("incidental.pluse",)


def test_the_command_warns_of_each_code_that_it_could_not_use(tmp_path):
    decision = {"diagnoses": ["bppv"], "plan": ["drug.asprin", "menieres.first", "review"]}
    file = tmp_path / "answers.json"
    file.write_text(json.dumps(answers(RIGHT) | {"clinician_decision": decision}))
    result = CliRunner().invoke(main, ["assess", str(file), "--json"])
    mistyped, not_offered = result.stderr.splitlines()
    assert result.exit_code == 0 and json.loads(result.stdout)
    assert "'drug.aspirin'" in mistyped and "'menieres.first'" in not_offered


@pytest.mark.parametrize(("rule", "is_mistyped"), [("pluse", True), ("pulse", False)])
def test_the_command_warns_of_a_mistyped_overruled_rule(tmp_path, rule, is_mistyped):
    decision = {"overruled": {rule: "A rower"}}
    file = tmp_path / "answers.json"
    file.write_text(json.dumps(answers(f"{RIGHT} pulse=35") | {"clinician_decision": decision}))
    result = CliRunner().invoke(main, ["assess", str(file), "--json"])
    assert result.exit_code == 0 and json.loads(result.stdout)
    if is_mistyped:
        (warning,) = result.stderr.splitlines()
        assert warning.startswith("'pluse'") and "'pulse'" in warning
    else:
        assert result.stderr == ""


def test_every_code_that_a_plan_offers_is_known():
    for shorthand in (RIGHT, "age=85 falls_last_year=3 course=single_ongoing days_since_onset=1"):
        offered = plan(decided(shorthand, diagnoses=[*DISORDERS]))
        given = [code for step in offered.steps for code in (step.code, *step.aliases)]
        found = decided(shorthand, plan=[*given, *(drug.code for drug in offered.drugs)])
        assert codes.unknown(found.decision) == ()
