"""Reads a free-text list of medicines, and says which medicines and classes the patient takes.

Every word must be recognised, as a name, a salt, a dose or a direction. Any other word could be a
medicine, so it is reported, and the list can then no longer show that a medicine is not taken.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

import msgspec

from cupula import knowledge
from cupula.forms import formulary
from cupula.forms.formulary import Words
from cupula.forms.questions import Answers
from cupula.records import Record

QUESTION = "medicines"
MOST_WORDS_IN_A_NAME = 5
_ROUTES = knowledge.read("medicines/classes")["routes"]
_PIECE = re.compile(r"(?:\([^()\r\n]*\)|[^;,•\r\n]|(?<=\d),(?=\d))+")
"""The text up to a separator. A comma in brackets or in a number does not separate."""
_CLAUSE = re.compile(r"\([^()]*\)|(?:[^(.]|\.(?! ))+\.?")
"""A sentence, or what is in brackets."""
_OPENING = re.compile(r"^(\d{1,2}[.)]|[-*–]|(\w+ )?(allerg|medi[ck])\w*:) ", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_MAKER = re.compile(r"\([^()]{1,60} (Ltd|Limited|Plc|GmbH|Inc)\.?\)", re.IGNORECASE)
_JOINERS = frozenset(("/", "+", "&", "and", "und"))
_NAMING = frozenset(("name", "salt_or_name", "unspecified", "unknown"))
_NOT_CURRENT = frozenset(("stopped", "allergy"))
_CONTINUING = frozenset(("direction", "unit", "as_needed", "stopped"))
"""A line with one of these, and no name, belongs to the medicine above it."""
_ALSO_ILLNESSES = frozenset(("eye", "ear", "skin", "airways", "none", "allergy", "allergen"))
Section = Literal["current", "stopped", "allergy"]


class Medicine(Record, frozen=True, kw_only=True):
    """One entry of a list."""

    given: str
    name: str | None
    """Generic, with " + " between the parts of a combination. None if it is not recognised."""
    classes: tuple[str, ...]
    generics: tuple[str, ...]
    route: str = ""
    """For a topical medicine that acts only locally: eye, ear, skin or airways."""
    as_needed: bool = False
    maybe_stopped: bool = False
    """The entry or its heading says stopped, allergic or similar, so it may not be taken."""
    allergy: bool = False
    """The entry or its heading says allergic or intolerant."""
    unrecognised: tuple[str, ...] = ()
    """Words that could be another medicine."""
    suggestions: tuple[str, ...] = ()
    """Near spellings of those words. They are shown to the user, and never applied."""

    @property
    def is_recognised(self) -> bool:
        return (self.name is not None or self.allergy) and not self.unrecognised

    @property
    def without_heading(self) -> str:
        """As given, but without a number, a bullet or "Allergies:" before it."""
        return _OPENING.sub("", self.given)

    @property
    def title(self) -> str:
        """Such as "timolol for the eye"."""
        name = self.name or self.without_heading
        title = f"{name} {_ROUTES[self.route]['title'] if self.route else ''}"
        status = "(allergy)" if self.allergy else "(if still taken)" if self.maybe_stopped else ""
        return f"{title.strip()} {status}".strip()

    def is_a(self, name: str) -> bool:
        return name in self.classes or (name in self.generics and not self.route)

    def counts_as(self, name: str) -> bool:
        """Whether it shows for certain that the patient takes this class or generic."""
        other_uses = TICKS.get(name, Tick()).other_uses
        return self.is_a(name) and not self.maybe_stopped and other_uses.isdisjoint(self.generics)


class Tick(Record, frozen=True):
    """How a list answers a class's question. medicines/classes.toml explains the fields."""

    most_days: bool = False
    other_uses: frozenset[str] = frozenset()


TICKS = msgspec.convert(knowledge.read("medicines/classes")["ticks"], dict[str, Tick])
"""The classes that have their own yes/no question, or tick box, such as `takes_sedative`."""
TICK_NAMES = tuple(f"takes_{name}" for name in TICKS)


class _Token(NamedTuple):
    text: str
    kind: str
    """A kind from vocabulary.toml, or "name", "number", "joiner" or "unknown"."""
    product: formulary.Product | None = None


@dataclass
class _Span:
    start: int
    end: int
    tokens: list[_Token]
    section: Section


