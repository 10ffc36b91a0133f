"""A run's tests: measured once, and paired again whenever another baseline is chosen."""

from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec
from msgspec.structs import replace

from cupula.errors import InputError
from cupula.vhit import course, visits
from cupula.vhit.onsets import Onsets
from cupula.vhit.read import Source, analyse_sources
from cupula.vhit.recording import SIDES, Reading, Recording
from cupula.vhit.results import Failure, PatientCourse, Sides, Test
from cupula.vhit.visits import Choice, PatientTest

MOST_DRAWN = 24
"""A run with more tests than this is a cohort: it is listed, and its traces are not kept."""

_unpack = msgspec.msgpack.Decoder(Sides).decode


class Batch:
    """A baseline may be in the last file, so all tests are kept, with their impulses packed."""

    def __init__(
        self,
        sources: Sequence[Source],
        reading: Reading,
        paired: bool = False,
        onsets: Onsets | None = None,
    ) -> None:
        """If `paired`, the sources are a baseline and its follow-up."""
        if reading.positive not in SIDES:
            raise InputError("A positive head velocity tests either the left or the right side.")
        if not sources:
            raise InputError("Name at least one export, or a folder of them.")
        if paired and len(sources) != 2:
            raise InputError(
                "A follow-up is one file, and is compared with one baseline file. Give several "
                "exports together, and they are paired by patient and date."
            )
        self.recordings: list[Recording] = []
        """Each test's traces. Empty if there are too many tests to draw."""
        self._results: list[bytes | Failure] = []
        self._tests, self._onsets = 0, onsets
        files: list[list[PatientTest]] = []
        for source, export in zip(sources, analyse_sources(sources, reading), strict=True):
            if isinstance(export, Failure):
                self._results.append(export)
            else:
                files.append([self._store(*each, source, len(files)) for each in export])
        failures = [each for each in self._results if isinstance(each, Failure)]
        if not files or (paired and failures):
            raise InputError("\n".join(map(str, failures)))
        if len(self.recordings) > MOST_DRAWN:
            self.recordings.clear()
        tests = visits.as_baseline_and_follow_up(*files) if paired else [*chain(*files)]
        self._patients = visits.by_patient(tests)

    def followed(
        self, baselines: Sequence[Choice] = ()
    ) -> tuple[Iterator[Test | Failure], list[PatientCourse]]:
        """Every test in the files' order, and every patient."""
        chosen = visits.chosen_visits(self._patients, baselines)
        tests: dict[int, Test] = {}
        patients = []
        for number, own in enumerate(self._patients, 1):
            baseline = visits.baseline_of(own, chosen)
            tests.update(course.staged_tests(number, own, baseline))
            patients.append(course.patient_course(number, own, baseline, self._onsets))
        in_order = map(tests.pop, range(self._tests))
        results = (
            each if isinstance(each, Failure) else replace(next(in_order), sides=_unpack(each))
            for each in self._results
        )
        return results, patients

    def _store(self, test: Test, recording: Recording, source: Source, file: int) -> PatientTest:
        if len(self.recordings) <= MOST_DRAWN:
            self.recordings.append(recording)
        self._results.append(msgspec.msgpack.encode(test.sides))
        self._tests += 1
        means = Sides(*(replace(side, impulses=()) for _, side in test.sides.items()))
        # A label such as "1" means nothing outside its file, and without a date there is no order.
        patient = (recording.started and recording.patient) or (file, recording.name)
        return PatientTest(
            position=self._tests - 1,
            test=replace(test, sides=means),
            source=source.name,
            record=recording.patient,
            patient=patient,
            started=recording.started,
        )
