"""A consultation: the safety rules, and then a model. It keeps no patient's answers."""

from collections.abc import Mapping
from functools import cache, cached_property
from itertools import chain

from msgspec.structs import replace

from cupula.consult import dangers, examination, interview, local, medicines, results, safety
from cupula.consult.contradictions import contradictions
from cupula.consult.decision import UNDECIDED, Decision
from cupula.consult.differential import differential, disagreements, doubt, track_record
from cupula.consult.offers import FOR_A_PROGNOSIS
from cupula.consult.opinions import QUESTIONNAIRES, risk_of, second_opinion
from cupula.consult.prognosis import GATE, Withheld, measured, own_questions, prognosis_of
from cupula.consult.ranking import CauseRanking, Ranker, bundled_ranker
from cupula.consult.reading import MODEL_PREFIX, as_name, read_answers
from cupula.consult.scores import scores
from cupula.consult.treatment import course, sides
from cupula.forms import units
from cupula.forms.audiogram import THRESHOLDS, audiogram_of
from cupula.forms.catalogue import (
    BACKGROUND,
    ENTRIES,
    FOR_THE_PATIENT,
    QUESTIONS,
    RESULTS,
    SCREEN,
    applies,
    that_count,
    with_implied,
)
from cupula.forms.questions import Answer, Answers
from cupula.models.model import Model

UNLISTED = frozenset(("simulated", *THRESHOLDS))
"""The answers that are not listed as separate findings."""


