import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from cupula.errors import InputError
from cupula.evaluate.binary import score_chances
from cupula.evaluate.decision import decision_curve
from cupula.evaluate.discrimination import auc, roc
from cupula.evaluate.logistic import free_line, shifted_line
from cupula.evaluate.sample_size import development_size, r_squared_of_auc, validation_size


def area(scores, labels):
    return auc(np.array([scores], float), np.array(labels), np.arange(len(labels)))


def test_auc_is_procs_and_is_never_flipped(reference):
    table = pd.read_csv(reference / "cohorts" / "asah.csv")
    poor = 1 * (table.outcome == "Poor")
    found = area(table.s100b, poor)
    assert found.estimate == pytest.approx(0.731368564, abs=1e-9)
    assert area(-table.s100b, poor).estimate == pytest.approx(1 - 0.731368564, abs=1e-9)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 1)), min_size=1, max_size=30))
def test_auc_counts_pairs_and_is_the_area_under_the_roc(pairs):
    scores, labels = np.array(pairs).T
    gaps = np.subtract.outer(scores[labels == 1], scores[labels == 0])
    if not gaps.size:
        assert area(scores, labels) is None
        return
    found, curve = (
        area(scores, labels),
        roc(np.repeat(1.0 * scores, 5), np.repeat(labels, 5), np.arange(5 * len(labels))),
    )
    assert found.estimate == pytest.approx((np.sign(gaps).mean() + 1) / 2)
    assert found.low <= found.estimate <= found.high and found.low < found.high
    assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == pytest.approx(
        found.estimate, abs=1e-3
    )


def test_the_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(0), []
    world = special.expit(rng.normal(0.3, 1.5, 200_000))
    outcomes = 1 * (rng.random(len(world)) < world)
    truth = (area(world, outcomes).estimate, ((world - outcomes) ** 2).mean(), 1, 1)
    for rows in np.arange(400 * 80).reshape(400, 80):
        found = score_chances(world[rows], outcomes[rows], np.arange(80))
        figures = (found.auc, found.brier, found.observed_expected, found.calibration_slope)
        covered.append([f.low <= true <= f.high for f, true in zip(figures, truth, strict=True)])
    assert np.mean(covered, axis=0).min() > 0.92


def test_repeating_patients_rows_narrows_no_interval():
    rng = np.random.default_rng(1)
    chances = rng.random(60)
    labels, patients = 1 * (rng.random(60) < chances), np.arange(60)
    once = score_chances(chances, labels, patients)
    thrice = score_chances(*(np.tile(each, 3) for each in (chances, labels, patients)))
    for name in ("auc", "brier", "observed_expected", "calibration_slope"):
        assert getattr(thrice, name).low == pytest.approx(getattr(once, name).low)


def test_the_calibration_line_is_statsmodels():
    import statsmodels.api as sm

    rng = np.random.default_rng(2)
    scores = rng.normal(2, 4, 300)
    labels = 1 * (rng.random(300) < special.expit(0.4 * scores - 1))
    theirs = sm.Logit(labels, sm.add_constant(scores)).fit(disp=0)
    line = free_line(special.expit(scores), labels)
    assert [line.intercept, line.slope] == pytest.approx(theirs.params)
    assert line.covariance == pytest.approx(theirs.cov_params(), rel=1e-5)
    shifted = sm.GLM(labels, np.ones(300), sm.families.Binomial(), offset=scores).fit()
    assert shifted_line(special.expit(scores), labels).intercept == pytest.approx(shifted.params[0])


@pytest.mark.parametrize("chances", [[0.1, 0.2, 0.7, 0.9], [0.4] * 4, [0, 0, 1, 1]])
def test_there_is_no_slope_where_none_fits_best(chances):
    assert free_line(np.array(chances, float), np.array([0, 0, 1, 1])) is None


def test_net_benefit_counts_a_tie_as_positive_as_dcurves_does():
    chances, labels = np.array([0.9, 0.2, 0.2, 0.1]), np.array([1, 1, 0, 0])
    curve = decision_curve(chances, labels)
    assert (curve.model[0], curve.model[20]) == pytest.approx((0.5, 0.4375))
    assert curve.standardised[20] == pytest.approx(0.875)


def test_every_decision_threshold_has_finite_odds_even_if_a_chance_is_0_or_1():
    curve = decision_curve(np.array([1.0, 1.0, 0.0, 0.0]), np.array([1, 0, 1, 0]))
    assert 0 <= min(curve.thresholds) <= max(curve.thresholds) < 1
    assert np.isfinite([curve.model, curve.everyone, curve.standardised]).all()


# From the tests of pmsampsize 1.1.3 and pmvalsampsize 0.1.0.
@pytest.mark.parametrize(
    ("r_squared", "parameters", "prevalence", "sizes"),
    [
        (0.288, 24, 0.174, (623, 662, 221)),
        (0.55, 24, 0.174, (255, 532, 221)),
        (0.288, 36, 0.174, (934, 992, 221)),
        (0.288, 24, 0.25, (623, 590, 289)),
    ],
)
def test_rileys_development_examples(r_squared, parameters, prevalence, sizes):
    size = development_size(r_squared, parameters, prevalence)
    assert (size.shrinkage, size.optimism, size.prevalence) == sizes
    assert size.needed == max(sizes)


def test_an_impossible_r_squared_is_refused():
    with pytest.raises(InputError, match=r"0\.603"):
        development_size(0.7, 24, 0.174)


@pytest.mark.parametrize(
    ("c", "prevalence", "expected"), [(0.89, 0.174, 0.29095), (0.81, 0.77, 0.21205)]
)
def test_r_squared_from_an_auc(c, prevalence, expected):
    assert r_squared_of_auc(c, prevalence) == pytest.approx(expected, abs=1e-5)


def test_rileys_validation_example():
    """R steps its way to 905 and simulates its way to 4,501; these are the formulas' values."""
    log_odds = -5 + 2.5 * special.ndtri((np.arange(400_000) + 0.5) / 400_000)
    size = validation_size(0.018, 0.8, log_odds, ratio_width=1)
    assert (size.observed_expected, size.calibration_slope, size.auc) == (906, 4554, 4252)
