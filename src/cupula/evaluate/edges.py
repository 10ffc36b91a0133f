"""Whether patients' numbers lie within the range that a model learned from."""

from collections.abc import Iterator

import numpy as np

from cupula.errors import listing
from cupula.evaluate.groups import FEWEST
from cupula.forms.questions import Sheet
from cupula.records import Mask


def edge_cautions(sheet: Sheet) -> list[str]:
    """Which numbers a model will score at the edge of what it learned."""
    cautions = [
        "Most values of {} lie beyond the {:g} to {:g} that the model learned from. Check that "
        "they are in its unit.".format(name, *sheet.question(name).span)
        for name in mostly_beyond(sheet)
    ]
    if names := [name for name, beyond in _beyond(sheet) if beyond.any()]:
        cautions.append(
            f"Some values of {listing(names)} lie beyond what the model learned from, and were "
            "scored at its edge. The true chance may be more extreme."
        )
    return cautions


def mostly_beyond(sheet: Sheet) -> list[str]:
    """The numbers that lie so far from what a model learned that their unit is in doubt."""
    return [name for name, x in _beyond(sheet) if x.sum() >= FEWEST and x.mean() > 0.5]


def _beyond(sheet: Sheet) -> Iterator[tuple[str, Mask]]:
    """For each number, which of its valid answers are outside the range that was learned."""
    for question, codes in zip(sheet.questions, sheet.codes.T, strict=True):
        if question.learned:
            valid = codes[~np.isnan(codes) & ~question.is_invalid(codes)]
            yield question.name, valid != np.clip(valid, *question.learned)
