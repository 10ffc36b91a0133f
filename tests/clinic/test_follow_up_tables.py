"""The clinic's patients over time, as tables for studies. Every patient here is simulated."""

import io
import re
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest
from msgspec import structs

import cupula
from clinic.steps import CLINICIAN, seen
from cupula.consult.decision import Attempt
from cupula.consult.treatment.manoeuvres import MANOEUVRES, described
from cupula.files import NamedBytes
from cupula.registry import follow_up, signing, timeline, visits

NEURITIS = ("neuritis", "unilateral_vestibulopathy")


def ago(tx, days):
    return replace(tx, now=tx.now - timedelta(days))


def measured(tx, visit, **typed):
    timeline.enter(tx, visit.patient, str(tx.today), typed)


def treated(tx, number, manoeuvre="epley", **answers):
    visit = seen(tx, number, sign=False, **answers)
    decision = structs.replace(visit.content.decision, attempts=(Attempt(manoeuvre, "right"),))
    visits.save(tx, visit, structs.replace(visit.content, decision=decision))
    signing.sign(tx, visit)


def exported(tx, *chosen):
    return pd.read_csv(io.BytesIO(follow_up.table_and_codebook(tx, *chosen)[0]))


def test_the_affected_ear_is_followed_in_days_from_onset(tx):
    visit = seen(ago(tx, 100), "ZX-1", *NEURITIS, days_since_onset=4, gain_days=3)
    measured(ago(tx, 400), visit, gain_left="0.99")
    measured(ago(tx, 60), visit, gain_left="0.2", treatment="Zebra tea")
    timeline.strike(tx, next(x for x in timeline.valid(tx, visit.patient_id) if x.value == 0.2))
    measured(ago(tx, 30), visit, gain_left="0.98", gain_right="0.9", dhi="20")
    measured(ago(tx, 30), seen(ago(tx, 50), "ZX-2"), gain_left="0.5", dhi="30")
    table = exported(tx, "gain")
    assert table[["days_from_onset", "gain"]].to_numpy().tolist() == [[3, 0.42], [74, 0.98]]
    assert not re.search(f"(?i)ZX|zebra|{tx.today.year}", table.to_csv())
    assert sorted(exported(tx, "dhi").dhi) == [20, 30]
    assert exported(tx, "dhi", "bppv").days_from_first_visit.tolist() == [20]


def test_a_review_is_no_recurrence(tx):
    for age in (51, 52, 53, 54):
        treated(ago(tx, 200), str(age), age=age)
    treated(ago(tx, 193), "51", days_since_onset=20)
    seen(ago(tx, 150), "51", days_since_onset=60)
    seen(ago(tx, 100), "52", days_since_onset=3)
    treated(ago(tx, 50), "53", days_since_onset=170)
    treated(ago(tx, 10), "recent")
    table = exported(tx, "recurrence").sort_values("age")
    assert table.days.tolist() == [180, 97, 150, 180]
    assert table.recurred.tolist() == ["no", "yes", "yes", "no"]
    assert (table.given_epley_manoeuvre == "yes").all()


def test_a_treatment_column_is_named_by_its_code(tx):
    treated(tx, "1")
    visit = seen(tx, "2", "menieres", "menieres", sign=False)
    steps = dict.fromkeys(("drug.thiazide", "drug.gentamicin"), "chosen")
    decision = structs.replace(visit.content.decision, steps=steps)
    visits.save(tx, visit, structs.replace(visit.content, decision=decision))
    signing.sign(tx, visit)
    for patient_id in (1, 2):
        timeline.observe(tx, patient_id, tx.today, "dhi", 20)

    def given():
        return set(exported(tx, "dhi").filter(like="given_"))

    assert given() == {"given_epley_manoeuvre", "given_thiazide", "given_intratympanic_gentamicin"}
    timeline.strike(tx, timeline.valid(tx, 1)[0])
    assert "given_epley_manoeuvre" not in given()


@pytest.mark.parametrize("name", MANOEUVRES)
def test_a_manoeuvre_is_shown_by_its_title_and_exported_by_its_code(clinic, doctor, name):
    as_released = f"{name.title()} manoeuvre, right ear"
    with clinic.writing(CLINICIAN) as tx:
        treated(tx, "1", name)
        timeline.observe(tx, 1, tx.today, "dhi", 20)
        assert as_released in [row.words for row in timeline.valid(tx, 1)]
        assert [*exported(tx, "dhi").filter(like="given_")] == [f"given_{name}_manoeuvre"]
    page = doctor.get("/patients/1").text
    assert page.count(described(name, "right")) >= 2  # on the chart, and in the list
    assert as_released not in page


def test_the_tables_go_into_their_studies(clinic, folder, run, tmp_path):
    with clinic.writing(CLINICIAN) as tx:
        for n in range(21):
            visit = seen(
                ago(tx, 200), f"N{n}", *NEURITIS, days_since_onset=5, gain_left=0.3 + n / 100
            )
            measured(ago(tx, 135), visit, gain_left=f"{0.5 + n / 100 + n % 4 / 20:.2f}")
            seen(ago(tx, 200), f"B{n}", age=40 + n)
            if n % 3 == 0:
                seen(ago(tx, 150 - n), f"B{n}", days_since_onset=1)
        files = follow_up.table_and_codebook(tx, "recurrence")
    run("clinic", "export", folder, "--table", "gain", "--out", tmp_path / "gain.csv")
    course = cupula.fit_trajectory(
        tmp_path / "gain.csv", "days_from_onset", "gain", codebook=tmp_path / "gain.codebook.toml"
    )
    assert (course.results.patients, course.results.when) == (21, "week 10")
    table, codebook = NamedBytes("r.csv", files[0]), NamedBytes("r.toml", files[1].encode())
    risk = cupula.fit_risk(
        table, "recurred", time="days", horizon=120, codebook=codebook, resamples=5
    )
    assert risk.results.time_to_event.events == 7


def test_the_web_offers_each_table(clinic, doctor):
    with clinic.writing(CLINICIAN) as tx:
        seen(tx, "1", *NEURITIS)
    assert 'value="recurrence"' in doctor.get("/track-record").text
    assert "days_from_onset" in doctor.post("/cohort/table", data={"table": "gain"}).text
    for address in ("/cohort/table", "/cohort/study"):
        assert doctor.post(address, data={"table": "recurrence"}).status_code == 400


def test_an_unknown_table_or_diagnosis_is_refused(tx):
    for chosen in (("gains",), ("gain", "neuritis")):
        with pytest.raises(cupula.InputError, match="There is no"):
            follow_up.table_and_codebook(tx, *chosen)
