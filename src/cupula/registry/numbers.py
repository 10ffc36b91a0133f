"""Comparing clinic numbers that are spelled differently."""

import re
import unicodedata
from itertools import accumulate

LONGEST_NUMBER = 40
MOST_ZEROS = 12
LOOK_LIKE_DIGITS = str.maketrans("oil", "011")


def key_of(number: str) -> str:
    """Without case, spaces or punctuation, so that "AB 12-34" and "ab1234" match."""
    return "".join(_groups(number))


def are_same(first: str, second: str) -> bool:
    """Punctuation may be left out, but "12-345" and "123-45" could be two people."""
    one, other = _breaks(first), _breaks(second)
    return key_of(first) == key_of(second) and (one <= other or other <= one)


def spelling_of(number: str) -> str:
    """The number with its breaks, to tell apart two numbers that have the same key."""
    return "-".join(_runs(number))


def keys_like(number: str) -> set[str]:
    """Its key, and the keys with other leading zeros, or with a digit for an O, I or l."""
    as_digits = re.sub(
        r"[oil]+(?=\d)|(?<=\d)[oil]+",
        lambda letters: letters[0].translate(LOOK_LIKE_DIGITS),
        " ".join(_groups(number)),
    )
    keys = {key_of(number)}
    for runs in (_runs(number), _runs(as_digits)):
        keys.add("".join(run.lstrip("0") for run in runs) or "0")
        for at, run in enumerate(runs):
            before, after = "".join(runs[:at]), "".join(runs[at + 1 :])
            padded = ("0" * zeros + (run.lstrip("0") or "0") for zeros in range(MOST_ZEROS))
            keys |= {before + each + after for each in ([run, *padded] if run.isdigit() else ())}
    return keys


def _groups(number: str) -> list[str]:
    if len(number) > 10 * LONGEST_NUMBER:  # normalising takes quadratic time
        return []
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", number).casefold())


def _runs(number: str) -> list[str]:
    """Its runs of digits and its runs of letters."""
    return re.findall(r"\d+|[^\d ]+", " ".join(_groups(number)))


def _breaks(number: str) -> set[int]:
    return set(accumulate(map(len, _runs(number))))
