"""Everything that an assessment holds, as plain text."""

from collections.abc import Iterator

from cupula.consult.disorders import short_name
from cupula.consult.record import record
from cupula.consult.results import Assessment, Candidate, PointsScore, Safety, SecondOpinion
from cupula.consult.treatment.falls import FallsRisk
from cupula.consult.views import audiogram, drugs, medicines, prose
from cupula.consult.views.findings import paired
from cupula.consult.views.outlook import outlook_lines
from cupula.consult.views.text import bullets, page
from cupula.forms.catalogue import labels
from cupula.version import VERSION

IN_DETAIL = 3


def detail(assessment: Assessment) -> str:
    a, case = assessment, record(assessment)
    planned, decided = case.plan, case.diagnoses if case.is_decided else ()
    asked_next = [f"{a.next_question_text} ({a.next_question})"] if a.next_question else []
    overruled = (f"{alert.reason}. Reason: {reason}" for alert, reason in planned.overruled)
    hearing = a.audiogram and (*audiogram.thresholds(a.audiogram), *audiogram.summary(a.audiogram))
    steps = (*(step.text for step in planned.chosen), prose.unknown_codes(case), a.decision.comment)
    return page(
        safety_lines(a.safety),
        drugs.time_critical(planned),
        "SIMULATED PATIENT" if a.simulated else "",
        prose.origins(case),
        bullets("Overruled by the clinician", overruled),
        bullets("Answers that conflict", (item.text for item in a.contradictions)),
        bullets("Advice", (*a.advice, a.repositioning_withheld)),
        bullets("Findings", _findings(a)),
        bullets("Medicines", medicines.in_detail(a)),
        bullets("Audiogram, in dB HL", hearing or ()),
        *map(_score, a.scores.values()),
        _differential(a),
        bullets("Criteria and ranking disagree", a.disagreements),
        bullets(a.risk.title, [a.risk.summary, a.risk.track_record]) if a.risk else [],
        bullets("Second opinions", map(_opinion, a.second_opinions)),
        ["Prognosis", *outlook_lines(a.prognosis)] if a.prognosis else [],
        bullets("No prognosis", [a.prognosis_withheld]),
        bullets("Clinician’s diagnosis", map(prose.diagnosis_words, decided)),
        bullets("Treatment", [prose.treatment(case)]),
        bullets("Suggested plan" if planned.is_suggestion else "Plan", steps),
        bullets("Drugs", drugs.in_full(planned)),
        bullets("Falls", _falls(planned.falls) if planned.falls else ()),
        bullets("Suggested since the plan was made", (step.text for step in planned.new)),
        bullets("Ask next", asked_next),
        [
            f"Prepared with Cupula {VERSION} (knowledge {a.knowledge_version}), which supports a "
            "clinician's care of adults and is not a certified medical device. Criteria also need "
            "that no other diagnosis fits better.",
            a.knowledge_site,
        ],
    )


def safety_lines(safety: Safety) -> list[str]:
    lines = [safety.headline.upper(), safety.summary]
    for alert in safety.escalations:
        lines.append(f"- {alert.urgency.capitalize()}: {alert.reason}. {alert.action}")
        lines.append(f"  Source: {alert.source}.")
        if alert.missing:
            lines.append(f"  Not known: {labels(alert.missing)}.")
    if safety.escalations and safety.unresolved:
        lines.append("Could still be more urgent:")
    for alert in safety.unresolved:
        stake = "" if alert.urgency == "incomplete" else f", {alert.urgency} if it applies"
        lines.append(f"- Open{stake}: {alert.reason}.")
        if alert.missing != (alert.rule,):
            lines.append(f"  Needs: {labels(alert.missing)}.")
    return lines


def _falls(risk: FallsRisk) -> list[str]:
    needs = f"Needs: {labels(risk.missing)}." if risk.missing else ""
    return [f"Risk: {risk.words}. [{risk.source}]", needs]


def _findings(assessment: Assessment) -> Iterator[str]:
    findings = paired(assessment.findings)
    yield from (str(f) for f in findings if f.value is not None and not isinstance(f.value, bool))
    for value, heading in {True: "Present", False: "Absent", None: "Not known"}.items():
        if named := [item.label for item in findings if item.value is value]:
            yield f"{heading}: {'; '.join(named)}"


def _score(score: PointsScore) -> list[str]:
    needs = f"Needs: {labels(score.missing)}." if score.missing else ""
    return bullets(score.title, [score.summary, needs, f"{score.caution} [{score.source}]"])


def _opinion(item: SecondOpinion) -> str:
    record = f" ({item.track_record})" if item.diagnosis else ""
    return f"{item.title}: {item.opinion}{record}"


def _differential(assessment: Assessment) -> list[str]:
    lines = [f"Differential (model: {assessment.model})", assessment.ranking_note]
    rest: dict[str, list[str]] = {}
    for place, candidate in enumerate(assessment.differential):
        leads = candidate.rank and place < IN_DETAIL and candidate.standing != "unlikely"
        if leads or candidate.standing in ("also_fits", "short_listed"):
            lines.append(_heading(candidate))
            lines += [f"    {name}: {text}" for name, text in _details(candidate).items() if text]
        elif candidate.percentage:
            lines.append(_heading(candidate))
        elif candidate.rank:
            rest.setdefault(candidate.likelihood, []).append(short_name(candidate.diagnosis))
    return [*lines, *(f"{words}: {', '.join(names)}." for words, names in rest.items())]


def _heading(candidate: Candidate) -> str:
    words = [candidate.likelihood, candidate.percentage]
    if candidate.criteria_sets:
        words.append(f"criteria {candidate.criteria.replace('_', ' ')}")
    return f"{candidate.rank:>2}. {candidate.title}: {'; '.join(filter(None, words)).lower()}"


def _details(candidate: Candidate) -> dict[str, str]:
    c = candidate
    return {
        "For": "; ".join(map(str, c.supporting)),
        "Against": "; ".join(map(str, c.opposing)),
        "Criteria": c.criteria_summary and f"{c.criteria_summary} [{c.criteria_source}]",
        "Ask": " ".join(c.to_ask) if c.rank == 1 else "",
        "To settle it": "" if c.criteria == "definite" else c.bedside_test,
        "Care": c.care and f"{c.care} [{c.care_source}]",
        "Codes": prose.codes_text(c.codes) if c.codes else "",
    }
