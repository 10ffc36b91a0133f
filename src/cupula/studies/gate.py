"""The last step of the disclosure gate: a study's results and model as its shared files hold them.

Each count of one to four patients becomes None. The rules match on a record's type or a field's
name, at any depth, so they also cover a new study.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cupula.errors import listing
from cupula.evaluate.dataset import Flow, LeftOut
from cupula.evaluate.decision import DecisionCurve
from cupula.evaluate.diagnosis import Rates
from cupula.models.model import Model
from cupula.reports.flow import SharedFlow
from cupula.studies.disclosure import is_few
from cupula.studies.lost import Lost, few_lost
from cupula.studies.results import R


def shared_results(results: R) -> R:
    lost = getattr(results, "lost", None)
    gated: R = _gated(results)
    if lost and is_few(lost.patients):
        gated = replace(gated, cautions=(few_lost(results.patients), *gated.cautions))
    return replace(gated, flow=_flow(results.flow, lost.patients if lost else 0))


def shared_model(model: Model) -> Model:
    """A model's counts cannot be None, so a class with a small count is left out of them."""
    counts = {name: n for name, n in model.provenance.class_counts.items() if not is_few(n)}
    return replace(model, provenance=replace(model.provenance, class_counts=counts))


def _gated(value: Any) -> Any:
    if isinstance(value, Lost) and is_few(value.patients):
        return None
    if isinstance(value, DecisionCurve):
        return _decision_curve(value)
    if isinstance(value, Rates) and is_few(value.patients):
        blank: dict[str, Any] = dict.fromkeys(value.__struct_fields__[1:])
        return replace(value, **blank | {"intervals": {}})
    if isinstance(value, Struct):
        fields = {name: getattr(value, name) for name in value.__struct_fields__}
        changed = {name: _RULES.get(name, _gated)(field) for name, field in fields.items()}
        return replace(value, **changed)
    if isinstance(value, tuple):
        return tuple(map(_gated, value))
    if isinstance(value, dict):
        return {key: _gated(each) for key, each in value.items()}
    return value


def _counts(value: Any) -> Any:
    """A count, or counts by name. A share or a text is left as it is."""
    if isinstance(value, dict):
        return {key: _counts(each) for key, each in value.items()}
    return None if type(value) is int and is_few(value) else value


def _confusion(rows: tuple[tuple[float, ...], ...]) -> Any:
    """Its cells are means over the repeats of cross-validation."""
    return tuple(tuple(None if is_few(cell) else cell for cell in row) for row in rows)


def _decision_curve(curve: DecisionCurve) -> DecisionCurve:
    model, standardised = (
        tuple(x if at in curve.shown else None for at, x in zip(curve.thresholds, own, strict=True))
        for own in (curve.model, curve.standardised)
    )
    return replace(curve, model=model, standardised=standardised)


def _subgroups(groups: tuple[Any, ...]) -> Any:
    """If one count of declined patients is small, withhold all, or subtraction would reveal it."""
    if any(is_few(getattr(group, "declined", 0)) for group in groups):
        groups = tuple(replace(group, declined=None) for group in groups)
    return _gated(groups)


def _bands(bands: tuple[Any, ...]) -> Any:
    """Drop each band of under five patients, and the next smallest band too."""
    sizes = [getattr(band, "patients", 0) for band in bands]
    if not any(map(is_few, sizes)):
        return bands
    next_smallest = min((size for size in sizes if size and not is_few(size)), default=0)
    return tuple(band for band, size in zip(bands, sizes, strict=True) if size > next_smallest)


def _flow(flow: Flow, lost: int) -> SharedFlow:
    """Join the reasons whose counts add up to `lost`, if one of them is small. Any small count that
    remains is withheld, and so is the number of rows."""
    steps = list(flow.left_out)
    for first, last in combinations(range(len(steps) + 1), 2):
        counts = [step.patients for step in steps[first:last]]
        if sum(counts) == lost and any(map(is_few, counts)):
            reasons = listing([step.reason for step in steps[first:last]], "or")
            steps[first:last] = [LeftOut(reasons, lost)]
            break
    shown: list[Any] = [_counts(step.patients) for step in steps]
    rows: Any = None if None in shown else flow.rows
    return SharedFlow(rows, flow.included, tuple(map(LeftOut, (x.reason for x in steps), shown)))


_COUNTS = ("classes", "class_counts", "unknown_diagnoses", "declined", "declined_reasons")
_COUNTS_OF_CELLS = ("missing", "blanks", "outliers_found", "without_result")
_RULES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_COUNTS + _COUNTS_OF_CELLS, _counts),
    "bands": _bands,
    "confusion": _confusion,
    "subgroups": _subgroups,
}
