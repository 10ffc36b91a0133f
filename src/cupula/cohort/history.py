"""The categories of history that a registry's columns can be linked to."""

import tomllib
from collections.abc import Mapping
from functools import cache

from cupula import knowledge


@cache
def history_categories() -> dict[str, dict[str, str]]:
    """By main category, the title of each of its parts, by key."""
    return tomllib.loads((knowledge.FOLDER / "history_categories.toml").read_text("utf-8"))


def history_coverage(links: Mapping[str, str]) -> dict[str, tuple[list[str], list[str]]]:
    """By main category, the parts that some column is linked to, and the parts that none is."""
    linked = {*links.values()}
    return {
        category: (
            [title for key, title in parts.items() if key in linked],
            [title for key, title in parts.items() if key not in linked],
        )
        for category, parts in history_categories().items()
    }
