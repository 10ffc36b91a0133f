"""Values that may not mean what they say: missing-value codes, mixed units, mangled answers."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from cupula.cohort import faults, recognise
from cupula.cohort.codebook import Codebook
from cupula.cohort.column import Column
from cupula.cohort.suggest.suggestion import Choice, Suggestion, declare, missing_or_valid
from cupula.errors import listing
from cupula.evaluate.groups import FEWEST
from cupula.forms.questions import Question
from cupula.records import Floats, Ints
from cupula.tables.cells import SAMPLE, only, spell
from cupula.tables.problems import quoted

_NINES = [10**digits - less for digits in range(1, 7) for less in (1, 2, 3)]
_REPEATED = [int(digit * count) for digit in "678" for count in range(2, 7)]
_POSITIVE = [*_NINES, *_REPEATED, 9.99, 99.9, 99.99, 999.9]
CODES = np.array([*_POSITIVE, *np.negative(_POSITIVE), *range(-6, 0)])
"""What data entry conventionally writes for "not known": 9, 98, 777, -1 and the like."""
_COUNT_NAME = re.compile(r"(.*_)?(falls|attacks|episodes|count|number|num|n)(_.*)?")
_SIGNED_NAME = re.compile(r".*(tilt|svv|deviation|change|diff|delta|asymmetry|threshold|db).*")
_DURATION_NAME = re.compile("second|minute|hour|day|week|month|year|duration|time")
"""Durations really do fall in groups far apart, since they differ between diagnoses."""
_NONE = re.compile(r"(no|none|never|nil|zero|kein\w*|nie|aucun\w*|ning\w+|nessun\w*)$", re.I)
_MONTHS = "jan feb mar|mrz|mär apr may|mai jun jul aug sep oct|okt nov dec|dez"
MOST_CHOICES = 30


def about(column: Column, is_outcome: bool) -> Iterator[Suggestion]:
    if column.kind == "number" and not column.entry.levels:
        known = ~np.isnan(column.numbers.values)
        values, positions = np.unique(column.numbers.values[known], return_inverse=True)
        counts = np.bincount(positions, column.answers.counts[known]).astype(np.intp)
        found = [*_missing_codes(column, values, counts)]
        yield from found or _gains_in_percent(column) or _two_units(column, values, counts)
        yield from _serial_dates(column, values)
    if not column.entry.type and len(column.cells.texts) <= recognise.MOST_BANDS:
        yield from _bands_as_dates(column)
    if not (column.entry.type or is_outcome) and column.kind in ("unordered", "text"):
        yield from _lists_of_choices(column)


def are_declined(suggestion: Suggestion, question: Question | None) -> bool:
    """Whether a model refuses all the values in question, so that none can be scored wrongly."""
    values = np.array(suggestion.values)
    return bool(question and len(values) and question.is_invalid(values).all())


def _missing_codes(column: Column, values: Floats, counts: Ints) -> Iterator[Suggestion]:
    entry, labels = column.entry, _labelled_codes(column)
    suspects = {*values[np.isin(values, [*labels])], *_outlying_codes(column.name, values, counts)}
    suspects |= {*_codes_between_steps(values)}
    if not entry.form:  # the codebook's own limit accepts a value, or refuses it
        suspects = {x for x in suspects if (entry.maximum if x > 0 else entry.minimum) is None}
    if _zero_stands_apart(values, counts) and entry.minimum is None:
        suspects.add(0)
    declared = {*entry.valid, *entry.codes, *entry.codes.values()}
    if codes := sorted(float(x) for x in suspects if spell(float(x)) not in declared):
        shown = listing([spell(x) + (f" ({labels[x]})" if x in labels else "") for x in codes])
        reason = f"{column.name} holds {shown}, which stands apart like a code for “not known”."
        stops = not all(x not in labels and _matters_little(x, values, counts) for x in codes)
        answers = missing_or_valid(column.header, *map(spell, codes))
        yield Suggestion("missing_code", column.header, reason, answers, tuple(codes), stops)


def _labelled_codes(column: Column) -> dict[float, str]:
    """The values that SPSS or Stata labels on a measurement, unless they are steps of its scale."""
    labels = {float(x): text for x, text in column.value_labels if re.fullmatch(r"-?\d+\.?\d*", x)}
    steps = [x for x in labels if 0 <= x <= 10 or x == 100]
    if len(steps) < 2:
        steps = [x for x in steps if x == 0 and _NONE.match(labels[x])]
    others = {x: text for x, text in labels.items() if abs(x) not in steps}
    return {x: text for x, text in others.items() if not re.match(rf"\W*{spell(x)}\b", text)}


def _outlying_codes(name: str, values: Floats, counts: Ints) -> Floats:
    """The distinct values at either end that are conventional codes, and far from all the rest."""
    is_code = np.isin(values, CODES, assume_unique=True)
    if counts.sum() < 10:  # among so few, a gap before a small number could be chance
        is_code &= (np.abs(values) > 100) | (values <= -9) | (values == -1)
    if _COUNT_NAME.fullmatch(recognise.tokens(name)):
        is_code &= (values < 0) | (values > 9)
    if _SIGNED_NAME.fullmatch(recognise.tokens(name)):
        is_code &= (values > 0) | (values <= -10)
    if not (values[~is_code] % 5).any():  # hearing thresholds go down to -10 dB, in steps of 5
        is_code &= values != -5
    if not len(plain := np.flatnonzero(~is_code)) or len(values) < 3:
        return values[:0]
    reach_below = -values[0] if -9 < values[0] < 0 else 0

    def is_far_above(at: int) -> bool:
        # 7 and 88 are real values more often than 9 and 99 are, so they must be further off.
        times = 1.75 if spell(float(values[at])).startswith("9") else 3.5
        return bool(values[at] >= times * max(values[at - 1], reach_below))

    def is_far_below(at: int) -> bool:
        """Whether the value before this one is a code, such as -1 among ages or -99 among tilts."""
        code, lowest, highest = values[at - 1], values[at], values[plain[-1]]
        if code >= 0 or lowest < 0:
            return bool(-code >= 3.5 * max(-lowest, highest) > 0)
        return bool(lowest - code >= 5 or (at == 1 and highest >= 10))

    top = next(filter(is_far_above, range(max(plain[-1] + 1, 2), len(values))), len(values))
    bottom = next(filter(is_far_below, range(plain[0], 0, -1)), 0)
    return np.concatenate([values[:bottom], values[top:]])


def _codes_between_steps(values: Floats) -> Floats:
    """Codes such as 99 or -1 in a measurement that goes in steps, as hearing does in fives."""
    is_code = np.isin(values, CODES, assume_unique=True)
    plain = values[~is_code]
    step = math.gcd(*map(int, plain)) if 8 <= len(plain) <= SAMPLE and not (plain % 1).any() else 1
    return values[is_code & (values % step > 0) & (values != -5)] if step > 1 else values[:0]


def _matters_little(code: float, values: Floats, counts: Ints) -> bool:
    """Whether it is a rare 0, or a single value that continues a thin tail and could be real."""
    if code == 0:
        return bool(counts[0] < max(FEWEST, counts.sum() / 50))
    if counts.sum() < 50 or counts[values == code].sum() > 1:
        return False
    if code < 0:
        return bool(code == -1 and values[1] == 0 and counts[1] < counts.max() / 3)
    median = _quantiles(values, counts, [0.5])[0]
    return bool(counts[-2] < FEWEST and max(3 * median, code / 3) < values[-2])


def _zero_stands_apart(values: Floats, counts: Ints) -> bool:
    """Whether 0 lies far below the other values, as it does when it means "not measured"."""
    if len(values) < 20 or values[0] != 0:
        return False
    low, median = _quantiles(values[1:], counts[1:], [0.05, 0.5])
    return bool(low >= 0.4 * median and values[1] > 3 * np.median(np.diff(values)))


def _gains_in_percent(column: Column) -> list[Suggestion]:
    is_gain = recognise.names_a_gain(column.name) and column.entry.maximum is None
    if not is_gain or not (wrong := faults.not_gains(column)).any():
        return []
    if faults.mostly_not_gains(column):  # as one predictor among others, its scale does not matter
        reason = f"{column.name} seems to be in percent. A gain is a ratio, such as 0.53."
        dismiss = (_dismiss(column, "percent"),)
        return [Suggestion("percent", column.header, reason, dismiss, stops=False)]
    values = column.numbers.values[wrong].tolist()
    pairs = zip(only(column.answers.texts, wrong).to_pylist(), values, strict=True)
    ratios = {text: f"{x / 100:g}" if 10 <= x <= 150 else "" for text, x in pairs}
    label = "Convert percentages, and blank any other" if any(ratios.values()) else "Blank them"
    convert = label, declare(column.header, codes=ratios)
    reason, answers = " ".join(faults.gain_faults(column)), (convert, _dismiss(column, "gain"))
    return [Suggestion("gain", column.header, reason, answers, (*values,))]


def _two_units(column: Column, values: Floats, counts: Ints) -> Iterator[Suggestion]:
    """Two tight groups of values far apart, as Celsius and Fahrenheit are."""
    logs, counts = np.log(values[values > 0]), counts[values > 0]
    if len(logs) < 10 or values[0] < 0 or _DURATION_NAME.search(recognise.tokens(column.name)):
        return
    split = int(np.diff(logs).argmax()) + 1
    gap = logs[split] - logs[split - 1]
    if gap < np.log(2) or min(split, len(logs) - split) < 2:
        return
    groups = slice(split), slice(split, None)
    lower, upper = (_quantiles(logs[x], counts[x], [0.25, 0.5, 0.75]) for x in groups)
    low, high = np.exp([lower[1], upper[1]])
    is_unit_ratio = high > 8 * low or (34 < low < 41 and 93 < high < 106)
    if is_unit_ratio and 2.5 * (np.ptp(lower) + np.ptp(upper)) < upper[1] - lower[1] < 3 * gap:
        reason = f"{column.name} has two groups of values far apart. Are they in two units?"
        leave_out = "Leave it out", Codebook(exclude=(column.header,))
        answers = leave_out, _dismiss(column, "two_units")
        yield Suggestion("two_units", column.header, reason, answers)


def _serial_dates(column: Column, values: Floats) -> Iterator[Suggestion]:
    """A spreadsheet keeps a date as days since 1900, so 36,526 to 55,000 is 2000 to 2050."""
    is_named = column.entry.type or recognise.MEASURE_NAME.fullmatch(recognise.tokens(column.name))
    if len(values) >= 10 and not is_named and 36_526 <= values[0] < values[-1] < 55_000:
        reason = f"{column.name} may hold a spreadsheet's dates, saved as numbers of days."
        date, number = (declare(column.header, type=kind) for kind in ("date", "number"))
        yield Suggestion("dates", column.header, reason, (("Dates", date), ("Numbers", number)))


def _bands_as_dates(column: Column) -> Iterator[Suggestion]:
    """A spreadsheet turns the band 1-5 into 5-Jan, or into a whole date."""
    if not (np.isnan(column.numbers.values) & ~column.unknown).any() or column.kind == "yes_no":
        return
    texts, bands = column.classes(), {}
    for text in texts:
        numeric = text.casefold()
        for number, month in enumerate(_MONTHS.split(), 1) if len(text) < 8 else ():
            numeric = re.sub(month, str(number), numeric)
        found = re.fullmatch(r"(\d{4}-)?(\d\d?)[-./] ?(\d\d?)([./]\d{4})?", numeric)
        if found and (found[1] or found[4] or numeric != text.casefold()):
            bands[text] = "-".join(map(str, sorted(map(int, found.group(2, 3)))))
    are_only_dates = len(bands) == len(texts) and any(len(text) > 7 for text in texts)
    if bands and not are_only_dates and recognise.in_band_order([bands.get(x, x) for x in texts]):
        reason = (
            f"{column.name} holds {listing([*map(quoted, bands)])}. A spreadsheet may have turned "
            "bands such as 1-5 into dates."
        )
        restored = "Bands: restore them", declare(column.header, codes=bands)
        yield Suggestion("dates", column.header, reason, (restored, _dismiss(column, "dates")))


def _lists_of_choices(column: Column) -> Iterator[Suggestion]:
    """Cells such as Spinning;Nausea, where other cells hold such a choice alone."""
    cells = column.cells
    for separator in ";|," if len(cells.texts) <= SAMPLE else ():
        lists = [[*filter(None, map(str.strip, text.split(separator)))] for text in cells.words]
        alone = {parts[0] for parts in lists if len(parts) == 1}
        ticks: Counter[str] = Counter()
        for parts, count in zip(lists, cells.counts.tolist(), strict=True):
            ticks.update(dict.fromkeys(parts, count))
        choices = sorted(x for x in ticks if ticks[x] >= FEWEST)
        # A comma can be part of one answer, as in "BPPV, left", so it needs more evidence.
        needed = all if separator == "," else any
        combined = [x for x in lists if len(x) > 1 and {*x} <= {*choices}]
        combined = [parts for parts in combined if needed(part in alone for part in parts)]
        is_short_list = sum(ticks[x] for x in choices) >= 0.8 * ticks.total()
        if combined and is_short_list and len(choices) <= MOST_CHOICES:
            example = quoted(separator.join(combined[0]))
            reason = f"{column.name} lists several choices in a cell, such as {example}."
            split = declare(column.header, separator=separator, levels=tuple(choices))
            answers = ("Make a yes/no column of each", split), _dismiss(column, "choices")
            yield Suggestion("choices", column.header, reason, answers)
            return


def _dismiss(column: Column, code: str) -> Choice:
    return "Read it as written", declare(column.header, dismissed=(code,))


def _quantiles(values: Floats, counts: Ints, shares: list[float]) -> Floats:
    return np.asarray(values[np.searchsorted(np.cumsum(counts), np.array(shares) * counts.sum())])
