"""The formats, the CSV writer, and the printing of a document and its notices."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import chain, compress, count, groupby, islice, repeat
from typing import Any, TextIO

from parity.core import terminal
from parity.questions.notices import Notice, NoticeKind
from parity.render.csv_columns import LINE_END, Formatted, cell
from parity.render.document import Document, and_more
from parity.render.to_markup import html_of, markdown_of
from parity.render.to_terminal import text_of

_LOSSES_SHOWN = 12
_PLAIN = {str, int, float, bool, type(None)}
_KEYS = {str, int, type(None)}
_BATCH = 200  # rows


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
    known = Formatted[object](cell, most=5000)
    for width, alike in groupby(map(tuple, rows), len):
        while batch := list(islice(alike, _BATCH)):
            # 1, 1.0 and True are one key, and are written apart.
            columns = [
                known.of(column) if _KEYS.issuperset(map(type, column)) else map(cell, column)
                for column in zip(*batch, strict=True)
            ]
            lines = map(",".join, zip(*columns, strict=True)) if width else [""] * len(batch)
            file.write("".join([(line or '""' * width) + LINE_END for line in lines]))


def _json_parts(value: object, margin: str = "\n") -> Iterator[str]:
    """Yields the text of `json.dumps(value, indent=2)` in parts.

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
        for start in range(0, len(value), _BATCH):
            yield ("," if start else "[") + inner
            yield from _json_items(value[start : start + _BATCH], inner)
        yield margin + "]"


def _json_items(items: Sequence[Any], margin: str) -> Iterator[str]:
    """Yields part of a list. Where it is rows with the same keys, the keys are encoded once."""
    keys = list(items[0]) if type(items[0]) is dict else []
    are_alike = all(type(key) is str for key in keys) and all(type(row) is dict and list(row) == keys for row in items)
    values = list(chain.from_iterable(map(dict.values, items))) if are_alike else []
    is_plain = _PLAIN.issuperset(map(type, values))
    if values and (is_plain or len(items) == _BATCH):  # a few rows may each hold much, and are not joined
        places = () if is_plain else compress(count(), map(isinstance, values, repeat((dict, list, tuple))))
        nested = {place: "".join(_json_parts(values[place], margin + "  ")) for place in places if values[place]}
        for place in nested:
            values[place] = None
        row = "{" + ",".join(f"{margin}  {json.dumps(key).replace('%', '%%')}: %s" for key in keys) + margin + "}"
        texts = json.dumps(values, separators=("\n", ""))[1:-1].split("\n")
        for place, text in nested.items():
            texts[place] = text
        yield f",{margin}".join([row] * len(items)) % tuple(texts)
    else:
        for place, each in enumerate(items):
            yield f",{margin}" if place else ""
            yield from _json_parts(each, margin)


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
