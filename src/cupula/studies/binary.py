"""The measures of a yes/no prediction, in words."""

from cupula.evaluate.binary import BinaryValidation

MEASURES = (
    "Discrimination is the AUC, never flipped, with Newcombe's score interval. The Brier score, "
    "the ratio of observed to expected events and the calibration slope (on the logit scale) also "
    "have 95% intervals for the number of patients."
)


def beats_chance(validation: BinaryValidation) -> bool:
    return validation.auc is not None and validation.auc.low > 0.5


def auc_in_words(validation: BinaryValidation) -> str:
    if (auc := validation.auc) is None:
        return "no AUC, for want of patients with each outcome"
    return f"an AUC of {auc.estimate:.2f} (95% interval {auc.low:.2f} to {auc.high:.2f})"


def brier_in_words(validation: BinaryValidation) -> str:
    return (
        f"a Brier score of {validation.brier.estimate:.3f}, against "
        f"{validation.baseline_brier:.3f} for giving everyone the same chance (lower is better)"
    )
