"""Second opinions: the published questionnaires' diagnoses from the same answers."""

from cupula.consult.disorders import title_of
from cupula.consult.ranking import bundled_ranker
from cupula.consult.results import SecondOpinion, Urgency
from cupula.forms.questions import Answers

QUESTIONNAIRES = ("eight-questions", "three-questions")


def second_opinion(name: str, facts: Answers, urgency: Urgency) -> SecondOpinion:
    ranker = bundled_ranker(name)
    model = ranker.model
    diagnosis, needed = None, None
    if urgency == "emergency":
        opinion = "Withheld: it knows nothing of stroke or other dangerous causes."
    elif (ranking := ranker.rank(facts)).order:
        diagnosis = ranking.order[0]
        opinion = f"{title_of(diagnosis)}. {ranking.note}".strip()
    elif needed := ranker.next_question({n: a for n, a in facts.items() if a is not None}):
        opinion = f"No opinion without an answer to: {model.sheet({}).question(needed).text}"
    else:
        opinion = f"No opinion. {ranking.note}"
    record = f"{model.validation.summary} It knows {len(model.classes)} disorders, and not stroke."
    return SecondOpinion(name, model.title, diagnosis, opinion, record, (needed,) if needed else ())
