"""Error messages that list a table's problems with their rows."""

from collections.abc import Sequence

import numpy as np

from cupula.errors import InputError, listing

PROBLEMS_SHOWN = 100
LONGEST_QUOTE = 60


def refusal(source: str, problems: Sequence[str]) -> InputError:
    if len(problems) == 1:
        return InputError(f"{source}: {problems[0]}")
    lines = [f"- {problem}" for problem in problems[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"- And {len(problems) - PROBLEMS_SHOWN:,} more.")
    return InputError("\n".join([f"{source} has {len(problems):,} problems:", *lines]))


def rows_phrase(row_numbers: np.ndarray) -> str:
    """ "row 4", or "rows 4, 9 and 12"."""
    noun = "rows" if len(row_numbers) > 1 else "row"
    return f"{noun} {listing([*map(str, row_numbers.tolist())])}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")
