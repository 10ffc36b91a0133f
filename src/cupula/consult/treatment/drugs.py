"""The drugs for this patient at this stage: what is offered, what is withheld, and why."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from cupula.consult import local
from cupula.consult.treatment.regimens import DrugRisk, Formulary, Regimen
from cupula.consult.views.text import capital
from cupula.errors import listing
from cupula.forms import medicines
from cupula.forms.catalogue import ALWAYS, that_count, with_implied
from cupula.forms.medicines import Medicine
from cupula.forms.questions import Answers
from cupula.records import Record

PREFIX = "drug."
"""The start of a regimen's code among the steps of a decision."""
FAILED = {"failed": "Tried, and it did not help.", "not_tolerated": "Tried, and not tolerated."}
NOT_ENOUGH = "A maintenance dose does not treat this: give the dose above, by its route."


class Drug(Record, frozen=True, kw_only=True):
    """A regimen, as it applies to this patient."""

    code: str
    regimen: Regimen
    name: str
    purpose: str
    window: str
    """By when to start, if it is time-critical."""
    dose: str
    """Empty if it is withheld, or if no dose was checked."""
    withheld: tuple[str, ...]
    """What rules it out for this patient."""
    cautions: tuple[str, ...]
    """The cautions that are known to apply."""
    to_exclude: tuple[str, ...]
    """Contraindications that are not known to be absent."""
    to_check: tuple[str, ...]
    """Cautions that are not known to be absent."""
    in_use: bool
    """It is on their list of medicines, or is said to have helped."""
    is_next: bool
    """Whether it is the next to try: no earlier line is still untried, or is working."""
    was_picked: bool

    @property
    def chosen(self) -> bool:
        """Only the clinician chooses a drug. A later contraindication cancels the choice."""
        return self.was_picked and not self.withheld


def drugs(
    facts: Answers,
    *,
    diagnoses: Collection[str],
    suspected: Collection[str],
    dismissed: Collection[str],
    picked: Collection[str],
) -> tuple[Drug, ...]:
    """The drugs on offer. Time-critical ones come first, and are for `suspected` causes too.

    `dismissed` are those that the clinician has overruled, and `picked` the codes that they ticked.
    """
    formulary, offered = local.current().formulary, []
    for name, regimen in formulary.regimens.items():
        is_critical = bool(formulary.purposes[regimen.purpose].window)
        if regimen.unavailable and not is_critical:
            continue
        causes = {*diagnoses, *suspected} if is_critical else diagnoses
        is_dismissed = any(cause in dismissed for cause in regimen.diagnoses)
        is_found = regimen.finding and regimen.finding.holds(facts) and not is_dismissed
        if is_found or any(_is_in_time(regimen, cause, facts) for cause in causes):
            offered.append(_for_patient(name, formulary, facts, picked))
    by_medicine: dict[str, Drug] = {}  # so that two diagnoses never prescribe one medicine twice
    for drug in sorted(offered, key=lambda drug: bool(drug.withheld)):
        by_medicine.setdefault(drug.regimen.medicine, drug)
    kept = [drug for drug in offered if by_medicine[drug.regimen.medicine] is drug]
    purposes = [purpose.title for purpose in formulary.purposes.values()]
    kept.sort(key=lambda drug: (not drug.window, purposes.index(drug.purpose), drug.regimen.line))
    return tuple(_compared_with_others(drug, kept) for drug in kept)


def _is_in_time(regimen: Regimen, diagnosis: str, facts: Answers) -> bool:
    stage = regimen.stage.get(diagnosis, ALWAYS)
    return diagnosis in regimen.diagnoses and stage.holds(facts) is not False


