"""What every model must do, whatever its kind and whoever made it."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import jsonschema
import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cupula
from cupula.forms.questions import UNRECOGNISED, Sheet
from cupula.models.model import AnyPredictor, Model
from cupula.models.storage import BUNDLED, parse_model
from cupula.records import to_json
from cupula.simulate.recovery import recovery_cohort
from cupula.simulate.visits import visits_cohort
from cupula.studies.run import DEMONSTRATION

SAMPLES = {
    f"{path.parent.name}/{path.stem}": path
    for path in sorted(Path(__file__).parent.glob("version-*/*.json"))
    if path.stem != "predictions"
}
"""Models of simulated patients as each version of the format saved them. Never regenerate these."""


def small_cohort():
    random, truth = np.random.default_rng(0), np.arange(60) % 3
    return pd.DataFrame(
        {
            "diagnosis": np.array(["bppv", "menieres", "vestibular_migraine"])[truth],
            "attack_minutes": (np.array([1, 60, 60])[truth] * random.lognormal(0, 0.5, 60)).round(
                1
            ),
            "hearing_problems": np.where(random.random(60) < 0.1 + 0.8 * (truth == 1), "yes", "no"),
            "trigger": np.where(
                truth == 0, "bed", random.choice(["bed", "noise", "stress", ""], 60)
            ),
            "simulated": "yes",
        }
    )


FITS = {
    "fit tree": lambda: cupula.fit_tree(small_cohort(), "diagnosis", trees=5),
    "fit svm": lambda: cupula.fit_svm(small_cohort(), "diagnosis"),
    "fit svm --kernel": lambda: cupula.fit_svm(small_cohort(), "diagnosis", kernel=True),
    "fit adaptive": lambda: cupula.fit_adaptive(small_cohort(), "diagnosis"),
    "fit recovery": lambda: cupula.fit_recovery(
        pd.DataFrame(recovery_cohort()), "gain", "gain_10_weeks", save="B", resamples=50
    ),
    "fit risk": lambda: cupula.fit_risk(small_cohort(), "diagnosis", "menieres", resamples=5),
    "fit risk --save points": lambda: cupula.fit_risk(
        small_cohort(), "diagnosis", "menieres", save="points", resamples=5
    ),
    "fit risk --time": lambda: cupula.fit_risk(
        small_cohort().assign(days=np.arange(60) * 7 % 61),
        "diagnosis",
        "menieres",
        time="days",
        horizon=40,
        resamples=5,
    ),
    "fit logistic": lambda: cupula.fit_logistic(small_cohort(), "diagnosis"),
    "fit trajectory": lambda: cupula.fit_trajectory(
        pd.DataFrame(visits_cohort(60)), "day", "gain", id="id", treatment="steroids", adjust="age"
    ),
    "validate": lambda: cupula.validate(
        "recovery", pd.DataFrame(recovery_cohort(300, 1)), follow_up="gain_10_weeks"
    ),
}


@cache
def model_named(name):
    if name in FITS:
        return FITS[name]().model
    return cupula.load_model(SAMPLES.get(name, name))


@pytest.fixture(params=[*BUNDLED, *FITS, *SAMPLES], scope="module")
def model(request):
    return model_named(request.param)


def patients(model, rows=200, blank=0.15):
    random, columns = np.random.default_rng(0), []
    for question in model.questions:
        low, high = np.clip(question.bounds, -200, 200)
        drawn = random.uniform(low, high, rows)
        columns.append(drawn if question.type == "number" else drawn.round())
    codes = np.column_stack(columns)
    return Sheet(model.questions, np.where(random.random(codes.shape) < blank, np.nan, codes))


def test_every_kind_is_covered():
    kinds = {kind.__struct_config__.tag for kind in AnyPredictor.__args__}
    assert {model_named(name).kind for name in FITS} == kinds
    assert {model_named(name).kind for name in SAMPLES} == kinds


def test_a_saved_model_predicts_exactly_as_the_fitted_one(model, tmp_path):
    cupula.save_model(model, tmp_path / "model.json")
    loaded, sheet = cupula.load_model(tmp_path / "model.json"), patients(model)
    assert loaded == model
    np.testing.assert_equal(vars(loaded.predict(sheet)), vars(model.predict(sheet)))


def test_it_fits_the_json_schema_and_says_where_it_came_from(model):
    jsonschema.validate(json.loads(to_json(model)), msgspec.json.schema(Model))
    assert all([model.intended_use, model.provenance.source, model.validation.summary])


@pytest.mark.parametrize("name", [name for name in FITS if name.startswith("fit")])
def test_a_model_of_simulated_patients_is_a_demonstration(name):
    assert model_named(name).intended_use == DEMONSTRATION


def test_a_validated_model_is_a_demonstration_only_if_simulated_patients_recalibrated_it():
    assert model_named("validate").intended_use == cupula.load_model("recovery").intended_use
    worse = pd.DataFrame(recovery_cohort(600)).assign(later=lambda x: x.gain_10_weeks - 0.2)
    table = worse[worse.later > 0].drop(columns="gain_10_weeks")
    model = cupula.validate("recovery", table, follow_up="later").model
    assert model.recalibration and model.intended_use == DEMONSTRATION


def test_each_patient_gets_a_label_or_a_reason(model):
    found = model.predict(patients(model))
    numbered = ~np.isnan(found.probabilities).any(axis=1)
    assert not found.declined.all()
    assert all(found.notes[found.declined])
    assert not numbered[found.declined].any()
    assert found.probabilities[numbered].sum(axis=1) == pytest.approx(1)
    assert (found.probabilities[numbered] >= 0).all()
    if model.kind != "tree":  # whose labels follow its class weights
        assert (found.probabilities[numbered].argmax(axis=1) == found.labels[numbered]).all()


def test_a_patient_is_scored_alone_as_in_a_table(model):
    sheet = patients(model, rows=12)
    together = model.predict(sheet)
    for row in range(12):
        alone = model.predict(sheet.take([row]))
        assert (alone.labels[0], alone.notes[0]) == (together.labels[row], together.notes[row])
        np.testing.assert_allclose(alone.probabilities[0], together.probabilities[row], atol=1e-12)


def test_nothing_answered_gives_no_prediction(model):
    assert model.predict(model.sheet({})).declined[0]


@pytest.mark.parametrize("beyond", [1000, UNRECOGNISED])
def test_outside_its_range_it_gives_a_reason_and_no_number(model, beyond):
    sheet = patients(model, rows=1, blank=0)
    sheet.codes[0, 0] = model.questions[0].bounds[1] + beyond  # infinite, if none is stated
    found = model.predict(sheet)
    assert found.declined[0]
    assert np.isnan(found.probabilities).all()
    assert model.questions[0].name in found.notes[0]


def test_an_interview_of_dont_knows_ends_and_repeats_nothing(model):
    answers = {}
    while question := model.next_question(answers):
        assert question.name not in answers
        answers[question.name] = None
    assert answers


@pytest.mark.parametrize("name", SAMPLES)
def test_a_released_file_gives_its_predictions_for_ever(name):
    model, path = model_named(name), SAMPLES[name]
    cases = json.loads(path.with_name("predictions.json").read_text())[path.stem]
    assert len(cases) == 5
    for case in cases:
        found = model.predict(model.sheet(case["answers"]))
        assert model.classes[found.labels[0]] == case["prediction"]
        assert found.probabilities[0] == pytest.approx(case["probabilities"], abs=1e-9)


def test_predicting_and_assessing_need_numpy_alone():
    program = """
