"""Cupula's accuracy in this clinic: its rankings and prognoses against the outcomes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import sqlalchemy as sa

from cupula.consult.prognosis import RECOVERED, SEVERITY_WORDS
from cupula.consult.results import URGENCIES
from cupula.evaluate.intervals import proportion
from cupula.records import Estimate, Record
from cupula.registry.database import Transaction
from cupula.registry.tables import Duty, RecoveryForecast, StoredRanking, Task, Visit
from cupula.vhit.pattern import as_shown


class Share(Record, frozen=True):
    """A proportion of visits. Its confidence interval counts each patient once."""

    count: int
    of: int
    interval: Estimate | None


class Agreement(Record, frozen=True):
    first: Share
    first_three: Share


class Recovery(Record, frozen=True):
    severity: str | None
    predicted: float | None
    """The mean chance, where the model gave each of them one."""
    observed: Share


class TrackRecord(Record, frozen=True):
    patients: int
    overall: Agreement
    unranked: int
    """Visits where Cupula named no leader. They count as wrong."""
    commonest: tuple[str, float] | None
    """What always guessing one diagnosis would score."""
    by_diagnosis: dict[str, Agreement]
    by_model: dict[str, Agreement]
    dangerous_escalated: Share
    others_escalated: Share
    recovery: tuple[Recovery, ...]
    lost_diagnoses: Share
    lost_gains: Share


Verdict = tuple[int, StoredRanking, str]


def track_record(tx: Transaction) -> TrackRecord:
    query = sa.select(Visit.patient_id, Visit.ranked, Visit.final_diagnosis, Visit.called_for)
    verdicts: list[Verdict] = []
    escalated: dict[bool, list[tuple[int, bool]]] = {True: [], False: []}
    diagnoses, models = defaultdict[str, list[Verdict]](list), defaultdict[str, list[Verdict]](list)
    query = query.where(Visit.final_diagnosis != "")
    for patient, ranked, final, called_for in tx.db.execute(query):
        assert ranked and final
        for group in (verdicts, diagnoses[final], models[ranked.model]):
            group.append((patient, ranked, final))
        escalated[bool(called_for)].append((patient, ranked.escalation != "routine"))
    counts = Counter(final for *_, final in verdicts).most_common()
    return TrackRecord(
        patients=len({patient for patient, *_ in verdicts}),
        overall=_agreement(verdicts),
        unranked=sum(not ranked.first_three for _, ranked, _ in verdicts),
        commonest=(counts[0][0], counts[0][1] / len(verdicts)) if counts else None,
        by_diagnosis={name: _agreement(diagnoses[name]) for name, _ in counts},
        by_model={name: _agreement(group) for name, group in models.items()},
        dangerous_escalated=_share(escalated[True]),
        others_escalated=_share(escalated[False]),
        recovery=tuple(_recovery(tx)),
        lost_diagnoses=_lost(tx, "diagnosis"),
        lost_gains=_lost(tx, "gain"),
    )


def misses(tx: Transaction) -> list[Visit]:
    """The visits that were escalated less urgently than their final diagnosis needed."""
    query = sa.select(Visit).where(Visit.called_for.is_not(None)).order_by(Visit.day.desc())
    return [
        visit
        for visit in tx.db.scalars(query)
        if visit.ranked
        and URGENCIES.index(visit.ranked.escalation) > URGENCIES.index(visit.called_for)
    ]


def _share(hits: Sequence[tuple[int, bool]]) -> Share:
    if not hits:
        return Share(0, 0, None)
    patients, outcomes = np.array(hits).T
    interval = proportion(outcomes.astype(float), np.unique(patients, return_inverse=True)[1])
    return Share(int(outcomes.sum()), len(hits), interval)


def _agreement(verdicts: Sequence[Verdict]) -> Agreement:
    def within(places: int) -> Share:
        return _share([(who, final in said.first_three[:places]) for who, said, final in verdicts])

    return Agreement(within(1), within(3))


def _recovery(tx: Transaction) -> Iterator[Recovery]:
    """One prediction for each ear and outcome: the first, where a return visit repeated it."""
    query = sa.select(Visit.patient_id, Visit.forecast, Visit.later_gain).order_by(Visit.id)
    first: dict[object, tuple[int, RecoveryForecast, bool]] = {}
    for patient, forecast, gain in tx.db.execute(query.where(Visit.later_gain.is_not(None))):
        assert forecast and gain is not None
        recovered = as_shown(gain) >= RECOVERED
        first.setdefault((patient, forecast.side, gain), (patient, forecast, recovered))
    for severity in (*SEVERITY_WORDS, None):
        if band := [row for row in first.values() if row[1].severity == severity]:
            chances = [each.chance for _, each, _ in band if each.chance is not None]
            predicted = float(np.mean(chances)) if len(chances) == len(band) else None
            yield Recovery(severity, predicted, _share([(who, x) for who, _, x in band]))


def _lost(tx: Transaction, duty: Duty) -> Share:
    """The share lost to follow-up, among the tasks that are closed or overdue."""
    query = sa.select(Task.patient_id, Task.outcome).filter_by(duty=duty)
    rows = tx.db.execute(query.where(Task.outcome.is_not(None) | (Task.due < tx.today)))
    return _share([(patient, outcome != "done") for patient, outcome in rows])
