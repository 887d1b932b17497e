"""Write a report's folder, and keep a folder of them with its index page, as `parity sync --reports` does."""

from __future__ import annotations

import hashlib
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TextIO

from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import need_replaceable, replacing, replacing_text
from parity.core.words import CUDA, short
from parity.ingest.ci.hold_back import Decision, HoldBack
from parity.queries.connection import Row, rows, setting
from parity.questions.listings import evidence_of
from parity.questions.notices import absent_lanes
from parity.questions.report.digest import digest_of
from parity.questions.report.lane_reports import Report, report_of
from parity.questions.scope import commits, missing_lanes
from parity.questions.scope.scopes import REPORT, choose
from parity.render.digest import document_of as digest_document
from parity.render.document import Item, Items, Section
from parity.render.printing import write_rows
from parity.render.report import document_of
from parity.render.to_markup import html_of, markdown_of
from parity.render.wording import heading, lane_text
from parity.switching.lane_csvs import LaneCsvs
from parity.switching.summary import MAX_BYTES, summary_of

_RECORD = ".parity-written"  # a line for each file: its digest as it was written, then its name
_STAMP = ".made-from"
PAGE = "report.html"  # in each commit's folder
_LINKS = 500  # about a week of main


def write_report(
    db: sqlite3.Connection,
    folder: Path,
    report: Report,
    lane_csvs: bool = True,
    previous: str | None = None,
    legacy_headers: bool = False,
    page: str | None = None,
) -> list[Path]:
    """Writes the files, and any HTML `page`, and returns their paths. None is replaced until all are written."""
    summary = summary_of(report)
    writers: dict[str, Callable[[TextIO], object]] = {
        "summary.md": lambda file: file.write(markdown_of(summary, MAX_BYTES)),
        "summary.csv": lambda file: write_rows(file, summary.csv),
    }
    if page:
        writers[page] = lambda file: file.write(html_of(document_of(report), MAX_BYTES))
    if lane_csvs:
        for sha in filter(None, (report.sha, previous)):
            commits.need_details(db, sha)
        if legacy_headers and not report.two_sided:
            raise ParityError("--legacy-headers needs two sides, or the dashboard would show 100%. Give --against.")
        for lane in report.lanes:
            csvs = LaneCsvs(db, lane, previous, legacy_headers)
            writers[f"all_tests_status_{lane.lane}.csv"] = csvs.write_all_tests
            writers[f"running_time_{lane.lane}.csv"] = csvs.write_running_times
    if folder.exists() and not folder.is_dir():
        raise ParityError(f"{folder} is a file, so the report cannot go into it. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with keeping_edits(folder, writers), ExitStack() as drafts:
        for name, write in writers.items():
            file = drafts.enter_context(replacing_text(folder / name))
            write(file)
            file.flush()
    return [folder / name for name in writers]


@contextmanager
def keeping_edits(folder: Path, names: Collection[str]) -> Iterator[None]:
    """Copies to another name each of these files that is not as parity left it, and afterwards records the new ones."""
    record = folder / _RECORD
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.is_file() else []
    written = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    for path in (folder / name for name in names):
        need_replaceable(path)
        if path.is_file() and (digest := _digest(path)) != written.get(path.name):
            kept = path.with_stem(f"{path.stem}.kept-{digest[:8]}")
            with replacing(kept) as draft:
                shutil.copyfile(path, draft)
            terminal.note(f"{path} may hold a person's edits, so it is kept as {kept.name}")
    yield
    written |= {name: _digest(folder / name) for name in names if (folder / name).is_file()}
    with replacing_text(record) as file:
        file.writelines(f"{digest}  {name}\n" for name, digest in sorted(written.items()))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass
class ReportFolder:
    path: Path
    max_wait: timedelta
    all_tests: bool  # each lane's CSVs too
    lanes: Sequence[str]
    configs: Sequence[str]

    def update(self, db: sqlite3.Connection, branch: str, since: timedelta, synced: Collection[str]) -> Iterator[str]:
        """Writes the reports that are ready and have changed. Yields what became of each."""
        now = datetime.now(UTC)
        hold_back = HoldBack(db, branch, self.lanes, self.max_wait, now)
        # A report that was held back is still owed after its commit has left the window.
        oldest = f"{now - min(since + self.max_wait, timedelta(days=36500)):%Y-%m-%dT%H:%M:%SZ}"
        sql = """
            select sha, committed_at from commits where branch = ? and kind = 'branch' and not pruned
            order by position desc
        """
        for sha in [sha for sha, when in db.execute(sql, (branch,)) if when >= oldest or sha in synced]:
            decision = hold_back.decide(sha)
            if decision.waiting_for:
                yield f"{short(sha)}: the report is held back, as {', and '.join(decision.waiting_for)}"
            elif decision.lanes:
                yield from self._write(db, sha, decision)
        yield from write_index(db, self.path, branch, self.lanes)

    def _write(self, db: sqlite3.Connection, sha: str, decision: Decision) -> Iterator[str]:
        folder, made_from = self.path / sha, self._made_from(db, sha, decision)
        stamp, existed = folder / _STAMP, (folder / "summary.md").is_file()
        if existed and (folder / PAGE).is_file() and stamp.is_file() and stamp.read_bytes() == made_from:
            return
        try:
            report = report_of(db, choose(db, REPORT, sha, decision.lanes, self.configs))
        except ParityError as error:
            yield f"{short(sha)}: no report, as {error}"
            return
        report.notes += [f"{lane}: still running, so left out for now." for lane in decision.unfinished]
        if not self.lanes:
            report.absent = absent_lanes(db, sha)
        write_report(db, folder, report, lane_csvs=self.all_tests, page=PAGE)
        with replacing(stamp) as draft:  # last, so that a report that was cut short is written again
            draft.write_bytes(made_from)
        verb = "rewrote" if existed else "wrote"
        yield f"{short(sha)}: {verb} {folder / 'summary.md'} ({', '.join(decision.lanes)})"

    def _made_from(self, db: sqlite3.Connection, sha: str, decision: Decision) -> bytes:
        """Returns a stamp that changes when the commit's own evidence, the rules or the options do."""
        queries = ("* from lanes", "* from configs", "* from losses", "id, counted, reports, has_log from jobs")
        where = "sha = :sha and ifnull(lane, '') not in (select lane from _lanes_aside where sha = :sha)"
        facts = [
            sorted(repr(row) for row in rows(db, f"select {query} where {where}", sha=sha) if row.get("counted", 1))
            for query in queries
        ]
        options = (decision, self.all_tests, sorted(self.configs), setting(db, "rules"))
        return hashlib.sha256(repr((facts, options)).encode()).hexdigest().encode()


def write_index(db: sqlite3.Connection, folder: Path, branch: str, lanes: Sequence[str]) -> Iterator[str]:
    """Yields a line if the page changed, or could not be made."""
    history = db.execute("select sha from commits where branch = ? order by position desc", (branch,))
    # A commit whose build failed has no report, and must not just drop out of the list.
    listed = list(islice((sha for (sha,) in history if _report_link(folder, sha) or _unbuilt(db, sha, lanes)), _LINKS))
    if not (reported := [sha for sha in listed if _report_link(folder, sha)]):
        return
    path, sha = folder / "index.html", commits.newest_sound(db, lanes, branch=branch) or reported[0]
    try:
        digest = digest_of(db, choose(db, REPORT, sha, lanes)._replace(name="latest"))  # of its own branch
    except ParityError as error:
        yield f"{path} was not written, as {error}"
        return
    document = digest_document(digest)
    links = Items([_link(db, folder, commits.commit(db, each), lanes) for each in listed], limit=None)
    page = html_of(replace(document, layout=[*document.layout, Section("Reports", [links])]))
    if not (path.is_file() and path.read_bytes() == page.encode(errors="backslashreplace")):
        with keeping_edits(folder, [path.name]), replacing_text(path) as file:
            file.write(page)
        yield f"updated {path}"


def _report_link(folder: Path, sha: str) -> str | None:
    """Returns the address of a commit's report. One that an earlier release wrote has no page."""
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
