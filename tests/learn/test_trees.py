import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.tree import DecisionTreeClassifier

from cupula.evaluate.plans import Seed
from cupula.learn.trees.binning import Binning
from cupula.learn.trees.cart import balancing_weights, fit_cart, fit_trees_by_depth
from cupula.learn.trees.forest import extra_trees_importance, fit_forest, permutation_importance
from cupula.learn.trees.grower import grow
from cupula.learn.trees.nodes import LEAF, tally
from cupula.learn.trees.splitting import Rules
from datasets import SEED, dataset, from_table, predict


@pytest.mark.parametrize("seed", range(4))
def test_a_weighted_tree_divides_patients_as_scikit_learn_does(seed):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(250, 40))
    labels = np.digitize(inputs[:, 0] * inputs[:, 1] + inputs[:, 39], [-0.5, 1.2])
    copies = random.integers(1, 1000, 250)
    class_weights = random.integers(512, 2048, 3) / 1024  # exact, or scikit-learn splits pure nodes
    weights = copies * class_weights[labels]
    data = dataset(labels, **{f"x{i}": column for i, column in enumerate(inputs.T)})
    binned = Binning.of(data.sheet).apply(data.sheet)

    rules, seeds = Rules(40, 40, max_depth=3), np.zeros(1, np.uint64)
    nodes = grow(binned, data.labels, copies[None], class_weights, rules, seeds).nodes
    counts = tally(nodes, binned.bins, np.arange(250), data.labels, 3)

    leaf_of = DecisionTreeClassifier(max_depth=3).fit(inputs, labels, weights).apply(inputs)
    expected = [np.bincount(labels[leaf_of == leaf], minlength=3).tolist() for leaf in set(leaf_of)]
    assert sorted(counts[nodes["column"] == LEAF].tolist()) == sorted(expected)


def test_the_pruning_sequence_is_rparts(reference):
    """rpart(factor(diagnosis) ~ . - age, control = rpart.control(cp = 0, minsplit = 2))$cptable"""
    cp = [0.2677165354, 0.2322834646, 0.2007874016, 0.1535433071, 0.0748031496, 0.0236220472]
    data = from_table(reference / "cohorts/dermatology.csv", exclude="age")
    steps = fit_cart(data, SEED, weighted=False).steps[::-1]
    assert [step.leaves for step in steps[:8]] == [1, 2, 3, 4, 5, 6, 7, 8]
    # rpart's cp is relative to the root's error, and we try the geometric mean of neighbours.
    expected = np.sqrt(np.multiply(cp[:-1], cp[1:])) * 254 / 366
    assert [step.alpha for step in steps[1:6]] == pytest.approx(expected, abs=1e-8)


def test_importance_is_rangers(reference):
    """ranger(factor(diagnosis) ~ ., num.trees = 10000, importance = "permutation", seed = 1)"""
    expected = [0.04875260, 0.21715463, 0.11670018, 0.20305919, 0.08964717]
    found = permutation_importance(from_table(reference / "cohorts/vertigo.csv"), SEED, 10_000)
    assert found.accuracy_drop == pytest.approx(expected, abs=0.004)
    assert found.root_splits.sum() == 10_000


def test_extra_trees_rank_as_scikit_learns_do(reference):
    data = from_table(reference / "cohorts/dermatology.csv", exclude="age")
    theirs = ExtraTreesClassifier(300, random_state=0).fit(data.sheet.codes, data.labels)
    ours = extra_trees_importance(data, SEED, 300)
    assert np.corrcoef(ours, theirs.feature_importances_)[0, 1] > 0.97


def test_continuous_noise_scores_nothing_and_a_many_level_question_scores_once():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=200)
    data = dataset(
        labels,
        signal=np.where(random.random(200) < 0.75, labels, 1 - labels),
        noise=random.random(200),
        colour=random.choice(list("abcde"), 200).tolist(),
    )
    signal, noise, colour = permutation_importance(data, SEED, 1000).accuracy_drop
    assert signal > 0.08
    assert abs(noise) < 0.03
    assert abs(colour) < 0.03


def test_neighbouring_seeds_share_no_tree():
    data = dataset("ABAB" * 500, x=range(2000))
    first, second = (
        {batch.seed.generate_state(1)[0] for batch in fit_forest(data, Seed(seed)).batches}
        for seed in (1, 2)
    )
    assert len(first) > 1
    assert not first & second


