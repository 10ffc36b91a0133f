"""Whether a patient meets a disorder's criteria, and what is still needed to decide."""

from collections.abc import Iterable
from typing import Literal

from cupula.consult.results import CriteriaSet, Criterion, Verdict
from cupula.forms.conditions import Condition, all_true, unique
from cupula.forms.questions import Answers
from cupula.records import Record

Sets = tuple[CriteriaSet, ...]


class CriteriaDefinition(Record, frozen=True):
    title: str
    grade: Literal["definite", "probable"]
    items: tuple[tuple[str, Condition], ...]

    def is_met(self, facts: Answers) -> bool:
        return all(condition.holds(facts) for _, condition in self.items)

    def check(self, facts: Answers) -> CriteriaSet:
        items = tuple(_criterion(text, condition, facts) for text, condition in self.items)
        return CriteriaSet(self.title, self.grade, all_true(item.met for item in items), items)


def _criterion(text: str, condition: Condition, facts: Answers) -> Criterion:
    met = condition.holds(facts)
    return Criterion(text, met, condition.unknowns(facts) if met is None else ())


def check(definitions: Iterable[CriteriaDefinition], facts: Answers) -> Sets:
    return tuple(definition.check(facts) for definition in definitions)


def verdict(sets: Sets) -> Verdict:
    """A disorder with no formal criteria stays undetermined."""
    if grades := {criteria.grade for criteria in sets if criteria.met}:
        return "definite" if "definite" in grades else "probable"
    return "not_met" if {criteria.met for criteria in sets} == {False} else "undetermined"


def still_open(sets: Sets) -> list[CriteriaSet]:
    """The sets that could yet improve the verdict, the nearest to being met first."""
    worth = {"definite": (), "probable": ("definite",)}.get(verdict(sets), ("definite", "probable"))
    undecided = (criteria for criteria in sets if criteria.met is None and criteria.grade in worth)
    return sorted(undecided, key=lambda criteria: len(missing(criteria)))


def wanted(sets: Sets) -> tuple[str, ...]:
    """Every question that could yet improve the verdict, the nearest set's first."""
    return unique(name for criteria in still_open(sets) for name in missing(criteria))


def missing(criteria: CriteriaSet) -> tuple[str, ...]:
    return unique(name for item in criteria.items for name in item.missing)


def summary(sets: Sets) -> str:
    """What is met, and exactly what is missing or has failed."""
    sentences = [f"Met: {criteria.title}." for criteria in sets if criteria.met][:1]
    if undecided := still_open(sets):
        sentences.append(f"{undecided[0].title} still needs: {_items(undecided[0], None)}.")
    if sets and not sentences:
        nearest = min(sets, key=lambda criteria: sum(i.met is False for i in criteria.items))
        sentences.append(f"Lacks: {_items(nearest, False)}.")
    return " ".join(sentences)


def _items(criteria: CriteriaSet, met: bool | None) -> str:
    texts = (item.text for item in criteria.items if item.met is met)
    return "; ".join(text[0].lower() + text[1:] for text in texts)
