"""Drugs for this patient at this stage. Each expected dose is that of the source beside it."""

import re

import pytest

import cupula
from consult.casebook import answers
from cupula.consult.treatment.plan import plan
from cupula.consult.treatment.regimens import Regimen, bundled
from cupula.consult.views import printing
from cupula.consult.views.handout import handouts
from cupula.consult.views.note import note, with_drug_options
from cupula.consult.views.referral import referral
from cupula.consult.views.risk_assessment import risk_assessment

REGIMENS = bundled().regimens
EXAMINED = "-motor_or_sensory_deficit -cerebellar_signs gait=normal nystagmus=none"
TIA = (
    "age=72 sex=male hypertension course=single_resolved spontaneous days_since_onset=1 "
    f"attack_minutes=20 onset_speed=sudden {EXAMINED}"
)
ATTACKS = (
    "age=42 sex=female course=recurrent days_since_onset=400 attack_minutes=180 spontaneous "
    f"attack_count=40 with_migraine migraine_history {EXAMINED}"
)
NEURITIS = (
    "age=40 sex=male course=single_ongoing rotational spontaneous hints_trained -skew "
    "nystagmus=unidirectional nystagmus_beats=left head_impulse=abnormal_one_side "
    "impulse_side=right finger_rub=normal -motor_or_sensory_deficit -cerebellar_signs gait=unsteady"
)


def assessed(shorthand, *diagnoses, chosen=(), overruled=None, **more):
    decision = {"diagnoses": diagnoses} if diagnoses else {}
    decision |= {"steps": {f"drug.{name}": "chosen" for name in chosen}} if chosen else {}
    decision |= {"overruled": overruled} if overruled else {}
    return cupula.assess(answers(shorthand) | more | {"clinician_decision": decision})


def offered(*arguments, **options):
    drugs = plan(assessed(*arguments, **options)).drugs
    return {drug.code.removeprefix("drug."): drug for drug in drugs}


def next_steps(drugs, purpose):
    title = bundled().purposes[purpose].title
    return [name for name, drug in drugs.items() if drug.is_next and drug.purpose == title]


def sheet(assessment, language="en"):
    return printing.as_text(handouts(assessment, language)["handout"])


def amounts(text):
    return [
        float(number)
        for number in re.findall(r"[\d.]+(?=(?:–[\d.]+)? m?g\b)|(?<=–)[\d.]+(?= m?g\b)", text)
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "glucose": [15, 20, 1],  # Northern Ireland Formulary 6.1.4
        "thiamine": [200],  # EFNS 2010, recommendation 5
        "aspirin": [300],  # NICE NG128 1.1.4
        "aciclovir": [800],  # Murakami 1997
        "prednisolone_zoster": [1, 60],  # with the ceiling for sudden hearing loss
        "prednisolone_hearing": [1, 60],  # NHS Highland, after ENT UK
        "prednisolone_neuritis": [50],  # Karlberg 2011
        "cyclizine": [50],  # Devon formulary 4.6
        "meclizine": [25, 100],  # US label, 2.1
        "prochlorperazine": [5, 12.5],  # UK leaflet; Therapeutic Guidelines
        "betahistine": [16, 24, 48],  # UK label, 4.2
        "injection_menieres": [62.5],  # Patel 2016
        "gentamicin": [40],
        "ibuprofen": [400],  # SIGN 155
        "sumatriptan": [50, 100, 300],  # Irish label, 4.2
        "propranolol": [40, 80, 160],  # UK label, 4.2
        "amitriptyline": [10, 30, 50],  # Steiner 2019, table 9; SIGN 155
        "candesartan": [8, 16],
        "topiramate": [25, 50],
        "flunarizine": [5, 10, 5],  # Irish label, 4.2
        "sertraline_pppd": [25, 50, 200],  # UK label, 4.2; Yu 2018
        "sertraline_panic": [25, 50, 200],
        "oxcarbazepine": [300],  # Bayer 2018
        "midodrine": [2.5, 10],  # UK label, 4.2
    }.items(),
)
def test_each_dose_is_its_sources(name, expected):
    regimen = REGIMENS[name]
    assert amounts(regimen.dose) == expected
    told = amounts(regimen.for_patient)
    assert told == expected[: len(told)], "the patient is told the starting dose"