@lru_cache(maxsize=64)  # every condition on a medicine reads the list
def read_list(text: str) -> tuple[Medicine, ...]:
    if text == "none":  # the commonest list needs no formulary
        return ()
    entries = tuple(
        _medicine(" ".join(text[entry.start : entry.end].split()), entry.tokens, entry.section)
        for entry in _entries(text)
    )
    return entries if entries or _says_none(text) else (_medicine(text.strip(), [], "current"),)


def listed(answers: Answers) -> tuple[Medicine, ...] | None:
    """The medicines on the patient's list, or None if there is no list."""
    text = answers.get(QUESTION)
    return read_list(text) if isinstance(text, str) else None


def takes(name: str, answers: Answers) -> bool | None:
    """Whether the patient takes a class or a generic, by the list or by the class's question."""
    by_list = _according_to_list(answers, name)
    tick = answers.get(f"takes_{name}") if name in TICKS else None
    return by_list if by_list or tick is None else bool(tick)


def settled(answers: Answers) -> dict[str, bool]:
    """The answers to the `takes_` questions that follow from the list."""
    if not isinstance(answers.get(QUESTION), str):
        return {}
    shown = {
        f"takes_{name}": _according_to_list(answers, name, tick.most_days)
        for name, tick in TICKS.items()
    }
    return {name: answer for name, answer in shown.items() if answer is not None}


def left_out(answers: Answers) -> list[str]:
    """The classes that were answered yes, though the list has no such medicine."""
    medicines = listed(answers) or ()
    ticked = (name for name in TICKS if answers.get(f"takes_{name}"))
    return [name for name in ticked if not any(medicine.is_a(name) for medicine in medicines)]


def _according_to_list(answers: Answers, name: str, most_days: bool = False) -> bool | None:
    if (medicines := listed(answers)) is None:
        return None
    if found := [medicine for medicine in medicines if medicine.is_a(name)]:
        regular = (each for each in found if not (most_days and each.as_needed))
        return any(each.counts_as(name) for each in regular) or None
    return False if _is_complete(str(answers[QUESTION])) and not left_out(answers) else None


@lru_cache(maxsize=64)
def _is_complete(text: str) -> bool:
    """Whether every entry is recognised, and the list says what is taken now."""
    medicines = read_list(text)
    if medicines and all(each.maybe_stopped for each in medicines) and not _says_none(text):
        return False
    return all(medicine.is_recognised for medicine in medicines)


def _says_none(text: str) -> bool:
    """True for "no regular medication"; false for "no new medication" or "Allergies: none"."""
    beside = formulary.words(knowledge.read("medicines/vocabulary")["beside_none"])
    for entry in _under_headings(text):
        rest = [token for token in entry.tokens if token.text not in beside]
        if entry.section == "current" and rest and all(token.kind == "none" for token in rest):
            return True
    return False


def _entries(text: str) -> list[_Span]:
    """Each medicine, with the directions that follow it."""
    entries: list[_Span] = []
    for piece in _under_headings(text):
        kinds, first = _kinds(piece.tokens), piece.tokens[0].kind
        names_nothing = kinds.isdisjoint(_NAMING)
        if names_nothing and "no_allergy" in kinds:
            continue
        if text[: piece.start].endswith(","):
            continues = names_nothing or first == "qualifier"
        elif names_nothing and kinds & {"heading", "none"}:
            continue
        else:
            continues = names_nothing and bool(kinds & _CONTINUING or first == "number")
        if continues and entries and "allergen" not in kinds:
            entries[-1].end = piece.end
            entries[-1].tokens += piece.tokens
        else:
            entries.append(piece)
    return entries


def _under_headings(text: str) -> Iterator[_Span]:
    """Each piece, with its section. A heading covers its line or, if alone, the lines below."""
    below: Section = "current"
    section, before, is_first = below, 0, True
    for start, end in _pieces(text):
        if not (tokens := _tokens(text[start:end])):
            continue
        gap, before = text[before:start], end
        if below == "allergy" and not is_first and _BLANK_LINE.search(gap):
            below = "stopped"  # uncertain: the allergies may or may not end at the gap
        is_new_line = not start or "\n" in gap
        section = below if is_new_line else section
        label, colon, rest = text[start:end].partition(":")
        heading = _tokens(label)
        is_marked = bool(colon or is_first or _BLANK_LINE.search(gap))
        if _is_heading(heading, is_marked) and (colon or is_new_line):
            kinds = _kinds(heading)
            section = "stopped" if "stopped" in kinds else "current"
            section = "allergy" if "allergy" in kinds else section
            below = "current" if rest.strip() else section
            if is_first := not rest.strip():
                continue
        elif is_new_line and _kinds(tokens) == {"stopped"}:
            below = "stopped"  # it may refer to the medicine above, or to those below
        elif tokens[0].kind == "allergy":  # "allergic to penicillin, codeine"
            section = "allergy"
        elif _kinds(tokens).isdisjoint(_NAMING) and _kinds(tokens) & {"none", "no_allergy"}:
            below = "current"  # the section is empty
        is_first = False
        yield _Span(start, end, tokens, section)


