"""Write a report's folder: the two summaries, and the ROCm scripts' two CSVs for each lane."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from parity.core.errors import ParityError
from parity.core.files import replacing_text
from parity.questions.report.lane_reports import Report
from parity.questions.scope import commits
from parity.render.edited import keeping_edits
from parity.render.formats import write_rows
from parity.render.report import document_of
from parity.render.to_html import html_of
from parity.render.to_markdown import markdown_of
from parity.switching.lane_csvs import LaneCsvs
from parity.switching.summary import MAX_BYTES, summary_of

Writer = Callable[[TextIO], object]


def write_report(
    db: sqlite3.Connection,
    folder: Path,
    report: Report,
    lane_csvs: bool = True,
    previous: str | None = None,
    legacy_headers: bool = False,
    page: str | None = None,
) -> list[Path]:
    """Write the files, with an HTML `page` if one is named, and return their paths. None is replaced until all are written."""
    summary = summary_of(report)
    writers: dict[str, Writer] = {
        "summary.md": lambda file: file.write(markdown_of(summary, MAX_BYTES)),
        "summary.csv": lambda file: write_rows(file, summary.csv),
    }
    if page:
        writers[page] = lambda file: file.write(html_of(document_of(report), MAX_BYTES))
    if lane_csvs:
        writers.update(_lane_writers(db, report, previous, legacy_headers))
    if folder.exists() and not folder.is_dir():
        raise ParityError(f"{folder} is a file, so the report cannot go into it. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with keeping_edits(folder, writers), ExitStack() as drafts:
        for name, write in writers.items():
            file = drafts.enter_context(replacing_text(folder / name))
            write(file)
            file.flush()
    return [folder / name for name in writers]


def _lane_writers(
    db: sqlite3.Connection, report: Report, previous: str | None, legacy_headers: bool
) -> Iterator[tuple[str, Writer]]:
    for sha in filter(None, (report.sha, previous)):
        commits.need_details(db, sha)
    if legacy_headers and not report.two_sided:
        raise ParityError("--legacy-headers needs two sides, or the dashboard would show 100%. Give --against.")
    for lane in report.lanes:
        csvs = LaneCsvs(db, lane, previous, legacy_headers)
        yield f"all_tests_status_{lane.lane}.csv", csvs.write_all_tests
        yield f"running_time_{lane.lane}.csv", csvs.write_running_times