def test_a_dose_that_was_not_seen_is_refused():
    with pytest.raises(ValueError, match="where it was seen"):
        Regimen(drug="Aspirin", medicine="aspirin", purpose="tia", source="memory", dose="1 mg")


def test_aspirin_comes_first_before_the_diagnosis_is_confirmed():
    found = assessed(TIA)
    first = plan(found).drugs[0]
    assert (first.code, first.window, first.chosen) == ("drug.aspirin", "At once", False)
    for paper in (note(found), referral(found), risk_assessment(found, None)["mitigation"]):
        assert "300 mg" in paper
    assert note(found).index("300 mg") < note(found).index("History")
    assert "300" not in sheet(found)


@pytest.mark.parametrize(
    ("shorthand", "more"),
    [
        ("takes_anticoagulant", {}),
        ("", {"medicines": "Eliquis 5 mg bd"}),
        ("bleeding", {}),
        ("severe_head_or_neck_pain", {}),
        ("recent_head_or_neck_injury days_since_injury=1", {}),
        ("course=single_ongoing", {}),
        ("cerebellar_signs", {}),
        ("glucose=2.8", {}),
        ("stroke_on_imaging", {}),  # the question takes in a bleed
        ("", {"medicines": "Allergies: Nurofen (anaphylaxis)"}),
    ],
)
def test_aspirin_is_withheld_though_it_was_chosen(shorthand, more):
    found = assessed(f"{TIA} {shorthand}", "vascular", chosen=["aspirin"], **more)
    (aspirin,) = (drug for drug in plan(found).drugs if drug.regimen.medicine == "aspirin")
    assert aspirin.withheld and not aspirin.chosen and not aspirin.dose
    assert "withheld" in note(found) and "withheld" in referral(found)
    assert "300" not in note(found).partition("Cupula")[0] + sheet(found)


def test_what_is_not_known_is_never_taken_as_absent():
    assert "an anticoagulant" not in offered(TIA)["aspirin"].to_exclude
    assert "an anticoagulant" in offered(f"{TIA} ?takes_anticoagulant")["aspirin"].to_exclude
    unsure = offered(f"{ATTACKS} ?pregnant", "vestibular_migraine")
    assert "pregnancy" in unsure["topiramate"].to_exclude
    for medicines, is_open in ((None, True), ("simvastatin", False), ("simvastatin; zzyzx", True)):
        drug = offered(ATTACKS, "vestibular_migraine", medicines=medicines)["propranolol"]
        assert ("a beta blocker" in drug.to_exclude) == is_open
        assert "asthma" in drug.to_exclude, "no list of medicines excludes an illness"
    assert "asthma" in with_drug_options(assessed(ATTACKS, "vestibular_migraine"))


@pytest.mark.parametrize(
    ("shorthand", "medicines", "withheld"),
    [
        ("pregnant", "none", {"ibuprofen", "candesartan", "topiramate", "flunarizine"}),
        ("age=70", "none", {"prochlorperazine", "sumatriptan"}),
        ("ecg=abnormal", "none", {"prochlorperazine", "propranolol", "amitriptyline"}),
        ("", "methotrexate 15 mg weekly", {"ibuprofen"}),
        ("", "propranolol 80 mg; bisoprolol", {"propranolol"}),
        ("", "amitriptyline 10 mg; citalopram", {"amitriptyline", "prochlorperazine"}),
        (
            "",
            "Allergies: aspirin (wheeze), beta-blockers, penicillin",
            {"ibuprofen", "propranolol"},
        ),
        ("", "Allergies: NSAIDs, triptans, carbamazepine", {"ibuprofen", "sumatriptan"}),
        ("previous_stroke", "none", {"sumatriptan"}),
        ("", "Ventolin inhaler", {"propranolol"}),
        ("", "Xalatan eye drops", {"cyclizine", "meclizine", "amitriptyline", "topiramate"}),
        ("", "verapamil 120 mg", {"propranolol"}),
        ("", "citalopram", {"prochlorperazine", "amitriptyline"}),
        ("", "co-careldopa", {"prochlorperazine", "flunarizine"}),
        ("", "none", set()),
    ],
)
def test_the_record_withholds(shorthand, medicines, withheld):
    drugs = offered(f"{ATTACKS} {shorthand}", "vestibular_migraine", medicines=medicines)
    assert {name for name, drug in drugs.items() if drug.withheld} == withheld


