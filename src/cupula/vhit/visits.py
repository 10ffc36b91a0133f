"""Sorting tests into patients and visits, and finding each patient's baseline."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property

from cupula.errors import InputError
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.pattern import as_shown, classify
from cupula.vhit.recording import SideName
from cupula.vhit.results import GainSource, GainVerdict, Side, Test
from cupula.vhit.verdict import gain_from, gain_source

Choice = str | int
"""A test, by its name or by its position in the run."""


@dataclass(frozen=True)
class PatientTest:
    """A test with its patient and its date, which are never shown."""

    position: int
    test: Test
    source: str
    """The file's real name, which an output may hide."""
    record: str | None
    """How the file identifies the patient."""
    patient: Hashable
    started: datetime | None
    declared_later: bool = False
    """Whether the user has said that it is a follow-up."""

    @property
    def when(self) -> tuple[date, bool]:
        """Tests with the same value belong to one visit."""
        unknown = date.max if self.declared_later else date.min
        return self.started.date() if self.started else unknown, self.declared_later

    def is_named(self, choice: Choice) -> bool:
        files, recording = (self.test.file, self.source), self.test.recording
        names = [*files, *(f"{file}:{recording}" for file in files), recording]
        return choice in (self.position, *names, self.started and self.started.date().isoformat())


@dataclass(frozen=True, eq=False)
class TestDay:
    """One patient's tests of one day, in the order in which they were made."""

    tests: Sequence[PatientTest]

    @cached_property
    def latest(self) -> dict[SideName, Test]:
        """For each side, the last standard lateral test with enough usable impulses."""
        return {side: each.test for each in self.tests for side in each.test.standard_sides}

    @cached_property
    def gains(self) -> dict[SideName, float]:
        return self.gains_from(gain_source(self.sides))

    @property
    def sides(self) -> list[Side]:
        return [test.sides[side] for side, test in self.latest.items()]

    def gains_from(self, source: GainSource) -> dict[SideName, float]:
        return {side: gain_from(source, test.sides[side]) for side, test in self.latest.items()}

    @cached_property
    def verdict(self) -> GainVerdict | None:
        return classify(self.gains["left"], self.gains["right"]) if len(self.gains) == 2 else None

    @property
    def shows_a_loss(self) -> bool:
        if self.verdict:
            return self.verdict.pattern != "no_significant_loss"
        return any(as_shown(gain) < CUTOFF["one_sided_gain"] for gain in self.gains.values())

    def days_after(self, earlier: "TestDay") -> int | None:
        before, after = earlier.tests[0].started, self.tests[0].started
        return (after.date() - before.date()).days if before and after else None


def by_patient(tests: Sequence[PatientTest]) -> list[list[TestDay]]:
    """Patients in the order of their first file, each with their visits in order of time."""
    patients: dict[Hashable, dict[object, list[PatientTest]]] = {x.patient: {} for x in tests}
    for each in sorted(tests, key=_when):
        patients[each.patient].setdefault(each.when, []).append(each)
    return [[*map(TestDay, visits.values())] for visits in patients.values()]


def chosen_visits(patients: list[list[TestDay]], choices: Sequence[Choice]) -> list[TestDay]:
    """The visit that each of the user's choices of a baseline names."""
    chosen = []
    for choice in choices:
        visits = (visit for patient in patients for visit in patient if visit.latest)
        named = [visit for visit in visits if any(x.is_named(choice) for x in visit.tests)]
        if len(named) != 1:
            fault = "several visits" if named else "no visit with a usable standard lateral test"
            raise InputError(
                f"The baseline that you chose names {fault}. Give it as the outputs show it, in "
                "the form FILE:RECORDING, or give its date, such as 2024-03-28."
            )
        chosen += named
    return chosen


def baseline_of(visits: Sequence[TestDay], chosen: Sequence[TestDay]) -> TestDay | None:
    """The visit that the user chose last; else the first with a loss; else the first."""
    usable = [x for x in visits if x.latest and not x.tests[0].declared_later]
    own = [visit for visit in reversed(chosen) if visit in visits]
    return next(iter([*own, *(visit for visit in usable if visit.shows_a_loss), *usable]), None)


def as_baseline_and_follow_up(
    first: Sequence[PatientTest], second: Sequence[PatientTest]
) -> list[PatientTest]:
    """Mark the second file's last visits as follow-ups of the patients in the first file.

    The device exports all of a patient's tests, so the second may hold the first's again.
    """
    for name, tests in (("baseline", first), ("follow-up", second)):
        if not any(each.test.consultation for each in tests):
            raise InputError(
                f"The {name} holds no standard lateral test with enough usable impulses, so there "
                "is nothing to compare."
            )
    are_several = any(len({*map(_label, tests)}) > 1 for tests in (first, second))
    first, second = (
        [replace(each, patient=are_several and _label(each)) for each in tests]
        for tests in (first, second)
    )
    if not {x.patient for x in first} & {x.patient for x in second}:
        raise InputError("No recording in the follow-up has the name of one in the baseline.")
    begins = {each.patient: each.when[0] for each in sorted(first, key=_when, reverse=True)}
    ends = {each.patient: each.when[0] for each in sorted(second, key=_when)}
    again = {(x.patient, x.started, x.test.sides) for x in first if x.started}

    def is_later(each: PatientTest) -> bool:
        is_last = each.when[0] == ends[each.patient]
        in_order = not each.started or each.when[0] >= begins.get(each.patient, date.max)
        return is_last and in_order and (each.patient, each.started, each.test.sides) not in again

    second = [replace(each, declared_later=is_later(each)) for each in second]
    if not any(each.declared_later for each in second):
        raise InputError(
            "The follow-up holds no test that is later than the baseline's. Swap the two files, or "
            "choose another."
        )
    return [*first, *second]


def _when(each: PatientTest) -> tuple[date, bool, datetime]:
    return *each.when, each.started or datetime.min


def _label(each: PatientTest) -> str:
    return each.record or each.test.recording.casefold()
