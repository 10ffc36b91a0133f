"""No single patient can be worked out from the summaries that a study gives."""

import numpy as np
import pandas as pd
import pytest

import cupula
from cupula.cohort.read import read_cohort
from cupula.simulate.recovery import recovery_cohort
from cupula.studies.describe import describe
from cupula.studies.sample import draw_sample


def patients():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(60, 12, 100).round(), "stroke": ["yes", "no"] * 50})
    return table.assign(sex=random.choice(["f", "m"], 100, p=[0.7, 0.3]))


def described(table, question):
    data = draw_sample(read_cohort(table), "stroke").dataset
    rows = describe(data.sheet, data.labels, 2, data.patients)
    return {row.level: row.cells for row in rows if row.question == question}


def test_the_outcome_of_somebody_with_a_rare_answer_is_not_told():
    table = patients().assign(hiv=["yes", *["no"] * 99])
    table.loc[0, "sex"] = "x"
    counts = {level: cells[0].count for level, cells in described(table, "sex").items()}
    assert counts == {"f": (table.sex == "f").sum(), "m or x": (table.sex != "f").sum()}
    assert all(cell.count is None for cell in described(table, "hiv")["Yes"])


def test_an_outlier_leaves_only_quartiles():
    table = patients().assign(crp=[731.77, *[1, 2, 3] * 33])
    assert all(x.quartiles and x.mean is x.sd is None for x in described(table, "crp")[""])
    assert all(cell.mean for cell in described(table, "age")[""])


def test_no_validation_describes_the_only_event():
    table = patients()
    model = cupula.fit_risk(table, outcome="stroke", resamples=5).model
    assert cupula.validate(model, table, outcome="stroke").results.subgroups
    table["stroke"] = ["yes", *["no"] * 99]
    with pytest.raises(cupula.InputError, match="only 1 with"):
        cupula.validate(model, table, outcome="stroke")


def test_the_plotted_groups_add_up_to_the_bands():
    table = pd.DataFrame(recovery_cohort(160))
    results = cupula.fit_recovery(table, "gain", "gain_10_weeks", resamples=5).results
    gains = np.sort(table.gain)
    edges = [0]
    for course in results.change.courses:  # as a reader would, find each group's size by its mean
        means = np.cumsum(gains[edges[-1] :]) / np.arange(1, len(gains) - edges[-1] + 1)
        edges.append(edges[-1] + 1 + np.abs(means - course.baseline).argmin())
    assert len(results.groups) == 3
    assert {*np.cumsum([group.patients for group in results.groups])} <= {*edges}
