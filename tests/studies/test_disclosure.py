"""Nothing that only a few patients share leaves a study. The patients are simulated."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.metrics import roc_auc_score

import cupula
from cupula.cohort.match import RARE
from cupula.evaluate.groups import without_small_groups
from cupula.files import NamedBytes
from cupula.studies.disclosure import event_ranges, withheld

pytestmark = pytest.mark.usefixtures("one_repeat")
ROWS = 90
STUDIES = {
    "tree": lambda table, **more: cupula.fit_tree(table, "diagnosis", trees=20, **more),
    "svm": lambda table, **more: cupula.fit_svm(table, "diagnosis", **more),
    "adaptive": lambda table, **more: cupula.fit_adaptive(table, "diagnosis", **more),
    "compare": lambda table, **more: cupula.compare(table, "diagnosis", **more),
    "recovery": lambda table, **more: cupula.fit_recovery(
        table, "gain", "later_gain", resamples=20, **more
    ),
    "event": lambda table, **more: cupula.fit_recovery(
        table, "weight", outcome="diagnosis", event="b", resamples=20, **more
    ),
    "risk": lambda table, **more: cupula.fit_risk(
        table, "diagnosis", "b", sensitivity=0.9, resamples=20, **more
    ),
    "risk of recovery": lambda table, **more: cupula.fit_risk(
        table, follow_up="later_gain", resamples=20, **more
    ),
    "validate": lambda table, **more: cupula.validate(
        STUDIES["tree"](clinic(99)).model, table, "diagnosis", **more
    ),
    "logistic": lambda table, **more: cupula.fit_logistic(table, "diagnosis", **more),
    "cox": lambda table, **more: cupula.fit_risk(
        table, "diagnosis", "b", time="weight", horizon=70, resamples=20, **more
    ),
    "accuracy": lambda table, **more: cupula.accuracy(
        table, "weight", "diagnosis", "c", against="trigger", against_positive="stress", **more
    ),
    "trajectory": lambda table, **more: cupula.fit_trajectory(
        table, id="record_id", time="weight", value="later_gain", baseline="gain", **more
    ),
    "validate risk": lambda table, **more: cupula.validate(
        STUDIES["risk"](clinic(99)).model, table, "diagnosis", event="b", **more
    ),
    "validate recovery": lambda table, **more: cupula.validate(
        "recovery", table, follow_up="later_gain", **more
    ),
}


def clinic(seed=0):
    random, kind = np.random.default_rng(seed), np.arange(ROWS) % 3
    gain = random.uniform(0.2, 0.9, ROWS).round(2)
    return pd.DataFrame(
        {
            "record_id": np.arange(ROWS) + 1,
            "diagnosis": np.array(["a", "b", "c"], object)[kind],
            "trigger": np.array(["bed", "noise", "stress"])[
                (kind + (random.random(ROWS) < 0.3)) % 3
            ],
            "sex": random.choice(["female", "male"], ROWS),
            "centre": random.choice(["north", "south"], ROWS),
            "hiv": np.where((np.arange(ROWS) < 20) & (kind != 1), "yes", "no"),
            "age": random.integers(20, 80, ROWS).astype(float),
            "weight": (60 + 8 * kind + random.normal(0, 6, ROWS)).round(1),
            "gain": gain,
            "later_gain": (gain + random.uniform(0, 0.4, ROWS)).round(2),
        }
    )


def planted(seed):
    """Unique words and numbers, in every column, from one to four patients each."""
    table, random, secrets = clinic(seed), np.random.default_rng(seed), []
    table["comment"] = [f"Qz{row}ürich" for row in range(ROWS)]
    for column in ("diagnosis", "trigger", "sex", "centre"):
        for size in (1, random.integers(2, 5)):
            table.loc[random.choice(ROWS, size), column] = f"Qz{column}{size}ö"
    table.loc[:1, "later_gain"], table.loc[2, "diagnosis"], table.loc[3, "age"] = np.nan, "", np.nan
    extremes = {"age": 103.7731, "weight": 151.3719, "gain": 1.6173, "later_gain": 1.7319}
    for column, extreme in extremes.items():
        middle = round(table[column].median(), 2) + 0.003917
        table.loc[random.choice(ROWS, 2, replace=False), column] = [extreme, middle]
        secrets += [f"{extreme}", f"{extreme:.3f}", f"{middle:.6f}"]
    return NamedBytes("clinic.csv", table.to_csv(index=False).encode("cp1252")), secrets


# Any other whole number from 1 to 4 in a shared file is taken for a count of patients.
NOT_PATIENTS = {
    *("version", "seed", "questions", "questions_across_folds", "most_questions", "leaves"),
    *("repeats", "parameters", "candidates", "root_splits", "if_true", "if_false", "if_unknown"),
    *("groups", "points", "failed_resamples", "resamples_without_bands", "failed_folds"),
    *("maximum", "minimum", "blank", "events_between", "fewest_answers", "decimals", "varying"),
}


def small_counts(value, path=()):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from small_counts(each, (*path, key))
    elif isinstance(value, list):
        for each in value:
            yield from small_counts(each, path)
    elif path[-1] not in NOT_PATIENTS and (type(value) is int or path[-1] == "confusion"):
        yield from [path] if 0 < (value or 0) < 5 else []


def assert_no_small_count(files):
    counted = r"(?<![\d.,-])(?<!cohort by )[1-4] (?:patients?|rows?|left out|of \d+)\b"
    counted += r"|n\s=\s[1-4]\b(?!,\d)|\s\([1-4]\)"
    for file, text in files.items():
        assert not re.findall(f".{{0,40}}(?:{counted})", text), file
        if file.endswith(".json"):
            assert not {*small_counts(json.loads(text))}, file
    results = json.loads(files["results.json"])
    rows, left_out = results["flow"]["rows"], [x["patients"] for x in results["flow"]["left_out"]]
    assert (rows is None) == (None in left_out)
    if classes := results.get("classes"):
        assert not 0 < results["patients"] - sum(filter(None, classes.values())) < 5


@pytest.mark.parametrize(("seed", "name"), list(enumerate(STUDIES)))
def test_no_planted_word_number_or_small_count_is_in_any_byte_of_any_file(seed, name):
    table, secrets = planted(seed)
    files = STUDIES[name](table).files()
    assert_no_small_count(files)
    for file, text in files.items():
        assert "qz" not in text.lower(), file
        assert not {*secrets} & {*re.findall(r"\d+\.\d+", text)}, file
        assert not file.startswith("patient-level")


def test_a_number_that_few_patients_have_is_in_no_model():
    table = clinic().assign(troponin=[31.5, 47.5, *[np.nan] * (ROWS - 2)])
    study = STUDIES["svm"](table)
    assert "troponin" in study.results.unused and "troponin" not in study.files()["model.json"]


def test_a_declared_answer_keeps_its_name_however_rare():
    table = clinic()
    table.loc[0, "trigger"] = "flying"
    levels = b'[columns.trigger]\nlevels = ["bed", "noise", "stress", "flying"]'
    study = STUDIES["tree"](table, codebook=NamedBytes("codebook.toml", levels))
    assert "flying" in study.files()["results.json"]
    assert RARE not in study.files()["results.json"]


def test_a_model_reads_a_rare_answer_as_it_was_taught_but_not_another_coding():
    table = clinic()
    table.loc[:5, "trigger"] = list("uvwxyz")
    model = STUDIES["svm"](table).model
    assert not cupula.predict(model, table).predictions.declined.any()
    assert cupula.predict(model, table.assign(trigger="Bett")).predictions.declined.all()


def test_a_name_that_a_patient_repeats_is_still_rare():
    table = pd.concat([clinic().assign(trigger=["Nachtigall", *["bed"] * 44, *["no"] * 45])] * 6)
    assert "Nachtigall" not in "".join(STUDIES["tree"](table, id="record_id").files().values())


@pytest.mark.parametrize("name", ["tree", "validate"])
def test_a_lone_patient_cannot_be_found_by_subtraction(name):
    first, second = clinic(), clinic()
    for table, weight, age in ((first, 64.5, 30), (second, 81.5, 70)):
        table.loc[0, ["diagnosis", "weight", "age"]] = ["lone", weight, age]
    one, other = STUDIES[name](first), STUDIES[name](second)
    assert one.results.characteristics == other.results.characteristics
    assert one.model == other.model or one.model.predictor == other.model.predictor
    assert getattr(one.results, "contrasts", ()) == getattr(other.results, "contrasts", ())


def test_no_leaf_and_no_subgroup_is_under_five():
    table = clinic()
    table.loc[:, "age"] = [85, *[30, 50] * 44, 30]
    leaves = [
        node for node in STUDIES["tree"](table).model.predictor.nodes if hasattr(node, "label")
    ]
    assert len(leaves) > 2 and min(leaf.patients for leaf in leaves) >= 5
    ages = [group for group in STUDIES["validate"](table).results.subgroups if group.by == "age"]
    assert [group.patients for group in ages] == [45, 45]


@pytest.mark.parametrize("seed", range(20))
def test_joining_small_groups_loses_nobody_and_leaves_none_small(seed):
    random = np.random.default_rng(seed)
    groups = random.choice(6, 30, p=random.dirichlet(np.ones(6)))
    names, joined = without_small_groups("abcdef", groups, np.arange(30))
    assert np.unique(joined, return_counts=True)[1].min() >= 5
    rare = {"abcdef"[at] for at in range(6) if (groups == at).sum() < 5}
    assert not rare & {names[at].split(",")[0] for at in joined}


def test_single_patients_are_written_only_on_request_and_give_the_reported_figures(tmp_path):
    table = clinic().replace({"diagnosis": {"c": "a"}})
    results = STUDIES["svm"](table, patient_level=True, out=tmp_path).results
    folder = tmp_path / "patient-level"
    said = (folder / "README.txt").read_text()
    assert all(name in said for name in ("PATIENT DATA", "predictions.csv", "tsne.svg", "pca.svg"))
    held_out = pd.read_csv(folder / "predictions.csv").query("model == 'full_linear'")
    truth = table.set_index("record_id").diagnosis[held_out.record_id]
    assert list(held_out.observed) == list(truth) and (held_out.row == held_out.record_id).all()
    right = (held_out.prediction == held_out.observed).mean()
    assert right == pytest.approx(results.validation.accuracy.estimate)
    folds = held_out.groupby(["repeat", "fold"])
    areas = [roc_auc_score(fold.observed == "b", fold.p_b) for _, fold in folds]
    assert np.mean(areas) == pytest.approx(results.validation.auc.estimate, abs=1e-3)


@pytest.mark.parametrize("name", ["svm", "logistic", "risk"])
@pytest.mark.parametrize("odd", ["only one of its class", "an outlier", "a second row"])
def test_no_mean_in_a_model_gives_a_patients_value_by_subtraction(name, odd):
    """If it did, the model's means would follow that one value closely."""
    found = set()
    for value in (60.1, 60.2, 60.3):
        table = clinic()[["record_id", "diagnosis", "age", "weight"]]
        if odd == "only one of its class":
            table.loc[table.diagnosis == "b", "weight"] = np.nan
        elif odd == "a second row":
            table = pd.concat([table, table[1:2]], ignore_index=True)
        table.loc[90 if odd == "a second row" else 1, "weight"] = value * (
            9 if "outlier" in odd else 1
        )
        predictor = STUDIES[name](table, id="record_id").model.predictor
        parts = predictor.terms if name == "risk" else predictor.features
        own = next(part for part in parts if part.question == "weight")
        found.add(own.means if name == "risk" else (own.centre, own.scale))
    assert len(found) == 1


