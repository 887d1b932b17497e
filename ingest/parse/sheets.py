"""A table as people and spreadsheets save it: CSV, TSV or a workbook's tab, with its headings somewhere near the top.

with open_sheet(path, {"test_file", "test_name", "status"}) as sheet:
    sheet.need("test_file", "test_name")
    for row in sheet.rows:
        print(row.line, row.cells["test_name"])
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.files import from_csv_cell
from parity.ingest.parse import workbooks
from parity.ingest.parse.sheet_text import text_of

_SEPARATORS = ",\t;|"
_TITLE_LINES = 200  # searched for the headings
_LONGEST_CELL = 1 << 30
_FEWEST_HEADINGS = 2  # a test, and something said of it
# sep=; and "sep=;",,, as Excel reads and saves that first line
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# A line, with its end if it has one
_LINE = re.compile(r".*\n|.+")
_END = "\ufdd0"  # read after the last line: a cell that swallows it has a quote that was never closed

_Numbered = tuple[int, list[str]]  # the line on which a row starts, and its cells


class SheetRow(NamedTuple):
    line: int  # where it starts
    cells: dict[str, str]  # by heading: trimmed, without formula quoting, and '' where the row is short
    overflows: bool  # it has text beyond the last heading, so its cells may have shifted
    spare: dict[int, str]  # by column from 0: the text under a blank heading, or under a heading's second use


@dataclass
class Sheet:
    path: Path
    headings: list[str]  # as `heading_key` writes them
    rows: Iterator[SheetRow]  # without blank rows and repeats of the headings
    tab: str | None = None  # of a workbook
    other_tabs: list[str] = field(default_factory=list)  # that have known headings too
    guessed_encoding: str | None = None

    def need(self, *headings: str) -> None:
        if missing := [heading for heading in headings if heading not in self.headings]:
            raise self.lacks(", ".join(missing))

    def lacks(self, columns: str) -> ParityError:
        found = ", ".join(heading[:40] for heading in self.headings[:20] if heading)
        name = f"{self.path}, tab {self.tab}," if self.tab else self.path
        return ParityError(f"{name} has no column {columns}. Add or rename one. Its headings read: {found}")


class _Headings(NamedTuple):
    """A row that might be the headings."""

    known: int  # how many of its cells are known headings
    place: int
    keys: list[str]

    @classmethod
    def of(cls, place: int, cells: Sequence[str], known: Collection[str]) -> _Headings:
        spellings = {key.replace("_", ""): key for key in known}
        keys = [spellings.get(key.replace("_", ""), key) for key in (heading_key(cell[:200]) for cell in cells)]
        return cls(len(set(keys) & set(known)), place, keys)

    def merit(self) -> tuple[int, int, int]:
        return self.known, -self.place, len(self.keys)


def heading_key(text: str) -> str:
    """Returns a heading's key: `Test File`, `TestFile` and `TEST-FILE:` are all test_file."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).lower()))


@contextmanager
def open_sheet(
    path: Path, known: Collection[str], tab: str | None = None, encoding: str | None = None
) -> Iterator[Sheet]:
    """Yields the sheet. Its headings are the early row with the most `known` ones, under any separator and in any tab."""
    if path.is_dir():
        raise ParityError(f"{path} is a folder. Give the path of a workbook, or of a CSV or TSV file.")
    is_workbook = path.suffix.lower() in workbooks.SUFFIXES
    if tab and not is_workbook:
        raise ParityError(f"{path} is not named as a workbook, so it has no tab {tab}. Leave out --tab.")
    try:
        yield _workbook_sheet(path, known, tab) if is_workbook else _text_sheet(path, known, encoding)
    except MemoryError:
        raise ParityError(f"{path} does not fit in memory. Split it into smaller sheets.") from None


