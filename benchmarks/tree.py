"""The tree study against ranger and rpart, on a simulated registry of the paper's size."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import CUPULA, Row, output, peak_megabytes, timed
from cupula.cohort.read import read_cohort
from cupula.learn.trees.cart import fit_cart
from cupula.learn.trees.forest import permutation_importance
from cupula.simulate.registry import registry_cohort
from cupula.studies.sample import draw_sample
from cupula.tables.write import to_csv

PEERS = Path(__file__).with_suffix(".R")
SEED = np.random.SeedSequence(0)


def load(table):
    return draw_sample(read_cohort(table), "diagnosis").dataset


def run(folder):
    table = folder / "registry.csv"
    table.write_bytes(to_csv(registry_cohort()))
    dataset = load(table)

    ranger = json.loads(output("Rscript", PEERS, table, "forest"))
    seconds, forest = timed(lambda: permutation_importance(dataset, SEED, 10_000))
    theirs = [ranger["importance"][name] for name in dataset.sheet.position]
    correlation = np.corrcoef(forest.accuracy_drop, theirs)[0, 1]
    assert correlation > 0.999, correlation
    work = "Forest with importance, 1,066 x 98, 10,000 trees"
    yield Row(work, "ranger", seconds, ranger["seconds"], 20, f"r = {correlation:.4f}")

    ours = peak_megabytes(sys.executable, "-m", "benchmarks.tree", table)
    yield Row(
        "The same, peak memory",
        "ranger",
        ours,
        peak_megabytes("Rscript", PEERS, table, "forest"),
        3,
        unit="MB",
    )

    rpart = json.loads(output("Rscript", PEERS, table, "pruning"))
    seconds, cart = timed(lambda: fit_cart(dataset, SEED), repeats=5)
    assert [step.leaves for step in cart.steps[::-1]][:8] == rpart["leaves"]
    yield Row(
        "Pruning by 10-fold cross-validation",
        "rpart",
        seconds,
        rpart["seconds"],
        5,
        "same subtree sizes",
    )

    command = (CUPULA, "fit", "tree", table, "--outcome", "diagnosis", "--out", folder / "out")
    yield Row(
        "`fit tree`, whole command",
        "ranger",
        timed(lambda: output(*command))[0],
        ranger["seconds"],
        3,
    )


if __name__ == "__main__":
    permutation_importance(load(sys.argv[1]), SEED, 10_000)
