"""The rule that classifies a pair of lateral gains."""

from cupula.vhit.cutoffs import CUTOFF
from cupula.vhit.recording import SideName
from cupula.vhit.results import GainVerdict, Pattern

PATTERN_WORDS: dict[Pattern | None, str] = {
    "two_sided_reduction": "Two-sided reduction",
    "one_sided_loss": "One-sided loss",
    "no_significant_loss": "No significant loss",
    None: "No verdict",
}


def as_shown(gain: float) -> float:
    """Cut-offs apply to the gain as it is shown, with two decimals: 0.697 counts as 0.70."""
    return round(gain, 2)


def classify(left: float, right: float) -> GainVerdict:
    """The verdict on two lateral gains. The first rule that applies decides."""
    low, high = sorted((as_shown(left), as_shown(right)))
    reduced, both = CUTOFF["reduced_gain"], CUTOFF["two_sided_gain"]
    one, gap = CUTOFF["one_sided_gain"], CUTOFF["side_difference"]
    apart = round(high - low, 6) > gap  # or 0.79 and 0.49 would differ by more than 0.30
    side: SideName = "left" if left < right else "right"
    if high < both:
        return GainVerdict("two_sided_reduction", None, f"Both gains are under {both:.2f}.")
    if high < reduced and not apart:
        reason = f"Both gains are under {reduced:.2f}, and within {gap:.2f} of each other."
        return GainVerdict("two_sided_reduction", None, reason)
    if low < one:
        return GainVerdict("one_sided_loss", side, f"The {side} gain is under {one:.2f}.")
    if apart:
        reason = f"The {side} gain is more than {gap:.2f} below the other."
        return GainVerdict("one_sided_loss", side, reason)
    reason = f"Neither gain is under {one:.2f}, and they are within {gap:.2f} of each other."
    return GainVerdict("no_significant_loss", None, reason)
