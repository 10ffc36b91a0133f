"""A site's own knowledge, and the document in which a clinician reviews all of it."""

import json
import re

import pytest

import cupula
from consult.test_drugs import ATTACKS, TIA, assessed, offered, sheet
from cupula import knowledge
from cupula.consult import local
from cupula.consult.review.conditions import in_words
from cupula.consult.review.layout import Bullet
from cupula.consult.safety import BOOK
from cupula.consult.treatment.regimens import bundled
from cupula.consult.views.papers import papers

NAME = 'name = "St Anne’s <b>"\n'
CHANGES = """
emergency_number = "112"
services.stroke_team = "the TIA clinic (bleep 41)"
rules.possible_tia.instruction = "Phone 2222."
regimens.meclizine.unavailable = "Not sold here."
regimens.betahistine = { dose = "24 mg twice a day", source = "formulary", withhold = ["older"] }

[regimens.cinnarizine]
drug = "Cinnarizine"
medicine = "cinnarizine"
purpose = "vertigo"
diagnoses = ["menieres"]
source = "formulary"
withhold = ["parkinsonism"]
caution = []
"""


@pytest.fixture
def site(tmp_path):
    """Write a site's file, and use its folder."""

    def use(text=CHANGES, encoding="utf-8"):
        (tmp_path / "site.toml").write_text(NAME + text, encoding)
        cupula.use_knowledge(tmp_path)
        return tmp_path

    yield use
    cupula.use_knowledge(None)


@pytest.fixture(scope="module")
def document():
    return cupula.review_knowledge()


def test_its_doses_and_drugs_replace_ours(site):
    site()
    drugs = offered(ATTACKS, "menieres")
    assert "meclizine" not in drugs and "parkinsonism" in drugs["cinnarizine"].to_exclude
    assert (
        drugs["betahistine"].dose == "24 mg twice a day"
        and "St Anne" in drugs["betahistine"].regimen.citation
    )
    assert offered(f"{ATTACKS} age=70", "menieres")["betahistine"].withheld
    told = sheet(assessed(ATTACKS, "menieres", chosen=["betahistine"]), "de")
    assert "Betahistine" in told and "16 mg" not in told, "our dose must not reach their patient"
    cupula.use_knowledge(None)
    assert offered(ATTACKS, "menieres")["betahistine"].dose.startswith("16 mg")


def test_every_paper_names_it(site):
    site()
    written = papers(assessed(TIA, "vascular"))
    letter, handout = written.letters["letter.stroke_team"], written.sheets["handout"]
    for text in (written.note.text, letter.text, handout.text, written.detail, str(written.fhir)):
        assert "St Anne’s" in text
    assert "bleep 41" in letter.text and "2222" in written.note.text and "112" in handout.text
    assert "Anne’s <b>" not in letter.html + handout.html


def test_it_is_inside_the_version(site):
    versions = [assessed(TIA).knowledge_version]
    for text in (CHANGES, CHANGES.replace("24 mg", "42 mg"), f"# a remark\n{CHANGES}"):
        folder = site(text)
        versions.append(assessed(TIA).knowledge_version)
    assert len({*versions}) == 3 and versions[1] == versions[3]
    (folder / "de.po").write_text('msgid "Your medicine"\nmsgstr "Arznei"\n', "utf-8")
    site()
    assert assessed(TIA).knowledge_version not in versions
    assert "Arznei" in sheet(assessed(TIA, "vascular", chosen=["aspirin"]), "de")


def test_a_review_covers_only_the_version_that_was_read(site):
    folder = site()
    with pytest.raises(cupula.InputError, match="not version"):
        cupula.sign_knowledge(folder, by="The lead clinician", version=knowledge.version())
    cupula.sign_knowledge(folder, by="The lead clinician", version=local.current().version)
    site()
    assert "reviewed by The lead clinician" in assessed(TIA).knowledge_site
    site(CHANGES.replace("24 mg", "240 mg"))
    assert "not been reviewed" in assessed(TIA).knowledge_site
    summary = cupula.check_knowledge(folder)
    assert not summary.is_reviewed and len(summary.reviews) == 1


