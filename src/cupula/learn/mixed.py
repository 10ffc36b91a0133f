"""A linear mixed model by restricted maximum likelihood (REML), with a random intercept for each
patient, and a random slope too if that lowers the AIC.

statsmodels loops over the patients in Python, which is too slow to repeat in every fold. This
maximises the same likelihood from sums by patient, and the tests compare the two.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from cupula.errors import FitError
from cupula.records import Floats, Ints

AIC_OF_A_SLOPE = 4  # twice its two parameters
LARGEST_FACTOR = 100


@dataclass(frozen=True)
class Mixed:
    coefficients: Floats
    covariance: Floats
    """The model's own or, with a random slope, cluster-robust: a straight slope only approximates
    how patients spread out over time, and would make some intervals too narrow."""
    random_effects: Floats
    """The covariance of the intercept and the slope. It is 0 where there is none."""
    residual_variance: float


def fit_mixed(design: Floats, values: Floats, patients: Ints, slopes: Floats) -> Mixed:
    """Each patient's rows are together. `slopes` is what a random slope would multiply."""
    likelihood = _Likelihood(design, values, patients, slopes)
    try:
        return likelihood.fit(likelihood.best_factor())
    except np.linalg.LinAlgError:
        raise FitError("The values follow exactly from the baseline and the time.") from None


class _Likelihood:
    """A "factor" is the Cholesky factor of the random effects' covariance, in residual SDs: its
    first entry alone for an intercept, or its lower triangle with a slope."""

    def __init__(self, design: Floats, values: Floats, patients: Ints, slopes: Floats):
        rows, self._unit = len(values), float(values.std())
        # Orthogonal columns of one size, so that the units do not affect the optimiser.
        orthogonal, self._triangle = np.linalg.qr(design / math.sqrt(rows))
        self._table = np.column_stack([orthogonal * math.sqrt(rows), values / self._unit])
        self._may_slope = bool(np.ptp(slopes) > 0)
        centre, spread = slopes.mean(), slopes.std() or 1
        self._random = np.column_stack([np.ones(rows), (slopes - centre) / spread])
        self._to_given = np.array([[1, -centre / spread], [0, 1 / spread]])

        starts, slope = np.flatnonzero(np.diff(patients, prepend=-1)), self._random[:, 1]
        self._starts, self._has_repeats = starts, len(starts) < rows
        self._moments = [np.add.reduceat(slope**power, starts) for power in range(3)]
        self._sums = [np.add.reduceat(self._table * z[:, None], starts) for z in self._random.T]
        self._products = self._table.T @ self._table
        self._freedom = rows - design.shape[1]

    def best_factor(self) -> Floats:
        if not self._has_repeats:
            return np.zeros(1)
        factor, deviance = self._minimum([1.0])
        if self._may_slope:
            with_slope, lower = self._minimum([max(factor[0], 0.3), 0.0, 0.5])
            factor = with_slope if deviance - lower > AIC_OF_A_SLOPE else factor
        return factor

    def fit(self, factor: Floats) -> Mixed:
        root = self._root(factor)[0]
        residual = float(root[-1, -1] * self._unit) ** 2 / self._freedom
        inverse = np.linalg.inv(root[:-1, :-1].T @ self._triangle)
        spread = inverse * math.sqrt(residual)
        if len(factor) > 1:
            spread = inverse @ self._influences(factor, root).T * self._unit
        return Mixed(
            inverse @ root[-1, :-1] * self._unit,
            spread @ spread.T,
            residual * self._to_given @ _covariance(factor) @ self._to_given.T,
            residual,
        )

    def _influences(self, factor: Floats, root: Floats) -> Floats:
        """How far leaving out each patient would move the standardised coefficients. The sum of
        their squares is Mancl and DeRouen's covariance."""
        design = np.linalg.solve(root[:-1, :-1], self._table[:, :-1].T).T
        residuals = self._table[:, -1] - design @ root[-1, :-1]
        sizes, found = np.diff(self._starts, append=len(design)), []
        for size in np.unique(sizes).tolist():
            rows = self._starts[sizes == size, None] + np.arange(size)
            fixed, random = design[rows], self._random[rows]
            unfitted = np.eye(size) + random @ _covariance(factor) @ random.mT - fixed @ fixed.mT
            weights = np.linalg.pinv(unfitted, hermitian=True) @ residuals[rows, None]
            found.append((fixed.mT @ weights)[..., 0])
        return np.vstack(found)

    def _minimum(self, start: Sequence[float]) -> tuple[Floats, float]:
        found = minimize(
            lambda factor: self._deviance(factor) / self._freedom,
            start,
            method="L-BFGS-B",
            bounds=[(-LARGEST_FACTOR, LARGEST_FACTOR)] * len(start),
            options={"ftol": 1e-12, "gtol": 1e-6, "eps": 1e-7},
        )
        return found.x, found.fun * self._freedom

    def _deviance(self, factor: Floats) -> float:
        root, of_patients = self._root(factor)
        logs = np.log(root.diagonal())
        return float(2 * (of_patients + logs[:-1].sum() + self._freedom * logs[-1]))

    def _root(self, factor: Floats) -> tuple[Floats, float]:
        """The Cholesky factor of the weighted products of the design and the values, and half the
        log determinant of the values' covariance. Each patient's 2 by 2 system is solved by hand.
        """
        (a, b, c), (count, total, squares) = np.append(factor, [0, 0])[:3], self._moments
        first = np.sqrt(1 + a * a * count + 2 * a * b * total + b * b * squares)
        cross = c * (a * total + b * squares) / first
        second = np.sqrt(1 + c * c * squares - cross * cross)
        upper = (a * self._sums[0] + b * self._sums[1]) / first[:, None]
        lower = (c * self._sums[1] - cross[:, None] * upper) / second[:, None]
        root = np.linalg.cholesky(self._products - upper.T @ upper - lower.T @ lower)
        return root, float(np.log(first * second).sum())


def _covariance(factor: Floats) -> Floats:
    a, b, c = np.append(factor, [0, 0])[:3]
    lower = np.array([[a, 0], [b, c]])
    return np.asarray(lower @ lower.T)
