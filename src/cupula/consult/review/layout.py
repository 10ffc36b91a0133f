"""The structure of the review document, and its rendering as plain text or as HTML."""

import re
from collections.abc import Iterator
from pathlib import Path

from cupula.records import Record

_TERM = re.compile(r"‹([a-z0-9 ]+)›")


class Bullet(Record, frozen=True):
    """A line, and the list under it."""

    text: str
    parts: tuple["Bullet", ...] = ()


class Article(Record, frozen=True):
    """One rule, plan or regimen."""

    title: str
    name: str
    """Its name in the knowledge files, and in a site's."""
    rows: tuple[tuple[str, Bullet], ...]
    status: str = ""


class Chapter(Record, frozen=True):
    title: str
    lead: str
    items: tuple[Article, ...]


class Document(Record, frozen=True):
    version: str
    site: str
    preface: tuple[str, ...]
    chapters: tuple[Chapter, ...]


def as_html(document: Document) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup, escape

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    environment.filters["linked"] = lambda text: Markup(_TERM.sub(_link, str(escape(text))))
    return environment.get_template("document.html").render(document=document)


def _link(term: re.Match[str]) -> str:
    return f'<a href="#{term[1].replace(" ", "-")}">{term[0]}</a>'


def as_text(document: Document) -> str:
    lines = [f"CUPULA’S CLINICAL KNOWLEDGE, VERSION {document.version}", *document.preface]
    for number, chapter in enumerate(document.chapters, 1):
        lines += ["", "", f"{number}. {chapter.title.upper()}", chapter.lead]
        for place, item in enumerate(chapter.items, 1):
            name = f" [{item.name}]" if item.name else ""
            status = f" ({item.status})" if item.status else ""
            lines += ["", f"{number}.{place} {item.title}{name}{status}"]
            for label, point in item.rows:
                lines += [f"  {label}: {point.text}".rstrip(), *_bullets(point, "    ")]
    return "\n".join(lines) + "\n"


def _bullets(point: Bullet, indent: str) -> Iterator[str]:
    for part in point.parts:
        yield f"{indent}- {part.text}"
        yield from _bullets(part, f"{indent}  ")
