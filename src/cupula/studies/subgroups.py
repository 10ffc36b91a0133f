"""Subgroups of the patients, by sex, age and centre."""

from collections.abc import Iterator, Sequence

import numpy as np

from cupula.cohort import faults
from cupula.cohort.cohort import Cohort
from cupula.evaluate.groups import without_small_groups
from cupula.forms.questions import Sheet
from cupula.records import Ints, Mask
from cupula.studies.disclosure import showable

AGE, SEX = ("age", "age_years", "age_at_onset"), ("sex", "gender")
AGE_LIMITS, AGE_BANDS = (40, 60), ("under 40", "40 to 59", "60 or over")
NOT_RECORDED = "not recorded"


def background(cohort: Cohort, wanted: Sequence[Sequence[str]]) -> Sheet:
    """The wanted columns that the cohort has. Each item of `wanted` lists one column's names."""
    found = {}
    for names in wanted:
        for column in filter(None, map(cohort.find, names)):
            if column.question and not faults.cell_faults(column):
                found[column.name] = (column.question, column.codes)
                break
    codes = np.array([codes for _, codes in found.values()]).reshape(-1, cohort.rows).T
    return Sheet(tuple(question for question, _ in found.values()), codes)


def subgroups(cohort: Cohort, rows: Ints, events: Ints) -> Iterator[tuple[str, str, Mask, bool]]:
    """Each subgroup: its column, its level, its members among `rows`, and whether the disclosure
    gate lets its count of `events` be shown."""
    divisions: dict[str, tuple[Sequence[str], Ints]] = {}
    for by, names in (("sex", SEX), ("age", AGE)):
        for question in background(cohort, [names]).questions:
            column = cohort.named(question.name)
            if by == "age" and question.type == "number":
                bands = np.searchsorted(AGE_LIMITS, column.codes, side="right")
                divisions[by] = (AGE_BANDS, np.where(np.isnan(column.codes), -1, bands))
            else:
                divisions[by] = (column.classes(), column.labels(column.classes()))
    if cohort.centres is not None:
        divisions["centre"] = (cohort.centre_names, cohort.centres)
    patients = cohort.patients[rows]
    for by, (levels, positions) in divisions.items():
        groups = np.where(positions[rows] < 0, len(levels), positions[rows])
        titles, groups = without_small_groups((*levels, NOT_RECORDED), groups, patients)
        members = {titles[position]: groups == position for position in np.unique(groups)}
        shown = showable([*members.values()], events, patients)
        for (level, inside), is_shown in zip(members.items(), shown, strict=True):
            yield by, level, inside, is_shown
