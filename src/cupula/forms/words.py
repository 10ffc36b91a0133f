"""The usual spellings of answers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

YES = frozenset({"yes", "y", "true", "t", "1", "checked", "ja", "j", "oui", "si", "sí", "sì", "sim",
                 "tak", "igen", "evet", "да", "ναι", "是", "はい", "예", "wahr", "vrai", "vero",
                 "verdadero", "verdadeiro", "waar", "+", "✓", "✔"})  # fmt: skip
NO = frozenset({"no", "n", "false", "f", "0", "unchecked", "nein", "non", "nee", "nej", "não",
                "nei", "nao", "nie", "nem", "hayır", "hayir", "нет", "όχι", "否", "いいえ",
                "아니요", "falsch", "faux", "falso", "onwaar", "-"})  # fmt: skip
FINDINGS = dict.fromkeys(("present", "positive", "pos", "positiv", "positif", "positivo"), True)
FINDINGS |= dict.fromkeys(("absent", "negative", "neg", "negativ", "négatif", "negativo"), False)
BLANK = r"|n/?a|n\.a\.?|#n/a|#null!|<na>|nan|nat|null|\\n|[.?–—]|--+|\[not completed\]"
"""Marks of an empty cell. "None" is an answer."""
REDCAP_MISSING = ("UNK", "NI", "NASK", "ASKU", "NAV", "NAVU", "MSK")
UNKNOWN = "|".join((
    *map(str.lower, REDCAP_MISSING),
    r"unknown|not known|(do not|don['’]?t) know|dk|unsure|not sure|missing|n\.?d\.?|n/[kd]",
    r"not (done|asked|answered|applicable|available|measured|recorded|stated|tested|performed)",
    r"not (assessed|examined|evaluated|documented|reported|specified|collected)",
    r"refused|no answer|no information|masked|(asked|temp) (unknown|declined)",
    r"k\.\s?a\.?|keine angabe|unbekannt|fehlend|wei(ß|ss) nicht|nicht (erhoben|bekannt)",
    r"inconnu|(je ne sais|ne sait) pas|non renseigné|desconocido|no (lo sé|sé|sabe)",
    r"sconosciuto|non (lo so|so|sa)|onbekend",
)).replace(" ", "[ _-]")  # fmt: skip
"""Empty among numbers or yes and no, but an answer of its own among other words, as MSK can be."""
INDETERMINATE = re.compile(
    r"indetermin\w*|equivocal|inconclusive|uninterpretable|unclear|uncertain|borderline|invalid"
    r"|non.?diagnostic|not (interpretable|possible|tolerated)",
    re.I,
)
"""The results of a test that are neither positive nor negative."""
FORMULA_ERROR = r"#([a-z/0_]+[!?]|#+)|err:\d+"
OUTCOME_NAMES = ("diagnosis", "dx", "outcome")

SCALES = (
    ("never", "almost never", "rarely", "seldom", "occasionally", "sometimes", "often",
     "frequently", "very often", "usually", "almost always", "always"),
    ("normal", "none", "absent", "no", "minimal", "slight", "mild", "moderate", "marked", "severe",
     "very severe", "profound"),
    ("none", "very low", "low", "medium", "moderate", "high", "very high"),
    ("very poor", "poor", "fair", "good", "very good", "excellent"),
    ("never", "yearly", "monthly", "weekly", "daily"),
    ("seconds", "minutes", "hours", "days", "weeks", "months", "years"),
    ("not at all", "a little", "slightly", "somewhat", "moderately", "quite a bit", "a lot",
     "very much", "extremely"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
    ("much worse", "worse", "same", "unchanged", "better", "much better"),
    ("no", "sometimes", "yes"),
)  # fmt: skip

_SIGNS = {"<=": " le ", ">=": " ge ", "≤": " le ", "≥": " ge ", "<": " lt ", ">": " gt ",
          "+": " plus ", "ß": "ss"}  # fmt: skip


_RUN_OF_MARKS = re.compile(r"(?:[^\w\s\0-\x7f]|[\uff9e\uff9f]){30}")


def normalised(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """In linear time. Sorting accents is quadratic, so long runs are parted, as in UAX #15."""
    parted = text if text.isascii() else _RUN_OF_MARKS.sub("\\g<0>\u034f", text)
    return unicodedata.normalize(form, parted)


def answer_key(text: str) -> str:
    """What is left of an answer when letter case, spacing, a full stop and ".0" do not count."""
    if text.isascii() and text.isalnum():
        return text.lower()
    plain = " ".join(normalised("NFKC", text).replace("’", "'").casefold().split())
    return whole(re.sub(r"(?<=[^\W\d])\.$", "", plain) if plain.endswith(".") else plain)


