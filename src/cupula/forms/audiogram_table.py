"""An audiogram pasted as a table: frequencies along one edge, and ears along the other."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, dropwhile, pairwise

from cupula.errors import InputError
from cupula.forms.audiogram import THRESHOLDS

QUESTION = "audiogram"
LONGEST = 5_000
_LABELS = {
    "right": "right r re rt ad rechts rechtes",
    "left": "left l le li lt as links linkes",
    "air": "air ac a ll luft luftleitung",
    "bone": "bone bc b kl knochen knochenleitung",
    "masked": "masked vertäubt",
    "": "ear conduction db hl dbhl threshold thresholds unmasked ohr",
}
_MEANING = {word: meaning for meaning, words in _LABELS.items() for word in words.split()}
_EARS, _CONDUCTIONS = {"right", "left"}, {"air", "bone"}
_OTHER_MEASURES = {"pta", "average", "avg", "mean", "srt", "wrs", "sds", "mcl", "ucl", "ull", "ldl"}
"""A report prints these beside the thresholds."""
_NUMBER = r"\d{0,2}[.,]?\d{1,5}"
_FREQUENCY = re.compile(rf"({_NUMBER}) ?(k|khz|hz)?")
_LEVEL = r">?-?\d{1,3}(?![\d.,]{0,5} ?(?:k|hz))\+?|nr"
_PAIR = re.compile(rf"(?<!\d)({_NUMBER} ?(?:khz|hz|k))\b[ :=]*({_LEVEL})")
"""A frequency with its unit, and then a level."""
_MASKING_MARK = re.compile(r"(?<=\d) ?(\*|m|\(m\))$")
_AUDIOMETRIC = {125, 250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 10000, 12000, 12500}
_MIDDLE_TONES = {250, 500, 1000, 2000, 4000}
_NOT_IN_A_TITLE = re.compile(r"\b(right|left|rechts|links|bone|bc|knochen\w*|aided)\b")
"""These words change what the levels mean, so a line with one cannot be skipped as a title."""
_UNTESTED = ("", "-", "--", "–", "—", "nt", "dnt", "cnt", "n/a")
_EXAMPLE = (
    "Give a line of frequencies, such as 250 500 1k 2k 4k 8k, then a line for each ear that "
    "begins Right or Left. Add Bone for bone conduction."
)

Row = list[str]
Line = tuple[str, dict[int, str]]
"""What was tested, and its level at each frequency."""


def thresholds_in(text: str) -> dict[str, str]:
    """Each level by its question's name. Frequencies that we do not use are left out."""
    if len(text) > LONGEST:
        raise InputError(f"The audiogram is too long to be one table. {_EXAMPLE}")
    unmasked: dict[str, str] = {}
    masked: dict[str, str] = {}
    for label, levels in _lines(text.casefold()):
        conduction, ear = _test_named(label)
        found = masked if "masked" in _meanings(label) else unmasked
        for hertz, cell in levels.items():
            name, level = f"{conduction}_{ear}_{hertz}", _MASKING_MARK.sub("", cell)
            is_kept = name in THRESHOLDS and level not in _UNTESTED
            if is_kept and found.setdefault(name, level) != level:
                raise InputError(f"The audiogram gives {ear} {conduction} at {hertz} Hz twice.")
    if not (unmasked or masked):
        raise InputError(f"The audiogram has no levels. {_EXAMPLE}")
    return unmasked | masked


def _lines(text: str) -> Iterable[Line]:
    written = [line for line in text.splitlines() if re.search(r"\w", line)]
    if all(re.search(r"\w", _PAIR.split(line)[0]) and _is_pairs(line) for line in written):
        return map(_from_pairs, written)
    rows = _rows(written)
    is_down_the_side = len({_hertz(row[0]) for row in rows} & _MIDDLE_TONES) > 1
    return _across(_transposed(rows) if is_down_the_side else rows)


def _is_pairs(line: str) -> bool:
    """Whether the line has pairs of frequency and level, as in "Right: 500 Hz 10, 1 kHz 15"."""
    _, *rest = _PAIR.split(line)
    return bool(rest) and not any(re.search(r"\d", between) for between in rest[2::3])


def _from_pairs(line: str) -> Line:
    return _PAIR.split(line)[0], {_hertz(tone): level for tone, level in _PAIR.findall(line)}


def _across(rows: list[Row]) -> Iterator[Line]:
    """Read a table whose frequencies run across. Rows above the first such row are a title."""
    if not any(map(_is_frequencies, rows)):
        raise InputError(f"The audiogram does not name its frequencies. {_EXAMPLE}")
    columns: list[int] = []
    heading, above = "", ""
    for row in rows:
        label, levels = _labelled(row)
        if _is_frequencies(row):
            columns = _columns(row)
            heading = label if _is_label(label) else heading
        elif _is_label(" ".join(row)):  # such as "Right ear", on a line of its own
            heading, above = " ".join(row), ""
        elif not columns:
            _check_title(row)
        elif _OTHER_MEASURES.isdisjoint(_words(" ".join(row))):
            label = _completed(label, heading, _EARS, _CONDUCTIONS)
            if not row[0]:  # a merged cell, which is copied into the first of its rows
                label = _completed(label, above, _EARS)
            above = label
            _test_named(label)
            tones = [hertz for hertz in columns if hertz]
            if len(levels) < len(columns) or any(levels[len(columns) :]):
                raise InputError(
                    f"The audiogram has {len(tones)} frequencies, but its line {label!r:.40} has "
                    f"{len(levels)} values. Put - for a frequency that was not tested."
                )
            yield label, dict(zip(columns, levels, strict=False))


