"""The plan: the steps that warnings and diagnoses suggest, merged, and those chosen."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from cupula.consult import examination, overruling, safety
from cupula.consult.decision import Attempt, Decision
from cupula.consult.disorders import DISORDERS, NONE_OF_THESE
from cupula.consult.results import Alert, Assessment, Urgency
from cupula.consult.safety import PRESSING
from cupula.consult.treatment import course, falls, manoeuvres, sides
from cupula.consult.treatment.drugs import PREFIX, Drug, drugs
from cupula.consult.treatment.falls import FallsRisk
from cupula.consult.treatment.referrals import PlannedReferral, referrals
from cupula.consult.treatment.steps import DRIVING, GENERAL, RETIRED, SHARED, CareStep, StepKind
from cupula.forms.catalogue import with_implied
from cupula.forms.conditions import unique
from cupula.forms.questions import Answers
from cupula.records import Record

HEADINGS: dict[StepKind, str] = {
    "escalation": "First",
    "time_critical": "Time-critical",
    "care": "Care",
    "tests": "Tests",
    "medicines": "Medicines to review",
    "referral": "Referral",
    "review": "Review",
    "safety": "Driving and falls",
    "incidental": "Apart from the dizziness",
}
SAFE = ("soon", "routine")


class PlanStep(Record, frozen=True):
    code: str
    kind: StepKind
    text: str
    suggested: bool = True
    chosen: bool = False
    is_new: bool = False
    """It was first suggested after the clinician made the plan."""
    fixed: bool = False
    """A warning's action, which leaves the plan only if the warning is overruled."""
    can_wait: bool = False
    """It is the action of a less urgent warning, and a more urgent one also applies."""
    for_patient: str = ""
    """In English, for the handout to translate."""
    causes: tuple[str, ...] = ()
    """The diagnoses that call for it."""
    aliases: tuple[str, ...] = ()
    """The codes of the diagnoses' own steps that were merged into it. Each also chooses it."""
    replaces: tuple[str, ...] = ()
    withheld: str = ""
    """Why it cannot be chosen for this patient."""
    cautions: tuple[str, ...] = ()
    referral: PlannedReferral | None = None
    exercises: str = ""
    taught: tuple[Attempt, ...] = ()
    """The manoeuvres for which the patient is given a sheet."""
    needs_helper: bool = False
    """Its sheet is not safe for this patient alone."""


class Plan(Record, frozen=True, kw_only=True):
    diagnoses: tuple[str, ...]
    """The clinician's, or else the leading cause and any benign one whose criteria are met."""
    confirmed: bool
    urgency: Urgency
    """Without the warnings that are overruled."""
    escalations: tuple[Alert, ...]
    open_points: tuple[Alert, ...]
    overruled: tuple[tuple[Alert, str], ...]
    steps: tuple[PlanStep, ...]
    """Every step that is offered, whether or not it is chosen."""
    is_suggestion: bool
    """Whether the clinician has not yet reviewed it."""
    review_weeks: int | None
    drugs: tuple[Drug, ...]
    """Every drug that is offered or withheld, with the time-critical ones first."""
    falls: FallsRisk | None

    @property
    def time_critical(self) -> tuple[Drug, ...]:
        return tuple(drug for drug in self.drugs if drug.window)

    @property
    def tried_questions(self) -> tuple[str, ...]:
        """What to ask about earlier treatment, to know the next step."""
        care = (name for cause in self.diagnoses for name in DISORDERS[cause].plan.tried)
        drugs = (drug.regimen.tried_question for drug in self.drugs if not drug.window)
        return unique(filter(None, [*care, *drugs]))

    @property
    def chosen(self) -> tuple[PlanStep, ...]:
        return tuple(step for step in self.steps if step.chosen)

    @property
    def new(self) -> tuple[PlanStep, ...]:
        return tuple(step for step in self.steps if step.is_new)

    @property
    def referrals(self) -> tuple[PlannedReferral, ...]:
        return tuple(step.referral for step in self.chosen if step.referral)

    @property
    def exercises(self) -> str | None:
        return next((step.exercises for step in self.chosen if step.exercises), None)


