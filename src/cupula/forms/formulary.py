"""The medicines that Cupula knows by name. It is read only once a list has been given."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from cupula import knowledge
from cupula.forms.words import normalised

Words = tuple[str, ...]

_WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)*|[/+&#]")
_LISTED = re.compile(r"\s*([^;(\n]+)(?:\(([^)]*)\))?")
_FINAL_E = re.compile(r"(?<=in|id|on|ol|at|an|en|il|im|yl)e$")
NEAR = 0.8
"""How alike two spellings must be, by difflib's ratio, for one to be offered for the other."""


class Product(NamedTuple):
    """The generic ingredients of a brand or other name."""

    generics: tuple[str, ...]
    route: str = ""
    """Set only for a brand that is made for the eye, ear, skin or airways."""


def words(text: str) -> Words:
    """Words, numbers and joining signs, without accents, letter case or British spellings."""
    letters = normalised("NFKD", re.sub("[®™]", " ", text).casefold())
    plain = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    return tuple(_WORD.findall(plain.replace("sulph", "sulf").replace("ceph", "cef")))


def _listed(text: str) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The generics and the other names of each `a + b (Brand, Brand)` in a list."""
    for generics, others in _LISTED.findall(text.strip()):
        yield tuple(generics.strip().split(" + ")), others.split(",") if others else []


@cache
def classes() -> dict[str, frozenset[str]]:
    """Each generic's groups, and the classes that they belong to."""
    found: dict[str, frozenset[str]] = {}
    for name, group in knowledge.read("medicines/formulary")["groups"].items():
        of_group = frozenset((name, *group.get("classes", ())))
        for (generic,), _ in _listed(group["names"]):
            found[generic] = found[generic] | of_group if generic in found else of_group
    return found


def knows(name: str) -> bool:
    """Whether this is a class or a generic name."""
    data = knowledge.read("medicines/classes")
    if name in data["effects"] or name in data["ticks"]:
        return True
    return name in knowledge.read("medicines/formulary")["groups"] or name in classes()


@cache
def products() -> dict[Words, Product]:
    """Every product, under each of its names and spellings."""
    data = knowledge.read("medicines/formulary")
    lists = [("", group["names"]) for group in data["groups"].values()]
    found: dict[Words, Product] = {}
    for route, text in (*lists, ("", data["combinations"]), *data["local_brands"].items()):
        for generics, others in _listed(text):
            found |= dict.fromkeys(map(words, others), Product(generics, route))
    generic = {words(name): Product((name,)) for name in classes()}
    # German drops the final e of many generic names: amlodipin, furosemid, omeprazol.
    german = {
        tuple(_FINAL_E.sub("", word) for word in name): product for name, product in generic.items()
    }
    return german | found | generic


def nearest(word: str) -> str | None:
    """The known name that a word may be a misspelling of."""
    return next(iter(get_close_matches(word, _single_words(), 1, NEAR)), None)


@cache
def _single_words() -> list[str]:
    data = knowledge.read("medicines/formulary")
    german = {_FINAL_E.sub("", name) for name in classes()} - classes().keys()
    ignored = german | {*data["salts"].split()}
    return [name[0] for name in products() if len(name) == 1 and name[0] not in ignored]
