"""Between chances and log odds, with numpy alone."""

import numpy as np

from cupula.records import Floats


def log_odds(chances: Floats) -> Floats:
    clipped = np.clip(chances, 1e-12, 1 - 1e-12)
    return np.asarray(np.log(clipped / (1 - clipped)))


def expit(scores: Floats) -> Floats:
    return np.asarray((1 + np.tanh(scores / 2)) / 2)


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
