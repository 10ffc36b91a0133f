"""A test's verdict and cautions, or the reason why it has no verdict."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from cupula.vhit import results
from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.measure import measure_sides
from cupula.vhit.pattern import PATTERN_WORDS, as_shown, classify
from cupula.vhit.recording import Recording
from cupula.vhit.results import ConsultationGains, GainSource, Side, Sides, Test

Gains = tuple[float, float]  # left, then right

ASYMMETRY_FORMULA = "100 × |right − left| / (right + left)"
STROKE_PATTERN = (
    "Normal gains in a patient with acute, ongoing vertigo and nystagmus point to a stroke, "
    "not to a healthy patient."
)


def interpret(recording: Recording, file: str) -> Test:
    """Measure a recording, and give a verdict if it is a standard lateral test."""
    sides, other_test = measure_sides(recording), _not_standard(recording)
    test = Test(
        file=file,
        recording=recording.name,
        paradigm=recording.paradigm,
        plane=recording.plane,
        simulated=recording.simulated,
        side_assumed=recording.side_assumed,
        sides=sides,
        asymmetry=_asymmetry(sides),
        verdict=results.GainVerdict(None, None, other_test or _too_few(sides)),
        cautions=(*recording.cautions, *([] if other_test else _calibration_cautions(sides))),
        consultation=None,
    )
    return test if other_test else with_verdict(test, sides)


def with_verdict(test: Test, sides: Sides) -> Test:
    """A standard lateral test, with the verdict, cautions and gains from these sides."""
    left, right = sides.left.trusted_gain, sides.right.trusted_gain
    if left is None or right is None:
        return replace(test, consultation=_consultation_gains(sides, test.cautions))
    source = gain_source((sides.left, sides.right))
    gains = gain_from(source, sides.left), gain_from(source, sides.right)
    verdict = classify(*gains)
    cautions = (*test.cautions, *_verdict_cautions(verdict, gains, (left, right)))
    if source == "device":
        note = "The device's own gains decide: left {:.2f}, right {:.2f}.".format(*gains)
        verdict = replace(verdict, reason=f"{verdict.reason} {note}")
    return replace(
        test,
        verdict=verdict,
        asymmetry=_asymmetry(sides),
        cautions=cautions,
        consultation=_consultation_gains(sides, cautions),
    )


def gain_source(sides: Iterable[Side]) -> GainSource:
    """Use the device's gains if it gives them all, as the study behind the prognosis did.

    Every conclusion uses this one source, so that they all agree about a cut-off.
    """
    gains = (side.device_gain for side in sides)
    plausible = all(gain is not None and gain <= CUTOFF["highest_gain"] for gain in gains)
    return "device" if plausible else "traces"


def gain_from(source: GainSource, side: Side) -> float:
    """Never negative: noise can take a total loss below zero, which no model accepts."""
    return max(0.0, (side.device_gain if source == "device" else side.gain) or 0.0)


def _not_standard(recording: Recording) -> str:
    if recording.paradigm == "SHIMP":
        kind = "This is a suppression test (SHIMP)"
    elif recording.plane == "unknown":
        kind = "The file does not say that this test is of the lateral canals"
    elif recording.plane != "lateral":
        kind = f"This is a test of the vertical canals ({recording.plane})"
    else:
        return ""
    return f"{kind}. The cut-offs and the prognosis hold only for the standard lateral test."


def _too_few(sides: Sides) -> str:
    counts = " and ".join(
        f"{side.usable} of {len(side.impulses)} on the {name}"
        if side.impulses
        else f"none recorded on the {name}"
        for name, side in sides.items()
        if side.trusted_gain is None
    )
    return (
        f"Too few usable impulses: {counts}. "
        f"A verdict needs {CUTOFF['fewest_impulses']} on each side."
    )


def _asymmetry(sides: Sides) -> results.Asymmetry | None:
    left, right = gain_from("traces", sides.left), gain_from("traces", sides.right)
    if len(sides.trusted) < 2 or left + right == 0:
        return None
    return results.Asymmetry(round(100 * abs(right - left) / (right + left), 1), ASYMMETRY_FORMULA)


def _verdict_cautions(verdict: results.GainVerdict, gains: Gains, ours: Gains) -> Iterator[str]:
    left, right = map(as_shown, gains)
    if min(left, right) >= CUTOFF["one_sided_gain"]:
        yield STROKE_PATTERN
    margin = CUTOFF["gain_margin"]
    shifts = ((margin, 0), (-margin, 0), (0, margin), (0, -margin))
    if any(classify(left + a, right + b).pattern != verdict.pattern for a, b in shifts):
        yield f"Borderline: moving one gain by {margin:.2f} would change the verdict."
    other = classify(*ours)
    is_far = max(abs(a - b) for a, b in zip(gains, ours, strict=True)) > margin
    if is_far and (other.pattern, other.affected_side) != (verdict.pattern, verdict.affected_side):
        reading = PATTERN_WORDS[other.pattern].lower()
        yield f"Our gains from the traces would read as {reading}. Look at the traces."


def _calibration_cautions(sides: Sides) -> Iterator[str]:
    for name, side in sides.trusted.items():
        gain, has_saccades = side.gain or 0.0, side.covert.share or side.overt.share
        if side.device_gain is not None and abs(gain - side.device_gain) > CUTOFF["device_gap"]:
            yield f"Our {name} gain is far from the device's. Look at the traces."
        if as_shown(gain) > CUTOFF["suspect_gain"]:
            yield (
                f"The {name} gain is over {CUTOFF['suspect_gain']}. Check the calibration, the "
                "goggles' fit and the distance to the target."
            )
        elif as_shown(gain) < CUTOFF["reduced_gain"] and not has_saccades:
            yield f"The {name} gain is low, yet no saccade corrects it. Check the calibration."


def _consultation_gains(sides: Sides, cautions: tuple[str, ...]) -> ConsultationGains | None:
    if not (trusted := sides.trusted):
        return None
    source = gain_source(trusted.values())
    gains = {name: gain_from(source, side) for name, side in trusted.items()}
    # The consultation knows the history, and judges the stroke pattern for itself.
    doubts = " ".join(caution for caution in cautions if caution != STROKE_PATTERN)
    return ConsultationGains(gains.get("left"), gains.get("right"), source, doubts or None)