def _is_heading(tokens: list[_Token], is_marked: bool = False) -> bool:
    """The word "stopped" alone is a heading only if marked by a colon or a blank line above."""
    kinds = _kinds(tokens) - {"filler", "initials", "joiner"}
    if "heading" in kinds:
        kinds.discard("direction")  # "Start taking these medications"
    is_plain = bool(kinds) and kinds <= {"heading", *_NOT_CURRENT}
    return is_plain and (is_marked or kinds != {"stopped"})


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    """The span of each entry. "Edoxaban (replaces warfarin)" is two, as one is stopped."""
    for piece in _PIECE.finditer(text):
        starts, named = [piece.start()], set[str]()
        has_status = _kinds(_tokens(piece[0])) & {*_NOT_CURRENT, "no_allergy"}
        for clause in _CLAUSE.finditer(text, *piece.span()) if has_status else ():
            products = (token.product for token in _tokens(clause[0]))
            generics = {name for product in products if product for name in product.generics}
            is_another = named and generics and named.isdisjoint(generics)
            label, colon, _ = clause[0].partition(":")
            is_headed = colon and clause.start() > piece.start() and _is_heading(_tokens(label))
            if is_another or is_headed:
                starts.append(clause.start())
            named |= generics
        yield from pairwise([*starts, piece.end()])


def _kinds(tokens: list[_Token]) -> set[str]:
    return {token.kind for token in tokens}


def _medicine(given: str, tokens: list[_Token], section: Section) -> Medicine:
    kinds = _kinds(tokens)
    unknown = [at for at, token in enumerate(tokens) if token.kind == "unknown"]
    products = [token.product for token in tokens if token.kind == "name" and token.product]
    products += [] if unknown else _salts_alone(tokens)
    generics = tuple(dict.fromkeys(name for product in products for name in product.generics))
    routes = [*(product.route for product in products), *(token.kind for token in tokens)]
    route = next((route for route in routes if route in _ROUTES), "")
    if "systemic" in kinds or _has_separate_doses(tokens):
        route = ""
    of_each = [_classes(generic, route) for generic in generics]
    classes = {name for names, _ in of_each for name in names}
    unspecified = [token.text for token in tokens if token.kind == "unspecified"]
    if not generics:  # beside a name, a class only describes it
        classes = {_unspecified()[phrase] for phrase in unspecified}
    unrecognised = [tokens[at].text for at in unknown]
    if len(generics) == 1:
        unrecognised += [token.text for token in tokens if token.kind == "combination"]
    # An unknown word that is joined to a name is one of its ingredients.
    is_partial = any(t.kind == "joiner" for at in unknown for t in tokens[max(at - 1, 0) : at + 2])
    return Medicine(
        given=given,
        name=" + ".join(generics) if generics and not is_partial else None,
        classes=tuple(sorted(classes)),
        generics=generics,
        route=route if all(is_local for _, is_local in of_each) else "",
        as_needed="as_needed" in kinds,
        maybe_stopped=section != "current" or bool(kinds & _NOT_CURRENT) or _is_denied(tokens),
        # An entry with directions is probably a medicine under a missing heading, not an allergy.
        allergy="allergy" in kinds or (section == "allergy" and "direction" not in kinds),
        unrecognised=tuple(dict.fromkeys(unrecognised)),
    )


def _is_denied(tokens: list[_Token]) -> bool:
    """Whether the entry denies a medicine, as in "no warfarin"."""
    return any(a.kind == "none" and b.kind in ("name", "unspecified") for a, b in pairwise(tokens))


def _has_separate_doses(tokens: list[_Token]) -> bool:
    """In "heparin 5000 units and ibuprofen gel" the route applies to only one of the two."""
    marks = {"name": "n", "number": "1"}
    shape = "".join("/" if token.text == "/" else marks.get(token.kind, "") for token in tokens)
    return bool(re.search("n1+n", shape))