def whole(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text) if text.endswith("0") else text


def yes_or_no(text: str) -> bool | None:
    key = answer_key(text)
    return True if key in YES else False if key in NO else FINDINGS.get(key)


def yes_and_no_among(texts: Iterable[str]) -> dict[str, bool | None]:
    """By `answer_key`, whether each of a column's texts says yes or no, given the others."""
    truths = {answer_key(text): yes_or_no(text) for text in texts if not means_unknown(text)}
    keys = truths.keys() - {"-"}
    if keys == {"f"}:  # with no T beside it, it is a sex
        return {"f": None}
    others = [key for key in keys if truths[key] is None]
    if others in (["s"], ["o"]) and "n" in keys and not keys & {"y", "j", "1"}:
        return truths | {others[0]: True}  # sí, sì, sim or oui
    if keys & (YES | NO):  # beside a "no", "negative" is something else
        return truths | dict.fromkeys(keys & FINDINGS.keys())
    return truths


def means_unknown(text: str) -> bool:
    key = answer_key(text)
    return bool(re.fullmatch(BLANK, key) or re.fullmatch(UNKNOWN, key))


def wording_key(text: str) -> str:
    """What is left of a phrase when punctuation and accents do not count either."""
    latin = all(ord(letter) < 0x250 or not letter.isalpha() for letter in text)
    return (latin and slug(text)) or answer_key(text)


def name_key(name: str) -> str:
    """What is left of a column's name when letter case and spacing do not count."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", name).casefold()


def natural_order(text: str) -> tuple[object, ...]:
    """A sort key that puts 2 before 10, and ignores letter case."""
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return 0, float(text), text
    parts = re.split(r"(\d{1,18})", answer_key(text))
    return 1, [int(part) if at % 2 else part for at, part in enumerate(parts)], text


def in_scale_order(levels: Sequence[str]) -> list[str] | None:
    """Three or more levels from least to most, if they are plainly a scale."""
    keys = {level: answer_key(level).replace("_", " ") for level in levels}
    for scale in SCALES if len(levels) > 2 else ():
        if all(key in scale for key in keys.values()):
            return sorted(levels, key=lambda level: scale.index(keys[level]))
    return None


def readable(name: str) -> str:
    words = " ".join(name.replace("_", " ").split()) or name
    return words[:1].upper() + words[1:]


def slug(text: str) -> str:
    """Text in lower-case ASCII letters, digits and single underscores."""
    text = re.sub(r"^-(?=\d)", "minus ", text.casefold())
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word)
    bare = re.sub(r"['’\u0300-\u036f]", "", normalised("NFKD", text))
    return "_".join(re.findall(r"[a-z0-9]+", bare))


def distinct(names: Iterable[str]) -> list[str]:
    """With _2, _3 and so on after each name that came before."""
    taken: dict[str, None] = {}
    last: dict[str, int] = {}
    for name in names:
        candidate = name
        while candidate in taken:
            last[name] = last.get(name, 1) + 1
            candidate = f"{name}_{last[name]}"
        taken[candidate] = None
    return list(taken)


def field_names(names: Sequence[str]) -> list[str]:
    """Question names as REDCap allows them. A form is exported, and read back, by these."""
    slugs = (slug(name)[:90].rstrip("_") for name in names)
    legal = [name if name[:1].isalpha() else f"q_{name}".rstrip("_") for name in slugs]
    return _distinct_forms(names, legal, reserved=["record_id"])


def box_name(field: str, code: str) -> str:
    """The column that REDCap exports for one choice of a checkbox."""
    return f"{field}___{re.sub('[^a-z0-9]', '_', code.lower())}"


def choice_codes(levels: Sequence[str]) -> list[str]:
    """Level names as REDCap allows them for choices, and none starting as a formula would."""
    legal = [x if re.fullmatch(r"\w+", x, re.ASCII) else slug(x) or "choice" for x in levels]
    return _distinct_forms(levels, legal)


def _distinct_forms(
    names: Sequence[str], forms: Sequence[str], reserved: Sequence[str] = ()
) -> list[str]:
    """Where two names come to the same form, the one that needed no change keeps it."""
    order = sorted(range(len(names)), key=lambda at: names[at] != forms[at])
    given = distinct([*reserved, *(forms[at] for at in order)])[len(reserved) :]
    return [form for _, form in sorted(zip(order, given, strict=True))]