def _workbook_sheet(path: Path, known: Collection[str], name: str | None) -> Sheet:
    tabs = {tab.name: tab for tab in workbooks.tabs_of(path) if any(map(any, tab.rows))}
    if not tabs:
        raise ParityError(f"{path} is empty. Check the path.")
    headings = {
        tab.name: max(
            (_Headings.of(place, cells, known) for place, cells in enumerate(tab.rows[:_TITLE_LINES])),
            key=_Headings.merit,
        )
        for tab in tabs.values()
        if name is None or tab.name.strip().lower() == name.strip().lower()
    }
    if not headings:
        raise ParityError(f"{path} has no tab {name} with anything in it. Its tabs are: {', '.join(tabs)}.")
    # A hidden tab is likely to be an old copy, and one with only headings a template.
    fitting = [
        each
        for each, own in headings.items()
        if own.known >= _FEWEST_HEADINGS and tabs[each].visible and len(tabs[each].rows) > own.place + 1
    ]
    best = max(fitting or headings, key=lambda each: headings[each].known)
    if len(tied := [each for each in fitting if headings[each].known == headings[best].known]) > 1:
        raise ParityError(f"{path} has several tabs that could be the one: {', '.join(tied)}. Choose with --tab.")
    _, place, keys = headings[best]
    body = enumerate(tabs[best].rows_from(place + 1), place + 2)
    return Sheet(path, keys, _rows(body, keys), best, [each for each in fitting if each != best])


def _text_sheet(path: Path, known: Collection[str], encoding: str | None) -> Sheet:
    text, guessed = text_of(path, encoding)
    csv.field_size_limit(_LONGEST_CELL)
    lines = (line[0].lstrip("\ufeff") for line in _LINE.finditer(text))
    head = list(islice(lines, _TITLE_LINES))
    if not any(line.strip() for line in head):
        raise ParityError(f"{path} is empty. Save the sheet again.")
    declared = _DECLARED_SEPARATOR.fullmatch(head[0])
    separators = declared[1] if declared and declared[1] not in '" ' else _SEPARATORS
    candidates = [
        (_Headings.of(place, next(_split([line[:20_000]], separator)), known), separator)
        for place, line in enumerate(head)
        if line.strip() and not (declared and place == 0)
        for separator in separators
    ]
    (_, place, keys), separator = max(candidates, key=lambda each: each[0].merit(), default=(_Headings(0, 0, []), ","))
    body = _numbered(path, chain(head[place + 1 :], lines, [_END]), separator, first_line=place + 2)
    return Sheet(path, keys, _rows(body, keys), guessed_encoding=guessed)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _numbered(path: Path, lines: Iterable[str], separator: str, first_line: int) -> Iterator[_Numbered]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first_line
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise ParityError(f"{path}, line {line}: a quote is never closed. Close it, or save the sheet again.")
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ParityError(f"{path}, line {line}: {error}. Save the sheet as CSV again.") from None


def _rows(body: Iterable[_Numbered], headings: list[str]) -> Iterator[SheetRow]:
    width = len(headings)
    places = {heading: place for place, heading in reversed(list(enumerate(headings))) if heading}
    places = dict(sorted(places.items(), key=lambda each: each[1]))
    spares = sorted(set(range(width)) - set(places.values()))
    # Few rows repeat the headings, so one cell is glanced at before all are compared.
    first = min(places.values(), default=0)
    letters = "".join(headings[first : first + 1]).replace("_", "")
    for line, raw in body:
        cells = list(map(str.strip, raw)) + [""] * (max(width, 1) - len(raw))
        may_repeat = len(letters) <= len(cells[first]) <= len(letters) + 4 and cells[first][:3].lower() == letters[:3]
        if any(cells) and not (may_repeat and _repeats(cells, places)):
            if "\0'" in "\0" + "\0".join(cells):  # rare, and a call for each cell would double the time
                cells = list(map(from_csv_cell, cells))
            own = dict(zip(places, map(cells.__getitem__, places.values()), strict=True))
            spare = {place: cells[place] for place in spares if cells[place]}
            yield SheetRow(line, own, any(cells[width:]), spare)


def _repeats(cells: list[str], places: dict[str, int]) -> bool:
    """Returns whether the row repeats the headings, as in sheets that were pasted together."""
    return all(heading_key(cells[place]).replace("_", "") == key.replace("_", "") for key, place in places.items())
