"""A table as people and spreadsheets save it: CSV, TSV or a workbook's tab, with its headings somewhere near the top.

with open_sheet(path, {"test_file", "test_name", "status"}) as sheet:
    sheet.need("test_file", "test_name")
    for row in sheet.rows:
        print(row.line, row.cells["test_name"])
"""

from __future__ import annotations

import codecs
import csv
import gzip
import math
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.files import encoding_of, from_csv_cell
from parity.triage import workbooks

_SEPARATORS = ",\t;|"
_TITLE_LINES = 200  # searched for the headings
_LONGEST_CELL = 1 << 30
_FEWEST_HEADINGS = 2  # a test, and something said of it
# sep=; and "sep=;",,, as Excel reads and saves that first line
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# A line, with its end if it has one
_LINE = re.compile(r".*\n|.+")
_END = "\ufdd0"  # read after the last line: a cell that swallows it has a quote that was never closed

_reader = partial(csv.reader, skipinitialspace=True)
_Numbered = tuple[int, list[str]]  # the line on which a row starts, and its cells

_LARGEST = 1 << 30
_USUAL = "cp1252"
_CODE_PAGES = [_USUAL, "cp1250", "cp1251", "gb18030", "big5", "cp932", "cp949"]
_CLEARLY_BETTER = 0.4  # in the library's measure of mess. A name or two fit most code pages equally well.
_CELL = re.compile(rb'[^,;\t\r\n"]+')
# Two bytes beyond ASCII in a row, as other scripts have and Western names and prices have not
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{2}")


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


@lru_cache(1024)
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
    text, guessed = _text_of(path, encoding)
    csv.field_size_limit(_LONGEST_CELL)
    lines = (line[0].lstrip("\ufeff") for line in _LINE.finditer(text))
    head = list(islice(lines, _TITLE_LINES))
    if not any(line.strip() for line in head):
        raise ParityError(f"{path} is empty. Save the sheet again.")
    declared = _DECLARED_SEPARATOR.fullmatch(head[0])
    separators = declared[1] if declared and declared[1] not in '" ' else _SEPARATORS
    candidates = [
        (_Headings.of(place, next(_reader([line[:20_000]], delimiter=separator)), known), separator)
        for place, line in enumerate(head)
        if line.strip() and not (declared and place == 0)
        for separator in separators
    ]
    (_, place, keys), separator = max(candidates, key=lambda each: each[0].merit(), default=(_Headings(0, 0, []), ","))
    body = _numbered(path, chain(head[place + 1 :], lines, [_END]), separator, first_line=place + 2)
    return Sheet(path, keys, _rows(body, keys), guessed_encoding=guessed)


def _numbered(path: Path, lines: Iterable[str], separator: str, first_line: int) -> Iterator[_Numbered]:
    reader, line = _reader(lines, delimiter=separator), first_line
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


def _text_of(path: Path, encoding: str | None) -> tuple[str, str | None]:
    """Returns the file's text, and the encoding if that had to be guessed."""
    data = _bytes_of(path)
    if data.startswith(b"PK\x03\x04"):
        raise ParityError(
            f"{path} is a workbook or an archive, not text. Name a workbook .xlsx, and unpack an archive."
        )
    guessed = None
    try:
        if not encoding:
            encoding = encoding_of(data)
            if encoding == "utf-8-sig" and not _is_utf8(data):
                encoding = guessed = _guess(data)
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ParityError(
            f"{path}, line {line}: not text in {encoding}. Name its encoding with --encoding, or save it as UTF-8."
        ) from None
    except LookupError:
        raise ParityError(f"{encoding} is not an encoding. Give one such as cp1252, cp1250 or gbk.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").removesuffix("\x1a"), guessed


def _bytes_of(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if path.is_file():  # measured first, and without holding any of it. A pipe cannot be.
                file.seek(_LARGEST)
                _need_no_more(path, file.read(1))
                file.seek(0)
            data = b"".join(islice(iter(lambda: file.read(1 << 20), b""), _LARGEST >> 20))
            _need_no_more(path, file.read(1))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ParityError(f"{path} is damaged ({error}). Save or download it again.") from None
    return data


def _need_no_more(path: Path, beyond_limit: bytes) -> None:
    if beyond_limit:
        raise ParityError(f"{path} is larger than the limit of 1 GiB for a sheet. Check the path.")


def _is_utf8(data: bytes) -> bool:
    """Returns whether it is UTF-8. A byte order mark settles it: one stray byte must not garble every other accent."""
    if data.startswith(codecs.BOM_UTF8):
        return True
    return b"\0" not in data[:2] and (data.isascii() or data.decode(errors="ignore").encode() == data)


def _guess(data: bytes) -> str:
    """Returns the likeliest encoding of the cells that could be another script. Names and messages would outweigh them."""
    from charset_normalizer import from_bytes

    if b"\0" in data[:2]:
        return "utf_16_le" if data[0] else "utf_16_be"
    cells = islice((cell[0] for cell in _CELL.finditer(data) if _NOT_WESTERN.search(cell[0])), 2000)
    matches = from_bytes(b" ".join(dict.fromkeys(cells)), cp_isolation=_CODE_PAGES, threshold=math.inf)
    if (best := matches.best()) is None or not best.raw:
        return _USUAL
    usual = [match for match in matches if _USUAL in match.could_be_from_charset]
    return _USUAL if usual and usual[0].chaos - best.chaos < _CLEARLY_BETTER else best.encoding
