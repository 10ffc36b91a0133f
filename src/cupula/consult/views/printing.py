"""A paper as plain text, or as HTML to print."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from cupula.consult.translation import translator
from cupula.consult.views.editing import Paper
from cupula.consult.views.sheets import Handout
from cupula.consult.views.text import BLANK, bullets, page

FOLDER = Path(__file__).parent
STYLESHEET = FOLDER / "sheet.css"


def as_text(handout: Handout, name: str = "", date: str = "") -> str:
    _ = translator(handout.language)
    cards = ([f"{n}. {x.title}", x.text, x.dose] for n, x in enumerate(handout.cards, 1))
    return page(
        [handout.title.upper(), handout.lead],
        f"{_('Name')}: {name or BLANK}  {_('Date')}: {date or BLANK}",
        *cards,
        *(bullets(section.heading, section.points) for section in handout.sections),
        handout.footer,
    )


def as_html(handout: Handout, name: str = "", date: str = "") -> str:
    """An article for a page that links `STYLESHEET`. A blank name or date is left to write in."""
    html: str = _macros().article(handout, name, date, translator(handout.language))
    return html


def paper_html(paper: Paper) -> str:
    return str(_macros().paper(paper))


def as_document(handouts: Iterable[Handout]) -> str:
    """A whole page, which needs no other file."""
    sheets = list(handouts)
    articles = [as_html(sheet) for sheet in sheets]
    return str(_macros().document(sheets[0], articles, STYLESHEET.read_text(encoding="utf-8")))


@cache
def _macros() -> Any:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    return environment.get_template("sheet.html").module
