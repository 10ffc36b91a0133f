"""The track record, the cohort and the learning. Every patient here is simulated."""

import re
import shutil
from datetime import timedelta

import pandas as pd
import pytest
from msgspec.structs import replace
from statsmodels.stats.proportion import proportion_confint

from clinic.steps import ADMINISTRATOR, CLINICIAN, seen
from cupula.cohort.read import read_cohort
from cupula.consult.consultation import consultation
from cupula.consult.decision import Decision
from cupula.consult.prognosis import prognosis
from cupula.errors import InputError
from cupula.forms.catalogue import in_group
from cupula.registry import example, learning, patients, signing, timeline, visits
from cupula.registry.database import Clinic
from cupula.registry.track_record import misses, track_record
from cupula.simulate.patients import PATIENTS
from web.reader import Page


def test_the_ranking_is_kept_from_before_the_diagnosis(tx):
    visit = seen(tx, "1", "bppv", "vascular", sign=False)
    before = visit.ranked
    assert (before.first_three[0], before.urgency) == ("bppv", "routine")
    assert visit.urgency in ("emergency", "urgent")  # the diagnosis itself escalates
    stroke = tx.consultation(None).read(PATIENTS["stroke"].answers)
    for decision in (Decision(), Decision(("vascular",))):
        visits.save(tx, visit, replace(visit.content, answers=stroke, decision=decision))
    signing.sign(tx, visit)
    assert visit.ranked == before


def test_the_track_record_counts_what_happened(tx):
    today, tx.now = tx.now, tx.now - timedelta(weeks=20)
    cases = [("bppv", "bppv")] * 3 + [("bppv", "vascular"), ("stroke", "vascular"), ("bppv", "")]
    for number, (like, final) in enumerate(cases):
        visit = seen(tx, str(number), like)
        if final:
            signing.set_final_diagnosis(tx, visit, final)
    ears = [seen(tx, f"N{n}", "neuritis", "unilateral_vestibulopathy") for n in range(4)]
    tx.now = today
    seen(tx, "not yet due")
    for visit, gain in zip(ears, ("0.70", "0.69", "0.5"), strict=False):
        day = visit.forecast.onset + timedelta(weeks=10)
        timeline.enter(tx, visit.patient, str(day), {"gain_left": gain})
    found = track_record(tx)
    first, (band,), (miss,) = found.overall.first, found.recovery, misses(tx)
    assert (first.count, first.of) == (4, 5)
    wilson = proportion_confint(4, 5, method="wilson")
    assert (first.interval.low, first.interval.high) == pytest.approx(wilson)
    assert (miss.patient.number, miss.final_diagnosis) == ("3", "vascular")
    assert miss.ranked.escalation == "routine"
    shares = (found.dangerous_escalated, band.observed, found.lost_gains, found.lost_diagnoses)
    assert [(each.count, each.of) for each in shares] == [(1, 2), (1, 3), (1, 4), (5, 10)]
    assert band.predicted == pytest.approx(prognosis(0.42).probability)


def test_one_patients_visits_narrow_no_interval(tx):
    for _ in range(5):
        signing.set_final_diagnosis(tx, seen(tx, "1"), "bppv")
    low, _ = proportion_confint(1, 1, method="wilson")
    assert track_record(tx).overall.first.interval.low == pytest.approx(low)


