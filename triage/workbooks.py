"""The tabs of a workbook, with each cell as the text that a CSV would hold."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from parity.core.errors import ParityError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LARGEST = 1 << 30  # inflated
# The library holds a tab as a full rectangle, and aborts the process when that does not fit in memory.
_MOST_BLANKS = 5_000_000
# <c r="XFD5000" t="s">, but not <c r="XFD5000" s="1"/>, which has only a format
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>(?!</)""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """Cells of one column that show as one. Rows and columns count from 0."""

    column: int
    first_row: int
    last_row: int


class Tab(NamedTuple):
    name: str
    visible: bool
    rows: list[list[str]]  # from row 1, blank ones too
    merges: list[Merge]

    def rows_from(self, start: int) -> list[list[str]]:
        """Returns those rows, with a merged cell's text in each row that it spans and that holds anything else."""
        for column, first, last in self.merges:
            if start <= first < len(self.rows) and column < len(self.rows[first]):
                for row in filter(any, self.rows[first + 1 : last + 1]):
                    row[column] = self.rows[first][column]
        return self.rows[start:]


def tabs_of(path: Path) -> Iterator[Tab]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        ods_merges = None
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _need_small(path, archive)
                if "content.xml" in archive.namelist():
                    ods_merges = _ods_merges(path, archive.open("content.xml"))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for tab in workbook.sheets_metadata:
                if tab.typ == SheetTypeEnum.WorkSheet:
                    cells = workbook.get_sheet_by_name(tab.name, load_merged_cells=ods_merges is None)
                    if ods_merges is None:
                        merges = [Merge(left, top, bottom) for (top, left), (bottom, _) in cells.merged_cell_ranges]
                    else:
                        merges = ods_merges.get(tab.name, [])
                    rows = [
                        list(map(_text, row)) for row in cells.to_python(skip_empty_area=False, preserve_errors=True)
                    ]
                    yield Tab(tab.name, tab.visible == SheetVisibleEnum.Visible, rows, merges)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise ParityError(
            f"{path} cannot be read as a workbook ({error}). Save it again without a password, or as CSV."
        ) from None


def _need_small(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > _LARGEST:
        raise ParityError(f"{path} inflates to more than the limit of 1 GiB. Save the one tab as CSV.")
    for member in archive.namelist():
        if member.lower().endswith(".xml"):
            height, letters, filled, rest = 0, set(), 0, b""
            with archive.open(member) as xml:
                while piece := xml.read(1 << 20):
                    tags, bracket, rest = (rest[-1000:] + piece).rpartition(b"<")
                    rest = bracket + rest
                    for column, row in _FILLED_CELL.findall(tags + rest[:2]):
                        height, filled = max(height, int(row)), filled + 1
                        letters.add(column)
            _need_compact(path, height, max(map(_column_number, letters), default=0), filled)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _need_compact(path: Path, height: int, width: int, filled: int) -> None:
    if height * width > _MOST_BLANKS + 4 * filled:
        raise ParityError(
            f"{path} has a tab that reaches row {height:,} and column {width:,}, and is nearly all blank. "
            "Delete the stray cell: Ctrl+End leads towards it."
        )


def _ods_merges(path: Path, xml: IO[bytes]) -> dict[str, list[Merge]]:
    """Returns the merged cells by tab, since the library does not give them. Each tab is measured on the way."""
    merges: dict[str, list[Merge]] = {}
    own: list[Merge] = []
    row = height = width = filled = 0
    for _, element in ElementTree.iterparse(xml):
        if element.tag == f"{_ODS}table-row":
            column, rows = 0, int(element.get(f"{_ODS}number-rows-repeated", 1))
            for cell in element:
                if (span := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    own.append(Merge(column, row, row + span - 1))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if len(cell):
                    height, width, filled = row + rows, max(width, column), filled + 1
            row += rows
            element.clear()
        elif element.tag == f"{_ODS}table":
            _need_compact(path, height, width, filled)
            merges[element.get(f"{_ODS}name", "")], own = own, []
            row = height = width = filled = 0
    return merges


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # a ticket's number
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(getattr(cell, "value", cell))  # an error, such as #N/A, has one
