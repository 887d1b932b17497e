"""The formats, the JSON and CSV writers, and a value as every format for people writes it."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import Any, TextIO

from parity.core.files import csv_cell
from parity.core.words import short
from parity.render.document import Link, Message, Name

Cells = Mapping[str, Any]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_rows(file, chain([columns], rows))


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Writes CSV in which no text can be taken for a formula."""
    csv.writer(file).writerows(map(csv_cell, row) for row in rows)


def cell_text(column: str, value: object) -> str:
    """Returns a value as people read it. The column's name says what kind it is."""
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


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def node_id(test: Cells) -> str:
    """Returns a test's name as commands take it: test_ops::TestCommonCUDA::test_out."""
    return "::".join(filter(None, (test["test_file"], test["test_class"], test["test_name"])))