def _salts_alone(tokens: list[_Token]) -> Iterator[formulary.Product]:
    """Potassium is a medicine in "potassium chloride", and only a salt in "losartan potassium"."""
    for _, between_joiners in groupby(tokens, key=lambda token: token.kind == "joiner"):
        part = list(between_joiners)
        if "name" not in _kinds(part):
            yield from [token.product for token in part if token.product][:1]


def _classes(generic: str, route: str) -> tuple[frozenset[str], bool]:
    """A generic's classes when given by this route, and whether it then acts only locally."""
    classes = formulary.classes()[generic]
    local = _ROUTES.get(route)
    if not local or (names := {generic, *classes}).isdisjoint(local["local"].split(", ")):
        return classes, False
    return frozenset(new for old, new in local.get("becomes", {}).items() if old in names), True


def _tokens(text: str) -> list[_Token]:
    """The longest known phrase at each place, from left to right."""
    words, known = formulary.words(_MAKER.sub(" ", text)), _vocabulary()
    tokens: list[_Token] = []
    at, is_purpose = 0, False
    while at < len(words):
        phrases = (words[at : at + length] for length in range(MOST_WORDS_IN_A_NAME, 0, -1))
        phrase = next((phrase for phrase in phrases if phrase in known), words[at : at + 1])
        at += len(phrase)
        token = known.get(phrase) or _classify_unlisted(phrase[0])
        is_purpose = is_purpose or token.kind == "purpose"
        following = words[at : at + 2]
        is_illness = token.kind == "unknown" and not _may_be_a_name(token.text, following)
        # What follows "for" names an illness: "for eye infection" does not give a route.
        names_illness = is_purpose and (is_illness or token.kind in _ALSO_ILLNESSES)
        # "Allergy" can be part of a brand, as in "Benadryl Allergy 25 mg".
        in_brand = token.kind == "allergy" and tokens and tokens[-1].product and _is_dose(following)
        tokens.append(_Token(token.text, "filler") if names_illness or in_brand else token)
    if all(len(word) < 3 for word in words):  # initials are ignored only beside longer words
        return [t._replace(kind="unknown") if t.kind == "initials" else t for t in tokens]
    return tokens


def _classify_unlisted(word: str) -> _Token:
    if word in _JOINERS:
        return _Token(word, "joiner")
    if word[0].isdigit() or word == "#":
        return _Token(word, "number")
    known = _vocabulary()
    for salt in _salts():  # German joins them: Metoprololsuccinat
        if word.endswith(salt) and (name := known.get((word.removesuffix(salt),))) and name.product:
            return name
    return _Token(word, "initials" if len(word) < 3 and word.isascii() else "unknown")


def _may_be_a_name(word: str, following: Words) -> bool:
    """Whether an unknown word could be a medicine, judging by its ending or a dose after it."""
    endings = tuple(knowledge.read("medicines/vocabulary")["endings"].split())
    return word.endswith(endings) or _is_dose(following)


def _is_dose(words: Words) -> bool:
    unit = _vocabulary().get(words[1:2])
    return unit is not None and unit.kind == "unit"


@cache
def _unspecified() -> dict[str, str]:
    """The class that each phrase such as "blood thinner" stands for."""
    phrases = knowledge.read("medicines/vocabulary")["unspecified"]
    return {phrase: name for name, text in phrases.items() for phrase in _phrases(text)}


def _phrases(text: str) -> list[str]:
    return [" ".join(formulary.words(phrase)) for phrase in text.split(",")]


@cache
def _salts() -> list[str]:
    return str(knowledge.read("medicines/formulary")["salts"]).split()


@cache
def _vocabulary() -> dict[Words, _Token]:
    kinds = knowledge.read("medicines/vocabulary")["kinds"]
    of_phrase = {phrase: kind for kind, text in kinds.items() for phrase in _phrases(text)}
    of_phrase |= dict.fromkeys(_salts(), "salt") | dict.fromkeys(_unspecified(), "unspecified")
    known = {tuple(phrase.split()): _Token(phrase, kind) for phrase, kind in of_phrase.items()}
    for name, product in formulary.products().items():
        is_salt = name in known and known[name].kind == "salt"
        known[name] = _Token(" ".join(name), "salt_or_name" if is_salt else "name", product)
    return known
