"""An uploaded table, with how it is read and the studies that were run on it."""

import asyncio
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain, count

from msgspec.structs import replace
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request

from cupula.cohort.codebook import Codebook
from cupula.studies.folder import MODEL
from cupula.web.forms import Upload
from cupula.web.studies import messages
from cupula.web.studies.jobs import Job, JobQueue
from cupula.web.visitors import StoredItem, VisitorStore

MOST_RUNS, UNFINISHED_KEPT = 100, 6


@dataclass(frozen=True)
class StudyRequest:
    """A requested study. The same request and codebook give the same result."""

    function: str
    options: messages.Options
    models: dict[str, Upload | str]
    title: str = field(compare=False)
    summary: str = field(compare=False)
    """Its options, in words."""
    typed: ImmutableMultiDict[str, str] = field(compare=False)
    """Its form as it was filled in, to start the next one from."""


@dataclass(frozen=True)
class StudyRun:
    order: StudyRequest
    codebook: Codebook
    job: Job

    @property
    def files(self) -> dict[str, str]:
        return self.job.result.files if isinstance(self.job.result, messages.Finished) else {}

    @property
    def model(self) -> Upload | None:
        text = self.files.get(MODEL)
        return Upload(MODEL, text.encode()) if text else None

    @property
    def has_no_result(self) -> bool:
        return self.job.state in ("failed", "cancelled")

    @property
    def has_lost_files(self) -> bool:
        """Whether its files of patient data were dropped when its table expired."""
        result = self.job.result
        private = result.private if isinstance(result, messages.Finished) else ()
        return any(name not in self.files for name in private)


@dataclass
class OpenTable(StoredItem):
    source: messages.TableSource
    fingerprint: bytes
    name: str
    """Its file's name, numbered if another of the visitor's tables has that too."""
    reading: messages.TableView | None = None
    error: str = ""
    """Why there is no reading."""
    runs: dict[int, StudyRun] = field(default_factory=dict)
    runs_started: int = 0
    simulated: bool = False
    codebook_file: str = ""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held from looking at the codebook until the changed one has been read."""

    @property
    def address(self) -> str:
        return f"/studies/{self.key}"

    @property
    def codebook(self) -> Codebook:
        return self.source.codebook

    @property
    def busy(self) -> bool:
        return self.lock.locked() or any(run.job.busy for run in self.runs.values())

    @property
    def finished(self) -> int:
        return sum(run.job.state == "done" for run in self.runs.values())

    def fitted(self, model: Upload) -> bool:
        """Whether one of its own studies made this model file."""
        return any(run.model and run.model.data == model.data for run in self.runs.values())

    def discard(self) -> None:
        for run in self.runs.values():
            run.job.cancel()

    def retire(self) -> bool:
        """Keep only the codebook and the studies. A failed study's message may quote a cell."""
        self.source = replace(self.source, file=Upload(self.name, b""), added=())
        self.reading, self.error, self.retired = None, "", True
        self.runs = {number: run for number, run in self.runs.items() if not run.has_no_result}
        for run in self.runs.values():
            if isinstance(result := run.job.result, messages.Finished):
                kept = {name: x for name, x in result.files.items() if name not in result.private}
                run.job.result = replace(result, files=kept)
        return bool(self.runs) or self.codebook != Codebook()


class Workspace:
    """Every visitor's tables. Reading has its own queue, so that it never waits for a study."""

    def __init__(self, warm_up: bool) -> None:
        self.tables = VisitorStore[OpenTable]("table")
        self._readings, self._studies, self._background = JobQueue(), JobQueue(), JobQueue()
        self._needs_warm_up = warm_up

    async def open(self, request: Request, source: messages.TableSource) -> tuple[OpenTable, str]:
        """The table, which the visitor may have open already, and any error."""
        fingerprint = await asyncio.to_thread(_fingerprint, source.file)
        table = next((t for t in self.tables.owned(request) if t.fingerprint == fingerprint), None)
        if table is None:
            self._drop_unread(request)
            taken = {each.name for each in self.tables.owned(request)}
            names = chain([source.file.name], (f"{source.file.name} ({n})" for n in count(2)))
            name = next(name for name in names if name not in taken)
            table = self.tables.put(request, OpenTable(source, fingerprint, name))
        elif table.retired:
            self.tables.require_room(request)
        self.tables.renew(table)
        table.source, table.retired = replace(table.source, file=source.file), False
        async with table.lock:
            if table.reading and not source.added:
                return table, ""
            return table, await self.read(table, table.codebook, source.added)

    async def read(
        self,
        table: OpenTable,
        codebook: Codebook,
        added: tuple[Upload, ...] | None = None,
        typed: dict[str, str] | None = None,
    ) -> str:
        """Read it again, and return any error. The caller holds its lock.

        After an error the earlier reading is kept.
        """
        added = table.source.added if added is None else added
        source = replace(table.source, codebook=codebook, added=added)
        job = self._readings.submit(messages.ReadTask(source, typed or {}))
        await asyncio.wait([job.ended])
        if isinstance(reading := job.result, messages.TableView):
            table.source = replace(source, codebook=reading.codebook, added=())
            table.reading, table.error = reading, ""
            table.simulated, table.codebook_file = reading.simulated, reading.codebook_file
            if self._needs_warm_up:
                self._needs_warm_up = False
                self._background.submit(messages.WarmUpTask())
        elif table.reading is None:
            table.source, table.error = source, job.error
        return job.error

    def start(self, table: OpenTable, order: StudyRequest) -> int:
        """The number of the study, which is queued unless it is there already."""
        for number, run in table.runs.items():
            is_same = (run.order, run.codebook) == (order, table.codebook)
            if is_same and not run.has_no_result and not run.has_lost_files:
                return number
        for number in [n for n, run in table.runs.items() if run.has_no_result][:-UNFINISHED_KEPT]:
            del table.runs[number]
        if len(table.runs) >= MOST_RUNS:
            raise HTTPException(503, f"This table has {MOST_RUNS} studies. Remove one of them.")
        job = self._studies.submit(
            messages.StudyTask(table.source, order.function, order.options, order.models)
        )
        job.ended.add_done_callback(lambda _: self.tables.renew(table))
        table.runs_started += 1
        table.runs[table.runs_started] = StudyRun(order, table.codebook, job)
        return table.runs_started

    async def close(self) -> None:
        self.tables.clear()
        queues = self._readings, self._studies, self._background
        await asyncio.gather(*(queue.close() for queue in queues))

    def _drop_unread(self, request: Request) -> None:
        """A refused upload is kept until the next one, so that its sheet can still be named."""
        for table in self.tables.owned(request):
            if not (table.reading or table.retired or table.busy or table.runs):
                self.tables.remove(table)


def _fingerprint(file: Upload) -> bytes:
    return sha256(file.data).digest() + file.name.encode(errors="replace")


def workspace_of(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


def table_of(request: Request) -> OpenTable:
    """The visitor's table that the address names."""
    return workspace_of(request).tables.get(request, request.path_params["key"])