@pytest.mark.parametrize("name", ["risk", "tree", "validate risk"])
def test_an_answer_that_one_patient_with_the_outcome_gave_is_not_counted(name):
    table = clinic()
    table.loc[1, "hiv"] = "yes"
    table["sex"] = table.hiv.map({"yes": "female", "no": "male"})
    results = STUDIES[name](table).results
    everyone, *groups = next(row.cells for row in results.characteristics if row.question == "hiv")
    assert everyone.count == 14 and sum(cell.count is None for cell in groups) >= 2
    by_sex = [group for group in getattr(results, "subgroups", ()) if group.by == "sex"]
    assert all(group.chances is group.accuracy is None for group in by_sex)


@pytest.mark.parametrize("seed", range(40))
def test_no_small_count_can_be_solved_for(seed):
    random = np.random.default_rng(seed)
    counts = random.poisson(random.choice([0.5, 3, 20], random.integers(2, 5, 2)))
    counts[:, 0] += 5 * (counts.sum(axis=1) < 5)
    counts[0] += 5 * (counts.sum(axis=0) < 5)
    hidden = withheld(counts)
    assert hidden[(counts > 0) & (counts < 5)].all()
    rows, columns = hidden.nonzero()
    totals = np.vstack([rows == np.c_[: len(counts)], columns == np.c_[: counts.shape[1]]])
    for cell in np.eye(len(rows)):
        low, high = (
            sign * linprog(sign * cell, A_eq=totals, b_eq=totals @ counts[hidden]).fun
            for sign in (1, -1)
        )
        assert high - low >= 4


