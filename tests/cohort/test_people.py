"""A person is known by the shape of a column, whatever its header."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cohort.steps import for_study, suggested
from cupula import InputError, fit_tree
from cupula.cohort.codebook import Codebook, CodebookEntry
from cupula.cohort.read import read_cohort
from cupula.studies.predictors import near_perfect_cautions
from cupula.studies.sample import draw_sample

SEEDS = st.integers(0, 10**6)
NAMINGS = {
    "surname": lambda random, n: ["".join(random.choice([*"aeiouklmnrst"], 7)) for _ in range(n)],
    "full name": lambda random, n: [f"{name}, Jo" for name in NAMINGS["surname"](random, n)],
    "code": lambda random, n: [f"DZ-{each}" for each in range(n)],
    "padded": lambda random, n: [f"{each:04}" for each in range(n)],
    "long number": lambda random, n: random.choice(9 * 10**6, n, replace=False) + 10**6,
    "serial": lambda random, n: np.arange(n) + 1,
}


def visits(random, naming, counts):
    """Simulated people with a random diagnosis, and a row for each of their visits."""
    people = pd.DataFrame({"Spalte": NAMINGS[naming](random, len(counts))})
    people["dx"] = random.choice(["BPPV", "VM", "PPPD"], len(people))
    people["sex"] = random.choice(["f", "m"], len(people))
    people["age"] = random.integers(20, 90, len(people))
    table = people.loc[people.index.repeat(counts)].sample(frac=1, random_state=0)
    return table.assign(record_id=range(len(table)), sick=random.integers(0, 2, len(table)))


def predictors(table, **reading):
    return [q.name for q in draw_sample(for_study(table, **reading), "dx").dataset.sheet.questions]


@given(SEEDS, st.sampled_from([*NAMINGS]), st.integers(30, 80), st.sampled_from([0, 2, 3, 8]))
def test_a_repeating_person_stops_a_study_until_declared(seed, naming, people, each):
    random = np.random.default_rng(seed)
    table = visits(random, naming, np.full(people, each) if each else random.integers(1, 6, people))
    for reading in ({}, {"exclude": "Spalte"}):
        with pytest.raises(InputError, match="id='Spalte'"):
            predictors(table, **reading)
    dataset = draw_sample(read_cohort(table, id="Spalte"), "dx").dataset
    assert len({*dataset.patients}) == people
    assert [question.name for question in dataset.sheet.questions] == ["sex", "age", "sick"]


@given(SEEDS, st.integers(40, 600))
def test_ordinary_columns_stop_nothing(seed, rows):
    random = np.random.default_rng(seed)
    years, points = random.integers(20, 90, rows), random.integers(0, 50, rows)
    table = pd.DataFrame(
        {
            "Lebensjahre": years,
            "born": 2024 - years,
            "band": years // 5,
            "Punkte": points,
            "dx": np.where(points + random.normal(0, 2, rows) > 25, "a", "b"),
            "job": [
                f"job {chr(97 + n % 26)}{chr(97 + n // 26 % 26)}" for n in random.zipf(1.3, rows)
            ],
            "town": random.choice(NAMINGS["surname"](random, rows // 2), rows),
        }
    )
    used = predictors(table)
    assert {"Lebensjahre", "born", "band", "Punkte"} <= {*used}
    assert "town" not in used


@pytest.mark.parametrize("naming", NAMINGS)
def test_a_second_column_of_people_is_no_predictor_either(naming):
    random = np.random.default_rng(0)
    table = visits(random, naming, np.full(24, 20))
    table["mrn"] = table["Spalte"].factorize()[0] * 7 + 1000
    assert predictors(table, id="mrn") == ["sex", "age", "sick"]


def test_a_hospital_number_repeats_although_each_visit_has_its_own_record():
    table = visits(np.random.default_rng(0), "serial", np.full(60, 4))
    table = table.rename(columns={"Spalte": "mrn"})[["record_id", "mrn", "dx", "age"]]
    for reading in ({}, {"id": "record_id"}, {"id": "record_id", "exclude": "mrn"}):
        with pytest.raises(InputError, match=r'(?s)`id=.mrn.*type = "text"'):
            predictors(table, **reading)
    declared = Codebook(columns={"mrn": CodebookEntry(type="text")})
    assert predictors(table, id="record_id", exclude="mrn", codebook=declared) == ["age"]


def measured(random, rows):
    """Different patients, with columns that follow from others and a heap at zero."""
    items = random.random((rows, 5)) < random.beta(1, 2, (rows, 1))
    table = pd.DataFrame(items * [1, 2, 4, 7, 11]).add_prefix("item_")
    table["total"] = table.sum(axis=1)
    table["age"] = random.normal(60, 12, rows).round()
    table["birth_year"] = 2024 - table["age"]
    table["sbp"] = random.normal(140, 18, rows).round()
    table["crp"] = random.lognormal(1, 1, rows).round(1) * (random.random(rows) < 0.7)
    return table.assign(dx=random.choice(["a", "b"], rows))


COPIES = {
    "pasted": lambda table, random: pd.concat([table] * 3),
    "yes and no pasted": lambda table, random: pd.concat(
        [table.iloc[:, :-1] > table.median(numeric_only=True)] * 2
    ).assign(dx=[*table.dx] * 2),
    "some pasted": lambda table, random: pd.concat([table, table[::3]]),
    "two ears": lambda table, random: pd.concat(
        table.assign(ear=ear, gain=random.random(len(table)).round(2)) for ear in "LR"
    ),
}


@pytest.mark.parametrize("copy", COPIES)
def test_copied_rows_stop_a_study_although_no_column_names_the_person(copy):
    random = np.random.default_rng(0)
    table = COPIES[copy](measured(random, 120), random)
    assert suggested(table) == [("copied_rows", "")]
    patients = pd.Series(for_study(table, accept=True).patients, table.index)
    assert (patients.groupby(level=0).nunique() == 1).all()


def test_shuffled_copies_of_yes_and_no_answers_stop_a_study():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (100, 14))).add_prefix("q")
    assert not suggested(table)
    copied = pd.concat([table] * 2).sample(frac=1, random_state=0)
    assert suggested(copied) == [("copied_rows", "")]


def test_two_blocks_pasted_among_patients_who_are_often_alike():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (401, 6))).add_prefix("q")
    assert not suggested(table)
    assert suggested(pd.concat([table, table[40:71], table[200:231]])) == [("copied_rows", "")]


@pytest.mark.parametrize("rows", [30, 300, 3000])
def test_patients_who_are_alike_by_chance_stop_nothing(rows):
    for seed in range(3):
        random = np.random.default_rng(seed)
        table = measured(random, rows)
        born = pd.Timestamp("1940") + pd.to_timedelta(random.integers(0, 20_000, rows), "D")
        table["dob"] = born.strftime("%d.%m.%Y" if seed else "01.%m.%Y")
        table["seen"] = random.choice(pd.date_range("2023", periods=50, freq="W").astype(str), rows)
        for some in (table, table.filter(regex="item|total|dx"), table.filter(regex="age|year|dx")):
            assert not suggested(some)


@pytest.mark.parametrize(("name", "form"), [("geb", "%d.%m.%y"), ("Spalte", "%Y-%m-%d")])
def test_a_person_is_known_by_a_date_of_birth_that_repeats(name, form):
    born = pd.date_range("1950", periods=80, freq="97D").strftime(form).repeat(3)
    table = measured(np.random.default_rng(0), 240).assign(**{name: born})
    with pytest.raises(InputError, match=f"id={name!r}"):
        predictors(table)
    assert read_cohort(table, id=name).patients.max() == 79


def test_copies_with_identifiers_of_their_own_stop_a_study():
    table = pd.concat([measured(np.random.default_rng(0), 60)] * 2).assign(record=range(120))
    with pytest.raises(InputError, match="identical"):
        fit_tree(table, "dx", id="record", trees=5)
    study = fit_tree(table, "dx", id="record", trees=5, accept_suggestions=True)
    assert study.results.patients == 60


def test_a_few_patients_who_came_back_are_noticed():
    counts = np.r_[np.full(8, 2), np.ones(192, int)]
    with pytest.raises(InputError, match="id='Spalte'"):
        predictors(visits(np.random.default_rng(0), "full name", counts))


def test_many_rare_values_are_no_predictor_unless_the_user_says_so(tmp_path):
    random = np.random.default_rng(0)
    drugs = NAMINGS["surname"](random, 40)
    table = visits(random, "serial", np.ones(100, int)).assign(drug=random.choice(drugs, 100))
    sample = draw_sample(read_cohort(table), "dx")
    assert "drug" in dict(sample.unused)
    assert "Few patients share each text in drug" in " ".join(sample.cautions)
    assert not any(drug in " ".join(sample.cautions) for drug in drugs)
    declared = Codebook(columns={"drug": CodebookEntry(type="unordered")})
    assert "drug" in predictors(table, codebook=declared)

    table["drug"], names = table["drug"].factorize()  # as Stata's `encode` leaves a text
    labels = {"drug": dict(enumerate(names))}
    pyreadstat.write_dta(table, tmp_path / "a.dta", variable_value_labels=labels)
    assert "drug" not in predictors(tmp_path / "a.dta")


def test_a_near_perfect_score_names_the_column_responsible():
    table = visits(np.random.default_rng(0), "serial", np.ones(90, int))
    table["therapy"] = table["dx"].str.lower() + " care"
    dataset = draw_sample(read_cohort(table), "dx").dataset
    assert near_perfect_cautions(dataset, 0.9) == []
    assert "--exclude therapy" in near_perfect_cautions(dataset, 0.99)[0]
