"""Find the commits of a branch that are new, unfinished, or reached by a late lane, and those with outdated logs."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import NamedTuple

from parity.core.kinds import LossKind
from parity.ingest.ci.downloads import Request
from parity.ingest.ci.old_logs import Waiting
from parity.ingest.ci.refs import TRUNK
from parity.ingest.judge.evidence import FOREIGN_EVENTS
from parity.ingest.store.executions import was_requested
from parity.ingest.upstream.records import WorkflowRun
from parity.ingest.upstream.services import Services, understood

_UNFINISHED_FOR = timedelta(days=14)  # after which a run that is still queued is given up on
_GREEN_COMMITS_A_SYNC = 50  # whose logs are read again


class Due(NamedTuple):
    sha: str
    why: str


def time_behind(db: sqlite3.Connection, branch: str) -> timedelta:
    """Returns the age of the branch's newest published commit, else of its oldest stored one, else zero.

    A sync that is cut short can leave two unpublished, and the next must reach both.
    """
    sql = """
        select ifnull(max(committed_at) filter (where ingested_at not null), min(committed_at))
        from _commits where branch = ? and kind = 'branch'
    """
    (newest,) = db.execute(sql, (branch,)).fetchone()
    return datetime.now(UTC) - datetime.fromisoformat(newest) if newest else timedelta()


def find_runs(services: Services, branch: str, since: timedelta) -> list[WorkflowRun]:
    """Returns trunk's pushes, and every scheduled run: any of those may hold a lane."""
    now = datetime.now(UTC)
    window = (now - since, now + timedelta(days=1))
    with understood():
        pushes = list(services.github.runs_between(*window, TRUNK, branch=branch, event="push"))
        pushes = pushes or list(services.github.runs_between(*window, None, branch=branch, event="push"))
        return list(chain(pushes, services.github.runs_between(*window, None, branch=branch, event="schedule")))


def commits_due(db: sqlite3.Connection | None, branch: str, runs: Sequence[WorkflowRun], request: Request) -> list[Due]:
    """Returns the commits to ingest, newest first."""
    by_sha: dict[str, list[WorkflowRun]] = defaultdict(list)
    for run in runs:
        by_sha[run.sha].append(run)
    first_seen = {sha: min(run.created_at for run in own) for sha, own in by_sha.items()}
    if db:
        oldest = f"{datetime.now(UTC) - _UNFINISHED_FOR:%Y-%m-%dT%H:%M:%SZ}"
        sql = "select sha, committed_at from _commits where branch = ? and committed_at > ? and kind = 'branch'"
        first_seen |= {
            sha: when for sha, when in db.execute(sql, (branch, oldest)) if sha in by_sha or is_running(db, sha)
        }
    newest_first = sorted(first_seen, key=first_seen.__getitem__, reverse=True)
    return [Due(sha, why) for sha in newest_first if (why := _why_due(db, sha, by_sha[sha], request) if db else "new")]


def is_running(db: sqlite3.Connection, sha: str) -> bool:
    sql = """
        with own as (select * from _runs where sha = ?1 and event not in (select value from json_each(?2)))
        select exists (select 1 from _commits where sha = ?1 and ingested_at is null)
            or exists (select 1 from own where status != 'completed')
            or exists (
                select 1 from own cross join _jobs j on j.run_id = own.id where j.kind not null and j.status != 'completed'
            )
    """
    return bool(db.execute(sql, (sha, json.dumps(FOREIGN_EVENTS))).fetchone()[0])


def _why_due(db: sqlite3.Connection, sha: str, runs: Sequence[WorkflowRun], request: Request) -> str | None:
    commit = db.execute("select kind, pruned from _commits where sha = ?", (sha,)).fetchone()
    if not commit or commit["kind"] == "import":
        return "new"
    if commit["pruned"]:
        return None
    listed = dict(db.execute("select id, listed from _runs where sha = ?", (sha,)).fetchall())
    if any(run.id not in listed for run in runs):
        return "a new run"
    if is_running(db, sha):
        return "unfinished"
    if any(listed[run.id] != run.state and run.conclusion != "skipped" for run in runs):
        return "a run changed"
    if not was_requested(db, sha, request.lanes, request.configs):
        return "stored in part"
    sql = "select cause from losses where sha = ? and expected"
    lost = {cause for (cause,) in db.execute(sql, (sha,))}
    if lost & {LossKind.LOST_SHARD, LossKind.CONFIG_NOT_RUN}:
        return "evidence was lost"
    return None


def old_logs_due(waiting: Sequence[Waiting]) -> list[Due]:
    """Returns every red commit, and a share of the green ones: they lose nothing by waiting, and new commits would."""
    red = [Due(commit.sha, "an earlier release read a failed job's log") for commit in waiting if commit.red]
    green = [Due(commit.sha, "an earlier release read its logs") for commit in waiting if not commit.red]
    return red + green[:_GREEN_COMMITS_A_SYNC]