@pytest.mark.parametrize("diagnosis", sorted({d for r in REGIMENS.values() for d in r.diagnoses}))
def test_no_drug_is_chosen_in_advance(diagnosis):
    given = answers(f"{ATTACKS} days_since_onset=2")
    decision = {"diagnoses": [diagnosis], "plan_accepted": True}
    found = cupula.assess(given | {"clinician_decision": decision})
    assert not any(drug.chosen for drug in plan(found).drugs)
    assert not re.search(r"\d mg", sheet(found))


def test_a_chosen_drug_reaches_every_paper_in_the_patients_language():
    found = assessed(ATTACKS, "vestibular_migraine", chosen=["amitriptyline"])
    for paper in (note(found), referral(found), sheet(found), sheet(found, "de")):
        assert "10 mg" in paper and "ropranolol" not in paper
    assert "diary" in {step.code for step in plan(found).chosen}


def test_a_choice_lapses_and_the_note_says_so():
    found = assessed(f"{ATTACKS} pregnant", "vestibular_migraine", chosen=["topiramate"])
    assert "topiramate is withheld" in note(found) and "opiramate" not in sheet(found)


def test_two_drugs_that_are_chosen_together_are_checked_against_each_other():
    def cautions(*chosen):
        drugs = offered(ATTACKS, "vestibular_migraine", chosen=chosen, medicines="none")
        return " ".join(drugs[chosen[0]].cautions)

    assert not cautions("prochlorperazine")
    assert "Cyclizine" in cautions("prochlorperazine", "cyclizine")
    assert "QT" in cautions("prochlorperazine", "amitriptyline")


def test_the_next_step_follows_what_was_tried():
    def after(tried, **more):
        return next_steps(offered(f"{ATTACKS} {tried}", "menieres", **more), "menieres")

    assert after("") == after("tried_betahistine=helped") == ["betahistine"]
    assert after("tried_betahistine=failed") == ["thiazide", "injection_menieres"]
    assert after("tried_betahistine=not_tolerated", medicines="Serc") == after(
        "tried_betahistine=failed"
    )
    exhausted = "tried_betahistine=failed tried_thiazide=failed tried_intratympanic_steroid=failed"
    assert after(exhausted) == ["gentamicin"]
    assert not next_steps(offered(ATTACKS, "orthostatic"), "standing")
    assert next_steps(
        offered(f"{ATTACKS} tried_standing_measures=failed", "orthostatic"), "standing"
    )


def test_a_drug_in_use_is_judged_and_not_withheld_for_being_itself():
    drugs = offered(ATTACKS, "vestibular_migraine", medicines="propranolol 80 mg")
    assert next_steps(drugs, "migraine") == ["propranolol"] and drugs["propranolol"].cautions
    drugs = offered(f"{ATTACKS} pregnant", "vestibular_migraine", medicines="Topamax")
    assert "review" in drugs["topiramate"].withheld[-1]
    assert next_steps(drugs, "migraine") == ["propranolol", "amitriptyline"]


def test_a_failed_preventive_makes_the_referral_due():
    def referred(tried):
        planned = plan(assessed(f"{ATTACKS} {tried}", "vestibular_migraine"))
        return [each.service for each in planned.referrals]

    assert (referred(""), referred("tried_propranolol=failed")) == ([], ["neurology"])


@pytest.mark.parametrize(
    ("days", "medicines"),
    [
        (2, {"prednisolone", "cyclizine", "meclizine", "prochlorperazine"}),
        (5, {"cyclizine", "meclizine", "prochlorperazine"}),
        (56, set()),
    ],
)
def test_neuritis_is_treated_by_its_stage(days, medicines):
    planned = plan(assessed(f"{NEURITIS} days_since_onset={days}", "unilateral_vestibulopathy"))
    assert {drug.regimen.medicine for drug in planned.drugs} == medicines
    codes = {step.code for step in planned.chosen}
    assert ("short_suppressants" in codes) == (days < 8) and "rehabilitation" in codes


