"""What a patient reads, in their language, from gettext .po files that need no compiling."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Formatter

from msgspec.structs import replace

from cupula import knowledge
from cupula.errors import InputError, suggestion
from cupula.forms.questions import Question

ENGLISH = "en"
BUNDLED = knowledge.FOLDER / "translations"
OWN_FOLDER = "CUPULA_TRANSLATIONS"
"""The environment variable that names a clinic's own .po files, which override ours."""
SITE_FOLDER = "CUPULA_KNOWLEDGE"
"""The environment variable that names a site's knowledge folder, which may hold .po files too."""


@dataclass(frozen=True)
class Translator:
    """Call it with English text. Text that has no translation stays in English."""

    language: str
    messages: Mapping[str, str]

    def __call__(self, text: str) -> str:
        return self.messages.get(text, text)

    @property
    def tag(self) -> str:
        """The language as HTML writes it: "pt-BR" for "pt_BR"."""
        return self.language.replace("_", "-")

    def question(self, question: Question) -> Question:
        """The translated question. Its unit is kept, because answers are parsed with it."""
        labels = {level: self(question.labels.get(level, level)) for level in question.levels}
        return replace(question, text=self(question.text), help=self(question.help), labels=labels)

    @property
    def notice(self) -> str:
        """To be shown on every page and sheet that is not in English."""
        _ = self
        if self.language == ENGLISH:
            return ""
        return _(
            "Translated from English by a language model, and not reviewed by a translator or a "
            "clinician. If anything is unclear, please ask."
        )


@cache
def translator(language: str = ENGLISH) -> Translator:
    files = [path for path in _files() if path.stem == language]
    if not files and language != ENGLISH:
        raise InputError(
            f"There is no translation into {language!r}. {suggestion(language, languages())}"
        )
    return Translator(language, dict(pair for path in files for pair in messages(path)))


@cache
def languages() -> dict[str, str]:
    """Each language's code, with its name in that language."""
    from babel import Locale, localedata

    codes = [ENGLISH, *sorted({path.stem for path in _files()})]
    return {
        code: str(Locale.parse(code).display_name).title() if localedata.exists(code) else code
        for code in codes
    }


def placeholders(text: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def _files() -> list[Path]:
    return [*BUNDLED.glob("*.po"), *own_files(os.environ.get(SITE_FOLDER))]


def own_files(site: Path | str | None) -> list[Path]:
    own = os.environ.get(OWN_FOLDER)
    if own and not Path(own).is_dir():
        raise InputError(f"{OWN_FOLDER} names {own}, which is not a folder.")
    return [path for folder in (own, site) if folder for path in sorted(Path(folder).glob("*.po"))]


def messages(path: Path) -> Iterator[tuple[str, str]]:
    from babel.messages.pofile import PoFileError, read_po

    try:
        with path.open(encoding="utf-8-sig") as file:
            catalogue = read_po(file, abort_invalid=True)
        for message in catalogue:
            if message.id and message.string and not message.fuzzy:
                english, translated = str(message.id), str(message.string)
                if placeholders(translated) != placeholders(english):
                    raise ValueError(
                        f"line {message.lineno} must keep the {{names}} of {english!r}"
                    )
                yield english, translated
    except (PoFileError, ValueError) as error:
        raise InputError(f"{path} is not a usable UTF-8 .po file: {error}.") from None
