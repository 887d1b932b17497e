"""The sheet of gaps: write one to fill in, and read what a sheet says of which tests.

Each exported row is marked with what it held, so that an import can tell what a person changed.
"""

from __future__ import annotations

import hashlib
import re
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.identity import class_of, dotted, module_of, name_of, verdict_config
from parity.queries.connection import Row
from parity.questions.answers import rows_by
from parity.questions.gaps.filters import NONE
from parity.questions.scope.lookup import Test, tests_spelled
from parity.questions.scope.spellings import Spelling, spelling_of
from parity.triage.entries import COMMENTS, FIELDS, REVIEW_BY, checked, dates_in, stamp
from parity.triage.spreadsheets import Sheet, SheetRow, open_sheet

MARK = "exported"
COLUMNS = (*Test._fields, "test_config", *FIELDS, "lanes", "status", "message", "issue_url", "compare_url", MARK)
_LONGEST_MESSAGE = 2000  # a spreadsheet's cell holds 32,767 characters, and more spills into the next row
_TIME = "%Y%m%dT%H%M%S%f"
# v1_20261201T093000000000_e3b0c442_e3b0c442_e3b0c442: the time, and a digest of each field. v2 has three more fields.
# It starts with a letter, so no spreadsheet takes it for a number or a date.
_MARK = re.compile(r"v[12]_(\d{8}T\d{12})((?:_[0-9a-f]{8}){3}|(?:_[0-9a-f]{8}){6})", re.IGNORECASE)

# Each column, and the headings that people give it, best first. `status` is not the state: our own sheets use it.
_HEADINGS = {
    "test_file": ("test_file", "file", "file_name", "test_module", "module"),
    "test_class": ("test_class", "class", "class_name", "test_suite", "suite"),
    "test_name": ("test_name", "test", "failed_test", "test_case", "test_id", "node_id", "name"),
    "config": ("test_config", "config"),
    "skip_reason": ("skip_reason", "reason", "category"),
    "assignee": ("assignee", "owner", "assigned_to"),
    "comments": ("comments", "comment", "notes", "note"),
    "state": ("state", "triage_state"),
    "ticket": ("ticket", "ticket_id", "jira", "jira_ticket", "jira_id"),
    "review_by": ("review_by", "review_date"),
    "message": ("message_rocm", "message_set1", "message"),
    MARK: (MARK,),
}
# #N/A from a lookup, or #NAME? from a comment that starts with a dash
_FORMULA_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")


class Mark(NamedTuple):
    exported_at: str
    digests: tuple[str, ...]  # in the order of FIELDS

    def had(self, field: str, value: str) -> bool:
        return self.digests[FIELDS.index(field)] == _digest(value)


