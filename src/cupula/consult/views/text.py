"""The pieces of plain text that the views share."""

from collections.abc import Iterable

BLANK = "_" * 24
"""A line to write on."""
EPONYMS = ("Epley", "Semont", "Lempert", "Gufoni", "Dix", "Menière", "Wernicke", "Weber", "Rinne")


def page(*blocks: str | Iterable[str]) -> str:
    """Blocks with a blank line between them. A block is a text or lines. Empty ones are skipped."""
    texts = (each if isinstance(each, str) else "\n".join(filter(None, each)) for each in blocks)
    return "\n\n".join(filter(None, texts)) + "\n"


def bullets(heading: str, points: Iterable[str]) -> list[str]:
    lines = [f"- {point}" for point in points if point]
    return [heading, *lines] if lines else []


def sentence(items: Iterable[str], opening: str = "", joint: str = ", ", last: str = "") -> str:
    """A list as one sentence, with the word `last` before its last item. Empty if the list is."""
    parts = [item for item in items if item]
    if not parts:
        return ""
    if last and len(parts) > 1:
        parts[-2:] = [f"{parts[-2]} {last} {parts[-1]}"]
    text = capital(f"{opening} {joint.join(parts)}".strip())
    return text if text.endswith((".", "?", "!")) else f"{text}."


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences)).strip()


def headed(heading: str, *sentences: str) -> str:
    """A paragraph after its heading. Without any sentence, the heading is left out too."""
    return paragraph(heading, *sentences) if any(sentences) else ""


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def lower(text: str) -> str:
    """With a lower-case first letter, unless it starts with an abbreviation or a person's name."""
    is_kept = text[1:2].isupper() or text[1:2].isdigit() or text.startswith(EPONYMS)
    return text if is_kept else text[:1].lower() + text[1:]
