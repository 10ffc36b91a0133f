"""What a run reads: files, the exports in a folder, uploads and DataFrames, a few at a time."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cupula.errors import InputError
from cupula.files import MEGABYTE, PathLike, read_bytes
from cupula.vhit.exports import read_export
from cupula.vhit.names import shown_name
from cupula.vhit.recording import Recording, SideName
from cupula.vhit.results import Analysis, Failure
from cupula.vhit.verdict import interpret

LARGEST_FILE = 200 * MEGABYTE
SUFFIXES = (".xml", ".csv", ".tsv", ".txt")
"""What is read from a folder, which may also hold the device's videos and PDF reports."""
TIDY_HEADER = b"file,recording,day,paradigm,"
SAMPLES_AT_ONCE = 150_000  # about thirty exports

Export = list[Analysis] | Failure


@dataclass(frozen=True)
class Source:
    """`content` is a path, the bytes of an upload, or a DataFrame of traces."""

    name: str
    content: Path | bytes | Any


def list_sources(given: Sequence[PathLike | Any]) -> list[Source]:
    """A file goes by its name or its path within a folder, and by more only if that is shared."""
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


def analyse_sources(
    sources: Iterable[Source], positive: SideName, file_names: bool
) -> Iterator[Export]:
    """Each source's tests, or why it could not be read.

    A few files are read and then measured together, because parsing one pushes the measuring
    code out of the processor's cache.
    """
    waiting: list[tuple[str, list[Recording]] | Failure] = []
    samples = 0
    for number, source in enumerate(sources, 1):
        waiting.append(read := _read(source, number, positive, file_names))
        samples += 0 if isinstance(read, Failure) else sum(each.head.size for each in read[1])
        if samples > SAMPLES_AT_ONCE:
            yield from list(map(_analysed, waiting))
            waiting, samples = [], 0
    yield from map(_analysed, waiting)


def _read(
    source: Source, number: int, positive: SideName, file_names: bool
) -> tuple[str, list[Recording]] | Failure:
    """The name to show for the run's `number`th source, and its recordings."""
    content, problem = source.content, None
    if isinstance(content, Path):
        try:
            content = read_bytes(content, LARGEST_FILE)
        except InputError as error:
            content, problem = b"", str(error).replace(str(content), "this file", 1)
    data = content if isinstance(content, bytes) else b""
    name = source.name if file_names else shown_name(source.name, data, number)
    if problem:
        return Failure(name, problem)
    try:
        return name, read_export(content, positive)
    except InputError as error:
        return Failure(name, str(error))


def _analysed(read: tuple[str, list[Recording]] | Failure) -> Export:
    if isinstance(read, Failure):
        return read
    name, recordings = read
    return [Analysis(interpret(each, name, _day(each, recordings)), each) for each in recordings]


def _files(path: Path) -> list[Path]:
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and file.is_file()
        and not _is_tidy_table(file)
    ]
    if not found:
        raise InputError(f"{path} holds no exports: no file ends in {', '.join(SUFFIXES)}.")
    return found


def _is_tidy_table(file: Path) -> bool:
    """An earlier run may have written its table into the folder."""
    if file.suffix != ".csv" or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as opened:
        return opened.read(len(TIDY_HEADER)) == TIDY_HEADER


def _day(recording: Recording, export: list[Recording]) -> int | None:
    if recording.day is None:
        return None
    days = (each.day for each in export if each.day and each.patient == recording.patient)
    return (recording.day - min(days)).days
