"""A note or letter that the clinician may edit. If the visit changes, the edit is not used."""

from cupula.consult.record import CaseRecord
from cupula.consult.views import prose
from cupula.records import Record
from cupula.version import VERSION


class Paper(Record, frozen=True, kw_only=True):
    name: str
    """The key of its edit in the decision."""
    title: str
    head: str
    drafted: str
    """The body that Cupula writes for the visit as it is now."""
    foot: str
    """No edit can remove the head or the foot, so a model's origin stays on the paper."""
    figure: str = ""
    """SVG, for wherever the paper is shown as a page."""
    edited: str = ""
    is_stale: bool = False
    """The visit has changed since the edit, which may now be untrue, and so is not used."""

    @property
    def body(self) -> str:
        return self.drafted if self.is_stale else self.edited or self.drafted

    @property
    def text(self) -> str:
        return f"{self.head}{self.body}\n{self.foot}\n"


def paper(
    case: CaseRecord, name: str, title: str, drafted: str, head: str = "", figure: str = ""
) -> Paper:
    assessment, edit = case.assessment, case.assessment.decision.edits.get(name)
    simulated = "SIMULATED PATIENT\n" if assessment.simulated else ""
    version = f"Cupula {VERSION}, knowledge {assessment.knowledge_version}."
    version = f"{version} {assessment.knowledge_site}".strip()
    return Paper(
        name=name,
        title=title,
        head=simulated + head,
        drafted=drafted,
        foot=("\n" if head else "") + "\n".join([*prose.origins(case), version]),
        figure=figure,
        edited=edit.text if edit else "",
        is_stale=edit is not None and edit.of.split() != drafted.split(),
    )
