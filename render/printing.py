"""The formats, the CSV writer, and the printing of a document and its notices."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import chain, islice
from typing import TextIO

from parity.core import terminal
from parity.questions.notices import Notice, NoticeKind
from parity.render.csv_columns import LINE_END, cell
from parity.render.document import Document, and_more
from parity.render.to_markup import html_of, markdown_of
from parity.render.to_terminal import text_of

_LOSSES_SHOWN = 12
_PLAIN = {str, int, float, bool, type(None)}


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_rows(file, chain([columns], rows))


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Writes CSV in which no text can be taken for a formula.

    The text is that of `csv.writer`, which is slower: most cells repeat, and here each is quoted once.
    """
    known = lru_cache(1024)(cell)
    cells = ([known(each) if each is None or type(each) is str else cell(each) for each in row] for row in rows)
    while batch := list(islice(cells, 200)):
        file.write("".join([(",".join(row) or '""' * len(row)) + LINE_END for row in batch]))


def _json_parts(value: object, margin: str = "\n") -> Iterator[str]:
    """Yields the text of `json.dumps(value, indent=2)` a row at a time.

    Asked to indent, json.dumps leaves C for Python and holds every token. So here a row's separator does the indenting.
    """
    inner = margin + "  "
    if not (value and isinstance(value, dict | list | tuple)):
        yield json.dumps(value)
    elif _PLAIN.issuperset(map(type, value.values() if isinstance(value, dict) else value)):
        text = json.dumps(value, separators=("," + inner, ": "))
        yield text[0] + inner + text[1:-1] + margin + text[-1]
    elif isinstance(value, dict):
        for place, (key, each) in enumerate(value.items()):
            yield ("," if place else "{") + inner + json.dumps({key: 0})[1:-2]
            yield from _json_parts(each, inner)
        yield margin + "}"
    else:
        for place, each in enumerate(value):
            yield ("," if place else "[") + inner
            yield from _json_parts(each, inner)
        yield margin + "]"


def print_document(document: Document, format: str = Format.TABLE, max_bytes: int | None = None) -> None:
    """Prints the answer on stdout, and the rest on stderr. `format` may also be "html"; `max_bytes` limits a page."""
    if format in (Format.JSON, Format.CSV):
        for line in document.context:
            terminal.note(line)
    if format == Format.JSON:
        sys.stdout.writelines(chain(_json_parts(document.json), ["\n"]))
    elif format == Format.CSV:
        write_rows(sys.stdout, document.csv)
    elif format == Format.TABLE:
        print(text_of(document) + (document.draft and f"\n{document.draft}"), end="")
    else:
        print(document.draft or (markdown_of if format == Format.MARKDOWN else html_of)(document, max_bytes), end="")
    for line in document.notes:
        terminal.note(line)
    if document.next_step and format == Format.TABLE:
        terminal.say(document.next_step, "next", "dim")
    print_notices(document.notices)


def print_notices(said: Sequence[Notice]) -> None:
    """Prints them on stderr. Warnings come last, where they stay in sight."""
    hidden = [notice for notice in said if notice.kind == NoticeKind.LOSS][_LOSSES_SHOWN:]
    for notice in sorted(said, key=lambda notice: notice.is_warning):
        if notice not in hidden:
            (terminal.warn if notice.is_warning else terminal.note)(notice.text)
    if hidden:
        terminal.warn(f"{and_more(len(hidden))}. See them all with: parity losses")
