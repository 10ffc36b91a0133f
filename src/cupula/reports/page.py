"""One self-contained HTML page, from a template and its figures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cupula.records import Estimate
from cupula.reports import flow
from cupula.reports.tripod import checklist

NO_VALUE = "–"


@dataclass(frozen=True)
class Report:
    html: str
    figures: Mapping[str, str]
    """Each figure as a standalone SVG file, by name."""


def render(
    package: str | None, figures: Mapping[str, str], results: Any, model: Any = None, **context: Any
) -> Report:
    """Fill a study's report.html, which shows a figure with `parts.figure(figures.name, …)`.

    This numbers the captions and adds the flow diagram. The diagram divides the patients by the
    context's `groups`, or else by the results' `classes` if they have any.
    """
    groups = context.get("groups") or getattr(results, "classes", {})
    boxes = flow.flow_boxes(results.flow, results.patients, groups)
    figures = {"flow": fill("flow.svg", package, boxes=boxes, layout=flow).strip(), **figures}
    inline = {name: Markup(svg) for name, svg in figures.items()}
    page = fill("report.html", package, figures=inline, results=results, model=model, **context)
    return Report(_numbered(_numbered(page, "caption", "Table"), "figcaption", "Figure"), figures)


def _numbered(page: str, tag: str, label: str) -> str:
    """Users' text is escaped, so every such tag comes from a template."""
    numbers = count(1)
    return re.sub(f"<{tag}>", lambda _: f"<{tag}><b>{label} {next(numbers)}.</b> ", page)


def fill(template: str, package: str | None = None, /, **context: Any) -> str:
    """The template is one of the shared ones, or lies in `package`."""
    return _environment(package or "cupula").get_template(template).render(context)


def percent(value: float | Estimate | None, digits: int = 0) -> str:
    if isinstance(value, Estimate):
        low, high = (f"{100 * end:.{digits}f}" for end in (value.low, value.high))
        return f"{percent(value.estimate, digits)} ({low} to {high})"
    return NO_VALUE if value is None else f"{value:z.{digits}%}"


def chance(value: float | Estimate) -> str:
    """A fitted chance is never 0% or 100%, so rounding must not make it so."""
    return re.sub(r"^100%", ">99%", re.sub(r"^0%", "<1%", percent(value)))


def decimal(value: float | Estimate | None, digits: int = 2) -> str:
    if isinstance(value, Estimate):
        estimate, low, high = (decimal(x, digits) for x in (value.estimate, value.low, value.high))
        return f"{estimate} ({low} to {high})"
    return NO_VALUE if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def thousands(count: int | None) -> str:
    """The disclosure gate makes a count of under five None."""
    return "<5" if count is None else f"{count:,}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.2g}"


def significant(value: float, digits: int) -> str:
    return f"{value:.{digits}g}".replace("-", "−")


def short_number(value: float) -> str:
    return f"{value:,.6g}".replace("-", "−")


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, ""), PackageLoader("cupula.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # each template is rendered once, so folding constants only costs time
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for each in (percent, chance, p_value, decimal, significant, short_number, thousands):
        environment.filters[each.__name__] = each
    environment.globals.update(checklist=checklist, zip=zip)
    return environment
