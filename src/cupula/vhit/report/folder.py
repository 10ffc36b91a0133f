"""Writing a run's tables and report into a folder."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from cupula.files import check_folder, write_folder
from cupula.vhit.read import PATIENTS, TESTS, VISITS
from cupula.vhit.recording import Recording
from cupula.vhit.report import as_html, deciding_gains, headline, tables
from cupula.vhit.results import Failure, PatientCourse, Test

REPORT = "report.html"


class Folder:
    def __init__(self, path: Path, inputs: Sequence[object], force: bool) -> None:
        """Refuse a folder that cannot be written, before any work is done."""
        self._path, self._inputs, self._force = path, inputs, force
        check_folder(path, (TESTS, PATIENTS, VISITS, REPORT), inputs, force)

    def saving(
        self,
        results: Iterable[Test | Failure],
        patients: Sequence[PatientCourse],
        recordings: Sequence[Recording],
    ) -> Iterator[Test | Failure]:
        """Yield the results, then write the files. Only tests to be drawn are kept whole."""
        rows: list[tables.Row] = []
        drawn: list[Test] = []
        for result in results:
            rows.append(tables.test_row(result))
            if isinstance(result, Test):
                rows[-1] |= {"headline": headline(result), "gains": deciding_gains(result)}
                if recordings:
                    drawn.append(result)
            yield result
        report = as_html(rows, patients, drawn, recordings)
        contents = tables.csv_files(rows, patients) | {REPORT: report}
        write_folder(self._path, contents, self._inputs, self._force)