@lru_cache(1024)  # rows that were exported alike share one
def mark_of(text: str) -> Mark | None:
    if not (match := _MARK.fullmatch(text)):
        return None
    try:
        moment = datetime.strptime(match[1].upper(), _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
    digests = match[2].lower().split("_")[1:]
    return Mark(stamp(moment), (*digests, *[_digest("")] * (len(FIELDS) - len(digests))))


def sheet_of(gaps: Sequence[Row], exported_at: datetime) -> list[list[object]]:
    """Returns its rows, under COLUMNS: one for each test and config, since triage holds for every lane."""
    lanes, time = rows_by(gaps, itemgetter(*Test._fields, "config")), f"v2_{exported_at:{_TIME}}"
    said, rows = itemgetter(*FIELDS), []
    for key, own in sorted(lanes.items()):
        gap = next((each for each in own if each["skip_reason"]), own[0])
        values, message = said(gap), (gap["message"] or "")[:_LONGEST_MESSAGE]
        facts = (" ".join([each["lane"] for each in own]), gap["status"], message, gap["issue_url"], gap["compare_url"])
        rows.append([*key, *values, *facts, "_".join([time, *[_digest(value or "") for value in values]])])
    return rows


@lru_cache(1024)
def _digest(value: str) -> str:
    """Returns a digest that outlasts a spreadsheet, which changes white space and may drop the quote before a formula."""
    return hashlib.sha256(" ".join(value.split()).lstrip("'").encode()).hexdigest()[:8]


class TriageRow(NamedTuple):
    """A row that says something."""

    line: int
    name: str
    tests: list[Test]
    config: str
    values: dict[str, str]  # by field, without the blank and the invalid ones
    invalid: dict[str, str]  # by field: what is wrong with the cell
    disputed: dict[str, list[str]]  # by field: the values of columns that disagree
    message: str | None  # None in a sheet that no program wrote
    mark: Mark | None
    why_unmatched: str | None  # it has `tests` all the same if it names one in full


class TriageSheet(NamedTuple):
    path: Path
    rows: list[TriageRow]
    tab: str | None  # of a workbook
    other_tabs: list[str]  # that have known headings too
    unread: dict[str, list[int]]  # by heading: the lines with text in a column that means nothing to us
    is_export: bool
    guessed_encoding: str | None


def read_sheet(db: sqlite3.Connection, path: Path, tab: str | None = None, encoding: str | None = None) -> TriageSheet:
    configs = [config for (config,) in db.execute("select distinct config from configs")]
    with open_sheet(path, {heading for each in _HEADINGS.values() for heading in each}, tab, encoding) as sheet:
        found = {column: [h for h in each if h in sheet.headings] for column, each in _HEADINGS.items()}
        columns = {column: each[0] for column, each in found.items() if each and column not in FIELDS}
        if "test_name" not in columns:
            raise sheet.lacks("test_name (or test, holding file::class::name)")
        if not (fields := {heading: field for field in FIELDS for heading in found[field]}):
            raise sheet.lacks("skip_reason, assignee or comments, nor state, ticket or review_by")
        is_export = MARK in columns
        # The report's sheet has many columns of its own, which nobody typed.
        is_report = columns.get("message") in ("message_rocm", "message_set1")
        ours = {*columns.values(), *(COLUMNS if is_export else sheet.headings if is_report else ())}
        rows, unread = [], defaultdict(list)
        for row in sheet.rows:
            written = defaultdict(list)
            for heading, text in _filled(sheet, row):
                if heading in fields:
                    written[fields[heading]].append(text.replace("\xa0", " "))
                elif heading not in ours:
                    unread[heading].append(row.line)
            if written or row.overflows:
                rows.append(_row(db, row, columns, written, configs))
    return TriageSheet(path, rows, sheet.tab, sheet.other_tabs, unread, is_export, sheet.guessed_encoding)


def _filled(sheet: Sheet, row: SheetRow) -> list[tuple[str, str]]:
    """Returns the heading and text of every cell that has any."""
    spare = [(sheet.headings[place] or f"column {place + 1}", text) for place, text in row.spare.items()]
    return [(heading, text) for heading, text in row.cells.items() if text] + spare


def _row(
    db: sqlite3.Connection, row: SheetRow, columns: dict[str, str], written: dict[str, list[str]], configs: list[str]
) -> TriageRow:
    cells = {column: row.cells[heading] for column, heading in columns.items()}
    spelling = _spelling(cells)
    tests, why_unmatched = _match(db, spelling)
    config = cells.get("config", "")
    config = config if config in configs else config.lower()
    config = verdict_config(config, tests[0].test_file) if tests else config
    if row.overflows:
        tests, why_unmatched = [], "it has more cells than headings, so a separator in it needs quotes"
    elif config and config not in configs and not why_unmatched:
        why_unmatched = f"no stored commit has the config {config}"
    mark, values, invalid, disputed = mark_of(cells.get(MARK, "")), {}, {}, {}
    for field in filter(written.get, FIELDS):
        try:
            typed = _values(field, tuple(written[field]), mark)
        except ParityError as error:
            invalid[field] = str(error)
            continue
        if len(typed) > 1:
            disputed[field] = typed
        else:
            values[field] = typed[0]
    name, message = "::".join(filter(None, spelling)), cells.get("message")
    return TriageRow(row.line, name, tests, config, values, invalid, disputed, message, mark, why_unmatched)


@lru_cache(1024)
def _values(field: str, cells: tuple[str, ...], mark: Mark | None) -> list[str]:
    """Returns what a field's columns say. Comments add up; otherwise a cell that was typed beats one that was exported."""
    if error := next(filter(_FORMULA_ERROR.fullmatch, cells), None):
        raise ParityError(f"{error} is a formula's error. Type the value, with ' before it if it starts with - or =.")
    if any(cell.lower() == NONE and not (mark and mark.had(field, cell)) for cell in cells):
        raise ParityError(f"{NONE} means no value, and a sheet erases nothing. Erase with: parity triage set --clear.")
    values = list(dict.fromkeys(checked(field, _date(cell, mark) if field == REVIEW_BY else cell) for cell in cells))
    if field == COMMENTS:
        return ["\n".join(values)]
    return [value for value in values if not (mark and mark.had(field, value))] or values[:1]


def _date(cell: str, mark: Mark | None) -> str:
    """Returns the cell's date. A spreadsheet rewrites dates in its country's order, even in cells that nobody touched."""
    dates = dates_in(cell)
    dates = [each for each in dates if mark and mark.had(REVIEW_BY, each)] or dates
    if len(dates) > 1:
        raise ParityError(f'"{cell}" could be {" or ".join(dates)}. Write it that way, or save the sheet as .xlsx.')
    return dates[0] if dates else cell


def _spelling(cells: dict[str, str]) -> Spelling:
    file, test_class = cells.get("test_file") or None, cells.get("test_class")
    if file and test_class is not None:
        return Spelling(file, test_class, name_of(cells["test_name"]))
    in_name = spelling_of(cells["test_name"])
    return Spelling(file or in_name.test_file, test_class or in_name.test_class, in_name.test_name)


def _match(db: sqlite3.Connection, spelling: Spelling) -> tuple[list[Test], str | None]:
    file, test_class, name = spelling
    if not name:
        return [], "it names no test"
    file = file and dotted(file)
    for attempt in dict.fromkeys(
        (spelling, Spelling(file, test_class, name), Spelling(file, test_class or None, name))
    ):
        if found := tests_spelled(db, attempt):
            if len({(module_of(test.test_file), test.test_class) for test in found}) > 1:
                return [], f"{len(found):,} tests have that name, so it needs its file and class"
            return found, None
    if found := _mistyped(db, Spelling(file, test_class, name)):
        return found, None
    in_full = [Test(file, class_of(test_class, file), name)] if file and test_class is not None else []
    return in_full, "no stored commit has that test"


def _mistyped(db: sqlite3.Connection, spelling: Spelling) -> list[Test]:
    """Returns the one test that differs only as autocorrection leaves it: in capitals, wide letters or a full stop."""
    file, test_class, name = (unicodedata.normalize("NFKC", part or "").rstrip(".") for part in spelling)
    found = {
        test
        for each in (name, name.lower(), name[:1].lower() + name[1:])
        for test in tests_spelled(db, Spelling(None, None, each))
        if file.lower() in ("", test.test_file.lower()) and test_class.lower() in ("", test.test_class.lower())
    }
    return list(found) if len(found) == 1 else []