def test_a_band_with_few_of_an_outcome_gives_a_range_and_so_does_another():
    counts = np.array([[30, 12], [40, 41], [2, 98]])
    assert event_ranges(counts) == [(10, 15), (41, 41), (95, 100)]


def test_a_trees_leaves_do_not_tell_one_patient_from_two():
    def leaves(strokes):
        rows = [("yes", "stroke")] * (42 - strokes) + [("no", "stroke")] * strokes
        rows += [("yes", "bppv")] * 10 + [("no", "bppv")] * 45
        table = pd.DataFrame(rows, columns=["sign", "diagnosis"])
        nodes = STUDIES["tree"](table).model.predictor.nodes
        return nodes[0].share_true, [
            (leaf.patients, round(leaf.probabilities[0], 2)) for leaf in nodes[1:]
        ]

    assert len(leaves(1)[1]) == 2 and leaves(1) == leaves(2)


def test_no_curve_steps_by_a_few_patients_even_less_another_curve():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"gain": random.uniform(0.2, 0.74, 400).round(2)})
    table["later"] = (table.gain + random.uniform(0, 0.5, 400)).round(2)
    found = cupula.validate("recovery", table, follow_up="later").shared.outcomes[0]
    events, others = found.chances.events, 400 - found.chances.events
    roc = np.column_stack([found.roc.false_positive_rate, found.roc.sensitivity])
    above = (roc * (others, events)).round()
    assert np.trapezoid(*roc.T[::-1]) == pytest.approx(found.chances.auc.estimate, abs=0.01)
    steps = np.diff(above, axis=0)
    assert len(steps) > 8 and not ((steps > 0) & (steps < 5)).any()

    bins = [(1 - x.observed.estimate, x.observed.estimate) for x in found.chances.calibration.bins]
    sizes = [[400 * x.share] for x in found.chances.calibration.bins]
    edges = (np.array(bins) * sizes)[::-1].cumsum(axis=0).round()
    assert len(edges) > 4 and {*map(tuple, edges)} <= {*map(tuple, above)}
    curve = found.decision
    shown = [
        pair for pair in zip(curve.thresholds, curve.model, strict=True) if pair[1] is not None
    ]
    assert len(shown) > 5
    for threshold, benefit in shown:
        at_corners = (above[:, 1] - above[:, 0] * threshold / (1 - threshold)) / 400
        assert abs(at_corners - benefit).min() < 1e-9


