"""List a commit's jobs, losses and incidents."""

from __future__ import annotations

import sqlite3

from parity.core.errors import ParityError
from parity.queries.connection import Row, columns_of, rows, saved_rows
from parity.questions import notices
from parity.questions.answers import Answer, is_in
from parity.questions.scope.scopes import Scope


def jobs(db: sqlite3.Connection, scope: Scope, all_jobs: bool = False, counted: str = "", reason: str = "") -> Answer:
    """Return rows of `jobs`, those that count first. The summary's `lost` has each job's first loss, by its id.

    With no filter, they are the GPU test jobs, any that count, and the builds that failed or still run.
    """
    if counted not in ("", "0", "1"):
        raise ParityError(f"counted is {counted}. Give 1 or 0.")
    chosen = saved_rows(db, "jobs_of_a_commit", **job_filters(scope, all_jobs, counted, reason))
    stored = {job["id"]: job for job in rows(db, "select * from jobs where sha = :sha", sha=scope.sha)}
    answer = _listed(db, scope, "jobs", [stored[job["job_id"]] for job in chosen])
    answer.summary["lost"] = {job["job_id"]: job["lost"] for job in chosen}
    return answer


def job_filters(scope: Scope, all_jobs: bool, counted: str, reason: str) -> Row:
    """Return the parameters with which jobs_of_a_commit gives the jobs of that answer."""
    given = {"sha": scope.sha, "lane": ",".join(scope.lanes), "config": ",".join(scope.configs)}
    return given | {
        "counted": counted,
        "reason": reason,
        "gpu": "" if all_jobs or scope.lanes or counted or reason else "1",
    }


def losses(db: sqlite3.Connection, scope: Scope) -> Answer:
    """Return the scope's rows of `losses`."""
    found = rows(db, "select * from losses where sha = :sha order by lane, config", sha=scope.sha)
    return _listed(db, scope, "losses", [row for row in found if is_in(scope, row)])


def incidents(db: sqlite3.Connection, scope: Scope) -> Answer:
    """Return the scope's rows of `incidents`."""
    found = rows(db, "select * from incidents where sha = :sha order by lane, config, test_file", sha=scope.sha)
    return _listed(db, scope, "incidents", [row for row in found if is_in(scope, row)])


def _listed(db: sqlite3.Connection, scope: Scope, view: str, found: list[Row]) -> Answer:
    absent = notices.absent_lanes(db, scope.sha, scope.lanes) if scope.lanes and not found else []
    return Answer.of(db, scope, found, columns_of(db, view), notices.advisory(absent))