class Consultation:
    """`step` and `assess` take answers that have been through `read`."""

    def __init__(self, model: Model | None = None) -> None:
        # The bundled model checks for a dangerous cause even when another model ranks.
        self.bundled = bundled_ranker("history")
        self.model = model or self.bundled.model
        own = self.bundled if self.model is self.bundled.model else Ranker(self.model)
        # A prognosis model replaces the published one, and has the same exclusions.
        self.for_prognosis = self.model.task in ("prognosis", "course")
        self.ranker = own if self.model.task == "diagnosis" else self.bundled
        self.risk = own if self.model.task == "risk" else None
        self.recovery = own if self.for_prognosis else bundled_ranker("recovery")
        self.questions = QUESTIONS | own.own_questions

    @property
    def prognosis_questions(self) -> tuple[str, ...]:
        return (*FOR_A_PROGNOSIS, *(own_questions(self.recovery) if self.for_prognosis else ()))

    def read(self, given: Mapping[str, object]) -> dict[str, Answer]:
        """Answers from a form, a file or a program. Raises one InputError for all their faults."""
        return read_answers(given.items(), self.questions, "The set of answers")

    def label(self, name: str) -> str:
        return ENTRIES[name].label if name in ENTRIES else self.questions[name].text

    def finding(self, name: str, answer: Answer) -> results.Finding:
        question = self.questions[name]
        if answer is None:
            words = "Not known"
        elif question.type == "text":
            words = "; ".join(filter(None, str(answer).splitlines()))
        elif question.type == "number":
            words = units.in_words(question, float(answer))
        else:
            words = question.describe(question.encode(answer))
        return results.Finding(name, self.label(name), words, answer)

    def step(
        self, answers: Answers, decision: Decision = UNDECIDED, *, by_patient: bool = False
    ) -> results.Step:
        """`by_patient` is for a patient's own form. It skips the questions that need a clinician,
        and raises an alarm at once, without waiting for an examination."""
        case = _Case(self, answers, decision, by_patient)
        name = case.next_question()
        return results.Step(
            safety=case.safety,
            contradictions=tuple(contradictions(case.given, case.answers)),
            examination=case.examination,
            question=self.questions[name] if name else None,
            is_final=safety.is_final(case.safety, case.answers),
        )

    def triage(
        self, answers: Answers, decision: Decision = UNDECIDED, *, by_patient: bool = False
    ) -> results.Safety:
        return _Case(self, answers, decision, by_patient).safety

    def assess(self, answers: Answers, decision: Decision = UNDECIDED) -> results.Assessment:
        case, model = _Case(self, answers, decision), self.ranker.model
        facts, ranking, urgency = case.facts, case.ranking, case.safety.urgency
        if case.safety.escalated and ranking.short_list:  # its coverage could falsely reassure
            ranking = replace(ranking, short_list=(), note="")
        candidates = differential(model, ranking, facts, urgency, cache(case.evidence))
        outlook, question, scored = case.outlook, case.next_question(), scores(facts, urgency)
        repositioning, withheld = course.repositioning(
            case.answers, case.safety.escalations, case.decision
        )
        diagnoses = case.decision.diagnoses or ([ranking.leader] if ranking.leader else [])
        disputed = sides.disputed(case.answers, case.decision, diagnoses)
        wrong_sides = (results.Contradiction(why, ()) for why in disputed.values())
        recorded = {name: case.answers[name] for name in self.questions if name in case.answers}
        others = (name for name in QUESTIONNAIRES if name != self.model.name)
        return results.Assessment(
            urgency=urgency,
            safety=case.safety,
            examination=case.examination,
            advice=safety.advice(case.answers),
            contradictions=(*contradictions(case.given, case.answers), *wrong_sides),
            scores=scored,
            leader=ranking.leader,
            differential=candidates,
            track_record=track_record(model),
            doubt=doubt(model, ranking),
            short_list=ranking.short_list,
            disagreements=tuple(disagreements(candidates, facts, urgency)),
            second_opinions=tuple(second_opinion(name, facts, urgency) for name in others),
            repositioning=repositioning,
            repositioning_withheld=withheld,
            next_question=question,
            next_question_text=self.questions[question].text if question else None,
            prognosis=None if isinstance(outlook, Withheld) else outlook,
            prognosis_withheld=outlook.reason if isinstance(outlook, Withheld) else "",
            risk=risk_of(self.risk, facts, case.safety) if self.risk else None,
            medicines=medicines.with_suggestions(facts),
            culprits=medicines.culprits(facts),
            audiogram=audiogram_of(facts),
            answers=recorded,
            findings=tuple(self.finding(n, a) for n, a in recorded.items() if n not in UNLISTED),
            decision=case.decision,
            model=model.name,
            origins=self._origins(),
            knowledge_version=local.current().version,
            knowledge_site=local.current().statement,
            simulated=answers.get("simulated") is True,
        )

    def _origins(self) -> tuple[results.Origin, ...]:
        model, source = self.model, self.model.provenance
        if model in (self.bundled.model, bundled_ranker("recovery").model):
            return ()
        return (results.Origin(model.task, model.title, source.cohort, source.patients),)