def test_the_export_has_no_identifier_date_or_free_text(clinic, folder, run, tmp_path):
    out = tmp_path / "table.csv"
    assert "No visit" in run("clinic", "export", folder, "--out", out, status=2).output
    with clinic.writing(CLINICIAN) as tx:
        signing.set_final_diagnosis(tx, seen(tx, "ZX-9001", age=97), "bppv")
        seen(tx, "ZX-9002", sign=False)
        visit = seen(tx, "ZX-9001", "neuritis", sign=False)
        visits.save(tx, visit, replace(visit.content, decision=Decision((), comment="Zebra")))
        signing.sign(tx, visit)
        visits.amend(tx, visit, "Zebra")
        visits.save(tx, visit, replace(visit.content, answers={"age": 20}))
    run("clinic", "export", folder, "--out", out)
    codebook = tmp_path / "table.codebook.toml"
    assert not re.search(
        f"ZX|900|Zebra|doctor\\b|1968|{tx.today.year}", out.read_text() + codebook.read_text()
    )
    table = pd.read_csv(out).sort_values("age")
    assert table[["id", "age"]].to_numpy().tolist() == [[1, 46], [1, 90]]
    assert table.diagnosis.fillna("").tolist() == ["", "bppv"] and out.stat().st_mode & 0o077 == 0
    cohort = read_cohort(out, codebook=codebook)
    assert not cohort.problems and not cohort.find("cupula_first") and cohort.find("course")
    codebook.write_text(codebook.read_text() + "# my own edit")
    assert "--force" in run("clinic", "export", folder, "--out", out, status=2).output


@pytest.fixture(scope="module")
def a_year(empty, tmp_path_factory):
    folder = shutil.copytree(empty, tmp_path_factory.mktemp("year") / "clinic")
    with Clinic(folder) as clinic, clinic.writing(ADMINISTRATOR) as tx:
        tx.settings.is_example = True
        example.fill(tx)
    return folder


class TestAfterAYear:
    @pytest.fixture
    def folder(self, a_year, tmp_path):
        return shutil.copytree(a_year, tmp_path / "clinic")

    def test_the_example_shows_everything_and_opens_in_studies(self, doctor):
        worklist = Page.open(doctor, "/patients").text
        for words in (
            "Told to get help",
            "Feeling worse",
            "Review due",
            "gain due",
            "diagnosis due",
        ):
            assert words in worklist
        page = Page.open(doctor, "/track-record")
        for words in ("are simulated", "not an independent test", "Not escalated SIM-0002"):
            assert words in page.text
        opened = page.press("Open in Studies").text
        assert "202 rows" in opened and "Simulated" in opened

    def test_a_better_model_is_adopted_for_new_visits_and_can_be_left(self, clinic, chief):
        page = Page.open(chief, "/admin/models").press("Update and test").press("Adopt clinic-1")
        assert "So far there are 0" in page.press("Update and test").text  # it has seen them all
        with clinic.writing(CLINICIAN) as tx:
            answers = example.LOOKS_LIKE_MIGRAINE
            ranked = seen(tx, "1", "functional", **answers).ranked
            assert (ranked.model, ranked.first_three[0]) == ("clinic-1", "vestibular_migraine")
            waiting = visits.current(tx, patients.find(tx, "SIM-0003").id)
            assert waiting.model_id is None
        assert "Go back to clinic-1" in page.press("Go back to history").text
        with clinic.writing(CLINICIAN) as tx:
            ranked = seen(tx, "2", "functional", **answers).ranked
            assert (ranked.model, ranked.first_three[0]) == ("history", "functional_dizziness")

    def test_the_safety_rules_do_not_change_with_the_model(self, tx):
        learned = tx.consultation(learning.keep(tx, learning.trial(tx)).id)
        assert not learned.model.earns_percentages
        for patient in PATIENTS.values():
            for flag in ({}, *({name: True} for name in in_group("safety", "screen"))):
                answers = learned.read(patient.answers | flag)
                before, after = (each.step(answers).safety for each in (consultation(), learned))
                assert {a.rule for a in before.escalations} <= {a.rule for a in after.escalations}
                assert before.urgency == after.urgency or after.escalated


def test_a_model_that_has_only_learned_noise_cannot_be_adopted(tx):
    for number in range(40):
        final = "bppv" if number % 8 else ("panic", "menieres")[number % 16 // 8]
        signing.set_final_diagnosis(tx, seen(tx, str(number), age=30 + number), final)
    row = learning.keep(tx, learning.trial(tx))
    assert row.comparison.new.estimate <= row.comparison.current.estimate == 35 / 40
    with pytest.raises(InputError, match="has not beaten"):
        learning.adopt(tx, row)
    ahead = replace(row.comparison, lead=replace(row.comparison.lead, low=0.1), dangerous_current=1)
    assert not ahead.is_better and replace(ahead, dangerous_new=1).is_better
