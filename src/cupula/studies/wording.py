"""The sentences that several studies' conclusions share."""

from collections.abc import Iterator

from cupula.errors import listing
from cupula.evaluate.binary import LEAST_LIKELIHOOD_RATIO, BinaryValidation
from cupula.evaluate.calibration import Calibration
from cupula.evaluate.diagnosis import DiagnosisValidation, Rates
from cupula.evaluate.groups import FEWEST
from cupula.records import Estimate
from cupula.studies.disclosure import is_few

NOTABLE_DECLINED = 0.01
USEFUL_AUC, USEFUL_SKILL, USEFUL_MARGIN = 0.65, 0.05, 0.15
"""The smallest useful figures, by our assumption. The margin is balanced accuracy over guessing."""
UNPROVEN = "Its own study did not show this model to be better than guessing, so do not act on it."
CENTRES_LEFT_OUT = "Each centre was also predicted by a model fitted without it."
SIGNIFICANT = 0.05
HARDLY_EVER, MOST_NAMED = 0.1, 3


def measures_in_words(is_timed: bool) -> str:
    """How performance was measured, for the Methods of a study of one event."""
    beats = (
        "A model beat guessing if its log score was significantly above the overall rate's, or "
        f"if its AUC was significantly above 0.5 and its chances made the outcomes "
        f"{LEAST_LIKELIHOOD_RATIO} times as likely as that rate did."
    )
    if is_timed:
        return (
            "Discrimination is Harrell's C-index over the whole follow-up, and the AUC at the "
            "horizon. That AUC, the Brier score and the net benefit used inverse probability of "
            "censoring weights, and observed risks are Kaplan-Meier estimates. The calibration "
            f"slope is from a Cox model of the predicted log hazard, up to the horizon. {beats}"
        )
    return (
        "Discrimination is the AUC, with Newcombe's score interval. Calibration was judged by the "
        "ratio of observed to expected events, the slope on the logit scale, and risk groups. "
        f"{beats}"
    )


def counted(count: int, thing: str, origin: str = "") -> str:
    kind = "simulated " if origin == "simulated" else ""
    return f"{count:,} {kind}{thing}{'' if count == 1 else 's'}"


def shown(count: int) -> str:
    """A count of patients for a sentence, with a small count withheld."""
    return f"fewer than {FEWEST}" if is_few(count) else f"{count:,}"


