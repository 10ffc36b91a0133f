"""Which question of the history comes next, for a model with no interview of its own."""

from collections.abc import Iterable, Iterator

from cupula import knowledge
from cupula.consult import criteria
from cupula.consult.disorders import DISORDERS, is_dangerous
from cupula.consult.ranking import CauseRanking, Ranker
from cupula.forms.catalogue import ENTRIES, HISTORY, applies, in_group
from cupula.forms.questions import Answers

THRESHOLDS = knowledge.read("thresholds")
LENGTH: dict[str, float] = THRESHOLDS["interview"]
SINGLE_QUESTIONS = (*HISTORY, *in_group("follow-up"))
ESSENTIALS = [name for name, entry in ENTRIES.items() if entry.essential]
FOLLOWING = {name: entry.follows for name, entry in ENTRIES.items() if entry.follows}


def always_asked(facts: Answers, for_safety: Iterable[str]) -> Iterator[str]:
    """The questions that are always asked: timing, safety, and follow-up questions."""
    yield from (name for name in ESSENTIALS if name not in facts)
    yield from for_safety
    yield from (name for name, when in FOLLOWING.items() if name not in facts and when.holds(facts))


def is_long(answers: Answers) -> bool:
    return sum(name in answers for name in SINGLE_QUESTIONS) >= LENGTH["usual_questions"]


def next_question(
    ranker: Ranker, ranking: CauseRanking, answers: Answers, facts: Answers
) -> str | None:
    askable = [name for name in HISTORY if name not in facts and applies(name, facts)]
    given = [answers[name] for name in HISTORY if name in answers]
    counted = len(given) - min(given.count(None), LENGTH["free_unknowns"])
    if counted < LENGTH["most_questions"] and not _is_settled(ranking, is_long(answers)):
        bits = ranker.information(facts, askable)
        best = max(bits, key=bits.__getitem__, default=None)
        if best and bits[best] >= LENGTH["least_information_bits"]:
            return best
    if is_long(answers) or ranking.leader not in DISORDERS:
        return None
    # The ranking is clear early, so the remaining questions check the leading cause's criteria.
    wanted = criteria.wanted(criteria.check(DISORDERS[ranking.leader].criteria, facts))
    return next((name for name in wanted if name in askable), None)


def _is_settled(ranking: CauseRanking, is_long: bool) -> bool:
    if ranking.leader is None:
        return False
    stop = THRESHOLDS["late_stop" if is_long else "early_stop"]
    lead, worry = stop["leader_from"], stop["dangerous_rivals_below"]
    rivals = (name for name in ranking.order[1:] if is_dangerous(name))
    shares = ranking.probabilities
    return shares[ranking.leader] >= lead and all(shares[name] < worry for name in rivals)
