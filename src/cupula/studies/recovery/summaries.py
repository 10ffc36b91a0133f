"""The recovery study's tables, from its fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from cupula.evaluate.crossvalidate import HeldOut
from cupula.evaluate.discrimination import binormal_roc
from cupula.evaluate.groups import FEWEST, neighbours
from cupula.evaluate.intervals import mean_interval, proportion
from cupula.evaluate.logistic import separates
from cupula.forms.questions import Question
from cupula.learn.bands import CANDIDATES, A, BandLearner, Candidates
from cupula.records import Estimate, Floats, Ints
from cupula.studies.disclosure import is_small
from cupula.studies.event.results import BandEvents, ChanceAt, events_by_band
from cupula.studies.grid import curve_grid, round_values
from cupula.studies.recovery.bootstrap import TAILS, RecoveryBootstrap, scores_in
from cupula.studies.recovery.patients import RecoveryPatients
from cupula.studies.recovery.results import (
    CandidateResults,
    Cluster,
    CorrectedScore,
    GainChange,
    GainGroup,
    PlainProbit,
    ThresholdSpread,
)
from cupula.studies.results import with_learned_range

PARAMETERS = (2, 8, 8)
BAND_NAMES = ("low", "middle", "high")  # not mild or severe, which need the paper's thresholds
TABLE_ROWS, HISTOGRAM_BARS = 12, 50
PATIENTS_PER_POINT, MOST_POINTS = 8, 12


@dataclass(frozen=True)
class Summaries:
    patients: RecoveryPatients
    learner: BandLearner
    fitted: Candidates
    held_out: HeldOut
    """Its `observed` holds the candidate that each fold chose."""
    resampled: RecoveryBootstrap

    @cached_property
    def question(self) -> Question:
        return with_learned_range(self.patients.question, self.patients.values)

    @cached_property
    def band_of(self) -> Ints:
        return np.searchsorted(self.fitted.thresholds, self.patients.values)

    @property
    def thresholds(self) -> tuple[float, ...]:
        return tuple(self.fitted.thresholds.tolist()) if self.fitted.banded else ()

    @property
    def span(self) -> tuple[float, float]:
        """Without the extreme values, which belong to single patients."""
        ordered = np.sort(self.patients.values)
        extremes = max(FEWEST - 1, len(ordered) // 50)
        low, high = float(ordered[extremes]), float(ordered[-1 - extremes])
        if low >= high:
            low, high = self.question.bounds
        low, *_, high = round_values(low, high, 3 * TABLE_ROWS, cover=True).tolist()
        return low, high

    def candidates(self) -> Iterator[CandidateResults]:
        values = self.patients.values
        chances = self.fitted.chances(values)
        tables = self._points(round_values(*self.span, TABLE_ROWS))
        curves = self._points(curve_grid(self.question.span, self.thresholds))
        for index, name in enumerate(CANDIDATES if self.fitted.banded else CANDIDATES[:1]):
            likelihood = self._log_likelihood(chances[index])
            unseen, count = self.held_out.score_chances(name), PARAMETERS[index]
            area = self._scores(index, 0, unseen.auc)
            bands = self.fitted.predictor(index, self.question.name, BAND_NAMES).bands
            yield CandidateResults(
                name=name,
                bands=bands,
                coefficients=self._coefficients(index)[: len(bands)],
                parameters=count,
                log_likelihood=likelihood,
                adjusted_r_squared=1 - (likelihood - count) / self._null_likelihood,
                aicc=2 * count * len(values) / (len(values) - count - 1) - 2 * likelihood,
                auc=area,
                brier=self._scores(index, 1, unseen.brier),
                chosen_in_folds=float(np.mean(np.equal(self.held_out.observed, index))),
                table=tables[index],
                curve=curves[index],
                roc=binormal_roc(area.apparent),
            )

    def maximum_likelihood(self) -> PlainProbit | None:
        if separates(self.patients.values, self.learner.labels):
            return None
        plain = self.learner.fit_without_prior()
        intercept, slope = plain.lines[A, 0].tolist()
        likelihood = self._log_likelihood(plain.chances(self.patients.values)[A])
        p_value = float(chdtrc(1, max(2 * (likelihood - self._null_likelihood), 0)))
        return PlainProbit(intercept, slope, -2 * likelihood, p_value)

    @cached_property
    def groups(self) -> tuple[BandEvents, ...]:
        if not self.fitted.banded:
            return ()
        return tuple(events_by_band(self.patients.dataset, BAND_NAMES, self.band_of))

    def observed(self) -> Iterator[ChanceAt]:
        """Neighbouring groups of a band are joined until none has a small count of an outcome."""
        dataset, joined = self.patients.dataset, list[Ints]()

        def has_small_count(rows: Ints) -> bool:
            return bool(is_small(dataset.take(rows).class_counts).any())

        for rows in self._neighbours:
            band = self.band_of[rows[0]]
            if self.groups and self.groups[band].events is None:
                continue
            while joined and self.band_of[joined[-1][0]] == band:
                if not has_small_count(rows) and not has_small_count(joined[-1]):
                    break
                rows = np.append(joined.pop(), rows)
            joined.append(rows)
        for part in (dataset.take(rows) for rows in joined if not has_small_count(rows)):
            rate = proportion(part.labels.astype(float), part.patients)
            yield ChanceAt(float(part.sheet.codes.mean()), rate)

    def clusters(self) -> tuple[Cluster, ...]:
        values = self.patients.values
        parts = [values[np.searchsorted(self.fitted.starts, values) == at] for at in range(3)]
        if not self.fitted.banded or min(map(len, parts)) < FEWEST:
            return ()
        return tuple(  # rounded, or a cluster minus a band would describe a few patients
            Cluster(len(part), float(f"{part.mean():.2g}"), float(f"{part.std(ddof=1):.2g}"))
            for part in parts
        )

    def change(self, common: Mapping[str, Any]) -> GainChange | None:
        if self.patients.gains is None:
            return None
        before, after = self.patients.gains
        courses = (
            GainGroup(float(before[x].mean()), mean_interval(after[x])) for x in self._neighbours
        )
        among_those = common["validation" if self.patients.started_low.all() else "started_low"]
        return GainChange(common["rise"], tuple(courses), common["started_below"], among_those)

    def threshold_spread(self) -> Iterator[ThresholdSpread]:
        found, margin = self.resampled.thresholds, self.learner.window / 10
        if not (self.fitted.banded and len(found)):
            return
        edges = round_values(found.min() - margin, found.max() + margin, HISTOGRAM_BARS, cover=True)
        for side, start in enumerate(self.fitted.starts.tolist()):
            low, high = np.quantile(found[:, side], TAILS, method="nearest").tolist()
            shares = np.histogram(found[:, side], edges)[0] / len(found)
            estimate = Estimate(self.thresholds[side], low, high)
            yield ThresholdSpread(start, estimate, tuple(edges.tolist()), tuple(shares.tolist()))

    @cached_property
    def _neighbours(self) -> list[Ints]:
        """Groups of neighbouring values. Each lies within a band, or subtracting the band's mean
        would describe a few patients."""
        values, found = self.patients.values, list[Ints]()
        points = min(max(len(values) // PATIENTS_PER_POINT, 2), MOST_POINTS)
        for band in np.unique(self.band_of):
            rows = np.flatnonzero(self.band_of == band)
            groups = neighbours(values[rows], round(points * len(rows) / len(values)))
            found += [rows[groups == group] for group in np.unique(groups)]
        return found

    def _scores(self, candidate: int, measure: int, unseen: Estimate | None) -> CorrectedScore:
        scores = scores_in(self.learner, self.fitted, self.learner.counts())
        apparent = float(scores[0, candidate, measure])
        again = self.resampled.apparent[:, candidate, measure]
        corrected = apparent - self.resampled.optimism[candidate, measure]
        limits = np.quantile(again, TAILS) - np.median(again) + corrected
        estimate = Estimate(*np.clip([corrected, *limits], 0, 1).tolist())
        return CorrectedScore(apparent, estimate.estimate, estimate, unseen)

    def _coefficients(self, candidate: int) -> tuple[tuple[Estimate, Estimate], ...]:
        again = np.array([fit.lines[candidate] for fit in self.resampled.fits])
        figures = np.stack([self.fitted.lines[candidate], *np.quantile(again, TAILS, axis=0)], -1)
        return tuple((Estimate(*level), Estimate(*slope)) for level, slope in figures.tolist())

    def _points(self, at: Floats) -> list[tuple[ChanceAt, ...]]:
        estimates = self.resampled.chances(self.fitted, at, self.patients.values)
        return [tuple(map(ChanceAt, at.tolist(), chances)) for chances in estimates]

    @property
    def _null_likelihood(self) -> float:
        return self._log_likelihood(np.full(len(self.learner.labels), self.learner.labels.mean()))

    def _log_likelihood(self, chances: Floats) -> float:
        of_outcome = np.where(self.learner.labels == 1, chances, 1 - chances)
        return float(np.log(np.maximum(of_outcome, 1e-300)).sum())
