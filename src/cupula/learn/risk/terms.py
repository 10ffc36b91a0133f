"""The shape in which each question enters a regression. No shape looks at who had the event.

Every number that is kept is rounded, so that it is easy to print and is no one patient's own.
"""

import math

import numpy as np
from msgspec.structs import replace

from cupula.evaluate.dataset import Dataset
from cupula.evaluate.groups import FEWEST, count_patients, patients_in
from cupula.forms.questions import Question
from cupula.models.regression import KNOT_SHARES, Choice, Measure, Term
from cupula.records import Floats, Ints

EVENTS_PER_PARAMETER = {4: 15, 3: 10}
"""By number of knots: the events per parameter that the model must keep."""
FEWEST_VALUES_FOR_SPLINE = 8
MOST_SKEW = 1
TAIL = 0.005


def choose_terms(train: Dataset, knots: int | None = None) -> list[Term]:
    """A term for each question that varies among enough patients.

    With `knots` given, 0 for straight lines, numbers are otherwise used as they are.
    """
    terms: list[Term] = []
    curved: dict[int, tuple[Measure, Floats]] = {}
    for question, codes in zip(train.sheet.questions, train.sheet.codes.T, strict=True):
        given = ~np.isnan(codes)
        values, patients = codes[given], train.patients[given]
        if question.type != "number":
            terms += filter(None, [_choice(question, values.astype(np.intp), patients)])
            continue
        ordered = np.sort(values)
        differ = values != ordered[len(values) // 2] if len(values) else []
        if count_patients(patients[differ]) < FEWEST:
            continue
        term = Measure(question=question.name)
        term = _winsorised(term, ordered, count_patients(patients)) if knots is None else term
        if np.count_nonzero(np.diff(ordered)) + 1 >= FEWEST_VALUES_FOR_SPLINE:
            curved[len(terms)] = term, ordered
        terms.append(term)
    if knots is None:
        events, straight = train.patients_by_class.min(), sum(term.width for term in terms)
        affordable = (
            count
            for count, cost in EVENTS_PER_PARAMETER.items()
            if events >= cost * (straight + (count - 2) * len(curved))
        )
        knots = next(affordable, 0)
    for at, (term, ordered) in curved.items():
        terms[at] = replace(term, knots=_knots(term, ordered, knots))
    return terms


def roundest(value: float, slack: float) -> float:
    """A round number within `slack` of the value."""
    power = math.floor(math.log10(2 * slack))
    step = 10.0**power * (5 if 2 * slack >= 5 * 10.0**power else 1)
    return float(round(round(value / step) * step, -power))


def round_quantiles(ordered: Floats, shares: tuple[float, ...], slack: float) -> list[float]:
    """The distinct quantiles, each rounded by at most `slack` of the way to its neighbour."""
    found = np.unique(ordered[(np.array(shares) * (len(ordered) - 1)).round().astype(int)])
    gaps = np.diff(found, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(gaps[1:], gaps[:-1]) if len(found) > 1 else [np.ptp(ordered) / 10]
    return sorted({roundest(x, slack * gap) for x, gap in zip(found, nearest, strict=True)})


def _choice(question: Question, answers: Ints, patients: Ints) -> Choice | None:
    """A rare level of a scale joins the nearest. The reference is the first, or the commonest."""
    sizes = patients_in(answers, patients, len(question.options))
    common = np.flatnonzero(sizes >= FEWEST).tolist()
    if len(common) < 2:
        return None
    levels = range(len(sizes))
    if question.type == "unordered":
        common.insert(0, common.pop(common.index(int(sizes.argmax()))))
        groups = [common.index(level) if level in common else None for level in levels]
    else:
        groups = [int(np.abs(np.array(common) - level).argmin()) for level in levels]
    return Choice(question=question.name, groups=tuple(groups))


def _winsorised(term: Measure, ordered: Floats, patients: int) -> Measure:
    """With extreme values capped, and a logarithm if the distribution is skewed."""
    tail = min(max(FEWEST / patients, TAIL), 0.25)
    skipped = max(0, round(tail * len(ordered)) - 1)
    first, last = float(ordered[skipped]), float(ordered[-1 - skipped])
    if first == last:
        first, last = float(ordered[0]), float(ordered[-1])
    # The fewer the patients, the further inside the true range those two lie.
    margin = (last - first) * min(max(5 * tail, 0.1), 0.5)
    low, high = roundest(first - margin, margin / 2), roundest(last + margin, margin / 2)
    plain = replace(term, edges=(max(low, 0.0) if first >= 0 else low, high))
    if first < 0 or _skew(plain.scaled(ordered)) <= MOST_SKEW:
        return plain
    positive = ordered[ordered > 0]
    unit = 10.0 ** math.floor(math.log10(positive[len(positive) // 20]))
    logged = [replace(plain, shift=unit * times) for times in (1, 10, 100)]
    if first > 0:
        above_zero = max(low, roundest(first / 2, first / 4))
        logged.append(replace(term, edges=(above_zero, high), shift=0.0))
    return min([plain, *logged], key=lambda each: abs(_skew(each.scaled(ordered))))


def _skew(values: Floats) -> float:
    deviations = values - values.mean()
    squares = deviations * deviations
    return float((squares * deviations).mean() / squares.mean() ** 1.5)


def _knots(term: Measure, ordered: Floats, count: int) -> tuple[float, ...]:
    """Empty if ties leave too few distinct knots for a spline."""
    if not count:
        return ()
    low, high = term.edges or (-math.inf, math.inf)
    knots = [x for x in round_quantiles(ordered, KNOT_SHARES[count], 0.05) if low <= x <= high]
    return tuple(knots) if len(knots) >= 3 else ()
