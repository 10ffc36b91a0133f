"""The conclusions of a visit. The note, letters and handouts only put this record into words."""

from collections.abc import Iterator
from typing import Literal

from cupula.consult import dangers
from cupula.consult.decision import Sides, Variant
from cupula.consult.disorders import DISORDERS, NONE_OF_THESE, is_dangerous
from cupula.consult.results import Alert, Assessment, Candidate, Codes
from cupula.consult.safety import PRESSING
from cupula.consult.treatment import codes, course, sides
from cupula.consult.treatment.plan import Plan, plan
from cupula.forms.catalogue import with_implied
from cupula.forms.conditions import unique
from cupula.records import Record

Certainty = Literal["confirmed", "definite", "probable", "best_fit"]
NOT_WORTH_LISTING = ("not_excluded", "less_likely", "unlikely", "not_ranked")
RIVALS_CONSIDERED = 3


class Diagnosis(Record, frozen=True, kw_only=True):
    name: str
    certainty: Certainty
    """Confirmed by the clinician, or else how far its criteria are met."""
    side: Sides | None
    is_side_disputed: bool
    canals: tuple[tuple[Variant, str], ...]
    """For BPPV, each variant with its ear."""
    codes: Codes | None
    """A cause that is only suspected has the code of the symptom."""
    percentage: str
    is_for_patient: bool
    """Whether the patient is told its name."""

    @property
    def lacks_side(self) -> bool:
        return not self.side and bool(sides.with_side([self.name]))


class CaseRecord(Record, frozen=True, kw_only=True):
    assessment: Assessment
    plan: Plan
    is_decided: bool
    diagnoses: tuple[Diagnosis, ...]
    alternatives: tuple[str, ...]
    """Cupula's other suggestions. There are none once the clinician has decided."""
    symptom_codes: Codes | None
    lapsed: tuple[tuple[Alert, str], ...]
    """The warnings whose overruling has lapsed, each with the reason that had been given."""
    unknown_codes: tuple[str, ...]
    """The codes in the decision that name no step or drug."""
    unknown_rules: tuple[str, ...]
    """The overruled codes that name no warning."""


def record(assessment: Assessment) -> CaseRecord:
    planned, is_decided = plan(assessment), assessment.decision.diagnoses is not None
    overruled = assessment.decision.overruled
    names = planned.diagnoses if is_decided else _suggested(assessment, planned)
    return CaseRecord(
        assessment=assessment,
        plan=planned,
        is_decided=is_decided,
        diagnoses=tuple(_diagnoses(names, assessment, planned)),
        alternatives=() if is_decided else _alternatives(names, assessment, planned),
        symptom_codes=_codes(NONE_OF_THESE, assessment),
        lapsed=tuple(
            (a, overruled[a.rule].reason) for a in planned.escalations if a.rule in overruled
        ),
        unknown_codes=codes.unknown(assessment.decision),
        unknown_rules=tuple(rule for rule in overruled if rule not in dangers.ALL_RULES),
    )


def _suggested(assessment: Assessment, planned: Plan) -> tuple[str, ...]:
    """In an urgent case, a benign cause is named only if its criteria are met."""
    names = unique(name for name in (assessment.leader, *planned.diagnoses) if name)
    if planned.urgency not in PRESSING:
        return names
    met = {each.diagnosis for each in assessment.differential if _is_met(each)}
    return tuple(name for name in names if is_dangerous(name) or name in met)


def _alternatives(named: tuple[str, ...], assessment: Assessment, planned: Plan) -> tuple[str, ...]:
    first = assessment.differential[:RIVALS_CONSIDERED]
    rivals = [each for each in first if each.diagnosis not in (*named, NONE_OF_THESE)]
    if planned.urgency in PRESSING:
        return tuple(each.diagnosis for each in rivals if each.dangerous and each.rank)
    return tuple(each.diagnosis for each in rivals if each.standing not in NOT_WORTH_LISTING)


def _diagnoses(
    names: tuple[str, ...], assessment: Assessment, planned: Plan
) -> Iterator[Diagnosis]:
    answers, decision = assessment.answers, assessment.decision
    candidates = {each.diagnosis: each for each in assessment.differential}
    given = {n: decision.sides[n] for n in sides.with_side(names) if n in decision.sides}
    ears, disputed = sides.shown(answers, names) | given, sides.disputed(answers, decision, names)
    for name in names:
        candidate, side = candidates.get(name), ears.get(name)
        certainty = _certainty(candidate, planned)
        is_positional = name in DISORDERS and DISORDERS[name].plan.repositions
        canals = course.canals(answers, decision.attempts) if is_positional else []
        if canals and not side:  # the tests are now negative, and the treatment shows the ear
            side = canals[0].side if len({canal.side for canal in canals}) == 1 else "both"
        # The patient is told a probable diagnosis only once danger has been ruled out.
        is_sure = certainty in ("confirmed", "definite") or (
            certainty == "probable" and planned.urgency == "routine"
        )
        # In an emergency, a benign diagnosis could make the patient delay.
        is_told = is_sure and (planned.urgency != "emergency" or is_dangerous(name))
        yield Diagnosis(
            name=name,
            certainty=certainty,
            side=side,
            is_side_disputed=name in disputed,
            canals=tuple((canal.variant, canal.side) for canal in canals),
            codes=_codes(NONE_OF_THESE if certainty == "best_fit" else name, assessment),
            percentage=candidate.percentage if candidate else "",
            is_for_patient=is_told and name != NONE_OF_THESE,
        )


def _certainty(candidate: Candidate | None, planned: Plan) -> Certainty:
    """Only the clinician can say that it is a dangerous cause."""
    if planned.confirmed:
        return "confirmed"
    if candidate is None or candidate.dangerous or not _is_met(candidate):
        return "best_fit"
    return "definite" if candidate.criteria == "definite" else "probable"


def _is_met(candidate: Candidate) -> bool:
    return candidate.criteria in ("definite", "probable")


def _codes(name: str, assessment: Assessment) -> Codes | None:
    return DISORDERS[name].codes_for(with_implied(assessment.answers))