def plan(assessment: Assessment) -> Plan:
    decision, alerts = assessment.decision, assessment.safety.escalations
    reasons = overruling.standing(decision.overruled, alerts, assessment.answers)
    standing = tuple(alert for alert in alerts if alert.rule not in reasons)
    urgency, open_points = _urgency(assessment, standing)
    diagnoses = _proposed(assessment) if decision.diagnoses is None else decision.diagnoses
    causes = diagnoses or (NONE_OF_THESE,)
    facts = with_implied(assessment.answers)
    # A benign cause's care waits until danger is excluded, or the clinician has confirmed it.
    may_start = urgency in SAFE or (bool(decision.diagnoses) and urgency != "emergency")
    risk = falls.falls_risk(facts)
    suggestions = _merged(
        *_omitted_tests(facts, (*standing, *open_points), urgency),
        *_suggestions(assessment, facts, causes, standing, urgency, may_start),
        *_against_falls(risk, facts, urgency),
    )
    decided = [_decided(step, decision) for step in suggestions]
    replaced = {code for step in decided if step.chosen for code in step.replaces}
    steps = [step for step in decided if step.code not in replaced]
    steps.sort(key=lambda step: list(HEADINGS).index(step.kind))
    is_bare = "clinician_diagnosis" in facts  # a diagnosis was given without a plan
    is_seen = decision.steps is not None or decision.plan_accepted
    is_reviewed = any(step.chosen for step in steps if step.code == "review")
    return Plan(
        diagnoses=diagnoses,
        confirmed=bool(decision.diagnoses),
        urgency=urgency,
        escalations=standing,
        open_points=open_points,
        overruled=tuple((alert, reasons[alert.rule]) for alert in alerts if alert.rule in reasons),
        steps=tuple(steps),
        is_suggestion=not is_seen and (decision.diagnoses is None or is_bare),
        review_weeks=_review_weeks(causes) if is_reviewed else None,
        drugs=drugs(
            facts,
            diagnoses=diagnoses if may_start else (),
            suspected={*diagnoses, *(alert.covers for alert in standing)},
            dismissed={alert.covers for alert in alerts if alert not in standing},
            picked={code for code, choice in (decision.steps or {}).items() if choice == "chosen"},
        ),
        falls=risk,
    )


def _proposed(assessment: Assessment) -> tuple[str, ...]:
    benign = (each for each in assessment.differential if not each.dangerous)
    met = (each.diagnosis for each in benign if each.criteria == "definite")
    is_treated = bool(assessment.decision.attempts)
    treated = (name for name, each in DISORDERS.items() if is_treated and each.plan.repositions)
    return unique(name for name in (assessment.leader or "", *met, *treated) if name in DISORDERS)


def _urgency(
    assessment: Assessment, standing: tuple[Alert, ...]
) -> tuple[Urgency, tuple[Alert, ...]]:
    """The urgency without the overruled warnings, and the open points that then matter."""
    if len(standing) == len(assessment.safety.escalations):
        return assessment.urgency, assessment.safety.unresolved
    reached = safety.gravest(alert.urgency for alert in standing)
    points = () if reached == "emergency" else safety.open_points(assessment.answers)
    return safety.gravest([reached, "incomplete"]) if points else reached, points


def _omitted_tests(facts: Answers, alerts: Iterable[Alert], urgency: Urgency) -> Iterator[PlanStep]:
    """A test that was not done, and that the urgency depends on. It never delays an emergency."""
    if urgency != "emergency":
        for code, test in examination.omitted(facts, alerts).items():
            step = SHARED.get(code, CareStep(test.title))
            yield replace(_offered(code, step, facts), kind="escalation")


