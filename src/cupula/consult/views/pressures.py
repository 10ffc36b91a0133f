"""A blood pressure as one finding, in the way that doctors write it."""

from collections.abc import Sequence

from msgspec.structs import replace

from cupula.consult.results import Finding

PRESSURES = {
    "Blood pressure": ("systolic_bp", "diastolic_bp"),
    "Standing pressure": ("standing_systolic_bp", "standing_diastolic_bp"),
}


def paired(findings: Sequence[Finding]) -> list[Finding]:
    """Such as "156/78 mmHg". A systolic or diastolic value alone stays as it is."""
    by_name = {finding.name: finding for finding in findings}
    for label, names in PRESSURES.items():
        upper, lower = map(by_name.get, names)
        if upper and lower and (upper.value is None) == (lower.value is None):
            answer = lower.answer if upper.value is None else f"{upper.value:g}/{lower.answer}"
            by_name[upper.name] = replace(upper, label=label, answer=answer)
            del by_name[lower.name]
    return list(by_name.values())
