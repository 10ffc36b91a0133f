"""A year of a simulated clinic, entered as a real one would be. Every figure in it is invented."""

from dataclasses import replace
from datetime import timedelta
from random import Random

from cupula.consult.decision import Attempt, Decision
from cupula.forms.catalogue import FOR_THE_PATIENT
from cupula.forms.questions import Answer
from cupula.registry import links, patients, signing, timeline, visits, worklist
from cupula.registry.content import PATIENT, Content
from cupula.registry.database import Transaction
from cupula.registry.tables import Patient, Visit
from cupula.simulate.patients import PATIENTS

SIZE = 200
KINDS = {
    # The simulated patient that it copies, its final diagnosis, and its percentage.
    ("bppv", "bppv"): 24,
    ("neuritis", "unilateral_vestibulopathy"): 20,
    ("migraine", "vestibular_migraine"): 16,
    ("menieres", "menieres"): 10,
    ("functional", "functional_dizziness"): 10,
    ("stroke", "vascular"): 4,
    ("migraine", "menieres"): 3,
    # A pattern that the bundled model lacks, so that there is something to learn.
    ("functional", "vestibular_migraine"): 13,
}
LOOKS_LIKE_MIGRAINE: dict[str, Answer] = {"migraine_history": True, "with_migraine": True}
FORGOTTEN = ("rotational", "vomiting", "hearing_problems", "disabling", "precipitant")


def fill(tx: Transaction, size: int = SIZE) -> None:
    random = Random(0)
    _with_a_diary(_at(tx, -110), random)
    missed = _seen(_at(tx, -150), random, "SIM-0002", "bppv", "bppv")
    signing.set_final_diagnosis(_at(tx, -120), missed, "brain_lesion")
    kinds = random.choices(list(KINDS), list(KINDS.values()), k=size)
    for number, (like, truth) in enumerate(kinds):
        day = round(-365 + 350 * number / size)
        visit = _seen(_at(tx, day), random, f"SIM-{number + 101:04}", like, truth)
        if random.random() < 0.93:
            _follow(tx, day, random, visit, truth)
    _waiting(tx, "SIM-0003", "bppv", minutes=25)
    _waiting(tx, "SIM-0004", "migraine", minutes=15)
    _waiting(tx, "SIM-0005", "stroke", minutes=5)


def _at(tx: Transaction, days: int = 0, minutes: int = 0, who: str = "") -> Transaction:
    return replace(tx, now=tx.now + timedelta(days, minutes=minutes), who=who or tx.who)


def _admit(tx: Transaction, number: str, answers: dict[str, Answer]) -> Patient:
    return patients.admit(tx, number, str(tx.today.year - round(float(answers["age"] or 0))))


def _seen(
    tx: Transaction, random: Random, number: str, like: str, truth: str, gain: float = 0
) -> Visit:
    answers = {
        name: answer
        for name, answer in PATIENTS[like].answers.items()
        if name not in FORGOTTEN or random.random() < 0.8
    }
    answers["age"] = float(answers["age"] or 0) + random.randint(-8, 1)
    if (like, truth) == ("functional", "vestibular_migraine"):
        answers |= LOOKS_LIKE_MIGRAINE
    if "gain_left" in answers:
        answers["gain_left"] = gain or round(random.uniform(0.25, 0.68), 2)
    attempts = (Attempt("epley", "right", "resolved"),) if like == "bppv" else ()
    visit = visits.begin(tx, _admit(tx, number, answers))
    answers = tx.consultation(None).read(answers)
    decision = Decision((truth,), plan_accepted=True, attempts=attempts)
    visits.save(tx, visit, Content(answers, decision=decision))
    signing.sign(tx, visit)
    return visit


def _follow(tx: Transaction, day: int, random: Random, visit: Visit, truth: str) -> None:
    """Enter the follow-up that would have happened by today."""
    for task in worklist.tasks_of(tx, visit.patient_id):
        if task.duty == "review" and task.due < tx.today - timedelta(7):
            task.outcome = "done"
    if visit.forecast and day + 65 < 0:
        gain = min(1, visit.forecast.gain + random.uniform(0, 0.35))
        later = _at(tx, day + 65)
        typed = {"gain_left": f"{gain:.2f}", "gain_right": "0.95"}
        timeline.enter(later, visit.patient, str(later.today), typed)
    if day + 70 < 0:
        signing.set_final_diagnosis(_at(tx, day + 70), visit, truth)


def _with_a_diary(tx: Transaction, random: Random) -> None:
    visit = _seen(tx, random, "SIM-0001", "neuritis", "unilateral_vestibulopathy", gain=0.42)
    _, link = links.issue(tx, visit.patient, None, "en")
    entries = {
        0: {"dhi": "68"},
        30: {"dhi": "52", "gain_left": "0.61", "gain_right": "0.93"},
        44: {"treatment": "Epley manoeuvre, left ear"},
        65: {"dhi": "24", "gain_left": "0.74", "gain_right": "0.96"},
        100: {"dhi": "10"},
    }
    for day, typed in entries.items():
        timeline.enter(then := _at(tx, day), visit.patient, str(then.today), typed)
    for day in (35, 36, 36, 38, 41, 41, 41, 43, 52):
        then = _at(tx, day, who=PATIENT)
        links.report_attack(then, link, then.today, 0.5, "moderate")
    for day, feeling in ((14, 1), (37, 0), (58, 1), (90, 2), (109, -1)):
        links.report_feeling(_at(tx, day, who=PATIENT), link, feeling)


def _waiting(tx: Transaction, number: str, like: str, minutes: int) -> None:
    answers = {n: x for n, x in PATIENTS[like].answers.items() if n in FOR_THE_PATIENT}
    earlier = _at(tx, minutes=-minutes)
    patient = _admit(earlier, number, answers)
    _, link = links.issue(earlier, patient, visits.begin(earlier, patient), "en")
    content = Content(tx.consultation(None).read(answers))
    links.answer(replace(earlier, who=PATIENT), link, content, links.step_of(content))
    links.finish(replace(earlier, who=PATIENT), link)