def test_reasons_that_add_up_to_the_lost_are_joined_if_one_is_small():
    table = clinic().assign(day=[10] * 2 + [70] * 88)
    table.loc[80:, "later_gain"] = np.nan
    shared = STUDIES["validate recovery"](table, time="day").shared
    assert [step.patients for step in shared.flow.left_out] == [shared.lost.patients] == [12]


@pytest.mark.parametrize("name", ["tree", "validate"])
def test_several_rare_diagnoses_are_scored_but_not_counted(name):
    table = clinic()
    table.loc[:5, "diagnosis"] = list("xxxyyy")
    levels = NamedBytes("codebook.toml", b'[columns.diagnosis]\nlevels = ["a", "b", "c", "x", "y"]')
    study = STUDIES[name](table, codebook=levels, patient_level=True)
    files = study.files()
    exact = json.loads(files.pop("patient-level/results.json"))
    assert exact["patients"] == ROWS and exact["classes"]["x"] == 3
    assert_no_small_count({file: text for file, text in files.items() if "patient-" not in file})


def test_a_few_lost_are_withheld_but_never_silent():
    table = clinic()
    table.loc[:1, "diagnosis"] = None
    study = STUDIES["accuracy"](table)
    assert study.results.lost.patients == 2 and study.shared.lost is None
    assert "at most 4.3% of everyone" in study.shared.cautions[0]
