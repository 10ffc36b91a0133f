"""A job's process. It takes one task on standard input and reports on standard output.

It writes no file, and ends when the server does.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, BinaryIO, Literal

import msgspec

import cupula
from cupula.api.overview import overview, use_of
from cupula.cohort.codebook_file import codebook_text, load_codebook
from cupula.cohort.faults import cell_faults
from cupula.cohort.read import read_cohort
from cupula.cohort.suggest.settle import UnsettledError
from cupula.errors import InputError
from cupula.forms import words
from cupula.models.storage import parse_model
from cupula.studies.folder import MODEL, PATIENT_LEVEL
from cupula.web.forms import Upload
from cupula.web.log import without_message
from cupula.web.studies import messages
from cupula.web.studies.messages import (
    ColumnView,
    Event,
    Finished,
    JobProgress,
    TableSource,
    TableView,
)

LOWEST_PRIORITY = 19
HEARTBEAT_SECONDS = 0.5
FORMS: dict[str, Literal["fhir", "redcap"]] = {
    "redcap-dictionary.csv": "redcap",
    "fhir-questionnaire.json": "fhir",
}


def read(task: messages.ReadTask) -> TableView:
    codebook = task.source.codebook
    for file in task.source.added:
        codebook = codebook.merged(load_codebook(file))
    typed: dict[str, Any] = task.typed
    cohort = read_cohort(_table(task.source), codebook=codebook, **typed)
    use = use_of(cohort)
    seen = overview(cohort, use)
    columns = []
    for column in cohort.columns:
        view = seen.columns[column.name]
        span = None if view.min is None or view.max is None else (view.min, view.max)
        faults = tuple(cell_faults(column)) if cohort.problems else ()
        contents = view.type, view.missing, view.levels or {}, span
        columns.append(ColumnView(column.header, column.name, *contents, view.unused, faults))
    return TableView(
        rows=seen.rows,
        columns=(*columns, *(ColumnView(c.header, c.name, "ignore") for c in cohort.left_out)),
        problems=cohort.problems,
        cautions=seen.cautions,
        outcome=use.outcome,
        simulated=cohort.simulated,
        codebook=cohort.codebook,
        codebook_file=codebook_text(cohort.codebook),
        suggestions=seen.suggestions,
    )


def study(task: messages.StudyTask, send: Callable[[Event], None]) -> Finished:
    from cupula.compiled import announce_compilation

    options: dict[str, Any] = dict(task.options)
    for name, file in task.models.items():
        options[name] = parse_model(file.data, file.name) if isinstance(file, Upload) else file
    with announce_compilation(lambda notice: send(JobProgress(notice))):
        finished = getattr(cupula, task.function)(
            table=_table(task.source),
            codebook=task.source.codebook,
            progress=lambda stage, done, total: send(JobProgress(stage, int(done), int(total))),
            **options,
        )
    send(JobProgress("Writing the report"))
    files = finished.files()
    private = [name for name in files if name.startswith(f"{PATIENT_LEVEL}/")]
    if model := finished.model:
        truth = "outcome" if model.predicts_event else "diagnosis"
        truth = words.distinct([*(question.name for question in model.questions), truth])[-1]
        files |= {name: cupula.export(model, kind, outcome=truth) for name, kind in FORMS.items()}
        private += [MODEL] if model.kind == "kernel_svm" else []
    results = finished.shared
    return Finished(results.conclusion, results.cautions, files, tuple(private))


def warm_up() -> Finished:
    gains = _table(TableSource(Upload("simulated-recovery.csv", b""), example=True))
    answers = _table(TableSource(Upload("simulated-questionnaire.csv", b""), example=True))
    cupula.fit_tree(answers, "diagnosis", trees=1)
    cupula.compare(answers, "diagnosis")
    cupula.fit_recovery(gains, "gain", "gain_10_weeks", resamples=5)
    return Finished("", (), {})


def _table(source: TableSource) -> Upload:
    if not source.example:
        return source.file
    from cupula.api.example import EXAMPLES

    return Upload(source.file.name, EXAMPLES[source.file.name]())


def _end_with_the_server(channel: BinaryIO) -> None:
    """Waiting on standard input would be simpler, but on Windows it deadlocks loading scipy."""
    with contextlib.suppress(OSError):
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            channel.write(b"\n")
            channel.flush()
    os._exit(0)


def main() -> None:
    channel, sys.stdout = sys.stdout.buffer, sys.stderr

    def send(event: Event) -> None:
        channel.write(msgspec.json.encode(event) + b"\n")
        channel.flush()

    task = msgspec.json.decode(sys.stdin.buffer.readline(), type=messages.Task)
    threading.Thread(target=_end_with_the_server, args=[channel], daemon=True).start()
    if not isinstance(task, messages.ReadTask) and sys.platform != "win32":
        os.nice(LOWEST_PRIORITY)
    try:
        match task:
            case messages.ReadTask():
                send(read(task))
            case messages.StudyTask():
                send(study(task, send))
            case messages.WarmUpTask():
                send(warm_up())
    except UnsettledError as error:
        send(messages.Refused("\n".join(error.problems), error.suggestions))
    except InputError as error:
        send(messages.Refused(error.message))
    except Exception as error:
        send(messages.Crashed(without_message(error)))


if __name__ == "__main__":
    main()
