"""One patient from baseline to follow-up: the change at each test, and a summary."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.onsets import Onsets
from cupula.vhit.pattern import as_shown
from cupula.vhit.recording import SIDES, SideName
from cupula.vhit.results import (
    Ear,
    EarVisit,
    FollowUpChange,
    GainSource,
    PatientCourse,
    Side,
    SideChange,
    Sides,
    Stage,
    Test,
)
from cupula.vhit.verdict import gain_from, gain_source, with_verdict
from cupula.vhit.visits import PatientTest, TestDay

OTHER_PATIENT = (
    "The tests are filed under different patient records. Check that they are of one person."
)


def staged_tests(
    number: int, visits: Sequence[TestDay], baseline: TestDay | None
) -> Iterator[tuple[int, Test]]:
    """Each of a patient's tests, with its stage and change, after its position in the run."""
    stage: Stage | None = "earlier" if baseline else None
    for visit in visits:
        if visit is baseline:
            stage = "baseline"
        elif stage == "baseline":
            stage = "follow_up"
        for each in visit.tests:
            test, sides = _with_other_side(each.test, visit)
            test = replace(test, patient=number, day=visit.days_after(visits[0]), visit=stage)
            test = replace(test, cautions=(*test.cautions, *_repeat_cautions(each, visit)))
            if baseline and stage == "follow_up" and test.consultation:
                test = replace(test, change=_change(baseline, visit, each, sides))
            yield each.position, test


def _with_other_side(test: Test, visit: TestDay) -> tuple[Test, Sides]:
    """A test of one side alone is read together with the other side at the same visit."""
    lacking = [side for side in SIDES if side not in test.sides.trusted]
    if not test.consultation or not lacking or lacking[0] not in visit.latest:
        return test, test.sides
    side, other = lacking[0], visit.latest[lacking[0]]
    sides = replace(test.sides, **{side: other.sides[side]})
    caution = (
        f"The {side} gain, {visit.gains[side]:z.2f}, is taken from {other.file}, recording "
        f"{other.recording}, at the same visit."
    )
    return with_verdict(replace(test, cautions=(*test.cautions, caution)), sides), sides


def _repeat_cautions(test: PatientTest, visit: TestDay) -> list[str]:
    """A caution if the test repeats an earlier one on the same day."""
    repeated = [
        other.test
        for other in visit.tests[: visit.tests.index(test)]
        if other.test.sides != test.test.sides
        and other.test.standard_sides.keys() & test.test.standard_sides.keys()
    ]
    if not repeated:
        return []
    return [
        f"This repeats {repeated[-1].file}, recording {repeated[-1].recording}, on the same day. "
        "They count as one visit, so no change between them is given, and the later gain is used."
    ]


def _change(baseline: TestDay, visit: TestDay, later: PatientTest, sides: Sides) -> FollowUpChange:
    affected = baseline.verdict.affected_side if baseline.verdict else None
    gains_from = gain_source([*baseline.sides, *sides.trusted.values()])
    before = baseline.gains_from(gains_from)
    changes = {side: _gain_change(before.get(side), sides[side], gains_from) for side in SIDES}
    sentences = [_sentence(side, changes[side], side == affected) for side in SIDES]
    if len({baseline.tests[0].record, later.record} - {None}) > 1:
        sentences.insert(0, OTHER_PATIENT)
    source = baseline.latest[_weaker(baseline)]
    return FollowUpChange(
        baseline_file=source.file,
        baseline_recording=source.recording,
        days=visit.days_after(baseline),
        affected_side=affected,
        left=changes["left"],
        right=changes["right"],
        gain_from=gains_from,
        summary=" ".join(sentences),
    )


def _gain_change(before: float | None, later: Side, source: GainSource) -> SideChange | None:
    if before is None or later.trusted_gain is None:
        return None
    after = gain_from(source, later)
    return SideChange(before, after, round(after - before, 3))


