"""The terminal's writer. Only a command or an address may be wider than the terminal. A pipe's width is COLUMNS, if set."""

from __future__ import annotations

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from parity.core.identity import TEST, node_id
from parity.core.terminal import coloured, one_line
from parity.render.document import (
    Alert,
    Block,
    Document,
    Items,
    Message,
    Name,
    Paragraph,
    Section,
    Table,
    Tone,
    cell_text,
    shortened,
)
from parity.render.wording import clipped

_LONGEST_CELL = 300
_NARROWEST_TEXT = 40  # a column that would get less goes below its row
_NARROWEST_TERMINAL = 20
_GAP = "  "
_TEST = TEST[1:]  # less the config
_TO_COPY = {"test", "test_file", "test_name", "site", "url", "issue_url"}  # columns that are never cut
_REASONS = {"why", "reason", "detail", "remedy"}  # columns that are shown in full, below their row if need be
# A suggested command, up to the end of its sentence
_COMMAND = re.compile(r"(?:(?<=: )|(?<=with )|(?<=[Rr]un ))parity .*?(?=\. |$)")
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


@dataclass(eq=False)
class _Column:
    heading: str
    texts: list[str]
    width: int
    is_number: bool
    is_name: bool  # so it is never cut
    is_message: bool

    @classmethod
    def of(cls, table: Table, place: int, is_number: bool) -> _Column:
        heading, cells = one_line(table.columns[place]), [row[place] for row in table.rows]
        texts, kinds = [one_line(cell_text(heading, cell)) for cell in cells], set(map(type, cells))
        is_name, width = heading in _TO_COPY or Name in kinds, max(map(_width, (heading, *texts)))
        width = width if is_name or heading in _REASONS else min(width, _LONGEST_CELL)
        return cls(heading, texts, width, is_number, is_name, Message in kinds)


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

    def prose(self, text: str, tone: Tone, indent: str = "") -> list[str]:
        """Returns the text, broken between words. A command, or a longer word such as an address, stays in one piece."""
        text = _COMMAND.sub(lambda command: command[0].replace(" ", "\0"), one_line(text))
        lines = textwrap.wrap(text, self.width - len(indent), break_long_words=False, break_on_hyphens=False)
        return [indent + coloured(line.replace("\0", " "), tone) for line in lines]

    def _items(self, block: Items, tone: Tone) -> Iterator[str]:
        for item in block.items:
            title = f"{item.badge} {item.title}" if item.badge else item.title
            yield from self._name(one_line(title), _GAP) if item.is_code else self.prose(title, tone, _GAP)
            for detail in map(one_line, filter(None, item.details)):
                # An address that is cut or broken leads nowhere.
                is_address = re.fullmatch(r"https?://\S+", detail)
                yield _GAP * 3 + coloured(detail, Tone.QUIET) if is_address else self._detail(detail, _GAP * 3)

    def _table(self, table: Table) -> Iterator[str]:
        """Yields a grid. What it has no room for goes around each row: the row's name above, and the rest below."""
        if not table.rows:
            return
        columns = [_Column.of(table, place, is_number) for place, is_number in enumerate(table.numeric)]
        grid = self._fitting([column for column in columns if not column.is_message])
        left_out = [column for column in columns if column not in grid]
        name = next((column for column in left_out if column.is_name and "url" not in column.heading), None)
        indent = _GAP if name else ""
        yield (indent + _GAP.join(self._cell(column.heading, column, Tone.STRONG) for column in grid)).rstrip()
        for row in range(len(table.rows)):
            if name:
                yield from (coloured(line, Tone.STRONG) for line in self._name(name.texts[row], ""))
            yield (indent + _GAP.join(self._cell(column.texts[row], column) for column in grid)).rstrip()
            yield from self._below([column for column in left_out if column is not name], row, indent + _GAP)

    def _below(self, columns: list[_Column], row: int, indent: str) -> Iterator[str]:
        """Yields one row's cells, each after its heading, as many to a line as fit. Names get lines of their own."""
        lines: list[str] = []
        for column in columns:
            if not (text := column.texts[row].strip()):
                continue
            if column.is_name:
                yield from self._name(text, indent)
            elif column.heading in _REASONS:
                yield from self.prose(f"{column.heading}: {text}", Tone.QUIET, indent)
            elif lines and _width(joined := f"{lines[-1]} · {column.heading}: {text}") <= self.width - len(indent):
                lines[-1] = joined
            else:
                lines.append(f"{column.heading}: {text}")
        yield from (self._detail(line, indent) for line in lines)

    def _fitting(self, columns: list[_Column]) -> list[_Column]:
        """Returns the columns that the grid has room for. Empty ones go first, then the widest, and figures last."""

        def excess() -> int:
            return sum(column.width + len(_GAP) for column in columns) - self.width

        if excess() > 0:
            columns = [column for column in columns if any(column.texts)]
        while columns and excess() > 0:
            last = columns[-1]
            is_prose = not last.is_name and last.width > _NARROWEST_TEXT
            if is_prose and last.heading not in _REASONS and last.width - excess() >= _NARROWEST_TEXT:
                last.width -= excess()
            else:
                columns.remove(last if is_prose else max(columns, key=lambda each: (not each.is_number, each.width)))
        return columns

    def _cell(self, text: str, column: _Column, tone: Tone = Tone.PLAIN) -> str:
        text = self._cut(text, column.width)
        padding = " " * (column.width - _width(text))
        text = coloured(text, tone or _COLOURS.get(text))
        return padding + text if column.is_number else text + padding

    def _detail(self, text: str, indent: str) -> str:
        return indent + coloured(self._cut(text.strip(), min(self.width - len(indent), _LONGEST_CELL)), Tone.QUIET)

    def _name(self, name: str, indent: str) -> list[str]:
        """Returns all of the name. One that is wider than the terminal breaks after a "::" or a space where it can."""
        room, lines = self.width - len(indent), [""]
        for part in re.split("(?<=::)|(?<= )", name):
            if lines[-1] and _width(lines[-1] + part) > room:
                lines.append("")
            lines[-1] += part
        lines = [line.rstrip() for line in lines]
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
