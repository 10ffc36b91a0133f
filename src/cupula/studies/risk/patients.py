"""Which columns may predict in a risk study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cupula.cohort.cohort import Cohort
from cupula.cohort.column import Column
from cupula.cohort.recognise import name_parts, names_a_gain
from cupula.errors import InputError, listing
from cupula.evaluate.groups import FEWEST, patients_in
from cupula.studies.disclosure import describable
from cupula.studies.event.outcome import Event
from cupula.studies.event.patients import Patients, select
from cupula.studies.predictors import choose_predictors, leak_cautions, predictor_cautions, sheet_of

FEWEST_PATIENTS = 20
AT_FIRST = {"baseline", "initial", "first", "acute", "onset", "pre", "0", "1"}


def include(cohort: Cohort, event: Event, named: Sequence[str], gain: str | None) -> Patients:
    target, known = cohort.named(event.column), np.flatnonzero(~np.isnan(event.happened))
    if gain is not None and event.cut_off is None:
        raise InputError("--gain goes with --follow-up. Name a predictor with --predictor COL.")
    others = [c for c in cohort.columns if c is not target and c.name != event.time]
    baseline = cohort.baseline(gain) if gain is not None else _baseline(others, target, event)
    candidates = [*dict.fromkeys(map(cohort.baseline, named))] or others
    if clash := {event.column, event.time} & {c.name for c in (*candidates, baseline) if c}:
        raise InputError(f"{clash.pop()} cannot be both a predictor and the outcome.")
    if baseline:
        cohort.gains(baseline.name)  # raises InputError if the values are not gains
    cohort.require_readable(candidates)
    predictors, unused = choose_predictors(cohort, target, candidates, known)
    reasons = [f"{name} is {reason}" for name, reason in unused if name not in cohort.excluded]
    if named and reasons:
        raise InputError(f"{listing(reasons)}, and so cannot predict {target.name}. Name others.")
    gain = baseline.name if baseline else None
    patients = select(cohort, event, sheet_of(predictors), needs="predictor", baseline_gain=gain)
    patients.require(FEWEST_PATIENTS, FEWEST)
    _require_recovery(patients)
    sample, dataset = patients.sample, patients.dataset
    cautions = (
        *sample.cautions,
        *cohort.study_cautions([*predictors, target] if named else None),
        *(() if named else predictor_cautions(cohort, target)),
        *leak_cautions(predictors, target.name, sample.rows, dataset.labels),
    )
    # If only a few patients with one outcome have a value, its coefficient would describe them.
    dataset = replace(dataset, sheet=describable(dataset.sheet, dataset.labels, dataset.patients))
    sample = replace(sample, dataset=dataset, cautions=cautions, unused=unused)
    return replace(patients, sample=sample)


def _require_recovery(patients: Patients) -> None:
    low, dataset = patients.started_low, patients.dataset
    if patients_in(dataset.labels[low], dataset.patients[low], 2).min() < FEWEST:
        raise InputError(
            f"Of the patients whose {patients.baseline_gain} was below "
            f"{patients.event.cut_off:.2f}, fewer than {FEWEST} recovered, or fewer than {FEWEST} "
            "did not, so recovery cannot be studied. Those who started above it had nothing to "
            "recover from."
        )


def _baseline(columns: Sequence[Column], follow_up: Column, event: Event) -> Column | None:
    """The one baseline gain whose name is most like the follow-up's."""
    if event.cut_off is None:
        return None
    own = name_parts(follow_up.name)
    likeness = {
        column: (len(name_parts(column.name) & own), -len(name_parts(column.name) - own - AT_FIRST))
        for column in columns
        if column.kind == "number" and names_a_gain(column.name) and column.known == "baseline"
    }
    best = [column for column, score in likeness.items() if score == max(likeness.values())]
    return best[0] if len(best) == 1 else None
