"""The visits that are waiting, and the follow-up tasks that are due."""

from collections.abc import Iterable, Sequence
from datetime import date

import sqlalchemy as sa

from cupula.registry.database import Transaction
from cupula.registry.patients import PAGE
from cupula.registry.tables import Duty, Link, Task, Visit, VisitEntry

IS_OPEN = Task.outcome.is_(None)


def waiting(tx: Transaction, page: int = 0) -> Sequence[Visit]:
    """A page of unsigned visits, by urgency and then by wait. An extra row means a next page."""
    query = sa.select(Visit).where(Visit.gravity.is_not(None))
    in_order = query.order_by(Visit.gravity, Visit.opened_at)
    return tx.db.scalars(in_order.offset(page * PAGE).limit(PAGE + 1)).all()


def forms_of(tx: Transaction, visits: Iterable[Visit]) -> dict[int | None, Link]:
    """Each visit's latest link."""
    query = sa.select(Link).where(Link.visit_id.in_([visit.id for visit in visits]))
    return {link.visit_id: link for link in tx.db.scalars(query.order_by(Link.id))}


def authors_of(tx: Transaction, visits: Iterable[Visit]) -> dict[int, set[str]]:
    """Who has saved anything in each visit."""
    authors: dict[int, set[str]] = {visit.id: set() for visit in visits}
    query = sa.select(VisitEntry.visit_id, VisitEntry.who).filter_by(action=None).distinct()
    for visit_id, who in tx.db.execute(query.where(VisitEntry.visit_id.in_(authors))):
        authors[visit_id].add(who)
    return authors


def due(tx: Transaction, duty: Duty, page: int = 0, size: int = PAGE) -> Sequence[Task]:
    """A page of open tasks, the longest overdue first. An extra row means a next page."""
    query = sa.select(Task).where(IS_OPEN, Task.duty == duty, Task.due <= tx.today)
    in_order = query.order_by(Task.due, Task.id)
    return tx.db.scalars(in_order.offset(page * size).limit(size + 1)).all()


def tasks_of(tx: Transaction, patient_id: int) -> Sequence[Task]:
    """Open or not, the soonest first."""
    return sorted(tx.rows(Task, patient_id=patient_id), key=lambda task: task.due)


def open_task(
    tx: Transaction, patient_id: int, visit_id: int | None, duty: Duty, day: date
) -> Task:
    """The open task of this kind, which is made if there is none."""
    for task in tasks_of(tx, patient_id):
        if (task.visit_id, task.duty, task.outcome) == (visit_id, duty, None):
            return task
    return tx.add(
        Task(patient_id=patient_id, visit_id=visit_id, duty=duty, due=day, made_at=tx.now)
    )


def reschedule(tx: Transaction, visit: Visit, duty: Duty, day: date | None) -> None:
    """Add, move or remove a visit's open task of this kind. Closed tasks are left alone."""
    own = tx.rows(Task, visit_id=visit.id, duty=duty)
    if day and not own:
        open_task(tx, visit.patient_id, visit.id, duty, day)
    for task in own:
        if task.outcome is None and day:
            task.due = day
        elif task.outcome is None:
            tx.db.delete(task)


def close(tx: Transaction, task: Task, outcome: str) -> None:
    task.outcome = outcome
    tx.log("closed a task", task)
