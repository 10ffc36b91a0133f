"""What every study function does around its analysis: check, read, run, report, write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Generic

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from cupula.cohort.cohort import Cohort
from cupula.cohort.read import ReadOptions, TableSource, open_cohort
from cupula.cohort.recodings import recoding_of, with_recodings
from cupula.cohort.suggest.settle import Use, settled
from cupula.files import PathLike, check_folder, write_folder
from cupula.models.model import Model, Recoding
from cupula.progress import Progress, silent
from cupula.records import to_json
from cupula.reports.page import Report
from cupula.studies import folder
from cupula.studies.disclosure import with_rare_texts_pooled
from cupula.studies.gate import shared_model, shared_results
from cupula.studies.outcome import value_for
from cupula.studies.results import Definition, Findings, PatientFile, R, Settings
from cupula.studies.subgroups import AGE, SEX

DEMONSTRATION = "A demonstration, fitted to simulated patients. Not for use with real ones."


class StudyOptions(ReadOptions, total=False):
    """The keywords that every study takes, beside those for reading its table."""

    out: PathLike | None
    """The folder to write to. Without one, nothing is written."""
    force: bool
    """Write even over files that are not an earlier study's."""
    accept_suggestions: bool
    """Take the first answer of each suggestion about the table, where it would otherwise stop."""
    seed: int
    real: bool
    patient_level: bool
    """Also make the files that show single patients."""
    progress: Progress


@dataclass(frozen=True)
class Study(Generic[R]):
    """A finished study: its numbers, its model if it has one, and its report."""

    results: R
    model: Model | None = field(repr=False)
    patient_files: Mapping[str, PatientFile] = field(repr=False)
    """Empty, unless they were asked for."""
    _inputs: tuple[object, ...] = field(repr=False)

    @cached_property
    def shared(self) -> R:
        """The results as the files hold them: a count of under five patients is None."""
        return shared_results(self.results)

    @cached_property
    def report(self) -> Report:
        module = import_module(f"cupula.studies.{self.results.study}.report")
        report: Report = module.draw(self.shared, self.model)
        return report

    def files(self) -> dict[str, str]:
        """The figures, the results, the model and the report, by file name."""
        files = {f"{folder.FIGURES}/{name}.svg": svg for name, svg in self.report.figures.items()}
        files[folder.RESULTS] = to_json(self.shared)
        if self.model:
            files[folder.MODEL] = to_json(self.model)
        if own := self.patient_files:
            files |= {f"{folder.PATIENT_LEVEL}/{name}": file.text for name, file in own.items()}
            files[folder.NOTICE] = folder.notice({name: file.holds for name, file in own.items()})
        return files | {folder.REPORT: self.report.html}

    def write(self, out: PathLike, *, force: bool = False) -> None:
        """Write those files into a folder, in place of any earlier study's."""
        write_folder(Path(out), {folder.MODEL: None, **self.files()}, self._inputs, force)

    def __repr__(self) -> str:
        return f"<Study: {self.results.conclusion}>"


def run_study(
    table: TableSource,
    analyse: Callable[[Cohort, Settings], Findings[R]],
    options: StudyOptions,
    asked: Definition = Definition(),  # noqa: B008  (it is frozen)
    *,
    binary: bool = False,
    model: Model | None = None,
    model_source: object = None,
    predictors: Sequence[str] | None = None,
    also: Sequence[str | None] = (),
    tests: Mapping[str, object] = {},
) -> Study[R]:
    """`asked` and the keywords say what the analysis reads from the table.

    That is its outcome (an event, if `binary`); the `predictors` (None for every column) and the
    questions of a `model`, whose `model_source` is never written over; and `also` other columns.
    `tests` gives the positive result of each test under study. The analysis gets those columns
    with their rare texts, and must never quote them.
    """
    reading = options.copy()
    out, progress = reading.pop("out", None), reading.pop("progress", silent)
    force, patient_level = reading.pop("force", False), reading.pop("patient_level", False)
    settings = Settings(reading.pop("seed", 0), reading.pop("real", False), progress)
    accept = reading.pop("accept_suggestions", False)
    inputs = (table, options.get("codebook"), model_source)
    if out is not None:  # before the long part, so that a mistake is reported at once
        check_folder(Path(out), (folder.REPORT, folder.RESULTS, folder.MODEL), inputs, force)

    progress("Reading the table", 0, 1)
    cohort = open_cohort(table, **reading)  # type: ignore[misc]
    cohort = with_recodings(cohort, model) if model else cohort
    outcome, event = asked.outcome, asked.event
    events = {name: str(positive) for name, positive in tests.items() if positive is not None}
    if outcome and (binary or tests or asked != Definition(outcome)):
        if model and event is None:
            event = value_for(cohort, outcome, model.classes, 1)
        events[outcome] = "yes" if event is None else str(event)
    use = Use(
        outcome,
        binary,
        events,
        asked.follow_up,
        asked.time,
        predictors,
        also=(*also, *AGE, *SEX),
        questions=model.questions if model else (),
        censoring=asked.horizon is not None,
    )
    cohort = settled(cohort, use, accept)
    recodings = {column.name: recoding_of(cohort, column) for column in use.columns(cohort)}
    cohort = with_rare_texts_pooled(cohort, outcome, event, model, [*tests])
    progress("Reading the table", 1, 1)
    # Cores go to whole resamples. Threaded algebra would also make the sums depend on their number.
    with threadpool_limits(1):
        found = analyse(cohort, settings)
        patient_files = dict(found.patient_files()) if patient_level else {}
    model = found.model and _to_save(found.model, recodings)
    study = Study(_with_recodings(found.results, recodings), model, patient_files, inputs)
    if patient_level:
        exact = PatientFile("the results, with no count withheld.", to_json(study.results))
        patient_files["results.json"] = exact
    if out is not None:
        progress("Writing the report", 0, 1)
        study.write(out, force=force)
        progress("Writing the report", 1, 1)
    return study


def _with_recodings(results: R, recodings: dict[str, Recoding]) -> R:
    """The methods state every recoding."""
    if stated := [f"In {name}, {x.in_words}." for name, x in recodings.items() if x.in_words]:
        preparation = " ".join([results.methods.get("7", ""), *stated]).strip()  # TRIPOD+AI item 7
        return replace(results, methods=results.methods | {"7": preparation})
    return results


def _to_save(model: Model, recodings: dict[str, Recoding]) -> Model:
    """With its own questions' recodings, and a warning if its patients were simulated."""
    if model.provenance.cohort == "simulated":
        model = replace(model, intended_use=DEMONSTRATION)
    asked = {question.name for question in model.questions}
    own = {name: x for name, x in recodings.items() if name in asked and x != Recoding()}
    return shared_model(replace(model, recodings=model.recodings | own))
