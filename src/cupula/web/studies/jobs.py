"""Slow work, run in child processes so that it can be cancelled at once."""

import asyncio
import contextlib
import sys
from dataclasses import dataclass, field
from typing import Literal

import msgspec
from starlette.exceptions import HTTPException

from cupula.cohort.suggest.suggestion import Suggestion
from cupula.files import MEGABYTE
from cupula.web.log import log
from cupula.web.studies import messages

MOST_WAITING = 4
LONGEST_MESSAGE = 1000 * MEGABYTE
WORKER = (sys.executable, "-P", "-m", "cupula.web.studies.worker")
FAULT = "The work stopped unexpectedly. The window that runs Cupula may show where."


@dataclass
class Job:
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    progress: messages.JobProgress = field(default_factory=lambda: messages.JobProgress("Starting"))
    error: str = ""
    suggestions: tuple[Suggestion, ...] = ()
    """The unsettled suggestions that stopped it."""
    result: messages.TableView | messages.Finished | None = None
    ended: asyncio.Future[None] = field(init=False)

    @property
    def busy(self) -> bool:
        return self.state in ("waiting", "running")

    def cancel(self) -> None:
        if self.busy:
            self.state = "cancelled"
            self.ended.cancel()

    def receive(self, event: messages.Event) -> None:
        match event:
            case messages.JobProgress():
                self.progress = event
            case messages.TableView() | messages.Finished():
                self.state, self.result = "done", event
            case messages.Refused():
                self.state, self.error = "failed", event.message
                self.suggestions = event.suggestions
            case messages.Crashed():
                log.error("%s", event.traceback)


class JobQueue:
    """Runs one job at a time, in order of arrival."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._jobs: dict[asyncio.Future[None], Job] = {}

    def submit(self, task: messages.Task) -> Job:
        if sum(job.busy for job in self._jobs.values()) > MOST_WAITING:
            raise HTTPException(
                503, f"{MOST_WAITING} jobs are waiting already. Try again when one has finished."
            )
        job = Job()
        job.ended = asyncio.create_task(self._run(job, task))
        job.ended.add_done_callback(self._jobs.pop)
        self._jobs[job.ended] = job
        return job

    async def close(self) -> None:
        for job in self._jobs.values():
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    async def _run(self, job: Job, task: messages.Task) -> None:
        async with self._turn:
            job.state = "running"
            try:
                await _run_in_child(job, task)
            finally:
                if job.busy:
                    job.state, job.error = "failed", FAULT


async def _run_in_child(job: Job, task: messages.Task) -> None:
    child = await asyncio.create_subprocess_exec(
        *WORKER,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # a library's warning may quote a patient's data
        limit=LONGEST_MESSAGE,
    )
    assert child.stdin and child.stdout
    try:
        child.stdin.write(msgspec.json.encode(task))
        child.stdin.write(b"\n")
        while job.busy and (line := await child.stdout.readline()).endswith(b"\n"):
            if line.strip():  # an empty line only checks that the server is still there
                job.receive(msgspec.json.decode(line, type=messages.Event))
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.communicate()
