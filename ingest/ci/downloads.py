"""What an ingest still needs of each job, and what it keeps of what arrives."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

from parity.core.kinds import Kind
from parity.ingest.ci.fetching import Download, Downloaded
from parity.ingest.store import executions, listings, logs, results
from parity.ingest.store.lists import Lists
from parity.ingest.store.names import Names
from parity.ingest.upstream.records import S3, Artifact
from parity.ingest.upstream.s3 import Buckets

_DAMAGE = (Kind.DAMAGED_REPORT, Kind.DAMAGED_ARCHIVE, Kind.DAMAGED_LOG)
_JOB_ENDINGS = (Kind.JOB_TIMEOUT, Kind.CANCELLED)


class Request(NamedTuple):
    """What an ingest was asked for. No lanes, or no configs, means the usual ones."""

    lanes: Sequence[str] = ()
    configs: Sequence[str] = ()
    logs: bool = True


class Arrivals:
    """Downloads, which start at once and are yielded as they end.

    At most `room` are under way or waiting to be taken, so memory does not grow with the number of shards.
    """

    def __init__(self, start: Callable[[Download], Future[Downloaded]], downloads: list[Download], room: int) -> None:
        self.total, self._start, self._room = len(downloads), start, room
        # The largest first, so that no core is left idle while another parses the last.
        self._waiting = deque(sorted(downloads, key=lambda wanted: wanted.size, reverse=True))
        self._running: set[Future[Downloaded]] = set()
        self._fill()

    @property
    def all_started(self) -> bool:
        return not self._waiting

    def __iter__(self) -> Iterator[Downloaded]:
        while self._running:
            first = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
            self._running.remove(first)
            yield first.result()
            self._fill()

    def close(self) -> None:
        for future in self._running:
            future.cancel()

    def _fill(self) -> None:
        while self._waiting and len(self._running) < self._room:
            self._running.add(self._start(self._waiting.popleft()))


def downloads_due(
    db: sqlite3.Connection, sha: str, request: Request, buckets: Buckets, unlisted: set[int]
) -> Iterator[Download]:
    """Yields what each job still needs. `unlisted` are the runs for which S3 could not be listed."""
    copies: dict[int, list[Artifact]] = defaultdict(list)
    sql = f"""
        select {", ".join(f"a.{field}" for field in Artifact._fields)}
        from _runs r cross join _artifacts a on a.run_id = r.id
        where r.sha = ? order by a.source != '{S3}', a.size desc
    """
    for row in db.execute(sql, (sha,)):
        copies[row["job_id"]].append(Artifact(*row))
    sql = """
        select j.*, e.id as execution_id, e.reports, e.copy, e.unreported, r.attempt as attempts,
            e.has_log and e.log_is_current as has_current_log,
            e.has_log and (coalesce(e.docker_image, e.toolkit) not null or exists (
                select 1 from _incidents where execution_id = e.id and kind in (select value from json_each(:endings))
            )) as had_own_log,
            exists (select 1 from _incidents where execution_id = e.id and kind in (select value from json_each(:damage)))
                as damaged,
            exists (select 1 from _incidents where execution_id = e.id and kind = :outdated) as read_by_old_rules
        from _executions e cross join _jobs j on j.id = e.job_id cross join _runs r on r.id = j.run_id
        where e.sha = :sha and j.status = 'completed' and j.reason is null
    """
    kinds = {"damage": json.dumps(_DAMAGE), "endings": json.dumps(_JOB_ENDINGS), "outdated": Kind.OUTDATED_REPORT}
    for job in db.execute(sql, {"sha": sha, **kinds}).fetchall():
        if not executions.is_covered(job, request.lanes, request.configs):
            continue
        reports = [copy for copy in copies[job["id"]] if copy.name.startswith("test-reports-")]
        log_copies = [copy for copy in copies[job["id"]] if copy.name.startswith("logs-")]
        for prefix, known in (("test-reports", reports), ("logs", log_copies)):
            if job["run_id"] in unlisted and not any(copy.source == S3 for copy in known):
                known[:0] = _likely_copies(buckets, job, prefix)
        if job["had_own_log"]:  # a logs-* artifact shows less, and must not take its place
            log_copies = []
        wants_reports = _is_outdated(job, reports)
        # The log's lists of tests are not stored, and new reports must answer to them.
        wants_log = request.logs and (not job["has_current_log"] or (wants_reports and bool(reports)))
        if wants_reports or wants_log:
            sources = (reports if wants_reports else None, log_copies if wants_log else None)
            unreported = frozenset(json.loads(job["unreported"] or "[]"))
            yield Download(job["execution_id"], job["id"], *sources, unreported, job["conclusion"] == "failure")


def _likely_copies(buckets: Buckets, job: sqlite3.Row, prefix: str) -> list[Artifact]:
    """Returns the keys to try. ROCm's zips are copied to S3 under whichever attempt the run then had."""
    stem = "-".join([prefix, *(str(job[column]) for column in ("kind", "config", "shard", "total", "runner"))])
    attempts = range(job["attempt"], max(job["attempt"], job["attempts"]) + 1)
    return [buckets.likely_artifact(job["run_id"], attempt, job["id"], stem) for attempt in attempts]


