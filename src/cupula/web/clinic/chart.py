"""A patient's timeline as a chart. Coordinates are percentages of a panel's size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from cupula.consult.disorders import title_of
from cupula.forms import units
from cupula.forms.catalogue import QUESTIONS
from cupula.registry.measurements import KINDS, PANELS
from cupula.registry.tables import Observation
from cupula.registry.timeline import FEELINGS
from cupula.web.pages import templates

SHORTEST, MARGIN, DATES = 14, 3, 3
Point = tuple[float, float]


@dataclass(frozen=True)
class ChartPanel:
    title: str
    levels: dict[str, float]
    lines: dict[str, list[Point]]
    """By side, which is empty for a measurement that has none."""
    bars: Sequence[Point] = ()


@dataclass(frozen=True)
class Chart:
    panels: list[ChartPanel]
    dates: dict[date, float]
    treatments: list[tuple[float, date, str]]


def in_words(row: Observation) -> str:
    value = row.value or 0
    if row.kind in KINDS:
        return KINDS[row.kind].in_words(value)
    match row.kind:
        case "attack":
            return f"Attack, {row.words}, {units.in_words(QUESTIONS['attack_minutes'], value)}"
        case "feeling":
            return f"Feels {FEELINGS[int(value)]}"
        case "diagnosis":
            return f"Final diagnosis: {title_of(row.words)}"
    return row.words


def chart(rows: Sequence[Observation]) -> Chart | None:
    """`rows` are in order of date. There is no chart without a number to draw."""
    rows = [row for row in rows if row.kind != "diagnosis"]
    if all(row.value is None for row in rows):
        return None
    days = max(SHORTEST, (rows[-1].day - rows[0].day).days)
    first = rows[-1].day - timedelta(days)

    def x(day: date) -> float:
        return round(MARGIN + (100 - 2 * MARGIN) * (day - first).days / days, 2)

    def panel(
        title: str, levels: dict[str, float], sides: dict[str, str], downwards: bool
    ) -> ChartPanel:
        own = [(row, row.value) for row in rows if row.kind in sides and row.value is not None]
        values = [*levels.values(), *(value for _, value in own)]
        bottom, top = sorted((min(values), max(values)), reverse=downwards)

        def y(value: float) -> float:
            return _y((value - bottom) / (top - bottom))

        lines: dict[str, list[Point]] = {}
        for row, value in own:
            lines.setdefault(sides[row.kind], []).append((x(row.day), y(value)))
        return ChartPanel(title, {name: y(at) for name, at in levels.items()}, lines)

    attacks = Counter(row.day for row in rows if row.kind == "attack")
    most = max(2, *attacks.values(), 0)
    bars = [(x(day), _y(count / most)) for day, count in attacks.items()]
    panels = []
    for each in PANELS:
        sides: dict[str, str] = {name: kind.side for name, kind in each.kinds.items()}
        panels.append(panel(each.title, each.levels, sides, each.downwards))
    panels.append(ChartPanel("Attacks a day", {"0": _y(0), str(most): _y(1)}, {}, bars))
    feelings = {"Worse": -2.0, "Same": 0.0, "Better": 2.0}
    panels.append(panel("How they feel", feelings, {"feeling": ""}, downwards=False))
    marked = (first + timedelta(round(days * step / (DATES - 1))) for step in range(DATES))
    treated: dict[date, list[str]] = {}
    for row in rows:
        if row.kind == "treatment":
            treated.setdefault(row.day, []).append(row.words)
    return Chart(
        [each for each in panels if each.lines or each.bars],
        {day: x(day) for day in marked},
        [(x(day), day, "; ".join(words)) for day, words in treated.items()],
    )


def _y(share: float) -> float:
    return round(92 - 84 * share, 2)


templates.filters["observation"] = in_words
