"""A list of medicines in words."""

from collections.abc import Sequence

from cupula.consult.results import Assessment
from cupula.forms.catalogue import ENTRIES
from cupula.forms.medicines import TICKS, Medicine

FITS = ", which fits this patient"


def kinds(medicine: Medicine) -> list[str]:
    """Those of its classes that have a question of their own."""
    return [ENTRIES[f"takes_{name}"].label for name in TICKS if medicine.counts_as(name)]


def fault(medicine: Medicine) -> str:
    """What to say of an entry that was not recognised, or not all of it."""
    part = ", ".join(medicine.unrecognised) if medicine.name else medicine.given
    near = f" Did you mean {' or '.join(medicine.suggestions)}?" if medicine.suggestions else ""
    return f"Not recognised: “{part}”.{near}"


def as_given(medicines: Sequence[Medicine]) -> list[str]:
    """The entries as they were written, with their doses. Allergies are left out."""
    return [
        medicine.without_heading
        + ("" if medicine.is_recognised else " [not recognised]")
        + (" [may not be current]" if medicine.maybe_stopped else "")
        for medicine in medicines
        if not medicine.allergy
    ]


def allergies(medicines: Sequence[Medicine]) -> list[str]:
    return [each.without_heading for each in medicines if each.allergy]


def in_detail(assessment: Assessment) -> list[str]:
    """What was not recognised, and each effect with its reason and source."""
    return [
        *(fault(medicine) for medicine in assessment.medicines if not medicine.is_recognised),
        *(
            f"{', '.join(each.medicines)}: {each.title}{FITS if each.fits else ''}. "
            f"{each.why} [{each.source}]"
            for each in assessment.culprits
        ),
    ]


def suspects(assessment: Assessment) -> list[str]:
    """Such as "gabapentin, zopiclone (each sedates)", with the effects that fit this patient."""
    effects: dict[str, list[str]] = {}
    for culprit in assessment.culprits:
        for name in culprit.medicines if culprit.fits else ():
            effects.setdefault(name, []).append(culprit.title)
    alike: dict[str, list[str]] = {}
    for name, titles in effects.items():
        alike.setdefault(", ".join(titles), []).append(name)
    return [
        f"{', '.join(names)} ({'each ' if names[1:] else ''}{titles})"
        for titles, names in alike.items()
    ]
