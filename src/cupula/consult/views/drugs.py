"""Drug treatment in a clinician's sentences, which the papers share."""

from collections.abc import Iterator

from cupula.consult.treatment.drugs import Drug
from cupula.consult.treatment.plan import Plan
from cupula.consult.views.text import capital, headed, lower, paragraph, sentence


def time_critical(plan: Plan) -> list[str]:
    """Every time-critical drug, chosen or not, since the next reader may have to give it."""
    due = [
        headed(
            f"Time-critical. {drug.purpose} ({lower(drug.window)}):",
            f"{_regimen(drug)}.",
            "Chosen." if drug.chosen else "Not recorded as given.",
            drug.regimen.follow_up,
            *_warnings(drug),
        )
        for drug in plan.time_critical
        if not drug.withheld
    ]
    return [*due, *(capital(_withheld(drug)) for drug in plan.time_critical if drug.withheld)]


def prescribed(plan: Plan) -> list[str]:
    """The other drugs that the clinician chose, and any choice that has lapsed."""
    return [
        paragraph(sentence([_regimen(drug)]), drug.regimen.follow_up, *_warnings(drug))
        if drug.chosen
        else f"Chosen earlier, but now {_withheld(drug)}"
        for drug in plan.drugs
        if drug.was_picked and not drug.window
    ]


def options(plan: Plan) -> list[str]:
    """For each purpose, the drugs to try next and those that are withheld."""
    by_purpose: dict[str, list[Drug]] = {}
    for drug in plan.drugs:
        if not drug.window and (drug.is_next or drug.withheld):
            by_purpose.setdefault(drug.purpose, []).append(drug)
    return ["\n  - ".join([purpose, *map(_option, each)]) for purpose, each in by_purpose.items()]


def in_full(plan: Plan) -> Iterator[str]:
    for drug in plan.drugs:
        heading = drug.purpose + (f" ({lower(drug.window)}):" if drug.window else ":")
        if drug.withheld:
            yield f"{heading} {_withheld(drug)}"
            continue
        state = "Chosen." if drug.chosen else "Not chosen." if drug.is_next else "A later step."
        yield headed(
            heading,
            f"{_regimen(drug)}.",
            state,
            drug.regimen.follow_up,
            drug.regimen.evidence and f"Evidence: {lower(drug.regimen.evidence)}",
            *_warnings(drug),
            sentence(drug.to_check, "Take care with", joint="; "),
            f"[{drug.regimen.citation}]",
        )


def _option(drug: Drug) -> str:
    if drug.withheld:
        return sentence([_withheld(drug)])
    return paragraph(sentence([_regimen(drug)]), *_warnings(drug))


def _regimen(drug: Drug) -> str:
    return f"{lower(drug.name)}, {drug.dose}" if drug.dose else lower(drug.name)


def _withheld(drug: Drug) -> str:
    return headed(f"{lower(drug.name)} is withheld. Reason:", lower(" ".join(drug.withheld)))


def _warnings(drug: Drug) -> list[str]:
    return [
        headed("Caution:", lower(" ".join(drug.cautions))),
        sentence(drug.to_exclude, "First exclude:", joint="; "),
    ]