def test_a_site_cannot_weaken_a_rule_or_shed_a_contraindication(site):
    with pytest.raises(cupula.InputError, match="less urgent"):
        site('rules.possible_tia = { instruction = "Wait.", urgency = "soon" }')
    for change in ('when = "False"', "eases = []", 'action = "Send home."'):
        with pytest.raises(cupula.InputError, match="unknown field"):
            site(f'[rules.possible_tia]\ninstruction = "Wait."\n{change}')
    with pytest.raises(cupula.InputError, match="cannot be changed"):
        site('risks.anticoagulant = { text = "none", when = "False" }')
    site("""
        regimens.aspirin = { withhold = [], unavailable = "No." }
        [regimens.ours]
        drug = "ASA"
        source = "formulary"
        medicine = "Aspirin"
        purpose = "tia"
        diagnoses = ["vascular"]
        withhold = []
        caution = []
    """)
    assert list(offered(TIA)) == ["ours"]
    assert all(drug.withheld for drug in offered(f"{TIA} takes_anticoagulant").values())
    site('regimens.aspirin.follow_up = "With food."')
    assert offered(TIA)["aspirin"].regimen.follow_up.startswith(
        "Only once every symptom has resolved"
    )
    site('regimens.aspirin.unavailable = "Left to the stroke team."')
    assert "Left to the stroke team" in papers(assessed(TIA)).note.text


