"""A consultation in progress: what it holds, and where its pages are shown."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace
from starlette.responses import Response

from cupula.consult.consultation import Consultation
from cupula.consult.decision import UNDECIDED, Decision
from cupula.consult.medicines import with_suggestions
from cupula.consult.overruling import standing
from cupula.consult.paging import Paging
from cupula.consult.reading import read_decision
from cupula.consult.results import Assessment, Finding, Safety, Step
from cupula.consult.tools import TOOLS
from cupula.consult.translation import languages, translator
from cupula.consult.treatment import manoeuvres
from cupula.errors import InputError
from cupula.forms.catalogue import ENTRIES, that_count, with_implied
from cupula.forms.medicines import TICK_NAMES, Medicine
from cupula.forms.questions import Answer
from cupula.records import Record
from cupula.web.entries import Entries, Typed
from cupula.web.forms import Form, decode
from cupula.web.pages import render

STAGES = {
    "Danger": "ticks:screen",
    "Patient": "ticks:background",
    "History": "history",
    "Exam": "examine",
    "Result": "result",
    "Treat": "treat",
    "Plan": "plan",
    "Papers": "papers",
}


class Draft(Record, frozen=True, omit_defaults=True):
    """Everything that has been entered."""

    answers: dict[str, Any] = {}  # noqa: RUF012
    """In the order given. One that no longer applies stays, in case it comes to apply again."""
    typed: dict[str, Typed] = {}  # noqa: RUF012
    from_patient: tuple[str, ...] = ()
    """The answers that the patient gave, and that no clinician has yet confirmed or changed."""
    going_on: bool = False
    """Whether the clinician chose to look for the cause of an emergency."""
    decision: Decision = UNDECIDED
    tool: str = ""
    """The quick tool in use, if this is not yet a whole consultation."""
    model: str = ""
    """The key of the visitor's own model, if it is doing the interview."""

    @classmethod
    def of(cls, form: Form) -> "Draft":
        try:
            return decode(urlsafe_b64decode(form.text("visit")) or b"{}", cls)
        except ValueError:
            raise InputError("The form is damaged. Go back, or start again.") from None

    def __str__(self) -> str:
        return urlsafe_b64encode(msgspec.json.encode(self)).decode()


@dataclass(frozen=True)
class Host:
    """Where the pages are shown. By default the page holds the draft, and the server nothing."""

    action: str = "/consultation"
    template: str = "consultation/standalone.html"
    """Its macro `banner(visit)` heads every page, and `closing(visit)` ends the last."""
    fields: Mapping[str, str] = field(default_factory=dict)
    context: Mapping[str, object] = field(default_factory=dict)
    patient: str = ""
    date: str = ""
    """With `patient`, it heads the sheets. Where they are blank, a sheet has lines to write on."""
    stored: bool = False
    read_only: bool = False


class DraftVisit:
    """A draft and its results, which are worked out once, and again after each `change`."""

    def __init__(self, consultation: Consultation, draft: Draft, host: Host | None = None) -> None:
        self.consultation, self.host, self._draft = consultation, host or Host(), draft
        if draft.decision != UNDECIDED:
            read_decision(draft.decision)
        self.answers = consultation.read(draft.answers)
        self.entries = Entries(consultation.questions, self.answers, typed=dict(draft.typed))
        self.refused = self.entries.refused
        self.left_behind: dict[str, tuple[Typed, str]] = {}
        """The invalid entries of the page that the user has just gone back from."""

    @property
    def draft(self) -> Draft:
        return replace(self._draft, answers=self.answers, typed=self.entries.typed)

    @property
    def decision(self) -> Decision:
        return self._draft.decision

    def record(self, form: Form) -> None:
        self.vouch_for(self.entries.record(form))

    def answer(self, answers: Mapping[str, Answer]) -> None:
        self.answers.update(answers)
        self.vouch_for(answers)

    def leave_refused(self) -> None:
        self.left_behind = dict(self.refused)
        self.refused.clear()

    def change(self, **changes: object) -> None:
        self._draft = replace(self._draft, **changes)
        for worked_out in ("counted", "facts", "step", "assessment"):
            vars(self).pop(worked_out, None)

    def decide(self, **changes: object) -> None:
        self.change(decision=read_decision(replace(self.decision, **changes)))

    def vouch_for(self, names: Collection[str]) -> None:
        """Mark these answers as the clinician's, even if the patient gave them first."""
        self.change(from_patient=tuple(n for n in self._draft.from_patient if n not in names))

    @cached_property
    def counted(self) -> dict[str, Answer]:
        return that_count(self.answers)

    @cached_property
    def facts(self) -> dict[str, Answer]:
        return with_implied(self.counted)

    @cached_property
    def step(self) -> Step:
        return self.consultation.step(self.answers, self.decision)

    @cached_property
    def assessment(self) -> Assessment:
        return self.consultation.assess(self.answers, self.decision)

    @property
    def medicines(self) -> tuple[Medicine, ...]:
        return with_suggestions(self.answers)

    @property
    def paging(self) -> Paging:
        return Paging(self.step, self.answers, self._draft.going_on)

    @property
    def safety(self) -> Safety:
        """Taken from the assessment if that has been worked out, and otherwise from the step."""
        return (self.assessment if "assessment" in vars(self) else self.step).safety

    @property
    def overruled(self) -> dict[str, str]:
        """The reason for each overruling that still applies, by its rule."""
        if not (given := self.decision.overruled):
            return {}
        return standing(given, self.safety.escalations, self.assessment.answers)

    @property
    def is_worth_saving(self) -> bool:
        if self.answers.get("simulated"):
            return False
        tool = TOOLS.get(self._draft.tool)
        return self.answers != (tool.presumes if tool else {})

    def finding(self, name: str) -> Finding:
        return self.consultation.finding(name, self.answers[name])

    def mark(self, name: str) -> str:
        return "Patient’s own answer" if name in self._draft.from_patient else ""

    def is_dormant(self, name: str, beside: Collection[str] = ()) -> bool:
        """Whether a row is hidden: it does not apply yet, or another answer has settled it."""
        if name in self.counted and name not in self.answers:
            return name not in TICK_NAMES or self.counted[name] is True
        if name in self.counted or name in self.refused or name not in ENTRIES:
            return False
        if name == "affected_side" and "dix_hallpike_side" in beside:
            return self.counted.get("dix_hallpike_side") != "both"
        entry = ENTRIES[name]
        if entry.applies is None or (entry.stands and self._draft.tool):
            return False
        truth = entry.applies.holds(self.counted)
        return not truth if entry.qualifies else truth is False

    def stages(self, current: str) -> dict[str, str]:
        if self.host.read_only:
            return {label: STAGES[label] for label in ("Result", "Papers")}
        treats = current == "Treat" or self.decision.attempts or manoeuvres.findings(self.counted)
        return {label: page for label, page in STAGES.items() if treats or label != "Treat"}

    def render(self, template: str, page: str, **context: object) -> Response:
        self.entries.aloud = translator(self.decision.language)
        status = 400 if self.refused else 200
        context |= {"visit": self, "page": page, "languages": languages()}
        return render(f"consultation/{template}.html", status, **context)