def _sentence(side: SideName, change: SideChange | None, affected: bool) -> str:
    if change is None:
        return f"The {side} side was not measured at both visits."
    before, after = as_shown(change.baseline), as_shown(change.follow_up)
    text = f"The {side} gain went from {before:z.2f} to {after:z.2f} ({after - before:+z.2f})"
    cut_off = CUTOFF["one_sided_gain"]
    if not affected or before >= cut_off:
        return f"{text}."
    reached = "which reaches" if after >= cut_off else "still short of"
    return f"{text}, {reached} the {cut_off:.2f} that counts as recovery."


def patient_course(
    number: int, visits: Sequence[TestDay], baseline: TestDay | None, onsets: Onsets | None
) -> PatientCourse:
    """Follow the ear that is weaker at baseline, to the later visit nearest to ten weeks."""
    first = baseline.latest[_weaker(baseline)] if baseline else visits[0].tests[0].test
    verdict = baseline.verdict if baseline else None
    patient = PatientCourse(
        patient=number,
        file=first.file,
        recording=first.recording,
        visits=len(visits),
        verdict=verdict.pattern if verdict else None,
        simulated=any(each.test.simulated for visit in visits for each in visit.tests),
        note="No ear is followed: no baseline has a standard lateral test of both ears.",
    )
    if not baseline or not verdict:
        return patient
    side, place = _weaker(baseline), visits.index(baseline)
    later = [visit for visit in visits[place + 1 :] if side in visit.latest]
    follow_up = min(
        later,
        key=lambda visit: abs((visit.days_after(baseline) or 0) - CUTOFF["follow_up_day"]),
        default=None,
    )
    source = gain_source([*baseline.sides, *(follow_up.sides if follow_up else ())])
    records = {each.record for visit in visits[place:] for each in visit.tests} - {None}
    onset = onsets.of([each for visit in visits for each in visit.tests]) if onsets else None
    start = None if onsets else 0  # the baseline's day
    if onset:
        start = onset.days_to(baseline.tests[0].started)
    notes = {
        OTHER_PATIENT: len(records) > 1,
        "Both gains were reduced at baseline, so both ears are followed, the weaker first.": (
            verdict.pattern == "two_sided_reduction"
        ),
        "No onset on or before the baseline was found, so their days are blank.": start is None,
        "An earlier visit was passed over.": place > 0,
        "The baseline shows no significant loss, so its weaker ear is followed.": (
            verdict.pattern == "no_significant_loss"
        ),
        "The side was assumed from the sign of head velocity.": first.side_assumed,
        "Of several later visits, the nearest to ten weeks is taken.": len(later) > 1,
        "This ear has no test on a later day.": not later,
    }
    return replace(
        patient,
        affected_side=side,
        gain_from=source,
        baseline=_ear(baseline, side, source),
        follow_up=_ear(follow_up, side, source) if follow_up else None,
        days_to_follow_up=follow_up.days_after(baseline) if follow_up else None,
        course=tuple(_ear_visit(x, side, baseline, start) for x in (baseline, *later)),
        background=onset.background if onset else {},
        records_differ=len(records) > 1,
        note=" ".join(note for note, holds in notes.items() if holds),
    )


def _weaker(visit: TestDay) -> SideName:
    return min(visit.gains, key=visit.gains.__getitem__)


def _ear_visit(visit: TestDay, side: SideName, baseline: TestDay, start: int | None) -> EarVisit:
    source = gain_source([*baseline.sides, *visit.sides])
    ear = _ear(visit, side, source)
    days = 0 if visit is baseline else visit.days_after(baseline)
    day = None if start is None or days is None else start + days
    return EarVisit(day, ear.gain, ear.other_ear_gain, source)


def _ear(visit: TestDay, side: SideName, source: GainSource) -> Ear:
    gains = {name: as_shown(gain) for name, gain in visit.gains_from(source).items()}
    test, gain = visit.latest[side], gains.pop(side)
    own, other = test.sides[side], next(iter(gains.values()), None)
    return Ear(test.file, test.recording, gain, other, own.covert, own.overt, own.pr_score)
