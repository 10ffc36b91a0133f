"""An assessment as a FHIR R4 RiskAssessment. FHIR's probabilities are percentages."""

from typing import Any

from cupula.consult.record import Diagnosis, record
from cupula.consult.results import Assessment, Candidate, Codes, Prognosis
from cupula.consult.safety import BOOK
from cupula.consult.views import drugs
from cupula.consult.views.prose import actions, diagnosis_words, name_of, origins, treatment
from cupula.consult.views.text import sentence
from cupula.version import VERSION

Json = dict[str, Any]

DIAGNOSES = "urn:cupula:diagnosis"
APPROXIMATE = "urn:cupula:approximate-code"
ICD_10, ICD_11 = "http://hl7.org/fhir/sid/icd-10", "http://id.who.int/icd/release/11/mms"


def risk_assessment(assessment: Assessment, subject: str | None = None) -> Json:
    """`subject` is a reference such as "Patient/123". An assessment names no patient."""
    case = record(assessment)
    planned, wording = case.plan, BOOK.wording[case.plan.urgency]
    if case.is_decided:
        predictions = [_concluded(each) for each in case.diagnoses]
        conclusion = [f"Clinician’s diagnosis: {diagnosis_words(each)}." for each in case.diagnoses]
        suggestions: tuple[str, ...] = ()
    else:
        predictions = [_diagnosis(each) for each in assessment.differential if each.rank]
        conclusion = []
        suggestions = (*assessment.advice, assessment.ranking_note, *assessment.disagreements)
    is_routine_by_overruling = planned.urgency == "routine" and planned.overruled
    notes = [
        *conclusion,
        "" if is_routine_by_overruling else f"{wording.headline}. {wording.summary}",
        *(f"{alert.reason}. Source: {alert.source}." for alert in planned.escalations),
        *(f"Overruled by the clinician: {a.reason}. Reason: {why}" for a, why in planned.overruled),
        *(f"Not yet ruled out: {alert.reason}." for alert in planned.open_points),
        *(contradiction.text for contradiction in assessment.contradictions),
        treatment(case),
        assessment.decision.comment,
        *origins(case),
        assessment.knowledge_site,
        *suggestions,
        "Simulated patient." if assessment.simulated else "",
    ]
    patient = "Simulated patient" if assessment.simulated else "Patient not identified"
    steps = [wording.headline] if planned.urgency != "routine" else []
    steps += [*drugs.time_critical(planned), *actions(planned.chosen), *drugs.prescribed(planned)]
    if assessment.prognosis:
        predictions.append(_recovery(assessment.prognosis))
    method = f"Cupula {VERSION}, model {assessment.model}, knowledge {assessment.knowledge_version}"
    parts = {
        "resourceType": "RiskAssessment",
        "status": "preliminary",
        "method": {"text": method},
        "code": {"text": "Assessment of dizziness"},
        "subject": {"reference": subject} if subject else {"display": patient},
        "prediction": predictions,
        "mitigation": " ".join(sentence([text]) for text in steps),
        "note": [{"text": text} for text in notes if text],
    }
    return {key: value for key, value in parts.items() if value}


def _concluded(diagnosis: Diagnosis) -> Json:
    title = sentence([name_of(diagnosis)]).removesuffix(".")
    return {
        "outcome": _outcome(diagnosis.name, title, diagnosis.codes),
        "qualitativeRisk": {"text": "The clinician’s diagnosis"},
    }


def _outcome(diagnosis: str, title: str, codes: Codes | None) -> Json:
    coding: list[Json] = [{"system": DIAGNOSES, "code": " ".join(diagnosis.split())}]
    for key, system in {"icd10": ICD_10, "icd11": ICD_11}.items():
        if codes and (code := getattr(codes, key)):
            coding.append({"system": system, "code": code})
            if key in codes.approximate:  # FHIR has no way to say this, so we define one
                coding[-1]["extension"] = [{"url": APPROXIMATE, "valueBoolean": True}]
    return {"coding": coding, "text": title}


def _diagnosis(candidate: Candidate) -> Json:
    prediction: Json = {
        "outcome": _outcome(candidate.diagnosis, candidate.title, candidate.codes),
        "qualitativeRisk": {"text": candidate.likelihood},
        "rationale": f"Rank {candidate.rank}. {candidate.criteria_summary}".strip(),
    }
    if candidate.probability is not None:
        prediction["probabilityDecimal"] = _percent(candidate.probability)
    return prediction


def _recovery(prognosis: Prognosis) -> Json:
    said = (prognosis.summary, prognosis.course_text, prognosis.uncertainty)
    prediction: Json = {
        "outcome": {"text": f"Reaching {prognosis.outcome}"},
        "rationale": f"{prognosis.severity_text}. {' '.join(filter(None, said))}",
    }
    if prognosis.probability is not None:
        prediction["probabilityDecimal"] = _percent(prognosis.probability)
    elif prognosis.interval:
        unit = {"unit": "%", "system": "http://unitsofmeasure.org", "code": "%"}
        low, high = ({"value": _percent(end), **unit} for end in prognosis.interval)
        prediction["probabilityRange"] = {"low": low, "high": high}
    return prediction


def _percent(probability: float) -> float:
    return round(100 * probability, 1)