def p_in_words(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def is_useless(validation: BinaryValidation | DiagnosisValidation) -> bool:
    """For a model that did not beat guessing: whether its 95% CI rules out a useful one."""
    if validation.auc:
        # An AUC under 0.5 is bad luck, so it must not pull the upper limit down with it.
        return validation.auc.high + max(0, 0.5 - validation.auc.estimate) < USEFUL_AUC
    if isinstance(validation, BinaryValidation):
        return False
    margin = validation.balanced_accuracy.high - validation.baseline_balanced_accuracy
    may_have_skill = validation.skill and validation.skill.high >= USEFUL_SKILL
    return margin < USEFUL_MARGIN and not may_have_skill


def unproven(
    validation: BinaryValidation | DiagnosisValidation,
    claim: str = "the model predicts the outcome",
    model: str = "it",
) -> str:
    """The verdict on a model that did not beat guessing: it is useless, or needs more patients."""
    if is_useless(validation):
        return (
            f"There is no evidence that {claim}, in a cohort large enough to show a useful "
            f"effect, so do not use {model}."
        )
    if validation.auc and validation.auc.low > 0.5:
        return (
            "The model ranks patients better than chance, but there are too few patients to tell "
            "whether its chances are better than guessing, so it needs more before it is used."
        )
    return (
        f"There are too few patients to tell whether {claim} better than guessing, so {model} "
        "needs more before it is used."
    )


def discrimination(validation: BinaryValidation) -> str:
    name = "a C-index" if validation.c_index else "an AUC"
    if (figure := validation.c_index or validation.auc) is None:
        return "no AUC, since that needs patients with each outcome"
    return f"{name} of {figure.estimate:.2f} (95% CI {figure.low:.2f} to {figure.high:.2f})"


def in_words(share: Estimate) -> str:
    return f"{share.estimate:.0%} (95% CI {share.low:.0%} to {share.high:.0%})"


def rule_in_words(rule: Rates) -> str:
    named = (name for name in ("sensitivity", "specificity") if name in rule.intervals)
    return listing([f"a {name} of {in_words(rule.intervals[name])}" for name in named])


def in_points(share: float) -> str:
    """The size of a difference in accuracy, as a phrase."""
    return f"{100 * abs(share):.1f} points"


def headline(
    subject: str, validation: DiagnosisValidation, whom: str = "patients in cross-validation"
) -> Iterator[str]:
    """The verdict in one sentence, then the figures that support or limit it."""
    accuracy, commonest = validation.accuracy, validation.commonest.replace("_", " ")
    guessing = f"{validation.baseline_accuracy:.0%} for always guessing “{commonest}”"
    right = f"{subject} was right for {in_words(accuracy)} of {whom}"
    if validation.verdict == "no evidence":
        yield unproven(validation, f"{subject[0].lower()}{subject[1:]} predicts the diagnosis")
        yield f"{right}, against {guessing}."
    elif accuracy.high < validation.baseline_accuracy:
        yield f"{right}, which is worse than the {guessing}, so do not act on its first choice."
    else:
        yield f"{right}, against {guessing}{never_found(validation)}."
    if validation.verdict != "no evidence" and accuracy.low <= validation.baseline_accuracy:
        yield (
            f"Its balanced accuracy, in which every diagnosis counts the same, was "
            f"{validation.balanced_accuracy.estimate:.0%}, against "
            f"{validation.baseline_balanced_accuracy:.0%} by guessing."
        )
    if validation.verdict == "better":
        yield f"It does better than guessing by the log score: {skill_in_words(validation)}."
    elif validation.verdict == "labels only" and validation.skill:
        yield "Its probabilities are not shown to be better than guessing."


def never_found(validation: DiagnosisValidation) -> str:
    """A clause for the diagnoses that a model almost never finds, or ""."""
    missed = [
        f"“{rate.diagnosis.replace('_', ' ')}”"
        for rate in validation.rates
        if rate.sensitivity is not None and rate.sensitivity < HARDLY_EVER
    ]
    if not missed:
        return ""
    which = listing(missed) if len(missed) <= MOST_NAMED else f"{len(missed)} of the diagnoses"
    return f", but it missed nearly every patient with {which}"


def skill_in_words(validation: DiagnosisValidation) -> str:
    assert validation.skill
    area = f", with an AUC of {validation.auc.estimate:.2f}" if validation.auc else ""
    return f"its probabilities remove {in_words(validation.skill)} of the uncertainty{area}"


def reservations(validation: DiagnosisValidation) -> Iterator[str]:
    if validation.declined >= NOTABLE_DECLINED:
        yield f"It declined {validation.declined:.0%} of patients, who count as errors."
    if validation.calibration and not validation.calibration.held:
        yield calibration_in_words(validation.calibration)


def calibration_in_words(calibration: Calibration) -> str:
    names = [f"“{name.replace('_', ' ')}”" for name in calibration.named(calibration.verdict)]
    which = f" for {listing(names)}" if 0 < len(names) < len(calibration.classes) else ""
    return {
        "holds": "Its calibration held: its chances can be taken at face value.",
        "fails": f"Its calibration failed{which}, so read its chances only as a ranking.",
        "inconclusive": f"Its calibration is inconclusive{which}: these patients are too few to "
        "show that its chances can be taken at face value.",
    }[calibration.verdict]


def conclusion(subject: str, validation: DiagnosisValidation, *more: str) -> str:
    return "\n".join([*headline(subject, validation), *reservations(validation), *more])