def _suggestions(
    assessment: Assessment,
    facts: Answers,
    causes: tuple[str, ...],
    alerts: tuple[Alert, ...],
    urgency: Urgency,
    may_start: bool,
) -> Iterator[PlanStep]:
    decision, incidental = assessment.decision, assessment.safety.incidental
    for alert in incidental:
        yield PlanStep(f"incidental.{alert.rule}", "incidental", f"{alert.brief}. {alert.action}")
    if urgency == "incomplete":
        yield PlanStep("settle", "escalation", "First settle the open points", fixed=True)
    for place, alert in enumerate(alerts):
        code = f"escalation.{alert.rule}"
        can_wait = urgency in PRESSING and alert.urgency != urgency
        # A less urgent warning about the same cause adds no action.
        if not (can_wait and alert.covers and alert.covers in (a.covers for a in alerts[:place])):
            yield PlanStep(code, "escalation", alert.action, fixed=True, can_wait=can_wait)
    for name in causes:
        is_dangerous = DISORDERS[name].danger is not None
        for step in _for_cause(assessment, facts, name):
            is_needed = is_dangerous and step.kind != "care"
            is_under_way = bool(step.taught) and urgency not in PRESSING
            is_due = may_start or is_needed or is_under_way
            yield replace(step, suggested=step.suggested and is_due)
    for code, text in RETIRED.items():
        if code in (decision.steps or ()) and code.partition(".")[0] in causes:
            yield PlanStep(code, "care", text, suggested=False)
    for each in referrals(causes, (*alerts, *incidental), facts, decision.referrals):
        yield PlanStep(
            f"refer.{each.service}",
            "referral",
            f"Refer to {each.to} {each.timing}",
            suggested=each.suggested and (may_start or each.for_warning),
            causes=each.causes,
            aliases=tuple(f"{name}.refer" for name in each.causes),
            referral=each,
        )
    if weeks := _review_weeks(causes):
        text = "Review in a week" if weeks == 1 else f"Review in {weeks} weeks"
        yield PlanStep("review", "review", text, suggested=urgency in SAFE)
    rules = ["stop"] if urgency in PRESSING else [DISORDERS[name].plan.driving for name in causes]
    driving = DRIVING[max(rules, key=list(DRIVING).index)]
    yield replace(_offered("driving", driving, facts), kind="safety")
    yield from (_offered(code, s, facts) for code, s in GENERAL.items() if s.applies(facts))


def _against_falls(risk: FallsRisk | None, facts: Answers, urgency: Urgency) -> Iterator[PlanStep]:
    for code in risk.steps if risk and urgency != "emergency" else ():
        if SHARED[code].applies(facts):
            step = _offered(code, SHARED[code], facts)
            yield replace(step, suggested=step.suggested and urgency in SAFE)


def _for_cause(assessment: Assessment, facts: Answers, name: str) -> Iterator[PlanStep]:
    # A warning about this cause, even an overruled one, replaces its first step.
    is_warned = any(alert.covers == name for alert in assessment.safety.escalations)
    for key, step in DISORDERS[name].plan.steps.items():
        if step.refer or not step.applies(facts) or (key == "first" and is_warned):
            continue
        code = f"{name}.{key}"
        if step.uses:
            parts = [_offered(each, SHARED[each], facts) for each in step.uses]
            parts = [replace(p, aliases=(code,)) for p in parts if SHARED[p.code].applies(facts)]
        elif step.repositions:
            parts = [*_repositioning(_offered(code, step, facts), name, assessment)]
        else:
            parts = [_offered(code, step, facts)]
        for part in parts:
            yield replace(part, causes=(name,), suggested=part.suggested and not step.optional)


def _offered(code: str, step: CareStep, facts: Answers) -> PlanStep:
    withheld = " ".join(reason for when, reason in step.withheld if when.holds(facts))
    return PlanStep(
        code,
        step.kind,
        step.text,
        suggested=not (step.optional or withheld),
        for_patient=step.for_patient,
        replaces=step.replaces,
        withheld=withheld,
        cautions=tuple(text for when, text in step.cautions if when.holds(facts)),
        exercises=step.exercises,
        needs_helper=bool(falls.GUIDELINE.needs_helper.holds(facts)),
    )


