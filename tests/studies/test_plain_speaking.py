"""What a reader must be told, on tables with a known truth."""

import pandas as pd
import pytest

import cupula


def tree_of(table, **options):
    return cupula.fit_tree(table, "diagnosis", trees=5, **options)


def test_a_label_that_is_not_the_most_probable_says_so():
    sign = ["no"] * 120 + ["yes"] * 45
    diagnosis = ["common"] * 150 + ["rare"] * 15
    model = tree_of(pd.DataFrame({"sign": sign, "diagnosis": diagnosis})).model
    no, yes = cupula.predict(model, pd.DataFrame({"sign": ["no", "yes"]})).to_frame().itertuples()
    assert (no.prediction, no.note) == ("common", "")
    assert (yes.prediction, yes.p_common) == ("rare", pytest.approx(30 / 45, abs=0.05))
    assert yes.note == "Class weights chose this label; common is more probable."
