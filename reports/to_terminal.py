"""The terminal's writer. No line is wider than the terminal; a pipe has no width, unless COLUMNS gives it one."""

from __future__ import annotations

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from parity.reports.document import (
    Alert,
    Block,
    Document,
    Items,
    Link,
    Message,
    Name,
    Paragraph,
    Scores,
    Section,
    Table,
    Tone,
)
from parity.reports.formats import cell_text, clipped, node_id
from parity.reports.shortening import shortened
from parity.terminal import coloured, one_line

_LONGEST_CELL = 300
_NARROWEST_TEXT = 30  # a column that would get less goes below its row
_NARROWEST_TERMINAL = 20
_GAP = "  "
_TEST = ("test_file", "test_class", "test_name")
_TO_COPY = {"test", "test_file", "test_name", "site", "url", "issue_url"}  # columns that are never cut
_BELOW = {"url", "issue_url"}  # of those, the ones that do not name their row
_COLOURS = {
    **dict.fromkeys(("FAILED", "ERROR", "regressed"), "red"),
    **dict.fromkeys(("PASSED", "fixed", "unskipped"), "green"),
    **dict.fromkeys(("SKIPPED", "MISSED", "newly_skipped", "removed"), "yellow"),
    **dict.fromkeys(("UNKNOWN", "unknown"), "magenta"),
}


def text_of(document: Document) -> str:
    """Returns the document for stdout, with each list ended at its limit."""
    has_width = sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdecimal()
    screen = _Screen(max(shutil.get_terminal_size().columns, _NARROWEST_TERMINAL) if has_width else sys.maxsize)
    lines = [*screen.prose(document.title, Tone.STRONG), *screen.lines(shortened(document.blocks, is_brief=True))]
    if screen.has_cut:
        lines += screen.prose("Text that ends in … is cut. --format csv or json has all of it.", Tone.QUIET)
    return "".join(f"{line}\n" for line in lines).lstrip("\n")


class _Screen:
    def __init__(self, width: int) -> None:
        self.width, self.has_cut = width, False

    def lines(self, blocks: Iterable[Block]) -> Iterator[str]:
        for block in blocks:
            match block:
                case Section():
                    yield ""
                    yield from self.prose(block.title, block.tone)
                    yield from self.lines(block.blocks)
                case Paragraph(text, tone, link, code):
                    yield from self.prose(" ".join(filter(None, (text, link and link.url, code))), tone)
                case Alert():
                    yield from self.prose(block.title, Tone.CAUTION)
                    yield from self._items(block, Tone.CAUTION)
                case Items():
                    yield from self._items(block, Tone.PLAIN)
                case Table():
                    yield from self._table(_with_test_names(block))
                case Scores():
                    yield from self._table(block.table)

    def prose(self, text: str, tone: Tone, indent: str = "") -> list[str]:
        """Returns the text, broken between words. A longer word, such as an address, stays in one piece."""
        lines = textwrap.wrap(one_line(text), self.width - len(indent), break_long_words=False, break_on_hyphens=False)
        return [indent + coloured(line, tone) for line in lines]

    def _items(self, block: Items, tone: Tone) -> Iterator[str]:
        for item in block.items:
            title = f"{item.badge} {item.title}" if item.badge else item.title
            yield from self._name(one_line(title), _GAP) if item.is_code else self.prose(title, tone, _GAP)
            yield from (self._detail(one_line(detail), _GAP * 3) for detail in item.details if detail)

    def _table(self, table: Table) -> Iterator[str]:
        """Yields a grid. Columns that it has no room for get a line each: names above their row, and text below."""
        if not table.rows:
            return
        places, numeric = range(len(table.columns)), table.numeric
        rows = [[one_line(cell_text(*each)) for each in zip(table.columns, row, strict=True)] for row in table.rows]
        rows.insert(0, list(map(one_line, table.columns)))
        kinds = [{type(row[at]) for row in table.rows} for at in places]
        names = {at for at in places if kinds[at] & {Name, Link} or table.columns[at] in _TO_COPY}
        widths = {at: max(_width(row[at]) for row in rows) for at in places if Message not in kinds[at]}
        widths = self._narrowed(widths, names, numeric)
        left_out = [at for at in places if at not in widths]
        above = [at for at in left_out if at in names and table.columns[at] not in _BELOW][:1]
        indent = _GAP if above else ""
        for number, row in enumerate(rows):
            for at in above:
                yield from (coloured(line, Tone.STRONG) for line in self._name(row[at], ""))
            cells = (self._cell(row[at], width, numeric[at], number == 0) for at, width in widths.items())
            yield (indent + _GAP.join(cells)).rstrip()
            for at in (at for at in left_out if at not in above and row[at].strip()):
                deeper = indent + _GAP
                yield from self._name(row[at], deeper) if at in names else [self._detail(row[at], deeper)]

    def _narrowed(self, widths: dict[int, int], names: set[int], numeric: list[bool]) -> dict[int, int]:
        """Returns the width of each column that stays in the grid. The widest gives way first, and figures last."""
        widths = {at: width if at in names else min(width, _LONGEST_CELL) for at, width in widths.items()}
        while widths and (excess := sum(width + len(_GAP) for width in widths.values()) - self.width) > 0:
            widest = max(widths, key=lambda at: (not numeric[at], widths[at]))
            if widest in names or numeric[widest] or widths[widest] - excess < _NARROWEST_TEXT:
                del widths[widest]
            else:
                widths[widest] -= excess
        return widths

    def _cell(self, text: str, width: int, is_number: bool, is_heading: bool) -> str:
        text = self._cut(text, width)
        padding = " " * (width - _width(text))
        text = coloured(text, Tone.STRONG if is_heading else _COLOURS.get(text))
        return padding + text if is_number else text + padding

    def _detail(self, text: str, indent: str) -> str:
        return indent + coloured(self._cut(text.strip(), min(self.width - len(indent), _LONGEST_CELL)), Tone.QUIET)

    def _name(self, name: str, indent: str) -> list[str]:
        """Returns all of the name. One that is wider than the terminal breaks after a "::" where it can."""
        room, lines = self.width - len(indent), [""]
        for part in re.split("(?<=::)", name):
            if lines[-1] and _width(lines[-1] + part) > room:
                lines.append("")
            lines[-1] += part
        return [indent + line[start : start + room] for line in lines for start in range(0, len(line), room)]

    def _cut(self, text: str, width: int) -> str:
        if _width(text) <= width:
            return text
        self.has_cut, kept = True, text[: width - 1]
        while _width(kept) >= width:
            kept = kept[:-1]
        return clipped(text, len(kept))


def _with_test_names(table: Table) -> Table:
    """Returns the table with a test's three columns made one: its name, as commands take it."""
    columns = list(table.columns)
    at = columns.index(_TEST[0]) if _TEST[0] in columns else 0
    end = at + len(_TEST)
    if tuple(columns[at:end]) != _TEST:
        return table
    rows = [[*row[:at], node_id(dict(zip(_TEST, row[at:end], strict=True))), *row[end:]] for row in table.rows]
    return replace(table, rows=rows, columns=[*columns[:at], "test", *columns[end:]])


def _width(text: str) -> int:
    if text.isascii():  # so most answers never wait for Rich to load
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