def test_the_forest_finds_what_no_single_question_shows():
    first, second = np.random.default_rng(0).integers(2, size=(2, 200))
    data = dataset(first ^ second, first=first, second=second)
    assert (
        fit_forest(data, SEED, 20).predict(data.sheet, data.classes).labels == data.labels
    ).all()


def test_a_split_that_fixes_no_error_is_pruned():
    data = dataset("A" * 45 + "B" * 5 + "A" * 30 + "B" * 20, x=[0] * 50 + [1] * 50)
    assert fit_cart(data, SEED, weighted=False).tree.asks == ()


def test_class_weights_reach_the_pruning_score():
    data = dataset("A" * 45 + "B" * 5 + "A" * 30 + "B" * 20, x=[0] * 50 + [1] * 50)
    rare = predict(fit_cart(data, SEED).tree, data, x=1)
    assert data.classes[rare.labels[0]] == "B"
    assert rare.probabilities[0] == pytest.approx([0.6, 0.4], abs=0.02)


def test_class_weights_are_the_papers():
    weights = balancing_weights(np.array([346, 215, 142, 134, 114, 66, 49]))
    assert weights[[0, 4]].round(2).tolist() == [0.44, 1.34]


def test_a_blank_never_follows_the_larger_branch():
    data = dataset([0] * 30 + [1] * 10, x=[0] * 30 + [1] * 10, other=[0, 1] * 20)
    tree = fit_cart(data, SEED).tree
    assert predict(tree, data, other=1).declined[0]
    assert predict(tree, data, x=0).probabilities[0, 0] > 0.95


def test_a_blank_is_averaged_over_when_another_answer_is_known():
    data = dataset(
        "A" * 30 + "B" * 10 + "C" * 60, x=[0] * 30 + [1] * 10 + [0, 1] * 30, y=[0] * 40 + [1] * 60
    )
    found = predict(fit_cart(data, SEED, weighted=False).tree, data, y=0)
    assert found.probabilities[0] == pytest.approx([0.75, 0.25, 0], abs=0.02)
    assert found.notes[0] == "Not answered, so averaged over: x."


def test_an_informative_blank_is_a_split_in_words():
    data = dataset([0, 0, 1, 1] * 10, x=[1, 2, None, None] * 10)
    tree = fit_cart(data, SEED).tree
    assert tree.nodes[0].branches(data.sheet.questions[0]) == ("Answered", "Not answered")
    assert (tree.predict(data.sheet, data.classes).labels == data.labels).all()


def test_unordered_levels_split_into_sets():
    data = dataset([0, 1, 0, 1] * 10, colour=list("abcd") * 10)
    tree = fit_cart(data, SEED).tree
    assert len(tree.nodes) == 3
    assert tree.nodes[0].levels in (("a", "c"), ("b", "d"))


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [(0.52, 0.54, 0.53), (0.74, 0.75, 0.74), (60, 61, 60), (-3, -2, -3)],
)
def test_thresholds_print_as_written_and_include_themselves(low, high, threshold):
    data = dataset([0, 1] * 10, x=[low, high] * 10)
    tree = fit_cart(data, SEED).tree
    assert tree.nodes[0].value == threshold
    assert predict(tree, data, x=threshold).labels[0] == 0


@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2, unique=True).map(sorted))
def test_any_threshold_parts_its_neighbours(pair):
    threshold = Binning.of(dataset("AB", x=pair).sheet).threshold(0, 1)
    assert pair[0] <= threshold < pair[1]


def test_thousands_of_distinct_values_still_give_the_threshold():
    values = np.random.default_rng(0).random(5000)
    assert fit_cart(dataset(values > 0.3, x=values), SEED).tree.nodes[0].value == pytest.approx(
        0.3, abs=0.004
    )


def test_the_cap_counts_different_questions(reference):
    data = from_table(reference / "cohorts/dermatology.csv")
    assert len(fit_cart(data, SEED).tree.asks) > 3
    assert len(fit_cart(data, SEED, questions=3).tree.asks) == 3


def test_a_tree_cut_to_a_depth_is_the_one_grown_to_it(reference):
    data = from_table(reference / "cohorts/dermatology.csv", exclude="age")
    together = fit_trees_by_depth(data, SEED, [1, 3, 6])
    assert together == [fit_trees_by_depth(data, SEED, [depth])[0] for depth in (1, 3, 6)]
    assert [tree.questions_asked(data.sheet).max() for tree in together[:2]] == [1, 3]
