"""What is entered in a visit, as one record and as the keyed parts that entries hold.

A part is the smallest thing that two people can change without disagreeing: "answers:pulse",
"decision:steps.review", "language". A new question or field of the decision needs no code here.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from cupula.consult import decision
from cupula.consult.decision import UNDECIDED, Decision
from cupula.consult.translation import ENGLISH
from cupula.forms.catalogue import SCREEN
from cupula.records import Record

PATIENT, EARLIER_VISIT = "(patient)", "(earlier visit)"
"""The authors that are not clinicians. No account can have these names."""
ANSWER, TYPED, DECISION = "answers:", "typed:", "decision:"
ABSENT = object()
Parts = dict[str, Any]


class Content(Record, frozen=True, omit_defaults=True):
    answers: dict[str, Any] = {}  # noqa: RUF012
    typed: dict[str, Any] = {}  # noqa: RUF012
    """Amounts in the units that they were entered in."""
    from_patient: tuple[str, ...] = ()
    """The answers that the patient gave, and that no clinician has confirmed or changed."""
    going_on: bool = False
    decision: Decision = UNDECIDED
    language: str = ENGLISH
    """Stored apart from the decision: a patient may set it, and changing it amends no visit."""
    carried: tuple[str, ...] = ()
    """The answers from an earlier visit that no clinician has confirmed or changed."""

    @property
    def whole_decision(self) -> Decision:
        """With the patient's language, as a consultation takes it."""
        return replace(self.decision, language=self.language)

    @property
    def unconfirmed(self) -> list[str]:
        """The safety answers that the patient gave, and that no clinician has confirmed."""
        return [name for name in self.from_patient if name in SCREEN]


class SignedContent(Content, frozen=True, omit_defaults=True):
    """It is never rewritten, so its decision stays in the format of the day it was signed."""

    decision: Any = None


def parts_of(content: Content) -> Parts:
    """Without `from_patient` and `carried`, which follow from who entered each part."""
    parts = {ANSWER + name: answer for name, answer in content.answers.items()}
    parts |= {TYPED + name: typed for name, typed in content.typed.items()}
    parts |= {DECISION + key: part for key, part in decision.parts(content.decision).items()}
    if content.going_on:
        parts["going_on"] = True
    if content.language != ENGLISH:
        parts["language"] = content.language
    return parts


def content_of(
    parts: Parts, from_patient: tuple[str, ...] = (), carried: tuple[str, ...] = ()
) -> Content:
    def under(prefix: str) -> Parts:
        return {key.removeprefix(prefix): x for key, x in parts.items() if key.startswith(prefix)}

    return Content(
        answers=under(ANSWER),
        typed=under(TYPED),
        from_patient=from_patient,
        going_on=parts.get("going_on", False),
        decision=decision.from_parts(under(DECISION)),
        language=parts.get("language", ENGLISH),
        carried=carried,
    )


def is_clinical(key: str) -> bool:
    """Whether a part is an answer or a decision. The others only affect the display."""
    return key.startswith((ANSWER, DECISION))


def changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    return (key for key in {**before, **after} if before.get(key, ABSENT) != after.get(key, ABSENT))