import sys
sys.modules.update(dict.fromkeys(["numba", "scipy", "sklearn", "pandas", "pyarrow", "matplotlib"]))
import cupula
for path in sys.argv[1:]:
    model = cupula.load_model(path)
    model.predict(model.sheet({"gain": 0.5, "attack_minutes": 3}))
print(cupula.assess({"focal_neurology": True}).urgency, cupula.prognosis(0.6).severity)
"""
    models = [*BUNDLED, *SAMPLES.values()]
    ran = subprocess.run([sys.executable, "-c", program, *models], capture_output=True, text=True)
    assert ran.stdout == "emergency moderate\n", ran.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x80\x04\x95 a pickle", "pickle is never opened"),
        (b'{"format": "cupula-model", "version": 1, "na', "damaged"),
        (b'{"format": "cupula-model", "version": 99, "anything": 1}', "Upgrade Cupula"),
        (b'{"patients": 48}', "not a model file"),
        (b'{"x": ' + b"[" * 100_000, "damaged"),
        (b"", "damaged"),
    ],
    ids=["pickle", "cut short", "newer", "other JSON", "nested", "empty"],
)
def test_a_bad_file_is_refused_by_name(run, tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    refusal = run(
        "export", tmp_path / "bad.json", "--format", "fhir", "--out", tmp_path / "x", status=2
    )
    assert "bad.json" in refusal.output
    assert message in refusal.output


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_a_damaged_file_is_refused_or_still_gives_probabilities(name, data):
    document = json.loads(SAMPLES[name].read_text())
    spots = [
        *places(document["predictor"]),
        *places(document["questions"]),
        *places(document["classes"]),
    ]
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    damage = data.draw(st.sampled_from(["remove", None, -1, 0, 99, "x", []]))
    if damage == "remove":
        del holder[key]
    else:
        holder[key] = damage
    try:
        damaged = parse_model(json.dumps(document).encode(), name)
    except cupula.InputError:
        return
    found = damaged.predict(patients(damaged, rows=20))
    assert found.probabilities[~found.declined].sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", ["version-3/cox", "version-2/regression"])
def test_a_file_without_its_version_is_never_given_another_task(name):
    document = json.loads((Path(__file__).parent / f"{name}.json").read_text())
    del document["version"]
    assert parse_model(json.dumps(document).encode(), name).task == "risk"
    del document["task"]
    with pytest.raises(cupula.InputError, match="task"):
        parse_model(json.dumps(document).encode(), name)
