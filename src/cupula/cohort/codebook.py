"""A codebook: what a clinic says about the columns of its table."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec.structs import asdict, replace

from cupula.forms.words import answer_key, name_key
from cupula.records import Record

ColumnType = Literal[
    "yes_no", "ordered", "unordered", "number", "identifier", "text", "date", "ignore"
]
_LISTS = ("exclude", "missing", "dismissed")
"""The keys for the whole table that a newer codebook adds to, and does not replace."""


class CodebookEntry(Record, frozen=True, omit_defaults=True, kw_only=True):
    """All that is declared about one column. The rest is inferred from its cells."""

    name: str = ""
    """What Cupula calls the column, such as the name of one of a model's questions."""
    type: ColumnType | None = None
    text: str = ""
    role: Literal["predictor", "outcome", "time"] | None = None
    """An outcome, or the time to one, is never a predictor."""
    known: Literal["baseline", "follow_up"] | None = None
    """When its values were known. What was known only at follow-up is never a predictor."""
    codes: dict[str, str] = {}  # noqa: RUF012
    """What each value in the table stands for."""
    levels: tuple[str, ...] = ()
    """The possible answers, in order."""
    missing: tuple[str, ...] = ()
    valid: tuple[str, ...] = ()
    """Values that are real, although they look like a mistake or a code for "not known"."""
    separator: str = ""
    """For cells that list several choices. Each of the `levels` becomes a yes/no column."""
    dismissed: tuple[str, ...] = ()
    """The codes of the suggestions that do not apply to it."""
    neutral: str | None = None
    """The answer that a blank stands for."""
    blank: Literal["above"] | None = None
    """For a value that is written only on the first of its rows."""
    minimum: float | None = None
    maximum: float | None = None
    unit: str = ""
    category: str = ""
    """Its category of history."""
    alternative: str = ""
    """Names a group of columns that ask the same thing. A study keeps the most complete."""
    form: str = ""
    """Its REDCap instrument. In REDCap, a minimum or maximum only warns."""
    shown_if: str = ""
    """REDCap's branching logic, for a checkbox."""
    formula: str = ""
    """What REDCap calculates it by, even on a form that nobody opened."""

    @property
    def said(self) -> dict[str, object]:
        return {
            key: value for key, value in asdict(self).items() if value not in (None, "", (), {})
        }


class Codebook(Record, frozen=True, omit_defaults=True, kw_only=True):
    id: str | None = None
    centre: str | None = None
    sheet: str | None = None
    """The one to read, in a workbook that has it."""
    encoding: str | None = None
    """For a file that is not Unicode."""
    exclude: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """Values that mean "not known" in every column."""
    skip_rows: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """By column, the values that mark a row as not a patient."""
    same_patient: tuple[str, ...] = ()
    """Rows that agree in all these columns are one patient's."""
    dismissed: tuple[str, ...] = ()
    columns: dict[str, CodebookEntry] = {}  # noqa: RUF012
    """By the column's header in the table."""

    def entry(self, header: str) -> CodebookEntry:
        return self.columns.get(self._key(header)) or CodebookEntry()

    def with_entry(self, header: str, entry: CodebookEntry) -> Self:
        """With a column's entry replaced."""
        columns = self.columns | {self._key(header): entry}
        return replace(self, columns={key: x for key, x in columns.items() if x.said})

    def corrected(self, header: str, correction: CodebookEntry) -> Self:
        """With a correction added. Its codes and values join the earlier ones, or overrule them."""
        before = self.entry(header)
        recoded = {*map(answer_key, correction.codes)}
        codes = {code: x for code, x in before.codes.items() if answer_key(code) not in recoded}
        codes |= correction.codes
        real = recoded | {*map(answer_key, correction.valid)}
        missing = [value for value in before.missing if answer_key(value) not in real]
        renamed = {old: codes.get(code, old) for code, old in before.codes.items()}
        levels = [x if x in codes.values() else renamed.get(x, x) for x in before.levels]
        valid = [value for value in before.valid if value not in correction.missing]
        merged = {
            "codes": codes,
            "missing": _union(missing, correction.missing),
            "valid": _union(valid, correction.valid),
            "dismissed": _union(before.dismissed, correction.dismissed),
            "levels": correction.levels
            or _union(levels, correction.codes.values() if levels else ()),
        }
        return self.with_entry(header, replace(before, **correction.said | merged))

    def merged(self, newer: "Codebook") -> Self:
        """With a newer codebook added. Where the two differ, the newer one is used."""
        skipped = {x: _union(self.skip_rows.get(x, ()), new) for x, new in newer.skip_rows.items()}
        said = {key: x for key, x in asdict(newer).items() if x and key != "columns"}
        said |= {key: _union(getattr(self, key), getattr(newer, key)) for key in _LISTS}
        merged = replace(self, **said | {"skip_rows": self.skip_rows | skipped})
        known, added = {*map(name_key, self.columns)}, {}
        for header, entry in newer.columns.items():
            if name_key(header) in known:
                merged = merged.corrected(header, entry)
            else:
                added[header] = entry
        return replace(merged, columns=merged.columns | added)

    def leaving_out(self, header: str, left_out: bool = True) -> Self:
        """With a column left out or restored. All else that is said about it stays."""
        others = tuple(name for name in self.exclude if name_key(name) != name_key(header))
        codebook = replace(self, exclude=(*others, header) if left_out else others)
        if self.entry(header).type == "ignore":
            return codebook.with_entry(header, replace(self.entry(header), type=None))
        return codebook

    def _key(self, header: str) -> str:
        alike = (key for key in self.columns if name_key(key) == name_key(header))
        return header if header in self.columns else next(alike, header)


def _union(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))
