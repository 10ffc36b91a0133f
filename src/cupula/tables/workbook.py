"""Excel and OpenDocument workbooks. calamine reads the cells, and the XML tells what it omits."""

import io
import re
import zlib
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import python_calamine as calamine

from cupula.errors import InputError, listing, suggestion
from cupula.files import MEGABYTE
from cupula.forms.words import name_key
from cupula.tables import limits
from cupula.tables.cells import Cells
from cupula.tables.grid import Grid
from cupula.tables.layout import below_header

_DAMAGE = (calamine.CalamineError, BadZipFile, zlib.error, SyntaxError, KeyError, RuntimeError)
_ODS_CELLS, _XLSX_BOOK = "content.xml", "xl/workbook.xml"
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3}\d{1,9})"([^<>]*)><f[^<>]*>(?:[^<]*</f>)?(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)


def read_workbook(data: bytes, source: str, wanted: str | None, usual: str | None) -> Grid:
    """The `wanted` sheet must exist. The `usual` one is read if it does."""
    try:
        archive = _checked_archive(data, source)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        pages = {x: _page(book, archive, x, source) for x in _sheets(book, source, wanted, usual)}
    except _DAMAGE as error:
        raise InputError(
            f"{source} is damaged, has a password or is not a workbook ({error}). Save it again "
            "as xlsx or CSV."
        ) from None
    tables = [x for x, page in pages.items() if sum(c.filled.sum() > 1 for c in page) > 1]
    tables = tables or [name for name, page in pages.items() if page]
    if len(tables) > 1:
        names = listing([*map(repr, tables)])
        raise InputError(f"{source} has data on several sheets: {names}. Choose one with --sheet.")
    grid = replace(below_header(source, pages[tables[0]] if tables else []), typed=True)
    if usual and not wanted and name_key(usual) != name_key(tables[0]):
        caution = f"There is no sheet {usual!r}, so the only sheet with data was read."
        return replace(grid, cautions=(*grid.cautions, caution))
    return grid


def _checked_archive(data: bytes, source: str) -> ZipFile:
    """Empty for an xls file, which is not zipped."""
    archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else ZipFile(io.BytesIO(), "w")
    if sum(member.file_size for member in archive.infolist()) > limits.UNZIPPED_BYTES:
        raise InputError(
            f"{source} unzips to more than the limit of {limits.UNZIPPED_BYTES // MEGABYTE:,} MB. "
            "Save it as CSV."
        )
    if archive.testzip():  # also catches a member that is larger than it declares
        raise BadZipFile("a part fails its checksum")
    sheets = archive.read(_ODS_CELLS) if _ODS_CELLS in archive.namelist() else b""
    if re.search(rb'rows-spanned="(?!1")', sheets):
        raise InputError(f"{source} has cells merged across rows. Unmerge them, or save as xlsx.")
    for sheet in sheets.split(b"</table:table>"):  # calamine loads them all as it opens the file
        body = sheet[sheet.find(b"<table:table-row") :]
        columns = max(_ods_repeats(row, b"columns") for row in body.split(b"</table:table-row>"))
        _check_extent(source, _ods_repeats(body, b"rows"), columns, body.count(b"value-type"))
    return archive


def _sheets(book: Any, source: str, wanted: str | None, usual: str | None) -> list[str]:
    """The sheets that could hold the table."""
    sheets = [x for x in book.sheets_metadata if x.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if named := [x for x in names if name_key(x) == name_key(wanted or usual or "/")]:
        return [x for x in named if x == wanted] or named
    if wanted:
        raise InputError(f"{source} has no sheet {wanted!r}. {suggestion(wanted, names)}")
    return [x.name for x in sheets if x.visible == calamine.SheetVisibleEnum.Visible]


def _page(book: Any, archive: ZipFile, name: str, source: str) -> list[Cells]:
    is_ods, xml = _ODS_CELLS in archive.namelist(), _xlsx_sheet(archive, name)
    # Only long column names and row numbers are looked for, which spares parsing every cell.
    letters = {b"Z", *re.findall(rb' r="([A-Z]{2,3})\d+"[^<>/]*>', xml)}
    numbers = {b"999", *re.findall(rb' r="[A-Z]{1,3}(\d{4,9})"[^<>/]*>', xml)}
    _check_extent(source, max(map(int, numbers)), max(map(_column, letters)), xml.count(b"</c>"))
    if b"</f>" in xml and (cells := _uncalculated(xml, archive.read(_XLSX_BOOK))):
        raise InputError(
            f"{source} has formulas that were never calculated, in {listing(cells)}. Open it in "
            "Excel or LibreOffice, and save it."
        )
    sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
    height, width = (last + 1 for last in sheet.end or (-1, -1))
    limits.check_size(source, height - 1, width, limits.WORKBOOK_CELLS)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    columns: list[list[Any]] = [[*column] for column in zip(*rows, strict=True)]
    for column in columns:
        if calamine.CellError in {*map(type, column)}:
            column[:] = (x.value if isinstance(x, calamine.CellError) else x for x in column)
    for (top, left), (bottom, right) in () if is_ods else sheet.merged_cell_ranges:
        if left == right < width and top <= bottom < height:  # one value, shown for several rows
            columns[left][top : bottom + 1] = [columns[left][top]] * (bottom + 1 - top)
    return [Cells.of_values(column) for column in columns]


def _check_extent(source: str, rows: int, columns: int, cells: int) -> None:
    """calamine allocates the whole rectangle, so one distant cell could cost gigabytes."""
    if rows * columns > 20 * cells + limits.EMPTY_CELLS:
        raise InputError(
            f"{source} has a cell far from its table: the sheet spans about {rows:,} rows and "
            f"{columns:,} columns. Press Ctrl+End to find it, and delete it."
        )
    limits.check_size(source, rows, columns, limits.WORKBOOK_CELLS)


def _xlsx_sheet(archive: ZipFile, name: str) -> bytes:
    if _XLSX_BOOK not in archive.namelist():
        return b""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    sheets = ElementTree.fromstring(archive.read(_XLSX_BOOK)).iterfind(".//{*}sheet")
    ids = {x.get("name"): value for x in sheets for key, value in x.items() if key.endswith("}id")}
    return archive.read("xl/" + re.sub("^/?xl/", "", targets[ids[name]]))


def _uncalculated(sheet: bytes, book: bytes) -> list[str]:
    """The formulas with no result. XlsxWriter saves 0 for each, and asks for a recalculation."""
    formulas = _FORMULA.findall(sheet)
    all_zero = re.search(rb'fullCalcOnLoad="(1|true)"', book) and {x[2] for x in formulas} == {b"0"}
    return [at.decode() for at, kind, x in formulas if all_zero or not (x or b'"str"' in kind)]


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _ods_repeats(xml: bytes, axis: bytes) -> int:
    """Repeats after the last value cost nothing, so they are not counted."""
    used = xml[: xml.find(b">", xml.rfind(b"value-type")) if b"value-type" in xml else 0]
    return 1 + sum(map(int, re.findall(rb'number-%s-repeated="(\d{1,9})"' % axis, used)))
