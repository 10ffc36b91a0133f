"""What a researcher's model of one event, such as a stroke, says beside the differential."""

import numpy as np

from cupula.consult.ranking import Ranker
from cupula.consult.results import EventRisk, Safety, as_percentage
from cupula.forms.questions import Answers

NEVER_LOWERS = "It never lowers the urgency."
SIMULATED = "From simulated patients, and not for use with real ones."
RULINGS = {
    True: "The model's rule says to act.",
    False: "That is below the model's threshold for acting.",
    None: "The model's rule clears nobody until every question is answered.",
}


def risk_of(ranker: Ranker, facts: Answers, safety: Safety) -> EventRisk:
    model = ranker.model
    record = " ".join([model.intended_use, model.validation.summary])
    if safety.urgency == "emergency":
        return EventRisk(
            model.title, None, None, "Withheld: no score outweighs an emergency.", record
        )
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
