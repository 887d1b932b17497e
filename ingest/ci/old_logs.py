"""Read stored jobs' logs again, by their ids. S3 keeps them after GitHub has deleted the runs, and costs no API call."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from parity.ingest.ci.downloads import Request, downloads_due
from parity.ingest.ci.fetching import Download, Fetcher
from parity.ingest.store.executions import is_covered
from parity.ingest.upstream.records import S3
from parity.ingest.upstream.s3 import NOT_THERE, Buckets
from parity.ingest.upstream.services import Services
from parity.ingest.workers import Workers

_WAITING = "e.counted and e.has_log and not e.log_is_current and not e.log_is_gone"


def commits_waiting(db: sqlite3.Connection, request: Request) -> dict[str, bool]:
    """Returns the unpruned commits whose logs an earlier release read, newest first, and whether a job of each failed.

    A failed job proves nothing until its log is read again.
    """
    sql = f"""
        select e.sha, j.lane, j.vendor, j.config, j.conclusion
        from _commits c cross join _executions e on e.sha = c.sha cross join _jobs j on j.id = e.job_id
        where not c.pruned and {_WAITING} and j.status = 'completed' and j.reason is null
        order by c.committed_at desc, c.position desc
    """
    red: dict[str, bool] = {}
    for job in db.execute(sql) if request.logs else ():
        if is_covered(job, request.lanes, request.configs):
            red[job["sha"]] = red.get(job["sha"], False) or job["conclusion"] != "success"
    return red


def logs_due(
    db: sqlite3.Connection, sha: str, request: Request, buckets: Buckets, waiting_only: bool
) -> list[Download]:
    """Returns the logs that an ingest would want of the stored jobs, and no report. A pruned commit wants none."""
    sql = f"""
        select e.id from _commits c cross join _executions e on e.sha = c.sha
        where c.sha = ? and not c.pruned and {_WAITING if waiting_only else "true"}
    """
    wanted = {execution_id for (execution_id,) in db.execute(sql, (sha,))}
    return [
        download._replace(copies=None)
        for download in downloads_due(db, sha, request, buckets, set())
        if download.log_copies is not None and download.execution_id in wanted
    ]


class S3LogFetcher(Fetcher):
    """Asks S3 alone, and tells a log that is not there from one that could not be had just now."""

    def __init__(self, services: Services, workers: Workers) -> None:
        super().__init__(services, workers)
        self.unanswered: set[int] = set()  # job ids

    def _log_sources(self, wanted: Download) -> Iterator[tuple[Callable[[Path], str | None], str]]:
        yield partial(self._ask, wanted, partial(self._buckets.download_log, wanted.job_id)), "job.log"
        for copy in wanted.log_copies or ():
            if copy.source == S3:
                yield partial(self._ask, wanted, partial(self._buckets.download_artifact, copy.location)), "logs.zip"

    def _ask(self, wanted: Download, download: Callable[[Path], str | None], path: Path) -> str | None:
        problem = download(path)
        if problem not in (None, NOT_THERE):
            self.unanswered.add(wanted.job_id)
        return problem
