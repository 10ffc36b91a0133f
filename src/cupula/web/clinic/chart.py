"""A patient's timeline as a chart. Coordinates are percentages of a panel's size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from cupula.consult.disorders import title_of
from cupula.consult.treatment.manoeuvres import MANOEUVRES, described
from cupula.forms import units
from cupula.forms.catalogue import QUESTIONS
from cupula.registry.measurements import KINDS, PANELS, Kind, Panel
from cupula.registry.tables import Observation
from cupula.registry.timeline import FEELINGS, manoeuvre_words
from cupula.vhit.recording import SIDES
from cupula.web.pages import templates

SHORTEST, MARGIN, DATES = 14, 3, 3
FEELING = Panel("How they feel", {"Worse": -2, "Same": 0, "Better": 2}, {"feeling": Kind("Feels")})
MANOEUVRE_TITLES = {
    manoeuvre_words(name, side): described(name, side) for name in MANOEUVRES for side in SIDES
}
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
    return MANOEUVRE_TITLES.get(row.words, row.words)


def chart(rows: Sequence[Observation]) -> Chart | None:
    """`rows` are in order of date. There is no chart without a number to draw."""
    rows = [row for row in rows if row.kind != "diagnosis"]
    if all(row.value is None for row in rows):
        return None
    days = max(SHORTEST, (rows[-1].day - rows[0].day).days)
    first = rows[-1].day - timedelta(days)

    def x(day: date) -> float:
        return round(MARGIN + (100 - 2 * MARGIN) * (day - first).days / days, 2)

    def drawn(panel: Panel) -> ChartPanel:
        own = [(r, r.value) for r in rows if r.kind in panel.kinds and r.value is not None]
        values = [*panel.levels.values(), *(value for _, value in own)]
        bottom, top = sorted((min(values), max(values)), reverse=panel.downwards)

        def y(value: float) -> float:
            return _y((value - bottom) / (top - bottom))

        lines: dict[str, list[Point]] = {}
        for row, value in own:
            lines.setdefault(panel.kinds[row.kind].side, []).append((x(row.day), y(value)))
        return ChartPanel(panel.title, {name: y(at) for name, at in panel.levels.items()}, lines)

    attacks = Counter(row.day for row in rows if row.kind == "attack")
    most = max(2, *attacks.values(), 0)
    bars = [(x(day), _y(count / most)) for day, count in attacks.items()]
    diary = ChartPanel("Attacks a day", {"0": _y(0), str(most): _y(1)}, {}, bars)
    panels = [*map(drawn, PANELS), diary, drawn(FEELING)]
    marked = (first + timedelta(round(days * step / (DATES - 1))) for step in range(DATES))
    treated: dict[date, list[str]] = {}
    for row in rows:
        if row.kind == "treatment":
            treated.setdefault(row.day, []).append(in_words(row))
    return Chart(
        [each for each in panels if each.lines or each.bars],
        {day: x(day) for day in marked},
        [(x(day), day, "; ".join(words)) for day, words in treated.items()],
    )


def _y(share: float) -> float:
    return round(92 - 84 * share, 2)


templates.filters["observation"] = in_words
