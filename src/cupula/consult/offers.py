"""The optional questions that are worth offering once the interview is over."""

from cupula.consult import criteria
from cupula.consult.prognosis import GATE
from cupula.consult.results import Assessment, Offer
from cupula.consult.treatment.plan import plan
from cupula.forms.catalogue import QUESTIONS, applies, in_group, with_implied
from cupula.forms.conditions import unique

GAINS = ("gain_left", "gain_right")
FOR_A_PROGNOSIS = (*GAINS, *in_group("prognosis"))
LEADERS = 3


def offers(assessment: Assessment) -> tuple[Offer, ...]:
    """The optional questions by heading, including those that are already answered."""
    answers, facts = assessment.answers, with_implied(assessment.answers)
    one_sided = assessment.leader == GATE.diagnosis or GATE.offered_when.holds(facts)
    for_criteria = [
        name
        for candidate in assessment.differential[:LEADERS]
        if candidate.rank and candidate.standing not in ("unlikely", "not_excluded")
        for name in criteria.wanted(candidate.criteria_sets)
    ]
    added = (name for name in in_group("criteria", "tests") if name in answers)
    planned = plan(assessment)
    sections = {
        ("measurements", "Measurements"): in_group("measured"),
        ("examination", "Examination"): (*in_group("examination"), *GAINS),
        ("criteria", "For the criteria"): (*for_criteria, *added),
        ("prognosis", "For a prognosis"): (
            FOR_A_PROGNOSIS if one_sided and not assessment.safety.escalated else ()
        ),
        **{(name, f"For the {s.title}"): s.missing for name, s in assessment.scores.items()},
        ("tried", "What has been tried"): planned.tried_questions,
        ("falls", "For the risk of falls"): planned.falls.missing if planned.falls else (),
        ("opinions", "For the second opinions"): tuple(
            name for opinion in assessment.second_opinions for name in opinion.missing
        ),
    }
    offered, taken = [], set[str]()
    for (code, title), names in sections.items():
        fresh = unique(n for n in names if n not in taken and (n in answers or applies(n, facts)))
        if fresh:
            offered.append(Offer(code, title, tuple(QUESTIONS[name] for name in fresh)))
            taken.update(fresh)
    return tuple(offered)
