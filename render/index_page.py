"""The index page of a folder of reports: the branch's digest, then a link to each commit's report."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from parity.core.errors import ParityError
from parity.core.files import replacing_text
from parity.core.words import CUDA
from parity.queries.connection import Row, rows
from parity.questions import notices
from parity.questions.report.digest import DEFAULT_PERIOD, digest_from
from parity.questions.report.lane_reports import report_of
from parity.questions.scope import commits, missing_lanes
from parity.questions.stored_commits import evidence_of
from parity.render.digest import document_of
from parity.render.document import Item, Items, Section
from parity.render.edited import keeping_edits
from parity.render.headline import heading, lane_text
from parity.render.to_html import html_of

PAGE = "report.html"  # in each commit's folder
_LINKS = 500  # about a week of main


def write_index(db: sqlite3.Connection, folder: Path, branch: str, lanes: Sequence[str]) -> Iterator[str]:
    """Yields a line if the page changed, or could not be made."""
    history = db.execute("select sha from commits where branch = ? order by position desc", (branch,))
    # A commit whose build failed has no report, and must not just drop out of the list.
    listed = list(islice((sha for (sha,) in history if _report_link(folder, sha) or _unbuilt(db, sha, lanes)), _LINKS))
    if not (reported := [sha for sha in listed if _report_link(folder, sha)]):
        return
    path, sha = folder / "index.html", commits.newest_sound(db, lanes, branch=branch) or reported[0]
    try:
        report = report_of(db, sha, lanes)
        report.notices += notices.of_choice(db, "latest", sha, lanes)
        digest = digest_from(db, report, DEFAULT_PERIOD, is_latest=True)
    except ParityError as error:
        yield f"{path} was not written, as {error}"
        return
    document = document_of(digest)
    links = Items([_link(db, folder, commits.commit(db, each), lanes) for each in listed], limit=None)
    page = html_of(replace(document, layout=[*document.layout, Section("Reports", [links])]))
    if not (path.is_file() and path.read_bytes() == page.encode(errors="backslashreplace")):
        with keeping_edits(folder, [path.name]), replacing_text(path) as file:
            file.write(page)
        yield f"updated {path}"


def _report_link(folder: Path, sha: str) -> str | None:
    """Return the address of a commit's report. One that an earlier release wrote has no page."""
    return next((f"{sha}/{name}" for name in (PAGE, "summary.md") if (folder / sha / name).is_file()), None)


def _unbuilt(db: sqlite3.Connection, sha: str, lanes: Sequence[str]) -> dict[str, str]:
    return {lane: why for lane, why in missing_lanes.unbuilt(db, sha).items() if not lanes or lane in (*lanes, CUDA)}


def _link(db: sqlite3.Connection, folder: Path, commit: Row, lanes: Sequence[str]) -> Item:
    found = rows(db, "select * from lanes where sha = :sha order by lane", sha=commit["sha"])
    shown = [row for row in found if row["vendor"] == "amd" and (not lanes or row["lane"] in lanes)]
    figures = [f"{row['lane']} {lane_text(row)}" for row in shown]
    evidence = evidence_of(commit | {"lanes": found, "unbuilt": _unbuilt(db, commit["sha"], lanes)})
    return Item(
        heading(commit),
        details=[" · ".join(figures if evidence == "complete" else [*figures, evidence])],
        url=_report_link(folder, commit["sha"]),
    )
