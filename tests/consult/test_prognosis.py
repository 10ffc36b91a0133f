import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from consult.casebook import answers, interviewed
from cupula import assess, load_model, prognosis
from cupula.consult.consultation import Consultation
from cupula.consult.prognosis import curve
from cupula.consult.views.handout import handout
from cupula.consult.views.note import note
from cupula.forms.questions import Question
from cupula.models.probit import Band, Curve, Probit
from cupula.vhit.pattern import classify

NEURITIS = (
    "course=single_ongoing days_since_onset=5 hints_trained nystagmus=unidirectional -skew "
    "head_impulse=abnormal_one_side gain_left=0.9 gain_right=0.4 confirmed_vestibulopathy "
    "finger_rub=normal -motor_or_sensory_deficit -cerebellar_signs gait=normal"
)


def fitted(name="baseline_gain"):
    return replace(
        load_model("recovery"),
        questions=(Question(name, "number", name, minimum=0.1, maximum=1.2),),
        predictor=Probit(name, (Band("all", None, Curve(-1, 5)),)),
    )


@pytest.mark.parametrize(
    ("gain", "severity", "percent", "interval"),
    [
        # Vassard-Yu et al., Table 1.
        (0.2, "severe", 25, [0, 0.67]),
        (0.3, "severe", 23, [0, 0.5]),
        (0.4, "severe", 22, [0.03, 0.4]),
        (0.5, "severe", 20, [0, 0.43]),
        (0.6, "moderate", 45, [0.22, 0.63]),
        (0.7, "moderate", 75, [0.53, 1]),
        # Between rows, the envelope of both; outside the table, no point estimate.
        (0.53, "severe", 20, [0, 0.63]),
        (0.74, "moderate", 84, [0.53, 1]),
        (0.75, "non_significant", None, [0.96, 1]),
        (0.19, "severe", None, None),
    ],
)
def test_the_command_gives_the_papers_figures(run, gain, severity, percent, interval):
    result = json.loads(run("prognosis", "--gain", gain, "--json").stdout)
    assert (result["severity"], result["interval"]) == (severity, interval)
    assert (result["probability"] and round(100 * result["probability"])) == percent


def test_a_worse_ear_never_reads_as_a_better_outlook():
    icons = [prognosis(gain / 100).in_ten for gain in range(20, 75)]
    assert icons == sorted(icons)
    assert prognosis(0.2).summary == prognosis(0.5).summary
    assert prognosis("0,5").summary.startswith("About 2 in 10 (20–25%)")


def test_normal_gains_come_with_the_stroke_warning(run):
    assert "stroke pattern" in run("prognosis", "--gain", 0.9).stdout


@pytest.mark.parametrize("gain", ["53", "-0.1", "nan", "inf", "high", "", "unknown"])
def test_an_impossible_gain_is_refused(run, gain):
    assert "gain" in run("prognosis", "--gain", gain, status=2).stderr


def test_the_gain_that_is_shown_decides():
    assert prognosis(0.534) == prognosis(0.53) and prognosis(0.536) == prognosis(0.54)


def test_a_gain_that_is_probably_a_slip_is_pointed_out(run):
    assert "Did you mean 0.42?" in run("prognosis", "--gain", 42, status=2).stderr
    assert "calibration" in prognosis(1.9).cautions[0]
    assert "calibration" not in " ".join(prognosis(1.1).cautions)


@given(st.floats(0, 0.69), st.floats(0, 1.2))
def test_a_two_sided_reduction_has_no_prognosis(low, other):
    result = assess(answers(NEURITIS) | {"gain_left": low, "gain_right": other})
    assert bool(result.prognosis) == (classify(low, other).pattern == "one_sided_loss")


def test_a_late_gain_gets_a_reason_and_no_number():
    late = prognosis(0.6, days=32)
    assert (late.severity, late.probability, late.interval) == (None, None, None)
    assert "31 days" in late.summary and prognosis(0.6, days=31).probability


@pytest.mark.parametrize(
    "change", ["", "days_since_onset=31", "days_since_onset=60 gain_days=31", "?gain_left"]
)
def test_a_confirmed_patient_gets_the_worse_sides_prognosis(change):
    result = assess(answers(NEURITIS) | answers(change, screen={}))
    assert result.prognosis == prognosis(0.4)
    assert "about 2 in 10" in repr(handout(result).sections)


@pytest.mark.parametrize(
    "change",
    [
        "-confirmed_vestibulopathy", "?confirmed_vestibulopathy", "skew", "?focal_neurology",
        "dix_hallpike=atypical", "gain_right=0.8", "days_since_onset=32", "?days_since_onset",
        "days_since_onset=60 gain_days=32", "?gain_right", "affected_side=left",
        "days_since_onset=20 gain_left=0.5", "course=recurrent -spontaneous",
    ],
)  # fmt: skip
@pytest.mark.parametrize("model", ["history", "recovery", fitted()], ids=["", "bundled", "own"])
def test_otherwise_the_prognosis_is_withheld_with_a_reason(change, model):
    result = assess(answers(NEURITIS) | answers(change, screen={}), model=model)
    assert result.prognosis is None and result.prognosis_withheld
    assert "recovered" not in note(result)


def test_a_recovery_model_gives_its_own_prognosis_beside_the_usual_differential():
    usual = assess(answers(NEURITIS))
    assert assess(answers(NEURITIS), model="recovery") == usual
    own = assess(answers(NEURITIS), model=fitted())
    assert own.differential == usual.differential
    assert own.prognosis.probability == pytest.approx(0.8413, abs=1e-4)  # the normal CDF at 1
    assert not own.prognosis.published and "ten weeks" not in own.prognosis.summary
    assert "in 10" not in repr(handout(own))


def test_a_recovery_model_asks_for_the_confirmation_and_then_its_measurement():
    heard = interviewed(answers(NEURITIS) | {"gain": 0.4}, Consultation(load_model("recovery")))
    assert list(heard)[-2:] == ["confirmed_vestibulopathy", "gain"]
    assert assess(heard, model="recovery").prognosis == prognosis(0.4)


@pytest.mark.parametrize(
    ("name", "given"),
    [("asymmetry", {}), ("baseline_gain", {"gain_right": 0.05}), ("gain", {"gain": 0.9})],
    ids=["not a gain", "outside its range", "the good side's gain"],
)
def test_a_model_is_never_fed_the_wrong_number(name, given):
    result = assess(answers(NEURITIS) | given, model=fitted(name))
    assert result.prognosis is None and result.prognosis_withheld


@pytest.mark.parametrize(("name", "is_asked"), [("baseline_gain", False), ("paresis", True)])
def test_a_models_gain_is_not_asked_for_beside_the_gain_of_each_side(name, is_asked):
    questions = Consultation(fitted(name)).prognosis_questions
    assert "gain_left" in questions and (name in questions) == is_asked


def test_the_curve_has_a_piece_for_each_band():
    severe, moderate, normal = curve()
    assert (severe.points[0].gain, severe.points[-1].gain) == (0.2, 0.53)
    assert [round(moderate.points[end].probability, 2) for end in (0, -1)] == [0.25, 0.84]
    assert {point.probability for point in normal.points} == {None}