class _Case:
    """One set of answers, and what follows from it, each part worked out once."""

    def __init__(
        self,
        consultation: Consultation,
        given: Answers,
        decision: Decision,
        by_patient: bool = False,
    ) -> None:
        self.consultation, self.by_patient = consultation, by_patient
        given = {**given, **course.shown_by(given, decision.attempts)}
        self.given, self.answers = given, that_count(given)
        self.facts = with_implied(self.answers)
        named = self.facts.get("clinician_diagnosis")
        if decision.diagnoses is None and named:
            decision = replace(decision, diagnoses=(str(named),))
        self.decision = decision
        # A model that chooses its own questions may ask one that we would have skipped.
        is_own = consultation.ranker.model.interview == "own"
        self.for_model = with_implied(given) if is_own else self.facts

    @cached_property
    def ranking(self) -> CauseRanking:
        return self.consultation.ranker.rank(self.for_model)

    @cached_property
    def safety(self) -> results.Safety:
        causes = dangers.rules(self._shares(), self.decision.diagnoses or ())
        return safety.triage(self.answers, causes, may_wait=not self.by_patient)

    def _shares(self) -> dict[str, float]:
        """Each cause's probability from the history alone, so that no normal finding raises it."""
        bundled, ranker = self.consultation.bundled, self.consultation.ranker
        history = with_implied({n: a for n, a in self.answers.items() if n not in RESULTS})
        is_ranked = ranker is bundled and history == self.facts
        shares = (self.ranking if is_ranked else bundled.rank(history)).shares
        if ranker is not bundled:
            shares |= {n: max(p, shares.get(n, 0)) for n, p in self.ranking.shares.items()}
        return shares

    @cached_property
    def examination(self) -> results.Examination:
        return examination.examination(self.facts, self.safety.escalations + self.safety.unresolved)

    @cached_property
    def outlook(self) -> results.Prognosis | Withheld:
        answers, recovery = self.answers, self.consultation.recovery
        diagnoses = self.decision.diagnoses
        if diagnoses is not None:  # the clinician's diagnosis overrides the ranking
            if GATE.diagnosis not in diagnoses:
                return Withheld("")
            answers = {"confirmed_vestibulopathy": True, **answers}
        neuritis = GATE.expected_when.holds(answers) and self.safety.urgency == "routine"
        expected = self.consultation.for_prognosis or answers.get("confirmed_vestibulopathy")
        if not (neuritis or expected):
            return Withheld("")
        return prognosis_of(answers, self.safety, recovery)

    def next_question(self) -> str | None:
        """The screening questions, the rest of the history, and then the examination."""
        if self.by_patient:
            return self._history_question(is_test_due=False)
        test = next(iter(examination.untested(self.examination, self.answers)), None)
        return (
            self._history_question(is_test_due=test is not None)
            or test
            or self._own_model_question()
        )

    def _history_question(self, is_test_due: bool) -> str | None:
        ranker, facts = self.consultation.ranker, self.facts
        if self.by_patient:  # what only a clinician can answer counts as not known
            facts = dict.fromkeys(QUESTIONS.keys() - FOR_THE_PATIENT) | facts
        for_safety = (name for name in safety.wanted(self.safety) if name not in RESULTS)
        is_own = ranker.model.interview == "own"
        asked = for_safety if is_own else interview.always_asked(facts, for_safety)
        for name in chain(SCREEN, BACKGROUND, asked):
            may_ask = name in FOR_THE_PATIENT or not self.by_patient
            if name not in self.answers and may_ask and applies(name, self.answers):
                return name
        if is_own:
            return ranker.next_question(facts | self.for_model)
        if is_test_due and interview.is_long(self.answers):
            return None
        return interview.next_question(ranker, self.ranking, self.answers, facts)

    def _own_model_question(self) -> str | None:
        """The next question for the user's risk or prognosis model, after the history."""
        if self.consultation.risk and self.safety.urgency != "emergency":
            return self.consultation.risk.next_question(self._skipping(self.consultation.risk))
        if not self.consultation.for_prognosis:
            return None
        if isinstance(self.outlook, Withheld):
            return None if self.outlook.needs in self.answers else self.outlook.needs
        recovery = self.consultation.recovery
        known = self._skipping(recovery)
        return recovery.next_question({measured(recovery): self.outlook.gain, **known})

    def _skipping(self, ranker: Ranker) -> Answers:
        """The facts, with our questions that do not apply counted as not known."""
        ours = (name for name in ranker.names.values() if name in QUESTIONS)
        return {name: None for name in ours if not applies(name, self.answers)} | {**self.facts}

    def evidence(self, name: str) -> results.Finding:
        """An answer that the model used, marked if it was implied and not given."""
        given = name if name in self.for_model else as_name(name.removeprefix(MODEL_PREFIX))
        finding = self.consultation.finding(given, self.for_model[given])
        if self.answers.get(given) is None:
            return replace(finding, answer=f"{finding.answer} (implied)")
        return finding


@cache
def consultation() -> Consultation:
    """The default consultation, which uses the bundled model `history`."""
    return Consultation()
