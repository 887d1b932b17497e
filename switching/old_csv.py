"""Read an all-tests CSV: one that the ROCm scripts wrote, under any of their headers, or one of ours."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import MISSED, PASSED, RED, STATUSES, UNKNOWN, Status
from parity.ingest.parse.records import Outcome, clip
from parity.ingest.parse.text import unquoted
from parity.triage.spreadsheets import Sheet, SheetRow, open_sheet

_CONFIG_COLUMNS = ("test_config", "work_flow_name")
_PER_SIDE = ("status", "message", "running_time", "shard", "job_url")
_KNOWN = {
    *("test_file", "test_class", "test_name", *_CONFIG_COLUMNS),
    *(f"{column}_{label}" for column in _PER_SIDE for label in ("rocm", "cuda", "set1", "set2")),
}
_STATUSES = {status: status for status in (*STATUSES, MISSED, UNKNOWN, "")}
_CUDA_LABEL = re.compile(r"set2|(?:cuda|trunk|nvidia).*")
# 76582bb4, mi300_76582bb4, mi300, preview: a baseline that is not CUDA
_ROCM_LABEL = re.compile(r"(?:.*_)?[0-9a-f]{8,40}|(?:rocm|set1|preview|nightly|(?:mi|navi|gfx|rx)\d).*")
# 'message': 'no GPU', in a repr that a spreadsheet or the scripts may have cut short
_REPR_ITEM = re.compile(r"""'(message|text)': ('(?:[^'\\]|\\.)*+|"(?:[^"\\]|\\.)*+)""")


class Result(NamedTuple):
    status: str  # '' when the cell is blank
    message: str
    seconds: str
    shard: str
    job_url: str


class OldRow(NamedTuple):
    line: int
    test_file: str
    test_class: str
    test_name: str
    config: str  # '' when the file does not say
    sides: tuple[Result, ...]


class OldCsv(NamedTuple):
    labels: list[str]  # of its one or two sides, ROCm's first
    rows: Iterator[OldRow]

    @property
    def against_cuda(self) -> bool:
        """Returns False in the scripts' baseline and cross-source modes, where the second side is ROCm too."""
        return len(self.labels) == 2 and bool(
            _CUDA_LABEL.fullmatch(self.labels[1]) or not _ROCM_LABEL.fullmatch(self.labels[1])
        )


def is_sheet(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")) and not path.is_dir()


@contextmanager
def open_old_csv(path: Path) -> Iterator[OldCsv]:
    if not path.exists():
        raise ParityError(f"{path} does not exist. Check the path.")
    with open_sheet(path, _KNOWN) as sheet:
        sheet.need("test_file", "test_class", "test_name")
        labels = list(
            dict.fromkeys(each.removeprefix("status_") for each in sheet.headings if each.startswith("status_"))
        )
        if not labels:
            raise sheet.lacks("status_rocm or status_set1")
        if len(labels) > 2:
            columns = ", ".join(f"status_{label}" for label in labels[:5])
            raise ParityError(f"{path} has more than two sides ({columns}). Remove or rename the other columns.")
        labels.sort(key=lambda label: bool(_CUDA_LABEL.fullmatch(label)))
        yield OldCsv(labels, _rows(sheet, labels))


def outcome_of(status: Status, cell: str) -> Outcome:
    """Returns a message cell's outcome. The scripts wrote the repr of a dict of the element's attributes and text."""
    if status == PASSED or not cell:
        return Outcome(status)
    if not (cell.startswith(("{'", "[{'")) and (items := _REPR_ITEM.findall(cell))):
        return Outcome(status, None if cell.startswith(("{'type': ", "{}")) else clip(cell))
    # The pattern leaves off the closing quote, which a cell that is cut short lacks.
    said = {key: clip(unquoted(value + value[0]).strip()) for key, value in reversed(items)}
    message, text = said.get("message") or said.get("text") or None, said.get("text")
    return Outcome(status, message, text if status in RED and text and text != message else None)


def _rows(sheet: Sheet, labels: list[str]) -> Iterator[OldRow]:
    config_column = next((column for column in _CONFIG_COLUMNS if column in sheet.headings), "")
    columns = [[f"{column}_{label}" for column in _PER_SIDE] for label in labels]
    for row in sheet.rows:
        get = row.cells.get
        if not (get("test_name") or any(get(side[0], "").upper() in STATUSES for side in columns)):
            continue  # a note or a total below the table
        if row.overflows:
            raise _bad(sheet, row, "it has more cells than there are headings", "Quote the cell that holds a separator")
        if not (get("test_file") and get("test_name")):
            raise _bad(sheet, row, "its test_file or test_name is blank", "Fill it in, or remove the row")
        config = _word(get(config_column, "")).lower()
        if config_column and not config:
            raise _bad(sheet, row, f"its {config_column} is blank", "Fill it in, or remove the row")
        sides = []
        for status_column, message, seconds, shard, job_url in columns:
            if (status := _STATUSES.get(_word(row.cells[status_column]).upper())) is None:
                what = f"{status_column} is {row.cells[status_column][:40]!r}"
                raise _bad(sheet, row, what, f"Make it one of {', '.join((*STATUSES, MISSED))}")
            sides.append(Result(status, get(message, ""), get(seconds, ""), get(shard, ""), get(job_url, "")))
        test = (sys.intern(row.cells["test_file"]), sys.intern(row.cells["test_class"]), row.cells["test_name"])
        yield OldRow(row.line, *test, sys.intern(config), tuple(sides))


def _word(cell: str) -> str:
    """Returns a config or status without what retyping it may have added."""
    return (cell if cell.isascii() else unicodedata.normalize("NFKC", cell)).rstrip(".")


def _bad(sheet: Sheet, row: SheetRow, what: str, step: str) -> ParityError:
    return ParityError(f"{sheet.path}, line {row.line}: {what}. {step}.")
