"""Reading a run's sources: files, folders of exports, uploads and DataFrames."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cupula.errors import InputError
from cupula.files import MEGABYTE, PathLike, read_bytes
from cupula.vhit.read.file_names import shown_name
from cupula.vhit.read.ics import read_ics
from cupula.vhit.recording import Reading, Recording
from cupula.vhit.results import Failure, Test
from cupula.vhit.verdict import interpret

LARGEST_FILE = 200 * MEGABYTE
SUFFIXES = (".xml", ".csv", ".tsv", ".txt")
"""What is read from a folder, which may also hold the device's videos and PDF reports."""
TESTS, PATIENTS, VISITS = "vhit-tests.csv", "vhit-patients.csv", "vhit-visits.csv"
"""A run may write these tables into the folder that it reads."""
SAMPLES_AT_ONCE = 150_000  # about thirty exports
ICS_CSV = re.compile(rb'^[ ,;\t"]*(?:Test Date|Test Type|Tipo de Prueba)[ :"]*[,;\t]', re.I | re.M)
TRACE_HEADER = re.compile(rb"head.?velocity", re.I)
USE_XML = "In the ICS Impulse software, export the patient's head impulse tests as XML instead."

Export = list[tuple[Test, Recording]] | Failure
"""A file's tests, each with the traces that it was measured from."""


@dataclass(frozen=True)
class Source:
    """`content` is a path, the bytes of an upload, or a DataFrame of traces."""

    name: str
    content: Path | bytes | Any


def list_sources(given: Sequence[PathLike | Any]) -> list[Source]:
    """A file is named by its path within its folder, or by its full path if two share a name."""
    sources = []
    for each in given:
        if not isinstance(each, str | os.PathLike):
            sources.append(Source("table", each))
        elif (path := Path(each)).is_dir():
            sources += [Source(file.relative_to(path).as_posix(), file) for file in _files(path)]
        else:
            sources.append(Source(path.name, path))
    uses = Counter(source.name for source in sources)
    return [
        Source(source.content.as_posix(), source.content)
        if uses[source.name] > 1 and isinstance(source.content, Path)
        else source
        for source in sources
    ]


def analyse_sources(sources: Iterable[Source], reading: Reading) -> Iterator[Export]:
    """Each source's tests, or why it could not be read. Reading ahead suits the CPU cache."""
    waiting: list[tuple[str, list[Recording]] | Failure] = []
    samples = 0
    for number, source in enumerate(sources, 1):
        waiting.append(read := _read(source, number, reading))
        samples += 0 if isinstance(read, Failure) else sum(each.head.size for each in read[1])
        if samples > SAMPLES_AT_ONCE:
            yield from list(map(_analysed, waiting))
            waiting, samples = [], 0
    yield from map(_analysed, waiting)


def _read(source: Source, number: int, reading: Reading) -> tuple[str, list[Recording]] | Failure:
    """The name to show for the run's `number`th source, and its recordings."""
    content = source.content

    def name(labels: list[str] | None) -> str:
        data = content if isinstance(content, bytes) else b""
        return source.name if reading.file_names else shown_name(source.name, data, number, labels)

    try:
        if isinstance(content, Path):
            content = read_bytes(content, LARGEST_FILE)
        recordings = _recordings(content, reading, source.name.rpartition("/")[2])
    except InputError as error:
        problem = error.message
        if isinstance(content, Path):
            problem = problem.replace(str(content), "this file", 1)
        is_mistyped = isinstance(content, Path) and not os.path.lexists(content)
        return Failure(name([] if is_mistyped else None), problem)
    return name([each.patient for each in recordings if each.patient]), recordings


def _recordings(content: bytes | Any, reading: Reading, file: str) -> list[Recording]:
    """The tests in a DataFrame, or in a file of the format that its contents show."""
    if isinstance(content, bytes) and _is_ics_xml(content):
        return read_ics(content)
    from cupula.vhit.read.trace_table import read_trace_table  # its libraries are slow to load

    return read_trace_table(content, reading, file)


def _is_ics_xml(data: bytes) -> bool:
    """Whether the file is XML. The device's other formats are refused, with advice."""
    start = data[:8_000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not start:
        raise InputError("The file is empty.")
    if start.startswith(b"<TestUID>"):
        raise InputError(f"This is ICS Impulse's raw text export, which is not read. {USE_XML}")
    if start.startswith(b"<"):
        return True
    if ICS_CSV.search(start) and not TRACE_HEADER.search(start):
        other = re.search(rb"VVOR|RVVO|VORS|SRVO", start)
        test = ", and of a VVOR or VORS test, not of head impulses" if other else ""
        raise InputError(f"This is an ICS Impulse CSV export{test}. It is not read. {USE_XML}")
    return False


def _analysed(read: tuple[str, list[Recording]] | Failure) -> Export:
    if isinstance(read, Failure):
        return read
    name, recordings = read
    return [(interpret(each, name), each) for each in recordings]


def _files(path: Path) -> list[Path]:
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and file.is_file()
        and file.name not in (TESTS, PATIENTS, VISITS)
    ]
    if not found:
        raise InputError(f"{path} holds no exports: no file ends in {', '.join(SUFFIXES)}.")
    return found
