"""From head impulse exports to gains, a verdict, a prognosis, tables and a report."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict, Unpack

from msgspec.structs import replace

from cupula.files import PathLike
from cupula.records import Record
from cupula.vhit.batch import Batch
from cupula.vhit.onsets import Onsets
from cupula.vhit.read import list_sources
from cupula.vhit.recording import Reading, SideName
from cupula.vhit.results import Failure, GainPrognosis, GainSource, PatientCourse, Test
from cupula.vhit.visits import Choice

UNCONFIRMED = (
    "A prognosis needs your confirmation of acute unilateral vestibulopathy, tested within 31 "
    "days of onset."
)
NOT_ONE_SIDED = "There is no prognosis: it is for a one-sided loss in a standard lateral test."
ONE_EAR = (
    "There is no prognosis from one ear alone: it is for a one-sided loss, and only the other ear "
    "can show that the loss is one-sided."
)
NOT_BASELINE = "There is no prognosis from this visit: it starts from the baseline gain."


class Run(Record, frozen=True):
    tests: tuple[Test, ...]
    failures: tuple[Failure, ...]
    patients: tuple[PatientCourse, ...]

    @classmethod
    def of(cls, results: Iterable[Test | Failure], patients: Iterable[PatientCourse]) -> "Run":
        results = list(results)
        return cls(
            tuple(each for each in results if isinstance(each, Test)),
            tuple(each for each in results if isinstance(each, Failure)),
            tuple(patients),
        )


class Options(TypedDict, total=False):
    out: PathLike | None
    """A folder for the tables and the report, written once the last test is done."""
    force: bool
    """Replace files in that folder even if an earlier run did not write them."""
    follow_up: PathLike | Any
    """A later export of the patient in the one file given."""
    baseline: str | Sequence[str] | None
    """A patient's baseline, as FILE, RECORDING, FILE:RECORDING or a date; or one for each."""
    onsets: PathLike | Any
    """A table with the columns file and onset, so that visits are counted in days from onset."""
    confirmed: bool
    """The diagnosis is acute unilateral vestibulopathy, tested within 31 days of onset."""
    positive: SideName
    """The side that a positive head velocity tests, in a table that names none."""
    file_names: bool
    """Show file names even if they could contain a patient's name."""
    sheet: str | None
    encoding: str | None


def read_vhit(*files: PathLike | Any, **options: Unpack[Options]) -> Run:
    """Analyse exports, folders of them, or DataFrames of traces, and pair each patient's visits.

    A file that cannot be read is listed in `failures`. If none can be read, that is an error.
    """
    return Run.of(*_analysed(files, **options))


def iter_vhit(*files: PathLike | Any, **options: Unpack[Options]) -> Iterator[Test | Failure]:
    """As `read_vhit`, but each test in turn, so that a large folder needs little memory."""
    return _analysed(files, **options)[0]


def _analysed(
    files: Sequence[PathLike | Any],
    *,
    out: PathLike | None = None,
    force: bool = False,
    follow_up: PathLike | Any = None,
    baseline: str | Sequence[str] | None = None,
    onsets: PathLike | Any = None,
    confirmed: bool = False,
    **reading: Any,
) -> tuple[Iterator[Test | Failure], list[PatientCourse]]:
    sources = list_sources(files if follow_up is None else [*files, follow_up])
    if isinstance(onsets, str | os.PathLike):  # it may lie among the exports
        own = Path(onsets).resolve()
        sources = [
            x for x in sources if not isinstance(x.content, Path) or x.content.resolve() != own
        ]
    folder = None
    if out is not None:
        from cupula.vhit.report.folder import Folder

        folder = Folder(Path(out), [onsets, *(source.content for source in sources)], force)
    onset_table = None if onsets is None else Onsets(onsets)
    batch = Batch(sources, Reading(**reading), follow_up is not None, onset_table)
    chosen = [baseline] if isinstance(baseline, str | int) else baseline or ()
    results, patients = followed(batch, [*map(str, chosen)], confirmed)
    return folder.saving(results, patients, batch.recordings) if folder else results, patients


def followed(
    batch: Batch, baselines: Sequence[Choice], confirmed: bool
) -> tuple[Iterator[Test | Failure], list[PatientCourse]]:
    """A batch's tests, each with its prognosis or the reason for none, and its patients."""
    results, patients = batch.followed(baselines)
    whole = (x if isinstance(x, Failure) else _with_prognosis(x, confirmed) for x in results)
    return whole, patients


def no_prognosis(test: Test) -> str:
    """Why this test can have no prognosis, even with a confirmed diagnosis. Empty if it can."""
    if test.consultation and test.visit != "baseline":
        return NOT_BASELINE
    if test.consultation and not test.verdict.pattern:
        return ONE_EAR
    return NOT_ONE_SIDED if test.affected_gain is None else ""


def _with_prognosis(test: Test, confirmed: bool) -> Test:
    reason, gain = no_prognosis(test), test.affected_gain
    if reason or gain is None or test.consultation is None:
        return replace(test, prognosis_withheld=reason if confirmed or reason == ONE_EAR else "")
    if not confirmed:
        return replace(test, prognosis_withheld=UNCONFIRMED)
    return replace(test, prognosis=_prognosis(gain, test.consultation.gain_from))


@lru_cache(maxsize=2_000)
def _prognosis(gain: float, gain_from: GainSource) -> GainPrognosis:
    from cupula.consult.prognosis import GAIN_FROM, prognosis

    found = prognosis(gain)
    used = f"The gain is {found.gain:.2f}. {GAIN_FROM[gain_from]}"
    return GainPrognosis(
        gain=gain,
        gain_from=gain_from,
        severity=found.severity,
        probability=found.probability,
        interval=found.interval,
        summary=f"{found.severity_text}. {found.summary} {used}",
        cautions=(found.uncertainty, *found.cautions),
    )
