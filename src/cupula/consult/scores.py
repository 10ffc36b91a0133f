"""Published points scores. They never affect the urgency."""

from cupula import knowledge
from cupula.consult.results import PointsScore, Urgency
from cupula.consult.sources import Sourced
from cupula.forms.catalogue import load_file
from cupula.forms.conditions import Condition, unique
from cupula.forms.questions import Answers


class Scale(Sourced, frozen=True):
    title: str
    applies: Condition
    items: tuple[tuple[Condition, int], ...]
    bands: tuple[tuple[int, str], ...]
    caution: str

    def score(self, facts: Answers, urgency: Urgency) -> PointsScore:
        low = sum(points for item, points in self.items if item.holds(facts))
        high = low + sum(points for item, points in self.items if item.holds(facts) is None)
        lowest, highest = (next(text for top, text in self.bands if n <= top) for n in (low, high))
        summary = f"Score {low}."
        if low != high:
            summary = f"Score {low} to {high}, as items are not known."
        # The lower bands' figures would read as reassurance beside an escalation or an open rule.
        if lowest == highest and (urgency == "routine" or lowest == self.bands[-1][1]):
            summary += f" {lowest}"
        return PointsScore(
            title=self.title,
            low=low,
            high=high,
            summary=summary,
            caution=self.caution,
            source=self.citation,
            missing=unique(name for item, _ in self.items for name in item.missing(facts)),
        )


SCALES = {name: load_file(f"scores/{name}", Scale) for name in knowledge.read_all("scores")}


def scores(facts: Answers, urgency: Urgency) -> dict[str, PointsScore]:
    """The scores that are known to apply to this patient."""
    return {
        n: scale.score(facts, urgency) for n, scale in SCALES.items() if scale.applies.holds(facts)
    }