def _is_outdated(job: sqlite3.Row, copies: list[Artifact]) -> bool:
    if job["reports"] is None or job["read_by_old_rules"]:
        return True
    read, *seen = job["copy"].split("\n")
    location, _, version = read.rpartition(" ")
    if version != "None" and any(c.location == location and c.version not in (None, version) for c in copies):
        return True
    flawed = job["damaged"] or job["unreported"] not in (None, "[]")
    if flawed and any(copy.source == S3 and not copy.version for copy in copies):
        return True  # without a listing, only a download shows whether it has changed
    return bool(flawed or not job["reports"]) and any(_identity(copy) not in seen for copy in copies)


def _identity(copy: Artifact) -> str:
    return f"{copy.location} {copy.version}"


def _is_stale(db: sqlite3.Connection, execution_id: int, evidence: results.Evidence) -> bool:
    """Returns whether a copy holds fewer results than we do, or as many in fewer reports. Ours may be the only good one left."""
    sql = "select test_file from _incidents where execution_id = ? and kind = ?"
    miscounted = {file for (file,) in db.execute(sql, (execution_id, Kind.OUTDATED_REPORT))}
    sql = "select f.name, r.results from _reports r cross join _files f on f.id = r.file_id where r.execution_id = ?"
    held = sum(count for file, count in db.execute(sql, (execution_id,)) if file not in miscounted)
    batches = (batch for report in evidence.reports for batch in report.batches)
    offered = sum(batch.size for batch in batches if batch.test_file not in miscounted)
    (reports,) = db.execute("select ifnull(reports, 0) from _executions where id = ?", (execution_id,)).fetchone()
    return (offered, len(evidence.reports)) < (held, reports) or (bool(miscounted) and len(evidence.reports) < reports)


def store_downloaded(db: sqlite3.Connection, names: Names, lists: Lists, downloaded: Downloaded) -> None:
    execution_id = downloaded.wanted.execution_id
    if downloaded.evidence and downloaded.copy:
        copies = "\n".join(map(_identity, [downloaded.copy, *downloaded.read]))
        if not _is_stale(db, execution_id, downloaded.evidence):
            results.store_reports(db, names, lists, execution_id, downloaded.evidence, copies)
            listings.store_artifacts(db, [downloaded.copy])
        else:
            db.execute("update _executions set copy = ? where id = ?", (copies, execution_id))
    elif downloaded.problem:
        # A problem never hides the reports that an earlier ingest got.
        sql = "update _executions set problem = ? where id = ? and reports is null"
        db.execute(sql, (downloaded.problem, execution_id))
        db.execute("update _executions set needs_token = ? where id = ?", (downloaded.needs_token, execution_id))
    if downloaded.log:
        logs.store_log(db, execution_id, downloaded.log)
