"""`parity report`, `parity digest` and `parity reconcile`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, show, warehouse, whole_commit
from parity.core.files import DEFAULT_DB
from parity.ingest.database import reading
from parity.questions.scope.scopes import REPORT, choose
from parity.render.printing import Format


class DigestFormat(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


def report(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="COMMIT@LANE", help="The baseline. COMMIT alone is each lane's own. Default: this commit's cuda."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the summaries, and two CSVs for each lane.")
    ] = None,
    previous: Annotated[
        str | None, typer.Option(metavar="COMMIT", help="With --out: add existed_last_week, as of this commit.")
    ] = None,
    legacy_headers: Annotated[
        bool, typer.Option("--legacy-headers", help="With --out: the column names that the public dashboard reads.")
    ] = False,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show how each lane compares with CUDA: AGREE %, failures and flaky tests."""
    if not out and (previous or legacy_headers):
        raise typer.BadParameter("--previous and --legacy-headers change the CSVs, so give --out DIR too")
    from parity.questions.report.lane_reports import report_of
    from parity.render.report import SHOWN, document_of
    from parity.switching.report_folders import write_report
    from parity.switching.summary import MAX_BYTES, summary_of

    if out:  # the files and the report must be of one state of the database
        with reading(db) as connection:
            result = report_of(connection, choose(connection, REPORT, commit, lane, config, against))
            earlier = whole_commit(connection, previous, lane) if previous else None
            written = write_report(connection, out, result, previous=earlier, legacy_headers=legacy_headers)
    else:
        top = SHOWN if format == Format.TABLE else None
        result, written = warehouse(db).report(commit, lane=lane, config=config, against=against, top=top).details, []
    document = document_of(result, SHOWN) if format == Format.TABLE else summary_of(result)
    if written:
        document.notes = [f"wrote to {out}: {', '.join(path.name for path in written)}"]
    show(document, format, MAX_BYTES)


def digest(
    commit: CommitArgument = "latest",
    since: Annotated[
        str, typer.Option(metavar="TIME|COMMIT", help="Where the period starts: 7d, 36h, or a commit.")
    ] = "7d",
    lane: Lanes = None,
    format: Annotated[
        DigestFormat,
        typer.Option("--format", case_sensitive=False, help="Markdown fits a GitHub comment. HTML is one file."),
    ] = DigestFormat.MARKDOWN,
    db: Db = DEFAULT_DB,
) -> None:
    """Write the weekly report: how each lane moved and why, ROCm's own failures, assignees and overdue reviews."""
    from parity.render.digest import MAX_BYTES, document_of

    result = warehouse(db).digest(commit, since=since, lane=lane)
    show(document_of(result.details, result), format, MAX_BYTES.get(format))


def reconcile(
    old: Annotated[Path, typer.Argument(metavar="OLD.csv", help="An all-tests CSV from the ROCm scripts.")],
    commit: Annotated[str, typer.Argument(metavar="COMMIT", help="The stored commit that it was made from.")],
    lane: Annotated[
        str | None, typer.Option("--lane", metavar="LANE", help="Default: from the file's name, or the only one.")
    ] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Account for the difference between the ROCm scripts' AGREE % and this one, test by test."""
    from parity.switching.reconciliation import document_of

    show(document_of(warehouse(db).reconcile(old, commit, lane=lane)), format)
