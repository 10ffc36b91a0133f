"""The resampling engine: fit, then measure, for each step of a plan.

Work goes through joblib, on threads unless the caller has chosen a backend such as Dask. Each
step carries its own seed, so the numbers do not depend on where or in what order it runs.
"""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, TypeVar

from joblib import Parallel, delayed

from cupula.errors import FitError
from cupula.progress import Progress, silent

Step = TypeVar("Step")
Fitted = TypeVar("Fitted")
Measured = TypeVar("Measured")

BATCHES = 50  # enough for a smooth progress bar and a prompt stop, few enough to cost nothing

_nested: ContextVar[bool] = ContextVar("nested", default=False)


@dataclass(frozen=True)
class Resampled(Generic[Measured]):
    outcomes: list[Measured | None]
    """In the plan's order, with None where the fit failed."""

    @property
    def values(self) -> list[Measured]:
        return [outcome for outcome in self.outcomes if outcome is not None]

    @property
    def failed(self) -> int:
        return len(self.outcomes) - len(self.values)


def resample(
    plan: Sequence[Step],
    fit: Callable[[Step], Fitted],
    measure: Callable[[Fitted, Step], Measured],
    progress: Progress = silent,
    stage: str = "Resampling",
) -> Resampled[Measured]:
    """A fit that raises FitError is counted as failed. A resample within another runs in place."""
    steps = range(len(plan))
    if _nested.get():
        return Resampled(_run(plan, steps, fit, measure))
    size = max(1, len(plan) // BATCHES)
    batches = (delayed(_run)(plan, steps[at : at + size], fit, measure) for at in steps[::size])
    outcomes: list[Measured | None] = []
    progress(stage, 0, len(plan))
    with Parallel(n_jobs=-1, prefer="threads", batch_size=1, return_as="generator") as parallel:
        finished = parallel(batches)
        try:
            for batch in finished:
                outcomes += batch
                progress(stage, len(outcomes), len(plan))
        except BaseException as stop:
            finished.throw(stop)  # passing on Ctrl-C stops joblib warning of unused work
    return Resampled(outcomes)


def _run(
    plan: Sequence[Step],
    steps: Iterable[int],
    fit: Callable[[Step], Fitted],
    measure: Callable[[Fitted, Step], Measured],
) -> list[Measured | None]:
    outcomes: list[Measured | None] = []
    token = _nested.set(True)
    try:
        for step in map(plan.__getitem__, steps):
            try:
                outcomes.append(measure(fit(step), step))
            except FitError:
                outcomes.append(None)
    finally:
        _nested.reset(token)
    return outcomes
