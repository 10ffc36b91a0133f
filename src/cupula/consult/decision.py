"""What the clinician decided and did. It is saved with the answers, and drives the papers."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from cupula.records import Record

Urgency = Literal["emergency", "urgent", "incomplete", "soon", "routine"]
Side = Literal["left", "right"]
Sides = Literal["left", "right", "both"]
Variant = Literal["posterior", "geotropic", "apogeotropic"]
Retest = Literal["resolved", "posterior", "geotropic", "apogeotropic", "atypical"]
Timing = Literal["now", "within a day", "within two weeks", "routinely"]
Choice = Literal["accepted", "chosen", "declined"]
"""An accepted step stays in the plan while it is suggested. A chosen one stays in any case."""

TEXT_LIMIT = 4000
PAPER_LIMIT = 40_000
Text = Annotated[str, msgspec.Meta(max_length=TEXT_LIMIT)]
PaperText = Annotated[str, msgspec.Meta(max_length=PAPER_LIMIT)]


class Attempt(Record, frozen=True, omit_defaults=True):
    """One repositioning manoeuvre that was carried out."""

    manoeuvre: str
    """Its name, which also identifies the canal and variant."""
    side: Side
    """The affected ear."""
    retest: Retest | None = None


class Referral(Record, frozen=True, omit_defaults=True):
    """The clinician's own timing and question for a referral. A blank one is as suggested."""

    when: Timing | None = None
    question: Text = ""


class Overruling(Record, frozen=True, omit_defaults=True):
    reason: Text
    urgency: Urgency | None = None
    """The warning's urgency at that time. None if only a reason has been given so far."""
    saw: dict[str, bool | float | str | None] = {}  # noqa: RUF012
    """The answers behind the warning, as they then were."""


class Edit(Record, frozen=True):
    """The clinician's own wording of the note or a letter."""

    text: PaperText
    of: PaperText
    """The wording that they started from. Once Cupula's differs from it, the edit is stale."""


class Decision(Record, frozen=True, omit_defaults=True):
    diagnoses: tuple[str, ...] | None = None
    """The main one first. Empty is "no diagnosis yet"; None means that they have not decided."""
    sides: dict[str, Sides] = {}  # noqa: RUF012
    """By diagnosis. One that is left out has the side that the findings show."""
    steps: dict[str, Choice] | None = None
    """By code. A step that is left out is not in the plan. None follows the suggestions."""
    plan_accepted: bool = False
    """The clinician accepted the suggested plan without listing its steps."""
    referrals: dict[str, Referral] = {}  # noqa: RUF012
    """By service."""
    attempts: Annotated[tuple[Attempt, ...], msgspec.Meta(max_length=50)] = ()
    comment: Text = ""
    """For the note and the referral letters."""
    for_patient: Text = ""
    """For the handout. It is never translated."""
    overruled: dict[str, Overruling] = {}  # noqa: RUF012
    """By the warning's rule. Some may have lapsed: see `overruling.standing`."""
    language: str = "en"
    """The patient's language."""
    edits: dict[str, Edit] = {}  # noqa: RUF012
    """By paper: "note", or "letter." and a service."""


UNDECIDED = Decision()


def parts(decision: Decision) -> dict[str, Any]:
    """The decision as separately editable values, with keys such as "steps.review"."""
    found: dict[str, Any] = {}
    for name, value in msgspec.json.decode(msgspec.json.encode(decision)).items():
        if isinstance(value, dict):
            found |= {f"{name}.{key}": part for key, part in value.items()}
        else:
            found[name] = value
    return found if decision.steps is None else found | {"steps": {}}


def from_parts(given: Mapping[str, Any]) -> Decision:
    fields: dict[str, Any] = {}
    for key, value in given.items():
        name, _, item = key.partition(".")
        if item or isinstance(value, dict):
            fields.setdefault(name, {}).update({item: value} if item else value)
        else:
            fields[name] = value
    return msgspec.convert(fields, Decision)
