"""Keep a folder of reports, one for each commit, and its index page, as `parity sync --reports` does."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from parity.core.errors import ParityError
from parity.core.files import replacing
from parity.core.words import short
from parity.ingest.ci.hold_back import Decision, HoldBack
from parity.queries.connection import rows, setting
from parity.questions.notices import absent_lanes
from parity.questions.report.lane_reports import report_of
from parity.render.index_page import PAGE, write_index
from parity.switching.summary_files import write_report

_STAMP = ".made-from"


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
            report = report_of(db, sha, decision.lanes, self.configs)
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
        """Return a stamp that changes when the commit's own evidence, the rules or the options do."""
        queries = ("* from lanes", "* from configs", "* from losses", "id, counted, reports, has_log from jobs")
        facts = [
            sorted(repr(row) for row in rows(db, f"select {query} where sha = :sha", sha=sha) if row.get("counted", 1))
            for query in queries
        ]
        options = (decision, self.all_tests, sorted(self.configs), setting(db, "rules"))
        return hashlib.sha256(repr((facts, options)).encode()).hexdigest().encode()
