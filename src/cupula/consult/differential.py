"""The ranking beside each disorder's criteria and care, and where the two disagree."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from cupula.consult import criteria
from cupula.consult.disorders import DISORDERS, NONE_OF_THESE, is_dangerous, title_of
from cupula.consult.ranking import THRESHOLDS, CauseRanking
from cupula.consult.results import STANDING_WORDS, Candidate, Finding, Standing, Urgency
from cupula.errors import listing
from cupula.forms.catalogue import FOR_THE_PATIENT, QUESTIONS
from cupula.forms.questions import Answers
from cupula.models.model import Model

EVIDENCE_SHOWN = 5
# A benign disorder's test or treatment could delay a referral, or move an injured neck.
COMES_FIRST: dict[Urgency, str] = {
    "emergency": "Only after the emergency is dealt with. ",
    "urgent": "Do not let this delay the referral. ",
    "incomplete": "First settle the open safety points. ",
}
NO_PERCENTAGES = "Its probabilities are not validated well enough to show, so it gives ranks only."
NO_LEAD = "No cause stands out from the others."
DOUBTS = {
    "too_little": "Too little points to any one cause, so none is ranked.",
    "nothing_fits": "None of the causes that it knows fits well.",
}


def differential(
    model: Model,
    ranking: CauseRanking,
    facts: Answers,
    urgency: Urgency,
    finding: Callable[[str], Finding],
) -> tuple[Candidate, ...]:
    known = (name for name in model.classes if name in DISORDERS)
    checked = {name: criteria.check(DISORDERS[name].criteria, facts) for name in known}
    coexisting = [name for name in ranking.order[1:] if _coexists(name, ranking, checked)]
    first = (NONE_OF_THESE,) if ranking.doubt and NONE_OF_THESE in model.classes else ()
    is_ours = model.interview == "consultation"
    # "None of these" is a useful warning in an emergency. Otherwise it follows the named causes.
    comes_last = NONE_OF_THESE if is_ours and urgency != "emergency" else None
    named = (name for name in ranking.order if name != comes_last)
    ranked = (*first, *ranking.order[:1], *coexisting, *named, *ranking.order)
    order = dict.fromkeys((*ranked, *model.classes))
    # Timing tells the causes apart, so our own model is never sure without it.
    is_untimed = is_ours and facts.get("course") is None
    candidates = []
    for place, diagnosis in enumerate(order, start=1):
        is_ranked = diagnosis in ranking.order and ranking.doubt != "too_little"
        standing: Standing = "not_ranked"
        if is_ranked:
            standing = _standing(diagnosis, model, ranking, urgency, diagnosis in coexisting)
            if standing == "most_likely" and is_untimed:
                standing = "fits_best"
        evidence = ranking.evidence(diagnosis) if is_ranked else []
        candidate = Candidate(
            diagnosis=diagnosis,
            title=title_of(diagnosis),
            rank=place if is_ranked else None,
            standing=standing,
            likelihood=STANDING_WORDS[standing],
            probability=ranking.probabilities.get(diagnosis) if model.earns_percentages else None,
            supporting=tuple(map(finding, [n for n, by in evidence if by > 0][:EVIDENCE_SHOWN])),
            opposing=tuple(map(finding, [n for n, by in evidence if by < 0][:EVIDENCE_SHOWN])),
        )
        if diagnosis in checked:
            candidate = _with_guidance(candidate, checked[diagnosis], facts, urgency)
        candidates.append(candidate)
    return tuple(candidates)


def _coexists(diagnosis: str, ranking: CauseRanking, checked: dict[str, criteria.Sets]) -> bool:
    """Whether a second cause meets its criteria. The ranking alone assumes a single cause."""
    verdict = criteria.verdict(checked.get(diagnosis, ()))
    share = ranking.probabilities.get(diagnosis, 0)
    is_plausible: bool = share >= THRESHOLDS["coexists_from"]
    return verdict == "definite" or (verdict == "probable" and is_plausible)


def _standing(
    diagnosis: str, model: Model, ranking: CauseRanking, urgency: Urgency, coexists: bool
) -> Standing:
    share = ranking.probabilities.get(diagnosis, 0)
    if diagnosis == ranking.order[0]:
        if ranking.first is None:
            return "none_fits"
        if urgency != "routine" and not is_dangerous(diagnosis):
            return "fits_if_safe"
        is_real = model.provenance.cohort != "simulated"
        is_clear = ranking.leader and share >= THRESHOLDS["most_likely_from"]
        return "most_likely" if is_real and is_clear and not ranking.short_list else "fits_best"
    if coexists:
        return "also_fits"
    if diagnosis in ranking.short_list:
        return "short_listed"
    if urgency not in ("routine", "soon") and is_dangerous(diagnosis):
        return "not_excluded"
    if share >= THRESHOLDS["possible_from"]:
        return "possible"
    return "less_likely" if share >= THRESHOLDS["less_likely_from"] else "unlikely"


def track_record(model: Model) -> str:
    if model.interview == "consultation":
        return model.validation.summary
    caveat = "" if model.earns_percentages else NO_PERCENTAGES
    return f"{model.intended_use} {model.validation.summary} {caveat}".strip()


def doubt(model: Model, ranking: CauseRanking) -> str:
    """Why the model names no leader, or its short list of diagnoses, in words."""
    if ranking.doubt:
        return DOUBTS[ranking.doubt]
    if not ranking.short_list:
        return NO_LEAD if ranking.first and not ranking.leader else ranking.note
    titles = listing([title_of(diagnosis) for diagnosis in ranking.short_list], "or")
    rate = f"at least {model.predictor.coverage:.0%} of the time"
    return f"It is unsure. Its short list, which in its study held the diagnosis {rate}: {titles}."


def _with_guidance(
    candidate: Candidate, sets: criteria.Sets, facts: Answers, urgency: Urgency
) -> Candidate:
    disorder = DISORDERS[candidate.diagnosis]
    missing = next(map(criteria.missing, criteria.still_open(sets)), ())
    caveat = "" if disorder.danger else COMES_FIRST.get(urgency, "")
    verdict, plan = criteria.verdict(sets), disorder.plan
    is_needless = disorder.test_applies.holds(facts) is False
    return replace(
        candidate,
        dangerous=disorder.danger is not None,
        codes=disorder.codes_for(facts),
        criteria=verdict,
        criteria_summary=criteria.summary(sets),
        criteria_sets=sets,
        criteria_source=disorder.citation if sets else "",
        missing=missing,
        to_ask=tuple(QUESTIONS[name].text for name in missing if name in FOR_THE_PATIENT),
        bedside_test="" if is_needless else caveat + disorder.bedside_test,
        care=caveat + ". ".join(plan.outline(facts)) + ".",
        care_source=plan.citation,
    )


def disagreements(
    candidates: tuple[Candidate, ...], facts: Answers, urgency: Urgency
) -> Iterator[str]:
    """Where the ranking says one thing, and the criteria or the rules another."""
    first = candidates[0]
    if first.rank and first.criteria == "not_met":
        yield f"{first.title} ranks first, but its criteria are not met. {first.criteria_summary}"
    if first.rank and first.dangerous and urgency == "routine":
        yield f"{first.title} ranks first, though no rule applies. {first.bedside_test}"
    places = {candidate.diagnosis: candidate.rank for candidate in candidates}
    for diagnosis, disorder in DISORDERS.items():
        met = next((item.title for item in disorder.criteria if item.is_met(facts)), None)
        if met and (rank := places.get(diagnosis)) != 1:
            place = f"it ranks number {rank}" if rank else "this model does not rank it"
            yield f"{met}: the criteria are met, but {place}."