def _for_patient(name: str, formulary: Formulary, facts: Answers, picked: Collection[str]) -> Drug:
    regimen, risks = formulary.regimens[name], formulary.risks
    purpose, listed = formulary.purposes[regimen.purpose], medicines.listed(facts) or ()
    is_taken = any(each.is_a(regimen.medicine) and not each.maybe_stopped for each in listed)
    its_own = _risks_from_itself(regimen, listed) if is_taken else set()
    truth = {
        risk: risk not in its_own and risks[risk].holds(facts)
        for risk in (*regimen.withhold, *regimen.caution)
    }

    def present(names: Sequence[str]) -> list[str]:
        return [
            f"{capital(risks[risk].words)}. {regimen.instead.get(risk, '')}".strip()
            for risk in names
            if truth[risk]
        ]

    def unknown(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(risks[risk].text for risk in names if truth[risk] is None)

    outcome = facts.get(regimen.tried_question or "")
    withheld, cautions = present(regimen.withhold), present(regimen.caution)
    if outcome in FAILED:
        withheld.insert(0, FAILED[str(outcome)])
    if allergies := [each for each in listed if each.allergy and _reacts(regimen, each)]:
        withheld.insert(0, f"An allergy or intolerance is on record ({_quoted(allergies)}).")
    if unread := [each for each in listed if each.unrecognised or not each.name]:
        cautions.append(f"Not checked against {_quoted(unread)} on their list.")
    if regimen.unavailable:
        withheld.append(f"Not used at {local.current().name}: {regimen.unavailable}")
    if is_taken and withheld:
        withheld.append("It is on their list of medicines: review that.")
    elif is_taken:
        advice = regimen.if_taken or (NOT_ENOUGH if purpose.window else "Do not give it twice.")
        cautions.insert(0, f"Already on their list of medicines. {advice}")
    return Drug(
        code=PREFIX + name,
        regimen=regimen,
        name=regimen.drug,
        purpose=purpose.title,
        window=purpose.window,
        dose="" if withheld else regimen.dose,
        withheld=tuple(withheld),
        cautions=tuple(cautions),
        to_exclude=unknown(regimen.withhold),
        to_check=unknown(regimen.caution),
        in_use=not withheld and (outcome == "helped" or is_taken),
        is_next=not withheld and bool(regimen.after.holds(facts)),
        was_picked=PREFIX + name in picked,
    )


def _risks_from_itself(regimen: Regimen, listed: Sequence[Medicine]) -> set[str]:
    """The risks that arise only because the patient already takes this very medicine."""
    own: set[str] = set()
    others: set[str] = set()
    for each in listed:
        if each.name and not each.maybe_stopped:
            brought = _risks_from(each.title, regimen)
            (own if each.is_a(regimen.medicine) else others).update(brought)
    return own - others


def _reacts(regimen: Regimen, allergy: Medicine) -> bool:
    """The allergy may name a medicine, or in its own words a class, such as "beta-blockers"."""
    words = "_".join(w.removesuffix("s") for w in re.findall(r"[a-z]+", allergy.given.lower()))
    return any(
        name in (*allergy.generics, *allergy.classes) or f"_{name}_" in f"_{words}_"
        for name in (regimen.medicine, *regimen.cross_reacts)
    )


def _quoted(entries: Sequence[Medicine]) -> str:
    return listing([f"“{each.given}”" for each in entries])


def _compared_with_others(drug: Drug, offered: Sequence[Drug]) -> Drug:
    """The drug, marked as next or not among its alternatives, and with its interactions."""
    others = [other for other in offered if other.purpose == drug.purpose and other is not drug]
    is_needless = not (drug.in_use or drug.window) and any(other.in_use for other in others)
    earlier = (other for other in others if other.regimen.line < drug.regimen.line)
    is_early = not drug.in_use and any(not other.withheld for other in earlier)
    chosen = (other for other in offered if other.chosen and drug.chosen and other is not drug)
    interactions = (text for other in chosen for text in _interactions(drug, other))
    return replace(
        drug,
        is_next=drug.is_next and not is_needless and not is_early,
        cautions=(*interactions, *drug.cautions),
    )


def _interactions(drug: Drug, other: Drug) -> Iterator[str]:
    if other.purpose == drug.purpose:
        yield f"{other.name} is chosen for the same purpose: check that you mean both."
    if risks := _risks_from(other.regimen.medicine, drug.regimen).values():
        yield f"{other.name} is also chosen ({'; '.join(risk.text for risk in risks)})."


def _risks_from(medicine: str, regimen: Regimen) -> dict[str, DrugRisk]:
    """A regimen's risks that hold for anyone who takes this medicine."""
    facts = with_implied(that_count({medicines.QUESTION: medicine}))
    known = local.current().formulary.risks
    risks = {name: known[name] for name in (*regimen.withhold, *regimen.caution)}
    return {name: risk for name, risk in risks.items() if risk.asked and risk.holds(facts)}
