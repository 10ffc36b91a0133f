"""Quick tools, and their verdicts. knowledge/tools.toml explains each field."""

from cupula.consult.results import Assessment
from cupula.consult.scores import SCALES
from cupula.consult.sources import Status
from cupula.consult.treatment import manoeuvres
from cupula.forms.catalogue import ALWAYS, load_file, with_implied
from cupula.forms.conditions import Condition
from cupula.forms.questions import Answer
from cupula.records import Record


class ToolVerdict(Record, frozen=True):
    heading: str
    text: str
    tone: str = ""
    when: Condition = ALWAYS
    reassures: bool = False


class Tool(Record, frozen=True):
    title: str
    purpose: str
    scope: str
    questions: tuple[str, ...]
    verdicts: tuple[ToolVerdict, ...]
    presumes: dict[str, Answer] = {}  # noqa: RUF012
    score: str = ""
    treats: bool = False
    source: str = ""
    status: Status = "assumed"

    def verdict(self, assessment: Assessment) -> ToolVerdict:
        if self.score and (scored := _score(self.score, assessment)):
            return scored
        if self.treats and (treatment := _treatment(assessment)):
            return treatment
        allowed = (v for v in self.verdicts if not (v.reassures and assessment.safety.escalated))
        return next(verdict for verdict in allowed if verdict.when.holds(assessment.answers))


TOOLS = load_file("tools", dict[str, Tool])


def _score(name: str, assessment: Assessment) -> ToolVerdict | None:
    scale, safety, facts = SCALES[name], assessment.safety, with_implied(assessment.answers)
    if scale.applies.holds(facts) is False:
        return None
    # The page says that other dangers were not checked, so open rules do not hide a low risk.
    score = scale.score(facts, safety.urgency if safety.escalated else "routine")
    tone = "danger" if score.low > scale.bands[-2][0] else ""
    return ToolVerdict(score.summary, f"{score.caution} {score.source}.", tone)


def _treatment(assessment: Assessment) -> ToolVerdict | None:
    if found := assessment.repositioning:
        name, *_ = manoeuvres.manoeuvres_for(found.variant, assessment.answers)
        first = manoeuvres.MANOEUVRES[name]
        heading = f"{found.side.capitalize()} {manoeuvres.CANALS[found.variant]} BPPV"
        return ToolVerdict(heading, f"{first.title}, for the {found.side} ear.")
    if reason := assessment.repositioning_withheld or manoeuvres.objection(assessment.answers):
        return ToolVerdict("No manoeuvre", reason, "danger")
    return None