def _check_title(row: Row) -> None:
    title = " ".join(row).strip()
    if _NOT_IN_A_TITLE.search(title) or (_meanings(row[0]) & _EARS and title[-1].isdigit()):
        raise InputError(f"{title!r:.40} is above the audiogram's frequencies. {_EXAMPLE}")


def _completed(label: str, other: str, *aspects: set[str]) -> str:
    """The label, with the other label's ear or conduction if it names none itself."""
    lacking = (aspect for aspect in aspects if not _meanings(label) & aspect)
    return " ".join([*(word for aspect in lacking for word in _meanings(other) & aspect), label])


def _rows(lines: list[str]) -> list[Row]:
    """Split lines into cells. Empty cells are kept only if the table has a separator."""
    text = "\n".join(lines)
    separator = next((mark for mark in "\t;|" if mark in text), None)
    # A comma within "1,000" or "0,5" is not a separator.
    if not separator and sum(bool(re.search(r"\D,|,\D|,\d+,", line)) for line in lines) > 1:
        separator = ","
    if not separator:  # a unit belongs to the number before it
        text = re.sub(r"(?<=\d) +(?=k?hz|db)|(?<=no) (?=response)|(?<=db) (?=hl)", "", text)
        text = re.sub(r"(?<=\d)/(?=-?\d)", " ", text)
    if separator == "|":
        text = re.sub(r"(?m)^ *\||\| *$", "", text)
    rows = [[cell.strip(' "') for cell in line.split(separator)] for line in text.splitlines()]
    width = max(map(len, rows), default=0) if separator == "\t" else 0
    return [row + [""] * (width - len(row)) for row in rows]


def _transposed(rows: list[Row]) -> list[Row]:
    """Transpose a table whose frequencies run down the side, under one or two rows of headings."""
    first = next((at for at, row in enumerate(rows) if _hertz(row[0]) in _AUDIOMETRIC), 0)
    body = [row for row in rows[first:] if _OTHER_MEASURES.isdisjoint(_words(row[0]))]
    width = max(map(len, body), default=0)
    headings = []
    for row in rows[:first]:
        if any(map(_is_label, filter(None, row[1:] or row))):
            headings.append(_aligned(row, width))
        else:
            _check_title(row)
    if not headings:
        raise InputError(f"The audiogram does not name its ears. {_EXAMPLE}")
    if any(len(row) != width for row in (*headings, *body)):
        raise InputError(f"The audiogram's columns cannot be told apart. {_EXAMPLE}")
    # A merged cell over several columns is copied into the first of them.
    spanning: list[Iterable[str]] = [
        accumulate(row[1:], lambda left, cell: cell or left) for row in headings[:-1]
    ]
    labels = [" ".join(cells) for cells in zip(*spanning, headings[-1][1:], strict=True)]
    return [list(column) for column in zip(["", *labels], *body, strict=True)]


def _aligned(heading: Row, width: int) -> Row:
    """The heading with one cell for each column, adding the top-left cell if it is missing."""
    if len(heading) == width and not heading[-1] and _meanings(heading[0]) & (_EARS | _CONDUCTIONS):
        heading = heading[:-1]
    return ["", *heading] if len(heading) == width - 1 else heading


def _hertz(cell: str) -> int:
    """The cell's frequency, or 0 if it has none. "1.000" is 1000 Hz, in either Hz or kHz."""
    if not (match := _FREQUENCY.fullmatch(cell)):
        return 0
    number = float(match[1].replace(",", "."))
    return round(number * 1000 if number < 20 else number)


def _columns(row: Row) -> list[int]:
    """The frequency of each column, with 0 for an average. Empty for any other kind of row."""
    cells = list(dropwhile(lambda cell: not _FREQUENCY.fullmatch(cell), row))
    while cells and cells[-1] in ("", "hz", "khz"):
        cells.pop()
    tones = (cell for cell in cells if _OTHER_MEASURES.isdisjoint(_words(cell)))
    return list(map(_hertz, cells)) if {*map(_hertz, tones)} <= _AUDIOMETRIC else []


def _is_frequencies(row: Row) -> bool:
    """Whether the row has rising frequencies. Without a middle tone, they could be levels."""
    tones = [hertz for hertz in _columns(row) if hertz]
    is_rising = len(tones) > 1 and all(low < high for low, high in pairwise(tones))
    return is_rising and not _MIDDLE_TONES.isdisjoint(tones)


def _labelled(row: Row) -> tuple[str, Row]:
    """A row's label, and its levels."""
    count = 1
    while count < len(row) and (_is_label(row[count]) or _is_stray_word(row[count])):
        count += 1
    return " ".join(row[:count]), row[count:]


def _is_stray_word(cell: str) -> bool:
    """Whether a cell is an unexpected word, such as "aided", which marks a different test."""
    return cell.isalpha() and len(cell) > 3 and not cell.startswith("no")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _meanings(label: str) -> set[str]:
    """The meanings of a label's words, with "?" for any that is not known."""
    return {_MEANING.get(word, "?") for word in _words(label)}


def _is_label(cell: str) -> bool:
    return bool(meant := _meanings(cell)) and "?" not in meant


def _test_named(label: str) -> tuple[str, str]:
    """The conduction and the ear that a label names. Air is the default, but no ear is."""
    meant = _meanings(label)
    if len(meant & _EARS) != 1 or meant >= _CONDUCTIONS or "?" in meant:
        raise InputError(f"{label!r:.40} in the audiogram does not name one test. {_EXAMPLE}")
    return "bone" if "bone" in meant else "air", "left" if "left" in meant else "right"
