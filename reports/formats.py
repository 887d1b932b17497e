"""Rows as a terminal table, JSON, CSV or Markdown. In each of them, text stays text."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import Any, TextIO

from parity.files import csv_cell
from parity.reports.document import Link, Message, Name
from parity.terminal import coloured, one_line
from parity.words import plural, short

Cells = Mapping[str, Any]
TABLE_ROWS = 50
_LONGEST_CELL = 300
_NARROWEST_TEXT = 12
_UNLIMITED = 1_000_000
# *a*, [a](b), a|b, _a_ and a leading "# ", but not the underscore in test_a
_MARKUP = re.compile(r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
# The place after the sign in @someone and #123, which GitHub would turn into a notification
_MENTION = re.compile(r"(?<=[@#])(?=\w)")
_COLOURS = {
    **dict.fromkeys(("FAILED", "ERROR", "regressed"), "red"),
    **dict.fromkeys(("PASSED", "fixed", "unskipped"), "green"),
    **dict.fromkeys(("SKIPPED", "MISSED", "newly_skipped", "removed"), "yellow"),
    **dict.fromkeys(("UNKNOWN", "unknown"), "magenta"),
}


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


def show(rows: Sequence[Cells], columns: Sequence[str], format: Format, brief: Sequence[str] | None = None) -> None:
    """Print rows. `brief` is the columns for people; JSON and CSV have all `columns`."""
    if format == Format.JSON:
        print_json([{column: row[column] for column in columns} for row in rows])
    elif format == Format.CSV:
        write_csv(sys.stdout, columns, ([row[column] for column in columns] for row in rows))
    elif format == Format.MARKDOWN:
        print(markdown_table(rows, brief or columns))
    else:
        print_table(rows, brief or columns)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_rows(file, chain([columns], rows))


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Writes CSV in which no text can be taken for a formula."""
    csv.writer(file).writerows(map(csv_cell, row) for row in rows)


def markdown_text(text: str) -> str:
    """One line that renders as itself."""
    text = _MARKUP.sub(r"\\\g<0>", one_line(text)).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MENTION.sub("<!-- -->", text)


def markdown_code(text: str) -> str:
    """As code, which is easy to copy, unless the text could break out of it."""
    return f"`{one_line(text)}`" if text.strip() and not set(text) & set("`|<") else markdown_text(text)


def markdown_table(rows: Sequence[Cells], columns: Sequence[str]) -> str:
    lines = [
        list(map(markdown_text, columns)),
        ["---:" if _is_numeric(rows, column) else "---" for column in columns],
        *([markdown_text(cell_text(column, row[column])) for column in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell_text(column: str, value: object) -> str:
    """A value as people read it. The column's name says what kind it is."""
    if isinstance(value, Link | Name | Message):
        return value[0]
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2f}%" if "_pct" in column else f"{value:,.2f}"
    if isinstance(value, int):
        return str(value) if column in ("id", "pr") or column.endswith("_id") else f"{value:,}"
    text = "" if value is None else str(value)
    return short(text) if "sha" in column.split("_") else text


def print_table(
    rows: Sequence[Cells], columns: Sequence[str], limit: int | None = TABLE_ROWS, fit: bool = True
) -> None:
    """The first `limit` rows, and a line that counts the rest."""
    shown = rows[:limit]
    cells = [[clipped(cell_text(column, row[column]), _LONGEST_CELL) for column in columns] for row in shown]
    print_grid(columns, cells, [_is_numeric(shown, column) for column in columns], fit)
    if (hidden := len(rows) - len(shown)) > 0:
        print(coloured(f"… and {plural(hidden, 'more row')}. See all with --format csv, json or markdown.", "dim"))


def print_grid(headings: Sequence[str], cells: Sequence[Sequence[str]], numeric: Sequence[bool], fit: bool) -> None:
    """With `fit`, the widest columns of text are cut to fit a terminal. Numbers never are, nor is anything in a pipe."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(text: str, style: str = "") -> Text:
        return Text(one_line(text), style, no_wrap=True)

    table = Table(box=None, pad_edge=False)
    for heading, is_number, *texts in zip(headings, numeric, *cells, strict=True):
        longest = max(map(len, (heading, *texts)))
        narrowest = longest if is_number else min(longest, _NARROWEST_TEXT)
        table.add_column(
            cell(heading), justify="right" if is_number else "left", no_wrap=is_number, min_width=narrowest
        )
    for row in cells:
        table.add_row(*(cell(text, _COLOURS.get(text, "")) for text in row))
    console = Console() if fit and sys.stdout.isatty() else Console(width=_UNLIMITED, height=_UNLIMITED)
    with console.capture() as captured:
        console.print(table, crop=False)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def node_id(test: Cells) -> str:
    """A test's name as commands take it: test_ops::TestCommonCUDA::test_out."""
    return "::".join(filter(None, (test["test_file"], test["test_class"], test["test_name"])))


def _is_numeric(rows: Sequence[Cells], column: str) -> bool:
    return any(type(row[column]) in (int, float) for row in rows[:TABLE_ROWS])