def test_sudden_deafness_has_its_diagnosis_its_steroid_and_its_window():
    deaf = (
        "age=50 sex=male sudden_hearing_loss one_sided_ear hearing_problems finger_rub=left "
        f"course=single_resolved days_since_onset=3 attack_minutes=120 {EXAMINED}"
    )
    assert assessed(deaf).differential[0].diagnosis == "sudden_deafness"
    for found in (assessed(deaf), assessed(deaf, "labyrinthitis")):
        for paper in (note(found), referral(found)):
            assert "60 mg" in paper and "14 days" in paper
    assert offered(f"{deaf} conductive_loss")["prednisolone_hearing"].withheld
    assert "injection_hearing" in offered(f"{deaf} days_since_onset=21", "sudden_deafness")
    both = offered(f"{deaf} otoscopy=vesicles", "ramsay_hunt").values()
    assert [drug.regimen.medicine for drug in both].count("prednisolone") == 1


def test_an_overruled_warning_takes_its_drug_with_it():
    rules = dict.fromkeys((a.rule for a in assessed(TIA).safety.escalations), "A typical attack")
    assert "aspirin" in offered(TIA, "menieres")
    assert "aspirin" not in offered(TIA, "menieres", overruled=rules)


@pytest.mark.parametrize(("medicine", "has_level"), [("topiramate", False), ("phenytoin", True)])
def test_a_level_is_measured_only_where_it_is_of_use(medicine, has_level):
    found = assessed(f"{ATTACKS} unsteady", "drug_or_alcohol", medicines=medicine)
    codes = {step.code for step in plan(found).chosen}
    assert bool(codes & {"level", "drug_levels"}) == has_level


def test_a_persistent_illness_is_no_ban_on_driving():
    chronic = f"age=44 sex=male course=chronic days_since_onset=300 {EXAMINED}"
    assert "Do not drive" not in sheet(assessed(chronic, "functional_dizziness"))


@pytest.mark.parametrize("listed", ["Allergies: aspirin", "ramipril\nAllergies\nASS (Exanthem)"])
def test_an_allergy_on_the_list_withholds_the_drug(listed):
    result = assessed(TIA, "vascular", chosen=["aspirin"], medicines=listed)
    assert not any(drug.chosen or drug.dose for drug in plan(result).time_critical)
    assert "300" not in note(result) + referral(result) + sheet(result)


def test_an_allergy_to_a_related_drug_withholds_it():
    drugs = offered(ATTACKS, "vestibular_paroxysmia", medicines="Allergies: Tegretol (SJS)")
    assert drugs["oxcarbazepine"].withheld


def test_a_medicine_that_was_not_recognised_is_named_beside_the_dose():
    found = assessed(f"{TIA} ?takes_anticoagulant", medicines="ramipril; apixiban 5 mg")
    assert "apixiban" in plan(found).drugs[0].cautions[-1]


def test_a_drug_of_a_class_that_is_in_use_is_not_withheld_for_being_itself():
    thiazide = offered(ATTACKS, "menieres", medicines="indapamide")["thiazide"]
    assert thiazide.in_use and not thiazide.withheld


@pytest.mark.parametrize(
    ("diagnosis", "medicine"),
    [("wernicke", "thiamine"), ("ramsay_hunt", "aciclovir"), ("sudden_deafness", "prednisolone")],
)
def test_a_maintenance_dose_does_not_hold_back_time_critical_treatment(diagnosis, medicine):
    drugs = offered(f"{NEURITIS} days_since_onset=2", diagnosis, medicines=medicine).values()
    (drug,) = (each for each in drugs if each.regimen.medicine == medicine)
    assert drug.dose and "twice" not in drug.cautions[0]


def test_a_dose_by_weight_has_a_ceiling():
    assert all("at most" in each.dose for each in REGIMENS.values() if "mg/kg" in each.dose)


@pytest.mark.parametrize(("ecg", "is_first"), [("?ecg", True), ("ecg=normal", False)])
def test_a_test_that_decides_safety_and_was_not_done_is_ticked_first(ecg, is_first):
    faint = (
        "age=19 sex=female syncope_or_chest_pain chest_symptom=faint faint_setting=provoked "
        "course=single_resolved days_since_onset=0.1 pulse=70 systolic_bp=110 glucose=5 "
        f"standing_systolic_bp=110 -heart_murmur nothing_else {EXAMINED} {ecg}"
    )
    ticked = [step.code for step in plan(assessed(faint)).chosen if not step.fixed]
    assert (ticked[0] == "ecg") == is_first


def test_drug_options_are_on_the_screen_and_on_no_paper():
    result = assessed(ATTACKS, "vestibular_migraine")
    assert "ropranolol" in with_drug_options(result)
    assert "ropranolol" not in note(result) + referral(result) + sheet(result)
