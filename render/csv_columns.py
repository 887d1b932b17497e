"""CSV lines built by column, from cells that are quoted once each. Over many rows the csv module is far slower."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, TypeVar

from parity.core.files import csv_cell

LINE_END = "\r\n"
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
T = TypeVar("T")


class Formatted(dict[T, str]):
    """Formats each value once. Over millions of cells, a dict is much quicker than `lru_cache`."""

    def __init__(self, format: Callable[[T], str], most: int) -> None:
        self._format, self._most = format, most

    def of(self, values: Iterable[T]) -> Iterator[str]:
        return map(self.__getitem__, values)

    def __missing__(self, value: T) -> str:
        if len(self) >= self._most:
            self.clear()
        text = self[value] = self._format(value)
        return text


def cell(value: object) -> str:
    """Returns a value as `csv.writer` would write it, but so that no text can be taken for a formula.

    A list's items are joined with commas.
    """
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    text = "" if value is None else str(csv_cell(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def cells(*values: object) -> str:
    """Returns these cells as part of a CSV line."""
    return ",".join(map(cell, values))


def name_cells(names: list[str]) -> list[str]:
    """Returns a cell for each name. Names seldom repeat, and seldom need quoting."""
    return (
        names if all(map(str.isidentifier, names)) else [name if name.isidentifier() else cell(name) for name in names]
    )


def lines_of(columns: Sequence[str], blocks: Iterable[Any]) -> Iterator[list[str]]:
    """Yields each block's lines, without their ends. A block has an attribute for each column, which is a list or
    else the value of every row. One of the columns must be `test_name`."""
    formats = [Formatted[object](cell, most=100_000 if column == "seconds" else 1000) for column in columns]
    for block in blocks:
        parts: list[Iterable[str]] = []
        for column, formatted in zip(columns, formats, strict=True):
            values = getattr(block, column)
            if column == "test_name":
                parts.append(name_cells(values))
            else:
                parts.append(formatted.of(values) if isinstance(values, list) else repeat(formatted[values]))
        yield list(map(",".join, zip(*parts, strict=False)))
