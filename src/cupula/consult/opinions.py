"""What other models say beside the differential: published questionnaires, or a model of a risk."""

import numpy as np

from cupula.consult.disorders import title_of
from cupula.consult.ranking import Ranker, bundled_ranker
from cupula.consult.results import EventRisk, Safety, SecondOpinion, Urgency, as_percentage
from cupula.forms.questions import Answers

QUESTIONNAIRES = ("eight-questions", "three-questions")
NEVER_LOWERS = "It never lowers the urgency."
SIMULATED = "From simulated patients, and not for use with real ones."
RULINGS = {
    True: "The model's rule says to act.",
    False: "That is below the model's threshold for acting.",
    None: "The model's rule clears nobody until every question is answered.",
}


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


def risk_of(ranker: Ranker, facts: Answers, safety: Safety) -> EventRisk:
    """From a researcher's model of one event, such as a stroke."""
    model = ranker.model
    record = " ".join([model.intended_use, model.validation.summary])
    if safety.urgency == "emergency":
        why = "Withheld: no score outweighs an emergency."
        return EventRisk(model.title, None, None, why, record)
    patient = ranker.patient(facts)
    found = model.predict(patient)
    if found.declined[0]:
        return EventRisk(model.title, None, None, f"No figure. {found.notes[0]}", record)

    chance, counts = float(found.probabilities[0, 1]), model.provenance.class_counts
    if model.earns_percentages:
        figure = as_percentage(chance).capitalize()
    else:
        usual = counts.get(model.classes[1], 0) / max(sum(counts.values()), 1)
        if risk := model.validation.figures.get("risk"):  # it allows for censoring
            usual = risk.estimate
        figure = f"{'Higher' if chance > usual else 'Lower'} than in its study's average patient"
        figure += " (its probabilities are not validated well enough to show)"
    reached, ruling = None, ""
    if model.predictor.has_threshold:
        # "Below the threshold" reassures, so it is said only if every question is answered.
        is_whole = not np.isnan(patient.codes).any()
        reached = True if found.labels[0] else False if is_whole else None
        ruling = RULINGS[reached]
    opening = SIMULATED if model.provenance.cohort == "simulated" else ""
    closing = NEVER_LOWERS if safety.escalated else ""
    summary = " ".join(filter(None, (opening, f"{figure}.", ruling, found.notes[0], closing)))
    shown = chance if model.earns_percentages else None
    return EventRisk(model.title, shown, reached, summary, record)