def _repositioning(step: PlanStep, name: str, assessment: Assessment) -> Iterator[PlanStep]:
    """What is next for positional vertigo, given the tests and what has been tried."""
    answers, decision = assessment.answers, assessment.decision
    canal = course.current(answers, decision.attempts)
    untested = "" if manoeuvres.findings(answers) else manoeuvres.objection(answers)
    if reason := assessment.repositioning_withheld or untested:
        yield replace(step, text="Repositioning manoeuvre", suggested=False, withheld=reason)
    elif canal is None and answers.get("dix_hallpike") == "typical":
        yield replace(step, text="Epley manoeuvre for the ear with the positive Dix-Hallpike test")
    elif canal is None:
        yield replace(step, text="Positional tests on both sides, then repositioning if positive")
    elif canal.next.code in ("start", "change") and canal.next.manoeuvre:
        others = (each for each in course.canals(answers, decision.attempts) if each != canal)
        due = ((each.next.manoeuvre, each.side) for each in (canal, *others))
        text = ", then ".join(manoeuvres.described(name, side) for name, side in due if name)
        yield replace(step, text=text)
    elif canal.next.code != "refer" and not sides.disputed(answers, decision, [name]):
        treated = (each for each in course.canals(answers, decision.attempts) if each.attempts)
        last = {each.side: each.attempts[-1] for each in treated}
        text = "Home manoeuvre sheet" + (", if it recurs" if canal.next.code == "done" else "")
        yield _for_home(replace(step, text=text), [*last.values()], answers)


def _for_home(step: PlanStep, done: Sequence[Attempt], answers: Answers) -> PlanStep:
    """The sheets of the manoeuvres that were done, or of safer ones for the same canals."""
    taught, cautions = [], []
    for attempt in done:
        manoeuvre = manoeuvres.MANOEUVRES[attempt.manoeuvre]
        reason = manoeuvre.objection(answers, at_home=True)
        others = manoeuvres.manoeuvres_for(manoeuvre.variant, answers, at_home=True)
        if reason and not others:
            return replace(step, suggested=False, withheld=reason)
        if reason:
            title = manoeuvres.MANOEUVRES[others[0]].title
            cautions.append(f"{reason} The sheet is for the {title}: show it to them first.")
        taught.append(replace(attempt, manoeuvre=others[0]) if reason else attempt)
    if step.needs_helper:
        cautions.append(manoeuvres.DATA["only_with_helper"])
    # A sheet with a caution is for the clinician to choose.
    return replace(step, taught=tuple(taught), cautions=unique(cautions), suggested=not cautions)


def _merged(*steps: PlanStep) -> list[PlanStep]:
    """A step that several diagnoses call for is listed once."""
    by_code: dict[str, PlanStep] = {}
    for step in steps:
        first = by_code.setdefault(step.code, step)
        by_code[step.code] = replace(
            first,
            suggested=first.suggested or step.suggested,
            causes=unique([*first.causes, *step.causes]),
            aliases=unique([*first.aliases, *step.aliases]),
        )
    return list(by_code.values())


def _decided(step: PlanStep, decision: Decision) -> PlanStep:
    if step.fixed or step.withheld:
        return replace(step, chosen=step.fixed)
    choices = decision.steps or {}
    choice = next((choices[code] for code in (step.code, *step.aliases) if code in choices), None)
    if choice:
        return replace(step, chosen=choice == "chosen" or (choice == "accepted" and step.suggested))
    if step.referral and step.referral.service in decision.referrals:
        return replace(step, chosen=True)
    # A file that only chooses drugs keeps the suggested steps.
    if decision.steps is None or (choices and all(code.startswith(PREFIX) for code in choices)):
        return replace(step, chosen=step.suggested)
    # A new suggestion stays out until the clinician sees it, unless it is a warning's referral.
    is_for_warning = step.referral is not None and step.referral.for_warning and not step.causes
    return replace(step, chosen=step.suggested and is_for_warning, is_new=step.suggested)


def _review_weeks(causes: tuple[str, ...]) -> int | None:
    weeks = (DISORDERS[name].plan.review_weeks for name in causes)
    return min(filter(None, weeks), default=None)
