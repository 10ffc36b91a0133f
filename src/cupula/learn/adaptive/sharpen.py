"""Tuning the tables for the job that they do: telling diagnoses apart from a few answers."""

import numpy as np

from cupula.learn.adaptive.profiles import Profiles
from cupula.learn.adaptive.tally import Blur, Tally
from cupula.models.inference import TINY
from cupula.models.odds import softmax
from cupula.records import Floats, Ints, Mask

STEPS, STEP_SIZE = 12, 0.4
STIFFNESS = 0.1  # per patient behind a figure, so that well-founded ones hardly move
SHARE_KEPT, STRAY_ANSWERS = 0.85, 2.4


def sharpened(
    tally: Tally,
    profiles: Profiles,
    blur: Blur,
    class_of: Ints,
    asked: Mask,
    random: np.random.Generator,
) -> Floats:
    """A few steps of penalised gradient ascent (AdaGrad) on the true class's log probability.

    Each step hears most of what each patient was `asked`, and a few other answers, so that the
    tables stay right for a patient whose interview goes another way.
    """
    layout, start = tally.layout, profiles.likelihoods
    ticks, own = tally.ticks(np.arange(len(class_of))), profiles.class_of == class_of[:, None]
    chance_heard = np.where(asked, SHARE_KEPT, min(0.5, STRAY_ANSWERS / asked.shape[1]))
    penalty = 1 + STIFFNESS * start * profiles.patients
    tables, shift, travelled = start, np.zeros_like(start), np.ones_like(start)
    for _ in range(STEPS):
        heard = ticks * (random.random(asked.shape) < chance_heard).repeat(layout.widths, axis=1)
        believed = softmax(heard @ np.log(tables) + np.log(profiles.patients))
        true = own * believed
        true /= true.sum(axis=1, keepdims=True) + TINY
        surprise = blur(heard.T @ (true - believed))
        slope = surprise - tables * layout.totals(surprise) - penalty * shift
        travelled += slope**2
        shift += STEP_SIZE * slope / np.sqrt(travelled)
        tables = start * np.exp(shift)
        tables /= layout.totals(tables)
    return tables
