"""The risk of falls, by the levels of knowledge/falls.toml."""

from cupula.consult.sources import Sourced
from cupula.forms.catalogue import ALWAYS, load_file
from cupula.forms.conditions import Condition, unique
from cupula.forms.questions import Answers
from cupula.records import Record


class FallsLevel(Record, frozen=True):
    steps: tuple[str, ...]
    when: Condition = ALWAYS


class Guideline(Sourced, frozen=True):
    when: Condition
    screen: Condition
    needs_helper: Condition
    """When exercises and manoeuvres at home are unsafe alone."""
    questions: tuple[str, ...]
    levels: dict[str, FallsLevel]
    """The highest first. The last has no condition."""


class FallsRisk(Record, frozen=True):
    level: str
    """The level that is known to be reached. Empty while even the lowest is in doubt."""
    missing: tuple[str, ...]
    """The questions that could raise it."""
    steps: tuple[str, ...]
    source: str

    @property
    def words(self) -> str:
        if not self.level:
            return "not yet graded"
        return f"at least {self.level}" if self.missing else self.level


GUIDELINE = load_file("falls", Guideline)


def falls_risk(facts: Answers) -> FallsRisk | None:
    """None for a patient who is not known to be older or unsteady."""
    if not GUIDELINE.when.holds(facts):
        return None
    source, screened = GUIDELINE.citation, GUIDELINE.screen.holds(facts)
    *higher, (lowest, low) = GUIDELINE.levels.items()
    missing = GUIDELINE.screen.missing(facts)
    for name, level in higher if screened is not False else ():
        if screened and level.when.holds(facts):
            return FallsRisk(name, missing, level.steps, source)
        missing = unique([*missing, *level.when.missing(facts)])
    if missing:
        return FallsRisk("", missing, (), source)
    return FallsRisk(lowest, (), low.steps, source)
