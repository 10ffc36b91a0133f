"""A treatment's effect, and whether its arms are alike enough to compare."""

import numpy as np
from msgspec.structs import replace

from cupula.errors import InputError
from cupula.evaluate.discrimination import auc
from cupula.evaluate.groups import FEWEST
from cupula.evaluate.newton import regress
from cupula.models.odds import expit, log_odds
from cupula.models.trajectory import Trajectory
from cupula.records import Estimate, Mask
from cupula.studies.disclosure import quantiles
from cupula.studies.trajectory.arms import Arms
from cupula.studies.trajectory.course import combination
from cupula.studies.trajectory.fit import TrajectoryRecipe
from cupula.studies.trajectory.results import EstimateAt, Overlap, Treatment
from cupula.studies.trajectory.visits import Visits

EXTREME_ODDS, POOR_OVERLAP = 19, 0.1
"""Our own limits. Overlap is poor if over a tenth of the patients are this much likelier, or less
likely, to be treated than the cohort as a whole."""
RIDGE = 0.1  # keeps the propensity score finite where the arms do not overlap at all


def is_treated(visits: Visits, arms: Arms) -> Mask:
    return np.asarray(visits.baseline[arms.question.name] == arms.treated)


def require_arms(visits: Visits, arms: Arms) -> None:
    sizes = np.bincount(is_treated(visits, arms)[visits.followed], minlength=2)
    if sizes.min() < FEWEST:
        raise InputError(
            f"Fewer than {FEWEST} patients with “{arms.names[sizes.argmin()]}” have a follow-up "
            "visit, so the arms cannot be compared."
        )


def effect(
    model: Trajectory, visits: Visits, recipe: TrajectoryRecipe, at: float | None, randomised: bool
) -> Treatment:
    arms, shape = recipe.arms, model.shape
    assert arms
    anyone = visits.baseline.take(slice(1))
    pair = [arms.with_everyone_in(arm, anyone) for arm in (arms.untreated, arms.treated)]

    def difference(fitted: Trajectory, time: float = recipe.schedule.at) -> Estimate:
        without, having = (fitted.shape.columns(sheet, np.array([time]))[0] for sheet in pair)
        return combination(fitted, having - without)

    constant = model if shape.varying == 1 else recipe.fit(visits, replace(shape, varying=1))
    main = constant if at is None else model
    return Treatment(
        column=arms.question.name,
        untreated=arms.names[0],
        treated=arms.names[1],
        randomised=randomised,
        at=at,
        difference=difference(main),
        overall=difference(constant),
        unadjusted=difference(recipe.fit(visits, replace(main.shape, terms=shape.terms[-1:]))),
        by_time=tuple(EstimateAt(x, difference(model, x)) for x in recipe.schedule.grid.tolist()),
        overlap=_overlap(model, visits, is_treated(visits, arms)),
    )


def _overlap(model: Trajectory, visits: Visits, treated: Mask) -> Overlap:
    columns = model.shape.at_baseline(visits.baseline)[:, :-1]  # the last is the treatment
    design = np.column_stack([np.ones(len(treated)), (columns - columns.mean(0)) / columns.std(0)])
    labels, penalties = treated.astype(np.intp), np.append(0, np.full(columns.shape[1], RIDGE))
    scores = design @ regress(design, labels, penalties=penalties)[0]
    extreme = abs(scores - log_odds(labels.mean(keepdims=True))) > np.log(EXTREME_ODDS)
    share = float(extreme.mean()) if extreme.sum() >= FEWEST else 0.0
    area = auc(scores[None], labels, np.arange(len(labels)))
    assert area
    centiles = (0.1, 0.25, 0.5, 0.75, 0.9)
    spread = tuple(quantiles(expit(scores[labels == arm]).round(2), centiles) for arm in (0, 1))
    return Overlap(area.estimate, share, share > POOR_OVERLAP, spread)