def test_a_site_can_make_a_rule_graver(site):
    patient = f"{ATTACKS} one_sided_ear"
    (alert,) = assessed(patient).safety.escalations
    site(f'rules.{alert.rule} = {{ instruction = "Today.", urgency = "urgent" }}')
    assert (alert.urgency, assessed(patient).urgency) == ("soon", "urgent")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("emergency_number = 1 1 2", "line 2"),
        ('emergency = "112"', "unknown field `emergency`"),
        ('emergency_number = ""', "one line of text.*emergency_number"),
        ('services.stroke = "x"', "stroke_team"),
        ('rules.posible_tia.instruction = "x"', "possible_tia"),
        ('regimens.betahistine.dose = "8 mg"', "needs a `source`"),
        ('regimens.betahistin = { dose = "8 mg", source = "x" }', "'betahistine'"),
        ('regimens.betahistine = { dose = 8, source = "x" }', "betahistine.*dose"),
        ('regimens.betahistine = { dose = "your dose", source = "x" }', "no amount"),
        ('regimens.betahistine.drug = "Warfarin"', "cannot be changed"),
        ('regimens.betahistine.withhold = ["pregnant"]', "'pregnancy'"),
        ('regimens.betahistine.withhold = "older"', "lists of names"),
        ('regimens.new.drug = "New"', "must list its risks"),
        ('risks.old = { text = "old", when = "agee > 80" }', "risks.old.*agee"),
        ('risks.old = { text = "old", when = "age >" }', "risks.old"),
        ('risks.old = { text = "old", when = "age is 3" }', "risks.old"),
        (f'risks.old = {{ text = "old", when = "{"not " * 5000}fever" }}', "risks.old"),
        ("a = " + "[" * 5000, "site.toml"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_named_and_nothing_is_used(site, text, message):
    with pytest.raises(cupula.InputError, match=message):
        site(text)
    assert assessed(TIA).knowledge_site == ""


def test_other_ways_of_saving_and_other_files(site):
    folder = site(CHANGES.replace("\n", "\r\n").replace('"112"', "112"), "utf-8-sig")
    assert local.current().emergency_number == "112"
    with pytest.raises(cupula.InputError, match="UTF-8"):
        site(encoding="cp1252")
    (folder / "safety.toml").touch()
    with pytest.raises(cupula.InputError, match=r"safety\.toml"):
        site()


def test_the_commands(run, tmp_path):
    folder, out, case = tmp_path / "site", tmp_path / "review.html", tmp_path / "case.json"
    run("knowledge", "start", folder, "--name", 'The "Clinic" <i>')
    run("knowledge", "start", folder, "--name", "Another", status=2)
    file = folder / "site.toml"
    examples = re.sub(r"^# (\[|\w+ = )", r"\1", file.read_text("utf-8"), flags=re.M)
    file.write_text(examples.replace("your dose", "8 mg"), "utf-8")
    summary = json.loads(run("knowledge", "check", folder, "--json").stdout)
    assert any("8 mg" in change and "16 mg" in change for change in summary["changes"])
    run("knowledge", "--knowledge", folder, "--out", out)
    assert summary["version"] in out.read_text("utf-8") and "<i>" not in out.read_text("utf-8")
    run("knowledge", "sign", folder, "--by", "A reviewer", "--version", summary["version"])
    case.write_text("{}")
    assert "A reviewer" in run("assess", case, "--knowledge", folder).stdout
    assert "A reviewer" in run("--knowledge", folder, "assess", case).stdout
    assert "A reviewer" not in run("assess", case).stdout
    assert "site.toml" in run("serve", "--knowledge", tmp_path, status=2).output


def test_the_document_holds_every_rule_criterion_plan_and_dose(document):
    wanted = [
        text for rule in BOOK.rules.values() for text in (rule.reason, rule.action, rule.source)
    ]
    wanted += [text for each in bundled().regimens.values() for text in (each.dose, each.citation)]
    for name, disorder in knowledge.read_all("disorders").items():
        wanted += [text for each in disorder.get("criteria", ()) for text, _ in each["items"]]
        steps = knowledge.read(f"care/{name}")["plan"]["steps"].values()
        wanted += [step.get("text", "") for step in steps if "uses" not in step]
    assert [text for text in wanted if " ".join(text.split()) not in document] == []


def test_the_document_holds_no_code_and_defines_its_terms(document):
    assert re.findall(r"found\(|known\(|takes\(| [=!<>]= ", document) == []
    defined = set(re.findall(r"^  ‹(.+?)›:", document, re.M))
    assert set(re.findall("‹(.+?)›", document)) - defined == {"term"}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("age >= 65 and not diabetes", Bullet("Age at least 65 years AND Diabetes: no")),
        ("sex != 'male'", Bullet("Sex is not “Male”")),
        ("not found(age < 50 or smoker)", Bullet("no record of (Age under 50 years OR Smoker)")),
        ("not recent or smoker", Bullet("any of", (Bullet("not ‹recent›"), Bullet("Smoker")))),
        (
            "smoker and (diabetes or takes('aspirin'))",
            Bullet("all of", (Bullet("Smoker"), Bullet("Diabetes OR takes aspirin"))),
        ),
    ],
)
def test_conditions_keep_their_meaning_in_words(condition, expected):
    assert in_words(condition) == expected


def test_a_new_purpose_does_not_shed_a_medicines_contraindications(site):
    site("""
        [regimens.own]
        drug = "Ibuprofen"
        medicine = "Nurofen"
        purpose = "vertigo"
        diagnoses = ["vestibular_migraine"]
        source = "formulary"
        withhold = []
        caution = []
    """)
    for more in ("warfarin", "Allergies: naproxen"):
        drugs = offered(ATTACKS, "vestibular_migraine", medicines=more).values()
        assert [bool(each.withheld) for each in drugs if each.regimen.medicine == "ibuprofen"] == [
            True
        ]


def test_a_contraindication_cannot_be_listed_as_a_caution(site):
    with pytest.raises(cupula.InputError, match="anticoagulant"):
        site('regimens.aspirin.caution = ["anticoagulant"]')
